"""This module finds the allocas whose every use is a plain access at a constant offset."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Instruction, Integer, Type, Value
from tripcount.memory.addresses import allocated_size, is_plain, step
from tripcount.ssa.draft import uses

COPIES = ("llvm.memcpy.", "llvm.memmove.")
FILL = "llvm.memset."


@dataclass(frozen=True, slots=True)
class Use:
    """A load, a store, a fill, or one side of a copy."""

    instruction: Instruction
    start: int
    end: int
    type: Type | None  # of a load or a store
    writes: bool


@dataclass(eq=False, slots=True)
class Local:
    alloca: Instruction
    size: int
    uses: list[Use] = field(default_factory=list)
    addresses: list[Instruction] = field(default_factory=list)  # derived from the alloca
    markers: list[Instruction] = field(default_factory=list)  # of its lifetime
    escapes: bool = False

    @property
    def single_type(self) -> Type | None:
        """This is the type in which the alloca is always loaded and stored whole, if there is one."""
        type = self.uses[0].type if self.uses else None
        return type if all(use.type == type and not use.start for use in self.uses) else None


def find_locals(instructions: Sequence[Instruction], layout: DataLayout) -> list[Local]:
    """Return the allocas that do not escape. One escapes if an address is listed before its base."""
    places: dict[Value, tuple[Local, int]] = {}
    found = []
    for instruction in instructions:
        if instruction.opcode == "alloca":
            size = allocated_size(instruction, layout)
            if size is not None and not instruction.flags:
                found.append(Local(instruction, size))
                places[instruction] = found[-1], 0
        elif (
            instruction.operands
            and instruction.operands[0] in places
            and (derived := step(instruction, layout))
        ):
            local, offset = places[derived[0]]
            places[instruction] = local, offset + derived[1]
            local.addresses.append(instruction)
    for instruction in instructions if found else ():
        if instruction not in places:
            for position, operand in enumerate(uses(instruction)):
                if operand in places:
                    _note(layout, instruction, position, *places[operand])
    return [local for local in found if not local.escapes]


def _note(layout: DataLayout, instruction: Instruction, position: int, local: Local, offset: int) -> None:
    if instruction.callee_name.startswith("llvm.lifetime.") and not offset:
        local.markers.append(instruction)
        return
    use = _use(layout, instruction, position, offset)
    if use is None or use.start < 0 or use.end > local.size:
        local.escapes = True
    elif local.uses and local.uses[-1].instruction is instruction:
        local.escapes = True  # a copy within one alloca may overlap itself
    else:
        local.uses.append(use)


def _use(layout: DataLayout, instruction: Instruction, position: int, offset: int) -> Use | None:
    match instruction.opcode, position, instruction.operands:
        case ("load", 0, _) | ("store", 1, _) if is_plain(instruction):
            writes = instruction.opcode == "store"
            type = instruction.operands[0].type if writes else instruction.type
            size = layout.store_size(type)
            return None if size is None else Use(instruction, offset, offset + size, type, writes)
        case "call", 0 | 1, (_, source, Integer(value=size), _):
            name = instruction.callee_name
            is_fill = name.startswith(FILL) and isinstance(source, Integer) and ".pattern" not in name
            if (is_fill or name.startswith(COPIES)) and is_plain(instruction):
                return Use(instruction, offset, offset + size, None, position == 0)
    return None
