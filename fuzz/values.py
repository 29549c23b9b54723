"""Random expressions: limits, tests, steps and places in memory."""

from __future__ import annotations

import random
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeVar

from fuzz.lower import PREDICATES
from fuzz.tree import Expr, Routine, address, const, load, op, resize, select, test, var

T = TypeVar("T")

LINK = load(Expr("global", "ptr", name="link"), "ptr")  # through which locals and arguments escape
ROAMING = var("roaming", "ptr")


class Feature(StrEnum):
    """What a program is mostly about. Any may have a little of the others."""

    COUNTERS = "counters"
    EXITS = "exits"
    NESTS = "nests"
    BRANCHING = "branching"
    MEMORY = "memory"
    CALLS = "calls"


@dataclass(frozen=True, slots=True)
class Scope:
    """What a piece of code can use."""

    known: tuple[Expr, ...]  # arguments, and what earlier code has left
    counters: tuple[Expr, ...] = ()  # of the loops around it, outermost first
    loops: tuple[str, ...] = ()


class Values:
    def __init__(self, rng: random.Random, feature: Feature) -> None:
        self.rng, self.feature = rng, feature
        self.memory = feature is Feature.MEMORY or self.chance(0.4 if feature is Feature.CALLS else 0.05)
        self.bits = self.pick(8, 8, 8, 16, 32, 64) if self.memory else self.pick(4, 5, 6, 8, 8, 8, 16, 32, 64)
        self.type = f"i{self.bits}"
        self.sign = self.pick("s", "u")
        self.wildness = self.pick(0.3, 0.3, 1, 1, 2)  # a tame program is likelier to get an answer
        self.flagged = self.pick(0, 0.5, 0.9)
        self.indirect = self.memory and self.chance(0.35)  # whether pointers are copied about
        self.callees: list[Routine] = []
        self._names = 0

    def pick(self, *choices: T) -> T:
        return self.rng.choice(choices)

    def operand(self, *choices: Expr | int) -> Expr | int:
        return self.rng.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def odd(self, probability: float) -> bool:
        return self.chance(probability * self.wildness)

    def name(self, stem: str) -> str:
        self._names += 1
        return f"{stem}{self._names}"

    def variable(self, stem: str) -> Expr:
        return var(self.name(stem), self.type)

    def number(self, *choices: int) -> Expr:
        return const(self.pick(*choices), self.type)

    def signed(self, stem: str) -> str:
        """A predicate or operation, mostly of the program's own signedness."""
        return (self.pick("s", "u") if self.odd(0.15) else self.sign) + stem

    def wrap_flags(self) -> tuple[str, ...]:
        if not self.chance(self.flagged):
            return ()
        return self.pick(("nsw",), ("nuw",), ("nuw", "nsw")) if self.odd(0.3) else (f"n{self.sign}w",)

    def add(self, left: Expr, right: Expr | int) -> Expr:
        if isinstance(right, int) and right < 0 and self.sign == "u":
            return op("sub", left, -right, self.wrap_flags()) if self.chance(0.5) else op("add", left, right)
        return op("add", left, right, self.wrap_flags())

    def sub(self, left: Expr, right: Expr | int) -> Expr:
        return op("sub", left, right, self.wrap_flags())

    def constant(self) -> Expr:
        if self.odd(0.15):
            return const(self.pick(0, 1 << self.bits - 1) + self.rng.randint(-4, 3), self.type)
        return self.number(0, 1, 1, 2, 3, 4, 5, 7, 8, 10, 13)

    def atom(self, scope: Scope) -> Expr:
        if scope.counters and self.chance(0.5):
            return self.pick(*scope.counters, scope.counters[-1])
        if self.memory and self.chance(0.3):
            return self.cell()
        return self.constant() if self.chance(0.2) else self.pick(*scope.known, scope.known[-1])

    def value(self, scope: Scope) -> Expr:
        found = self.atom(scope)
        while self.odd(0.25):
            found = self.disguise(found, scope)
        return found

    def disguise(self, x: Expr, scope: Scope) -> Expr:
        other = self.atom(scope) if self.chance(0.5) else self.constant()
        exact = ("exact",) * self.chance(0.1)
        match self.rng.randrange(16):
            case 0 | 1 | 2:
                return self.add(x, other)
            case 3 | 4:
                return self.sub(*self.pick((x, other), (other, x)))
            case 5:
                return op("mul", x, self.operand(other, 2, 3, -1), self.wrap_flags())
            case 6:
                return op(self.signed(self.pick("div", "rem")), x, self.operand(other, 2, 3, 4, -2))
            case 7:
                return op(self.pick("lshr", "ashr"), x, self.operand(1, 1, 2, self.bits - 1, other), exact)
            case 8:
                return op("shl", *self.pick((x, self.number(1, 2)), (self.number(1), x)), self.wrap_flags())
            case 9:
                return op(
                    self.pick("and", "and", "or", "xor"), x, self.operand(1, 3, 7, -2, -4, -1, 6, other)
                )
            case 10:
                return op(self.signed(self.pick("min", "max")), x, other)
            case 11:
                return select(self.condition(scope), x, other)
            case 12:
                return op(
                    self.signed(self.pick("add.sat", "sub.sat", "add.wrapped", "mul.wrapped")), x, other
                )
            case 13:
                narrow = replace(resize(x, f"i{self.bits // 2}"), flags=self.wrap_flags() * self.chance(0.3))
                return resize(narrow, self.type, self.pick("sext", "zext"))
            case 14:
                name = self.pick("freeze", "freeze", "abs", "ctpop", "ctlz", "cttz", "or")
                if name == "or":
                    return op("or", x, 1, ("disjoint",))
                return Expr(name, x.type, (x,), flags=("poison",) * self.chance(0.3))
        return self.call(scope, x)

    def call(self, scope: Scope, first: Expr) -> Expr:
        if self.callees and self.chance(0.85):
            callee = self.pick(*self.callees)
            rest = [self.pointer() if p.type == "ptr" else self.atom(scope) for p in callee.parameters[1:]]
            return Expr("call", self.type, (first, *rest), callee.name)
        name = self.pick("input", "anything", "scribble") if self.memory else "input"
        operands = (self.pointer(),) if name == "scribble" else ()
        return resize(
            Expr("call", "i64", operands, name, ("range(i64 0, 12)",) * self.chance(0.3)), self.type
        )

    def compare(self, predicate: str, left: Expr, right: Expr, scope: Scope) -> Expr:
        """Perhaps not quite the test that was asked for."""
        if self.odd(0.06):
            predicate = self.pick(*PREDICATES)
        if self.odd(0.12):
            left = self.disguise(left, scope)
        if self.odd(0.1):
            wide = f"i{self.bits * 2 if self.chance(0.8) else self.bits - 1}"
            left, right = (resize(side, wide, self.signed("ext").replace("u", "z")) for side in (left, right))
            if left.op == "zext" and self.chance(0.3):
                left = replace(left, flags=("nneg",))
        flags = ("samesign",) * self.odd(0.04)
        if self.chance(0.2):
            return test(predicate.translate(str.maketrans("lg", "gl")), right, left, flags)
        return test(predicate, left, right, flags)

    def condition(self, scope: Scope) -> Expr:
        left = self.pick(*scope.counters[-2:]) if scope.counters and self.chance(0.8) else self.atom(scope)
        if self.odd(0.1):
            return test(self.signed(self.pick("add", "sub", "mul")) + ".overflows", left, self.atom(scope))
        if self.chance(0.12):
            return test(self.pick("eq", "ne"), op(*self.pick(("and", left, 1), ("urem", left, 3))), 0)
        predicate = self.pick("eq", "ne", *map(self.signed, ("lt", "le", "gt", "ge", "lt", "gt")))
        found = self.compare(predicate, left, self.value(replace(scope, counters=scope.counters[:-1])), scope)
        return self.join(found, self.condition(scope)) if self.odd(0.08) else found

    def join(self, first: Expr, second: Expr) -> Expr:
        both = (op("and", first, second), select(first, second, 0))
        return self.pick(*both, *both, op("or", first, second), select(first, const(1, "i1"), second))

    def unpredictable(self, scope: Scope) -> Expr:
        """A test on data, most of the time."""
        if self.chance(0.3):
            return self.condition(scope)
        data = self.item(scope) if self.memory else resize(Expr("call", "i64", (), "input"), self.type)
        return test("ult", data, self.pick(2, 5, 7))

    # Memory

    def pointer(self) -> Expr:
        p, q = var("p", "ptr"), var("q", "ptr")
        if self.indirect and self.chance(0.35):
            return self.pick(LINK, ROAMING)
        others = (Expr("global", "ptr", name="g"), Expr("global", "ptr", name="h"))
        return self.pick(p, p, p, q, q, *others, Expr("local", "ptr", name="local"))

    def step_flags(self) -> tuple[str, ...]:
        return self.pick((), ("inbounds",), ("inbounds",), ("inbounds", "nuw"))

    def cell(self) -> Expr:
        """A fixed place."""
        base = self.pointer()
        if base.name != "h" and self.chance(0.4):
            element = self.pick(self.type, self.type, "i8")
            base = address(base, const(self.pick(1, 1, 2, 3), "i64"), element, self.step_flags())
        return replace(load(base, self.type), flags=("volatile",) * self.odd(0.02))

    def item(self, scope: Scope, writable: bool = False) -> Expr:
        """A place that moves with a counter."""
        index = scope.counters[-1] if scope.counters else self.pick(*scope.known)
        if self.chance(0.3):
            index = self.pick(op("and", index, self.pick(3, 7)), self.add(index, self.pick(1, 2, -1)))
        index = resize(index, "i64", self.signed("ext").replace("u", "z"))
        if not writable and self.chance(0.1):
            return resize(load(address(Expr("global", "ptr", name="table"), index, "i8"), "i8"), self.type)
        return load(address(self.pointer(), index, self.type, self.step_flags()), self.type)
