"""Adds code that notices undefined behaviour, so that a run which has it is not blamed on a count.

The processor wraps where the IR gives poison. So each scalar that may be poison gets a shadow, an i1 that
says whether it is. Shadows are not followed through memory or calls: poison that goes there only marks the
run as doubtful.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from tripcount.ir.model import Instruction, TypeKind, Value
from tripcount.ops.operation import INTEGER_FLAGS
from tripcount.ops.table import operation_of
from tripcount.verify.listing import Listing

_SHIFTS = ("shl", "lshr", "ashr")
_FLAGS = re.compile(rf"(= \w+)(?: (?:{'|'.join(sorted(INTEGER_FLAGS))}))+ ")

# Takes the name of an i1 and an instruction, and gives the line of IR that reports it if the i1 is true.
Report = Callable[[str, Instruction], str]


def watch_for_poison(listing: Listing, undefined: Report, doubtful: Report) -> None:
    shadows = _Shadows(listing)
    for instruction in listing.function.instructions:
        shadows.define(instruction)
        code, operands = listing.before[instruction], instruction.operands
        fatal: list[str | None] = ["true"] if instruction.opcode == "unreachable" else []
        if operands and (operation := operation_of(instruction)) is not None:
            fatal += [shadows.of(operands[position]) for position in operation.undefined_if_poison]
            fatal += [_is_zero(listing, code, operands[position]) for position in operation.undefined_if_zero]
        code += [undefined(test, instruction) for test in fatal if test]
        if instruction.opcode in ("store", "call", "invoke") and not _passes_poison(instruction):
            code += [doubtful(test, instruction) for test in map(shadows.of, operands) if test]


def _is_zero(listing: Listing, code: list[str], value: Value) -> str | None:
    if value.type.kind is not TypeKind.INTEGER or (name := listing.spelling(value)) is None:
        return None
    return listing.add(code, f"icmp eq {value.type} {name}, 0")


def _passes_poison(instruction: Instruction) -> bool:
    if instruction.type.kind is TypeKind.VECTOR or (operation := operation_of(instruction)) is None:
        return False
    return operation.propagates_poison or instruction.opcode in ("phi", "select")


class _Shadows:
    """Names a shadow for each instruction that can create poison, and for each that it can spread to."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        users: dict[Value, list[Instruction]] = defaultdict(list)
        for instruction in filter(_passes_poison, listing.function.instructions):
            for operand in instruction.operands:
                users[operand].append(instruction)
        pending = [each for each in listing.function.instructions if self._makes_poison(each)]
        self._names: dict[Value, str] = {}
        while pending:
            if (instruction := pending.pop()) not in self._names:
                self._names[instruction] = listing.fresh()
                pending += users[instruction]

    def of(self, value: Value) -> str | None:
        return self._names.get(value)

    def _makes_poison(self, instruction: Instruction) -> bool:
        """Say whether an instruction can create poison in one of the ways that `_broken_promises` tests."""
        return (
            instruction.type.kind is TypeKind.INTEGER
            and (instruction.opcode in _SHIFTS or not INTEGER_FLAGS.isdisjoint(instruction.flags))
            and all(
                o.type.kind is TypeKind.INTEGER and self._listing.spelling(o) for o in instruction.operands
            )
        )

    def define(self, instruction: Instruction) -> None:
        """Add the code that computes an instruction's shadow, if it has one."""
        if (name := self.of(instruction)) is None:
            return
        listing, code = self._listing, self._listing.after[instruction]
        causes = [self.of(operand) or "false" for operand in instruction.operands]
        if instruction.opcode == "phi":
            pairs = zip(causes, map(listing.label, instruction.labels), strict=True)
            incoming = ", ".join(f"[{cause}, {label}]" for cause, label in pairs)
            listing.phis[instruction.block or ""].append(f"{name} = phi i1 {incoming}")
            return
        if instruction.opcode == "select":
            condition = listing.spelling(instruction.operands[0]) or "false"
            causes[1:] = [listing.add(code, f"select i1 {condition}, i1 {causes[1]}, i1 {causes[2]}")]
        if self._makes_poison(instruction):
            # The code generator must not fold the checks on the strength of the flags that they check.
            listing.lines[instruction] = _FLAGS.sub(r"\1 ", listing.lines[instruction], count=1)
            causes += self._broken_promises(instruction, code)
        result = "false"
        for cause in causes:
            result = result if cause == "false" else listing.add(code, f"or i1 {result}, {cause}")
        code.append(f"{name} = or i1 {result}, false")

    def _broken_promises(self, instruction: Instruction, code: list[str]) -> Iterator[str]:
        """Yield an i1 for each flag, and for the amount of a shift, that is true if it makes poison."""
        listing, opcode, type = self._listing, instruction.opcode, instruction.operands[0].type
        a, b = (listing.spelling(instruction.operands[place]) for place in (0, -1))
        result = listing.spelling(instruction)

        def differs(undone: str) -> str:
            return listing.add(code, f"icmp ne {type} {listing.add(code, undone)}, {a}")

        if opcode in _SHIFTS:
            yield listing.add(code, f"icmp uge {type} {b}, {type.bits}")
        for flag in sorted(instruction.flags & INTEGER_FLAGS):
            match flag, opcode:
                case "nsw" | "nuw", "shl":
                    yield differs(f"{'ashr' if flag == 'nsw' else 'lshr'} {type} {result}, {b}")
                case "nsw" | "nuw", "trunc":
                    yield differs(
                        f"{'sext' if flag == 'nsw' else 'zext'} {instruction.type} {result} to {type}"
                    )
                case "nsw" | "nuw", _:
                    callee = f"@llvm.{flag[1]}{opcode}.with.overflow.{type}"
                    pair = listing.add(code, f"call {{{type}, i1}} {callee}({type} {a}, {type} {b})")
                    yield listing.add(code, f"extractvalue {{{type}, i1}} {pair}, 1")
                case "exact", _:
                    yield differs(f"{'shl' if opcode in _SHIFTS else 'mul'} {type} {result}, {b}")
                case "disjoint", _:
                    yield listing.add(code, f"icmp ne {type} {listing.add(code, f'and {type} {a}, {b}')}, 0")
                case "nneg", _:
                    yield listing.add(code, f"icmp slt {type} {a}, 0")
                case "samesign", _:
                    yield listing.add(code, f"icmp slt {type} {listing.add(code, f'xor {type} {a}, {b}')}, 0")
