"""This module sums a quantity over all the activations of a function that calls itself.

    g(x):  own work q(x);  if (u(x) >= 1) { g(x'); g(x''); ... }

The *measure* u is read from a test that guards every recursive call. If each call shrinks it at least as a
`_Descent` does, by a subtraction or a division, then an activation at depth k has u <= u_k. The deepest is at
the first depth K with u_K < 1. If an activation makes at most b calls, at most b**k are at depth k, so

    total <= sum over k from 0 to K of b**k * Q(k),

where Q(k) bounds q at depth k. To find Q, each variable that all the calls change alike gets its closed form,
one other variable is written in terms of u, and q is bounded by a term that rises with u. The total is exact
if nothing on the way was a bound.

In an expansion by minors, b follows the depth. It is then found as q is, and b**k becomes a product, in which
each factor is rounded up to a power of two because terms have only constant bases. That is done only where
every call is sure to be made. For a search that prunes, the bound would be too large to be of use.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product
from operator import attrgetter

from tripcount.arith import fold
from tripcount.arith.budget import PER_LOOP, Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import USEFUL_LIMIT, Estimate, Kind
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.summation import greatest, sum_below
from tripcount.arith.terms import (
    FALSE,
    INFINITY,
    ONE,
    TRUE,
    ZERO,
    Cond,
    Floor,
    Ge,
    Ne,
    Term,
    TooLargeError,
    Var,
    total,
)
from tripcount.counts.analysis import Analysis
from tripcount.ir.demangle import demangle
from tripcount.ir.model import Instruction
from tripcount.scev.entry_memory import EntryMemory
from tripcount.scev.obstacles import TOO_LARGE
from tripcount.scev.symbols import Role
from tripcount.summaries.instantiation import Binder

_DEPTH = Var("#depth", 0, INFINITY)
_ABOVE = Var("#above", 0, INFINITY)  # how far the measure is above its least value
_LEVEL = Var("#level", 0, INFINITY)  # a depth above `_DEPTH`
_TOP = Var("#top", 0, INFINITY)
_MOST_CALLS = 64
_DEEPEST_PRODUCT = 32  # no run with a factorial of calls goes deeper, and a long product is slow to evaluate
_MANY_CALLS = "how often it does so in one activation has no small limit"


@dataclass(frozen=True, slots=True)
class _Descent:
    """The map u -> u - step, or with a divisor u -> (u - centre) // divisor + centre, where centre <= 0."""

    step: int = 0
    divisor: int = 0
    centre: int = 0

    def after(self, start: Term, steps: Term) -> Term:
        if not self.divisor:
            return start - steps * self.step
        return fold.floor(start - self.centre, fold.power(self.divisor, steps)) + self.centre

    def steps_below_one(self, start: Term) -> Term:
        if not self.divisor:
            return fold.maximum(fold.ceiling(start, self.step), 0)
        return fold.digits(fold.floor(start - self.centre, 1 - self.centre), self.divisor)


@dataclass(frozen=True, slots=True)
class _Shape:
    measure: Term
    descent: _Descent
    is_tight: bool  # every call changes the measure exactly as the descent does
    calls: Term  # the most that one activation makes, in its own variables
    is_full: bool  # an activation makes just that many, unless its measure is below 1
    condition: Cond  # if it holds of the first activation, it holds of all


class _Call:
    """One recursive call, with what holds there and what it passes."""

    def __init__(self, analysis: Analysis, call: Instruction) -> None:
        block = call.block or ""
        self.runs = analysis.executions(block).estimate
        self.facts = analysis.scev.guards.at(block)
        self._binder, self._symbols = Binder(analysis, call, analysis.symbols, 0), analysis.symbols
        self._images: dict[Var, Term | None] = {}

    def image(self, variable: Var) -> Term | None:
        """Return the variable's value in the activation that is called, in the variables of this one."""
        if variable not in self._images:
            bound = self._binder.bind([variable])
            is_intact = bound.intact.get(variable, TRUE) is TRUE
            is_promise = self._symbols[variable].role is Role.APART
            found = variable.term if is_promise else bound.bindings.get(variable)
            self._images[variable] = found if is_intact else None
        return self._images[variable]

    def passed(self, term: Term) -> Term | None:
        images = {v: found for v in self._symbols.in_order(term.variables) if (found := self.image(v))}
        return substitute(term, images) if len(images) == len(term.variables) else None

    def keeps(self, condition: Cond, given: Cond = TRUE) -> bool:
        """Say whether a condition that holds of this activation holds of the next."""
        if (truth := self.passed(fold.indicator(condition))) is None:
            return False
        return self.facts.assume(given, condition).proves(fold.gt(truth))


