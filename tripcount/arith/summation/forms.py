"""These functions sum bodies of one shape each in closed form, and return None for other shapes."""

from __future__ import annotations

import math
from fractions import Fraction

from tripcount.arith import fold
from tripcount.arith.rational import Monomial, Polynomial
from tripcount.arith.rewrite import affine, atoms
from tripcount.arith.summation.span import Span
from tripcount.arith.terms import (
    INFINITY,
    ONE,
    ZERO,
    Atom,
    Comparison,
    Division,
    Element,
    Eq,
    Floor,
    Ge,
    Mod,
    Power,
    Select,
    Term,
    Var,
    total,
)

_PLACE = Var("#place", -INFINITY, INFINITY)
_BLOCK = Var("#block", -INFINITY, INFINITY)
_LARGEST_STEP = 64
_LONGEST_SHIFT = 4


def hard_atoms(monomial: Monomial, index: Var) -> Monomial:
    """Return the hard atoms of `monomial`: the factors that vary with `index` but are not `index`."""
    return tuple(atom for atom in monomial if atom is not index and index in atom.variables)


def by_hard_atoms(body: Polynomial, index: Var) -> dict[Monomial, Polynomial]:
    """Map each product of hard atoms in `body` to the polynomial in `index` that multiplies it."""
    found: dict[Monomial, list[Polynomial]] = {}
    for monomial, factor in body.parts.items():
        hard = hard_atoms(monomial, index)
        found.setdefault(hard, []).append(Polynomial({tuple(a for a in monomial if a not in hard): factor}))
    return {hard: Polynomial.total(pieces) for hard, pieces in found.items()}


def _as_term(monomial: Monomial) -> Term:
    return math.prod((atom.term for atom in monomial), start=ONE)


def polynomial_sum(body: Polynomial, span: Span) -> Polynomial:
    prefix = body.prefix_sum(span.index)
    stop, start = (prefix.replace(span.index, Polynomial.of(end)) for end in (span.stop, span.start))
    return stop - start


def telescope(body: Polynomial, span: Span) -> tuple[Polynomial, Polynomial]:
    """Return the sum of the pairs c*g(k) - c*g(k + s), and the rest of `body`."""
    groups = by_hard_atoms(body, span.index)
    terms = {_as_term(hard): c for hard, c in groups.items() if hard and span.index not in c.atoms}
    result = Polynomial({})
    for shift in range(1, _LONGEST_SHIFT + 1) if len(terms) > 1 else ():
        for lower, coefficient in list(terms.items()):
            upper = span.at(lower, span.index.term + shift)
            partner = upper - upper.constant
            if lower in terms and partner in terms and not (terms[partner] + coefficient).parts:
                del terms[lower], terms[partner]
                body -= coefficient * Polynomial.literal(lower - upper)
                result += coefficient * Polynomial.of(_ends(lower, shift, span))
    return result, body


def _ends(term: Term, shift: int, span: Span) -> Term:
    """Return what is left of a telescoping sum of `term`, whose pairs are `shift` apart.

    An empty sum reads nothing, so only the first item of an array is read without a test.
    """
    first = total(span.at(term, span.start + k) for k in range(shift))
    ends = first - total(span.at(term, span.stop + k) for k in range(shift))
    is_safe = all(atom.index is ZERO for atom in atoms(first) if isinstance(atom, Element))
    return ends if is_safe else fold.select(span.occupied, ends, 0)


def staircase_sum(body: Polynomial, stair: Atom, span: Span) -> Polynomial | None:
    """Return the sum of a polynomial in k and (k + b) // d, for any d > 0.

    With j = k + b, the quotient is q throughout the block q*d <= j < (q + 1)*d. So the sum up to x is
    that of the whole blocks below x // d, which is polynomial in q, plus the part of the last block.
    """
    if not isinstance(stair, Division) or (step := _unit_step(stair, span)) is None:
        return None
    offset, width, quotient = step
    value = Polynomial.of(stair.dividend) - quotient * Polynomial.of(stair.divisor)
    body = body.replace(stair, value if isinstance(stair, Mod) else quotient)
    inner = body.replace(span.index, Polynomial.of(_PLACE.term - offset)).prefix_sum(_PLACE)
    opening = inner.replace(_PLACE, Polynomial.of(_BLOCK.term * width))
    closing = inner.replace(_PLACE, Polynomial.of((_BLOCK.term + 1) * width))
    prefix = (closing - opening).prefix_sum(_BLOCK) + inner - opening

    def up_to(end: Term) -> Polynomial:
        # The sum is continuous across blocks, so x may also count as the end of the block before.
        block = min(
            fold.floor(end + offset, width), fold.floor(end + offset - 1, width), key=lambda t: t.size
        )
        return prefix.replace(_BLOCK, Polynomial.of(block)).replace(_PLACE, Polynomial.of(end + offset))

    return up_to(span.stop) - up_to(span.start)


