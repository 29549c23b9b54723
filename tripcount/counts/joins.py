"""This module finds a limit that a join of values has passed, whichever way control came to it.

    for (y = first; y < last; y += step) ...        whether or not the loop runs, y >= last after it

It reads the branches in the IR, and so serves where the join's own formula is too large to keep.
"""

from __future__ import annotations

from tripcount.arith.budget import Breadth
from tripcount.cfg.flow import Edge, Flow
from tripcount.ir.model import Instruction, Value

_NOT_BELOW = {("slt", False): 0, ("sge", True): 0, ("sgt", False): 1, ("sle", True): 1}  # the greater operand


def lower_limit(flow: Flow, phi: Value) -> Value | None:
    """Return a value that is set outside all loops, and that is at most `phi` as a signed number."""
    limits = _of_join(flow, phi, Breadth.FEW)
    return next((each for each in limits if getattr(each, "block", None) not in flow.loop_of), None)


def _of_join(flow: Flow, phi: Value, depth: int) -> list[Value]:
    if not depth or not isinstance(phi, Instruction) or phi.opcode != "phi" or phi.block is None:
        return []
    if phi.block in flow.loop_at or flow.irreducible or len(phi.operands) > Breadth.FEW:
        return []
    first, *others = (
        [*_tested(flow, value, (source, phi.block)), *_of_join(flow, value, depth - 1)]
        for value, source in zip(phi.operands, phi.labels, strict=True)
    )
    return [limit for limit in first if all(limit in each for each in others)]


def _tested(flow: Flow, value: Value, edge: Edge) -> list[Value]:
    """Return the limits that `value` has passed on an edge, or on the straight way to it."""
    found = []
    for _ in range(Breadth.FEW):
        branch = flow.function.blocks[edge[0]].terminator
        test = branch.operands[0] if branch.opcode == "br" and len(set(branch.labels)) == 2 else None
        if isinstance(test, Instruction) and test.opcode == "icmp":
            greater = _NOT_BELOW.get((test.predicate, edge[1] == branch.labels[0]))
            if greater is not None and test.operands[greater] is value:
                found.append(test.operands[1 - greater])
        if len(before := flow.predecessors.get(edge[0], ())) != 1:
            break
        edge = before[0], edge[0]
    return found
