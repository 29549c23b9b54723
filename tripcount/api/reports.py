"""`FunctionReport` and `CachePlan`, which can print and run what `report` has worked out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

from tripcount.report.function import AnalysedFunction
from tripcount.report.plan import NamedPlan
from tripcount.report.plan_options import PlanOptions
from tripcount.views import reports
from tripcount.views.page import Page
from tripcount.views.tape import Tape, tape_document, tape_html, tape_page

if TYPE_CHECKING:
    from tripcount.verify.results import Verification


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


class FunctionReport(AnalysedFunction):
    """The report on one function."""

    _plan_type = CachePlan

    def cache_plan(
        self,
        active: Iterable[str] | None = None,
        keep: Iterable[str] = (),
        recompute: Iterable[str] = (),
        keep_everything: bool = False,
        no_overlap: bool = False,
    ) -> CachePlan:
        """What a reverse pass needs kept. `active` names inputs; `keep` and `recompute` name values.

        `no_overlap` takes different buffers to be apart, and makes that a condition of the size.
        """
        return cast(
            CachePlan, self.plan(PlanOptions.of(active, keep, recompute, keep_everything, no_overlap))
        )

    def __rich__(self) -> Page:
        return reports.function_page(self)

    def __str__(self) -> str:
        return str(self.__rich__())

    def _repr_html_(self) -> str:
        return reports.function_html(self)

    def to_json(self) -> str:
        """Return what `tripcount analyze --json` writes, and `tripcount.load_report` opens."""
        return reports.json(self.program, [self])

    def verify(
        self, *arguments: Any, at: Mapping[Any, Any] | None = None, timeout: float = 5.0
    ) -> Verification:
        """Execute the function in a child process, and give each count beside what was observed.

        Without arguments, those that `at` does not name are generated. See `tripcount.verify.verify`.
        """
        from tripcount.verify import verify

        return verify(self, arguments or None, at, timeout)

    def __repr__(self) -> str:
        return f"<FunctionReport {self.name}: {len(self.loops)} loops>"
