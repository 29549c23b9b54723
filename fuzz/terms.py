"""Seeded random terms, conditions and points."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence

from tripcount.arith import fold
from tripcount.arith.interpret import Point
from tripcount.arith.terms import INFINITY, Cond, Element, Term, Var

ITEMS = 5


def signed(name: str, bits: int = 32) -> Var:
    return Var(name, -(1 << bits - 1), (1 << bits - 1) - 1)


def item(index: Term, array: str = "a", bits: int = 32) -> Term:
    return Element(array, index, -(1 << bits - 1), (1 << bits - 1) - 1).term


class Generator:
    """`constants` are mixed in among small numbers."""

    def __init__(
        self, rng: random.Random, variables: Iterable[Var], constants: Sequence[int] = (), arrays: bool = True
    ) -> None:
        self.rng = rng
        self.variables = list(variables)
        self.constants = constants
        self.arrays = arrays

    def number(self) -> int:
        if self.constants and self.rng.random() < 0.3:
            return self.rng.choice(self.constants)
        return self.rng.randint(-4, 6)

    def term(self, depth: int) -> Term:
        rng = self.rng
        if depth <= 0:
            return Term(self.number()) if rng.random() < 0.25 else rng.choice(self.variables).term

        def inner() -> Term:
            return self.term(depth - rng.choice((1, 1, 2)))

        def divisor() -> Term:
            return inner() if rng.random() < 0.35 else Term(abs(self.number()) or 8)

        def exact() -> Term:
            x = inner()
            return rng.choice((fold.floor(x * (x + 1), 2), fold.floor(x * (x + 1) * (x + 2), 3)))

        def remainder() -> Term:
            x, d = inner(), divisor()
            return x - d * fold.floor(x, d)

        makers: list[Callable[[], Term]] = [
            lambda: inner() + inner(),
            lambda: inner() - inner(),
            lambda: inner() * self.number() + self.number(),
            lambda: inner() + self.number(),
            lambda: inner() * inner(),
            lambda: fold.floor(inner(), divisor()),
            lambda: fold.ceiling(inner(), divisor()),
            lambda: fold.mod(inner(), divisor()),
            lambda: fold.maximum(inner(), inner()),
            lambda: fold.minimum(inner(), inner()),
            lambda: fold.select(self.condition(depth - 1), inner(), inner()),
            lambda: rng.choice(rare)(),
            lambda: rng.choice(rare)(),
        ]
        rare: list[Callable[[], Term]] = [
            exact,
            remainder,
            lambda: fold.power(rng.choice((2, 3)), fold.minimum(inner(), 9)),
            lambda: fold.digits(inner(), rng.choice((2, 10))),
            lambda: fold.root(inner(), rng.choice((2, 3))),
            lambda: fold.bit_and(inner(), inner()),
            lambda: item(fold.mod(inner(), ITEMS)) if self.arrays else inner(),
            lambda: self.sum(depth),
        ]
        return rng.choice(makers)()

    def sum(self, depth: int) -> Term:
        index = Var(f"index{depth}", 0, INFINITY)
        inside = Generator(self.rng, [*self.variables, index, index], self.constants, self.arrays)
        return fold.open_sum(inside.term(depth - 1), index, fold.minimum(self.term(depth - 2), 4))

    def condition(self, depth: int) -> Cond:
        rng = self.rng
        if depth > 0 and rng.random() < 0.3:
            return rng.choice((fold.both, fold.either))(self.condition(depth - 1), self.condition(depth - 1))
        return rng.choice((fold.lt, fold.ge, fold.le, fold.eq, fold.ne))(
            self.term(depth), self.term(depth - 1)
        )

    def point(self) -> tuple[Point, dict[str, int | list[int]]]:
        """A `Point`, and the same values by name."""
        values = {var: int(min(max(self.number(), var.low), var.high)) for var in self.variables}
        arrays = {"a": [self.rng.randint(-9, 9) for _ in range(ITEMS)]}
        return Point(values, arrays), {**{var.name: value for var, value in values.items()}, **arrays}
