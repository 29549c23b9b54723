"""This module copies callees into a draft.

A block with an inlined call is cut in two, and the first part keeps the label:

    a:      ...  br label %f.entry
    f.entry: ...                       ; origin a, calls (f,)
    a.after: %result = phi ...         ; origin a

An inlined invoke starts with `br i1 true, label %f.entry, label %unwind`, so that the user's unwind
edge has an image even if nothing in the callee can throw.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tripcount.cfg.flow import Edge
from tripcount.cfg.returns import Returns, has_attribute
from tripcount.ir.demangle import demangle
from tripcount.ir.model import (
    VOID,
    Argument,
    Block,
    CallSite,
    Function,
    Global,
    Instruction,
    Integer,
    Location,
    Type,
    TypeKind,
    Value,
    integer_type,
)
from tripcount.ops.table import operation_of
from tripcount.ssa.draft import Draft, Skipped, clone, incoming, set_incoming, substitute

# Scopes are promises about one call of the callee. Copied into a loop, they would be about all of them.
_SCOPED = ("alias.scope", "noalias")
_SCOPE_DECLARATION = "llvm.experimental.noalias.scope.decl"
INLINED = " ; in "  # an instruction's text has the callee's names, so it says whose they are


@dataclass(frozen=True, slots=True)
class Body:
    """A callee, ready to be copied."""

    function: Function
    skipped: Mapping[Instruction, Skipped]
    copied: Mapping[int, Type]  # the types of its byval arguments, by position


def inline_calls(draft: Draft, returns: Returns, bodies: Mapping[Instruction, Body]) -> None:
    """Inline each call in `draft` for which `bodies` has a callee."""
    images: dict[Edge, list[str]] = {}
    blocks: list[Block] = []
    for block in draft.blocks.values():
        label, targets = block.label, block.terminator.labels
        parts, throwers = _expand(draft, returns, block, bodies)
        blocks += parts
        last = parts[-1].label
        if last != label:
            images |= {(label, target): [last] for target in targets}
            if label in draft.loop_locations:
                draft.loop_locations[last] = draft.loop_locations.pop(label)
        if throwers:
            images[label, targets[1]] = throwers
    _redirect_phis(list(draft.blocks.values()), images)
    draft.blocks.clear()
    draft.blocks.update((block.label, block) for block in blocks)
    draft.commit()
    draft.drop_unreachable_blocks()


def is_fixed_alloca(instruction: Instruction) -> bool:
    return instruction.opcode == "alloca" and all(isinstance(each, Integer) for each in instruction.operands)


def hoist_frames(draft: Draft) -> None:
    """Move the callees' allocas that promotion has left to the entry, so that no loop grows the stack."""
    entry, frames = draft.blocks[draft.flow.entry], set(draft.frames)
    for each in draft.instructions() if frames else ():
        if each in frames and each.block != entry.label:
            draft.remove(each)
            draft.before(entry.instructions[0]).append(each)
    draft.commit()


def _expand(
    draft: Draft, returns: Returns, block: Block, bodies: Mapping[Instruction, Body]
) -> tuple[list[Block], list[str]]:
    """Return the blocks that replace `block`, and those that unwind if it ended in an inlined invoke."""
    parts, throwers = [block], []
    pending: list[Instruction] = []
    for call in block.instructions:
        if call not in bodies:
            pending.append(call)
            continue
        copy = _Copy(draft, returns, call, bodies[call], block.origin)
        pending += copy.prologue
        if call.opcode == "call" and len(copy.blocks) == 1:
            *straight, ret = copy.blocks[0].instructions
            pending += straight
            draft.replace(call, ret.operands[0]) if ret.operands else draft.remove(call)
            continue
        branch = _jump(copy.blocks[0].label, call)
        if call.opcode == "invoke":
            branch.operands, branch.labels = (Integer(integer_type(1), 1),), (*branch.labels, call.labels[1])
            draft.placeholders.append(branch)
            throwers = [parts[-1].label, *copy.unwind_to(call.labels[1])]
        parts[-1].instructions = (*pending, branch)
        after = Block(draft.unique(f"{block.label}.after"), origin=block.origin)
        pending = copy.return_to(after.label)
        if call.opcode == "invoke":
            pending.append(_jump(call.labels[0], call))
        parts += [*copy.blocks, after]
        draft.continuations.add(after.label)
    parts[-1].instructions = tuple(pending)
    return parts, throwers


def _jump(label: str, like: Instruction) -> Instruction:
    return Instruction(VOID, "br", labels=(label,), location=like.location, text=like.text)


def _redirect_phis(blocks: list[Block], images: Mapping[Edge, list[str]]) -> None:
    for block in blocks:
        for phi in block.phis:
            pairs = incoming(phi)
            set_incoming(
                phi, [(new, v) for old, v in pairs for new in images.get((old, block.label), (old,))]
            )


