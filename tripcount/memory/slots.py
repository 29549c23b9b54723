"""This module follows the block that `posix_memalign` gives through the local variable that receives it."""

from __future__ import annotations

from collections.abc import Sequence

from tripcount.ir.model import Instruction, Value
from tripcount.memory.addresses import is_opcode
from tripcount.memory.calls import Calls, holds_pointers


def slot_contents(instructions: Sequence[Instruction], calls: Calls) -> dict[Value, list[Value]]:
    """Map each such variable, if its address goes nowhere else, to all the pointers that it may hold.

    No instruction gives the new block, so one is made up for it: an allocating call beside the real one.
    """
    found: dict[Value, list[Value]] = {}
    allocations = set()
    for call in instructions:
        if calls.stores_allocation(call):
            slot = call.operands[0]
            if isinstance(slot, Instruction) and is_opcode(slot, "alloca"):
                block = Instruction(slot.type, "call", call.operands, slot.name, call.block)
                block.callee, block.attributes, block.text = call.callee, {"noalias": ""}, call.text
                found.setdefault(slot, []).append(block)
                allocations.add(call)
    for user in instructions if found else ():
        for position, slot in enumerate(user.operands):
            if slot not in found or user in allocations or user.callee_name.startswith("llvm.lifetime."):
                continue
            if user.opcode == "store" and position == 1 and user.operands[0].type == slot.type:
                found[slot].append(user.operands[0])
            elif user.opcode != "load" or not holds_pointers(user.type) or user.type != slot.type:
                del found[slot]
        for _, values in user.bundles:
            for slot in values:
                found.pop(slot, None)
    return found
