"""What a rewrite did, as plain data."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from tripcount.ir.model import Location


class Action(StrEnum):
    STATIC = "static"  # Enzyme counts the loop as it is
    COUNTED = "counted"
    BOUNDED = "bounded"
    INLINED = "inlined"
    ABORTS = "aborts"
    UNCHANGED = "unchanged"


@dataclass(frozen=True, slots=True)
class Outcome:
    """What happened to a loop, a call or a path that aborts."""

    function: str
    block: str  # a loop's header, or the block of a call
    action: Action
    detail: str = ""  # the count that is used, or why nothing was done
    location: Location | None = None


@dataclass(frozen=True, slots=True)
class Rewrite:
    text: str
    outcomes: tuple[Outcome, ...]
    flags: tuple[str, ...]  # that Enzyme needs to make use of it; its gradients are right without them too
