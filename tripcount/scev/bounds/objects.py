"""The size of a global bounds a loop, because an iteration that accesses beyond it cannot complete.

int table[10];  while (table[i] != key) i++;        at most 10 iterations load from it
"""

from __future__ import annotations

from collections.abc import Iterator

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.fold import floor, maximum
from tripcount.arith.rewrite import affine
from tripcount.arith.terms import FALSE, TRUE, Term
from tripcount.ir.model import Global, Instruction
from tripcount.scev import bits
from tripcount.scev.bounds.ranking import MaxCount
from tripcount.scev.exit_limits import ExitLimits


def object_bounds(exits: ExitLimits) -> Iterator[MaxCount]:
    flow, loop = exits.evolution.flow, exits.loop
    start = flow.position[loop.header]
    for label in budget().first(flow.order[start : start + len(loop.blocks)], Breadth.MANY):
        if exits.runs_every_iteration(label):
            for access in flow.function.blocks[label].instructions:
                if access.opcode in ("load", "store") and (bound := _bound(exits, access, label)):
                    yield bound


def _bound(exits: ExitLimits, access: Instruction, label: str) -> MaxCount | None:
    evolution = exits.evolution
    module, pointer = evolution.values.module, access.operands[-1]
    roots = evolution.values.aliasing.roots(pointer)
    array = next(iter(roots)) if len(roots) == 1 else None
    variable = module.variables.get(array.name) if isinstance(array, Global) else None
    if array is None or variable is None or variable.initializer is None or "volatile" in access.flags:
        return None  # only a definition that the linker must keep says how large the object is
    size = module.layout.alloc_size(variable.value_type)
    width = module.layout.store_size(access.type if access.opcode == "load" else access.operands[0].type)
    offset = bits.ring("sub", evolution.forms.value_at(pointer, label), evolution.values(array))
    line = affine(offset.term, exits.index)
    if not size or not width or line is None or exits.varying(line[0]) or not (stride := line[1].value):
        return None
    if any(evolution.symbols[other].value is array for other in offset.term.variables):
        return None
    first = bits.make(offset.width, line[0]).signed
    room: Term = size - width - first if stride > 0 else first
    return MaxCount(maximum(floor(room, abs(stride)) + 1, 0), TRUE, FALSE, f"the size of @{variable.name}")
