"""Random unoptimised programs: punned structs, pointers kept in allocas, callees, errors and exceptions.

Every pointer is to the start of 32 initialised bytes, so no program has undefined behaviour.
"""

import random

from reference.interpreter import Aborted, Frame, Unwinding
from tests.ssa.machine import Machine

_TYPES = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "double": 8, "float": 4}
_AGGREGATES = {"{ i64, i64 }": 16, "[2 x i32]": 8, "{ i32, { i16, i16 }, i64 }": 16}
_HEADER = """
%S = type { i64, i32, i32, [2 x i64] }
@g = global [4 x i64] [i64 1, i64 2, i64 3, i64 4]
@c = constant { i32, i16, i16, double, [2 x i64] }
    { i32 7, i16 -2, i16 9, double 1.5, [2 x i64] zeroinitializer }
declare void @keep(ptr)
declare void @poke()
declare ptr @kept()
declare ptr @malloc(i64)
declare void @abort() noreturn
declare void @throw()
declare i32 @personality(...)
"""


def program(seed):
    """The text of a module whose function `f0` takes two pointers and an integer."""
    rng = random.Random(seed)
    layout = f'target datalayout = "{rng.choice("eeE")}-i64:64"'
    count = rng.randint(1, 4)
    by_value = [index and rng.random() < 0.2 for index in range(count)]
    return "\n".join([layout, _HEADER, *(_Function(rng, index, by_value).text() for index in range(count))])


def execute(module, function, number, overlap=False):
    """Gives what a caller can observe, and the machine."""
    machine = Machine(module)
    memory = machine.memory
    shared = memory.allocate(random.Random(number).randbytes(96))
    machine.kept = shared + 64
    try:
        result = machine.call(Frame(function, ()), [shared, shared + (4 if overlap else 32), number])
    except (Unwinding, Aborted) as ending:
        result = type(ending).__name__
    memory.accessor = None
    return (result, memory.read(shared, 96), memory.read(machine.addresses["g"], 32)), machine


