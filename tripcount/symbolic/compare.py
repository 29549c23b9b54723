"""Whether two counts mean the same, with variables matched by the names that users see."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias, cast

from tripcount.arith import fold
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.prover import find_point
from tripcount.arith.rational import Polynomial
from tripcount.arith.rewrite import (
    N,
    Substitution,
    atoms,
    float_variables,
    rebuild_atom,
    rebuild_condition,
    substitute,
)
from tripcount.arith.simplify import cases, simplify
from tripcount.arith.terms import (
    INFINITY,
    Atom,
    Cond,
    Extreme,
    Node,
    Select,
    Sum,
    Term,
    Var,
    by_key,
    total,
)
from tripcount.errors import InputError
from tripcount.symbolic.count import Count
from tripcount.symbolic.evaluate import Evaluator, array_names

Bindings: TypeAlias = Mapping[str, float | Sequence[int]]

_MOST_CASES = 60
_SAMPLES = 400
_SMALL = 12
_ITEMS = 32
_FLOATS = (0.0, 0.1, 0.25, 1.0, 3.0, 10.0)


class Verdict(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    UNDECIDED = "undecided"


@dataclass(frozen=True, slots=True)
class Comparison:
    """`values` are what the counts evaluate to at `witness`. Counts of different kinds need no witness."""

    verdict: Verdict
    reason: str
    witness: Bindings | None = None
    values: tuple[int | None, int | None] | None = None


def compare(a: Count, b: Count) -> Comparison:
    """Compare the numbers and their conditions, for the inputs that both counts speak of."""
    if a.kind is not b.kind:
        return Comparison(Verdict.DIFFERENT, f"the kind changes from {a.kind} to {b.kind}")
    if a.estimate.term is None or b.estimate.term is None:
        return Comparison(Verdict.UNDECIDED, "both are unknown")
    if (shared := _shared_variables(a, b)) is None:
        return Comparison(Verdict.UNDECIDED, "they speak of different inputs")
    first, second = _Side.of(a, shared, "first"), _Side.of(b, shared, "second")
    if first.term is second.term and first.condition is second.condition:
        return Comparison(Verdict.SAME, "the formulas are the same")

    known = first.facts + second.facts
    if any(NOTHING.assume(*known[:place]).proves(~fact) for place, fact in enumerate(known)):
        return Comparison(Verdict.UNDECIDED, "they speak of different inputs")
    facts = NOTHING.assume(*known)
    there = facts.assume(first.condition)
    is_same_place = there.proves(second.condition) and facts.assume(second.condition).proves(first.condition)
    if is_same_place and _is_zero(first.term - second.term, there, [_MOST_CASES]):
        return Comparison(Verdict.SAME, "the formulas are proved equal")
    for witness in _trials(first, second, shared):
        try:
            values = a.evaluate(witness), b.evaluate(witness)
        except InputError:  # an array of the trial is too short
            continue
        if values[0] != values[1] and not _is_ruled_out(witness, shared, facts):
            reason = "the conditions differ" if None in values else "the numbers differ"
            return Comparison(Verdict.DIFFERENT, reason, witness, values)
    return Comparison(Verdict.UNDECIDED, "they are not proved equal, and no inputs were found that part them")


def _shared_variables(a: Count, b: Count) -> dict[str, Var] | None:
    """A variable for each name, with the range that all its uses allow. None if one is empty."""
    shared: dict[str, Var] = {}
    names = {*a.names.values(), *b.names.values()}
    for count in (a, b):
        for variable in _variables(count):
            if (name := count.name_of(variable)) in names:
                other = shared.get(name, variable)
                low, high = max(variable.low, other.low), min(variable.high, other.high)
                if low > high:
                    return None
                shared[name] = Var(name, low, high)
    return dict(sorted(shared.items()))


def _variables(count: Count) -> list[Var]:
    return sorted(
        set(count.names).union(*[fact.variables for fact in count.estimate.facts.conditions]), key=by_key
    )


@dataclass(frozen=True, slots=True)
class _Side:
    term: Term
    condition: Cond
    facts: tuple[Cond, ...]

    @staticmethod
    def of(count: Count, shared: Mapping[str, Var], label: str) -> _Side:
        """What only the facts mention stays this side's own: equal names need not mean equal values."""
        renamed = {
            old: shared.get(count.name_of(old), Var(f"\0{label} {old.name}", old.low, old.high)).term
            for old in _variables(count)
        }
        rename, estimate = Substitution(renamed), count.estimate
        assert estimate.term is not None
        term, condition = (
            _with_plain_indices(rename(estimate.term)),
            _with_plain_indices(rename(estimate.condition)),
        )
        return _Side(term, condition, tuple(map(rename, estimate.facts.conditions)))


