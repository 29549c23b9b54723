"""Random programs: loop shapes, put in sequences and nests, with guards, exits, stores and calls."""

from __future__ import annotations

import random
from dataclasses import replace

from fuzz import shapes
from fuzz.lower import lower
from fuzz.tree import (
    Assign,
    Assume,
    Body,
    Expr,
    Fill,
    If,
    Jump,
    Options,
    Program,
    Repeat,
    Routine,
    Switch,
    const,
    op,
    resize,
    select,
    var,
)
from fuzz.values import LINK, ROAMING, Feature, Scope, Values

_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
_SIZES = (50, 70, 70, 90, 90, 120, 200)  # in lines: small programs check more claims in a second


def generate(seed: int, feature: Feature | None = None) -> Program:
    rng = random.Random(seed)
    usual = rng.choice(list(Feature))
    lines = rng.choice(_SIZES)
    while True:
        program = _Generator(Values(rng, feature or usual)).program()
        if lower(program).count("\n") <= lines:
            return program


class _Generator:
    def __init__(self, values: Values) -> None:
        self._v = values
        self._failures = values.pick(("abort",), ("abort",), ("abort", "undefined"), ("error", "abort"))

    def _likely(self, feature: Feature, there: float, elsewhere: float) -> bool:
        return self._v.chance(there) if self._v.feature is feature else self._v.odd(elsewhere)

    def program(self) -> Program:
        v = self._v
        while len(v.callees) < 3 and self._likely(Feature.CALLS, 0.4 if v.callees else 1, 0.02):
            v.callees.append(self._callee())
        integers = tuple(var(name, v.type) for name in "abn")
        depth = v.pick(2, 2, 3) if self._likely(Feature.NESTS, 1, 0.1) else 1
        body = self._sequence(Scope(integers), depth, v.pick(1, 1, 1, 2, 2, 3) if depth < 3 else 1)
        parameters = [replace(each, flags=self._attributes(each)) for each in (*integers, *self._pointers())]
        routine = Routine("f", tuple(parameters), self._prologue() + body, const(0, "i32"), self._style())
        return Program((*v.callees, routine), self._options())

    def _options(self) -> Options:
        v = self._v
        assume: tuple[str, ...] = ()
        while v.chance(0.12):
            left, right = v.rng.sample("abn", 2)
            assume += (f"{left} {v.pick('>', '>=', '<', '<=', '!=')} {v.pick(right, '0', '1', '7')}",)
        if "error" not in self._failures or v.chance(0.1):
            return Options(assume=assume)
        return Options(None, ("error",), assume) if v.chance(0.15) else Options(0, (), assume)

    def _prologue(self) -> Body:
        if not self._v.indirect:
            return ()
        return Assign(ROAMING, var("q", "ptr")), Assign(self._v.pick(LINK, ROAMING), self._v.pointer())

    def _pointers(self) -> tuple[Expr, ...]:
        return (var("p", "ptr"), var("q", "ptr")) if self._v.memory else ()

    def _attributes(self, parameter: Expr) -> tuple[str, ...]:
        v = self._v
        if parameter.type == "ptr":
            return ("noalias",) * v.chance(0.25)
        limited = (f"range({v.type} {v.pick(0, 1, -2)}, {v.pick(7, -(1 << v.bits - 1))})",)
        return ("noundef",) * v.chance(0.2) + limited * v.chance(0.06)

    def _style(self) -> tuple[str, ...]:
        chances = {"allocas": 0.15, "lcssa": 0.3, "shared-return": 0.5}
        return tuple(style for style, chance in chances.items() if self._v.chance(chance))

    def _callee(self) -> Routine:
        v = self._v
        x, y, result = (var(name, v.type) for name in ("x", "y", "result"))
        scope = Scope((y, x))
        body = self._prologue()
        if v.chance(0.3):
            body += (If(v.condition(scope), (Jump(v.pick("abort", "abort", "error")),)),)
        if v.memory and v.chance(0.5):
            body += self._store(scope)
        if v.chance(0.45):
            loop, scope = self._loop(scope, v.pick(1, 1, 1, 2))
            body += loop
        body += (Assign(result, v.pick(v.add(x, 1), v.value(scope), v.disguise(x, scope))),)
        return Routine(v.name("callee"), (x, y, *self._pointers()), body, result, self._style())

    def _sequence(self, scope: Scope, depth: int, length: int) -> Body:
        v = self._v
        body: Body = ()
        for _ in range(length):
            if v.odd(0.12):
                merged = v.variable("m")
                arms = ((Assign(merged, v.value(scope)),), (Assign(merged, v.value(scope)),))
                body += (If(v.condition(scope), *arms),)
                scope = replace(scope, known=(*scope.known, merged))
            if v.odd(0.15):
                body += (self._check(scope),)
            if v.memory and v.chance(0.2):
                body += self._store(scope)
            guard = v.condition(scope) if v.odd(0.2) else None
            loop, scope = self._loop(scope, depth)
            body += loop if guard is None else (If(guard, loop),)
        return (*body, self._check(scope)) if v.odd(0.08) else body

    def _check(self, scope: Scope) -> Assume | If:
        v = self._v
        if v.chance(0.25):
            return Assume(v.condition(scope))
        return If(v.condition(scope), (Jump(v.pick(*self._failures, *self._failures, "done")),))

    def _shape(self, scope: Scope) -> shapes.Shape:
        v = self._v
        if self._likely(Feature.BRANCHING, 0.9, 0.08):
            return v.pick(*shapes.BRANCHING)(v, scope)
        if self._likely(Feature.COUNTERS, 1, 0.2):
            return v.pick(*shapes.COUNTERS)(v, scope)
        if v.memory and v.chance(0.15):
            return shapes.pointer_walk(v, scope)
        return (shapes.cursor if scope.loops and v.chance(0.1) else v.pick(*shapes.PLAIN))(v, scope)

    def _loop(self, scope: Scope, depth: int) -> tuple[Body, Scope]:
        """A loop, and the scope after it, which has its counters' last values."""
        v = self._v
        label, shape = v.name("L"), self._shape(scope)
        inside = Scope(scope.known, scope.counters + shape.counters, (*scope.loops, label))
        going = (
            v.join(shape.going, v.condition(inside))
            if self._likely(Feature.EXITS, 0.2, 0.05)
            else shape.going
        )
        work, end = self._work(inside, depth, shape), f"{label}.end"
        loop: Body
        match v.pick("top", "top", "top", "rotated", "rotated", "bottom", "middle", "old value"):
            case "top":
                loop = (self._repeat(label, (self._unless(going, end), *work), shape.advance, scope),)
            case "middle":
                loop = (self._repeat(label, (*work, self._unless(going, end)), shape.advance, scope),)
            case "old value":
                flag = var(v.name("go"), "i1")
                rest = (Assign(flag, going), *shape.advance, self._unless(flag, end))
                loop = (self._repeat(label, work, rest, scope),)
            case form:
                loop = (self._repeat(label, work, (*shape.advance, self._unless(going, end)), scope),)
                loop = (If(going, loop),) if form == "rotated" else loop
        return shape.start + loop, replace(scope, known=scope.known + shape.counters)

    def _repeat(self, label: str, first: Body, rest: Body, scope: Scope) -> Repeat:
        v = self._v
        if v.odd(0.02):
            return Repeat(label, first, rest, v.condition(scope))
        return Repeat(label, first, rest) if first and v.chance(0.5) else Repeat(label, first + rest)

    def _unless(self, going: Expr, target: str) -> If:
        if self._v.chance(0.7):
            return If(going, (), (Jump(target),))
        if going.op[-2:] in _OPPOSITE and len(going.op) <= 3:
            return If(replace(going, op=going.op[:-2] + _OPPOSITE[going.op[-2:]]), (Jump(target),))
        return If(op("xor", going, 1), (Jump(target),))

    def _work(self, scope: Scope, depth: int, shape: shapes.Shape) -> Body:
        v = self._v
        parts: list[Body] = []
        if depth > 1:
            parts.append(self._sequence(scope, depth - 1, v.pick(1, 1, 1, 2)))
        while len(parts) < 3 and self._likely(Feature.EXITS, 0.4 if parts else 1, 0.15):
            parts.append(self._exit(scope, shape))
        while len(parts) < 3 and v.memory and v.chance(0.5):
            parts.append(self._store(scope))
        if v.callees and v.chance(0.6):
            parts.append((Assign(v.variable("r"), v.call(scope, v.atom(scope))),))
        if shape.counters and v.odd(0.05):
            counter = v.pick(*scope.counters)
            parts.append((If(v.unpredictable(scope), (Assign(counter, v.add(counter, v.pick(1, 2, -1))),)),))
        if v.odd(0.04):
            parts.append((Assume(v.condition(scope)),))
        if shape.counters and v.odd(0.06):  # a twin whose flags prove nothing, since nothing uses it
            parts.append((Assign(v.variable("twin"), op("add", shape.counters[-1], 1, ("nuw", "nsw"))),))
        v.rng.shuffle(parts)
        return tuple(statement for part in parts for statement in part)

    def _exit(self, scope: Scope, shape: shapes.Shape) -> Body:
        v = self._v

        def leave() -> Body:
            # A second copy of an inner loop would have the first one's label.
            if v.chance(0.12) and not any(isinstance(step, Repeat) for step in shape.advance):
                return (*shape.advance, Jump(scope.loops[-1]))
            ends = [f"{label}.end" for label in (*scope.loops, scope.loops[-1])]
            jump = Jump(v.pick(*ends, *self._failures, "done", *scope.loops[:-1]))
            return (If(v.condition(scope), (Jump("abort"),)), jump) if v.odd(0.1) else (jump,)

        if v.chance(0.15):
            keys = tuple(v.rng.sample(range(-1, 9), v.pick(1, 2, 3)))
            return (Switch(v.value(scope), keys, tuple(leave() for _ in keys)),)
        exit = If(v.unpredictable(scope) if v.chance(0.15) else v.condition(scope), leave())
        return (If(v.unpredictable(scope), (exit,)) if v.odd(0.2) else exit,)

    def _store(self, scope: Scope) -> Body:
        v = self._v
        if v.chance(0.12):
            return (Assign(v.variable("r"), v.call(scope, v.atom(scope))),)
        if v.indirect and v.chance(0.25):
            chosen = v.pick(v.pointer(), select(v.unpredictable(scope), v.pointer(), v.pointer()))
            return (Assign(v.pick(LINK, ROAMING), chosen),)
        if v.chance(0.1):
            size = (
                const(v.pick(0, 1, 2, 4, 8), "i64") if v.chance(0.7) else resize(v.atom(scope), "i64", "zext")
            )
            source = v.pick(const(v.pick(0, 0, 1, 3), "i8"), v.cell().operands[0])
            return (Fill(v.pick(v.cell(), v.item(scope, writable=True)).operands[0], source, size),)
        place = v.cell() if v.chance(0.5) else v.item(scope, writable=True)
        if v.odd(0.1):
            store = Assign(replace(place, type="i8"), const(v.pick(0, 1, 5), "i8"))
        else:
            store = Assign(place, v.pick(v.add(place, v.pick(1, -1)), v.value(scope), v.constant()))
        return (If(v.unpredictable(scope), (store,)) if v.chance(0.2) else store,)
