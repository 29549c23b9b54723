"""This module decides whether conditions can hold together, within a budget of steps.

Every atom is an unknown of a linear system, which starts with the goal alone. The search finds a
point of the system, looks for something that the point violates (a given condition, an atom's meaning,
a far-away bound), adds that or splits on it, and repeats. Most questions are settled before
most of what is known is looked at.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tripcount.arith import linear
from tripcount.arith.axioms import axioms, between_products
from tripcount.arith.budget import PER_PROOF, Size
from tripcount.arith.context import budget
from tripcount.arith.fold import gt, lt
from tripcount.arith.interpret import Model
from tripcount.arith.linear import Contradiction, Row
from tripcount.arith.terms import And, Atom, Comparison, Cond, Eq, Ge, Ne, Or, Product, Var, by_key

_MOST_PAIRED_PRODUCTS = 5
_FAR = 1 << 30  # a row with a number this large rarely matters, so it waits until it is violated


def _is_near(condition: Cond) -> bool:
    """Say whether `condition` is a plain row that is worth having before it is violated."""
    if not isinstance(condition, Ge | Eq):
        return False
    return abs(condition.term.constant) < _FAR


@dataclass(slots=True)
class _State:
    """The constraints that one branch of the search has assumed."""

    zero: list[Row] = field(default_factory=list)
    not_negative: list[Row] = field(default_factory=list)
    waiting: list[tuple[Cond, int]] = field(default_factory=list)
    columns: dict[Atom, int] = field(default_factory=dict)
    unopened: list[Atom] = field(default_factory=list)  # columns whose axioms have not been needed

    def copy(self) -> _State:
        return _State(
            self.zero.copy(),
            self.not_negative.copy(),
            self.waiting.copy(),
            self.columns.copy(),
            self.unopened.copy(),
        )

    def take(self, condition: Cond, blame: int) -> None:
        kind = type(condition)
        if kind is Ge or kind is Eq:
            term = condition.term  # type: ignore[attr-defined]
            parts = tuple([(self._column(atom), factor) for atom, factor in term.parts])
            (self.zero if kind is Eq else self.not_negative).append((parts, term.constant, blame))
        elif isinstance(condition, And):
            for operand in condition.operands:
                self.take(operand, blame)
        else:
            self.waiting.append((condition, blame))

    def _column(self, atom: Atom) -> int:
        if (column := self.columns.get(atom)) is not None:
            return column
        column = self.columns[atom] = len(self.columns)
        if -_FAR < atom.low < _FAR:
            self.not_negative.append((((column, 1),), -int(atom.low), 0))
        if -_FAR < atom.high < _FAR:
            self.not_negative.append((((column, -1),), int(atom.high), 0))
        if type(atom) is not Var:
            self.unopened.append(atom)
        return column

    def enforce_ranges(self, values: dict[Atom, int]) -> bool:
        """Add the far bounds that the point is outside. Say whether there were any."""
        before = len(self.not_negative)
        for atom, value in values.items():
            if value < atom.low:
                self.not_negative.append((((self.columns[atom], 1),), -int(atom.low), 0))
            elif value > atom.high:
                self.not_negative.append((((self.columns[atom], -1),), int(atom.high), 0))
        return len(self.not_negative) > before

    def enforce_rows(self, model: Model) -> tuple[bool, list[tuple[Cond, int]]]:
        """Add the violated rows. Say whether there were any, and which choices are violated."""
        waiting, self.waiting = self.waiting, []
        changed, choices = False, []
        for entry in waiting:
            if model.holds(entry[0]):
                self.waiting.append(entry)
            elif type(entry[0]) is Or or type(entry[0]) is Ne:
                self.waiting.append(entry)
                choices.append(entry)
            else:
                self.take(*entry)
                changed = True
        return changed, choices

    def open_atoms(self, model: Model) -> bool:
        """Bring in the axioms of atoms whose value is not what their operands make it."""
        wrong = [atom for atom in self.unopened if not model.is_consistent(atom)]
        for atom in wrong:
            self.unopened.remove(atom)
            for axiom in axioms(atom):
                if _is_near(axiom):
                    self.take(axiom, 0)
                else:
                    self.waiting.append((axiom, 0))
            if isinstance(atom, Product):
                others = [other for other in self.columns if isinstance(other, Product) and other is not atom]
                for other in others[:_MOST_PAIRED_PRODUCTS]:
                    self.waiting += [
                        (axiom, 0) for axiom in between_products(*sorted((other, atom), key=by_key))
                    ]
        return bool(wrong)


class _Search:
    def __init__(self, conditions: Sequence[Cond], steps: int) -> None:
        self._conditions, self.steps = conditions, steps

    def run(self, state: _State, level: int) -> Model | Contradiction | None:
        while self.steps > 0:
            self.steps -= 2 + len(state.zero) + len(state.not_negative)
            point = linear.solve(tuple(state.zero), tuple(state.not_negative))
            if not isinstance(point, dict):
                return point
            values = {atom: point.get(column, 0) for atom, column in state.columns.items()}
            if state.enforce_ranges(values):
                continue
            model = Model(values)
            if state.unopened or len(state.waiting) > len(self._conditions):
                real = model.of_inputs()
                if real.satisfies(self._conditions) and real.is_true:
                    return real
            changed, choices = state.enforce_rows(model)
            if changed or state.open_atoms(model):
                continue
            if not choices:
                return model
            state.waiting.remove(choices[0])
            return self._split(state, *choices[0], level)
        return None

    def _split(self, state: _State, condition: Cond, blame: int, level: int) -> Model | Contradiction | None:
        decision = 1 << level
        for case in _cases(condition):
            branch = state.copy()
            branch.take(case, decision)
            result = self.run(branch, level + 1)
            if not isinstance(result, Contradiction) or not result.blame & decision:
                return result  # a point, no verdict, or a contradiction that the other cases share
            blame |= result.blame & ~decision
        return Contradiction(blame)


def _cases(condition: Cond) -> Sequence[Cond]:
    if isinstance(condition, Ne):
        return gt(condition.term), lt(condition.term)
    assert isinstance(condition, Or)
    return sorted(condition.operands, key=lambda case: not isinstance(case, Comparison))


def search(goal: Cond, given: Iterable[Cond] = (), steps: int | None = None) -> Model | Contradiction | None:
    """Return a point where `goal` and `given` seem to hold, a contradiction, or None if steps run out."""
    state, given = _State(), list(given)
    state.take(goal, 0)
    state.waiting += [(condition, 0) for condition in given]
    work, size = budget(), goal.size + sum([condition.size for condition in given])
    # Among large conditions a proof is short or hopeless.
    offered = work.share(PER_PROOF) if steps is None else steps
    if 2 * size >= Size.QUESTION:
        offered = min(offered, work.limit(PER_PROOF // 2))
    searching = _Search([goal, *given], offered)
    result = searching.run(state, 0)
    work.spend(offered - searching.steps + size // 4)
    return result


def find_point(conditions: Sequence[Cond]) -> dict[Var, int] | None:
    """Return values under which all the conditions truly hold, if some are found."""
    found = search(And(tuple(conditions)))
    if not isinstance(found, Model):
        return None
    model = found.of_inputs()
    variables = sorted(frozenset[Var]().union(*[c.variables for c in conditions]), key=by_key)
    point = {variable: model.value(variable.term) for variable in variables}
    return point if all(map(model.holds, conditions)) and model.is_true else None
