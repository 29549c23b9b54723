"""What a verification found, as plain data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from tripcount.arith.estimate import Kind


class Ending(StrEnum):
    NORMAL = "normal"
    ERROR = "error"  # it returned, but without success or by way of an ignored block
    ABORTED = "aborted"  # it called something that does not return: abort, exit, a panic, a throw
    CRASHED = "crashed"
    TIMED_OUT = "timed out"
    UNDEFINED = "undefined"  # it was stopped at undefined behaviour
    UNLINKED = "unlinked"  # it called a function that neither the module nor the C libraries define


class Quantity(StrEnum):
    BACKEDGE_TAKEN = "backedge_taken"
    EXIT = "exit"
    TOTAL_TRIPS = "total_trips"
    TOTAL_ITERATIONS = "total_iterations"


class Verdict(StrEnum):
    AGREES = "agrees"  # an exact count is what was observed
    WITHIN = "within"  # a bound is not below it
    MISMATCH = "mismatch"
    UNKNOWN = "unknown"  # the analysis gave no number
    UNCHECKED = "unchecked"  # the number says nothing about this run


@dataclass(frozen=True, slots=True)
class Sample:
    """One visit to a loop, or the one total of a call. `at` has the values of the count's symbols."""

    predicted: int | None
    observed: int
    verdict: Verdict
    at: tuple[tuple[str, float], ...] = ()
    note: str | None = None


@dataclass(frozen=True, slots=True)
class Row:
    """One count in one run.

    The numbers are those of the first visit that is a mismatch, or else of the longest that was checked.
    """

    loop: str  # its header
    quantity: Quantity
    edge: tuple[str, str] | None  # of an exit
    kind: Kind
    predicted: int | None
    observed: int
    verdict: Verdict
    at: tuple[tuple[str, float], ...]
    note: str | None
    visits: int  # of which only the first few thousand by each exit are among the samples
    samples: tuple[Sample, ...] = field(repr=False)

    @property
    def checked(self) -> int:
        return sum(sample.verdict not in (Verdict.UNKNOWN, Verdict.UNCHECKED) for sample in self.samples)

    def __str__(self) -> str:
        what = f"exit {self.edge[0]} -> {self.edge[1]}" if self.edge else self.quantity
        predicted = (
            "nothing" if self.predicted is None else f"{'<= ' * (self.kind is Kind.BOUND)}{self.predicted}"
        )
        text = f"{self.loop} {what}: predicted {predicted}, observed {self.observed}: {self.verdict}"
        return text + f" ({self.visits} visits)" * (self.visits > 1) + f" ({self.note})" * bool(self.note)


@dataclass(frozen=True, slots=True)
class Run:
    arguments: tuple[tuple[str, str], ...]  # names and values, to be shown
    ending: Ending
    detail: str  # "returns 0", "calls abort", "segmentation fault"
    rows: tuple[Row, ...]
    output: str = ""  # the last of what the code printed

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={value}" for name, value in self.arguments)
        return "\n  ".join([f"({arguments}): {self.ending}, {self.detail}", *map(str, self.rows)])


@dataclass(frozen=True, slots=True)
class Verification:
    function: str
    runs: tuple[Run, ...]

    @property
    def rows(self) -> Iterator[Row]:
        return (row for run in self.runs for row in run.rows)

    @property
    def mismatches(self) -> tuple[Row, ...]:
        return tuple(row for row in self.rows if row.verdict is Verdict.MISMATCH)

    @property
    def ok(self) -> bool:
        """Whether no run contradicts a count. See `checked` for how much that says."""
        return not self.mismatches

    @property
    def checked(self) -> int:
        """The predictions that were compared with an observation."""
        return sum(row.checked for row in self.rows)

    def __str__(self) -> str:
        summary = f"{self.checked} predictions checked, {len(self.mismatches)} mismatches"
        return "\n".join([*(f"{self.function}{run}" for run in self.runs), summary])
