"""A pass that turns the lists in `np.array([[a, b], [c, d]])` into tuples, which need no memory.

Numba does so itself for a flat list. Derivatives cannot pass through its lists.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from tripcount.kernels.earlier import assignments
from tripcount.kernels.internals import FunctionPass, ir, ir_utils, register_pass

_LONGEST = 1000  # Numba has no type for a tuple of so many
_MAKERS = {(each.__name__, "numpy") for each in (np.array, np.asarray)}


@register_pass(mutates_CFG=False, analysis_only=False)
class NestedLists(FunctionPass):  # type: ignore[misc]
    _name = "tripcount_nested_lists"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        steps = (
            step for block in code.blocks.values() for step in block.body if not isinstance(step, ir.Del)
        )
        mentions = Counter(variable.name for step in steps for variable in step.list_vars())
        values = {step.target.name: step.value for step in assignments(code.blocks)}
        # A list that is set once and used once is a temporary.
        lists = {
            name: value for name, value in values.items() if _is(value, "build_list") and mentions[name] == 2
        }
        for call in (each for each in values.values() if _is(each, "call") and each.args):
            if call.args[0].name in lists and ir_utils.guard(ir_utils.find_callname, code, call) in _MAKERS:
                for literal in _nest([lists[call.args[0].name]], lists):
                    literal.op = "build_tuple"
        return True


def _is(value: Any, operation: str) -> bool:
    return isinstance(value, ir.Expr) and value.op == operation


def _nest(rows: list[Any], lists: dict[str, Any]) -> list[Any]:
    """Return some literals with all those inside them, or none if they are empty, ragged or very long."""
    inner = [lists.get(item.name) for row in rows for item in row.items]
    if not 0 < len(inner) < _LONGEST or len({len(row.items) for row in rows}) > 1:
        return []
    if not any(inner):
        return rows
    below = _nest(inner, lists) if all(inner) else []
    return below and [*rows, *below]
