"""A cache plan under the user's names."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import Term
from tripcount.cache.budget import Checkpointing, fit
from tripcount.cache.control import first_block
from tripcount.cache.layout import Field, Sized
from tripcount.cache.needs import Choice, Cursor, Datum, Size, Trips, Way
from tripcount.cache.planner import Planner
from tripcount.cache.regions import describe
from tripcount.cfg.flow import NaturalLoop
from tripcount.errors import InputError
from tripcount.ir.model import Instruction, Location, Value
from tripcount.report.plan_options import PlanOptions, Resolver, plain_name, spelling
from tripcount.report.scope import Scope
from tripcount.scev.symbols import Role
from tripcount.summaries.names import Input
from tripcount.symbolic.count import Count

__all__ = [
    "Checkpointing",
    "Entry",
    "EntryKind",
    "NamedPlan",
    "PlanOptions",
    "Recomputed",
    "Sized",
    "UnknownCall",
]


class EntryKind(StrEnum):
    VALUE = "value"
    DIRECTION = "direction"  # of a branch
    EXIT = "exit"  # by which a loop was left
    TRIPS = "trips"
    CHOICE = "choice"  # of a minimum, a maximum or a sign
    CURSOR = "cursor"  # the last value of a running counter
    SIZE = "size"  # a symbol that the layout is written in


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


class NamedPlan:
    def __init__(self, scope: Scope, options: PlanOptions, given: tuple[str, ...]) -> None:
        self.options, self._scope = options, scope
        with scope.program.inlined(scope.variant) as (analysis, self._namer):
            self._analysis, self._function, self._file = analysis, analysis.function, analysis.module.file
            request = Resolver(analysis).request(options)
            self.planner = Planner(analysis, request, analysis.procedure.prepared.skipped)
            self.plan = self.planner.plan()
            self.bytes = self._count(self._total())
            # Largest first, as they would be for large inputs.
            self.entries = tuple(map(self._entry, sorted(self.plan.fields, key=lambda field: -field.weight)))
            self.names = self._namer.names()
        self.assumptions = (*given, *self.plan.assumptions)
        self.alignment = max((field.alignment for field in self.plan.fields), default=1)

    @cached_property
    def recomputed(self) -> tuple[Recomputed, ...]:
        found = {}
        for need, recipe in self.plan.recipes.items():
            label, type = self._label(need.datum), str(self.planner.costs.type_of(need.datum))
            found[need.datum] = Recomputed(label.name, type, label.location, label.text, recipe.method.value)
        return tuple(found.values())

    @cached_property
    def unknown_calls(self) -> tuple[UnknownCall, ...]:
        """Active calls whose tape is not known. With any, `bytes` is unknown and `entries` is partial."""
        return tuple(
            UnknownCall(call.callee_name or call.text, call.location, reason)
            for call, reason in self.plan.unknown.items()
        )

    @property
    def inputs(self) -> dict[str, Input]:
        """What the symbols of `bytes` stand for."""
        return {name: self.named_inputs[name] for name in sorted(self.bytes.names.values())}

    def checkpointing(
        self, budget: int, bindings: Mapping[Any, Any] | None = None, snapshot_bytes: int | None = None
    ) -> Checkpointing:
        """The fewest repeated steps within `budget` bytes. `snapshot_bytes` overrides what is found."""

        def evaluate(estimate: Estimate, what: str) -> int:
            count = self._count(estimate)
            if (number := count.evaluate(bindings)) is None:
                cause = (
                    f"is not known: {count.reason}"
                    if estimate.term is None
                    else f"needs {count.condition_text}"
                )
                raise InputError(f"cannot checkpoint: {what} {cause}", self._file)
            return number

        given = None if snapshot_bytes is None else _size("snapshot_bytes", snapshot_bytes)
        found = fit(self.planner, self.plan, _size("budget", budget), evaluate, given, self._name)
        if found.loop is None:
            return found
        return replace(found, location=self._location(self._analysis.flow.loop_at[found.loop]))

    def _total(self) -> Estimate:
        growing = next((field for field in self.plan.fields if field.sized is Sized.GROWS), None)
        if growing is None or self.plan.unknown:
            return self.plan.bytes
        return Estimate.unknown(
            f"the entry for {self._label(growing.content).name} must grow: {growing.slots.reason}"
        )

    def _name(self, value: Value) -> str:
        return (
            plain_name(self._analysis, value)
            if isinstance(value, Instruction)
            else describe(value).removeprefix("%")
        )

    def _count(self, estimate: Estimate) -> Count:
        self._namer.add(estimate.variables)
        return self._scope.count(estimate, self._namer.find)

    def _index(self, field: Field, index: Term) -> Count:
        """Loop indices are not inputs, so they are named without being listed."""
        estimate = Estimate(Kind.EXACT, index, facts=field.slots.facts)
        self._namer.add(estimate.variables)
        return Count(estimate, self._namer.name)

    def _entry(self, field: Field) -> Entry:
        label = self._label(field.content)
        return Entry(
            name=label.name,
            kind=label.kind,
            type=str(field.type),
            bits=field.bits,
            alignment=field.alignment,
            location=label.location,
            text=label.text,
            block=None if field.site is None else first_block(field.site),
            slots=self._count(field.slots),
            bytes=self._count(field.bytes),
            offset=self._count(field.offset),
            index=None if field.index is None else self._index(field, field.index),
            needed=field.needed,
            kept=field.reason,
            sized=field.sized,
            sized_when=self._sized_when(field),
        )

    def _sized_when(self, field: Field) -> str:
        if field.sized is Sized.GROWS:
            if (portion := field.portion) is None:
                return f"must grow: {field.slots.reason}"
            slots = Count(portion.estimate, self._namer.name)
            return f"must grow, by {slots} slots on each entry to {portion.loop.header}: {field.slots.reason}"
        if field.known_in is None:
            return "on entry"
        symbols = self._analysis.symbols
        late = {
            n: symbols[v]
            for v, n in self._count(field.slots).names.items()
            if symbols[v].block == field.known_in
        }
        loop = next((origin.loop for origin in late.values() if origin.loop is not None), None)
        place = f"in {field.known_in}" if loop is None else f"after the loop {loop.header}"
        return f"{place}, once {' and '.join(sorted(late))} {'is' if len(late) == 1 else 'are'} known"

    def _location(self, loop: NaturalLoop) -> Location | None:
        return self._analysis.procedure.location_of(loop)

    def _label(self, content: Datum | Cursor | Size) -> _Label:
        match content:
            case Way(str(block)):
                branch = self._function.blocks[block].terminator
                return _Label(f"direction({block})", EntryKind.DIRECTION, branch.location, branch.text)
            case Way(NaturalLoop() as loop):
                return self._loop_label(loop, EntryKind.EXIT, "the exit taken from")
            case Trips(loop):
                return self._loop_label(loop, EntryKind.TRIPS, "the back edges taken in")
            case Cursor(loop):
                return self._loop_label(loop, EntryKind.CURSOR, "all the passes of")
            case Choice(call):
                return _Label(f"choice({self._label(call).name})", EntryKind.CHOICE, call.location, call.text)
            case Size(variable):
                name = self._count(Estimate(Kind.EXACT, variable.term)).name_of(variable)
                return _Label(name, EntryKind.SIZE, None, self._scope.inputs[name].description)
        assert isinstance(content, Instruction)
        name = plain_name(self._analysis, content)
        text = content.text or f"{spelling(self._analysis, content)} = {content.opcode} {content.type}"
        return _Label(name, EntryKind.VALUE, self._value_location(content), text)

    def _loop_label(self, loop: NaturalLoop, kind: EntryKind, phrase: str) -> _Label:
        return _Label(f"{kind}({loop.header})", kind, self._location(loop), f"{phrase} {loop.header}")

    def _value_location(self, value: Instruction) -> Location | None:
        """A phi seldom has a line, so it borrows that of the last value that it merges."""
        sources = [each for each in reversed(value.operands) if isinstance(each, Instruction)]
        sources.sort(key=lambda each: -self.planner.control.rank.get(each, -1))
        places = (each.location for each in (value, *sources))
        return next((place for place in places if place is not None and place.line), None)

    @property
    def named_inputs(self) -> Mapping[str, Input]:
        """What the function's symbols stand for, those of the entries among them."""
        return {found.name: found for found in self.names.inputs.values()}

    @property
    def indices(self) -> dict[str, str]:
        """The header of the loop whose iteration number each symbol in an entry's `index` is."""
        symbols = self._analysis.symbols
        used = (pair for entry in self.entries if entry.index for pair in entry.index.names.items())
        origins = {name: symbols[variable] for variable, name in used if variable in symbols}
        return {n: o.loop.header for n, o in sorted(origins.items()) if o.loop and o.role is Role.INDEX}

    def __repr__(self) -> str:
        return f"<CachePlan {self._function.name}: {len(self.plan.fields)} entries, {self.bytes} bytes>"


def _size(what: str, given: Any) -> int:
    try:
        size = operator.index(given)
    except TypeError:
        raise InputError(f"{what} must be a whole number of bytes, not {given!r}") from None
    if size < 0:
        raise InputError(f"{what} must not be negative")
    return size
