"""Operations that pick, rearrange or reinterpret values, and reductions of vectors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from tripcount.ops import floats, integers, libm
from tripcount.ops.operation import Operation, Site, partials, pure
from tripcount.ops.values import Concrete, filled, pack, unpack


def _select(at: Site, condition: Concrete, a: Concrete, b: Concrete) -> Concrete:
    if isinstance(condition, tuple):
        return tuple(
            None if test is None else (q, p)[test] for test, p, q in zip(condition, a, b, strict=True)
        )
    return filled(at.instruction.type, lambda _: None) if condition is None else (b, a)[condition]


def _freeze(at: Site, value: Concrete) -> Concrete:
    """Any value may take the place of poison, and here it is zero."""
    return unpack(at.instruction.type, pack(at.instruction.type, value)[0])


def _bitcast(at: Site, value: Concrete) -> Concrete:
    cast, big_endian = at.instruction, at.layout.big_endian
    return unpack(cast.type, *pack(cast.operands[0].type, value, big_endian), big_endian)


def _inserted(whole: Concrete, part: Concrete, path: Sequence[int]) -> Concrete:
    if not path:
        return part
    return (*whole[: path[0]], _inserted(whole[path[0]], part, path[1:]), *whole[path[0] + 1 :])


def _extract_value(at: Site, whole: Concrete) -> Concrete:
    return reduce(lambda outer, index: outer[index], at.instruction.indices, whole)


def _lane(_: Site, vector: Concrete, index: int | None) -> Concrete:
    return None if index is None or index >= len(vector) else vector[index]


def _insert_lane(_: Site, vector: Concrete, item: Concrete, index: int | None) -> Concrete:
    return (
        (None,) * len(vector) if index is None or index >= len(vector) else _inserted(vector, item, [index])
    )


def _shuffle(at: Site, a: Concrete, b: Concrete, mask: Concrete) -> Concrete:
    return tuple(_lane(at, a + b, index) for index in mask)


def _move(name: str, value: Any, derivative: Any, **facts: Any) -> Operation:
    usual = {"elementwise": False, "sees_poison": True, "propagates_poison": False}
    return pure(name, value, derivative=derivative, **usual | facts)


def _reduction(name: str, step: Operation, derivative: Any = None) -> Operation:
    """Fold the lanes in order with `step`, beginning with the start value if there is one."""

    def value(at: Site, *operands: Concrete) -> Concrete:
        assert step.value is not None
        items = (*operands[:-1], *operands[-1])
        return None if None in items else reduce(partial(step.value, at), items)

    return _move(f"llvm.vector.reduce.{name}", value, derivative, exact=step.exact)


_ONE, _BOTH = partials(()), partials((), ())
OPCODES = (
    _move("select", _select, partials(None, "a", "1 - a")),
    _move("freeze", _freeze, partials("1"), exact=False),
    _move("bitcast", _bitcast, _ONE, propagates_poison=True),
    _move("extractvalue", _extract_value, _ONE, propagates_poison=True),
    _move("insertvalue", lambda at, whole, part: _inserted(whole, part, at.instruction.indices), _BOTH),
    _move("extractelement", _lane, partials((1,)), creates_poison=True),
    _move("insertelement", _insert_lane, partials((2,), (2,)), creates_poison=True),
    _move("shufflevector", _shuffle, _BOTH, creates_poison=True),
)

_STEPS = {each.name.removeprefix("llvm."): each for each in (*integers.OPCODES, *integers.INTRINSICS)}
_STEPS |= {each.name: each for each in floats.OPCODES}
_EXTREMES = {"fmin": "minnum", "fmax": "maxnum", "fminimum": "minimum", "fmaximum": "maximum"}
INTRINSICS = (
    *(_reduction(name, _STEPS[name]) for name in ("add", "mul", "and", "or", "xor")),
    *(_reduction(name, _STEPS[name]) for name in ("smin", "smax", "umin", "umax")),
    *(_reduction(name, libm.FUNCTIONS[step], partials((0,))) for name, step in _EXTREMES.items()),
    _reduction("fadd", _STEPS["fadd"], _BOTH),
    _reduction("fmul", _STEPS["fmul"], partials((0, 1), (0, 1))),
    _move("llvm.vector.reverse", lambda _, vector: vector[::-1], _ONE),
    _move("llvm.vector.deinterleave2", lambda _, vector: (vector[::2], vector[1::2]), _ONE),
    _move("llvm.vector.interleave2", lambda _, a, b: sum(zip(a, b, strict=True), ()), _BOTH),
    _move("llvm.vector.extract", None, _ONE, creates_poison=True),
    _move("llvm.vector.insert", None, _BOTH, creates_poison=True),
    *(_move(f"llvm.vector.splice.{side}", None, _BOTH, creates_poison=True) for side in ("left", "right")),
)
