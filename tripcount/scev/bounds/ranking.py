"""A ranking function bounds a loop that branches: it stays non-negative and falls in every iteration.

    while (lo < hi) { mid = ...; if (...) lo = mid + 1; else hi = mid; }        hi - lo halves

The quantities tried are those that the loop's own tests keep non-negative, and their sums. A step
has to fall only if it leaves the quantity non-negative, since otherwise it is the last.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tripcount.arith.budget import Size
from tripcount.arith.facts import Facts
from tripcount.arith.fold import bit_and, digits, floor, ge, gt, le, maximum, ne
from tripcount.arith.rewrite import atoms
from tripcount.arith.simplify import arms
from tripcount.arith.terms import FALSE, TRUE, ZERO, Cond, Floor, Term
from tripcount.scev import bits
from tripcount.scev.bounds.state import State
from tripcount.scev.recurrence import Recurrence


@dataclass(frozen=True, slots=True)
class MaxCount:
    """If `condition` holds, no visit takes more than `term` back edges, nor as many while `witness` holds."""

    term: Term
    condition: Cond
    witness: Cond
    method: str


def rank(state: State, stays: Sequence[Cond], repeats: Facts) -> list[MaxCount]:
    """Bound a loop by ranking functions.

    `stays` are its negated exit tests; `repeats` holds on back edges.
    """
    if known := [
        c for step in state.steps if (c := _bit_clearing(step, repeats) or _euclid(state, step, repeats))
    ]:
        return known
    quantities = state.quantities(stays)
    found = [bound for quantity in quantities if (bound := _bound(state, quantity, repeats))]
    if any(bound.condition is TRUE for bound in found):
        return found
    for quantity in _combinations(quantities, state.sizes(stays), repeats):
        if bound := _bound(state, quantity, repeats):
            return [bound, *found]
    return found


def _combinations(quantities: Sequence[Term], sizes: Sequence[Term], repeats: Facts) -> Iterator[Term]:
    groups = [*itertools.combinations(quantities, 2), *itertools.combinations(quantities[:4], 3)]
    for group in groups:
        if (whole := sum(group, ZERO)).parts:
            yield from itertools.islice(
                (whole + n for n in range(len(group) + 1) if repeats.proves(ge(whole + n))), 1
            )
            yield sum((maximum(part + 1, 0) for part in group), ZERO) - 1  # one part may run out first
    if len(sizes) > 1:
        yield sum(sizes, ZERO)


def _bound(state: State, f: Term, repeats: Facts) -> MaxCount | None:
    after, first = state.following(f), state.first(f)
    tested_after = repeats.proves(ge(after))  # then the value after the last back edge counts too
    if not tested_after and not repeats.proves(ge(f)):
        return None
    going_on = repeats.assume(ge(after))
    witness = FALSE if tested_after else ge(f)

    def bound(iterations: Term, method: str, condition: Cond = TRUE) -> MaxCount:
        """Make the bound, given that at most `iterations` iterations can start with f >= 0."""
        return MaxCount(
            maximum(iterations - int(tested_after), 0), condition, witness, f"{method} in every iteration"
        )

    falls = going_on.proves(gt(f, after))
    if falls and (factor := _shrinks_by(f + 1, after + 1, going_on)):
        return bound(digits(first + 1, factor), f"a quantity that is divided by at least {factor}")
    if (growth := _growth(state, f, going_on)) and (growth[1] is TRUE or not falls):
        return bound(growth[0], "a position that at least doubles", growth[1])
    if not falls:
        return None
    return bound(floor(first, _least_fall(state, f - after, going_on)) + 1, "a quantity that falls")


def _least_fall(state: State, fall: Term, facts: Facts) -> Term:
    for stride in itertools.islice(arms(fall), 4):
        is_fixed = state.first(stride) is stride and state.determines(stride)
        if stride.parts and is_fixed and facts.proves(ge(fall, stride)) and facts.proves(gt(stride)):
            return maximum(stride, 1)
    least, step = 1, 1
    while step and least < 1 << 20:
        if facts.proves(ge(fall, least + step)):
            least, step = least + step, step * 2
        else:
            step //= 4 if step > 2 else 2
    return Term(least)


def _shrinks_by(size: Term, after: Term, facts: Facts) -> int | None:
    divisors = {
        atom.divisor.constant for atom in atoms(after) if isinstance(atom, Floor) and not atom.divisor.parts
    }
    nearby = facts.about(size.variables | after.variables)
    # Long facts use up a search, so the short ones are tried alone first.
    brief = Facts(fact for fact in reversed(nearby) if 2 * fact.size <= Size.BRIEF)
    for factor in sorted(divisors | {2}, reverse=True):
        if any(known.proves(le(after * factor, size)) for known in (brief, facts)):
            return factor
    return None


def _growth(state: State, f: Term, facts: Facts) -> tuple[Term, Cond] | None:
    """Bound the iterations, with a condition, if `f` is limit - p*x and x grows geometrically.

    As in a walk down a heap, x plus a small constant must at least double once it is positive.
    """
    for step in state.steps:
        for x in dict.fromkeys((step.current.signed, step.current.unsigned)):
            p = -f.coefficient(x.parts[0][0]) if x.parts else 0
            limit = f + x * p
            if p <= 0 or state.first(limit) is not limit:
                continue
            for lift in (2, 1, 0):
                if facts.assume(gt(x + lift)).proves(ge(state.following(x) + lift, (x + lift) * 2)):
                    start = state.first(x) + lift
                    iterations = digits(floor(floor(limit, p) + lift, maximum(start, 1)), 2)
                    return iterations, TRUE if facts.proves(gt(start)) else gt(start)
    return None


def _bit_clearing(step: Recurrence, repeats: Facts) -> MaxCount | None:
    """Bound a loop whose `step` is x & (x - 1), or x - (x & -x), and that runs while x is not 0."""
    x, width = step.current.signed, step.start.width
    forms = [bit_and(x, less) for less in (x - 1, bits.make(width, x - 1).signed)]
    forms += [x - bit_and(x, minus) for minus in (-x, bits.make(width, -x).signed)]
    if repeats.proves(ge(x)):  # compilers drop the sign bit from the mask
        forms += [bit_and(x, y - 1 - (1 << width - 1)) for y in (x, step.current.unsigned)]
    if not any(step.successor.term is bits.make(width, form).term for form in forms):
        return None
    if not repeats.proves(ne(x)):
        return None
    return MaxCount(digits(step.start.unsigned, 2), TRUE, ne(x), "one set bit cleared in every iteration")


def _euclid(state: State, step: Recurrence, repeats: Facts) -> MaxCount | None:
    """Bound Euclid's algorithm, in which (a, b) becomes (b, a rem b) and `step` is that of b.

    If r is the new b, then |r| < |b|, and |b rem r| is below half of |b|.
    """
    b = step.current
    for other in state.steps:
        if other is step or other.successor.term is not b.term or not repeats.proves(ne(b.signed)):
            continue
        for opcode, size in (
            ("urem", step.start.unsigned),
            ("srem", maximum(step.start.signed, -step.start.signed)),
        ):
            remainder = Recurrence(step.variable, step.start, bits.divide(opcode, other.current, b))
            if step.successor.term in (
                remainder.successor.term,
                remainder.simplified(state.repeats).successor.term,
            ):
                return MaxCount(
                    digits(size, 2) * 2, TRUE, ne(b.signed), "a remainder that halves every second iteration"
                )
    return None
