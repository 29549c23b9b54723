"""Sets of integers of one width, as unions of intervals of their unsigned readings."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

Span = tuple[int, int]  # from the first, up to but not including the second


@dataclass(frozen=True, slots=True)
class Intervals:
    bits: int
    spans: tuple[Span, ...]  # ascending, and none touches the next

    @staticmethod
    def of(bits: int, spans: Iterable[Span]) -> Intervals:
        """Return the union of `spans`, less whatever does not fit in `bits`."""
        merged: list[Span] = []
        for low, high in sorted((max(low, 0), min(high, 1 << bits)) for low, high in spans):
            if low >= high:
                continue
            if merged and low <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
            else:
                merged.append((low, high))
        return Intervals(bits, tuple(merged))

    @staticmethod
    def points(bits: int, values: Iterable[int]) -> Intervals:
        """Return the given values, modulo the width."""
        return Intervals.of(bits, ((v % (1 << bits), v % (1 << bits) + 1) for v in values))

    @staticmethod
    def comparing(predicate: str, bits: int, limit: int) -> Intervals:
        """Return the values x for which `icmp predicate x, limit` is true."""
        if predicate in ("eq", "ne"):
            equal = Intervals.points(bits, [limit])
            return equal if predicate == "eq" else ~equal
        size = 1 << bits
        # Adding half the range turns the signed order into the unsigned one.
        bias = size // 2 if predicate[0] == "s" else 0
        at = (limit + bias) % size
        low, high = {"lt": (0, at), "le": (0, at + 1), "gt": (at + 1, size), "ge": (at, size)}[predicate[1:]]
        return Intervals.of(bits, [(low - bias, high - bias), (low - bias + size, high - bias + size)])

    @property
    def is_everything(self) -> bool:
        return self.spans == ((0, 1 << self.bits),)

    def __bool__(self) -> bool:
        return bool(self.spans)

    def __contains__(self, value: int) -> bool:
        return any(low <= value < high for low, high in self.spans)

    def __invert__(self) -> Intervals:
        ends = [0, *(end for span in self.spans for end in span), 1 << self.bits]
        return Intervals(
            self.bits, tuple((a, b) for a, b in zip(ends[::2], ends[1::2], strict=True) if a < b)
        )

    def __or__(self, other: Intervals) -> Intervals:
        return self if self == other else Intervals.of(self.bits, self.spans + other.spans)

    def __and__(self, other: Intervals) -> Intervals:
        return self if self == other else ~(~self | ~other)

    def coarsened(self, limit: int) -> Intervals:
        """Return a superset with at most `limit` spans."""
        if len(self.spans) <= limit:
            return self
        return Intervals(self.bits, (*self.spans[: limit - 1], (self.spans[limit - 1][0], self.spans[-1][1])))

    def before_zext(self, bits: int) -> Intervals:
        """Return the values of `bits` bits whose zero extension is in this set."""
        return Intervals.of(bits, self.spans)

    def before_sext(self, bits: int) -> Intervals:
        """Return the values of `bits` bits whose sign extension is in this set."""
        half, shift = 1 << (bits - 1), (1 << self.bits) - (1 << bits)
        positive = [(low, min(high, half)) for low, high in self.spans]
        negative = [(max(low - shift, half), high - shift) for low, high in self.spans]
        return Intervals.of(bits, positive + negative)

    def before_trunc(self, bits: int) -> Intervals:
        """Return a superset of the values of `bits` bits that truncate into this set; exact near zero."""
        size = 1 << self.bits
        shift = (1 << bits) - size
        negative = [(low + shift, high + shift) for low, high in self.spans]
        return Intervals.of(bits, [*self.spans, (size, shift), *negative])
