"""This module finds when a total that has no formula is 0 all the same, because its block is not reached."""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.budget import Breadth, Size
from tripcount.arith.context import memoized
from tripcount.arith.estimate import USEFUL_LIMIT, Estimate, Kind
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.fold import both, ge
from tripcount.arith.rewrite import map_literals
from tripcount.arith.terms import FALSE, TRUE, ZERO, Comparison, Cond, Ge, Term, Var
from tripcount.ir.model import Argument
from tripcount.scev import ScalarEvolution
from tripcount.scev.symbols import Role, Symbols


def unless_dead(scev: ScalarEvolution, block: str, unknown: Estimate, each: Cond = TRUE) -> Estimate:
    """Return 0 if `block` cannot add to an unknown total, and otherwise note what the inputs must be.

    An execution of the block adds nothing unless `each` holds there.
    """
    facts = scev.guards.at(block)
    if each is not TRUE and facts.proves(~each, briefly=True):
        return Estimate(Kind.EXACT, ZERO)

    own = (_of_inputs(each, scev.symbols),) if each is not TRUE and each.size <= Size.BRIEF else ()
    weaker = (*own, *_guards_of_inputs(facts, scev.symbols))
    if FALSE in weaker:
        return Estimate(Kind.EXACT, ZERO)
    return unless_false(unknown, both(*[test for test in weaker if test is not TRUE][: Breadth.SEVERAL]))


@memoized
def _guards_of_inputs(facts: Facts, symbols: Symbols) -> list[Cond]:
    tests = reversed(facts.since(NOTHING, Breadth.MANY))
    weaker = [_of_inputs(test, symbols) for test in tests if test.size <= Size.BRIEF]
    return [test for test in weaker if test is not TRUE]


@memoized
def _of_inputs(condition: Cond, symbols: Symbols) -> Cond:
    """Weaken each test to one of arguments and memory on entry, by giving all else its best value."""

    def is_input(variable: Var) -> bool:
        origin = symbols[variable]
        is_field = origin.role is Role.MEMORY and origin.block is None
        return (is_field or isinstance(origin.value, Argument)) and not origin.is_float

    def weakened(test: Comparison) -> Cond:
        if all(map(is_input, test.variables)):
            return test
        others = Term(0, tuple(p for p in test.term.parts if not all(map(is_input, p[0].variables))))
        is_limited = isinstance(test, Ge) and abs(others.high) < USEFUL_LIMIT
        return ge(test.term - others + int(others.high)) if is_limited else TRUE

    return map_literals(condition, weakened)


def unless_false(unknown: Estimate, reached: Cond) -> Estimate:
    """Return 0 if `reached` cannot hold, and otherwise the unknown total with that note."""
    if reached is FALSE:
        return Estimate(Kind.EXACT, ZERO)
    return unknown if reached is unknown.reached else replace(unknown, reached=reached)
