"""Every axiom holds at every point. To check a new one, add a term with its atom to DIRECTED."""

import itertools
import random
from functools import partial

from tests.rules import twins as t
from tests.rules.ledger import Ledger
from tests.rules.twins import GRID, natural, wide, x, y, z
from tripcount.arith import axioms
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import Product

OPERANDS = x, y, z, wide, -natural, x - y

DIRECTED = {
    "division": lambda: [f for a in OPERANDS for b in (*OPERANDS, 2, 5) for f in (a // b, a % b)],
    "extremes": lambda: [pick(x, y, z * 3) for pick in (t.maximum, t.minimum)],
    "choices": lambda: [t.select(x > z, a, b) for a in (1, y, 2 * z) for b in (0, x)],
    "products": lambda: [x * x, x * y, x * z, y * z, wide * z, wide * natural, x * x * z, x * y * z],
    "powers": lambda: [t.power(base, a) for a in OPERANDS for base in (2, 3)],
    "digits and roots": lambda: [f(a, base) for f in (t.digits, t.root) for a in OPERANDS for base in (2, 3)],
    "bits": lambda: [t.bit_and(a, b) for a in OPERANDS for b in (*OPERANDS, 5, -3)],
}


def at_random(seed):
    rng = random.Random(seed)
    return [t.Maker(rng).term(3) for _ in range(60)]


def check(make):
    found = list(dict.fromkeys(atom for one in make() for atom in atoms(one.node)))
    products = [atom for atom in found if isinstance(atom, Product)][:12]
    claims = [axiom for atom in found for axiom in axioms.axioms(atom)]
    claims += [c for pair in itertools.permutations(products, 2) for c in axioms.between_products(*pair)]
    return sum(GRID.require(GRID(claim), True, claim) for claim in claims)


TERMS = DIRECTED | {f"random {seed}": partial(at_random, seed) for seed in range(3)}
RULES = Ledger([axioms], {name: partial(check, make) for name, make in TERMS.items()})


@RULES.each()
def test_axioms_hold_everywhere(name):
    RULES.run(name)


def test_every_axiom_is_checked():
    RULES.assert_complete()
