"""`FunctionReport`, which can print, plan and run what `report` has worked out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

from tripcount.report.function import AnalysedFunction
from tripcount.views import reports
from tripcount.views.page import Page

if TYPE_CHECKING:
    from tripcount.api.plans import CachePlan
    from tripcount.verify.results import Verification


class FunctionReport(AnalysedFunction):
    """The report on one function."""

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
        # Counting alone does not pay for importing the planner.
        from tripcount.report.plan_options import PlanOptions

        return self._plan(PlanOptions.of(active, keep, recompute, keep_everything, no_overlap))

    def _plan(self, options: Any) -> CachePlan:
        from tripcount.api.plans import CachePlan

        if options not in self.plans:
            self.plans.setdefault(options, CachePlan(self.scope, options, self.assumptions))
        return cast(CachePlan, self.plans[options])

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
