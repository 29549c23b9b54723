"""This module finds integer solutions of linear constraints, by Fourier-Motzkin elimination.

Equalities go first, by substitution (after Euclid's algorithm, where no coefficient is 1). Each
inequality is divided by its coefficients' common factor and rounded, which is what makes
`2x >= 1 and 2x <= 1` contradictory. Where a shadow has an integer point but the fibre above it has
none, the search branches. A contradiction is always real; the search may give up.
"""

from __future__ import annotations

from math import gcd
from typing import NamedTuple, TypeAlias

# Coefficients by column, a constant, and the decisions that the row rests on, as a bit set.
Row: TypeAlias = tuple[dict[int, int], int, int]
_Pool: TypeAlias = dict[frozenset[tuple[int, int]], Row]

_MOST_ROWS = 160
_MOST_BRANCHES = 5


class Contradiction(NamedTuple):
    """The system has no solution, and the decisions in the bit set `blame` suffice to show it."""

    blame: int


class _RefutedError(Exception):
    def __init__(self, blame: int) -> None:
        self.blame = blame


def solve(zero: list[Row], not_negative: list[Row]) -> dict[int, int] | Contradiction | None:
    """Return a solution near the origin (absent columns are 0), a contradiction, or None on giving up."""
    try:
        definitions, rows = _eliminate_equalities(zero, not_negative) if zero else ([], not_negative)
        point = _search(rows, _MOST_BRANCHES)
    except _RefutedError as refuted:
        return Contradiction(refuted.blame)
    if point is not None:
        for column, (parts, constant, _) in reversed(definitions):
            point[column] = constant + sum([factor * point.get(other, 0) for other, factor in parts.items()])
    return point


def _replace(row: Row, column: int, definition: Row) -> Row:
    parts, constant, blame = row
    if (scale := parts.get(column)) is None:
        return row
    parts = parts.copy()
    del parts[column]
    for other, factor in definition[0].items():
        if merged := parts.get(other, 0) + scale * factor:
            parts[other] = merged
        else:
            parts.pop(other, None)
    return parts, constant + scale * definition[1], blame | definition[2]


def _eliminate_equalities(zero: list[Row], rows: list[Row]) -> tuple[list[tuple[int, Row]], list[Row]]:
    definitions: list[tuple[int, Row]] = []
    zero = zero.copy()
    while zero:
        parts, constant, blame = zero.pop()
        common = gcd(*parts.values())
        if constant % common if common else constant:
            raise _RefutedError(blame)
        if not parts:
            continue
        column = min(parts, key=lambda c: abs(parts[c]))
        lead = parts[column]
        rest = {other: -(factor // lead) for other, factor in parts.items() if other != column}
        if abs(lead) == common:
            definition = rest, -(constant // lead), blame
        else:  # a change of variable that leaves the remainders, so the least coefficient falls
            definition = {other: factor for other, factor in rest.items() if factor} | {column: 1}, 0, 0
            zero.append((parts, constant, blame))
        definitions.append((column, definition))
        zero = [_replace(row, column, definition) for row in zero]
        rows = [_replace(row, column, definition) if column in row[0] else row for row in rows]
    return definitions, rows


def _add(pool: _Pool, parts: dict[int, int], constant: int, blame: int) -> None:
    if not parts:
        if constant < 0:
            raise _RefutedError(blame)
        return
    if (common := gcd(*parts.values())) > 1:
        parts, constant = {column: factor // common for column, factor in parts.items()}, constant // common
    direction = frozenset(parts.items())
    known = pool.get(direction)
    if known is None or constant < known[1]:
        pool[direction] = parts, constant, blame


def _by_cost(pool: _Pool) -> list[int]:
    """Sort the columns so that the last is best to eliminate: it has an exact shadow and the fewest rows."""
    tallies: dict[int, list[int]] = {}
    for parts, _, _ in pool.values():
        for column, factor in parts.items():
            if (tally := tallies.get(column)) is None:
                tally = tallies[column] = [0, 0, 0, 0]
            tally[factor > 0] += 1
            if factor > 1 or factor < -1:
                tally[2 + (factor > 0)] = 1
    costs = [(t[2] & t[3], t[0] * t[1] - t[0] - t[1], column) for column, t in tallies.items()]
    return [column for _, _, column in sorted(costs, reverse=True)]


def _search(rows: list[Row], branches: int) -> dict[int, int] | None:
    pool: _Pool = {}
    for row in rows:
        _add(pool, *row)
    stages: list[tuple[int, list[Row], list[Row]]] = []
    order: list[int] = []
    while pool:
        order = order or _by_cost(pool)
        column = order.pop()
        below: list[Row] = []
        above: list[Row] = []
        remaining: _Pool = {}
        for direction, row in pool.items():
            if (factor := row[0].get(column)) is None:
                remaining[direction] = row
            else:
                (below if factor > 0 else above).append(row)
        pool = remaining
        if len(pool) + len(below) * len(above) > _MOST_ROWS:
            return None
        for lower, low_constant, low_blame in below:
            for upper, high_constant, high_blame in above:
                a, b = lower[column], -upper[column]
                parts = {other: factor * b for other, factor in lower.items()}
                for other, factor in upper.items():
                    if merged := parts.get(other, 0) + factor * a:
                        parts[other] = merged
                    else:
                        del parts[other]
                _add(pool, parts, low_constant * b + high_constant * a, low_blame | high_blame)
        stages.append((column, below, above))
        if len(below) * len(above) > 1:  # otherwise too little has changed to look again
            order = []

    point: dict[int, int] = {}
    for column, below, above in reversed(stages):
        low = max([-(_rest(row, point) // row[0][column]) for row in below], default=None)
        high = min([_rest(row, point) // -row[0][column] for row in above], default=None)
        if low is not None and high is not None and low > high:
            return _branch(rows, column, high, branches - 1) if branches else None
        point[column] = low if low is not None and low > 0 else high if high is not None and high < 0 else 0
    return point


def _rest(row: Row, point: dict[int, int]) -> int:
    return row[1] + sum([factor * point.get(column, 0) for column, factor in row[0].items()])


def _branch(rows: list[Row], column: int, at_most: int, branches: int) -> dict[int, int] | None:
    blame = 0
    for side in (({column: 1}, -at_most - 1, 0), ({column: -1}, at_most, 0)):
        try:
            return _search([*rows, side], branches)
        except _RefutedError as refuted:
            blame |= refuted.blame
    raise _RefutedError(blame)
