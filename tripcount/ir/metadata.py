"""Reads a module's numbered metadata, on demand."""

from __future__ import annotations

from functools import cached_property

from tripcount.ir.model import Metadata, Value
from tripcount.ir.operands import Constants
from tripcount.ir.tokens import Cursor, unquote


class MetadataTable:
    """Nodes are referred to as they are spelled: "!7"."""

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
        """A node's text, from its "!". A node that is written in place is its own definition."""
        if not reference[1:].isdigit():
            return reference
        return self._lines[int(reference[1:])].partition(" = ")[2].removeprefix("distinct ")

    def node(self, reference: str) -> Metadata:
        if reference not in self._nodes:
            pending: list[str] = []
            self._refer(reference, pending)
            while pending:
                current = pending.pop()
                self._nodes[current].operands = self._operands(self.definition(current), pending)
        return self._nodes[reference]

    def _refer(self, reference: str, pending: list[str]) -> Metadata:
        if reference not in self._nodes:
            self._nodes[reference] = Metadata()
            pending.append(reference)
        return self._nodes[reference]

    def _operands(self, definition: str, pending: list[str]) -> tuple[Metadata | Value | str | None, ...]:
        if not definition.startswith("!{"):
            return ()
        cursor = Cursor(definition[1:])
        cursor.at = 1
        operands = []
        while not cursor.accept("}"):
            operands.append(self._operand(cursor, pending))
            cursor.accept(",")
        return tuple(operands)

    def _operand(self, cursor: Cursor, pending: list[str]) -> Metadata | Value | str | None:
        if cursor.accept("null"):
            return None
        if cursor.peek()[0] != "!":
            return self._constants.typed(cursor)
        token = cursor.take()
        if token.startswith('!"'):
            return unquote(token[1:])
        if cursor.peek() == "(":
            cursor.group()
            return Metadata()
        return self._refer(token, pending)
