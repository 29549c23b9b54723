"""Unbounded integer terms and conditions on them.

A `Term` is a constant plus integer multiples of atoms. Nodes are interned, so equal nodes are the
same object, and operands are ordered by `key`, a hash of their structure that is the same in every
process. Sets of nodes are not so ordered: sort by `key` wherever order can reach an answer.

Every operation is total, and nothing here knows about bit widths or about what holds at a place in
a program. Build atoms and conditions with the functions of `fold`, never directly.
"""

from __future__ import annotations

import math
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeAlias
from weakref import ref

Limit: TypeAlias = int | float  # an integer, or an infinity
Interval: TypeAlias = tuple[Limit, Limit]  # both ends included
_Ranges: TypeAlias = Callable[["Term | Atom"], Interval]
INFINITY = math.inf
_HUGE = 1 << 1000  # arithmetic that mixes larger integers with an infinity overflows
_HUGELY_NEGATIVE = -_HUGE
_MOST_PRODUCTS = 400
_NO_VARIABLES: frozenset[Var] = frozenset()

by_key = attrgetter("key")
_own_range = attrgetter("low", "high")


class TooLargeError(ArithmeticError):
    """Multiplying out a product would make more monomials than any useful formula has."""


# Equal nodes are one object for as long as anything holds them, which may be long after the analysis
# that made them. The table keeps nothing alive, and what is in it cannot change any answer.
_interned: dict[tuple[Any, ...], ref[Any]] = {}


class _Entry(ref[Any]):
    __slots__ = ("identity",)
    identity: tuple[Any, ...]


def _forget(entry: _Entry, table: dict[tuple[Any, ...], ref[Any]] = _interned) -> None:
    """The table is an argument because a node may die after the module's globals are gone."""
    del table[entry.identity]


def _intern(identity: tuple[Any, ...], node: Any) -> Any:
    """Return `node`, or its equal if another thread was first. Each use of the table is atomic."""
    entry = _Entry(node, _forget)
    entry.identity = identity
    while (found := _interned.setdefault(identity, entry)()) is None:
        time.sleep(0)  # an equal node is dying in another thread, which is about to remove it
    return found


class Node:
    """What terms, atoms and conditions share."""

    __slots__ = ("__weakref__", "depth", "key", "size", "variables")
    key: int
    depth: int  # of atoms and conditions within one another
    size: int  # nodes in the tree, counting shared ones each time
    variables: frozenset[Var]  # the free ones

    @property
    def children(self) -> tuple[Node, ...]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.children))})"


def _salt(value: object) -> int:
    if isinstance(value, int):
        return hash((value, value.bit_length()))  # hash(-1) == hash(-2)
    return zlib.crc32(str(value).encode(errors="replace"))


