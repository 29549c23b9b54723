"""A number that the analysis has found, before it is given names and shown."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.terms import TRUE, Cond, Term

# A larger limit on a value only tells the width of its type, and makes a bound that nobody could allocate.
USEFUL_LIMIT = 1 << 24


class Kind(StrEnum):
    EXACT = "exact"
    BOUND = "bound"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Amount:
    """`term` is the number, or at least the number, wherever `condition` holds. None means unknown."""

    kind: Kind
    term: Term | None
    condition: Cond = TRUE
    reason: str | None = None  # for anything short of exact
    facts: Facts = NOTHING  # true in every run that the number speaks of

    @staticmethod
    def unknown(reason: str) -> Amount:
        return Amount(Kind.UNKNOWN, None, reason=reason)

    @property
    def is_certain(self) -> bool:
        """Exact, and with no condition."""
        return self.kind is Kind.EXACT and self.condition is TRUE
