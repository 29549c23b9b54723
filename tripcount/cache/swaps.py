"""Two pointers that trade buffers in each step of a loop point into different ones within any one step."""

from __future__ import annotations

from dataclasses import dataclass

from tripcount.cache.body import Body
from tripcount.ir.model import Instruction, Value


@dataclass(frozen=True, slots=True)
class Swap:
    header: str
    objects: tuple[Value, Value]


def swapped_buffers(body: Body, store: Instruction, load: Instruction) -> Swap | None:
    """Say whether a store and a load go through two such pointers, in the loop that trades them."""
    if (store.opcode, load.opcode) != ("store", "load"):
        return None
    written, read = _base(store.operands[1]), _base(load.operands[0])
    if not isinstance(written, Instruction) or not isinstance(read, Instruction) or written is read:
        return None
    loop = body.flow.loop_at.get(written.block or "")
    if loop is None or (written.opcode, read.opcode, read.block) != ("phi", "phi", written.block):
        return None
    mine, theirs = body.control.incoming(written), body.control.incoming(read)
    pairs = {(mine[edge], theirs[edge]) for edge in mine if edge[0] in loop.blocks}
    starts = [(mine[edge], theirs[edge]) for edge in mine if edge[0] not in loop.blocks]
    if not pairs <= {(written, read), (read, written)} or len(starts) != 1:
        return None
    first, second = map(body.regions.of, starts[0])
    return Swap(loop.header, (first[0], second[0])) if len(first) == len(second) == 1 else None


def _base(pointer: Value) -> Value:
    while isinstance(pointer, Instruction) and pointer.opcode == "getelementptr":
        pointer = pointer.operands[0]
    return pointer