class Term(Node):
    """`constant` plus the sum of coefficient times atom over `parts`. Always within [low, high]."""

    __slots__ = ("constant", "high", "low", "parts")
    constant: int
    parts: tuple[tuple[Atom, int], ...]
    low: Limit
    high: Limit

    def __new__(cls, constant: int, parts: tuple[tuple[Atom, int], ...] = ()) -> Term:
        """`parts` must be ordered and free of zeros; `linear` sees to that."""
        return make_term(constant, parts)

    @property
    def children(self) -> tuple[Atom, ...]:
        return tuple([atom for atom, _ in self.parts])

    @property
    def value(self) -> int | None:
        """Return the number, if the term is a constant."""
        return None if self.parts else self.constant

    @property
    def atom(self) -> Atom | None:
        """Return the atom, if the term is nothing else."""
        if len(self.parts) == 1 and self.parts[0][1] == 1 and not self.constant:
            return self.parts[0][0]
        return None

    @property
    def is_linear(self) -> bool:
        """Say whether every part is a variable."""
        return self.depth <= 1

    def coefficient(self, atom: Atom) -> int:
        for other, factor in self.parts:
            if other is atom:
                return factor
        return 0

    def with_atoms(self, change: Callable[[Atom], Term | None]) -> Term:
        """Return the term with each of its parts' atoms replaced. `change` gives None for one that stays."""
        constant = self.constant
        if len(self.parts) == 1:
            ((atom, factor),) = self.parts
            if (new := change(atom)) is None:
                return self
            scaled = new.parts if factor == 1 else tuple([(a, f * factor) for a, f in new.parts])
            return make_term(constant + new.constant * factor, scaled)
        parts: dict[Atom, int] = {}
        for atom, factor in self.parts:
            if (new := change(atom)) is None:
                parts[atom] = parts.get(atom, 0) + factor
                continue
            constant += new.constant * factor
            for inner, scale in new.parts:
                parts[inner] = parts.get(inner, 0) + scale * factor
        return linear(constant, parts)

    def __add__(self, other: Term | int) -> Term:
        if isinstance(other, int):
            return make_term(self.constant + other, self.parts) if other else self
        if not other.parts or not self.parts:
            return make_term(self.constant + other.constant, self.parts or other.parts)
        parts = dict(self.parts)
        for atom, factor in other.parts:
            parts[atom] = parts.get(atom, 0) + factor
        return linear(self.constant + other.constant, parts)

    __radd__ = __add__

    def __neg__(self) -> Term:
        return self * -1

    def __sub__(self, other: Term | int) -> Term:
        return difference(self, other)

    def __rsub__(self, other: int) -> Term:
        return difference(other, self)

    def __mul__(self, other: Term | int) -> Term:
        if isinstance(other, int):
            if other == 1:
                return self
            if other == 0:
                return ZERO
            return make_term(
                self.constant * other, tuple([(atom, factor * other) for atom, factor in self.parts])
            )
        if not other.parts:
            return self * other.constant
        if not self.parts:
            return other * self.constant
        if len(self.parts) * len(other.parts) > _MOST_PRODUCTS:
            raise TooLargeError
        parts = {atom: factor * other.constant for atom, factor in self.parts}
        for right, scale in other.parts:
            parts[right] = parts.get(right, 0) + scale * self.constant
            for left, factor in self.parts:
                both = product((*left.factors, *right.factors))
                parts[both] = parts.get(both, 0) + factor * scale
        return linear(self.constant * other.constant, parts)

    __rmul__ = __mul__

    def __repr__(self) -> str:
        pieces = [repr(atom) if factor == 1 else f"{factor}*{atom!r}" for atom, factor in self.parts]
        return " + ".join([*pieces, str(self.constant)] if self.constant or not pieces else pieces)


def make_term(constant: int, parts: tuple[tuple[Atom, int], ...]) -> Term:
    """Do as `Term(constant, parts)`, in half the time. It is the commonest call of all."""
    identity = (constant, parts)
    entry = _interned.get(identity)
    term: Term | None = None if entry is None else entry()
    if term is not None:
        return term
    term = object.__new__(Term)
    low: Limit = constant
    high: Limit = constant
    size, depth, variables, keys = 1 if constant or not parts else 0, 0, _NO_VARIABLES, [2 * constant]
    for atom, factor in parts:
        size += atom.size
        if atom.depth > depth:
            depth = atom.depth
        keys += (atom.key, 2 * factor)
        variables = variables | atom.variables if variables else atom.variables
        try:
            if factor > 0:
                low, high = low + factor * atom.low, high + factor * atom.high
            else:
                low, high = low + factor * atom.high, high + factor * atom.low
        except OverflowError:
            low, high = -INFINITY, INFINITY
    if parts and not (low > _HUGELY_NEGATIVE and high < _HUGE):
        low, high = _tame(low, high)
    term.constant, term.parts, term.low = constant, parts, low
    term.high, term.variables, term.depth = high, variables, depth
    term.size, term.key = size + (len(parts) + (constant != 0) > 1), hash(tuple(keys))
    return _intern(identity, term)  # type: ignore[no-any-return]


def _tame(low: Limit, high: Limit) -> Interval:
    return (
        -INFINITY if low <= _HUGELY_NEGATIVE else low if low <= _HUGE else _HUGE,
        INFINITY if high >= _HUGE else high if high >= _HUGELY_NEGATIVE else _HUGELY_NEGATIVE,
    )


def linear(constant: int, parts: Mapping[Atom, int]) -> Term:
    if 0 in parts.values():
        parts = {atom: factor for atom, factor in parts.items() if factor}
    if len(parts) < 2:
        return make_term(constant, tuple(parts.items()))
    return make_term(constant, tuple([(atom, parts[atom]) for atom in sorted(parts, key=by_key)]))


