"""Which blocks of Numba's IR head the user's loops, and where their bodies start."""

from __future__ import annotations

import ast
import linecache
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numba
from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks

from tripcount.kernels.bytecode import WhileTest

_NUMBA = os.path.dirname(numba.__file__) + os.sep
_KEYWORD = re.compile(r"\b(?:for|while)\b")
_OPENING = re.compile(r"\s*(?:for\b.*|while\b.*)[(\[\\]\s*(?:#.*)?$")


@dataclass(frozen=True, slots=True)
class Found:
    file: str
    line: int
    header: int
    body: int | None  # None where the test cannot be told from the body


def is_users(file: str) -> bool:
    return not file.startswith(_NUMBA)


def find_loops(blocks: dict[int, Any], tests: Sequence[WhileTest]) -> Iterator[Found]:
    graph = compute_cfg_from_blocks(blocks)
    for header, loop in sorted(graph.loops().items()):
        block = blocks[header]
        step = next(block.find_exprs("iternext"), None)
        place = step.loc if step else block.loc
        if not is_users(place.filename):
            continue
        line = _statement_line(place.filename, place.line)
        if step and isinstance(block.terminator, ir.Branch):
            yield Found(place.filename, line, header, block.terminator.truebr)
            continue
        known = (t for t in tests if t.file == place.filename and t.first <= place.line <= t.last)
        test = next(known, None) or _written_test(place.filename, line)
        inside = [label for label in graph.topo_order() if label in loop.body]
        yield Found(place.filename, line, header, _while_body(blocks, inside, test) if test else None)


def _while_body(blocks: dict[int, Any], inside: list[int], test: WhileTest) -> int | None:
    """`inside` starts with the header, and has each block before those that follow it in a pass."""
    if test.is_constant:
        return inside[0]
    for label in inside[1:]:
        place = blocks[label].loc
        if place.filename == test.file and place.line > test.last and _is_between(blocks, inside, label):
            return label
    # A body on the line of its test has no branches that leave, so it ends as often as it starts.
    latches = [label for label in inside if inside[0] in blocks[label].terminator.get_targets()]
    is_one_line = all(blocks[label].loc.line <= test.last for label in inside)
    return latches[0] if is_one_line and len(latches) == 1 and latches != inside[:1] else None


def _is_between(blocks: dict[int, Any], inside: list[int], label: int) -> bool:
    """Whether a block comes straight after a decision, and every pass that goes round runs it."""
    header, seen, pending = inside[0], {label}, [inside[0]]
    follows_test = False
    while pending:
        terminator = blocks[pending.pop()].terminator
        if header in terminator.get_targets():
            return False
        follows_test |= label in terminator.get_targets()
        fresh = [target for target in terminator.get_targets() if target in inside and target not in seen]
        seen.update(fresh)
        pending += fresh
    return follows_test


def _statement_line(file: str, line: int) -> int:
    """A test or an iterable in brackets may start on the line below its keyword."""
    if not _KEYWORD.search(linecache.getline(file, line)) and _OPENING.match(
        linecache.getline(file, line - 1)
    ):
        return line - 1
    return line


def _written_test(file: str, line: int) -> WhileTest | None:
    """For a loop whose body never runs to its end, the bytecode does not show where the test stops."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.While) and node.lineno == line:
            return WhileTest(file, line, node.test.end_lineno or line, isinstance(node.test, ast.Constant))
    return None
