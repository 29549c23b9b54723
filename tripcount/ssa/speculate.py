"""This module turns a load through a choice of addresses into a choice of loads.

`std::min(n, m)` returns the address of one of two locals, which would keep both in memory:

    %p = select i1 %c, ptr %n, ptr %m        %a = load i64, ptr %n
    %v = load i64, ptr %p              ->    %b = load i64, ptr %m
                                             %v = select i1 %c, i64 %a, i64 %b
"""

from __future__ import annotations

from tripcount.ir.model import Instruction, Type, Value
from tripcount.memory.addresses import Offsets, allocated_size, is_plain
from tripcount.ops.table import operation_of
from tripcount.ssa.draft import Draft, incoming, set_incoming


def speculate_loads(draft: Draft) -> bool:
    """Rewrite loads through a select or a phi of local addresses, and return whether anything changed."""
    offsets = Offsets(draft.layout)
    # For each block, the phis that no barrier separates from its end.
    undisturbed: dict[str, set[Value]] = {}
    for label in draft.flow.order:
        sources = draft.flow.predecessors[label]
        straight = len(sources) == 1 and len(draft.flow.successors[sources[0]]) == 1
        phis = undisturbed[label] = undisturbed[sources[0]] if straight else set()
        for instruction in draft.blocks[label].instructions:
            if instruction.opcode == "phi":
                phis.add(instruction)
            elif instruction.opcode == "load" and is_plain(instruction):
                address = instruction.operands[0]
                if isinstance(address, Instruction) and address.opcode == "select":
                    _through_select(draft, offsets, instruction, address)
                elif isinstance(address, Instruction) and address in phis:
                    _through_phi(draft, offsets, instruction, address)
            elif phis and _is_barrier(instruction):
                phis.clear()
    return draft.commit()


def _is_barrier(instruction: Instruction) -> bool:
    """Say whether an instruction may write memory or never finish, so that no load may move above it."""
    operation = operation_of(instruction)
    if operation is None or operation.memory is None or "atomic" in instruction.flags:
        return True
    return bool(operation.memory.writes) if instruction.callee is None else not operation.speculatable


def _is_local(draft: Draft, offsets: Offsets, address: Value, type: Type) -> bool:
    """Say whether a load lies within an alloca, and so is safe on a path that did not make it."""
    base, offset = offsets.of(address)
    if not isinstance(base, Instruction) or base.opcode != "alloca":
        return False
    size, room = draft.layout.store_size(type), allocated_size(base, draft.layout)
    return size is not None and room is not None and 0 <= offset <= room - size


def _through_select(draft: Draft, offsets: Offsets, load: Instruction, select: Instruction) -> None:
    condition, *arms = select.operands
    if all(_is_local(draft, offsets, arm, load.type) for arm in arms):
        loads = [draft.make(load.type, "load", (arm,), load) for arm in arms]
        choice = draft.make(load.type, "select", (condition, *loads), load)
        draft.before(load).extend([*loads, choice])
        draft.replace(load, choice)


def _through_phi(draft: Draft, offsets: Offsets, load: Instruction, phi: Instruction) -> None:
    arms = dict(incoming(phi))
    local = {label for label, arm in arms.items() if _is_local(draft, offsets, arm, load.type)}
    for label in arms:
        branch = draft.blocks[label].terminator
        if branch.opcode not in ("br", "switch") or (len(branch.labels) > 1 and label not in local):
            return
    if not local or phi.block is None or phi.block in draft.flow.loop_at:
        return
    loads = {label: draft.make(load.type, "load", (arm,), load) for label, arm in arms.items()}
    for label, early in loads.items():
        early.metadata = (
            {"tbaa": load.metadata["tbaa"]} if "tbaa" in load.metadata and label not in local else {}
        )
        draft.before(draft.blocks[label].terminator).append(early)
    choice = draft.make(load.type, "phi", (), load)
    set_incoming(choice, loads.items())
    draft.add_phi(phi.block, choice)
    draft.replace(load, choice)
