"""Whether a load can be done again after the call, and which loads give the same value."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from tripcount.arith.fold import residue
from tripcount.arith.rewrite import affine
from tripcount.arith.terms import Term
from tripcount.cache.control import Control, first_block
from tripcount.cache.forms import Forms
from tripcount.cache.regions import Regions
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.analysis import Analysis
from tripcount.ir.model import Argument, Instruction, Value
from tripcount.memory.addresses import is_opcode, is_plain
from tripcount.memory.alias import Overlap
from tripcount.scev.obstacles import quote

_BUDGET = 3_000_000  # writers that are looked at; after that, loads are kept
_QUESTION = 10  # of those, for one question to the oracle
_CANDIDATES = 4  # earlier accesses to an address that are tried
_LONGEST_STRIDE = 1 << 20  # so that no run is long enough to take an address full circle
MOST_TRUSTED = 8  # a longer list of trusted writers is not complete


@dataclass(frozen=True, slots=True)
class Fate:
    """What becomes of the memory that a load reads. It is intact if there is no `loss`."""

    loss: str | None = None
    trusted: tuple[Instruction, ...] = ()  # later writers that miss it unless buffers overlap


class Loads:
    def __init__(
        self, analysis: Analysis, control: Control, regions: Regions, forms: Forms, no_overlap: bool
    ) -> None:
        self._analysis, self._control, self._regions, self._forms = analysis, control, regions, forms
        self._aliasing, self._flow, self._no_overlap = analysis.aliasing, analysis.flow, no_overlap
        self._budget = _BUDGET
        self._fates: dict[Instruction, Fate] = {}

    def fate(self, load: Instruction) -> Fate:
        if load not in self._fates:
            self._fates[load] = self._fate(load)
        return self._fates[load]

    def _fate(self, load: Instruction) -> Fate:
        if load.opcode == "load" and not is_plain(load):
            return Fate("the load is volatile or atomic")
        roots = self._regions.of(load.operands[0])
        if any(map(self._may_be_on_stack, roots)):
            return Fate("it is read from the stack, which is gone when the call returns")
        trusted: list[Instruction] = []
        for writer in self._later_writers(load, roots, trusted):
            if (verdict := self._verdict(writer, load)) is Overlap.NO:
                continue
            if verdict is Overlap.IF_OVERLAPPING:
                trusted.append(writer)
            elif self._budget < 0:
                return Fate("there are too many writes to check")
            elif self._aliasing.releases(writer):
                return Fate(f"{quote(writer)} may free its memory")
            elif not self._moves_away(writer, load):
                return Fate(f"{quote(writer)} may overwrite it later")
        if trusted and not self._no_overlap:
            return Fate(f"{quote(trusted[0])} overwrites it later if the two buffers overlap")
        return Fate(None, tuple(trusted))

    def _can_scan(self) -> bool:
        self._budget -= 1
        return self._budget >= 0

    def _verdict(self, writer: Instruction, load: Instruction) -> Overlap:
        self._budget -= _QUESTION
        return self._aliasing.may_overwrite(writer, load) if self._budget >= 0 else Overlap.MAY

    @cached_property
    def _writers(self) -> dict[Value | None, list[Instruction]]:
        """By the object written, last first. None stands for memory that the writer does not name."""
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
        """What is written, but for the objects that the function makes."""
        return [root for root in self._writers if root is None or not self._aliasing.is_local(root)]

    def _rivals(self, roots: list[Value]) -> Iterable[Value | None]:
        if any(map(self._regions.is_opaque, roots)):
            return self._writers
        return dict.fromkeys([*(root for root in roots if root in self._writers), *self._shared])

    def _later_writers(
        self, load: Instruction, roots: list[Value], trusted: list[Instruction]
    ) -> Iterator[Instruction]:
        """Writers of other buffers are left out once there are too many `trusted` ones to list."""
        start = self._flow.position[first_block(self._control.step(load.block or "", None))]
        for written in self._rivals(roots):
            writers = self._writers[written]
            if not self._can_scan():
                yield writers[0]
            verdicts = (Overlap.MAY if written is None else self._regions.overlap(written, r) for r in roots)
            worst = max(verdicts, default=Overlap.NO)
            for writer in writers if worst is not Overlap.NO else ():
                if self._flow.position[writer.block or ""] < start:
                    break
                if worst is Overlap.IF_OVERLAPPING and len(trusted) > MOST_TRUSTED:
                    break
                if not self._can_scan() or self._control.may_follow(load, writer):
                    yield writer

    @cached_property
    def _stack(self) -> list[Value]:
        copies = [each for each in self._analysis.function.arguments if "byval" in each.attributes]
        return [*copies, *(each for each in self._control.instructions if each.opcode == "alloca")]

    def _may_be_on_stack(self, root: Value) -> bool:
        if not self._regions.is_opaque(root):
            return is_opcode(root, "alloca") or (isinstance(root, Argument) and "byval" in root.attributes)
        return any(self._regions.overlap(local, root) is Overlap.MAY for local in self._stack)

    # Addresses

    def _size(self, access: Instruction) -> int | None:
        moved = access.operands[0] if access.opcode == "store" else access
        return self._analysis.module.layout.store_size(moved.type)

    def _address(self, access: Instruction) -> Term:
        return self._forms.at(access.operands[-1], access.block or "")

    def _gap(self, store: Instruction, load: Instruction) -> int | None:
        """How far above the load's address the store's is, in the same pass of the same loop."""
        if (store.opcode, load.opcode) != ("store", "load"):
            return None
        if self._control.scope(store.block or "") is not self._control.scope(load.block or ""):
            return None
        modulus = 1 << load.operands[0].type.bits
        gap = residue(self._address(store) - self._address(load), modulus).value
        return None if gap is None else (gap + modulus // 2) % modulus - modulus // 2

    def _moves_away(self, store: Instruction, load: Instruction) -> bool:
        """As in `x[i] = f(x[i - 1])`: every later execution of the store is further along than the load."""
        gap, loop = self._gap(store, load), self._control.scope(load.block or "")
        written, read = self._size(store), self._size(load)
        if gap is None or written is None or read is None:
            return False
        if loop is None:
            return not -written < gap < read
        index, address = self._analysis.symbols.index(loop), self._address(load)
        line = affine(address, index)
        if loop.parent is not None or line is None or self._analysis.symbols.varying(line[0], loop):
            return False
        if (stride := line[1].value) is None or abs(stride) > _LONGEST_STRIDE:
            return False
        if self._control.rank[store] > self._control.rank[load] and -written < gap < read:
            return False
        return (stride >= 0 and gap + stride >= read) or (stride <= 0 and gap + stride <= -written)

    # Equal values

    @cached_property
    def _accesses(self) -> dict[Instruction, list[Instruction]]:
        """For each load, the last few loads and stores before it that have its address and type."""
        recent: defaultdict[object, list[Instruction]] = defaultdict(list)
        found = {}
        for access in self._control.instructions:
            if access.opcode in ("load", "store") and is_plain(access):
                moved = access.operands[0] if access.opcode == "store" else access
                same = recent[self._address(access), moved.type]
                found[access] = same[-_CANDIDATES:]
                same.append(access)
        return found

    def equal(self, load: Instruction) -> Value | None:
        """An earlier load, or a stored value, that this load always gives again."""
        scope = self._control.scope(load.block or "")
        for earlier in reversed(self._accesses.get(load, ())):
            home = self._control.scope(earlier.block or "")
            is_current = (home is None or home.contains(scope)) and self._control.precedes(earlier, load)
            if is_current and self._is_undisturbed(earlier, load):
                return earlier if earlier.opcode == "load" else earlier.operands[0]
        return None

    def _is_undisturbed(self, earlier: Instruction, load: Instruction) -> bool:
        first, last, rank = earlier.block or "", load.block or "", self._control.rank
        if (blocks := self._control.between(first, last)) is None:
            return False
        writers = [w for b in sorted(blocks) for w in self._aliasing.writers[b]]
        for block in dict.fromkeys((first, last)):
            own = self._aliasing.writers[block]
            low, high = (bisect(own, rank[end], key=rank.__getitem__) for end in (earlier, load))
            writers += own[low:high]
        same_pass = self._control.scope(first) is self._control.scope(last)
        return not any(self._disturbs(writer, load, same_pass) for writer in writers)

    def _disturbs(self, writer: Instruction, load: Instruction, same_pass: bool) -> bool:
        if self._aliasing.releases(writer) or self._verdict(writer, load) is Overlap.NO:
            return False
        gap = self._gap(writer, load) if same_pass else None
        written, read = self._size(writer), self._size(load)
        return gap is None or written is None or read is None or -written < gap < read

    def is_invariant(self, load: Instruction, loop: NaturalLoop) -> bool:
        """Whether a load gives one value throughout a visit to a loop."""
        if load.opcode != "load" or not is_plain(load):
            return False
        if self._analysis.symbols.varying(self._address(load), loop):
            return False
        start = self._flow.position[loop.header]
        blocks = self._flow.order[start : start + len(loop.blocks)]
        writers = (w for b in blocks for w in self._aliasing.writers[b] if w in self._control.rank)
        return all(self._verdict(writer, load) is Overlap.NO for writer in writers)
