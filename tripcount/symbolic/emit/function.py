"""From a count to the text of a function."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping, Sequence
from enum import StrEnum

from tripcount.arith.rewrite import substitute
from tripcount.arith.terms import Term, Var
from tripcount.errors import InputError
from tripcount.symbolic.count import Count
from tripcount.symbolic.emit import c, llvm, python
from tripcount.symbolic.emit.lower import Lowering
from tripcount.symbolic.emit.powers import saturate, saturate_condition
from tripcount.symbolic.emit.program import LARGEST, Argument, Code, Function, Parameter, Program, may_widen
from tripcount.symbolic.emit.signature import declare, identifier

_MOST_BITS = 1 << 13


class Language(StrEnum):
    LLVM = "llvm"
    C = "c"
    PYTHON = "python"


def emit(count: Count, parameters: Sequence[Parameter], language: Language, function_name: str) -> str:
    """The source of a function, called `identifier(function_name)`, that takes `parameters` in order.

    It returns what `count.evaluate` does if that fits in a signed 64-bit integer, and otherwise a `Code`.
    The one exception is a count in which powers above 2**256 cancel, which is reported as an overflow.
    """
    given, language = count.estimate.term, Language(language)
    if given is None:
        raise InputError(f"there is no function for a count that is unknown: {count.reason}")
    arguments = declare(count, given, parameters)
    passed = {variable: _as_passed(variable, arguments[name]) for variable, name in count.names.items()}
    names = {passed[variable]: name for variable, name in count.names.items()}
    replacements: Mapping[Var, Term] = {old: new.term for old, new in passed.items() if old is not new}
    term = saturate(substitute(given, replacements), LARGEST)
    condition = saturate_condition(substitute(count.estimate.condition, replacements))

    def lower(*, is_wide: bool) -> Program:
        lowering = Lowering(arguments, is_wide=is_wide, is_typed=language is not Language.PYTHON)
        program = lowering.program(term, condition, names)
        if program.bits > _MOST_BITS:
            raise InputError(f"the count needs numbers of {program.bits} bits, and the limit is {_MOST_BITS}")
        return program

    name, remarks = identifier(function_name), _remarks(count)
    if language is Language.LLVM:
        return llvm.write(name, arguments, remarks, (term, condition, names), lambda: lower(is_wide=True))
    narrow = lower(is_wide=False)
    wide = lower(is_wide=True) if may_widen(narrow.body) else None
    function = Function(name, tuple(arguments.values()), remarks, narrow, wide)
    return c.write(function) if language is Language.C else python.write(function)


def _as_passed(variable: Var, argument: Argument) -> Var:
    """The variable with a finite range, which is still wider than the argument if it was."""
    half = 1 << max(argument.bits, 128)
    return Var(variable.name, max(variable.low, -half), min(variable.high, half))


def _remarks(count: Count) -> tuple[str, ...]:
    formula = re.sub(r"[^\w ()\[\],.+*/<>=&|-]", "_", str(count), flags=re.ASCII)
    return (
        "Written by tripcount. Returns the count below, or else",
        f"{Code.CONDITION_FALSE:d} if it does not hold for these inputs, "
        f"{Code.OVERFLOW:d} if it is 2**63 or more, {Code.INDEX_OUT_OF_RANGE:d} if an array is too short.",
        *textwrap.wrap(formula, 100, initial_indent="  ", subsequent_indent="  "),
    )
