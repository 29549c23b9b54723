"""This module bounds sums that have no closed form."""

from __future__ import annotations

import math
from collections.abc import Iterable

from tripcount.arith import fold
from tripcount.arith.budget import Breadth, Quota
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.rewrite import affine, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.summation.exact import closed_part
from tripcount.arith.summation.span import Span, varying
from tripcount.arith.terms import (
    ONE,
    ZERO,
    Atom,
    BitAnd,
    Extreme,
    Floor,
    Max,
    Min,
    Mod,
    Power,
    Product,
    Select,
    Sum,
    Term,
    Unary,
    Var,
    total,
)

_USEFUL = 1 << 16  # a larger limit of a range only tells the width of a type


def greatest(body: Term, index: Var, count: Term, facts: Facts) -> Term | None:
    """Return a term without the index that is at least `body` for each index in range(count)."""
    if index not in body.variables:
        return body
    span = Span.below(count, facts, body)
    found = _Limits(span).of(simplify(substitute(body, {index: span.index.term}), span.inside), 1)
    return found and simplify(found, facts.assume(span.occupied))


def bound_sum(body: Term, index: Var, count: Term, facts: Facts) -> Term | None:
    """Return a term with no new `Sum` that is at least the sum of `body` for index in range(count)."""
    span = Span.below(count, facts, body)
    body = substitute(body, {index: span.index.term})
    for atom in varying(body, span.index):
        if isinstance(atom, Floor) and (shrinking := _shrinking(atom, span)) is not None:
            first, ratio = shrinking
            if facts.proves(fold.le(count, fold.digits(fold.floor(atom.dividend, first), ratio))):
                members = (*span.members, fold.gt(atom.term))  # the range ends before the quotient is 0
                body = simplify(body, facts.assume(*members))
    found = _Bounder(span).of(body)
    return found and simplify(found, facts)


def _shrinking(atom: Floor, span: Span) -> tuple[int, int] | None:
    """Return (d, r) if `atom` is x // (d * r**k), for an x that does not change."""
    divisor = atom.divisor
    if span.index in atom.dividend.variables or len(divisor.parts) != 1 or divisor.constant:
        return None
    power, factor = divisor.parts[0]
    if not isinstance(power, Power) or factor < 0 or (line := affine(power.operand, span.index)) is None:
        return None
    start, step = line[0].value, line[1].value
    if start is None or step is None or not (0 <= start <= 128 and 0 < step <= 128):
        return None
    return factor * power.base**start, power.base**step


def _total(terms: Iterable[Term | None]) -> Term | None:
    found = list(terms)
    return total(filter(None, found)) if all(found) else None


class _Bounder:
    def __init__(self, span: Span) -> None:
        self._span = span
        self._limits = _Limits(span)

    def of(self, body: Term) -> Term | None:
        """Return an upper bound on the sum of `body`."""
        closed, rest = closed_part(body, self._span)
        scale = math.lcm(closed.denominator, rest.denominator)
        left = (rest * scale).term
        bound = _total([(closed * scale).term, *(self._part(atom, factor) for atom, factor in left.parts)])
        if bound is None or left.constant:
            return self._flat(body)
        return fold.floor(bound, scale)

    def _flat(self, body: Term) -> Term | None:
        top = self._limits.of(body, 1)
        return top and top * self._span.stop

    def _part(self, atom: Atom, factor: int) -> Term | None:
        found = self._positive_part(atom) if factor > 0 and self._decays(atom) else None
        return self._flat(atom.term * factor) if found is None else found * factor

    def _decays(self, atom: Atom) -> bool:
        span = self._span
        return any(
            isinstance(inner, Floor) and _shrinking(inner, span) for inner in varying(atom, span.index)
        )

    def _positive(self, body: Term) -> Term | None:
        """Return an upper bound on the sum of max(0, body)."""
        decaying = Term(0, tuple((a, factor) for a, factor in body.parts if factor > 0 and self._decays(a)))
        parts = [(found := self._positive_part(atom)) and found * factor for atom, factor in decaying.parts]
        return _total([*parts, self._flat(fold.maximum(body - decaying, 0))])

    def _positive_part(self, atom: Atom) -> Term | None:
        """Return an upper bound on the sum of max(0, atom)."""
        match atom:
            case Floor(dividend) if shrinking := _shrinking(atom, self._span):
                first, ratio = shrinking  # the geometric series, without rounding and without end
                return fold.floor(fold.maximum(dividend, 0) * ratio, first * (ratio - 1))
            case Floor(dividend, divisor) if not divisor.parts:
                inner = self._positive(dividend)
                return inner and fold.floor(inner, divisor)
            case Min(operands):
                bounds = [found for operand in operands if (found := self._positive(operand))]
                return fold.minimum(*bounds) if bounds else None
            case Max(operands):
                return _total(map(self._positive, operands))
            case Select(_, then, otherwise):
                return _total(map(self._positive, (then, otherwise)))
            case Product(operands) if all(self._span.inside.proves(fold.ge(a.term)) for a in operands):
                chosen = next(filter(self._decays, operands))
                others = list(operands)
                others.remove(chosen)
                top = self._limits.of(math.prod((other.term for other in others), start=ONE), 1)
                inner = self._positive_part(chosen)
                return top and inner and fold.maximum(top, 0) * inner
        return self._flat(fold.maximum(atom.term, 0))


