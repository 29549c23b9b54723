"""`CachePlan`, which can print what `report` has planned."""

from __future__ import annotations

from tripcount.report.plan import NamedPlan
from tripcount.views.page import Page
from tripcount.views.tape import Tape, tape_document, tape_html, tape_page


class CachePlan(NamedPlan):
    """What the forward pass must keep for the reverse pass, and where."""

    def __rich__(self) -> Page:
        return tape_page(Tape(self))

    def __str__(self) -> str:
        return str(self.__rich__())

    def _repr_html_(self) -> str:
        return tape_html(Tape(self))

    def to_json(self) -> str:
        """Return what `tripcount cache --json` writes for one function."""
        return tape_document(Tape(self))
