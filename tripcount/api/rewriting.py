"""`tripcount.rewrite_for_enzyme`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tripcount.api.module import ModuleReport, checked_options, strings
from tripcount.errors import InputError
from tripcount.ir import sources
from tripcount.ir.reader import read
from tripcount.report.function import AnalysedFunction
from tripcount.rewrite import driver, enzyme
from tripcount.rewrite.outcomes import Rewrite
from tripcount.summaries.function import Variant
from tripcount.summaries.program import Program


def rewrite_for_enzyme(
    source: Any,
    functions: Iterable[str] = (),
    *,
    success: int | None = None,
    ignore_exits: Iterable[str] = (),
    assume: Iterable[str] = (),
    name: str | None = None,
    effort: float = 1,
) -> Rewrite:
    """Give IR that behaves as `source` does, and in which Enzyme can size its caches before each loop.

    `source` is a path, IR text or an llvmlite module. `functions` and all that they call are rewritten. The
    default is those that the module hands to Enzyme, or if there are none, all. `success`, `ignore_exits` and
    `assume` are as for `analyze`, but only size caches: a run that contradicts them still behaves as it did.
    `name` is what messages call the source, and `effort` multiplies the work that each function may take.
    Bad input raises `InputError`.
    """
    file = name or sources.path_of(source) or "<input>"
    options = checked_options(success, ignore_exits, assume, effort)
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
    report = ModuleReport(Program(module, options))
    report.check_options()
    chosen = [symbol for each in strings("functions", functions) for symbol in report.matching(each)]
    roots = chosen or enzyme.differentiated(module) or module.defined
    return driver.rewrite_for_enzyme(text, report.program, roots, _as_expected)


def _as_expected(program: Program, name: str) -> Variant:
    return AnalysedFunction(program, name).scope.variant
