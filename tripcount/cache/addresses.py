"""The closed form of a pointer, taken apart into the pointers that it is based on and offsets from them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tripcount.arith.fold import eq, residue
from tripcount.arith.rewrite import substitute
from tripcount.arith.terms import ONE, ZERO, Atom, Cond, Mod, Product, Select, Term, Var

_ADDRESSES = 1 << 64


@dataclass(frozen=True, slots=True)
class Offset:
    base: Var
    bytes: Term


@dataclass(frozen=True, slots=True)
class Either:
    condition: Cond
    then: Address
    otherwise: Address


@dataclass(frozen=True, slots=True)
class Null:
    """This is an arm in which there is no address, as for an iterator that has ended."""


Address = Offset | Either | Null


def split(term: Term, is_base: Callable[[Var], bool]) -> Address | None:
    """Take an address apart, if it has exactly one base whichever way its choices go.

    `is_base` says whether a variable may point into the same object as the address.
    """
    carriers = [(atom, factor) for atom, factor in term.parts if _carries(atom, is_base)]
    for atom, factor in carriers:
        for part in atom.factors:
            if isinstance(part, Select):
                return _by_cases(term, part, part.condition, part.then, part.otherwise, is_base)
            if isinstance(atom, Product) and (part.low, part.high) == (0, 1):  # as in x + (y - x)*(k % 2)
                return _by_cases(term, part, eq(part.term, 0), ZERO, ONE, is_base)
        if len(carriers) == 1 and factor == 1 and isinstance(atom, Var):
            return Offset(atom, term - atom.term)
    return None


def _carries(atom: Atom, is_base: Callable[[Var], bool]) -> bool:
    if isinstance(atom, Select):
        return any(_carries(each, is_base) for arm in (atom.then, atom.otherwise) for each in arm.children)
    if isinstance(atom, Mod) and atom.divisor.value == _ADDRESSES:  # an arm that may wrap
        return any(_carries(each, is_base) for each in atom.dividend.children)
    if isinstance(atom, Product):
        return any(_carries(each, is_base) for each in atom.factors)
    return isinstance(atom, Var) and is_base(atom)


def _by_cases(
    term: Term, atom: Atom, condition: Cond, then: Term, otherwise: Term, is_base: Callable[[Var], bool]
) -> Address | None:
    cases = (residue(substitute(term, {atom: arm}), _ADDRESSES) for arm in (then, otherwise))
    first, second = (Null() if case is ZERO else split(case, is_base) for case in cases)
    return None if first is None or second is None else Either(condition, first, second)


def variables(address: Address) -> Iterator[tuple[Var, bool]]:
    """Yield each use of a variable, and whether it is a use as a base."""
    if isinstance(address, Offset):
        yield address.base, True
        yield from ((each, False) for each in address.bytes.variables)
    elif isinstance(address, Either):
        yield from ((each, False) for each in address.condition.variables)
        yield from variables(address.then)
        yield from variables(address.otherwise)
