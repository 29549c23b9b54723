"""The transformation: from the plan of a function to its two passes, and those of its callees."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tripcount.arith.terms import ZERO
from tripcount.cache.plan import Plan
from tripcount.cfg.success import success_values
from tripcount.errors import InputError
from tripcount.gradients import passes, tape
from tripcount.gradients.checkpoints.schedule import Schedule
from tripcount.gradients.code import NULL, Code, Output, constant, zero
from tripcount.gradients.context import Failure
from tripcount.gradients.entries import Entries
from tripcount.gradients.forward import Forward
from tripcount.gradients.passes import Passes
from tripcount.gradients.program import Program, Setting
from tripcount.gradients.reverse import Reverse
from tripcount.gradients.shadows import nowhere
from tripcount.gradients.terms import Terms
from tripcount.ir.model import Argument, TypeKind, Value
from tripcount.memory.calls import Calls
from tripcount.symbolic.emit.machine import TRUE


class Transformation:
    """It adds the passes to `output`. A front end writes its own functions, which call them by its methods.

    Use it inside an `arith` context.
    """

    def __init__(self, plan: Plan, calls: Calls, setting: Setting, output: Output) -> None:
        function, module = plan.procedure.function, plan.procedure.module
        if module.layout.pointer_bits() != 64 or module.layout.big_endian:
            raise InputError("gradients need a little-endian target with 64-bit pointers", module.file)
        if function.variadic:
            raise InputError(f"cannot differentiate {function.name}: it is variadic", module.file)
        self.plan, self.function = plan, function
        self.program = program = Program(plan, calls, setting, output)
        self.context = program.context
        self._passes: dict[tuple[Plan, bool], Passes] = {}
        top = Entries(plan, not setting.grows)
        state = program.checkpointed  # whose function has no callees with plans
        self.schedule = None if state is None else Schedule(program, top, state, self._passes_of)
        self._unwritten: list[Forward | Reverse] = []
        self._declare(top, not setting.grows)
        while self._unwritten:
            self._unwritten.pop(0).write()
        self._top = self._passes[plan, not setting.grows]

    def _passes_of(self, plan: Plan, has_block: bool) -> Passes:
        if (plan, has_block) not in self._passes:
            self._declare(Entries(plan, has_block), has_block)
        return self._passes[plan, has_block]

    def _declare(self, entries: Entries, has_block: bool) -> None:
        program, plan = self.program, entries.plan
        if self.schedule is not None:
            forward = self.schedule.forward
        else:
            self._unwritten.append(
                writer := Forward(program, entries, self._passes_of, plan.fields, program.may_fail)
            )
            forward = writer.declaration
        self._unwritten.append(reverse := Reverse(program, entries, self._passes_of, self.schedule))
        self._passes[plan, has_block] = Passes(entries, forward, reverse.declaration)

    @property
    def has_block(self) -> bool:
        return self._top.entries.size is not ZERO

    @property
    def is_bound(self) -> bool:
        return self._top.entries.is_bound

    @property
    def is_one_block(self) -> bool:
        return not any(each.entries.records for each in self._passes.values())

    def size(self, code: Code, arguments: Sequence[Value]) -> Value:
        """Return the bytes of the block, or -1 if the plan's condition is false or they need over 63 bits."""
        terms = Terms(code, self.plan, arguments, self.program.setting.shapes)
        measured = tape.measure(code, terms, self._top.entries, with_condition=True)
        terms.finish()
        return code.select(
            measured.is_valid, code.select(measured.is_possible, measured.size, constant(0)), constant(-1)
        )

    def fails_condition(self, code: Code, arguments: Sequence[Value]) -> Value:
        """Return whether the plan's condition is false, or cannot be worked out in 64 bits."""
        terms = Terms(code, self.plan, arguments, self.program.setting.shapes)
        holds = terms.expander([condition := self._top.entries.condition], terms.on_entry).test(condition)
        terms.finish()
        return code.any_of((code.negation(holds.value), *holds.faults))

    def forward(
        self,
        code: Code,
        memory: Sequence[Value],
        arguments: Sequence[Value],
        shadows: Mapping[Argument, Value],
    ) -> Value:
        """Call the forward pass. `memory` has a zeroed context, the block, and the bytes of that."""
        return code.call(self._top.forward, *memory, NULL, *arguments, *self._shadows(shadows))

    def is_normal(self, code: Code, result: Value, success: int | None) -> Value:
        """Return whether a forward pass that gave `result` may be reversed."""
        if (values := success_values(self.function, success)) is None:
            return TRUE
        number = (
            code.cast("ptrtoint", result, constant(0).type)
            if result.type.kind is TypeKind.POINTER
            else result
        )
        return code.any_of(
            code.compare("ule", code.op("sub", number, low), high - low - 1) for low, high in values.spans
        )

    def reverse(
        self,
        code: Code,
        memory: Sequence[Value],
        arguments: Sequence[Value],
        shadows: Mapping[Argument, Value],
        seed: Value | None,
    ) -> tuple[Value, dict[Argument, Value]]:
        """Call the reverse pass. Return whether it got to its end, and the adjoints of active scalars."""
        context, block = memory[:2]
        self.context.rewind(code, context)
        seed = seed or zero(passes.seed_type(self.function))
        found = code.call(self._top.reverse, context, block, seed, *arguments, *self._shadows(shadows))
        scalars = enumerate(passes.with_adjoints(self.plan), 1)
        return code.extract(found, 0), {each: code.extract(found, n) for n, each in scalars}

    def why_stopped(self, code: Code, context: Value) -> Value:
        """Return the `Failure` of a reverse pass that did not get to its end."""
        failure = self.context.failure(code, context)
        return code.select(code.compare("eq", failure, 0), constant(Failure.OVERFLOW), failure)

    def _shadows(self, given: Mapping[Argument, Value]) -> list[Value]:
        return [given.get(each) or nowhere(each.type) for each in passes.with_pointers(self.function)]
