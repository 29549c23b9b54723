"""Whether a row is worth having, judged at sample inputs, since two formulas need not be comparable."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from math import prod
from operator import attrgetter
from random import Random

from tripcount.arith.budget import Breadth
from tripcount.arith.interpret import Point
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import Element, Mod, Power, Term, Var, by_key
from tripcount.scev.symbols import Role, Symbols

# The ranges of inputs at which a row is compared with separate slots.
_LARGE, _SMALL, _TINY = (1024, 64), (32, 8), (3, 1)
_MOST_WASTE = 1 << 20  # slots, at tiny inputs
_WIDE = 1 << 28  # a modulus from this on is the width of a type
_HIGHEST_POWER = 1 << 12


def share_of_slots(
    length: Term, counts: Sequence[tuple[int, Sequence[Term]]], symbols: Symbols
) -> Fraction | None:
    """Return a row's `length` over its members' separate slots, if that is well below 1.

    `counts` has the slots that each member takes at once, and the back edges of the loops around it.
    """
    terms = [length, *(count for _, each in counts for count in each)]
    if any(isinstance(atom, Element) for term in terms for atom in atoms(term)):
        return None

    def sampled(sizes: tuple[int, int]) -> list[tuple[int, int]]:
        """Return the separate slots and the row's, at some points where no count wraps."""
        points = (at for at in _points(terms, symbols, *sizes) if not any(_wraps(c, at) for c in terms[1:]))
        return [
            (sum(n * prod(max(at.value(c), 0) + 1 for c in each) for n, each in counts), at.value(length))
            for at in islice(points, Breadth.SEVERAL)
        ]

    if any(slots > few + _MOST_WASTE for few, slots in sampled(_TINY) or sampled(_SMALL)):
        return None  # members are far apart, or an index or an address may wrap
    apart, together = max(sampled(_LARGE), key=lambda each: (each[0], -each[1]), default=(0, 0))
    return Fraction(together, apart) if 0 < 5 * together <= 4 * apart else None


def _points(terms: Sequence[Term], symbols: Symbols, most: int, least: int) -> Iterator[Point]:
    """Give the variables sizes in many orders, since `n - m` is large only if `n` is the larger."""
    variables = sorted(frozenset[Var]().union(*(term.variables for term in terms)), key=by_key)
    turns, orders = max(len(variables), 3), Random(0)
    sizes = [round(most * (least / most) ** (turn / (turns - 1))) for turn in range(turns)]
    powers = sorted({e for t in terms for e in atoms(t) if isinstance(e, Power)}, key=attrgetter("depth"))
    for turn in range(2 * Breadth.MANY):
        order = sizes[turn:] + sizes[:turn] if turn < turns else orders.sample(sizes, turns)
        wanted = dict(zip(variables, order, strict=False))
        wanted |= {v: least // 2 for v in variables if symbols[v].role is Role.INDEX}
        at = Point({v: int(min(max(size, v.low), v.high)) for v, size in wanted.items()}, {})
        if all(at.value(each.operand) <= _HIGHEST_POWER for each in powers):
            yield at


def _wraps(count: Term, at: Point) -> bool:
    """Say whether a count is large because a negative difference is read as unsigned.

    That lands near the top of its type. A signed wrap is written with a bias, and lands near the middle.
    """
    wide = (each for each in atoms(count) if isinstance(each, Mod) and each.high >= _WIDE)
    return at.value(count) >= _WIDE and any(4 * at.value(each.term) > 3 * each.high for each in wide)
