"""Runs the functions of a plan, following the loop indices and the symbols that the plan is written in."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from reference.interpreter import Frame as StackFrame
from reference.memory import Memory
from reference.reverse.inputs import Call
from reference.reverse.machine import Machine
from reference.reverse.tape import Place, as_symbol
from tripcount.arith.floats import to_bits
from tripcount.arith.terms import Var
from tripcount.cache.control import Control, Scope, Step, enclosing
from tripcount.cache.plan import Plan
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Instruction
from tripcount.ops.values import Concrete, signed
from tripcount.report.binding import float_of
from tripcount.scev.entry_memory import MEMORIES
from tripcount.scev.symbols import Origin, Role
from tripcount.symbolic.items import Items

_Moment = Instruction | str | None


class Watcher:
    """It is told how one call goes. This one does nothing, and a `Recorder` writes the tape."""

    def enter(self, call: Instruction, callee: Activation) -> None:
        """Note that a callee with a plan of its own is about to run."""

    def around(self, call: Instruction, operands: list[Concrete], is_over: bool) -> None:
        """Note that a routine of linear algebra is about to run, or has run."""

    def leave(self, site: Step) -> None:
        """Note that a block or a loop has ended."""

    def finish(self) -> None:
        """Note that the function has returned."""


def _moment(origin: Origin) -> _Moment:
    """Return the writer after which, or else the block at whose start, a place holds a symbol's value."""
    return origin.block if origin.role is Role.CARRIED else origin.obstacle or origin.block


class Activation:
    """It follows one call: its loop indices, the edge that each step last took, and its callees."""

    def __init__(
        self, plan: Plan, run: Run, arguments: Sequence[Concrete], calls: tuple[Instruction, ...] = ()
    ) -> None:
        self.plan, self.run, self.arguments = plan, run, arguments
        self.control = Control(plan.procedure.flow, plan.procedure.doom)
        self.symbols, self.frame = plan.procedure.symbols, StackFrame(plan.procedure.function, calls)
        origins = [self.symbols[variable] for variable in plan.names.inputs]
        self.watched = {_moment(each) for each in origins if each.address or each.role is Role.PROVENANCE}
        self.memories: dict[_Moment, Memory] = {}  # on entry (None), at a block's start, or after a writer
        self.note(None)
        self.indices: dict[Scope, int] = {}
        self.iterations: Counter[NaturalLoop] = Counter()
        self.taken: dict[Step, tuple[str, str | None]] = {}
        self.callees: defaultdict[Instruction, list[Activation]] = defaultdict(list)
        self.watcher = Watcher()

    def note(self, point: _Moment) -> None:
        if point in self.watched:
            self.memories[point] = self.run.memory.copy()

    def take(self, source: str, target: str | None) -> None:
        flow = self.control.flow
        if target is not None:
            self.note(target)
        left = [loop for loop in enclosing(flow.loop_of.get(source)) if target not in loop.blocks]
        steps: list[Step] = [source, *left]
        for step in steps:
            self.taken[step] = source, target
            self.watcher.leave(step)
        if (loop := flow.loop_at.get(target or "")) is not None:
            self.indices[loop] = self.indices[loop] + 1 if source in loop.blocks else 0
            self.iterations[loop] += 1

    @property
    def arrays(self) -> dict[str, Any]:
        """These are the arrays that the plan's sizes can index: the front end's, and memory on entry."""
        if (memory := self.memories.get(None)) is None:
            return self.run.given.arrays
        return self.run.given.arrays | {
            name: Items(name, memory.peek, 0, 1, *kind) for name, kind in MEMORIES.items()
        }

    def symbol(self, variable: Var) -> int:
        """Ask after the run. What is said to be known on entry comes from the arguments and first memory."""
        origin = self.symbols[variable]
        if origin.role in (Role.APART, Role.PROVENANCE):
            return int(origin.role is Role.APART)
        for call, planned in self.plan.calls.items():
            if variable in planned.imports:
                return self.callees[call][-1].symbol(planned.imports[variable]) if self.callees[call] else 0
        if origin.role is Role.INDEX:
            return self.indices.get(origin.loop, 0)
        if origin.address is not None and (origin.block is None or origin.value is None):
            if (memory := self.memories.get(_moment(origin))) is None:
                return 0
            address = Place(self.symbol, self.run.given.arrays).value(origin.address) % 2**64
            loaded = memory.load(address, origin.width) or 0
            if origin.is_float:
                return to_bits(float_of(loaded, origin.width))
            return signed(loaded, origin.width) if variable.low < 0 else loaded
        if origin.value is None:
            raise NotImplementedError(f"no value is {variable}")
        if origin.block is not None and origin.value not in self.frame.values:
            return 0
        return as_symbol(origin.value.type, self.run.value(origin.value, self.frame.values))


class Run(Machine):
    """It runs the prepared function of a plan, and those of the plans of its calls."""

    def __init__(self, plan: Plan, call: Call) -> None:
        super().__init__(plan.procedure.module, call.memory.copy(), call.addresses)
        self.given, self.path = call, list[str | None]()
        self.top = self._current = Activation(plan, self, call.arguments)

    def go(self) -> Run:
        self.result = self._activate(self.top)
        return self

    def _activate(self, activation: Activation) -> Concrete:
        caller, self._current = self._current, activation
        result = self.call(activation.frame, activation.arguments)
        self._current = caller
        activation.watcher.finish()
        return result

    def execute(self, instruction: Instruction, operands: list[Concrete], frame: StackFrame) -> Concrete:
        result = self._execute(instruction, operands, frame)
        self._current.note(instruction)
        return result

    def _execute(self, instruction: Instruction, operands: list[Concrete], frame: StackFrame) -> Concrete:
        caller = self._current
        if frame is caller.frame and instruction in caller.plan.routines:
            caller.watcher.around(instruction, operands, False)
            result = super().execute(instruction, operands, frame)
            caller.watcher.around(instruction, operands, True)
            return result
        if frame is not caller.frame or instruction not in caller.plan.calls:
            return super().execute(instruction, operands, frame)
        callee = Activation(caller.plan.calls[instruction].plan, self, operands, (*frame.calls, instruction))
        caller.watcher.enter(instruction, callee)
        caller.callees[instruction].append(callee)
        return self._activate(callee)

    def on_edge(self, frame: StackFrame, source: str | None, target: str | None) -> None:
        self.path.append(target)
        if frame is self._current.frame and source is not None:
            self._current.take(source, target)
