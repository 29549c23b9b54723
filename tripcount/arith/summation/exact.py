"""This module finds exact sums, by splitting the range until each piece of the body has a closed form."""

from __future__ import annotations

import math
from fractions import Fraction

from tripcount.arith import fold
from tripcount.arith.budget import Breadth, Quota, Size
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.rational import Monomial, Polynomial, exact_quotient, fixed_remainder
from tripcount.arith.rewrite import affine, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.summation import forms
from tripcount.arith.summation.span import Span, or_zero, tests, varying, with_known_quotients
from tripcount.arith.terms import FALSE, ONE, ZERO, Atom, Comparison, Cond, Extreme, Ge, Power, Term, Var

_MOST_DEGREE = 64
_SHORT = 20  # the size of a result that is not worth a second try
_LONGEST_PERIOD = 16


def sum_below(body: Term, index: Var, count: Term, facts: Facts) -> Term:
    """Return the sum of `body` for `index` in range(count), wherever `facts` hold.

    `count` may have `index` as a free variable. What has no closed form is left as a `Sum`.
    """
    if index not in body.variables:
        return body * simplify(fold.maximum(count, 0), facts)
    span = Span.below(count, facts, body)
    body = substitute(body, {index: span.index.term})
    closed, rest = closed_part(body, span)
    if rest.parts:
        return with_known_quotients((closed + _open(rest, span, index)).term, facts)
    result = with_known_quotients(closed.term, facts)
    if result.size > _SHORT and span.stop is not count and sum_polynomial(body, span.index) is None:
        closed, rest = closed_part(body, span.given(span.occupied))  # one test may replace many a Max
        if not rest.parts:
            guarded = or_zero(span.occupied, with_known_quotients(closed.term, facts), facts)
            return min(result, guarded, key=lambda term: term.size)
    return result


def sum_polynomial(body: Term, index: Var) -> Term | None:
    """Return the sum of `body` for j in range(index), at index >= 0, if `body` is polynomial in `index`."""
    polynomial = Polynomial.of(body)
    if polynomial.degree > _MOST_DEGREE or any(forms.hard_atoms(m, index) for m in polynomial.parts):
        return None
    return polynomial.prefix_sum(index).term


def closed_part(body: Term, span: Span) -> tuple[Polynomial, Polynomial]:
    """Return the sum of as much of `body` as has a closed form, and the rest of `body`."""
    return _Summer().partial(body, span, frozenset())


def _open(body: Polynomial, span: Span, index: Var) -> Polynomial:
    """Return a `Sum` of `body` over the caller's `index`, with the invariant factors in front of it."""
    outside = Polynomial.constant(1)
    for atom in body.atoms:
        while span.index not in atom.variables and all(atom in monomial for monomial in body.parts):
            outside *= Polynomial({(atom,): 1})
            body = Polynomial({_without(monomial, atom): f for monomial, f in body.parts.items()})
    scale = _whole_scale(body)
    term = span.at((body * scale).term, index.term)
    return outside * Polynomial.literal(fold.open_sum(term, index, span.stop)) * Fraction(1, scale)


def _without(monomial: Monomial, atom: Atom) -> Monomial:
    place = monomial.index(atom)
    return monomial[:place] + monomial[place + 1 :]


def _whole_scale(polynomial: Polynomial) -> int:
    """Return a number that makes every value of the polynomial whole."""
    scale = polynomial.denominator
    return 1 if scale == 1 or fixed_remainder(polynomial * scale, scale) == 0 else scale


def _components(body: Polynomial, index: Var) -> list[Polynomial]:
    """Split `body` into pieces that share no hard atom. A piece with none is polynomial in `index`."""
    groups: list[tuple[set[Atom], list[Polynomial]]] = []
    for hard, coefficient in forms.by_hard_atoms(body, index).items():
        members, pieces = set(hard), [coefficient * Polynomial({hard: 1})]
        for group in [group for group in groups if group[0] & members]:
            groups.remove(group)
            members, pieces = members | group[0], pieces + group[1]
        groups.append((members, pieces))
    return [Polynomial.total(pieces) for _, pieces in groups]


