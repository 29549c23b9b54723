"""Every bit-vector operation, with every set of flags, on every input at widths 1 to 4.

Wherever the result is not poison, its bits and both its readings are right. To check a new operation,
add a line to BINARY or UNARY, with its meaning in the table of operations.
"""

import itertools
import random
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from tests.rules import machine
from tests.rules.grid import Grid, lift
from tests.rules.ledger import Ledger
from tripcount.arith.fold import floor, mod
from tripcount.arith.terms import Var
from tripcount.scev import bits

WIDTHS = 1, 2, 3, 4
PREDICATES = "eq", "ne", *[sign + order for sign in "su" for order in ("lt", "le", "gt", "ge")]
FLAGS = {
    **dict.fromkeys(("add", "sub", "mul", "shl", "trunc"), ("nsw", "nuw")),
    **dict.fromkeys(("udiv", "sdiv", "lshr", "ashr"), ("exact",)),
    **dict.fromkeys(PREDICATES, ("samesign",)),
    "or": ("disjoint",),
    "zext": ("nneg",),
}


def flag_sets(opcode):
    allowed = FLAGS.get(opcode, ())
    return [frozenset(chosen) for size in range(3) for chosen in itertools.combinations(allowed, size)]


def instructions(build, meaning, *opcodes):
    return {
        " ".join((opcode, *sorted(flags))): (
            partial(build, opcode, flags=flags),
            partial(meaning, opcode, flags=flags),
        )
        for opcode in opcodes
        for flags in flag_sets(opcode)
    }


def intrinsics(build, meaning, *choices):
    return {
        " ".join(map(str, (build.__name__, *chosen))): (partial(build, *chosen), partial(meaning, *chosen))
        for chosen in itertools.product(*choices)
    }


def disguised(term):
    """Return the same number as another term."""
    return floor(term, 3) * 3 + mod(term, 3)


def three_way(signed, a, b):
    return bits.three_way(signed, a, b, 2)


BINARY = {
    **instructions(bits.ring, machine.run, "add", "sub", "mul"),
    **instructions(bits.divide, machine.run, "udiv", "sdiv", "urem", "srem"),
    **instructions(bits.shift, machine.run, "shl", "lshr", "ashr"),
    **instructions(bits.bitwise, machine.run, "and", "or", "xor"),
    **instructions(bits.compare, machine.compare, *PREDICATES),
    **intrinsics(bits.extreme, machine.run, ("smin", "smax", "umin", "umax")),
    **intrinsics(three_way, machine.three_way, (True, False)),
    **intrinsics(bits.overflows, machine.overflows, machine.RING, (True, False)),
    **intrinsics(bits.saturate, machine.saturate, ("add", "sub"), (True, False)),
}
UNARY = {
    "abs": (partial(bits.absolute, least_is_poison=False), machine.with_flag("abs", 0)),
    "abs poison": (partial(bits.absolute, least_is_poison=True), machine.with_flag("abs", 1)),
    "ctlz": (bits.leading_zeros, machine.with_flag("ctlz", 0)),
    "cttz": (bits.trailing_zeros, machine.with_flag("cttz", 0)),
    "power": (partial(bits.power, 3), lambda width, a: 0 if a >> width - 1 else 3**a % (1 << width)),
    "without promises": (bits.Bits.without_promises, lambda _, a: a),
    "map that changes nothing": (lambda a: a.map(lambda term: term), lambda _, a: a),
    "map to equal terms": (lambda a: a.map(disguised), lambda _, a: a),
}


@dataclass(frozen=True)
class Word:
    """The engine's value beside the machine's. Making one compares them."""

    grid: Grid
    bits: bits.Bits
    values: np.ndarray
    story: str

    def __post_init__(self):
        grid, width, defined = self.grid, self.bits.width, np.not_equal(self.values, None)
        values = np.where(defined, self.values, 0)
        good = (grid(self.bits.term) % (1 << width) == values) & (grid(self.bits.unsigned) == values)
        good &= grid(self.bits.signed) == values - (values >> width - 1 << width)
        if width == 1:
            good &= grid(self.bits.truth) == (values == 1)
        grid.require(good, defined, lambda: f"{self.story} is {self.bits}")


