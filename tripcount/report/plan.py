"""A cache plan under the user's names."""

from __future__ import annotations

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, partial
from typing import Any

from tripcount.arith.context import Context
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import ZERO, Var
from tripcount.cache.body import Body
from tripcount.cache.checkpointing import Checkpointing, busiest_loop, fit
from tripcount.cache.control import first_block
from tripcount.cache.needs import Choice, Cursor, Direction, Frame, Operand, Shadow, Size, Start, Trips
from tripcount.cache.plan import Field, Plan, Sized
from tripcount.cache.requests import Request, block_spellings, spelling
from tripcount.cache.state import State, loop_state
from tripcount.cache.tapes import Tapes
from tripcount.cfg.flow import NaturalLoop
from tripcount.errors import InputError
from tripcount.ir.demangle import demangle
from tripcount.ir.model import Instruction, Location
from tripcount.report.plan_options import PlanOptions, Resolver
from tripcount.report.scope import Scope
from tripcount.scev.symbols import Role
from tripcount.ssa.prepare import Inline
from tripcount.summaries.arrays import with_arrays
from tripcount.summaries.inputs import Input
from tripcount.summaries.names import Names
from tripcount.summaries.wording import noun, source_line, wording_of
from tripcount.symbolic.count import Count, Presenters

__all__ = [
    "Checkpointing",
    "Entry",
    "EntryKind",
    "NamedPlan",
    "PlanOptions",
    "PlanView",
    "Recomputed",
    "Sized",
    "UnknownCall",
]

_LABEL = re.compile(r'(?<![%"\w.])[\w.$-]*\w')


class EntryKind(StrEnum):
    VALUE = "value"
    DIRECTION = "direction"  # of a branch
    EXIT = "exit"  # by which a loop was left
    TRIPS = "trips"
    CHOICE = "choice"  # of a minimum, a maximum or a sign
    CURSOR = "cursor"  # the last value of a running counter
    SIZE = "size"  # a symbol that the layout is written in, or an offset
    OPERAND = "operand"  # what a routine of linear algebra is handed by address
    SHADOW = "shadow"  # the address of the adjoints, beside a kept pointer that is needed itself
    CALL = "call"  # the tapes of a callee that is not inlined


@dataclass(frozen=True, slots=True)
class Entry:
    """Slot `index` is `bits` wide, and starts `index * bits` bits after the byte `offset`."""

    name: str
    kind: EntryKind
    type: str
    bits: int
    alignment: int
    location: Location | None
    text: str
    block: str | None  # where it is written
    slots: Count
    bytes: Count
    offset: Count
    index: Count | None  # in the loops' iteration numbers; None where it takes a running counter
    needed: str  # why the reverse pass needs it
    kept: str  # why it is not recomputed
    sized: Sized
    sized_when: str
    callee: PlanView | None = None  # the plan of what a `call` entry holds
    shares: str | None = None  # the entry whose slots it uses. Its own `bytes` is then 0


@dataclass(frozen=True, slots=True)
class Recomputed:
    name: str
    type: str
    location: Location | None
    text: str
    how: str


@dataclass(frozen=True, slots=True)
class UnknownCall:
    name: str
    location: Location | None
    reason: str


@dataclass(frozen=True, slots=True)
class _Label:
    name: str
    kind: EntryKind
    location: Location | None
    text: str


