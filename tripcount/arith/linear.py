"""This module finds integer solutions of linear constraints, by Fourier-Motzkin elimination.

Equalities go first, by substitution (after Euclid's algorithm, where no coefficient is 1). Each
inequality is divided by its coefficients' common factor and rounded, which is what makes
`2x >= 1 and 2x <= 1` contradictory. Where a shadow has an integer point but the fibre above it has
none, the search branches. A contradiction is always real; the search may give up.
"""

from __future__ import annotations

from math import gcd
from typing import NamedTuple, TypeAlias

from tripcount.arith.context import pure

# Columns with their coefficients, a constant, and the decisions that the row rests on, as a bit set.
Row: TypeAlias = tuple[tuple[tuple[int, int], ...], int, int]
_Row: TypeAlias = tuple[dict[int, int], int, int]
_Bound: TypeAlias = tuple[int, int]  # the constant and the decisions of x + c >= 0, or of -x + c >= 0
_Stage: TypeAlias = tuple[int, _Bound | None, _Bound | None, list[_Row]]  # a column, and what constrained it

_MOST_ROWS = 160
_MOST_BRANCHES = 5


class Contradiction(NamedTuple):
    """The system has no solution, and the decisions in the bit set `blame` suffice to show it."""

    blame: int


class _RefutedError(Exception):
    def __init__(self, blame: int) -> None:
        self.blame = blame


@pure
def solve(zero: tuple[Row, ...], not_negative: tuple[Row, ...]) -> dict[int, int] | Contradiction | None:
    """Return a solution near the origin (absent columns are 0), a contradiction, or None on giving up.

    The solution is remembered, so the caller must not change it.
    """
    rows = [(dict(parts), constant, blame) for parts, constant, blame in not_negative]
    try:
        definitions = _eliminate_equalities(zero, rows) if zero else []
        point = _search(rows, _MOST_BRANCHES)
    except _RefutedError as refuted:
        return Contradiction(refuted.blame)
    if point is not None:
        for column, definition in reversed(definitions):
            point[column] = _value(definition, point)
    return point


def _value(row: _Row, point: dict[int, int]) -> int:
    parts, value, _ = row
    for column in parts:
        if column in point:
            value += parts[column] * point[column]
    return value


def _substitute(rows: list[_Row], column: int, definition: _Row) -> None:
    terms = definition[0].items()
    for place, (parts, constant, blame) in enumerate(rows):
        if column in parts:
            scale = parts.pop(column)
            for other, factor in terms:
                if merged := parts.get(other, 0) + scale * factor:
                    parts[other] = merged
                else:
                    parts.pop(other, None)
            rows[place] = parts, constant + scale * definition[1], blame | definition[2]


