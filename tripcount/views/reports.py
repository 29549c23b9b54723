"""What `str`, `rich.print`, Jupyter and `to_json` make of the reports that Python users hold."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from tripcount.report.function import AnalysedFunction
from tripcount.summaries.program import Program
from tripcount.views import phrases, to_html, to_json, tree
from tripcount.views.page import Page
from tripcount.views.records import FunctionRecord, record
from tripcount.views.values import used_by


def function_page(report: AnalysedFunction, example: Mapping[str, Any] | None = None) -> Page:
    """`example` has values for the symbols, at which a kernel's totals are shown."""
    return tree.function_page(_shown_at(record(report), example or {}))


def module_page(program: Program, reports: Iterable[AnalysedFunction]) -> Page:
    shown, others = _sorted_out(reports)
    return tree.module_page(
        program.module.file, program.module.notes, list(map(tree.function_page, shown)), others
    )


def function_html(report: AnalysedFunction) -> str:
    return to_html.function_html(record(report))


def module_html(program: Program, reports: Iterable[AnalysedFunction]) -> str:
    shown, others = _sorted_out(reports)
    remarks = [*program.module.notes, others or "no functions are defined" * (not shown)]
    paragraphs = (to_html.text(remark, "p") for remark in remarks if remark)
    return "\n".join([*map(to_html.function_html, shown), *paragraphs])


def json(program: Program, reports: Iterable[AnalysedFunction]) -> str:
    functions = (to_json.function_json(record(report)) for report in reports)
    file = to_json.file_json(program.module.file, program.module.notes, functions)
    return to_json.document("analysis", options=to_json.options_json(program.options), files=[file])


def _shown_at(function: FunctionRecord, values: Mapping[str, Any]) -> FunctionRecord:
    return replace(function, at=used_by((loop.total_iterations for loop in function.main_loops), values))


def _sorted_out(reports: Iterable[AnalysedFunction]) -> tuple[list[FunctionRecord], str]:
    """Return the functions that have something to show, and a line about the others."""
    functions = [record(report) for report in reports]
    plain = dict.fromkeys(function.demangled for function in functions if function.is_plain)
    shown = [function for function in functions if not function.is_plain]
    return shown, f"no loops in {phrases.some(plain, 4)}" if plain else ""