def difference(left: Term | int, right: Term | int, less: int = 0) -> Term:
    """Return `left - right - less`, in one step."""
    constant, parts = (left - less, ()) if isinstance(left, int) else (left.constant - less, left.parts)
    if isinstance(right, int):
        return make_term(constant - right, parts)
    if not right.parts:
        return make_term(constant - right.constant, parts)
    if not parts:
        return make_term(constant - right.constant, tuple([(atom, -factor) for atom, factor in right.parts]))
    merged = dict(parts)
    for atom, factor in right.parts:
        merged[atom] = merged.get(atom, 0) - factor
    return linear(constant - right.constant, merged)


def total(terms: Iterable[Term]) -> Term:
    """Return the sum of many terms, in one step."""
    constant = 0
    parts: dict[Atom, int] = {}
    for term in terms:
        constant += term.constant
        for atom, factor in term.parts:
            parts[atom] = parts.get(atom, 0) + factor
    return linear(constant, parts)


def as_term(value: Term | int) -> Term:
    return make_term(value, ()) if isinstance(value, int) else value


ZERO, ONE = Term(0), Term(1)
_OPERANDS = (Node, tuple)  # the fields that `children` covers


class Compound(Node):
    """A node that is interned by its class and its `__match_args__`."""

    __slots__ = ()
    __match_args__: ClassVar[tuple[str, ...]] = ()
    _kind: ClassVar[int]

    def __init_subclass__(cls) -> None:
        cls._kind = _salt(cls.__name__)

    def __new__(cls, *fields: Any) -> Self:
        identity = (cls, *fields)
        entry = _interned.get(identity)
        self: Self | None = None if entry is None else entry()
        if self is not None:
            return self
        self = object.__new__(cls)
        keys = [cls._kind]
        for name, field in zip(cls.__match_args__, fields, strict=True):
            setattr(self, name, field)
            if not isinstance(field, _OPERANDS):
                keys.append(_salt(field))
        children = self.children
        size, variables = 1, _NO_VARIABLES
        depth = 1 if children else 0  # an operand counts even if it is a constant
        for child in children:
            size += child.size
            if child.depth > depth:
                depth = child.depth
            keys.append(child.key)
            if not variables:
                variables = child.variables
            elif not child.variables <= variables:
                variables = variables | child.variables
        self.key, self.size = hash(tuple(keys)), size
        self.depth, self.variables = depth + 1, variables
        self._finish()
        return _intern(identity, self)  # type: ignore[no-any-return]

    def _finish(self) -> None:
        """Fill in what follows from the fields."""


class Atom(Compound):
    """An integer quantity that is not a linear combination. Always within [low, high]."""

    __slots__ = ("high", "low")
    low: Limit
    high: Limit

    @property
    def term(self) -> Term:
        return make_term(0, ((self, 1),))

    @property
    def factors(self) -> tuple[Atom, ...]:
        return (self,)

    def _finish(self) -> None:
        self.low, self.high = self.range_given(_own_range)

    def range_given(self, of: _Ranges) -> Interval:
        """Return the atom's range, where `of` gives those of its operands."""
        return _tame(*self._range(of))

    def _range(self, of: _Ranges) -> Interval:
        return self.low, self.high


class Var(Atom):
    """A named integer."""

    __slots__ = ("name",)
    __match_args__ = ("name", "low", "high")
    name: str

    @property
    def children(self) -> tuple[()]:
        return ()

    def _finish(self) -> None:
        super()._finish()
        self.variables = frozenset((self,))

    def __repr__(self) -> str:
        return self.name


class Product(Atom):
    """Two or more atoms multiplied, none of them a product."""

    __slots__ = ("operands",)
    __match_args__ = ("operands",)
    operands: tuple[Atom, ...]

    @property
    def children(self) -> tuple[Atom, ...]:
        return self.operands

    @property
    def factors(self) -> tuple[Atom, ...]:
        return self.operands

    def _range(self, of: _Ranges) -> Interval:
        low: Limit = 1
        high: Limit = 1
        for atom in self.operands:
            corners = [a * b if a and b else 0 for a in (low, high) for b in of(atom)]
            low, high = _tame(min(corners), max(corners))
        is_square = self.operands[::2] == self.operands[1::2]
        return max(low, 0) if is_square else low, high

    def __repr__(self) -> str:
        return "*".join(map(repr, self.operands))


def product(factors: Iterable[Atom]) -> Atom:
    """Return the product of one or more atoms that are not products."""
    ordered = sorted(factors, key=by_key)
    return ordered[0] if len(ordered) == 1 else Product(tuple(ordered))


