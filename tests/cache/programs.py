"""Seeded random programs on doubles, as unoptimised IR: `f(x, y, indices, n, m, a)`.

Each buffer has `LENGTH` items, `indices` holds numbers below that, and n and m are at most `LARGEST`.
"""

import random

LENGTH, LARGEST = 16, 4
_DECLARATIONS = """
declare double @drand48()
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @abort() noreturn
declare double @tanh(double)
declare double @atan(double)
define internal double @helper(ptr %p, double %v) {
  %old = load double, ptr %p
  %product = fmul double %old, %v
  %new = call double @llvm.sin.f64(double %product)
  store double %new, ptr %p
  ret double %old
}
"""


def arguments(seed):
    rng = random.Random(seed)
    x, y = ([rng.uniform(-1.5, 1.5) for _ in range(LENGTH)] for _ in range(2))
    indices = [rng.randrange(LARGEST + 1) for _ in range(LENGTH)]
    return x, y, indices, rng.choice((0, 1, 2, 3, 4, 4)), rng.randint(1, LARGEST), rng.uniform(0.5, 1.5)


def call_tree(seed):
    """Return a program whose `f` calls `g` and `h`, and whose `g` calls `h`."""
    top = Program(seed, "f", ("g", "h"))
    return top, "\n".join((top.text, Program(seed + 1000, "g", ("h",)).text, Program(seed + 2000, "h").text))


