"""A `Draft` is a private copy of a function, which compiler passes may change.

A pass notes its edits, and `commit` applies them all in one sweep, so there are no use lists to keep.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from tripcount.cfg.flow import Flow
from tripcount.ir.model import (
    Block,
    CallSite,
    Function,
    Instruction,
    Integer,
    Module,
    Type,
    TypeKind,
    Value,
    integer_type,
)


def clone(old: Instruction) -> Instruction:
    # Several times faster than dataclasses.replace, and this is the hottest line of the package.
    return Instruction(
        old.type, old.opcode, old.operands, old.name, old.block, old.labels, old.flags, old.predicate,
        old.element, old.indices, old.callee, old.attributes, old.argument_attributes, old.bundles,
        old.metadata, old.location, old.text, old.alignment, old.fixed_parameters, old.sync_scope,
        old.failure_ordering, old.inrange, old.has_unwind_label,
    )  # fmt: skip


def substitute(instruction: Instruction, values: Mapping[Value, Value]) -> None:
    instruction.operands = tuple([values.get(operand, operand) for operand in instruction.operands])
    if instruction.callee is not None:
        instruction.callee = values.get(instruction.callee, instruction.callee)
    if instruction.bundles:
        instruction.bundles = tuple(
            (tag, tuple(values.get(value, value) for value in bundled))
            for tag, bundled in instruction.bundles
        )


def uses(instruction: Instruction) -> Iterable[Value]:
    if instruction.callee is None:
        return instruction.operands
    if not instruction.bundles:
        return (*instruction.operands, instruction.callee)
    bundled = (value for _, values in instruction.bundles for value in values)
    return (*instruction.operands, instruction.callee, *bundled)


def set_incoming(phi: Instruction, incoming: Iterable[tuple[str, Value]]) -> None:
    by_label = dict(incoming)
    phi.labels, phi.operands = tuple(by_label), tuple(by_label.values())


def incoming(phi: Instruction) -> Iterator[tuple[str, Value]]:
    return zip(phi.labels, phi.operands, strict=True)


_MOST_EQUALS = 12


@dataclass(frozen=True, slots=True)
class Skipped:
    """A call of a defined function that was not inlined."""

    reason: str
    through: tuple[CallSite, ...] = ()  # the inlined calls that brought it here, outermost first


CALLS_SETJMP = Skipped("its caller calls setjmp")
THROUGH_POINTER = Skipped("it was called through a pointer")


class Draft:
    def __init__(self, module: Module, source: Function) -> None:
        self.module = module
        self.layout = module.layout
        self.changed = False
        self.blocks: dict[str, Block] = {}
        self.originals: dict[Value, Instruction] = {}  # copies of the user's instructions
        self.equals: dict[Value, list[Instruction]] = {}  # to the user's instructions that they replaced
        self.skipped: dict[Instruction, Skipped] = {}
        self.continuations: set[str] = set()  # the blocks that inlined calls return to
        self.placeholders: list[Instruction] = []  # branches that keep an inlined invoke's unwind edge
        self.frames: list[Instruction] = []  # the allocas that inlined callees made once in each call
        self._taken = {value.name for value in source.arguments} | set(source.blocks)
        self._suffixes: defaultdict[str, int] = defaultdict(int)
        self._replaced: dict[Value, Value] = {}
        self._removed: set[Instruction] = set()
        self._before: defaultdict[Instruction, list[Instruction]] = defaultdict(list)
        self._after: defaultdict[Instruction, list[Instruction]] = defaultdict(list)
        self._phis: defaultdict[str, list[Instruction]] = defaultdict(list)
        copies = self._copy(source)
        self.source_names = {copies.get(value, value): name for value, name in source.source_names.items()}
        self.loop_locations = dict(source.loop_locations)
        self.function = replace(
            source, blocks=self.blocks, source_names=self.source_names, loop_locations=self.loop_locations
        )
        self.drop_unreachable_blocks()

    def _copy(self, source: Function) -> dict[Value, Value]:
        copies: dict[Value, Value] = {}
        for label, block in source.blocks.items():
            self.blocks[label] = Block(label, tuple(map(clone, block.instructions)), block.origin or label)
            for old, new in zip(block.instructions, self.blocks[label].instructions, strict=True):
                copies[old] = new
                self.originals[new] = old
                self._taken.add(old.name or "")
        for block in self.blocks.values():
            for instruction in block.instructions:
                substitute(instruction, copies)
        return copies

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.function)

    def graph_changed(self) -> None:
        self.__dict__.pop("flow", None)

    def instructions(self) -> Iterator[Instruction]:
        """Yield the instructions, with definitions before their uses except in phis."""
        for label in self.flow.order:
            yield from self.blocks[label].instructions

    def drop_unreachable_blocks(self) -> None:
        """Drop the unreachable blocks, and the inputs of phis along edges that are gone."""
        self.graph_changed()
        predecessors = self.flow.predecessors
        for label in list(self.blocks):
            if label not in predecessors:
                del self.blocks[label]
                continue
            sources = frozenset(predecessors[label])
            for phi in self.blocks[label].phis:
                if not sources.issuperset(phi.labels):
                    set_incoming(phi, (pair for pair in incoming(phi) if pair[0] in sources))

    def unique(self, hint: str) -> str:
        """Return a name for a value or a block that nothing else in the function has."""
        name = hint
        while name in self._taken:
            self._suffixes[hint] += 1
            name = f"{hint}.{self._suffixes[hint]}"
        self._taken.add(name)
        return name

    def make(self, type: Type, opcode: str, operands: tuple[Value, ...], like: Instruction) -> Instruction:
        """Make an instruction that does part of the work of `like`. It is not in any block yet.

        An access claims no alignment, since that of its type may be more than `like` had.
        """
        name = None if type.kind is TypeKind.VOID else self.unique(f"{like.name or 'copy'}.{opcode}")
        made = Instruction(type, opcode, operands, name, like.block, location=like.location, text=like.text)
        made.alignment = int(opcode in ("load", "store"))
        return made

    def displaced(self, pointer: Value, offset: int, like: Instruction, out: list[Instruction]) -> Value:
        """Return `pointer` plus `offset` bytes, and append to `out` whatever computes it."""
        if not offset:
            return pointer
        index = Integer(integer_type(self.layout.index_bits(pointer.type.address_space)), offset)
        out.append(self.make(pointer.type, "getelementptr", (pointer, index), like))
        out[-1].element = integer_type(8)
        return out[-1]

    def before(self, anchor: Instruction) -> list[Instruction]:
        """Return the instructions to be put before `anchor`, which must be in a block already."""
        return self._before[anchor]

    def after(self, anchor: Instruction) -> list[Instruction]:
        return self._after[anchor]

    def add_phi(self, label: str, phi: Instruction) -> None:
        phi.block = label
        self._phis[label].append(phi)

    def remove(self, instruction: Instruction) -> None:
        self._removed.add(instruction)

    def replace(self, old: Instruction, new: Value) -> None:
        """Remove `old`, and make its users use `new`."""
        self._replaced[old] = new
        self._removed.add(old)

    def resolve(self, value: Value) -> Value:
        """Return what `value` will be once the edits so far are committed."""
        replaced = self._replaced
        if value not in replaced:
            return value
        chain = []
        while value in replaced:
            chain.append(value)
            value = replaced[value]
        for link in chain:
            replaced[link] = value
        return value

    def resolve_operands(self, instruction: Instruction) -> None:
        if self._replaced and not self._replaced.keys().isdisjoint(instruction.operands):
            instruction.operands = tuple(map(self.resolve, instruction.operands))

    def commit(self) -> bool:
        """Apply the edits, and say whether there were any."""
        if not (self._removed or self._before or self._after or self._phis):
            return False
        for old in list(self._replaced):
            self._inherit(old, self.resolve(old))
        untouched = self._replaced.keys().isdisjoint
        for block in self.blocks.values():
            block.instructions = tuple(self._edited(block))
            for instruction in block.instructions:
                instruction.block = block.label
                if not untouched(uses(instruction)):
                    substitute(instruction, self._replaced)
        for edits in (self._replaced, self._removed, self._before, self._after, self._phis):
            edits.clear()
        self.changed = True
        return True

    def _edited(self, block: Block) -> list[Instruction]:
        result = list(self._phis.get(block.label, ()))
        before, after, removed = self._before, self._after, self._removed
        for instruction in block.instructions:
            if instruction in before:
                result += before[instruction]
            if instruction not in removed:
                result.append(instruction)
            if instruction in after:
                result += after[instruction]
        return result

    def _inherit(self, old: Value, new: Value) -> None:
        """Give `new` the source name of `old`, and the user's instructions that `old` equals."""
        if not isinstance(new, Instruction) or new.block is None or new in self.originals:
            return
        users = [self.originals[old]] if old in self.originals else self.equals.get(old, [])
        if users and len(known := self.equals.setdefault(new, [])) < _MOST_EQUALS:
            known += users
        if old in self.originals and old in self.source_names:
            self.source_names[new] = self.source_names[old]
