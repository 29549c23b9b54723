"""From a FILE on the command line to its functions' reports, and the user's names that fit none of them."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tripcount.api.module import ModuleReport, checked_effort
from tripcount.api.reports import FunctionReport
from tripcount.arith.terms import INFINITY, Term, Var
from tripcount.cli.options import Request
from tripcount.errors import InputError, UnknownNameError
from tripcount.ir.demangle import demangle
from tripcount.ir.limits import check_size
from tripcount.ir.reader import read
from tripcount.kernels.loading import is_kernel_reference, load_kernel
from tripcount.kernels.versions import require_numba
from tripcount.summaries.inputs import Input
from tripcount.summaries.program import Options, Program
from tripcount.symbolic.parse import parse_binding, parse_condition
from tripcount.views.phrases import some
from tripcount.views.values import check_assumptions, resolve


@dataclass(frozen=True, slots=True)
class File:
    """A FILE argument. Standard input is read at once, since only the first process has it."""

    name: str
    content: bytes | None = None

    @classmethod
    def named(cls, argument: str) -> File:
        if argument != "-":
            return cls(argument)
        data = bytearray()
        try:
            while sys.stdin is not None and (chunk := sys.stdin.buffer.read(1 << 20)):
                data += chunk
                check_size(len(data))
        except InputError as error:
            raise InputError(error.cause, "<stdin>") from None
        return cls("<stdin>", bytes(data))


@dataclass(frozen=True, slots=True)
class Miss:
    """An option that names something which one file lacks. It is an error only if every file lacks it."""

    option: str
    what: str
    name: str
    known: tuple[str, ...] = ()
    cause: str | None = None  # if it is not that the name is unknown


def options_of(request: Request) -> Options:
    return Options(
        request.success,
        tuple(b.removeprefix("%") for b in request.ignore_exits),
        request.assume,
        checked_effort(request.effort),
    )


def check_request(request: Request, files: Iterable[File]) -> None:
    """Refuse what is wrong whatever the files hold."""
    for text in request.assume:
        _symbols_in(text)
    _given_values(request)
    checked_effort(request.effort)
    if request.signature is not None and not any(is_kernel_reference(file.name) for file in files):
        raise InputError("--signature is for Numba kernels, which are named as module.py:kernel")


def _given_values(request: Request) -> dict[str, float]:
    values: dict[str, float] = {}
    for name, value in map(parse_binding, request.at):
        if values.setdefault(name, value) != value:
            raise InputError(f"--at gives {name} two values")
    return values


def _symbols_in(fact: str) -> list[str]:
    names: list[str] = []

    def lookup(name: str) -> Term:
        names.append(name)
        return Var(name, -INFINITY, INFINITY).term

    parse_condition(fact, lookup)
    return names


def _unknown_in(fact: str, inputs: Mapping[str, Input]) -> list[str]:
    return [name for name in _symbols_in(fact) if not resolve({name: 0}, inputs).used]


def _kernel_report(reference: str, request: Request) -> FunctionReport:
    if request.success is not None or request.ignore_exits:
        raise InputError("--success and --ignore-exit are for IR; a kernel's errors are known", reference)
    require_numba()
    kernel = load_kernel(reference)
    from tripcount.api.kernels import analyze_kernel

    try:
        report = analyze_kernel(kernel, signature=request.signature, effort=request.effort)
        # The other facts may be about other files.
        facts = tuple(text for text in request.assume if not _unknown_in(text, report.named_inputs))
        return type(report)(report.lowered, facts, request.effort) if facts else report
    except InputError as error:
        cause = error.cause.replace("example arguments or a signature", "--signature")
        raise InputError(cause, error.file or reference, error.line) from None


class Source:
    """One file's functions, as far as the request selects them."""

    def __init__(self, file: File, request: Request) -> None:
        self.file, self._request = file.name, request
        self._given = _given_values(request)
        self.has_values = bool(self._given)
        self._misses: list[Miss] = []
        self._symbols: dict[str, None] = {}  # of the functions seen so far
        self._used: set[str] = set()
        self._misfits: dict[str, str] = {}
        self._reports: dict[str, FunctionReport] = {}
        self._module: Mapping[str, FunctionReport]
        if is_kernel_reference(file.name):
            kernel = _kernel_report(file.name, request)
            self._module, self._program = {kernel.name: kernel}, kernel.program
        else:
            content = Path(file.name) if file.content is None else file.content
            self._program = Program(read(content, file.name), options_of(request))
            self._module = ModuleReport(self._program)
        self.notes = self._program.module.notes
        self.names = list(self._select() if request.functions else self._module)

    def _select(self) -> dict[str, None]:
        chosen: dict[str, None] = {}
        for name in self._request.functions:
            try:
                chosen |= dict.fromkeys(self._matching(name))
            except UnknownNameError as error:
                is_declared = name.removeprefix("@") in self._program.module.functions
                known = tuple(map(demangle, self._module))
                cause = error.cause if is_declared else None
                self._misses.append(Miss(f"--function {name}", "function", name, known, cause))
        return chosen

    def _matching(self, name: str) -> list[str]:
        if isinstance(self._module, ModuleReport):
            return self._module.matching(name)
        if name not in self._module:
            raise UnknownNameError.among("function", name, self._module)
        return [name]

    def report(self, name: str) -> FunctionReport:
        return self._reports.setdefault(name, self._module[name])

    def forget(self, name: str) -> None:
        """Ask nothing more of a function whose analysis failed."""
        self._reports.pop(name, None)

    def only(self) -> FunctionReport:
        """For commands that are about one function: the one selected, or else the only one with loops."""
        raise_misses([self._misses], self.file)
        if not self.names:
            raise InputError("no functions are defined", self.file)
        names = self.names
        if len(names) > 1 and not self._request.functions:
            names = [name for name in names if self._module[name].loops] or names
        if len(names) > 1:
            readable = [demangle(name) for name in names]
            listed = some(readable if len(set(readable)) == len(names) else names, 12)
            raise InputError(f"choose one function with --function: {listed}", self.file)
        self.names = names
        return self.report(names[0])

    def values(
        self, inputs: Mapping[str, Input], others: Collection[str], assumptions: Iterable[str]
    ) -> dict[str, float]:
        """The `--at` values for a function with these inputs, and these loop indices and arrays."""
        if not self.has_values:
            return {}
        found = resolve(self._given, inputs, others)
        self._symbols |= dict.fromkeys((*inputs, *others))
        self._used |= found.used
        self._misfits |= found.misfits
        check_assumptions(filter(self._request.assume.__contains__, assumptions), inputs, found.values)
        return found.values

    def misses(self) -> list[Miss]:
        """To be asked once every selected function has been looked at."""
        unused = [name for name in self._given if name not in self._used]
        known = tuple(self._symbols)
        causes = self._without_symbols() | self._misfits if unused else {}
        values = [Miss(f"--at {name}", "symbol", name, known, causes.get(name)) for name in unused]
        return [*self._misses, *self._missed_blocks(), *self._missed_facts(), *values]

    def _without_symbols(self) -> dict[str, str]:
        """Say, for each name of an argument that has no symbol, why it takes no value."""
        causes = {}
        for function in (report.function for report in self._reports.values()):
            for argument in (each for each in function.arguments if not each.type.is_scalar):
                for name in (argument.name, f"%{argument.name}", function.source_names.get(argument, "")):
                    causes[name] = f"{name} is a {argument.type} that no count depends on"
        return causes

    def _missed_blocks(self) -> Iterable[Miss]:
        functions = self._program.module.functions
        for label in options_of(self._request).ignore_exits:
            # A label may also be that of a function which is not selected: it is no typing mistake.
            if not any(label in functions[name].blocks for name in (*self.names, *self._module)):
                known = tuple(block for name in self.names for block in functions[name].blocks)
                yield Miss(f"--ignore-exit {label}", "block", label, known)

    def _missed_facts(self) -> Iterable[Miss]:
        for text in self._request.assume:
            if any(text in report.assumptions for report in self._reports.values()):
                continue
            inputs = {name: i for report in self._reports.values() for name, i in report.named_inputs.items()}
            miss = Miss(f"--assume {text}", "symbol", "", tuple(inputs))
            if unknown := _unknown_in(text, inputs):
                yield replace(miss, name=unknown[0])
            else:
                yield replace(miss, cause=f"no one function has all the symbols of {text!r}")

    def check(self) -> None:
        raise_misses([self.misses()], self.file)


def open_source(argument: str, request: Request) -> Source:
    file = File.named(argument)
    check_request(request, [file])
    return Source(file, request)


def raise_misses(files: Sequence[Sequence[Miss]], file: str | None) -> None:
    """Raise the error for the first option that every one of `files` missed."""
    by_option = [{miss.option: miss for miss in misses} for misses in files]
    for option in by_option[0] if by_option else ():
        if not all(option in missed for missed in by_option):
            continue
        found = [missed[option] for missed in by_option]
        if cause := next((miss.cause for miss in found if miss.cause), None):
            raise InputError(cause, file)
        known = (name for miss in found for name in miss.known)
        raise UnknownNameError.among(found[0].what, found[0].name, known, file)
