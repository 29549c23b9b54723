"""This module finds the objects that each pointer of a function may point into, and where they escape."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import cast

from tripcount.cfg.flow import Flow
from tripcount.ir.model import Instruction, Integer, Module, Undefined, Value
from tripcount.memory.addresses import Offsets, is_opcode
from tripcount.memory.calls import Calls, holds_pointers
from tripcount.memory.positions import START, Position, indexed, trace
from tripcount.memory.slots import slot_contents

_STEPS = 32  # pointers on the way from a root
_ROOTS = 32  # a pointer with more than these is a root itself, and lets the others out
_ARITHMETIC = ("add", "sub", "and", "or", "urem")
_TERMS = 16
_MEMINFO_DATA = 3  # the pointer-sized field of Numba's allocation header that points to the data


class Objects:
    def __init__(
        self, module: Module, flow: Flow, calls: Calls, keeps: Callable[[Instruction, int], bool]
    ) -> None:
        """`keeps` says whether a call may keep the pointer that it is given at a position."""
        self.offsets = Offsets(module.layout)
        self._flow, self._calls, self._keeps = flow, calls, keeps
        self._null_is_valid = module.null_is_valid
        self._roots: dict[Value, frozenset[Value]] = {}
        self._derived: dict[Instruction, Sequence[Value]] = {}
        self._layout = module.layout
        self._positions: dict[Value, Position] = {}
        self._escaped: dict[tuple[Value, str], bool] = {}
        self._slots = slot_contents(list(self._instructions()), calls)
        self._solve()

    def roots(self, pointer: Value) -> frozenset[Value]:
        """Return the underlying objects of `pointer`, or none if nothing can be accessed through it."""
        if pointer not in self._roots:
            base = pointer
            while (
                isinstance(base, Instruction)
                and base.block is None
                and len(sources := self._sources(base)) == 1
            ):
                base = sources[0]
            is_null = isinstance(base, Integer) and not self._null_is_valid and not base.type.address_space
            own = frozenset(() if is_null or isinstance(base, Undefined) else (base,))
            self._roots[pointer] = self._roots.get(base, own)
        return self._roots[pointer]

    def position(self, pointer: Value) -> Position:
        """Return how far `pointer` may be from each of its `roots`."""
        if pointer not in self._positions:
            self._positions[pointer] = trace(pointer, self._steps_back)
        return self._positions[pointer]

    def stays_in_bounds(self, pointer: Value) -> bool:
        """Say whether `pointer` comes from its roots by copies and `inbounds` offsets alone."""
        found = [pointer]
        for each in found:
            is_loose = is_opcode(each, "getelementptr") and "inbounds" not in cast(Instruction, each).flags
            if is_loose or (steps := self._steps_back(each)) is None or len(found) > _STEPS:
                return False
            found += [source for source, _ in steps if source not in found]
        return True

    def _steps_back(self, pointer: Value) -> list[tuple[Value, Position]] | None:
        if self.roots(pointer) == {pointer}:
            return []
        if not isinstance(pointer, Instruction) or pointer not in self._derived:
            return None
        if pointer.opcode == "getelementptr" and not pointer.flags.isdisjoint(("inbounds", "nusw")):
            return [(pointer.operands[0], indexed(pointer, self._layout))]
        is_copy = pointer.opcode in ("phi", "select", "bitcast")
        return [(each, START) for each in self._derived[pointer] if self.roots(each)] if is_copy else None

    def escapes(self, root: Value) -> bool:
        return root in self._escapes

    def has_escaped(self, root: Value, label: str) -> bool:
        """Say whether `root` may have escaped before the end of some execution of the block `label`."""
        if (root, label) not in self._escaped:
            exits = self._escapes.get(root, ())
            self._escaped[root, label] = any(self.may_precede(exit, label) for exit in exits)
        return self._escaped[root, label]

    def may_precede(self, a: str, b: str) -> bool:
        """Return False only if no path leads from `a` to `b`, and they are not the same block."""
        first, last = self._reach[a]
        returning = self._flow.leading_to_return
        is_cut_off = b in returning and a not in returning and not self._returns_twice
        return first <= self._flow.position[b] <= last and not is_cut_off

    @cached_property
    def _returns_twice(self) -> bool:
        return any(
            self._calls.returns_twice(each) for each in self._instructions() if each.callee is not None
        )

    def _instructions(self) -> Iterator[Instruction]:
        for label in self._flow.order:
            yield from self._flow.function.blocks[label].instructions

    def _sources(self, pointer: Instruction) -> Sequence[Value]:
        """Return the pointers that `pointer` is based on; none if it is a root."""
        match pointer.opcode:
            case "getelementptr":
                return () if isinstance(pointer.operands[0], Integer) else pointer.operands[:1]
            case "bitcast" | "addrspacecast" | "freeze":
                return pointer.operands
            case "select":
                return pointer.operands[1:]
            case "phi":
                pairs = zip(pointer.operands, pointer.labels, strict=True)
                return [value for value, label in pairs if label in self._flow.position]
            case "inttoptr":
                return _pointers_in(pointer.operands[0])
            case "call" | "invoke":
                position = self._calls.returned_argument(pointer)
                return () if position is None else (pointer.operands[position],)
            case "load" if pointer.operands[0] in self._slots:
                return self._slots[pointer.operands[0]]
            case "load":
                header, offset = self.offsets.of(pointer.operands[0])
                is_numba = isinstance(header, Instruction) and self._is_meminfo(header)
                return (header,) if is_numba and 8 * offset == _MEMINFO_DATA * pointer.type.bits else ()
        return ()

    def _is_meminfo(self, call: Instruction) -> bool:
        return call.callee_name.startswith("NRT_MemInfo_alloc") and self._calls.is_numba_runtime(call)

    def _solve(self) -> None:
        users: defaultdict[Value, list[Instruction]] = defaultdict(list)
        for instruction in self._instructions():
            if holds_pointers(instruction.type) and (sources := self._sources(instruction)):
                self._derived[instruction] = sources
                self._roots[instruction] = frozenset()
                for source in sources:
                    users[source].append(instruction)
        pending, queued = deque(self._derived), set(self._derived)
        while pending:
            pointer = pending.popleft()
            queued.remove(pointer)
            if pointer in self._derived and self._update(pointer):
                fresh = [user for user in dict.fromkeys(users[pointer]) if user not in queued]
                pending.extend(fresh)
                queued.update(fresh)

    def _update(self, pointer: Instruction) -> bool:
        old = self._roots[pointer]
        new = old.union(*map(self.roots, self._derived[pointer]))
        if len(new) > _ROOTS and len(self._derived[pointer]) > 1:
            del self._derived[pointer]
            new = frozenset((pointer,))
        self._roots[pointer] = new
        return new != old

    @cached_property
    def _escapes(self) -> Mapping[Value, dict[str, None]]:
        """This maps each root to the blocks in which its address goes where `roots` does not follow."""
        escapes: defaultdict[Value, dict[str, None]] = defaultdict(dict)
        for instruction in self._instructions():
            for pointer in self._let_out(instruction):
                if holds_pointers(pointer.type):
                    for root in self.roots(pointer):
                        escapes[root][instruction.block or ""] = None
        return dict(escapes)

    def _let_out(self, instruction: Instruction) -> Sequence[Value]:
        operands = instruction.operands
        match instruction.opcode:
            case "load" | "icmp":
                return ()
            case "store":
                return operands[:1]
            case "atomicrmw" | "cmpxchg":
                return operands[1:]
            case "call" | "invoke" | "callbr":
                kept = [
                    each
                    for n, each in enumerate(operands)
                    if holds_pointers(each.type) and self._keeps(instruction, n)
                ]
                if instruction.callee_name != "llvm.assume":
                    kept += [value for _, values in instruction.bundles for value in values]
                return kept
        return () if instruction in self._derived else operands

    @cached_property
    def _reach(self) -> Mapping[str, tuple[int, int]]:
        """This maps each block to the first and last positions of the blocks that it leads to."""
        flow = self._flow
        if flow.irreducible or self._returns_twice:
            return dict.fromkeys(flow.order, (0, len(flow.order)))
        reach: dict[str, tuple[int, int]] = {}
        end = len(flow.order)
        outermost = {
            flow.position[loop.header] + len(loop.blocks): loop for loop in flow.loops if loop.depth == 1
        }
        while end:
            start = flow.position[outermost[end].header] if end in outermost else end - 1
            labels = flow.order[start:end]
            beyond = [reach[b][1] for a in labels for b in flow.successors[a] if b in reach]
            reach.update(dict.fromkeys(labels, (start, max([end - 1, *beyond]))))
            end = start
        return reach


def _pointers_in(address: Value) -> Sequence[Value]:
    """Return the pointers that an integer is computed from, if nothing else but constants goes into it."""
    pointers, terms = [], [address]
    for term in terms:
        if isinstance(term, Instruction) and term.opcode == "ptrtoint":
            pointers.append(term.operands[0])
        elif isinstance(term, Instruction) and term.opcode in _ARITHMETIC and len(terms) < _TERMS:
            terms += term.operands
        elif not isinstance(term, Integer):
            return ()
    return list(dict.fromkeys(pointers))
