"""Code that notices undefined behaviour, so that a run which has it is not blamed on a count.

A machine wraps where IR says poison. So each value that may be poison gets a shadow that says whether
it is. Shadows are not followed through memory or calls: there the run is only marked as doubtful.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from tripcount.ir.model import Instruction, TypeKind, Value
from tripcount.verify.listing import Listing

_SHIFTS = ("shl", "lshr", "ashr")
_DIVISIONS = ("udiv", "sdiv", "urem", "srem")
_PROMISES = frozenset({"nsw", "nuw", "exact", "disjoint", "nneg", "samesign"})
_STRICT = frozenset(
    {*_SHIFTS, *_DIVISIONS, "add", "sub", "mul", "and", "or", "xor", "icmp", "getelementptr", "extractvalue"}
    | {"zext", "sext", "trunc", "ptrtoint", "inttoptr"}
)
_PURE_INTRINSIC = re.compile(r"llvm\.(?:[su](?:min|max|add|sub|mul)|abs|ctpop|ctlz|cttz|expect)\.")
_FLAGS = re.compile(rf"(= \w+)(?: (?:{'|'.join(sorted(_PROMISES))}))+ ")

Report = Callable[[str, Instruction], str]  # the line that acts if this i1 is true at this instruction


def watch_for_poison(listing: Listing, undefined: Report, doubtful: Report) -> None:
    shadows = _Shadows(listing)
    for instruction in listing.function.instructions:
        shadows.define(instruction)
        code, operands = listing.before[instruction], instruction.operands
        fatal: list[str | None] = []
        match instruction.opcode:
            case "unreachable":
                fatal = ["true"]
            case "br" | "switch" | "load":
                fatal = [shadows.of(operand) for operand in operands[:1]]
            case "store":
                fatal = [shadows.of(operands[1])]
            case "call" if instruction.callee_name == "llvm.assume":
                fatal = [shadows.of(operands[0]), _test(listing, code, operands[0], "eq", 0)]
            case opcode if opcode in _DIVISIONS:
                fatal = [shadows.of(operands[1]), _test(listing, code, operands[1], "eq", 0)]
        code += [undefined(test, instruction) for test in fatal if test]
        if instruction.opcode in ("store", "call", "invoke") and not _passes_poison(instruction):
            code += [doubtful(test, instruction) for test in map(shadows.of, operands) if test]


def _test(listing: Listing, code: list[str], value: Value, predicate: str, limit: int) -> str | None:
    if value.type.kind is not TypeKind.INTEGER or (name := listing.spelling(value)) is None:
        return None
    return listing.add(code, f"icmp {predicate} {value.type} {name}, {limit}")


def _passes_poison(instruction: Instruction) -> bool:
    if instruction.type.kind is TypeKind.VECTOR:
        return False
    is_pure = instruction.opcode == "call" and _PURE_INTRINSIC.match(instruction.callee_name)
    return instruction.opcode in _STRICT or instruction.opcode in ("phi", "select") or bool(is_pure)


class _Shadows:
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
        return (
            instruction.type.kind is TypeKind.INTEGER
            and (instruction.opcode in _SHIFTS or not _PROMISES.isdisjoint(instruction.flags))
            and all(
                o.type.kind is TypeKind.INTEGER and self._listing.spelling(o) for o in instruction.operands
            )
        )

    def define(self, instruction: Instruction) -> None:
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
        listing, opcode, type = self._listing, instruction.opcode, instruction.operands[0].type
        a, b = (listing.spelling(instruction.operands[place]) for place in (0, -1))
        result = listing.spelling(instruction)

        def differs(undone: str) -> str:
            return listing.add(code, f"icmp ne {type} {listing.add(code, undone)}, {a}")

        if opcode in _SHIFTS:
            yield listing.add(code, f"icmp uge {type} {b}, {type.bits}")
        for flag in sorted(instruction.flags & _PROMISES):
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
