"""The reverse of a copy of bytes: the target's adjoints are cleared, and added to those of the source."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tripcount.gradients.adjoints import merge
from tripcount.gradients.code import I8, POINTER, Code, Output, constant, zero
from tripcount.gradients.context import Failure
from tripcount.gradients.formulas import SUM
from tripcount.ir.model import Function, Type, TypeKind, Value
from tripcount.symbolic.emit.machine import FALSE, I1, I64, TRUE

WORD = 8  # the most that a shadow is sure to be aligned to


def aligned_to(code: Code, type: Type) -> int:
    return min(code.layout.alignment(type), WORD)


def uncopy(output: Output, type: Type) -> tuple[Function, Failure]:
    """Return the helper for bytes that `Lanes` gives this type, and what it means if that returns true."""
    is_float = type.kind is TypeKind.FLOAT
    write = partial(_floats if is_float else _records, type)
    parameters = {"target": POINTER, "source": POINTER, "bytes": I64}
    failure = Failure.PIECE if is_float else Failure.UNTYPED
    return output.helper(f"uncopy.{type}", I1, parameters, write), failure


def _floats(real: Type, code: Code, target: Value, source: Value, length: Value) -> Value:
    """The function fails, and moves nothing, if an adjoint lies outside the whole, aligned floats."""
    size = code.layout.alloc_size(real) or 1
    head, other = (code.padding(each, aligned_to(code, real)) for each in (target, source))
    is_alike = code.all_of((code.compare("eq", head, other), code.compare("ult", head, length)))
    head = code.select(is_alike, head, length)
    count = code.op("udiv", code.op("sub", length, head), size)
    whole = code.op("mul", count, size)
    with code.each(code.op("sub", length, whole)) as index:
        place = code.select(code.compare("ult", index, head), index, code.op("add", index, whole))
        code.leave_if(code.compare("ne", code.load(I8, code.offset(target, place)), 0), TRUE)
    target, source = code.offset(target, head), code.offset(source, head)

    def move(index: Value) -> None:
        here, there = code.offset(target, index, real), code.offset(source, index, real)
        adjoint = code.load(real, here, alignment=1)
        code.store(zero(real), here, alignment=1)
        code.store(code.op("fadd", code.load(real, there, alignment=1), adjoint, *SUM), there, alignment=1)

    _in_order(code, target, source, length, count, move)
    return FALSE


def _records(record: Type, code: Code, target: Value, source: Value, length: Value) -> Value:
    """The function fails if two adjoints meet outside the floats. The last record may be cut short."""
    size, buffer = constant(code.layout.alloc_size(record) or 1), code.variable(record, "record")

    def read(place: Value, part: Value) -> Value:
        code.set(buffer, zero(record))
        code.move(buffer.address, place, part)
        return code.get(buffer)

    def move(index: Value) -> None:
        here, there = code.offset(target, index, record), code.offset(source, index, record)
        left = code.op("sub", length, code.op("mul", index, size))
        part = code.select(code.compare("ult", left, size), left, size)
        adjoint = read(here, part)
        code.clear(here, part)
        total, clashes = merge(code, read(there, part), adjoint)
        code.leave_if(clashes, TRUE)
        code.set(buffer, total)
        code.move(there, buffer.address, part)

    count = code.op("udiv", code.op("add", length, code.op("sub", size, 1)), size)
    _in_order(code, target, source, length, count, move)
    return FALSE


def _in_order(
    code: Code, target: Value, source: Value, length: Value, count: Value, move: Callable[[Value], None]
) -> None:
    """Move `count` items, in the order that is right even if the target and the source overlap."""
    is_ahead = code.all_of(
        (code.compare("ult", target, source), code.compare("ult", source, code.offset(target, length)))
    )
    with code.when(code.negation(is_ahead)), code.each(count) as index:
        move(index)
    with code.when(is_ahead), code.each(count) as index:
        move(code.op("sub", code.op("sub", count, 1), index))
