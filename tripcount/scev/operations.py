"""This module gives the expression of an instruction that depends only on its operands."""

from __future__ import annotations

from collections.abc import Callable

from tripcount.arith.fold import choose, ge, lt, mod, select
from tripcount.arith.terms import ZERO, Cond, Term
from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Instruction, Integer, Type, TypeKind, Undefined, Value
from tripcount.memory.addresses import member
from tripcount.ops.julia import LAST_OF_RANGE
from tripcount.ops.kernels import POWER
from tripcount.ops.table import operation_of
from tripcount.scev import bits, vectors
from tripcount.scev.bits import Bits
from tripcount.scev.cofactors import difference

_MOST_MONOMIALS = 36
_BINARY = {
    **dict.fromkeys(("add", "sub", "mul"), bits.ring),
    **dict.fromkeys(("udiv", "sdiv", "urem", "srem"), bits.divide),
    **dict.fromkeys(("shl", "lshr", "ashr"), bits.shift),
    **dict.fromkeys(("and", "or", "xor"), bits.bitwise),
}


class Operations:
    def __init__(
        self, layout: DataLayout, operand: Callable[[Value], Bits], vscale: Callable[[], Term]
    ) -> None:
        self._layout, self._operand, self._vscale = layout, operand, vscale

    def apply(self, instruction: Instruction) -> Bits | None:
        """Return the result of a scalar instruction, or None if it is not understood."""
        opcode, operands, flags = instruction.opcode, instruction.operands, instruction.flags
        if opcode == "extractvalue":
            return self._extract(instruction)
        if opcode == "call":
            return self._intrinsic(instruction)
        if opcode == "extractelement":
            return vectors.active_lane(instruction, self._operand)
        if not all(operand.type.is_scalar for operand in operands):
            return None
        value, width = self._operand, instruction.type.bits
        match opcode:
            case "mul" if (
                len(value(operands[0]).term.parts) * len(value(operands[1]).term.parts) > _MOST_MONOMIALS
            ):
                return None
            case "sub" if gap := difference(value(operands[0]).term, value(operands[1]).term):
                return bits.make(width, gap)
            case _ if opcode in _BINARY:
                return _BINARY[opcode](opcode, value(operands[0]), value(operands[1]), flags)
            case "icmp" if (type := operands[0].type).kind is TypeKind.POINTER and (
                self._layout.index_bits(type.address_space) != type.bits
            ):
                return None  # it compares only the address bits
            case "icmp":
                return bits.from_truth(self._compare(instruction))
            case "zext" | "sext" | "trunc":
                return bits.resize(opcode, value(operands[0]), width, flags)
            case "ptrtoint" | "inttoptr" | "bitcast":
                return bits.resize("zext", value(operands[0]), width)
            case "ptrtoaddr" if operands[0].type.bits == width:
                return value(operands[0])
            case "select":
                arms = [arm for arm in operands[1:] if not isinstance(arm, Undefined)] or [operands[1]]
                if len(arms) == 1:  # undef may be given the other arm's value, but not its poison
                    return value(arms[0]).without_promises()
                return bits.select(value(operands[0]).truth, *map(value, arms))
            case "getelementptr":
                return self._address(instruction)
        return None

    def _compare(self, test: Instruction) -> Cond:
        left, right = test.operands
        value = self._operand
        if isinstance(left, Instruction) and left.opcode == "xor":
            if test.predicate == "slt" and isinstance(right, Integer) and right.value == 0:
                # (a ^ b) < 0 says that the signs differ.
                a, b = (lt(value(operand).signed) for operand in left.operands)
                return choose(a, ~b, b)
            if test.predicate in ("eq", "ne"):
                # (a ^ b) == c is a == (b ^ c). The operand made beside the test is the likely counter.
                near, far = sorted(
                    left.operands, key=lambda operand: getattr(operand, "block", None) != test.block
                )
                return bits.compare(
                    test.predicate, value(near), bits.bitwise("xor", value(far), value(right))
                )
        if test.predicate in ("eq", "ne") and (gap := difference(value(left).term, value(right).term)):
            return bits.compare(test.predicate, bits.make(left.type.bits, gap), bits.make(left.type.bits, 0))
        return bits.compare(test.predicate, value(left), value(right), test.flags)

    def _extract(self, instruction: Instruction) -> Bits | None:
        source = instruction.operands[0]
        if not isinstance(source, Instruction) or not (name := intrinsic_name(source)).endswith(
            ".with.overflow"
        ):
            return None
        a, b = map(self._operand, source.operands)
        if instruction.indices == (0,):
            return bits.ring(name[1:4], a, b)
        return bits.from_truth(bits.overflows(name[1:4], name[0] == "s", a, b))

    def _intrinsic(self, call: Instruction) -> Bits | None:
        operands, value = call.operands, self._operand
        for operand, attributes in zip(operands, call.argument_attributes, strict=False):
            if "returned" in attributes and operand.type == call.type:
                return value(operand)
        if (operation := operation_of(call)) is not None and operation.is_identity:
            return value(operands[0])
        if operation is not None and operation.name == POWER:
            base = value(operands[0]).signed.value or 0
            return bits.power(base, value(operands[1])) if base >= 2 else None
        if operation is not None and operation.name == LAST_OF_RANGE:
            return _last_of_range(*map(value, operands[-3:]))
        match intrinsic_name(call):
            case "sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat" as name:
                return bits.saturate(name[1:4], name[0] == "s", *map(value, operands))
            case "smin" | "smax" | "umin" | "umax" as name:
                return bits.extreme(name, *map(value, operands))
            case "scmp" | "ucmp" as name:
                return bits.three_way(name == "scmp", value(operands[0]), value(operands[1]), call.type.bits)
            case "abs":
                return bits.absolute(value(operands[0]), value(operands[1]).term is not ZERO)
            case "ctlz":
                return bits.leading_zeros(value(operands[0]))
            case "cttz":
                return bits.trailing_zeros(value(operands[0]))
            case "vscale":
                return bits.from_reading(call.type.bits, self._vscale(), False)
            case "riscv.vsetvlimax" if lanes := vectors.most_lanes(call, self._vscale):
                return bits.from_reading(call.type.bits, lanes, False)
            case "loop.decrement.reg":
                return bits.ring("sub", value(operands[0]), value(operands[1]))
        return None

    def _size(self, element: Type) -> Term | None:
        if (size := self._layout.alloc_size(element)) is not None:
            return Term(size)
        unit = self._layout.scalable_size(element)
        return None if unit is None else self._vscale() * unit

    def _address(self, instruction: Instruction) -> Bits | None:
        pointer, *indices = instruction.operands
        width, element = pointer.type.bits, instruction.element
        if element is None or self._layout.index_bits(pointer.type.address_space) != width:
            return None
        steps: list[tuple[Bits, Term]] = []
        for place, index in enumerate(indices):
            if place and element.kind is TypeKind.STRUCT:
                if not isinstance(index, Integer) or self._layout.alloc_size(element) is None:
                    return None
                steps.append((bits.make(width, 1), Term(self._layout.field_offset(element, index.value))))
                element = element.elements[index.value]
                continue
            if place and element.kind is TypeKind.VECTOR and member(element, 0, self._layout) is None:
                return None  # its lanes are packed more tightly than an array's items
            element = element.elements[0] if place else element
            if (size := self._size(element)) is None:
                return None
            steps.append((bits.resize("sext", self._operand(index), width), size))
        base = self._operand(pointer)
        wrapping = sum((index.term * size for index, size in steps), base.term)
        if instruction.flags.isdisjoint(("inbounds", "nusw", "nuw")):
            return bits.make(width, wrapping)
        signed = not instruction.flags.isdisjoint(("inbounds", "nusw"))
        exact = sum((index.read(signed) * size for index, size in steps), base.unsigned)
        return bits.make(width, wrapping, unsigned=exact)


def _last_of_range(start: Bits, step: Bits, stop: Bits) -> Bits | None:
    """A run-time step is left to a symbol, since its formula would defeat the solvers."""
    if not (stride := step.signed.value):
        return None
    first, end, sign = start.signed, stop.signed, 1 if stride > 0 else -1
    last = select(ge((end - first) * sign), end - mod((end - first) * sign, abs(stride)) * sign, first - sign)
    return bits.from_reading(start.width, last, signed=True)


def intrinsic_name(call: Instruction) -> str:
    """Return the name that the table gives an intrinsic, without "llvm.", or "" for anything else."""
    operation = operation_of(call)
    return operation.name.removeprefix("llvm.") if operation and operation.is_intrinsic else ""
