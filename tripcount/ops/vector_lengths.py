"""The intrinsics by which a vector loop learns how many lanes are active. The machine has a say in them."""

from __future__ import annotations

from tripcount.ops.operation import NO_MEMORY, Operation, each

OPCODES: list[Operation] = []
INTRINSICS = each(
    "llvm.experimental.get.vector.length llvm.get.active.lane.mask llvm.riscv.vsetvli llvm.riscv.vsetvlimax",
    repeatable=True,
    memory=NO_MEMORY,
    derivative={},
)
