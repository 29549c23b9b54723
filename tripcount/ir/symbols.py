"""This module reads global variables and aliases, and the properties that they share with functions."""

from __future__ import annotations

import re
from typing import Any

from tripcount.ir.instructions import Tables
from tripcount.ir.model import Alias, GlobalVariable, SymbolProperties, Type, TypeKind
from tripcount.ir.opcodes import CASTS
from tripcount.ir.tokens import END, Cursor, unquote

LINKAGES = frozenset(
    {"private", "internal", "external", "available_externally", "appending", "common", "extern_weak"}
    | {"weak", "weak_odr", "linkonce", "linkonce_odr"}
)
# With one of these, the linker may give a variable another value.
_REPLACEABLE = frozenset({"weak", "linkonce", "common", "appending"})
_FIELD_OF_WORD = {
    **dict.fromkeys(("hidden", "protected"), "visibility"),
    **dict.fromkeys(("dllimport", "dllexport"), "dll_storage"),
    **dict.fromkeys(("unnamed_addr", "local_unnamed_addr"), "unnamed_addr"),
}
_SANITIZER_FLAGS = frozenset(
    {"no_sanitize_address", "no_sanitize_hwaddress", "sanitize_address_dyninit", "sanitize_memtag"}
)

_SHORT_LINE = 400  # characters; a variable with a longer line has its initializer read on demand
_AGGREGATE_VARIABLE = re.compile(r'@(?:"[^"]*"|\S+) = [^"]*?\b(?:global|constant) (?=[\[{<%])')
_BRACKET_OR_SPACE = re.compile(r'"[^"]*"|([\[{<(])|([\]}>)])|( )')


class PropertyReader:
    """This collects the properties of the symbol `name`, which LLVM scatters over the symbol's line."""

    def __init__(self, name: str, tables: Tables) -> None:
        self._name = name
        self._tables = tables
        self._fields: dict[str, Any] = {}
        self.linkage = "external"
        self.is_declaration = False  # of a variable
        self.group = ""  # the attribute group, such as "#0"
        self.debug_reference = ""  # the node attached as !dbg

    def read(self, cursor: Cursor) -> None:
        """Read properties, and the commas between them, up to the first token that is neither."""
        while cursor.accept(",") or self._read_one(cursor):
            pass

    def _read_one(self, cursor: Cursor) -> bool:
        fields, word = self._fields, cursor.take()
        if word in LINKAGES:
            self.linkage, self.is_declaration = word, word in ("external", "extern_weak")
        elif word in _FIELD_OF_WORD:
            fields[_FIELD_OF_WORD[word]] = word
        elif word == "dso_local":
            fields[word] = True
        elif word == "thread_local":
            fields[word] = cursor.group()[0] if cursor.peek() == "(" else "generaldynamic"
        elif word == "addrspace":
            fields["address_space"] = int(cursor.group()[0])
        elif word in ("section", "partition", "code_model"):
            fields[word] = unquote(cursor.take())
        elif word == "comdat":
            fields[word] = unquote(cursor.group()[0][1:]) if cursor.peek() == "(" else self._name
        elif word in _SANITIZER_FLAGS:
            fields["sanitizer_flags"] = fields.get("sanitizer_flags", frozenset()) | {word}
        elif word[0] == "#":
            self.group = word
        elif word == "!dbg":
            self.debug_reference = cursor.take()
        elif word[0] == "!":
            attachment = (word[1:], self._tables.metadata.operand(cursor))
            fields["metadata"] = (*fields.get("metadata", ()), attachment)
        else:
            cursor.at -= 1
            return False
        return True

    def read_trailing(self, cursor: Cursor) -> None:
        """Read the properties at the end of a line. Only there is `align` the symbol's own alignment."""
        self.read(cursor)
        if cursor.accept("align"):
            self._fields["alignment"] = int(cursor.take())
            self.read(cursor)

    @property
    def is_preemptible(self) -> bool:
        """Whether the dynamic linker may put another module's definition in place of this one."""
        is_local = self.linkage in ("private", "internal") or self._fields.get("dso_local")
        return self._tables.semantic_interposition and not is_local and not self._fields.get("visibility")

    def properties(self) -> SymbolProperties:
        return SymbolProperties(**self._fields)


