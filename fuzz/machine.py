"""Runs a program in the reference interpreter, and records what its loops do."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from reference.interpreter import Aborted, Frame, Interpreter
from reference.memory import Memory
from tripcount.ir.model import VOID, Argument, Function, Instruction, Module
from tripcount.ops.values import Concrete

Place = tuple[tuple[str, ...], str]  # the text of each call on the way, and a block's label
Values = dict[str, Concrete]  # by name

_HISTORY = 40


@dataclass
class Visit:
    """One stay in a loop of the outermost function."""

    header: str
    edge: tuple[str, str]
    passes: dict[str, int]  # for each loop entered so far, the back edges taken in its latest visit
    values: Values


@dataclass
class Run:
    returned: bool = False
    result: int | None = None
    is_poison: bool = False  # of the result. A void function has none, and returns normally
    values: Values = field(default_factory=dict)
    passes: dict[str, int] = field(default_factory=dict)
    visits: list[Visit] = field(default_factory=list)
    executions: Counter[Place] = field(default_factory=Counter)
    repeats: Counter[Place] = field(default_factory=Counter)  # the executions that follow a back edge
    # For each header, `passes` and `values` as they were at its first executions.
    history: dict[str, list[tuple[dict[str, int], Values]]] = field(default_factory=lambda: defaultdict(list))

    def take(
        self,
        loops: Mapping[str, set[str]],
        path: tuple[str, ...],
        source: str | None,
        target: str,
        values: Callable[[], Values],
    ) -> None:
        """Record an edge of the function that the calls in `path` lead to, which has these `loops`."""
        repeats = source in loops.get(target, ())
        self.executions[path, target] += 1
        self.repeats[path, target] += repeats
        if path:
            return
        for header, blocks in loops.items():
            if source in blocks and target not in blocks:
                self.visits.append(Visit(header, (source, target), dict(self.passes), values()))
        if target in loops:
            self.passes[target] = self.passes[target] + 1 if repeats else 0
            if len(self.history[target]) < _HISTORY:
                self.history[target].append((dict(self.passes), values()))


def natural_loops(function: Function) -> dict[str, set[str]]:
    """Each header with the blocks of its loop, straight from the definitions."""
    forward = {label: block.terminator.labels for label, block in function.blocks.items()}
    backward = {label: [a for a in forward if label in forward[a]] for label in forward}

    def reach(starts: list[str], edges: Mapping[str, Sequence[str]], without: str | None) -> set[str]:
        seen: set[str] = set()
        while starts:
            if (label := starts.pop()) != without and label not in seen:
                seen.add(label)
                starts.extend(edges[label])
        return seen

    live, loops = reach([function.entry.label], forward, None), {}
    for header in forward:
        dominated = live - reach([function.entry.label], forward, header)
        if latches := [label for label in backward[header] if label in dominated]:
            loops[header] = {header} | (reach(latches, backward, header) & live)
    return loops


class Machine(Interpreter):
    """Functions with no body give small random numbers, and `scribble` and `anything` also write some."""

    def __init__(self, module: Module) -> None:
        super().__init__(module, Memory(module.layout), {})
        self.loops = {name: natural_loops(module.functions[name]) for name in module.defined}

    def run(
        self, name: str, arguments: Sequence[int], memory: Memory, globals: Mapping[str, int], fuel: int
    ) -> Run:
        """Raises `UndefinedBehaviour` or `OutOfFuel` for a run that proves nothing. `memory` is copied."""
        self.memory, self.addresses, self.fuel = memory.copy(), globals, fuel
        self._random = random.Random(repr(arguments))
        self._record = run = Run()
        frame = Frame(self.module.functions[name], ())
        try:
            run.result, run.returned = self.call(frame, arguments), True
            run.is_poison = run.result is None and frame.function.return_type != VOID
        except Aborted:
            run.returned = False
        run.values = _by_name(frame)
        return run

    def on_edge(self, frame: Frame, source: str | None, target: str | None) -> None:
        if target is not None:
            path = tuple([call.text for call in frame.calls])
            self._record.take(self.loops[frame.function.name], path, source, target, lambda: _by_name(frame))

    def compute(self, instruction: Instruction, operands: Sequence[Concrete]) -> Concrete:
        if instruction.opcode == "freeze" and operands[0] is None:
            return self._random.getrandbits(instruction.type.bits)
        return super().compute(instruction, operands)

    def call_declared(self, call: Instruction, operands: list[Concrete]) -> Concrete:
        if call.callee_name == "abort" or call.callee_name.startswith("llvm."):
            return super().call_declared(call, operands)
        written = operands[:1] if call.callee_name == "scribble" else []
        if call.callee_name == "anything":
            reachable = [self.addresses.get("g"), self.addresses.get("h")]
            if "link" in self.addresses:
                reachable.append(self.memory.load(self.addresses["link"], 64))
            written = list(filter(self.memory.is_writable, reachable))
        for address in written:
            self.memory.write(address, [self._random.randrange(12)])
        return self._random.randrange(12)


def _by_name(frame: Frame) -> Values:
    return {
        value.name or "": concrete
        for value, concrete in frame.values.items()
        if isinstance(value, (Instruction, Argument))
    }
