"""This module makes the paths that abort look as Enzyme expects them to.

Enzyme ignores an exit only if every path from it meets `unreachable` or `resume`, which it finds by working
back from those. So it misses a call that never returns but is followed by more code, and anything before a
loop, such as one that prints a message.
"""

from __future__ import annotations

from collections.abc import Iterator

from tripcount.cfg.dominators import search
from tripcount.cfg.flow import Flow
from tripcount.cfg.returns import Returns
from tripcount.ir.attribute_names import function_attributes, is_string_attribute
from tripcount.ir.value_writer import attribute_words, global_name
from tripcount.rewrite.debug_info import without_debug_info
from tripcount.rewrite.edges import (
    jump,
    remove_incoming,
    remove_unreachable,
    split_block,
    split_predecessors,
    without_alias_scopes,
)
from tripcount.rewrite.statements import Statement, local
from tripcount.rewrite.text import PREFIX, Block, CannotEditError, FunctionText

# These intrinsics are about the frame of the function that calls them.
TIED_TO_FRAME = (
    *("llvm.va_start", "llvm.stack", "llvm.frameaddress", "llvm.returnaddress", "llvm.local"),
    *("llvm.coro.", "llvm.eh.", "llvm.addressofreturnaddress", "llvm.experimental.deoptimize"),
)
_INHERITED = ("convergent", "strictfp", "null_pointer_is_valid", "noredzone", "noimplicitfloat")


def end_at_fatal_calls(text: FunctionText, returns: Returns) -> list[tuple[str, str]]:
    """End each block at a call that cannot return, in or after a loop. Return those blocks and callees."""
    flow, found = Flow(text.function), []
    first = flow.position[flow.loops[0].header] if flow.loops else len(flow.order)
    returning = text.flow.leading_to_return
    for label in (label for label in flow.order[first:] if local(label) in returning):
        calls = (each for each in text.function.blocks[label].instructions if each.callee_name)
        fatal = next((call for call in calls if not returns.call_can_return(call)), None)
        if fatal is None or "musttail" in fatal.flags or (at := text.place_of(fatal)) is None:
            continue
        block = text.blocks[local(label)]
        if fatal.opcode == "invoke":
            block, at = split_predecessors(text, block.terminator.labels[0], [block.label], "fatal"), -1
        split_block(text, block.label, at + 1, "dead")
        block.terminator = Statement("unreachable")
        found.append((label, fatal.callee_name))
    if found:
        remove_unreachable(text)
    return found


def entries_of_doomed_cycles(text: FunctionText) -> Iterator[tuple[str, str]]:
    """Yield each edge that enters a cycle which cannot return, on a path from a loop that can.

    The caller may cut each edge as it comes, and what then cannot be reached is left out.
    """
    seen: set[tuple[str, str]] = set()
    while edge := next((edge for edge in _entries_of_doomed_cycles(text) if edge not in seen), None):
        seen.add(edge)
        yield edge


def _entries_of_doomed_cycles(text: FunctionText) -> Iterator[tuple[str, str]]:
    flow, returning = text.flow, text.flow.leading_to_return
    pending = [edge for loop in flow.loops if loop.header in returning for edge in loop.exits]
    pending = [edge for edge in dict.fromkeys(pending) if edge[1] not in returning]
    for source, target in pending:
        if flow.in_cycle(target):
            yield source, target
        else:
            pending += [(target, b) for b in flow.successors[target] if (target, b) not in pending]


def outline(text: FunctionText, source: str, target: str) -> str:
    """Make the edge a call of a new function that has all the code from `target` on, and return its name."""
    function, region = text.function, search(target, text.flow.successors.__getitem__).first
    blocks = [Block(b.label, list(b.statements)) for b in text.blocks.values() if b.label in region]
    statements = [each for block in blocks for each in block.statements]
    if text.blocks[target].is_pad or any(each.callee.startswith(TIED_TO_FRAME) for each in statements):
        raise CannotEditError("it cannot leave its function's frame")
    if function.garbage_collector or function.properties.address_space:
        raise CannotEditError("its function has a garbage collector or an address space")
    bridge = split_predecessors(text, target, [source], "abort")
    outside = [label for label in text.blocks if label not in region and label != bridge.label]
    for block in blocks:
        # A lifetime marker takes only an alloca, and the locations belong to the old function.
        kept = (
            each
            for each in text.blocks[block.label].statements
            if not each.callee.startswith("llvm.lifetime.")
        )
        block.statements = without_debug_info(without_alias_scopes(kept))
        remove_incoming(block, outside)
    statements = [each for block in blocks for each in block.statements]
    defined = dict.fromkeys([*region, *(each.result for each in statements if each.result)])
    used = dict.fromkeys(name for each in statements for name in each.names)
    inputs = [name for name in used if text.is_value(name) and name not in defined]
    parameters = ", ".join(f"{text.type_of(name)} {name}" for name in inputs)

    name = f"{function.name}.{PREFIX}abort"
    while text.owner.has_symbol(name):
        name += "_"
    numbered = {each: f"%{PREFIX}value.{each[1:]}" for each in (*inputs, *defined) if each[1:].isdigit()}
    header = f"define internal void {global_name(name)}({parameters}) {_attributes(text, statements)} {{"
    lines = [Statement(header).renamed(numbered).text]
    for block in (Block(bridge.label, [jump(target)]), *blocks):
        lines.append(f"{numbered.get(block.label, block.label)[1:]}:")
        lines += [f"  {each.renamed(numbered).text}" for each in block.statements]
    text.owner.add_symbol(name, "\n".join([*lines, "}"]))
    bridge.statements = [Statement(f"call void {global_name(name)}({parameters})"), Statement("unreachable")]
    remove_incoming(text.blocks[target], [bridge.label])
    remove_unreachable(text)
    return name


def _attributes(text: FunctionText, statements: list[Statement]) -> str:
    """Return the words after the arguments of an outlined function that has `statements`."""
    own = function_attributes(text.function.attributes)
    kept = {name: own[name] for name in own if name in _INHERITED or is_string_attribute(name)}
    words = f"cold noinline noreturn{attribute_words(kept)}"
    if any(each.opcode in ("invoke", "resume") for each in statements):
        words += f" personality {text.personality}"
    return words
