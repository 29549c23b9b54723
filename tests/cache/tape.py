"""The forward pass: it writes a plan's entries, and nothing else, into a buffer of the planned size."""

from collections import Counter, defaultdict

from reference import interpreter
from tests.cache.machine import Machine
from tripcount.arith.interpret import Point
from tripcount.cache.control import Control, enclosing
from tripcount.cache.needs import Choice, Cursor, Direction, Frame, Size, Trips
from tripcount.cache.plan import Sized
from tripcount.ir.model import TypeKind
from tripcount.ops.values import UndefinedBehaviour, pack, signed, unpack
from tripcount.scev.symbols import Role


class Tape:
    """It has the block of one call, which may lie in its caller's, and a list for each entry that grows."""

    def __init__(self, block, written):
        self.block, self.written = block, written  # `written` has a flag for each bit of `block`
        self.growing = defaultdict(dict)

    @staticmethod
    def of(size, fill):
        return Tape(memoryview(bytearray([fill]) * size), memoryview(bytearray(8 * size)))

    def frame(self, field, index, point, size=None):
        start = point.value(field.offset.term) + index
        if index < 0 or start < 0 or start + (size or 0) > len(self.block):
            raise UndefinedBehaviour(f"the frame at {index} is outside the tape")
        end = len(self.block) if size is None else start + size
        return Tape(self.block[start:end], self.written[8 * start : 8 * end])

    def span(self, field, index, point):
        first = 8 * point.value(field.offset.term) + index * field.bits
        if index < 0 or first < 0 or first + field.bits > 8 * len(self.block):
            raise UndefinedBehaviour(f"slot {index} is outside the tape")
        return first, slice(first // 8, -(-(first + field.bits) // 8))

    def claim(self, field, index, point):
        first, _ = self.span(field, index, point)
        assert not any(self.written[first : first + field.bits]), "a slot is written twice"
        self.written[first : first + field.bits] = b"\1" * field.bits

    def read(self, field, index, point):
        if field.sized is Sized.GROWS:
            return self.growing[field.content, field.scope][index]
        first, span = self.span(field, index, point)
        return unpack(field.type, int.from_bytes(self.block[span], "little") >> first % 8)

    def write(self, field, index, point, value):
        if field.sized is Sized.GROWS:
            self.growing[field.content, field.scope][index] = value
            return
        first, span = self.span(field, index, point)
        mask, old = (1 << field.bits) - 1 << first % 8, int.from_bytes(self.block[span], "little")
        new = old & ~mask | pack(field.type, value)[0] << first % 8 & mask
        self.block[span] = new.to_bytes(span.stop - span.start, "little")


class Place:
    """Evaluates terms, asking a function for each variable."""

    def __init__(self, find, arrays):
        self.find, self.arrays = find, arrays

    def _point(self, node):
        return Point({variable: self.find(variable) for variable in node.variables}, self.arrays)

    def value(self, term):
        return self._point(term).value(term)

    def holds(self, condition):
        return self._point(condition).holds(condition)


def as_symbol(type, value):
    return signed(value, type.bits) if type.kind is TypeKind.INTEGER else value


def _moment(origin):
    """Return the writer after which, or else the block at whose start, a place holds a symbol's value."""
    return origin.block if origin.role is Role.CARRIED else origin.obstacle or origin.block


class Activation:
    """It follows one call: its loop indices, the edge that each step last took, and its callees."""

    def __init__(self, plan, run, arguments, calls=()):
        self.plan, self.run, self.arguments = plan, run, arguments
        self.control = Control(plan.procedure.flow, plan.procedure.doom)
        self.symbols, self.frame = plan.procedure.symbols, interpreter.Frame(plan.procedure.function, calls)
        origins = [self.symbols[variable] for variable in plan.names.inputs]
        self.watched = {_moment(each) for each in origins if each.address is not None}
        self.memories = {}  # as they are on entry (None), at the start of a block, or after a writer
        self.note(None)
        self.indices, self.iterations, self.taken = {}, Counter(), {}
        self.callees = defaultdict(list)
        self.recorder = None

    def note(self, point):
        if point in self.watched:
            self.memories[point] = self.run.memory.copy()

    def take(self, source, target):
        flow = self.control.flow
        if target is not None:
            self.note(target)
        left = [loop for loop in enclosing(flow.loop_of.get(source)) if target not in loop.blocks]
        for step in (source, *left):
            self.taken[step] = source, target
            if self.recorder:
                self.recorder.write_at(step)
        if (loop := flow.loop_at.get(target)) is not None:
            self.indices[loop] = self.indices[loop] + 1 if source in loop.blocks else 0
            self.iterations[loop] += 1

    def symbol(self, variable):
        """Ask after the run. What is said to be known on entry comes from the arguments and first memory."""
        origin = self.symbols[variable]
        if origin.role is Role.APART:
            return 1
        for call, planned in self.plan.calls.items():
            if variable in planned.imports:
                return self.callees[call][-1].symbol(planned.imports[variable]) if self.callees[call] else 0
        if origin.role is Role.INDEX:
            return self.indices.get(origin.loop, 0)
        if origin.address is not None and (origin.block is None or origin.value is None):
            if (memory := self.memories.get(_moment(origin))) is None:
                return 0
            address = Place(self.symbol, self.run.given.arrays).value(origin.address) % 2**64
            loaded = memory.load(address, origin.width)
            return signed(loaded, origin.width) if variable.low < 0 else loaded
        if origin.value is None:
            raise NotImplementedError(f"no value is {variable}")
        if origin.block is not None and origin.value not in self.frame.values:
            return 0
        return as_symbol(origin.value.type, self.run.value(origin.value, self.frame.values))


class Run(Machine):
    """It runs the prepared function of a plan, and those of the plans of its calls."""

    def __init__(self, plan, call):
        super().__init__(plan.procedure.module, call.memory.copy(), call.addresses)
        self.given, self.path = call, []
        self.top = self._current = Activation(plan, self, call.arguments)

    def go(self):
        self.result = self._activate(self.top)
        return self

    def _activate(self, activation):
        caller, self._current = self._current, activation
        result = self.call(activation.frame, activation.arguments)
        self._current = caller
        if activation.recorder:
            activation.recorder.finish()
        return result

    def execute(self, instruction, operands, frame):
        result = self._execute(instruction, operands, frame)
        self._current.note(instruction)
        return result

    def _execute(self, instruction, operands, frame):
        caller = self._current
        if frame is not caller.frame or instruction not in caller.plan.calls:
            return super().execute(instruction, operands, frame)
        callee = Activation(caller.plan.calls[instruction].plan, self, operands, (*frame.calls, instruction))
        if caller.recorder:
            caller.recorder.enter(instruction, callee)
        caller.callees[instruction].append(callee)
        return self._activate(callee)

    def on_edge(self, frame, source, target):
        self.path.append(target)
        if frame is self._current.frame and source is not None:
            self._current.take(source, target)


def record(plan, call, rehearsal, fill, dropped=None):
    """Return the tape and the final memory. The `rehearsal` gives the symbols that sizes are written in."""
    run = Run(plan, call)
    tape = Tape.of(_size(rehearsal.top), fill)
    Recorder(run.top, rehearsal.top, tape, fill, dropped)
    return tape, run.go().memory


def _size(rehearsal):
    """Return the planned size, or if some entries grow, that of the rest."""
    plan, sizes = rehearsal.plan, Place(rehearsal.symbol, rehearsal.run.given.arrays)
    if plan.bytes.term is not None:
        return sizes.value(plan.bytes.term)
    placed = [field for field in plan.fields if field.sized is not Sized.GROWS]
    return sizes.value(placed[-1].offset.term + placed[-1].bytes.term) if placed else 0


class Recorder:
    def __init__(self, activation, rehearsal, tape, fill, dropped):
        activation.recorder = self
        self.activation, self.rehearsal, self.tape = activation, rehearsal, tape
        self.fill, self.dropped = fill, dropped
        self.sizes = Place(rehearsal.symbol, rehearsal.run.given.arrays)
        self.by_site, self.frames = defaultdict(list), {}
        for field in activation.plan.fields:
            if isinstance(field.content, Frame):
                self.frames[field.content.call] = field
            elif field is not dropped:
                self.by_site[field.site].append(field)

    def enter(self, call, callee):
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

    def finish(self):
        self.write_at(None)
        for field in self.activation.plan.fields:  # a list knows its own length
            if field.sized is Sized.GROWS and field.scope is not None:
                self.tape.growing[field.scope] = self.activation.iterations[field.scope]

    def write_at(self, site):
        for field in self.by_site[site]:
            index = self._index(field)
            if field.sized is not Sized.GROWS:
                assert 0 <= index < self.sizes.value(field.slots.term)
                assert self.sizes.value(field.offset.term) % field.alignment == 0
                self.tape.claim(field, index, self.sizes)
            if (value := self._content(field)) is not None:
                self.tape.write(field, index, self.sizes, value)

    def _index(self, field):
        now = self.activation
        if field.index is None:
            return now.iterations[field.scope] - 1 if field.scope else 0
        current = {now.symbols.index(loop): now.indices[loop] for loop in enclosing(field.scope)}
        point = Place(lambda v: current[v] if v in current else self.rehearsal.symbol(v), self.sizes.arrays)
        return point.value(field.index)

    def _content(self, field):
        """Return None for what has not been computed, on a path that leaves a loop early."""
        now, values = self.activation, self.activation.frame.values
        match field.content:
            case Direction(step):
                edges = now.control.out_edges(step)
                return edges.index(now.taken[step]) if now.taken.get(step) in edges else None
            case Trips(loop):
                return now.indices.get(loop)
            case Choice(call) if call in values:
                return now.run.choice(call, [now.run.value(operand, values) for operand in call.operands])
            case Cursor(loop):
                return now.iterations[loop]
            case Size(variable):
                return self.rehearsal.symbol(variable) % (1 << field.bits)
        return values.get(field.content)
