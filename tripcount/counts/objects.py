"""A bound from the size of an array: a pass that would step outside a global cannot be completed.

int table[10];  while (table[i] != key) i++;        at most 10 passes load from it
"""

from __future__ import annotations

from collections.abc import Iterator

from tripcount.arith.fold import floor, maximum
from tripcount.arith.rewrite import affine
from tripcount.arith.terms import FALSE, TRUE, Term
from tripcount.counts.exits import Exits
from tripcount.counts.ranking import Ceiling
from tripcount.ir.model import Global, Instruction
from tripcount.scev import bits
from tripcount.scev.evolution import Evolution

_MOST_BLOCKS = 40


def object_ceilings(evolution: Evolution, exits: Exits) -> Iterator[Ceiling]:
    flow, loop = evolution.flow, exits.loop
    start = flow.position[loop.header]
    for label in flow.order[start : start + min(len(loop.blocks), _MOST_BLOCKS)]:
        if exits.is_passed_every_time(label):
            for access in flow.function.blocks[label].instructions:
                if access.opcode in ("load", "store") and (
                    ceiling := _ceiling(evolution, exits, access, label)
                ):
                    yield ceiling


def _ceiling(evolution: Evolution, exits: Exits, access: Instruction, label: str) -> Ceiling | None:
    module, pointer = evolution.values.module, access.operands[-1]
    roots = evolution.values.contents.aliasing.roots(pointer)
    array = next(iter(roots)) if len(roots) == 1 else None
    variable = module.variables.get(array.name) if isinstance(array, Global) else None
    if array is None or variable is None or variable.initializer is None or "volatile" in access.flags:
        return None  # only a definition that the linker must keep says how large the object is
    size = module.layout.alloc_size(variable.value_type)
    width = module.layout.store_size(access.type if access.opcode == "load" else access.operands[0].type)
    offset = bits.ring("sub", evolution.value_at(pointer, label), evolution.values(array))
    line = affine(offset.term, exits.index)
    if not size or not width or line is None or exits.varying(line[0]) or not (stride := line[1].value):
        return None
    if any(evolution.symbols[other].value is array for other in offset.term.variables):
        return None
    first = bits.make(offset.width, line[0]).signed
    room: Term = size - width - first if stride > 0 else first
    return Ceiling(maximum(floor(room, abs(stride)) + 1, 0), TRUE, FALSE, f"the size of @{variable.name}")
