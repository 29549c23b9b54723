"""Constructors for atoms and conditions, with the identities that hold for all values.

Each `return` is a rule, and the tests demand that each one fires and is right on every small input.
Rules that need to know something about the place are in `simplify`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from tripcount.arith.context import pure
from tripcount.arith.terms import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    And,
    Atom,
    BitAnd,
    Comparison,
    Cond,
    Digits,
    Eq,
    Extreme,
    Floor,
    Ge,
    Junction,
    Max,
    Min,
    Mod,
    Ne,
    Or,
    Power,
    Root,
    Select,
    Sum,
    Term,
    Unary,
    Var,
    as_term,
    by_key,
    difference,
    make_term,
    total,
)


def content(term: Term) -> int:
    """Return the greatest common divisor of the coefficients of `term`, or 0 for a constant."""
    return math.gcd(*[factor for _, factor in term.parts])


def _shrink(term: Term, by: int) -> Term:
    """Return `term // by`, where `by` divides every coefficient."""
    return make_term(term.constant // by, tuple([(atom, factor // by) for atom, factor in term.parts]))


def _only_quotient(term: Term, divisor: int) -> int | None:
    """Return the value of `term // divisor`, if the term's range allows just one."""
    if (
        isinstance(term.low, int)
        and isinstance(term.high, int)
        and term.low // divisor == term.high // divisor
    ):
        return term.low // divisor
    return None


# Division


