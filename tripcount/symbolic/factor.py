"""Factoring of the small polynomials that loop nests give. It may miss a factor, but never invents one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

from tripcount.arith.rational import Monomial, Polynomial, Scalar
from tripcount.arith.terms import Atom

_MOST_PARTS = 70
_OFFSETS = sorted(range(-32, 33), key=abs)


def factorize(polynomial: Polynomial) -> tuple[Scalar, list[Polynomial]]:
    """A number, and polynomials with whole and coprime coefficients, whose product is `polynomial`."""
    scale, rest = primitive(polynomial)
    if rest.degree < 2 or (len(rest.parts) > _MOST_PARTS):
        return scale, [rest]
    if list(rest.parts.values()) == [1]:  # a monomial needs no trial divisions
        return scale, [Polynomial({(atom,): 1}) for atom in next(iter(rest.parts))]
    for candidate in _candidates(rest):
        if 0 < candidate.degree < rest.degree and (quotient := _divide(rest, candidate)) is not None:
            (left, first), (right, second) = factorize(candidate), factorize(quotient)
            return scale * left * right, first + second
    return scale, [rest]


def primitive(polynomial: Polynomial) -> tuple[Scalar, Polynomial]:
    """The positive number that all coefficients share, and what is left without it."""
    numerator = math.gcd(*[factor.numerator for factor in polynomial.parts.values()]) or 1
    scale = Fraction(numerator, polynomial.denominator)
    return scale, Polynomial({monomial: factor // scale for monomial, factor in polynomial.parts.items()})


def _candidates(polynomial: Polynomial) -> Iterator[Polynomial]:
    atoms = polynomial.atoms
    for atom in atoms:
        if all(atom in monomial for monomial in polynomial.parts):
            yield Polynomial({(atom,): 1})
    for atom in atoms:  # a factor without the atom divides each coefficient of its powers
        simplest = min((c for c in polynomial.coefficients(atom) if c.parts), key=lambda c: len(c.parts))
        if len(simplest.parts) > 1:
            yield from factorize(simplest)[1]
    yield from _linear_candidates(polynomial, atoms[0])


def _linear_candidates(polynomial: Polynomial, atom: Atom) -> Iterator[Polynomial]:
    """Guess that the factors differ by constants, as in (a - b)*(a - b + 1)*(2*a - 2*b + 1)."""
    powers = polynomial.coefficients(atom)
    degree = len(powers) - 1
    if degree < 2 or powers[-1].degree > 0:
        return
    lead = Fraction(powers[-1].parts[()])
    others = Polynomial({m: f / (degree * lead) for m, f in powers[-2].parts.items() if len(m) == 1})
    on_axis = [power.parts.get((), 0) for power in powers]
    for multiple in (1, 2, 3):
        for offset in _OFFSETS:
            root = Fraction(-offset, multiple)
            if root.denominator == multiple and not sum(c * root**k for k, c in enumerate(on_axis) if c):
                yield Polynomial({(atom,): 1, (): -root}) + others


def _rank(monomial: Monomial) -> tuple[int, list[int]]:
    return len(monomial), [atom.key for atom in monomial]


def _divide(dividend: Polynomial, divisor: Polynomial) -> Polynomial | None:
    """The quotient by long division, if nothing remains."""
    lead = max(divisor.parts, key=_rank)
    quotient: dict[Monomial, Scalar] = {}
    while dividend.parts:
        top = max(dividend.parts, key=_rank)
        left = list(top)
        for atom in lead:
            if atom not in left:
                return None
            left.remove(atom)
        factor = quotient[tuple(left)] = Fraction(dividend.parts[top]) / divisor.parts[lead]
        dividend -= divisor * Polynomial({tuple(left): factor})
    return Polynomial(quotient)
