"""This module bounds a loop whose counter is a float, with room for its rounding.

    for (t = first; t < end; t += dt)

Let the counter have p binary digits, let M = |first| + |end|, and let D be a power of two, 16 or more.
The condition is that dt > 0 and M/dt < 2**(p - 1)/D. It is false if any of them is a NaN, or M is infinite.

While first <= t <= end, the sum t + dt is at most M + dt in size. A step then loses at most
2**-p * (M + dt) to rounding, which is barely more than dt/(2*D). So t rises, the k-th value is at least
first + k*dt*(1 - 0.51/D), and it can be at most `end` only if k <= q*(1 + 0.53/D), where q is the real
number (end - first)/dt. Computing q in doubles is wrong by a few parts in 2**53, so with
N = Max(0, Trunc(q)) as computed, k < (N + 1)*(1 + 1/D). In whole numbers, k <= N + N // D + 1.

A step may round twice: a fused multiply-add may or may not round its product, and a `float` may be stepped in
`double`. The margins above allow for that, unless a result is subnormal, which a least dt rules out.

The test may be of t + c, for a fixed c > 0. That sum is no less than t, if it is rounded to the type of t.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tripcount.arith import floats
from tripcount.arith.floats import Op, apply
from tripcount.arith.fold import both, conjuncts, floor, gt, lt, maximum
from tripcount.arith.terms import FALSE, TRUE, Cond, FloatOp, Term, Var
from tripcount.ir.model import Instruction
from tripcount.scev import bits
from tripcount.scev.bounds.ranking import MaxCount
from tripcount.scev.exit_limits import ExitLimits
from tripcount.scev.float_copies import FloatCopies
from tripcount.scev.floats import ORDERS, PRECISIONS, rounded

_SLACK = {"float": 16, "double": 1 << 16}  # D
_LEAST_STEP = {"float": 1e-30, "double": 1e-290}
_ZERO = floats.constant(0.0)


@dataclass(frozen=True, slots=True)
class _Counter:
    type: str
    first: Term
    step: Term
    rounds_twice: bool
    is_narrowed: bool  # it is a `double` that each step rounds to a `float`
    values: tuple[Term, Term]  # in this iteration and in the next


def time_step_bounds(exits: ExitLimits, stays: Sequence[Cond]) -> Iterator[MaxCount]:
    """Yield a bound for each comparison of a float counter in `stays`, which hold on every back edge."""
    for stay in (part for each in stays for part in conjuncts(each)):
        if (sides := _ordered(exits, stay)) is not None:
            copies = FloatCopies(exits.evolution.values.floats, exits.loop)
            if bound := _bound(exits, copies, *map(copies.plain, sides), stay=stay):
                yield bound


def _ordered(exits: ExitLimits, stay: Cond) -> tuple[Term, Term] | None:
    """Return (a, b) if `stay` says of floats in this iteration that a <= b, unless one is a NaN."""
    evolution, variables = exits.evolution, list(stay.variables)
    test = evolution.symbols[variables[0]].value if len(variables) == 1 else None
    if not isinstance(test, Instruction) or test.opcode != "fcmp" or test.predicate[1:] not in ORDERS:
        return None
    truth, block = bits.from_variable(1, variables[0]).truth, test.block or ""
    if stay not in (truth, ~truth) or evolution.flow.loop_of.get(block) is not exits.loop:
        return None
    if block in evolution.flow.in_irreducible or not evolution.values.floats.is_ieee:
        return None
    left, right = map(evolution.values.floats.term, test.operands)
    if left is None or right is None:
        return None
    return (left, right) if (test.predicate[1] == "l") == (stay is truth) else (right, left)


def _bound(exits: ExitLimits, copies: FloatCopies, low: Term, high: Term, *, stay: Cond) -> MaxCount | None:
    reals = exits.evolution.values.floats
    sides = [low, high]
    for variable in (*exits.varying(low), *exits.varying(high)):  # a fused step is a symbol
        if isinstance(result := reals.symbols[variable].value, Instruction) and result.opcode != "phi":
            sides += copies.operands(result)
    moving = [variable for side in sides for variable in exits.varying(side) if variable in reals.carried]
    if not moving or (counter := _counter(exits, copies, moving[0])) is None:
        return None
    if high not in counter.values and not low.parts and floats.from_bits(low.constant) >= 0:
        difference = _unrounded(high)  # a difference has the sign that it would have without rounding
        may_underflow = difference is not high.atom and floats.from_bits(low.constant) == 0
        if difference is not None and difference.name == Op.SUBTRACT and not may_underflow:
            high, low = difference.operands
    low, is_ahead = _behind(exits, copies, low, counter)
    rises = low in counter.values
    tested, end = (low, high) if rises else (high, low)
    if tested not in counter.values or exits.varying(end):
        return None
    close, header = exits.evolution.close, exits.loop.header
    first, end, step = (close(term, header) for term in (counter.first, end, counter.step))
    slack, stride = _SLACK[counter.type], step if rises else apply(Op.NEGATE, step)
    distance = apply(Op.SUBTRACT, *((end, first) if rises else (first, end)))
    sizes = [apply(Op.ABS, each) for each in (first, end) if each is not _ZERO] or [_ZERO]
    span = sizes[0] if len(sizes) == 1 else apply(Op.ADD, *sizes)
    if counter.is_narrowed:  # a first value too large for a `float` would become infinite, and stay so
        span = apply(Op.SINGLE, span)
    least = floats.constant(_LEAST_STEP[counter.type]) if counter.rounds_twice else _ZERO
    condition = both(
        close(is_ahead, header),
        gt(apply(Op.SIGN, apply(Op.SUBTRACT, stride, least))),
        lt(_quotient(span, stride), 2 ** (PRECISIONS[counter.type] - 1) // slack),
    )
    last = floor(maximum(_quotient(distance, stride), 0) * (slack + 1), slack) + 1
    if condition is FALSE:
        return None
    return MaxCount(last + (tested is counter.values[0]), condition, stay, "a float that takes equal steps")


def _behind(exits: ExitLimits, copies: FloatCopies, low: Term, counter: _Counter) -> tuple[Term, Cond]:
    """Return `t` for the `t + dt/2` that some loops test, with the condition that it is no greater."""
    if low in counter.values or counter.is_narrowed:
        return low, TRUE
    addition = _unrounded(low)
    if addition is not None and addition is not low.atom and counter.type == "double":
        return low, TRUE  # the sum is rounded to a `float`
    if (addition := addition or _fused(exits, copies, low)) is not None and addition.name == Op.ADD:
        for value, margin in (addition.operands, addition.operands[::-1]):
            if value in counter.values and not exits.varying(margin):
                return value, gt(apply(Op.SIGN, margin))
    return low, TRUE


def _quotient(dividend: Term, divisor: Term) -> Term:
    return apply(Op.TRUNC, apply(Op.DIVIDE, dividend, divisor))


def _unrounded(term: Term) -> FloatOp | None:
    """Return the operation that gives `term`, but for its rounding to 32 bits."""
    atom = term.atom
    if isinstance(atom, FloatOp) and atom.name == Op.SINGLE:
        atom = atom.operands[0].atom
    return atom if isinstance(atom, FloatOp) else None


def _counter(exits: ExitLimits, copies: FloatCopies, variable: Var) -> _Counter | None:
    values = exits.evolution.values
    carried, origin = values.floats.carried[variable], values.symbols[variable]
    source = origin.reader or origin.value
    if carried.loop is not exits.loop or source is None:
        return None

    if (ends := values.floats.first_and_next(variable)) is None:
        return None
    first, following = (rounded(copies.plain(each), source.type) for each in ends)
    now = rounded(variable.term, source.type)
    addition = _unrounded(following)
    is_narrowed = source.type.text == "double" and addition not in (None, following.atom)
    is_fused = addition is None
    if is_fused:
        addition = _fused(exits, copies, following)
    if addition is None or addition.name not in (Op.ADD, Op.SUBTRACT) or now not in addition.operands:
        return None
    left, right = addition.operands
    if addition.name == Op.ADD:
        step = right if left is now else left
    elif left is now:
        step = apply(Op.NEGATE, right)
    else:
        return None
    if exits.varying(step) or exits.varying(first):
        return None
    size = negation.operands[0] if (negation := _unrounded(step)) and negation.name == Op.NEGATE else step
    rounds_twice = is_fused or is_narrowed or rounded(size, source.type) is not size
    type = "float" if is_narrowed else source.type.text
    return _Counter(type, first, step, rounds_twice, is_narrowed, (now, following))


def _fused(exits: ExitLimits, copies: FloatCopies, following: Term) -> FloatOp | None:
    """Return a*b + c, if `following` is the symbol of an instruction that may or may not fuse those."""
    reals = exits.evolution.values.floats
    variables = list(following.variables)
    result = reals.symbols[variables[0]].value if len(variables) == 1 else None
    if not isinstance(result, Instruction) or reals.term(result) is not following:
        return None
    if not reals.is_as_written(result, "contract") or reals.symbols[variables[0]].loop is not exits.loop:
        return None
    name, operands = reals.operation(result), copies.operands(result)
    if name in ("fmuladd", "fma"):
        total = apply(Op.ADD, apply(Op.MULTIPLY, *operands[:2]), operands[2])
    elif name in ("fadd", "fsub"):
        total = apply(Op.ADD if name == "fadd" else Op.SUBTRACT, *operands)
    else:
        return None
    return _unrounded(total)
