"""The linear solver and the prover may give up, but what they do say is true."""

import itertools
import random
from functools import partial

import numpy as np

from tests.rules import twins as t
from tests.rules.grid import Grid
from tests.rules.ledger import Ledger
from tests.rules.twins import GRID, natural, wide, x, y, z
from tripcount.arith import facts, linear, prover
from tripcount.arith.facts import Facts
from tripcount.arith.linear import Contradiction
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import FALSE, Element

BOX = np.array(list(itertools.product(range(-7, 8), repeat=3)))


def _satisfied(points, zero, not_negative):
    def value(row):
        return sum(points[:, column] * factor for column, factor in row[0].items()) + row[1]

    tests = [value(row) == 0 for row in zero] + [value(row) >= 0 for row in not_negative]
    return np.logical_and.reduce([np.ones(len(points), bool) & test for test in tests], initial=True)


def _row(rng, blame):
    columns = rng.sample(range(3), rng.choice((0, 1, 2, 2, 2, 3, 3, 3, 3)))
    return {c: rng.choice((-7, -5, -3, -2, -1, 1, 2, 3, 4, 6)) for c in columns}, rng.randint(-9, 12), blame


def systems(seed):
    """A point satisfies every row, and the rows that a contradiction blames have no point by themselves."""
    rng, verdicts = random.Random(seed), []
    for _ in range(500):
        rows = [_row(rng, 1 << place) for place in range(rng.randint(1, 6))]
        equalities = rng.choice((0, 0, 1, 2))
        system = rows[:equalities], rows[equalities:]
        verdicts.append(result := linear.solve(*system))
        if isinstance(result, Contradiction):
            blamed = [[row for row in part if row[2] & result.blame] for part in system]
            assert not np.any(_satisfied(BOX, *blamed)), system
        elif result is not None:
            point = np.array([[result.get(column, 0) for column in range(3)]], dtype=object)
            assert np.all(_satisfied(point, *system)), system
    assert verdicts.count(None) < 25
    return len(verdicts)


def ask(goal, *given):
    """Put a question in every way there is, and say whether the goal was proved."""
    conditions = [fact.node for fact in given]
    among, claim = GRID.all(conditions), f"{conditions} imply {goal.node}"
    known = Facts().assume(*conditions)
    proved = known.proves(goal.node)
    if proved or isinstance(prover.search(~goal.node, conditions), Contradiction):
        GRID.require(goal.values, among, claim)
    GRID.require(GRID.all(known.about(goal.node.variables)), among, claim)
    wanted = [~goal.node, *conditions]
    has_table = any(isinstance(atom, Element) for condition in wanted for atom in atoms(condition))
    if not has_table and (point := prover.find_point(wanted)):
        assert all(variable.low <= value <= variable.high for variable, value in point.items()), claim
        assert Grid.over(list(point), {v: [value] for v, value in point.items()}).all(wanted).all(), claim
    return proved


def questions(seed):
    rng, proofs = random.Random(seed), 0
    for _ in range(100):
        maker = t.Maker(rng, rng.choice(((x, y, z), (x, y, z), (wide, natural, z))))
        given = [maker.condition(rng.choice((1, 2))) for _ in range(rng.randint(0, 3))]
        proofs += ask(maker.condition(2), *given)
        # The tightest true bound is the hardest to prove, and the next is the easiest to prove falsely.
        term = maker.term(2)
        values, among = np.broadcast_arrays(term.values, GRID.all([fact.node for fact in given]))
        if among.any():
            least = values[among].min()
            proofs += ask(term >= least, *given)
            assert not ask(term > least, *given)
    return proofs


THEOREMS = {
    "order": lambda: ask(x < z + 1, x < y, y <= z),
    "parity": lambda: ask(2 * wide != 2 * natural + z, z == 1),
    "a gap between integers": lambda: ask(z != 0, 3 * wide - 3 * x >= z + 1, 3 * wide - 3 * x <= 2),
    "remainders": lambda: ask(wide % natural < natural, natural > 0),
    "quotients": lambda: ask(wide // 2 < wide, wide > 0),
    "products": lambda: ask(wide * x >= wide * z, wide >= 0, x >= z),
    "cases": lambda: ask((x > 0) & (y > 0), (x == 1) | (x == 3), y >= x),
    "a given fact": lambda: ask(x > 0, x > 0),
    "a false fact": lambda: ask(t.Twin(FALSE, GRID.full(False)), y < 0),
    "many facts": lambda: ask(wide > 2, *[wide != 100 + c for c in range(80)], wide > 3),
    "far bounds": lambda: ask(wide % 2**40 + natural % 2**40 != 2**41 - 1 + y),
}
RULES = Ledger(
    [linear, prover, facts],
    THEOREMS
    | {f"systems {seed}": partial(systems, seed) for seed in range(4)}
    | {f"questions {seed}": partial(questions, seed) for seed in range(6)},
)


@RULES.each()
def test_no_verdict_is_false(name):
    RULES.run(name)


def test_every_verdict_is_checked():
    RULES.assert_complete()
