"""This module reads the numbered metadata of a module, each node when it is first needed."""

from __future__ import annotations

import re
from functools import cached_property

from tripcount.ir.model import Metadata, Value
from tripcount.ir.operands import Constants
from tripcount.ir.tokens import Cursor, unquote

_DEBUG_KIND = re.compile(r"!(\w+)\(")


class MetadataTable:
    """A table of nodes. A `reference` is a node as an operand spells it, which is usually like "!7"."""

    def __init__(self, text: str, constants: Constants) -> None:
        self._text = text
        self._constants = constants
        self._nodes: dict[str, Metadata] = {}

    @cached_property
    def _lines(self) -> list[str]:
        # LLVM numbers the nodes from 0, and prints them in order, one to a line.
        start = self._text.find("\n!0 = ")
        return self._text[start + 1 :].split("\n") if start >= 0 else []

    def definition(self, reference: str) -> str:
        """Return a node's text, from its "!" on. A node that is written in place is its own definition."""
        return self._text_of(reference).removeprefix("distinct ")

    def _text_of(self, reference: str) -> str:
        if not reference[1:].isdigit():
            return reference
        return self._lines[int(reference[1:])].partition(" = ")[2]

    def node(self, reference: str) -> Metadata:
        """Return a node, having read every node that it leads to."""
        if reference not in self._nodes:
            # The new nodes join the table together, so that an interrupt leaves none of them half read.
            new = {reference: Metadata()}
            pending = [reference]
            while pending:
                current = pending.pop()
                self._fill(new[current], self._text_of(current), new, pending)
            self._nodes |= new
        return self._nodes[reference]

    def _fill(self, node: Metadata, text: str, new: dict[str, Metadata], pending: list[str]) -> None:
        node.distinct = text.startswith("distinct ")
        text = text.removeprefix("distinct ")
        if kind := _DEBUG_KIND.match(text):
            node.debug_kind = kind[1]
            return
        cursor = Cursor(text[1:])
        cursor.at = 1
        operands: list[Metadata | Value | str | None] = []
        while not cursor.accept("}"):
            token = cursor.peek()
            if token[0] == "!" and token[1:].isdigit():
                if token not in self._nodes and token not in new:
                    new[token] = Metadata()
                    pending.append(token)
                operands.append(self._nodes.get(cursor.take()) or new[token])
            else:
                operands.append(self.operand(cursor))
            cursor.accept(",")
        node.operands = tuple(operands)

    def operand(self, cursor: Cursor) -> Metadata | Value | str | None:
        """Read a node, a string, a typed constant or `null`."""
        if cursor.accept("null"):
            return None
        if cursor.peek()[0] != "!":
            return self._constants.typed(cursor)
        token = cursor.take()
        if token.startswith('!"'):
            return unquote(token[1:])
        if cursor.peek() == "(":
            cursor.group()
            return Metadata(debug_kind=token[1:])
        return self.node(token)
