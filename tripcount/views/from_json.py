"""Opens stored JSON reports. Every release reads every earlier format version."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import INFINITY, Element, Limit, Term, Var
from tripcount.errors import InputError, UnknownNameError
from tripcount.ir.demangle import aliases
from tripcount.ir.model import Location
from tripcount.report.function import IrreducibleCycle
from tripcount.summaries.inputs import Input
from tripcount.summaries.program import Options
from tripcount.symbolic import syntax
from tripcount.symbolic.count import Count
from tripcount.symbolic.formula import Formula, Test
from tripcount.symbolic.parse import parse_condition, parse_term, read_expression
from tripcount.views.page import Page
from tripcount.views.records import CalleeLoopRecord, ExitRecord, FunctionRecord, LoopRecord
from tripcount.views.to_html import function_html
from tripcount.views.to_json import FORMAT_VERSION, Json
from tripcount.views.tree import function_page

T = TypeVar("T")
_Ranges = Mapping[str, tuple[Limit, Limit]]


class StoredCount(Count):
    """A count that keeps the words it was stored in, and evaluates what they say."""

    def __init__(self, stored: Json, ranges: _Ranges) -> None:
        self._stored, self._ranges = stored, ranges
        self._arrays = _strings(stored, "arrays")
        text, condition = _optional(stored, "expr", str), _member(stored, "condition", str)
        kind, reason = Kind(_member(stored, "kind", str)), _optional(stored, "reason", str)
        if (text is None) != (kind is Kind.UNKNOWN):
            raise ValueError(f"a count of kind {kind} has the expression {text!r}")
        if text is None:
            super().__init__(Estimate(kind, None, reason=reason))
            return
        meanings = (self._variable, self._item, self._arrays)
        super().__init__(
            Estimate(kind, parse_term(text, *meanings), parse_condition(condition, *meanings), reason)
        )

    def _variable(self, name: str) -> Term:
        return Var(name, *self._ranges.get(name, (-INFINITY, INFINITY))).term

    @staticmethod
    def _item(array: str, index: Term) -> Term:
        return Element(array, index, -INFINITY, INFINITY).term

    @cached_property
    def text(self) -> str | None:
        return _optional(self._stored, "expr", str)

    @cached_property
    def condition_text(self) -> str:
        return _member(self._stored, "condition", str)

    @cached_property
    def formula(self) -> Formula | None:
        return None if self.text is None else cast(Formula, syntax.parse(self.text, self._arrays))

    @cached_property
    def test(self) -> Test:
        return cast(Test, syntax.parse(self.condition_text, self._arrays))

    @cached_property
    def expr(self) -> Any:
        return None if self.text is None else read_expression(self.text, self._arrays)

    @cached_property
    def condition(self) -> Any:
        return read_expression(self.condition_text, self._arrays)


class StoredFunction(FunctionRecord):
    """It prints as the report that it was stored from."""

    def __rich__(self) -> Page:
        return function_page(self)

    def __str__(self) -> str:
        return str(self.__rich__())

    def _repr_html_(self) -> str:
        return function_html(self)


@dataclass(frozen=True, slots=True)
class StoredFile:
    file: str
    error: InputError | None
    notes: tuple[str, ...]
    functions: Mapping[str, FunctionRecord]


class StoredReport(Mapping[str, FunctionRecord]):
    """The functions of all its `files`, by symbol or demangled name."""

    def __init__(self, options: Options, files: tuple[StoredFile, ...]) -> None:
        self.options, self.files = options, files

    def __getitem__(self, name: str) -> FunctionRecord:
        every = [(file.file, function) for file in self.files for function in file.functions.values()]
        found = [pair for pair in every if pair[1].name == name] or [
            pair for pair in every if name in aliases(pair[1].name)
        ]
        if not found:
            raise UnknownNameError.among("function", name, (function.demangled for _, function in every))
        if len(found) > 1:
            fits = ", ".join(f"{function.name} in {file}" for file, function in found)
            raise UnknownNameError(f"{name!r} is ambiguous: it fits {fits}; look in `files`")
        return found[0][1]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(name for file in self.files for name in file.functions))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<StoredReport: {len(self)} functions in {len(self.files)} files>"


def load_report(source: str | bytes | os.PathLike[str]) -> StoredReport:
    """Open what `tripcount analyze --json` or `to_json()` wrote, given as a path or as the text itself.

    The functions have `loops`, `loop(header)` and counts that evaluate, as they had when analysed.
    Anything that is not such a report, whole, raises `InputError`.
    """
    is_text = isinstance(source, bytes) or (
        isinstance(source, str) and "{" in source.lstrip("\ufeff \t\r\n")[:1]
    )
    file = "<report>" if is_text else os.fsdecode(source)
    try:
        content = source if is_text and isinstance(source, str | bytes) else Path(file).read_bytes()
        return _report(json.loads(content.removeprefix("\ufeff") if isinstance(content, str) else content))
    except OSError as error:
        raise InputError((error.strerror or "cannot be read").lower(), file) from None
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON: {error.msg}", file, error.lineno) from None
    except InputError as error:
        raise InputError(error.cause, file) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"the report is damaged: {error}", file) from None


def _report(stored: Any) -> StoredReport:
    if not isinstance(stored, dict) or stored.get("format") != "tripcount-analysis":
        raise InputError("this is not a report of `tripcount analyze --json`")
    if not 1 <= (version := _member(stored, "format_version", int)) <= FORMAT_VERSION:
        raise InputError(f"it has format version {version}, and this tripcount reads 1 to {FORMAT_VERSION}")
    given = _member(stored, "options", dict)
    options = Options(
        _optional(given, "success", int), _strings(given, "ignore_exits"), _strings(given, "assume")
    )
    return StoredReport(options, tuple(map(_file, _objects(stored, "files"))))


def _file(stored: Json) -> StoredFile:
    name, failure = _member(stored, "file", str), _optional(stored, "error", dict)
    error = None
    if failure is not None:
        error = InputError(_member(failure, "cause", str), name, _optional(failure, "line", int))
    functions = {function.name: function for function in map(_function, _objects(stored, "functions"))}
    return StoredFile(name, error, _strings(stored, "notes"), functions)


def _function(stored: Json) -> FunctionRecord:
    inputs = _objects(stored, "inputs")
    ranges = {_member(entry, "name", str): _range(entry) for entry in inputs}
    loops: dict[str | None, LoopRecord] = {}
    for entry in _objects(stored, "loops"):
        if (parent := _optional(entry, "parent", str)) is not None and parent not in loops:
            raise ValueError(f"the loop {parent!r} does not come before the loops in it")
        loop = _loop(entry, loops.get(parent), ranges)
        loops[loop.header] = loop
    at = _member(stored, "at", dict)
    return StoredFunction(
        _member(stored, "name", str),
        _member(stored, "demangled", str),
        _location(stored),
        _member(stored, "is_kernel", bool),
        tuple(loops.values()),
        tuple(_callee_loop(entry, ranges) for entry in _objects(stored, "callee_loops")),
        _pairs(_objects(stored, "unseen_calls"), "callee", "reason"),
        tuple(
            IrreducibleCycle(_strings(cycle, "entries"), _strings(cycle, "blocks"))
            for cycle in _objects(stored, "irreducible")
        ),
        _strings(stored, "doomed_blocks"),
        {found.name: found for found in map(_input, inputs)},
        _strings(stored, "assumptions"),
        {name: value if isinstance(value, float) else _member(at, name, int) for name, value in at.items()},
        _optional(stored, "error", str),
    )


def _range(stored: Json) -> tuple[Limit, Limit]:
    low, high = _optional(stored, "min", str), _optional(stored, "max", str)
    return -INFINITY if low is None else int(low), INFINITY if high is None else int(high)


def _input(stored: Json) -> Input:
    return Input(
        _member(stored, "name", str),
        _optional(stored, "ir_name", str),
        _member(stored, "is_argument", bool),
        _member(stored, "description", str),
        _member(stored, "bits", int),
        _member(stored, "is_pointer", bool),
        _member(stored, "known_at_entry", bool),
        is_float="is_float" in stored and _member(stored, "is_float", bool),
        is_array="is_array" in stored and _member(stored, "is_array", bool),
    )


def _loop(stored: Json, parent: LoopRecord | None, ranges: _Ranges) -> LoopRecord:
    shared = _optional(stored, "shared_iterations", dict)
    return LoopRecord(
        _member(stored, "header", str),
        parent,
        _member(stored, "depth", int),
        _member(stored, "index", str),
        _location(stored),
        _member(stored, "from_source", bool),
        _member(stored, "doomed", bool),
        _count(stored, "backedge_taken", ranges),
        _count(stored, "total_trips", ranges),
        _count(stored, "total_iterations", ranges),
        None if shared is None else StoredCount(shared, ranges),
        tuple(_exit(entry, ranges) for entry in _objects(stored, "exits")),
        _pairs(_objects(stored, "explanation"), "topic", "text") if "explanation" in stored else (),
        _optional(stored, "source_text", str),
        _count(stored, "late_trips", ranges) if "late_trips" in stored else None,
    )


def _exit(stored: Json, ranges: _Ranges) -> ExitRecord:
    return ExitRecord(
        _member(stored, "source", str),
        _member(stored, "target", str),
        _member(stored, "abnormal", bool),
        _optional(stored, "why", str),
        _location(stored),
        _count(stored, "backedge_taken", ranges),
    )


def _callee_loop(stored: Json, ranges: _Ranges) -> CalleeLoopRecord:
    return CalleeLoopRecord(
        _strings(stored, "callees"),
        _member(stored, "header", str),
        _location(stored),
        _count(stored, "total_trips", ranges),
        _count(stored, "total_iterations", ranges),
    )


def _count(stored: Json, key: str, ranges: _Ranges) -> Count:
    return StoredCount(_member(stored, key, dict), ranges)


def _location(stored: Json, key: str = "location") -> Location | None:
    if (place := _optional(stored, key, dict)) is None:
        return None
    file, line, column = (
        _member(place, "file", str),
        _member(place, "line", int),
        _member(place, "column", int),
    )
    return Location(file, line, column, inlined_at=_location(place, "inlined_at"))


def _member(stored: Json, key: str, kind: type[T]) -> T:
    if key not in stored:
        raise ValueError(f"{key!r} is missing")
    if not isinstance(value := stored[key], kind):
        raise ValueError(f"{key!r} should be of type {kind.__name__}, not {type(value).__name__}")
    return value


def _optional(stored: Json, key: str, kind: type[T]) -> T | None:
    return None if key in stored and stored[key] is None else _member(stored, key, kind)


def _items(stored: Json, key: str, kind: type[T]) -> tuple[T, ...]:
    return tuple(_member({key: item}, key, kind) for item in _member(stored, key, list))


def _strings(stored: Json, key: str) -> tuple[str, ...]:
    return _items(stored, key, str)


def _objects(stored: Json, key: str) -> tuple[Json, ...]:
    return _items(stored, key, dict)


def _pairs(entries: tuple[Json, ...], first: str, second: str) -> tuple[tuple[str, str], ...]:
    return tuple((_member(entry, first, str), _member(entry, second, str)) for entry in entries)
