"""`CachePlan`, which can print what `report` has planned."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from tripcount.report.plan import NamedPlan
from tripcount.views.page import Page
from tripcount.views.tape import Tape, tape_document, tape_html, tape_page
from tripcount.views.values import used_by


class CachePlan(NamedPlan):
    """What the forward pass must keep for the reverse pass, and where."""

    example: Callable[[], Mapping[str, Any]] = dict  # gives the values that it is printed with

    def __rich__(self) -> Page:
        counts = [self.bytes, *(count for entry in self.entries for count in (entry.slots, entry.bytes))]
        return tape_page(Tape(self, at=used_by(counts, self.example())))

    def __str__(self) -> str:
        return str(self.__rich__())

    def _repr_html_(self) -> str:
        return tape_html(Tape(self))

    def to_json(self) -> str:
        """Return what `tripcount cache --json` writes for one function."""
        return tape_document(Tape(self))
