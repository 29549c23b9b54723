"""This module finds inductive invariants of the carried variables that have no closed form."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Container, Sequence
from functools import cached_property

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.fold import conjuncts, ge, le, mod, within
from tripcount.arith.rewrite import N, Substitution, literals
from tripcount.arith.simplify import arms
from tripcount.arith.terms import TRUE, ZERO, Atom, Cond, Eq, Ge, Node, Term, Var
from tripcount.scev.bits import Bits, limits
from tripcount.scev.recurrence import Recurrence, assignment


class State:
    """The variables without a closed form, and the index. `repeats` holds on every back edge.

    A variable is taken to fit its type in every iteration. So a step may be read as not overflowing only if
    the facts show it, or if the variable is `tested`: branched on, where poison would be undefined.
    """

    def __init__(
        self,
        steps: Sequence[Recurrence],
        index: Var,
        varying: Callable[[Node], list[Var]],
        repeats: Facts,
        tested: Container[object] = (),
        simplifies: bool = True,
    ) -> None:
        self._as_written, self.index, self._varying, self.repeats = steps, index, varying, repeats
        safe = [
            step if step.variable in tested else _without_doubtful_readings(step, repeats) for step in steps
        ]
        self.steps = [step.simplified(repeats) for step in safe] if simplifies else safe
        self.variables = frozenset(step.variable for step in steps)
        first: dict[Atom, Term] = {index: ZERO}
        following: dict[Atom, Term] = {index: index.term + 1}
        for step in self.steps:
            first |= assignment(step.variable, step.start)
            following |= assignment(step.variable, step.successor)
        self._first, self._following = Substitution(first), Substitution(following)

    def knowing(self, repeats: Facts, tested: Container[object]) -> State:
        """Return the same state, with its steps simplified under the stronger facts `repeats`."""
        return State(self._as_written, self.index, self._varying, repeats, tested)

    def first(self, node: N) -> N:
        return self._first(node)

    def following(self, node: N) -> N:
        return self._following(node)

    def determines(self, node: Node) -> bool:
        """Say whether all that varies in `node` is the index and the state's variables."""
        return all(variable in self.variables or variable is self.index for variable in self._varying(node))

    def is_invariant(self, node: Node) -> bool:
        return not self._varying(node)

    def tested_after_step(self, stays: Sequence[Cond]) -> list[Term]:
        """Return the quantities whose next values one of `stays` says, in so many words, are non-negative."""
        tests = [part for stay in stays for part in conjuncts(stay)]
        return [quantity for quantity in self.quantities(stays) if ge(self.following(quantity)) in tests]

    def quantities(self, stays: Sequence[Cond]) -> list[Term]:
        """Return candidate ranking functions: terms that the conditions `stays` suggest are non-negative."""
        found: list[Term] = []
        for literal in (literal for stay in stays for literal in literals(stay)):
            if isinstance(literal, Eq):
                continue
            term = self.one_iteration_earlier(literal.term)
            if self.variables.isdisjoint(term.variables) or not self.determines(term):
                continue
            if isinstance(literal, Ge):
                found.append(term)
            else:
                found += [term - 1, -term - 1]
                found += [mod(term, 1 << s.start.width) - 1 for s in self.steps if term.atom is s.variable]
        return list(
            budget().first([term for term in dict.fromkeys(found) if term.high >= 0], Breadth.SEVERAL)
        )

    def sizes(self, stays: Sequence[Cond]) -> list[Term]:
        """Return each variable in `stays`, less 1. It may fall although no test compares it with 0."""
        tested = [step for step in self.steps if any(step.variable in stay.variables for stay in stays)]
        unsigned = any(
            step.current.unsigned.size < step.successor.unsigned.size <= step.successor.signed.size
            for step in tested
        )
        return [step.current.read(not unsigned) - 1 for step in tested[:3]]

    def one_iteration_earlier(self, term: Term) -> Term:
        """Put each variable in place of its next value in `term`, which a rotated loop's test is about."""
        for ways in self._marks:
            for marks, sign, back in ways:
                if all(term.coefficient(atom) == sign * factor for atom, factor in marks):
                    term += back * sign
                    break
        return term

    @cached_property
    def _marks(self) -> list[list[tuple[list[tuple[Atom, int]], int, Term]]]:
        """For each step, these are the parts that mark its next value, with a sign and the way back."""
        found = []
        for step in self._as_written:
            ways = []
            for signed in (True, False):
                following = step.successor.read(signed)
                marks = [
                    (a, f) for a, f in following.parts if not isinstance(a, Var) or not self.determines(a)
                ]
                ways += [(marks, sign, step.current.read(signed) - following) for sign in (1, -1) if marks]
            found.append(ways)
        return found

    def invariants(
        self, quantities: Sequence[Term], entry: Facts, repeats: Facts, more: Sequence[Cond] = ()
    ) -> list[Cond]:
        """Return the largest set of guesses that follow from `entry` and that every back edge preserves."""
        guesses = [*more, *[ge(quantity + slack) for quantity in quantities for slack in (0, 1)]]
        for step, written in zip(self.steps, self._as_written, strict=True):
            unsigned = step.current.unsigned.atom
            is_unsigned = step.successor.promised(False) or any(unsigned in q.children for q in quantities)
            for signed in dict.fromkeys((step.variable.low < 0, not is_unsigned and step.variable.low < 0)):
                now, first = step.current.read(signed), step.start.read(signed)
                guesses += [ge(now, first), le(now, first)]
                guesses += self._paces(now, first, written.successor.term - written.current.term)
        for a, b in itertools.combinations(self.steps[:3], 2):  # two variables that move in step
            if (gap := (a.start.signed - b.start.signed).value) is not None:
                guesses += [order(a.current.signed - b.current.signed, gap) for order in (ge, le)]
        kept = [
            guess for guess in dict.fromkeys(guesses) if guess is not TRUE and entry.proves(self.first(guess))
        ]
        while True:
            given = repeats.assume(*kept)
            preserved = [guess for guess in kept if given.proves(self.following(guess))]
            if len(preserved) == len(kept):
                return kept
            kept = preserved

    def _paces(self, now: Term, first: Term, change: Term) -> list[Cond]:
        """Guess that a counter which only some iterations step is no further on than if all had."""
        moves = [arm.value for arm in itertools.islice(arms(change), Breadth.FEW)]
        if None in moves and -Breadth.FEW <= change.low <= 0 <= change.high <= Breadth.FEW:
            moves = [int(change.low), int(change.high), 0]  # as when the result of a test is added
        if None in moves or 0 not in moves:
            return []
        k = self.index.term
        return [(le if move > 0 else ge)(now, first + k * move) for move in dict.fromkeys(moves) if move]


def _without_doubtful_readings(step: Recurrence, repeats: Facts) -> Recurrence:
    def checked(value: Bits) -> Bits:
        promised = [(reading, signed) for signed in (True, False) if (reading := value.promised(signed))]
        fits = all(
            repeats.proves(within(reading, *limits(value.width, signed))) for reading, signed in promised
        )
        return value if fits else value.without_promises()

    return Recurrence(step.variable, checked(step.start), checked(step.successor))
