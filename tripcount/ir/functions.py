"""Reads one function from LLVM's text."""

from __future__ import annotations

import re
from collections.abc import Mapping

from tripcount.ir.instructions import InstructionReader, Tables
from tripcount.ir.model import Argument, Block, Function, Instruction
from tripcount.ir.tokens import NAME, Cursor, quoted_names

LINKAGES = frozenset(
    {"private", "internal", "external", "available_externally", "appending", "common", "extern_weak"}
    | {"weak", "weak_odr", "linkonce", "linkonce_odr"}
)
_VISIBILITY = frozenset({"dso_local", "hidden", "protected", "dllimport", "dllexport"})

_LABEL = re.compile(rf"({NAME}):")
_DEFINED = re.compile(rf"^(?:  %({NAME}) = |({NAME}):)", re.MULTILINE)
_LOCAL = re.compile(rf'%{NAME}|"[^"]*"')
_CONTINUATION = re.compile(r"\n(?:    +(?![ #])|  (?=\]))")


def read_function(name: str, text: str, tables: Tables, renumbered: Mapping[str, str]) -> Function:
    """`text` runs from "define" or "declare" to just before any closing brace.

    `renumbered` gives the user's name for each "%7" that LLVM has changed.
    """
    header, _, body = text.partition("\n")
    function, spellings = _read_header(name, Cursor(header), tables)
    entry = f"%{sum(spelling[1:].isdigit() for spelling in spellings)}"
    names = dict(renumbered)
    if '"' in text:
        names |= _quoted_locals(spellings, entry, body, renumbered)
    reader = InstructionReader(tables, names)
    for argument, spelling in zip(function.arguments, spellings, strict=True):
        argument.name = reader.name(spelling)
        reader.values[spelling] = argument
    if body:
        _read_body(function, body, entry, reader, tables)
    if renumbered:
        for instruction in function.instructions:
            instruction.text = _LOCAL.sub(
                lambda m: f"%{renumbered[m[0]]}" if m[0] in renumbered else m[0], instruction.text
            )
    return function


def _read_header(name: str, cursor: Cursor, tables: Tables) -> tuple[Function, list[str]]:
    """The function without a body, and how its arguments are spelled."""
    cursor.at = 1
    while cursor.peek()[0] == "!":
        cursor.at += 2
    linkage = cursor.take() if cursor.peek() in LINKAGES else "external"
    cursor.take_all(_VISIBILITY)
    words = tables.attributes.skip(cursor, tables.types.starts_type)
    function = Function(name, tables.types.read(cursor), (), linkage=linkage)
    cursor.at += 2
    arguments: list[Argument] = []
    spellings = []
    while not cursor.accept(")"):
        if cursor.accept("..."):
            function.variadic = True
            continue
        type = tables.types.read(cursor)
        attributes = tables.attributes.read(cursor, lambda token: token[0] in "%,)")
        spellings.append(cursor.take() if cursor.peek()[0] == "%" else f"%{len(arguments)}")
        arguments.append(Argument(type, "", len(arguments), attributes))
        cursor.accept(",")
    rest = cursor.tokens[cursor.at :]
    function.arguments = tuple(arguments)
    function.attributes = tables.attributes.of((*words, *(token for token in rest if token[0] == "#")))
    if "!dbg" in rest:
        function.location = tables.debug.function_location(rest[rest.index("!dbg") + 1])
    return function, spellings


def _quoted_locals(
    arguments: list[str], entry: str, body: str, renumbered: Mapping[str, str]
) -> dict[str, str]:
    """Names for the quoted values and labels. In the model, a value and a label may share a name."""
    defined = _DEFINED.findall(body)
    values = [spelling[1:] for spelling in arguments] + [value for value, _ in defined if value]
    labels = [label for _, label in defined if label] + ([] if _LABEL.match(body) else [entry[1:]])
    names: dict[str, str] = {}
    for spellings in (values, labels):
        taken = {renumbered.get(f"%{spelling}", spelling) for spelling in spellings if spelling[0] != '"'}
        names |= quoted_names([spelling for spelling in spellings if spelling[0] == '"'], taken)
    return {f"%{spelling}": name for spelling, name in names.items()}


def _read_body(function: Function, body: str, entry: str, reader: InstructionReader, tables: Tables) -> None:
    blocks: dict[str, Block] = {}
    records = []
    # LLVM leaves an empty line between blocks.
    for text in _CONTINUATION.sub(" ", body).split("\n\n"):
        lines = text.split("\n")
        heading = _LABEL.match(text)
        label = reader.name(f"%{heading[1]}" if heading else entry)
        instructions: list[Instruction] = []
        for line in lines[1:] if heading else lines:
            if line[2] == " ":
                records.append(line[2:])
            else:
                instructions.append(reader.read(line, label))
        blocks[label] = Block(label, tuple(instructions), label)
    function.blocks = blocks
    function.loop_locations = reader.loop_locations
    if records:
        function.source_names = tables.debug.source_names(records, reader.values, function.entry)