class PlanView:
    """It shows one function's plan under names. A callee's has the callee's own symbols."""

    def __init__(self, plan: Plan, views: dict[Plan, PlanView] | None = None) -> None:
        """`views` has those of the callees, so that all the calls which share a plan share its view."""
        self.plan, self.names, self.alignment = plan, plan.names, plan.alignment
        self._function, self._views = plan.procedure.function, {} if views is None else views
        self._presenters, self._worded = Presenters(), wording_of(plan.procedure)
        self.name = self._function.name
        self.bytes = self._count(self._total())

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """The largest come first, as they would be for large inputs."""
        return tuple(map(self._entry, sorted(self.plan.fields, key=lambda field: -field.weight)))

    @cached_property
    def recomputed(self) -> tuple[Recomputed, ...]:
        found = {}
        for need, recipe in self.plan.recipes.items():
            if need.datum in self.plan.replicas:
                continue
            label, type = self._label(need.datum), str(self.plan.types[need.datum])
            how = "as it was made before" if recipe.replays(self.plan.replicas) else recipe.method.value
            found[need.datum] = Recomputed(
                self._spelt(label.name), type, label.location, self._spelt(label.text), how
            )
        return tuple(found.values())

    @cached_property
    def unknown_calls(self) -> tuple[UnknownCall, ...]:
        """These active calls have no known tape. With any, `bytes` is unknown and `entries` is partial."""
        return tuple(
            UnknownCall(call.callee_name or call.text, call.location, self._worded(reason))
            for call, reason in self.plan.unknown.items()
        )

    @cached_property
    def callees(self) -> tuple[PlanView, ...]:
        """These are the plans that entries of the kind `call` hold, at any depth, each of them once."""
        found, pending = dict[PlanView, None](), [self]
        for view in pending:
            for entry in view.entries:
                if entry.callee is not None and entry.callee not in found:
                    found[entry.callee] = None
                    pending.append(entry.callee)
        return tuple(found)

    @property
    def inputs(self) -> dict[str, Input]:
        """This says what the symbols of `bytes` stand for."""
        named = self.named_inputs
        return {name: named[name] for name in self.bytes.symbol_names if name in named}

    @property
    def named_inputs(self) -> Mapping[str, Input]:
        """This says what the function's symbols stand for, those of the entries among them."""
        inputs = self.names.inputs
        arrays = with_arrays(self.plan.bytes, inputs.get)[1]
        return {found.name: found for found in (*inputs.values(), *arrays)}

    @property
    def indices(self) -> dict[str, str]:
        """For each iteration number in an entry's `index`, this has the header of its loop."""
        symbols = self.plan.procedure.symbols
        used = (pair for entry in self.entries if entry.index for pair in entry.index.names.items())
        origins = {name: symbols[variable] for variable, name in used if variable in symbols}
        return {n: o.loop.header for n, o in sorted(origins.items()) if o.loop and o.role is Role.INDEX}

    def _total(self) -> Estimate:
        growing = next((field for field in self.plan.fields if field.sized is Sized.GROWS), None)
        if growing is None or self.plan.unknown:
            return self.plan.bytes
        return Estimate.unknown(
            self._spelt(
                f"the entry for {self._label(growing.content).name} must grow: {growing.slots.reason}"
            )
        )

    @cached_property
    def _blocks(self) -> dict[str, str]:
        return block_spellings(self._function)

    def _spelt(self, text: str) -> str:
        """Put the user's names in place of the labels that inlining has made up."""
        text = self._worded(text)
        return _LABEL.sub(lambda label: self._blocks.get(label[0], label[0]), text) if self._blocks else text

    def _count(self, estimate: Estimate) -> Count:
        worded = replace(estimate, reason=self._worded(estimate.reason)) if estimate.reason else estimate
        return _named(worded, self.names, self._presenters)

    def _entry(self, field: Field) -> Entry:
        label, callee = self._label(field.content), None
        if isinstance(field.content, Frame):
            plan = self.plan.calls[field.content.call].plan
            callee = self._views.get(plan) or self._views.setdefault(plan, PlanView(plan, self._views))
        index = None if field.index is None else Estimate(Kind.EXACT, field.index, facts=field.slots.facts)
        return Entry(
            name=self._spelt(label.name),
            kind=label.kind,
            type=str(field.type),
            bits=field.bits,
            alignment=field.alignment,
            location=label.location,
            text=self._spelt(label.text),
            block=None if field.site is None else first_block(field.site),
            slots=self._count(field.slots),
            bytes=self._count(field.bytes if field.shares is None else Estimate(Kind.EXACT, ZERO)),
            offset=self._count(field.offset),
            index=None if index is None else self._count(index),
            needed=self._spelt(field.needed),
            kept=self._spelt(field.reason),
            sized=field.sized,
            sized_when=self._spelt(self._sized_when(field)),
            callee=callee,
            shares=self._spelt(self._label(field.shares.datum).name) if field.shares else None,
        )

    def _sized_when(self, field: Field) -> str:
        if field.sized is Sized.GROWS:
            if (portion := field.portion) is None:
                return f"must grow: {field.slots.reason}"
            slots = self._count(portion.estimate)
            return f"must grow, by {slots} slots on each entry to {portion.loop.header}: {field.slots.reason}"
        if field.known_in is None:
            return "on entry"
        symbols = self.plan.procedure.symbols
        late = {
            n: symbols[v]
            for v, n in self._count(field.slots).names.items()
            if symbols[v].block == field.known_in
        }
        loop = next((origin.loop for origin in late.values() if origin.loop is not None), None)
        place = f"in {field.known_in}" if loop is None else f"after the loop {loop.header}"
        return f"{place}, once {' and '.join(sorted(late))} {'is' if len(late) == 1 else 'are'} known"

    def _label(self, content: object) -> _Label:
        label = self._label_in_ir(content)
        if not self.plan.procedure.hints.hides_ir or label.kind in (EntryKind.SIZE, EntryKind.CALL):
            return label
        name = (
            f"{noun(content.call)}({label.name.partition('(')[2]}"
            if isinstance(content, Operand)
            else label.name
        )
        is_said = label.kind in (EntryKind.EXIT, EntryKind.TRIPS, EntryKind.CURSOR)
        return replace(
            label, name=name, text=label.text if is_said else f"from `{source_line(label.location)}`"
        )

    def _label_in_ir(self, content: object) -> _Label:
        match content:
            case Direction(str(block)):
                branch = self._function.blocks[block].terminator
                return _Label(f"direction({block})", EntryKind.DIRECTION, branch.location, branch.text)
            case Direction(NaturalLoop() as loop):
                return self._loop_label(loop, EntryKind.EXIT, "the exit taken from")
            case Trips(loop):
                return self._loop_label(loop, EntryKind.TRIPS, "the back edges taken in")
            case Cursor(loop):
                return self._loop_label(loop, EntryKind.CURSOR, "all the iterations of")
            case Choice(call):
                return _Label(f"choice({self._label(call).name})", EntryKind.CHOICE, call.location, call.text)
            case Shadow(pointer):
                own = self._label_in_ir(pointer)
                return replace(own, name=f"shadow({own.name})", kind=EntryKind.SHADOW)
            case Operand(call, name, is_new):
                name = f"{demangle(call.callee_name)}({'new ' * is_new}{name})"
                return _Label(name, EntryKind.OPERAND, call.location, call.text)
            case Frame(call):
                return _Label(f"call({demangle(call.callee_name)})", EntryKind.CALL, call.location, call.text)
            case Start(other):
                name = self._label(other).name
                return _Label(f"start({name})", EntryKind.SIZE, None, f"the offset of the entry for {name}")
            case Size(variable):
                found = self.names.inputs[variable]
                return _Label(found.name, EntryKind.SIZE, None, found.description)
        assert isinstance(content, Instruction)
        text = content.text or f"{spelling(self.plan.procedure, content)} = {content.opcode} {content.type}"
        return _Label(self.plan.labels[content], EntryKind.VALUE, self._value_location(content), text)

    def _loop_label(self, loop: NaturalLoop, kind: EntryKind, phrase: str) -> _Label:
        location = self.plan.procedure.location_of(loop)
        return _Label(f"{kind}({loop.header})", kind, location, f"{phrase} {loop.header}")

    def _value_location(self, value: Instruction) -> Location | None:
        """A phi seldom has a line, so it borrows that of the last value that it merges."""
        if value.location is not None and value.location.line:
            return value.location
        procedure = self.plan.procedure

        def rank(source: Instruction) -> tuple[int, int]:
            block = source.block or ""
            if block not in procedure.flow.position or block in procedure.doom.blocks:
                return -1, 0
            return procedure.flow.position[block], self._function.blocks[block].instructions.index(source)

        sources = [v for v in value.operands if isinstance(v, Instruction) and v.location and v.location.line]
        return max(sources, key=rank).location if sources else None

    def __repr__(self) -> str:
        return f"<CachePlan {self.name}: {len(self.plan.fields)} entries, {self.bytes} bytes>"


