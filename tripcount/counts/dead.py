"""This module finds when a total that has no formula is 0 all the same, because its block is not reached."""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.budget import Breadth, Size
from tripcount.arith.estimate import USEFUL_LIMIT, Estimate, Kind
from tripcount.arith.facts import NOTHING
from tripcount.arith.fold import both, ge
from tripcount.arith.rewrite import map_literals
from tripcount.arith.terms import FALSE, TRUE, ZERO, Comparison, Cond, Ge, Term, Var
from tripcount.ir.model import Argument
from tripcount.scev import ScalarEvolution


def unless_dead(scev: ScalarEvolution, block: str, unknown: Estimate, each: Cond = TRUE) -> Estimate:
    """Return 0 if `block` cannot add to an unknown total, and otherwise note what the arguments must be.

    An execution of the block adds nothing unless `each` holds there.
    """
    facts = scev.guards.at(block)
    if each is not TRUE and facts.proves(~each, briefly=True):
        return Estimate(Kind.EXACT, ZERO)

    def is_argument(variable: Var) -> bool:
        return isinstance(scev.symbols[variable].value, Argument) and not scev.symbols[variable].is_float

    def of_arguments(test: Comparison) -> Cond:
        """Weaken a test to one of the arguments alone, by giving all else its most favourable value."""
        if all(map(is_argument, test.variables)):
            return test
        others = Term(0, tuple(p for p in test.term.parts if not all(map(is_argument, p[0].variables))))
        is_limited = isinstance(test, Ge) and abs(others.high) < USEFUL_LIMIT
        return ge(test.term - others + int(others.high)) if is_limited else TRUE

    tests = [each, *reversed(facts.since(NOTHING, Breadth.MANY))]
    weaker = [map_literals(test, of_arguments) for test in tests if test.size <= Size.BRIEF]
    if FALSE in weaker:
        return Estimate(Kind.EXACT, ZERO)
    return unless_false(unknown, both(*[test for test in weaker if test is not TRUE][: Breadth.SEVERAL]))


def unless_false(unknown: Estimate, reached: Cond) -> Estimate:
    """Return 0 if `reached` cannot hold, and otherwise the unknown total with that note."""
    return Estimate(Kind.EXACT, ZERO) if reached is FALSE else replace(unknown, reached=reached)
