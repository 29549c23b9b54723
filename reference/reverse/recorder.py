"""The forward pass: it writes a plan's entries, and nothing else, into a buffer of the planned size."""

from __future__ import annotations

from collections import defaultdict

from reference.blas import Problem
from reference.memory import Memory
from reference.reverse.forward import Activation, Run, Watcher
from reference.reverse.inputs import Call
from reference.reverse.tape import Place, Tape, width_of
from tripcount.cache.control import Step, enclosing
from tripcount.cache.needs import Choice, Cursor, Direction, Frame, Operand, Size, Start, Trips
from tripcount.cache.plan import Field, Plan, Sized
from tripcount.ir.model import Instruction
from tripcount.ops.values import Concrete


def record(
    plan: Plan, call: Call, rehearsal: Run, fill: int, dropped: Field | None = None
) -> tuple[Tape, Memory]:
    """Return the tape and the final memory. The `rehearsal` gives the symbols that sizes are written in."""
    run = Run(plan, call)
    tape = Tape.of(_size(rehearsal.top), fill)
    Recorder(run.top, rehearsal.top, tape, fill, dropped)
    return tape, run.go().memory


def _size(rehearsal: Activation) -> int:
    """Return the planned size, or if some entries grow, that of the rest."""
    plan, sizes = rehearsal.plan, Place(rehearsal.symbol, rehearsal.arrays)
    if plan.bytes.term is not None:
        return sizes.value(plan.bytes.term)
    placed = [field for field in plan.fields if field.sized is not Sized.GROWS]
    return max((sizes.value(each.offset.term) + sizes.value(each.bytes.term) for each in placed), default=0)


class Recorder(Watcher):
    def __init__(
        self, activation: Activation, rehearsal: Activation, tape: Tape, fill: int, dropped: Field | None
    ) -> None:
        activation.watcher = self
        self.activation, self.rehearsal, self.tape = activation, rehearsal, tape
        self.fill, self.dropped = fill, dropped
        self.sizes = Place(rehearsal.symbol, rehearsal.arrays)
        self.by_site: defaultdict[Step | None, list[Field]] = defaultdict(list)
        self.frames: dict[Instruction, Field] = {}
        self.operands: defaultdict[tuple[Instruction, bool], list[Field]] = defaultdict(list)
        for field in activation.plan.fields:
            if isinstance(field.content, Frame):
                self.frames[field.content.call] = field
            elif isinstance(field.content, Operand):
                self.operands[field.content.call, field.content.is_new] += [field] * (field is not dropped)
            elif field is not dropped:
                self.by_site[field.site].append(field)

    def enter(self, call: Instruction, callee: Activation) -> None:
        if (field := self.frames.get(call)) is None or field is self.dropped:
            return
        rehearsal = self.rehearsal.callees[call][len(self.activation.callees[call])]
        index, size = self._index(field), _size(rehearsal)
        if field.sized is Sized.GROWS:
            self.tape.write(field, index, self.sizes, tape := Tape.of(size, self.fill))
        else:
            assert index + size <= self.sizes.value(field.slots.term)
            assert (self.sizes.value(field.offset.term) + index) % callee.plan.alignment == 0
            tape = self.tape.frame(field, index, self.sizes, size)
        Recorder(callee, rehearsal, tape, self.fill, self.dropped)

    def finish(self) -> None:
        self.leave(None)
        for field in self.activation.plan.fields:  # a list knows its own length
            if field.sized is Sized.GROWS and field.scope is not None:
                self.tape.lengths[field.scope] = self.activation.iterations[field.scope]

    def around(self, call: Instruction, operands: list[Concrete], is_over: bool) -> None:
        binding, memory = self.activation.plan.routines[call].binding, self.activation.run.memory
        for field in self.operands[call, is_over]:
            assert isinstance(field.content, Operand)
            name, problem = field.content.name, Problem.at(binding, call, operands, memory)
            scalars = problem.load(name, operands[binding.positions[name]], memory)
            if field.sized is Sized.GROWS:
                self._write(field, self._index(field), scalars)
            else:
                for index, scalar in enumerate(scalars, self._index(field)):
                    self._write(field, index, scalar)

    def leave(self, site: Step | None) -> None:
        for field in self.by_site[site]:
            self._write(field, self._index(field), self._content(field))

    def _write(self, field: Field, index: int, value: Concrete) -> None:
        if field.sized is not Sized.GROWS:
            assert 0 <= index <= self.sizes.value(field.slots.term) - width_of(field) // field.bits
            assert self.sizes.value(field.offset.term) % field.alignment == 0
            self.tape.claim(field, index, self.sizes, value)
        if value is not None:
            self.tape.write(field, index, self.sizes, value)

    def _index(self, field: Field) -> int:
        now = self.activation
        if field.index is None:
            return now.iterations[field.scope] - 1 if field.scope else 0
        current = {now.symbols.index(loop): now.indices[loop] for loop in enclosing(field.scope)}
        point = Place(lambda v: current[v] if v in current else self.rehearsal.symbol(v), self.sizes.arrays)
        return point.value(field.index)

    def _content(self, field: Field) -> Concrete:
        """Return None for what has not been computed, on a path that leaves a loop early."""
        now, values = self.activation, self.activation.frame.values
        match field.content:
            case Direction(step):
                edges = now.control.out_edges(step)
                return next((n for n, edge in enumerate(edges) if edge == now.taken.get(step)), None)
            case Trips(loop):
                return now.indices.get(loop)
            case Choice(call) if call in values:
                return now.run.choice(call, [now.run.value(operand, values) for operand in call.operands])
            case Cursor(loop):
                return now.iterations[loop]
            case Start(content, scope):
                (other,) = [f for f in now.plan.fields if (f.content, f.scope) == (content, scope)]
                return self.sizes.value(other.offset.term)
            case Size(variable):
                return self.rehearsal.symbol(variable) % (1 << field.bits)
        return values.get(field.content) if isinstance(field.content, Instruction) else None
