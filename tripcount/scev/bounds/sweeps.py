"""This bounds a loop whose inner loops move its cursors toward each other, as in a partition.

    for (;;) { do i++; while (a[i] < x); do j--; while (a[j] > x); if (i >= j) break; ... }

The loop's test keeps a gap non-negative after every step, and the gap narrows however long the inner
loops run. The steps are taken as they are written, since simplifying them costs more than the proof.
"""

from __future__ import annotations

from collections.abc import Sequence

from tripcount.arith.budget import Breadth, Quota
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.fold import both, floor, ge, gt, maximum
from tripcount.arith.rewrite import Substitution, atoms, literals, substitute
from tripcount.arith.simplify import prune, simplify
from tripcount.arith.terms import FALSE, ONE, TRUE, ZERO, Cond, Select, Term, Var, total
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
        is_open = both(forward, ge(first))
        for condition, known in ((forward, TRUE), (is_open, ge(gap))):
            if fall := _least_fall(state, moves, entry.assume(condition), both(known, *inner)):
                return _narrowing(first, fall, simplify(condition, entry))
        repeats = both(ge(gap), ge(state.following(gap)), *inner)
        paths = Quota(budget(), Breadth.SUBPROBLEMS)
        if least := _on_each_path(total(moves), repeats, entry.assume(is_open), paths):
            return _narrowing(first, Term(least), simplify(is_open, entry))
    return None


def _narrowing(gap: Term, fall: Term, condition: Cond) -> MaxCount:
    return MaxCount(maximum(floor(gap, fall), 0), condition, FALSE, "a gap between cursors that narrows")


def _on_each_path(fall: Term, repeats: Cond, given: Facts, paths: Quota) -> int:
    """Return 2 or 1 if `fall` is at least that whichever way its choices go, and otherwise 0.

    The cursors may stand still on a path that does not repeat, as after `if (i <= j) swap(i++, j--)`.
    """
    if repeats is FALSE:
        return 2
    choice = next((atom for atom in atoms(fall) if isinstance(atom, Select)), None)
    if choice is None:
        facts = given.assume(repeats)
        return next((least for least in (2, 1) if facts.proves(ge(fall, least))), 0)
    least, test = 2, literals(choice.condition)[0]
    for case, outcome in ((test, TRUE), (~test, FALSE)):
        settled = Substitution({}, {test: outcome})
        if not least or not paths.take() or settled(fall) is fall:
            return 0
        least = min(least, _on_each_path(settled(fall), both(case, settled(repeats)), given, paths))
    return least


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