class Division(Atom):
    """Division as Python does it, except that a divisor of 0 is taken to be 1."""

    __slots__ = ("dividend", "divisor")
    __match_args__ = ("dividend", "divisor")
    dividend: Term
    divisor: Term

    @property
    def children(self) -> tuple[Term, Term]:
        return self.dividend, self.divisor


class Floor(Division):
    """`dividend // divisor`."""

    __slots__ = ()

    def _range(self, of: _Ranges) -> Interval:
        (low, high), (least, greatest) = of(self.dividend), of(self.divisor)
        if least < 0:
            most = max(abs(low), abs(high))
            return -most, most
        least, greatest = max(least, 1), max(greatest, 1)
        return _quotient(low, least if low < 0 else greatest), _quotient(
            high, greatest if high < 0 else least
        )


def _quotient(dividend: Limit, divisor: Limit) -> Limit:
    if isinstance(dividend, float):
        return dividend
    return -(dividend < 0) if isinstance(divisor, float) else dividend // divisor


class Mod(Division):
    """`dividend % divisor`."""

    __slots__ = ()

    def _range(self, of: _Ranges) -> Interval:
        (low, high), (least, greatest) = of(self.dividend), of(self.divisor)
        if least == greatest > 0 and high - low < least and low % least <= high % least:  # it does not wrap
            return low % least, high % least
        top = max(greatest - 1, 0)
        return min(least + 1, 0), min(top, high) if low >= 0 else top


class Extreme(Atom):
    """The greatest (`sign` 1) or least (`sign` -1) of two or more terms."""

    __slots__ = ("operands",)
    __match_args__ = ("operands",)
    sign: ClassVar[int]
    operands: tuple[Term, ...]

    @property
    def children(self) -> tuple[Term, ...]:
        return self.operands

    def _range(self, of: _Ranges) -> Interval:
        pick = max if self.sign > 0 else min
        lows, highs = zip(*map(of, self.operands), strict=True)
        return pick(lows), pick(highs)


class Max(Extreme):
    __slots__ = ()
    sign = 1


class Min(Extreme):
    __slots__ = ()
    sign = -1


class Select(Atom):
    """`then` if `condition` holds, else `otherwise`."""

    __slots__ = ("condition", "otherwise", "then")
    __match_args__ = ("condition", "then", "otherwise")
    condition: Cond
    then: Term
    otherwise: Term

    @property
    def children(self) -> tuple[Node, ...]:
        return self.condition, self.then, self.otherwise

    def _range(self, of: _Ranges) -> Interval:
        then, otherwise = of(self.then), of(self.otherwise)
        return min(then[0], otherwise[0]), max(then[1], otherwise[1])


class Unary(Atom):
    """A function of one term that never falls as the term grows. `base` is a constant of at least 2."""

    __slots__ = ("base", "operand")
    __match_args__ = ("operand", "base")
    operand: Term
    base: int

    @staticmethod
    def apply(operand: int, base: int) -> int:
        raise NotImplementedError

    @property
    def children(self) -> tuple[Term]:
        return (self.operand,)

    def _range(self, of: _Ranges) -> Interval:
        low, high = of(self.operand)
        low = max(low, 0)
        if isinstance(self, Power):
            low, high = min(low, 1000), high if high <= 1000 else INFINITY
        return self.apply(int(low), self.base), high if isinstance(high, float) else self.apply(
            high, self.base
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.operand!r}, {self.base})"


class Power(Unary):
    """`base ** max(operand, 0)`."""

    __slots__ = ()

    @staticmethod
    def apply(operand: int, base: int) -> int:
        return int(base ** max(operand, 0))


class Digits(Unary):
    """How many digits `operand` has in `base`: the least k >= 0 with base**k > operand."""

    __slots__ = ()

    @staticmethod
    def apply(operand: int, base: int) -> int:
        if base == 2:
            return max(operand, 0).bit_length()
        count = 0
        while operand > 0:
            operand, count = operand // base, count + 1
        return count


