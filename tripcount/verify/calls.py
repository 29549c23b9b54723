"""The calls to make: the user's arguments, with generated ones for those that are missing."""

from __future__ import annotations

import numbers
import operator
import random
import struct
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tripcount.errors import InputError, UnknownNameError
from tripcount.ir.model import Argument, TypeKind
from tripcount.report.function import AnalysedFunction
from tripcount.verify.buffers import Arena, Buffer, describe
from tripcount.verify.instrument import ARGUMENT_BYTES

_FLOATS = {"float": "=f", "double": "=d", "half": "=e"}
_SAME_FOR_ALL = (10, 0, 1, 33)  # the first generated calls
_SMALLEST_BUFFER, _LARGEST_BUFFER = 1 << 20, 1 << 28


@dataclass(frozen=True)
class Call:
    values: tuple[Any, ...]  # one for each IR argument; a pointer's is anything that `Arena` places
    shown: tuple[tuple[str, str], ...]
    arrays: Mapping[str, Any] = field(default_factory=dict)  # those whose items are symbols, by name


def ir_calls(
    report: AnalysedFunction,
    arguments: Sequence[Any] | None,
    at: Mapping[str, Any],
    runs: int,
    buffer_size: int | None,
) -> list[Call]:
    formals = report.function.arguments
    names = [name or formal.name for name, formal in zip(report.argument_names, formals, strict=True)]
    for name, formal in zip(names, formals, strict=True):
        passable = formal.type.is_scalar and formal.type.bits <= 8 * ARGUMENT_BYTES
        if not passable and formal.type.text not in _FLOATS:
            raise InputError(f"cannot run {report.name}: there is no way to pass {name}, a {formal.type}")
    if arguments is not None and len(arguments) != len(formals):
        raise InputError(f"{report.name} takes {len(formals)} arguments, not {len(arguments)}")
    given = dict(enumerate(arguments or ()))
    places = {f.name: f.position for f in formals} | {name: place for place, name in enumerate(names)}
    for name, value in at.items():
        if (bare := name.removeprefix("%")) not in places:
            raise UnknownNameError.among("argument", name, names, report.program.module.file)
        given[places[bare]] = value
    given = {place: _checked(names[place], formals[place], value) for place, value in given.items()}
    size = _buffer_size(given) if buffer_size is None else buffer_size
    given = {f.position: Buffer(size) for f in formals if f.type.kind is TypeKind.POINTER} | given
    rng, calls = random.Random(0), []
    for number in range(1 if len(given) == len(formals) else runs):
        values = [given[f.position] if f.position in given else _generated(f, number, rng) for f in formals]
        calls.append(Call(tuple(values), tuple(zip(names, map(describe, values), strict=True))))
    return list({call.shown: call for call in calls}.values())


def _checked(name: str, formal: Argument, value: Any) -> Any:
    if formal.type.kind is TypeKind.POINTER:
        if isinstance(value, numbers.Number):
            raise InputError(f"{name} is a pointer, so it takes a buffer and not {value}")
        return value
    if formal.type.kind is TypeKind.FLOAT:
        if not isinstance(value, numbers.Real):
            raise InputError(f"{name} must be a number, not {type(value).__name__}")
        return float(value)
    try:
        number = operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be an integer, not {type(value).__name__}") from None
    if not -(1 << formal.type.bits - 1) <= number < 1 << formal.type.bits:
        raise InputError(f"{name} = {number} does not fit in {formal.type.bits} bits")
    return number


def _buffer_size(given: Mapping[int, Any]) -> int:
    """Room for a square matrix of 16-byte items with the largest integer as its side, within reason."""
    side = max((abs(value) + 1 for value in given.values() if isinstance(value, int)), default=0)
    return min(max(16 * side * min(side, 1024), _SMALLEST_BUFFER), max(32 * side, 1 << 24), _LARGEST_BUFFER)


def _generated(formal: Argument, number: int, rng: random.Random) -> int | float:
    if formal.type.kind is TypeKind.FLOAT:
        return rng.choice((0.5, 1.0, 2.5, 10.0))
    bits = formal.type.bits
    if number < len(_SAME_FOR_ALL):
        value = _SAME_FOR_ALL[number]
    else:
        value = rng.choice((rng.randint(1, 5), rng.randint(1, 5), rng.randint(0, 100), rng.randint(-9, 100)))
    if not _is_in_range(formal, value):
        low, size = _range(formal)
        value = low + abs(value) % size
    half = 1 << bits - 1
    return value % 2 if bits == 1 else (value + half) % (2 * half) - half


def _range(formal: Argument) -> tuple[int, int]:
    """The first of the values that the argument's attributes allow, and their number."""
    if "range" not in formal.attributes:
        return 0, 1 << formal.type.bits
    words = formal.attributes["range"].replace(",", " ").split()[1:]
    low, high = ({"false": 0, "true": 1}[word] if word.isalpha() else int(word) for word in words)
    return low, (high - low) % (1 << formal.type.bits) or 1


def _is_in_range(formal: Argument, value: int) -> bool:
    low, size = _range(formal)
    return (value - low) % (1 << formal.type.bits) < size


def pointers(formals: Sequence[Argument], call: Call) -> list[Any]:
    return [call.values[formal.position] for formal in formals if formal.type.kind is TypeKind.POINTER]


def pack(formals: Sequence[Argument], call: Call, arena: Arena) -> bytes:
    fields = []
    for formal, value in zip(formals, call.values, strict=True):
        if formal.type.kind is TypeKind.FLOAT:
            try:
                fields.append(struct.pack(_FLOATS[formal.type.text], value))
            except OverflowError:
                raise InputError(f"{value} does not fit in a {formal.type}") from None
        else:
            number = arena.address(value) if formal.type.kind is TypeKind.POINTER else value
            fields.append((number % (1 << formal.type.bits)).to_bytes(ARGUMENT_BYTES, "little"))
    return b"".join(each.ljust(ARGUMENT_BYTES, b"\0") for each in fields)


def broken_promise(formals: Sequence[Argument], call: Call, arena: Arena) -> str | None:
    """How the arguments may go against their attributes, if they do."""
    regions = {
        formal: arena.region(arena.address(call.values[formal.position]))
        for formal in formals
        if formal.type.kind is TypeKind.POINTER
    }
    sharers = Counter(region for region in regions.values() if region is not None)
    for formal, value in zip(formals, call.values, strict=True):
        if formal.type.kind is TypeKind.INTEGER and not _is_in_range(formal, value):
            return f"%{formal.name} is outside its declared range"
        if "noalias" in formal.attributes and sharers[regions[formal] or 0] > 1:
            return f"%{formal.name} is noalias, but overlaps another argument"
    return None
