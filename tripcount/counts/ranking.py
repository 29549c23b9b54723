"""Bounds for loops that branch: a quantity that stays non-negative and falls on every way round.

    while (lo < hi) { mid = ...; if (...) lo = mid + 1; else hi = mid; }        hi - lo halves

The quantities tried are those that the loop's own tests keep non-negative, and their sums. A step
has to fall only if it leaves the quantity non-negative, since otherwise it is the last.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tripcount.arith.facts import Facts
from tripcount.arith.fold import bit_and, digits, floor, ge, gt, le, maximum, mod, ne
from tripcount.arith.rewrite import N, Substitution, atoms, literals
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, TRUE, ZERO, Atom, Cond, Eq, Floor, Ge, Mod, Node, Term, Var
from tripcount.scev import bits
from tripcount.scev.recurrence import Step, assignment

_MOST_QUANTITIES = 6


@dataclass(frozen=True, slots=True)
class Ceiling:
    """If `condition` holds, no visit takes more than `term` back edges, nor as many while `witness` holds."""

    term: Term
    condition: Cond
    witness: Cond
    method: str


class State:
    """The variables of a loop that have no closed form, and its index."""

    def __init__(self, steps: Sequence[Step], index: Var, varying: Callable[[Node], list[Var]]) -> None:
        self.steps, self.index, self._varying = steps, index, varying
        self.variables = frozenset(step.variable for step in steps)
        first: dict[Atom, Term] = {index: ZERO}
        following: dict[Atom, Term] = {index: index.term + 1}
        for step in steps:
            first |= assignment(step.variable, step.start)
            following |= assignment(step.variable, step.successor)
        self._first, self._following = Substitution(first), Substitution(following)

    def first(self, node: N) -> N:
        return self._first(node)

    def following(self, node: N) -> N:
        return self._following(node)

    def determines(self, node: Node) -> bool:
        """Whether nothing else in the node changes from pass to pass."""
        return all(variable in self.variables or variable is self.index for variable in self._varying(node))

    def quantities(self, stays: Sequence[Cond]) -> list[Term]:
        """Terms in the state that these conditions for going round suggest are non-negative."""
        found: list[Term] = []
        for literal in (literal for stay in stays for literal in literals(stay)):
            if isinstance(literal, Eq):
                continue
            term = self._one_pass_earlier(literal.term)
            if self.variables.isdisjoint(term.variables) or not self.determines(term):
                continue
            if isinstance(literal, Ge):
                found.append(term)
            else:
                found += [term - 1, -term - 1]
                found += [mod(term, 1 << s.start.width) - 1 for s in self.steps if term.atom is s.variable]
        return [term for term in dict.fromkeys(found) if term.high >= 0][:_MOST_QUANTITIES]

    def _one_pass_earlier(self, term: Term) -> Term:
        """A test at the bottom of a loop is of next values. Put the variables themselves in their place."""
        for step in self.steps:
            for signed, sign in itertools.product((True, False), (1, -1)):
                following = step.successor.read(signed)
                marks = [
                    part
                    for part in following.parts
                    if not isinstance(part[0], Var) or not self.determines(part[0])
                ]
                if marks and all(term.coefficient(atom) == sign * factor for atom, factor in marks):
                    term += (step.current.read(signed) - following) * sign
                    break
        return term


def invariants(state: State, quantities: Sequence[Term], entry: Facts, repeats: Facts) -> list[Cond]:
    """The largest set of guesses that hold on entry and that every back edge preserves."""
    guesses = [ge(quantity + slack) for quantity in quantities for slack in (0, 1)]
    for step in state.steps:
        for signed in dict.fromkeys((step.variable.low < 0, step.successor.promised(False) is None)):
            now, first = step.current.read(signed), step.start.read(signed)
            guesses += [ge(now, first), le(now, first)]
    kept = [
        guess for guess in dict.fromkeys(guesses) if guess is not TRUE and entry.proves(state.first(guess))
    ]
    while True:
        given = repeats.assume(*kept)
        preserved = [guess for guess in kept if given.proves(state.following(guess))]
        if len(preserved) == len(kept):
            return kept
        kept = preserved


def rank(state: State, quantities: Sequence[Term], repeats: Facts) -> list[Ceiling]:
    """`repeats` holds on every back edge."""
    found = [ceiling for quantity in quantities if (ceiling := _ceiling(state, quantity, repeats))]
    if found:
        return found
    groups = [*itertools.combinations(quantities, 2), *itertools.combinations(quantities[:4], 3)]
    for group in groups:
        whole = sum(group, ZERO)
        for slack in range(len(group) + 1):
            if whole.parts and repeats.proves(ge(whole + slack)):
                if ceiling := _ceiling(state, whole + slack, repeats):
                    return [ceiling]
                break
    return []


def _ceiling(state: State, f: Term, repeats: Facts) -> Ceiling | None:
    after, first = state.following(f), state.first(f)
    tested_after = repeats.proves(ge(after))  # then the value after the last back edge counts too
    if not tested_after and not repeats.proves(ge(f)):
        return None
    going_on = repeats.assume(ge(after))
    if not going_on.proves(gt(f, after)):
        return None
    witness = FALSE if tested_after else ge(f)
    if fast := _by_factor(state, f, going_on):
        term, condition, method = fast
        return Ceiling(maximum(term - int(tested_after), 0), condition, witness, method)
    fall = _least_fall(f - after, going_on)
    term = maximum(floor(first, fall) + int(not tested_after), 0)
    return Ceiling(term, TRUE, witness, f"a quantity that falls by at least {fall} on every pass")


def _least_fall(fall: Term, facts: Facts) -> int:
    least, step = 1, 1
    while step and least < 1 << 20:
        if facts.proves(ge(fall, least + step)):
            least, step = least + step, step * 2
        else:
            step //= 4 if step > 2 else 2
    return least


def _by_factor(state: State, f: Term, facts: Facts) -> tuple[Term, Cond, str] | None:
    """A logarithmic limit on the number of passes that start with f >= 0."""
    size, after = f + 1, state.following(f + 1)
    divisors = {
        atom.divisor.constant for atom in atoms(after) if isinstance(atom, Floor) and not atom.divisor.parts
    }
    for factor in sorted(divisors | {2}, reverse=True):
        if facts.proves(le(after * factor, size)):
            return (
                digits(state.first(size), factor),
                TRUE,
                f"a quantity that is divided by at least {factor} on every pass",
            )
    for step in state.steps:
        if len(state.variables & f.variables) == 1 and step.variable in f.variables:
            if _clears_lowest_bit(step) and facts.proves(ne(step.current.signed)):
                return digits(step.start.unsigned, 2), TRUE, "one set bit cleared on every pass"
            if growth := _by_growth(state, step, f, facts):
                return growth
    if any(isinstance(atom, Mod) and atom.divisor.parts for atom in atoms(after)) and state.determines(after):
        twice = state.following(after)
        if facts.assume(gt(twice)).proves(le(twice * 2, size)):
            return (
                digits(state.first(size), 2) * 2,
                TRUE,
                "a remainder that at least halves every second pass",
            )
    return None


def _clears_lowest_bit(step: Step) -> bool:
    """x & (x - 1), or x - (x & -x)."""
    x, width = step.current.signed, step.start.width
    forms = [bit_and(x, less) for less in (x - 1, bits.make(width, x - 1).signed)]
    forms += [x - bit_and(x, minus) for minus in (-x, bits.make(width, -x).signed)]
    return any(step.successor.term is bits.make(width, form).term for form in forms)


def _by_growth(state: State, step: Step, f: Term, facts: Facts) -> tuple[Term, Cond, str] | None:
    """f = limit - p*x, where x, or x + 1, at least doubles: a walk down a heap."""
    for x in dict.fromkeys((step.current.signed, step.current.unsigned)):
        p = -f.coefficient(x.parts[0][0])
        limit = f + x * p
        if p <= 0 or step.variable in limit.variables or state.index in limit.variables:
            continue
        for lift in (1, 0):
            if facts.assume(gt(x + lift)).proves(ge(state.following(x) + lift, (x + lift) * 2)):
                start = state.first(x) + lift
                if facts.proves(gt(start)):
                    passes = digits(floor(floor(limit, p) + lift, maximum(start, 1)), 2)
                    return simplify(passes, Facts()), TRUE, "a position that at least doubles on every pass"
    return None


def amortized(state: State, allowance: Term, spent: Term, repeats: Facts) -> bool:
    """Whether what one pass spends of an allowance is gone from the next pass's allowance."""
    return state.determines(allowance) and repeats.proves(le(state.following(allowance) + spent, allowance))
