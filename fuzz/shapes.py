"""The loops that people write, each with room for small mistakes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from fuzz.tree import (
    Assign,
    Body,
    Expr,
    If,
    Jump,
    Repeat,
    address,
    const,
    load,
    op,
    resize,
    select,
    test,
    var,
)
from fuzz.values import Scope, Values


@dataclass(frozen=True, slots=True)
class Shape:
    """`start; while (going) { ...; advance }`"""

    start: Body
    going: Expr
    advance: Body
    counters: tuple[Expr, ...]


def _counter(v: Values) -> Expr:
    return v.cell() if v.memory and v.chance(0.25) else v.variable("i")


def _low(v: Values, scope: Scope) -> Expr:
    return v.number(0, 0, 0, 1) if v.chance(0.55) else v.value(scope)


def _stride(v: Values, scope: Scope) -> Expr:
    return v.value(scope) if v.chance(0.15) else v.number(1, 1, 1, 1, 1, 2, 2, 3, 4, 6)


def _either(v: Values, condition: Expr, then: tuple[Assign, ...], otherwise: tuple[Assign, ...]) -> Body:
    """A branch, or the selects that an optimiser makes of it."""
    if v.chance(0.6):
        return (If(condition, then, otherwise),)
    flag = var(v.name("c"), "i1")
    first = [Assign(a.place, select(flag, a.value, a.place)) for a in then]
    return (
        Assign(flag, condition),
        *first,
        *[Assign(a.place, select(flag, a.place, a.value)) for a in otherwise],
    )


def upward(v: Values, scope: Scope) -> Shape:
    i = _counter(v)
    going = v.compare(v.pick(*map(v.signed, ("lt", "lt", "lt", "le")), "ne"), i, v.value(scope), scope)
    return Shape((Assign(i, _low(v, scope)),), going, (Assign(i, v.add(i, _stride(v, scope))),), (i,))


def downward(v: Values, scope: Scope) -> Shape:
    i = _counter(v)
    going = v.compare(v.pick(*map(v.signed, ("gt", "gt", "ge")), "ne"), i, _low(v, scope), scope)
    step = v.sub(i, _stride(v, scope)) if v.chance(0.5) else v.add(i, v.pick(-1, -1, -2, -3))
    return Shape((Assign(i, v.value(scope)),), going, (Assign(i, step),), (i,))


def cursor(v: Values, scope: Scope) -> Shape:
    """Goes on from where other loops have left a shared counter."""
    i = var("cursor", v.type)
    limit = v.value(scope) if v.chance(0.6) else op("mul", v.atom(scope), 2, v.wrap_flags())
    going = v.compare(v.signed("lt"), i, limit, scope)
    if v.chance(0.5):
        going = v.join(going, v.unpredictable(scope))
    return Shape((), going, (Assign(i, v.add(i, v.pick(1, 1, 2))),), (i,))


def converging(v: Values, scope: Scope) -> Shape:
    i, j = _counter(v), v.variable("j")
    start = Assign(i, _low(v, scope)), Assign(j, v.value(scope))
    up, down = Assign(i, v.add(i, _stride(v, scope))), Assign(j, v.add(j, v.pick(-1, -1, -2, 1)))
    advance = (up, down) if v.chance(0.5) else _either(v, v.unpredictable(scope), (up,), (down,))
    return Shape(start, v.compare(v.pick(v.signed("lt"), v.signed("le"), "ne"), i, j, scope), advance, (j, i))


def geometric(v: Values, scope: Scope) -> Shape:
    i = _counter(v)
    if v.chance(0.5):
        grown = v.pick(op("shl", i, v.pick(1, 2), v.wrap_flags()), op("mul", i, v.pick(2, 3), v.wrap_flags()))
        step = v.pick(grown, grown, v.add(i, i), v.add(grown, v.pick(1, 2, -1)))
        first = v.number(1, 1, 2, 3) if v.chance(0.6) else v.value(scope)
        going = v.compare(v.pick(v.signed("lt"), v.signed("le"), "ne"), i, v.value(scope), scope)
        return Shape((Assign(i, first),), going, (Assign(i, step),), (i,))
    shifted, divided = (
        op(v.pick("lshr", "ashr"), i, v.pick(1, 1, 2)),
        op(v.signed("div"), i, v.pick(2, 3, 10)),
    )
    rounded_up, cleared = op(v.signed("div"), v.add(i, 1), 2), op("and", i, op("add", i, -1))
    step = v.pick(shifted, shifted, divided, divided, rounded_up, cleared)
    going = v.compare(v.pick(v.signed("gt"), v.signed("ge"), "ne"), i, _low(v, scope), scope)
    return Shape((Assign(i, v.value(scope)),), going, (Assign(i, step),), (i,))


def quadratic(v: Values, scope: Scope) -> Shape:
    i, total = v.variable("i"), v.variable("s")
    start = Assign(i, _low(v, scope)), Assign(total, _low(v, scope))
    tested = v.pick(total, op("mul", i, i, v.wrap_flags()))
    going = v.compare(v.pick(v.signed("lt"), v.signed("le"), "ne"), tested, v.value(scope), scope)
    advance = Assign(total, v.add(total, i)), Assign(i, v.add(i, _stride(v, scope)))
    return Shape(start, going, advance[:: v.pick(1, -1)], (total, i))


def delayed(v: Values, scope: Scope) -> Shape:
    i, last = v.variable("i"), v.variable("last")
    start = Assign(i, _low(v, scope)), Assign(last, v.pick(_low(v, scope), op("sub", i, 1)))
    going = v.compare(v.pick(v.signed("lt"), v.signed("le"), "ne"), last, v.value(scope), scope)
    return Shape(start, going, (Assign(last, i), Assign(i, v.add(i, _stride(v, scope)))), (last, i))


def clamped(v: Values, scope: Scope) -> Shape:
    i, limit, stride = v.variable("i"), v.value(scope), _stride(v, scope)
    stepped = v.add(i, stride)
    step = v.pick(
        op(v.signed("min"), stepped, limit),
        v.add(i, op(v.signed("min"), stride, v.sub(limit, i))),
        op(v.signed("add.sat"), i, stride),
        select(test(v.signed("add.overflows"), i, stride), limit, op("add", i, stride)),
        op("urem", stepped, v.operand(limit, 7, 8)),
        op("and", stepped, v.pick(7, 15)),
    )
    going = v.compare(v.pick(v.signed("lt"), "ne"), i, limit, scope)
    return Shape((Assign(i, _low(v, scope)),), going, (Assign(i, step),), (i,))


def inclusive(v: Values, scope: Scope) -> Shape:
    """A range with an "exhausted" flag."""
    i, done, last = v.variable("i"), var(v.name("done"), "i1"), v.value(scope)
    going = op("and", op("xor", done, 1), v.compare(v.signed("le"), i, last, scope))
    more = v.compare(v.signed("lt"), i, last, scope)
    advance = _either(v, more, (Assign(i, v.add(i, 1)),), (Assign(done, const(1, "i1")),))
    return Shape((Assign(i, _low(v, scope)), Assign(done, const(0, "i1"))), going, advance, (i,))


def skipping(v: Values, scope: Scope) -> Shape:
    """The first iteration is special, as when an iterator's `skip` or `step_by` is lowered."""
    i, gap, fresh = v.variable("i"), v.variable("gap"), var(v.name("fresh"), "i1")
    later = v.number(0, 0, 1, 2)
    at = v.pick(v.add(i, gap), select(fresh, v.add(i, gap), v.add(i, later)), op(v.signed("add.sat"), i, gap))
    start = Assign(i, _low(v, scope)), Assign(gap, v.value(scope)), Assign(fresh, const(1, "i1"))
    advance = Assign(i, v.add(at, _stride(v, scope))), Assign(gap, later), Assign(fresh, const(0, "i1"))
    return Shape(start, v.compare(v.pick(v.signed("lt"), "ne"), at, v.value(scope), scope), advance, (i,))


