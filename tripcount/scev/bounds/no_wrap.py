"""These bounds hold if the inputs are small enough, for loops whose arithmetic could otherwise wrap.

    for (size_t i = 0; i < n; i += p[i] ? 2 : 3)        bounded if n is not near the top of its type
    while (a != end) if (...) a++;                      bounded if a starts at or before end, in step with it

The hypothesis becomes the bound's condition, so that it can be tested before the loop runs.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from tripcount.arith.facts import Facts
from tripcount.arith.fold import both, eq, ge, le, mod, within
from tripcount.arith.rewrite import atoms, literals
from tripcount.arith.simplify import arms, simplify
from tripcount.arith.terms import FALSE, Cond, Mod, Ne, Node, by_key
from tripcount.scev.bounds.ranking import MaxCount, rank
from tripcount.scev.bounds.state import State


def rank_assuming_no_wrap(
    state: State, stays: Sequence[Cond], entry: Facts, repeats: Facts, tested: set[object]
) -> list[MaxCount]:
    if not (quantities := state.quantities(stays)):
        return []
    state = state.knowing(repeats, tested)
    aligned = _landings(state, stays, repeats)
    small = _small_inputs([*map(state.first, quantities)])
    for hypothesis in (list(map(state.first, aligned)), [*map(state.first, aligned), *small]):
        if not hypothesis or (condition := simplify(both(*hypothesis), entry)) is FALSE:
            continue
        given = repeats.assume(condition)
        known = given.assume(*state.invariants(quantities, entry.assume(condition), given, aligned))
        if found := rank(state.knowing(known, tested), stays, known):
            return [replace(bound, condition=both(condition, bound.condition)) for bound in found]
    return []


def _small_inputs(nodes: Sequence[Node]) -> list[Cond]:
    """Require each input in `nodes` to fit in two bits fewer, so that sums of two do not wrap."""
    unsigned = {atom.dividend.atom for node in nodes for atom in atoms(node) if isinstance(atom, Mod)}
    found = []
    for variable in sorted({variable for node in nodes for variable in node.variables}, key=by_key):
        if isinstance(variable.high, int) and isinstance(variable.low, int):
            quarter = 1 << max((variable.high - variable.low).bit_length() - 2, 0)
            found.append(within(variable.term, 0 if variable in unsigned else -quarter, quarter - 1))
    return found


def _landings(state: State, stays: Sequence[Cond], repeats: Facts) -> list[Cond]:
    """For each `x != end` in `stays`, require that x is not past the end and can land on it."""
    found = []
    for literal in (literal for stay in stays for literal in literals(stay) if isinstance(literal, Ne)):
        gap = state.one_iteration_earlier(literal.term)
        if state.variables.isdisjoint(gap.variables) or not state.determines(gap):
            continue
        change = state.following(gap) - gap
        strides = [arm.value for arm in arms(change)]
        if None in strides:
            continue
        if repeats.proves(ge(change)):
            gap = -gap
        elif not repeats.proves(le(change)):
            continue
        found += [ge(gap), eq(mod(gap, math.gcd(*filter(None, strides))))]
    return found
