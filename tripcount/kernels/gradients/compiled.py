"""The gradient of one kernel, for one signature and one choice of arguments, as machine code."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tripcount.arith.context import Context
from tripcount.arith.estimate import Kind
from tripcount.cache.forms import GIVEN
from tripcount.cache.plan import Plan
from tripcount.cache.stepping import heaviest_loop, one_step
from tripcount.cfg.flow import NaturalLoop
from tripcount.errors import InputError
from tripcount.kernels.gradients.machine import compile_module
from tripcount.kernels.gradients.module import GradientModule, build, real_type
from tripcount.kernels.internals import global_compiler_lock, registry, types
from tripcount.kernels.lowered import Lowered, lower
from tripcount.kernels.parameters import Leaf, Part
from tripcount.kernels.report import AnalysedKernel
from tripcount.report.plan import NamedPlan
from tripcount.report.plan_options import PlanOptions

_PREFIX = "tripcount.gradient"
_HINTS = {
    re.escape(_PREFIX): "; the kernel calls a gradient, and there are no higher orders",
    r"call .*@(NRT_MemInfo_new_varsize|numba_(list|dict)_new)": (
        "; the kernel, or a function of NumPy's, makes a list, a set or a dict, which may be the cause"
    ),
    r"call .*@NRT_MemInfo_alloc_dtor": "; the kernel makes a jitclass instance, which may be the cause",
}
_numbers = itertools.count()


@dataclass(frozen=True, eq=False, slots=True)
class Compiled:
    report: AnalysedKernel
    plan: NamedPlan
    positions: tuple[int, ...]  # of the active arguments
    module: GradientModule
    addresses: dict[str, int]

    @property
    def name(self) -> str:
        """No other gradient in the process has this name."""
        return self.module.names["forward"]

    @property
    def lowered(self) -> Lowered:
        return self.report.lowered

    @property
    def reloads_objects(self) -> bool:
        """Say whether the reverse pass may read a record, a list, a global array or another object."""
        slots = self.lowered.slots
        arrays = {slot.name for slot in slots if slot.part is Part.DATA}
        ports = (getattr(port, "name", None) for port in self.plan.plan.reloaded)
        has_objects = bool(self.lowered.global_arrays) or any(slot.part is Part.OPAQUE for slot in slots)
        return has_objects and not arrays.issuperset(ports)


@dataclass(frozen=True, slots=True)
class Manner:
    """This says how a tape departs from the usual one."""

    grows: bool = False  # it has no block
    keeps_everything: bool = False


def compile_gradient(
    kernel: Any, argument_types: Sequence[Any], positions: tuple[int, ...], manner: Manner
) -> Compiled:
    with global_compiler_lock:
        # A field may change between the passes, so it is kept as any other memory is.
        report = AnalysedKernel(lowered := lower(kernel, argument_types, opens_fields=False))
        parameters = list(lowered.parameters.parameters)
        for leaf in (leaf for leaf in lowered.leaves if leaf.path[0] in positions):
            _check_active(leaf, lowered)
        if any(name.startswith("polyutils_trimseq.") for name in lowered.linked):
            cause = "numpy.polynomial drops trailing zero coefficients, and their derivatives with them"
            raise InputError(f"cannot differentiate: {cause}", lowered.location.file, lowered.location.line)
        names = report.ir_arguments(parameters[position] for position in positions)
        options = PlanOptions.of(names, (), (), manner.keeps_everything, False)
        named = NamedPlan(report.scope, options, report.assumptions)
        return _compile(report, named, positions, named.plan, None, manner.grows)


def compile_checkpointed(whole: Compiled) -> Compiled:
    """Compile a gradient that keeps the tape of only one step of its heaviest loop."""
    place, report = whole.lowered.location, whole.report
    if whole.plan.bytes.kind is Kind.UNKNOWN or not whole.module.is_one_block:
        why = whole.plan.bytes.reason or "it depends on what the kernel computes"
        raise InputError(
            f"a budget needs a tape whose size is known before the call: {why}", place.file, place.line
        )
    with global_compiler_lock, Context():
        plan = whole.plan.by_steps
        if (loop := heaviest_loop(plan)) is None or plan.bytes.term is None:
            raise InputError("cannot checkpoint: the tape is not that of a loop", place.file, place.line)
        variables = (v for field in plan.fields for v in field.slots.variables)
        if any(plan.procedure.symbols[each].role not in GIVEN for each in variables):
            raise InputError(
                "cannot checkpoint: the tape's size depends on an array that is written",
                place.file,
                place.line,
            )
        if any(slot.part is Part.OPAQUE for slot in whole.lowered.slots):
            raise InputError(
                "cannot checkpoint a kernel that takes more than numbers and arrays", place.file, place.line
            )
        return _compile(
            report,
            whole.plan,
            whole.positions,
            one_step(plan, loop, whole.plan.state(plan, loop)[0].steps),
            loop,
        )


def _compile(
    report: AnalysedKernel,
    named: NamedPlan,
    positions: tuple[int, ...],
    plan: Plan,
    loop: NaturalLoop | None,
    grows: bool = False,
) -> Compiled:
    lowered, context = report.lowered, registry.cpu_target.target_context
    arrays = (leaf for leaf in lowered.leaves if leaf.is_array)
    sizes = {leaf: context.get_abi_sizeof(context.get_data_type(leaf.type.dtype)) for leaf in arrays}
    active = [leaf for leaf in lowered.leaves if leaf.path[0] in positions]
    prefix, condition = f"{_PREFIX}{next(_numbers)}", named.bytes.condition_text or "True"
    try:
        module = build(report, plan, active, sizes, prefix, condition, loop, grows)
        shares_objects = any(slot.part is Part.OPAQUE for slot in lowered.slots)
        addresses = compile_module(module.text, module.names.values(), shares_objects)
    except InputError as error:
        hint = next((text for pattern, text in _HINTS.items() if re.search(pattern, lowered.text)), "")
        place = lowered.location if error.line is None else error
        raise InputError(error.cause + hint, place.file, place.line) from None
    return Compiled(
        report, named, positions, module, {key: addresses[name] for key, name in module.names.items()}
    )


def _check_active(leaf: Leaf, lowered: Lowered) -> None:
    if not (leaf.is_array or isinstance(leaf.type, types.Number)) or real_type(leaf.type) is None:
        cause = f"cannot differentiate by {leaf.name}, whose type is {leaf.type}"
        advice = "it must be a float or a complex number, an array of them, or a tuple of those"
        raise InputError(f"{cause}: {advice}", lowered.location.file, lowered.location.line)
