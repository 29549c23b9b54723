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

from tripcount.kernels.bytecode import WhileTest
from tripcount.kernels.internals import compute_cfg_from_blocks, exception_check, ir

# Numba's library, and the parts of it that are replaced here.
_LIBRARIES = os.path.dirname(numba.__file__) + os.sep, os.path.join(os.path.dirname(__file__), "arrays", "")
_KEYWORD = re.compile(r"\b(?:for|while)\b")
_OPENING = re.compile(r"\s*(?:for\b.*|while\b.*)[(\[\\]\s*(?:#.*)?$")


@dataclass(frozen=True, slots=True)
class Found:
    file: str
    line: int
    header: int
    body: int | None  # None where the test cannot be told from the body


def is_users(file: str) -> bool:
    return not file.startswith(_LIBRARIES)


def find_loops(blocks: dict[int, Any], tests: Sequence[WhileTest]) -> Iterator[Found]:
    graph = compute_cfg_from_blocks(blocks)
    loops = graph.loops()
    for header, loop in sorted(loops.items()):
        block = blocks[header]
        if isinstance(block.terminator, ir.Jump) and block.terminator.target not in loops:
            following = blocks[block.terminator.target]  # a long jump's prefix is a block of its own
            block = following if any(following.find_exprs("iternext")) and _is_idle(block) else block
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


def _is_idle(block: Any) -> bool:
    return not any(block.find_exprs())


def _while_body(blocks: dict[int, Any], inside: list[int], test: WhileTest) -> int | None:
    """`inside` starts with the header, and has each block before those that follow it in a pass."""
    if test.body is None:
        return inside[0]
    if test.body.start > test.last:
        # Since Python 3.14, the body's first block starts on the line of the test.
        places = (
            (label, each.loc) for label in inside[1:] for each in (blocks[label], blocks[label].terminator)
        )
        first = next(
            (label for label, at in places if at.filename == test.file and at.line in test.body), None
        )
        return first if first is not None and _is_on_every_pass(blocks, inside, first) else None
    # A body on the line of its test ends as often as it starts, unless an exception is caught outside it.
    values = (each.value for label in inside for each in blocks[label].find_insts(ir.Assign))
    if any(isinstance(value, ir.Global) and value.value is exception_check for value in values):
        return None
    latches = [label for label in inside if inside[0] in blocks[label].terminator.get_targets()]
    return latches[0] if len(latches) == 1 and latches != inside[:1] else None


def _is_on_every_pass(blocks: dict[int, Any], inside: list[int], label: int) -> bool:
    header, unseen = inside[0], set(inside[1:]) - {label}
    pending = [header]
    while pending:
        targets = blocks[pending.pop()].terminator.get_targets()
        if header in targets:
            return False
        pending += unseen.intersection(targets)
        unseen.difference_update(targets)
    return True


def _statement_line(file: str, line: int) -> int:
    """A test or an iterable in brackets may start on the line below its keyword."""
    if not _KEYWORD.search(linecache.getline(file, line)) and _OPENING.match(
        linecache.getline(file, line - 1)
    ):
        return line - 1
    return line


def _written_test(file: str, line: int) -> WhileTest | None:
    """The bytecode shows where a test stops only if it has two copies, which Python 3.14 never makes."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.While) and node.lineno == line:
            body = range(node.body[0].lineno, (node.body[-1].end_lineno or line) + 1)
            last = node.test.end_lineno or line
            return WhileTest(file, line, last, None if isinstance(node.test, ast.Constant) else body)
    return None
