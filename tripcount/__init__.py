"""Loop trip counts and reverse-mode cache sizes for LLVM IR and Numba kernels."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from tripcount.errors import InputError
from tripcount.kernels.versions import require_numba
from tripcount.version import __version__

if TYPE_CHECKING:
    from tripcount.api.gradients import grad, value_and_grad, vjp
    from tripcount.api.kernels import analyze_kernel
    from tripcount.api.module import ModuleReport, analyze
    from tripcount.api.plans import CachePlan
    from tripcount.api.reports import FunctionReport
    from tripcount.api.rewriting import rewrite_for_enzyme
    from tripcount.arith.estimate import Kind
    from tripcount.ir.model import Location
    from tripcount.report.loops import Exit, Loop
    from tripcount.rewrite.outcomes import Rewrite
    from tripcount.summaries.inputs import Input
    from tripcount.symbolic.count import Count
    from tripcount.symbolic.parse import read_expression
    from tripcount.views.from_json import load_report

# Imported on first use, so that `tripcount --help` starts at once and only kernels pay for Numba.
_HOMES = {
    "CachePlan": "api.plans",
    "Count": "symbolic.count",
    "Exit": "report.loops",
    "FunctionReport": "api.reports",
    "Input": "summaries.inputs",
    "Kind": "arith.estimate",
    "Location": "ir.model",
    "Loop": "report.loops",
    "ModuleReport": "api.module",
    "Rewrite": "rewrite.outcomes",
    "analyze": "api.module",
    "analyze_kernel": "api.kernels",
    "grad": "api.gradients",
    "load_report": "views.from_json",
    "read_expression": "symbolic.parse",
    "rewrite_for_enzyme": "api.rewriting",
    "value_and_grad": "api.gradients",
    "vjp": "api.gradients",
}

__all__ = [
    "CachePlan",
    "Count",
    "Exit",
    "FunctionReport",
    "Input",
    "InputError",
    "Kind",
    "Location",
    "Loop",
    "ModuleReport",
    "Rewrite",
    "__version__",
    "analyze",
    "analyze_kernel",
    "grad",
    "load_report",
    "read_expression",
    "rewrite_for_enzyme",
    "value_and_grad",
    "vjp",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tripcount' has no attribute {name!r}")
    if _HOMES[name] in ("api.gradients", "api.kernels"):
        require_numba()
    return getattr(importlib.import_module(f"tripcount.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
