"""This bounds a loop in which one value decides all that follows, by how many values that one can take.

    for (j = perm[i]; j != i; j = perm[j])          at most as many back edges as `perm` has items

Call that value the key. If two back edges had the same key, the loop would repeat what lies between them for
good. So the bound holds only for a visit that does end, and by an exit that the key decides too.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tripcount.arith.budget import PER_PROMISING_TASK, Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import USEFUL_LIMIT, for_small_inputs
from tripcount.arith.facts import Facts
from tripcount.arith.fold import ge, maximum
from tripcount.arith.rewrite import atoms, literals, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, TRUE, ZERO, Atom, BitAnd, Ge, Mod, Node, Select, Term, Var, total
from tripcount.cfg.flow import Edge
from tripcount.scev.bounds.objects import offset_limits
from tripcount.scev.bounds.ranking import MaxCount
from tripcount.scev.bounds.state import State
from tripcount.scev.exit_limits import ExitLimits
from tripcount.scev.recurrence import Recurrence
from tripcount.scev.symbols import Role


def orbit_bound(exits: ExitLimits, edges: Sequence[Edge]) -> MaxCount | None:
    """Bound the back edges of a visit that ends by one of `edges`."""
    evolution, loop = exits.evolution, exits.loop
    # An overlap check covers the iterations up to a bound. Here a later one could be what ends the loop.
    if evolution.values.contents.nest is not None or not budget().allows(len(edges), Breadth.FEW):
        return None
    tests = [test for edge in edges if (test := exits.test(edge)) is not None]
    if len(tests) < len(edges) or (inputs := _inputs_of(exits, tests)) is None:
        return None
    with budget().thoroughly(PER_PROMISING_TASK):
        repeats = evolution.guards.on_backedge(loop).assume(*offset_limits(exits))
        tested = evolution.guards.branched_on(loop.header)
        state = State(inputs.steps, exits.index, exits.varying, repeats, tested)
        found = list(_Orbit(state, inputs.addresses, evolution.guards.on_entry(loop)).bounds())
    return min(found, key=lambda b: (b.condition is not TRUE, for_small_inputs(b.term)), default=None)


@dataclass(frozen=True, slots=True)
class _Inputs:
    steps: list[Recurrence]
    addresses: dict[Var, Term]  # of what is loaded from memory that the loop does not write


def _inputs_of(exits: ExitLimits, tests: Sequence[Node]) -> _Inputs | None:
    """Return what `tests` come from in any iteration, or None if the index or other data has a part in it."""
    evolution, work = exits.evolution, budget()
    found, pending, seen = _Inputs([], {}), list(tests), set[Var]()
    for node in pending:
        if not work.fits(node, Size.CONDITION) or not work.allows(len(seen), Breadth.SEVERAL):
            return None
        for variable in (each for each in exits.varying(node) if each not in seen):
            seen.add(variable)
            origin = evolution.symbols[variable]
            if (step := exits.recurrence(variable)) is not None:
                found.steps.append(step)
                pending.append(step.successor.term)
            elif origin.role is Role.MEMORY and origin.address is not None:
                found.addresses[variable] = evolution.close(origin.address, exits.loop.header)
                pending.append(found.addresses[variable])
            else:
                return None
    contents = evolution.values.contents  # by now it has seen every load of these places
    return (
        found if found.steps and all(contents.is_unwritten(v, exits.loop) for v in found.addresses) else None
    )


class _Orbit:
    def __init__(self, state: State, addresses: Mapping[Var, Term], entry: Facts) -> None:
        self._state, self._entry, self._repeats = state, entry, state.repeats
        self._addresses = {each: simplify(address, state.repeats) for each, address in addresses.items()}
        self._successors = [step.successor.term for step in state.steps]

    def bounds(self) -> Iterator[MaxCount]:
        """Yield the number of values that each key can have on a back edge, unless only a type limits it."""
        for key in budget().first(list(dict.fromkeys(self._keys())), Breadth.SEVERAL):
            if (high := self._limit(key)) is not None and (below := self._limit(-key)) is not None:
                sizes = [(maximum(high + below + 1, 0), TRUE)]
            else:
                masks = key.atom.children if isinstance(key.atom, BitAnd) else ()
                sizes = [(mask + 1, ge(mask)) for mask in masks if self._state.is_invariant(mask)]
            for size, condition in sizes:
                if for_small_inputs(size := simplify(size, self._entry)) < USEFUL_LIMIT:
                    yield MaxCount(size, condition, FALSE, "a value that cannot repeat before the loop ends")

    def _keys(self) -> Iterator[Term]:
        """Yield the terms that the next values of all the variables are functions of."""
        steps = self._state.steps
        parts = [atom for term in (*self._successors, *self._addresses.values()) for atom in atoms(term)]
        for atom in sorted(dict.fromkeys(parts), key=lambda atom: -atom.size):
            if not self._state.is_invariant(atom) and all(self._follows(s, atom) for s in self._successors):
                yield atom.term
        if len(steps) == 1:
            yield from (steps[0].successor.signed, steps[0].successor.unsigned, steps[0].current.unsigned)

    def _follows(self, node: Node, key: Atom) -> bool:
        """Say whether `node` is a function of `key` and of invariants."""
        if node is key or self._state.is_invariant(node):
            return True
        if isinstance(node, Var):
            return node in self._addresses and self._follows(self._addresses[node], key)
        return all(self._follows(child, key) for child in node.children)

    def _limit(self, value: Term) -> Term | None:
        """Return an invariant that `value` exceeds on no back edge."""
        state, repeats = self._state, self._repeats
        proved = [guess for guess in self._guesses(value) if repeats.proves(ge(guess, value))]
        if proved:
            return min(proved, key=for_small_inputs)
        if len(state.steps) != 1 or value.size > 2 or not state.determines(value):
            return None
        after, first = state.following(value), state.first(value)
        for guess in (maximum(first, each) for each in self._guesses(after)):  # by induction
            if repeats.assume(ge(guess, value)).proves(ge(guess, after)):
                return guess
        return None

    def _guesses(self, value: Term) -> list[Term]:
        """Return the invariants that `value` and the loop's tests suggest as its limit."""
        is_invariant = self._state.is_invariant
        found = [ZERO, *([Term(int(value.high))] if abs(value.high) < USEFUL_LIMIT else [])]
        tests = [test for fact in self._repeats.since(self._entry, Breadth.FACTS) for test in literals(fact)]
        for atom in atoms(value):
            if isinstance(atom, Mod):
                found.append(atom.divisor - 1)
            elif isinstance(atom, BitAnd):
                found += [atom.left, atom.right]
            elif isinstance(atom, Select):
                tests += literals(atom.condition)
        for test in (each for each in tests if isinstance(each, Ge) and not is_invariant(each)):
            fixed = total(a.term * f for a, f in test.term.parts if is_invariant(a)) + test.term.constant
            found += [fixed, fixed + 1]
            if len(parts := (test.term - fixed).parts) == 1 and abs(sign := parts[0][1]) == 1:
                sides = (-fixed * sign, (-fixed - 1) * sign)  # of where the test changes its answer
                found += [substitute(value, {parts[0][0]: side}) for side in sides]
        useful = [each for each in found if is_invariant(each) and abs(each.constant) < USEFUL_LIMIT]
        return list(budget().first(list(dict.fromkeys(useful)), Breadth.MANY))
