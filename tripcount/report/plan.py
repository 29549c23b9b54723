"""A cache plan under the user's names."""

from __future__ import annotations

import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tripcount.arith.terms import Term
from tripcount.cache.budget import Checkpointing, fit
from tripcount.cache.control import first_block
from tripcount.cache.layout import Field, Sized
from tripcount.cache.needs import Choice, Cursor, Datum, Size, Trips, Way
from tripcount.cache.planner import Planner, Request
from tripcount.cfg.doom import is_numba_function
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.amount import Amount, Kind
from tripcount.errors import InputError, UnknownNameError
from tripcount.ir.model import Argument, Global, Instruction, Location, TypeKind, Value
from tripcount.report.context import Subject
from tripcount.report.loops import Loop
from tripcount.report.names import Input, Names, ir_name
from tripcount.scev.symbols import Role
from tripcount.symbolic.count import Count

if TYPE_CHECKING:
    from tripcount.views.page import Page

__all__ = [
    "CachePlan",
    "Checkpointing",
    "Entry",
    "EntryKind",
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
class PlanOptions:
    active: tuple[str, ...] | None = None
    keep: tuple[str, ...] = ()
    recompute: tuple[str, ...] = ()
    keep_everything: bool = False
    no_overlap: bool = False

    @staticmethod
    def of(
        active: Iterable[str] | None,
        keep: Iterable[str],
        recompute: Iterable[str],
        everything: bool,
        apart: bool,
    ) -> PlanOptions:
        named = None if active is None else _names("active", active)
        return PlanOptions(
            named, _names("keep", keep), _names("recompute", recompute), bool(everything), bool(apart)
        )


@dataclass(frozen=True, slots=True)
class _Label:
    name: str
    kind: EntryKind
    location: Location | None
    text: str


class CachePlan:
    """What the forward pass must keep for the reverse pass, and where."""

    def __init__(self, subject: Subject, names: Names, options: PlanOptions, given: tuple[str, ...]) -> None:
        self.subject, self.options, self._names = subject, options, names
        self._function, self._file = subject.prepared.function, subject.analysis.module.file
        self.planner = Planner(
            subject.analysis, _Resolver(subject).request(options), subject.prepared.skipped
        )
        self.plan = self.planner.plan()
        self.bytes = self._count(self.plan.bytes)
        self.assumptions = (*given, *self.plan.assumptions)
        self.alignment = max((field.alignment for field in self.plan.fields), default=1)

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """Largest first, as they would be for large inputs."""
        return tuple(map(self._entry, sorted(self.plan.fields, key=lambda field: -field.weight)))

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
        return {name: self._names.inputs[name] for name in sorted(self.bytes.names.values())}

    def checkpointing(
        self, budget: int, bindings: Mapping[Any, Any] | None = None, snapshot_bytes: int | None = None
    ) -> Checkpointing:
        """The fewest repeated steps within `budget` bytes. `snapshot_bytes` overrides what is found."""

        def evaluate(amount: Amount, what: str) -> int:
            count = self._count(amount)
            if (number := count.evaluate(bindings)) is None:
                cause = (
                    f"is not known: {count.reason}"
                    if amount.term is None
                    else f"needs {count.condition_text}"
                )
                raise InputError(f"cannot checkpoint: {what} {cause}", self._file)
            return number

        given = None if snapshot_bytes is None else _size("snapshot_bytes", snapshot_bytes)
        found = fit(self.planner, self.plan, _size("budget", budget), evaluate, given)
        if found.loop is None:
            return found
        return replace(found, location=self._location(self.subject.analysis.flow.loop_at[found.loop]))

    def _count(self, amount: Amount) -> Count:
        return self._names.count(self.subject, amount)

    def _index(self, field: Field, index: Term) -> Count:
        """Loop indices are not inputs, so they are named without being listed."""
        amount = Amount(Kind.EXACT, index, facts=field.slots.facts)
        return Count(amount, lambda variable: self._names.name(self.subject, variable))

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
            return f"must grow: {field.slots.reason}"
        if field.known_in is None:
            return "on entry"
        symbols = self.subject.analysis.symbols
        late = [
            name for v, name in self._count(field.slots).names.items() if symbols[v].block == field.known_in
        ]
        verb = "is" if len(late) == 1 else "are"
        return f"in {field.known_in}, once {' and '.join(sorted(late))} {verb} known"

    def _location(self, loop: NaturalLoop) -> Location | None:
        return Loop(self.subject, self._names, loop, None).location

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
                name = self._names.name(self.subject, variable, listed=True)
                return _Label(name, EntryKind.SIZE, None, self._names.inputs[name].description)
        assert isinstance(content, Instruction)
        name = _plain_name(self.subject, content)
        text = content.text or f"{_spelling(self.subject, content)} = {content.opcode} {content.type}"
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
        return self._names.inputs

    @property
    def indices(self) -> dict[str, str]:
        """The header of the loop whose iteration number each symbol in an entry's `index` is."""
        symbols = self.subject.analysis.symbols
        used = (pair for entry in self.entries if entry.index for pair in entry.index.names.items())
        origins = {name: symbols[variable] for variable, name in used if variable in symbols}
        return {n: o.loop.header for n, o in sorted(origins.items()) if o.loop and o.role is Role.INDEX}

    def __rich__(self) -> Page:
        from tripcount.views.tape import Tape, tape_page

        return tape_page(Tape(self))

    def __str__(self) -> str:
        return str(self.__rich__())

    def _repr_html_(self) -> str:
        from tripcount.views.tape import Tape, tape_html

        return tape_html(Tape(self))

    def to_json(self) -> str:
        """What `tripcount cache --json` writes for one function."""
        from tripcount.views.tape import Tape, tape_document

        return tape_document(Tape(self))

    def __repr__(self) -> str:
        return f"<CachePlan {self._function.name}: {len(self.plan.fields)} entries, {self.bytes} bytes>"


class _Resolver:
    """From the names in the options to values of the prepared function."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._analysis = subject, subject.analysis
        self._function, self._file = subject.prepared.function, subject.analysis.module.file

    def request(self, options: PlanOptions) -> Request:
        active = (
            None if options.active is None else frozenset(v for n in options.active for v in self._input(n))
        )
        keep, recompute = (
            frozenset(value for name in names for value in self._value(name, verb))
            for names, verb in ((options.keep, "keep"), (options.recompute, "recompute"))
        )
        if clash := sorted(_spelling(self._subject, value) for value in keep & recompute):
            raise InputError(f"cannot both keep and recompute {clash[0]}", self._file)
        return Request(active, keep, recompute, options.keep_everything, options.no_overlap)

    @cached_property
    def _inputs(self) -> Mapping[str, list[Value]]:
        """A Numba array is several arguments, `x.data` or `arg.x.4` among them, which all answer to `x`."""
        found: defaultdict[str, list[Value]] = defaultdict(list)
        for argument in self._function.arguments:
            own = argument.name.removeprefix("arg.")
            wholes = [own[: cut.start()] for cut in re.finditer(r"[.\[]|$", own)]
            numbered = f"arg{argument.name}" if argument.name.isdigit() else None
            for name in (argument.name, *wholes, numbered, self._function.source_names.get(argument)):
                if name:
                    found[name].append(argument)
        operands = [operand for each in self._function.instructions for operand in each.operands]
        for operand in operands:
            if isinstance(operand, Instruction) and operand.block is None:
                operands += operand.operands
            elif isinstance(operand, Global) and operand.name in self._analysis.module.variables:
                found[f"@{operand.name}"] = [operand]
        return dict(found)

    def _input(self, name: str) -> list[Value]:
        found = self._inputs.get(name.removeprefix("%")) or self._inputs.get(f"@{name}")
        if found is None:
            raise UnknownNameError.among("argument or global", name, self._inputs, self._file)
        if all(value.type.kind is TypeKind.INTEGER for value in found):
            raise InputError(f"{name} cannot be active: it is an integer", self._file)
        return found

    @cached_property
    def _values(self) -> Mapping[str, list[Instruction]]:
        found: defaultdict[str, list[Instruction]] = defaultdict(list)
        for label in self._analysis.flow.order:
            for value in (
                self._function.blocks[label].instructions if label not in self._analysis.doom.blocks else ()
            ):
                if value.type.kind is not TypeKind.VOID:
                    for name in (_spelling(self._subject, value), _plain_name(self._subject, value)):
                        if name:
                            found[name].append(value)
        return dict(found)

    def _value(self, name: str, verb: str) -> list[Instruction]:
        if found := self._values.get(name) or self._values.get(f"%{name}"):
            return found
        if any(isinstance(value, Argument) for value in self._inputs.get(name.removeprefix("%"), ())):
            raise InputError(f"cannot {verb} {name}: arguments are always at hand", self._file)
        raise UnknownNameError.among("value", name, self._values, self._file)


def _spelling(subject: Subject, value: Instruction) -> str:
    return ir_name(subject.prepared.user_value(value)) or ir_name(value) or value.opcode


def _plain_name(subject: Subject, value: Instruction) -> str:
    """The name in the source if there is one. A Numba user has never seen the IR, so gets a guess at it."""
    function = subject.prepared.function
    if value in function.source_names:
        return function.source_names[value]
    if is_numba_function(function):
        stem = (value.name or "").split(".")[0]
        roots = subject.analysis.aliasing.roots(value.operands[0]) if value.opcode == "load" else ()
        if roots and all(isinstance(root, Argument) and root.name.endswith(".data") for root in roots):
            arrays = sorted(root.name.removesuffix(".data") for root in roots if isinstance(root, Argument))
            return "|".join(f"{array}[]" for array in arrays)
        if value.opcode == "phi" and stem.isidentifier():
            return stem
    return _spelling(subject, value)


def _names(what: str, given: Iterable[str]) -> tuple[str, ...]:
    found = (given,) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(given)
    if not all(isinstance(item, str) for item in found):
        raise InputError(f"{what} takes names, not {given!r}")
    return tuple(sorted(set(found)))


def _size(what: str, given: Any) -> int:
    try:
        size = operator.index(given)
    except TypeError:
        raise InputError(f"{what} must be a whole number of bytes, not {given!r}") from None
    if size < 0:
        raise InputError(f"{what} must not be negative")
    return size
