"""The report on a kernel."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tripcount.arith.estimate import Kind
from tripcount.cfg.flow import NaturalLoop
from tripcount.errors import InputError, UnknownNameError
from tripcount.ir.demangle import demangle
from tripcount.ir.model import Location, Value
from tripcount.ir.modules import read_module
from tripcount.kernels import binding, overlap, symbols
from tripcount.kernels.internals import Boolean, Integer
from tripcount.kernels.loops import KernelLoop, SourceMap
from tripcount.kernels.lowered import Lowered, lower
from tripcount.kernels.parameters import Part, hints
from tripcount.memory.alias import Aliasing
from tripcount.report.function import AnalysedFunction
from tripcount.report.loops import Loop
from tripcount.ssa.prepare import Inline
from tripcount.summaries.program import Options, Program
from tripcount.symbolic.count import Count
from tripcount.symbolic.parse import parse_condition


class AnalysedKernel(AnalysedFunction):
    """`loops` has the loops of the kernel's callees too, once for each call."""

    def __init__(self, lowered: Lowered, assume: tuple[str, ...] = (), effort: float = 1) -> None:
        self.lowered, marks = lowered, lowered.marks[lowered.name]
        # LLVM has just printed this text, so it needs no second check.
        module = read_module(lowered.text, lowered.location.file, None, ())
        bodies = {header: marks.bodies.get(loop, ()) for header, loop in marks.headers.items()}
        known = replace(hints(lowered.slots), bodies=bodies, is_supplied=self._is_supplied)
        options = Options(assume=assume, effort=effort, hints=known)
        super().__init__(Program(module, options), lowered.name, Inline.ALL)
        for text in assume:
            if text not in self.assumptions:
                parse_condition(text, self.lookup)  # which says what is wrong with it
        others = (
            i for name in module.defined if name != self.name for i in module.functions[name].instructions
        )
        self._source_map = SourceMap(
            marks, {(i.location.file, i.location.line) for i in others if i.location}
        )
        aliasing = self._aliasing = Aliasing(module, self.procedure.flow, self.program.effects)
        self.example: tuple[Sequence[Any], Mapping[str, Any]] | None = None  # the arguments of one call
        self._overloads: dict[tuple[Any, ...], AnalysedKernel] = {}
        self.written = overlap.written_arrays(aliasing, lowered.slots)
        self.apart = overlap.find_apart(lowered.leaves, self.written)
        self.overlap_assumption = overlap.describe(self.apart, self.written if lowered.global_arrays else ())
        if self.overlap_assumption:
            self.assumptions += (self.overlap_assumption,)

    def _is_supplied(self, value: Value) -> bool:
        return symbols.is_supplied(value, self.lowered, self.written, self._aliasing)

    def _loop(self, natural: NaturalLoop, parent: Loop | None) -> Loop:
        return KernelLoop(self.scope, natural, parent, self._source_map)

    @property
    def location(self) -> Location:
        return self.lowered.location

    @property
    def unseen_calls(self) -> list[tuple[str, str]]:
        """With compiled functions that have no IR here, such as those made by `numba.guvectorize`."""
        module = self.program.module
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
            reals = [
                leaf for leaf in leaves if not isinstance(leaf.type, Integer | Boolean) and not leaf.opened
            ]
            leaves = reals or leaves
            found += [
                s.name for s in lowered.slots if s.leaf in leaves and s.part not in (Part.SHAPE, Part.STRIDE)
            ]
        return found

    def arguments(self, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """The arguments of a call, checked, with one value for each parameter."""
        lowered = self.lowered
        values = binding.in_order(
            self.name, lowered.parameters, *binding.as_called(lowered.kernel, arguments, keywords)
        )
        for name, type_, value in zip(
            lowered.parameters.parameters, lowered.argument_types, values, strict=True
        ):
            binding.check(name, type_, value, lowered.converts)
        for pair in self.apart:
            pair.check(values)
        overlap.check_globals(self.written, values, lowered.global_arrays)
        return values

    def bind(self, *arguments: Any, **keywords: Any) -> dict[Any, Any]:
        """Bindings for `evaluate`, from the arguments that the kernel would be called with."""
        values = self.arguments(*arguments, **keywords)
        bindings = self._bindings(values)
        lowered = self.lowered
        literals = [place for place, each in enumerate(lowered.argument_types) if binding.is_literal(each)]
        call = binding.as_called(lowered.kernel, arguments, keywords)
        types, compiled = binding.dispatch(lowered.kernel, *call, literals)
        if types != lowered.argument_types or compiled is not lowered.compiled:
            self._check_overload(types, compiled, values, bindings)
        return bindings

    def _check_overload(
        self, types: tuple[Any, ...], compiled: Any, values: tuple[Any, ...], bindings: dict[Any, Any]
    ) -> None:
        """Refuse a call for which Numba runs other code, unless that bears out every number stated here."""
        if (key := (types, id(compiled))) not in self._overloads:
            options, lowered = self.program.options, lower(self.lowered.kernel, types, None, compiled)
            self._overloads[key] = type(self)(lowered, options.assume, options.effort)
        other = self._overloads[key]
        if other.lowered.text == self.lowered.text and types == self.lowered.argument_types:
            return
        for pair in other.apart:
            pair.check(values)
        ours, theirs, their_bindings = self._claims(self), other._claims(self), other._bindings(values)
        pairs = zip(ours, theirs, strict=False)
        if len(ours) == len(theirs) and all(_agree(a, bindings, b, their_bindings) for a, b in pairs):
            return
        analysed, actual = (", ".join(map(str, each)) for each in (self.lowered.argument_types, types))
        cause = f"was analysed for ({analysed}), and Numba would compile it for ({actual})"
        if types == self.lowered.argument_types:
            cause = "has been compiled for this call with other globals or options than it was analysed with"
        raise InputError(
            f"the kernel {cause}, where its loops may run differently; analyse it for these arguments"
        )

    def _claims(self, asked: AnalysedKernel) -> list[Count]:
        """Return its answers to all that a user of `asked` may evaluate."""
        return self.counts()

    def _bindings(self, values: tuple[Any, ...]) -> dict[Any, Any]:
        from tripcount.symbolic.to_sympy import array, symbol

        keys: dict[type, Callable[[str], Any]] = {int: symbol, float: partial(symbol, is_float=True)}
        return {keys.get(type(value), array)(name): value for name, value in self.values_at(values).items()}

    def example_values(self) -> dict[str, Any]:
        """Return the values that the report is printed with, if it was given arguments that it holds for."""
        try:
            return self.values_at(self.arguments(*self.example[0], **self.example[1])) if self.example else {}
        except InputError:
            return {}

    def values_at(self, values: tuple[Any, ...]) -> dict[str, Any]:
        """Return the value of each symbol by its name, given the result of `arguments`."""
        plans = (plan.inputs for plan in list(self.plans.values()))
        inputs = ChainMap(self.named_inputs, *plans)
        return symbols.values_of(
            inputs, self.lowered, values, self.written, self._aliasing, self.procedure.doom
        )


def _agree(ours: Count, bindings: dict[Any, Any], theirs: Count, their_bindings: dict[Any, Any]) -> bool:
    """Say whether `theirs` bears out all that `ours` states for one call."""
    if ours.kind is Kind.UNKNOWN:
        return True
    if ours.kind is not theirs.kind:
        return False
    try:
        return ours.evaluate(bindings) in (None, theirs.evaluate(their_bindings))
    except InputError:  # it depends on more than the arguments, so only the formulas can be compared
        return ours.text == theirs.text and theirs.condition_text in ("True", ours.condition_text)