class _Summer:
    """Sums by cases. `tried` holds the tests already split on, so that a useless one is not repeated."""

    def __init__(self) -> None:
        self._pieces = Quota(budget(), Breadth.SUBPROBLEMS if budget().is_ample else Breadth.MANY)

    def partial(self, body: Term, span: Span, tried: frozenset[Cond]) -> tuple[Polynomial, Polynomial]:
        self._pieces.take()
        polynomial = Polynomial.of(body)
        if polynomial.degree > _MOST_DEGREE:
            return Polynomial({}), polynomial
        if any(forms.hard_atoms(monomial, span.index) for monomial in polynomial.parts):
            body = _settled(body, span)
            if (peeled := self._peel_last(body, span, tried)) is not None:
                return peeled, Polynomial({})
            polynomial = Polynomial.of(body)
        closed, polynomial = forms.telescope(polynomial, span)
        rest = Polynomial({})
        for component in _components(polynomial, span.index):
            if (found := self._component(component, span, tried)) is None:
                rest += component
            else:
                closed += found
        return closed, rest

    def _whole(self, body: Term, span: Span, tried: frozenset[Cond]) -> Polynomial | None:
        if span.start is span.stop:
            return Polynomial({})
        if not self._pieces.take(0):
            return None
        closed, rest = self.partial(body, span, tried)
        return None if rest.parts else closed

    def _component(self, body: Polynomial, span: Span, tried: frozenset[Cond]) -> Polynomial | None:
        groups = forms.by_hard_atoms(body, span.index)
        hard = list(dict.fromkeys(atom for monomial in groups for atom in monomial))
        if not hard:
            return forms.polynomial_sum(body, span)
        if len(hard) == 1 and (found := forms.staircase_sum(body, hard[0], span)) is not None:
            return found
        series = [forms.geometric_sum(coefficient, powers, span) for powers, coefficient in groups.items()]
        if all(series):
            return Polynomial.total(filter(None, series))
        scale = _whole_scale(body)
        term = (body * scale).term
        if not budget().fits(term, Size.COUNT):
            return None
        found = self._divide(term, span, tried)
        return (
            None if found is None or not budget().fits(found.term, Size.COUNT) else found * Fraction(1, scale)
        )

    def _divide(self, body: Term, span: Span, tried: frozenset[Cond]) -> Polynomial | None:
        """Sum `body` by the first way of splitting `span` that applies."""
        candidates = [test for test in tests(body, span) if test not in tried and not span.decides(test)]
        if fixed := [test for test in candidates if span.index not in test.variables]:
            test = min(fixed, key=lambda test: test.size)
            return self._either_way(body, span, test, tried | {test})
        cuts = [(test, spans) for test in candidates if isinstance(test, Ge) and (spans := span.cut(test))]
        if cuts:
            test, (before, after) = min(cuts, key=lambda cut: cut[1][0].stop.size)
            first = self._whole(body, before, tried | {test})
            second = first and self._whole(body, after, tried | {test})
            return first and second and first + second
        for test in candidates:
            if isinstance(test, Comparison) and not isinstance(test, Ge) and span.line(test.term):
                return self._except_at(body, span, test.term, tried | {test, ~test})
        if slopes := [
            slope for test in candidates if (slope := _open_slope(test, span)) and slope not in tried
        ]:
            return self._either_way(body, span, slopes[0], tried | {slopes[0]})
        for atom in varying(body, span.index):
            if (stairs := forms.as_stairs(atom, span)) is not None:
                if (found := self._whole(substitute(body, {atom: stairs}), span, tried)) is not None:
                    return found
                break
        return self._by_residue(body, span, tried)

    def _either_way(self, body: Term, span: Span, test: Cond, tried: frozenset[Cond]) -> Polynomial | None:
        """Split on a test that does not depend on the index."""
        then = self._whole(body, span.given(test), tried)
        otherwise = then and self._whole(body, span.given(~test), tried)
        if then is None or otherwise is None:
            return None
        if not then.parts:
            test, then, otherwise = ~test, otherwise, then
        if not otherwise.parts:
            return Polynomial.of(or_zero(test, then.term, span.facts))
        return Polynomial.of(fold.select(test, then.term, otherwise.term))

    def _except_at(self, body: Term, span: Span, zero: Term, tried: frozenset[Cond]) -> Polynomial | None:
        """Sum as if `zero` never were 0, and correct the one value of the index at which it may be."""
        line = span.line(zero)
        assert line is not None
        place = fold.floor(-line[0], line[1])
        usual = simplify(body, span.inside.assume(fold.ne(zero)))
        if (found := self._whole(usual, span, tried)) is None:
            return None
        is_member = fold.both(fold.ge(place, span.start), fold.lt(place, span.stop))
        correction = fold.select(is_member, span.at(body - usual, place), 0)
        return found + Polynomial.of(simplify(correction, span.facts))

    def _peel_last(self, body: Term, span: Span, tried: frozenset[Cond]) -> Polynomial | None:
        """Peel the last index value, if a strided test can change only there, as in a tiled loop."""
        if not budget().fits(body, Size.COUNT):
            return None
        for test in tests(body, span):
            line = span.line(test.term) if isinstance(test, Ge) and test not in tried else None
            if line is None or line[1].value in (1, -1) or span.decides(test):
                continue
            if span.without_last().decides(test) and span.occupied is not FALSE:
                full = span.given(span.occupied)
                if (others := self._whole(body, full.without_last(), tried | {test})) is None:
                    return None
                last = simplify(full.at(body, full.stop - 1), full.facts)
                return Polynomial.of(or_zero(span.occupied, (others + Polynomial.of(last)).term, span.facts))
        return None

    def _by_residue(self, body: Term, span: Span, tried: frozenset[Cond]) -> Polynomial | None:
        """Put k = p*q + r for each r, which takes the index out of divisions whose period divides p."""
        moving = [atom for atom in varying(body, span.index) if exact_quotient(atom) is None]
        period = math.lcm(*[forms.period(atom, span.index) for atom in moving])
        if not 1 < period <= _LONGEST_PERIOD:
            return None
        pieces = []
        for residue in range(period):
            value = span.index.term * period + residue
            start, stop = (fold.ceiling(end - residue, period) for end in (span.start, span.stop))
            members = tuple(span.at(member, value) for member in span.members)
            piece = self._whole(
                span.at(body, value), Span(span.index, start, stop, members, span.facts), tried
            )
            if piece is None:
                return None
            pieces.append(piece)
        return Polynomial.total(pieces)


