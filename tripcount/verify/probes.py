"""This module lays out the record of a run: 64-bit words in memory that outlives the running process."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tripcount.cfg.flow import Edge
from tripcount.ir.model import Global, Value

# The first words. An instruction's number is its place in the function, from 1.
LOG_END = 0  # the next free word of the log, which follows the counters
LOG_LIMIT = 1  # no entry may start here or later
DOUBTFUL = 2  # the number of an instruction that let poison out of sight
RESULT = 3  # and the word after it
_FIRST_FREE = 5

VALUE_WORDS = 3
COMPUTED = 2  # after a value's two halves comes a word that is 1 once it has been computed
VALUE_BITS = 128
VISITS_KEPT = 5000  # for each exit
LOG_WORDS = 1 << 23


@dataclass(frozen=True, slots=True)
class ExitProbe:
    """When the edge is taken, `number` and then the words at `kept` are added to the log."""

    header: str
    edge: Edge
    number: int
    taken: int
    kept: tuple[int, ...]


@dataclass(eq=False, slots=True)
class OnEntry(Value):
    """What part of a global variable holds when the function starts."""

    variable: Global
    offset: int


class Probes:
    """Allocates words of the record to the blocks, loops, values and exits that are watched."""

    def __init__(self) -> None:
        self.size = _FIRST_FREE
        self.executions: dict[str, int] = {}  # by block
        self.visits: dict[str, int] = {}  # by header: entries from outside
        self.backedges: dict[str, int] = {}  # by header: back edges taken in the latest visit
        self.values: dict[Value, int] = {}
        self.exits: list[ExitProbe] = []

    def _take(self, words: int = 1) -> int:
        self.size += words
        return self.size - words

    def watch_block(self, label: str) -> None:
        if label not in self.executions:
            self.executions[label] = self._take()

    def watch_loop(self, header: str) -> None:
        self.watch_block(header)
        self.visits[header], self.backedges[header] = self._take(), self._take()

    def watch_value(self, value: Value) -> range:
        if value not in self.values:
            self.values[value] = self._take(VALUE_WORDS)
        return range(self.values[value], self.values[value] + VALUE_WORDS)

    def watch_exit(self, header: str, edge: Edge, words: Sequence[int]) -> None:
        kept = tuple(dict.fromkeys([self.backedges[header], *words]))
        self.exits.append(ExitProbe(header, edge, len(self.exits), self._take(), kept))

    def departures(self, words: Sequence[int]) -> Iterator[tuple[ExitProbe, Mapping[int, int]]]:
        """Yield each loop exit in the log of `words`, with the words that were saved when it was taken."""
        at = self.size
        while at < words[LOG_END]:
            probe = self.exits[words[at]]
            yield probe, dict(zip(probe.kept, words[at + 1 : at + 1 + len(probe.kept)], strict=True))
            at += 1 + len(probe.kept)


def wide(words: Mapping[int, int] | Sequence[int], at: int) -> int:
    return words[at] | words[at + 1] << 64