class NamedPlan(PlanView):
    """This is the plan of the function that is differentiated. Threads may share it."""

    def __init__(self, scope: Scope, options: PlanOptions, given: tuple[str, ...]) -> None:
        self.options, self._program, self._variant = options, scope.program, scope.variant
        # A name may be that of a callee's value, which only inlining brings into the function.
        super().__init__(self._plan(inline_all=bool(options.keep or options.recompute)))
        self.assumptions = (*given, *self.plan.assumptions)
        self._states: dict[NaturalLoop, tuple[State, Names]] = {}
        for estimate in (
            self.plan.bytes,
            *(e for field in self.plan.fields for e in (field.slots, field.offset)),
        ):
            scope.count(estimate, self.names.inputs.get)  # so that the report lists their symbols

    def _plan(self, inline_all: bool, by_steps: bool = False) -> Plan:
        def request(body: Body) -> Request:
            return replace(Resolver(body).request(self.options), by_steps=by_steps)

        with self._program.locked(Tapes) as tapes:
            return tapes.plan(self._variant, request, inline_all)

    @cached_property
    def by_steps(self) -> Plan:
        """The loop to checkpoint may be a callee's, and what it reads and writes may be in callees too."""
        is_whole = self.plan.variant.inline is Inline.ALL or not self.plan.calls
        is_by_steps = not any(field.is_rewritten or field.shares for field in self.plan.fields)
        return self.plan if is_whole and is_by_steps else self._plan(inline_all=True, by_steps=True)

    def checkpointing(
        self, budget: int, bindings: Mapping[Any, Any] | None = None, snapshot_bytes: int | None = None
    ) -> Checkpointing:
        """Find the fewest repeated steps within `budget` bytes. `snapshot_bytes` overrides what is found."""

        def evaluate(names: Names, estimate: Estimate, what: str) -> int:
            count = _named(estimate, names)
            if (number := count.evaluate(bindings)) is None:
                cause = (
                    f"is not known: {count.reason}"
                    if estimate.term is None
                    else f"needs {count.condition_text}"
                )
                raise InputError(f"cannot checkpoint: {what} {cause}", self._program.module.file)
            return number

        given = None if snapshot_bytes is None else _size("snapshot_bytes", snapshot_bytes)
        budget, tape = _size("budget", budget), evaluate(self.names, self.plan.bytes, "the size of the tape")
        whole = Checkpointing(budget, tape, tape)
        plan = self.plan if whole.fits else self.by_steps
        evaluate(plan.names, plan.bytes, "the size of the tape with callees inlined")
        if (loop := busiest_loop(plan, partial(evaluate, plan.names))) is None:
            return whole
        state, names = self.state(plan, loop)
        with Context(self._program.options.effort):
            return fit(whole, plan, loop, state, partial(evaluate, names), given)

    def state(self, plan: Plan, loop: NaturalLoop) -> tuple[State, Names]:
        with self._program.locked(Tapes) as tapes:
            if loop not in self._states:
                with tapes.reopen(plan) as planner:
                    state = loop_state(planner, plan, loop)
                    namer = tapes.namer(planner.body.analysis.procedure, plan.names, self._variant)
                    for estimate in (state.steps, *(part.bytes for part in (*state.snapshot, *state.once))):
                        namer.add(estimate.variables)
                    self._states[loop] = state, namer.names()
            return self._states[loop]


def _named(estimate: Estimate, names: Names, presenters: Presenters | None = None) -> Count:
    return Count(with_arrays(estimate, names.inputs.get)[0], partial(_name_of, names), presenters)


def _name_of(names: Names, variable: Var) -> str:
    """A variable that occurs only in facts may have no name, and is never shown."""
    return found.name if (found := names.inputs.get(variable)) else f"#{variable.name}"


def _size(what: str, given: Any) -> int:
    try:
        size = operator.index(given)
    except TypeError:
        raise InputError(f"{what} must be a whole number of bytes, not {given!r}") from None
    if size < 0:
        raise InputError(f"{what} must not be negative")
    return size
