"""What a rewrite did to each loop, as a table."""

from __future__ import annotations

from itertools import groupby
from operator import attrgetter

from tripcount.ir.demangle import demangle
from tripcount.rewrite.outcomes import Outcome, Rewrite
from tripcount.views.page import Page, Span, Style


def rewrite_page(rewrite: Rewrite) -> Page:
    page = Page()
    for function, outcomes in groupby(rewrite.outcomes, attrgetter("function")):
        page.add((demangle(function), Style.TITLE))
        page.table(list(map(_row, outcomes)), lead="  ")
    if not rewrite.outcomes:
        page.add("there are no loops")
    for flag in rewrite.flags:
        page.add(f"Pass {flag} to Enzyme, or it grows the caches of bounded loops by realloc.")
    return page


def _row(outcome: Outcome) -> list[Span]:
    place = outcome.block + (f" (line {outcome.location.line})" if outcome.location else "")
    return [(place, Style.LABEL), (outcome.action, Style.VALUE), (outcome.detail, Style.PLAIN)]
