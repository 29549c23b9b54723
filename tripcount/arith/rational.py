"""Polynomials in atoms with rational coefficients.

Terms have integer coefficients, so they hold n*(n + 1)/2 as a `Floor` that never rounds. Here such
quotients are multiplied out, which lets them be added, summed and factored.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import TypeAlias

from tripcount.arith import fold
from tripcount.arith.context import pure
from tripcount.arith.terms import Atom, Floor, Term, by_key, linear, product

Monomial: TypeAlias = tuple[Atom, ...]  # ordered by key; empty for the constant
Scalar: TypeAlias = Fraction | int

_MOST_POINTS = 2000


class Polynomial:
    """An immutable sum of coefficient times monomial."""

    __slots__ = ("parts",)

    def __init__(self, parts: Mapping[Monomial, Scalar]) -> None:
        self.parts = {monomial: factor for monomial, factor in parts.items() if factor}

    @staticmethod
    def constant(value: Scalar) -> Polynomial:
        return Polynomial({(): value})

    @staticmethod
    def literal(term: Term) -> Polynomial:
        """Convert `term`, taking every atom as it is."""
        return Polynomial({(): term.constant} | {atom.factors: factor for atom, factor in term.parts})

    @staticmethod
    def of(term: Term) -> Polynomial:
        """Convert `term`, multiplying out its exact quotients."""
        pieces = [Polynomial.constant(term.constant)]
        for atom, factor in term.parts:
            piece = Polynomial({tuple(a for a in atom.factors if exact_quotient(a) is None): factor})
            for inner in atom.factors:
                if (quotient := exact_quotient(inner)) is not None:
                    piece *= quotient
            pieces.append(piece)
        return Polynomial.total(pieces)

    @staticmethod
    def total(pieces: Iterable[Polynomial]) -> Polynomial:
        parts: dict[Monomial, Scalar] = {}
        for piece in pieces:
            for monomial, factor in piece.parts.items():
                parts[monomial] = parts.get(monomial, 0) + factor
        return Polynomial(parts)

    @property
    def atoms(self) -> list[Atom]:
        return sorted({atom for monomial in self.parts for atom in monomial}, key=by_key)

    @property
    def degree(self) -> int:
        return max(map(len, self.parts), default=0)

    @property
    def denominator(self) -> int:
        return math.lcm(*[factor.denominator for factor in self.parts.values()])

    @property
    def term(self) -> Term:
        """This is the value rounded down, which is the value itself wherever that is whole."""
        denominator = self.denominator
        parts = {product(m): int(factor * denominator) for m, factor in self.parts.items() if m}
        return fold.floor(linear(int(self.parts.get((), 0) * denominator), parts), denominator)

    def coefficients(self, atom: Atom) -> list[Polynomial]:
        """Return the coefficients of the powers of `atom`, lowest first."""
        found: list[dict[Monomial, Scalar]] = [{}]
        for monomial, factor in self.parts.items():
            others = tuple(other for other in monomial if other is not atom)
            degree = len(monomial) - len(others)
            found += [{} for _ in range(degree + 1 - len(found))]
            found[degree][others] = factor
        return [Polynomial(parts) for parts in found]

    def replace(self, atom: Atom, value: Polynomial) -> Polynomial:
        """Return the polynomial with `value` for `atom`. Other atoms that contain it are left alone."""
        *lower, result = self.coefficients(atom)
        for coefficient in reversed(lower):
            result = result * value + coefficient
        return result

    def prefix_sum(self, atom: Atom) -> Polynomial:
        """Return the S with S(0) = 0 and S(x + 1) - S(x) = self(x), where x is `atom`."""
        return Polynomial.total(
            coefficient * Polynomial({(atom,) * power: f for power, f in enumerate(_power_sum(degree))})
            for degree, coefficient in enumerate(self.coefficients(atom))
            if coefficient.parts
        )

    def at(self, values: Mapping[Atom, int]) -> Scalar:
        return sum(f * math.prod([values[atom] for atom in monomial]) for monomial, f in self.parts.items())

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial.total((self, other))

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + other * -1

    def __mul__(self, other: Polynomial | Scalar) -> Polynomial:
        if not isinstance(other, Polynomial):
            return Polynomial({monomial: factor * other for monomial, factor in self.parts.items()})
        parts: dict[Monomial, Scalar] = {}
        for left, factor in self.parts.items():
            for right, scale in other.parts.items():
                monomial = tuple(sorted(left + right, key=by_key)) if left and right else left + right
                parts[monomial] = parts.get(monomial, 0) + factor * scale
        return Polynomial(parts)


@pure
def _power_sum(degree: int) -> tuple[Fraction, ...]:
    """Return the coefficients in x of the sum of j**degree for j < x.

    Its derivative is `degree` times the sum of one degree less, plus a constant that its value at 1 fixes.
    """
    if degree == 0:
        return Fraction(0), Fraction(1)
    higher = [degree * f / (power + 1) for power, f in enumerate(_power_sum(degree - 1)) if power]
    return Fraction(0), -sum(higher, Fraction(0)), *higher


def fixed_remainder(dividend: Polynomial, divisor: int) -> Scalar | None:
    """Return `dividend % divisor`, if it is the same for all whole values of the atoms.

    A polynomial is a combination of products of binomial coefficients, weighted by its differences at
    zero. So it is whole everywhere if it is whole at the points that lie below one of its monomials.
    """
    remainder = dividend.parts.get((), 0) % divisor
    atoms, seen = dividend.atoms, set()
    for monomial in dividend.parts:
        inner = list(dict.fromkeys(monomial))
        for values in itertools.product(*[range(monomial.count(atom) + 1) for atom in inner]):
            point = tuple((atom, value) for atom, value in zip(inner, values, strict=True) if value)
            if point in seen:
                continue
            seen.add(point)
            if len(seen) > _MOST_POINTS:
                return None
            if dividend.at(dict.fromkeys(atoms, 0) | dict(point)) % divisor != remainder:
                return None
    return remainder


@pure
def exact_quotient(atom: Atom) -> Polynomial | None:
    """Return the polynomial that equals `atom`, if it is a division that always drops the same remainder."""
    if not isinstance(atom, Floor) or atom.divisor.parts:
        return None
    dividend, divisor = Polynomial.of(atom.dividend), atom.divisor.constant
    if dividend.degree < 2 or (remainder := fixed_remainder(dividend, divisor)) is None:
        return None
    return (dividend - Polynomial.constant(remainder)) * Fraction(1, divisor)
