"""The reference interpreter with the parts of Numba's runtime that the test kernels call."""

import random
from collections import defaultdict

from reference.formulas import formula_value
from reference.interpreter import Frame, Interpreter
from tripcount.ops.evaluate import lanes
from tripcount.ops.operation import Own
from tripcount.ops.table import operation_of


class Machine(Interpreter):
    """An allocation of Numba's is its own header, and its generator's state is an index and 624 words."""

    def __init__(self, module, memory, addresses):
        super().__init__(
            module, memory, defaultdict(lambda: 1, addresses)
        )  # other globals are never accessed
        self._references, self._random, self._state = {}, random.Random(0), None

    def call_declared(self, call, operands):
        match name := call.callee_name:
            case "drand48":
                return self._random.random()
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
                return self.memory.write(self._state + 4, self._random.randbytes(4 * 624))
        result = super().call_declared(call, operands)
        if name == "NRT_MemInfo_alloc_aligned":
            self._references[result] = 1
        return result

    def repeat(self, instruction, operands):
        """Compute a value again. That may take a call of a function that has a body and no effects."""
        if instruction.callee_name in self.module.defined:
            return self.execute(instruction, operands, Frame(None, ()))
        return self.compute(instruction, operands)

    def choice(self, call, operands):
        """The bit, for each lane, that the derivative of a minimum, a maximum, `fabs` or `copysign` reads."""

        def choose(*values):
            read = {**dict(enumerate(values)), Own.RESULT: values[-1]}
            return None if None in values else int(formula_value(operation_of(call).choice, read.get))

        values = [*operands, self.compute(call, operands)]
        return tuple(choose(*lane) for lane in lanes(values)) if call.type.elements else choose(*values)
