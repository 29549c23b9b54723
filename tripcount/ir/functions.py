"""This module reads one function from LLVM's text."""

from __future__ import annotations

import re

from tripcount.ir.function_texts import LABEL, FunctionText
from tripcount.ir.instructions import InstructionReader, Tables
from tripcount.ir.model import Argument, Block, Function, Instruction
from tripcount.ir.symbols import LINKAGES as LINKAGES
from tripcount.ir.symbols import PropertyReader
from tripcount.ir.tokens import NAME, Cursor, unquote

_LOCAL = re.compile(rf'%{NAME}|"[^"]*"')
# LLVM spreads switch, invoke, callbr and landingpad over several lines.
_CONTINUATION = re.compile(r"\n(?:    +(?![ #])|  (?=\]))")
_NEVER_BUILTIN = ("llvm.", "__kmpc_")  # the compiler itself makes these calls


def read_function(name: str, text: FunctionText, tables: Tables) -> Function:
    function, spellings = _read_header(name, Cursor(text.header), tables)
    reader = InstructionReader(tables, text.names)
    for argument, spelling in zip(function.arguments, spellings, strict=True):
        argument.name = reader.name(spelling)
        reader.values[spelling] = argument
    if text.body:
        # An entry block without a label has the first number that no argument has.
        entry = f"%{sum(spelling[1:].isdigit() for spelling in spellings)}"
        _read_body(function, text.body, entry, reader, tables)
        _mark_calls_that_are_not_builtin(function)
    if renumbered := text.renumbered:
        for instruction in function.instructions:
            instruction.text = _LOCAL.sub(
                lambda m: f"%{renumbered[m[0]]}" if m[0] in renumbered else m[0], instruction.text
            )
    return function


def _mark_calls_that_are_not_builtin(function: Function) -> None:
    """Repeat a function's "no-builtins" on its calls, as clang does, so that it survives inlining."""
    attributes = function.attributes
    if any(name.startswith("no-builtin") for name in attributes):
        for call in function.instructions:
            name = call.callee_name
            is_covered = "no-builtins" in attributes or f"no-builtin-{name}" in attributes
            if name and is_covered and not name.startswith(_NEVER_BUILTIN):
                call.attributes = {"nobuiltin": "", **call.attributes}


def _read_header(name: str, cursor: Cursor, tables: Tables) -> tuple[Function, list[str]]:
    """Return the function without its body, and the spellings of its arguments."""
    found = PropertyReader(name, tables)
    cursor.at = 1
    found.read(cursor)
    leading = tables.attributes.skip(cursor, tables.types.starts_type)
    function = Function(name, tables.types.read(cursor), (), linkage=found.linkage)
    cursor.at += 2
    spellings = _read_arguments(function, cursor, tables)
    found.read_trailing(cursor)
    if cursor.accept("gc"):
        function.garbage_collector = unquote(cursor.take())
    if cursor.accept("prefix"):
        function.prefix = tables.constants.typed(cursor)
    if cursor.accept("prologue"):
        function.prologue = tables.constants.typed(cursor)
    if cursor.accept("personality"):
        function.personality = tables.constants.typed(cursor)
    found.read(cursor)
    function.properties, function.is_preemptible = found.properties(), found.is_preemptible
    function.attributes = tables.attributes.merged(leading, found.group)
    if found.debug_reference and cursor.tokens[0] == "define":
        function.location = tables.debug.function_location(found.debug_reference)
    return function, spellings


def _read_arguments(function: Function, cursor: Cursor, tables: Tables) -> list[str]:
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
    function.arguments = tuple(arguments)
    return spellings


def _read_body(function: Function, body: str, entry: str, reader: InstructionReader, tables: Tables) -> None:
    blocks: dict[str, Block] = {}
    debug_records = []
    # LLVM leaves an empty line between blocks, and indents debug records further than instructions.
    for text in _CONTINUATION.sub(" ", body).split("\n\n"):
        lines = text.split("\n")
        heading = LABEL.match(text)
        label = reader.name(f"%{heading[1]}" if heading else entry)
        instructions: list[Instruction] = []
        for line in lines[1:] if heading else lines:
            if line[2] == " ":
                debug_records.append(line[2:])
            else:
                instructions.append(reader.read(line, label))
        blocks[label] = Block(label, tuple(instructions), label)
    function.blocks = blocks
    function.loop_locations = reader.loop_locations
    if debug_records:
        function.source_names = tables.debug.source_names(debug_records, reader.values, function.entry)
