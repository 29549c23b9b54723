"""This module solves recurrences: from x's first and next values, it finds x in iteration k.

An add-recurrence {a,+,b,+,c} is the polynomial a + b*k + c*k*(k - 1)/2 in the loop's index, so it
needs no node of its own and folds like any other term. `add_recurrence` reads the coefficients back.

A reading with a wrap flag carries over by induction: if x is not poison in iteration k, then neither was
any earlier x, so no step overflowed.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from tripcount.arith import fold
from tripcount.arith.context import pure
from tripcount.arith.facts import Facts
from tripcount.arith.fold import eq, floor, le, power
from tripcount.arith.rewrite import Substitution, affine, atoms, literals, substitute
from tripcount.arith.simplify import arms, simplify
from tripcount.arith.summation import sum_polynomial
from tripcount.arith.terms import ZERO, Atom, Comparison, Cond, Floor, Mod, Select, Term, Var
from tripcount.scev import bits
from tripcount.scev.bits import Bits


@dataclass(frozen=True, slots=True)
class Recurrence:
    """A carried variable, with its first value and its value in the next iteration."""

    variable: Var
    start: Bits
    successor: Bits

    @property
    def current(self) -> Bits:
        return bits.from_variable(self.start.width, self.variable)

    def simplified(self, facts: Facts) -> Recurrence:
        """Return the recurrence with its next value simplified under `facts`."""
        successor = self.successor
        signed, unsigned = simplify(successor.signed, facts), simplify(successor.unsigned, facts)
        candidates = (simplify(successor.term, facts), signed, unsigned)
        term = min(
            (fold.residue(term, 1 << successor.width) for term in candidates), key=lambda term: term.size
        )
        return Recurrence(self.variable, self.start, bits.make(successor.width, term, signed, unsigned))


@dataclass(frozen=True, slots=True)
class ClosedForm:
    value: Bits
    # These are tests of the variable, each with a plainer equivalent.
    tests: Mapping[Cond, Cond] = field(default_factory=dict)
    phase: Mod | None = None  # the index modulo the period, if the value is periodic


@pure
def assignment(variable: Var, value: Bits) -> Mapping[Atom, Term]:
    """Return the substitution that gives `variable` the `value`, in both of its readings."""
    own = bits.from_variable(value.width, variable)
    native = variable.low < 0 or variable.high < 1 << value.width - 1
    if own.signed is own.unsigned:
        return {variable: value.as_signed or value.unsigned}
    other = own.read(not native)
    return {variable: value.read(native), other.parts[0][0]: value.read(not native) - other.constant}


def closed_form(step: Recurrence, index: Var, is_fixed: Callable[[Term], bool]) -> ClosedForm | None:
    """Solve `step` in terms of `index`. `is_fixed` says whether only the index varies in a term."""
    rules = _Rules(step, index, is_fixed)
    wrapping = (rules.cycled, rules.narrowed)
    for rule in (rules.added, rules.delayed, rules.peeled, *wrapping, rules.multiplied, rules.divided):
        if (value := rule()) is not None:
            return ClosedForm(value)
    return None


def singles_out_first_iteration(node: Term | Cond, index: Var) -> bool:
    """Say whether `node` tests for iteration 0, as does whatever uses a flag that the loop clears."""
    if index not in node.variables:
        return False
    tests = [atom.condition for atom in atoms(node) if isinstance(atom, Select)]
    for test in [*tests, node] if isinstance(node, Cond) else tests:
        for literal in literals(test):
            if literal.variables == {index} and {literal, ~literal} & {eq(index.term), le(index.term)}:
                return True
    return False


def rotated_form(starts: Sequence[Bits], index: Var) -> ClosedForm:
    """Solve variables that pass their values round, as a swap does. The first goes through all `starts`."""
    # A promise is no help in a reading that wraps anyway, and there it keeps two ends from cancelling.
    starts = [start.without_promises() if _wraps(start) else start for start in starts]
    turn, value = fold.mod(index.term, len(starts)), starts[-1]
    for place in reversed(range(len(starts) - 1)):
        value = bits.select(eq(turn, place), starts[place], value)
    phase = turn.atom
    return ClosedForm(value, phase=phase if isinstance(phase, Mod) else None)


def _wraps(value: Bits) -> bool:
    readings = filter(None, map(value.promised, (True, False)))
    return any(isinstance(atom, Mod) for reading in readings for atom in atoms(reading))


class _Rules:
    def __init__(self, step: Recurrence, index: Var, is_fixed: Callable[[Term], bool]) -> None:
        self._step, self._index, self._is_fixed = step, index, is_fixed
        self._width, self._k = step.start.width, index.term

    def _is_constant(self, term: Term) -> bool:
        return self._is_fixed(term) and self._index not in term.variables

    def _by_reading(self, solve: Callable[[Term, Term, Term], Term | None]) -> Bits | None:
        """Apply `solve(x, first x, next x)` to the bits, and to each reading that the next value has."""
        step, modulus = self._step, 1 << self._width
        readings = [
            None
            if following is None
            else solve(step.current.read(signed), step.start.read(signed), following)
            for signed, following in ((True, step.successor.as_signed), (False, step.successor.as_unsigned))
        ]
        term = readings[0] or readings[1]
        term = term or solve(step.current.term, step.start.term, fold.residue(step.successor.term, modulus))
        return None if term is None else bits.make(self._width, term, *readings)

    def added(self) -> Bits | None:
        """Solve x' = x + p(k), for a polynomial p."""

        def solve(x: Term, first: Term, following: Term) -> Term | None:
            change = following - x
            if not self._is_fixed(change):
                return None
            if self._index not in change.variables:
                return first + change * self._k
            gained = sum_polynomial(change, self._index)
            return None if gained is None else first + gained

        return self._by_reading(solve)

    def delayed(self) -> Bits | None:
        """Solve x' = f(k), where x trails another recurrence by one iteration."""
        successor = self._step.successor
        if not all(self._is_fixed(t) for t in (successor.term, successor.signed, successor.unsigned)):
            return None
        return self._after_first(successor)

    def peeled(self) -> Bits | None:
        """Solve x' = (k == 0 ? f(x) : g(x)), which is the recurrence of g from f(first x), one step late."""
        step, index = self._step, self._index
        if not singles_out_first_iteration(step.successor.term, index):
            return None
        second = step.successor.map(Substitution({index: ZERO, **assignment(step.variable, step.start)}))
        if not all(self._is_fixed(t) for t in (second.term, second.signed, second.unsigned)):
            return None
        rest = Recurrence(step.variable, second, step.successor.map(Substitution({index: self._k + 1})))
        form = closed_form(rest, index, self._is_fixed)
        return None if form is None else self._after_first(form.value)

    def _after_first(self, following: Bits) -> Bits:
        """Return x in iteration k, given that it is `following` in iteration k + 1."""
        start = self._step.start
        before = following.map(Substitution({self._index: self._k - 1}))
        first = Substitution({self._index: ZERO})
        if bits.make(self._width, first(before.term)).term is not start.term:
            return bits.select(eq(self._k), start, before)
        signed = before.signed if first(before.signed) is start.signed else None
        unsigned = before.unsigned if first(before.unsigned) is start.unsigned else None
        return bits.make(self._width, before.term, signed, unsigned)

    def cycled(self) -> Bits | None:
        """Solve x' = (x + c) mod m, an index into a ring buffer. Only the first value may be outside it."""
        step = self._step
        ring = step.successor.term.atom
        if (
            not isinstance(ring, Mod)
            or not self._is_constant(ring.divisor)
            or step.successor.unsigned is not ring.term
        ):
            return None
        for signed in (True, False):
            if self._is_constant(c := ring.dividend - step.current.read(signed)):
                if signed and ring.high >= 1 << self._width - 1:
                    return None
                first = step.start.read(signed)
                later = bits.from_reading(self._width, fold.mod(first + c * self._k, ring.divisor), False)
                return (
                    later
                    if fold.mod(first, ring.divisor) is first
                    else bits.select(eq(self._k), step.start, later)
                )
        return None

    def narrowed(self) -> Bits | None:
        """Solve x' = (x + c) mod 2*h - h, a `short` or a `signed char` that is kept sign-extended."""
        step = self._step
        following, first = step.successor.signed, step.start.signed
        half, ring = -following.constant, (following - following.constant).atom
        if not isinstance(ring, Mod) or ring.divisor.value != 2 * half or not 0 < half < 1 << self._width - 1:
            return None
        if not self._is_constant(c := ring.dividend - step.current.signed):
            return None
        value = fold.mod(first + half + (c - half) * self._k, ring.divisor) - half
        later = bits.from_reading(self._width, value, True)
        return (
            later if -half <= first.low and first.high < half else bits.select(eq(self._k), step.start, later)
        )

    def multiplied(self) -> Bits | None:
        """Solve x' = c*x + d, in which (c - 1)*x + d is multiplied by c."""

        def solve(x: Term, first: Term, following: Term) -> Term | None:
            c = following.coefficient(x.parts[0][0]) if x.parts else 0
            if c < 2 or not self._is_constant(d := following - x * c):
                return None
            return floor((first * (c - 1) + d) * power(c, self._k) - d, c - 1)

        return self._by_reading(solve)

    def divided(self) -> Bits | None:
        """Solve x' = x / c toward zero, or x' = (x + d) // c, which divides x - d/(c - 1) if it is whole."""
        step = self._step
        for signed in (True, False):
            x, first, following = (
                step.current.read(signed),
                step.start.read(signed),
                step.successor.read(signed),
            )
            for atom in atoms(following):
                if not isinstance(atom, Floor) or (c := atom.divisor.value) is None:
                    continue
                scale = power(c, self._k)
                if following is bits.truncated_quotient(x, atom.divisor):
                    return bits.from_reading(self._width, bits.truncated_quotient(first, scale), signed)
                d = (atom.dividend + (following - atom.term) * c - x).value
                if d is not None and d % (c - 1) == 0:
                    fixed_point = d // (c - 1)
                    return bits.from_reading(
                        self._width, floor(first - fixed_point, scale) + fixed_point, signed
                    )
        return None