def _settled(body: Term, span: Span) -> Term:
    """Drop the choices in `body` that `span` decides, and move out what all arms of an extreme share."""
    body = simplify(body, span.inside)
    plainer: dict[Atom, Term] = {}
    for atom in varying(body, span.index):
        if isinstance(atom, Power) and span.inside.proves(fold.le(atom.operand)):
            plainer[atom] = ONE
        elif isinstance(atom, Extreme):
            first, *others = atom.operands
            shared = Term(0, tuple(part for part in first.parts if all(part in arm.parts for arm in others)))
            if span.index in shared.variables:
                pick = fold.maximum if atom.sign > 0 else fold.minimum
                plainer[atom] = shared + pick(*[arm - shared for arm in atom.operands])
    return substitute(body, plainer) if plainer else body


def _open_slope(test: Cond, span: Span) -> Cond | None:
    """Return a test of the sign of the slope of `test`, if knowing that would let `test` cut `span`."""
    line = affine(test.term, span.index) if isinstance(test, Comparison) else None
    if line is None or line[1] is ZERO:
        return None
    signs = [fold.gt(line[1]), fold.lt(line[1])]
    if span.facts.proves(fold.eq(line[1])):
        signs = [span.at(test, ZERO)]
    return next(
        (sign for sign in signs if not span.facts.proves(sign) and not span.facts.proves(~sign)), None
    )
