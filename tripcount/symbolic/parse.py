"""What users' text means: facts for `--assume`, values for `--at`, and expressions read back from JSON."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, TypeAlias

from tripcount.arith import floats, fold
from tripcount.arith.rational import Polynomial, fixed_remainder
from tripcount.arith.terms import INFINITY, ONE, Cond, Element, Term, Var
from tripcount.errors import InputError
from tripcount.symbolic import formula as f
from tripcount.symbolic import syntax
from tripcount.symbolic.formula import Formula, Function, Relation, Test

Lookup: TypeAlias = Callable[[str], Term]
Items: TypeAlias = Callable[[str, Term], Term]
_Quotient: TypeAlias = tuple[Term, Term]  # numerator, denominator

MOST_BITS = 1 << 14
MOST_DEGREE = 32
MOST_PARTS = 5000

_COMPARISONS = {
    Relation.LT: fold.lt,
    Relation.LE: fold.le,
    Relation.GT: fold.gt,
    Relation.GE: fold.ge,
    Relation.EQ: fold.eq,
    Relation.NE: fold.ne,
}


def parse_condition(
    text: str, lookup: Lookup, items: Items | None = None, arrays: Iterable[str] = ()
) -> Cond:
    """The condition in `text`, such as "0 < n <= 100 and n % 4 == 0". `//` and `%` are Python's.

    `lookup` is given each name as written (`a.shape[0]`, `%3`) or as quoted. `items` gives an array's
    item at a computed index; without it there are none.
    """
    parsed = syntax.parse(text, arrays)
    meaning = _Meaning(text, lookup, items)
    if not isinstance(parsed, Test):
        meaning.fail("expected a condition, such as 'n > 0'")
    return meaning.condition(parsed)


def parse_term(text: str, lookup: Lookup, items: Items | None = None, arrays: Iterable[str] = ()) -> Term:
    """The integer expression in `text`, with names resolved as in `parse_condition`."""
    parsed = syntax.parse(text, arrays)
    meaning = _Meaning(text, lookup, items)
    if isinstance(parsed, Test):
        meaning.fail("expected a number, not a condition")
    return meaning.term(parsed)


def parse_binding(text: str) -> tuple[str, int | float]:
    """Return the name and value in "n=1000", "n=2**20" or "dt=0.1"."""
    name, equals, value = (piece.strip() for piece in text.rpartition("="))
    if not (name and equals and value):
        raise InputError(f"cannot read {syntax.excerpt(text)}: expected NAME=VALUE, such as n=1000")

    def refuse(_: str) -> NoReturn:
        raise InputError(f"cannot read {syntax.excerpt(text)}: the value must be a number")

    if name.startswith(("'", '"', "Symbol(")) and isinstance(quoted := syntax.parse(name), f.Name):
        name = quoted.text
    if syntax.DECIMAL.fullmatch(digits := value.removeprefix("-")) and not digits.isdigit():
        return name, float(value) if math.isfinite(float(value)) else refuse(value)
    number = parse_term(value, refuse).value
    return name, refuse(value) if number is None else number


def read_expression(text: str, arrays: Iterable[str] = ()) -> Any:
    """The sympy form of a count's `text` or `condition_text`.

    Pass the count's `array_names` as `arrays` to tell an item `a[0]` from a symbol of that name.
    """
    from tripcount.symbolic import to_sympy

    parsed = syntax.parse(text, arrays)
    meaning = _Meaning(
        text,
        lambda name: Var(name, -INFINITY, INFINITY).term,
        lambda name, index: Element(name, index, -INFINITY, INFINITY).term,
    )
    if isinstance(parsed, Test):
        meaning.condition(parsed)  # for its limits, which sympy does not have
        return to_sympy.boolean(parsed)
    meaning.term(parsed)
    return to_sympy.expression(parsed)


def _leaves_fraction(dividend: Term, divisor: int) -> bool:
    """Counts print exact quotients such as Max(0, n - 1)*Max(1, n)/2, whose factors are related in a way
    that a polynomial does not show. Those are taken on trust, and rounded down.
    """
    polynomial = Polynomial.of(dividend)
    if polynomial.degree > 1 and not all(isinstance(atom, Var | Element) for atom in polynomial.atoms):
        return False
    return fixed_remainder(polynomial, divisor) != 0


@dataclass(frozen=True)
class _Meaning:
    text: str
    lookup: Lookup
    items: Items | None
    indices: Mapping[str, Var] = field(default_factory=dict)

    def fail(self, cause: str) -> NoReturn:
        raise InputError(f"cannot read {syntax.excerpt(self.text)}: {cause}")

    def condition(self, test: Test) -> Cond:
        if isinstance(test, f.Compare):
            return _COMPARISONS[test.relation](self.term(test.left), self.term(test.right))
        return (fold.both if isinstance(test, f.AllOf) else fold.either)(*map(self.condition, test.operands))

    def term(self, formula: Formula) -> Term:
        top, bottom = self._quotient(formula)
        if bottom is not ONE and (bottom.parts or _leaves_fraction(top, bottom.constant)):
            self.fail("'/' may leave a fraction; use //, floor() or ceiling()")
        return fold.floor(top, bottom)

    def _times(self, left: Term, right: Term) -> Term:
        if (len(left.parts) + 1) * (len(right.parts) + 1) > MOST_PARTS and left.parts and right.parts:
            self.fail(f"multiplied out, it has more than {MOST_PARTS} terms")
        result = left * right
        if any(len(atom.factors) > MOST_DEGREE for atom, _ in result.parts):
            self.fail(f"it has a product of more than {MOST_DEGREE} factors")
        if max(result.constant.bit_length(), 0, *[c.bit_length() for _, c in result.parts]) > MOST_BITS:
            self.fail(f"it has a number of more than {MOST_BITS} bits")
        return result

    def _quotient(self, formula: Formula) -> _Quotient:
        match formula:
            case f.Plus(operands):
                return self._added(map(self._quotient, operands))
            case f.Times(coefficient, factors):
                top, bottom = Term(coefficient), ONE
                for above, below in map(self._quotient, factors):
                    top, bottom = self._times(top, above), self._times(bottom, below)
                return top, bottom
            case f.Over(numerator, denominator):
                (top, bottom), (above, below) = self._quotient(numerator), self._quotient(denominator)
                return self._times(top, below), self._times(bottom, self._divisor(above))
        return self._whole(formula), ONE

    def _added(self, quotients: Iterable[_Quotient]) -> _Quotient:
        top, bottom = Term(0), ONE
        for above, below in quotients:
            if below is bottom:
                top += above
                continue
            shared = 1 if below.parts or bottom.parts else math.gcd(below.constant, bottom.constant)
            left, right = fold.floor(below, shared), fold.floor(bottom, shared)
            top, bottom = self._times(top, left) + self._times(above, right), self._times(bottom, left)
        return top, bottom

    def _divisor(self, term: Term) -> Term:
        return self.fail("it divides by zero") if term.value == 0 else term

    def _whole(self, formula: Formula) -> Term:
        match formula:
            case f.Number(value):
                return Term(value)
            case f.Name(name):
                return self.indices[name].term if name in self.indices else self.lookup(name)
            case f.Decimal(real):
                return floats.constant(real)
            case f.FloatName(name):
                return self.lookup(name)
            case f.Rounded(operation, operands):
                return floats.apply(operation, *map(self.term, operands))
            case f.Item(array, index):
                if self.items is None:
                    self.fail(f"the items of {array!r} cannot be used here")
                return self.items(array, self.term(index))
            case f.Raised(base, exponent):
                return self._raised(self.term(base), self.term(exponent))
            case f.Call(function, operands):
                return self._call(function, operands)
            case f.Cases(arms, default):
                result = self.term(default)
                for arm, test in reversed(arms):
                    result = fold.select(self.condition(test), self.term(arm), result)
                return result
            case f.Series(body, name, last):
                index_ = Var(f"sum index {len(self.indices)} {name}", 0, INFINITY)
                inner = replace(self, indices={**self.indices, name: index_})
                return fold.open_sum(inner.term(body), index_, self.term(last) + 1)
        raise TypeError(formula)

    def _raised(self, base: Term, exponent: Term) -> Term:
        if exponent.parts:
            return fold.power(self._base(base, "the base of a variable power"), exponent)
        if not 0 <= exponent.constant <= MOST_BITS:
            self.fail(f"an exponent must be from 0 to {MOST_BITS}")
        result = ONE
        for bit in f"{exponent.constant:b}":
            result = self._times(self._times(result, result), base if bit == "1" else ONE)
        return result

    def _base(self, term: Term, what: str) -> int:
        if term.parts or not 2 <= term.constant <= 1 << 128:
            self.fail(f"{what} must be a number from 2 to 2**128")
        return term.constant

    def _call(self, function: Function, operands: tuple[Formula, ...]) -> Term:
        if function in (Function.FLOOR, Function.CEILING):
            top, bottom = self._quotient(operands[0])
            if function is Function.FLOOR:
                return fold.floor(top, bottom)
            return fold.ceiling(top, bottom) if bottom.low > 0 else -fold.floor(-top, bottom)
        terms = list(map(self.term, operands))
        match function:
            case Function.MAX:
                return fold.maximum(*terms)
            case Function.MIN:
                return fold.minimum(*terms)
            case Function.MOD:
                return fold.mod(terms[0], self._divisor(terms[1]))
            case Function.DIGITS:
                return fold.digits(terms[0], self._base(terms[1], "the base of Digits"))
            case Function.ROOT:
                if (degree := self._base(terms[1], "the degree of a Root")) > MOST_DEGREE:
                    self.fail(f"the degree of a Root must be at most {MOST_DEGREE}")
                return fold.root(terms[0], degree)
        return fold.bit_and(*terms)
