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
from tripcount.arith.budget import PER_FUNCTION, Breadth
from tripcount.arith.context import budget
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.fold import conjuncts
from tripcount.arith.linear import Contradiction
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import FALSE, Element

BOX = np.array(list(itertools.product(range(-7, 8), repeat=3)))


def _satisfied(points, zero, not_negative):
    def value(row):
        return sum(points[:, column] * factor for column, factor in row[0]) + row[1]

    tests = [value(row) == 0 for row in zero] + [value(row) >= 0 for row in not_negative]
    return np.logical_and.reduce([np.ones(len(points), bool) & test for test in tests], initial=True)


def _row(rng, blame):
    columns = rng.sample(range(3), rng.choice((0, 1, 2, 2, 2, 3, 3, 3, 3)))
    parts = tuple((column, rng.choice((-7, -5, -3, -2, -1, 1, 2, 3, 4, 6))) for column in columns)
    return parts, rng.randint(-9, 12), blame


def systems(seed):
    """A point satisfies every row, and the rows that a contradiction blames have no point by themselves."""
    rng, verdicts = random.Random(seed), []
    for _ in range(500):
        rows = [_row(rng, 1 << place) for place in range(rng.randint(1, 6))]
        equalities = rng.choice((0, 0, 1, 2))
        system = tuple(rows[:equalities]), tuple(rows[equalities:])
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
    budget().grant(PER_FUNCTION)  # the questions of one check share memos, and must not starve each other
    conditions = [fact.node for fact in given]
    among, claim = GRID.all(conditions), f"{conditions} imply {goal.node}"
    known = Facts().assume(*conditions)
    proved = known.proves(goal.node, briefly=True) or known.proves(goal.node)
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
            assert Facts().assume(*[fact.node for fact in given]).range(term.node)[0] <= least
    return proofs


def families(seed):
    """Sets of facts branch, and grow until they are indexed. Plain lists say what each holds."""
    rng = random.Random(seed)
    maker, family, proofs = t.Maker(rng), [(NOTHING, [])], 0
    point = {variable: [rng.randint(variable.low, variable.high)] for variable in t.BOUNDED}
    there = Grid.over(t.BOUNDED, point)
    fixed = t.element(t.twin(1)) >= 1  # it has no variable
    for _ in range(60):
        parent = rng.choice(family[-3:])
        made = [(fixed if rng.random() < 0.1 else maker.condition(1)).node for _ in range(rng.randint(1, 3))]
        true = [c if there(c).all() else ~c for c in made]  # the facts stay consistent
        listed = list(dict.fromkeys([*parent[1], *[part for c in true for part in conjuncts(c)]]))
        known = parent[0].assume(*true)
        family.append((known, listed))
        assert list(known.conditions) == listed
        assert list(known.since(parent[0])) == listed[len(parent[1]) :]
        for other in (*rng.choice(family)[1], *made):
            assert (other in known) == (other in listed)
        assert known.mentioning(None) == [c for c in reversed(listed) if not c.variables]
        for variable in t.BOUNDED:
            mentions, every = (
                known.mentioning(variable),
                [c for c in reversed(listed) if variable in c.variables],
            )
            assert mentions == (every if len(every) <= Breadth.FACTS else [c for c in every if c in mentions])
        variables = frozenset(rng.sample(t.BOUNDED, rng.randint(1, 2)))
        assert known.nearest(variables) >= {c for variable in variables for c in known.mentioning(variable)}
        assert known.nearest(variables) | set(known.about(variables)) <= set(listed)
        goal = maker.condition(2)
        for each, conditions in rng.sample(family, 2):  # what one set proves must not leak to another
            budget().grant(PER_FUNCTION)
            if each.proves(goal.node):
                proofs += GRID.require(goal.values, GRID.all(conditions), f"{each} imply {goal.node}")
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
    "more facts than one question may have": lambda: ask(
        wide % natural < natural, *[wide != 100 + c for c in range(150)], natural > 0
    ),
    "far bounds": lambda: ask(wide % 2**40 + natural % 2**40 != 2**41 - 1 + y),
}
RULES = Ledger(
    [linear, prover, facts],
    THEOREMS
    | {f"systems {seed}": partial(systems, seed) for seed in range(4)}
    | {f"questions {seed}": partial(questions, seed) for seed in range(6)}
    | {f"families {seed}": partial(families, seed) for seed in range(4)},
)


@RULES.each()
def test_no_verdict_is_false(name):
    RULES.run(name)


def test_every_verdict_is_checked():
    RULES.assert_complete()
