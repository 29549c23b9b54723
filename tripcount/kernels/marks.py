"""Calls that mark loops and raises in the IR, so that they are still known after inlining.

They are planted during lowering and taken out of the text before the engine reads it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from llvmlite import ir

from tripcount.ir.tokens import NAME, unquote

_PREFIX = "tripcount.mark."
_LINE = re.compile(
    rf'^(?:  call void @"?{_PREFIX}(?P<kind>\w+)\.(?P<what>[^"(]*).*\n'
    rf'|declare void @"?{_PREFIX}.*\n'
    rf"|define [^@\n]*@(?P<function>{NAME})|(?P<label>{NAME}):)",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True, eq=False)
class SourceLoop:
    """A `for` or `while` in the user's code."""

    file: str
    line: int
    function: str


@dataclass(slots=True)
class Marks:
    """What the blocks of one function are, by their labels."""

    headers: dict[str, SourceLoop] = field(default_factory=dict)
    bodies: dict[SourceLoop, list[str]] = field(default_factory=dict)  # one for each inlined copy
    raises: dict[str, str] = field(default_factory=dict)  # the name of the exception's class


def plant(builder: Any, kind: str, what: object) -> None:
    """`kind` is "header" or "body", with a loop's number, or "raise", with a class name."""
    name = f"{_PREFIX}{kind}.{what}"
    if (function := builder.module.globals.get(name)) is None:
        function = ir.Function(builder.module, ir.FunctionType(ir.VoidType(), []), name)
        if kind != "raise":
            function.attributes.add("noduplicate")
    builder.call(function, [])


def harvest(text: str, loops: Mapping[int, SourceLoop]) -> tuple[str, dict[str, Marks]]:
    """LLVM's text of a module without the marks, and what they said of each function."""
    found: dict[str, Marks] = {}
    marks, label = Marks(), ""

    def visit(line: re.Match[str]) -> str:
        nonlocal marks, label
        if line["function"]:
            marks = found[unquote(line["function"])] = Marks()
        elif line["label"]:
            label = unquote(line["label"])
        elif line["kind"] == "header":
            marks.headers.setdefault(label, loops[int(line["what"])])
        elif line["kind"] == "body":
            marks.bodies.setdefault(loops[int(line["what"])], []).append(label)
        elif line["kind"]:
            marks.raises[label] = unquote(f'"{line["what"]}"')
        return line[0] if line["function"] or line["label"] else ""

    return _LINE.sub(visit, text), found
