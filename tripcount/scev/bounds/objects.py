"""The size of a global or a local array bounds a loop, because no iteration can access beyond it.

int table[10];  while (table[i] != key) i++;        at most 10 iterations load from it
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.fold import floor, maximum, within
from tripcount.arith.rewrite import affine
from tripcount.arith.terms import FALSE, TRUE, ZERO, Cond, Term
from tripcount.ir.model import Global, Instruction, Value
from tripcount.memory.addresses import accessed_type
from tripcount.scev import bits
from tripcount.scev.bits import Bits
from tripcount.scev.bounds.ranking import MaxCount
from tripcount.scev.exit_limits import ExitLimits


@dataclass(frozen=True, slots=True)
class _Access:
    """Each iteration accesses the object `name`, at an `address` that is from 0 to `last` past its `base`."""

    name: str
    address: Bits
    base: Bits
    last: Term

    @property
    def offset(self) -> Bits:
        return bits.ring("sub", self.address, self.base)


@dataclass(frozen=True, slots=True)
class _Walk:
    """Iteration k accesses the object `name` at the offset `first + k*stride`, which is from 0 to `last`."""

    name: str
    first: Term
    stride: int
    last: Term

    def within(self, room: Term) -> MaxCount:
        steps = maximum(floor(room, abs(self.stride)) + 1, 0)
        return MaxCount(steps, TRUE, FALSE, f"the size of {self.name}")


def object_bounds(exits: ExitLimits) -> Iterator[MaxCount]:
    """Yield a bound for each object that the loop walks, from where it starts to the object's end."""
    return (walk.within(walk.last - walk.first if walk.stride > 0 else walk.first) for walk in _walks(exits))


def whole_object_bounds(exits: ExitLimits) -> Iterator[MaxCount]:
    """Do as `object_bounds`, wherever in the object the loop may start."""
    return (walk.within(walk.last) for walk in _walks(exits))


def offset_limits(exits: ExitLimits) -> Iterator[Cond]:
    """Yield what holds on each back edge because the iteration's accesses were inside their objects."""
    for access in _accesses(exits):
        reading = access.address.as_unsigned
        yield within(reading - access.base.term if reading else access.offset.signed, 0, access.last)


def _walks(exits: ExitLimits) -> Iterator[_Walk]:
    for access in _accesses(exits):
        line = affine((offset := access.offset).term, exits.index)
        if line is not None and not exits.varying(line[0]) and (stride := line[1].value):
            yield _Walk(access.name, bits.make(offset.width, line[0]).signed, stride, access.last)


def _accesses(exits: ExitLimits) -> Iterator[_Access]:
    flow, loop = exits.evolution.flow, exits.loop
    start = flow.position[loop.header]
    for label in budget().first(flow.order[start : start + len(loop.blocks)], Breadth.MANY):
        if exits.runs_every_iteration(label):
            for each in flow.function.blocks[label].instructions:
                if each.opcode in ("load", "store") and (access := _access(exits, each, label)):
                    yield access


def _access(exits: ExitLimits, instruction: Instruction, label: str) -> _Access | None:
    evolution = exits.evolution
    layout, pointer = evolution.values.module.layout, instruction.operands[-1]
    roots = evolution.values.aliasing.roots(pointer)
    array = next(iter(roots)) if len(roots) == 1 else None
    if array is None or "volatile" in instruction.flags or (size := _size(exits, array, label)) is ZERO:
        return None
    if exits.varying(size) or not (width := layout.store_size(accessed_type(instruction))):
        return None
    name = f"@{array.name}" if isinstance(array, Global) else "a local array"
    access = _Access(name, evolution.forms.value_at(pointer, label), evolution.values(array), size - width)
    is_relative = all(evolution.symbols[other].value is not array for other in access.offset.term.variables)
    return access if is_relative else None


def _size(exits: ExitLimits, array: Value, label: str) -> Term:
    """Return the bytes of the object `array`, or 0 if they are not known."""
    module = exits.evolution.values.module
    if isinstance(array, Instruction) and array.opcode == "alloca" and array.element is not None:
        counts = [exits.evolution.forms.value_at(count, label).unsigned for count in array.operands]
        return (counts[0] if counts else Term(1)) * (module.layout.alloc_size(array.element) or 0)
    variable = module.variables.get(array.name) if isinstance(array, Global) else None
    if variable is None or variable.initializer is None:
        return ZERO  # only a definition that the linker must keep says how large the object is
    return Term(module.layout.alloc_size(variable.value_type) or 0)
