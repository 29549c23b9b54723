"""A demand says which values an SSA value must have: "this one is 0 or -2, and that one is true".

Demands are necessary conditions, so forgetting one is always sound. They speak of each value's latest
execution. A demand on a comparison, cast or select is passed on to its operands at once: an operand
dominates its user, so it cannot have run again since without the user running again too.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from tripcount.cfg.intervals import Intervals
from tripcount.ir.model import Argument, Instruction, Integer, Value

_DEPTH = 6  # operands that one demand is passed through
_SPANS = 8
_BLAMED = 4
_SWAPPED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}

TRUE = Intervals.points(1, [1])
FALSE = Intervals.points(1, [0])


@dataclass(frozen=True, slots=True)
class Demand:
    allowed: Intervals
    blamed: tuple[Instruction, ...]  # the terminators that make the demand, nearest first


Demands = Mapping[Value, Demand]  # all of them hold; None stands for demands that cannot be met


def both(a: Demands | None, b: Demands | None) -> Demands | None:
    if a is None or b is None:
        return None
    if not a or not b:
        return a or b
    result = dict(a)
    for value, demand in b.items():
        if value in result:
            allowed = result[value].allowed & demand.allowed
            if not allowed:
                return None
            demand = _merged(allowed, result[value], demand)
        result[value] = demand
    return result


def either(a: Demands | None, b: Demands | None) -> Demands | None:
    if a is None or b is None:
        return b if a is None else a
    result = {}
    for value, demand in a.items():
        if value in b:
            merged = _merged(demand.allowed | b[value].allowed, demand, b[value])
            if not merged.allowed.is_everything:
                result[value] = merged
    return result


def same(a: Demands, b: Demands) -> bool:
    return len(a) == len(b) and all(value in b and b[value].allowed == a[value].allowed for value in a)


def _merged(allowed: Intervals, a: Demand, b: Demand) -> Demand:
    return Demand(allowed.coarsened(_SPANS), tuple(dict.fromkeys(a.blamed + b.blamed))[:_BLAMED])


def demand(
    value: Value, allowed: Intervals, blamed: tuple[Instruction, ...], depth: int = _DEPTH
) -> Demands | None:
    """Return what follows from `value` being in `allowed`."""
    if not allowed:
        return None
    if isinstance(value, Integer):
        return {} if value.value in allowed else None
    if allowed.is_everything or (isinstance(value, Instruction) and value.block is None):
        return {}
    own = {value: Demand(allowed.coarsened(_SPANS), blamed)}
    if not isinstance(value, Instruction):
        return own if isinstance(value, Argument) else {}  # undef may be anything, each time anew
    if not depth:
        return own
    if operand := _through_one_operand(value, allowed):
        passed = demand(*operand, blamed, depth - 1)
        return both(own, passed) if value.opcode == "trunc" else passed
    return both(own, _through_choice(value, allowed, blamed, depth - 1))


def _through_one_operand(value: Instruction, allowed: Intervals) -> tuple[Value, Intervals] | None:
    match value.opcode, value.operands:
        case "zext", (source,):
            return source, allowed.before_zext(source.type.bits)
        case "sext", (source,):
            return source, allowed.before_sext(source.type.bits)
        case "trunc", (source,):
            return source, allowed.before_trunc(source.type.bits)
        case ("xor", (source, Integer(value=1)) | (Integer(value=1), source)) if allowed.bits == 1:
            return source, ~allowed
        case "icmp", (source, Integer(value=limit)):
            predicate = value.predicate
        case "icmp", (Integer(value=limit), source):
            order = _SWAPPED.get(value.predicate[1:])
            predicate = value.predicate[0] + order if order else value.predicate
        case "call", (source, _) if value.callee_name.startswith("llvm.expect."):
            return source, allowed
        case _:
            return None
    passing = Intervals.comparing(predicate, source.type.bits, limit)
    return source, passing if 1 in allowed else ~passing


def _through_choice(
    value: Instruction, allowed: Intervals, blamed: tuple[Instruction, ...], depth: int
) -> Demands | None:
    match value.opcode, value.operands:
        case "select", (condition, if_true, if_false):
            return either(
                both(demand(condition, TRUE, blamed, depth), demand(if_true, allowed, blamed, depth)),
                both(demand(condition, FALSE, blamed, depth), demand(if_false, allowed, blamed, depth)),
            )
        case "and" | "or", (left, right) if allowed.bits == 1:
            combine = both if (value.opcode == "and") == (1 in allowed) else either
            return combine(demand(left, allowed, blamed, depth), demand(right, allowed, blamed, depth))
        case "or", (left, right) if allowed.spans == ((0, 1),):
            return both(demand(left, allowed, blamed, depth), demand(right, allowed, blamed, depth))
    return {}


def tests_of(terminator: Instruction) -> Mapping[str, Demands]:
    """Map each target of `terminator` to what a branch there implies.

    An edge that cannot be taken implies nothing. It is dead code, and calling it doomed would tell the user
    that the loop fails there.
    """
    match terminator.opcode, terminator.labels:
        case "br", (if_true, if_false) if if_true != if_false:
            taken = {if_true: TRUE, if_false: FALSE}
        case "switch", _:
            taken = _cases(terminator)
        case _:
            return {}
    tested = terminator.operands[0]
    return {label: demand(tested, allowed, (terminator,)) or {} for label, allowed in taken.items()}


def _cases(switch: Instruction) -> dict[str, Intervals]:
    bits, default = switch.operands[0].type.bits, switch.labels[0]
    values: dict[str, list[int]] = {}
    for case, label in zip(switch.operands[1:], switch.labels[1:], strict=True):
        if isinstance(case, Integer) and label != default:
            values.setdefault(label, []).append(case.value)
    taken = {label: Intervals.points(bits, cases) for label, cases in values.items()}
    taken[default] = ~Intervals.points(bits, (case for cases in values.values() for case in cases))
    return taken
