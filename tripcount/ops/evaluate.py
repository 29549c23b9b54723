"""Computes the concrete value of an instruction from its entry in the table."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Instruction, Type, TypeKind
from tripcount.ops.operation import Operation, Site
from tripcount.ops.values import FLOAT_FORMATS, Concrete, UndefinedBehaviour, filled, lane_type

Evaluator = Callable[[Sequence[Concrete]], Concrete]


def evaluator(operation: Operation, instruction: Instruction, layout: DataLayout) -> Evaluator | None:
    """Return a function from the operands' values to the result, which may raise `UndefinedBehaviour`.

    There is none if the operation depends on more than its operands, or if a type has no concrete values.
    """
    value, type, flags = operation.value, instruction.type, instruction.flags
    if value is None or not all(_is_concrete(each.type) for each in (instruction, *instruction.operands)):
        return None
    widths = tuple(lane_type(operand.type).bits for operand in instruction.operands)
    site = Site(instruction, layout, lane_type(type), widths)
    is_pair = type.kind is TypeKind.STRUCT  # such as a sum and whether it overflowed
    poison = (None,) * len(type.elements) if is_pair else None
    barred = [test for flag, test in (("nnan", math.isnan), ("ninf", math.isinf)) if flags & {flag, "fast"}]

    def is_barred(number: Concrete) -> bool:
        return isinstance(number, float) and any(test(number) for test in barred)

    def once(operands: Sequence[Concrete]) -> Concrete:
        for position in operation.undefined_if_zero:
            if not operands[position]:
                raise UndefinedBehaviour(instruction.text)
        if not operation.sees_poison and (None in operands or (barred and any(map(is_barred, operands)))):
            return poison if operation.elementwise else filled(type, lambda _: None)
        result = value(site, *operands)
        return None if barred and is_barred(result) else result

    def by_lanes(operands: Sequence[Concrete]) -> Concrete:
        results = tuple(map(once, lanes(operands)))
        return tuple(zip(*results, strict=True)) if is_pair else results

    has_vectors = any(operand.type.kind is TypeKind.VECTOR for operand in instruction.operands)
    return by_lanes if operation.elementwise and has_vectors else once


def lanes(values: Sequence[Concrete]) -> list[list[Concrete]]:
    """Split vectors into lanes, repeating in each lane the values that are not vectors."""
    count = next(len(value) for value in values if isinstance(value, tuple))
    return [[value[n] if isinstance(value, tuple) else value for value in values] for n in range(count)]


def _is_concrete(type: Type) -> bool:
    if type.kind is TypeKind.FLOAT:
        return type.text in FLOAT_FORMATS
    return type.kind is not TypeKind.OTHER and not type.scalable and all(map(_is_concrete, type.elements))
