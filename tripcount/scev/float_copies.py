"""This module sees through the phis that an optimiser puts in place of loads of a float.

    while (s->t < s->end) { if (...) ...; s->t += s->dt; }

Here `end` goes round the loop in a web of phis that only copy it, and `t` goes round twice: in a phi, and in
memory. `copies` does the like for integers, whose choices are terms.
"""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType

from tripcount.arith.budget import Breadth, Quota
from tripcount.arith.context import budget
from tripcount.arith.rewrite import substitute
from tripcount.arith.terms import Atom, Term, Var
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Instruction
from tripcount.scev.floats import Floats


class FloatCopies:
    def __init__(self, floats: Floats, loop: NaturalLoop) -> None:
        self._floats, self._loop = floats, loop
        self._quota = Quota(budget(), Breadth.SUBPROBLEMS)
        self._twins: dict[tuple[Term, Term], Var] = {}  # by their first and next values

    def plain(self, term: Term, assumed: Mapping[Var, Term] = MappingProxyType({})) -> Term:
        """Return an equal term, in which each copy has given way to its original."""
        varying = self._floats.symbols.varying(term, self._loop)
        found: dict[Atom, Term] = {v: same for v in varying if (same := self._original(v, assumed))}
        return substitute(term, found) if found else term

    def operands(self, user: Instruction) -> list[Term]:
        """Return the `plain` terms of an instruction's float operands."""
        return [self.plain(each) for each in map(self._floats.term, user.operands) if each is not None]

    def _original(self, variable: Var, assumed: Mapping[Var, Term]) -> Term | None:
        if variable in assumed:
            return assumed[variable]
        if not self._quota.take():
            return None
        floats, phi = self._floats, self._floats.symbols[variable].value
        if variable in floats.carried:
            return self._carried(variable, assumed) if floats.carried[variable].loop is self._loop else None
        if not isinstance(phi, Instruction) or phi.opcode != "phi" or not floats.is_join(phi):
            return None
        ways = {way and self.plain(way, assumed) for way in map(floats.term, phi.operands)}
        return ways.pop() if len(ways) == 1 else None

    def _carried(self, variable: Var, assumed: Mapping[Var, Term]) -> Term | None:
        """By induction, it keeps its first value if that comes round whenever it starts with it."""
        ends = self._floats.first_and_next(variable)
        if ends is None or self._floats.symbols.varying(ends[0], self._loop):
            return None
        first, following = ends
        if self.plain(following, {**assumed, variable: first}) is first:
            return first
        return self._twins.setdefault((first, following), variable).term
