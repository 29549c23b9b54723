"""This module finds the calls that steer a loop: the callee stores to an integer that an exit test loads.

    while (run->cycle < run->most) advance(run);    // advance has loops, and does run->cycle++

What the callee stores may be the exit value of one of its loops, which is known only if the call is inlined.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tripcount.cfg.calls import CallGraph
from tripcount.cfg.flow import Flow, NaturalLoop
from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Argument, Function, Global, Instruction, TypeKind, Value
from tripcount.memory.addresses import Offsets

_Place = tuple[Value, int]  # a base, and the bytes from it


class Steering:
    def __init__(self, layout: DataLayout, graph: CallGraph, promoted: Callable[[str], Function]) -> None:
        """`promoted` gives a function without its allocas."""
        self._layout, self._graph, self._promoted = layout, graph, promoted
        self._stored: dict[str, list[_Place]] = {}

    def calls(self, name: str, may_inline: Callable[[str], bool]) -> list[Instruction]:
        """Return the calls of the promoted function that steer its loops, and whose callees have loops."""
        graph = self._graph
        callees = graph.callees(name) if graph.has_cycle(name) else ()
        writers = {
            each for each in callees if graph.has_cycle(each) and may_inline(each) and self._places(each)
        }
        if not writers:
            return []
        flow, offsets = Flow(function := self._promoted(name)), Offsets(self._layout)
        tested: dict[NaturalLoop, set[_Place]] = {}
        found = []
        for call in graph.calls(function):
            loop = flow.loop_of.get(call.block or "") if call.callee_name in writers else None
            if loop is None or len(call.operands) != len(self._promoted(call.callee_name).arguments):
                continue
            if loop not in tested:
                tested[loop] = {offsets.of(load.operands[0]) for load in _tested_loads(function, loop)}
            for base, offset in self._places(call.callee_name):
                root, start = offsets.of(call.operands[base.position] if isinstance(base, Argument) else base)
                if (root, start + offset) in tested[loop]:
                    found.append(call)
                    break
        return found

    def _places(self, name: str) -> list[_Place]:
        """Return the fixed places, from its arguments and in globals, where a function stores integers."""
        if name not in self._stored:
            offsets = Offsets(self._layout)
            stores = (each for each in self._promoted(name).instructions if each.opcode == "store")
            places = (
                offsets.of(s.operands[1]) for s in stores if s.operands[0].type.kind is TypeKind.INTEGER
            )
            self._stored[name] = [place for place in places if isinstance(place[0], Argument | Global)]
        return self._stored[name]


def _tested_loads(function: Function, loop: NaturalLoop) -> Iterator[Instruction]:
    """Yield the loop's loads that its exit tests are worked out from."""
    pending = list(dict.fromkeys(function.blocks[source].terminator for source, _ in loop.exits))
    seen = set(pending)
    for user in pending:
        if user.opcode == "load":
            yield user
        elif user.callee is None:
            inside = (v for v in user.operands if isinstance(v, Instruction) and v.block in loop.blocks)
            pending += (fresh := [value for value in inside if value not in seen])
            seen.update(fresh)
