"""This module reads the values that a run gave to the symbols of a count."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import Var
from tripcount.ir.model import Global, Integer, Value, integer_type
from tripcount.memory.constants import initial_value
from tripcount.report.binding import float_of, from_memory
from tripcount.report.function import AnalysedFunction
from tripcount.scev.symbols import Origin, Role
from tripcount.summaries.inputs import Input
from tripcount.symbolic.count import Count
from tripcount.symbolic.items import Read
from tripcount.verify.buffers import Arena
from tripcount.verify.instrument import can_capture
from tripcount.verify.probes import COMPUTED, OnEntry, Probes, wide

Words = Mapping[int, int] | Sequence[int]


class Unreadable(Exception):
    """Raised with the name of a symbol whose value the run does not show."""


@dataclass(frozen=True, slots=True)
class _Source:
    header: str | None = None  # of the loop whose index it is
    value: Value | None = None  # in the user's function
    address: Count | None = None  # of memory that has it when the function starts
    bits: int = 0
    is_float: bool = False


class Readings:
    def __init__(self, report: AnalysedFunction, probes: Probes) -> None:
        self._report, self._probes = report, probes
        self._sources: dict[Var, _Source] = {}

    def watch(self, count: Count) -> Iterator[int]:
        """Add the probes that a count needs, and give their words."""
        for variable in (*count.names, *filter(None, self._arrays(count).values())):
            source = self._source(variable)
            if source.header is not None:
                yield self._probes.backedges[source.header]
            if source.value is not None:
                yield from self._probes.watch_value(source.value)
            if source.address is not None:
                yield from self.watch(source.address)

    def _arrays(self, count: Count) -> dict[Input, Var | None]:
        """Return the count's arrays in memory on entry, each with its pointer unless it is all of memory."""
        if not count.array_names:
            return {}
        named, variables = self._report.named_inputs, self._report.scope.summary.names.inputs
        pointers = {found: variable for variable, found in variables.items()}
        arrays = [named[name] for name in count.array_names if name in named]
        return {found: pointers[found.place[0]] if found.place else None for found in arrays}

    def _source(self, variable: Var) -> _Source:
        if variable not in self._sources:
            self._sources[variable] = self._find(variable)
        return self._sources[variable]

    def _find(self, variable: Var) -> _Source:
        procedure = self._report.scope.summary.procedure
        origin = procedure.symbols[variable]
        if origin.role is Role.INDEX and origin.loop is not None:
            return _Source(
                header=origin.loop.header if origin.loop.header in self._probes.backedges else None
            )
        value = procedure.prepared.user_value(origin.value) if origin.value else None
        on_entry = origin.address is not None and origin.block is None
        value = _named_global(origin) or (self._in_global(origin) if on_entry else None) or value
        return _Source(
            value=value if value is not None and can_capture(value) else None,
            address=self._report.scope.count(Estimate(Kind.EXACT, origin.address)) if on_entry else None,
            bits=origin.width,
            is_float=origin.is_float,
        )

    def _in_global(self, origin: Origin) -> OnEntry | None:
        assert origin.address is not None
        module, offset = self._report.program.module, origin.address.constant
        base = (origin.address - offset).atom
        variable = (
            _named_global(self._report.scope.summary.procedure.symbols[base])
            if isinstance(base, Var)
            else None
        )
        if variable is None or variable.name not in module.variables:
            return None
        size = module.layout.alloc_size(module.variables[variable.name].value_type) or 0
        is_inside = 0 <= offset <= size - (origin.width + 7) // 8
        return OnEntry(integer_type(origin.width), variable, offset) if is_inside else None

    def bind(self, count: Count, words: Words, arena: Arena) -> dict[str, float]:
        return {name: self._read(variable, name, words, arena) for variable, name in count.names.items()}

    def items(self, count: Count, words: Words, arena: Arena) -> dict[str, Any]:
        """Return the values of the count's arrays: what the buffers or the globals held on entry."""
        found = {}
        for array, pointer in self._arrays(count).items():
            origin = pointer and self._report.scope.summary.procedure.symbols[pointer]
            read: Read = arena.read
            if origin and (variable := _named_global(origin)):
                start, read = 0, partial(self._initial, variable)
            else:
                start = int(self._read(pointer, array.name, words, arena)) if pointer else 0
            found[array.name] = from_memory(array, {array.place[0].name: start} if array.place else {}, read)
        return found

    def _initial(self, variable: Global, offset: int, size: int) -> int | None:
        """A run is a new process, so a global has its initializer unless a constructor has changed it."""
        module = self._report.program.module
        if "llvm.global_ctors" in module.variables:
            return None
        found = initial_value(module, variable, offset, integer_type(8 * size))
        return found.value if isinstance(found, Integer) else None

    def _read(self, variable: Var, name: str, words: Words, arena: Arena) -> float:
        source = self._source(variable)
        if source.header is not None:
            return words[self._probes.backedges[source.header]]
        bits = self._on_entry(source, words, arena)
        if bits is None and source.value is not None:
            word = self._probes.values[source.value]
            if words[word + COMPUTED]:
                bits = wide(words, word)
            elif source.address is None:
                return int(min(max(0, variable.low), variable.high))  # never computed, so it cannot matter
        if bits is None:
            raise Unreadable(name)
        bits %= 1 << source.bits
        if source.is_float:
            return float_of(bits, source.bits)
        return bits - (1 << source.bits) if variable.low < 0 and bits >> source.bits - 1 else bits

    def _on_entry(self, source: _Source, words: Words, arena: Arena) -> int | None:
        """Return what a buffer held on entry.

        A load may see another value if a count's condition is false.
        """
        if source.address is None:
            return None
        try:
            address = source.address.evaluate(self.bind(source.address, words, arena))
        except Unreadable:
            return None
        return None if address is None else arena.read(address, (source.bits + 7) // 8)


def _named_global(origin: Origin) -> Global | None:
    """Return the global of `origin`, unless it is numbered: the instrumented text may renumber it."""
    return origin.value if isinstance(origin.value, Global) and not origin.value.name.isdigit() else None