def checked(v: Values, scope: Scope) -> Shape:
    """An inclusive range whose flag is set by the step that overflows."""
    i, done, stride = v.variable("i"), var(v.name("done"), "i1"), v.pick(v.value(scope), _stride(v, scope))
    step, order = v.pick(("add", "le"), ("sub", "ge"))
    going = v.join(op("xor", done, 1), v.compare(v.signed(order), i, v.value(scope), scope))
    advance = Assign(done, test(v.signed(f"{step}.overflows"), i, stride)), Assign(i, op(step, i, stride))
    return Shape((Assign(i, v.value(scope)), Assign(done, const(0, "i1"))), going, advance, (i,))


def either_way(v: Values, scope: Scope) -> Shape:
    """A range whose step has either sign, and picks the comparison or the last value."""
    i, step, first, stop = v.variable("i"), v.variable("step"), v.value(scope), v.value(scope)
    toward = select(test("slt", first, stop), v.number(1, 1, 2), -1)
    rises = test(v.pick("sgt", "sge"), step, 0)
    above, below = (
        op("urem", op("sub", stop, first), step),
        op("urem", op("sub", first, stop), op("mul", step, -1)),
    )
    going = v.pick(
        select(rises, v.compare("slt", i, stop, scope), v.compare("sgt", i, stop, scope)),
        v.compare(
            "ne", i, v.pick(stop, select(rises, op("sub", stop, above), op("add", stop, below))), scope
        ),
    )
    start = Assign(i, first), Assign(step, v.pick(toward, v.value(scope)))
    return Shape(start, going, (Assign(i, v.add(i, step)),), (i,))


