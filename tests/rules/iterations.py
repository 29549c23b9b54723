"""Small loops, run iteration by iteration for every value of their parameters."""

import random
from dataclasses import dataclass

import numpy as np

from tests.rules.grid import Grid, lift
from tripcount.arith.terms import INFINITY, Cond, Var, by_key
from tripcount.scev import bits
from tripcount.scev.recurrence import Recurrence

INDEX = Var("k", 0, INFINITY)
ENTRY = Var("entry", 0, 9)
k = INDEX.term


@dataclass(frozen=True)
class Loop:
    """`data` change at random between iterations. One runs only if `facts` hold and nothing is poison."""

    test: Cond
    facts: tuple[Cond, ...] = ()
    repeats: tuple[Cond, ...] = ()
    steps: tuple[Recurrence, ...] = ()
    data: tuple[Var, ...] = ()
    iterations: int = 36
    stops_at_poison: bool = True  # otherwise nothing branches on the variables, and they wrap
    table: tuple[int, ...] = ()  # the values that ENTRY goes round
    powers_of_two: tuple[Var, ...] = ()  # `facts` must say so too

    def varying(self, node):
        moving = {INDEX, ENTRY, *self.data, *[step.variable for step in self.steps]}
        return sorted(node.variables & moving, key=by_key)

    def step(self, variable):
        return next((step for step in self.steps if step.variable is variable), None)

    def run(self):
        """Return a grid whose last axis is the iteration, and which are reached if `test` is ignored."""
        values = [value for step in self.steps for value in (step.start, step.successor)]
        nodes = [
            self.test,
            *self.facts,
            *self.repeats,
            *[t for v in values for t in (v.term, v.signed, v.unsigned)],
        ]
        inputs = sorted({v for node in nodes for v in node.variables if not self.varying(v)}, key=by_key)
        script = [Var("script", 0, 11)] if self.data else []
        grid = Grid.over([*script, *inputs, INDEX], {INDEX: range(self.iterations)})
        if self.table:
            grid = grid.where({ENTRY: lift(lambda number: self.table[number % len(self.table)], grid(INDEX))})
        rng = random.Random(0)
        for variable in self.data:
            ends = (variable.low, variable.high)

            def draw(number, _, ends=ends):
                return ends[number] if number < 2 else rng.randint(*ends)

            grid = grid.where({variable: lift(draw, grid(script[0]), grid(INDEX))})
        grid, defined = self._carry(grid) if self.steps else (grid, True)
        reached = np.broadcast_to(grid.all(self.facts) & defined, grid.shape)
        return grid, so_far(reached) & before(grid.all(self.repeats), grid)

    def _carry(self, grid):
        history, defined = {step.variable: [] for step in self.steps}, []
        shape, now = (*grid.shape[:-1], 1), _on_iteration(grid, 0)
        for number in range(self.iterations):
            values = {step.variable: step.successor if number else step.start for step in self.steps}
            state = {variable: _held(now, variable, value) for variable, value in values.items()}
            fine = np.ones(shape, bool)
            for variable, value in values.items():
                fine &= (is_defined(now, value) | (not self.stops_at_poison)) & (
                    state[variable] <= variable.high
                )
                history[variable].append(np.broadcast_to(state[variable], shape))
            defined.append(fine)
            now = _on_iteration(grid, number).where(state)
        columns = {variable: np.concatenate(column, -1) for variable, column in history.items()}
        return grid.where(columns), np.concatenate(defined, -1)


def _on_iteration(grid, number):
    return Grid({v: a[..., number : number + 1] if a.shape[-1] > 1 else a for v, a in grid.arrays.items()})


def _held(grid, variable, value):
    return (grid(value.term) - variable.low) % (1 << value.width) + variable.low


def is_defined(grid, value):
    """A reading that is out of range marks poison."""
    fine = grid.full(True)
    for signed in (True, False):
        low, high = bits.limits(value.width, signed)
        fine = fine & (low <= grid(value.read(signed))) & (grid(value.read(signed)) <= high)
    return fine


def so_far(truths):
    """True on this iteration and all before it."""
    return np.logical_and.accumulate(truths, -1)


def before(truths, grid):
    """True on all iterations before this one."""
    truths = so_far(np.broadcast_to(truths, grid.shape))
    return np.concatenate([np.ones_like(truths[..., :1]), truths[..., :-1]], -1)


def from_here(truths, grid):
    """True on this iteration or a later one."""
    return np.logical_or.accumulate(np.broadcast_to(truths, grid.shape)[..., ::-1], -1)[..., ::-1]


def carried(name, width, start, following, signed=True):
    """The step of a variable of this width. `following` takes its bits and gives the next."""
    variable = Var(name, *bits.limits(width, signed))
    first = start if isinstance(start, bits.Bits) else bits.make(width, start)
    return Recurrence(variable, first, following(bits.from_variable(width, variable)))
