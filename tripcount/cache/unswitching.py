"""Closed forms as loop unswitching would find them, for a value that only one arm of a branch sets.

    for i in range(n):
        if size > 1: j = i        # how Numba broadcasts an axis
        use(x[j])

The condition is invariant. So where the other arm is taken it has been taken in every iteration, and
there `j` still has its first value.
"""

from __future__ import annotations

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.fold import residue, select
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import ZERO, Atom, Cond, Select, Term, Var, by_key
from tripcount.scev.evolution import Evolution
from tripcount.scev.symbols import Role


class Unswitching:
    def __init__(self, evolution: Evolution) -> None:
        self._evolution, self._symbols = evolution, evolution.symbols
        self._firsts: dict[tuple[Var, Cond], Term | None] = {}

    def resolve(self, term: Term, facts: Facts) -> Term:
        """Replace each carried variable of `term` by its first value, where `facts` show that it keeps it."""
        for fact in facts.conditions[-budget().limit(Breadth.FEW) :] if self._carried(term) else ():
            term = self._given(term, fact)
        changes: dict[Atom, Term] = {}
        for atom in atoms(term) if self._carried(term) else ():
            if isinstance(atom, Select):
                then = self._given(atom.then, atom.condition)
                otherwise = self._given(atom.otherwise, ~atom.condition)
                if then is not atom.then or otherwise is not atom.otherwise:
                    changes[atom] = select(atom.condition, then, otherwise)
        return substitute(term, changes) if changes else term

    def _carried(self, term: Term) -> list[Var]:
        return sorted([v for v in term.variables if self._symbols[v].role is Role.CARRIED], key=by_key)

    def _given(self, term: Term, holds: Cond, within: Var | None = None) -> Term:
        """Rewrite `term` for the runs in which a condition holds.

        With `within`, only the variables of loops inside that variable's loop are replaced.
        """
        outer = None if within is None else self._symbols[within].loop
        for _ in range(budget().limit(Breadth.SEVERAL)):
            homes = ((variable, self._symbols[variable].loop) for variable in self._carried(term))
            inside = [v for v, loop in homes if outer is None or (loop is not outer and outer.contains(loop))]
            firsts = {v: first for v in inside if (first := self._first(v, holds)) is not None}
            if not firsts:
                break
            term = substitute(term, firsts)
        return term

    def _first(self, variable: Var, holds: Cond) -> Term | None:
        """Return the variable's first value, if it keeps that for as long as the condition holds."""
        if (variable, holds) not in self._firsts:
            self._firsts[variable, holds] = None
            loop, is_own = self._symbols[variable].loop, variable in self._evolution.values.carried
            is_fixed = is_own and loop is not None and not self._symbols.varying(holds, loop)
            if is_fixed and (step := self._evolution.forms.recurrence(variable)) is not None:
                facts = NOTHING.assume(holds)
                after = self._given(simplify(step.successor.term, facts), holds, variable)
                if residue(simplify(after, facts) - variable.term, 1 << step.start.width) is ZERO:
                    self._firsts[variable, holds] = step.start.read(signed=variable.low < 0)
        return self._firsts[variable, holds]
