"""Terms and conditions as the formulas that a person would write."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction

from tripcount.arith import fold
from tripcount.arith import terms as t
from tripcount.arith.context import Context
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.floats import Op, from_bits
from tripcount.arith.rational import Monomial, Polynomial, Scalar
from tripcount.arith.terms import Atom, Cond, Term, Var
from tripcount.symbolic import formula as f
from tripcount.symbolic.factor import factorize, primitive
from tripcount.symbolic.formula import Formula, Function, Relation, Test
from tripcount.symbolic.text import power_of_two, write, write_test
from tripcount.symbolic.tidy import merge_arms, merge_tests, tidy, weight
from tripcount.symbolic.unguard import without_guards

_MOST_TIDIED = 60  # nodes; no rewrite makes a larger term readable
_MOST_GUARDED = 80  # characters; in a shorter formula, a guard is the plainest way to say it
_SURELY_LONG = 30  # nodes; a larger term is not written with its guards too, just to compare
_OF_HIGHER_DEGREE = (t.Product, t.Floor)  # a quotient that never rounds is multiplied out
_MOST_GROUPED = 40  # a longer polynomial is left multiplied out


class Presenter:
    """Writes terms whose divisors are guarded. What it writes equals the term wherever `facts` hold."""

    def __init__(
        self, names: Callable[[Var], str], taken: Iterable[str], facts: Facts, tidies: bool = True
    ) -> None:
        self._tidies = tidies
        self._names = names
        self._taken = frozenset(taken)
        self._facts = facts
        self._terms: dict[Term, Formula] = {}
        self._pieces: dict[frozenset[tuple[Monomial, Scalar]], Formula] = {}
        self._atoms: dict[Atom, Formula] = {}
        self._tests: dict[Cond, Test] = {}

    def term(self, term: Term) -> Formula:
        if not term.parts:
            return f.Number(term.constant)
        if (known := self._terms.get(term)) is None:
            known = self._terms[term] = self._new_term(term)
        return known

    def _new_term(self, term: Term) -> Formula:
        if term.size > _SURELY_LONG and (free := without_guards(term)).size < term.size:
            return self.term(free)
        plain = tidy(term, self._label) if self._tidies and term.size <= _MOST_TIDIED else term
        if any(isinstance(atom, _OF_HIGHER_DEGREE) for atom, _ in plain.parts):
            guarded = self.polynomial(merge_arms(Polynomial.of(plain), self._label))
        else:
            guarded = self._linear(plain)
        if len(write(guarded)) > _MOST_GUARDED and (free := without_guards(term)) is not term:
            return _shortest([guarded, self.term(free)])
        return guarded

    def test(self, condition: Cond) -> Test:
        if (known := self._tests.get(condition)) is None:
            known = self._tests[condition] = self._new_test(condition)
        return known

    def _new_test(self, condition: Cond) -> Test:
        if isinstance(condition, t.Junction):
            if (merged := merge_tests(condition)) is not condition:
                return self.test(merged)
            operands = tuple(sorted(map(self.test, condition.operands), key=_test_order))
            return f.AllOf(operands) if isinstance(condition, t.And) else f.AnyOf(operands)
        assert isinstance(condition, t.Comparison)
        term = condition.term
        above = Term(0, tuple(part for part in term.parts if part[1] > 0))
        below = above + term.constant - term
        if isinstance(condition, t.Ge):
            return self._inequality(below, above, term.constant)
        relation = Relation.EQ if isinstance(condition, t.Eq) else Relation.NE
        sides = [(above, below - term.constant), (below, above + term.constant)]
        options = [f.Compare(relation, self.term(a), self.term(b)) for a, b in sides if a.parts]
        return min(options, key=lambda option: (write(option.right).count("-"), write_test(option)))

    def _inequality(self, below: Term, above: Term, slack: int) -> Test:
        """below <= above + slack."""
        if not below.parts:
            if slack == -1 or _is_round(-slack - 1):
                return f.Compare(Relation.GT, self.term(above), f.Number(-slack - 1))
            return f.Compare(Relation.GE, self.term(above), f.Number(-slack))
        relation = Relation.LE
        if _is_round(slack + 1) or slack == -1 or (slack < 0 and above.parts and not _is_round(slack)):
            relation, slack = Relation.LT, slack + 1
        if slack < 0 and above.parts:
            return f.Compare(relation, self.term(below - slack), self.term(above))
        return f.Compare(relation, self.term(below), self.term(above + slack))

    def _label(self, atom: Atom) -> str:
        return write(self._atom(atom))

    def _at_least(self, term: Term, least: int) -> bool:
        if term.low >= least:
            return True
        with Context(
            effort=self._tidies
        ):  # a budget of its own, so that what was written before makes no difference
            return self._facts.proves(fold.ge(term, least))

    # Sums and products

    def polynomial(self, polynomial: Polynomial) -> Formula:
        if polynomial.degree < 2 and polynomial.denominator == 1:
            return self._linear(polynomial.term)
        scale, factors = factorize(polynomial)
        if len(factors) > 1 or polynomial.degree < 2:
            return self._product(scale, factors)
        if len(polynomial.parts) > _MOST_GROUPED or not self._tidies:
            return self._expanded(polynomial)
        return _shortest([self._grouped(polynomial), self._expanded(polynomial)])

    def _piece(self, polynomial: Polynomial) -> Formula:
        if polynomial.degree < 2 and polynomial.denominator == 1:
            return self.term(polynomial.term)
        parts = frozenset(polynomial.parts.items())
        if (known := self._pieces.get(parts)) is None:
            known = self._pieces[parts] = self.polynomial(polynomial)
        return known

    def _product(self, scale: Scalar, factors: list[Polynomial]) -> Formula:
        if scale > 0 and all(map(_is_plainest_as_it_is, factors)):
            return _multiplied(scale, list(map(self._piece, factors)))
        pairs = [sorted([self._piece(p), self._piece(p * -1)], key=_sign_order) for p in factors]
        for pair, polynomial in zip(pairs, factors, strict=True):
            scale *= 1 if pair[0] == self._piece(polynomial) else -1
        if scale < 0:  # a difference can take the sign
            for pair in sorted(pairs, key=lambda pair: _sign_order(pair[1])):
                if not write(pair[1]).startswith("-"):
                    pair.reverse()
                    scale = -scale
                    break
        return _multiplied(scale, [pair[0] for pair in pairs])

    def _expanded(self, polynomial: Polynomial) -> Formula:
        scale, whole = primitive(polynomial) if polynomial.denominator > 1 else (1, polynomial)
        pieces = [_multiplied(factor, map(self._atom, monomial)) for monomial, factor in whole.parts.items()]
        return _multiplied(scale, [_added(pieces)])

    def _grouped(self, polynomial: Polynomial) -> Formula:
        """(x + c)*q + r, for the atom x that the most products share and the c that leaves the least."""
        uses = Counter(atom for monomial in polynomial.parts if len(monomial) > 1 for atom in set(monomial))
        pivot = min(uses, key=lambda atom: (-uses[atom], self._label(atom)))
        rest = polynomial.coefficients(pivot)[0]
        group = polynomial - rest
        cofactor = group.coefficients(pivot)[1]
        if len(group.coefficients(pivot)) == 2:
            shifts = {Fraction(rest.parts.get(m, 0)) / factor for m, factor in cofactor.parts.items() if m}
            whole = sorted({0, *(int(shift) for shift in shifts if shift.denominator == 1)}, key=_nearness)
            shift = min(whole, key=lambda c: sum(map(bool, (rest - cofactor * c).parts)))
            group, rest = group + cofactor * shift, rest - cofactor * shift
        scale, factors = factorize(group)
        first = self._product(scale, factors) if len(factors) > 1 else self._expanded(group)
        return _added([first, self._piece(rest)])

    def _linear(self, term: Term) -> Formula:
        constant, pieces = term.constant, []
        for atom, factor in sorted(term.parts, key=lambda part: self._label(part[0])):
            if isinstance(atom, t.Floor):
                piece, constant = self._rounded(atom, factor, constant)
                pieces.append(piece)
            else:
                pieces.append(f.scaled(factor, self._atom(atom)))
        return _added([*pieces, f.Number(constant)])

    def _rounded(self, atom: t.Floor, factor: int, constant: int) -> tuple[Formula, int]:
        """`factor*atom + constant` as a floor or a ceiling, and the constant that is left."""
        dividend, divisor = atom.dividend, atom.divisor
        forms = [(Function.FLOOR, dividend, 1), (Function.CEILING, -dividend, -1)]
        if not self._tidies:
            return f.scaled(
                factor, f.Call(Function.FLOOR, (f.Over(self.term(dividend), self.term(divisor)),))
            ), constant
        if self._at_least(divisor, 1):
            forms += [
                (Function.CEILING, dividend - divisor + 1, 1),
                (Function.FLOOR, divisor - 1 - dividend, -1),
            ]
        options = [
            (function, top + divisor * (moved * sign), sign, constant - moved * factor)
            for moved in dict.fromkeys((0, constant // factor, 1, -1))
            for function, top, sign in forms
        ]
        function, top, sign, left = min(options, key=lambda o: _rounding_cost(o[1], o[2] * factor, o[3]))
        call = f.Call(function, (f.Over(self.term(top), self.term(divisor)),))
        return f.scaled(sign * factor, call), left

    # Atoms

    def _atom(self, atom: Atom) -> Formula:
        if (known := self._atoms.get(atom)) is None:
            known = self._atoms[atom] = self._new_atom(atom)
        return known

    def _new_atom(self, atom: Atom) -> Formula:
        match atom:
            case Var():
                return f.Name(self._names(atom))
            case t.Floor():
                rounded, constant = self._rounded(atom, 1, 0)
                return _added([rounded, f.Number(constant)])
            case t.Mod(dividend, divisor):
                return f.Call(Function.MOD, (self.term(dividend), self.term(divisor)))
            case t.Extreme(operands):
                return self._symmetric(Function.MAX if atom.sign > 0 else Function.MIN, operands)
            case t.BitAnd(left, right):
                return self._symmetric(Function.BIT_AND, (left, right))
            case t.Select():
                *arms, (default, _) = self._arms(atom.term, t.TRUE)
                cases = f.Cases(tuple((self.term(a), self.test(c)) for a, c in arms), self.term(default))
                return cases.default if all(value == cases.default for value, _ in cases.arms) else cases
            case t.Power(operand, base):
                exponent = operand if self._at_least(operand, 0) else fold.maximum(operand, 0)
                return f.Raised(f.Number(base), self.term(exponent))
            case t.Unary(operand, base):
                function = Function.DIGITS if isinstance(atom, t.Digits) else Function.ROOT
                return f.Call(function, (self.term(operand), f.Number(base)))
            case t.Element(array, index):
                return f.Item(array, self.term(index))
            case t.Sum():
                return self._series(atom)
            case t.FloatOp(name, reals):
                return f.Rounded(Op(name), tuple(map(self.term if name == Op.FLOAT else self._float, reals)))
        raise TypeError(atom)

    def _float(self, term: Term) -> Formula:
        if not term.parts:
            return f.Decimal(from_bits(term.constant))
        assert term.atom is not None
        return f.FloatName(self._names(term.atom)) if isinstance(term.atom, Var) else self._atom(term.atom)

    def _symmetric(self, function: Function, operands: Iterable[Term]) -> Formula:
        shown = sorted(map(self.term, operands), key=lambda x: (not isinstance(x, f.Number), *_order(x)))
        return f.Call(function, tuple(shown))

    def _arms(self, term: Term, path: Cond) -> list[tuple[Term, Cond]]:
        """Nested choices as one list, in which the first arm that applies wins."""
        if not _is_choice(term):
            return [(term, path)]
        (atom, factor), constant = term.parts[0], term.constant
        assert isinstance(atom, t.Select)
        arms = [
            (atom.then * factor + constant, atom.condition),
            (atom.otherwise * factor + constant, ~atom.condition),
        ]
        (first, test), (second, _) = sorted(arms, key=self._arm_order)
        return self._arms(first, fold.both(path, test)) + self._arms(second, path)

    def _arm_order(self, arm: tuple[Term, Cond]) -> tuple[bool, int, bool, str]:
        """Further choices and the plainest value go last."""
        value, test = arm
        return _is_choice(value), -weight(value), isinstance(test, t.Ne | t.Or), write_test(self.test(test))

    def _series(self, atom: t.Sum) -> Formula:
        letters = itertools.chain("ijk", (f"k{number}" for number in itertools.count(1)))
        index = next(name for name in letters if name not in self._taken)
        # The facts may speak of a free variable that is the same as the index.
        facts = self._facts
        if any(atom.index in condition.variables for condition in facts.conditions):
            facts = NOTHING.assume(*(c for c in facts.conditions if atom.index not in c.variables))
        inner = Presenter(
            lambda v: index if v is atom.index else self._names(v), self._taken | {index}, facts, self._tidies
        )
        count = atom.count if self._at_least(atom.count, 0) else fold.maximum(atom.count, 0)
        return f.Series(inner.term(atom.body), index, self.term(count - 1))


def _is_choice(term: Term) -> bool:
    return len(term.parts) == 1 and isinstance(term.parts[0][0], t.Select)


def _is_round(value: int) -> bool:
    near = power_of_two(abs(value))
    return near is not None and near[1] == 0


def _nearness(value: int) -> tuple[int, int]:
    return abs(value), value


def _rounding_cost(dividend: Term, factor: int, constant: int) -> tuple[int, int]:
    """Prefer few constants, then no minus sign in front, then small constants."""
    is_backward = all(inner < 0 for _, inner in dividend.parts)
    cost = weight(dividend) + 2 * is_backward + 3 * (constant != 0) + (factor < 0 and constant <= 0)
    return cost, abs(dividend.constant) + abs(constant)


def _order(formula: Formula) -> tuple[bool, str]:
    return not isinstance(formula, f.Name), write(formula).lstrip("-(0123456789*")


def _test_order(test: Test) -> tuple[bool, str]:
    return not isinstance(test, f.Compare), write_test(test)


def _is_plainest_as_it_is(factor: Polynomial) -> bool:
    """Say whether a factor is one name, or one atom that is never negative, so that no minus can help it."""
    atom = factor.term.atom if factor.denominator == 1 else None
    return atom is not None and (isinstance(atom, Var) or atom.low >= 0)


def _sign_order(formula: Formula) -> tuple[bool, int, bool, str]:
    """Of x and -x, the one to show comes first."""
    text = write(formula)
    return text.startswith("-"), len(text), text.split()[0].isdigit(), text


def _shortest(formulas: Iterable[Formula]) -> Formula:
    return min(formulas, key=lambda formula: len(write(formula)))


def _degree(formula: Formula) -> int:
    match formula:
        case f.Number():
            return 0
        case f.Times(_, factors):
            return sum(map(_degree, factors))
        case f.Over(numerator):
            return _degree(numerator)
        case f.Raised(base, f.Number(exponent)):
            return _degree(base) * exponent
    return 1


def _flattened(pieces: Iterable[Formula]) -> Iterator[Formula]:
    for piece in pieces:
        yield from piece.operands if isinstance(piece, f.Plus) else (piece,)


def _added(pieces: Iterable[Formula]) -> Formula:
    """Products first and the constant last, except that something positive leads."""
    flat = list(_flattened(pieces))
    constant = sum(piece.value for piece in flat if isinstance(piece, f.Number))
    shown: list[Formula] = [piece for piece in flat if not isinstance(piece, f.Number)]
    shown.sort(key=lambda piece: (-_degree(piece), f.is_negative(piece), _order(piece)[1]))
    if constant or not shown:
        shown.append(f.Number(constant))
    leader = next((place for place, piece in enumerate(shown) if not f.is_negative(piece)), 0)
    shown.insert(0, shown.pop(leader))
    return shown[0] if len(shown) == 1 else f.Plus(tuple(shown))


def _factor_order(formula: Formula) -> tuple[int, bool, str]:
    text = write(formula)
    if isinstance(formula, f.Plus):
        return 2, text[0].isdigit(), re.sub(r"\d+$", lambda number: number[0].zfill(4), text)
    return int(not isinstance(formula, f.Name)), False, text


def _multiplied(scale: Scalar, factors: Iterable[Formula]) -> Formula:
    shown: list[Formula] = []
    for factor, repeats in itertools.groupby(sorted(factors, key=_factor_order)):
        exponent = len(list(repeats))
        shown.append(factor if exponent == 1 else f.Raised(factor, f.Number(exponent)))
    numerator = f.scaled(scale.numerator, *shown)
    return numerator if scale.denominator == 1 else f.Over(numerator, f.Number(scale.denominator))
