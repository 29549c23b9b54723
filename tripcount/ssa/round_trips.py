"""This module finds the pointer in a phi of integers, where rustc leaves one for `vec![0.0; n]`.

    %bits = phi i64 [ %address, %allocated ], [ 8, %empty ]      ; %address = ptrtoint ptr %block
    %data = inttoptr i64 %bits to ptr

`%data` becomes a phi of `%block` and a dangling pointer, so that it is known what it points into.
"""

from __future__ import annotations

from tripcount.ir.model import Instruction, Integer, TypeKind, Value
from tripcount.memory.addresses import FIRST_PAGE, is_opcode
from tripcount.ssa.draft import Draft


def is_round_trip(cast: Instruction) -> bool:
    """Say whether a pointer is made from a phi of the addresses that calls return and of small numbers."""
    if cast.opcode != "inttoptr" or cast.type.kind is not TypeKind.POINTER:
        return False
    phi = cast.operands[0]
    if not isinstance(phi, Instruction) or phi.opcode != "phi" or phi.type.bits != cast.type.bits:
        return False
    pointers = [_pointer(each, cast) for each in phi.operands]
    return None not in pointers and any(isinstance(each, Instruction) for each in pointers)


def _pointer(address: Value, cast: Instruction) -> Value | None:
    if isinstance(address, Integer):
        return Integer(cast.type, address.value) if address.value < FIRST_PAGE else None
    if not isinstance(address, Instruction) or not is_opcode(address, "ptrtoint"):
        return None
    (source,) = address.operands
    return source if is_opcode(source, "call", "invoke") and source.type == cast.type else None


def remove_round_trips(draft: Draft) -> bool:
    for cast in filter(is_round_trip, list(draft.instructions())):
        old = cast.operands[0]
        assert isinstance(old, Instruction) and old.block is not None
        new = draft.make(
            cast.type, "phi", tuple(filter(None, (_pointer(e, cast) for e in old.operands))), cast
        )
        new.labels = old.labels
        draft.add_phi(old.block, new)
        draft.replace(cast, new)
    return draft.commit()
