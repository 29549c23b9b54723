"""This bounds a loop whose inner loops move its cursors toward each other, as in a partition.

    for (;;) { do i++; while (a[i] < x); do j--; while (a[j] > x); if (i >= j) break; ... }

The loop's test keeps a gap non-negative after every step, and the gap narrows however long the inner
loops run. The steps are taken as they are written, since simplifying them costs more than the proof.
"""

from __future__ import annotations

from collections.abc import Sequence

from tripcount.arith.facts import Facts
from tripcount.arith.fold import both, floor, ge, gt, maximum
from tripcount.arith.rewrite import substitute
from tripcount.arith.simplify import prune, simplify
from tripcount.arith.terms import FALSE, ONE, TRUE, ZERO, Cond, Term, Var, total
from tripcount.scev.bounds.ranking import MaxCount
from tripcount.scev.bounds.state import State
from tripcount.scev.recurrence import assignment


def sweep(state: State, stays: Sequence[Cond], entry: Facts, inner: Sequence[Cond]) -> MaxCount | None:
    """Bound a loop by a gap that narrows. `stays` and `inner` hold on back edges, and `entry` throughout."""
    for gap in state.tested_after_step(stays):
        moves = [gap - substitute(gap, assignment(step.variable, step.successor)) for step in state.steps]
        if total(moves) is not gap - state.following(gap):
            continue
        # A run-time stride has to be positive. And a cursor that starts past the other may wrap.
        inputs = [atom for move in moves for atom, _ in move.parts if isinstance(atom, Var)]
        forward = both(*[gt(stride.term) for stride in inputs if state.is_invariant(stride)])
        first = state.first(gap)
        for condition, known in ((forward, TRUE), (both(forward, ge(first)), ge(gap))):
            if fall := _least_fall(state, moves, entry.assume(condition), both(known, *inner)):
                term = maximum(floor(first, fall), 0)
                return MaxCount(term, simplify(condition, entry), FALSE, "a gap between cursors that narrows")
    return None


def _least_fall(state: State, moves: Sequence[Term], given: Facts, known: Cond) -> Term | None:
    """Return a positive loop-invariant term that the sum of `moves` is never below. Each is proved alone."""
    fall, facts = ZERO, given.assume(known)
    for move in (prune(move, given) for move in moves):
        at_once = substitute(move, {v: ZERO for v in move.variables if not state.is_invariant(v)})
        guesses = [guess for guess in (at_once, ONE, ZERO) if guess.is_linear and given.is_evident(ge(guess))]
        if (least := next((guess for guess in guesses if facts.proves(ge(move, guess))), None)) is None:
            return None
        fall += least
    return maximum(fall, 1) if given.is_evident(gt(fall)) else None
