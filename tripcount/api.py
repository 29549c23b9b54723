"""`tripcount.analyze`."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

from tripcount.errors import InputError
from tripcount.ir.reader import read
from tripcount.report.context import Context, Options
from tripcount.report.module import ModuleReport


def analyze(
    source: Any,
    success: int | None = None,
    ignore_exits: Iterable[str] = (),
    assume: Iterable[str] = (),
    *,
    name: str | None = None,
) -> ModuleReport:
    """Read LLVM IR, and give a mapping of its defined functions, each analysed on demand.

    `source` is a path, IR text, bitcode, or an llvmlite module. `success` is the return value that means
    success. `ignore_exits` are blocks that a normal run never reaches, and `assume` facts about the inputs,
    such as "n > 0". `name` is what messages call the source. Bad input raises `InputError`.
    """
    try:
        success = None if success is None else operator.index(success)
    except TypeError:
        raise InputError(f"success must be an integer, not {success!r}") from None
    blocks = tuple(label.removeprefix("%") for label in strings("ignore_exits", ignore_exits))
    report = ModuleReport(Context(read(source, name), Options(success, blocks, strings("assume", assume))))
    report.check_options()
    return report


def strings(what: str, given: Iterable[str]) -> tuple[str, ...]:
    """One string stands for a list of one, not for its letters."""
    found = (given,) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(given)
    if not all(isinstance(item, str) for item in found):
        raise InputError(f"{what} takes strings, not {given!r}")
    return found
