"""This module restores SSA form where one value has come to have several definitions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tripcount.rewrite.statements import Statement, phi
from tripcount.rewrite.text import FunctionText


class Updater:
    """It finds the definition that reaches a block, and makes phis only where a query needs them."""

    def __init__(self, text: FunctionText, definitions: Mapping[str, str], undefined: str = "poison") -> None:
        """`definitions` has the value's name in each block that defines it. Elsewhere it is `undefined`."""
        self._text, self._flow, self._undefined = text, text.flow, undefined
        self._name = next(iter(definitions.values()))
        self._at_end = {label: name for label, name in definitions.items() if label in self._flow.position}
        self._joins = self._flow.iterated_frontier(self._at_end, self._flow.position)
        self._phis: dict[str, str] = {}

    def at_end(self, label: str) -> str:
        return self._at_end.get(label) or self.at_start(label)

    def at_start(self, label: str) -> str:
        while label not in self._joins:
            if label == self._flow.entry:
                return self._undefined
            if (label := self._flow.idom[label]) in self._at_end:
                return self._at_end[label]
        if label not in self._phis:
            self._phis[label] = self._text.fresh("merged", self._name)
        return self._phis[label]

    def new_phis(self) -> list[tuple[str, Statement]]:
        """Return the phis that the answers so far refer to, each after its block."""
        found: list[tuple[str, Statement]] = []
        if self._phis:
            sources, type = self._text.predecessors(), self._text.type_of(self._name)
            while len(found) < len(self._phis):  # an operand may ask for another
                label, name = list(self._phis.items())[len(found)]
                incoming = [
                    (self.at_end(source) if source in self._flow.position else self._undefined, source)
                    for source in sources[label]
                ]
                found.append((label, phi(name, type, incoming)))
        return found


def latest(text: FunctionText, name: str, home: str, block: str) -> str:
    """Return the value that `name`, of the block `home`, last had at the end of `block`, or 0 if none."""
    updater = Updater(text, {home: name}, "zeroinitializer")
    result = updater.at_end(block)
    for label, statement in updater.new_phis():
        text.blocks[label].statements.insert(0, statement)
    return result


def merge_copies(text: FunctionText, copies: Sequence[Mapping[str, str]]) -> None:
    """Make each use of a copied value refer to whichever of the original and its `copies` ran last."""
    flow = text.flow
    home = {each.result: label for label, block in text.blocks.items() for each in block.statements}
    family = {
        member: members
        for name in filter(text.is_value, copies[0])
        for members in [(name, *(copy[name] for copy in copies))]
        for member in members
    }
    updaters: dict[tuple[str, ...], Updater] = {}

    def updater(name: str) -> Updater:
        if (members := family[name]) not in updaters:
            updaters[members] = Updater(text, {home[member]: member for member in members})
        return updaters[members]

    def updated(statement: Statement, label: str) -> Statement:
        used = [name for name in statement.names if name in family]
        if not used or statement.is_debug_info:
            return statement
        if statement.opcode != "phi":
            return statement.renamed({name: updater(name).at_end(label) for name in used})
        return statement.with_incoming(
            (updater(value).at_end(source) if value in family and source in flow.position else value, source)
            for value, source in statement.incoming
        )

    changed = {
        label: [updated(each, label) for each in text.blocks[label].statements] for label in flow.order
    }
    for label, statement in (found for each in updaters.values() for found in each.new_phis()):
        changed[label].insert(0, statement)
    for label, statements in changed.items():
        text.blocks[label].statements = statements
