"""The IR of a kernel's gradient, with the four functions that Numba's code calls.

    i64 bytes(tape, tape_bytes, arguments...)        the size of the tape, or -1 - n for `refusals[n]`
    i32 forward(context, tape, limits, arguments..., shadows...)
    i32 reverse(context, tape, scalars, arguments..., shadows...)
    void release(context)

The arguments are those of the lowered kernel. There is a shadow for its result, and one for each array in
`shadowed`. A status is one of Numba's, or `FAILED` plus a `Failure`. The adjoint of each active scalar goes
to eight bytes of `scalars`. `limits` has the bytes of the tape and the budget, which after a `Failure.BUDGET`
is the least that would do.
"""

from __future__ import annotations

import itertools
import mmap
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tripcount.arith.context import Context
from tripcount.cache.plan import Plan
from tripcount.cfg.flow import NaturalLoop
from tripcount.gradients.code import I32, POINTER, Code, Output, constant, zero
from tripcount.gradients.program import Setting
from tripcount.gradients.transformation import Transformation
from tripcount.ir.model import VOID, Argument, Type, Value
from tripcount.ir.types import float_type
from tripcount.ir.writer import write
from tripcount.kernels.gradients.extents import Extent, may_overlap, may_repeat
from tripcount.kernels.parameters import Leaf, Part, Slot
from tripcount.kernels.report import AnalysedKernel
from tripcount.symbolic.emit.machine import I64, TRUE

FAILED = -100
_LARGE = 1 << 22


_LONGEST_CONDITION = 300  # characters of one that an error quotes
NO_SIZE, FALSE_CONDITION = range(2)  # the first of the `refusals`


@dataclass(frozen=True, slots=True)
class GradientModule:
    text: str
    names: dict[str, str]  # of the four functions
    shadowed: tuple[Leaf, ...]  # the arrays that are active, or that derivatives pass through
    scalars: tuple[Slot, ...]
    refusals: tuple[str, ...]
    context_bytes: int
    alignment: int  # of the tape
    is_one_block: bool  # no entry is in a list that grows
    is_bound: bool  # a call may need far less than the block


def real_type(type_: Any) -> Type | None:
    """Return the floats that a number or an array is made of, if it is made of floats."""
    item = getattr(type_, "dtype", type_)
    return {"float32": float_type("float"), "float64": float_type("double")}.get(
        str(getattr(item, "underlying_float", item))
    )


def build(
    report: AnalysedKernel,
    plan: Plan,
    active: Sequence[Leaf],
    sizes: dict[Leaf, int],
    prefix: str,
    condition: str,
    checkpointed: NaturalLoop | None = None,
    grows: bool = False,
) -> GradientModule:
    """`sizes` has the bytes of an item of each array, and `condition` is the text of the plan's."""
    with Context():
        return _Builder(report, plan, active, sizes, prefix, checkpointed, grows).build(condition)


