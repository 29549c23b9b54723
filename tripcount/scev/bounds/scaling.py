"""These bounds are for a counter that at least doubles or halves, by an amount known only at run time.

    for (i = 1; i < n; i *= m)          if m >= 2, then i is at least 2**k in iteration k
    for (; i <= n; i += i & -i)         if i >= 1, its lowest set bit rises, as in a Fenwick tree
    for (; i; i /= m)                   if m >= 2, then i has fewer binary digits each time

What the argument needs of the inputs becomes the bound's condition.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from tripcount.arith.facts import Facts
from tripcount.arith.fold import bit_and, both, digits, either, floor, ge, gt, le, lt, maximum, ne, within
from tripcount.arith.rewrite import affine, atoms, coefficients, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, ONE, TRUE, Cond, Floor, Term
from tripcount.scev import bits
from tripcount.scev.bounds.ranking import MaxCount
from tripcount.scev.bounds.state import State
from tripcount.scev.recurrence import Recurrence, assignment


@dataclass(frozen=True, slots=True)
class _Growth:
    """If `condition` holds and no step wraps, x + lift is at least `least` * 2**k in iteration k."""

    least: Term
    lift: int
    condition: Cond
    most_after: Callable[[Term], Term] | None  # for any x up to its argument; None if no step can wrap
    method: str


def scaling_bounds(state: State, stays: Sequence[Cond], entry: Facts, repeats: Facts) -> Iterator[MaxCount]:
    """`stays` are the loop's negated exit tests. `repeats` holds on back edges, and `entry` throughout."""
    for step, signed in product(state.steps, (True, False)):
        growth = _multiplied(state, step, signed) or _lowest_bit_added(step, signed)
        if growth is not None:
            found = _up_to_a_limit(state, step, signed, growth, stays, repeats)
        else:
            found = _divided(state, step, signed, stays, entry, repeats)
        if found is not None and (condition := simplify(found.condition, entry)) is not FALSE:
            yield replace(found, condition=condition)


def _multiplied(state: State, step: Recurrence, signed: bool) -> _Growth | None:
    """Match m*x + c. With c >= 1, as in a heap with m children to a node, x + 1 doubles even from x = 0."""
    x, reading = step.current.read(signed).atom, step.successor.promised(signed)
    line = coefficients(reading, x) if reading is not None and x is not None else []
    is_exact = len(line) == 2 and all(map(state.is_invariant, line))
    if not is_exact:
        wrapped = affine(step.successor.term, step.variable) or ()
        line = [bits.make(step.start.width, part).read(signed) for part in wrapped]
    if not line or not all(map(state.is_invariant, line)) or not line[1].parts:
        return None
    offset, factor = line
    lift = int(offset.low >= 1)
    least = step.start.read(signed) + lift
    return _Growth(
        least,
        lift,
        both(ge(factor, 2), ge(offset), gt(least)),
        None if is_exact else lambda most: most * factor + offset,
        "a counter that is multiplied by at least 2",
    )


def _lowest_bit_added(step: Recurrence, signed: bool) -> _Growth | None:
    """Match x + (x & -x), and x | (x + 1), which does the same to x + 1."""
    x, width = step.current.signed, step.start.width
    minus, more = (bits.make(width, term).signed for term in (-x, x + 1))
    # Each has its lift, and whether it is the true next value of every x that the condition allows.
    forms = (
        (x + bit_and(x, -x), 0, True),
        (x + bit_and(x, minus), 0, True),
        (x + x + 1 - bit_and(x, x + 1), 1, True),
        (x + more - bit_and(x, more), 1, False),
    )
    for form, lift, is_true in forms:
        if step.successor.term is bits.make(width, form).term:
            is_exact = signed and is_true and step.successor.promised(signed) is form
            return _Growth(
                ONE,
                lift,
                gt(step.start.read(signed) + lift),
                None if is_exact else lambda most: most * 2 + 1,
                "a lowest set bit that rises in every iteration",
            )
    return None


def _up_to_a_limit(
    state: State, step: Recurrence, signed: bool, growth: _Growth, stays: Sequence[Cond], repeats: Facts
) -> MaxCount | None:
    """Bound the loop by a test that keeps the growing counter of `step` at or below an invariant."""
    x = step.current.read(signed)
    for room in state.quantities(stays):
        scale = -room.coefficient(x.parts[0][0])
        if scale <= 0 or not state.is_invariant(room + x * scale):
            continue
        tested_after = repeats.proves(ge(state.following(room)))
        if not tested_after and not repeats.proves(ge(room)):
            continue
        limit, condition = floor(room + x * scale, scale), growth.condition
        if growth.most_after is not None:
            most = maximum(limit, step.start.read(signed)) if tested_after else limit
            condition = both(condition, le(growth.most_after(most), bits.limits(step.start.width, signed)[1]))
        iterations = digits(floor(limit + growth.lift, maximum(growth.least, 1)), 2)
        witness = FALSE if tested_after else ge(room)
        return MaxCount(maximum(iterations - int(tested_after), 0), condition, witness, growth.method)
    return None


def _divided(
    state: State, step: Recurrence, signed: bool, stays: Sequence[Cond], entry: Facts, repeats: Facts
) -> MaxCount | None:
    """Bound a loop whose counter moves at least halfway to 0, and which stops there at the latest."""
    x, start, after = (value.read(signed) for value in (step.current, step.start, step.successor))
    divisors = [
        atom.divisor
        for atom in atoms(after)
        if isinstance(atom, Floor) and x is atom.dividend and atom.divisor.parts
    ]
    # A signed division has the negated divisor too.
    divisor = next((each for each in divisors if state.is_invariant(each) and each.parts[0][1] > 0), None)
    if divisor is None:
        return None
    given = entry.assume(condition := ge(divisor, 2))

    def halves(side: Cond, low: Term | int, high: Term | int) -> bool:
        facts = given.assume(side)
        return facts.proves(within(simplify(after, facts) * 2, low, high))

    zero = assignment(step.variable, bits.make(step.start.width, 0))
    at_zero = [stay for stay in (substitute(each, zero) for each in stays) if state.is_invariant(stay)]
    stops = simplify(either(*[~stay for stay in at_zero]), given)
    if stops is FALSE or not halves(ge(x), 0, x):
        return None
    keeps_sign = TRUE if not signed or halves(lt(x), x, 0) else ge(start)  # a shift takes -1 to -1
    condition = both(condition, stops, keeps_sign)
    tested_after = repeats.assume(condition).proves(ne(after))
    iterations = digits(maximum(start, -start), 2)
    witness = FALSE if tested_after else ne(x)
    method = "a counter that is divided by at least 2"
    return MaxCount(maximum(iterations - int(tested_after), 0), condition, witness, method)
