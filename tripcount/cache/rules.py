"""Derivative rules: where each operation's derivative goes, and which primal values it reads.

Where either the operand or the result will do (exp, sqrt, tanh, a quotient), the rule asks for the
result. That can be recomputed from the operands, so the cut is free to keep whichever is cheaper.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from tripcount.ir.model import Instruction, Opaque, Type, TypeKind
from tripcount.memory.calls import Calls


class Own(Enum):
    """What a rule may read besides operands, which are given by position."""

    RESULT = "result"
    CHOICE = "choice"  # one bit for each lane: the operand that won, or whether the sign flipped


Read = int | Own
Rule = Mapping[int, tuple[Read, ...]]  # for each operand that has a derivative, what that derivative reads


@dataclass(frozen=True, slots=True)
class Transfer:
    """An operation on memory. Positions are those of operands."""

    source: int | None = None  # the address that is read
    target: int | None = None  # the address that is written
    value: int | None = None  # what is stored, or what a masked load passes through
    extent: tuple[int, ...] = ()  # lengths and masks


def _each(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


_RESULT, _CHOICE = Own.RESULT, Own.CHOICE
_OPCODES: Mapping[str, Rule] = {
    **_each("fadd fsub insertvalue shufflevector", {0: (), 1: ()}),
    **_each("fneg fpext fptrunc bitcast freeze extractvalue", {0: ()}),
    "fmul": {0: (1,), 1: (0,)},
    "fdiv": {0: (1,), 1: (1, _RESULT)},
    "frem": {0: (), 1: (0, 1)},
    "select": {1: (0,), 2: (0,)},
    "extractelement": {0: (1,)},
    "insertelement": {0: (2,), 1: (2,)},
    # The bits of a float, handled as an integer: signs are flipped and halves are packed this way.
    **_each("and or xor", {0: (0, 1), 1: (0, 1)}),
    **_each("shl lshr", {0: (1,)}),
    **_each("trunc zext", {0: ()}),
}

_OF_OPERAND = """sin cos sinh cosh asin acos atan asinh acosh atanh log log2 log10 log1p erf erfc lgamma
    tgamma gamma sinpi cospi j0 j1 y0 y1 sincos sincospi frexp vector.reduce.fmax vector.reduce.fmin
    vector.reduce.fmaximum vector.reduce.fminimum"""
_STEPS = """floor ceil trunc round roundeven rint nearbyint lround llround lrint llrint logb ilogb is.fpclass
    fptosi fptoui fptosi.sat fptoui.sat sitofp uitofp fcmp fcmps isnan isinf finite signbit"""
_FUNCTIONS: Mapping[str, Rule] = {
    **{name: _OPCODES[name] for name in ("fadd", "fsub", "fmul", "fdiv", "frem", "fpext", "fptrunc")},
    **_each(_OF_OPERAND, {0: (0,)}),
    **_each("exp exp2 exp10 expm1 sqrt rsqrt cbrt tan tanh", {0: (_RESULT,)}),
    **_each("pow atan2 hypot", {0: (0, 1), 1: (0, 1)}),
    **_each("fmod remainder remquo", _OPCODES["frem"]),
    **_each("fma fmuladd", {0: (1,), 1: (0,), 2: ()}),
    **_each(
        "fmin fmax minnum maxnum minimum maximum minimumnum maximumnum fdim", {0: (_CHOICE,), 1: (_CHOICE,)}
    ),
    **_each("fabs copysign", {0: (_CHOICE,)}),
    **_each("ldexp scalbn", {0: (1,)}),
    **_each("canonicalize arithmetic.fence nextafter modf vector.reverse", {0: ()}),
    **_each("vector.reduce.fadd vector.insert vector.splice vector.interleave2", {0: (), 1: ()}),
    **_each("vector.extract vector.deinterleave2", {0: ()}),
    **_each("jn yn", {1: (0, 1)}),
    **_each(_STEPS, {}),
    "powi": {0: (0, 1)},
    "vector.reduce.fmul": {0: (0, 1), 1: (0, 1)},
}
_WRITES_RESULTS = frozenset(("sincos", "sincospi", "modf", "frexp", "remquo"))

# Prefixes and suffixes under which compilers and vector libraries offer the same functions.
_INTRINSIC = re.compile(
    r"llvm\.(?:experimental\.constrained\.)?(.+?)(?:\.(?:(?:nx)?v\d+)?(?:b?f|i|p|ppcf)\d+)*"
)
_LIBRARY = re.compile(
    r"(?:_ZGV[a-zA-Z][NM]\w+?_|__nv_(?:fast_)?|__ocml_|numba_|npy_|__)?(\w+?)(?:_finite|_f\d+)?"
)
_SVML = re.compile(r"__svml_(\w+?)(?:2|4|8|16|32)(?:_ha)?")

_INERT = re.compile(
    r"""llvm\.(assume|lifetime|dbg|invariant|prefetch|stack|experimental\.noalias|fake|donothing|sideeffect).*
    | NRT_(?!.*[Rr]ealloc).* | numba_rnd_.* | numba_get_\w+_random_state | numba_gil_.*
    | __kmpc_(for_static|dispatch|barrier|global).*
    | f?printf | f?puts | putchar | fflush | fwrite | s?rand | s?random | [dlms]rand48 | clock | time
    | omp_get_\w+ | memcmp | bcmp | strlen | strn?cmp
    | .*__rust_(de)?alloc(_zeroed)? | __cxa_(begin|end)_catch | _ZSt\d+__throw_.*""",
    re.VERBOSE,
)


def function_name(call: Instruction) -> str | None:
    """The mathematical function that a call computes, whatever the precision or vector width."""
    name = call.callee_name
    match = _INTRINSIC.fullmatch(name) or _SVML.fullmatch(name) or _LIBRARY.fullmatch(name)
    if match is None:
        return None
    stem = match[1]
    found = next(
        (each for each in (stem, stem.removesuffix("f"), stem.removesuffix("l")) if each in _FUNCTIONS), None
    )
    if found is None or not any(holds_floats(value.type) for value in (call, *call.operands)):
        return None
    reads = [read for position, reads in _FUNCTIONS[found].items() for read in (position, *reads)]
    if any(isinstance(read, int) and read >= len(call.operands) for read in reads):
        return None  # something else goes by the same name
    has_pointers = any(value.type.kind is TypeKind.POINTER for value in call.operands)
    return found if not has_pointers or found in _WRITES_RESULTS else None


def rule_of(instruction: Instruction) -> Rule | None:
    """None for memory operations, phis, and calls that have no rule."""
    if instruction.callee is None:
        return _OPCODES.get(instruction.opcode)
    name = function_name(instruction)
    return None if name is None else _FUNCTIONS[name]


def transfer_of(instruction: Instruction) -> Transfer | None:
    match instruction.opcode:
        case "load":
            return Transfer(source=0)
        case "store":
            return Transfer(target=1, value=0)
        case "atomicrmw" if instruction.predicate in ("fadd", "fsub", "xchg"):
            return Transfer(source=0, target=0, value=1)
    last = len(instruction.operands) - 1
    match instruction.callee_name.removeprefix("llvm.").split("."):
        case ["memcpy" | "memmove", *_] if last >= 2:
            return Transfer(source=1, target=0, extent=(2,))
        case ["memset", *_] if last >= 2:
            return Transfer(target=0, extent=(2,))
        case ["masked", "load" | "gather" | "expandload", *_]:
            return Transfer(source=0, value=last, extent=(last - 1,))
        case ["masked", "store" | "scatter" | "compressstore", *_]:
            return Transfer(target=1, value=0, extent=(last,))
    return None


def is_inert(call: Instruction) -> bool:
    """Whether a function is known to pass no derivative on, whatever it is handed."""
    return _INERT.fullmatch(call.callee_name) is not None


def is_repeatable(call: Instruction, calls: Calls) -> bool:
    """Whether a call has no effect, and gives the same result for the same arguments at any time."""
    if isinstance(call.callee, Opaque) or calls.has(call, "convergent"):
        return False
    if function_name(call) is not None and not calls.is_defined(call.callee_name):
        return all(operand.type.kind is not TypeKind.POINTER for operand in call.operands)
    callee = calls.callee(call)
    effects = (each.attributes.get("memory") for each in (call, callee) if each is not None)
    return not call.bundles and any(text in ("none", "errnomem: write") for text in effects)


def holds_floats(type: Type) -> bool:
    return type.kind is TypeKind.FLOAT or any(map(holds_floats, type.elements))


def may_carry_floats(type: Type) -> bool:
    """Compilers move floats about as integers of the same width."""
    if type.kind is TypeKind.INTEGER:
        return type.bits >= 16
    return type.kind is TypeKind.FLOAT or any(map(may_carry_floats, type.elements))
