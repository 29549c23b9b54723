"""This module sizes accesses whose extent is no operand: arrays of the BLAS, and scalable vectors."""

from __future__ import annotations

from functools import partial

from tripcount.arith.fold import maximum
from tripcount.arith.simplify import prune
from tripcount.arith.terms import Term
from tripcount.ir.model import Instruction, Value
from tripcount.ops.routines import Binding, Shape
from tripcount.scev import ScalarEvolution

_CONTIGUOUS = ("llvm.masked.load.", "llvm.masked.store.", "llvm.vp.load.", "llvm.vp.store.")


class _Unknown(Exception):
    """An integer that is passed by address has no term."""


def shape_at(scev: ScalarEvolution, call: Instruction, binding: Binding, name: str) -> Shape | None:
    """Return the shape of a routine's parameter at one execution of a call."""

    def number(name: str) -> Term:
        if (found := number_at(scev, call, binding, name)) is None:
            raise _Unknown
        return found

    try:
        shape = binding.shape(name, number)
    except _Unknown:
        return None
    return Shape(
        *map(
            partial(prune, facts=scev.guards.at(call.block or "")), (shape.lines, shape.length, shape.stride)
        )
    )


def number_at(scev: ScalarEvolution, call: Instruction, binding: Binding, name: str) -> Term | None:
    """Return the signed value of an integer or a flag that a routine is handed."""
    operand, block = call.operands[binding.positions[name]], call.block or ""
    if name not in binding.in_memory:
        return scev.value_at(operand, block).signed
    load = Instruction(binding.in_memory[name], "load", (operand,), block=call.block)
    load.text, load.location = call.text, call.location
    found = scev.values.contents.before(call, load, scev.values(operand).term)
    return None if found is None else scev.evolution.close(found.signed, block)


def varying_size(scev: ScalarEvolution, user: Instruction, pointer: Value) -> Term | None:
    """Return the most bytes from a pointer that such an access covers."""
    aliasing = scev.values.aliasing
    if (binding := aliasing.calls.binding(user)) is None:
        if user.opcode not in ("load", "store") and not user.callee_name.startswith(_CONTIGUOUS):
            return None
        if pointer is not user.operands[0 if user.type.text != "void" else 1]:
            return None
        type, layout = (user if user.type.elements else user.operands[0]).type, aliasing.module.layout
        if (unit := layout.scalable_size(type)) is not None:
            return scev.values.vscale() * unit
        return None if (size := layout.store_size(type)) is None else Term(size)
    sizes = []
    for name, type in binding.in_memory.items():
        if user.operands[binding.positions[name]] is pointer:
            if (shape := shape_at(scev, user, binding, name)) is None:
                return None
            sizes.append(shape.span * (binding.halves(name) * type.bits // 8))
    return maximum(*sizes) if sizes else None
