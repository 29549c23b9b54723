"""This module finds where poison can come from, and what follows when a value is not poison."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from tripcount.arith import fold
from tripcount.arith.terms import Term
from tripcount.ir.model import Argument, Global, Instruction, Integer, Module, TypeKind, Value
from tripcount.ops.table import operation_of
from tripcount.scev.bits import Bits, limits
from tripcount.scev.ranges import declared_intervals

_MOST_VISITED = 12
_SHIFTS = frozenset({"shl", "lshr", "ashr"})
_WITH_RANGES = ("", "load", "call", "invoke")  # the first is for an argument
_ABOUT_OPERANDS = ("nneg", "samesign", "exact")  # the flags that promise something of an operand


class Promise(NamedTuple):
    """The fact low <= term <= high. As a `Cond`, one that says a phi fits its type would fold away."""

    term: Term
    low: int
    high: int


def promises(
    condition: Value,
    outcome: bool | None,
    value: Callable[[Value], Bits],
    module: Module,
    headers: Container[str],
) -> list[Promise]:
    """Return what holds because `condition` is not poison and, for an i1, came out as `outcome`.

    A phi in one of the loop `headers` has its operand from an earlier iteration, so the search stops there.
    """
    found: list[Promise] = []
    pending = [(condition, outcome)]
    seen = {condition}
    for current, truth in pending:
        if not current.type.is_scalar or isinstance(current, Integer):
            continue
        found += _own_promises(current, value, module)
        if isinstance(current, Instruction):
            for operand, known in _sources(current, truth, headers):
                if operand not in seen and len(seen) < _MOST_VISITED:
                    seen.add(operand)
                    pending.append((operand, known))
    return found


def _sources(
    instruction: Instruction, truth: bool | None, headers: Container[str]
) -> list[tuple[Value, bool | None]]:
    """Return the operands that propagate poison to `instruction`, each with its truth if that is known."""
    operands = instruction.operands
    if instruction.opcode == "select":
        for arm, other, way in ((operands[1], operands[2], True), (operands[2], operands[1], False)):
            if truth is not None and isinstance(other, Integer) and bool(other.value) != truth:
                return [(operands[0], way), (arm, truth)]
        return [(operands[0], None)]
    if instruction.opcode == "phi" and truth is not None:  # how unoptimised code writes `&&`
        possible = [o for o in operands if not isinstance(o, Integer) or bool(o.value) == truth]
        return [(possible[0], truth)] if len(possible) == 1 and instruction.block not in headers else []
    operation = operation_of(instruction) if instruction.callee is None else None
    if (operation and operation.propagates_poison) or (instruction.opcode == "phi" and len(operands) == 1):
        return [(operand, None) for operand in operands]
    return []


def _own_promises(current: Value, value: Callable[[Value], Bits], module: Module) -> Iterator[Promise]:
    result = value(current)
    opcode, flags = (current.opcode, current.flags) if isinstance(current, Instruction) else ("", frozenset())
    if result.width > 1:
        for signed, reading in ((True, result.as_signed), (False, result.as_unsigned)):
            if opcode == "phi" or (reading and opcode):
                yield Promise(result.read(signed), *limits(result.width, signed))
    if (
        opcode in _WITH_RANGES
        and current.type.kind is TypeKind.INTEGER
        and len(intervals := declared_intervals(current, module)) > 1
    ):
        inside = fold.either(*[fold.within(result.signed, low, high) for low, high in intervals[:8]])
        if len(intervals) <= 8:
            yield Promise(fold.indicator(inside), 1, 1)
    if not isinstance(current, Instruction) or (opcode not in _SHIFTS and flags.isdisjoint(_ABOUT_OPERANDS)):
        return
    if not all(operand.type.is_scalar for operand in current.operands):
        return
    if "nneg" in flags:
        yield Promise(value(current.operands[0]).signed, 0, limits(current.operands[0].type.bits, True)[1])
    if "samesign" in flags:
        a, b = (fold.ge(value(operand).signed) for operand in current.operands)
        yield Promise(fold.indicator(fold.choose(a, b, ~b)), 1, 1)
    if opcode in _SHIFTS:
        yield Promise(value(current.operands[1]).unsigned, 0, result.width - 1)
    if "exact" in flags and isinstance(by := current.operands[1], Integer):
        divisor = {"sdiv": by.signed, "udiv": by.value}.get(opcode, 1 << min(by.value, result.width))
        yield Promise(fold.mod(value(current.operands[0]).read(opcode[0] in "sa"), divisor), 0, 0)


def may_be_poison(
    value: Value, is_input: Callable[[Instruction], bool], trusted: list[Value] | None = None
) -> bool:
    """Say whether `value` may be poison. Inputs are not, so it takes a flag, shift, load or constant.

    The inputs that are taken on trust, for want of a `noundef`, are added to `trusted`.
    """
    trusted = [] if trusted is None else trusted
    seen, pending = {value}, [value]
    while pending:
        current = pending.pop()
        if isinstance(current, Argument):
            if "noundef" not in current.attributes and not {"range", "nonnull"}.isdisjoint(
                current.attributes
            ):
                return True
            trusted += [current] * ("noundef" not in current.attributes)
        elif isinstance(current, Instruction):
            if current.opcode == "freeze" or "noundef" in current.attributes or "noundef" in current.metadata:
                continue
            if current.opcode == "load" and is_input(current):
                trusted.append(current)
                continue
            if len(seen) > 24 or _may_create_poison(current):
                return True
            pending += [operand for operand in current.operands if operand not in seen]
            seen.update(current.operands)
        elif not isinstance(current, Integer | Global):
            return True
    return False


def _may_create_poison(instruction: Instruction) -> bool:
    operation = operation_of(instruction)
    if operation is None or not all(each.type.is_scalar for each in (instruction, *instruction.operands)):
        return True
    is_library = instruction.callee is not None and not operation.is_intrinsic
    return is_library or operation.may_create_poison(instruction)
