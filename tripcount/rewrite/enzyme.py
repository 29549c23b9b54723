"""What the rewrite assumes of Enzyme, from its CacheUtility.cpp and MustExitScalarEvolution.cpp.

- A loop's cache is static if all the exits that can lead to a `ret` have the same count in ScalarEvolution.
  Otherwise it grows by `realloc`. Enzyme's counts ignore wrapping, and so may be wrong.
- With `MAX_CACHE`, such a cache is allocated once, for the greatest count of any exit that has one.
- A nest has one cache if its inner limits can be recomputed before it, and otherwise one for each outer pass.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from tripcount.cfg.flow import Edge, Flow, NaturalLoop
from tripcount.ir.model import Function, Global, Instruction, Integer, Module, TypeKind, Value
from tripcount.ir.value_writer import global_name
from tripcount.memory.alias import Aliasing
from tripcount.ops.operation import Own
from tripcount.ops.table import LIBRARY, operation_of
from tripcount.rewrite.text import ModuleText

MAX_CACHE = "-enzyme-max-cache"
_NEGATED = {"eq": "ne", "ne": "eq", "sge": "slt", "uge": "ult", "sle": "sgt", "ule": "ugt"}
_SWAPPED = {"ne": "ne", "sgt": "slt", "ugt": "ult", "slt": "sgt"}


def differentiated(module: Module) -> list[str]:
    """Return the functions that are handed to `__enzyme_autodiff` and its kin."""
    entries = {name for name in module.functions if "__enzyme_" in name}
    instructions = (
        each for name in module.defined if entries for each in module.functions[name].instructions
    )
    operands = (value for each in instructions if each.callee_name in entries for value in each.operands)
    names = (value.name for value in operands if isinstance(value, Global))
    return [name for name in dict.fromkeys(names) if name in module.defined]


def has_custom_rule(text: ModuleText, function: Function) -> bool:
    """Say whether Enzyme may not differentiate the body of `function`, so that its calls must stay."""
    marks = (*function.attributes, *(kind for kind, _ in function.properties.metadata))
    if function.name in LIBRARY or any(mark.startswith("enzyme") for mark in marks):
        return True
    name = re.escape(global_name(function.name))
    registered = rf"^@(?:\S*__enzyme_|llvm\.global\.annotations).*{name}(?![-\w.$])"
    return re.search(registered, text.text, re.MULTILINE) is not None


def plain_limits(flow: Flow, loop: NaturalLoop, exits: Sequence[Edge]) -> list[Value] | None:
    """Return the start and the limit of a loop that Enzyme is sure to count rightly, or None for another.

    Such a loop has one exit. It steps by 1 or -1 while `i != n`, `i < n` or `i > n`, or falls to a constant.
    """
    if len(loop.latches) != 1 or not has_one_test(flow, loop, exits):
        return None
    branch = flow.function.blocks[exits[0][0]].terminator
    if not isinstance(test := branch.operands[0], Instruction) or test.opcode != "icmp":
        return None
    stays = test.predicate if branch.labels[0] in loop.blocks else _NEGATED.get(test.predicate)
    for phi in flow.function.blocks[loop.header].phis:
        incoming = dict(zip(phi.labels, phi.operands, strict=True))
        following, starts = incoming[loop.latches[0]], {incoming[label] for label in loop.entries}
        if not isinstance(following, Instruction) or following.opcode != "add" or phi.type.bits > 64:
            continue
        counter, step = following.operands
        if counter is not phi or not isinstance(step, Integer):
            continue
        left, right = test.operands
        predicate, limit = (stays, right) if left in (phi, following) else (_SWAPPED.get(stays or ""), left)
        is_counted = (predicate, step.signed) in (("ne", 1), ("ne", -1), ("slt", 1), ("ult", 1), ("sgt", -1))
        is_counted |= _falls_without_wrapping(predicate, step, limit)
        is_fixed = not isinstance(limit, Instruction) or limit.block not in loop.blocks
        if is_counted and is_fixed and not {phi, following}.isdisjoint(test.operands):
            return [*(starts if len(starts) == 1 else [phi]), limit]
    return None


def _falls_without_wrapping(predicate: str | None, step: Integer, limit: Value) -> bool:
    """Enzyme leaves `i > n` to LLVM, which counts it if no step can pass from above n to below the type."""
    if predicate not in ("sgt", "ugt") or not isinstance(limit, Integer) or step.signed >= 0:
        return False
    room = limit.value if predicate == "ugt" else limit.signed + (1 << limit.type.bits - 1)
    return room + 1 + step.signed >= 0


def has_one_test(flow: Flow, loop: NaturalLoop, exits: Sequence[Edge]) -> bool:
    """Say whether `exits` is one edge of a `br` that every iteration of `loop` runs just once."""
    if len(exits) != 1:
        return False
    source = exits[0][0]
    is_once = flow.loop_of[source] is loop and (source == loop.header or source not in flow.in_irreducible)
    is_branch = flow.function.blocks[source].terminator.opcode == "br"
    return is_once and is_branch and all(flow.dominates(source, latch) for latch in loop.latches)


def outermost_with(flow: Flow, loop: NaturalLoop, values: Iterable[Value]) -> NaturalLoop:
    """Return the outermost loop around `loop`, or itself, before which Enzyme can recompute `values`."""
    homes, pending = [], list(values)
    for value in pending:
        if isinstance(value, Instruction) and value.block in loop.outermost.blocks:
            if (
                (operation := operation_of(value)) is not None
                and operation.speculatable
                and value.opcode != "phi"
            ):
                pending += [operand for operand in value.operands if operand not in pending]
            else:
                homes.append(value.block)
    while loop.parent is not None and loop.parent.blocks.isdisjoint(homes):
        loop = loop.parent
    return loop


def may_cache(aliasing: Aliasing, loop: NaturalLoop, *, is_callee: bool) -> bool:
    """Guess whether Enzyme keeps values of `loop`. A wrong guess costs only time.

    It does if a derivative or a branch reads a float that the loop carries, or memory that is overwritten.
    The caller of a function that `is_callee` may overwrite anything.
    """
    function = aliasing.flow.function
    pending: list[Value] = []
    for each in (each for label in loop.blocks for each in function.blocks[label].instructions):
        operation = operation_of(each)
        if each.callee is not None and (operation is None or operation.memory is None):
            return True
        if each.opcode == "fcmp":
            pending += each.operands
        for at, partial in ((operation and operation.derivative) or {}).items():
            if at < len(each.operands) and isinstance(each.operands[at], Instruction):
                pending += [each if isinstance(read, Own) else each.operands[read] for read in partial.reads]
    seen = set(pending)
    for value in pending:
        if not isinstance(value, Instruction) or value.block not in loop.blocks:
            continue
        if value.opcode == "phi" and value.type.kind is not TypeKind.INTEGER and not value.type.is_scalar:
            return True
        if value.opcode == "load" and (
            is_callee or any(aliasing.may_overwrite(w, value) for w in aliasing.suspects(value))
        ):
            return True
        pending += [operand for operand in value.operands if operand not in seen]
        seen.update(value.operands)
    return False