def _unit_step(stair: Division, span: Span) -> tuple[Term, Term, Polynomial] | None:
    """Return b, d, and the quotient of `stair` in terms of k and q = (k + b) // d."""
    line, width = affine(stair.dividend, span.index), stair.divisor
    if line is None or span.index in width.variables or not span.facts.proves(fold.gt(width)):
        return None
    offset, slope, whole = line[0], line[1].value, 0
    if slope is None:
        return None
    if not width.parts:  # take whole multiples of d out of the slope, then what the two share
        whole = (slope + (width.constant - 1) // 2) // width.constant
        slope -= whole * width.constant
        shared = math.gcd(slope, width.constant)
        offset, slope, width = fold.floor(offset, shared), slope // shared, fold.floor(width, shared)
    if abs(slope) != 1:
        return None
    quotient = Polynomial.of(span.index.term * whole + _BLOCK.term * slope)
    return (offset if slope > 0 else width - 1 - offset), width, quotient  # -x // d = -((x + d - 1) // d)


def as_stairs(choice: Atom, span: Span) -> Term | None:
    """Rewrite a select on a remainder as arithmetic.

    For 0 <= c <= d, the truth of x % d >= c is (x + d - c) // d - x // d.
    """
    if not isinstance(choice, Select) or not isinstance(test := choice.condition, Comparison):
        return None
    moving = [(atom, factor) for atom, factor in test.term.parts if span.index in atom.variables]
    remainder, sign = moving[0] if len(moving) == 1 else (None, 0)
    if not isinstance(remainder, Mod) or abs(sign) != 1:
        return None
    x, d, level = remainder.dividend, remainder.divisor, remainder.term - test.term * sign
    if not span.facts.proves(fold.gt(d)):
        return None

    def reaches(c: Term) -> Term:
        c = c if span.facts.proves(fold.within(c, 0, d)) else fold.maximum(0, fold.minimum(c, d))
        return fold.floor(x - c, d) + 1 - fold.floor(x, d)

    if isinstance(test, Ge):
        holds = reaches(level) if sign > 0 else 1 - reaches(level + 1)
    else:
        equal = reaches(level) - reaches(level + 1)
        holds = equal if isinstance(test, Eq) else 1 - equal
    return choice.otherwise + holds * (choice.then - choice.otherwise)


def geometric_sum(coefficient: Polynomial, powers: Monomial, span: Span) -> Polynomial | None:
    """Return the sum of p(k)*g(k), where p is a polynomial and g(k + 1) = r*g(k).

    It is q(k)*g(k) taken between the ends, for the polynomial q with r*q(k + 1) - q(k) = p(k).
    """
    index, ratio, is_rising = span.index, Fraction(1), True
    for power in powers:
        line = affine(power.operand, index) if isinstance(power, Power) else None
        if line is None or (step := line[1].value) is None or abs(step) > _LARGEST_STEP:
            return None
        assert isinstance(power, Power)
        if not span.inside.proves(fold.ge(power.operand)):
            return None
        ratio, is_rising = ratio * Fraction(power.base) ** step, is_rising and step > 0
    if ratio == 1:
        return None
    solution, rest = Polynomial({}), coefficient
    while rest.parts:
        *lower, top = rest.coefficients(index)
        piece = top * Polynomial({(index,) * len(lower): 1 / (ratio - 1)})
        solution += piece
        rest -= piece.replace(index, Polynomial.of(index.term + 1)) * ratio - piece

    def end(place: Term, back: int) -> Polynomial:
        value = Polynomial.of(span.at(_as_term(powers), place - back))
        return solution.replace(index, Polynomial.of(place)) * value * ratio**back

    if is_rising:
        return end(span.stop, 0) - end(span.start, 0)
    difference = end(span.stop, 1) - end(span.start, 0)  # past the last value an exponent may be negative
    scale = difference.denominator
    return Polynomial.of(fold.select(span.occupied, (difference * scale).term, 0)) * Fraction(1, scale)


def period(atom: Atom, index: Var) -> int:
    """Return how many steps of the index take a division by a constant through all its remainders."""
    if not isinstance(atom, Floor | Mod) or atom.divisor.parts:
        return 1
    moving = [factor for inner, factor in atom.dividend.parts if index in inner.factors]
    return atom.divisor.constant // math.gcd(atom.divisor.constant, *moving)
