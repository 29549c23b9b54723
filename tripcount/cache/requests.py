"""What the user asks of a plan, and the names by which users and plans speak of values."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tripcount.cache.body import Body
from tripcount.cfg.success import is_numba_function
from tripcount.counts.procedure import Procedure
from tripcount.ir.demangle import demangle
from tripcount.ir.model import Argument, Function, Instruction, Value
from tripcount.ssa.inline import INLINED
from tripcount.summaries.names import ir_name
from tripcount.summaries.wording import noun

_COPIED = re.compile(rf'(%[^ "]+|%"[^"]*") = .*{INLINED}(.+)')


@dataclass(frozen=True, slots=True)
class Request:
    active: frozenset[Value] | None = None  # arguments and globals; None for all
    keep: frozenset[Instruction] = frozenset()
    recompute: frozenset[Instruction] = frozenset()
    keep_everything: bool = False
    no_overlap: bool = False
    by_steps: bool = False  # each iteration of an outermost loop has slots of its own, as checkpointing needs


def spelling(procedure: Procedure, value: Instruction) -> str:
    """Return the value's name in the user's IR. That of an inlined callee's value is like `step:%3`."""
    if own := ir_name(procedure.prepared.user_value(value)):
        return own
    if copied := _COPIED.fullmatch(value.text or ""):
        return f"{_short(copied[2])}:{copied[1]}"
    return ir_name(value) or value.opcode


def block_spellings(function: Function) -> dict[str, str]:
    """Return the names, like `step:for.body`, of the blocks that were copied from callees."""
    copies = (block for block in function.blocks.values() if block.calls)
    return {each.label: f"{_short(demangle(each.calls[-1].callee))}:{each.callee_label}" for each in copies}


def _short(name: str) -> str:
    return name.rpartition("::")[2]


def plain_name(body: Body, value: Instruction) -> str:
    """Return the name in the source if there is one. A Numba user has never seen the IR, so gets a guess."""
    function = body.function
    if value in function.source_names:
        return function.source_names[value]
    if is_numba_function(function):
        stem = (value.name or "").split(".")[0]
        roots = body.aliasing.roots(value.operands[0]) if value.opcode == "load" else ()
        if roots and all(isinstance(root, Argument) and root.name.endswith(".data") for root in roots):
            arrays = sorted(root.name.removesuffix(".data") for root in roots if isinstance(root, Argument))
            return "|".join(f"{array}[]" for array in arrays)
        if value.opcode == "phi" and stem.isidentifier():
            return stem
        if body.procedure.hints.hides_ir:
            return noun(value).replace(" ", "_") + (
                f"_at_line_{value.location.line}" if value.location else ""
            )
    return spelling(body.procedure, value)
