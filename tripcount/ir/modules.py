"""This module indexes LLVM's text of a module, so that each part is parsed only when it is asked for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Generic, TypeVar

from tripcount.ir.attributes import AttributeTable
from tripcount.ir.debug_info import DebugInfo
from tripcount.ir.function_texts import FunctionTexts
from tripcount.ir.functions import read_function
from tripcount.ir.instructions import Tables
from tripcount.ir.layout import DataLayout
from tripcount.ir.metadata import MetadataTable
from tripcount.ir.model import Function, Metadata, Module
from tripcount.ir.named_types import NamedTypes
from tripcount.ir.numbering import UserNumbers
from tripcount.ir.operands import Constants
from tripcount.ir.symbols import read_alias, read_variable_lazily
from tripcount.ir.tokens import NAME, Cursor, quoted_names, unquote
from tripcount.ir.type_table import TypeTable

_Place = TypeVar("_Place")
_Part = TypeVar("_Part")

_SETTING = re.compile(r'\n(target datalayout|target triple|source_filename) = ("[^"]*")')
_ASSEMBLY = re.compile(r'\nmodule asm ("[^"]*")')
_COMDAT = re.compile(rf"\n\$({NAME}) = comdat (\w+)")
_GLOBAL = re.compile(rf'\n(@{NAME}) = [^"\n]*?\b(global|constant|alias|ifunc) ')
_FUNCTION = re.compile(rf'\n(define|declare) (?:[^@"\n]++|"[^"]*")*+(@{NAME})')
_GROUP = re.compile(r"\nattributes (#\d+) = \{ (.*) \}")
_INTERPOSITION = re.compile(r'!"SemanticInterposition", i32 [1-9]')
_NAMED_METADATA = re.compile(r"\n!([^\d\s]\S*) = (!\{.*\})")


class _OnDemand(Mapping[str, _Part], Generic[_Place, _Part]):
    """A mapping that calls `read` with a name and its entry in `places` the first time it is looked up."""

    def __init__(
        self, places: Mapping[str, _Place], read: Callable[[str, _Place], _Part], tables: Tables
    ) -> None:
        self._places = places
        self._read = read
        self._lock = tables.lock
        self._parts: dict[str, _Part] = {}

    def __getitem__(self, name: str) -> _Part:
        if name not in self._parts:
            with self._lock:
                if name not in self._parts:
                    self._parts[name] = self._read(name, self._places[name])
        return self._parts[name]

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def read_module(printed: str, file: str, written: str | None, notes: tuple[str, ...]) -> Module:
    """Make a Module of `printed`, which must be a verified module exactly as LLVM 22 prints it.

    `written` is the user's text that LLVM parsed, if there was one. Numbered values keep its numbers.
    """
    text = "\n" + printed
    # LLVM prints settings, types and comdats; then globals; then functions; then attributes and metadata.
    functions = list(_FUNCTION.finditer(text))
    others = list(_GLOBAL.finditer(text, 0, functions[0].start() if functions else len(text)))
    head = text[: (others or functions)[0].start()] if others or functions else text
    tail = functions[-1].start() if functions else 0
    tail_end = nodes if (nodes := text.find("\n!0 = ", tail)) >= 0 else len(text)

    numbers = UserNumbers(written, sum(found[1] == "define" for found in functions))
    names = _global_names([found[1] for found in others] + [found[2] for found in functions], numbers)
    starts = {names[found[2]]: found.start() + 1 for found in functions}
    defined = tuple(names[found[2]] for found in functions if found[1] == "define")
    texts = FunctionTexts(text, starts, defined, numbers)

    settings = {key: unquote(value) for key, value in _SETTING.findall(head)}
    layout = DataLayout(settings.get("target datalayout", ""))
    named_types = NamedTypes(head)
    named_types.check_depth()
    types = TypeTable(layout, named_types)
    constants = Constants(types, names, texts)
    metadata = MetadataTable(text, constants)
    groups = dict(_GROUP.findall(text, tail, tail_end))
    attributes = AttributeTable(groups)
    interposes = _INTERPOSITION.search(text, tail_end) is not None
    tables = Tables(types, constants, attributes, metadata, DebugInfo(metadata), interposes)

    def line(start: int) -> str:
        return text[start : text.index("\n", start)]

    def starts_of(*kinds: str) -> dict[str, int]:
        return {names[found[1]]: found.start() + 1 for found in others if found[2] in kinds}

    def function(name: str, _: int) -> Function:
        return read_function(name, texts.of(name), tables)

    def listed_nodes(_: str, operands: str) -> tuple[Metadata, ...]:
        return tuple(node for node in metadata.node(operands).operands if isinstance(node, Metadata))

    return Module(
        file=file,
        layout=layout,
        triple=settings.get("target triple", ""),
        functions=_OnDemand(starts, function, tables),
        defined=defined,
        variables=_OnDemand(
            starts_of("global", "constant"),
            lambda name, start: read_variable_lazily(name, line(start), tables),
            tables,
        ),
        text=printed,
        notes=notes,
        aliases=_OnDemand(
            starts_of("alias", "ifunc"), lambda name, start: read_alias(name, line(start), tables), tables
        ),
        types=_OnDemand(named_types.bodies, lambda name, _: types.read(Cursor(name)), tables),
        comdats={unquote(name): selection for name, selection in _COMDAT.findall(head)},
        named_metadata=_OnDemand(dict(_NAMED_METADATA.findall(text, tail, tail_end)), listed_nodes, tables),
        assembly=tuple(map(unquote, _ASSEMBLY.findall(head))),
        source_filename=settings.get("source_filename", ""),
        null_is_valid=any("null_pointer_is_valid" in group for group in groups.values()),
    )


def _global_names(spellings: list[str], numbers: UserNumbers) -> dict[str, str]:
    """Map each global's spelling in LLVM's text, with its "@", to its name in the model."""
    names = {spelling: spelling[1:] for spelling in spellings if spelling[1] != '"'}
    names |= numbers.of_globals([spelling for spelling in names if spelling[1].isdigit()])
    quoted = quoted_names([spelling[1:] for spelling in spellings if spelling[1] == '"'], set(names.values()))
    return names | {f"@{spelling}": name for spelling, name in quoted.items()}
