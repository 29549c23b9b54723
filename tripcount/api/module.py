"""`tripcount.analyze`, and the report on a module that it gives."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tripcount.api.reports import FunctionReport
from tripcount.arith.terms import Term
from tripcount.errors import InputError, UnknownNameError
from tripcount.ir.demangle import aliases, demangle
from tripcount.ir.reader import read
from tripcount.summaries.program import Options, Program
from tripcount.symbolic.parse import parse_condition
from tripcount.views import reports
from tripcount.views.page import Page


class ModuleReport(Mapping[str, FunctionReport]):
    """A mapping of the defined functions, each analysed on demand. Threads may share it."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.file, self.notes = program.module.file, program.module.notes
        self._defined = dict.fromkeys(program.module.defined)
        self._reports: dict[str, FunctionReport] = {}

    def __getitem__(self, name: str) -> FunctionReport:
        """By symbol name, or by a demangled name that only one function has."""
        if name not in self._defined:
            matches = self.matching(name)
            if len(matches) > 1:
                raise UnknownNameError(f"{name!r} is ambiguous: it fits {', '.join(matches)}", self.file)
            name = matches[0]
        if name not in self._reports:
            self._reports.setdefault(name, FunctionReport(self.program, name))
        return self._reports[name]

    def __contains__(self, name: object) -> bool:
        return name in self._defined

    def __iter__(self) -> Iterator[str]:
        return iter(self._defined)

    def __len__(self) -> int:
        return len(self._defined)

    def matching(self, name: str) -> list[str]:
        """The symbol names of the functions that a user may mean. There is at least one."""
        if (bare := str(name).removeprefix("@")) in self._defined:
            return [bare]
        if found := [symbol for symbol in self._defined if bare in aliases(symbol)]:
            return found
        if bare in self.program.module.functions:
            raise UnknownNameError(f"{bare!r} is declared but has no body here", self.file)
        raise UnknownNameError.among("function", bare, map(demangle, self._defined), self.file)

    def check_options(self) -> None:
        """Refuse a block or a fact that fits no function, since it would silently do nothing."""
        options, functions = self.program.options, self.program.module.functions
        for label in options.ignore_exits:
            if not any(label in functions[name].blocks for name in self):
                raise UnknownNameError.among(
                    "block", label, (b for f in self for b in functions[f].blocks), self.file
                )
        for text in options.assume:
            if not any(text in self[name].assumptions for name in self):
                self._explain_unused(text)

    def _explain_unused(self, text: str) -> None:
        known = {name: report for report in self.values() for name in report.named_inputs}

        def lookup(name: str) -> Term:
            if name not in known:
                raise UnknownNameError.among("symbol", name, known, self.file)
            return known[name].lookup(name)

        parse_condition(text, lookup)
        raise UnknownNameError(f"no one function has all the symbols of {text!r}", self.file)

    def __rich__(self) -> Page:
        return reports.module_page(self.program, self.values())

    def __str__(self) -> str:
        return str(self.__rich__())

    def _repr_html_(self) -> str:
        return reports.module_html(self.program, self.values())

    def to_json(self) -> str:
        """What `tripcount analyze --json` writes, and `tripcount.load_report` opens."""
        return reports.json(self.program, self.values())

    def __repr__(self) -> str:
        return f"<ModuleReport {self.file}: {len(self)} functions>"


def analyze(
    source: Any,
    success: int | None = None,
    ignore_exits: Iterable[str] = (),
    assume: Iterable[str] = (),
    *,
    name: str | None = None,
    effort: float = 1,
) -> ModuleReport:
    """Read LLVM IR, and give a mapping of its defined functions, each analysed on demand.

    `source` is a path, IR text, bitcode, or an llvmlite module. `success` is the return value that means
    success. `ignore_exits` are blocks that a normal run never reaches, and `assume` facts about the inputs,
    such as "n > 0". `name` is what messages call the source. `effort` multiplies the work that each
    function may take. Bad input raises `InputError`.
    """
    options = checked_options(success, ignore_exits, assume, effort)
    report = ModuleReport(Program(read(source, name), options))
    report.check_options()
    return report


def checked_options(success: Any, ignore_exits: Iterable[str], assume: Iterable[str], effort: Any) -> Options:
    try:
        success = None if success is None else operator.index(success)
    except TypeError:
        raise InputError(f"success must be an integer, not {success!r}") from None
    blocks = tuple(label.removeprefix("%") for label in strings("ignore_exits", ignore_exits))
    return Options(success, blocks, strings("assume", assume), checked_effort(effort))


def strings(what: str, given: Iterable[str]) -> tuple[str, ...]:
    """One string stands for a list of one, not for its letters."""
    found = (given,) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(given)
    if not all(isinstance(item, str) for item in found):
        raise InputError(f"{what} takes strings, not {given!r}")
    return found


def checked_effort(effort: Any) -> float:
    if not isinstance(effort, numbers.Real) or not 0 <= float(effort) < math.inf:
        raise InputError(f"effort must be a number that is 0 or more, not {effort!r}")
    return float(effort)
