"""The reference interpreter with the parts of Numba's runtime that the test kernels call."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from reference.formulas import formula_value
from reference.interpreter import Frame as StackFrame
from reference.interpreter import Interpreter
from reference.memory import Memory
from tripcount.ir.model import Instruction, Module
from tripcount.ops.evaluate import lanes
from tripcount.ops.operation import Own
from tripcount.ops.table import operation_of
from tripcount.ops.values import Concrete


class Machine(Interpreter):
    """An allocation of Numba's is its own header, and its generator's state is an index and 624 words."""

    def __init__(self, module: Module, memory: Memory, addresses: Mapping[str, int]) -> None:
        """A global that is not among `addresses` is never accessed."""
        super().__init__(module, memory, defaultdict(lambda: 1, addresses))
        self._references: dict[int, int] = {}
        self._random, self._state = random.Random(0), 0

    def call_declared(self, call: Instruction, operands: list[Concrete]) -> Concrete:
        match name := call.callee_name:
            case "drand48":
                return self._random.random()
            case "printf" | "puts" | "putchar":
                return 0
            case "NRT_MemInfo_data_fast":
                return operands[0]
            case "NRT_incref" | "NRT_decref":
                if operands[0] in self._references:
                    self._references[operands[0]] += 1 if name == "NRT_incref" else -1
                    if not self._references[operands[0]]:
                        self.memory.free(operands[0])
                return None
            case "numba_get_np_random_state":
                self._state = self._state or self.memory.allocate((624).to_bytes(4096, "little"))
                return self._state
            case "numba_rnd_shuffle":
                self.memory.write(self._state + 4, self._random.randbytes(4 * 624))
                return None
        result = super().call_declared(call, operands)
        if name == "NRT_MemInfo_alloc_aligned":
            self._references[result] = 1
        return result

    def repeat(self, instruction: Instruction, operands: list[Concrete]) -> Concrete:
        """Compute a value again. That may take a call of a function that has a body and no effects."""
        if instruction.callee_name in self.module.defined:
            return self.execute(
                instruction, operands, StackFrame(self.module.functions[instruction.callee_name], ())
            )
        return self.compute(instruction, operands)

    def choice(self, call: Instruction, operands: Sequence[Concrete]) -> Concrete:
        """Return the bit, for each lane, that the derivative of a minimum, a maximum or a sign reads."""
        operation = operation_of(call)
        assert operation is not None and operation.choice is not None
        formula = operation.choice

        def choose(*values: Concrete) -> int | None:
            read: dict[Any, Concrete] = {**dict(enumerate(values)), Own.RESULT: values[-1]}
            return None if None in values else int(formula_value(formula, read.__getitem__))

        values = [*operands, self.compute(call, operands)]
        return tuple(choose(*lane) for lane in lanes(values)) if call.type.elements else choose(*values)
