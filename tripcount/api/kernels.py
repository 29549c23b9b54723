"""`tripcount.analyze_kernel`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tripcount.api.module import checked_effort, strings
from tripcount.api.reports import FunctionReport
from tripcount.kernels.argument_types import lower_for
from tripcount.kernels.report import AnalysedKernel
from tripcount.symbolic.count import Count
from tripcount.views.page import Page
from tripcount.views.reports import function_page

if TYPE_CHECKING:
    from tripcount.api.plans import CachePlan


class KernelReport(AnalysedKernel, FunctionReport):
    """The report on a Numba kernel."""

    def __rich__(self) -> Page:
        return function_page(self, self.example_values())

    def _plan(self, options: Any) -> CachePlan:
        plan = super()._plan(options)
        plan.example = self.example_values
        return plan

    def _claims(self, asked: AnalysedKernel) -> list[Count]:
        plans = [self._plan(options) for options in list(asked.plans)]
        return [*super()._claims(asked), *[plan.bytes for plan in (plans or [self.cache_plan()])]]


def analyze_kernel(
    kernel: Any = None,
    /,
    *example_arguments: Any,
    signature: Any = None,
    assume: Iterable[str] = (),
    effort: float = 1,
    **example_keywords: Any,
) -> KernelReport:
    """Count the loops of a Numba kernel or a plain function, without running or changing it.

    The argument types come from the example arguments, by position or by keyword, from a `signature` such as
    "float64[:, ::1], int64", or from the kernel itself if it has been compiled for one signature. `assume`
    has facts about the inputs, such as "n > 0". `effort` multiplies the work that the analysis may take.
    A kernel that Numba cannot compile raises `InputError`.
    """
    facts, effort = strings("assume", assume), checked_effort(effort)
    kernel = example_keywords.pop("kernel", None) if kernel is None else kernel
    report = KernelReport(lower_for(kernel, example_arguments, signature, example_keywords), facts, effort)
    if example_arguments or example_keywords:
        report.example = example_arguments, example_keywords
    return report
