"""This solves tests that are joined by `or` and `and`.

A disjunction first holds in the earliest iteration in which an operand does. For a conjunction, wait for the
operands that stay true, solve from there at most one of any other shape, and then check those that can only
become false.
"""

from __future__ import annotations

from collections.abc import Sequence

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.fold import both, either, lt, maximum, minimum, select
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, TRUE, And, Cond, Or
from tripcount.scev.solvers.problem import ExitLimit, Problem, Shape


def solve_any(problem: Problem) -> ExitLimit | None:
    if not isinstance(problem.test, Or):
        return None
    operands = problem.test.operands
    solutions = [problem.solve(operand) for operand in operands]
    return earliest(solutions, problem.facts)


def earliest(solutions: Sequence[ExitLimit | None], facts: Facts) -> ExitLimit | None:
    """Solve a disjunction, given the `solutions` of its operands, with None for each unsolved one."""
    found = [solution for solution in solutions if solution is not None]
    exact = len(found) == len(solutions) and all(solution.exact for solution in found)
    if not exact:  # any of them gives a bound, so take none that costs a condition if that can be helped
        sure = [s for s in found if s.predicate is TRUE and facts.proves(s.exists)]
        found = sure or [s for s in found if s.exists is not FALSE]
    if not found or (len(found) == 1 and exact):
        return found[0] if found else None
    first, exists = found[0].first, FALSE
    for solution in found:
        happens = simplify(solution.exists, facts)
        first = select(exists, select(happens, minimum(first, solution.first), first), solution.first)
        exists = either(exists, happens)
    return ExitLimit(
        first,
        exists,
        _methods(found),
        Shape.RISING if all(solution.shape is Shape.RISING for solution in found) else Shape.OTHER,
        exact,
        both(*[solution.predicate for solution in found]),
        both(*[solution.for_all for solution in found]),
        found[0].sufficient if len(found) == 1 else None,
    )


def _methods(solutions: Sequence[ExitLimit]) -> str:
    return " and ".join(dict.fromkeys(part for s in solutions for part in s.method.split(" and ")))


def solve_all(problem: Problem) -> ExitLimit | None:
    test = problem.test
    if (
        not isinstance(test, And)
        or not problem.is_known(test)
        or not budget().allows(len(test.operands), Breadth.MANY)
    ):
        return None
    solved = {operand: problem.solve(operand) for operand in test.operands}
    for operand, point in solved.items():
        if point is not None and point.shape is Shape.POINT and point.exact:
            others = both(*[other for other in solved if other is not operand])
            exists = both(point.exists, problem.at(others, point.first))
            return ExitLimit(
                point.first, exists, point.method, Shape.POINT, True, point.predicate, point.for_all
            )
    rising = {o: s for o, s in solved.items() if s is not None and s.shape is Shape.RISING}
    falling = [
        o for o, s in solved.items() if s and s.shape is Shape.FALLING and s.exact and s.predicate is TRUE
    ]
    rest = [operand for operand in solved if operand not in rising and operand not in falling]
    if len(rest) > 1 or (rest and isinstance(rest[0], Or)):
        return _distribute(problem, test)
    parts = list(rising.values())
    first = maximum(0, *[part.first for part in parts])
    if rest:
        k = problem.index.term
        later = solved[rest[0]] if not first.parts and not first.constant else None
        if (later := later or problem.detached(problem.at(rest[0], k + first)).solve()) is None:
            return None
        predicate = either(lt(k, first), problem.at(later.predicate, k - first))
        parts.append(
            ExitLimit(
                later.first, later.exists, later.method, later.shape, later.exact, predicate, later.for_all
            )
        )
        first += later.first
    exact = all(part.exact for part in parts)
    return ExitLimit(
        first,
        both(*[part.exists for part in parts], *[problem.at(operand, first) for operand in falling]),
        _methods(parts) or "a linear counter",
        Shape.OTHER if rest or falling else Shape.RISING,
        exact,
        both(*[part.predicate for part in parts]),
        both(*[part.for_all for part in parts]),
    )


def _distribute(problem: Problem, test: And) -> ExitLimit | None:
    choice = next(
        (operand for operand in test.operands if isinstance(operand, Or) and problem.varying(operand)), None
    )
    if choice is None:
        return None
    others = [operand for operand in test.operands if operand is not choice]
    ways: list[Cond] = [both(way, *others) for way in choice.operands]
    possible = [way for way in ways if not problem.facts.proves(~way)] or [FALSE]
    return earliest([problem.solve(way) for way in possible], problem.facts)
