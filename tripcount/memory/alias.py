"""Alias analysis answers one question: may this instruction overwrite what that load reads?

Every answer is about any execution of the one against any execution of the other in one call of the
function. So an offset from a pointer that changes between iterations proves nothing, and neither does
a promise that is renewed in each iteration.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property, partial
from itertools import product, starmap
from typing import Any

from tripcount.cfg.flow import Flow
from tripcount.ir.model import (
    Function,
    Global,
    Instruction,
    Integer,
    Module,
    Type,
    TypeKind,
    Value,
    integer_type,
)
from tripcount.memory.addresses import is_opcode, is_plain
from tripcount.memory.annotations import Annotations
from tripcount.memory.calls import holds_pointers
from tripcount.memory.constants import constant_at
from tripcount.memory.effects import TOUCHING, Access, Effect, Effects, Footprint
from tripcount.memory.objects import Objects
from tripcount.memory.provenance import Provenance
from tripcount.memory.tables import Tables
from tripcount.memory.tags import is_tagged_other_than_float
from tripcount.ops.runtime import ERRNO

__all__ = ["Access", "Aliasing", "Overlap"]

_INT = integer_type(32)
_Groups = dict[Any, list[Instruction]]


class Overlap(IntEnum):
    """In order, so that `max` gives the worst."""

    NO = 0
    IF_OVERLAPPING = 1  # not unless two buffers that the function was handed overlap
    MAY = 2


class Aliasing:
    def __init__(
        self,
        module: Module,
        flow: Flow,
        effects: Effects | None = None,
        exclusive: frozenset[Value] | None = None,
    ) -> None:
        """Pass the same `effects` for every function of a module, so that each callee is read once.

        If `exclusive` is given, those arguments and no others are taken to be `noalias`.
        """
        self.module, self.flow, self._exclusive = module, flow, exclusive
        self._effects = effects or Effects(module)
        self.calls = self._effects.calls
        self._annotations = Annotations(flow)
        self._effect_of: dict[Instruction, Effect] = {}
        self._kinds: dict[Instruction, Hashable] = {}
        self._origins_of: dict[Value, list[Value]] = {}
        self._changes: dict[Instruction, Overlap] = {}
        self._verdicts: dict[bool, dict[Hashable, dict[Instruction, Overlap]]] = {False: {}, True: {}}
        self._suspects: dict[Hashable, list[Instruction]] = {}

    @cached_property
    def _objects(self) -> Objects:
        return self._effects.objects(self.flow)

    @cached_property
    def _provenance(self) -> Provenance:
        return Provenance(self.module, self.flow, self._objects, self.calls, self._exclusive)

    @cached_property
    def writers(self) -> Mapping[str, tuple[Instruction, ...]]:
        """This maps each reachable block to its instructions that may write memory."""
        blocks = self.flow.function.blocks
        return {
            label: tuple(
                [i for i in blocks[label].instructions if i.opcode in TOUCHING and self._is_writer(i)]
            )
            for label in self.flow.order
        }

    def roots(self, pointer: Value) -> frozenset[Value]:
        """Return the underlying objects of `pointer`, or the opaque instructions that it comes from."""
        return self._objects.roots(pointer)

    def written(self, instruction: Instruction) -> tuple[Access, ...] | None:
        """Return what `instruction` writes. None means anything that has escaped or that it is handed."""
        writes = self._effect(instruction).writes
        return None if writes.escaped else writes.accesses

    def read(self, instruction: Instruction) -> tuple[Access, ...] | None:
        reads = self._effect(instruction).reads
        return None if reads.escaped else reads.accesses

    def writes_only_arguments(self, call: Instruction) -> bool:
        """Say whether a call is an intrinsic that the table knows, and so changes no hidden state."""
        return call.callee_name.startswith("llvm.") and self.calls.known(call) is not None

    def releases(self, writer: Instruction) -> bool:
        """Say whether `writer` only frees memory or marks a lifetime, which no valid load can see."""
        return self._effect(writer).releases

    def is_local(self, root: Value) -> bool:
        """Say whether an object is made by this call of the function."""
        return self._provenance.is_local(root)

    def is_hidden_from(self, user: Instruction, root: Value) -> bool:
        """Say whether `root` is an alloca that `user` can reach only by a pointer that it is handed."""
        return is_opcode(root, "alloca") and not self._provenance.is_exposed(root, user)

    def only_ways(self, call: Instruction, also_named: Sequence[Global]) -> Iterator[int]:
        """Yield the positions of the pointers whose objects the callee can reach in no other way.

        The callee is taken to use the globals `also_named` besides its own.
        """
        if (named := self._effects.globals_of(call)) is None:
            return
        variables, reaches_escaped = named
        handed = {n: self.roots(each) for n, each in enumerate(call.operands) if holds_pointers(each.type)}
        for position, roots in handed.items():
            others = variables.union(also_named, *[each for n, each in handed.items() if n != position])
            if reaches_escaped and any(self._provenance.is_exposed(root, call) for root in roots):
                continue
            if self._effect(call).synchronizes and not all(map(self.is_local, roots)):
                continue  # other threads have the same `noalias` argument
            if all(starmap(self._provenance.are_distinct, product(roots, others))):
                yield position

    def stands_for(self, pointer: Value, other: Value) -> bool:
        """Say whether `pointer` may be asked about in place of `other`, which is a constant distance away.

        The distance does not show it: `a + (b - a)` has the address of `b`, but is apart from `b`'s object.
        """
        roots = self.roots(pointer)
        return self.roots(other) <= roots or any(is_opcode(root, "load") for root in roots)

    def share_object(self, a: Value, b: Value) -> bool:
        """Say whether two pointers are each null, or in bounds of the one object that the function makes."""
        root, *others = self.roots(a) | self.roots(b) or [a]
        is_one = not others and isinstance(root, Instruction) and not self.flow.in_cycle(root.block or "")
        is_one = is_one and self.is_local(root)
        return is_one and self._objects.stays_in_bounds(a) and self._objects.stays_in_bounds(b)

    def of_callee(self, flow: Flow, exclusive: frozenset[Value]) -> Aliasing:
        return Aliasing(self.module, flow, self._effects, exclusive)

    def body_of(self, call: Instruction) -> Function | None:
        return self._effects.body_of(call)

    def may_precede(self, instruction: Instruction, block: str) -> bool:
        """Return False only if `instruction` is in another block, from which no path leads to `block`."""
        return self._objects.may_precede(instruction.block or "", block)

    def unseen_writer(self, call: Instruction) -> str | None:
        return self._effects.unseen_writer(call)

    def constant_load(self, pointer_global: Value, offset: int, type: Type) -> int | None:
        """Return the unsigned integer at `offset` bytes from a constant address in a constant global."""
        base, start = self._objects.offsets.of(pointer_global)
        value = constant_at(self.module, base, start + offset, type)
        return value.value if isinstance(value, Integer) else None

    def may_overwrite(self, writer: Instruction, load: Instruction) -> Overlap:
        """Say whether `writer` may clobber what `load` reads. `load` may be any instruction that reads."""
        return self._verdict(writer, load, thorough=True)

    def stores_read_by(self, load: Instruction) -> list[Instruction] | None:
        """Return stores such that `load` gives 0 or what one of them stored, if it reads a table."""
        return self._tables.stores(load, self._earlier(load, thorough=True))

    @property
    def _tables(self) -> Tables:
        """It is not kept, since it refers back to this object, which only a search for cycles would free."""
        writers = partial(self._earlier, thorough=False)
        return Tables(self._objects, self.calls, self._annotations, writers, self._differ_by_age_or_kind)

    def _earlier(self, load: Instruction, thorough: bool) -> Iterator[Instruction]:
        """Yield the writers that may clobber what `load` reads before it runs."""
        for writer in self.suspects(load):
            if self.may_precede(writer, load.block or "") and self._verdict(writer, load, thorough):
                yield writer

    def _verdict(self, writer: Instruction, load: Instruction, thorough: bool) -> Overlap:
        verdicts = self._verdicts[thorough].setdefault(self.kind_of(load), {})
        if (verdict := verdicts.get(writer)) is None:
            verdict = verdicts[writer] = self._overlap(writer, load, thorough)
        return verdict

    def kind_of(self, load: Instruction) -> Hashable:
        """Return a key that is equal for loads about which every alias query has the same answer."""
        if (kind := self._kinds.get(load)) is None:
            annotations = self._annotations.key(load) if load.opcode == "load" and is_plain(load) else None
            kind = self._kinds[load] = (
                load
                if annotations is None
                else (*self._objects.offsets.of(load.operands[0]), load.type, annotations)
            )
        return kind

    def annotations_of(self, load: Instruction) -> Hashable:
        """Return a key that is equal for loads that point into the same objects and are annotated alike."""
        scopes = load.metadata.get("alias.scope"), load.metadata.get("noalias")
        return (
            self.roots(load.operands[0]),
            self._annotations.tag(load),
            self._annotations.is_immutable(load),
            scopes,
        )

    def suspects(self, load: Instruction) -> Sequence[Instruction]:
        """Return, in program order, the writers that types do not rule out, but none that only frees."""
        if (tag := self._annotations.tag(load)) is None or not is_plain(load):
            return self._value_writers
        key = tag, self._anchor(load.operands[0])
        if (found := self._suspects.get(key)) is None:
            by_tag, by_anchor, rank = self._writer_groups
            groups = [
                group for other, group in by_tag.items() if not self._annotations.tags_differ(other, tag)
            ]
            chosen = {writer for group in (*groups, by_anchor.get(key[1], ())) for writer in group}
            found = self._suspects[key] = sorted(chosen, key=rank.__getitem__)
        return found

    def _anchor(self, pointer: Value) -> Hashable:
        """Return a key that is equal for constant offsets from bases that may be `_always_equal`."""
        base = self._objects.offsets.of(pointer)[0]
        path = self._provenance.path(base)
        return base if path is None else (path.start, path.offsets)

    @cached_property
    def _value_writers(self) -> list[Instruction]:
        return [
            writer for writers in self.writers.values() for writer in writers if not self.releases(writer)
        ]

    @cached_property
    def _writer_groups(self) -> tuple[_Groups, _Groups, Mapping[Instruction, int]]:
        by_tag: _Groups = {}
        by_anchor: _Groups = {}
        for writer in self._value_writers:
            tag = self._annotations.tag(writer) if writer.opcode == "store" and is_plain(writer) else None
            by_tag.setdefault(tag, []).append(writer)
            if tag is not None:
                by_anchor.setdefault(self._anchor(writer.operands[1]), []).append(writer)
        return by_tag, by_anchor, {writer: rank for rank, writer in enumerate(self._value_writers)}

    def _effect(self, instruction: Instruction) -> Effect:
        if instruction not in self._effect_of:
            self._effect_of[instruction] = self._effects.of(instruction)
        return self._effect_of[instruction]

    def _is_writer(self, instruction: Instruction) -> bool:
        writes = self._effect(instruction).writes
        return bool(writes.accesses) or writes.escaped or self.writes_unnamed(instruction)

    @cached_property
    def _reads_streams(self) -> bool:
        """Say whether the function looks inside a standard stream, as inlined code of its headers does."""
        touching = (each for each in self.flow.function.instructions if each.opcode in TOUCHING)
        readers = (each for each in touching if each.callee is None or not self.calls.known(each))
        roots = (root for each in readers for root in self._roots_of(self._effect(each).reads))
        return any(map(self.calls.streams.is_standard, roots))

    def writes_unnamed(self, writer: Instruction) -> bool:
        """Say whether the function may read errno or a stream, which `writer` changes and `written` omits."""
        writes = self._effect(writer).writes
        if writes.errno and (self._uses_errno or self._errno_candidates):
            return True
        return writes.library_state and self._reads_streams

    @cached_property
    def _errno_candidates(self) -> frozenset[Value]:
        """These are the results of calls from which an `int` is loaded. Any may be the address of errno."""
        loads = (each for each in self.flow.function.instructions if each.opcode == "load")
        pointers = (each.operands[0] for each in loads if each.type == _INT)
        calls = (each for each in pointers if isinstance(each, Instruction) and each.callee is not None)
        return frozenset(call for call in calls if self.roots(call) == {call} and not self.is_local(call))

    @cached_property
    def _uses_errno(self) -> bool:
        """Say whether the function names errno. A pointer that it is handed is taken not to point there."""
        if not ERRNO.isdisjoint(self.module.variables):  # a callee may read it
            return True
        values = (
            value for each in self.flow.function.instructions for value in (each.callee, *each.operands)
        )
        return any(isinstance(value, Global) and value.name in ERRNO for value in values)

    def _overlap(self, writer: Instruction, load: Instruction, thorough: bool) -> Overlap:
        """Answer `may_overwrite`. If `thorough`, also ask whether the pointers on the way are overwritten."""
        effect, reads = self._effect(writer), self._effect(load).reads
        if not effect.writes or not reads:
            return Overlap.NO
        if effect.returns_twice or (load.opcode == "load" and not is_plain(load)):
            return Overlap.MAY
        if self._annotations.is_immutable(load) or self._annotations.scopes_differ(writer, load):
            return Overlap.NO
        accesses = [
            access
            for access in reads.accesses
            if not all(map(self._provenance.is_immutable, self.roots(access.pointer)))
        ]
        if self._meet_unseen(writer, effect, load, Footprint(tuple(accesses), reads.escaped)):
            return Overlap.MAY
        pairs = product(effect.writes.accesses, accesses)
        return max((self._between(writer, a, load, b, thorough) for a, b in pairs), default=Overlap.NO)

    def _meet_unseen(self, writer: Instruction, effect: Effect, load: Instruction, reads: Footprint) -> bool:
        """Say whether `writer` and `load` may meet in memory that one of them does not name."""
        writes = effect.writes
        read_roots = list(self._roots_of(reads))
        if writes.errno and self._uses_errno and not all(map(self._provenance.is_private, read_roots)):
            return True
        if writes.errno and any(access.pointer in self._errno_candidates for access in reads.accesses):
            return True
        if writes.library_state and (reads.escaped or any(map(self.calls.streams.is_standard, read_roots))):
            return True
        if reads.escaped and (
            writes.escaped or any(self._provenance.is_exposed(root, load) for root in self._roots_of(writes))
        ):
            return True
        return writes.escaped and any(
            self._provenance.is_exposed(root, writer) or (effect.synchronizes and not self.is_local(root))
            for root in read_roots
        )

    def _roots_of(self, footprint: Footprint) -> Iterator[Value]:
        return (root for access in footprint.accesses for root in self.roots(access.pointer))

    def _between(
        self, writer: Instruction, write: Access, load: Instruction, read: Access, thorough: bool
    ) -> Overlap:
        (a, a_offset), (b, b_offset) = map(self._objects.offsets.of, (write.pointer, read.pointer))
        if write.size is not None and read.size is not None and self._always_equal(a, b, thorough):
            # Where the addresses settle it, they overrule types: the memory may have been reused.
            apart = _ends_before(a_offset, write.size, b_offset) or _ends_before(
                b_offset, read.size, a_offset
            )
            return Overlap.NO if apart else Overlap.MAY
        if self._annotations.types_differ(writer, load) or self._is_beside_floats(writer, write, load):
            return Overlap.NO
        pairs = product(self.roots(write.pointer), self.roots(read.pointer))
        unsettled = [
            (x, y)
            for x, y in pairs
            if not (
                self._are_other_fields(x, write, read) if x is y else self._have_other_origins(x, y, thorough)
            )
        ]
        if not unsettled:
            return Overlap.NO
        paths = [(self._provenance.path(x), self._provenance.path(y)) for x, y in unsettled]
        loads: list[Instruction] = []
        for first, second in paths:
            if first is None or second is None or first.may_be(second):
                return Overlap.MAY
            loads += first.loads + second.loads
        if thorough and any(self._changed(each) is Overlap.MAY for each in loads):
            return Overlap.MAY
        return Overlap.IF_OVERLAPPING

    def _is_beside_floats(self, writer: Instruction, write: Access, load: Instruction) -> bool:
        """A routine of the BLAS stores floats, so TBAA holds of it as it would if its body were here."""
        if load.opcode != "load" or (binding := self.calls.binding(writer)) is None:
            return False
        floats = (name for name in binding.written if binding.in_memory[name].kind is TypeKind.FLOAT)
        outputs = (writer.operands[binding.positions[name]] for name in floats)
        return is_tagged_other_than_float(load) and write.pointer in outputs

    def _are_other_fields(self, root: Value, a: Access, b: Access) -> bool:
        """Say whether two accesses from `root` miss each other, as `p[i].x` and `p[j].y` do."""
        if not isinstance(a.size, int) or not isinstance(b.size, int):
            return False
        if isinstance(root, Instruction) and self.flow.in_cycle(root.block or "") and not self.is_local(root):
            return False
        position = self._objects.position
        return position(a.pointer).misses(a.size, position(b.pointer), b.size)

    def _have_other_origins(self, a: Value, b: Value, thorough: bool) -> bool:
        """Say whether two roots are other objects. If `thorough`, ask what a loaded pointer can be."""
        if self._provenance.are_distinct(a, b):
            return True
        return thorough and all(
            starmap(self._differ_by_age_or_kind, product(self._origins(a), self._origins(b)))
        )

    def _origins(self, root: Value) -> list[Value]:
        if root not in self._origins_of:
            self._origins_of[root] = self._tables.origins(root) or [root]
        return self._origins_of[root]

    def _differ_by_age_or_kind(self, a: Value, b: Value) -> bool:
        return self._provenance.are_distinct(a, b) or self._is_older(a, b) or self._is_older(b, a)

    def _is_older(self, root: Value, other: Value) -> bool:
        """Say whether `root` was in memory on entry, while `other` is made by this call."""
        path = self._provenance.path(root) if self.is_local(other) else None
        if path is None or not path.loads:
            return False
        return all(self._changed(each) is Overlap.NO for each in path.loads)

    def _always_equal(self, a: Value, b: Value, thorough: bool) -> bool:
        """Say whether two pointers have one and the same value in all their executions."""
        if a is b and not (isinstance(a, Instruction) and self.flow.in_cycle(a.block or "")):
            return True
        if a is b and is_opcode(a, "alloca"):
            return True  # or else they are in different objects
        first, second = (self._provenance.path(a), self._provenance.path(b)) if thorough else (None, None)
        if (
            first is None
            or second is None
            or not first.may_be(second)
            or None in first.offsets + second.offsets
        ):
            return False
        return all(self._changed(each) is Overlap.NO for each in first.loads + second.loads)

    def _changed(self, load: Instruction) -> Overlap:
        """Say whether a loaded pointer may differ from what was there when the function was called."""
        if load not in self._changes:
            self._changes[load] = (
                Overlap.NO if self._annotations.is_immutable(load) else self._worst_before(load)
            )
        return self._changes[load]

    def _worst_before(self, load: Instruction) -> Overlap:
        worst = Overlap.NO
        for writer in self._earlier(load, thorough=False):
            if self._verdict(writer, load, thorough=False) is Overlap.MAY or self._plants_pointer(writer):
                return Overlap.MAY
            worst = Overlap.IF_OVERLAPPING
        return worst

    def _plants_pointer(self, writer: Instruction) -> bool:
        """Say whether `writer` stores a pointer through a loaded one, which may have been redirected."""
        if writer.opcode != "store" or writer.operands[0].type.kind is not TypeKind.POINTER:
            return False
        return any(isinstance(root, Instruction) for root in self.roots(writer.operands[1]))


def _ends_before(start: int, size: int | Value, limit: int) -> bool:
    return isinstance(size, int) and start + size <= limit
