"""A `Span` is a range of the index. Tests that are affine in the index cut it into smaller ones."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tripcount.arith import fold
from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.rewrite import N, affine, atoms, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import (
    INFINITY,
    ZERO,
    Atom,
    Comparison,
    Cond,
    Extreme,
    Floor,
    Ge,
    Junction,
    Max,
    Node,
    Power,
    Select,
    Sum,
    Term,
    Var,
)


@dataclass(frozen=True)
class Span:
    """The values of `index` from `start` up to `stop`. Where `facts` hold, 0 <= start <= stop."""

    index: Var
    start: Term
    stop: Term
    members: tuple[Cond, ...]  # true of just those values, and easier to reason from than the limits
    facts: Facts  # never about the index

    @staticmethod
    def below(count: Term, facts: Facts, body: Term) -> Span:
        """Return range(count), with an index that occurs nowhere in `count`, `facts` or `body`."""
        used = {atom for node in (body, count) for atom in atoms(node)}
        candidates = (Var(f"#{k}", 0, INFINITY) for k in itertools.count())
        index = next(each for each in candidates if each not in used and not facts.mentioning(each))
        stop = simplify(fold.maximum(count, 0), facts)
        return Span(index, ZERO, stop, (unrounded(fold.lt(index.term, count), facts),), facts)

    @cached_property
    def inside(self) -> Facts:
        return self.facts.assume(*self.members)

    @cached_property
    def occupied(self) -> Cond:
        """This is the condition that the span is not empty."""
        return simplify(self.at(fold.both(*self.members), self.start), self.facts)

    def at(self, node: N, value: Term) -> N:
        return substitute(node, {self.index: value})

    def given(self, condition: Cond) -> Span:
        facts = self.facts.assume(condition)
        return Span(self.index, simplify(self.start, facts), simplify(self.stop, facts), self.members, facts)

    def decides(self, test: Cond) -> bool:
        return self.inside.proves(test) or self.inside.proves(~test)

    def without_last(self) -> Span:
        """Return the span less its last value. The result is valid only where this one is not empty."""
        ahead = tuple(self.at(member, self.index.term + 1) for member in self.members)
        return replace(self, stop=self.stop - 1, members=self.members + ahead)

    def line(self, term: Term) -> tuple[Term, Term, int] | None:
        """Return (offset, slope, sign of slope), if `term` is affine in the index and the sign is known."""
        if (found := affine(term, self.index)) is not None:
            for sign in (1, -1):
                if self.facts.proves(fold.gt(found[1] * sign)):
                    return *found, sign
        return None

    def cut(self, test: Ge) -> tuple[Span, Span] | None:
        """Split the span in two, so that `test` has one answer in each part."""
        if (line := self.line(test.term)) is None:
            return None
        offset, slope, sign = line
        if sign < 0:
            offset, slope = -1 - offset, -slope
        rising = test if sign > 0 else ~test
        middle = self._clamp(fold.ceiling(-offset, slope))
        before = replace(self, stop=middle, members=(*self.members, ~rising))
        return before, replace(self, start=middle, members=(*self.members, rising))

    def _clamp(self, value: Term) -> Term:
        stop = self.stop
        if isinstance(top := stop.atom, Max) and self.start in top.operands:
            stop = fold.maximum(*[operand for operand in top.operands if operand is not self.start])
        forms = (
            fold.maximum(self.start, fold.minimum(stop, value)),
            fold.minimum(self.stop, fold.maximum(self.start, value)),
        )
        return min((simplify(form, self.facts) for form in forms), key=lambda form: form.size)


def unrounded(condition: Cond, facts: Facts) -> Cond:
    """Return the equivalent of `condition` without a lone Max, Min or Floor at the top of an inequality."""
    if not isinstance(condition, Ge) or condition.size > 60:
        return condition
    inner = [(atom, factor) for atom, factor in condition.term.parts if isinstance(atom, Extreme | Floor)]
    if len(inner) != 1:
        return condition
    atom, factor = inner[0]
    if isinstance(atom, Extreme):
        rest = condition.term - atom.term * factor
        join = fold.either if factor * atom.sign > 0 else fold.both
        return join(*[unrounded(fold.ge(rest + arm * factor), facts) for arm in atom.operands])
    cleared = _cleared(condition.term, atom, facts) if abs(factor) == 1 else None
    return condition if cleared is None else unrounded(fold.ge(cleared), facts)


def _cleared(term: Term, atom: Floor, facts: Facts) -> Term | None:
    """Return a term without `atom` that is negative just where `term` is.

    For a positive d, x // d >= c just when x >= c*d.
    """
    if not facts.proves(fold.gt(atom.divisor)):
        return None
    factor = term.coefficient(atom)
    rest = fold.floor(term - atom.term * factor, abs(factor))
    if factor > 0:
        return atom.dividend + rest * atom.divisor
    return (rest + 1) * atom.divisor - 1 - atom.dividend


def varying(node: Node, index: Var) -> Iterator[Atom]:
    """Yield the atoms that change with `index`, outermost first. The bodies of sums are not searched."""
    seen: set[Node] = set()
    waiting = [node]
    for current in waiting:
        if index in current.variables and current not in seen:
            seen.add(current)
            if isinstance(current, Atom):
                yield current
            waiting += (current.count,) if isinstance(current, Sum) else current.children


def tests(body: Term, span: Span) -> list[Cond]:
    """Return tests that may settle a choice in `body`. Splitting on any test is sound, even if useless."""
    index, found = span.index, list[Cond]()
    for atom in varying(body, index):
        if isinstance(atom, Select):
            found += _leaves(atom.condition, span)
        elif isinstance(atom, Power):
            found += _leaves(fold.ge(atom.operand), span)
        elif isinstance(atom, Extreme):
            arms = [arm for arm in atom.operands if index in arm.variables]
            if fixed := tuple(arm for arm in atom.operands if index not in arm.variables):
                arms.append(fold.maximum(*fixed) if atom.sign > 0 else fold.minimum(*fixed))
            for place, arm in enumerate(arms):
                for other in arms[:place]:  # a tie may go either way
                    found += _leaves(fold.ge(arm, other), span) + _leaves(fold.gt(arm, other), span)
    return [test for test in dict.fromkeys(found) if test.variables]


def _leaves(condition: Cond, span: Span) -> list[Cond]:
    if span.index not in condition.variables:
        return [condition]
    if isinstance(condition, Junction):
        fixed = fold.junction(
            type(condition), [c for c in condition.operands if span.index not in c.variables]
        )
        moving = [c for c in condition.operands if span.index in c.variables]
        return [fixed, *(leaf for operand in moving for leaf in _leaves(operand, span))]
    assert isinstance(condition, Comparison)
    if not isinstance(condition, Ge) and affine(condition.term, span.index) is not None:
        return [condition]
    sides = [condition.term] if isinstance(condition, Ge) else [condition.term, condition.term - 1]
    return [fold.ge(arm) for side in sides for arm in _arms(side, span)]


def _arms(term: Term, span: Span) -> list[Term]:
    """Return terms whose signs together decide the sign of `term`, once the tests inside it are decided."""
    found, waiting = [], [term]
    for current in waiting:
        moving = [atom for atom, _ in current.parts if span.index in atom.variables]
        atom = next((atom for atom in moving if isinstance(atom, Extreme | Select | Floor)), None)
        if atom is None or not budget().allows(len(waiting), Breadth.MANY):
            found.append(current)
        elif not isinstance(atom, Floor):
            factor = current.coefficient(atom)
            waiting += [
                current + (arm - atom.term) * factor for arm in atom.children if isinstance(arm, Term)
            ]
        elif (cleared := _cleared(current, atom, span.facts)) is not None:
            waiting.append(cleared)
    return found


def with_known_quotients(term: Term, facts: Facts) -> Term:
    """Fold quotients such as -1 // d and d // d in `term`, which the ends of ranges leave behind."""
    known: dict[Atom, Term] = {}
    for atom in atoms(term):
        if (
            isinstance(atom, Floor)
            and atom.divisor.parts
            and atom.dividend.variables <= atom.divisor.variables
        ):
            for value in (-1, 0, 1):
                if facts.proves(fold.within(atom.dividend - atom.divisor * value, 0, atom.divisor - 1)):
                    known[atom] = Term(value)
    return substitute(term, known) if known else term


def or_zero(condition: Cond, value: Term, facts: Facts) -> Term:
    """Return `value` where `condition` holds and 0 elsewhere, by way of a Max if that is as short."""
    plain = fold.select(condition, value, 0)
    if not isinstance(condition, Ge):
        return plain
    gap = condition.term + 1
    for atom, factor in gap.parts:
        if abs(factor) == 1 and isinstance(atom, Var):
            edge = atom.term - gap * factor  # the value of the atom at which the condition first fails
            if with_known_quotients(simplify(substitute(value, {atom: edge}), facts), facts) is ZERO:
                clamped = substitute(value, {atom: edge + fold.maximum(gap, 0) * factor})
                if clamped.size <= plain.size + 4 and atom.low <= edge.low and edge.high <= atom.high:
                    return clamped
                if (ratio := _multiple(value, gap, atom)) is not None:
                    return ratio * fold.maximum(gap, 0)
    return plain


def _multiple(value: Term, unit: Term, variable: Var) -> Term | None:
    """Return the r with value = r*unit, where `unit` has `variable` with a coefficient of 1 or -1."""
    line = affine(value, variable)
    if line is None:
        return None
    ratio = line[1] * unit.coefficient(variable)
    return ratio if ratio * unit is value else None
