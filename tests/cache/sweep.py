"""The reverse pass. It is given the plan, the arguments, the final memory and the tape, and nothing else.

It follows the plan for how to get each value, and the table of operations for each derivative. A value that
a derivative needs and the plan does not provide is a KeyError.
"""

import math

from reference.formulas import formula_value
from reference.interpreter import successor
from tests.cache.machine import Machine
from tests.cache.tape import Place, as_symbol
from tripcount.cache.control import Control, enclosing
from tripcount.cache.needs import Choice, Cursor, Direction, Frame, Need, Size, Trips, computed, need_of
from tripcount.cache.plan import Sized
from tripcount.cache.recipes import Method
from tripcount.ops.operation import Own
from tripcount.ops.table import operation_of
from tripcount.ops.values import signed
from tripcount.scev.symbols import Role


class Reader:
    """It gives the values of the forward pass, as of the iterations that are being reversed."""

    def __init__(self, plan, call, arguments, memory, tape):
        """`arguments` gives the value of an argument. It is asked only for those that the plan lists."""
        procedure = plan.procedure
        self.plan, self.control, self.symbols = (
            plan,
            Control(procedure.flow, procedure.doom),
            procedure.symbols,
        )
        self.function, self.recipes = procedure.function, plan.recipes
        self.fields = {Need(field.content, field.scope): field for field in plan.fields}
        self.given = {argument: arguments(argument) for argument in plan.arguments}
        self.machine = Machine(procedure.module, memory, call.addresses)
        self.call, self.arrays, self.memory, self.tape = call, call.arrays, memory, tape
        self.indices, self.known = {}, {}
        self.cursors = {
            field.scope: tape.growing.get(field.scope, 0)
            if field.sized is Sized.GROWS
            else self._stored(Need(Cursor(field.scope), None))
            for field in plan.fields
            if field.index is None
        }

    def callee(self, call, scope):
        """Return the reader for the execution of a call that is being reversed."""
        need = Need(Frame(call), scope)
        tape = self._stored(need) if need in self.fields else None

        def argument(formal):
            return self.value(call.operands[formal.position], scope)

        return Reader(self.plan.calls[call].plan, self.call, argument, self.memory, tape)

    def enter(self, loop, index):
        self.indices[loop], self.known = index, {}
        if loop in self.cursors:
            self.cursors[loop] -= 1

    def value(self, value, scope):
        if computed(value):
            return self.get(need_of(self.control, value, scope))
        return self.machine.value(value, self.given)

    def has(self, need):
        return need in self.fields or need in self.recipes

    def get(self, need):
        if need not in self.known:
            self.known[need] = self._stored(need) if need in self.fields else self._recomputed(need)
        return self.known[need]

    def _point(self, scope, otherwise):
        current = {self.symbols.index(loop): self.indices[loop] for loop in enclosing(scope)}

        def find(variable):
            if (origin := self.symbols[variable]).role in (Role.ARGUMENT, Role.ADDRESS):
                return as_symbol(origin.value.type, self.value(origin.value, None))
            return current[variable] if variable in current else otherwise(variable)

        return Place(find, self.arrays)

    def _size(self, variable):
        stored = self._stored(Need(Size(variable), None))
        return signed(stored, 64) if variable.low < 0 else stored

    def _stored(self, need):
        field, point = self.fields[need], self._point(need.scope, self._size)
        index = self.cursors[field.scope] if field.index is None else point.value(field.index)
        is_frame = isinstance(field.content, Frame) and field.sized is not Sized.GROWS
        return (self.tape.frame if is_frame else self.tape.read)(field, index, point)

    def _recomputed(self, need):
        recipe, datum, scope = self.recipes[need], need.datum, need.scope

        def symbol(variable):
            source = recipe.symbols[variable]
            return (
                self.get(source)
                if isinstance(source.datum, Trips)
                else as_symbol(source.datum.type, self.get(source))
            )

        match recipe.method, datum:
            case Method.FORMULA, _:
                number = self._point(scope, symbol).value(recipe.term)
                return number if isinstance(datum, Trips) else number % (1 << datum.type.bits)
            case Method.COPY, _:
                return self.get(recipe.inputs[0]) if recipe.inputs else self.value(recipe.constant, scope)
            case Method.RELOAD, _:
                return self.memory.get(datum.type, self.value(datum.operands[0], scope))
            case Method.MERGE, _:
                start = self.control.step(self.control.flow.idom[datum.block], scope)
                _, edge = self.path(scope, start, lambda step: step == datum.block)[-2]
                return self.value(self.control.incoming(datum)[edge], scope)
            case _, Direction(block):
                terminator = self.function.blocks[block].terminator
                target = successor(terminator, [self.value(each, scope) for each in terminator.operands])
                return self.control.out_edges(block).index((block, target))
            case _, Choice(call):
                return self.machine.choice(call, [self.value(each, scope) for each in call.operands])
        return self.machine.repeat(datum, [self.value(each, scope) for each in datum.operands])

    def path(self, scope, start, is_goal):
        """Return this iteration's steps with their edges. Where the plan has no direction, any will do."""
        leads = {}

        def leads_there(step):
            if step not in leads:
                onward = () if step is None else self.control.out_edges(step)
                leads[step] = is_goal(step) or any(leads_there(self.control.after(e, scope)) for e in onward)
            return leads[step]

        found, step = [], start
        while not is_goal(step):
            edges = self.control.out_edges(step)
            open_edges = [edge for edge in edges if leads_there(self.control.after(edge, scope))]
            is_asked = len(open_edges) > 1 and self.has(Need(Direction(step), scope))
            found.append((step, edges[self.get(Need(Direction(step), scope))] if is_asked else open_edges[0]))
            step = self.control.after(found[-1][1], scope)
        return [*found, (step, None)]


