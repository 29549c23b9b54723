"""This solves ordered comparisons of counters that may wrap.

    for (unsigned i = lo; i < n; i += s)        leaves when  (lo + s*k) mod 2**32 >= n

Folding takes a constant power of two out of the stride, so such a counter moves by 1 in a smaller modulus,
meets every value, and is solved outright. Any other may jump its limit, wrap, and leave later. It is solved
as if it did not wrap, and that is proved by induction or left as the condition. The run-time stride of a
signed counter is read as signed too, so that one condition serves both directions.
"""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.fold import both, ceiling, either, eq, floor, ge, is_biased, le, lt, mod, select, within
from tripcount.arith.rewrite import affine, atoms, coefficients, polynomial, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import TRUE, Atom, Cond, Ge, Mod, Power, Term
from tripcount.scev.solvers.affine import steps_to_cover
from tripcount.scev.solvers.problem import ExitLimit, Problem, Shape

_METHOD = "a counter that may wrap"


def solve_one_wrap(problem: Problem) -> ExitLimit | None:
    """Solve a comparison of `(a + s*k) mod m` with a loop-invariant limit."""
    test = problem.test
    if (
        not isinstance(test, Ge)
        or not problem.is_known(test)
        or len(moving := problem.moving(test.term)) != 1
    ):
        return None
    atom, factor = moving[0]
    if (
        not isinstance(atom, Mod)
        or atom.divisor.parts
        or (line := affine(atom.dividend, problem.index)) is None
    ):
        return None
    (a, s), m = line, atom.divisor.constant
    rest = test.term - atom.term * factor
    start, stride = simplify(mod(a, m), problem.facts), s
    if factor < 0:  # count from the other end, so that the test is always "at least `target`"
        start, stride, rest = m - 1 - start, -s, rest + factor * (m - 1)
    target = ceiling(-rest, abs(factor))
    if stride.value == 1:
        return ExitLimit(steps_to_cover(target - start, stride), lt(target, m), _METHOD)
    if stride.parts or stride.constant > 0:
        if not has_signed_stride(problem, atom, stride):
            stride = simplify(mod(stride, m), problem.facts)
        before = simplify(mod(start - stride, m), problem.facts)
        if before.size < start.size and problem.facts.proves(lt(before, target)):  # tested after the step
            start = before + stride
        return _toward(problem, start, stride, target, m)
    first = select(ge(start, target), 0, floor(start, -stride) + 1)  # it moves away, and comes round
    if stride.value == -1:
        return ExitLimit(first, lt(target, m), _METHOD)
    lands = either(ge(start, target), ge(mod(start, -stride) + stride + m, target))
    predicate = either(lt(problem.index.term, first), both(eq(problem.index.term, first), lands))
    return ExitLimit(first, TRUE, _METHOD, predicate=predicate, for_all=ge(start, m))


def has_signed_stride(problem: Problem, counter: Mod, stride: Term) -> bool:
    """Guess whether `counter` is a signed reading, whose run-time `stride` may be meant to go either way.

    A wrong guess costs only a stricter condition.
    """
    return is_biased(counter) and bool(stride.parts) and not problem.facts.proves(ge(stride))


def _toward(problem: Problem, start: Term, stride: Term, target: Term, m: int) -> ExitLimit | None:
    free = start + stride * problem.index.term
    if (solution := problem.solve(ge(free, target))) is None:
        return None
    if problem.is_power_of_two(stride) and m.bit_count() == 1:  # after a wrap it meets no greater value
        stays_below = lt(start + stride * solution.first, m)
        return replace(solution, exists=both(solution.exists, stays_below), method=_METHOD, shape=Shape.OTHER)
    if stride.low < 0 and not problem.facts.proves(ge(stride)):
        solution = _conditional(problem, solution, within(free, 0, m - 1), eq(stride))
        is_met = either(ge(stride), ge(start, target))
        return replace(solution, sufficient=both(le(target + stride, m), is_met))
    solution = _conditional(problem, solution, lt(free, m), eq(stride))
    return replace(solution, sufficient=le(target + stride, m)) if stride.parts else solution


def _conditional(problem: Problem, solution: ExitLimit, unwrapped: Cond, still: Cond) -> ExitLimit:
    """Make `solution` conditional on `unwrapped`, unless induction on the iterations proves that.

    `still` says that the counter does not move, so that `unwrapped` holds for ever.
    """
    following = problem.at(unwrapped, problem.index.term + 1)
    starts = problem.facts.proves(problem.at(unwrapped, 0))
    if starts and problem.repeats().assume(unwrapped).proves(following):
        return solution
    if starts and problem.repeats().assume(unwrapped, ~problem.test).proves(following):
        return replace(solution, shape=Shape.OTHER)  # nothing is known past the first time that it holds
    predicate, for_all = both(solution.predicate, unwrapped), both(solution.for_all, still)
    return replace(solution, method=_METHOD, predicate=predicate, for_all=for_all, sufficient=None)


def solve_unwrapped(problem: Problem) -> ExitLimit | None:
    """Solve any test, on the assumption that no counter in it wraps."""
    if not problem.is_known(problem.test):
        return None
    free: dict[Atom, Term] = {}
    ranges, still = [], []
    for atom in atoms(problem.test):
        if isinstance(atom, Mod) and not atom.divisor.parts and problem.varying(atom):
            first = problem.at(atom.term, 0)
            change = atom.dividend - problem.at(atom.dividend, 0)
            if _is_monotonic(problem, change):
                free[atom] = simplify(first, problem.facts) + change
                ranges.append(within(free[atom], 0, atom.divisor.constant - 1))
                still.append(eq(problem.at(change, 1)) if affine(change, problem.index) else ~TRUE)
    if not free or (solution := problem.solve(substitute(problem.test, free))) is None:
        return None
    return _conditional(problem, solution, both(*ranges), both(*still))


def _is_monotonic(problem: Problem, change: Term) -> bool:
    """Say whether `change`, which starts at 0, moves one way, so that it is in range if it ends so."""
    if (powers := polynomial(change, problem.index)) is not None:
        return len(powers) <= 2 or any(
            all(problem.facts.proves(ge(p * sign)) for p in powers) for sign in (1, -1)
        )
    growth = [
        atom for atom in atoms(change) if isinstance(atom, Power) and atom.operand.atom is problem.index
    ]
    return (
        len(growth) == 1
        and not any(map(problem.varying, line := coefficients(change, growth[0])))
        and len(line) == 2
    )
