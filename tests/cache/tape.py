"""The forward pass: it writes a plan's entries, and nothing else, into a buffer of the planned size."""

from collections import Counter, defaultdict

from reference.interpreter import Frame
from tests.cache.machine import Machine
from tripcount.arith.interpret import Point
from tripcount.cache.control import enclosing
from tripcount.cache.layout import Sized
from tripcount.cache.needs import Choice, Cursor, Size, Trips, Way
from tripcount.ir.model import TypeKind
from tripcount.ops.values import UndefinedBehaviour, pack, signed, unpack
from tripcount.scev.symbols import Role


class Tape:
    """One block, and a list for each entry that must grow."""

    def __init__(self, size, fill):
        self.block = bytearray([fill]) * size
        self.growing = defaultdict(dict)

    def span(self, field, index, point):
        first = 8 * point.value(field.offset.term) + index * field.bits
        if index < 0 or first < 0 or first + field.bits > 8 * len(self.block):
            raise UndefinedBehaviour(f"slot {index} is outside the tape")
        return first, slice(first // 8, -(-(first + field.bits) // 8))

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


class Run(Machine):
    """A run that keeps track of its path, of loop indices, and of the way that each step last took."""

    def __init__(self, plan, call):
        super().__init__(plan.planner.analysis.module, call.memory.copy(), call.addresses)
        self.control, self.symbols, self.given = plan.planner.control, plan.planner.analysis.symbols, call
        self.frame = Frame(plan.planner.analysis.function, ())
        self.path, self.indices, self.passes, self.taken = [], {}, Counter(), {}

    def go(self, on_step=lambda step: None):
        self._on_step = on_step
        self.result = self.call(self.frame, self.given.arguments)
        return self

    def on_edge(self, frame, source, target):
        if frame.calls or source is None:
            return
        flow = self.control.flow
        self.path.append(target)
        left = [loop for loop in enclosing(flow.loop_of.get(source)) if target not in loop.blocks]
        for step in (source, *left):
            self.taken[step] = source, target
            self._on_step(step)
        if (loop := flow.loop_at.get(target)) is not None:
            self.indices[loop] = self.indices[loop] + 1 if source in loop.blocks else 0
            self.passes[loop] += 1

    def symbol(self, variable):
        """After the run. What is said to be known on entry comes from the arguments and the first memory."""
        origin = self.symbols[variable]
        if origin.role is Role.APART:
            return 1
        if origin.role is Role.INDEX:
            return self.indices.get(origin.loop, 0)
        if origin.role is Role.MEMORY and origin.block is None:
            address = Place(self.symbol, self.given.arrays).value(origin.address) % 2**64
            loaded = self.given.memory.load(address, origin.width)
            return signed(loaded, origin.width) if variable.low < 0 else loaded
        if origin.value is None:
            raise NotImplementedError(f"no value is {variable}")
        if origin.block is not None and origin.value not in self.frame.values:
            return 0
        return as_symbol(origin.value.type, self.value(origin.value, self.frame.values))


class Recorder:
    def __init__(self, plan, call, rehearsal, fill, dropped=None):
        """The `rehearsal` gives the symbols that the size is written in."""
        self.fields = [field for field in plan.plan.fields if field is not dropped]
        self.run, self.rehearsal, self.used = Run(plan, call), rehearsal, set()
        self.sizes = Place(rehearsal.symbol, call.arrays)
        placed = [field for field in plan.plan.fields if field.sized is not Sized.GROWS]
        if plan.plan.bytes.term is not None:
            size = self.sizes.value(plan.plan.bytes.term)
        else:
            size = self.sizes.value(placed[-1].offset.term + placed[-1].bytes.term) if placed else 0
        self.tape = Tape(size, fill)

    def record(self):
        by_site = defaultdict(list)
        for field in self.fields:
            by_site[field.site].append(field)
        self.run.go(lambda step: [self._write(field) for field in by_site[step]])
        for field in by_site[None]:
            self._write(field)
        for field in self.fields:  # a list knows its own length
            if field.sized is Sized.GROWS:
                self.tape.growing[field.scope] = self.run.passes[field.scope]
        return self.tape

    def _write(self, field):
        current = {self.run.symbols.index(loop): self.run.indices[loop] for loop in enclosing(field.scope)}
        point = Place(
            lambda v: current[v] if v in current else self.rehearsal.symbol(v), self.run.given.arrays
        )
        index = self.run.passes[field.scope] - 1 if field.index is None else point.value(field.index)
        if field.sized is not Sized.GROWS:
            assert 0 <= index < self.sizes.value(field.slots.term)
            assert self.sizes.value(field.offset.term) % field.alignment == 0
            first, _ = self.tape.span(field, index, self.sizes)
            bits = set(range(first, first + field.bits))
            assert self.used.isdisjoint(bits), "a slot is written twice"
            self.used |= bits
        if (value := self._content(field)) is not None:
            self.tape.write(field, index, self.sizes, value)

    def _content(self, field):
        """None for what has not been computed, on a path that leaves a loop early."""
        run, frame = self.run, self.run.frame.values
        match field.content:
            case Way(step):
                ways = run.control.ways(step)
                return ways.index(run.taken[step]) if run.taken.get(step) in ways else None
            case Trips(loop):
                return run.indices.get(loop)
            case Choice(call) if call in frame:
                return run.choice(call, [run.value(operand, frame) for operand in call.operands])
            case Cursor(loop):
                return run.passes[loop]
            case Size(variable):
                return self.rehearsal.symbol(variable) % (1 << field.bits)
        return frame.get(field.content)
