"""The vector-predicated intrinsics. A lane is on if its mask bit is set and it is below the length."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tripcount.ops import aggregates, floats, integers, libm
from tripcount.ops.operation import MemoryEffects, Operation, Partial, Site, each, partials
from tripcount.ops.values import Concrete

_PLAIN = {
    operation.name.removeprefix("llvm."): operation
    # The opcodes come last, since `vp.trunc` is the cast of an integer and not `llvm.trunc`.
    for group in (
        integers.INTRINSICS,
        libm.INTRINSICS,
        aggregates.INTRINSICS,
        integers.OPCODES,
        floats.OPCODES,
    )
    for operation in group
}
_BY_OPERANDS = (
    """fneg fabs sqrt ceil floor rint nearbyint round roundeven lrint llrint fpext fptrunc fptosi fptoui
    sitofp uitofp trunc zext sext ctpop bswap bitreverse""",
    """fadd fsub fmul fdiv frem copysign minnum maxnum minimum maximum add sub mul and or xor shl lshr ashr
    smin smax umin umax abs ctlz cttz sadd.sat ssub.sat uadd.sat usub.sat""",
    "fma fmuladd fshl fshr",
)
_PURE = replace(_PLAIN["vector.reverse"], value=None, exact=False, creates_poison=True, speculatable=False)


def is_on(lane: int, mask: Concrete, length: int) -> bool:
    return lane < length and bool(mask[lane])


def _lanewise(name: str, count: int) -> Operation:
    """A lane that is off is poison, so no derivative passes through it."""
    plain = _PLAIN[name]

    def value(at: Site, *operands: Concrete) -> Concrete:
        assert plain.value is not None
        *inputs, mask, length = operands
        lanes = ([v[n] if isinstance(v, tuple) else v for v in inputs] for n in range(len(mask)))
        return tuple(
            plain.value(at, *lane) if is_on(n, mask, length) and None not in lane else None
            for n, lane in enumerate(lanes)
        )

    return replace(
        _PURE,
        name=f"llvm.vp.{name}",
        value=value if plain.value else None,
        derivative=plain.derivative,
        choice=plain.choice,
        lanes=(count, count + 1),
    )


def _reductions() -> Iterator[Operation]:
    """Each takes a start value, a vector, a mask and a length."""
    reads: dict[str, tuple[int, ...]] = {"fadd": ()}
    reads |= dict.fromkeys(("fmul", "fmin", "fmax", "fminimum", "fmaximum"), (0, 1))
    for name in (*reads, "add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"):
        derivative = dict.fromkeys((0, 1), Partial(reads[name])) if name in reads else None
        value = _sum if name == "fadd" else None
        yield replace(_PURE, name=f"llvm.vp.reduce.{name}", value=value, derivative=derivative, lanes=(2, 3))


def _sum(at: Site, start: Concrete, vector: Concrete, mask: Concrete, length: int) -> Concrete:
    plain = _PLAIN["vector.reduce.fadd"].value
    assert plain is not None
    return plain(at, start, tuple(item for n, item in enumerate(vector) if is_on(n, mask, length)))


def _merge(_: Site, mask: Concrete, a: Concrete, b: Concrete, length: int) -> Concrete:
    """Past the length, `vp.select` gives poison, of which the second operand is one reading."""
    return tuple(a[n] if is_on(n, mask, length) else b[n] for n in range(len(mask)))


def _load(lanes: tuple[int, ...]) -> MemoryEffects:
    return MemoryEffects(reads=(0,), lanes=lanes, moves=True)


def _store(lanes: tuple[int, ...]) -> MemoryEffects:
    return MemoryEffects(writes=(1,), lanes=lanes, moves=True, data=0)


INTRINSICS = (
    *(_lanewise(name, count) for count, names in enumerate(_BY_OPERANDS, 1) for name in names.split()),
    *_reductions(),
    *(replace(_PURE, name=f"llvm.vp.{name}", derivative=None) for name in ("sdiv", "udiv", "srem", "urem")),
    *(replace(_PURE, name=f"llvm.vp.{name}", derivative={}) for name in ("fcmp", "icmp", "is.fpclass")),
    *(
        replace(_PURE, name=f"llvm.vp.{name}", value=_merge, derivative=partials(None, (), ()), lanes=(0, 3))
        for name in ("select", "merge")
    ),
    replace(_PURE, name="llvm.experimental.vp.reverse", lanes=(1, 2)),
    replace(_PURE, name="llvm.experimental.vp.splice", derivative=partials((), ()), lanes=(2, 3, 4, 5)),
    *each("llvm.vp.load llvm.vp.gather", memory=_load((1, 2))),
    *each("llvm.vp.store llvm.vp.scatter", memory=_store((2, 3))),
    Operation("llvm.experimental.vp.strided.load", memory=_load((1, 2, 3))),
    Operation("llvm.experimental.vp.strided.store", memory=_store((2, 3, 4))),
    replace(_PURE, name="llvm.stepvector", derivative={}),
)