def read_alias(name: str, line: str, tables: Tables) -> Alias:
    """Read an alias or an ifunc from its line."""
    cursor = Cursor(line)
    found = PropertyReader(name, tables)
    cursor.at = 2
    found.read(cursor)
    is_ifunc, start = cursor.take() == "ifunc", cursor.at
    type = tables.types.read(cursor)
    if cursor.peek() == "(":
        cursor.group()
        type = Type(TypeKind.OTHER, cursor.text_since(start))
    cursor.at += 1
    # LLVM prints no type before a target that is a constant expression.
    is_expression = cursor.peek() in CASTS or cursor.peek() == "getelementptr"
    target = tables.constants.expression(cursor, None) if is_expression else tables.constants.typed(cursor)
    found.read_trailing(cursor)
    return Alias(name, type, target, found.linkage, is_ifunc, found.properties())


def read_variable(name: str, line: str, tables: Tables) -> GlobalVariable:
    """Read a global variable from its line, or from the start of that line up to the end of its type."""
    cursor = Cursor(line)
    found = PropertyReader(name, tables)
    cursor.at = 2
    found.read(cursor)
    is_loaded = cursor.accept("externally_initialized")
    is_constant = cursor.take() == "constant"
    type = tables.types.read(cursor)
    value = None if found.is_declaration or cursor.peek() == END else tables.constants.read(cursor, type)
    found.read_trailing(cursor)
    is_final = not is_loaded and found.linkage not in _REPLACEABLE and not found.is_preemptible
    return GlobalVariable(
        name=name,
        value_type=type,
        constant=is_constant,
        linkage=found.linkage,
        initializer=value if is_final else None,
        replaceable_initializer=None if is_final else value,
        externally_initialized=is_loaded,
        properties=found.properties(),
        attributes=tables.attributes.group(found.group),
    )


def read_variable_lazily(name: str, line: str, tables: Tables) -> GlobalVariable:
    """Read a global variable, but leave a long initializer until it is asked for, as most never are."""
    head = _AGGREGATE_VARIABLE.match(line) if len(line) > _SHORT_LINE else None
    if head is None:
        return read_variable(name, line, tables)
    start = read_variable(name, line[: _end_of_type(line, head.end())], tables)
    return _DeferredVariable.of(start, line, tables)


def _end_of_type(line: str, start: int) -> int:
    depth = 0
    for found in _BRACKET_OR_SPACE.finditer(line, start):
        depth += bool(found[1]) - bool(found[2])
        if found[3] and not depth:
            return found.start()
    return len(line)


class _DeferredVariable(GlobalVariable):
    """A variable whose later fields are unset. Python calls `__getattr__` when one of those is read."""

    __slots__ = ("_line", "_tables")
    _line: str
    _tables: Tables
    _DEFERRED = ("initializer", "replaceable_initializer", "properties", "attributes")

    @classmethod
    def of(cls, start: GlobalVariable, line: str, tables: Tables) -> GlobalVariable:
        variable = cls(start.name, start.value_type, start.constant, start.linkage, None)
        variable.externally_initialized = start.externally_initialized
        variable._line, variable._tables = line, tables
        for name in cls._DEFERRED:
            delattr(variable, name)
        return variable

    def __getattr__(self, name: str) -> Any:
        if name not in self._DEFERRED:
            raise AttributeError(name)
        with self._tables.lock:
            if self._line:
                whole = read_variable(self.name, self._line, self._tables)
                for deferred in self._DEFERRED:
                    setattr(self, deferred, getattr(whole, deferred))
                self._line = ""
        return object.__getattribute__(self, name)
