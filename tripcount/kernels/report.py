"""The report on a kernel."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tripcount.cfg.flow import NaturalLoop
from tripcount.errors import UnknownNameError
from tripcount.ir.demangle import demangle
from tripcount.ir.model import Location
from tripcount.ir.modules import read_module
from tripcount.kernels import binding, overlap
from tripcount.kernels.loops import KernelLoop, SourceMap
from tripcount.kernels.lowered import Lowered
from tripcount.kernels.names import KernelNames
from tripcount.kernels.parameters import Part, hints, items_name, items_of
from tripcount.report.context import Context, Options, Subject
from tripcount.report.function import FunctionReport
from tripcount.report.loops import Loop
from tripcount.ssa.prepare import Inline
from tripcount.symbolic.parse import parse_condition


class KernelReport(FunctionReport):
    """`loops` has the loops of the kernel's callees too, once for each call."""

    names: KernelNames

    def __init__(self, lowered: Lowered, assume: tuple[str, ...] = ()) -> None:
        self.lowered = lowered
        # LLVM has just printed this text, so it needs no second check.
        module = read_module(lowered.text, lowered.location.file, None, ())
        context = Context(module, Options(hints=hints(lowered.slots)))
        super().__init__(context, lowered.name, Inline.ALL)
        self.names = KernelNames(self.subject, lowered.slots)
        context.options = replace(context.options, assume=assume)  # facts are read with these names
        if assume:
            self._assume()
        for text in assume:
            if text not in self.assumptions:
                parse_condition(text, self.lookup)  # which says what is wrong with it
        self.written = overlap.written_arrays(self.subject.analysis, lowered.slots)
        self.apart = overlap.find_apart(lowered.leaves, self.written)
        self.overlap_assumption = overlap.describe(self.apart)
        if self.overlap_assumption:
            self.assumptions += (self.overlap_assumption,)

    def _loops_of(self, subject: Subject) -> list[Loop]:
        module = self.context.module
        others = (
            i for name in module.defined if name != self.name for i in module.functions[name].instructions
        )
        lines = {(i.location.file, i.location.line) for i in others if i.location}
        source_map = SourceMap(self.lowered.marks[self.name], lines)
        made: dict[NaturalLoop | None, Loop] = {}
        for natural in subject.analysis.flow.loops:
            made[natural] = KernelLoop(subject, self.names, natural, made.get(natural.parent), source_map)
        return list(made.values())

    @property
    def location(self) -> Location:
        return self.lowered.location

    @property
    def unseen_calls(self) -> list[tuple[str, str]]:
        """With compiled functions that have no IR here, such as those made by `numba.vectorize`."""
        module = self.context.module
        foreign = [name for name in module.functions if name.startswith("_ZN") and name not in module.defined]
        return super().unseen_calls + [
            (demangle(name), "only its machine code is at hand") for name in foreign
        ]

    def ir_arguments(self, names: Iterable[str]) -> list[str]:
        """The arguments of `function` that hold the values of these parameters or members of tuples."""
        lowered, found = self.lowered, []
        parameters = list(lowered.parameters.parameters)
        for name in names:
            leaves = [leaf for leaf in lowered.leaves if name in (leaf.name, parameters[leaf.path[0]])]
            if not leaves:
                raise UnknownNameError.among("argument", name, parameters, lowered.location.file)
            found += [
                s.name for s in lowered.slots if s.leaf in leaves and s.part not in (Part.SHAPE, Part.STRIDE)
            ]
        return found

    def arguments(self, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """The arguments of a call, checked, with one value for each parameter."""
        lowered = self.lowered
        values = binding.in_order(self.name, lowered.parameters, arguments, keywords)
        for name, type_, value in zip(
            lowered.parameters.parameters, lowered.argument_types, values, strict=True
        ):
            binding.check(name, type_, value, lowered.converts)
        for pair in self.apart:
            pair.check(values)
        return values

    def bind(self, *arguments: Any, **keywords: Any) -> dict[Any, Any]:
        """Bindings for `evaluate`, from the arguments that the kernel would be called with."""
        from tripcount.symbolic.to_sympy import symbol

        values = self.arguments(*arguments, **keywords)
        read = ((slot.name, slot.read(values)) for slot in self.lowered.slots)
        bindings: dict[Any, Any] = {symbol(name): value for name, value in read if isinstance(value, int)}
        for leaf in self.lowered.leaves:
            if name := items_name(leaf):
                bindings[name] = items_of(leaf, leaf.pick(values))
        if any(map(items_name, self.written)):
            self.counts()  # which names the items that they read
        for name, item in self.names.first_values.items():
            if (number := item.read(values)) is not None:
                bindings[symbol(name)] = number
        return bindings