def copied(v: Values, scope: Scope) -> Shape:
    """Limits that are swapped in each iteration, or are sometimes set again to what they were."""
    i, a, b, kept = v.variable("i"), v.variable("x"), v.variable("y"), v.variable("t")
    first = v.value(scope)
    twin = v.pick(first, first, replace(first, flags=()) if first.op in ("add", "sub") else first, b)
    swap = Assign(kept, a), Assign(a, b), Assign(b, v.pick(kept, kept, kept, v.add(kept, 1)))
    again = _either(v, v.unpredictable(scope), (Assign(a, twin),), ())
    start = Assign(i, _low(v, scope)), Assign(a, first), Assign(b, v.value(scope))
    going = v.compare(v.signed("lt"), i, v.pick(a, v.value(scope)), scope)
    return Shape(start, going, (*v.pick(swap, again), Assign(i, v.add(i, 1))), (i, b, a))


def partition(v: Values, scope: Scope) -> Shape:
    """Inner loops move two cursors toward each other."""
    i, j, stride = v.variable("i"), v.variable("j"), _stride(v, scope)
    advance: Body = ()
    for cursor, step in ((i, v.add(i, stride)), (j, v.sub(j, stride))):
        label, move = v.name("L"), Assign(cursor, step)
        leave = If(v.unpredictable(scope), (Jump(f"{label}.end"),))
        advance += (Repeat(label, v.pick((move, leave), (move, leave), (leave, move))),)
    going = v.compare(v.signed(v.pick("lt", "le")), i, j, scope)
    if v.chance(0.4):
        steps = Assign(i, v.add(i, v.number(0, 1, 1))), Assign(j, v.sub(j, 1))
        advance += _either(v, v.compare(v.signed(v.pick("lt", "le")), i, j, scope), steps, ())
    return Shape((Assign(i, _low(v, scope)), Assign(j, v.value(scope))), going, advance, (j, i))


def _while(v: Values, going: Expr, body: Body) -> Repeat:
    label = v.name("L")
    return Repeat(label, (If(going, (), (Jump(f"{label}.end"),)), *body))


