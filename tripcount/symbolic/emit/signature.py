"""Names that are safe in every target, and the arguments of the function."""

from __future__ import annotations

import keyword
import re
from collections.abc import Sequence

from tripcount.arith.rewrite import atoms, float_variables
from tripcount.arith.terms import Atom, Element, Term
from tripcount.errors import InputError, UnknownNameError
from tripcount.symbolic.count import Count
from tripcount.symbolic.emit.program import Argument, Parameter

_RESERVED = re.compile(
    "alignas|alignof|asm|auto|bool|case|char|const|constexpr|default|do|double|enum|extern|false|float|goto"
    "|inline|int|long|nullptr|register|restrict|short|signed|sizeof|static|static_assert|struct|switch"
    "|thread_local|true|typedef|typeof|typeof_unqual|union|unsigned|void|volatile"
    "|linux|unix|i386|main|abs|len|max|min|range|memcpy|memset"  # predefined, or used by the code
    "|fabs|sqrt|floor|ceil|NAN|INFINITY"
    r"|\w+_t|tripcount_\w+|[A-Z0-9_]+_(MIN|MAX|C|WIDTH)"
)


def identifier(name: str) -> str:
    """`name` as an identifier of all three languages. Only the code's own names start with "_"."""
    plain = re.sub(r"[^A-Za-z0-9]+", "_", name) if not re.fullmatch(r"\w+", name, re.ASCII) else name
    plain = plain.strip("_")
    if not plain[:1].isalpha() or plain.startswith("tripcount_"):
        plain = "v" + plain
    return plain + "_" if keyword.iskeyword(plain) or _RESERVED.fullmatch(plain) else plain


def length_name(argument: Argument) -> str:
    return f"_length_{argument.identifier}"


def is_unsigned(atom: Atom, bits: int) -> bool:
    """Say whether an input with the range of `atom` is the unsigned reading of its `bits` bits."""
    return atom.low >= 0 and 1 << bits - 1 <= atom.high < 1 << bits


def declare(count: Count, term: Term, parameters: Sequence[Parameter]) -> dict[str, Argument]:
    """An argument for each parameter, by the parameter's name."""
    uses: dict[tuple[str, bool], list[Atom]] = {}
    for variable, name in count.names.items():
        uses.setdefault((name, False), []).append(variable)
    for atom in (*atoms(term), *atoms(count.estimate.condition)):
        if isinstance(atom, Element):
            uses.setdefault((atom.array, True), []).append(atom)
    declared = {(parameter.name, parameter.is_array) for parameter in parameters}
    for name, is_array in uses:
        if (name, is_array) not in declared:
            known = [parameter.name for parameter in parameters if parameter.is_array == is_array]
            raise UnknownNameError.among("array parameter" if is_array else "scalar parameter", name, known)

    reals = {count.names[variable] for variable in float_variables(term, count.estimate.condition)}
    for parameter in parameters:
        if (parameter.name, False) in uses and parameter.is_float != (parameter.name in reals):
            raise InputError(f"{parameter.name!r} is {'not ' * parameter.is_float}a float")

    arguments: dict[str, Argument] = {}
    taken: set[str] = set()
    for parameter in parameters:
        if parameter.name in arguments:
            raise InputError(f"there are two parameters named {parameter.name!r}")
        if parameter.bits < 1 or (parameter.is_array and parameter.bits not in (8, 16, 32, 64)):
            raise InputError(f"{parameter.name!r} cannot be passed with {parameter.bits} bits")
        plain = identifier(parameter.name)
        while plain in taken:
            plain += "_"
        taken.add(plain)
        is_signed = parameter.bits >= 64 or not any(
            is_unsigned(atom, parameter.bits) for atom in uses.get((parameter.name, parameter.is_array), ())
        )
        arguments[parameter.name] = Argument(
            plain,
            parameter.bits,
            parameter.is_array,
            is_signed,
            parameter.is_float,
            parameter.is_by_address,
        )
    return arguments
