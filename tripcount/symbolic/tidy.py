"""Equal terms that read better than the canonical ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product
from typing import cast

from tripcount.arith import fold
from tripcount.arith.context import pure
from tripcount.arith.facts import Facts
from tripcount.arith.rational import Polynomial
from tripcount.arith.rewrite import N, atoms, coefficients, rebuild_atom, rebuild_condition
from tripcount.arith.terms import (
    ZERO,
    And,
    Atom,
    Cond,
    Division,
    Extreme,
    Floor,
    Ge,
    Junction,
    Max,
    Min,
    Ne,
    Node,
    Select,
    Term,
    Var,
)

_MOST_PARTS = 12
_MOST_ARMS = 6
_MOST_MONOMIALS = 40


def guard_divisors(node: N, facts: Facts, by_cases: bool = True) -> N:
    """Spell out that a divisor of 0 counts as 1, wherever `facts` leave that case open.

    The test of an enclosing choice does not excuse a guard, since sympy may substitute into an arm
    before it has decided the test. It can only make the guard a plainer one, and only `by_cases`.
    """
    risky = {
        atom
        for atom in atoms(node)
        if isinstance(atom, Division) and atom.divisor.parts and not _is_nonzero(atom.divisor, facts)
    }
    if not risky:
        return node

    def term(current: Term, here: Facts) -> Term:
        return current.with_atoms(lambda inner: atom(inner, here))

    def condition(current: Cond, here: Facts) -> Cond:
        return rebuild_condition(current, lambda t: term(t, here), lambda c: condition(c, here))

    done: dict[tuple[Atom, Facts], Term] = {}

    def atom(current: Atom, here: Facts) -> Term:
        if (current, here) not in done:
            done[current, here] = guarded_atom(current, here)
        return done[current, here]

    def guarded_atom(current: Atom, here: Facts) -> Term:
        if risky.isdisjoint(atoms(current)):
            return current.term
        if isinstance(current, Select) and by_cases:
            test = current.condition
            arms = term(current.then, here.assume(test)), term(current.otherwise, here.assume(~test))
            return fold.select(condition(test, here), *arms)
        if isinstance(current, Division) and current in risky:
            divisor = term(current.divisor, here)
            if divisor.low >= 0 or here.proves(fold.ge(current.divisor)):
                divisor = fold.maximum(divisor, 1)
            elif here.proves(fold.lt(current.divisor)):
                divisor = fold.minimum(divisor, -1)
            else:
                divisor = fold.select(fold.eq(divisor), 1, divisor)
            divide = fold.floor if isinstance(current, Floor) else fold.mod
            return divide(term(current.dividend, here), divisor)
        return rebuild_atom(current, lambda t: term(t, here), lambda c: condition(c, here))

    guarded: Node = term(node, facts) if isinstance(node, Term) else condition(node, facts)
    return cast(N, guarded)


def _is_nonzero(term: Term, facts: Facts) -> bool:
    return term.low > 0 or term.high < 0 or facts.proves(fold.ne(term))


def merge_tests(junction: Junction) -> Cond:
    """Join two tests of one term: `x != 0 and x >= 2` is `x >= 2`, and `x == 0 or x > 0` is `x >= 0`."""
    is_and = isinstance(junction, And)
    tests = [each if is_and else ~each for each in junction.operands]
    for hole, bound in product(tests, repeat=2):
        if isinstance(hole, Ne) and isinstance(bound, Ge):
            for there in ((bound.term - hole.term).value, (bound.term + hole.term).value):
                if there is not None and there <= 0:
                    others = [each for each in tests if each not in (hole, bound)]
                    merged = fold.both(*others, fold.ge(bound.term, int(there == 0)))
                    return merged if is_and else ~merged
    return junction


@pure
def weight(term: Term) -> int:
    """Roughly how much there is to read."""
    if not term.parts:
        return 2 + (term.constant < 0) if term.constant else 1
    leading_minus = term.constant <= 0 and all(_shows_minus(*part) for part in term.parts)
    parts = sum(_atom_weight(atom) + 2 + 3 * (abs(factor) != 1) for atom, factor in term.parts)
    return parts - 2 + 4 * (term.constant != 0) + leading_minus


def _shows_minus(atom: Atom, factor: int) -> bool:
    """-floor(-x/d) is shown as a ceiling."""
    is_flipped = isinstance(atom, Floor) and all(inner < 0 for _, inner in atom.dividend.parts)
    return (factor < 0) != (is_flipped and bool(atom.children[0].children))


def _atom_weight(atom: Atom) -> int:
    if isinstance(atom, Extreme):
        return 2 + sum(map(weight, atom.operands))
    if isinstance(atom, Select):
        return 2 + 2 * atom.condition.size + weight(atom.then) + weight(atom.otherwise)
    return 2 * atom.size


def tidy(term: Term, order: Callable[[Atom], str]) -> Term:
    """Apply the rewrites below to the top of `term` while they shorten it. `order` breaks ties."""
    while 0 < len(term.parts) <= _MOST_PARTS:
        # Of the factors of a product, only a quotient has a rewrite.
        inner = {f for atom, _ in term.parts for f in atom.factors if f is atom or isinstance(f, Floor)}
        movable = [
            atom
            for atom in inner
            if isinstance(atom, Floor | Extreme | Select) and len(atom.children) <= _MOST_ARMS
        ]
        if len(movable) > 1:
            movable.sort(key=order)
        best = min([_shortest(term, atom) for atom in movable], key=weight, default=term)
        if weight(best) >= weight(term):
            break
        term = best
    return term


@pure
def _shortest(term: Term, atom: Atom) -> Term:
    return min(_rewrites(term, atom), key=weight, default=term)


def _rewrites(term: Term, atom: Atom) -> Iterator[Term]:
    rest, *powers = coefficients(term, atom)
    if len(powers) != 1:
        return
    if isinstance(atom, Floor):  # x - d*floor(x/d) = x % d
        multiple = _ratio(powers[0], atom.divisor)
        if multiple:  # the divisor is not 0, because divisors have been guarded
            yield rest + (atom.dividend - fold.mod(atom.dividend, atom.divisor)) * multiple
    elif (factor := powers[0].value) is not None:
        arms = atom.operands if isinstance(atom, Extreme) else atom.children[1:]
        for scale in dict.fromkeys((1, -1, factor)):
            outside = factor // scale
            shifts = [ZERO, *(arm * -scale for arm in arms if isinstance(arm, Term))]
            pieces = [rest, Term(rest.constant), *(Term(0, (part,)) for part in rest.parts)]
            shifts += [fold.floor(piece, outside) for piece in pieces if _divides(outside, piece)]
            for shift in dict.fromkeys(shifts):
                yield rest + (_move_into(atom, scale, shift) - shift) * outside


def _divides(divisor: int, term: Term) -> bool:
    return fold.content(term) % divisor == 0 and term.constant % divisor == 0


def merge_arms(polynomial: Polynomial, order: Callable[[Atom], str]) -> Polynomial:
    """Shorten products by way of (M - a)*b = (M - a)*M, where M is the Max or Min of a and b."""
    if not 1 < len(polynomial.parts) <= _MOST_MONOMIALS or polynomial.degree < 2:
        return polynomial
    choices = [atom for atom in polynomial.atoms if isinstance(atom, Extreme) and len(atom.operands) == 2]
    for choice in sorted(choices, key=order):
        options = [_merged(polynomial, choice, *arms) for arms in (choice.operands, choice.operands[::-1])]
        shortest = min(len(option.parts) for option in options)
        best = [option for option in options if len(option.parts) == shortest]
        if len(best) == 1 and shortest < len(polynomial.parts):
            polynomial = best[0]
    return polynomial


def _merged(polynomial: Polynomial, choice: Extreme, a: Term, b: Term) -> Polynomial:
    units = [(atom, factor) for atom, factor in b.parts if isinstance(atom, Var) and abs(factor) == 1]
    if not units:
        return polynomial
    rest = polynomial.replace(choice, Polynomial.literal(a))  # what M - a does not divide
    options = [
        (polynomial - rest).replace(atom, Polynomial.literal(atom.term + (choice.term - b) * factor)) + rest
        for atom, factor in units
        if atom not in a.variables
    ]
    return min([polynomial, *options], key=lambda option: len(option.parts))


def _ratio(term: Term, unit: Term) -> int | None:
    """The whole number k with term = k*unit."""
    if unit.parts:
        multiple = term.coefficient(unit.parts[0][0]) // unit.parts[0][1]
    else:
        multiple = term.constant // unit.constant
    return multiple if unit * multiple is term else None


def _move_into(atom: Atom, scale: int, shift: Term) -> Term:
    """`scale*atom + shift` as one choice."""
    if isinstance(atom, Select):
        then, otherwise = atom.then * scale + shift, atom.otherwise * scale + shift
        return fold.select(atom.condition, then, otherwise)
    assert isinstance(atom, Extreme)
    kind = Max if atom.sign * scale > 0 else Min
    return fold.extreme(kind, tuple(operand * scale + shift for operand in atom.operands))
