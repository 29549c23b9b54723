"""Bit-vector operations at 32 and 64 bits, where trying every input is out of reach, proved with Z3."""

import functools
import operator

import pytest
import z3

from tripcount.arith import terms
from tripcount.arith.terms import Term, Var
from tripcount.scev import bits

TESTS = {terms.Ge: operator.ge, terms.Eq: operator.eq, terms.Ne: operator.ne}
PLAIN = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "ashr": operator.rshift,
    "lshr": z3.LShR,
    "udiv": z3.UDiv,
    "urem": z3.URem,
    "sdiv": operator.truediv,
    "srem": z3.SRem,
}
ORDERS = {"eq": operator.eq, "ne": operator.ne, "ult": z3.ULT, "ule": z3.ULE, "ugt": z3.UGT, "uge": z3.UGE}
ORDERS |= {"slt": operator.lt, "sle": operator.le, "sgt": operator.gt, "sge": operator.ge}
WRAP_FLAGS = [frozenset(flags.split()) for flags in ("", "nsw", "nuw", "nsw nuw")]


class Wide:
    """Two inputs, and terms in them as vectors with so many bits that nothing wraps."""

    def __init__(self, width):
        self.width, self.room = width, 2 * width + 8
        variables = [Var(name, *bits.limits(width, True)) for name in "ab"]
        self._inputs = {variable: z3.BitVec(variable.name, width) for variable in variables}
        self.a, self.b = ((bits.from_variable(width, v), vector) for v, vector in self._inputs.items())

    def constant(self, value):
        return bits.make(self.width, value), z3.BitVecVal(value, self.width)

    def read(self, vector, signed):
        return (z3.SignExt if signed else z3.ZeroExt)(self.room - vector.size(), vector)

    def __call__(self, node):
        match node:
            case Term():
                assert max(-node.low, node.high) < 1 << self.room - 1
                return sum((self(a) * f for a, f in node.parts), z3.BitVecVal(node.constant, self.room))
            case Var():
                return self.read(self._inputs[node], True)
            case terms.Floor(x, d) if d.value and d.value.bit_count() == 1:
                return self(x) >> d.value.bit_length() - 1
            case terms.Mod(x, d) if d.value and d.value.bit_count() == 1:
                return self(x) & d.value - 1
            case terms.Extreme(operands):
                wins = operator.ge if node.sign > 0 else operator.le
                return functools.reduce(lambda p, q: z3.If(wins(p, q), p, q), map(self, operands))
            case terms.Select(condition, then, otherwise):
                return z3.If(self(condition), self(then), self(otherwise))
            case terms.BitAnd(left, right):
                return self(left) & self(right)
            case terms.Comparison(term):
                return TESTS[type(node)](self(term), 0)
            case terms.Junction(operands):
                return (z3.And if isinstance(node, terms.And) else z3.Or)([self(o) for o in operands])
        raise TypeError(node)

    def prove(self, value, vector, *defined):
        if isinstance(value, bits.Bits):
            claims = [self(value.read(signed)) == self.read(vector, signed) for signed in (True, False)]
            claims.append(z3.Extract(value.width - 1, 0, self(value.term)) == vector)
        else:
            claims = [self(value) == vector]
        solver = z3.SolverFor("QF_BV")
        solver.add(*defined, z3.Not(z3.And(claims)))
        assert solver.check() == z3.unsat, f"{value} at {solver.model()}"

    def binary(self, build, opcode, left, right, flags=bits.NO_FLAGS):
        apply, (p, x), (q, y) = PLAIN[opcode], left, right
        readings = [signed for flag, signed in (("nsw", True), ("nuw", False)) if flag in flags]
        defined = [apply(self.read(x, s), self.read(y, s)) == self.read(apply(x, y), s) for s in readings]
        self.prove(build(opcode, p, q, flags), apply(x, y), *defined)


@pytest.fixture(params=(32, 64))
def wide(request):
    return Wide(request.param)


@pytest.mark.parametrize("flags", WRAP_FLAGS, ids=lambda flags: " ".join(sorted(flags)))
def test_sums_and_scalings(wide, flags):
    for opcode in ("add", "sub"):
        for other in (wide.b, wide.constant(-1), wide.constant(1 << wide.width - 1)):
            wide.binary(bits.ring, opcode, wide.a, other, flags)
    wide.binary(bits.ring, "mul", wide.a, wide.constant(8), flags)
    for amount in (1, wide.width - 2):
        wide.binary(bits.shift, "shl", wide.a, wide.constant(amount), flags)


def test_division_by_powers_of_two(wide):
    for amount in (1, 5, wide.width - 1):
        for opcode in ("lshr", "ashr"):
            wide.binary(bits.shift, opcode, wide.a, wide.constant(amount))
        for opcode in ("udiv", "urem", "sdiv", "srem"):
            wide.binary(bits.divide, opcode, wide.a, wide.constant(1 << amount))


@pytest.mark.parametrize("opcode", ["and", "or", "xor"])
def test_masks(wide, opcode):
    for mask in (1, 12, 5, -1, -8, -6, 1 << wide.width - 1, (1 << wide.width - 1) - 1):
        wide.binary(bits.bitwise, opcode, wide.a, wide.constant(mask))


def test_comparisons(wide):
    (p, x), (q, y) = wide.a, wide.b
    for predicate, order in ORDERS.items():
        wide.prove(bits.compare(predicate, p, q), order(x, y))
        wide.prove(bits.compare(predicate, p, q, frozenset(["samesign"])), order(x, y), x ^ y >= 0)


def test_extremes_and_sizes(wide):
    (p, x), (q, y) = wide.a, wide.b
    for name, predicate in (("smin", "slt"), ("smax", "sgt"), ("umin", "ult"), ("umax", "ugt")):
        wide.prove(bits.extreme(name, p, q), z3.If(ORDERS[predicate](x, y), x, y))
    wide.prove(bits.absolute(p, False), z3.If(x < 0, -x, x))


def test_casts(wide):
    p, x = wide.a
    wide.prove(bits.resize("trunc", p, 16), z3.Extract(15, 0, x))
    wide.prove(bits.resize("zext", p, wide.width + 32), z3.ZeroExt(32, x))
    wide.prove(bits.resize("sext", p, wide.width + 32), z3.SignExt(32, x))
    wide.prove(bits.resize("zext", p, wide.width + 32, frozenset(["nneg"])), z3.ZeroExt(32, x), x >= 0)


def test_a_flag_without_its_promise_is_refuted(wide):
    (p, x), (q, y) = wide.a, wide.b
    with pytest.raises(AssertionError):
        wide.prove(bits.ring("add", p, q, frozenset(["nsw"])), x + y)
