"""This rewrites the test of a loop that asks the machine how many items to take, and takes that many.

    for (left = n; left != 0; left -= vl) vl = vsetvli(left);

With r items left and m lanes, the machine grants from ceil(r / ceil(r/m)) to min(r, m) of them. Any such
grant lowers ceil(r/m) by exactly 1. So although r has no closed form, it is 0 just when k*m >= n.
"""

from __future__ import annotations

from dataclasses import dataclass

from tripcount.arith.fold import both, choose, either, eq, ge, le, lt, within
from tripcount.arith.rewrite import Substitution, map_literals
from tripcount.arith.terms import ZERO, Atom, Comparison, Cond, Term
from tripcount.scev.recurrence import assignment
from tripcount.scev.solvers.problem import Problem


@dataclass(frozen=True, slots=True)
class Grant:
    """The machine grants `length` of the `request` items that are left, and has `lanes` lanes."""

    length: Term
    request: Term
    lanes: Term

    @property
    def facts(self) -> Cond:
        """This holds of every grant. A request that is poison may read as negative, and promises nothing."""
        some = choose(eq(self.request), eq(self.length), within(self.length, 1, self.request))
        return both(le(self.length, self.lanes), either(lt(self.request), some))


def without_grant(problem: Problem, grant: Grant) -> Cond | None:
    """Return the problem's test with its tests of what is left in closed form. Each iteration has `grant`."""
    k, left, after = problem.index.term, grant.request, grant.request - grant.length
    first: dict[Atom, Term] = {problem.index: ZERO}
    following: dict[Atom, Term] = {problem.index: k + 1}
    for variable in problem.varying(left):
        if variable is not problem.index:
            if (step := problem.step(variable)) is None:
                return None
            first |= assignment(variable, step.start)
            following |= assignment(variable, step.successor)
    whole = Substitution(first)(left)
    if not problem.facts.proves(ge(whole)):
        return None
    known = within(grant.length, 0, left), le(left, whole)
    if not problem.repeats().assume(*known).proves(eq(Substitution(following)(left), after)):
        return None
    facts = problem.facts.assume(*known)

    def closed(literal: Comparison) -> Cond:
        if not problem.is_known(literal):
            for rest, taken in ((after, k + 1), (left, k)):
                is_done = ge(taken * grant.lanes, whole)
                for test, meaning in ((literal, is_done), (~literal, ~is_done)):
                    if facts.proves(choose(eq(rest), test, ~test)):
                        return meaning
        return literal

    return map_literals(problem.test, closed)