def selection(v: Values, scope: Scope) -> Shape:
    """An inner loop counts some items of a range, and the range shrinks to one side of that count."""
    low, high, i, j = (v.variable(name) for name in ("lo", "hi", "i", "j"))
    less = v.signed("lt")
    count = _either(v, v.unpredictable(scope), (Assign(i, v.add(i, v.number(1, 1, 1, 2))),), ())
    scan = _while(v, v.compare(less, j, high, scope), (*count, Assign(j, v.add(j, 1))))
    sides = (Assign(low, v.add(i, 1)),), (Assign(high, v.sub(i, v.number(1, 1, 0))),)
    advance = Assign(i, low), Assign(j, low), scan, *_either(v, v.unpredictable(scope), *sides)
    start = Assign(low, _low(v, scope)), Assign(high, v.value(scope))
    return Shape(start, v.compare(less, low, high, scope), advance, (high, low))


def catching_up(v: Values, scope: Scope) -> Shape:
    """An inner loop brings a cursor up to the outer counter."""
    outer, j = v.pick(upward, upward, downward)(v, scope), v.variable("j")
    order, move = v.pick(("lt", v.add), ("lt", v.add), ("le", v.add), ("gt", v.sub))
    behind = v.compare(v.signed(order), j, outer.counters[-1], scope)
    chase = _while(v, behind, (Assign(j, move(j, v.number(1, 1, 1, 2))),))
    return replace(outer, start=(Assign(j, _low(v, scope)), *outer.start), advance=(chase, *outer.advance))


def carried_length(v: Values, scope: Scope) -> Shape:
    """A search that keeps the distance between its ends in a variable."""
    low, high, gap, probe = (v.variable(name) for name in ("lo", "hi", "gap", "mid"))
    measure = Assign(gap, v.sub(high, low))
    start = Assign(low, _low(v, scope)), Assign(high, v.value(scope))
    first = v.pick(measure, measure, Assign(gap, op("sub", high, low)), Assign(gap, high))
    narrow = _either(v, v.unpredictable(scope), (Assign(low, probe),), (Assign(high, probe),))
    advance = Assign(probe, v.add(low, op(v.signed("div"), gap, 2))), *narrow, measure
    return Shape(
        (*start, first), v.compare(v.signed("gt"), gap, v.number(1, 1, 2), scope), advance, (low, gap)
    )


def search(v: Values, scope: Scope) -> Shape:
    low, high, middle = v.variable("lo"), v.variable("hi"), v.variable("mid")
    halve = v.pick(("lshr", 1), ("ashr", 1), (v.signed("div"), 2))
    between = v.pick(
        op(halve[0], v.add(low, high), halve[1]), v.add(low, op(halve[0], v.sub(high, low), halve[1]))
    )
    up = Assign(low, v.add(middle, v.pick(1, 1, 1, 0)))
    down = Assign(high, v.add(middle, v.pick(0, 0, -1)))
    advance = Assign(middle, between), *_either(v, v.unpredictable(scope), (up,), (down,))
    going = v.compare(v.signed(v.pick("lt", "lt", "le")), v.pick(low, low, v.add(low, 1)), high, scope)
    return Shape((Assign(low, _low(v, scope)), Assign(high, v.value(scope))), going, advance, (high, low))


def merge(v: Values, scope: Scope) -> Shape:
    i, j = v.variable("i"), v.variable("j")
    going = v.join(*(v.compare(v.signed("lt"), each, v.value(scope), scope) for each in (i, j)))
    first, second = (Assign(each, v.add(each, v.pick(1, 1, 2))) for each in (i, j))
    advance = _either(v, v.unpredictable(scope), (first,), v.pick((second,), (second,), (first, second)))
    return Shape((Assign(i, _low(v, scope)), Assign(j, _low(v, scope))), going, advance, (j, i))


