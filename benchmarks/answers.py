"""Tallies what tripcount and LLVM say about the loops of the same files."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

_EXACT_IN_LLVM = re.compile(r"^Loop .*?: (?:<multiple exits> )?backedge-taken count is ", re.MULTILINE)


class Mark(Enum):
    """What is tallied. Each but `FAILURE` is said of one loop."""

    LOOP = auto()
    EXACT = auto()
    CONDITIONAL = auto()  # exact, but under a condition
    BOUNDED = auto()
    KNOWN_ON_ENTRY = auto()  # its total is exact or bounded, in symbols that have values when the call starts
    EXACT_IN_LLVM = auto()
    FAILURE = auto()  # a file or function that was not analysed


def ours(document: str) -> Counter[Mark]:
    """Tally the output of `tripcount analyze --json`."""
    files = json.loads(document)["files"]
    functions = [function for file in files for function in file["functions"]]
    marks = [Mark.FAILURE for part in (*files, *functions) if part["error"]]
    return Counter(marks + [mark for function in functions for mark in _marks(function)])


def _marks(function: dict[str, Any]) -> Iterator[Mark]:
    early = {symbol["name"] for symbol in function.get("inputs", ()) if symbol["known_at_entry"]}
    for loop in function.get("loops", ()):
        count, total = loop["backedge_taken"], loop["total_trips"]
        applies = {
            Mark.LOOP: True,
            Mark.EXACT: count["kind"] == "exact",
            Mark.CONDITIONAL: count["kind"] == "exact" and count["condition"] != "True",
            Mark.BOUNDED: count["kind"] == "bound",
            Mark.KNOWN_ON_ENTRY: total["kind"] != "unknown" and early.issuperset(total["symbols"]),
        }
        yield from filter(applies.get, applies)


def theirs(printed: str) -> Counter[Mark]:
    """Tally what `opt` prints for `print<scalar-evolution>`."""
    return Counter({Mark.EXACT_IN_LLVM: len(_EXACT_IN_LLVM.findall(printed))})
