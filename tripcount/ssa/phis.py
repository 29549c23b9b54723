"""This module removes phis that can only ever have one value."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable
from functools import cache

from tripcount.ir.model import Instruction, Integer, Undefined, Value
from tripcount.ssa.draft import Draft

_SWEEPS = 8


def remove_trivial_phis(draft: Draft) -> bool:
    phis = [phi for label in draft.flow.order for phi in draft.blocks[label].phis]
    _one_at_a_time(draft, phis)
    _in_webs(draft, [phi for phi in phis if draft.resolve(phi) is phi])
    return draft.commit()


def is_trivial(phi: Instruction) -> bool:
    return len({_identity(value) for value in phi.operands if value is not phi}) == 1


def _identity(value: Value) -> Value | int:
    """Return a key for comparing a phi's inputs. They have one type, but equal constants may be distinct."""
    return value.value if isinstance(value, Integer) else value


def _one_at_a_time(draft: Draft, phis: list[Instruction]) -> None:
    users: defaultdict[Value, list[Instruction]] = defaultdict(list)
    for phi in phis:
        for operand in dict.fromkeys(phi.operands):
            users[operand].append(phi)
    freezes = cache(lambda: any(each.opcode == "freeze" for each in draft.instructions()))
    pending, queued = deque(phis), set(phis)
    while pending:
        phi = pending.popleft()
        queued.remove(phi)
        if draft.resolve(phi) is phi and (value := _only_value(draft, phi, freezes)) is not None:
            draft.replace(phi, value)
            affected = [user for user in dict.fromkeys(users.pop(phi, ())) if draft.resolve(user) is user]
            users[value] += affected
            pending.extend(user for user in affected if user not in queued)
            queued.update(affected)


def _only_value(draft: Draft, phi: Instruction, freezes: Callable[[], bool]) -> Value | None:
    only, undefined = None, False
    for operand in map(draft.resolve, phi.operands):
        if isinstance(operand, Undefined):
            undefined = True
        elif operand is not phi:
            if only is not None and _identity(only) != _identity(operand):
                return None
            only = operand
    if only is None:
        return Undefined(phi.type)
    return only if not undefined or _can_stand_for_undef(draft, only, phi, freezes) else None


def _can_stand_for_undef(draft: Draft, value: Value, phi: Instruction, freezes: Callable[[], bool]) -> bool:
    """Say whether `value` may replace undef in `phi`.

    To branch on an unset variable is undefined unless it is frozen, so it may hold any existing value.
    """
    if phi in draft.originals or phi.block is None or freezes():
        return False
    if not isinstance(value, Instruction) or value.block is None:
        return True
    if value.opcode in ("invoke", "callbr"):
        return False
    return value.block != phi.block and draft.flow.dominates(value.block, phi.block)


def _in_webs(draft: Draft, phis: list[Instruction]) -> None:
    """Remove cycles of phis that only pass one value among themselves, by assuming so until refuted."""
    assumed: dict[Value, Value | None] = dict.fromkeys(phis)
    for _ in range(_SWEEPS):
        settled = True
        for phi in phis:
            if assumed[phi] is phi:
                continue
            inputs = (assumed.get(operand, operand) for operand in map(draft.resolve, phi.operands))
            distinct = {_identity(value): value for value in inputs if value is not None}
            value = phi if len(distinct) > 1 else next(iter(distinct.values()), None)
            settled &= value is assumed[phi]
            assumed[phi] = value
        if settled:
            for phi in phis:
                if (value := assumed[phi]) is not None and value is not phi:
                    draft.replace(phi, value)
            return
