"""This module writes values as functions of the loop indices.

To *close* an expression is to replace each variable that a loop carries by its closed form, and the
index of each loop that has ended by that loop's backedge-taken count. This class never asks for either
a fact or a count. It is told them as loops are entered and finished, and uses what it has been told.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import TypeAlias

from tripcount.arith.budget import Size
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.rewrite import N, Substitution, atoms
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import Atom, Comparison, Cond, Mod, Node, Product, Term, TooLargeError, Var, by_key
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.ir.model import Value
from tripcount.scev.bits import Bits
from tripcount.scev.cofactors import by_phase
from tripcount.scev.copies import rotation, sources
from tripcount.scev.recurrence import (
    ClosedForm,
    Recurrence,
    assignment,
    clamped_form,
    closed_form,
    rotated_form,
)
from tripcount.scev.symbols import Role
from tripcount.scev.values import Values

# Exact counts that need no condition, each for a visit that ends by any one of some exits.
FinalCounts: TypeAlias = Mapping[frozenset[Edge], Term]
_HIGHEST_DEGREE = 3  # of a product in a large expression


class ClosedForms:
    def __init__(self, values: Values, outside: ClosedForms | None = None) -> None:
        """`outside` answers for the loops that this object is never told of."""
        self.values, self._outside = values, outside
        self._flow, self._symbols, self._paths = values.flow, values.symbols, values.paths
        self._read: defaultdict[NaturalLoop, set[Var]] = outside._read if outside else defaultdict(set)
        self._entry_facts: dict[NaturalLoop, Facts] = {}
        self._counts: dict[NaturalLoop, FinalCounts] = {}
        self._starts: dict[tuple[Bits, Facts], Bits] = {}  # as the facts on entry simplify them
        self._forms: defaultdict[NaturalLoop, dict[Var, ClosedForm | None]] = defaultdict(dict)

    # What the solver has found

    def enter(self, loop: NaturalLoop, facts: Facts) -> None:
        """Begin `loop`, or begin it again, with the `facts` that hold whenever it is entered."""
        self._entry_facts[loop] = facts
        self._forms.pop(loop, None)

    def finish(self, loop: NaturalLoop, counts: FinalCounts) -> None:
        self._counts[loop] = counts

    def retry(self, loop: NaturalLoop) -> bool:
        """Look again at the loop's variables that have no closed form. Say whether one has gained it."""
        forms = self._forms[loop]
        unsolved = [variable for variable, form in forms.items() if form is None]
        for variable in unsolved:
            del forms[variable]
        found = [self.form(variable) for variable in unsolved]
        return any(found)

    def knows(self, loop: NaturalLoop) -> bool:
        return loop in self._entry_facts

    def read_afterwards(self, loop: NaturalLoop) -> list[Var]:
        """Return the variables of `loop` that have a closed form and whose exit value has been used."""
        return list(self._read[loop])

    # Closing

    def value_at(self, value: Value, block: str) -> Bits:
        """Return the integer or pointer `value` as `block` sees it."""
        return self.close_bits(self.values(value), block)

    def close_bits(self, value: Bits, block: str) -> Bits:
        return value.map(lambda term: self.close(term, block))

    def close(self, node: N, block: str) -> N:
        """Return `node` as `block` sees it, with every known closed form and count substituted."""
        closed = node
        try:
            while (substituted := self._substituted(closed, block)) is not None:
                closed, before = substituted, closed
                if not budget().fits(closed, Size.COUNT):
                    return before
        except TooLargeError:
            return node
        is_steep = closed.size > Size.CONDITION and any(
            len(atom.factors) > _HIGHEST_DEGREE for atom in atoms(closed)
        )
        return node if is_steep else closed

    def _substituted(self, node: N, block: str) -> N | None:
        """Make one round of the substitutions that close `node`, or return None if there are none."""
        replacements: dict[Atom, Term] = {}
        phases: dict[Mod, None] = {}
        tests: dict[Cond, Cond] = {}
        for variable in self._symbols.closable(node):
            origin = self._symbols[variable]
            assert origin.loop is not None
            has_ended = block not in origin.loop.blocks
            if origin.role is Role.CARRIED and (form := self.form(variable)) is not None:
                replacements |= assignment(variable, form.value)
                tests |= form.tests
                phases |= dict.fromkeys([form.phase] if form.phase else [])
                if has_ended:
                    self._read[origin.loop].add(variable)
            elif origin.role is Role.INDEX and has_ended:
                count = self._final_count(origin.loop, block)
                replacements |= {} if count is None else {variable: count}
        if not replacements or not budget().allows(_monomials(node, replacements), Size.VALUE):
            return None
        node = Substitution(replacements, tests)(node)
        for phase in phases:
            node = by_phase(node, phase)
        return node

    def _final_count(self, loop: NaturalLoop, block: str) -> Term | None:
        """Return the backedge-taken count of `loop` in a run that has gone from it to `block`."""
        if self._outside is not None and not self.knows(loop):
            return self._outside._final_count(loop, block)
        if not (counts := self._counts.get(loop)):
            return None
        taken = self._paths.exits_toward(loop, block)
        covering = [edges for edges in counts if edges.issuperset(taken)]
        return counts[min(covering, key=len)] if covering and taken else None

    # Closed forms

    def form(self, variable: Var) -> ClosedForm | None:
        """Return the carried `variable` in iteration k, in terms of k and of loop-invariant values."""
        loop = self._loop_of(variable)
        if not self.knows(loop):
            return self._outside.form(variable) if self._outside else None
        if variable not in self._forms[loop]:
            self._solve_with_dependencies(variable)
        return self._forms[loop][variable]

    def _loop_of(self, variable: Var) -> NaturalLoop:
        loop = self._symbols[variable].loop
        assert loop is not None
        return loop

    def _solve_with_dependencies(self, variable: Var) -> None:
        """Solve `variable` after those it uses. It has no form while on the stack, which cuts cycles."""
        stack: list[tuple[Var, list[Var]]] = []

        def push(new: Var) -> None:
            self._forms[self._loop_of(new)][new] = None
            if (successor := self._successor(new)) is None:
                return
            inputs = [self.values.start(each).term for each in rotation(self.values, new)]
            inputs += sources(self.values, new)
            if not self._symbols.has_data(successor.term, self._loop_of(new)):
                inputs += [successor.term, self.values.start(new).term]
            if inputs:
                used = frozenset[Var]().union(*[term.variables for term in inputs])
                stack.append((new, [v for v in sorted(used, key=by_key) if self._is_carried(v)]))

        push(variable)
        while stack:
            current, waiting = stack[-1]
            if not waiting:
                stack.pop()
                self._forms[self._loop_of(current)][current] = self._solve(current)
            elif self.knows(loop := self._loop_of(other := waiting.pop())) and other not in self._forms[loop]:
                push(other)

    def _is_carried(self, variable: Var) -> bool:
        return self._symbols[variable].role is Role.CARRIED

    def _successor(self, variable: Var) -> Bits | None:
        return self.values.successor(variable) if variable in self.values.carried else None

    def _next(self, variable: Var) -> Bits | None:
        """Return the closed value of `variable` in the next iteration."""
        if (successor := self._successor(variable)) is None:
            return None
        loop = self._loop_of(variable)
        edges = self._paths.repeating(loop.header)
        latch = edges[0][0] if len(edges) == 1 and self._flow.loop_of[edges[0][0]] is loop else loop.header
        return self.close_bits(successor, latch)

    def recurrence(self, variable: Var) -> Recurrence | None:
        """Return the first and next values of the carried `variable`, with all else in closed form."""
        successor = self._next(variable)
        return None if successor is None else Recurrence(variable, self._start(variable), successor)

    def _start(self, variable: Var) -> Bits:
        loop = self._loop_of(variable)
        start = self.close_bits(self.values.start(variable), loop.header)
        if start.term.size <= 3 or not self.knows(loop):
            return start
        facts = self._entry_facts[loop]
        if (start, facts) not in self._starts:
            with budget().searching(start.term.size <= Size.BRIEF and budget().is_ample):
                self._starts[start, facts] = start.map(lambda term: simplify(term, facts))
        return self._starts[start, facts]

    def _solve(self, variable: Var) -> ClosedForm | None:
        loop = self._loop_of(variable)
        if cycle := rotation(self.values, variable):
            return rotated_form([self._start(each) for each in cycle], self._symbols.index(loop))
        if len({self.close(term, loop.header) for term in sources(self.values, variable)}) == 1:
            # A copy may be of a twin that lacks the first value's flags.
            return ClosedForm(self._start(variable).without_promises())
        if (successor := self._next(variable)) is None or not self._depends_on_itself_alone(
            variable, successor, loop
        ):
            return None
        return self._by_rules(Recurrence(variable, self._start(variable), successor), loop)

    def _depends_on_itself_alone(self, variable: Var, successor: Bits, loop: NaturalLoop) -> bool:
        return {variable, self._symbols.index(loop)}.issuperset(self._symbols.varying(successor.term, loop))

    def _by_rules(self, recurrence: Recurrence, loop: NaturalLoop) -> ClosedForm | None:
        index = self._symbols.index(loop)

        def is_fixed(node: Node) -> bool:
            return all(other is index for other in self._symbols.varying(node, loop))

        try:
            form = closed_form(recurrence, index, is_fixed)
        except TooLargeError:
            return None
        return form if form is not None and budget().fits(form.value.term, Size.COUNT) else None

    # With facts

    def is_hopeful(self, variable: Var) -> bool:
        """Say whether facts might give `variable` a closed form.

        They can settle a select or a wrap in its recurrence, but cannot help if it adds data or squares.
        """
        loop, symbols = self._loop_of(variable), self._symbols
        if (successor := self._next(variable)) is None or not budget().fits(successor.term, Size.CONDITION):
            return False
        parts = [atom for atom, _ in successor.term.parts]
        if any(
            len(symbols.varying(atom, loop)) > 1 or atom.factors.count(variable) > 1
            for atom in parts
            if isinstance(atom, Product)
        ) or any(symbols.has_data(atom, loop) for atom in parts if isinstance(atom, Var)):
            return False
        return any(
            not isinstance(atom, Var) or (atom is not variable and not symbols.varies(atom, loop))
            for atom in parts
        )

    def refine(self, variable: Var, repeats: Facts) -> bool:
        """Seek a closed form for `variable` given the back-edge facts `repeats`. Say whether one is found."""
        loop, successor = self._loop_of(variable), self._next(variable)
        assert successor is not None
        first = Recurrence(variable, self.values.start(variable), successor)
        with budget().searching(not self._symbols.has_data(successor.term, loop)):
            successor = first.simplified(repeats).successor
            if not self._depends_on_itself_alone(variable, successor, loop):
                return False
            plainer = Recurrence(variable, self._start(variable), successor)
            form = self._by_rules(plainer, loop) or self._clamped(plainer, loop, repeats)
        self._forms[loop][variable] = form
        return form is not None

    def _clamped(self, recurrence: Recurrence, loop: NaturalLoop, facts: Facts) -> ClosedForm | None:
        def is_constant(term: Term) -> bool:
            return not self._symbols.varying(term, loop)

        for stay in reversed(facts.mentioning(recurrence.variable)):
            if not isinstance(stay, Comparison) or self._symbols.varying(stay, loop) != [recurrence.variable]:
                continue
            if form := clamped_form(recurrence, self._symbols.index(loop), stay, facts, is_constant):
                return form
        return None


def _monomials(node: Node, replacements: Mapping[Atom, Term]) -> int:
    """Return about how many monomials it would make to multiply out the node's products."""
    products = [atom for atom in atoms(node) if isinstance(atom, Product)] if node.depth > 1 else []
    if not products:
        return 0
    widths = {atom: len(term.parts) + 1 for atom, term in replacements.items()}
    return sum(math.prod(widths.get(factor, 1) for factor in each.operands) - 1 for each in products)
