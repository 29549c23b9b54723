"""This module models bit vectors as integer terms modulo 2**width, with LLVM's operations on them.

A wrap flag only makes poison, and a run that branches on poison does not count. So `add nsw` may be
*read* as the true sum: whenever that reading is wrong the value is poison, and nothing that matters
depends on it. Readings belong to one `Bits`, never to the interned term, so a flag cannot reach a
twin value that lacks it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

from tripcount.arith import fold
from tripcount.arith.context import pure
from tripcount.arith.fold import floor, mod
from tripcount.arith.terms import Cond, Eq, Extreme, Ne, Term, Var, as_term

NO_FLAGS: frozenset[str] = frozenset()
RING: dict[str, Callable[[Term, Term], Term]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
}


def limits(width: int, signed: bool) -> tuple[int, int]:
    return (-(1 << width - 1), (1 << width - 1) - 1) if signed else (0, (1 << width) - 1)


def _fits(term: Term, width: int, signed: bool) -> bool:
    past = 1 << width - signed
    return term.high < past and term.low >= -past * signed


class Bits(NamedTuple):
    """The value `term` modulo 2**width.

    `as_signed` and `as_unsigned` are its readings, where they are known without a remainder. A reading equals
    the value, taken as signed or unsigned, unless the value is poison.
    """

    width: int
    term: Term
    as_signed: Term | None = None
    as_unsigned: Term | None = None

    @property
    def signed(self) -> Term:
        return self.as_signed or _signed(self.term, self.width)

    @property
    def unsigned(self) -> Term:
        return self.as_unsigned or mod(self.term, 1 << self.width)

    def read(self, signed: bool) -> Term:
        return self.signed if signed else self.unsigned

    def promised(self, signed: bool) -> Term | None:
        """Return the signed or unsigned reading, if only a no-wrap flag keeps it in range."""
        reading = self.as_signed if signed else self.as_unsigned
        return None if reading is None or _fits(reading, self.width, signed) else reading

    @property
    def truth(self) -> Cond:
        """This is the condition that the value, an i1, is 1."""
        return fold.ne(self.as_unsigned or self.signed)

    def without_promises(self) -> Bits:
        """Return the same bits with only the readings that are right even if the value is poison."""
        signed, unsigned = (
            None if self.promised(s) else r for s, r in ((True, self.as_signed), (False, self.as_unsigned))
        )
        return make(self.width, self.term, signed, unsigned)

    def map(self, change: Callable[[Term], Term]) -> Bits:
        signed, unsigned = self.as_signed, self.as_unsigned
        changed = {term: change(term) for term in dict.fromkeys((self.term, signed, unsigned)) if term}
        if all(new is old for old, new in changed.items()):
            return self
        return make(
            self.width, changed[self.term], signed and changed[signed], unsigned and changed[unsigned]
        )


@pure
def _signed(term: Term, width: int) -> Term:
    half = 1 << width - 1
    return mod(term + half, 2 * half) - half


def make(width: int, term: Term | int, signed: Term | None = None, unsigned: Term | None = None) -> Bits:
    """Return `term` modulo 2**width, with the readings that are given or that its range shows."""
    return _make(width, as_term(term), signed, unsigned)


@pure
def _make(width: int, term: Term, signed: Term | None, unsigned: Term | None) -> Bits:
    if signed is None and _fits(term, width, True):
        signed = term
    if unsigned is None and _fits(term, width, False):
        unsigned = term
    if signed is not None and signed.low >= 0:
        unsigned = signed
    elif signed is None and unsigned is not None and unsigned.high < 1 << width - 1:
        signed = unsigned
    plain = Bits(width, fold.residue(term, 1 << width), signed, unsigned)
    return plain if plain.term.parts else _constant(width, plain.term.constant)


@pure
def _constant(width: int, value: int) -> Bits:
    plain = Bits(width, Term(value))
    return Bits(width, plain.term, plain.signed, plain.unsigned)


def from_reading(width: int, reading: Term, signed: bool) -> Bits:
    return make(width, reading, signed=reading) if signed else make(width, reading, unsigned=reading)


@pure
def from_variable(width: int, variable: Var) -> Bits:
    return make(width, variable.term)


@pure
def from_truth(condition: Cond) -> Bits:
    bit = fold.indicator(condition)
    return make(1, bit, -bit, bit)


def ring(opcode: str, a: Bits, b: Bits, flags: frozenset[str] = NO_FLAGS) -> Bits:
    """Apply add, sub or mul. An nsw or nuw flag gives the result a reading."""
    apply = RING[opcode]
    signed = apply(a.signed, b.signed) if "nsw" in flags else None
    unsigned = apply(a.unsigned, b.unsigned) if "nuw" in flags else None
    return make(a.width, apply(a.term, b.term), signed, unsigned)


def truncated_quotient(dividend: Term, divisor: Term) -> Term:
    """Divide `dividend` by `divisor`, rounding toward zero."""

    def by_positive(x: Term, d: Term) -> Term:
        return fold.select(fold.ge(x), floor(x, d), -floor(-x, d))

    return fold.select(fold.ge(divisor), by_positive(dividend, divisor), -by_positive(dividend, -divisor))


def divide(opcode: str, a: Bits, b: Bits, flags: frozenset[str] = NO_FLAGS) -> Bits:
    """Apply udiv, sdiv, urem or srem. A zero divisor is undefined behaviour, so any result will do."""
    signed = opcode[0] == "s"
    x, d = a.read(signed), b.read(signed)
    if opcode.endswith("div"):
        result = truncated_quotient(x, d) if signed and "exact" not in flags else floor(x, d)
    elif signed:
        size = fold.maximum(d, -d)
        result = fold.select(fold.ge(x), mod(x, size), -mod(-x, size))
    else:
        result = mod(x, d)
    return from_reading(a.width, result, signed)


def shift(opcode: str, a: Bits, b: Bits, flags: frozenset[str] = NO_FLAGS) -> Bits:
    """Apply shl, lshr or ashr. Shifting by the width or more is poison."""
    scale = fold.power(2, fold.minimum(b.unsigned, a.width - 1))
    if opcode != "shl":
        return from_reading(a.width, floor(a.read(opcode == "ashr"), scale), opcode == "ashr")
    signed = a.signed * scale if "nsw" in flags else None
    return make(a.width, a.term * scale, signed, a.unsigned * scale if "nuw" in flags else None)


def power(base: int, exponent: Bits) -> Bits:
    """Raise a constant of at least 2 to a signed power, rounding down."""
    return make(exponent.width, fold.select(fold.ge(exponent.signed), fold.power(base, exponent.signed), 0))


def bitwise(opcode: str, a: Bits, b: Bits, flags: frozenset[str] = NO_FLAGS) -> Bits:
    """Apply and, or or xor. With c = a & b, a | b is a + b - c and a ^ b is a + b - 2c, in any reading."""
    if a.width == 1:
        p, q = a.truth, b.truth
        join = {"and": fold.both, "or": fold.either}.get(opcode)
        return from_truth(join(p, q) if join else fold.choose(p, ~q, q))
    if "disjoint" in flags:
        return ring("add", a, b, frozenset(("nsw", "nuw")))
    if not a.term.parts:
        a, b = b, a

    def combine(x: Term, y: Term, shared: Term) -> Term:
        return shared if opcode == "and" else x + y - shared * (1 if opcode == "or" else 2)

    if b.term.parts:
        signed = combine(a.signed, b.signed, fold.bit_and(a.signed, b.signed))
        return from_reading(a.width, signed, True)
    mask = b.signed.constant
    if mask >= 0:  # the sign is not among the shared bits, so every reading of `a` gives the same ones
        with_signed = with_unsigned = fold.bit_and(a.term, b.signed)
    else:
        with_signed, with_unsigned = fold.bit_and(a.signed, b.signed), fold.bit_and(a.unsigned, b.signed)
    signed, unsigned = (
        combine(a.signed, b.signed, with_signed),
        combine(a.unsigned, b.unsigned, with_unsigned),
    )
    return make(a.width, signed, signed, unsigned)


def resize(opcode: str, a: Bits, width: int, flags: frozenset[str] = NO_FLAGS) -> Bits:
    """Apply zext, sext or trunc."""
    if width == a.width:
        return a
    if width < a.width:
        return make(
            width, a.term, a.signed if "nsw" in flags else None, a.unsigned if "nuw" in flags else None
        )
    if "nneg" in flags:
        reading = a.as_signed or a.unsigned
        return make(width, reading, reading, reading)
    return make(width, reading := a.read(opcode == "sext"), reading, reading if opcode == "zext" else None)


_ORDERS = {"lt": fold.lt, "le": fold.le, "gt": fold.gt, "ge": fold.ge, "eq": fold.eq, "ne": fold.ne}


def compare(predicate: str, a: Bits, b: Bits, flags: frozenset[str] = NO_FLAGS) -> Cond:
    if predicate in ("eq", "ne") or "samesign" in flags:  # either reading gives the same answer
        signed = _prefers_signed(a, b)
    else:
        signed = predicate[0] == "s"
    return _ORDERS[predicate[-2:]](a.read(signed), b.read(signed))


def _prefers_signed(a: Bits, b: Bits) -> bool:
    for signed in (True, False):
        if a.promised(signed) or b.promised(signed):
            return signed
    return a.signed.size + b.signed.size <= a.unsigned.size + b.unsigned.size


def select(condition: Cond, a: Bits, b: Bits) -> Bits:
    if a.term is b.term:  # a flag counts only if both sides have it
        signed = a.as_signed if a.as_signed is b.as_signed else None
        return make(a.width, a.term, signed, a.as_unsigned if a.as_unsigned is b.as_unsigned else None)
    if a.width == 1:
        return from_truth(fold.choose(condition, a.truth, b.truth))
    signed = fold.select(condition, a.signed, b.signed)
    if isinstance(condition, Eq | Ne) and signed in (a.signed, b.signed):  # a == b ? a : b
        return from_reading(a.width, signed, True)
    unsigned = fold.select(condition, a.unsigned, b.unsigned)
    for reading, is_signed in ((signed, True), (unsigned, False)):
        if len(reading.parts) == 1 and isinstance(reading.parts[0][0], Extreme):
            return from_reading(a.width, reading, is_signed)
    return make(a.width, fold.select(condition, a.term, b.term), signed, unsigned)


def extreme(name: str, a: Bits, b: Bits) -> Bits:
    """Apply smin, smax, umin or umax."""
    signed = name[0] == "s"
    pick = fold.maximum if name.endswith("max") else fold.minimum
    return from_reading(a.width, pick(a.read(signed), b.read(signed)), signed)


def three_way(signed: bool, a: Bits, b: Bits, width: int) -> Bits:
    """Apply scmp or ucmp, which give -1, 0 or 1."""
    x, y = a.read(signed), b.read(signed)
    return from_reading(width, fold.select(fold.lt(x, y), -1, fold.indicator(fold.gt(x, y))), True)


def overflows(opcode: str, signed: bool, a: Bits, b: Bits) -> Cond:
    return ~fold.within(RING[opcode](a.read(signed), b.read(signed)), *limits(a.width, signed))


def saturate(opcode: str, signed: bool, a: Bits, b: Bits) -> Bits:
    low, high = limits(a.width, signed)
    exact = RING[opcode](a.read(signed), b.read(signed))
    return from_reading(a.width, fold.minimum(fold.maximum(exact, low), high), signed)


def absolute(a: Bits, least_is_poison: bool) -> Bits:
    size = fold.maximum(a.signed, -a.signed)
    return make(a.width, size, size if least_is_poison else None, size)


def leading_zeros(a: Bits) -> Bits:
    return from_reading(a.width, a.width - fold.digits(a.unsigned, 2), False)


def trailing_zeros(a: Bits) -> Bits:
    lowest = fold.bit_and(a.signed, -a.signed)
    return from_reading(a.width, fold.select(fold.eq(a.signed), a.width, fold.digits(lowest, 2) - 1), False)
