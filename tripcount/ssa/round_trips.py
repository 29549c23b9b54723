"""This module finds the pointer in a phi of integers, where rustc leaves one for `vec![0.0; n]`.

    %bits = phi i64 [ %address, %allocated ], [ 8, %empty ]      ; %address = ptrtoint ptr %block
    %data = inttoptr i64 %bits to ptr

`%data` becomes a phi of `%block` and a dangling pointer, so that it is known what it points into.
"""

from __future__ import annotations

from tripcount.ir.model import Instruction, Integer, TypeKind, Value
from tripcount.memory.addresses import is_bare_number, is_opcode
from tripcount.ssa.draft import Draft


def is_round_trip(cast: Instruction) -> bool:
    """Say whether a pointer is made from phis of small numbers and of addresses that calls return."""
    if cast.opcode != "inttoptr" or cast.type.kind is not TypeKind.POINTER:
        return False
    if not (web := _web(cast.operands[0])) or cast.operands[0].type.bits != cast.type.bits:
        return False
    pointers = [_pointer(each, cast) for phi in web for each in phi.operands if each not in web]
    return None not in pointers and any(isinstance(each, Instruction) for each in pointers)


def _web(start: Value) -> dict[Instruction, None]:
    """Return a phi with those that it takes its value from."""
    found: dict[Instruction, None] = {}
    pending = [start]
    while pending:
        if isinstance(each := pending.pop(), Instruction) and each.opcode == "phi" and each not in found:
            found[each] = None
            pending += each.operands
    return found


def _pointer(address: Value, cast: Instruction) -> Value | None:
    if isinstance(address, Integer):
        return Integer(cast.type, address.value) if is_bare_number(address) else None
    if not isinstance(address, Instruction) or address.opcode != "ptrtoint":
        return None
    (source,) = address.operands
    return source if is_opcode(source, "call", "invoke") and source.type == cast.type else None


def remove_round_trips(draft: Draft) -> bool:
    twins: dict[Value, Instruction] = {}
    for cast in filter(is_round_trip, list(draft.instructions())):
        fresh = [phi for phi in _web(cast.operands[0]) if phi not in twins]
        twins |= {phi: draft.make(cast.type, "phi", (), cast) for phi in fresh}
        for phi in fresh:
            arms = (twins.get(each) or _pointer(each, cast) for each in phi.operands)
            twins[phi].operands, twins[phi].labels = tuple(filter(None, arms)), phi.labels
            draft.add_phi(phi.block or "", twins[phi])
        draft.replace(cast, twins[cast.operands[0]])
    return draft.commit()
