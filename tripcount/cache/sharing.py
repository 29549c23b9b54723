"""Entries on branches that exclude each other take the same slots.

Two steps exclude each other if no iteration of the loop around them both runs both. If that iteration
also sets the same slots aside in either entry, one entry's slots will do for the two.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.cache.control import Control, common_scope, first_block
from tripcount.cache.needs import Need
from tripcount.cache.plan import Field, Sized
from tripcount.counts.executions import Level


def share_slots(
    control: Control, fields: Mapping[Need, tuple[Field, Sequence[Level]]], by_steps: bool
) -> list[Field]:
    """Each field has one slot for each execution, and comes with its levels. `by_steps` keeps nests apart."""

    def exclude(a: Need, b: Need) -> bool:
        (first, own), (second, other) = fields[a], fields[b]
        assert first.site is not None and second.site is not None
        scope = common_scope(a.scope, b.scope)
        one, two = (control.step(first_block(each), scope) for each in (first.site, second.site))
        if control.leads_to(one, two) or control.leads_to(two, one):
            return False
        if first.index is None or second.index is None:  # a running counter is that of one loop
            return first.index is second.index and a.scope is b.scope
        if scope is None:
            return not by_steps
        mine, theirs = (
            [v.per_iteration for v in levels if v.loop.contains(scope)] for levels in (own, other)
        )
        return mine == theirs and len(mine) == scope.depth

    found, alike = [], defaultdict[object, list[list[Need]]](list)
    for need, (field, _) in fields.items():
        if field.sized is Sized.ENTRY:
            groups = alike[field.bits, field.alignment, field.slots.term, field.slots.condition]
            recent = groups[-budget().limit(Breadth.MANY) :]
            group = next((each for each in recent if all(exclude(other, need) for other in each)), None)
            if group is None:
                groups.append([need])
            else:
                group.append(need)
                field = replace(field, shares=group[0])
        found.append(field)
    return found
