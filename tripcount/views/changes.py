"""The differences between two modules, in the terminal and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from tripcount.views import phrases
from tripcount.views.differences import Change, Difference
from tripcount.views.page import Page, Style
from tripcount.views.to_json import count_json, document
from tripcount.views.values import number_text

Changes = Mapping[str, Sequence[Difference]]  # by function

_STYLES = {Change.UNDECIDED: Style.BOUND, Change.UNKNOWN: Style.FAINT}


def verdict(changes: Changes) -> str:
    kinds = {difference.change for found in changes.values() for difference in found}
    if kinds & {Change.CHANGED, Change.ADDED, Change.REMOVED}:
        return "different"
    return "undecided" if Change.UNDECIDED in kinds else "same"


def changes_page(changes: Changes, with_tape: bool) -> Page:
    summary, pages = Page(), [_function_page(name, found) for name, found in changes.items() if found]
    tally = Counter(difference.change for found in changes.values() for difference in found)
    words = [
        f"{tally[change]:,} {change}" for change in Change if tally[change] and change is not Change.UNKNOWN
    ]
    said = ", ".join(words) or f"no {'loop or tape' if with_tape else 'loop'} changed"
    unknown = f"; {tally[Change.UNKNOWN]:,} without a count could not be compared" * bool(
        tally[Change.UNKNOWN]
    )
    summary.add((f"{said} in {phrases.plural(len(changes), 'function')}", Style.TITLE), unknown)
    return Page.join([*pages, summary])


def _function_page(name: str, differences: Sequence[Difference]) -> Page:
    page = Page()
    page.add((name, Style.TITLE))
    for found in differences:
        what = (found.subject, Style.LABEL), f", {found.number}" if found.number else ""
        page.add((f"{found.change}: ", _STYLES.get(found.change, Style.FAULT)), *what, lead="  ")
        for topic, count in (("before", found.before), ("after", found.after)):
            if count is not None:
                page.row("    ", topic, (phrases.statement(count), phrases.KIND_STYLES[count.kind]))
        if found.witness and found.values:
            old, new = ("no value" if value is None else number_text(value) for value in found.values)
            is_renamed = found.after is not None and not found.witness.keys() >= set(found.after.symbol_names)
            at = phrases.bindings(found.witness) + " (by the first file's names)" * is_renamed
            page.row("    ", "for example", f"{old} becomes {new} at {at}")
        elif found.reason and found.values is None:
            page.row("    ", "because", found.reason)
    return page


def changes_document(before: str, after: str, changes: Changes) -> str:
    listed = [
        {
            "function": name,
            "change": found.change.value,
            "subject": found.subject,
            "number": found.number or None,
            "before": found.before and count_json(found.before, {}),
            "after": found.after and count_json(found.after, {}),
            "reason": found.reason or None,
            "witness": found.witness,
            "values": found.values,
        }
        for name, differences in changes.items()
        for found in differences
    ]
    return document("diff", before=before, after=after, verdict=verdict(changes), differences=listed)
