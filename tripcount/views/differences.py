"""Whether two versions of a function have the same loops and the same tape, by meaning."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from tripcount.arith.estimate import Kind
from tripcount.ir.demangle import demangle
from tripcount.report.callee_loops import CalleeLoop
from tripcount.report.function import AnalysedFunction
from tripcount.report.loops import Exit, Loop
from tripcount.report.plan import NamedPlan
from tripcount.symbolic.compare import Bindings, Comparison, Verdict, compare
from tripcount.symbolic.count import Count
from tripcount.views import phrases
from tripcount.views.identities import Version, Vocabulary
from tripcount.views.records import is_kernel

T = TypeVar("T")

_MOST_TRIED = 400  # pairs of loops that are compared in search of a partner


class Change(StrEnum):
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"
    UNDECIDED = "undecided"
    UNKNOWN = "unknown"  # there is no count on either side, so nothing to compare


@dataclass(frozen=True, slots=True)
class Difference:
    change: Change
    subject: str  # "loop for.cond", "tape"
    number: str = ""  # "total trips"
    before: Count | None = None
    after: Count | None = None
    reason: str = ""
    witness: Bindings | None = None
    values: tuple[int | None, int | None] | None = None


def differences(
    before: AnalysedFunction, after: AnalysedFunction, plans: tuple[NamedPlan, NamedPlan] | None
) -> list[Difference]:
    comparer = _Comparer(before, after)
    found = [*comparer.loops(), *comparer.callee_loops()]
    cycles = len(before.irreducible), len(after.irreducible)
    if any(cycles):
        change = Change.UNKNOWN if cycles[0] == cycles[1] else Change.CHANGED
        found.append(
            Difference(change, "irreducible cycles", reason=f"{cycles[0]} before, {cycles[1]} after")
        )
    if plans is not None:
        found += comparer.tape(*plans)
    return found


def pair_up(
    before: Sequence[T], after: Sequence[T], *keys: Callable[[T], Hashable]
) -> tuple[list[tuple[T, T]], list[T], list[T]]:
    """Pair items in order whose first keys are equal, then by the next key. Gives the rest of each too."""
    pairs, old, new = [], list(before), list(after)
    for key in keys:
        if not old or not new:
            break
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for place, item in enumerate(new):
            waiting[key(item)].append(place)
        unpaired, taken = [], set()
        for item in old:
            if places := waiting[key(item)]:
                taken.add(place := places.popleft())
                pairs.append((item, new[place]))
            else:
                unpaired.append(item)
        old, new = unpaired, [item for place, item in enumerate(new) if place not in taken]
    return pairs, old, new


class _Comparer:
    def __init__(self, before: AnalysedFunction, after: AnalysedFunction) -> None:
        self._vocabulary = Vocabulary()
        self._old = Version(before, after, self._vocabulary)
        self._new = Version(after, before, self._vocabulary)
        self._is_kernel = is_kernel(before) or is_kernel(after)
        self._versions: dict[Loop, Version] = {}
        for version in (self._old, self._new):
            self._versions |= dict.fromkeys([*version.report.loops, *version.report.callee_loops], version)

    def _shared(self, loop: Loop, count: Count) -> Count:
        return self._versions[loop].translate(count, loop.names.procedure, loop.natural)

    def _words(self, loop: Loop, *counts: Count) -> Hashable:
        return tuple(phrases.statement(self._shared(loop, count)) for count in counts)

    def _in_order(self, loops: Sequence[Loop]) -> list[Loop]:
        """Numba's loops on error paths are left out."""
        kept = [loop for loop in loops if loop.from_source or not loop.doomed]
        return sorted(kept, key=self._rank)

    def _rank(self, loop: Loop) -> int:
        """The loops of one call keep the order that they are in."""
        block = loop.path[0].instruction.block if isinstance(loop, CalleeLoop) else loop.header
        return self._versions[loop].shapes(loop.names.procedure).ranks[block or ""]

    def _name(self, loop: Loop) -> str:
        if self._is_kernel and loop.location is not None:
            return f"line {loop.location.line}"
        if loop.callees:
            return f"a loop in {demangle(loop.callees[-1])}"
        return f"loop {loop.header}" + (f" ({phrases.place(loop.location)})" if loop.location else "")

    def _compare(self, before: Count, after: Count) -> Comparison:
        comparison = compare(before, after)
        one_sided = set(before.symbol_names).symmetric_difference(after.symbol_names)
        if comparison.witness is not None and (strange := sorted(one_sided & self._vocabulary.opaque)):
            # The witness takes them to be free of everything else, which they need not be.
            return Comparison(
                Verdict.UNDECIDED, f"{phrases.some(strange)} cannot be related to the other version"
            )
        return comparison

    def _difference(
        self, subject: str, number: str, own: tuple[Count, Count], shared: tuple[Count, Count]
    ) -> Iterator[Difference]:
        if own[0].kind is own[1].kind is Kind.UNKNOWN:
            yield Difference(Change.UNKNOWN, subject, number, reason="there is no count on either side")
        elif (found := self._compare(*shared)).verdict is not Verdict.SAME:
            change = Change.CHANGED if found.verdict is Verdict.DIFFERENT else Change.UNDECIDED
            yield Difference(change, subject, number, *own, found.reason, found.witness, found.values)

    def _counts(self, old: Loop, new: Loop, number: str, before: Count, after: Count) -> Iterator[Difference]:
        shared = self._shared(old, before), self._shared(new, after)
        return self._difference(self._name(old), number, (before, after), shared)

    # Loops

    def _pair_loops(
        self, before: Sequence[Loop], after: Sequence[Loop]
    ) -> Iterator[tuple[Loop, Loop] | Difference]:
        """Loops that count alike are partners wherever they stand, and the rest are paired in order."""
        pairs, old, new = pair_up(
            self._in_order(before),
            self._in_order(after),
            self._outline,
            lambda loop: self._words(loop, loop.total_trips),
        )
        if 1 < len(old) * len(new) <= _MOST_TRIED:
            for first in list(old):
                if (
                    second := next((loop for loop in new if self._count_alike(first, loop)), None)
                ) is not None:
                    pairs.append((first, second))
                    old.remove(first)
                    new.remove(second)
        rest, removed, added = pair_up(old, new, lambda loop: len(loop.children), lambda _: None)
        yield from (*pairs, *rest)
        for loop in removed:
            yield Difference(Change.REMOVED, self._name(loop), "iterations", before=loop.total_iterations)
        for loop in added:
            yield Difference(Change.ADDED, self._name(loop), "iterations", after=loop.total_iterations)

    def _outline(self, loop: Loop) -> Hashable:
        inner = [self._words(child, child.total_trips) for child in self._in_order(loop.children)]
        return (
            self._words(loop, loop.total_trips, loop.total_iterations),
            tuple(inner),
            len(loop.natural.exits),
        )

    def _count_alike(self, old: Loop, new: Loop) -> bool:
        totals = self._shared(old, old.total_trips), self._shared(new, new.total_trips)
        return compare(*totals).verdict is Verdict.SAME

    def loops(self) -> Iterator[Difference]:
        outermost = ([loop for loop in v.report.loops if loop.parent is None] for v in (self._old, self._new))
        pending = list(self._pair_loops(*outermost))[::-1]
        while pending:
            if isinstance(item := pending.pop(), Difference):
                yield item
            else:
                yield from self._loop(*item)
                pending += list(self._pair_loops(item[0].children, item[1].children))[::-1]

    def _loop(self, old: Loop, new: Loop) -> Iterator[Difference]:
        """Only the first number that differs is told, since the others mostly follow from it."""
        numbers = [
            self._counts(old, new, "back edges", old.backedge_taken, new.backedge_taken),
            self._counts(old, new, "total trips", old.total_trips, new.total_trips),
            self._counts(old, new, "iterations", old.total_iterations, new.total_iterations),
        ]
        found = [difference for number in numbers[:: -1 if self._is_kernel else 1] for difference in number]
        if old.doomed != new.doomed:
            reason = "no normal run enters it now" if new.doomed else "no normal run entered it before"
            found.insert(0, Difference(Change.CHANGED, self._name(old), reason=reason))
        if old.backedge_taken.kind is Kind.UNKNOWN and self._tests(old) != self._tests(new):
            reason = "it had no count, and its exit tests are computed differently now"
            found.append(Difference(Change.UNDECIDED, self._name(old), reason=reason))
        order = list(Change)
        yield from sorted(found, key=lambda difference: order.index(difference.change))[:1]
        if all(difference.change is Change.UNKNOWN for difference in found):
            yield from self._exits(old, new)

    def _tests(self, loop: Loop) -> Counter[str]:
        shapes = self._versions[loop].shapes(loop.procedure)
        return Counter(shapes.test(source) for source, _ in loop.natural.exits)

    def _exits(self, old: Loop, new: Loop) -> Iterator[Difference]:
        def ordered(loop: Loop) -> list[Exit]:
            ranks = self._versions[loop].shapes(loop.procedure).ranks
            return sorted(loop.exits, key=lambda edge: [ranks.get(b, -1) for b in (edge.source, edge.target)])

        def name(edge: Exit) -> str:
            if self._is_kernel and edge.location is not None:
                return f"exit at line {edge.location.line}"
            return f"{'abnormal ' * edge.abnormal}exit {edge.source} → {edge.target}"

        pairs, removed, added = pair_up(
            ordered(old),
            ordered(new),
            lambda edge: (edge.abnormal, self._words(edge.loop, edge.backedge_taken)),
            lambda edge: edge.abnormal,
        )
        for first, second in pairs:
            found = self._counts(old, new, name(first), first.backedge_taken, second.backedge_taken)
            yield from (difference for difference in found if difference.change is not Change.UNKNOWN)
        for edge in removed:
            yield Difference(Change.REMOVED, self._name(old), name(edge), before=edge.backedge_taken)
        for edge in added:
            yield Difference(Change.ADDED, self._name(old), name(edge), after=edge.backedge_taken)

    def callee_loops(self) -> Iterator[Difference]:
        """A callee may be as it was, and be called with other arguments."""
        for item in self._pair_loops(self._old.report.callee_loops, self._new.report.callee_loops):
            if isinstance(item, Difference):
                yield item
            else:
                old, new = item
                yield from self._counts(old, new, "iterations", old.total_iterations, new.total_iterations)

    def tape(self, old: NamedPlan, new: NamedPlan) -> Iterator[Difference]:
        shared = (
            self._old.translate(old.bytes, old.names.procedure),
            self._new.translate(new.bytes, new.names.procedure),
        )
        return self._difference("tape", "bytes", (old.bytes, new.bytes), shared)
