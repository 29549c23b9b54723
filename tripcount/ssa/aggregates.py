"""This module forwards each `extractvalue` to its scalar, splitting phis, selects and loads on the way."""

from __future__ import annotations

from tripcount.ir.model import Aggregate, Bytes, Instruction, Integer, Type, Undefined, Value, Zero
from tripcount.memory.addresses import is_aggregate, is_opcode, is_plain, member_at
from tripcount.memory.constants import zero_of
from tripcount.ssa.draft import Draft

Path = tuple[int, ...]

# What is true of a whole load is true of its parts, unless it is about the loaded type.
_METADATA_OF_PARTS = ("invariant.load", "alias.scope", "noalias")


def forward_members(draft: Draft) -> bool:
    return _Forwarder(draft).run()


def can_be_forwarded(instruction: Instruction) -> bool:
    if instruction.opcode != "extractvalue" or is_aggregate(instruction.type):
        return False
    source = instruction.operands[0]
    if is_opcode(source, "insertvalue", "extractvalue", "phi", "select"):
        return True
    return isinstance(source, Aggregate | Zero | Undefined | Bytes) or _is_plain_load(source)


def _is_plain_load(value: Value) -> bool:
    return isinstance(value, Instruction) and value.opcode == "load" and is_plain(value)


class _Forwarder:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._members: dict[tuple[Value, Path], Value] = {}
        self._unfinished: list[tuple[Instruction, Instruction, Path]] = []

    def run(self) -> bool:
        draft = self._draft
        extracts = [each for each in draft.instructions() if each.opcode == "extractvalue"]
        for extract in extracts:
            if can_be_forwarded(extract) and not self._is_stuck(extract.operands[0]):
                draft.replace(extract, self._member(extract.operands[0], extract.indices, extract))
        while self._unfinished:
            part, whole, path = self._unfinished.pop()
            shared = 1 if whole.opcode == "select" else 0
            arms = (self._member(arm, path, part) for arm in whole.operands[shared:])
            part.operands = (*whole.operands[:shared], *arms)
        return draft.commit()

    def _member(self, whole: Value, path: Path, like: Instruction) -> Value:
        visited = []
        while path and (whole, path) not in self._members:
            visited.append((whole, path))
            inner = _one_step(whole, path)
            if inner is None:
                self._members[whole, path] = self._new_member(whole, path, like)
            else:
                whole, path = inner
        value = self._members[whole, path] if path else whole
        self._members.update(dict.fromkeys(visited, value))
        return value

    def _new_member(self, whole: Value, path: Path, like: Instruction) -> Value:
        """Compute the member at `path` right where `whole` is made, so that all its users share one value."""
        draft, type = self._draft, like.type
        match whole:
            case Zero():
                return zero_of(type)
            case Undefined():
                return Undefined(type)
            case Bytes(data=data):
                return Integer(type, data[path[0]])
            case Instruction(opcode="phi" | "select") if not self._is_stuck(whole):
                part = draft.make(type, whole.opcode, (), whole)
                part.labels = whole.labels
                draft.after(whole).append(part)
                self._unfinished.append((part, whole, path))
                return part
            case Instruction() if _is_plain_load(whole) and (
                found := member_at(whole.type, path, draft.layout)
            ):
                return self._partial_load(whole, *found)
        part = draft.make(type, "extractvalue", (whole,), like)
        part.indices = path
        self._place_after(whole).append(part)
        return part

    def _partial_load(self, load: Instruction, type: Type, offset: int) -> Value:
        out = self._draft.after(load)
        part = self._draft.make(
            type, "load", (self._draft.displaced(load.operands[0], offset, load, out),), load
        )
        part.metadata = {kind: node for kind, node in load.metadata.items() if kind in _METADATA_OF_PARTS}
        out.append(part)
        return part

    def _is_stuck(self, value: Value) -> bool:
        """Say whether an aggregate cannot be split. There is no room between an invoke and its phi."""
        if not isinstance(value, Instruction):
            return False
        if value.opcode == "load":
            return self._draft.layout.store_size(value.type) is None
        return value.opcode == "phi" and any(
            isinstance(arm, Instruction) and arm.opcode in ("invoke", "callbr") and arm.block == label
            for arm, label in zip(value.operands, value.labels, strict=True)
        )

    def _place_after(self, value: Value) -> list[Instruction]:
        draft = self._draft
        if not isinstance(value, Instruction) or value.block is None:
            label = draft.flow.entry
        elif value.opcode in ("invoke", "callbr"):
            label = value.labels[0]
        elif value.opcode == "phi":
            label = value.block
        else:
            return draft.after(value)
        body = (each for each in draft.blocks[label].instructions if each.opcode not in ("phi", "landingpad"))
        return draft.before(next(body))


def _one_step(whole: Value, path: Path) -> tuple[Value, Path] | None:
    """Return an operand of `whole` that has the member at `path`, and the member's path in it."""
    match whole:
        case Aggregate(elements=elements):
            return elements[path[0]], path[1:]
        case Instruction(opcode="extractvalue", operands=(outer,)):
            return outer, whole.indices + path
        case Instruction(opcode="insertvalue", operands=(rest, inserted)):
            depth = len(whole.indices)
            return (inserted, path[depth:]) if path[:depth] == whole.indices else (rest, path)
    return None
