"""`tripcount.rewrite_for_enzyme`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tripcount.api.module import ModuleReport, checked_effort, strings
from tripcount.errors import InputError
from tripcount.ir import sources
from tripcount.ir.reader import read
from tripcount.rewrite import driver, enzyme
from tripcount.rewrite.outcomes import Rewrite
from tripcount.summaries.program import Options, Program


def rewrite_for_enzyme(
    source: Any, functions: Iterable[str] = (), *, name: str | None = None, effort: float = 1
) -> Rewrite:
    """Give IR that behaves as `source` does, and in which Enzyme can size its caches before each loop.

    `source` is a path, IR text or an llvmlite module. `functions` and all that they call are rewritten. The
    default is those that the module hands to Enzyme, or if there are none, all. `name` is what messages call
    the source, and `effort` multiplies the work that each function may take. Bad input raises `InputError`.
    """
    file, effort = name or sources.path_of(source) or "<input>", checked_effort(effort)
    try:
        text = sources.load(source)
    except InputError as error:
        raise InputError(error.cause, file, error.line) from None
    if isinstance(text, bytes):
        advice = (
            "disassemble it with the llvm-dis of the LLVM that wrote it, so that this can read the result"
        )
        raise InputError(f"bitcode cannot be rewritten: {advice}", file)
    module = read(text.encode(), file)
    report = ModuleReport(Program(module, Options()))
    chosen = [symbol for each in strings("functions", functions) for symbol in report.matching(each)]
    return driver.rewrite_for_enzyme(
        text, module, chosen or enzyme.differentiated(module) or module.defined, effort
    )
