"""This module finds the calls that steer a loop: the callee stores to an integer that an exit test reads.

    while (run->cycle < run->most) advance(run);    // advance has loops, and does run->cycle++
    while (fill(buffer, source) > 0) use(buffer);   // fill has a loop, and both loads and stores source->at

What the callee stores may be the exit value of one of its loops, which is known only if the call is inlined.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from tripcount.cfg.calls import CallGraph
from tripcount.cfg.flow import Flow, NaturalLoop
from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Argument, Function, Global, Instruction, TypeKind, Value
from tripcount.memory.addresses import Offsets, accessed_type

_Place = tuple[Value, int]  # a base, and the bytes from it
_BRIEF = 100  # instructions of a callee whose answer may be a formula of what it loads


class Steering:
    def __init__(self, layout: DataLayout, graph: CallGraph, promoted: Callable[[str], Function]) -> None:
        """`promoted` gives a function without its allocas."""
        self._layout, self._graph, self._promoted = layout, graph, promoted
        self._accessed: dict[tuple[str, str], list[_Place]] = {}

    def calls(self, name: str, may_inline: Callable[[str], bool]) -> list[Instruction]:
        """Return the calls of the promoted function that steer its loops, and whose callees have loops."""
        graph = self._graph
        callees = graph.callees(name) if graph.has_cycle(name) else ()
        writers = {
            each
            for each in callees
            if graph.has_cycle(each) and may_inline(each) and self._places(each, "store")
        }
        if not writers:
            return []
        flow = Flow(function := self._promoted(name))
        by_loop: dict[NaturalLoop, list[Instruction]] = {}
        for call in graph.calls(function):
            loop = flow.loop_of.get(call.block or "")
            if loop and len(call.operands) == len(self._promoted(call.callee_name).arguments):
                by_loop.setdefault(loop, []).append(call)
        found = []
        for loop, calls in by_loop.items():
            if candidates := [call for call in calls if call.callee_name in writers]:
                tested = self._tested(function, loop, calls)
                found += [call for call in candidates if not tested.isdisjoint(self._at(call, "store"))]
        return found

    def _tested(self, function: Function, loop: NaturalLoop, calls: Sequence[Instruction]) -> set[_Place]:
        """Return the places that the exit tests of `loop` read, themselves or through one of its `calls`."""
        offsets, sources = Offsets(self._layout), set(_sources(function, loop))
        loaded = {offsets.of(each.operands[0]) for each in sources if each.opcode == "load"}
        if any(each.opcode == "phi" for each in sources):
            return loaded  # the loop has a counter of its own, which more inlining would only obscure
        brief = (call for call in calls if self._promoted(call.callee_name).size <= _BRIEF)
        answering = (
            call for call in brief if call in sources or not loaded.isdisjoint(self._at(call, "store"))
        )
        return loaded.union(*[self._at(call, "load") for call in answering])

    def _at(self, call: Instruction, opcode: str) -> Iterator[_Place]:
        """Yield the callee's `_places` as the caller sees them."""
        offsets = Offsets(self._layout)
        for base, offset in self._places(call.callee_name, opcode):
            root, start = offsets.of(call.operands[base.position] if isinstance(base, Argument) else base)
            yield root, start + offset

    def _places(self, name: str, opcode: str) -> list[_Place]:
        """Return the fixed places, from its arguments and in globals, where it loads or stores integers."""
        if (name, opcode) not in self._accessed:
            offsets = Offsets(self._layout)
            accesses = (each for each in self._promoted(name).instructions if each.opcode == opcode)
            places = (
                offsets.of(a.operands[-1]) for a in accesses if accessed_type(a).kind is TypeKind.INTEGER
            )
            self._accessed[name, opcode] = [p for p in places if isinstance(p[0], Argument | Global)]
        return self._accessed[name, opcode]


def _sources(function: Function, loop: NaturalLoop) -> Iterator[Instruction]:
    """Yield the loop's loads, calls and carried values that its exit tests are worked out from."""
    pending = list(dict.fromkeys(function.blocks[source].terminator for source, _ in loop.exits))
    seen = set(pending)
    for user in pending:
        is_end = user.opcode == "load" or user.callee is not None
        if is_end or (user.opcode == "phi" and user.block == loop.header):
            yield user
        if not is_end:
            inside = (v for v in user.operands if isinstance(v, Instruction) and v.block in loop.blocks)
            pending += (fresh := [value for value in inside if value not in seen])
            seen.update(fresh)
