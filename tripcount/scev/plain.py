"""This module shortens a count by making what ordinary inputs never do into a condition."""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.budget import Size
from tripcount.arith.estimate import Estimate, without_overflow
from tripcount.arith.floats import Op
from tripcount.arith.fold import both, within
from tripcount.arith.rewrite import atoms
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FloatOp, Mod, Product
from tripcount.ir.model import Instruction
from tripcount.scev.bits import limits
from tripcount.scev.evolution import Evolution
from tripcount.scev.symbols import Symbols

_SMALL = 1 << 10  # a larger factor may be that of a hash, which is meant to wrap


def with_plain_arithmetic(estimate: Estimate, evolution: Evolution) -> Estimate:
    """Take nothing to overflow and no shift to be oversized, if the front end's hints ask for that."""
    if not evolution.values.hints.plain_arithmetic:
        return estimate
    for variable in evolution.symbols.in_order(estimate.variables):
        match evolution.symbols[variable].value:
            case Instruction(
                opcode="freeze", operands=[Instruction(opcode="shl" | "lshr" | "ashr") as shift]
            ):
                amount = evolution.value_at(shift.operands[1], shift.block or "").signed
                fits = within(amount, 0, shift.type.bits - 1)
                assert estimate.term is not None
                facts = estimate.facts.assume(fits)
                term, condition = simplify(estimate.term, facts), simplify(estimate.condition, facts)
                if variable not in term.variables and fits.variables and fits.variables <= estimate.variables:
                    estimate = replace(estimate, term=term, condition=both(fits, condition))
    return without_overflow(_with_floats_in_range(estimate))


def without_long_wraps(total: Estimate, symbols: Symbols) -> Estimate:
    """Trade the wraps of a long total for a condition, where only huge sizes would wrap."""

    def is_of_sizes(wrap: Mod) -> bool:
        origins = (symbols[variable] for variable in wrap.variables)
        is_early = all(origin.block is None and not origin.is_pointer for origin in origins)
        parts = wrap.dividend.parts
        return is_early and all(abs(k) < _SMALL and not isinstance(a, Mod | Product) for a, k in parts)

    is_long = total.term is not None and Size.BRIEF < total.term.size <= Size.CONDITION
    return without_overflow(total, is_of_sizes) if is_long else total


def _with_floats_in_range(estimate: Estimate) -> Estimate:
    """`Trunc` stops at the ends of the range, where a real conversion gives any number."""
    assert estimate.term is not None
    low, high = limits(64, True)
    whole = (a for a in atoms(estimate.term) if isinstance(a, FloatOp) and a.name == Op.TRUNC)
    fits = [within(a.term, low + 1, high - 1) for a in whole if a.term.variables <= estimate.variables]
    return replace(estimate, condition=both(estimate.condition, *fits)) if fits else estimate
