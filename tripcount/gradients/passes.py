"""The two functions that are made of one plan, and how they are called.

    result   forward(context, block, room, result_shadow, arguments..., shadows...)
    adjoints reverse(context, block, seed, arguments..., shadows...)

There is a shadow for each argument that holds pointers. The forward function writes nothing to `block` unless
it has `room` for all. `adjoints` has a flag, which is false if the pass had to stop early, and then the
adjoint of each active scalar.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tripcount.cache.needs import Frame
from tripcount.cache.plan import Plan
from tripcount.cache.pointers import has_pointers
from tripcount.gradients.entries import Entries
from tripcount.ir.attribute_names import Attributes, is_string_attribute
from tripcount.ir.model import VOID, Argument, Function, Instruction, Type, Value
from tripcount.ir.types import struct_type
from tripcount.symbolic.emit.machine import I1


@dataclass(frozen=True, slots=True)
class Passes:
    entries: Entries
    forward: Function
    reverse: Function


PassesOf = Callable[[Plan, bool], Passes]  # given whether the callee has a block


def passes_at(entries: Entries, call: Instruction, passes_of: PassesOf) -> Passes:
    scope = entries.plan.procedure.flow.loop_of.get(call.block or "")
    return passes_of(entries.plan.calls[call].plan, (Frame(call), scope) in entries.placed)


def with_pointers(function: Function) -> list[Argument]:
    return [each for each in function.arguments if has_pointers(each.type)]


def with_adjoints(plan: Plan) -> list[Argument]:
    return [each for each in plan.procedure.function.arguments if each in plan.active]


def parameters(function: Function) -> list[tuple[str, Type]]:
    own = [(each.name, each.type) for each in function.arguments]
    return own + [(f"{each.name}.shadow", each.type) for each in with_pointers(function)]


def bound(function: Function, given: Sequence[Value]) -> tuple[list[Value], dict[Value, Value]]:
    """Split what stands for `parameters` into the arguments, and the shadows by argument."""
    count = len(function.arguments)
    return list(given[:count]), dict(zip(with_pointers(function), given[count:], strict=True))


def seed_type(function: Function) -> Type:
    return I1 if function.return_type == VOID else function.return_type


def adjoints_type(plan: Plan) -> Type:
    return struct_type([I1, *(each.type for each in with_adjoints(plan))])


def target_attributes(function: Function) -> Attributes:
    """Return the attributes that choose instructions and unwind tables, and say nothing of behaviour."""
    pairs = function.attributes.items()
    kept = ("uwtable", "null_pointer_is_valid", "strictfp")
    return {
        name: value
        for name, value in pairs
        if name in kept or (is_string_attribute(name) and " " not in name)
    }
