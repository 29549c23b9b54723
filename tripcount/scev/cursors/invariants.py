"""This module finds which cursors stay ordered at each header of a nest, as Houdini does.

Every guess is assumed at its header, and the facts are carried along the edges. A guess that does not follow
on some edge into its header is dropped, and all is done again until none is.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.fold import conjuncts, eq, ge
from tripcount.arith.rewrite import N, substitute
from tripcount.arith.terms import Cond, Ge, Term, Var
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.scev.cursors.skeleton import NotLinearError, Skeleton

_Known = tuple[Cond, ...]
_Ways = dict[_Known, _Known]  # what is known, by the values that phis have been given since a header


@dataclass(frozen=True, slots=True)
class Arrival:
    """One way to a header: what is known on it, and the new values of the header's variables."""

    known: _Known
    values: Mapping[Var, Term]

    @property
    def facts(self) -> Facts:
        return NOTHING.assume(*self.known)

    def new(self, node: N) -> N:
        return substitute(node, self.values)


class Invariants:
    def __init__(self, skeleton: Skeleton) -> None:
        """It raises `NotLinearError` unless it shows that nothing wraps."""
        self._skeleton, self._flow = skeleton, skeleton.flow
        loops = self._flow.loops_in(skeleton.nest)
        self.differences = {loop: self._differences(loop) for loop in loops}
        self._guesses = {
            loop: list(dict.fromkeys(ge(gap, least) for gap in gaps for least in (1, 0)))
            for loop, gaps in self.differences.items()
        }
        self.entries: defaultdict[NaturalLoop, list[Arrival]] = defaultdict(list)
        self.repeats: defaultdict[NaturalLoop, list[Arrival]] = defaultdict(list)
        self._at: dict[str, list[_Known]] = {}
        self._walk()
        while sum(self._drop(loop, self.repeats[loop]) for loop in loops):
            self._walk()
        for block, claims in skeleton.obligations.items():
            if not all(NOTHING.assume(*known).proves(each) for known in self._at[block] for each in claims):
                raise NotLinearError

    def _differences(self, loop: NaturalLoop) -> list[Term]:
        """Return those with a variable that is new since the last header, and first those with the most."""
        skeleton, block = self._skeleton, loop.header
        recent = {block}
        while (block := self._flow.idom[block]) in skeleton.nest.blocks and block not in self._flow.loop_at:
            recent.add(block)
        new = {variable for variable, home in skeleton.homes.items() if home in recent}
        gaps = (gap for gap in skeleton.differences(loop.header) if new & gap.variables)
        return sorted(gaps, key=lambda gap: -len(new & gap.variables))

    def _drop(self, loop: NaturalLoop, ways: Sequence[Arrival]) -> bool:
        before = self._guesses[loop]
        self._guesses[loop] = [
            each for each in before if all(way.facts.proves(way.new(each)) for way in ways)
        ]
        return len(self._guesses[loop]) < len(before)

    def _walk(self) -> None:
        """Carry the facts through the nest once. Ways that gave the phis different values are kept apart."""
        skeleton, nest = self._skeleton, self._skeleton.nest
        self.entries.clear()
        self.repeats.clear()
        starts = (skeleton.assigned((each, nest.header)) for each in nest.entries)
        self.entries[nest] = [Arrival(skeleton.entry, values) for values in starts]
        ways: defaultdict[str, _Ways] = defaultdict(dict)
        for block in skeleton.order:
            if (loop := self._flow.loop_at.get(block)) is not None and self.entries[loop]:
                ways[block] = {(): self._on_entering(loop)}
            if not budget().allows(len(ways[block]), Breadth.SEVERAL):
                raise NotLinearError
            self._at[block] = list(ways[block].values())
            for target in self._flow.successors[block]:
                if target in nest.blocks:
                    self._cross((block, target), ways[block], ways[target])

    def _cross(self, edge: Edge, before: _Ways, after: _Ways) -> None:
        test, values = self._skeleton.taken(edge), self._skeleton.assigned(edge)
        given = tuple(eq(variable.term, value) for variable, value in values.items())
        for choices, known in before.items():
            if NOTHING.assume(*choices).is_evident(~test):
                continue
            known += conjuncts(test)
            if (loop := self._flow.loop_at.get(edge[1])) is not None:
                (self.repeats if edge[0] in loop.blocks else self.entries)[loop].append(
                    Arrival(known, values)
                )
            else:
                after[choices + given] = _common([known + given, after.get(choices + given, known + given)])

    def _on_entering(self, loop: NaturalLoop) -> _Known:
        """What is known on entry has no variable that the loop sets, and so stays true."""
        self._drop(loop, self.entries[loop])
        guesses = self._guesses[loop]
        strongest = (each for each in guesses if not isinstance(each, Ge) or ge(each.term, 1) not in guesses)
        return (*_common([way.known for way in self.entries[loop]]), *strongest)


def _common(ways: Sequence[_Known]) -> _Known:
    shared = set(ways[0]).intersection(*ways[1:])
    return tuple(each for each in ways[0] if each in shared)
