"""This module finds the instructions of a nest that its branches depend on, and that are linear."""

from __future__ import annotations

from collections.abc import Callable

from tripcount.arith.fold import maximum, minimum
from tripcount.cfg.flow import Flow, NaturalLoop
from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Instruction, Integer, TypeKind, Undefined, Value
from tripcount.memory.addresses import is_opcode
from tripcount.scev.operations import intrinsic_name

_ARITHMETIC = ("phi", "select", "add", "sub", "mul", "sext", "zext", "trunc", "sdiv", "udiv")
EXTREMES = {"smin": minimum, "umin": minimum, "smax": maximum, "umax": maximum}
_LOGIC = ("phi", "select", "and", "or", "xor")
_UNSIGNED = ("zext", "lshr", "udiv", "umin", "umax", "ult", "ule", "ugt", "uge")


class Slice:
    """A number that depends on data is left out. A test of data is left out too, but not its users."""

    def __init__(self, flow: Flow, nest: NaturalLoop, layout: DataLayout) -> None:
        self._nest, self._layout = nest, layout
        start = flow.position[nest.header]
        self.order = flow.order[start : start + len(nest.blocks)]
        self._blocks = [flow.function.blocks[label] for label in self.order]
        kept = self._reached(self._is_linear)

        def is_known(value: Value) -> bool:
            is_given = self.is_given(value) and not isinstance(value, Undefined)
            return is_given or value in kept or is_test(value)

        while lost := [each for each in kept if not all(map(is_known, operands_of(each)))]:
            kept.difference_update(lost)
        kept = self._reached(kept.__contains__)
        self.instructions = [each for block in self._blocks for each in block.instructions if each in kept]

    def is_given(self, value: Value) -> bool:
        """Say whether a value is there before the nest."""
        return not isinstance(value, Instruction) or value.block not in self._nest.blocks

    def stride(self, address: Instruction) -> int:
        """Return the bytes for each step of the only index of a getelementptr, or else 0."""
        space, layout = address.type.address_space, self._layout
        is_plain = len(address.operands) == 2 and layout.index_bits(space) == layout.pointer_bits(space)
        return layout.alloc_size(address.element) or 0 if is_plain and address.element else 0

    def _reached(self, is_followed: Callable[[Instruction], bool]) -> set[Instruction]:
        terminators = (block.terminator for block in self._blocks)
        pending = [test for each in terminators if each.opcode == "br" for test in each.operands]
        found: set[Instruction] = set()
        while pending:
            value = pending.pop()
            is_new = value not in found and not self.is_given(value)
            if isinstance(value, Instruction) and is_new and is_followed(value):
                found.add(value)
                pending += operands_of(value)
        return found

    def _is_linear(self, user: Instruction) -> bool:
        operands = operands_of(user)
        if not user.type.is_scalar or not all(each.type.is_scalar for each in operands):
            return False
        if user.opcode == "icmp":
            is_address = operands[0].type.kind is TypeKind.POINTER
            return not is_test(operands[0]) and not (is_address and user.predicate.startswith("s"))
        if is_test(user):
            return user.opcode in _LOGIC
        last = operands[-1].signed if operands and isinstance(operands[-1], Integer) else None
        match user.opcode:
            case "getelementptr":
                return not user.flags.isdisjoint(("inbounds", "nusw")) and self.stride(user) > 0
            case "shl" | "lshr" | "ashr":
                return last is not None and 0 <= last < user.type.bits - 1
            case "xor":
                return last == -1
            case "or":
                return "disjoint" in user.flags
        return user.opcode in _ARITHMETIC or intrinsic_name(user) in EXTREMES


def operands_of(user: Instruction) -> list[Value]:
    """The addresses in a difference are read without their casts, if those keep every bit."""
    casts = [each for each in user.operands if isinstance(each, Instruction) and is_opcode(each, "ptrtoint")]
    addresses = [each.operands[0] for each in casts if each.type.bits == each.operands[0].type.bits]
    if user.opcode == "sub" and len(addresses) == 2:
        return addresses
    return list(user.operands)


def is_test(value: Value) -> bool:
    return value.type.kind is TypeKind.INTEGER and value.type.bits == 1


def is_unsigned(user: Instruction) -> bool:
    """Say whether an instruction may read its operands otherwise than as signed numbers."""
    first = user.operands[0]
    if first.type.kind is TypeKind.POINTER or is_test(first) or "nneg" in user.flags:
        return False
    return not {user.opcode, user.predicate, intrinsic_name(user)}.isdisjoint(_UNSIGNED)