class _Function:
    def __init__(self, rng, index, by_value):
        self.rng, self.index, self.by_value = rng, index, by_value
        self.lines, self.allocas, self.count = [], [], 0
        self.objects = ["%p", "%q", "@g"]

    def text(self):
        for variable, start in (("%sum", "%n"), ("%status", "0")):
            self.allocas.append(f"{variable} = alloca i64")
            self.do(f"store i64 {start}, ptr {variable}")
        for _ in range(self.rng.randint(1, 3)):
            self.new_object()
        for variable in ("%u", "%v"):
            self.allocas.append(f"{variable} = alloca ptr")
            self.do(f"store ptr {self.rng.choice(self.objects)}, ptr {variable}")
        self.statements(2)
        self.do(f"store i64 {self.let('load i64, ptr %sum')}, ptr %q", "br label %done", "done:")
        self.do(f"ret i64 {self.let('load i64, ptr %status')}")
        head = f"define i64 @f{self.index}({self.first(self.index)} %p, ptr %q, i64 %n)"
        return "\n".join([head, "personality ptr @personality {", "entry:", *self.allocas, *self.lines, "}"])

    def first(self, index):
        return "ptr byval(%S)" if self.by_value[index] else "ptr"

    def fresh(self):
        self.count += 1
        return f"t{self.count}"

    def do(self, *lines):
        self.lines += lines

    def let(self, expression):
        name = "%" + self.fresh()
        self.do(f"{name} = {expression}")
        return name

    def new_object(self):
        if self.rng.random() < 0.15:
            name = self.let("call ptr @malloc(i64 32)")
        else:
            name = "%" + self.fresh()
            self.allocas.append(f"{name} = alloca {self.rng.choice(['%S', '[32 x i8]', 'i64, i32 4'])}")
            if self.rng.random() < 0.3:
                self.do(f"call void @llvm.lifetime.start.p0(ptr {name})")
        if self.rng.random() < 0.3:
            self.do(
                f"call void @llvm.memset.p0.i64(ptr {name}, i8 {self.rng.choice([0, 3])}, i64 32, i1 false)"
            )
        else:
            source = self.rng.choice(["%p", "%q", "@c", *self.objects[3:]])
            self.do(f"call void @llvm.memcpy.p0.p0.i64(ptr {name}, ptr {source}, i64 32, i1 false)")
        self.objects += [name, name]

    def pointer(self):
        match self.rng.randrange(16):
            case 0 | 1 | 2:
                return self.let(f"load ptr, ptr {self.rng.choice(['%u', '%v'])}")
            case 3:
                return self.let(f"select i1 {self.test()}, ptr {self.pointer()}, ptr {self.pointer()}")
            case 4 if self.rng.random() < 0.3:
                return self.let("call ptr @kept()")
        return self.rng.choice(self.objects)

    def address(self, size):
        pointer, offset = (
            self.pointer(),
            self.rng.randrange(0, 33 - size, self.rng.choice([4, 8, 8, min(size, 8)])),
        )
        if size == 4 and self.rng.random() < 0.3:
            return self.let(f"getelementptr %S, ptr {pointer}, i32 0, i32 {self.rng.randint(1, 2)}")
        if size <= 8 and self.rng.random() < 0.05:
            return self.let(
                f"getelementptr i64, ptr {pointer}, i64 {self.let(f'and i64 {self.number()}, 3')}"
            )
        return self.let(f"getelementptr i8, ptr {pointer}, i64 {offset}") if offset else pointer

    def number(self):
        if self.rng.random() < 0.25:
            return str(self.rng.randrange(4))
        return self.let(f"load i64, ptr {self.rng.choice(['%sum', '%sum', '%status'])}")

    def test(self):
        if self.rng.random() < 0.3:
            status = self.let("load i64, ptr %status")
            return self.let(
                f"icmp {self.rng.choice(['eq', 'ne', 'slt', 'ugt'])} i64 {status}, {self.rng.randint(-1, 1)}"
            )
        source = "%n" if self.rng.random() < 0.3 else self.number()
        return self.let(f"icmp eq i64 {self.let(f'urem i64 {source}, 3')}, 0")

    def mix(self, value):
        scaled = self.let(f"mul i64 {self.let('load i64, ptr %sum')}, 31")
        self.do(f"store i64 {self.let(f'add i64 {scaled}, {value}')}, ptr %sum")

    def statements(self, depth):
        simple = (
            [self.load] * 5
            + [self.store] * 3
            + [self.copy, self.aggregate, self.assign, self.status, self.opaque]
        )
        nested = [self.branch] * 3 + [self.loop] * 2 + [self.fail, self.choose] if depth else []
        calls = [self.call] * 3 if self.index + 1 < len(self.by_value) else []
        for _ in range(self.rng.randint(1, 3 + 2 * depth)):
            statement = self.rng.choice(simple + nested + calls)
            statement(depth - 1) if statement in nested else statement()

    def load(self, address=None):
        type, size = self.rng.choice(list(_TYPES.items()))
        value = self.let(f"load {type}, ptr {address or self.address(size)}")
        value = self.let(f"bitcast {type} {value} to i{8 * size}") if type[0] != "i" else value
        self.mix(self.let(f"sext i{8 * size} {value} to i64") if size < 8 else value)

    def store(self):
        type, size = self.rng.choice(list(_TYPES.items()))
        value = self.let(f"trunc i64 {self.number()} to i{8 * size}") if size < 8 else self.number()
        value = self.let(f"bitcast i{8 * size} {value} to {type}") if type[0] != "i" else value
        self.do(f"store {type} {value}, ptr {self.address(size)}")

    def copy(self):
        size = self.rng.choice([4, 8, 12, 16, 32])
        target, source = self.address(size), self.address(size)
        self.do(f"call void @llvm.memmove.p0.p0.i64(ptr {target}, ptr {source}, i64 {size}, i1 false)")

    def aggregate(self):
        type, size = self.rng.choice(list(_AGGREGATES.items()))
        value = self.let(f"load {type}, ptr {self.address(size)}")
        self.store()
        other = self.rng.choice(["zeroinitializer", self.let(f"load {type}, ptr {self.address(size)}")])
        value = self.let(f"select i1 {self.test()}, {type} {value}, {type} {other}")
        if type == "{ i64, i64 }":
            value = self.let(f"insertvalue {type} {value}, i64 {self.number()}, {self.rng.randrange(2)}")
            self.mix(self.let(f"extractvalue {type} {value}, {self.rng.randrange(2)}"))
        self.do(f"store {type} {value}, ptr {self.address(size)}")

    def assign(self):
        self.do(f"store ptr {self.pointer()}, ptr {self.rng.choice(['%u', '%v'])}")

    def status(self):
        chosen = self.let(
            f"select i1 {self.test()}, i8 {self.rng.randint(-1, 1)}, i8 {self.rng.randint(-1, 1)}"
        )
        value = self.rng.choice([0, -1, self.let(f"{self.rng.choice('sz')}ext i8 {chosen} to i64")])
        self.do(f"store i64 {value}, ptr %status")

    def opaque(self):
        # Only the outermost function's objects live as long as a kept pointer does.
        self.do(
            f"call void @keep(ptr {self.pointer()})"
            if not self.index and self.rng.random() < 0.5
            else "call void @poke()"
        )

    def branch(self, depth):
        arms, join = [self.fresh(), self.fresh()], self.fresh()
        self.do(f"br i1 {self.test()}, label %{arms[0]}, label %{arms[1]}")
        for arm in arms:
            self.do(f"{arm}:")
            self.statements(depth)
            self.do(f"br label %{join}")
        self.do(f"{join}:")

    def choose(self, _):
        one, two, join = self.fresh(), self.fresh(), self.fresh()
        first, second = self.pointer(), self.pointer()
        self.do(f"switch i64 {self.number()}, label %{one} [ i64 0, label %{two} i64 2, label %{two} ]")
        self.do(f"{one}:", f"br label %{join}", f"{two}:", f"br label %{join}", f"{join}:")
        address = self.let(f"phi ptr [ {first}, %{one} ], [ {second}, %{two} ]")
        if self.rng.random() < 0.3:
            self.store()
        self.load(address)

    def loop(self, depth):
        counter, head, body, end = "%" + self.fresh(), self.fresh(), self.fresh(), self.fresh()
        self.allocas.append(f"{counter} = alloca i64")
        self.do(f"store i64 0, ptr {counter}", f"br label %{head}", f"{head}:")
        index = self.let(f"load i64, ptr {counter}")
        self.do(f"br i1 {self.let(f'icmp ult i64 {index}, 2')}, label %{body}, label %{end}", f"{body}:")
        self.statements(depth)
        self.do(f"store i64 {self.let(f'add i64 {index}, 1')}, ptr {counter}", f"br label %{head}", f"{end}:")

    def fail(self, _):
        bad, good = self.fresh(), self.fresh()
        self.do(f"br i1 {self.test()}, label %{bad}, label %{good}", f"{bad}:")
        early = [f"store i64 {self.rng.randint(-1, 1)}, ptr %status", "br label %done"]
        self.do(
            *self.rng.choice(
                [
                    ["call void @abort()", "unreachable"],
                    ["call void @throw()", "unreachable"],
                    early,
                    early[1:],
                ]
            )
        )
        self.do(f"{good}:")

    def call(self):
        index = self.rng.randrange(self.index + 1, len(self.by_value))
        callee = (
            f"i64 @f{index}({self.first(index)} {self.pointer()}, ptr {self.pointer()}, i64 {self.number()})"
        )
        if self.rng.random() < 0.6:
            self.do(f"store i64 {self.let(f'call {callee}')}, ptr %status")
            return
        normal, handler, join = self.fresh(), self.fresh(), self.fresh()
        result = self.let(f"invoke {callee} to label %{normal} unwind label %{handler}")
        self.do(f"{normal}:")
        self.mix(result)
        self.do(f"br label %{join}", f"{handler}:")
        caught = self.let("landingpad { ptr, i32 } cleanup")
        self.store()
        self.do(self.rng.choice([f"br label %{join}", f"resume {{ ptr, i32 }} {caught}"]), f"{join}:")
