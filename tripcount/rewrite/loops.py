"""The edits that make a counter decide when a loop ends. Here k is the counter, and N the limit.

    counted, one exit          counted, several exits             bounded

    do body                    while (k++ != N)                   do body, with exits that Enzyme cannot count
    while (k++ != N)               body without its exits         while (k++ != N)
                               body, once                         slow copy

If the limit may be wrong, the original tests have the last word, and a run that they keep in the loop goes on
in a *slow copy* of it. So these edits need only that no exit is taken before an exact count is reached.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from tripcount.cfg.flow import Edge
from tripcount.cfg.returns import has_attribute
from tripcount.rewrite import edges
from tripcount.rewrite.enzyme import has_one_test
from tripcount.rewrite.ssa_update import merge_copies
from tripcount.rewrite.statements import Statement, local, phi
from tripcount.rewrite.text import Block, CannotEditError, FunctionText

_LARGEST_COPY = 6000  # statements; each level of a nest may copy the copies within it


class Counters:
    """It gives each loop one `i64` that is the number of the iteration, from 0."""

    def __init__(self, text: FunctionText) -> None:
        self._text = text
        self._names: dict[str, str] = {}

    def of(self, header: str) -> str:
        text = self._text
        if not any(each.result == self._names.get(header) for each in text.blocks[header].phis):
            latches = text.flow.loop_at[header].latches
            is_plain = len(latches) == 1 and text.blocks[latches[0]].terminator.opcode == "br"
            # With several latches, LoopSimplify might make two loops of this one.
            latch = (
                text.blocks[latches[0]]
                if is_plain
                else edges.split_predecessors(text, header, latches, "latch")
            )
            name, following = text.fresh("k", type="i64"), text.fresh("k.next", type="i64")
            incoming = [(following if b == latch.label else "0", b) for b in text.predecessors()[header]]
            text.blocks[header].phis = [*text.blocks[header].phis, phi(name, "i64", incoming)]
            latch.append(Statement(f"{following} = add i64 {name}, 1"))
            self._names[header] = name
        return self._names[header]


def count_exactly(
    text: FunctionText, header: str, counter: str, limit: str, *, is_certain: bool, had_one_test: bool
) -> None:
    """Make `counter == limit` the only exit that returns. If `is_certain`, no run stays beyond that.

    The edit of an inner loop can leave this one with a single test. But unless it `had_one_test`, a run may
    pass that test in the last iteration, and then abort.
    """
    exits = _normal_exits(text, header)
    if not had_one_test or not has_one_test(text.flow, text.flow.loop_at[header], exits):
        _peel_last_iteration(text, header, counter, limit, is_certain)
        return
    source, target = text.blocks[exits[0][0]], exits[0][1]
    original = source.terminator
    (stay,) = (label for label in original.labels if label != target)
    slow = None if is_certain else _slow_copy(text, header, hides_exits=True)
    test = text.fresh("test", type="i1")
    source.append(
        Statement(f"{test} = icmp {'eq' if original.labels[0] == target else 'ne'} i64 {counter}, {limit}")
    )
    source.terminator = original.spliced(2, original.tokens.index("label") - 1, test)
    if slow is not None:
        check = edges.split_predecessors(text, target, [source.label], "check")
        check.terminator = original.bare().without(["!llvm.loop"]).renamed({stay: slow[stay]})
        _continue_in(text, slow, stay, check.label, like=source.label)
        merge_copies(text, [slow])


def bound(text: FunctionText, header: str, counter: str, limit: str, *, is_plain: bool) -> None:
    """Make `counter == limit` the only exit that Enzyme can count. It can count a loop that `is_plain`."""
    slow = _slow_copy(text, header, hides_exits=not is_plain)
    _freeze_tests(text, _own_exiting_blocks(text, header))
    # At the header, this exit would give the reverse loop two entries, and LLVM would optimise that less.
    (latch,) = text.flow.loop_at[header].latches
    check = edges.split_predecessors(text, header, [latch], "check")
    test = text.fresh("test", type="i1")
    check.append(Statement(f"{test} = icmp eq i64 {counter}, {limit}"))
    check.terminator = edges.branch(test, slow[header], header)
    _move_loop_metadata(text.blocks[latch], check)
    _continue_in(text, slow, header, check.label, like=check.label)
    merge_copies(text, [slow])


def _move_loop_metadata(old_latch: Block, new_latch: Block) -> None:
    if (node := old_latch.terminator.attachments.get("!llvm.loop")) is not None:
        old_latch.terminator = old_latch.terminator.without(["!llvm.loop"])
        new_latch.terminator = new_latch.terminator.with_attachment("!llvm.loop", node)


def _own_exiting_blocks(text: FunctionText, header: str) -> list[str]:
    sources = dict.fromkeys(source for source, _ in _normal_exits(text, header))
    loop_of = text.flow.loop_of
    return [source for source in sources if loop_of[source].header == header]


def _freeze_tests(text: FunctionText, labels: Iterable[str]) -> None:
    """ScalarEvolution cannot count an exit whose test is frozen."""
    for block in (text.blocks[label] for label in labels):
        if block.terminator.opcode in ("br", "switch"):
            _, type, tested, *_ = block.terminator.tokens
            if text.is_value(tested):
                frozen = text.fresh("hidden", type=type)
                block.append(Statement(f"{frozen} = freeze {type} {tested}"))
                block.terminator = block.terminator.spliced(2, 3, frozen)


def _normal_exits(text: FunctionText, header: str) -> list[Edge]:
    returning = text.flow.leading_to_return
    return [edge for edge in text.flow.loop_at[header].exits if edge[1] in returning]


def _copy(text: FunctionText, header: str, hint: str) -> Mapping[str, str]:
    loop = text.flow.loop_at[header]
    labels = list(filter(loop.blocks.__contains__, text.blocks))
    if sum(len(text.blocks[label].statements) for label in labels) > _LARGEST_COPY:
        raise CannotEditError("it is too large to copy")
    if text.blocks[header].is_pad:
        raise CannotEditError("it starts with a landingpad")
    # Threads that went on in different copies of a barrier would no longer meet.
    blocks = (block for label, block in text.function.blocks.items() if local(label) in loop.blocks)
    for call in (each for block in blocks for each in block.instructions if each.callee is not None):
        for attribute in ("convergent", "noduplicate"):
            if has_attribute(text.owner.module, call, attribute):
                raise CannotEditError(f"it would have to be copied, and has a {attribute} call")
    return edges.copy_blocks(text, labels, hint, labels[-1])


def _slow_copy(text: FunctionText, header: str, *, hides_exits: bool) -> Mapping[str, str]:
    """Enzyme's own count of the copy may be wrong or huge, just where ours does not hold."""
    exiting = _own_exiting_blocks(text, header) if hides_exits else []
    slow = _copy(text, header, "slow")
    _freeze_tests(text, (slow[label] for label in exiting))
    return slow


