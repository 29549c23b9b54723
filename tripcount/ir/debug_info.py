"""This module takes source locations and variable names from a module's debug info."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from tripcount.ir.metadata import MetadataTable
from tripcount.ir.model import Argument, Block, Instruction, Location, Value
from tripcount.ir.tokens import NAME, unquote

# Comparing or hashing a Location recurses through `inlined_at`, so a longer chain keeps only its two ends.
_LONGEST_INLINING = 100

_LOCATION = re.compile(r"!DILocation\(line: (\d+)(?:, column: (\d+))?, scope: (!\d+)(?:, inlinedAt: (!\d+))?")
# LLVM prints fields in a fixed order, and leaves out those that are empty.
_SCOPE = re.compile(
    r'!DI(?P<kind>\w+)\((?:name: (?P<name>"[^"]*"), )?(?:linkageName: "[^"]*", )?'
    r"(?:scope: (?:(?P<parent>!\d+)|null))?(?:, file: (?P<file>!\d+))?(?:, line: (?P<line>\d+))?"
)
_FILE = re.compile(r'!DIFile\(filename: ("[^"]*")')
_VARIABLE = re.compile(r'!DILocalVariable\(name: ("[^"]*")(, arg:)?')
_LOCAL = rf"[^%!]*(%{NAME})"
_RECORD = re.compile(rf"  #dbg_(?:value|declare)\({_LOCAL}, (!\d+), !DIExpression\(\), (!\d+)\)")
_ASSIGNMENT = re.compile(
    rf"  #dbg_assign\(.*, (!\d+), !DIExpression\(\), !\d+, {_LOCAL}, !DIExpression\(\), (!\d+)\)"
)


class DebugInfo:
    """This answers questions about debug info nodes, which are given by reference, such as "!7"."""

    def __init__(self, metadata: MetadataTable) -> None:
        self._metadata = metadata
        self._locations: dict[str, tuple[Location | None, int]] = {}  # each with the length of its chain
        self._scopes: dict[str, tuple[str, str | None]] = {}

    def location(self, reference: str) -> Location | None:
        """Read a `!DILocation`. Line 0 means no line, and then the result is where the code was inlined."""
        chain = []
        link: str | None = reference
        while link is not None and link not in self._locations:
            self._locations[link] = (None, 0)  # which also ends a cycle
            found = _LOCATION.match(self._metadata.definition(link))
            if found is None:
                break
            chain.append((link, found))
            link = found[4]
        location, depth = (None, 0) if link is None else self._locations[link]
        for link, found in reversed(chain):
            if line := int(found[1]):
                file, function = self._scope(found[3])
                caller = location.inlined_at if location and depth == _LONGEST_INLINING else location
                location = Location(file, line, int(found[2] or 0), function, caller)
                depth = min(depth + 1, _LONGEST_INLINING)
            self._locations[link] = (location, depth)
        return self._locations[reference][0]

    def function_location(self, subprogram: str) -> Location | None:
        file, function = self._scope(subprogram)
        found = _SCOPE.match(self._metadata.definition(subprogram))
        return Location(file, int(found["line"]), 0, function) if found and found["line"] else None

    def loop_location(self, loop: str) -> Location | None:
        """Return where a loop starts, which is the first location in its `!llvm.loop` node."""
        operands = self._metadata.definition(loop)[2:-1].split(", ")
        nodes = (operand for operand in operands if operand[:1] == "!" and operand[1:].isdigit())
        places = (node for node in nodes if self._metadata.definition(node).startswith("!DILocation"))
        return next(map(self.location, places), None)

    def source_names(
        self, records: Iterable[str], values: Mapping[str, Value], entry: Block
    ) -> dict[Value, str]:
        """Name the source variable that each value is, or that each alloca holds.

        `records` are the function's `#dbg_` lines, and `values` maps a spelling such as "%7" to its value.
        """
        best: dict[Value, tuple[int, str]] = {}
        for record in records:
            if found := _RECORD.match(record):
                spelling, variable, place = found.groups()
            elif found := _ASSIGNMENT.match(record):
                variable, spelling, place = found.groups()
            else:
                continue
            value = values.get(spelling)
            if value is not None and (named := _VARIABLE.match(self._metadata.definition(variable))):
                # The function's own parameters come first, then its variables, then those of inlined calls.
                rank = 2 if "inlinedAt:" in self._metadata.definition(place) else 0 if named[2] else 1
                if value not in best or rank < best[value][0]:
                    best[value] = (rank, unquote(named[1]))
        parameters = {value: name for value, (rank, name) in best.items() if rank == 0}
        names = {
            value: name for value, (rank, name) in best.items() if rank == 0 or type(value) is not Argument
        }
        return _spilled_arguments(entry, parameters) | names

    def _scope(self, reference: str) -> tuple[str, str | None]:
        """Return the names of the file and the function that a scope is in."""
        chain = []
        link: str | None = reference
        while link is not None and link not in self._scopes:
            self._scopes[link] = ("", None)
            found = _SCOPE.match(self._metadata.definition(link))
            if found is None:
                break
            chain.append((link, found))
            link = None if found["kind"] == "Subprogram" else found["parent"]
        file, function = ("", None) if link is None else self._scopes[link]
        for link, found in reversed(chain):
            if found["file"] and (filename := _FILE.match(self._metadata.definition(found["file"]))):
                file = unquote(filename[1])
            if found["name"]:
                function = unquote(found["name"])
            self._scopes[link] = (file, function)
        return self._scopes[reference]


def _spilled_arguments(entry: Block, parameters: Mapping[Value, str]) -> dict[Value, str]:
    """Name each argument after the alloca it is first stored in, which is all that -O0 code describes."""
    names: dict[Value, str] = {}
    slots = dict(parameters)
    for store in entry.instructions:
        match store:
            case Instruction(opcode="store", operands=(value, Instruction(element=held) as slot)) if (
                slot in slots
            ):
                name = slots.pop(slot)
                if isinstance(value, Argument) and value.type == held:
                    names.setdefault(value, name)
    return names
