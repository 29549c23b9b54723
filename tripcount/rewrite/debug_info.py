"""Debug info for statements that move to another function. LLVM refuses a location in a foreign scope."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tripcount.ir.source_tokens import items
from tripcount.rewrite.statements import Statement
from tripcount.rewrite.text import ModuleText

_HOLD_LOCATIONS = ("!dbg", "!llvm.loop", "!DIAssignID")
_NODE = re.compile(r"!\d+")
_INLINED_AT = re.compile(r"inlinedAt: (!\d+)")


def without_debug_info(statements: Iterable[Statement]) -> list[Statement]:
    return [each.without(_HOLD_LOCATIONS) for each in statements if not each.is_debug_info]


class InlinedAt:
    """It makes the locations of a callee's statements say that they were inlined at one call."""

    def __init__(self, module: ModuleText, call: str) -> None:
        """`call` is the node of the call's location."""
        self._module = module
        self._call = module.new_node()  # a distinct node tells two calls on one line apart
        module.define_node(self._call, f"distinct {module.node(call).removeprefix('distinct ')}")
        self._plain = call
        self._copies: dict[str, str] = {}

    def __call__(self, statement: Statement) -> Statement:
        attachments, tokens = statement.attachments, statement.tokens
        nodes = [node for kind, node in attachments.items() if kind in _HOLD_LOCATIONS]
        if statement.is_debug_info:
            nodes += [
                tokens[each[-1]]
                for each in items(tokens, tokens.index("("))
                if _NODE.fullmatch(tokens[each[-1]])
            ]
        statement = statement.renamed({node: self._copy(node) for node in nodes})
        needs_one = statement.opcode in ("call", "invoke") and "!dbg" not in attachments
        return statement.with_attachment("!dbg", self._plain) if needs_one else statement

    def _copy(self, node: str) -> str:
        """Copy a location, or the identifier of a loop or an assignment. Other nodes are shared."""
        if node not in self._copies:
            text = self._module.node(node)
            is_loop = text.startswith(f"distinct !{{{node},")
            if not is_loop and "!DILocation(" not in text and "!DIAssignID(" not in text:
                return node
            copy = self._copies[node] = self._module.new_node()
            if is_loop:
                text = _NODE.sub(lambda found: self._copy(found[0]), text)
            elif _INLINED_AT.search(text):
                text = _INLINED_AT.sub(lambda found: f"inlinedAt: {self._copy(found[1])}", text)
            elif "!DILocation(" in text:
                text = text.replace(")", f", inlinedAt: {self._call})", 1)
            self._module.define_node(copy, text)
        return self._copies[node]
