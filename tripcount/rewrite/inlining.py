"""This module inlines callees that have loops into the loops that call them.

Enzyme gives each call a tape of its own, so such a callee allocates in every iteration of its caller.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tripcount.ir.attribute_names import KEYWORDS, function_attributes
from tripcount.ir.demangle import demangle
from tripcount.ir.model import Function, Instruction, Integer, TypeKind
from tripcount.ir.opcodes import FLAGS
from tripcount.ir.source_tokens import after_group, after_type, items
from tripcount.memory.alias import Aliasing
from tripcount.rewrite import enzyme
from tripcount.rewrite.aborts import TIED_TO_FRAME
from tripcount.rewrite.debug_info import InlinedAt, without_debug_info
from tripcount.rewrite.edges import add_incoming, jump, split_block, without_alias_scopes
from tripcount.rewrite.statements import Statement, local, phi
from tripcount.rewrite.text import Block, CannotEditError, FunctionText

_LARGEST_CALLEE, _LARGEST_CALLER = 1500, 15_000  # statements
_COPIED_OR_PINNED = ("byval", "inalloca", "preallocated", "swifterror")
_NO_OPERATION = "llvm.donothing"


def check_inlinable(
    caller: FunctionText, callee: FunctionText, call: Instruction, aliasing: Aliasing
) -> None:
    """Raise `CannotEditError` unless the body of `callee` can stand for `call`, which is an ordinary call."""
    outer, inner = caller.function, callee.function
    flow, block, statements = aliasing.flow, call.block or "", list(callee.statements)
    allocas = [each for each in inner.instructions if each.opcode == "alloca"]
    handles_exceptions = any(each.opcode in ("landingpad", "resume") for each in statements)
    must_end = "mustprogress" in outer.attributes and "willreturn" not in outer.attributes
    obstacles = {
        callee.obstacle or "": callee.obstacle,
        "Enzyme has its own rule for it": enzyme.has_custom_rule(caller.owner, inner),
        # Its caches would be sized for every iteration, however few call it.
        "not every iteration makes it": not all(
            flow.dominates(block, latch) for latch in flow.loop_of[block].latches
        ),
        "it is too large": len(statements) > _LARGEST_CALLEE,
        "its caller is too large": sum(1 for _ in caller.statements) > _LARGEST_CALLER,
        "it is compiled with other options": _options(outer) != _options(inner),
        "it may loop forever and its caller may not": must_end and "mustprogress" not in inner.attributes,
        "it depends on its own frame": inner.variadic
        or any(name in argument.attributes for argument in inner.arguments for name in _COPIED_OR_PINNED)
        or any(
            a.block != inner.entry.label or not all(isinstance(n, Integer) for n in a.operands)
            for a in allocas
        )
        or any("musttail" in each.flags for each in (call, *inner.instructions))
        or any(each.callee.startswith(TIED_TO_FRAME) for each in statements),
        "it may not be duplicated": any(
            aliasing.calls.has(each, "noduplicate") for each in inner.instructions if each.callee
        ),
        "it handles exceptions itself": handles_exceptions
        and (call.opcode == "invoke" or caller.personality != callee.personality),
        "Enzyme would lose its noalias arguments, and keep more": _loses_noalias(inner, call, aliasing),
    }
    if reason := next((reason for reason, applies in obstacles.items() if applies), None):
        raise CannotEditError(reason)


def _options(function: Function) -> tuple[object, ...]:
    """Return what must be alike in two functions for an instruction to mean the same in both."""
    attributes = function_attributes(function.attributes).items()
    starts, ends = ("target-", "denormal-", "strictfp", "null_pointer_is_valid", "sanitize_"), "-fp-math"
    kept = {name: value for name, value in attributes if name.startswith(starts) or name.endswith(ends)}
    return kept, function.garbage_collector


def _loses_noalias(callee: Function, call: Instruction, aliasing: Aliasing) -> bool:
    """Say whether a `noalias` argument is apart from the others only by the callee's word."""
    pointers = [at for at, each in enumerate(call.operands) if each.type.kind is TypeKind.POINTER]
    roots = {at: aliasing.roots(call.operands[at]) for at in pointers}

    def are_apart(first: int, second: int) -> bool:
        named = (
            all(aliasing.is_local(r) or "noalias" in getattr(r, "attributes", ()) for r in roots[at])
            for at in (first, second)
        )
        return roots[first].isdisjoint(roots[second]) and any(named)

    promised = (at for at in pointers if "noalias" in callee.arguments[at].attributes)
    return not all(are_apart(first, second) for first in promised for second in pointers if first != second)


