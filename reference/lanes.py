"""Where the lanes of a masked or vector-predicated access lie."""

from __future__ import annotations

from collections.abc import Callable

from tripcount.ir.model import Instruction, Type
from tripcount.ops.operation import Operation
from tripcount.ops.predicated import is_on
from tripcount.ops.values import Concrete, signed


def accessed_type(call: Instruction) -> Type:
    return call.type if call.type.elements else call.operands[0].type


def lane_addresses(
    call: Instruction, operation: Operation, read: Callable[[int], Concrete]
) -> list[int | None]:
    """Return the address of each lane, or None where it is off. `read` gives an operand by its position."""
    effects, name, type = operation.memory, operation.name, accessed_type(call)
    assert effects is not None
    pointer, steering = read((*effects.reads, *effects.writes)[0]), list(map(read, effects.lanes))
    stride = type.elements[0].bits // 8
    if "strided" in name:
        stride = signed(steering.pop(0), call.operands[effects.lanes[0]].type.bits)
    mask, length = steering if ".vp." in name else (steering[0], type.count)
    on = [lane for lane in range(type.count) if is_on(lane, mask, length)]
    is_packed = name.endswith(("expandload", "compressstore"))

    def address(lane: int) -> int:
        place = on.index(lane) if is_packed else lane
        return int(pointer[lane] if isinstance(pointer, tuple) else pointer + stride * place)

    return [address(lane) if lane in on else None for lane in range(type.count)]
