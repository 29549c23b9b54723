"""The values of the forward pass, from the plan, the arguments, the final memory and the tape alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from reference.blas import Problem
from reference.interpreter import successor
from reference.memory import Memory
from reference.reverse.inputs import Call
from reference.reverse.machine import Machine
from reference.reverse.tape import Place, Tape, as_symbol
from tripcount.arith.terms import Term, Var
from tripcount.cache.control import Control, Scope, Step, enclosing
from tripcount.cache.needs import (
    Choice,
    Cursor,
    Direction,
    Frame,
    Need,
    Operand,
    Size,
    Start,
    computed,
    need_of,
)
from tripcount.cache.plan import Field, Plan, Sized
from tripcount.cache.recipes import Method
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.ir.model import Argument, Instruction, Value
from tripcount.ops.values import Concrete, signed
from tripcount.scev.symbols import Role

Path = list[tuple[Step | None, Edge | None]]


class Reader:
    """It gives the values of the forward pass, as of the iterations that are being reversed."""

    def __init__(
        self, plan: Plan, call: Call, arguments: Callable[[Argument], Concrete], memory: Memory, tape: Tape
    ) -> None:
        """`arguments` gives the value of an argument. It is asked only for those that the plan lists."""
        procedure = plan.procedure
        self.plan, self.symbols = plan, procedure.symbols
        self.control = Control(procedure.flow, procedure.doom)
        self.function, self.recipes = procedure.function, plan.recipes
        self.fields: dict[tuple[object, Scope], Field] = {
            (field.content, field.scope): field for field in plan.fields
        }
        self.given: dict[Value, Concrete] = {argument: arguments(argument) for argument in plan.arguments}
        self.machine = Machine(procedure.module, memory, call.addresses)
        self.call, self.arrays, self.memory, self.tape = call, call.arrays, memory, tape
        self.indices: dict[NaturalLoop, int] = {}
        self.known: dict[Need, Concrete] = {}
        self.cursors: dict[Scope, int] = {
            field.scope: tape.lengths.get(field.scope, 0)
            if field.sized is Sized.GROWS
            else self._stored(Cursor(field.scope), None)
            for field in plan.fields
            if field.index is None and field.scope is not None
        }

    def callee(self, call: Instruction, scope: Scope) -> Reader:
        """Return the reader for the execution of a call that is being reversed."""
        tape = self._stored(Frame(call), scope) if (Frame(call), scope) in self.fields else Tape.of(0, 0)

        def argument(formal: Argument) -> Concrete:
            return self.value(call.operands[formal.position], scope)

        return Reader(self.plan.calls[call].plan, self.call, argument, self.memory, tape)

    def enter(self, loop: NaturalLoop, index: int) -> None:
        self.indices[loop], self.known = index, {}
        if loop in self.cursors:
            self.cursors[loop] -= 1

    def value(self, value: Value, scope: Scope) -> Concrete:
        if isinstance(value, Instruction) and computed(value):
            return self.get(need_of(self.control, value, scope))
        return self.machine.value(value, self.given)

    def parameter(self, call: Instruction, word: str, scope: Scope) -> list[Concrete]:
        """Return the scalars that a word in a routine's formula stands for."""
        binding, operand = self.plan.routines[call].binding, Operand.named(call, word)
        if operand.name in binding.in_memory:
            return list(self.get(Need(operand, scope)))
        return [self.value(call.operands[binding.positions[word]], scope)]

    def problem(self, call: Instruction, scope: Scope) -> Problem:
        return Problem(self.plan.routines[call].binding, call, lambda n: self.parameter(call, n, scope)[0])

    def _offsets(self, operand: Operand, scope: Scope) -> list[int]:
        is_array = operand.name not in self.plan.routines[operand.call].binding.integers
        return self.problem(operand.call, scope).offsets(operand.name) if is_array else [0]

    def has(self, need: Need) -> bool:
        return (need.datum, need.scope) in self.fields or need in self.recipes

    def get(self, need: Need) -> Concrete:
        if need not in self.known:
            key = need.datum, need.scope
            self.known[need] = self._stored(*key) if key in self.fields else self._recomputed(need)
        return self.known[need]

    def _point(self, scope: Scope, otherwise: Callable[[Var], int]) -> Place:
        current = {self.symbols.index(loop): self.indices[loop] for loop in enclosing(scope)}

        def find(variable: Var) -> int:
            if (origin := self.symbols[variable]).role in (Role.ARGUMENT, Role.ADDRESS) and origin.value:
                return as_symbol(origin.value.type, self.value(origin.value, None))
            return current[variable] if variable in current else otherwise(variable)

        return Place(find, self.arrays)

    def _size(self, variable: Var) -> int:
        stored: int = self._stored(Size(variable), None)
        return signed(stored, 64) if variable.low < 0 else stored

    def _stored(self, content: object, scope: Scope) -> Concrete:
        field, point = self.fields[content, scope], self._point(scope, self._size)
        if (start := Start(content, scope), None) in self.fields:
            field = replace(field, offset=replace(field.offset, term=Term(self._stored(start, None))))
        index = self.cursors.get(scope, 0) if field.index is None else point.value(field.index)
        if isinstance(content, Operand) and field.sized is not Sized.GROWS:
            return [
                self.tape.read(field, index + n, point) for n in range(len(self._offsets(content, scope)))
            ]
        is_frame = isinstance(field.content, Frame) and field.sized is not Sized.GROWS
        return self.tape.frame(field, index, point) if is_frame else self.tape.read(field, index, point)

    def _recomputed(self, need: Need) -> Concrete:
        recipe, datum, scope = self.recipes[need], need.datum, need.scope

        def symbol(variable: Var) -> int:
            source = recipe.symbols[variable]
            number: int = self.get(source)
            return as_symbol(source.datum.type, number) if isinstance(source.datum, Instruction) else number

        match recipe.method, datum:
            case Method.FORMULA, Operand():
                return [self._point(scope, symbol).value(recipe.term)]
            case Method.RELOAD, Operand(call, name) as operand:
                binding = self.plan.routines[call].binding
                address = self.value(call.operands[binding.positions[name]], scope)
                type = binding.in_memory[name]
                return [self.memory.get(type, address + offset) for offset in self._offsets(operand, scope)]
            case Method.FORMULA, _:
                number = self._point(scope, symbol).value(recipe.term)
                return number % (1 << datum.type.bits) if isinstance(datum, Instruction) else number
            case Method.COPY, _:
                return self.value(recipe.constant, scope) if recipe.constant else self.get(recipe.inputs[0])
            case Method.RELOAD, Instruction(opcode="call") as masked:
                return self.machine.call_declared(
                    masked, [self.value(each, scope) for each in masked.operands]
                )
            case Method.RELOAD, Instruction() as load:
                return self.memory.get(load.type, self.value(load.operands[0], scope))
            case Method.MERGE, Instruction(block=str(join)) as phi:
                start = self.control.step(self.control.flow.idom[join], scope)
                _, edge = self.path(scope, start, lambda step: step == join)[-2]
                assert edge is not None
                return self.value(self.control.incoming(phi)[edge], scope)
            case _, Direction(str(block)):
                terminator = self.function.blocks[block].terminator
                target = successor(terminator, [self.value(each, scope) for each in terminator.operands])
                return self.control.out_edges(block).index((block, target))
            case _, Choice(call):
                return self.machine.choice(call, [self.value(each, scope) for each in call.operands])
        assert isinstance(datum, Instruction)
        return self.machine.repeat(datum, [self.value(each, scope) for each in datum.operands])

    def path(self, scope: Scope, start: Step, is_goal: Callable[[Step | None], bool]) -> Path:
        """Return this iteration's steps with their edges. Where the plan has no direction, any will do."""
        leads: dict[Step | None, bool] = {}

        def leads_there(step: Step | None) -> bool:
            if step not in leads:
                onward = () if step is None else self.control.out_edges(step)
                leads[step] = is_goal(step) or any(leads_there(self.control.after(e, scope)) for e in onward)
            return leads[step]

        found: Path = []
        step: Step | None = start
        while not is_goal(step):
            assert step is not None
            edges = self.control.out_edges(step)
            open_edges = [edge for edge in edges if leads_there(self.control.after(edge, scope))]
            is_asked = len(open_edges) > 1 and self.has(Need(Direction(step), scope))
            taken: Edge = edges[self.get(Need(Direction(step), scope))] if is_asked else open_edges[0]
            found.append((step, taken))
            step = self.control.after(taken, scope)
        return [*found, (step, None)]
