"""The intrinsics by which a vector loop learns how many lanes are active. The machine has a say in them."""

from __future__ import annotations

from tripcount.ops.operation import NO_MEMORY, Operation, Site, each


def _active_lanes(at: Site, base: int, count: int) -> tuple[int, ...]:
    return tuple(int(base + lane < count) for lane in range(at.instruction.type.count))


OPCODES: list[Operation] = []
_USUAL = {"repeatable": True, "memory": NO_MEMORY, "derivative": {}}
INTRINSICS = (
    *each("llvm.experimental.get.vector.length llvm.riscv.vsetvli llvm.riscv.vsetvlimax", **_USUAL),
    *each("llvm.get.active.lane.mask", value=_active_lanes, **_USUAL),
)
