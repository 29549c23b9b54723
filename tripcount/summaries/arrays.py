"""This module writes items of memory on entry as items of named arrays, which users can supply.

`start.i32[k]` is the k-th 32-bit integer from the pointer `start`. Where the pointer has no symbol, or the
item is not a whole number of items from it, the array is all of memory, and `memory.i32[a]` is at address a.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tripcount.arith.estimate import Estimate
from tripcount.arith.fold import floor
from tripcount.arith.rewrite import items, replace_elements
from tripcount.arith.terms import Element, Term, Var
from tripcount.summaries.inputs import Input, all_of_memory

Describe = Callable[[Var], Input | None]


def with_arrays(estimate: Estimate, describe: Describe) -> tuple[Estimate, list[Input]]:
    """Return the estimate as users see it, and the arrays that it then has."""
    inputs = filter(None, map(describe, estimate.variables))
    if estimate.term is None or not any(found.is_array for found in inputs):
        return estimate, []
    arrays: dict[Input, None] = {}
    named = partial(_named, describe, arrays)
    term, condition = replace_elements(estimate.term, named), replace_elements(estimate.condition, named)
    return replace(estimate, term=term, condition=condition), list(arrays)


def _named(describe: Describe, arrays: dict[Input, None], item: Element) -> Term:
    if item not in items(item):
        return item.term
    parts = {found: v for v in item.index.children if isinstance(v, Var) and (found := describe(v))}
    array = next(found for found in parts if found.is_array)
    index = item.index - parts[array].term
    if array.place is not None:
        base, size = parts.get(array.place[0]), array.bits // 8
        offset = None if base is None else index - base.term
        if offset is not None and floor(offset, size) * size is offset:
            index = floor(offset, size)
        else:
            array = all_of_memory(array.bits, array.is_pointer)
    arrays[array] = None
    return Element(array.name, index, item.low, item.high).term