class _Limits:
    """Interval arithmetic with terms for limits. `side` is 1 for an upper limit and -1 for a lower one."""

    def __init__(self, span: Span) -> None:
        self._span = span
        self._last = span.given(span.occupied).stop - 1
        self._quota = Quota(budget(), Breadth.REWRITES)
        self._splits = Quota(budget(), Breadth.SUBPROBLEMS)

    def _has_sign(self, term: Term, sign: int) -> bool:
        return self._span.inside.proves(fold.ge(term * sign))

    def of(self, term: Term, side: int) -> Term | None:
        index = self._span.index
        if index not in term.variables:
            return term
        if not self._quota.take():
            return None
        for atom, factor in term.parts:  # what stands beside a choice may cancel inside it
            if isinstance(atom, Extreme | Select) and index in atom.variables and self._splits.take():
                return self._choice(atom, factor, term - atom.term * factor, side)
        hard = [(a, f) for a, f in term.parts if affine(a.term, index) is None]
        line = self._line(term - Term(0, tuple(hard)), side)
        return _total(
            [line, *((found := self._atom(a, side if f > 0 else -side)) and found * f for a, f in hard)]
        )

    def _line(self, term: Term, side: int) -> Term:
        line = affine(term, self._span.index)
        assert line is not None
        offset, slope = line
        if self._has_sign(slope, -side):
            return offset
        return offset + (slope if self._has_sign(slope, side) else _outer(side, [slope, ZERO])) * self._last

    def _choice(self, atom: Extreme | Select, factor: int, rest: Term, side: int) -> Term | None:
        arms = [self.of(arm * factor + rest, side) for arm in atom.children if isinstance(arm, Term)]
        known = list(filter(None, arms))
        if isinstance(atom, Extreme) and atom.sign * factor * side < 0:  # any one arm is a limit
            return _outer(-side, known) if known else None
        if len(known) < len(arms):
            return None
        if isinstance(atom, Select) and self._span.index not in atom.condition.variables:
            return fold.select(atom.condition, *known)
        return _outer(side, known)

    def _atom(self, atom: Atom, side: int) -> Term | None:
        found = self._operation(atom, side)
        limit = atom.high if side > 0 else atom.low
        if found is None and isinstance(limit, int) and (abs(limit) < _USEFUL or isinstance(atom, Mod)):
            return Term(limit)
        return found

    def _operation(self, atom: Atom, side: int) -> Term | None:
        match atom:
            case Extreme() | Select():
                return self._choice(atom, 1, ZERO, side)
            case Product(operands):
                return self._product(
                    operands[0].term, math.prod((a.term for a in operands[1:]), start=ONE), side
                )
            case Floor(dividend, divisor) if self._has_sign(divisor - 1, 1):
                return self._quotient(dividend, divisor, side)
            case Mod(dividend, divisor) if self._has_sign(divisor - 1, 1):
                caps = [divisor - 1, dividend] if self._has_sign(dividend, 1) else [divisor - 1]
                return self._least_cap(caps) if side > 0 else ZERO
            case Unary(operand, base):
                inner = self.of(operand, side)
                return inner and fold.unary(type(atom), inner, base)
            case BitAnd(left, right) if caps := [term for term in (left, right) if self._has_sign(term, 1)]:
                return self._least_cap(caps) if side > 0 else ZERO
            case Sum(body, index, count) if side > 0 and body.low >= 0:
                most, each = self.of(count, 1), self._summand(body, index)
                return most and each and fold.open_sum(each, index, most)
        return None

    def _summand(self, body: Term, index: Var) -> Term | None:
        """Bound the body of an inner sum. What is known of a variable like its index is not about it."""
        if self._span.index not in body.variables:
            return body
        is_free = self._span.inside.mentioning(index) or index in self._last.variables
        return None if is_free else self.of(body, 1)

    def _least_cap(self, caps: list[Term]) -> Term | None:
        known = [found for cap in caps if (found := self.of(cap, 1))]
        return fold.minimum(*known) if known else None

    def _quotient(self, dividend: Term, divisor: Term, side: int) -> Term | None:
        if (top := self.of(dividend, side)) is None:
            return None
        if self._span.index not in divisor.variables:
            return fold.floor(top, divisor)
        least = self.of(divisor, -1) or ONE  # the quotient lies between 0 and this one
        return _outer(side, [fold.floor(top, fold.maximum(least, 1)), ZERO])

    def _product(self, left: Term, right: Term, side: int) -> Term | None:
        if self._has_sign(left, 1) and self._has_sign(right, 1):
            a, b = self.of(left, side), self.of(right, side)
            if side < 0:
                return fold.maximum(a or 0, 0) * fold.maximum(b or 0, 0)
            return a and b and a * b
        ends = [[self.of(term, 1), self.of(term, -1)] for term in (left, right)]
        corners = [a and b and a * b for a in ends[0] for b in ends[1]]
        return _outer(side, list(filter(None, corners))) if all(corners) else None


def _outer(side: int, terms: list[Term]) -> Term:
    return fold.extreme(Max if side > 0 else Min, tuple(terms))
