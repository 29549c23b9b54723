"""This bounds a loop whose index goes round a ring of n places, one at a time, until it meets a target.

    for (i = head; i != tail; i = (i + 1) % n)          at most (tail - head) mod n back edges

However the step is spelled, it is shown to do this for every index in the ring. The condition is that the
start and the target are both in the ring.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

from tripcount.arith.facts import Facts
from tripcount.arith.fold import bit_and, both, conjuncts, eq, ge, le, maximum, mod, within
from tripcount.arith.rewrite import atoms, literals, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, TRUE, BitAnd, Cond, Extreme, Mod, Ne, Select, Term, total
from tripcount.scev import bits
from tripcount.scev.bounds.ranking import MaxCount
from tripcount.scev.bounds.state import State
from tripcount.scev.recurrence import Recurrence, assignment


def ring_bounds(state: State, stays: Sequence[Cond], entry: Facts) -> Iterator[MaxCount]:
    """`stays` are the loop's negated exit tests, and `entry` holds throughout."""
    tests = [part for stay in stays for part in conjuncts(stay) if isinstance(part, Ne)]
    for step, test in product(state.steps, tests):
        if (met := _target(state, step, test)) is None:
            continue
        target, can_be_met, tested_after = met
        for size, signed, after, needs in _rings(state, step):
            start, end = step.start.read(signed), target.read(signed)
            inside = both(needs, can_be_met, within(start, 0, size - 1), within(end, 0, size - 1))
            # A step back is often written (i + n - 1) % n, whose sum must not wrap.
            for condition in (inside, both(inside, le(size * 2, bits.limits(step.start.width, signed)[1]))):
                if (condition := simplify(condition, entry)) is FALSE:
                    break
                if direction := _direction(step, signed, after, size, entry.assume(condition)):
                    distance = (end - start) * direction - int(tested_after)
                    steps = maximum(size - 1, 0) if distance.value == -1 else mod(distance, size)
                    witness = FALSE if tested_after else test
                    yield MaxCount(steps, condition, witness, "an index that goes round a ring")
                    break


def _target(state: State, step: Recurrence, test: Ne) -> tuple[bits.Bits, Cond, bool] | None:
    """Return the invariant that `test` compares the index with, and the condition that it fits its type.

    The third result says whether the test is of the index after the step.
    """
    width = step.start.width
    for tested_after, signed, sign in product((False, True), (True, False), (1, -1)):
        target = (step.successor if tested_after else step.current).read(signed) - test.term * sign
        if state.is_invariant(target):
            fits = within(target, *bits.limits(width, signed))
            return bits.from_reading(width, target, signed), fits, tested_after
    return None


def _rings(state: State, step: Recurrence) -> Iterator[tuple[Term, bool, Term, Cond]]:
    """Guess sizes. Yield each with a signedness that it fits, the next index, and a condition for that."""
    width, guesses = step.start.width, dict[Term, BitAnd | None]()
    for atom in atoms(step.successor.term):
        if state.is_invariant(atom):
            continue
        if isinstance(atom, Mod) and atom.divisor.value != 1 << width:
            divisor = atom.divisor.atom  # that of a signed remainder is Max(n, -n)
            sizes = divisor.operands if isinstance(divisor, Extreme) else ()
            guesses |= dict.fromkeys([*(n for n in sizes if n.parts and n.parts[0][1] > 0), atom.divisor])
        elif isinstance(atom, BitAnd):
            guesses |= {mask + 1: atom for mask in (atom.left, atom.right)}
        elif isinstance(atom, Select):
            for test in literals(atom.condition):
                fixed = total(a.term for a, _ in test.term.parts if state.is_invariant(a))
                guesses |= dict.fromkeys((fixed, fixed + 1) if fixed.parts else ())
    for size, masked in guesses.items():
        if not state.is_invariant(size):
            continue
        signed = size.high <= 1 << width - 1
        after, needs = step.successor.read(signed), le(size, 1 << width)
        if masked is not None:
            index = masked.left + masked.right - (size - 1)
            after = substitute(after, {masked: mod(index, size)})
            needs = both(needs, eq(bit_and(size, size - 1)))
        yield size, signed, after, needs


def _direction(step: Recurrence, signed: bool, after: Term, size: Term, facts: Facts) -> int | None:
    """Return 1 or -1 if `after` is the next or the previous place of the ring, for every index in it."""
    x = step.current.read(signed)

    def is_so(term: Term, value: Term, case: Cond = TRUE) -> bool:
        known = facts.assume(case)
        return known.proves(eq(simplify(term, known), value))

    for direction, last, first in ((1, size - 1, Term(0)), (-1, Term(0), size - 1)):
        at_last = assignment(step.variable, bits.from_reading(step.start.width, last, signed))
        elsewhere = both(within(x, 0, size - 1), ge((last - x) * direction, 1))
        if is_so(substitute(after, at_last), first) and is_so(after, x + direction, elsewhere):
            return direction
    return None
