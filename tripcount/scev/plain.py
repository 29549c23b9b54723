"""This module shortens a count by making what ordinary inputs never do into a condition."""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.budget import Size
from tripcount.arith.estimate import USEFUL_LIMIT, Estimate, without_overflow
from tripcount.arith.floats import Op
from tripcount.arith.fold import both, within
from tripcount.arith.rewrite import Substitution, atoms
from tripcount.arith.simplify import cases, simplify
from tripcount.arith.terms import FALSE, FloatOp, Mod, Product, Select, Var
from tripcount.ir.model import Instruction
from tripcount.scev.bits import limits
from tripcount.scev.evolution import Evolution
from tripcount.scev.symbols import Symbols

_SMALL = 1 << 10  # a larger factor may be that of a hash, which is meant to wrap


def with_plain_arithmetic(estimate: Estimate, evolution: Evolution) -> Estimate:
    """Take nothing to overflow and each choice to go the usual way, if the front end's hints ask for that."""
    if not evolution.values.hints.plain_arithmetic or estimate.term is None:
        return estimate
    for variable in evolution.symbols.in_order(estimate.variables):
        frozen = evolution.symbols[variable].value
        if isinstance(frozen, Instruction) and frozen.opcode == "freeze":
            estimate = _without_frozen(estimate, variable, frozen, evolution)
    return without_overflow(with_floats_in_range(estimate, evolution))


def with_floats_in_range(estimate: Estimate, evolution: Evolution) -> Estimate:
    """Take each float to fit the integer that it is converted to, if the front end's hints ask for that.

    `Trunc` stops at the ends of 64 bits, where a real conversion gives any number. It does not say which
    conversion it stands for, so the narrowest in the function sets the range.
    """
    if not evolution.values.hints.plain_arithmetic or estimate.term is None:
        return estimate
    parts = (*atoms(estimate.term), *atoms(estimate.condition))
    whole = [a.term for a in parts if isinstance(a, FloatOp) and a.name == Op.TRUNC]
    instructions = evolution.flow.function.instructions if whole else ()
    widths = [each.type.bits for each in instructions if each.opcode == "fptosi" and each.type.bits >= 32]
    if not widths:
        return estimate
    low, high = limits(min(widths), True)
    fits = [within(each, low + 1, high - 1) for each in whole if each.variables <= estimate.variables]
    return replace(estimate, condition=both(estimate.condition, *fits))


def without_long_wraps(total: Estimate, symbols: Symbols) -> Estimate:
    """Trade the wraps of a long total for a condition, where only huge sizes would wrap.

    A total with a small constant bound keeps them: a caller that cannot test the condition would lose it.
    """

    def is_of_sizes(wrap: Mod) -> bool:
        origins = (symbols[variable] for variable in wrap.variables)
        is_early = all(origin.block is None and not origin.is_pointer for origin in origins)
        parts = wrap.dividend.parts
        return is_early and all(abs(k) < _SMALL and not isinstance(a, Mod | Product) for a, k in parts)

    if total.term is None or total.term.high < USEFUL_LIMIT:
        return total
    return without_overflow(total, is_of_sizes) if Size.BRIEF < total.term.size <= Size.CONDITION else total


def _without_frozen(estimate: Estimate, variable: Var, frozen: Instruction, evolution: Evolution) -> Estimate:
    """A front end writes `usual ? x : freeze(y)` where `y` is undefined, or is not worth a formula."""
    block = evolution.flow.function.blocks[frozen.block or ""]
    if estimate.term is None or not any(
        i.opcode == "select" and i.operands[2] is frozen for i in block.instructions
    ):
        return estimate
    term, condition = estimate.term, estimate.condition
    for choice in (*atoms(term), *atoms(condition)):
        if isinstance(choice, Select) and variable not in choice.condition.variables:
            for is_unusual, arm in cases(choice):
                if arm.atom is variable and is_unusual.variables <= estimate.variables:
                    usual = Substitution({}, {is_unusual: FALSE})
                    term, condition = usual(term), both(~is_unusual, usual(condition))
    if variable in term.variables | condition.variables:
        return estimate
    return replace(estimate, term=simplify(term, estimate.facts.assume(condition)), condition=condition)