class Program:
    def __init__(self, seed, name="f", callees=()):
        """`callees` are the names of programs that this one may call, which are then not `restrict`."""
        self.function, self.callees = name, callees
        self.rng = random.Random(seed)
        self.restrict = self.rng.random() < 0.6 and name == "f"
        self.lines, self.allocas, self.count = [], [], 0
        self.counters, self.exits = [], []
        self.reals = [self.variable("double", start) for start in ("%a", "0.5", "1.25")]
        self.pointers = [self.variable("ptr", start) for start in ("%x", "%y")]
        self.scratch = self.rng.choice((None, None, "stack", "heap"))
        self.text = self._function()

    def _function(self):
        if self.scratch:
            make = (
                f"alloca [{LENGTH} x double]"
                if self.scratch == "stack"
                else f"call ptr @malloc(i64 {8 * LENGTH})"
            )
            self.allocas.append(f"%t = {make}")
            self.emit(f"call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %y, i64 {8 * LENGTH}, i1 false)")
        self.statements(0, self.rng.randint(0, 1))
        self.loop(0)
        self.statements(0, self.rng.randint(0, 2))
        self.jump("done", "done")
        result = self.op(f"fadd double {self.real(1)}, {self.load('double', self.reals[0])}")
        if self.scratch == "heap":
            self.emit("call void @free(ptr %t)")
        pointer = "ptr noalias" if self.restrict else "ptr"
        buffers = f"{pointer} %x, {pointer} %y, ptr noalias %indices"
        head = f"define double @{self.function}({buffers}, i64 %n, i64 %m, double %a) {{"
        tail = [f"ret double {result}", "fail:", "call void @abort()", "unreachable", "}"]
        return "\n".join(
            [head, "entry:", *self.allocas, *self.lines, *tail, _DECLARATIONS * (self.function == "f")]
        )

    def name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def emit(self, *lines):
        self.lines += lines

    def op(self, text):
        name = self.name("%v")
        self.emit(f"{name} = {text}")
        return name

    def jump(self, target, then):
        self.emit(f"br label %{target}", f"{then}:")

    def branch(self, condition, yes, no, then):
        self.emit(f"br i1 {condition}, label %{yes}, label %{no}", f"{then}:")

    def variable(self, type, start):
        name = self.name("%s")
        self.allocas.append(f"{name} = alloca {type}")
        self.emit(f"store {type} {start}, ptr {name}")
        return name

    def load(self, type, address):
        return self.op(f"load {type}, ptr {address}")

    def small(self):
        """An integer from 0 to LARGEST."""
        kind = self.rng.random()
        if self.counters and kind < 0.7:
            return self.load("i64", self.rng.choice([*self.counters, self.counters[-1]]))
        if kind < 0.85:
            return self.rng.choice(("%n", "%m", "0", "2"))
        return self.load("i64", self.op(f"getelementptr inbounds i64, ptr %indices, i64 {self.small()}"))

    def address(self):
        base = self.rng.choice(["%x", "%x", "%y", None, *["%t"] * bool(self.scratch)])
        base = base or self.load("ptr", self.rng.choice(self.pointers))
        index = self.small()
        if self.rng.random() < 0.4:
            index = self.op(f"add nsw i64 {index}, {self.rng.choice(('1', '1', self.small()))}")
        return self.op(f"getelementptr inbounds double, ptr {base}, i64 {index}")

    def real(self, depth):
        kind = self.rng.choice("mmmsscbr" if depth <= 0 else "ms+**ff/?2h")
        match kind:
            case "m":
                return self.load("double", self.address())
            case "s":
                return self.load("double", self.rng.choice(self.reals))
            case "c":
                return self.rng.choice(("0.75", "%a"))
            case "b":
                return self.op(f"sitofp i64 {self.op(f'add i64 {self.small()}, 1')} to double")
            case "r":
                return self.op("call double @drand48()") if self.rng.random() < 0.3 else self.real(0)
            case "h":
                return self.op(f"call double @helper(ptr {self.address()}, double {self.real(depth - 1)})")
        a = self.real(depth - 1)
        if kind == "f":
            name = self.rng.choice(("llvm.sin.f64", "llvm.cos.f64", "tanh", "atan", "llvm.fabs.f64"))
            a = self.op(f"call double @{name}(double {a})")
            return self.op(f"call double @llvm.exp.f64(double {a})") if "f64" not in name else a
        b = self.real(depth - 1)
        match kind:
            case "/":
                square = self.op(f"call double @llvm.fmuladd.f64(double {b}, double {b}, double 1.0)")
                return self.op(f"fdiv double {a}, {self.op(f'call double @llvm.sqrt.f64(double {square})')}")
            case "?":
                return self.op(f"select i1 {self.condition()}, double {a}, double {b}")
            case "2":
                return self.op(
                    f"call double @llvm.{self.rng.choice(('max', 'min'))}num.f64(double {a}, double {b})"
                )
        return self.op(f"{'fmul' if kind == '*' else self.rng.choice(('fadd', 'fsub'))} double {a}, {b}")

    def tame(self):
        value = self.real(2)
        return self.op(f"call double @llvm.sin.f64(double {value})") if self.rng.random() < 0.4 else value

    def condition(self):
        if self.rng.random() < 0.6:
            return self.op(f"fcmp olt double {self.real(0)}, {self.rng.choice(('0.125', '-0.625', '0.875'))}")
        return self.op(f"icmp {self.rng.choice(('slt', 'eq', 'sgt'))} i64 {self.small()}, {self.small()}")

    def statements(self, depth, count):
        for _ in range(count):
            self.statement(depth)

    def call(self):
        buffers = ["%x", "%y", self.load("ptr", self.pointers[0]), *["%t"] * bool(self.scratch)]
        x, y = self.rng.choice(buffers), self.rng.choice(buffers)
        limit = self.rng.choice(("1", "%m"))
        passed = f"ptr {x}, ptr {y}, ptr %indices, i64 {self.small()}, i64 {limit}, double {self.real(0)}"
        result = self.op(f"call double @{self.rng.choice(self.callees)}({passed})")
        if self.rng.random() < 0.7:
            tamed = self.op(f"call double @llvm.sin.f64(double {result})")
            self.emit(f"store double {tamed}, ptr {self.rng.choice((self.reals[0], self.address()))}")

    def statement(self, depth):
        if self.callees and self.rng.random() < 0.4:
            self.call()
            return
        match self.rng.choice("mmmsssiilljjwpkzce" if depth < 3 else "mmssj"):
            case "m":
                self.emit(f"store double {self.tame()}, ptr {self.address()}")
            case "s":
                self.emit(f"store double {self.tame()}, ptr {self.rng.choice(self.reals)}")
            case "i":
                self.choose(depth)
            case "l":
                self.loop(depth)
            case "w":
                self.switch(depth)
            case "j":
                onward = self.name("on")
                self.branch(
                    self.condition(), self.rng.choice([*self.exits, *self.exits, "done"]), onward, onward
                )
            case "e":
                onward = self.name("ok")
                self.branch(self.op(f"fcmp ogt double {self.real(0)}, 1.0e30"), "fail", onward, onward)
            case "p":
                first, second = (self.load("ptr", each) for each in self.pointers)
                self.emit(
                    f"store ptr {second}, ptr {self.pointers[0]}",
                    f"store ptr {first}, ptr {self.pointers[1]}",
                )
            case "k":
                place = self.op(f"getelementptr inbounds i64, ptr %indices, i64 {self.small()}")
                self.emit(f"store i64 {self.rng.choice(('1', '%m', '%n'))}, ptr {place}")
            case "z":
                self.emit(f"call void @llvm.memset.p0.i64(ptr {self.address()}, i8 0, i64 8, i1 false)")
            case "c":
                size = self.op(f"shl i64 {self.small()}, 3")
                ends = f"ptr {self.address()}, ptr {self.address()}"
                self.emit(f"call void @llvm.memmove.p0.p0.i64({ends}, i64 {size}, i1 false)")

    def choose(self, depth):
        yes, no, join = (self.name(stem) for stem in ("then", "else", "join"))
        self.branch(self.condition(), yes, no, yes)
        self.statements(depth + 1, self.rng.randint(1, 2))
        self.jump(join, no)
        self.statements(depth + 1, self.rng.randint(0, 1))
        self.jump(join, join)

    def switch(self, depth):
        arms, join = [self.name("case") for _ in range(3)], self.name("join")
        self.emit(
            f"switch i64 {self.small()}, label %{arms[0]} [i64 0, label %{arms[1]} i64 2, label %{arms[2]}]"
        )
        for arm in arms:
            self.emit(f"{arm}:")
            self.statements(depth + 2, 1)
            self.emit(f"br label %{join}")
        self.emit(f"{join}:")

    def loop(self, depth):
        """Tested at the top or at the bottom, counting up or down; or with a counter that only data stops."""
        head, body, latch, after = (self.name(stem) for stem in ("head", "body", "latch", "after"))
        kind, limit = self.rng.choice(("up", "up", "up", "down", "bottom", "data")), self.small()
        counter = self.variable("i64", limit if kind == "down" else "0")
        fuel = self.variable("double", "1.0")
        self.jump(head, head)
        if kind == "data":
            self.branch(self.op(f"fcmp ogt double {self.load('double', fuel)}, 0.1875"), body, after, body)
            self.emit(f"store double {self.op('fmul double 0.5, ' + self.load('double', fuel))}, ptr {fuel}")
        elif kind != "bottom":
            test = "sgt i64 {}, 0" if kind == "down" else "slt i64 {}, " + limit
            self.branch(self.op("icmp " + test.format(self.load("i64", counter))), body, after, body)
        self.counters.append(counter)
        self.exits += [latch, after]
        self.statements(depth + 1, self.rng.randint(1, 3))
        del self.counters[-1], self.exits[-2:]
        self.jump(latch, latch)
        stepped = self.op(f"add nsw i64 {self.load('i64', counter)}, {-1 if kind == 'down' else 1}")
        self.emit(f"store i64 {stepped}, ptr {counter}")
        if kind == "bottom":
            self.branch(self.op(f"icmp slt i64 {stepped}, {limit}"), head, after, after)
        else:
            self.jump(head, after)
