"""Evaluates the formulas that the table gives for derivatives, in double precision."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial

from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Instruction, Type, TypeKind
from tripcount.ops.complexes import parts_of
from tripcount.ops.libm import FUNCTIONS
from tripcount.ops.operation import FORMULA_NAMES, Read, Site
from tripcount.ops.values import Concrete

_DOUBLE = Type(TypeKind.FLOAT, "double", 64)
_SITE = Site(Instruction(_DOUBLE, "call"), DataLayout(), _DOUBLE, (64, 64, 64))
_FUNCTIONS = {name: partial(each.value, _SITE) for name, each in FUNCTIONS.items() if each.value}


def formula_value(
    formula: str, read: Callable[[Read], float], others: Mapping[str, Callable[..., float]] | None = None
) -> float:
    """`read` gives an operand, the result or the choice, and is asked only for what the formula names.

    `others` may supply functions to which the table gives no value.
    """
    code = compile(formula, "<formula>", "eval")
    names = {name: read(what) for name, what in FORMULA_NAMES.items() if name in code.co_names}
    return float(eval(code, {**_FUNCTIONS, **(others or {}), "pi": math.pi, **names}))


def complex_formula_value(formula: str, values: Mapping[Read, Concrete]) -> complex:
    """`values` has what the formula reads: the parts of operands, or the result as a pair."""

    def number(what: Read) -> complex:
        first, *rest = (values[part] for part in parts_of(what))
        return complex(first, *rest) if rest else complex(*first)

    code = compile(formula, "<formula>", "eval")
    names = {name: number(what) for name, what in FORMULA_NAMES.items() if name in code.co_names}
    return complex(eval(code, names))