@pure
def floor(dividend: Term, divisor: Term | int) -> Term:
    """Return `dividend // divisor`, where a divisor of 0 counts as 1."""
    divisor = as_term(divisor)
    if divisor.parts:
        if dividend.low >= 0 and dividend.high < max(divisor.low, 1):  # 0 <= x < d
            return ZERO
        if dividend.high < 0 and -dividend.low <= divisor.low:  # -d <= x < 0
            return Term(-1)
        return Floor(dividend, divisor).term
    d = divisor.constant
    if d in (0, 1):
        return dividend
    if d < 0:  # x // -d = -x // d
        return floor(-dividend, -d)
    if (quotient := _only_quotient(dividend, d)) is not None:
        return Term(quotient)
    whole = Term(dividend.constant // d, tuple((a, f // d) for a, f in dividend.parts if f % d == 0))
    if whole is not ZERO:  # (d*q + x) // d = q + x // d
        return whole + floor(dividend - whole * d, d)
    if (common := math.gcd(content(dividend), d)) > 1:  # (g*x + c) // (g*d) = (x + c // g) // d
        return floor(_shrink(dividend, common), d // common)
    if len(dividend.parts) == 1:
        atom, factor = dividend.parts[0]
        if factor == 1 and isinstance(atom, Floor) and not atom.divisor.parts:  # (x//a + c) // d
            return floor(atom.dividend + atom.divisor * dividend.constant, atom.divisor * d)
    return Floor(dividend, divisor).term


def ceiling(dividend: Term, divisor: Term | int) -> Term:
    """Return `dividend / divisor` rounded up, for a positive divisor."""
    return floor(dividend - 1, divisor) + 1


@pure
def residue(term: Term, modulus: int) -> Term:
    """Return the plainest term congruent to `term`: it has small coefficients and no inner remainders."""
    half = (modulus - 1) // 2
    if term.is_linear:
        small = [(atom, rest) for atom, f in term.parts if (rest := (f + half) % modulus - half)]
        return make_term((term.constant + half) % modulus - half, tuple(small))
    pieces = [Term((term.constant + half) % modulus - half)]
    opened = False
    for atom, factor in term.parts:
        factor = (factor + half) % modulus - half
        if factor and any(_vanishes(inner, factor, modulus) for inner in atom.factors):
            piece = Term(factor)
            for inner in atom.factors:  # f*(x % m) = f*x, modulo any divisor of f*m
                piece *= (
                    inner.dividend
                    if isinstance(inner, Mod) and _vanishes(inner, factor, modulus)
                    else inner.term
                )
            pieces.append(piece)
            opened = True
        elif factor:
            pieces.append(Term(0, ((atom, factor),)))
    return residue(total(pieces), modulus) if opened else total(pieces)


def _vanishes(atom: Atom, factor: int, modulus: int) -> bool:
    return isinstance(atom, Mod) and not atom.divisor.parts and factor * atom.divisor.constant % modulus == 0


@pure
def mod(dividend: Term, divisor: Term | int) -> Term:
    """Return `dividend % divisor`, where a divisor of 0 counts as 1."""
    divisor = as_term(divisor)
    if divisor.parts:
        if dividend.low >= 0 and dividend.high < divisor.low:  # 0 <= x < d
            return dividend
        return Mod(dividend, divisor).term
    d = divisor.constant
    if d in (0, 1):
        return ZERO
    if d < 0:  # x % -d = -(-x % d)
        return -mod(-dividend, -d)
    if (quotient := _only_quotient(dividend, d)) is not None:
        return dividend - quotient * d
    if (plain := residue(dividend, d)) is not dividend:
        return mod(plain, d)
    if (common := math.gcd(content(dividend), d)) > 1:  # (g*x + c) % (g*d) = g*((x + c//g) % d) + c%g
        return mod(_shrink(dividend, common), d // common) * common + dividend.constant % common
    return Mod(dividend, divisor).term


def bias(atom: Atom) -> int:
    """Return d/2 for a wide signed wrap, Mod(x + d/2, d), which is small only after that is taken off."""
    if not isinstance(atom, Mod) or not 1 << 32 < (modulus := atom.divisor.value or 0) <= 1 << 64:
        return 0
    return modulus // 2 if is_biased(atom) else 0


def is_biased(wrap: Mod) -> bool:
    """Say whether a remainder by a constant has about half of that added first, as a signed reading has."""
    modulus = wrap.divisor.constant
    return modulus < 4 * (wrap.dividend.constant % modulus) < 3 * modulus


# Choices


def maximum(*terms: Term | int) -> Term:
    return extreme(Max, tuple(map(as_term, terms)))


def minimum(*terms: Term | int) -> Term:
    return extreme(Min, tuple(map(as_term, terms)))


@pure
def extreme(kind: type[Extreme], terms: tuple[Term, ...]) -> Term:
    flat: set[Term] = set()
    for term in terms:
        atom, factor = term.parts[0] if len(term.parts) == 1 else (None, 0)
        if isinstance(atom, Extreme) and factor * atom.sign * kind.sign > 0:  # max(f*max(a, b) + c, d)
            flat.update(operand * factor + term.constant for operand in atom.operands)
        else:
            flat.add(term)
    kept: list[Term] = []
    for term in sorted(flat, key=by_key):
        if not any(_is_beyond(other, term, kind.sign) for other in kept):
            kept = [other for other in kept if not _is_beyond(term, other, kind.sign)]
            kept.append(term)
    if len(kept) == 1:
        return kept[0]
    return kind(tuple(kept)).term


def _is_beyond(term: Term, other: Term, sign: int) -> bool:
    """Say whether ranges alone show that `sign*term >= sign*other`."""
    greater, less = (term, other) if sign > 0 else (other, term)
    return (
        greater.low >= less.high if term.variables.isdisjoint(other.variables) else (greater - less).low >= 0
    )


@pure
def select(condition: Cond, then: Term | int, otherwise: Term | int) -> Term:
    then, otherwise = as_term(then), as_term(otherwise)
    if condition is TRUE or then is otherwise:
        return then
    if condition is FALSE:
        return otherwise
    if (opposite := ~condition).key < condition.key:  # one spelling of the two
        return select(opposite, otherwise, then)
    if isinstance(inner := then.atom, Select) and inner.condition is condition:
        return select(condition, inner.then, otherwise)
    if isinstance(inner := otherwise.atom, Select) and inner.condition is condition:
        return select(condition, then, inner.otherwise)
    if isinstance(condition, Comparison):
        gap, test = then - otherwise, condition.term
        if isinstance(condition, Ge):
            if gap.parts == test.parts and 0 <= gap.constant - test.constant <= 1:  # a >= b ? a : b
                return maximum(then, otherwise)
            if _are_opposite(gap, test) and -1 <= gap.constant + test.constant <= 0:  # b >= a ? a : b
                return minimum(then, otherwise)
        elif gap is test or (_are_opposite(gap, test) and gap.constant == -test.constant):  # a == b ? a : b
            return otherwise if isinstance(condition, Eq) else then
        elif (
            not gap.parts and test.high - test.low == 1 and isinstance(test.parts[0][0], Mod)
        ):  # a test of one bit is arithmetic on it
            at_zero, elsewhere = (then, otherwise) if isinstance(condition, Eq) else (otherwise, then)
            return at_zero + (elsewhere - at_zero) * (test if test.low == 0 else -test)
    if shared := tuple(part for part in then.parts if part in otherwise.parts):  # c ? x + a : x + b
        # Left in the arms, the constant of a signed wrap would take them out of 64 bits.
        common = Term(-sum(factor * bias(atom) for atom, factor in shared), shared)
        return common + select(condition, then - common, otherwise - common)
    return Select(condition, then, otherwise).term


def _are_opposite(first: Term, second: Term) -> bool:
    """Say whether the sum of two terms is a constant."""
    return len(first.parts) == len(second.parts) and list(first.parts) == [(a, -f) for a, f in second.parts]


def indicator(condition: Cond) -> Term:
    """Return 1 where `condition` holds, and 0 elsewhere."""
    return select(condition, ONE, ZERO)


# Other functions


def unary(kind: type[Unary], operand: Term, base: int) -> Term:
    if not operand.parts and (kind is not Power or operand.constant < 1 << 16):
        return Term(kind.apply(operand.constant, base))
    if kind is Power and operand.parts and 0 < operand.constant <= min(operand.low, 64):  # b**(k+c), k >= 0
        return unary(Power, operand - operand.constant, base) * Power.apply(operand.constant, base)
    atom = kind(operand, base)
    if isinstance(atom.low, int) and atom.low == atom.high:
        return Term(atom.low)
    return atom.term


def power(base: int, exponent: Term) -> Term:
    return unary(Power, exponent, base)


def digits(operand: Term, base: int) -> Term:
    return unary(Digits, operand, base)


def root(operand: Term, degree: int = 2) -> Term:
    return unary(Root, operand, degree)


@pure
def bit_and(left: Term, right: Term) -> Term:
    if left is right:
        return left
    if not left.parts:
        left, right = right, left
    if not left.parts:
        return Term(left.constant & right.constant)
    if not right.parts:
        mask = right.constant
        if mask == 0:
            return ZERO
        lowest = mask & -mask
        if mask == -lowest:  # ones from some bit upward
            return floor(left, lowest) * lowest
        if mask > 0 and (mask + lowest).bit_count() == 1:  # one run of ones
            return floor(mod(left, mask + lowest), lowest) * lowest
    for small, aligned in ((left, right), (right, left)):
        step = math.gcd(content(aligned), aligned.constant)
        if small.low >= 0 and small.high < step & -step:  # no bit in common
            return ZERO
        if small.low >= -1 and small.high <= 0:  # all ones or none
            return select(ne(small), aligned, ZERO)
    return BitAnd(*sorted((left, right), key=by_key)).term


def open_sum(body: Term, index: Var, count: Term) -> Term:
    """Return the sum of `body` for `index` in range(count), left unevaluated unless it is trivial."""
    if index not in body.variables:
        return body * maximum(count, 0)
    if count.high <= 0:
        return ZERO
    return Sum(body, index, count).term


# Conditions


def _decided_by_choice(term: Term, test: Callable[[Term], Cond]) -> Cond | None:
    """Push `test` into the arms of a select, as for a flag or a tag, if that simplifies an arm."""
    atom, factor = term.parts[0]
    if len(term.parts) != 1 or not isinstance(atom, Select):
        return None
    arms = [arm * factor + term.constant for arm in (atom.then, atom.otherwise)]
    results = [test(arm) for arm in arms]
    pairs = zip(arms, results, strict=True)
    if all(isinstance(result, Comparison) and result.term.children == arm.children for arm, result in pairs):
        return None  # neither arm gets any simpler
    return choose(atom.condition, *results)


def ge(left: Term | int, right: Term | int = 0) -> Cond:
    return _not_negative(difference(left, right))


def gt(left: Term | int, right: Term | int = 0) -> Cond:
    return _not_negative(difference(left, right, 1))


def le(left: Term | int, right: Term | int = 0) -> Cond:
    return _not_negative(difference(right, left))


def lt(left: Term | int, right: Term | int = 0) -> Cond:
    return _not_negative(difference(right, left, 1))


def eq(left: Term | int, right: Term | int = 0) -> Cond:
    return _zero(difference(left, right))


def ne(left: Term | int, right: Term | int = 0) -> Cond:
    return ~eq(left, right)


def as_inequality(test: Cond) -> Cond:
    """Rewrite `x != 0` as `x > 0` if x cannot be negative, or as `x < 0` if it cannot be positive."""
    if isinstance(test, Ne) and 0 in (test.term.low, test.term.high):
        return gt(test.term) if test.term.low == 0 else lt(test.term)
    return test


@pure
def within(term: Term, low: Term | int, high: Term | int) -> Cond:
    """Return the condition low <= term <= high."""
    return both(ge(term, low), le(term, high))


@pure
def _not_negative(term: Term) -> Cond:
    if term.low >= 0:
        return TRUE
    if term.high < 0:
        return FALSE
    if (common := content(term)) > 1:  # g*x + c >= 0  iff  x + c // g >= 0
        return _not_negative(_shrink(term, common))
    if (decided := _decided_by_choice(term, _not_negative)) is not None:
        return decided
    atom, factor = term.parts[0]
    if len(term.parts) == 1 and isinstance(atom, Floor) and not atom.divisor.parts:
        return without_floor(term - atom.term * factor, factor, atom)
    if len(term.parts) == 1 and isinstance(atom, Unary):
        reaches = _reaches(atom, -term.constant if factor > 0 else term.constant + 1)
        if reaches is not None:
            return reaches if factor > 0 else ~reaches
    return Ge(term)


def _reaches(atom: Unary, level: int) -> Cond | None:
    """Rewrite `atom >= level` as a test of its operand. `level` is above the atom's least value."""
    if isinstance(atom, Power):
        return ge(atom.operand, Digits.apply(level - 1, atom.base))
    if isinstance(atom, Root):
        return ge(atom.operand, level**atom.base)
    return ge(atom.operand, atom.base ** (level - 1)) if level <= 256 else None


def without_floor(rest: Term, sign: int, quotient: Floor) -> Cond:
    """Rewrite `rest + sign*quotient >= 0` as a test of the dividend, for a positive divisor.

    `sign` is 1 or -1.
    """
    if sign > 0:
        return ge(quotient.dividend, -rest * quotient.divisor)
    return lt(quotient.dividend, (rest + 1) * quotient.divisor)


@pure
def _zero(term: Term) -> Cond:
    if not term.parts:
        return FALSE if term.constant else TRUE
    if term.low > 0 or term.high < 0 or term.constant % (common := content(term)):
        return FALSE
    if (decided := _decided_by_choice(term, _zero)) is not None:
        return decided
    return Eq(_shrink(term, common if term.parts[0][1] > 0 else -common))


def both(*conditions: Cond) -> Cond:
    return junction(And, conditions)


def either(*conditions: Cond) -> Cond:
    return junction(Or, conditions)


def choose(condition: Cond, then: Cond, otherwise: Cond) -> Cond:
    """Return `then` where `condition` holds, and `otherwise` elsewhere."""
    if then is otherwise:
        return then
    if then is TRUE:
        return either(condition, otherwise)
    if otherwise is TRUE:
        return either(~condition, then)
    return either(both(condition, then), both(~condition, otherwise))


def conjuncts(condition: Cond) -> tuple[Cond, ...]:
    return condition.operands if isinstance(condition, And) else (condition,)


def disjuncts(condition: Cond) -> tuple[Cond, ...]:
    return condition.operands if isinstance(condition, Or) else (condition,)


def junction(kind: type[Junction], conditions: Iterable[Cond]) -> Cond:
    flat: set[Cond] = set()
    for condition in conditions:
        if isinstance(condition, kind):
            flat.update(condition.operands)
        else:
            flat.add(condition)
    return flat.pop() if len(flat) == 1 else _junction(kind, frozenset(flat))


@pure
def _junction(kind: type[Junction], operands: frozenset[Cond]) -> Cond:
    decided = FALSE if kind is And else TRUE
    opposites = {~operand for operand in operands}
    if decided in operands or opposites & operands:  # a and not a
        return decided
    ordered = sorted(operands, key=by_key)
    tightest: dict[tuple[tuple[Atom, int], ...], Ge] = {}
    for operand in ordered:
        if isinstance(operand, Junction):
            others = operands - {operand}
            if others.intersection(operand.operands):  # a and (a or b) = a
                return junction(kind, others)
            if opposites.intersection(operand.operands):  # a and (not a or b) = a and b
                rest = junction(type(operand), set(operand.operands) - opposites)
                return junction(kind, [*others, rest])
        elif isinstance(operand, Ge):
            other = tightest.setdefault(operand.term.parts, operand)
            if other is not operand:  # x >= 3 and x >= 5
                is_weaker = operand.term.constant > other.term.constant
                return junction(kind, operands - {operand if is_weaker == (kind is And) else other})
    if ordered and all(isinstance(operand, Junction) for operand in ordered):
        dual = And if kind is Or else Or
        members = [set(operand.children) for operand in ordered if isinstance(operand, Junction)]
        if shared := set.intersection(*members):  # (a and b) or (a and c) = a and (b or c)
            return junction(dual, [*shared, junction(kind, [junction(dual, m - shared) for m in members])])
    return kind(tuple(ordered))
