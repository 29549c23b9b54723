"""This module finds carried variables that are only copied, never computed, from one iteration to the next.

n = limit; while (i < n) { if (p[i]) n = limit; ... }        a web of phis that all hold one value
while (...) { ...; swap(now, next); }                        a cycle of phis
"""

from __future__ import annotations

from collections.abc import Iterator

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.terms import Select, Term, Var
from tripcount.cfg.flow import NaturalLoop
from tripcount.scev.bits import Bits
from tripcount.scev.values import Values


def _copied(values: Values, term: Term, variable: Var) -> Var | None:
    """Return the carried variable that `term` is, if it has the width of `variable`."""
    source = term.atom
    if not isinstance(source, Var) or source not in values.carried:
        return None
    return source if values.carried[source].width == values.carried[variable].width else None


def _ways(values: Values, term: Term, loop: NaturalLoop) -> Iterator[Term]:
    """Yield the values that `term` can take, over the ways that its choices go which vary in `loop`."""
    for atom, factor in term.parts:
        if isinstance(atom, Select) and values.symbols.varying(atom, loop):
            for arm in (atom.then, atom.otherwise):
                yield from _ways(values, term + (arm - atom.term) * factor, loop)
            return
    yield term


def sources(values: Values, variable: Var) -> list[Term]:
    """Return the loop-invariant values that flow into the web of `variable`, or nothing if others do too.

    The web is the variables that it may copy, in its loop and the loops inside, and those that they may.
    """
    loop, web, inflow = values.carried[variable].loop, [variable], list[Term]()

    def is_copy(incoming: Bits | None) -> bool:
        """Say whether each arm of `incoming` is loop-invariant or joins the web."""
        for place, arm in enumerate(_ways(values, incoming.term, loop) if incoming else ()):
            if not budget().allows(place + len(web), Breadth.MANY):
                return False
            if not values.symbols.varying(arm, loop):
                inflow.append(arm)
            elif (source := _copied(values, arm, variable)) is None:
                return False
            elif source not in web:
                web.append(source)
        return incoming is not None

    for member in web:
        if not is_copy(values.successor(member)) or not is_copy(values.start(member)):
            return []
    return list(dict.fromkeys(inflow))


def rotation(values: Values, variable: Var) -> list[Var]:
    """Return `variable`, the variable that it copies, and so on round to itself, or else nothing."""
    loop, cycle = values.carried[variable].loop, [variable]
    while len(cycle) <= Breadth.FEW and (successor := values.successor(cycle[-1])) is not None:
        source = _copied(values, successor.term, variable)
        if source is variable:
            return cycle
        if source is None or values.carried[source].loop is not loop:
            break
        cycle.append(source)
    return []
