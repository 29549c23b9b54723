"""This solves a test that catches the step by which its counter would wrap, as an inclusive range does.

    do { done = __builtin_add_overflow(i, step, &i); } while (!done && i <= last);

The test has the counter x and its next value (x + s) mod m. If it is true whenever x + s is outside
[0, m), then no step wraps before the test first holds, so both remainders can go, with no condition.
"""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.fold import either, mod, within
from tripcount.arith.rewrite import affine, atoms, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import Mod, Or, Term, Var
from tripcount.scev.solvers.problem import ExitLimit, Problem, Shape


def solve_checked_step(problem: Problem) -> ExitLimit | None:
    test, index = problem.test, problem.index
    if not isinstance(test, Or) or not problem.is_known(test):
        return None
    counters = [a for a in atoms(test) if isinstance(a, Mod) and not a.divisor.parts and index in a.variables]
    for now in counters:
        if (line := affine(now.dividend, index)) is None:
            continue
        following = problem.at(now.term, index.term + 1).atom
        m, step = now.divisor.constant, line[1]
        strides = (mod(step, m), -mod(-step, m), mod(step + m // 2, m) - m // 2)
        for stride in dict.fromkeys(strides):
            if solution := _with_stride(problem, now, following if following in counters else None, stride):
                return solution
    return None


def _with_stride(problem: Problem, now: Mod, following: Mod | None, stride: Term) -> ExitLimit | None:
    """Solve the test if it catches `now + stride` out of range. `stride` is a reading of the step."""
    m = now.divisor.constant
    x = Var("counter", 0, m - 1).term  # it stands for `now`, so that the proof has no product in it
    tested = substitute(problem.test, {now: x} | ({following: mod(x + stride, m)} if following else {}))
    if problem.varying(tested) or not problem.facts.assume(~within(x + stride, 0, m - 1)).proves(tested):
        return None
    plain = substitute(problem.test, {now: x} | ({following: x + stride} if following else {}))
    free = problem.at(now.term, 0) + stride * problem.index.term
    unwrapped = simplify(either(plain, ~within(x + stride, 0, m - 1)), problem.facts)
    solution = problem.solve(simplify(substitute(unwrapped, {x.parts[0][0]: free}), problem.facts))
    return solution and replace(solution, shape=Shape.OTHER)