def _with_plain_indices(node: N) -> N:
    """Name the index of each sum for its depth, so that sums that differ in nothing else are the same."""

    def term(current: Term, depth: int) -> Term:
        return total(atom(inner, depth) * factor for inner, factor in current.parts) + current.constant

    def condition(current: Cond, depth: int) -> Cond:
        return rebuild_condition(current, lambda t: term(t, depth), lambda c: condition(c, depth))

    def atom(current: Atom, depth: int) -> Term:
        if not _has_sum(current):
            return current.term
        if not isinstance(current, Sum):
            return rebuild_atom(current, lambda t: term(t, depth), lambda c: condition(c, depth))
        index = Var(f"\0index {depth}", 0, INFINITY)
        body = term(substitute(current.body, {current.index: index.term}), depth + 1)
        return fold.open_sum(body, index, term(fold.maximum(current.count, 0), depth))

    result: Node = term(node, 0) if isinstance(node, Term) else condition(node, 0)
    return cast(N, result)


def _has_sum(node: Node) -> bool:
    return any(isinstance(atom, Sum) for atom in atoms(node))


# Proof


def _is_zero(term: Term, facts: Facts, budget: list[int]) -> bool:
    """The prover is linear, so products are compared as polynomials, one case of their choices at a time."""
    budget[0] -= 1
    polynomial = Polynomial.of(simplify(term, facts))
    if not polynomial.parts or facts.proves(fold.eq(term := polynomial.term)):
        return True
    choice: Atom | None = next(
        (a for a in atoms(term) if isinstance(a, Extreme | Select) and a.variables <= term.variables), None
    )
    if choice is None or budget[0] <= 0:
        return False
    return all(
        facts.proves(~test) or _is_zero(substitute(term, {choice: arm}), facts.assume(test), budget)
        for test, arm in cases(choice)
    )


# Search


def _trials(first: _Side, second: _Side, shared: Mapping[str, Var]) -> Iterator[Bindings]:
    """Inputs that satisfy the facts about them: small ones first, since they explain best."""
    names = {variable: name for name, variable in shared.items()}
    nodes = (first.term, first.condition, second.term, second.condition)
    arrays = array_names(*nodes)
    facts = [
        fact
        for fact in first.facts + second.facts
        if fact.variables <= names.keys() and set(array_names(fact)) <= set(arrays)
    ]
    allowed = Evaluator(Term(0), fold.both(*facts), names)
    has_sum = any(map(_has_sum, (*nodes, *facts)))
    rng, reals = random.Random(0), sorted(float_variables(*nodes), key=by_key)
    differences = [
        [first.condition, second.condition, fold.ne(first.term, second.term)],
        [first.condition, ~second.condition],
        [~first.condition, second.condition],
    ]
    points = itertools.chain(
        _sampled(list(names), range(-3, _SMALL), rng),
        filter(None, (find_point([*facts, *difference]) for difference in differences)),
        _sampled(list(names), _landmarks((*nodes, *facts), 200 if has_sum else INFINITY), rng),
    )
    for point in points:
        values: dict[str, float | Sequence[int]] = {
            name: point.get(variable, _clamped(0, variable)) for variable, name in names.items()
        }
        values |= {names[variable]: rng.choice(_FLOATS) for variable in reals}
        for name in arrays:
            items = [rng.randint(0, _ITEMS - 1) for _ in range(_ITEMS)]
            values[name] = sorted(items) if rng.random() < 0.5 else items
        try:
            if allowed(values) is not None:
                yield values
        except InputError:
            continue


def _is_ruled_out(witness: Bindings, shared: Mapping[str, Var], facts: Facts) -> bool:
    """Facts about other values can exclude a point too: n > m and m > 0 exclude n = 0."""
    apart = [fold.ne(shared[name].term, value) for name, value in witness.items() if isinstance(value, int)]
    return facts.proves(fold.either(*apart))


def _clamped(value: int, variable: Var) -> int:
    return int(min(max(value, variable.low), variable.high))


def _sampled(variables: list[Var], values: Sequence[int], rng: random.Random) -> Iterator[dict[Var, int]]:
    points = [
        {v: _clamped(rng.choice(values), v) for v in variables} for _ in range(_SAMPLES if variables else 20)
    ]
    return iter(sorted(points, key=lambda point: sum(abs(value - 1) for value in point.values())))


def _landmarks(nodes: Sequence[Node], largest: float) -> list[int]:
    """Numbers near the constants of the formulas and the limits of their variables."""
    found = {0, 1, 100}
    for node in nodes:
        for part in (node, *atoms(node)):
            terms = [child for child in (part, *part.children) if isinstance(child, Term)]
            found.update(term.constant for term in terms)
            if isinstance(part, Var):
                found.update(limit for limit in (part.low, part.high) if isinstance(limit, int))
    near = {sign * value + step for value in found for sign in (1, -1) for step in (-1, 0, 1)}
    return sorted(value for value in near if abs(value) <= largest)
