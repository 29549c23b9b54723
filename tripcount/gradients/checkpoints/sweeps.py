"""The three ways in which a checkpointed loop is run forward.

The first sweep is part of the whole function, and keeps only what is outside the loop. The other two are the
loop alone, from the iteration in the context's `from` up to its `to`: one keeps nothing, and one a step.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tripcount.cache.control import enclosing
from tripcount.cache.needs import Cursor
from tripcount.cache.plan import Field
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.gradients import passes
from tripcount.gradients.checkpoints.snapshots import Snapshots
from tripcount.gradients.code import Code, zero
from tripcount.gradients.entries import Entries
from tripcount.gradients.forward import Forward
from tripcount.gradients.program import Program
from tripcount.ir.model import Function, Instruction, Value
from tripcount.symbolic.emit.machine import I64

Inputs = dict[tuple[Instruction, bool], None]  # the values, or their shadows, that a loop has from before it


def is_inside(field: Field, loop: NaturalLoop) -> bool:
    return loop.contains(field.content.loop if isinstance(field.content, Cursor) else field.scope)


class _Sweep(Forward):
    def __init__(
        self,
        program: Program,
        entries: Entries,
        passes_of: passes.PassesOf,
        snapshots: Snapshots,
        inputs: Inputs,
        fields: Sequence[Field],
        may_fail: bool,
    ) -> None:
        super().__init__(program, entries, passes_of, fields, may_fail)
        assert program.checkpointed is not None
        self._loop, self._snapshots, self._inputs = program.checkpointed.loop, snapshots, inputs

    def _place(self, value: Instruction, is_shadow: bool) -> Value:
        size = self._code.layout.store_size(value.type) or 0
        return self._program.context.reserve(self._code, self._context, ("input", value, is_shadow), size)

    def _carry(self) -> None:
        for phi, copy, find in self._phis:
            if phi.block == self._loop.header:
                self._code.store(
                    copy,
                    self._snapshots.carried(self._code, self._context, phi, find == self._shadow),
                    alignment=1,
                )


class FirstSweep(_Sweep):
    def __init__(
        self,
        program: Program,
        entries: Entries,
        passes_of: passes.PassesOf,
        snapshots: Snapshots,
        inputs: Inputs,
        note: Callable[[Code, Value, Sequence[Value], Value], None],
    ) -> None:
        """`note` is told of each iteration, with the context, the arguments, and whether it is the first."""
        assert program.checkpointed is not None
        fields = [each for each in entries.plan.fields if not is_inside(each, program.checkpointed.loop)]
        super().__init__(program, entries, passes_of, snapshots, inputs, fields, program.may_fail)
        self._on_iteration = note

    def _instruction(self, instruction: Instruction) -> None:
        if not instruction.callee_name.startswith("llvm.lifetime."):
            super()._instruction(instruction)

    def _copy(self, old: Instruction, operands: Sequence[Value]) -> Value:
        if old.opcode == "alloca" and old.block == self._flow.entry:
            return self._snapshots.variable(self._code, self._context, old)[0]
        return super()._copy(old, operands)

    def _iterate(self, loop: NaturalLoop) -> None:
        if loop is self._loop:
            code = self._code
            with code.when(is_first := code.compare("eq", self._recording.following(loop), 0)):
                self._carry()
                for value, is_shadow in self._inputs:
                    found = self._shadow(value) if is_shadow else self._value(value)
                    code.store(found, self._place(value, is_shadow), alignment=1)
            self._on_iteration(
                code, self._context, [self._value(each) for each in self._function.arguments], is_first
            )
        super()._iterate(loop)


class Replay(_Sweep):
    """It repeats a part of a normal run, so it needs no checks. It adds to `inputs` what it reads."""

    def __init__(
        self,
        program: Program,
        entries: Entries,
        passes_of: passes.PassesOf,
        snapshots: Snapshots,
        inputs: Inputs,
        is_taping: bool,
    ) -> None:
        assert program.checkpointed is not None
        fields = [
            each for each in entries.plan.fields if is_taping and is_inside(each, program.checkpointed.loop)
        ]
        super().__init__(program, entries, passes_of, snapshots, inputs, fields, may_fail=False)

    def write(self) -> Function:
        code, loop, context = self._code, self._loop, self._program.context
        self._recording.approach(loop, code.load(I64, context.reserve(code, self._context, "from", 8)))
        self._last = code.load(I64, context.reserve(code, self._context, "to", 8))
        start = code.label
        self._write_blocks([label for label in self._flow.order if label in loop.blocks])
        code.start(start)
        for phi, copy, find in (each for each in self._phis if each[0].block == loop.header):
            first = code.load(
                phi.type, self._snapshots.carried(code, self._context, phi, find == self._shadow), alignment=1
            )
            copy.operands, copy.labels = (*copy.operands, first), (*copy.labels, start)
        code.jump(self._labels[loop.header])
        return self._define()

    def _input(self, value: Value, is_shadow: bool) -> None:
        known = self._shadows if is_shadow else self._values
        if (
            isinstance(value, Instruction)
            and value.block not in (None, *self._loop.blocks)
            and value not in known
        ):
            self._inputs[value, is_shadow] = None
            with self._code.in_prologue():
                known[value] = self._code.load(value.type, self._place(value, is_shadow), alignment=1)

    def _value(self, value: Value) -> Value:
        self._input(value, False)
        return super()._value(value)

    def _shadow(self, pointer: Value) -> Value:
        self._input(pointer, True)
        return super()._shadow(pointer)

    def _instruction(self, instruction: Instruction) -> None:
        if not instruction.callee_name.startswith("llvm.lifetime."):
            super()._instruction(instruction)

    def _stop(self) -> None:
        self._recording.end(None)
        self._code.leave(zero(self._code.result))

    def _iterate(self, loop: NaturalLoop) -> None:
        code = self._code
        if loop is self._loop:
            with code.when(code.compare("eq", self._recording.following(loop), self._last)):
                self._carry()
                self._stop()
                code.start(code.new_label("left"))
        super()._iterate(loop)

    def _way(self, edge: Edge, end: str, copies: int) -> str:
        if edge[1] in self._loop.blocks:
            return super()._way(edge, end, copies)
        self._code.start(way := self._code.new_label("exit"))
        if self._control.is_live(edge):
            self._leave(edge, list(enclosing(self._flow.loop_of.get(edge[0]))))
        self._stop()
        return way