class Root(Unary):
    """The greatest k >= 0 with k**base <= operand, or 0 if there is none."""

    __slots__ = ()

    @staticmethod
    def apply(operand: int, base: int) -> int:
        if base == 2 or operand <= 0:
            return math.isqrt(max(operand, 0))
        root = 0
        for bit in reversed(range(operand.bit_length() // base + 1)):
            if (root | 1 << bit) ** base <= operand:
                root |= 1 << bit
        return root


class BitAnd(Atom):
    """`left & right`, on two's complement numbers of unlimited width."""

    __slots__ = ("left", "right")
    __match_args__ = ("left", "right")
    left: Term
    right: Term

    @property
    def children(self) -> tuple[Term, Term]:
        return self.left, self.right

    def _range(self, of: _Ranges) -> Interval:
        left, right = of(self.left), of(self.right)
        if caps := [high for low, high in (left, right) if low >= 0]:
            return 0, min(caps)
        least = min(left[0], right[0])
        low = least if isinstance(least, float) else -(1 << (~least).bit_length())
        return low, max(left[1], right[1])


class Element(Atom):
    """The item at `index` of a named array that the function only reads."""

    __slots__ = ("array", "index")
    __match_args__ = ("array", "index", "low", "high")
    array: str
    index: Term

    @property
    def children(self) -> tuple[Term]:
        return (self.index,)

    def __repr__(self) -> str:
        return f"{self.array}[{self.index!r}]"


class FloatOp(Atom):
    """An operation of `floats`. A float among its operands, or as its result, is the bits of a double."""

    __slots__ = ("name", "operands")
    __match_args__ = ("name", "operands")
    name: str
    operands: tuple[Term, ...]

    @property
    def children(self) -> tuple[Term, ...]:
        return self.operands

    def _range(self, of: _Ranges) -> Interval:
        return (-1, 1) if self.name == "Sign" else (-(1 << 63), (1 << 63) - 1)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.operands))})"


class Sum(Atom):
    """The sum of `body` for `index` in range(count). `index` is bound in `body` alone."""

    __slots__ = ("body", "count", "index")
    __match_args__ = ("body", "index", "count")
    body: Term
    index: Var
    count: Term

    @property
    def children(self) -> tuple[Node, ...]:
        return self.body, self.index, self.count

    def _finish(self) -> None:
        super()._finish()
        self.variables = (self.body.variables - {self.index}) | self.count.variables

    def _range(self, of: _Ranges) -> Interval:
        most = max(of(self.count)[1], 1)  # what is known of the index outside says nothing of the body
        return (
            most * self.body.low if self.body.low < 0 else 0,
            most * self.body.high if self.body.high > 0 else 0,
        )


class Cond(Compound):
    """A condition, with every negation pushed into its comparisons. `~c` is its negation."""

    # Of a condition and its negation, the one that was negated holds the other. That makes no cycle.
    __slots__ = ("_negation", "_negation_of")
    _negation: Cond | None
    _negation_of: ref[Cond] | None

    def _finish(self) -> None:
        self._negation = self._negation_of = None

    def __invert__(self) -> Cond:
        found = self._negation if self._negation_of is None else self._negation or self._negation_of()
        if found is None:
            found = self._negation = self._negated()
            found._negation, found._negation_of = None, ref(self)
        return found

    def _negated(self) -> Cond:
        raise NotImplementedError


class Comparison(Cond):
    """A term against zero. The term's coefficients have no common factor."""

    __slots__ = ("term",)
    __match_args__ = ("term",)
    symbol: ClassVar[str]
    term: Term

    @property
    def children(self) -> tuple[Term]:
        return (self.term,)

    def __repr__(self) -> str:
        return f"{self.term!r} {self.symbol} 0"


class Ge(Comparison):
    __slots__ = ()
    symbol = ">="

    def _negated(self) -> Cond:
        return Ge(difference(-1, self.term))


class Eq(Comparison):
    __slots__ = ()
    symbol = "=="

    def _negated(self) -> Cond:
        return Ne(self.term)


class Ne(Comparison):
    __slots__ = ()
    symbol = "!="

    def _negated(self) -> Cond:
        return Eq(self.term)


class Junction(Cond):
    __slots__ = ("operands",)
    __match_args__ = ("operands",)
    operands: tuple[Cond, ...]

    @property
    def children(self) -> tuple[Cond, ...]:
        return self.operands

    def _negated(self) -> Cond:
        dual = Or if isinstance(self, And) else And
        return dual(tuple(sorted([~operand for operand in self.operands], key=by_key)))


class And(Junction):
    __slots__ = ()


class Or(Junction):
    __slots__ = ()


TRUE: Cond = And(())
FALSE: Cond = Or(())