def clamped_form(
    step: Recurrence, index: Var, stay: Comparison, facts: Facts, is_constant: Callable[[Term], bool]
) -> ClosedForm | None:
    """Solve a counter whose last step is cut short: `n -= min(n, k)`, or a checked add that saturates.

    `stay` holds on every back edge, and so do `facts`. If each step either adds s, or lands where `stay`
    fails when adding s would have failed it too, then x is x0 + s*k until both fail together.
    """
    for signed in (False, True):
        r = Var("reading", *bits.limits(step.start.width, signed))
        renamed = assignment(step.variable, bits.from_reading(step.start.width, r.term, signed))
        known = Facts().assume(*[substitute(fact, renamed) for fact in reversed(facts.about(stay.variables))])
        test = fold.as_inequality(simplify(substitute(stay, renamed), Facts()))
        following = simplify(substitute(step.successor.read(signed), renamed), known)
        if not all(other is r or is_constant(other.term) for other in following.variables):
            continue
        for arm in arms(following):
            line = affine(arm, r)
            if line is None or line[1].value != 1 or not is_constant(stride := line[0]):
                continue
            both_stop = fold.both(~substitute(test, {r: following}), ~substitute(test, {r: arm}))
            if known.proves(fold.either(eq(following, arm), both_stop)):
                free = step.start.read(signed) + stride * index.term
                goes_on = substitute(test, {r: free})
                last = substitute(following, {r: free - stride})
                value = fold.select(fold.either(goes_on, eq(index.term)), free, last)
                return ClosedForm(bits.from_reading(step.start.width, value, signed), {stay: goes_on})
    return None


def add_recurrence(term: Term, index: Var) -> list[Term] | None:
    """Return [a, b, c] if `term` is {a,+,b,+,c}, or None if it is not a polynomial in `index`."""
    if sum_polynomial(term, index) is None:
        return None
    degree = max([atom.factors.count(index) for atom in atoms(term)], default=0)
    quotients = sum(isinstance(atom, Floor) for atom in atoms(term))  # each may multiply the others
    values = [substitute(term, {index: Term(k)}) for k in range((degree + 1) * (quotients + 1) ** 2 + 1)]
    links = []
    while values:
        links.append(values[0])
        values = [after - before for before, after in pairwise(values)]
    while len(links) > 1 and links[-1] is ZERO:
        links.pop()
    return links
