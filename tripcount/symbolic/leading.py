"""The leading terms of a long formula: what it comes to when its inputs are large, but nothing wraps.

    4*max(0, n)*(m // 4) + max(0, n)*(m > 0 ? m % 4 : 0) + 16        is about        m*n

Each part becomes a polynomial, with a second one that bounds its error. A monomial is negligible beside a
proper multiple of it, since every input grows. So `n*n - m` has no sign, and no leading terms.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations

from tripcount.arith import terms as t
from tripcount.arith.rational import Monomial, Polynomial, Scalar
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.terms import Atom, Cond, Term
from tripcount.symbolic.text import power_of_two

_SMALL = 1 << 16  # a large input is above any constant up to this
_HUGE = 1 << 28  # and below any from this on, unless that is a cap: most only say where a type wraps
_MOST_TERMS = 4
_MOST_DIFFERENCES = 6
_ZERO, _ONE = Polynomial({}), Polynomial.constant(1)


@dataclass(frozen=True, slots=True)
class Leading:
    """The ratio of the term to `polynomial` tends to 1 as all the `inputs` grow, each at its own pace."""

    polynomial: Polynomial
    inputs: frozenset[Atom]
    differences: Mapping[Atom, Term]  # inputs of our own, each with what it stands for


def leading(term: Term, condition: Cond = t.TRUE) -> Leading | None:
    """Return None if the term has no leading terms, or if large inputs fail its `condition`.

    An input that is only tested is more likely a flag than a size, so the answer holds whatever that is.
    """
    term, condition, differences = _by_differences(term, condition)
    if (rough := _Expansion(_is_input).term(term)) is None:
        return None
    sizes = frozenset((*rough.value.atoms, *rough.error.atoms))
    expansion = _Expansion(sizes.__contains__)
    if not sizes or (found := expansion.term(term)) is None or expansion.holds(condition) is False:
        return None
    certain = [m for m in found.value.parts if not any(_divides(m, other) for other in found.error.parts)]
    first = [m for m in certain if not any(m != other and _divides(m, other) for other in certain)]
    top = Polynomial({m: max(found.value.parts[m], 0) for m in first})
    if not top.parts or not _outgrows(top, _absolute(found.value - top) + found.error):
        return None
    shown = certain if len(certain) <= _MOST_TERMS else first
    return Leading(Polynomial({m: found.value.parts[m] for m in shown}), sizes, differences)


def _by_differences(term: Term, condition: Cond) -> tuple[Term, Cond, dict[Atom, Term]]:
    """Make one input of `end - begin`, if neither of the two occurs in any other way."""
    inner = (each for atom in atoms(term) for each in atom.children if isinstance(each, Term))
    votes = Counter(
        (a, b)
        for each in (term, *inner)
        if len(inputs := [part for part in each.parts if _is_input(part[0])]) == 2
        for (a, up), (b, down) in permutations(inputs)
        if up == -down > 0
    )
    differences: dict[Atom, Term] = {}
    for (end, begin), _ in votes.most_common(_MOST_DIFFERENCES):
        gap = t.Var(f"#gap{len(differences)}", end.low - begin.high, end.high - begin.low)
        change = {end: begin.term + gap.term}
        if end in atoms(term) and begin not in atoms(changed := substitute(term, change)):
            term, condition = changed, substitute(condition, change)
            differences[gap] = end.term - begin.term
    return term, condition, differences


def _is_input(atom: Atom) -> bool:
    is_named = isinstance(atom, t.Var) or (isinstance(atom, t.Element) and not atom.index.parts)
    return is_named and atom.high >= _HUGE


@dataclass(frozen=True, slots=True)
class _Near:
    """A number that is within `error` of `value`. No coefficient of `error` is negative."""

    value: Polynomial
    error: Polynomial = _ZERO

    def __add__(self, other: _Near) -> _Near:
        return _Near(self.value + other.value, self.error + other.error)

    def __mul__(self, other: _Near) -> _Near:
        error = self.error * (_absolute(other.value) + other.error) + _absolute(self.value) * other.error
        return _Near(self.value * other.value, error)

    def scaled(self, factor: Scalar) -> _Near:
        return _Near(self.value * factor, self.error * max(factor, -factor))

    def either(self, other: _Near) -> _Near:
        return _Near(self.value, self.error + other.error + _absolute(self.value - other.value))

    def is_at_least(self, least: int) -> bool:
        slack = (self.value - self.error - Polynomial.constant(least)).parts
        gains = Polynomial({m: factor for m, factor in slack.items() if factor > 0})
        losses = Polynomial({m: -factor for m, factor in slack.items() if factor < 0})
        if slack.get((), 0) >= _HUGE:
            return all(factor <= _SMALL for factor in losses.parts.values())
        return _outgrows(gains, losses)

    def is_at_most(self, most: int) -> bool:
        return self.scaled(-1).is_at_least(-most)


class _Expansion:
    def __init__(self, is_large: Callable[[Atom], bool]) -> None:
        self._is_large = is_large
        self._atoms: dict[Atom, _Near | None] = {}

    def term(self, term: Term) -> _Near | None:
        whole = _Near(Polynomial.constant(term.constant))
        for atom, factor in term.parts:
            piece = _Near(Polynomial.constant(factor))
            for each in atom.factors:
                if (found := self._atom(each)) is None:
                    return None
                piece *= found
            whole += piece
        return whole

    def _atom(self, atom: Atom) -> _Near | None:
        if atom not in self._atoms:
            found, reach = self._expand(atom), max(-atom.low, atom.high)
            if found is None and reach <= _SMALL:
                found = _Near(_ZERO, Polynomial.constant(int(reach)))
            self._atoms[atom] = found
        return self._atoms[atom]

    def _expand(self, atom: Atom) -> _Near | None:
        if self._is_large(atom):
            return _Near(Polynomial.literal(atom.term))
        match atom:
            case t.Floor(dividend, Term(parts=(), constant=divisor)) if 0 < divisor <= _SMALL:
                found = self.term(dividend)
                return found and found.scaled(Fraction(1, divisor)) + _Near(_ZERO, _ONE)
            case t.Mod(dividend, Term(parts=(), constant=modulus)) if modulus >= _HUGE:
                found = self.term(dividend)
                return found if found and found.is_at_least(0) and found.is_at_most(modulus - 1) else None
            case t.Extreme(operands) if all(abs(each.value or 0) < _HUGE for each in operands):
                return self._extreme(operands, atom.sign)
            case t.Select(condition, then, otherwise):
                if (holds := self.holds(condition)) is not None:
                    return self.term(then if holds else otherwise)
                first, second = self.term(then), self.term(otherwise)
                return first and second and first.either(second)
        return None

    def _extreme(self, operands: tuple[Term, ...], sign: int) -> _Near | None:
        best, *others = map(self.term, operands)
        for other in others:
            if best is None or other is None:
                return None
            lead = (best + other.scaled(-1)).scaled(sign)
            if not lead.is_at_least(0):
                best = other if lead.is_at_most(0) else best.either(other)
        return best

    def holds(self, condition: Cond) -> bool | None:
        if isinstance(condition, t.Junction):
            verdicts, decisive = set(map(self.holds, condition.operands)), isinstance(condition, t.Or)
            return decisive if decisive in verdicts else None if None in verdicts else not decisive
        assert isinstance(condition, t.Comparison)
        limit = abs(condition.term.constant)
        if (limit >= _HUGE and not power_of_two(limit)) or (found := self.term(condition.term)) is None:
            return None
        if isinstance(condition, t.Ge):
            return True if found.is_at_least(0) else False if found.is_at_most(-1) else None
        return isinstance(condition, t.Ne) if found.is_at_least(1) or found.is_at_most(-1) else None


def _absolute(polynomial: Polynomial) -> Polynomial:
    return Polynomial({monomial: max(factor, -factor) for monomial, factor in polynomial.parts.items()})


def _divides(part: Monomial, whole: Monomial) -> bool:
    return Counter(part) <= Counter(whole)


def _outgrows(large: Polynomial, small: Polynomial) -> bool:
    """Say whether `small` is negligible beside `large`. Neither has a negative coefficient."""
    return all(
        any(len(m) < len(n) and a <= _SMALL * b and _divides(m, n) for n, b in large.parts.items())
        for m, a in small.parts.items()
    )
