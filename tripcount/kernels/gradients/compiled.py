"""The gradient of one kernel, for one signature and one choice of arguments, as machine code."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numba.core import registry, types
from numba.core.compiler_lock import global_compiler_lock

from tripcount.errors import InputError
from tripcount.kernels.gradients.machine import compile_module
from tripcount.kernels.gradients.module import GradientModule, build, real_type
from tripcount.kernels.lowered import Lowered, lower
from tripcount.kernels.parameters import Leaf, Part
from tripcount.kernels.report import AnalysedKernel
from tripcount.report.plan import NamedPlan
from tripcount.report.plan_options import PlanOptions

_numbers = itertools.count()


@dataclass(frozen=True, eq=False, slots=True)
class Compiled:
    report: AnalysedKernel
    plan: NamedPlan
    positions: tuple[int, ...]  # of the active arguments
    module: GradientModule
    addresses: dict[str, int]

    @property
    def lowered(self) -> Lowered:
        return self.report.lowered


def compile_gradient(kernel: Any, argument_types: Sequence[Any], positions: tuple[int, ...]) -> Compiled:
    with global_compiler_lock:
        report = AnalysedKernel(lowered := lower(kernel, argument_types))
        place, parameters = lowered.location, list(lowered.parameters.parameters)
        active = [leaf for leaf in lowered.leaves if leaf.path[0] in positions]
        for leaf in active:
            _check_active(leaf, lowered)
        names = report.ir_arguments(parameters[position] for position in positions)
        plan = NamedPlan(report.scope, PlanOptions.of(names, (), (), False, False), report.assumptions)
        context = registry.cpu_target.target_context
        sizes = {
            leaf: context.get_abi_sizeof(context.get_data_type(leaf.type.dtype))
            for leaf in lowered.leaves
            if leaf.is_array
        }
        try:
            condition = plan.bytes.condition_text or "True"
            module = build(report, plan.plan, active, sizes, f"tripcount.gradient{next(_numbers)}", condition)
            shares_objects = any(slot.part is Part.OPAQUE for slot in lowered.slots)
            addresses = compile_module(module.text, module.names.values(), shares_objects)
        except InputError as error:
            if error.line is not None:
                raise
            raise InputError(error.cause, place.file, place.line) from None
    return Compiled(
        report, plan, positions, module, {key: addresses[name] for key, name in module.names.items()}
    )


def _check_active(leaf: Leaf, lowered: Lowered) -> None:
    if not (leaf.is_array or isinstance(leaf.type, types.Number)) or real_type(leaf.type) is None:
        cause = f"cannot differentiate by {leaf.name}, whose type is {leaf.type}"
        advice = "it must be a float or a complex number, an array of them, or a tuple of those"
        raise InputError(f"{cause}: {advice}", lowered.location.file, lowered.location.line)
