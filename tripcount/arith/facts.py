"""This module holds what is known at a place in a program, and decides what follows from it.

A question goes first to the cheap tier in `intervals`. Only if that neither proves nor refutes it does
the prover see it, with the facts that share variables with it, the nearest first.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence

from tripcount.arith.budget import PER_PROOF, SHORT_PROOF, Breadth, Size
from tripcount.arith.context import budget, memoized
from tripcount.arith.fold import conjuncts
from tripcount.arith.interpret import Model
from tripcount.arith.intervals import Intervals
from tripcount.arith.linear import Contradiction
from tripcount.arith.prover import search
from tripcount.arith.terms import (
    FALSE,
    INFINITY,
    And,
    Atom,
    Comparison,
    Cond,
    Interval,
    Junction,
    Limit,
    Term,
    Var,
    by_key,
)

_UNINDEXED = 12  # so many of the newest conditions are scanned, and then a new index is made
_INDEXED = 128  # of the newest conditions on one variable, and of the oldest, that the index keeps
_PROVED, _REFUTED = INFINITY, 1 << 62  # in place of the steps of a search: no longer one is needed
_Index = dict[Var | None, tuple[Cond, ...]]  # by variable, newest first; None for those that have none


class Facts:
    """An immutable set of conditions that are all true. It shares its older part with its ancestors."""

    __slots__ = ("_added", "_index", "_parent", "_recent")

    def __init__(self, conditions: Iterable[Cond] = (), parent: Facts | None = None) -> None:
        """Extend `parent` by `conditions`, which must not be conjunctions or be in `parent` already."""
        self._parent, self._added = parent, tuple(conditions)
        self._recent: tuple[Cond, ...] = self._added[::-1] + (parent._recent if parent else ())
        self._index: _Index = parent._index if parent else {}
        if len(self._recent) > _UNINDEXED:
            self._index = self._index.copy()
            for condition in reversed(self._recent):
                for variable in condition.variables or (None,):
                    older = self._index.get(variable, ())
                    if len(older) > 2 * _INDEXED:  # or else a long row of checks takes quadratic time
                        older = older[:_INDEXED] + older[-_INDEXED:]
                    self._index[variable] = (condition, *older)
            self._recent = ()

    def assume(self, *conditions: Cond) -> Facts:
        new: dict[Cond, None] = {}
        for condition in conditions:
            for part in conjuncts(condition):
                if not self.__contains__(part):
                    new[part] = None
        return _extended(self, *new) if new else self

    def __contains__(self, condition: Cond) -> bool:
        if condition in self._recent:
            return True
        return bool(self._index) and condition in self._index.get(next(iter(condition.variables), None), ())

    @property
    def conditions(self) -> tuple[Cond, ...]:
        """These are all the conditions, oldest first."""
        return self.since(NOTHING)

    def since(self, ancestor: Facts, most: Limit = INFINITY) -> tuple[Cond, ...]:
        """Return what the last `most` calls of `assume` added on top of `ancestor`, oldest first."""
        groups: list[tuple[Cond, ...]] = []
        facts: Facts | None = self
        while facts is not None and facts is not ancestor and len(groups) < most:
            groups.append(facts._added)
            facts = facts._parent
        return tuple([condition for group in reversed(groups) for condition in group])

    def mentioning(self, variable: Var | None) -> list[Cond]:
        """Return the conditions that contain `variable`, newest first, or for None those with no variable."""
        if variable is None:
            found = [condition for condition in self._recent if not condition.variables]
        else:
            found = [condition for condition in self._recent if variable in condition.variables]
        if variable in self._index:
            found += self._indexed(variable)
        return found

    def _indexed(self, variable: Var | None) -> tuple[Cond, ...]:
        older = self._index.get(variable, ())
        if len(older) > Breadth.FACTS and not budget().allows(len(older), Breadth.FACTS):
            half = budget().limit(Breadth.FACTS) // 2  # the oldest are the guards of the enclosing loops
            older = older[:half] + older[-half:]
        return older

    def nearest(self, variables: frozenset[Var]) -> frozenset[Cond]:
        """Return the conditions in which any of the variables occurs."""
        return _nearest(self, variables)

    def about(self, variables: frozenset[Var], most: int = Size.QUESTION) -> tuple[Cond, ...]:
        """Return conditions that are linked to these variables, the nearest first, up to `most` nodes."""
        return _about(self, variables, most)

    def range(self, term: Term) -> Interval:
        """Return bounds on the term, by what the facts say of each of its atoms alone."""
        return _intervals(self).range(term)

    def is_evident(self, condition: Cond) -> bool:
        """Say whether the cheap tier shows that the condition follows."""
        if self.__contains__(condition):
            return True
        if isinstance(condition, Comparison):
            return _intervals(self).shows(condition)
        assert isinstance(condition, Junction)
        return (all if isinstance(condition, And) else any)(map(self.is_evident, condition.operands))

    def proves(self, condition: Cond, briefly: bool = False) -> bool:
        """Return True only if `condition` certainly follows. False may just mean that no proof was found.

        A search that is made `briefly` is short, and sees only the nearest facts.
        """
        doubtful = [part for part in conjuncts(condition) if not self.is_evident(part)]
        if not doubtful or any(map(self._is_absurd, doubtful)):
            return not doubtful
        return all(self._searches(part, briefly) for part in doubtful)

    def _is_absurd(self, condition: Cond) -> bool:
        return condition is FALSE or (isinstance(condition, Comparison) and self.is_evident(~condition))

    def _searches(self, goal: Cond, briefly: bool) -> bool:
        steps, size = (SHORT_PROOF, Size.NEIGHBOURS) if briefly else (PER_PROOF, Size.QUESTION)
        if not (steps := budget().share(steps)) or not budget().fits(goal, Size.QUESTION):
            return False
        question, attempts = (goal, self.about(goal.variables, size)), _attempts()
        if 2 * attempts.get(question, 0) < steps:
            attempts[question] = _search(*question, steps)
        return attempts[question] == _PROVED

    def _comparisons(self, atom: Atom) -> list[tuple[Comparison, int]]:
        variable = atom if isinstance(atom, Var) else min(atom.variables, key=by_key, default=None)
        found = []
        for fact in self.mentioning(variable):
            if isinstance(fact, Comparison):
                for other, factor in fact.term.parts:
                    if other is atom:
                        found.append((fact, factor))
        return found

    def __repr__(self) -> str:
        return f"Facts{self.conditions!r}"


NOTHING = Facts()


@memoized
def _extended(parent: Facts, *conditions: Cond) -> Facts:
    """The same facts are one object, so that what has been worked out from them is found again."""
    return Facts(conditions, parent)


@memoized
def _intervals(facts: Facts) -> Intervals:
    return Intervals(facts._comparisons)


@memoized
def _nearest(facts: Facts, variables: frozenset[Var]) -> frozenset[Cond]:
    found = [c for c in facts._recent if not c.variables or not variables.isdisjoint(c.variables)]
    if facts._index:
        for variable in (None, *variables):
            found += facts._indexed(variable)
    return frozenset(found)


@memoized
def _about(facts: Facts, variables: frozenset[Var], most: int) -> tuple[Cond, ...]:
    """Search breadth first from `variables`, through the conditions that link them to others."""
    work = budget()
    chosen, most = dict.fromkeys(facts.mentioning(None)), work.limit(most)
    linked, frontier, size = set(variables), sorted(variables, key=by_key), 0
    while frontier:
        nearest = dict.fromkeys([c for v in frontier for c in facts.mentioning(v) if c not in chosen])
        frontier = []
        # What brings in no new variable says most about the question.
        for condition in sorted(nearest, key=lambda c: (not c.variables <= linked, c.size > Size.BRIEF)):
            if not work.fits(condition, Size.CONDITION):
                continue
            size += condition.size
            if size > most:
                return tuple(chosen)
            chosen[condition] = None
            if not condition.variables <= linked:
                frontier += sorted(condition.variables - linked, key=by_key)
                linked |= condition.variables
    return tuple(chosen)


@memoized
def _attempts() -> dict[tuple[Cond, tuple[Cond, ...]], Limit]:
    """Return the memo of `_search`, by the goal and the conditions that it was sought from."""
    return {}


def _search(goal: Cond, conditions: Sequence[Cond], steps: int) -> Limit:
    """Return `_PROVED`, `_REFUTED`, or the steps that were too few to settle the question."""
    witnesses = _witnesses()
    for witness in witnesses:
        if not witness.holds(goal) and witness.satisfies(conditions) and witness.is_true:
            return _REFUTED
    result = search(~goal, conditions, steps)
    if isinstance(result, Model):
        witnesses.appendleft(result.of_inputs())
    return steps if result is None else _PROVED if isinstance(result, Contradiction) else _REFUTED


@memoized
def _witnesses() -> deque[Model]:
    """Return the points that recent searches found. One that is a counterexample saves a search."""
    return deque(maxlen=Breadth.MANY)
