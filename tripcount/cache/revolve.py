"""Binomial checkpointing: reversing a loop from a few snapshots with the fewest repeated steps.

With `s` snapshots, the first state's included, and no step advanced over more than `r` times, at most
C(s + r, s) steps can be reversed (Griewank and Walther, "Algorithm 799: Revolve").
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from math import comb


class ActionKind(StrEnum):
    STORE = "store"  # copy the state, which is that before `step`, into snapshot `slot`
    RESTORE = "restore"  # go back to the state before `step`, from snapshot `slot`
    ADVANCE = "advance"  # run, keeping nothing, until the state is that before `step`
    REVERSE = "reverse"  # run `step`, keeping its tape, and then run its reverse


@dataclass(frozen=True, slots=True)
class Action:
    kind: ActionKind
    step: int
    slot: int | None = None


def _reach(snapshots: int, repeats: int) -> int:
    return comb(snapshots + repeats, snapshots) if repeats >= 0 else 0


def _repeats(steps: int, snapshots: int) -> int:
    """Return the least number with which the snapshots reach that many steps."""
    low, high = -1, 1
    while _reach(snapshots, high) < steps:
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if _reach(snapshots, middle) < steps else (low, middle)
    return high


def advances(steps: int, snapshots: int) -> int:
    """Return the fewest steps that must be run without a tape. Each is run once more, with one."""
    if steps <= 1:
        return 0
    repeats = _repeats(steps, snapshots)
    return repeats * steps - _reach(snapshots + 1, repeats - 1)


def _split(steps: int, snapshots: int) -> int:
    """Return the steps to the next snapshot. Those have a repeat less, and the rest a snapshot less."""
    repeats = _repeats(steps, snapshots)
    return min(_reach(snapshots, repeats - 1), steps - _reach(snapshots - 1, repeats - 1))


def schedule(steps: int, snapshots: int) -> Iterator[Action]:
    """Start from the state before step 0, and reverse every step, last first."""
    stored: list[int] = []
    current = 0
    for last in reversed(range(steps)):
        if stored:
            current = stored[-1]
            yield Action(ActionKind.RESTORE, current, len(stored) - 1)
        while current < last:
            if not stored or stored[-1] != current:
                stored.append(current)
                yield Action(ActionKind.STORE, current, len(stored) - 1)
            current += _split(last + 1 - current, snapshots - len(stored) + 1)
            yield Action(ActionKind.ADVANCE, current)
        yield Action(ActionKind.REVERSE, last)
        if stored and stored[-1] == last:
            stored.pop()
