"""Indexes LLVM's text of a module, so that each part is read only when it is asked for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Generic, TypeVar

from tripcount.ir.attributes import AttributeTable
from tripcount.ir.debug_info import DebugInfo
from tripcount.ir.functions import LINKAGES, read_function
from tripcount.ir.instructions import Tables
from tripcount.ir.layout import DataLayout
from tripcount.ir.metadata import MetadataTable
from tripcount.ir.model import Function, GlobalVariable, Module
from tripcount.ir.named_types import NamedTypes
from tripcount.ir.numbering import UserNumbers
from tripcount.ir.operands import Constants
from tripcount.ir.tokens import NAME, Cursor, quoted_names, unquote
from tripcount.ir.type_table import TypeTable

_Part = TypeVar("_Part")

_TARGET = re.compile(r'\ntarget (datalayout|triple) = ("[^"]*")')
_GLOBAL = re.compile(rf'\n(@{NAME}) = [^"\n]*?\b(global|constant|alias|ifunc) ')
_FUNCTION = re.compile(rf'\n(define|declare) (?:[^@"\n]++|"[^"]*")*+(@{NAME})')
_GROUP = re.compile(r"\nattributes (#\d+) = \{ (.*) \}")

# With these, the linker or the loader may give the variable another value.
_REPLACEABLE = frozenset(
    {"external", "extern_weak", "weak", "linkonce", "common", "appending", "externally_initialized"}
)


class _OnDemand(Mapping[str, _Part], Generic[_Part]):
    def __init__(self, places: Mapping[str, int], read: Callable[[str, int], _Part]) -> None:
        self._places = places
        self._read = read
        self._parts: dict[str, _Part] = {}

    def __getitem__(self, name: str) -> _Part:
        if name not in self._parts:
            self._parts.setdefault(name, self._read(name, self._places[name]))
        return self._parts[name]

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def read_module(printed: str, file: str, written: str | None, notes: tuple[str, ...]) -> Module:
    """`printed` is LLVM's text of a verified module, and `written` the text it was parsed from, if any."""
    text = "\n" + printed
    functions = list(_FUNCTION.finditer(text))
    preamble = text[: functions[0].start()] if functions else text
    others = list(_GLOBAL.finditer(preamble))
    target = {key: unquote(value) for key, value in _TARGET.findall(preamble)}
    layout = DataLayout(target.get("datalayout", ""))
    numbers = UserNumbers(written, sum(found[1] == "define" for found in functions))
    names = _global_names([found[1] for found in others] + [found[2] for found in functions], numbers)
    named_types = NamedTypes(preamble)
    named_types.check_depth()
    types = TypeTable(layout, named_types)
    constants = Constants(types, names)
    metadata = MetadataTable(text, constants)
    groups = dict(_GROUP.findall(text, functions[-1].start() if functions else 0))
    tables = Tables(types, constants, AttributeTable(groups), metadata, DebugInfo(metadata))
    defined = [names[found[2]] for found in functions if found[1] == "define"]
    parts = _Parts(text, tables, numbers, {name: position for position, name in enumerate(defined)})
    variables = [found for found in others if found[2] in ("global", "constant")]
    return Module(
        file=file,
        layout=layout,
        triple=target.get("triple", ""),
        functions=_OnDemand({names[found[2]]: found.start() + 1 for found in functions}, parts.function),
        defined=tuple(defined),
        variables=_OnDemand({names[found[1]]: found.start() + 1 for found in variables}, parts.variable),
        text=printed,
        notes=notes,
    )


def _global_names(spellings: list[str], numbers: UserNumbers) -> dict[str, str]:
    names = {spelling: spelling[1:] for spelling in spellings if spelling[1] != '"'}
    names |= numbers.of_globals([spelling for spelling in names if spelling[1].isdigit()])
    quoted = quoted_names([spelling[1:] for spelling in spellings if spelling[1] == '"'], set(names.values()))
    return names | {f"@{spelling}": name for spelling, name in quoted.items()}


class _Parts:
    """Reads a function or a variable from where its line starts."""

    def __init__(self, text: str, tables: Tables, numbers: UserNumbers, defined: Mapping[str, int]) -> None:
        self._text = text
        self._tables = tables
        self._numbers = numbers
        self._defined = defined

    def function(self, name: str, start: int) -> Function:
        has_body = name in self._defined
        text = self._text[start : self._text.index("\n}\n" if has_body else "\n", start)]
        renumbered = self._numbers.of_function(self._defined[name], text) if has_body else {}
        return read_function(name, text, self._tables, renumbered)

    def variable(self, name: str, start: int) -> GlobalVariable:
        cursor = Cursor(self._text[start : self._text.index("\n", start)])
        words = set()
        while (word := cursor.take()) not in ("global", "constant"):
            words.add(word)
        type = self._tables.types.read(cursor)
        initializer = None if words & _REPLACEABLE else self._tables.constants.read(cursor, type)
        return GlobalVariable(
            name, type, word == "constant", min(words & LINKAGES, default="external"), initializer
        )