def apply(name, operation, *words):
    build, meaning = operation
    width, result = words[0].bits.width, build(*[word.bits for word in words])
    meaning = cache(partial(meaning, width))
    values = lift(lambda *v: None if None in v else meaning(*v), *[word.values for word in words])
    story = f"{name}({', '.join(word.story for word in words)})"
    return Word(
        words[0].grid, result if isinstance(result, bits.Bits) else bits.from_truth(result), values, story
    )


def binary(name, a, b):
    return apply(name, BINARY[name], a, b)


def select(test, a, b):
    values = lift(lambda c, p, q: None if c is None else p if c else q, test.values, a.values, b.values)
    story = f"select({test.story}, {a.story}, {b.story})"
    return Word(a.grid, bits.select(test.bits.truth, a.bits, b.bits), values, story)


def resized(a, target):
    opcodes = ("trunc",) if target < a.bits.width else ("zext", "sext")
    return [
        apply(
            f"{opcode} {sorted(flags)} to i{target}",
            (
                partial(bits.resize, opcode, width=target, flags=flags),
                partial(machine.run, opcode, target=target, flags=flags),
            ),
            a,
        )
        for opcode in opcodes
        for flags in flag_sets(opcode)
    ]


def inputs(width, *readings):
    """A variable for each reading, and every constant."""
    variables = [Var(name, *bits.limits(width, signed)) for name, signed in zip("ab", readings, strict=True)]
    grid = Grid.over(variables)
    words = [
        Word(grid, bits.from_variable(width, v), grid(v) % (1 << width), f"i{width} {v}") for v in variables
    ]
    return *words, [Word(grid, bits.make(width, c), grid.full(c), str(c)) for c in range(1 << width)]


def forms(word, constants):
    """A variable, a value that wraps, and values whose readings rest on a flag."""
    return [word, *[binary(name, word, constants[1]) for name in ("add", "add nsw", "sub nuw")]]


def pairs(width):
    a, b, constants = inputs(width, True, True)
    unsigned = inputs(width, False, True)[:2], inputs(width, False, False)[:2]
    left, right = forms(a, constants), forms(b, constants)
    mixed = [pair for c in constants for pair in ((a, c), (c, a), (left[2], c), (c, constants[-1]))]
    return [*itertools.product(left, right), *unsigned, *zip(left, left[::-1], strict=True), (a, a), *mixed]


def check_binary(width):
    return [binary(name, a, b) for a, b in pairs(width) for name in BINARY]


def check_others(width):
    a, b, constants = inputs(width, True, False)
    words = [*forms(a, constants), *forms(b, constants), *constants]
    made = [apply(name, operation, word) for name, operation in UNARY.items() for word in words]
    made += [one for word in words for target in range(1, 7) for one in resized(word, target)]
    arms = [*words[:9], binary("add nuw", a, constants[1]), binary("add nsw nuw", a, constants[1])]
    tests = [binary(predicate, a, b) for predicate in ("slt", "ugt", "eq")]
    return made + [select(test, p, q) for test in tests for p in arms for q in arms]


def at_random(seed):
    """Chains of operations, in which readings and poison are handed on."""
    rng, names = random.Random(seed), list(BINARY)
    for _ in range(60):
        width = rng.choice(WIDTHS[1:])
        a, b, constants = inputs(width, rng.random() < 0.7, rng.random() < 0.7)
        words = [a, b]
        for _ in range(8):
            p, q = rng.choice(words[-3:]), rng.choice(rng.choice((words, constants)))
            made = binary(rng.choice(names), *rng.sample((p, q), 2))
            if made.bits.width == 1 and rng.random() < 0.7:
                made = select(made, p, rng.choice(words))
            elif rng.random() < 0.2:
                made = rng.choice(resized(made, rng.randint(1, 6)))
            elif rng.random() < 0.1:
                made = apply(*rng.choice(list(UNARY.items())), made)
            made = rng.choice(resized(made, width)) if made.bits.width != width else made
            if made.bits.signed.size + made.bits.unsigned.size < 200:
                words.append(made)
    return True


RULES = Ledger(
    [bits],
    {f"{f.__name__} i{width}": partial(f, width) for f in (check_binary, check_others) for width in WIDTHS}
    | {f"random {seed}": partial(at_random, seed) for seed in range(6)},
)


@RULES.each()
def test_operations_agree_with_the_machine(name):
    RULES.run(name)


def test_every_operation_is_checked():
    RULES.assert_complete()