def _eliminate_equalities(equalities: tuple[Row, ...], rows: list[_Row]) -> list[tuple[int, _Row]]:
    """Substitute the equalities into `rows`, and return the columns that went, each with its definition."""
    definitions: list[tuple[int, _Row]] = []
    zero = [(dict(parts), constant, blame) for parts, constant, blame in equalities]
    while zero:
        parts, constant, blame = zero.pop()
        common = gcd(*parts.values())
        if constant % common if common else constant:
            raise _RefutedError(blame)
        if not parts:
            continue
        sizes = list(map(abs, parts.values()))
        column = list(parts)[sizes.index(min(sizes))]
        lead = parts[column]
        rest = {other: -(factor // lead) for other, factor in parts.items() if other != column}
        if abs(lead) == common:
            definition = rest, -(constant // lead), blame
        else:  # a change of variable that leaves the remainders, so the least coefficient falls
            definition = {other: factor for other, factor in rest.items() if factor} | {column: 1}, 0, 0
            zero.append((parts, constant, blame))
        definitions.append((column, definition))
        _substitute(zero, column, definition)
        _substitute(rows, column, definition)
    return definitions


class _System:
    """Inequalities. Most have one column, and those are kept apart as its bounds."""

    __slots__ = ("lower", "rows", "upper")

    def __init__(self) -> None:
        self.lower: dict[int, _Bound] = {}
        self.upper: dict[int, _Bound] = {}
        self.rows: dict[frozenset[tuple[int, int]], _Row] = {}  # the tightest in each direction

    def add(self, rows: list[_Row]) -> None:
        for parts, constant, blame in rows:
            if len(parts) > 1:
                if (common := gcd(*parts.values())) > 1:
                    parts = {column: factor // common for column, factor in parts.items()}
                    constant //= common
                direction = frozenset(parts.items())
                if direction not in self.rows or constant < self.rows[direction][1]:
                    self.rows[direction] = parts, constant, blame
            elif parts:
                (column,) = parts
                if (factor := parts[column]) > 0:
                    bounds, opposite, constant = self.lower, self.upper, constant // factor
                else:
                    bounds, opposite, constant = self.upper, self.lower, constant // -factor
                if column not in bounds or constant < bounds[column][0]:
                    bounds[column] = constant, blame
                    if column in opposite and constant + opposite[column][0] < 0:
                        raise _RefutedError(blame | opposite[column][1])
            elif constant < 0:
                raise _RefutedError(blame)

    def nearest(self) -> dict[int, int]:
        """Return the point within the bounds that is nearest to the origin."""
        point = {}
        for sign, bounds in ((-1, self.lower), (1, self.upper)):
            for column, (constant, _) in bounds.items():
                if constant < 0:
                    point[column] = sign * constant
        return point

    def by_cost(self) -> list[int]:
        """Sort the columns so that the last is best to eliminate: its shadow is exact, with few rows."""
        tallies: dict[int, list[int]] = {}
        for parts, _, _ in self.rows.values():
            for column, factor in parts.items():
                if column not in tallies:
                    tallies[column] = [int(column in self.upper), int(column in self.lower), 0, 0]
                tally, side = tallies[column], 1 if factor > 0 else 0
                tally[side] += 1
                if factor > 1 or factor < -1:
                    tally[2 + side] = 1
        costs = [(t[2] & t[3], t[0] * t[1] - t[0] - t[1], column) for column, t in tallies.items()]
        costs.sort(reverse=True)
        return [cost[2] for cost in costs]

    def eliminate(self, column: int) -> tuple[_Stage, int] | None:
        """Replace the column by its shadow, unless that is too large. Say how many rows the shadow has."""
        lower, upper = self.lower.pop(column, None), self.upper.pop(column, None)
        below: list[_Row] = []
        above: list[_Row] = []
        for direction, row in list(self.rows.items()):
            if column in row[0]:
                del self.rows[direction]
                (below if row[0][column] > 0 else above).append(row)
        pairs = (len(below) + (lower is not None)) * (len(above) + (upper is not None))
        if len(self.rows) + len(self.lower) + len(self.upper) + pairs > _MOST_ROWS:
            return None
        shadow = []
        for bound, rows in ((lower, above), (upper, below)):
            if bound is not None:
                for parts, constant, blame in rows:
                    parts = parts.copy()
                    shadow.append((parts, constant + abs(parts.pop(column)) * bound[0], blame | bound[1]))
        for first, first_constant, first_blame in below:
            for second, constant, blame in above:
                a, b = first[column], -second[column]
                parts = first.copy() if b == 1 else {other: factor * b for other, factor in first.items()}
                for other, factor in second.items():
                    if merged := parts.get(other, 0) + factor * a:
                        parts[other] = merged
                    else:
                        del parts[other]
                shadow.append((parts, first_constant * b + constant * a, first_blame | blame))
        self.add(shadow)
        return (column, lower, upper, below + above), pairs


def _search(rows: list[_Row], branches: int) -> dict[int, int] | None:
    system = _System()
    system.add(rows)
    point = system.nearest()
    for row in system.rows.values():
        if _value(row, point) < 0:
            break
    else:
        return point
    stages: list[_Stage] = []
    order: list[int] = []
    while system.rows:
        order = order or system.by_cost()
        if (step := system.eliminate(order.pop())) is None:
            return None
        stages.append(step[0])
        if step[1] > 1:  # otherwise too little has changed to look again
            order = []

    point = system.nearest()
    for column, lower, upper, others in reversed(stages):
        low, high = None if lower is None else -lower[0], None if upper is None else upper[0]
        for row in others:
            rest, factor = _value(row, point), row[0][column]
            if factor > 0:
                if low is None or -(rest // factor) > low:
                    low = -(rest // factor)
            elif high is None or rest // -factor < high:
                high = rest // -factor
        if low is not None and high is not None and low > high:
            return _branch(rows, column, high, branches - 1) if branches else None
        point[column] = low if low is not None and low > 0 else high if high is not None and high < 0 else 0
    return point


def _branch(rows: list[_Row], column: int, at_most: int, branches: int) -> dict[int, int] | None:
    blame = 0
    for side in (({column: 1}, -at_most - 1, 0), ({column: -1}, at_most, 0)):
        try:
            return _search([*rows, side], branches)
        except _RefutedError as refuted:
            blame |= refuted.blame
    raise _RefutedError(blame)
