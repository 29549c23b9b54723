"""A count as a function that is called the way the analysed function is."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from tripcount.ir.model import Type, TypeKind
from tripcount.report.function import AnalysedFunction
from tripcount.symbolic.count import Count
from tripcount.symbolic.emit import Language, Parameter, emit, identifier
from tripcount.symbolic.emit.llvm import attributes
from tripcount.symbolic.emit.program import Code
from tripcount.views.records import is_kernel

if TYPE_CHECKING:
    from tripcount.kernels.report import AnalysedKernel

_C_TYPES = {"i1": "_Bool", "ptr": "const void *", "float": "float", "double": "double"} | {
    f"i{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)
}
_LITERAL = re.compile(r"None|True|False|-?[0-9][-+.e0-9]*")


@dataclass(frozen=True, slots=True)
class Sizer:
    source: str
    takes_arguments: bool  # whether its first parameters are those of the analysed function
    symbols: tuple[str, ...]  # its other parameters


def sizer(report: AnalysedFunction, count: Count, language: Language, name: str) -> Sizer:
    """Write a count as a function. If some argument's type has no spelling, it takes only the symbols."""
    name, needed = identifier(name), _needed(report, count)
    if is_kernel(report):
        if language is Language.PYTHON:
            return _for_kernel(cast("AnalysedKernel", report), count, needed, name)
    elif language is Language.PYTHON:
        return _for_python(report, count, needed, name)
    elif all(_can_spell(argument.type, language) for argument in report.function.arguments):
        inner = identifier(f"{name}_of_symbols")
        wrapper = _Wrapper(report, needed, name, inner)
        outer = wrapper.in_llvm() if language is Language.LLVM else wrapper.in_c()
        return Sizer(f"{emit(count, needed, language, inner)}\n{outer}", True, _names(wrapper.extras))
    return Sizer(emit(count, needed, language, name), False, _names(needed))


def _names(parameters: Iterable[Parameter]) -> tuple[str, ...]:
    return tuple(parameter.name for parameter in parameters)


def _needed(report: AnalysedFunction, count: Count) -> list[Parameter]:
    """Return what the count depends on: arguments in their order, then other symbols, then arrays."""
    inputs, used = report.named_inputs, sorted(count.names.values())
    order = [*(name for name in _argument_names(report) if name in used), *used]
    widths = {array.name: array.width for array in report.program.options.hints.arrays.values()}
    arrays = count.array_names

    def parameter(name: str) -> Parameter:
        if (found := inputs.get(name)) is None:
            return Parameter(name, widths.get(name, 64), name in arrays)
        return Parameter(name, found.bits or 64, name in arrays, found.is_float, found.is_all_of_memory)

    return [parameter(name) for name in dict.fromkeys((*order, *arrays)) if name]


def _argument_names(report: AnalysedFunction) -> list[str]:
    """Name every argument. One without a symbol, such as a vector, gets a name that no symbol has."""
    names: list[str] = []
    floats = report.float_arguments(report.named_inputs.values())
    for symbol, argument in zip(report.argument_names, report.function.arguments, strict=True):
        symbol = symbol or floats.get(argument.position)
        name = symbol or report.function.source_names.get(argument) or argument.name
        while symbol is None and (name in report.named_inputs or name in names):
            name += "_"
        names.append(name)
    return names


def _for_python(report: AnalysedFunction, count: Count, needed: list[Parameter], name: str) -> Sizer:
    by_name = {parameter.name: parameter for parameter in needed}
    own = [by_name.pop(argument, Parameter(argument, 64)) for argument in _argument_names(report)]
    parameters = [*own, *by_name.values()]
    header, local_names, body = _python_parts(count, parameters, name)
    # A symbol is the signed reading, in which True is -1.
    flags = [local for local, p in zip(local_names, parameters, strict=True) if p.bits == 1]
    lines = [header, *(f"    {flag} = -1 if {flag} else 0" for flag in flags), body]
    return Sizer("\n".join(lines), True, tuple(by_name))


def _python_parts(count: Count, parameters: list[Parameter], name: str) -> tuple[str, list[str], str]:
    """Return all up to the end of the `def` line, the identifiers of the parameters, and the body."""
    header, _, body = emit(count, parameters, Language.PYTHON, name).partition("):\n")
    header += "):"
    return header, re.findall(r"\w+", header.partition("(")[2]), body