def inline(caller: FunctionText, callee: FunctionText, label: str, at: int) -> None:
    """Replace the call that is statement `at` of the block `label` with a copy of `callee`."""
    block, hint = caller.blocks[label], _short_name(callee.function)
    call = block.statements[at]
    names = dict(zip((local(each.name) for each in callee.function.arguments), _arguments(call), strict=True))
    for name in (*callee.blocks, *(each.result for each in callee.statements if each.result)):
        names[name] = caller.fresh(hint, name)
    blocks = _copied(caller, callee, call, names)

    rest = split_block(caller, label, at, "after")
    block.terminator = jump(blocks[0].label)
    if call.opcode == "invoke":
        # The handler keeps this edge, so that none of its phis is left empty. LLVM folds the call away.
        caller.owner.add_symbol(_NO_OPERATION, f"declare void @{_NO_OPERATION}()")
        normal, handler = call.labels
        rest.terminator = call.with_instruction(
            f"invoke void @{_NO_OPERATION}() to label {normal} unwind label {handler}"
        )
    else:
        del rest.statements[0]

    returning = [copy for copy in blocks if copy.terminator.opcode == "ret"]
    if call.result is not None:
        rest.statements.insert(0, replace(_result(call.result, returning), lead=call.lead, trail=call.trail))
    for copy in returning:
        copy.terminator = copy.terminator.with_instruction(f"br label {rest.label}")
    allocas = [each for each in blocks[0].statements if each.opcode == "alloca"]
    blocks[0].statements = [each for each in blocks[0].statements if each.opcode != "alloca"]
    caller.insert(blocks, after=label)
    next(iter(caller.blocks.values())).statements[:0] = [each.without(["!dbg"]) for each in allocas]
    if call.opcode == "invoke":
        _unwind_to(caller, blocks, rest, callee.function)


def _result(name: str, returning: list[Block]) -> Statement:
    """Return a phi of the values that the blocks return."""
    first = returning[0].terminator
    type_end = after_type(first.tokens, 1)
    incoming = [(b.terminator.between(type_end, b.terminator.end_of_operands), b.label) for b in returning]
    return phi(name, first.between(1, type_end), incoming)


def _short_name(function: Function) -> str:
    """Return the last part of the function's name in its source, to name the copies of its values by."""
    name = demangle(function.name).rpartition("::")[2]
    return name if name.isidentifier() and name.isascii() else "inlined"


def _arguments(call: Statement) -> Iterator[str]:
    """Yield the text of each argument of `call`, without its type and attributes."""
    tokens = call.tokens
    assert call.callee_at is not None
    for argument in items(tokens, call.callee_at + 1):
        start = after_type(tokens, argument.start)
        while start < argument[-1] and (tokens[start] in KEYWORDS or tokens[start][0] == '"'):
            start += {"align": 2}.get(tokens[start], 3 if tokens[start + 1] == "=" else 1)
            start = after_group(tokens, start) if tokens[start] == "(" else start
        yield call.between(start, argument.stop)


def _copied(
    caller: FunctionText, callee: FunctionText, call: Statement, names: dict[str, str]
) -> list[Block]:
    location = call.attachments.get("!dbg")
    inlined_at = None if location is None else InlinedAt(caller.owner, location)
    blocks = []
    for label, block in callee.blocks.items():
        statements = [each.bare().renamed(names) for each in without_alias_scopes(block.statements)]
        # `tail` promises not to use the allocas of the calling function, which is now another.
        statements = [
            each.spliced(each.opcode_at - 1, each.opcode_at, "")
            if each.tokens[each.opcode_at - 1] == "tail"
            else each
            for each in statements
        ]
        if inlined_at is not None:
            statements = list(map(inlined_at, statements))
        elif callee.function.location is not None:
            statements = without_debug_info(statements)
        blocks.append(Block(names[label], statements))
    return blocks


def _unwind_to(caller: FunctionText, blocks: list[Block], rest: Block, callee: Function) -> None:
    """Make each call in `blocks` unwind to the handler of the invoke that ends `rest`."""
    if "nounwind" in callee.attributes:
        return
    handler = caller.blocks[rest.terminator.labels[1]]
    for block in blocks:
        calls = [at for at, each in enumerate(block.statements) if each.opcode == "call"]
        for at in reversed(calls):
            call = block.statements[at]
            if call.callee.startswith("llvm.") or ("asm" in call.tokens and "unwind" not in call.tokens):
                continue
            after = split_block(caller, block.label, at + 1, "after")
            plain = call.without(call.attachments)
            plain = plain.spliced(2 if plain.result else 0, plain.opcode_at + 1, "invoke")
            while plain.tokens[plain.opcode_at + 1] in FLAGS:  # an invoke takes no fast-math flags
                plain = plain.spliced(plain.opcode_at + 1, plain.opcode_at + 2, "")
            invoke = Statement(f"{plain.text} to label {after.label} unwind label {handler.label}")
            location = call.attachments.get("!dbg")
            block.statements[at:] = [invoke if location is None else invoke.with_attachment("!dbg", location)]
            add_incoming(handler, block.label, like=rest.label)
