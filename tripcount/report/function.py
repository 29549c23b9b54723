"""The report on one function."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tripcount.arith.fold import both
from tripcount.arith.linear import Contradiction
from tripcount.arith.prover import search
from tripcount.arith.terms import Cond, Term
from tripcount.cfg.flow import Flow, NaturalLoop
from tripcount.counts.amount import Amount
from tripcount.counts.headroom import headroom
from tripcount.errors import InputError, UnknownNameError
from tripcount.ir.model import Function, Location, TypeKind
from tripcount.report.context import Context, Subject
from tripcount.report.loops import Loop
from tripcount.report.names import Input, Names
from tripcount.ssa.prepare import Inline
from tripcount.symbolic.count import Count
from tripcount.symbolic.parse import parse_condition

if TYPE_CHECKING:
    import networkx as nx

    from tripcount.report.plan import CachePlan, PlanOptions
    from tripcount.verify.results import Verification
    from tripcount.views.page import Page


@dataclass(frozen=True, slots=True)
class IrreducibleCycle:
    """A cycle with several ways in. It is not a loop, and is never given a count."""

    entries: tuple[str, ...]
    blocks: tuple[str, ...]


class FunctionReport:
    def __init__(self, context: Context, name: str, inline: Inline = Inline.SMALL) -> None:
        self.context, self.name, self._inline = context, name, inline
        with headroom:
            self.function: Function = context.module.functions[name]
            self.subject = context.subject(name, inline)
        self.names = Names(self.subject)
        self.assumptions: tuple[
            str, ...
        ] = ()  # those of the user's facts that speak of this function's inputs
        self._assumed: list[Cond] = []
        self._plans: dict[PlanOptions, CachePlan] = {}
        if context.options.assume:
            self._assume()

    # Loops

    @cached_property
    def loops(self) -> list[Loop]:
        """Outer before inner, in program order."""
        return self._loops_of(self.subject)

    def _loops_of(self, subject: Subject) -> list[Loop]:
        made: dict[NaturalLoop | None, Loop] = {}
        for natural in subject.analysis.flow.loops:
            made[natural] = Loop(subject, self.names, natural, made.get(natural.parent))
        return list(made.values())

    @cached_property
    def _by_header(self) -> dict[str, Loop]:
        return {loop.header: loop for loop in self.loops}

    def loop(self, header: str) -> Loop:
        if (found := self._by_header.get(header) or self._by_header.get(header.removeprefix("%"))) is None:
            raise UnknownNameError.among("loop", header, self._by_header, self.context.module.file)
        return found

    @cached_property
    def whole(self) -> Subject:
        """The function with all its callees inlined, as far as recursion and the budget allow."""
        if self._inline is Inline.ALL or not self.subject.prepared.skipped:
            return self.subject
        subject = self.context.subject(self.name, Inline.ALL)
        values = subject.analysis.counter().evolution.values
        known = {values.variable(a) for a in subject.prepared.function.arguments if a.type.is_scalar}
        subject.analysis.assume([fact for fact in self._assumed if fact.variables <= known])
        return subject

    @cached_property
    def callee_loops(self) -> list[Loop]:
        """The loops of the functions that this one calls, once for each call, in this one's inputs."""
        if self.whole is self.subject:
            return []
        return [loop for loop in self._loops_of(self.whole) if loop.callees]

    @property
    def unseen_calls(self) -> list[tuple[str, str]]:
        """Defined functions whose loops `callee_loops` lacks, each with the reason."""
        return list(
            dict.fromkeys((call.callee_name, why) for call, why in self.whole.prepared.skipped.items())
        )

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
        from tripcount.report.plan import CachePlan, PlanOptions

        options = PlanOptions.of(active, keep, recompute, keep_everything, no_overlap)
        if options not in self._plans:
            self._plans[options] = CachePlan(self.whole, self.names, options, self.assumptions)
        return self._plans[options]

    # Control flow

    @cached_property
    def _flow(self) -> Flow:
        flow = self.subject.analysis.flow
        return flow if flow.function is self.function else Flow(self.function)

    @property
    def cfg(self) -> nx.DiGraph[str]:
        """The reachable blocks, by the user's labels."""
        return self._flow.graph

    @cached_property
    def doomed_blocks(self) -> frozenset[str]:
        return frozenset(
            label for label in self.subject.analysis.doom.blocks if label in self.function.blocks
        )

    @cached_property
    def irreducible(self) -> list[IrreducibleCycle]:
        if not self.subject.analysis.flow.irreducible:
            return []
        order = self._flow.position.__getitem__
        return [
            IrreducibleCycle(tuple(sorted(cycle.entries, key=order)), tuple(sorted(cycle.blocks, key=order)))
            for cycle in self._flow.irreducible
        ]

    @property
    def location(self) -> Location | None:
        return self.function.location

    # Symbols

    def count(self, amount: Amount, subject: Subject | None = None) -> Count:
        """An amount from this function's analysis, with the report's names."""
        return self.names.count(subject or self.subject, amount)

    def counts(self) -> list[Count]:
        """Every number about the function's own loops."""
        return [
            count
            for loop in self.loops
            for count in (
                loop.backedge_taken,
                *[e.backedge_taken for e in loop.exits],
                loop.total_trips,
                loop.total_iterations,
            )
        ]

    @cached_property
    def _is_complete(self) -> bool:
        return self.counts() is not None

    @property
    def named_inputs(self) -> dict[str, Input]:
        """`inputs`, by name, which needs no sympy."""
        assert self._is_complete
        indices = {loop.index_name for loop in self.loops}
        return {name: found for name, found in self.names.inputs.items() if name not in indices}

    @property
    def inputs(self) -> dict[Any, Input]:
        """The integer and pointer arguments, and every other symbol in a count but loop indices."""
        from tripcount.symbolic.to_sympy import symbol

        return {symbol(name): found for name, found in self.named_inputs.items()}

    def bind(self, *arguments: Any) -> dict[Any, Any]:
        """Bindings for `evaluate`, from the function's arguments. Pointers are addresses; None skips one."""
        from tripcount.symbolic.to_sympy import symbol

        formals = self.function.arguments
        if len(arguments) != len(formals):
            raise InputError(f"{self.name} takes {len(formals)} arguments, not {len(arguments)}")
        bindings = {}
        for name, formal, actual in zip(self.names.arguments, formals, arguments, strict=True):
            if name is not None and actual is not None:
                bindings[symbol(name)] = _as_bits(
                    name, actual, formal.type.bits, formal.type.kind is TypeKind.INTEGER
                )
        return bindings

    def lookup(self, name: str) -> Term:
        """The input that a user calls `name`: a symbol's name, or an IR name with or without the `%`."""
        for complete in (False, True):
            inputs = self.named_inputs if complete else self.names.inputs
            by_ir_name = [i.name for i in inputs.values() if i.ir_name in (name, f"%{name}")]
            for found in (name, *by_ir_name):
                if found in inputs and found in self.names.variables:
                    return self.names.variables[found].term
        raise UnknownNameError.among("symbol", name, inputs, self.context.module.file)

    def _assume(self) -> None:
        analysis, used = self.subject.analysis, []
        for text in self.context.options.assume:
            try:
                fact = parse_condition(text, self.lookup)
            except UnknownNameError:
                continue  # it is about another function of the module
            if any(analysis.symbols[variable].loop is not None for variable in fact.variables):
                raise InputError(f"cannot assume {text!r}: it speaks of a value that changes inside a loop")
            self._assumed.append(fact)
            used.append(text)
        if isinstance(search(both(*self._assumed)), Contradiction):
            raise InputError(f"no inputs of {self.name} satisfy {' and '.join(map(repr, used))}")
        self.assumptions = tuple(used)
        analysis.assume(self._assumed)
        for stale in ("loops", "_by_header", "_is_complete"):
            vars(self).pop(stale, None)

    def __rich__(self) -> Page:
        from tripcount.views import reports

        return reports.page(self)

    def __str__(self) -> str:
        return str(self.__rich__())

    def _repr_html_(self) -> str:
        from tripcount.views import reports

        return reports.html(self)

    def to_json(self) -> str:
        """What `tripcount analyze --json` writes, and `tripcount.load_report` opens."""
        from tripcount.views import reports

        return reports.json(self.context, [self])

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


def _as_bits(name: str, actual: Any, width: int, signed: bool) -> int:
    """Either reading of a value is accepted, since callers think of some arguments as unsigned."""
    try:
        value = actual.ctypes.data if not signed and hasattr(actual, "ctypes") else operator.index(actual)
    except TypeError:
        raise InputError(f"{name} must be an integer, not {type(actual).__name__}") from None
    if not -(1 << width - 1) <= value < 1 << width:
        raise InputError(f"{name} = {value} does not fit in {width} bits")
    value %= 1 << width
    return int(value - (1 << width) if signed and value >> width - 1 else value)
