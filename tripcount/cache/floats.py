"""Where floats are seen, or copied to or from. Only there can an integer be the bits of one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import permutations
from typing import TypeVar

from tripcount.cache.body import Body
from tripcount.cache.interface import actuals, is_memory
from tripcount.cache.rules import holds_floats, may_carry_floats, transfer_of
from tripcount.ir.model import Argument, Instruction, Metadata, Value

N = TypeVar("N")


def float_holders(body: Body, given: Iterable[Value]) -> set[Value]:
    """Return such objects, and such integers among the arguments and the results of calls and returns.

    `given` has those that the function's caller knows of.
    """
    roots, seen = body.aliasing.roots, list(given)
    copies: defaultdict[Value, list[Value]] = defaultdict(list)

    def join(groups: list[list[Value]]) -> None:
        for first, second in permutations(groups, 2):
            for each in first:
                copies[each] += second

    for each in body.control.instructions:
        if (callee := body.followed.get(each)) is not None:
            seen += [holder for port in callee.floats for holder in holders_at(body, each, port)]
            seen += filter(is_float_result, each.operands)
            for sources, targets in callee.flows:
                ends = [holder for port in (*sources, *targets) for holder in holders_at(body, each, port)]
                join([ends[:1], ends[1:]])
        elif (transfer := transfer_of(each)) is not None:
            places = [each.operands[n] for n in (transfer.source, transfer.target) if n is not None]
            groups = [list(roots(place)) for place in places]
            moved = each if transfer.value is None else each.operands[transfer.value]
            is_untyped = transfer.value is None and len(places) == 2  # memcpy may move anything
            if is_untyped or is_float_result(moved) or _is_tagged_float(each):
                seen += [root for group in groups for root in group]
            elif moved is not each:
                groups.append(_origins(body, moved))
            join(groups)
        elif each.opcode == "bitcast" and holds_floats(each.type):
            seen += _origins(body, each.operands[0])
        elif each.opcode == "ret" and each.operands:
            seen += [each] if is_float_result(each.operands[0]) else []
            join([[each], _origins(body, each.operands[0])])
    return closure(seen, copies)


def holders_at(body: Body, call: Instruction, port: Value) -> list[Value]:
    """Return what stands for a callee's port among the caller's holders."""
    if is_memory(port):
        return [root for pointer in actuals(call, port) for root in body.regions.of(pointer)]
    return [holder for value in actuals(call, port) for holder in _origins(body, value)]


def _origins(body: Body, value: Value) -> list[Value]:
    if not may_carry_floats(value.type):
        return []
    if isinstance(value, Instruction) and value.opcode == "load":
        return body.regions.of(value.operands[0])
    return [value] if isinstance(value, Argument) or value in body.followed or is_float_result(value) else []


def is_float_result(value: Value) -> bool:
    """Say whether a value is a float, or a float's bits as calling conventions pass them."""
    if isinstance(value, Instruction) and value.opcode == "bitcast":
        return holds_floats(value.type) or holds_floats(value.operands[0].type)
    return holds_floats(value.type)


def is_float(body: Body, value: Value) -> bool:
    """Say the same of a value that may be the result of a call which is not inlined."""
    callee = body.followed.get(value) if isinstance(value, Instruction) else None
    return is_float_result(value) if callee is None else callee.returns_float or holds_floats(value.type)


def _is_tagged_float(access: Instruction) -> bool:
    """Type-based alias metadata still says `double` when an optimiser has made the access an integer's."""
    tag = access.metadata.get("tbaa")
    accessed = tag.operands[1] if tag is not None and len(tag.operands) > 1 else None
    return isinstance(accessed, Metadata) and accessed.operands[:1] in (("double",), ("float",))


def closure(starts: Iterable[N], graph: Mapping[N, list[N]]) -> set[N]:
    found = set(starts)
    pending = list(found)
    while pending:
        for node in graph.get(pending.pop(), ()):
            if node not in found:
                found.add(node)
                pending.append(node)
    return found
