"""The reverse of the operations that have no formula, since they move lanes about or combine them."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from tripcount.cache.rules import holds_floats
from tripcount.gradients.code import Code, constant, mangled, zero
from tripcount.gradients.formulas import PRODUCT, SUM
from tripcount.ir.model import Aggregate, Instruction, Integer, Type, Value, Zero
from tripcount.ops.operation import Read

_EXTREMES = tuple(f"vector.reduce.{name}" for name in ("fmin", "fmax", "fminimum", "fmaximum"))


def share(
    code: Code, name: str, user: Instruction, position: int, adjoint: Value, read: Callable[[Read], Value]
) -> Value | None:
    """Return what the operand at `position` gets of an adjoint, or None if there is no rule."""
    type = user.operands[position].type
    member = user.type if name == "extractvalue" else type
    # The type of the floats in a struct's integers is not followed, so such bits cannot go in or out.
    if type.scalable or (name in ("extractvalue", "insertvalue") and not holds_floats(member)):
        return None
    match name, position:
        case "bitcast", _:
            return code.cast("bitcast", adjoint, type)
        case "extractvalue", _:
            return code.insert(zero(type), adjoint, *user.indices)
        case "insertvalue", 0:
            return code.insert(adjoint, zero(user.operands[1].type), *user.indices)
        case "insertvalue", 1:
            return code.extract(adjoint, *user.indices)
        case "extractelement", _:
            return code.add(type, "insertelement", zero(type), adjoint, read(1))
        case "insertelement", 0:
            return code.add(type, "insertelement", adjoint, zero(type.elements[0]), read(2))
        case "insertelement", 1:
            return code.add(type, "extractelement", adjoint, read(2))
        case "shufflevector", _:
            return _unshuffled(code, user, position, adjoint)
        case "vector.reverse", _:
            return code.external(f"llvm.vector.reverse.{mangled(type)}", type, adjoint)
        case "vector.reduce.fadd", _:
            return _vector(code, type, [adjoint] * type.count) if position else adjoint
        case "vector.reduce.fmul", _:
            factors = [read(0), *_lanes(code, read(1))]
            shares = [
                reduce(lambda a, b: code.op("fmul", a, b, *PRODUCT), factors[:n] + factors[n + 1 :], adjoint)
                for n in (range(1, len(factors)) if position else [0])
            ]
            return _vector(code, type, shares) if position else shares[0]
    return _to_winner(code, user, adjoint, read(0)) if name in _EXTREMES else None


def _lanes(code: Code, vector: Value) -> list[Value]:
    return [
        code.add(vector.type.elements[0], "extractelement", vector, constant(n))
        for n in range(vector.type.count)
    ]


def _vector(code: Code, type: Type, lanes: list[Value]) -> Value:
    result = zero(type)
    for n, lane in enumerate(lanes):
        result = code.add(type, "insertelement", result, lane, constant(n))
    return result


def _picks(shuffle: Instruction) -> dict[int, int]:
    """Return the lane of the two operands that each lane of the result takes."""
    mask = shuffle.operands[2]
    if not isinstance(mask, Aggregate):
        return dict.fromkeys(range(mask.type.count), 0) if isinstance(mask, Zero) else {}
    return {n: pick.value for n, pick in enumerate(mask.elements) if isinstance(pick, Integer)}


def repeats_a_lane(user: Instruction, position: int) -> bool:
    if user.opcode != "shufflevector":
        return False
    own = [pick for pick in _picks(user).values() if pick // user.operands[0].type.count == position]
    return len(set(own)) < len(own)


def _unshuffled(code: Code, shuffle: Instruction, position: int, adjoint: Value) -> Value:
    type, lanes = shuffle.operands[position].type, _lanes(code, adjoint)
    shares: dict[int, Value] = {}
    for place, pick in _picks(shuffle).items():
        if pick // type.count == position:
            n, lane = pick % type.count, lanes[place]
            shares[n] = code.op("fadd", shares[n], lane, *SUM) if n in shares else lane
    return _vector(code, type, [shares.get(n) or zero(type.elements[0]) for n in range(type.count)])


def _to_winner(code: Code, reduction: Instruction, adjoint: Value, vector: Value) -> Value:
    """Give the adjoint to the first lane that equals the result."""
    result, nothing, shares = code.copy(reduction, [vector], metadata={}), zero(adjoint.type), []
    for lane in _lanes(code, vector):
        wins = code.compare("oeq", lane, result)
        shares.append(code.select(wins, adjoint, nothing))
        adjoint = code.select(wins, nothing, adjoint)
    return _vector(code, vector.type, shares)
