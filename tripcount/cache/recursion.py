"""The interface and the plan of a function that calls itself, each of which is needed to make itself.

Both start from a guess in which the recursive calls do nothing, and are made again until they say what the
guess said. By induction on the depth of the calls, they are then right. `Layout` places their frames.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from types import MappingProxyType
from typing import TypeVar

from tripcount.arith.budget import Breadth
from tripcount.cache.interface import CallContext, Interface, Moves
from tripcount.cache.plan import Plan, PlannedCall
from tripcount.summaries.function import Variant

T = TypeVar("T")

UNSETTLED = "it calls itself in too many different ways"


def settled_interface(variant: Variant, make: Callable[[Interface], Interface | str]) -> Interface | str:
    """`make` finds the function's interface, given that of its recursive calls."""

    def content(found: Interface | str) -> Hashable:
        if isinstance(found, str):
            return found
        flows = [(a, b) for sources, targets in found.flows for a in sources for b in targets]
        moves = [(a, b) for a, targets in found.moves.flows for b in targets]
        copies = map(frozenset, found.moves.copies)
        parts = (found.ports, flows, found.floats.items(), moves, copies, found.reads, found.writes)
        return *map(frozenset, (*parts, found.moves.untyped, found.foreign)), found.frees

    idle: Interface | str = Interface(variant, (), (), {}, Moves((), frozenset(), ()), (), (), False, ())
    return (
        _settled(idle, lambda guess: guess if isinstance(guess, str) else make(guess), content) or UNSETTLED
    )


def deeper_context(own: CallContext, calls: Iterable[CallContext]) -> CallContext | None:
    """Return the context of a recursive call whose plan serves the first activation too, if there is one.

    It promises less of memory and differs in nothing else. One plan for all activations has a short size.
    """
    for each in calls:
        is_weaker = each.intact <= own.intact and each.apart <= own.apart and each != own
        if is_weaker and replace(each, intact=own.intact, apart=own.apart) == own:
            return each
    return None


def settled_plan(idle: Plan, make: Callable[[Plan], Plan]) -> Plan | None:
    """`make` plans the function, given the plan of its recursive calls, which end up with the result."""

    def content(plan: Plan) -> Hashable:
        has_work = bool(plan.work) or plan.bytes.term is None
        return has_work, plan.arguments, plan.reloaded, frozenset(plan.unknown), frozenset(plan.assumptions)

    guesses: list[Plan] = []

    def again(guess: Plan) -> Plan:
        guesses.append(guess)
        return make(guess)

    if (plan := _settled(idle, again, content)) is None:
        return None
    calls = dict(plan.calls)
    tied = replace(plan, calls=MappingProxyType(calls))
    calls |= {call: PlannedCall(tied) for call, each in calls.items() if each.plan is guesses[-1]}
    return tied


def _settled(guess: T, again: Callable[[T], T], content: Callable[[T], Hashable]) -> T | None:
    for _ in range(Breadth.SEVERAL):
        earlier, guess = guess, again(guess)
        if content(guess) == content(earlier):
            return guess
    return None
