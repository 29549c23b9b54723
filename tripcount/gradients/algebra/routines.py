"""The reverse of a call of a routine: it takes the adjoints of the outputs, and adds to the inputs'."""

from __future__ import annotations

from tripcount.cache.control import Scope
from tripcount.cache.needs import Need, Operand
from tripcount.cache.plan import Plan
from tripcount.gradients.adjoints import Adjoints
from tripcount.gradients.algebra.expressions import Expressions
from tripcount.gradients.algebra.library import Library
from tripcount.gradients.algebra.matrices import Matrix
from tripcount.gradients.algebra.numbers import Number
from tripcount.gradients.algebra.parameters import Parameters
from tripcount.gradients.code import NULL, Code, constant
from tripcount.gradients.context import HEADER, REFERENCES, Failure, Pool
from tripcount.gradients.formulas import convert
from tripcount.gradients.program import Program
from tripcount.gradients.recall import Recall
from tripcount.gradients.refusal import refusal
from tripcount.ir.model import Instruction, TypeKind, Value
from tripcount.ir.types import array_type
from tripcount.ops.kernels import PREFIX
from tripcount.ops.routines import RESULT
from tripcount.symbolic.emit.machine import FALSE, I64, TRUE


class Routine:
    def __init__(
        self,
        code: Code,
        program: Program,
        plan: Plan,
        recall: Recall,
        adjoints: Adjoints,
        context: Value,
        call: Instruction,
        scope: Scope,
    ) -> None:
        self._code, self._program, self._plan, self._recall = code, program, plan, recall
        self._adjoints, self._context, self._call, self._scope = adjoints, context, call, scope
        self._planned = plan.routines[call]
        self._binding = binding = self._planned.binding
        self._routine = routine = binding.routine
        self._operands = {name: call.operands[position] for name, position in binding.positions.items()}
        self._is_complex = not binding.complex.isdisjoint(routine.arrays)
        self._parameters = Parameters(code, recall.terms, binding, self._read)
        has_gemm = "a" in routine.arrays and "x" not in routine.arrays
        one, library = Number(code, constant(1, binding.real)), Library(code, call, binding)
        self._expressions = Expressions(code, call, one, self._allocate, library, has_gemm)
        self._blocks: list[Value] = []

    def reverse(self) -> None:
        code, routine = self._code, self._routine
        names: dict[str, Number | Matrix] = {}
        has_work = self._parameters.has_work
        if RESULT in routine.values:
            names[f"d{RESULT}"] = adjoint = self._result()
            if not routine.outputs:  # a result that is passed over may be NaN
                is_used = code.any_of([code.compare("une", each, 0) for each in adjoint.halves(True)])
                has_work = code.all_of((has_work, is_used))
        with code.when(has_work), self._recall.region():
            names |= {f"d{name}": self._taken(name) for name in routine.outputs}
            taken, self._blocks = self._blocks, []
            with code.when(self._has_adjoint(names)), self._recall.region():
                for name in (each for each in self._planned.active if not self._stays(each)):
                    names |= {word: self._input(word) for word in routine.reads(name) if word not in names}
                    self._credit(name, names)
                self._release(self._blocks)
            self._release(taken)

    def _has_adjoint(self, names: dict[str, Number | Matrix]) -> Value:
        """A routine of `np.linalg` may have failed, inside `try`. Its output then has the adjoint 0."""
        code, outputs = self._code, [each for each in names.values() if isinstance(each, Matrix)]
        if not outputs or not self._call.callee_name.startswith(PREFIX):
            return TRUE
        code.set(found := code.variable(FALSE.type), FALSE)
        for matrix in outputs:
            with matrix.places() as place:
                tests = [code.compare("une", each, 0) for each in matrix[place].halves(self._is_complex)]
                code.set(found, code.any_of([code.get(found), *tests]))
        return code.get(found)

    def _release(self, blocks: list[Value]) -> None:
        for block in blocks:
            self._code.store(constant(1), self._code.offset(block, REFERENCES))

    def _allocate(self, rows: Value, columns: Value) -> Matrix:
        code, context, real = self._code, self._program.context, self._binding.real
        size = code.op("mul", code.op("mul", rows, columns), real.bits // 8 * (1 + self._is_complex))
        self._blocks.append(block := context.take(code, self._context, Pool.SCRATCH, size))
        context.stop_if(code, self._context, code.compare("eq", block, NULL), Failure.MEMORY)
        code.clear(data := code.offset(block, HEADER), size)
        across = code.external("llvm.smax.i64", I64, rows, constant(1))
        return Matrix(
            code, real, self._is_complex, data, rows, columns, constant(1), across, constant(1, real)
        )

    # What the formulas read

    def _read(self, word: str) -> Value:
        """Return a parameter, or for floats that are passed by address, where they are."""
        operand = Operand.named(self._call, word)
        if operand.name in self._binding.in_memory:
            return self._recall.datum(operand, self._scope)
        return self._recall.value(self._operands[word], self._scope)

    def _input(self, word: str) -> Number | Matrix:
        binding, parameters, operand = self._binding, self._parameters, Operand.named(self._call, word)
        name, value = operand.name, self._read(word)
        if name not in binding.in_memory:
            return Number(self._code, convert(self._code, value, binding.real))
        if name not in self._routine.arrays:
            return Number.load(self._code, binding.real, value, name in binding.complex)
        is_packed = Need(operand, self._scope) not in self._plan.recipes
        if parameters.is_strided(name):
            return parameters.view(name, value, is_packed)
        return parameters.gather(name, value, is_packed, parameters.blank(name, self._allocate))

    # Adjoints

    def _shadow(self, name: str) -> tuple[Value, Value]:
        """Return whether a parameter has a shadow, and its address."""
        pointer, shadows = self._operands[name], self._program.shadows
        if name not in (*self._planned.active, *self._planned.cleared) or shadows.is_nowhere(
            self._plan, pointer
        ):
            return FALSE, NULL
        shadow = self._recall.shadow(pointer, self._scope)
        return shadows.exists(self._code, self._plan, pointer, shadow), shadow

    def _result(self) -> Number:
        code, real, is_complex = self._code, self._binding.real, RESULT in self._binding.complex
        if RESULT in self._operands:
            (exists, shadow), nothing = self._shadow(RESULT), Number(code, constant(0, real))
            shadow = code.select(exists, shadow, code.variable(array_type(2, real)).address)
            adjoint = Number.load(code, real, shadow, is_complex)
            nothing.store(shadow, is_complex)
            return adjoint
        whole = self._adjoints.take(self._call)
        if whole.type.kind is TypeKind.FLOAT and not is_complex:
            return Number(code, convert(code, whole, real))
        if code.layout.store_size(whole.type) != 2 * real.bits // 8:
            raise refusal(self._call, f"its result has the type {whole.type}")
        code.set(place := code.variable(whole.type), whole)
        return Number.load(code, real, place.address, True)

    def _stays(self, name: str) -> bool:
        """An adjoint that is left in place is right even where an increment of 0 sums into one item."""
        return self._routine.only_adds_to(name) and self._parameters.is_strided(name)

    def _taken(self, name: str) -> Matrix:
        code, parameters, (exists, shadow) = self._code, self._parameters, self._shadow(name)
        if not self._stays(name):
            self._program.context.stop_if(code, self._context, parameters.repeats(name), Failure.INCREMENT)
        blank = parameters.blank(name, self._allocate)
        if exists is not FALSE:
            with code.when(exists):
                parameters.gather(name, shadow, False, blank, clears=not self._stays(name))
        return blank

    def _credit(self, name: str, names: dict[str, Number | Matrix]) -> None:
        code, parameters, binding = self._code, self._parameters, self._binding
        found = self._expressions.evaluate(self._routine.adjoints[name], names)
        if name not in binding.in_memory:
            assert isinstance(found, Number)
            self._adjoints.credit(
                operand := self._operands[name], convert(code, found.real, operand.type), self._call
            )
            return
        exists, shadow = self._shadow(name)
        if isinstance(found, Number):
            with code.when(exists):
                found.add_to(shadow, name in binding.complex)
        elif parameters.is_strided(name):
            with code.when(exists):
                self._expressions.add(parameters.view(name, shadow), found)
        else:
            adjoint = self._expressions.dense(found)
            with code.when(exists):
                parameters.scatter(name, shadow, adjoint)