class Recursion:
    """The calls that a function makes of itself. Use it in the context of the function's analysis."""

    def __init__(self, analysis: Analysis, calls: Sequence[Instruction]) -> None:
        budget().grant(PER_LOOP * 2)
        self._symbols, self._name = analysis.symbols, demangle(analysis.function.name)
        self._analysis = analysis
        made = [_Call(analysis, call) for call in calls]
        self._calls = [each for each in made if each.runs.term is not ZERO or not each.runs.is_certain]

    def total(self, own: Estimate) -> Estimate:
        """Return the sum of `own`, a number for one activation, over that one and all that it leads to."""
        return self._summed(own, 0) if self._calls else own

    def below(self, own: Estimate) -> Estimate:
        """Return the size of the part that each recursive call needs of a block.

        The block of an activation has `own` for itself, and then such a part for each call that it makes.
        That fits into its caller's part, because the bound at each depth rises with the measure.
        """
        return self._summed(own, 1) if self._calls else Estimate(Kind.EXACT, ZERO)

    def _summed(self, own: Estimate, first: int) -> Estimate:
        if own.term is None:
            return replace(own, reached=own.reached if self._is_fixed(own.reached.variables) else TRUE)
        if own.term is ZERO and own.is_certain:
            return own
        try:
            if isinstance(shape := self._shape, str):
                return self._unknown(shape)
            found = self._over_depths(shape, own, first)
            if found.term is None and (signs := next(self._signs(own.variables, shape.condition), None)):
                # A signed n/2 is a floor only if n is not negative.
                signed = replace(shape, condition=fold.both(shape.condition, signs))
                found = self._over_depths(signed, own, first)
        except TooLargeError:
            return Estimate.unknown(TOO_LARGE)
        is_small = found.term is None or budget().fits(found.term, Size.COUNT)
        return found if is_small else Estimate.unknown(TOO_LARGE)

    def _unknown(self, why: str) -> Estimate:
        return Estimate.unknown(f"{self._name} calls itself, and {why}")

    def _over_depths(self, shape: _Shape, own: Estimate, first: int) -> Estimate:
        assert own.term is not None
        if not all(call.keeps(own.condition, shape.condition) for call in self._calls):
            return self._unknown("the count has a condition that may fail in those calls")
        condition = fold.both(shape.condition, own.condition)
        facts = NOTHING.assume(condition)
        depth = _DEPTH.term + first
        if (
            found := self._at_depth(shape, self._with_items(simplify(own.term, facts)), depth, facts)
        ) is None:
            return self._unknown("the count depends on values that change from one call to the next")
        each, is_exact = found[0], found[1] and shape.is_tight and shape.is_full
        each = each if is_exact else fold.maximum(each, 0)  # it may stand for an activation that is not made
        count = shape.descent.steps_below_one(shape.measure) + 1 - first
        if (weight := self._activations(shape, first, facts)) is None:
            return self._unknown(_MANY_CALLS)
        each = simplify(each, facts.assume(fold.lt(_DEPTH.term, count))) * weight
        term = simplify(sum_below(each, _DEPTH, count, facts), facts)
        if shape.calls.parts:
            condition = fold.both(condition, fold.le(shape.measure, _DEEPEST_PRODUCT * shape.descent.step))
        reason = own.reason
        if reason is None and not is_exact:
            reason = f"each call that {self._name} makes of itself is counted as the largest that it can be"
        return Estimate(Kind.BOUND if reason else Kind.EXACT, term, condition, reason)

    def _activations(self, shape: _Shape, first: int, facts: Facts) -> Term | None:
        """Bound the activations that are `_DEPTH` calls below one at the depth `first`."""
        if (calls := shape.calls.value) is not None:
            return fold.power(calls, _DEPTH.term) if calls > 1 else ONE
        level = _LEVEL.term + first
        if (found := self._at_depth(shape, simplify(shape.calls, facts), level, facts)) is None:
            return None
        made = simplify(found[0], facts.assume(fold.gt(shape.descent.after(shape.measure, level))))
        if _LEVEL not in made.variables:
            return None
        return fold.power(2, fold.open_sum(fold.digits(made - 1, 2), _LEVEL, _DEPTH.term))

    def _with_items(self, own: Term) -> Term:
        """Write memory whose place differs between activations, such as `size[level]`, as items."""
        if self._analysis.hints.hides_ir:
            return own
        early = (v for v in self._symbols.in_order(own.variables) if self._symbols[v].block is None)
        moving = frozenset(v for v in early if not self._is_fixed(frozenset({v})))
        memory = EntryMemory(self._analysis.scev.evolution)
        items = memory.as_items(moving, self._analysis.flow.entry)(own)
        return own if memory.assumed else items

    def _at_depth(self, shape: _Shape, own: Term, depth: Term, facts: Facts) -> tuple[Term, bool] | None:
        """Bound `own` for every activation at a depth, and say whether the bound is its value."""
        variables = self._symbols.in_order(own.variables | shape.measure.variables)
        forms = {v: form for v in variables if (form := self._form(v, depth, shape.condition))}
        if own.variables <= forms.keys():
            return substitute(own, forms), True
        lost = [v for v in variables if v not in forms and abs(shape.measure.coefficient(v)) == 1]
        least = facts.range(shape.measure)[0]
        if not lost or least == -INFINITY:
            return None
        excess = _ABOVE.term + int(least) - shape.measure
        own = substitute(own, {lost[0]: lost[0].term + excess * shape.measure.coefficient(lost[0])})
        if not own.variables <= {_ABOVE, *forms}:
            return None
        rising = own if shape.is_tight else _rising(own)
        above = fold.maximum(shape.descent.after(shape.measure, depth) - int(least), 0)
        return None if rising is None else (substitute(rising, {**forms, _ABOVE: above}), shape.is_tight)

    def _form(self, variable: Var, depth: Term, condition: Cond) -> Term | None:
        """Return the variable's value at a depth, if every call changes it in the same simple way."""
        images = [call.image(variable) for call in self._calls]
        if not all(images) or (first := images[0]) is None:
            return None
        start, first = variable.term, simplify(first, self._calls[0].facts.assume(condition))
        steps = [(first, start + (first - start) * depth)] if self._is_step(first - start, variable) else []
        if (factor := first.coefficient(variable)) > 1:
            steps.append((start * factor, start * fold.power(factor, depth)))
        for descent in _divisions(start, [first], limit=INFINITY):
            steps.append((descent.after(start, ONE), descent.after(start, depth)))
        for once, form in steps:
            if self._all_pass(start, once, condition, exactly=True):
                return form
        return None

    def _is_step(self, step: Term, variable: Var) -> bool:
        return variable not in step.variables and self._is_fixed(step.variables)

    def _is_fixed(self, variables: frozenset[Var]) -> bool:
        return all(call.image(v) is v.term for v in self._symbols.in_order(variables) for call in self._calls)

    def _all_pass(self, term: Term, wanted: Term, condition: Cond, exactly: bool) -> bool:
        """Say whether `term` is `wanted`, or at most that, in each activation that this one calls."""
        for call in self._calls:
            if (passed := call.passed(term)) is None:
                return False
            goal = fold.both(fold.le(passed, wanted), fold.ge(passed, wanted) if exactly else TRUE)
            if not call.facts.assume(condition).proves(goal):
                return False
        return True

    # The shape of the tree of activations

    @cached_property
    def _shape(self) -> _Shape | str:
        """It is the shape, or why none was found."""
        runs = [call.runs for call in self._calls]
        if any(each.term is None or each.condition is not TRUE for each in runs):
            return "how often it does so is not known"
        made = total([each.term or ZERO for each in runs])
        are_many, are_certain = made.high > _MOST_CALLS, all(each.is_certain for each in runs)
        if are_many and not are_certain:
            return _MANY_CALLS
        for condition in self._conditions():
            measures = sorted(dict.fromkeys(self._measures(condition)), key=attrgetter("constant"))
            for measure in budget().first(measures, Breadth.FEW):  # n - 2 is tried before n
                if (descent := self._descent(measure, condition)) is None:
                    continue
                is_tight = self._all_pass(measure, descent.after(measure, ONE), condition, exactly=True)
                if are_many:
                    shape = _Shape(measure, descent, is_tight, calls=made, is_full=False, condition=condition)
                    return shape if is_tight and descent.step else _MANY_CALLS
                inside = NOTHING.assume(condition, fold.gt(measure))
                most = int(made.high)
                calls = next((b for b in range(1, most) if inside.proves(fold.le(made, b))), most)
                is_full = are_certain and inside.proves(fold.ge(made, calls))
                return _Shape(measure, descent, is_tight, Term(calls), is_full, condition)
        return "no argument is seen to count down or halve toward a test that ends the calls"

    def _conditions(self) -> Iterator[Cond]:
        """Yield no condition, and then the signs of what the guards test."""
        yield TRUE
        yield from self._signs(frozenset(v for fact in self._guards for v in fact.variables))

    def _signs(self, variables: frozenset[Var], given: Cond = TRUE) -> Iterator[Cond]:
        """Yield that those which the calls change are not negative, or are positive, if that lasts."""
        changing = [v for v in self._symbols.in_order(variables) if not self._is_fixed(frozenset({v}))]
        arguments = [v for v in changing if self._symbols[v].role is Role.ARGUMENT]
        guesses = product((0, 1), (changing, arguments))
        for signs in dict.fromkeys(fold.both(*[fold.ge(v.term, least) for v in vs]) for least, vs in guesses):
            if signs not in (TRUE, FALSE) and all(call.keeps(signs, given) for call in self._calls):
                yield signs

    @cached_property
    def _guards(self) -> list[Cond]:
        """These are the facts at the first call that speak only of what is known on entry."""
        facts = self._calls[0].facts.since(NOTHING, Breadth.FACTS)
        return [fact for fact in facts if all(self._symbols[v].block is None for v in fact.variables)]

    def _measures(self, condition: Cond) -> Iterator[Term]:
        """Yield terms that are at least 1 wherever a call is made."""
        given, at_calls = NOTHING.assume(condition), [call.facts.assume(condition) for call in self._calls]
        for guard in self._guards:
            # The others may give the sign that an unsigned test needs to be plain.
            others = given.assume(*(other for other in self._guards if other is not guard))
            tests = fold.conjuncts(fold.both(simplify(guard, given), simplify(guard, others)))
            for measure in chain.from_iterable(map(_as_measures, tests)):
                is_plain = measure.is_linear and abs(measure.constant) < USEFUL_LIMIT
                if is_plain and all(facts.proves(fold.gt(measure)) for facts in at_calls):
                    yield measure

    def _descent(self, measure: Term, condition: Cond) -> _Descent | None:
        """Return the fastest descent that every call keeps up with."""
        images = [(call.passed(measure), call.facts.assume(condition)) for call in self._calls]
        passed = [simplify(image, facts) for image, facts in images if image is not None]
        steps = [step for each in passed if (step := (measure - each).value) is not None and step > 0]
        subtractions = map(_Descent, dict.fromkeys([min(steps, default=1), 1]))
        for descent in (*_divisions(measure, passed, limit=0), *subtractions):
            if self._all_pass(measure, descent.after(measure, ONE), condition, exactly=False):
                return descent
        return None


