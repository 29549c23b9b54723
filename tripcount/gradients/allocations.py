"""The shadows of the objects that a forward pass makes, on the stack and on the heap."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from tripcount.cache.plan import Plan
from tripcount.gradients.code import NULL, POINTER, Code, constant
from tripcount.gradients.context import CAPACITY, HEADER, REFERENCES, Failure, Pool
from tripcount.gradients.objects import Object, is_recursive
from tripcount.gradients.program import Program
from tripcount.gradients.refusal import refusal
from tripcount.gradients.shadows import is_somewhere
from tripcount.ir.model import Instruction, Integer, Value
from tripcount.symbolic.emit.machine import I64


class Allocations:
    def __init__(self, code: Code, program: Program, plan: Plan, context: Value) -> None:
        self._code, self._program, self._plan, self._context = code, program, plan, context

    def array(self, call: Instruction, size: Value, is_shadowed: bool) -> tuple[Value, Value]:
        """Return a MemInfo, which is null if there is no memory, and the shadow of its data."""
        code, pool = self._code, Pool.SHADOWED_ARRAYS if is_shadowed else Pool.ARRAYS
        era = self._program.checkpointed and self._program.checkpointed.era(call)
        block = self._program.context.take(code, self._context, pool, size, era)
        exists = code.compare("ne", block, NULL)
        capacity = code.provided(exists, lambda: code.load(I64, code.offset(block, CAPACITY)))
        shadow = code.offset(code.offset(block, HEADER), capacity)
        return code.select(exists, code.offset(block, REFERENCES), NULL), shadow

    def shadow(self, allocation: Instruction, operands: Sequence[Value]) -> Value:
        code, context, is_wiped = self._code, self._program.context, allocation in self._program.mixed.wiped

        def keep(size: Value) -> Value:
            return self._checked(context.keep(code, self._context, size, is_wiped=is_wiped))

        if allocation.opcode == "alloca":
            assert allocation.element is not None
            if (size := code.layout.alloc_size(allocation.element)) is None:
                raise refusal(allocation, "its size is not a constant")
            count = operands[0] if operands else constant(1)
            is_repeated = is_recursive(self._plan) or self._plan.procedure.flow.in_cycle(
                allocation.block or ""
            )
            if isinstance(count, Integer) and not is_repeated:
                return context.reserve(
                    code, self._context, (self._plan, allocation), size * count.value, is_wiped
                )
            return keep(code.op("mul", code.resize(count), size))
        effects = self._program.calls.known(allocation)
        if allocation.callee_name == "calloc" and effects is not None:
            return keep(code.op("mul", operands[0], operands[1]))
        if effects is None and (factors := allocation.attributes.get("allocsize")):  # as a replaced `new` has
            sizes = (code.resize(operands[int(each)]) for each in factors.split(","))
            return keep(reduce(partial(code.op, "mul"), sizes))
        if effects is None or effects.length is None or effects.reads:
            raise refusal(
                allocation, "derivatives pass through the memory that it gives, whose size is not known"
            )
        length = code.resize(operands[effects.length])
        if not self._is_reusable(allocation):
            return keep(length)
        return code.offset(self._checked(context.take(code, self._context, Pool.SHADOWS, length)), HEADER)

    def _is_reusable(self, found: Object) -> bool:
        """Say whether the reverse pass leaves a heap object's shadow zero, so that it can serve others too.

        Nothing clears the adjoints of the zeros that an object starts with, or the shadows of pointers.
        """
        effects = (
            self._program.calls.known(found) if isinstance(found, Instruction) and found.callee else None
        )
        return effects is not None and not effects.zeroes and not self._program.shadows.is_holder(found)

    def _checked(self, block: Value) -> Value:
        is_null = self._code.compare("eq", block, NULL)
        self._program.context.fail_if(self._code, self._context, is_null, Failure.MEMORY)
        return block

    def is_freeing(self, call: Instruction) -> bool:
        """Say whether a call surely frees an object whose shadow is a block of the pool."""
        effects = self._program.calls.known(call) if call.callee else None
        if effects is None or not effects.releases or call.callee_name.startswith(("llvm.", "NRT_")):
            return False
        found = self._program.objects.of(self._plan, call.operands[0])
        return bool(found) and all(map(self._is_reusable, found))

    def free(self, pointer: Value, shadow: Value) -> None:
        """A null that was never stored as a pointer, as after a `memset`, has any shadow at all."""
        code = self._code
        is_block = code.compare("ne", shadow, Integer(POINTER, HEADER))
        with code.when(
            code.all_of((code.compare("ne", pointer, NULL), is_block, is_somewhere(code, shadow)))
        ):
            code.store(constant(1), code.offset(shadow, REFERENCES - HEADER))