class _Builder:
    def __init__(
        self,
        report: AnalysedKernel,
        plan: Plan,
        active: Sequence[Leaf],
        sizes: dict[Leaf, int],
        prefix: str,
        checkpointed: NaturalLoop | None,
        grows: bool,
    ) -> None:
        self._report, self._sizes, self._function = report, sizes, plan.procedure.function
        self._result, exception, *formals = self._function.arguments
        self._formals = dict(zip(report.lowered.slots, formals, strict=True))
        self._data = {slot.leaf: formal for slot, formal in self._formals.items() if slot.part is Part.DATA}
        shapes = {
            formal.name: [
                own.name
                for slot, own in self._formals.items()
                if slot.leaf is leaf and slot.part is Part.SHAPE
            ]
            for leaf, formal in self._data.items()
        }
        setting = Setting(
            [self._result, *(self._data[leaf] for leaf in active if leaf.is_array)],
            shapes=shapes,
            items={formal: real for leaf, formal in self._data.items() if (real := real_type(leaf.type))},
            owns_arrays=not any(slot.leaf.hides_arrays for slot in self._formals),
            sees_overlaps=True,
            results=[self._result],
            contiguous={exception: POINTER.bits // 8}  # which a `try` reads and writes
            | {formal: sizes[leaf] for leaf, formal in self._data.items() if leaf.type.layout != "A"},
            checkpointed=checkpointed,
            grows=grows,
        )
        self._output = Output(plan.procedure.module, prefix)
        self._made = Transformation(plan, report.program.effects.calls, setting, self._output)
        self._shadowed = [
            leaf for leaf, formal in self._data.items() if self._made.program.shadows.has_shadow(formal)
        ]
        self._scalars = [slot for slot in self._formals if slot.leaf in active and not slot.leaf.is_array]
        self._names: dict[str, str] = {}

    def build(self, condition: str) -> GradientModule:
        refusals = self._bytes(condition)
        self._forward()
        self._reverse()
        code = self._code("release", VOID, ("context", POINTER))
        self._made.context.release(code, code.arguments[0])
        code.leave()
        code.define()
        return GradientModule(
            write(self._output.finish()),
            self._names,
            tuple(self._shadowed),
            tuple(self._scalars),
            tuple(refusals),
            self._made.context.size,
            self._made.plan.alignment,
            self._made.is_one_block,
            self._made.is_bound,
        )

    def _code(self, name: str, result: Type, *parameters: tuple[str, Type]) -> Code:
        self._names[name] = self._output.fresh(name)
        return Code(self._output, self._names[name], result, parameters)

    def _pass(self, name: str) -> tuple[Code, Sequence[Value], dict[Argument, Value]]:
        own = [(each.name, each.type) for each in self._function.arguments]
        shadowed = [self._result, *map(self._data.__getitem__, self._shadowed)]
        shadows = [(f"{each.name}.shadow", POINTER) for each in shadowed]
        code = self._code(
            name, I32, ("context", POINTER), ("tape", POINTER), ("more", POINTER), *own, *shadows
        )
        return (
            code,
            code.arguments[3 : 3 + len(own)],
            dict(zip(shadowed, code.arguments[3 + len(own) :], strict=True)),
        )

    def _bytes(self, condition: str) -> list[str]:
        own = [(each.name, each.type) for each in self._function.arguments]
        code = self._code("bytes", I64, ("tape", POINTER), ("tape.bytes", I64), *own)
        tape, room, *arguments = code.arguments
        brief = textwrap.shorten(condition, _LONGEST_CONDITION, placeholder=" ...")
        refusals = [
            "the tape's size overflows or reads beyond an array for these arguments",
            f"these arguments fail the condition of the tape's size, or overflow in it: {brief}",
        ]

        def refuse(test: Value, why: str) -> None:
            code.leave_if(test, constant(-1 - len(refusals)))
            refusals.append(why)

        values = dict(zip(self._formals, arguments[2:], strict=True))
        extents = {leaf: Extent.of(code, leaf, self._sizes[leaf], values) for leaf in self._data}
        for pair in self._report.apart:
            written, other = pair.written, pair.other
            why = f"{written.name} and {other.name} may overlap, and {written.name} is written; pass a copy"
            refuse(may_overlap(code, extents[written], extents[other]), why)
        for written, array in itertools.product(self._report.written, self._report.lowered.global_arrays):
            why = f"{written.name} and a global array may overlap, and {written.name} is written; pass a copy"
            refuse(may_overlap(code, extents[written], Extent.at(array)), why)
        for leaf in (leaf for leaf in self._shadowed if leaf.type.layout == "A"):
            refuse(
                may_repeat(code, extents[leaf]),
                f"{leaf.name} may have one item at several indices; pass a copy",
            )
        block = Extent(code.cast("ptrtoint", tape, I64), room, (), code.compare("sle", room, 0))
        spans = [Extent(each.low, each.width(code), (), each.is_empty) for each in extents.values()]
        refuse(code.any_of(may_overlap(code, block, each) for each in spans), "the tape overlaps an argument")
        alignment = self._made.plan.alignment
        is_askew = code.compare("ne", code.op("and", block.low, alignment - 1), 0)
        refuse(
            code.all_of((is_askew, code.negation(block.is_empty))),
            f"the tape is not aligned to {alignment} bytes",
        )
        size = self._made.size(code, arguments)
        with code.when(code.compare("slt", size, 0)):
            code.leave_if(self._made.fails_condition(code, arguments), constant(-1 - FALSE_CONDITION))
        code.leave(size)
        code.define()
        return refusals

    def _forward(self) -> None:
        made, (code, arguments, shadows) = self._made, self._pass("forward")
        context, tape, limits = code.arguments[:3]
        code.clear(context, constant(made.context.size))
        size, budget = code.load(I64, limits), code.offset(limits, 8)
        _ask_for_huge_pages(code, tape, size)
        may_fit: Value = TRUE
        if made.schedule is not None:
            may_fit = made.schedule.allow(
                code, context, arguments, code.op("sub", code.load(I64, budget), size)
            )
        status = code.provided(may_fit, lambda: made.forward(code, (context, tape, size), arguments, shadows))
        if made.schedule is not None:
            code.store(code.op("add", code.load(I64, budget), made.schedule.shortfall(code, context)), budget)
        failure = code.resize(made.context.failure(code, context), I32)
        has_failed = code.all_of((made.is_normal(code, status, None), code.compare("ne", failure, 0)))
        code.leave(code.select(has_failed, code.op("add", failure, FAILED), status))
        code.define()

    def _reverse(self) -> None:
        code, arguments, shadows = self._pass("reverse")
        is_finished, adjoints = self._made.reverse(code, code.arguments[:2], arguments, shadows, None)
        for n, formal in enumerate(map(self._formals.__getitem__, self._scalars)):
            code.store(adjoints.get(formal) or zero(formal.type), code.offset(code.arguments[2], 8 * n))
        failure = code.resize(self._made.why_stopped(code, code.arguments[0]), I32)
        code.leave(code.select(is_finished, constant(0, I32), code.op("add", failure, FAILED)))
        code.define()


def _ask_for_huge_pages(code: Code, tape: Value, size: Value) -> None:
    """A large tape is fresh from the system in each call, and would take a page fault every 4096 bytes."""
    if sys.platform == "linux":
        with code.when(code.compare("sge", size, _LARGE)):
            skipped = code.padding(tape, mmap.PAGESIZE)
            advice = constant(mmap.MADV_HUGEPAGE, I32)
            code.external("madvise", I32, code.offset(tape, skipped), code.op("sub", size, skipped), advice)