class _Copy:
    """The blocks of one callee, renamed, for one call."""

    def __init__(self, draft: Draft, returns: Returns, call: Instruction, body: Body, origin: str) -> None:
        self._draft, self._returns, self._call, self._callee = draft, returns, call, body.function
        self._locations: dict[int, Location] = {}
        self._remark = INLINED + demangle(self._callee.name)
        self.prologue: list[Instruction] = []
        self._values: dict[Value, Value] = {
            argument: self._by_value(argument, actual, body.copied[position])
            if position in body.copied
            else actual
            for position, (argument, actual) in enumerate(
                zip(self._callee.arguments, call.operands, strict=True)
            )
        }
        self._labels = {label: draft.unique(f"{label}.i") for label in self._callee.blocks}
        site = CallSite(self._callee.name, draft.originals[call])
        self.blocks = [self._block(block, site, origin) for block in self._callee.blocks.values()]
        for block in self.blocks:
            for instruction in block.instructions:
                substitute(instruction, self._values)
        draft.frames += [each for each in self.blocks[0].instructions if is_fixed_alloca(each)]
        self._carry_over(body, site)

    def _by_value(self, formal: Argument, pointer: Value, type: Type) -> Value:
        draft = self._draft
        local = draft.make(pointer.type, "alloca", (), self._call)
        local.element, local.alignment = type, int(formal.attributes.get("align", 0))
        draft.frames.append(local)
        size = Integer(integer_type(64), draft.layout.alloc_size(type) or 0)
        copy = draft.make(VOID, "call", (local, pointer, size, Integer(integer_type(1), 0)), self._call)
        copy.callee, copy.argument_attributes = Global(pointer.type, "llvm.memcpy.p0.p0.i64"), ({},) * 4
        self.prologue += [local, copy]
        return local

    def _block(self, block: Block, site: CallSite, origin: str) -> Block:
        kept = tuple(
            self._instruction(old) for old in block.instructions if old.callee_name != _SCOPE_DECLARATION
        )
        return Block(
            self._labels[block.label], kept, origin, (site, *block.calls), block.callee_label or block.origin
        )

    def _instruction(self, old: Instruction) -> Instruction:
        new = self._values[old] = clone(old)
        if old.name is not None:
            new.name = self._draft.unique(f"{old.name}.i")
        if old.labels:
            new.labels = tuple(self._labels[label] for label in old.labels)
        if any(kind in old.metadata for kind in _SCOPED):
            new.metadata = {kind: node for kind, node in old.metadata.items() if kind not in _SCOPED}
        if INLINED not in old.text:
            new.text += self._remark
        new.location = self._inlined(old.location)
        return new

    def _inlined(self, location: Location | None) -> Location | None:
        """Return `location`, with the call at the end of its chain."""
        chain = []
        while location is not None and id(location) not in self._locations:
            chain.append(location)
            location = location.inlined_at
        result = self._call.location if location is None else self._locations[id(location)]
        for link in reversed(chain):
            result = self._locations[id(link)] = replace(link, inlined_at=result)
        return result

    def _carry_over(self, body: Body, site: CallSite) -> None:
        draft = self._draft
        draft.function.personality = draft.function.personality or self._callee.personality
        for value, name in self._callee.source_names.items():
            if isinstance(value, Instruction) and value in self._values:
                draft.source_names[self._values[value]] = name
        for call, skipped in body.skipped.items():
            if isinstance(copy := self._values.get(call), Instruction):
                draft.skipped[copy] = Skipped(skipped.reason, (site, *skipped.through))
        for latch, start in self._callee.loop_locations.items():
            if latch in self._labels:
                draft.loop_locations[self._labels[latch]] = self._inlined(start) or start

    def return_to(self, label: str) -> list[Instruction]:
        """Turn each `ret` into a jump to `label`, and return what that block must start with."""
        results = []
        for block in self.blocks:
            ret = block.terminator
            if ret.opcode == "ret":
                results += [(block.label, value) for value in ret.operands]
                ret.opcode, ret.operands, ret.labels = "br", (), (label,)
        if self._call.type.kind is TypeKind.VOID:
            self._draft.remove(self._call)
            return []
        phi = self._draft.make(self._call.type, "phi", (), self._call)
        set_incoming(phi, results)
        self._draft.replace(self._call, phi)
        return [phi]

    def unwind_to(self, handler: str) -> list[str]:
        """Send whatever the callee throws to `handler`, and return the blocks that now lead there."""
        if "nounwind" in self._callee.attributes:
            return []
        blocks: list[Block] = []
        images: dict[Edge, list[str]] = {}
        for block in self.blocks:
            targets = block.terminator.labels
            blocks += self._cut_after_throwing_calls(block, handler)
            last = blocks[-1]
            if last is not block:
                images |= {(block.label, target): [last.label] for target in targets}
                if block.label in self._draft.loop_locations:
                    self._draft.loop_locations[last.label] = self._draft.loop_locations.pop(block.label)
            if last.terminator.opcode == "resume":
                last.terminator.opcode, last.terminator.operands, last.terminator.labels = (
                    "br",
                    (),
                    (handler,),
                )
        _redirect_phis(self.blocks, images)
        self.blocks = blocks
        return [block.label for block in blocks if handler in block.terminator.labels]

    def _cut_after_throwing_calls(self, block: Block, handler: str) -> list[Block]:
        parts = [block]
        pending: list[Instruction] = []
        for instruction in block.instructions:
            pending.append(instruction)
            if instruction.opcode == "call" and self._may_throw(instruction):
                rest = replace(block, label=self._draft.unique(block.label))
                instruction.opcode, instruction.labels = "invoke", (rest.label, handler)
                parts[-1].instructions, pending = tuple(pending), []
                parts.append(rest)
        parts[-1].instructions = tuple(pending)
        return parts

    def _may_throw(self, call: Instruction) -> bool:
        operation = operation_of(call)  # an intrinsic that was made here may have no declaration
        is_known = operation is not None and operation.is_intrinsic
        return not is_known and not has_attribute(self._returns.module, call, "nounwind")