def _add(a, b):
    if a is None or b is None:
        return b if a is None else a
    return tuple(map(_add, a, b)) if isinstance(a, tuple) else a + b


def _lane(count, index, adjoint):
    return tuple(adjoint if lane == index else None for lane in range(count))


class Sweep:
    """`shadow` maps the address of each float to its adjoint. None is an adjoint of zero."""

    def __init__(self, reader, shadow, seed):
        self.reader, self.shadow, self.seed = reader, shadow, seed
        self.plan, self.control, self.blocks = reader.plan, reader.control, reader.function.blocks
        self.adjoints = {}

    def run(self):
        start = self.control.step(self.control.flow.entry, None)
        path = self.reader.path(
            None, start, lambda step: step is not None and not self.control.out_edges(step)
        )
        self._steps(path, None)
        return self.adjoints

    def _steps(self, path, leaving):
        for step, edge in reversed(path):
            if edge is not None:
                self._edge(edge)
            if isinstance(step, str):
                for instruction in reversed(self.blocks[step].instructions):
                    self._instruction(instruction, self.control.scope(step))
            elif step is not None and self._has_work(step):
                self._loop(step, edge or leaving)

    def _has_work(self, loop):
        return any(each in self.plan.work for b in loop.blocks for each in self.blocks[b].instructions)

    def _loop(self, loop, leaving):
        trips = self.reader.get(Need(Trips(loop), loop.parent))
        last = self.control.step(leaving[0], loop)
        for index in range(trips, -1, -1):
            self.reader.enter(loop, index)
            goal = last if index == trips else None
            self._steps(self.reader.path(loop, loop.header, lambda step, goal=goal: step == goal), leaving)

    def _edge(self, edge):
        phis = [phi for phi in self.blocks[edge[1]].phis if phi in self.plan.active]
        for phi, adjoint in [(phi, self.adjoints.pop(phi, None)) for phi in phis]:
            self._credit(self.control.incoming(phi)[edge], adjoint)

    def _credit(self, value, adjoint):
        if value in self.plan.active:
            self.adjoints[value] = _add(self.adjoints.get(value), adjoint)

    def _instruction(self, instruction, scope):
        operands = instruction.operands
        if instruction.opcode == "phi" or instruction not in self.plan.work:
            return
        if instruction.opcode == "ret":
            self._credit(operands[0], self.seed)
            return
        if instruction in self.plan.calls:
            reader = self.reader.callee(instruction, scope)
            adjoints = Sweep(reader, self.shadow, self.adjoints.pop(instruction, None)).run()
            for formal, actual in zip(reader.function.arguments, operands, strict=True):
                self._credit(actual, adjoints.get(formal))
            return

        def read(what):
            if what is Own.CHOICE:
                return self.reader.get(Need(Choice(instruction), scope))
            return self.reader.value(instruction if what is Own.RESULT else operands[what], scope)

        operation = operation_of(instruction)
        name = operation.name.removeprefix("llvm.")
        if name in ("store", "memcpy", "memmove", "memset"):
            self._write(name, operands, read)
            return
        adjoint = self.adjoints.pop(instruction, None)
        if name == "load":
            self._scatter(instruction.type, read(0), adjoint)
        elif all(partial.formula for partial in operation.derivative.values()):
            for position, partial in operation.derivative.items():
                if operands[position] in self.plan.active:
                    values = {what: read(what) for what in partial.reads}
                    self._credit(operands[position], _scaled(adjoint, partial.formula, values))
        elif adjoint is not None:
            self._rearrange(name, instruction, adjoint, read)

    def _write(self, name, operands, read):
        if name == "store":
            self._credit(operands[0], self._gather(operands[0].type, read(1)))
            return
        target = read(0)
        moved = [(at, self.shadow.pop(target + at)) for at in range(read(2)) if target + at in self.shadow]
        if name != "memset" and operands[1] in self.plan.shadowed:
            for at, adjoint in moved:
                self.shadow[read(1) + at] = _add(self.shadow.get(read(1) + at), adjoint)

    def _gather(self, type, address):
        if type.elements:
            return tuple(self._gather(part, address + at) for part, at in self.reader.memory.offsets(type))
        if self.reader.memory.object_at(address, 1) is None:
            raise LookupError(address)
        return self.shadow.pop(address, None)

    def _scatter(self, type, address, adjoint):
        if not type.elements:
            self.shadow[address] = _add(self.shadow.get(address), adjoint)
        elif adjoint is not None:
            for (part, at), item in zip(self.reader.memory.offsets(type), adjoint, strict=True):
                self._scatter(part, address + at, item)

    def _rearrange(self, name, instruction, adjoint, read):
        first, last = instruction.operands[0], instruction.operands[-1]
        count = first.type.count or len(first.type.elements)
        match name:
            case "bitcast" | "bswap" | "inttoptr" | "ptrtoint":
                self._credit(first, adjoint)
            case "extractelement" | "extractvalue":
                self._credit(first, _lane(count, (instruction.indices or [read(1)])[0], adjoint))
            case "insertelement" | "insertvalue":
                (index,) = instruction.indices or [read(2)]
                self._credit(first, (*adjoint[:index], None, *adjoint[index + 1 :]))
                self._credit(instruction.operands[1], adjoint[index])
            case "shufflevector":
                for lane, item in zip(read(2), adjoint, strict=True):
                    self._credit(instruction.operands[lane // count], _lane(count, lane % count, item))
            case "vector.reduce.fadd":
                self._credit(first, adjoint)
                self._credit(last, (adjoint,) * last.type.count)
            case "vector.reduce.fmul":
                factors = (read(0), *read(1))
                shares = [adjoint * math.prod(factors[:n] + factors[n + 1 :]) for n in range(len(factors))]
                self._credit(first, shares[0])
                self._credit(last, tuple(shares[1:]))
            case _:
                raise NotImplementedError(name)


def _scaled(adjoint, formula, values):
    def in_lane(n):
        return {what: value[n] if isinstance(value, tuple) else value for what, value in values.items()}

    if isinstance(adjoint, tuple):
        return tuple(_scaled(item, formula, in_lane(n)) for n, item in enumerate(adjoint))
    return None if adjoint is None else adjoint * formula_value(formula, values.get)