def _for_kernel(report: AnalysedKernel, count: Count, needed: list[Parameter], name: str) -> Sizer:
    """A kernel's symbols are nearly Python already: `a.shape[0]`. They are read at the top of the function.

    A second function would not do, since code under `njit` can call only what is jitted too.
    """
    header, local_names, body = _python_parts(count, needed, name)
    own = dict(zip(names := list(report.lowered.parameters.parameters), _distinct(names), strict=True))
    slots = {slot.name: slot.part.name for slot in report.lowered.slots}
    extras: dict[str, str] = {}
    reads: dict[str, str] = {}
    for parameter, local in zip(needed, local_names, strict=True):
        root, *rest = re.split(r"(?=[.\[])", parameter.name, maxsplit=1)
        if root in own and (parameter.is_array or parameter.name in slots):
            path = "".join(rest)
            is_address = not parameter.is_array and slots[parameter.name] == "DATA"
            reads[local] = own[root] + (path.removesuffix(".data") + ".ctypes.data" if is_address else path)
        elif root in own and parameter.name.endswith(".length"):
            reads[local] = f"len({own[root]}{''.join(rest).removesuffix('.length')})"
        else:
            reads[local] = extras[parameter.name] = f"_symbol{len(extras)}"
    imports = header.rpartition("def ")[0]
    declared = own.values() if extras else _as_declared(report.lowered.parameters, own)
    lines = [f"{imports}def {name}({', '.join([*declared, *extras.values()])}):"]
    for each, type_ in zip(
        report.lowered.parameters.parameters.values(), report.lowered.argument_types, strict=True
    ):
        if each.kind is each.VAR_POSITIONAL:  # the count is for this many
            lines += [
                f"    if len({own[each.name]}) != {len(type_)}:",
                f"        return {Code.CONDITION_FALSE:d}",
            ]
    if reads := {local: read for local, read in reads.items() if local != read}:
        lines.append(f"    {', '.join(reads)} = {', '.join(reads.values())}")
    return Sizer("\n".join([*lines, body]), True, tuple(extras))


def _as_declared(parameters: inspect.Signature, renamed: Mapping[str, str]) -> list[str]:
    """Spell a kernel's parameters, with `*rest` and with the defaults at the end that are plain literals."""
    spelled, takes_default = [], True
    for each in reversed([*parameters.parameters.values()]):
        if each.kind is each.VAR_POSITIONAL:
            spelled.append(f"*{renamed[each.name]}")
            continue
        takes_default &= _LITERAL.fullmatch(default := repr(each.default)) is not None
        spelled.append(f"{renamed[each.name]}={default}" if takes_default else renamed[each.name])
    return spelled[::-1]


def _distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    found, seen = [], set(taken)
    for name in map(identifier, names):
        while name in seen:
            name += "_"
        seen.add(name)
        found.append(name)
    return found


def _can_spell(type_: Type, language: Language) -> bool:
    if language is Language.C:
        return type_.text in _C_TYPES
    return type_.kind is not TypeKind.OTHER and "%" not in type_.text


class _Wrapper:
    """It hands on, from the analysed function's arguments, those that the count needs."""

    def __init__(self, report: AnalysedFunction, needed: list[Parameter], name: str, inner: str) -> None:
        self._needed, self._name, self._inner = needed, name, inner
        names = _argument_names(report)
        self._types = {n: argument.type for n, argument in zip(names, report.function.arguments, strict=True)}
        self.extras = [parameter for parameter in needed if parameter.name not in self._types]
        names += _names(self.extras)
        self._local = dict(zip(names, _distinct(names, [inner]), strict=True))

    def in_llvm(self) -> str:
        declared = [f"{type_} %{self._local[name]}" for name, type_ in self._types.items()]
        declared += [_llvm_parameter(extra, f"%{self._local[extra.name]}") for extra in self.extras]
        body, passed = [], []
        for parameter in self._needed:
            value, type_ = f"%{self._local[parameter.name]}", self._types.get(parameter.name)
            if type_ is not None and type_.kind is TypeKind.POINTER:
                body.append(f"  {value}.address = ptrtoint {type_} {value} to i{parameter.bits}")
                value += ".address"
            elif type_ is not None and type_.text == "float":
                body.append(f"  {value}.double = fpext float {value} to double")
                value += ".double"
            passed.append(_llvm_parameter(parameter, value))
        body += [f"  %_count = call i64 @{self._inner}({', '.join(passed)})", "  ret i64 %_count"]
        effects = attributes(reads_arrays=any(parameter.is_array for parameter in self._needed))
        return "\n".join([f"define i64 @{self._name}({', '.join(declared)}) {effects} {{", *body, "}", ""])

    def in_c(self) -> str:
        declared = [f"{_C_TYPES[type_.text]} {self._local[name]}" for name, type_ in self._types.items()]
        declared += [_c_parameter(extra, self._local[extra.name]) for extra in self.extras]
        used = _names(self._needed)
        body = [f"    (void){self._local[name]};" for name in self._types if name not in used]
        # A symbol is the signed reading, which for one bit is 0 or -1.
        casts = {name: {"ptr": "(intptr_t)", "i1": "-"}.get(t.text, "") for name, t in self._types.items()}
        lengths = {each.name: f", _length_{self._local[each.name]}" for each in self.extras if each.is_array}
        passed = ", ".join(casts.get(name, "") + self._local[name] + lengths.get(name, "") for name in used)
        head = f"int64_t {self._name}({', '.join(declared).replace('* ', '*') or 'void'}) {{"
        return "\n".join([head, *body, f"    return {self._inner}({passed});", "}", ""])


def _llvm_parameter(parameter: Parameter, value: str) -> str:
    if parameter.is_array:
        return f"ptr {value}, i64 {value}.length"
    return f"{'double' if parameter.is_float else f'i{parameter.bits}'} {value}"


def _c_parameter(parameter: Parameter, name: str) -> str:
    if parameter.is_array:
        return f"const void *{name}, int64_t _length_{name}"
    return f"{'double' if parameter.is_float else 'int64_t'} {name}"
