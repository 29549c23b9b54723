"""This module finds what a callee that is not inlined leaves in an integer that it is given by address.

    void pad(char *image, int *width, int border) { for (...) ...; *width += 2 * border; }

The callee must store there exactly once on every way to a return, and use the pointer for nothing but loads
and that store. Then the loads that feed the store see what was there before the call.
"""

from __future__ import annotations

from collections.abc import Callable

from tripcount.arith.budget import Breadth
from tripcount.arith.terms import ONE
from tripcount.cfg.flow import Flow
from tripcount.ir.model import Argument, Function, Instruction, Integer, Type, Value
from tripcount.memory.addresses import is_plain
from tripcount.memory.alias import Aliasing
from tripcount.scev.bits import Bits
from tripcount.scev.operations import Operations

_ARITHMETIC = frozenset(("add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "sext", "zext", "trunc"))


def left_by(
    call: Instruction,
    load: Instruction,
    aliasing: Aliasing,
    value: Callable[[Value], Bits],
    before: Callable[[], Bits],
) -> Bits | None:
    """Return what `load` would find just after `call`. `before` gives what it would find just before."""
    local = load.operands[0]
    if not load.type.is_scalar or local not in call.operands or not aliasing.is_hidden_from(call, local):
        return None
    handed = [n for n, operand in enumerate(call.operands) if local in aliasing.roots(operand)]
    if len(handed) != 1 or (body := aliasing.body_of(call)) is None:
        return None
    parameter = body.arguments[handed[0]]
    if "byval" in parameter.attributes or "byval" in aliasing.calls.of_argument(call, handed[0]):
        return None
    if (store := _sole_store(body, parameter, load.type, aliasing)) is None:
        return None
    if not _is_formula(store.operands[0], parameter, call):
        return None

    def in_caller(each: Value) -> Bits:
        if not isinstance(each, Instruction):
            return value(call.operands[each.position] if isinstance(each, Argument) else each)
        result = before() if each.opcode == "load" else operations.apply(each)
        if result is None:
            raise _NoFormulaError
        return result

    operations = Operations(aliasing.module.layout, in_caller, lambda: ONE)  # no formula asks for vscale
    try:
        return in_caller(store.operands[0])
    except _NoFormulaError:
        return None


class _NoFormulaError(Exception):
    pass


def _sole_store(body: Function, parameter: Argument, type: Type, aliasing: Aliasing) -> Instruction | None:
    """Return the store through `parameter` that a call which returns runs once, if only loads use it too."""
    stores = []
    for each in body.instructions:
        bundled = [operand for _, operands in each.bundles for operand in operands]
        if each.callee is not None and aliasing.calls.returns_twice(each):
            return None
        if parameter not in (*each.operands, *bundled, each.callee):
            continue
        if each.opcode not in ("load", "store") or not is_plain(each):
            return None
        accessed = each if each.opcode == "load" else each.operands[0]
        if accessed is parameter or accessed.type != type:
            return None
        stores += [each] if each.opcode == "store" else []
    if len(stores) != 1:
        return None
    flow, block = Flow(body), stores[0].block or ""
    returns = [label for label in flow.order if body.blocks[label].terminator.opcode == "ret"]
    is_once = block in flow.position and not flow.in_cycle(block)
    return stores[0] if is_once and all(flow.dominates(block, label) for label in returns) else None


def _is_formula(stored: Value, parameter: Argument, call: Instruction) -> bool:
    """Say whether a little arithmetic makes `stored` from constants, arguments and loads of `parameter`."""
    parts = [stored]
    for part in parts:
        if len(parts) > Breadth.MANY or not part.type.is_scalar:
            return False
        if isinstance(part, Argument):
            if call.operands[part.position].type != part.type or "byval" in part.attributes:
                return False
        elif isinstance(part, Instruction) and part.opcode in _ARITHMETIC:
            parts += part.operands
        elif isinstance(part, Instruction):
            if part.opcode != "load" or part.operands[0] is not parameter:
                return False
        elif not isinstance(part, Integer):
            return False
    return True
