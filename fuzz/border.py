"""Holds the sympy form of random counts against `Count.evaluate`.

sympy simplifies after each substitution, so values are put in a few at a time, in a random order.
"""

from __future__ import annotations

import random
from collections import Counter
from typing import Any

import sympy

from fuzz.claims import Failure
from fuzz.terms import Generator, signed
from tripcount.arith import fold
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import ONE, Term
from tripcount.symbolic.count import Count
from tripcount.symbolic.to_sympy import array, symbol

_VARIABLES = [signed(name) for name in "nms"]
_CONSTANTS = (2, 2, 4, 6, 10, 12)  # sympy reasons about parity, and about common factors
_POINTS = 3


def counts(seed: int) -> tuple[Generator, Count, Count]:
    """Return a generator of points, a count with a random number, and a count with a random condition."""
    generator = Generator(rng := random.Random(seed), _VARIABLES, _CONSTANTS)
    term = generator.term(rng.choice((2, 3)))
    if rng.random() < 0.5:
        divisor = generator.term(1) if rng.random() < 0.3 else Term(rng.choice((3, *_CONSTANTS)))
        term = rng.choice((fold.floor, fold.ceiling, fold.mod))(term, divisor)
    condition = generator.condition(2)
    return generator, Count(Estimate(Kind.EXACT, term)), Count(Estimate(Kind.EXACT, ONE, condition))


def check_border(seed: int, tally: Counter[str]) -> Failure | None:
    generator, plain, conditional = counts(seed)
    for _ in range(_POINTS):
        _, bindings = generator.point()
        holds = sympy.false if conditional.evaluate(bindings) is None else sympy.true
        for form, expected in ((plain.expr, plain.evaluate(bindings)), (conditional.condition, holds)):
            steps, found = _steps(bindings, generator.rng), form
            for step in steps:
                found = found.subs(step)
            tally["sympy claims"] += 1
            if found.doit() != expected:
                return Failure("sympy", f"{form} is {found}, not {expected}, after the substitutions {steps}")
    return None


def _steps(bindings: dict[str, int | list[int]], rng: random.Random) -> list[dict[Any, Any]]:
    steps: list[dict[Any, Any]] = []
    for name in rng.sample(list(bindings), len(bindings)):
        if not steps or rng.random() < 0.8:
            steps.append({})
        value = bindings[name]
        steps[-1] |= {array(name): sympy.Array(value)} if isinstance(value, list) else {symbol(name): value}
    return steps
