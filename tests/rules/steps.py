"""Four-bit variables and ways of updating them, for the checks of closed forms, solvers and ceilings."""

from tests.rules.iterations import INDEX
from tripcount.arith.terms import Var
from tripcount.scev import bits
from tripcount.scev.bits import Bits

WIDTH = 4
A, B = (bits.from_variable(WIDTH, Var(name, *bits.limits(WIDTH, True))) for name in "AB")
K = bits.make(WIDTH, INDEX.term)
COIN = Var("coin", 0, 1)
_KINDS = {
    **dict.fromkeys(("add", "sub", "mul"), bits.ring),
    **dict.fromkeys(("udiv", "sdiv", "urem", "srem"), bits.divide),
    **dict.fromkeys(("shl", "lshr", "ashr"), bits.shift),
    **dict.fromkeys(("and", "or", "xor"), bits.bitwise),
}


def word(value):
    return value if isinstance(value, Bits) else bits.make(WIDTH, value)


def op(text, left, right):
    """An instruction such as "add nsw", "umin" or "slt"."""
    opcode, *flags = text.split()
    if opcode[1:] in ("min", "max"):
        return bits.extreme(opcode, word(left), word(right))
    return _KINDS.get(opcode, bits.compare)(opcode, word(left), word(right), frozenset(flags))


def choose(condition, then, otherwise):
    return bits.select(condition, word(then), word(otherwise))


def flagged(*opcodes):
    return [f"{opcode} {flags}" for opcode in opcodes for flags in ("", "nsw", "nuw", "nsw nuw")]


def random_test(rng, x, *others):
    predicate = rng.choice(("ne", "ne", "eq", "slt", "sgt", "sle", "ult", "ugt", "uge"))
    return op(predicate, x, rng.choice((0, 0, 1, B, B, *others)))


def random_update(rng, x, *others, depth=2):
    """What a program might do to x in one iteration."""
    roll = rng.random()
    if depth and roll < 0.25:
        arms = [random_update(rng, x, *others, depth=depth - 1), rng.choice((x, 0, B, op("add nsw", x, 1)))]
        return choose(random_test(rng, rng.choice((x, *others))), *rng.sample(arms, 2))
    if depth and roll < 0.55:
        x = random_update(rng, x, *others, depth=depth - 1)
    if rng.random() < 0.55:
        return op(rng.choice(flagged("add", "sub")), x, rng.choice((1, 1, 2, 3, -1, B, *others)))
    if rng.random() < 0.3:
        return op(rng.choice(("urem", "srem", "and", "umin", "smax")), x, rng.choice((3, 4, 7, B)))
    opcodes = (*flagged("mul", "shl"), *("udiv", "sdiv", "lshr", "ashr") * 2)
    return op(rng.choice(opcodes), x, rng.choice((1, 2, 2, 3)))
