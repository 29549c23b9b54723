"""This module replaces long tests of data by coin tosses, so that proofs about a loop's steps stay small.

    if (key < (p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3])) high = mid; else low = mid + 1;

How the search narrows does not depend on what the test means. A coin is a variable that is 1 where its test
holds, so whatever is proved for every value of the coin is true of the loop.
"""

from __future__ import annotations

from collections.abc import Sequence

from tripcount.arith.budget import Size
from tripcount.arith.fold import gt
from tripcount.arith.rewrite import Substitution, atoms, literals
from tripcount.arith.terms import Cond, Select, by_key
from tripcount.scev.exit_limits import ExitLimits
from tripcount.scev.recurrence import Recurrence
from tripcount.scev.symbols import Origin, Role


def coin_tosses(exits: ExitLimits, steps: Sequence[Recurrence], stays: Sequence[Cond]) -> Substitution | None:
    """Return the substitution of coins for the long tests that `steps` choose by, and those of their data."""
    symbols, loop = exits.evolution.symbols, exits.loop

    def is_all_data(test: Cond) -> bool:
        roles = {symbols[variable].role for variable in exits.varying(test)}
        return 4 * test.size > Size.BRIEF and bool(roles) and roles.isdisjoint((Role.CARRIED, Role.INDEX))

    choices = [a.condition for step in steps for a in atoms(step.successor.term) if isinstance(a, Select)]
    if not (tests := [test for choice in choices for test in literals(choice) if is_all_data(test)]):
        return None
    tests += [test for stay in stays for test in literals(stay) if is_all_data(test)]
    origin = Origin(Role.CHOICE, "toss", "whether a test of data holds", 0, None, loop, loop.header)
    distinct = dict.fromkeys(min(test, ~test, key=by_key) for test in tests)
    tosses = Substitution({}, {t: gt(symbols.declare((loop, t), origin, 0, 1).term) for t in distinct})
    # A step by the data itself may need what the tests say of it.
    data = {variable for test in distinct for variable in exits.varying(test)}
    return tosses if all(data.isdisjoint(tosses(step.successor.term).variables) for step in steps) else None
