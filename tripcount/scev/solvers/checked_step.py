"""This solves a test that catches the step by which its counter would wrap, as an inclusive range does.

    do { done = __builtin_add_overflow(i, step, &i); } while (!done && i <= last);

The test has the counter x and its next value (x + s) mod m. If it is true whenever x + s is outside
[0, m), then no step wraps before the test first holds, so both remainders can go, with no condition.
"""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.fold import either, mod, residue, within
from tripcount.arith.rewrite import affine, atoms, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import ZERO, Mod, Or, Term, Var
from tripcount.scev.solvers.problem import ExitLimit, Problem, Shape


def solve_checked_step(problem: Problem) -> ExitLimit | None:
    test, index = problem.test, problem.index
    if not isinstance(test, Or) or not problem.is_known(test):
        return None
    counters = [a for a in atoms(test) if isinstance(a, Mod) and not a.divisor.parts and index in a.variables]
    for now in counters:
        if (line := affine(now.dividend, index)) is None:
            continue
        m, step = now.divisor.constant, line[1]
        alike = [other for other in counters if other.divisor is now.divisor]
        offsets = {other: residue(other.dividend - now.dividend, m) for other in alike}
        for stride in dict.fromkeys((mod(step, m), -mod(-step, m), mod(step + m // 2, m) - m // 2)):
            if solution := _with_stride(problem, now, offsets, stride):
                return solution
    return None


def _with_stride(problem: Problem, now: Mod, offsets: dict[Mod, Term], stride: Term) -> ExitLimit | None:
    """Solve the test if it catches `now + stride` out of range. `offsets` are the counters' from `now`."""
    m = now.divisor.constant
    x = Var("counter", 0, m - 1)  # it stands for `now`, so that the proof has no product in it
    wraps = ~within(x.term + stride, 0, m - 1)
    near = {}
    for other, gap in offsets.items():
        beyond = residue(gap - stride, m)  # a counter that is about a step ahead gets the stride's reading
        is_ahead = not beyond.parts and (bool(gap.parts) or beyond is ZERO)
        near[other] = x.term + (stride + beyond if is_ahead else gap)
    tested = substitute(problem.test, {other: mod(value, m) for other, value in near.items()})
    if problem.varying(tested) or not problem.facts.assume(wraps).proves(tested):
        return None
    inside = problem.facts.assume(~wraps)
    plain = {other: v if inside.proves(within(v, 0, m - 1)) else mod(v, m) for other, v in near.items()}
    unwrapped = simplify(either(substitute(problem.test, plain), wraps), problem.facts)
    free = problem.at(now.term, 0) + stride * problem.index.term
    solution = problem.solve(simplify(substitute(unwrapped, {x: free}), problem.facts))
    return solution and replace(solution, shape=Shape.OTHER)
