"""This module removes what inlining and promotion leave behind. It never touches the user's branches."""

from __future__ import annotations

from collections.abc import Mapping

from tripcount.cfg import demands
from tripcount.ir.model import Block, Instruction, Integer, TypeKind
from tripcount.ir.opcodes import BINARY, CASTS
from tripcount.memory.addresses import is_aggregate, is_opcode, is_plain
from tripcount.ssa.draft import Draft, uses

_LOOKED_BACK = 3  # branches
_MEMBERS = frozenset({"extractvalue", "insertvalue"})
_PURE = (
    BINARY | CASTS | _MEMBERS | {"phi", "select", "icmp", "fcmp", "fneg", "freeze", "getelementptr", "alloca"}
)


def remove_dead_code(draft: Draft) -> bool:
    """Remove unused code, but not the user's arithmetic, whose undefined behaviour gives facts."""
    pending, unused = [], {}
    for instruction in draft.instructions():
        if _is_removable(draft, instruction):
            unused[instruction] = True
        else:
            pending.append(instruction)
    while pending and unused:
        for operand in uses(pending.pop()):
            if isinstance(operand, Instruction) and unused.pop(operand, False):
                pending.append(operand)
    for instruction in unused:
        draft.remove(instruction)
    return draft.commit()


def _is_removable(draft: Draft, instruction: Instruction) -> bool:
    opcode = instruction.opcode
    if opcode not in _PURE and not (opcode == "load" and is_plain(instruction)):
        return False
    if opcode in ("phi", "select") and instruction.type.kind is TypeKind.POINTER:
        return True  # it may be all that keeps an alloca in memory
    return instruction not in draft.originals or opcode in _MEMBERS or is_aggregate(instruction.type)


def fold_inlined_branches(draft: Draft) -> bool:
    """Fold inlined branches that go only one way, except in a call that would then never return."""
    decided = {
        label: target
        for label, block in draft.blocks.items()
        if block.calls and (target := _constant_target(block.terminator) or _implied_target(draft, block))
    }
    if not decided:
        return False
    changed = False
    for block in draft.blocks.values():
        if not block.calls and block.terminator.labels and draft.blocks[block.terminator.labels[0]].calls:
            reached = _reached(draft, block.terminator.labels[0], decided)
            if not draft.continuations.isdisjoint(reached):
                for label in reached:
                    if label in decided:
                        _make_jump(draft.blocks[label].terminator, decided[label])
                        changed = True
    if changed:
        draft.drop_unreachable_blocks()
    return changed


def _constant_target(terminator: Instruction) -> str | None:
    match terminator.opcode, terminator.operands:
        case "br", (Integer(value=condition),):
            return terminator.labels[0 if condition else 1]
        case "switch", (Integer(value=value), *cases):
            pairs = zip(cases, terminator.labels[1:], strict=True)
            hits = (label for case, label in pairs if isinstance(case, Integer) and case.value == value)
            return next(hits, terminator.labels[0])
    return None


def _implied_target(draft: Draft, block: Block) -> str | None:
    """Return the one way that the branches just before `block` leave open, as after `if (n) if (n > 0)`."""
    branch, label = block.terminator, block.label
    if branch.opcode != "br" or not branch.operands or not is_opcode(branch.operands[0], "icmp"):
        return None
    ways = [demands.demand(branch.operands[0], way, ()) for way in (demands.TRUE, demands.FALSE)]
    for _ in range(_LOOKED_BACK):
        if None in ways or len(sources := draft.flow.predecessors[label]) != 1:
            break
        known = demands.tests_of(draft.blocks[sources[0]].terminator).get(label, {})
        ways, label = [demands.both(way, known) for way in ways], sources[0]
    return branch.labels[1 - ways.index(None)] if None in ways else None


def _reached(draft: Draft, entry: str, decided: Mapping[str, str]) -> list[str]:
    """Return the blocks of one inlined call that can run, and the caller's blocks that they lead to."""
    reached, seen = [entry], {entry}
    for label in reached:
        if draft.blocks[label].calls:
            for target in (decided[label],) if label in decided else draft.flow.successors[label]:
                if target not in seen:
                    seen.add(target)
                    reached.append(target)
    return reached


def _make_jump(terminator: Instruction, target: str) -> None:
    terminator.opcode, terminator.operands, terminator.labels = "br", (), (target,)


def remove_placeholders(draft: Draft) -> bool:
    """Drop the never-taken unwind edge of each inlined invoke whose callee has a real one."""
    removed = False
    for branch in draft.placeholders:
        entry, handler = branch.labels
        if handler in _reached(draft, entry, {}):
            _make_jump(branch, entry)
            removed = True
    if removed:
        draft.drop_unreachable_blocks()
    return removed


def merge_inlined_blocks(draft: Draft) -> None:
    """Merge chains of inlined blocks. A merged block belongs to the callee of its last part."""
    flow = draft.flow
    merged_into: dict[str, str] = {}
    for label in flow.order:
        if label in merged_into:
            continue
        run = [draft.blocks[label]]
        while follower := _sole_follower(draft, run[-1], is_header=label in flow.loop_at):
            run.append(follower)
            merged_into[follower.label] = label
        if len(run) > 1:
            run[0].instructions = (
                *(each for block in run for each in block.instructions[:-1]),
                run[-1].terminator,
            )
            if run[0].calls != run[-1].calls:
                run[0].calls, run[0].callee_label = run[-1].calls, run[-1].callee_label
            for instruction in run[0].instructions:
                instruction.block = label
    for label, head in merged_into.items():
        del draft.blocks[label]
        if label in draft.loop_locations:
            draft.loop_locations[head] = draft.loop_locations.pop(label)
    if merged_into:
        for block in draft.blocks.values():
            for phi in block.phis:
                phi.labels = tuple(merged_into.get(source, source) for source in phi.labels)
        draft.graph_changed()


def _sole_follower(draft: Draft, block: Block, is_header: bool) -> Block | None:
    if not block.calls or block.terminator.opcode != "br" or block.terminator.operands:
        return None
    follower = draft.blocks[block.terminator.labels[0]]
    if len(draft.flow.predecessors[follower.label]) > 1 or follower.instructions[0].opcode == "phi":
        return None
    return follower if follower.calls == block.calls or (follower.calls and not is_header) else None