def odometer(v: Values, scope: Scope) -> Shape:
    row, column = v.variable("row"), v.variable("col")
    full = v.compare(v.pick("eq", v.signed("ge")), column, v.value(scope), scope)
    carry = Assign(column, v.number(0, 0, 0, 1)), Assign(row, v.add(row, v.pick(1, 1, 2)))
    advance = Assign(column, v.add(column, v.pick(1, 1, 1, 2))), *_either(v, full, carry, ())
    going = v.compare(v.pick(v.signed("lt"), "ne"), row, v.value(scope), scope)
    return Shape((Assign(row, _low(v, scope)), Assign(column, _low(v, scope))), going, advance, (column, row))


def uneven(v: Values, scope: Scope) -> Shape:
    i = _counter(v)
    steps = (v.add(i, 1), v.add(i, _stride(v, scope)), v.add(i, v.pick(2, 3, 0, -1)), v.add(v.add(i, i), 1))
    inside = Scope(scope.known, (*scope.counters, i))
    advance = _either(v, v.unpredictable(inside), (Assign(i, v.pick(*steps)),), (Assign(i, v.pick(*steps)),))
    going = v.compare(v.signed(v.pick("lt", "le")), i, v.value(scope), scope)
    return Shape((Assign(i, _low(v, scope)),), going, advance, (i,))


def euclid(v: Values, scope: Scope) -> Shape:
    a, b, rest = v.variable("x"), v.variable("y"), v.variable("r")
    start = Assign(a, v.value(scope)), Assign(b, v.value(scope))
    if v.chance(0.3):
        advance = _either(v, test(v.signed("gt"), a, b), (Assign(a, v.sub(a, b)),), (Assign(b, v.sub(b, a)),))
        return Shape(start, v.compare("ne", a, b, scope), advance, (a, b))
    advance = Assign(rest, op(v.signed("rem"), a, b)), Assign(a, b), Assign(b, rest)
    return Shape(start, v.compare(v.pick("ne", v.signed("gt")), b, v.number(0), scope), advance, (a, b))


def pointer_walk(v: Values, scope: Scope) -> Shape:
    at, end, first = var(v.name("at"), "ptr"), var(v.name("end"), "ptr"), var("p", "ptr")
    last = address(first, resize(v.value(scope), "i64", v.pick("sext", "zext")), v.type, v.step_flags())
    start = Assign(at, first), Assign(end, v.pick(last, last, var("q", "ptr")))
    step = address(at, const(v.pick(1, 1, 1, 2, 3), "i64"), v.type, v.step_flags())
    write = (Assign(load(at, v.type), v.atom(scope)),) * v.chance(0.4)
    return Shape(start, test(v.pick("ne", "ult", "ule"), at, end), (*write, Assign(at, step)), ())


def anything(v: Values, scope: Scope) -> Shape:
    i, j = _counter(v), v.variable("j")
    inside = Scope(scope.known, (*scope.counters, j, i))
    start = Assign(i, _low(v, scope)), Assign(j, v.value(scope))
    advance = Assign(i, v.disguise(v.pick(i, v.add(i, 1)), inside)), Assign(j, v.disguise(j, inside))
    return Shape(start, v.condition(inside), advance, (j, i))


Maker = Callable[[Values, Scope], Shape]
PLAIN: tuple[Maker, ...] = (upward, upward, upward, downward)
RANGES: tuple[Maker, ...] = (skipping, checked, either_way, copied)
COUNTERS: tuple[Maker, ...] = (
    *PLAIN,
    *RANGES,
    geometric,
    geometric,
    quadratic,
    delayed,
    clamped,
    inclusive,
    anything,
)
BRANCHING: tuple[Maker, ...] = (
    converging,
    partition,
    selection,
    catching_up,
    carried_length,
    copied,
    search,
    merge,
    odometer,
    uneven,
    euclid,
    cursor,
    clamped,
    inclusive,
)
