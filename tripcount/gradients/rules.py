"""The reverse of each instruction, by its entry in the table of operations."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tripcount.cache.control import Scope
from tripcount.cache.needs import Choice
from tripcount.cache.rules import holds_integers, is_copy
from tripcount.gradients import passes, rearrangements
from tripcount.gradients.adjoints import Adjoints
from tripcount.gradients.algebra.routines import Routine
from tripcount.gradients.code import I32, Code, mangled, zero
from tripcount.gradients.complexes import ComplexFormulas
from tripcount.gradients.entries import Entries
from tripcount.gradients.formulas import Formulas, convert
from tripcount.gradients.pieces import Piece, edges, pieces_of
from tripcount.gradients.program import Program
from tripcount.gradients.recall import Recall
from tripcount.gradients.refusal import refusal
from tripcount.gradients.transfers import MASKED, Transfers
from tripcount.ir.model import Instruction, TypeKind, Undefined, Value
from tripcount.ir.types import struct_type
from tripcount.ops.libm import FUNCTIONS
from tripcount.ops.memory import FILL
from tripcount.ops.operation import Operation, Own, Read
from tripcount.ops.table import operation_of
from tripcount.ops.values import lane_type

_ON_BITS = "it works on the bits of a float"


class Rules:
    def __init__(
        self,
        code: Code,
        program: Program,
        entries: Entries,
        recall: Recall,
        adjoints: Adjoints,
        passes_of: passes.PassesOf,
        context: Value,
        seed: Value,
    ) -> None:
        self._code, self._program, self._entries, self._plan = code, program, entries, entries.plan
        self._recall, self._adjoints, self._passes_of = recall, adjoints, passes_of
        self._context, self._seed = context, seed
        self._transfers = Transfers(code, program, self._plan, recall, adjoints)

    def reverse(self, instruction: Instruction, scope: Scope) -> None:
        transfers, operation = self._transfers, operation_of(instruction)
        effects = operation and operation.memory
        if instruction.opcode == "phi":
            self._adjoints.arrive(instruction)
        elif instruction.opcode == "ret":
            self._adjoints.credit(instruction.operands[0], self._seed, instruction)
        elif instruction in self._plan.calls:
            self._call(instruction, scope)
        elif instruction in self._plan.routines:
            shared = self._code, self._program, self._plan, self._recall, self._adjoints, self._context
            Routine(*shared, instruction, scope).reverse()
        elif instruction.opcode == "load":
            transfers.load(instruction, scope)
        elif instruction.opcode == "store":
            transfers.store(instruction, scope)
        elif instruction.opcode == "atomicrmw" and instruction.predicate in ("fadd", "fsub", "xchg"):
            transfers.update(instruction, scope)
        elif is_copy(instruction):
            transfers.copy(instruction, scope)
        elif effects and (effects.writes, effects.data, effects.length) == (
            FILL.writes,
            FILL.data,
            FILL.length,
        ):
            transfers.fill(instruction, scope)
        elif (
            operation is not None and operation.name in MASKED and not instruction.operands[-1].type.scalable
        ):
            transfers.masked(instruction, scope)
        elif (pieces := pieces_of(instruction)) is not None:
            self._pieces(instruction, pieces)
        elif operation is not None and operation.derivative:
            self._operation(instruction, operation, scope)
        else:
            raise refusal(instruction, "it has no derivative rule")

    def _call(self, call: Instruction, scope: Scope) -> None:
        code, recall, callee = self._code, self._recall, self._plan.calls[call].plan
        function, roles = callee.procedure.function, self._program.shadows.roles[callee]

        def passed(wanted: object, get: Callable[[Value, Scope], Value], position: int) -> Value:
            actual = call.operands[position]
            return get(actual, scope) if wanted else Undefined(actual.type, poison=True)

        arguments = [
            passed(each in roles.primals, recall.value, each.position) for each in function.arguments
        ]
        shadows = [
            passed(each in roles.shadows, recall.shadow, each.position)
            for each in passes.with_pointers(function)
        ]
        seed = (
            self._adjoints.take(call)
            if call in self._plan.active and call.type.kind is not TypeKind.VOID
            else zero(passes.seed_type(function))
        )
        reverse = passes.passes_at(self._entries, call, self._passes_of).reverse
        found = code.call(reverse, self._context, recall.frame(call, scope), seed, *arguments, *shadows)
        code.leave_if(code.negation(code.extract(found, 0)), zero(code.result))
        for n, formal in enumerate(passes.with_adjoints(callee), 1):
            self._adjoints.credit(call.operands[formal.position], code.extract(found, n), call)

    def _read(self, instruction: Instruction, scope: Scope, what: Read) -> Value:
        if what is Own.CHOICE:
            return self._recall.datum(Choice(instruction), scope)
        return self._recall.value(instruction if what is Own.RESULT else instruction.operands[what], scope)

    def _operation(self, instruction: Instruction, operation: Operation, scope: Scope) -> None:
        code, read = self._code, partial(self._read, instruction, scope)
        name = operation.name.removeprefix("llvm.").removeprefix("experimental.constrained.")
        if operation.is_complex:
            self._holomorphic(instruction, operation, scope)
            return
        if name == "sincos":
            self._sine_and_cosine(instruction, scope)
            return
        if name in ("frexp", "modf") and not instruction.operands[0].type.elements:
            self._split(instruction, name, scope)
            return
        if instruction.type.kind is TypeKind.VOID or any(
            each in self._plan.shadowed for each in instruction.operands
        ):
            raise refusal(instruction, "it gives its results through pointers")
        adjoint = self._adjoints.take(instruction)
        for position, rule in (operation.derivative or {}).items():
            if (operand := instruction.operands[position]) not in self._plan.active:
                continue
            if rearrangements.repeats_a_lane(instruction, position) and (
                holds_integers(operand.type) or self._program.is_disguised(self._plan, operand)
            ):
                raise refusal(instruction, "it repeats a lane that holds the bits of floats of another type")
            if rule.formula is None:
                share = rearrangements.share(code, name, instruction, position, adjoint, read)
            elif name in ("fpext", "fptrunc"):
                share = convert(code, adjoint, operand.type)
            elif lane_type(adjoint.type).kind is TypeKind.FLOAT or name in ("select", "freeze"):
                formulas = Formulas(code, instruction, adjoint.type, read, self._recall.memos)
                share = formulas.scaled(adjoint, rule.formula)
            else:
                share = None
            if share is None:
                is_bits = holds_integers(instruction.type)
                raise refusal(instruction, _ON_BITS if is_bits else "it has no formula")
            self._adjoints.credit(operand, share, instruction)

    def _pieces(self, instruction: Instruction, pieces: list[Piece]) -> None:
        adjoint = self._adjoints.take(instruction)
        for piece in (each for each in pieces if each.mask and each.operand in self._plan.active):
            for value, mask in ((piece.operand, piece.mask), (instruction, piece.moved)):
                if self._program.lanes.is_cut(self._plan, value, edges(mask), instruction):
                    raise refusal(instruction, _ON_BITS)
            self._adjoints.credit(piece.operand, piece.share(self._code, adjoint), instruction)

    def _holomorphic(self, call: Instruction, operation: Operation, scope: Scope) -> None:
        formulas = ComplexFormulas(self._code, call, partial(self._read, call, scope))
        adjoint = self._adjoints.take(call)
        for position in range(0, len(call.operands), 2):
            parts = call.operands[position : position + 2]
            if not self._plan.active.isdisjoint(parts):
                formula = (operation.derivative or {})[position].complex_formula or ""
                for part, share in zip(parts, formulas.shares(adjoint, formula), strict=True):
                    self._adjoints.credit(part, share, call)

    def _split(self, call: Instruction, name: str, scope: Scope) -> None:
        """The exponent of frexp and the whole part of modf have no derivative."""
        code, (number, *place) = self._code, call.operands
        if place:
            self._transfers.take_from(call, place[0], I32 if name == "frexp" else number.type, scope)
        adjoint = code.extract(self._adjoints.take(call), *[0] * (not place))
        if name == "frexp" and number in self._plan.active:
            types = f"{mangled(number.type)}.i32"
            pair = code.external(
                f"llvm.frexp.{types}", struct_type([number.type, I32]), self._read(call, scope, 0)
            )
            exponent = code.op("sub", zero(I32), code.extract(pair, 1))
            adjoint = code.external(f"llvm.ldexp.{types}", number.type, adjoint, exponent)
        self._adjoints.credit(number, adjoint, call)

    def _sine_and_cosine(self, call: Instruction, scope: Scope) -> None:
        angle, *places = call.operands
        if places:
            adjoints = [
                self._transfers.take_from(call, each, angle.type, scope) for each in reversed(places)
            ][::-1]
        else:
            pair = self._adjoints.take(call)
            adjoints = [self._code.extract(pair, n) for n in range(2)]
        if angle in self._plan.active:
            formulas = Formulas(self._code, call, angle.type, partial(self._read, call, scope))
            for name, adjoint in zip(("sin", "cos"), adjoints, strict=True):
                formula = (FUNCTIONS[name].derivative or {})[0].formula or ""
                self._adjoints.credit(angle, formulas.scaled(adjoint, formula), call)