def _continue_in(
    text: FunctionText,
    copy: Mapping[str, str],
    label: str,
    source: str,
    like: str,
    names: Mapping[str, str] = {},
) -> None:
    """Give the copy of block `label` an edge from `source`, with the original's values for `like`."""
    target = text.blocks[copy[label]]
    originals = {copy.get(each.result or ""): each for each in text.blocks[label].phis}
    target.phis = [
        each.with_incoming(
            [
                *each.incoming,
                *((names.get(v, v), source) for v, b in originals[each.result].incoming if b == like),
            ]
        )
        for each in target.phis
    ]


def _leave_at_header(
    text: FunctionText, header: str, counter: str, limit: str, copy: Mapping[str, str]
) -> None:
    """Before the iteration numbered `limit`, go to the header of `copy` with all that the loop carries."""
    block, target = text.blocks[header], text.blocks[copy[header]]
    body = edges.split_block(text, header, len(block.phis), "body")
    test = text.fresh("test", type="i1")
    block.append(Statement(f"{test} = icmp eq i64 {counter}, {limit}"))
    block.terminator = edges.branch(test, target.label, body.label)
    carried = [each.result or "" for each in block.phis]
    target.phis = [
        each.with_incoming([*each.incoming, (name, header)])
        for each, name in zip(target.phis, carried, strict=True)
    ]


def _peel_last_iteration(text: FunctionText, header: str, counter: str, limit: str, is_certain: bool) -> None:
    exits, latches = _normal_exits(text, header), text.flow.loop_at[header].latches
    if any(text.blocks[target].is_pad for _, target in exits):
        raise CannotEditError("an exception leaves it")
    slow = None if is_certain else _slow_copy(text, header, hides_exits=True)
    last = _copy(text, header, "last")
    never = Block(text.fresh("never"), [Statement("unreachable")])
    text.insert([never], after=last[latches[-1]])
    for latch in latches:
        block = text.blocks[last[latch]]
        block.terminator = block.terminator.without(["!llvm.loop"]).renamed(
            {last[header]: slow[header] if slow else never.label}
        )
        if slow is not None:
            _continue_in(text, slow, header, block.label, latch, last)
    for source, target in exits:
        block = text.blocks[source]
        if block.terminator.opcode == "br":
            (stay,) = (label for label in block.terminator.labels if label != target)
            block.terminator = block.terminator.with_instruction(f"br label {stay}")
        else:
            block.terminator = block.terminator.renamed({target: never.label})
        edges.remove_incoming(text.blocks[target], [source])
    _leave_at_header(text, header, counter, limit, last)
    edges.remove_incoming(text.blocks[last[header]], [last[latch] for latch in latches])
    if not text.predecessors()[never.label]:
        del text.blocks[never.label]
    merge_copies(text, [last] if slow is None else [last, slow])
