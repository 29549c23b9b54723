"""Counts at the values that a user gave, some of which may be missing."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.floats import Op, compute, from_bits
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.terms import FALSE, INFINITY, Node, Sum, Term, Var
from tripcount.errors import InputError
from tripcount.ir.julia import without_type
from tripcount.summaries.inputs import Input
from tripcount.symbolic.count import Count
from tripcount.symbolic.parse import parse_condition

_ITEM = re.compile(r"(.+)\[\d+\]")
_SIZE = re.compile(r"(\d{1,30}(?:\.\d{1,30})?) ?(?:([kmgtpe])(i?b|i)?|b)?", re.IGNORECASE | re.ASCII)
_UNITS = ("KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
_LONGEST = 10**30
_MOST_ADDITIONS = 20_000_000  # some seconds of work


@dataclass(frozen=True, slots=True)
class Value:
    """A number, or why there is none."""

    number: int | None = None
    missing: tuple[str, ...] = ()
    obstacle: str | None = None

    @property
    def excuse(self) -> str | None:
        return f"needs {', '.join(self.missing)}" if self.missing else self.obstacle


TOO_LONG = Value(obstacle="the sum is too long to add up here; `tripcount emit` writes faster code for it")
NOT_REACHED = Value(obstacle="not reached at these values")


def value_of(count: Count, at: Mapping[str, float]) -> Value:
    if count.estimate.term is None:
        return Value()
    arrays = count.array_names
    if missing := [name for name in count.symbol_names if name not in at and name not in arrays]:
        return Value(missing=tuple(missing))
    bindings = {**{name: {} for name in arrays if not _has_items(name, at)}, **at}
    if _additions(count, bindings) > _MOST_ADDITIONS:
        return TOO_LONG
    try:
        number = count.evaluate(bindings)
    except InputError as error:
        return Value(obstacle=error.cause)
    if number is None:
        failed = "the condition is false" if count.condition_text != "True" else "a value is out of range"
        return Value(obstacle=failed)
    # A count for one visit or one edge promises nothing where that visit or edge cannot happen.
    return NOT_REACHED if number < 0 else Value(number)


def used_by(counts: Iterable[Count], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of `values` that the counts have symbols for."""
    used = {name for count in counts for name in count.symbol_names}
    return {name: value for name, value in values.items() if name in used}


def _additions(count: Count, bindings: Mapping[str, object]) -> int:
    """About how many terms its unevaluated sums have. An inner sum is taken at the middle of the outer."""

    def length(series: Sum) -> int:
        try:
            return max(Count(Estimate(Kind.EXACT, series.count), count.name_of).evaluate(bindings) or 0, 0)
        except InputError:  # evaluating the whole will say what is wrong
            return 0

    def terms(node: Node) -> int:
        found = 0
        for series in atoms(node):
            if isinstance(series, Sum) and series.variables <= node.variables and (size := length(series)):
                found += size * (1 + terms(substitute(series.body, {series.index: Term(size // 2)})))
        return found

    return sum(terms(node) for node in (count.estimate.term, count.estimate.condition) if node is not None)


def _has_items(array: str, at: Mapping[str, float]) -> bool:
    return any((item := _ITEM.fullmatch(name)) and item[1] == array for name in at)


@dataclass(slots=True)
class Bindings:
    """The user's values under one function's symbol names."""

    values: dict[str, float] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)  # as the user wrote them
    misfits: dict[str, str] = field(default_factory=dict)  # likewise, each with the complaint


def resolve(
    given: Mapping[str, float], inputs: Mapping[str, Input], others: Collection[str] = ()
) -> Bindings:
    """Match names to symbols, by their own names first and then by their IR names.

    `others` are symbols that are not inputs: loop indices and arrays.
    """
    found = Bindings()
    by_ir_name = {i.ir_name: i for i in inputs.values() if i.ir_name}
    for name, number in given.items():
        symbol = inputs.get(name) or by_ir_name.get(name) or by_ir_name.get(f"%{name}")
        symbol = symbol or inputs.get(without_type(name))
        if symbol is not None and symbol.is_array:
            found.misfits[name] = f"{name} is an array; give its items, as in {name}[0]=1"
            continue
        is_other = name in others or bool((item := _ITEM.fullmatch(name)) and item[1] in others)
        if symbol is not None and symbol.is_float:
            found.values[symbol.name] = (
                from_bits(compute(Op.FLOAT, number)) if isinstance(number, int) else number
            )
        elif not isinstance(number, int):
            if symbol is not None or is_other:
                found.misfits[name] = f"{name} takes a whole number, not {number}"
            continue
        elif symbol is not None:
            if symbol.bits and not -(1 << symbol.bits - 1) <= number < 1 << symbol.bits:
                found.misfits[name] = f"{name} = {number} does not fit in {symbol.bits} bits"
                continue
            found.values[symbol.name] = _as_read(symbol, number)
        elif is_other:
            found.values[name] = number
        else:
            continue
        found.used.add(name)
    return found


def _as_read(symbol: Input, number: int) -> int:
    """A symbol is the signed reading of an integer, though its user may think of it as unsigned."""
    if not symbol.bits:
        return number
    number %= 1 << symbol.bits
    return number - (1 << symbol.bits) if number >> symbol.bits - 1 and not symbol.is_pointer else number


def check_assumptions(
    assumptions: Iterable[str], inputs: Mapping[str, Input], at: Mapping[str, float]
) -> None:
    """Counts are simplified by the assumptions, so they say nothing at values that break one."""

    def lookup(name: str) -> Term:
        symbol = next(iter(resolve({name: 0}, inputs).values), name)
        return Term(int(at[symbol])) if symbol in at else Var(symbol, -INFINITY, INFINITY).term

    for text in assumptions:
        if at and parse_condition(text, lookup) is FALSE:
            raise InputError(f"the values given break the assumption {text!r}")


def number_text(number: int) -> str:
    if abs(number) >= _LONGEST:
        return f"about 2**{number.bit_length() - 1}"
    return f"{number:,}"


def parse_size(text: str) -> int:
    """Bytes in "2GiB", "1.5 MB" or "4096". A bare K, M, G or T is binary."""
    if (found := _SIZE.fullmatch(text.strip())) is None:
        raise InputError(f"cannot read the size {text!r}; write it like 2GiB, 500MB or 4096")
    number, prefix, suffix = (part.upper() for part in found.groups(""))
    scale = (1000 if suffix == "B" else 1024) ** " KMGTPE".index(prefix or " ")
    return int(Fraction(number) * scale)


def size_text(size: int) -> str:
    """Bytes in binary units: "8,000 B" is "7.8 KiB"."""
    if size < 1024 or size >= _LONGEST:
        return f"{number_text(size)} B"
    power = min((size.bit_length() - 1) // 10, len(_UNITS))
    return f"{size / 1024**power:,.1f} {_UNITS[power - 1]}"
