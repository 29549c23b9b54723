"""What `str`, `rich.print`, Jupyter and `to_json` make of the reports that Python users hold."""

from __future__ import annotations

from collections.abc import Iterable

from tripcount.report.context import Context
from tripcount.report.function import FunctionReport
from tripcount.report.module import ModuleReport
from tripcount.views import phrases, to_html, to_json
from tripcount.views.page import Page
from tripcount.views.records import FunctionRecord, record
from tripcount.views.tree import function_page, module_page


def page(report: FunctionReport | ModuleReport) -> Page:
    if isinstance(report, FunctionReport):
        return function_page(record(report))
    shown, others = _sorted_out(report)
    return module_page(report.file, report.notes, list(map(function_page, shown)), others)


def html(report: FunctionReport | ModuleReport) -> str:
    if isinstance(report, FunctionReport):
        return to_html.function_html(record(report))
    shown, others = _sorted_out(report)
    remarks = [*report.notes, others or "no functions are defined" * (not shown)]
    paragraphs = (to_html.text(remark, "p") for remark in remarks if remark)
    return "\n".join([*map(to_html.function_html, shown), *paragraphs])


def json(context: Context, reports: Iterable[FunctionReport]) -> str:
    functions = (to_json.function_json(record(report)) for report in reports)
    file = to_json.file_json(context.module.file, context.module.notes, functions)
    return to_json.document("analysis", options=to_json.options_json(context.options), files=[file])


def _sorted_out(module: ModuleReport) -> tuple[list[FunctionRecord], str]:
    """The functions that have something to show, and a line about the others."""
    functions = [record(report) for report in module.values()]
    plain = dict.fromkeys(function.demangled for function in functions if function.is_plain)
    shown = [function for function in functions if not function.is_plain]
    return shown, f"no loops in {phrases.some(plain, 4)}" if plain else ""
