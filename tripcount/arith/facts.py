"""What is known at a place, and what follows from it."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from functools import lru_cache

from tripcount.arith.fold import conjuncts
from tripcount.arith.guess import Guess
from tripcount.arith.linear import Contradiction
from tripcount.arith.prover import search
from tripcount.arith.terms import FALSE, TRUE, And, Cond, Var

# Past this many conditions the middle ones are forgotten: the oldest are a function's guards, and
# the newest are about the place itself. It keeps long functions linear.
_OLDEST, _NEWEST = 20, 44
_LARGEST_CONDITION = 400
_WITNESSES = 24


class Facts:
    """An immutable set of conditions that are all true."""

    __slots__ = ("_groups", "conditions")

    def __init__(self, conditions: tuple[Cond, ...] = ()) -> None:
        self.conditions = conditions
        self._groups: dict[frozenset[Var], _Group] = {}

    def assume(self, *conditions: Cond) -> Facts:
        known = self.conditions
        for condition in conditions:
            for part in conjuncts(condition):
                if part not in known and part.size <= _LARGEST_CONDITION:
                    known = (*known, part)
        if known is self.conditions:
            return self
        return Facts(known if len(known) <= _OLDEST + _NEWEST else known[:_OLDEST] + known[-_NEWEST:])

    def proves(self, condition: Cond) -> bool:
        """True only if the condition certainly follows. False may just mean that no proof was found."""
        if condition is TRUE or condition in self.conditions:
            return True
        if isinstance(condition, And):
            return all(map(self.proves, condition.operands))
        if condition is FALSE:
            return FALSE in self.conditions
        return self._group(condition.variables).proves(condition)

    def about(self, variables: frozenset[Var]) -> tuple[Cond, ...]:
        """The conditions that are linked to these variables, directly or through others."""
        return self._group(variables).conditions

    def size_about(self, variables: frozenset[Var]) -> int:
        return self._group(variables).size

    def _group(self, variables: frozenset[Var]) -> _Group:
        if (group := self._groups.get(variables)) is None:
            linked, growing = variables, True
            while growing:
                growing = False
                for condition in self.conditions:
                    if not linked.isdisjoint(condition.variables) and not condition.variables <= linked:
                        linked, growing = linked | condition.variables, True
            chosen = tuple([c for c in reversed(self.conditions) if c.variables <= linked])
            group = self._groups[variables] = _group_of(chosen)
        return group

    def __repr__(self) -> str:
        return f"Facts{self.conditions!r}"


class _Group:
    """Conditions that share variables, with the answers found so far."""

    __slots__ = ("_answers", "conditions", "size")

    def __init__(self, conditions: tuple[Cond, ...]) -> None:
        self.conditions = conditions
        self.size = sum([condition.size for condition in conditions])
        self._answers: dict[Cond, bool] = {}

    def proves(self, goal: Cond) -> bool:
        if (answer := self._answers.get(goal)) is None:
            if len(self._answers) > 2000:
                self._answers.clear()
            answer = self._answers[goal] = self._decide(goal)
        return answer

    def _decide(self, goal: Cond) -> bool:
        if goal.size > _LARGEST_CONDITION or _is_refuted(goal, self.conditions):
            return False
        result = search(~goal, self.conditions)
        if isinstance(result, Guess):
            _witnesses.appendleft(result.of_inputs())
        return isinstance(result, Contradiction)


# Points that recent searches found. One that truly satisfies the facts and not the goal shows what no
# search could have proved, so using them saves time and cannot make an answer depend on what came before.
_witnesses: deque[Guess] = deque(maxlen=_WITNESSES)


def _is_refuted(goal: Cond, conditions: tuple[Cond, ...]) -> bool:
    for witness in tuple(_witnesses):
        if not witness.holds(goal) and all(map(witness.holds, conditions)):
            if witness.is_true:
                return True
            _retire(witness)
        elif len(witness) > 4000:
            _retire(witness)
    return False


def _retire(witness: Guess) -> None:
    with suppress(ValueError):  # another thread may have
        _witnesses.remove(witness)


_group_of = lru_cache(maxsize=1 << 12)(_Group)

NOTHING = Facts()
