"""What `verify` observed beside what was predicted, in the terminal and as JSON."""

from __future__ import annotations

from collections import Counter

from tripcount.arith.estimate import Kind
from tripcount.ir.demangle import demangle
from tripcount.report.function import AnalysedFunction
from tripcount.verify.results import Ending, Quantity, Row, Run, Verdict, Verification
from tripcount.views import phrases
from tripcount.views.page import Page, Span, Style
from tripcount.views.records import is_kernel
from tripcount.views.to_json import Json
from tripcount.views.values import number_text

_MOST_RUNS = 2  # that are shown in full, beside those with a mismatch
_QUANTITIES = {
    Quantity.BACKEDGE_TAKEN: "back edges",
    Quantity.TOTAL_TRIPS: "total trips",
    Quantity.TOTAL_ITERATIONS: "iterations",
}
_VERDICTS = {
    Verdict.AGREES: ("agrees", Style.EXACT),
    Verdict.WITHIN: ("within the bound", Style.EXACT),
    Verdict.MISMATCH: ("MISMATCH", Style.FAULT),
    Verdict.UNKNOWN: ("no prediction", Style.UNKNOWN),
    Verdict.UNCHECKED: ("not checked", Style.FAINT),
}


def verification_page(report: AnalysedFunction, found: Verification, *, fold: bool = True) -> Page:
    page = Page()
    page.add(*phrases.title(demangle(report.name), report.named_inputs, report.location))
    shown = _telling(found) if fold else list(found.runs)
    for run in shown:
        ending = (f"{run.ending}: {run.detail}", Style.PLAIN if run.ending is Ending.NORMAL else Style.BOUND)
        page.add((f"run {phrases.bindings(dict(run.arguments))}", Style.LABEL), "  ", ending, lead="  ")
        if run.rows:
            heading = [(text, Style.FAINT) for text in ("loop", "count", "predicted", "observed", "")]
            page.table([heading, *(_cells(report, row) for row in run.rows)], lead="    ")
        if run.output and run.ending is not Ending.NORMAL:
            page.row("    ", "printed", run.output.strip()[-300:])
    if rest := len(found.runs) - len(shown):
        page.add((f"and {phrases.plural(rest, 'more run')} (--all lists them)", Style.FAINT), lead="  ")
    page.add(*_summary(found), lead="  ")
    return page


def _telling(found: Verification) -> list[Run]:
    """Every run with a mismatch, and of the others those that check the most, in their own order."""

    def worth(place: int) -> tuple[bool, int, int]:
        run = found.runs[place]
        checked = [row for row in run.rows if row.checked]
        return run.ending is Ending.NORMAL, len(checked), sum(row.observed for row in checked)

    best = sorted(range(len(found.runs)), key=worth, reverse=True)[:_MOST_RUNS]
    return [
        run
        for place, run in enumerate(found.runs)
        if place in best or any(row.verdict is Verdict.MISMATCH for row in run.rows)
    ]


def _cells(report: AnalysedFunction, row: Row) -> list[Span]:
    location = report.loop(row.loop).location
    loop = f"line {location.line}" if is_kernel(report) and location else row.loop
    what = f"exit to {row.edge[1]}" if row.edge else _QUANTITIES[row.quantity]
    predicted = (
        "-" if row.predicted is None else "<= " * (row.kind is Kind.BOUND) + number_text(row.predicted)
    )
    word, style = _VERDICTS[row.verdict]
    remarks = [f"{row.visits:,} visits" * (row.visits > 1), row.note]
    if row.verdict is Verdict.MISMATCH and row.at:
        remarks.append(f"at {phrases.bindings(dict(row.at))}")
    said = "; ".join(filter(None, remarks))
    plain = [(text, Style.PLAIN) for text in (loop, what, predicted, number_text(row.observed))]
    return [*plain, (f"{word} ({said})" if said else word, style)]


def _summary(found: Verification) -> list[Span]:
    endings = Counter(run.ending for run in found.runs)
    runs = f"{phrases.plural(len(found.runs), 'run')} ({', '.join(f'{n} {e}' for e, n in endings.items())})"
    if not found.checked:
        return [("nothing could be checked", Style.BOUND), (f" in {runs}", Style.PLAIN)]
    wrong = len(found.mismatches)
    verdict = (f"{wrong:,} mismatch{'es' * (wrong > 1)}", Style.FAULT) if wrong else ("all hold", Style.EXACT)
    return [(f"{phrases.plural(found.checked, 'prediction')} checked in {runs}: ", Style.PLAIN), verdict]


def verification_json(found: Verification) -> Json:
    return {
        "name": found.function,
        "demangled": demangle(found.function),
        "error": None,
        "ok": found.ok,
        "checked": found.checked,
        "runs": [
            {
                "arguments": dict(run.arguments),
                "ending": run.ending.value,
                "detail": run.detail,
                "output": run.output,
                "rows": list(map(_row_json, run.rows)),
            }
            for run in found.runs
        ],
    }


def _row_json(row: Row) -> Json:
    return {
        "loop": row.loop,
        "quantity": row.quantity.value,
        "edge": row.edge,
        "kind": row.kind.value,
        "predicted": row.predicted,
        "observed": row.observed,
        "verdict": row.verdict.value,
        "at": dict(row.at),
        "note": row.note,
        "visits": row.visits,
    }
