"""This solves tests of counters that are multiplied or divided by a constant.

    for (i = 1; i < n; i *= 2)        leaves when  2**k >= n
    while (n) n >>= 1                 leaves when  n // 2**k == 0

`digits(x, c)` is the least k with c**k > x, which is the answer to both once x is in place.
"""

from __future__ import annotations

from tripcount.arith.fold import bit_and, digits, either, eq, floor, ge, gt, le, maximum, mod, select
from tripcount.arith.rewrite import atoms, coefficients
from tripcount.arith.terms import TRUE, ZERO, Atom, Comparison, Cond, Eq, Floor, Ge, Mod, Power, Term
from tripcount.scev.solvers.problem import ExitLimit, Problem, Shape


def solve_geometric(problem: Problem) -> ExitLimit | None:
    test = problem.test
    if not isinstance(test, Ge | Eq) or not problem.is_known(test):
        return None
    scales = [atom for atom in atoms(test) if isinstance(atom, Power) and problem.varying(atom)]
    if len(scales) != 1 or scales[0].operand.atom is not problem.index:
        return None
    scale = scales[0]
    line = coefficients(test.term, scale)
    if len(line) == 2 and not any(map(problem.varying, line)):
        return _growing(problem, test, line[1], line[0], scale.base)
    if len(moving := problem.moving(test.term)) != 1:
        return None
    atom, factor = moving[0]
    rest = test.term - atom.term * factor
    inner = atom.dividend.atom if isinstance(atom, Floor) else None
    if isinstance(atom, Floor) and isinstance(inner, Floor) and min(atom.divisor.low, inner.divisor.low) > 0:
        atom = Floor(inner.dividend, inner.divisor * atom.divisor)  # a rotated loop divides once more
    if isinstance(atom, Floor) and not problem.varying(atom.dividend):
        return _shrinking(problem, test, atom, factor, rest, scale)
    if isinstance(test, Eq) and scale.base == 2:
        return _shifted_out(problem, atom, test.term, scale)
    return None


def _growing(problem: Problem, test: Comparison, p: Term, r: Term, base: int) -> ExitLimit:
    """Solve a `test` that compares p * base**k + r with 0."""
    method = "a counter that is multiplied"
    if isinstance(test, Eq):
        first = select(eq(p + r), 0, digits(floor(-r, p) - 1, base))
        return ExitLimit(first, problem.at(test, first), method)
    if problem.facts.proves(le(p)):
        return ExitLimit(ZERO, ge(p + r), method, Shape.FALLING)
    shape = Shape.RISING if problem.facts.proves(ge(p)) else Shape.OTHER
    return ExitLimit(digits(floor(-r - 1, maximum(p, 1)), base), either(ge(p + r), gt(p)), method, shape)


def _shrinking(
    problem: Problem, test: Comparison, atom: Floor, factor: int, rest: Term, scale: Power
) -> ExitLimit | None:
    """Solve a `test` of factor * (x // base**k) + rest. The quotient tends to 0, or to -1 from below."""
    multiple = atom.divisor.coefficient(scale)
    if multiple <= 0 or atom.divisor is not scale.term * multiple:
        return None
    x, method = floor(atom.dividend, multiple), "a counter that is divided"

    def at_most(start: Term, limit: Term) -> tuple[Term, Cond]:
        return digits(floor(start, maximum(limit + 1, 1)), scale.base), either(ge(limit), le(start, limit))

    if isinstance(test, Eq):
        if rest is ZERO:
            return ExitLimit(digits(x, scale.base), ge(x), method)
        target = floor(-rest, factor)
        first = select(ge(x), at_most(x, target)[0], at_most(-1 - x, -1 - target)[0])
        return ExitLimit(first, problem.at(test, first), method)
    start, limit = (x, floor(rest, -factor)) if factor < 0 else (-1 - x, floor(rest, factor) - 1)
    rising = problem.facts.proves(either(ge(limit), ge(start)))
    return ExitLimit(*at_most(start, limit), method, Shape.RISING if rising else Shape.OTHER)


def _shifted_out(problem: Problem, atom: Atom, term: Term, scale: Power) -> ExitLimit | None:
    """Solve `x <<= 1` until x is 0, which takes the width less the trailing zeros of x."""
    if not isinstance(atom, Mod) or atom.divisor.parts or (m := atom.divisor.constant).bit_count() != 1:
        return None
    line = coefficients(atom.dividend, scale)
    if len(line) != 2 or any(map(problem.varying, line)) or term is not atom.term - mod(line[0], m):
        return None
    x = mod(line[1], m)
    first = select(eq(x), 0, m.bit_length() - digits(bit_and(x, -x), 2))
    return ExitLimit(first, TRUE, "bits that are shifted out")
