"""Whether memory that is read is still there, unchanged, when the reverse pass runs.

A load's metadata plays no part. Types, scopes and `!invariant.load` say that no write changes what the
load gives when the program runs it. They allow the memory to be reused or freed afterwards.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.cache.body import Body
from tripcount.cache.control import Step, first_block
from tripcount.cache.dependence import Dependence
from tripcount.cache.forms import Forms
from tripcount.cache.interface import CallContext
from tripcount.cache.swaps import swapped_buffers
from tripcount.cfg.success import is_numba_function
from tripcount.ir.model import Argument, Global, Instruction, Value
from tripcount.memory.addresses import is_plain
from tripcount.memory.alias import Overlap
from tripcount.scev.obstacles import quote


@dataclass(frozen=True, slots=True)
class Availability:
    """This is what becomes of memory after it is read. It is intact if there is no `clobber`."""

    clobber: str | None = None  # what overwrites or frees it
    assumed: tuple[Instruction, ...] = ()  # later writers that miss it unless buffers overlap


def _is_complete(assumed: Sequence[Instruction]) -> bool:
    """Say whether a list of writers that are assumed to miss is short enough to be continued."""
    return budget().allows(len(assumed), Breadth.SEVERAL)


class Loads:
    def __init__(self, body: Body, forms: Forms, no_overlap: bool, context: CallContext | None) -> None:
        """A callee has a `context`, which says what its callers do later and which buffers are apart."""
        self._body, self._control, self._regions = body, body.control, body.regions
        self._dependence = Dependence(body, forms)
        self._aliasing, self._flow = body.aliasing, body.flow
        self._no_overlap, self._context = no_overlap, context
        self._known: dict[tuple[Instruction, Instruction, bool], Availability] = {}

    def availability(
        self, load: Instruction, reader: Instruction | None = None, from_start: bool = False
    ) -> Availability:
        """Say what becomes of what a load reads. `reader` may be a call that reads it, or a store to it.

        What that execution of the call writes counts only `from_start`.
        """
        if (key := (load, reader or load, from_start)) not in self._known:
            self._known[key] = self._availability(*key)
        return self._known[key]

    def handed(self, pointer: Value, call: Instruction, from_start: bool) -> Availability:
        """Say what becomes of all the memory that a call can read through a pointer."""
        found = [
            self.availability(self._regions.load_from(r), call, from_start) for r in self._regions.of(pointer)
        ]
        assumed = tuple(dict.fromkeys(writer for each in found for writer in each.assumed))
        return next((each for each in found if each.clobber), Availability(None, assumed))

    def may_assume_apart(self, written: Value, read: Value) -> bool:
        """Say whether two objects may be taken to be apart."""
        verdict = self._regions.overlap(written, read)
        if verdict is not Overlap.IF_OVERLAPPING:
            return verdict is Overlap.NO
        return self._no_overlap if self._context is None else (written, read) in self._context.apart

    def writers_within(
        self,
        load: Instruction,
        blocks: Container[str],
        is_harmless: Callable[[Instruction], bool] | None = None,
    ) -> tuple[Instruction, ...] | None:
        """Return the writers in some blocks that are assumed to miss a load, or None if any may not."""
        assumed = []
        for writer in self._aliasing.suspects(load):
            if writer.block in blocks and writer in self._control.rank:
                if not self._regions.queries.take():
                    return None
                verdict = self._aliasing.may_overwrite(writer, load)
                if verdict is Overlap.NO or (is_harmless and is_harmless(writer)):
                    continue
                if (pair := swapped_buffers(self._body, writer, load)) and pair.header not in blocks:
                    verdict = max(self._regions.overlap(*each) for each in permutations(pair.objects))
                if verdict is Overlap.IF_OVERLAPPING and self._no_overlap and self._context is None:
                    assumed.append(writer)
                elif verdict is not Overlap.NO:
                    return None
        return tuple(assumed)

    def writers_between(
        self, load: Instruction, start: Instruction, last: Step
    ) -> tuple[Instruction, ...] | None:
        """Do as `writers_within`, from `start` to the end of a later step, or to the load if it is in it.

        If `start` is a store in a loop that does not contain the step, the rest of that loop counts too, and
        a store that never writes where it has written does not.
        """
        flow, rank = self._flow, self._control.rank
        first = self._control.step(start.block or "", self._control.scope(last))

        def is_harmless(writer: Instruction) -> bool:
            is_before = writer.block == first and rank[writer] < rank[start]
            if (
                writer is start
                or is_before
                or (writer.block == last == load.block and rank[writer] > rank[load])
            ):
                return True
            return not isinstance(first, str) and self._dependence.misses_later(writer, start, first)

        past = flow.position[first_block(last)] + (1 if isinstance(last, str) else len(last.blocks))
        return self.writers_within(
            load, set(flow.order[flow.position[first_block(first)] : past]), is_harmless
        )

    def _availability(self, load: Instruction, reader: Instruction, from_start: bool) -> Availability:
        if load.opcode == "load" and not is_plain(load):
            return Availability("the load is volatile or atomic")
        roots = self._regions.of(load.operands[0])
        if any(map(self._regions.may_be_on_stack, roots)):
            return Availability("it may be read from the stack, which is gone when the call returns")
        if self._context and not self._context.intact.issuperset(self._regions.ports(load.operands[0])):
            return Availability("a caller may overwrite or free it after the call")
        if (call := self._may_take_back(roots, reader)) is not None:
            return Availability(f"{quote(call)} may free its memory, since its allocator is not a known one")
        assumed: list[Instruction] = []
        overlapping: Instruction | None = None
        for release, is_certain in self._releases_of_promised(roots, reader):
            if is_certain or not self._no_overlap:
                return Availability(f"{quote(release)} may free its memory")
            assumed.append(release)
        bare = replace(load, metadata={}) if load.metadata else load
        for written in self._written_objects(roots):
            verdicts = (Overlap.MAY if written is None else self._regions.overlap(written, r) for r in roots)
            if (worst := max(verdicts, default=Overlap.NO)) is Overlap.NO:
                continue
            is_apart = written is not None and all(self.may_assume_apart(written, root) for root in roots)
            for writer in self._later_writers(written, reader, from_start):
                if worst is Overlap.IF_OVERLAPPING and (
                    overlapping or (is_apart and not _is_complete(assumed))
                ):
                    break  # no other writer of this buffer can change the answer
                if not self._regions.queries.take():
                    return Availability("there are too many writes to check for the work budget")
                verdict = self._aliasing.may_overwrite(writer, bare)
                if verdict is Overlap.IF_OVERLAPPING:
                    if is_apart or (self._no_overlap and self._context is None):
                        assumed.append(writer)
                    else:
                        overlapping = overlapping or writer
                elif verdict is Overlap.MAY and self._aliasing.releases(writer):
                    return Availability(f"{quote(writer)} may free its memory")
                elif verdict is Overlap.MAY and not self._dependence.misses_later(writer, reader):
                    return Availability(f"{quote(writer)} may overwrite it later")
        if overlapping is not None:
            return Availability(f"{quote(overlapping)} overwrites it later if the two buffers overlap")
        return Availability(None, tuple(assumed))

    def _may_take_back(self, roots: list[Value], reader: Instruction) -> Instruction | None:
        """Return a later call that may free or reuse a block of an allocator which the table lacks.

        Such an allocator may remember its blocks, as an arena does, and so need not be handed them.
        """
        if not any(root in self._unknown_calls and self._aliasing.is_local(root) for root in roots):
            return None
        later = (c for c in self._unknown_calls if c is reader or self._control.may_follow(reader, c))
        return next((call for call in later if not self._body.calls.has(call, "nofree")), None)

    @cached_property
    def _unknown_calls(self) -> dict[Instruction, None]:
        calls = (each for each in self._control.instructions if each.callee is not None)
        return dict.fromkeys(call for call in calls if self._body.calls.operation(call) is None)

    def _releases_of_promised(
        self, roots: list[Value], reader: Instruction
    ) -> Iterator[tuple[Instruction, bool]]:
        """Yield what may free a `noalias` argument later, and whether it may even if buffers are apart.

        The attribute rules out accesses through other pointers, but the block that the argument points
        into may still be freed through one. A callee may free it after reading it.
        """
        promised = [root for root in roots if isinstance(root, Argument) and "noalias" in root.attributes]
        if is_numba_function(self._body.function):
            return
        for written in self._shared if promised else ():
            own = [reader] if reader in self._body.followed and reader in self._writers[written] else []
            for writer in (*own, *self._later_writers(written, reader)):
                if self._body.may_free(writer) and not isinstance(written, Global):
                    yield writer, written is None or written in promised

    @cached_property
    def _writers(self) -> dict[Value | None, list[Instruction]]:
        """Map each object to its writers, last first. None stands for memory that a writer does not name."""
        found: defaultdict[Value | None, list[Instruction]] = defaultdict(list)
        for block in reversed(self._control.blocks):
            for writer in reversed(self._aliasing.writers[block]):
                accesses = self._aliasing.written(writer) or ()
                roots = [root for access in accesses for root in self._regions.of(access.pointer)]
                for root in dict.fromkeys(roots if accesses else [None]):
                    found[root].append(writer)
        return dict(found)

    @cached_property
    def _shared(self) -> list[Value | None]:
        """List what is written, but for the objects that the function makes."""
        return [root for root in self._writers if root is None or not self._aliasing.is_local(root)]

    def _written_objects(self, roots: list[Value]) -> Iterable[Value | None]:
        if any(map(self._regions.is_opaque, roots)):
            return self._writers
        return dict.fromkeys([*(root for root in roots if root in self._writers), *self._shared])

    def _later_writers(
        self, written: Value | None, reader: Instruction, from_start: bool = False
    ) -> Iterator[Instruction]:
        start = self._flow.position[first_block(self._control.step(reader.block or "", None))]
        for writer in self._writers[written]:
            if self._flow.position[writer.block or ""] < start:
                break
            if self._control.may_follow(reader, writer) or (from_start and writer is reader):
                yield writer