def _as_measures(test: Cond) -> list[Term]:
    if isinstance(test, Ge):
        return [test.term + 1]
    return [test.term, -test.term] if isinstance(test, Ne) else []


def _divisions(start: Term, passed: Sequence[Term], limit: float) -> list[_Descent]:
    """Guess descents from the divisions in `passed`, with centres up to `limit`, the fastest first.

    For n, the centres -1, 0, 1 and 2 give (n - 1)/2, n/2, (n + 1)/2 and n/2 + 1.
    """
    quotients = [atom for each in passed for atom in atoms(each) if isinstance(atom, Floor)]
    divisors = {d for atom in quotients if (d := atom.divisor.value) is not None and 1 < d <= _MOST_CALLS}
    centres = [start.constant + shift for shift in (-1, 0, 1, 2) if start.constant + shift <= limit]
    return [_Descent(0, divisor, centre) for divisor in sorted(divisors, reverse=True) for centre in centres]


def _rising(own: Term) -> Term | None:
    """Return a bound on `own` that is never negative, and never falls as `_ABOVE` rises."""

    def most(term: Term) -> Term | None:
        found = greatest(term, _ABOVE, _TOP.term + 1, NOTHING)
        return found and substitute(found, {_TOP: _ABOVE.term})

    if (bound := most(own)) is None or (again := most(bound)) is None:
        return None
    return fold.maximum(bound, 0) if NOTHING.proves(fold.le(again, bound)) else None
