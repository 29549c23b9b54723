"""This module gives readable names to C++, Rust and Numba symbols."""

from __future__ import annotations

import re

_MANGLED = re.compile(r"_{1,2}[ZR]|\?")
# Numba ends a name with ABI tags, of which the first is a version: 6kernelB2v1B38c8tJ...
_NUMBA = re.compile(r"(cfunc\.)?_ZN?(\d.*?)B\d+v\d+[BE\d]")
_NUMBA_PART = re.compile(r"[1-9][0-9]{0,5}")
_NUMBA_LOCALS = "_3clocals_3e"
# Numba writes any other byte as _xx. Only what a name is unlikely to hold as it stands is read back.
_NUMBA_ESCAPES = re.compile(
    r"_3c(?=[a-z]+_3e)|_3e$|_[cd][0-9a-f]_[89ab][0-9a-f]|_e[0-9a-f](?:_[89ab][0-9a-f]){2}"
)
_ABI_TAG = re.compile(r"\[abi:\w*\]")
_PIECE = re.compile(r"operator ?(?:<=>|<<=?|>>=?|->\*?|[<>]=?)|->|[<>]|::|\w+|.", re.DOTALL)


def demangle(name: str) -> str:
    """Return the qualified name without parameters or template arguments, or `name` if it is not mangled."""
    return _spellings(name)[0]


def aliases(name: str) -> tuple[str, ...]:
    """Return every name that a user may give this function: "a::b::f", "b::f", "f", "a::b::f(int)", ...

    The first is `name` itself. Several functions may share the others.
    """
    return tuple(dict.fromkeys((name, *_spellings(name))))


def _spellings(name: str) -> tuple[str, ...]:
    if parts := _numba_parts(name):
        # A wrapper is not what someone who names the kernel means.
        return (".".join(parts),) if parts[0] in ("cpython", "cfunc") else _endings(parts, ".")
    if not _MANGLED.match(name):
        return (name,)
    import demangle as library

    try:
        signature = library.signature(name, language=("rust", "itanium", "msvc"))
    except (library.DemanglingError, RecursionError):
        return (name,)
    qualified = _ABI_TAG.sub("", signature.qualified_name)
    return (*_endings(_short_path(qualified), "::"), qualified, signature.demangled)


def _endings(parts: list[str], separator: str) -> tuple[str, ...]:
    return tuple(separator.join(parts[start:]) for start in range(len(parts)))


def _numba_parts(name: str) -> list[str]:
    """Return the parts of the dotted Python name, or an empty list if this is not a Numba symbol."""
    found = _NUMBA.match(name)
    if found is None:
        return []
    parts, text, at = ["cfunc"] if found[1] else [], found[2], 0
    while length := _NUMBA_PART.match(text, at):
        at = length.end() + int(length[0])
        parts.append(text[length.end() : at])
    if at != len(text):
        return []
    return [_NUMBA_ESCAPES.sub(_unescape, part) for part in parts if part != _NUMBA_LOCALS]


def _unescape(found: re.Match[str]) -> str:
    return bytes.fromhex(found[0].replace("_", "")).decode(errors="replace")


def _short_path(qualified: str) -> list[str]:
    """Split a qualified name at "::", without template arguments. Rust's `<T as Trait>::f` gives T and f."""
    parts, previous = [""], ""
    hidden: list[bool] = []  # for each open angle bracket, whether what it holds is left out
    for piece in _PIECE.findall(qualified):
        if piece == "<":
            hidden.append(previous not in ("", "<"))
        elif piece == ">" and hidden:
            hidden.pop()
        elif piece == "as" and previous == " " and hidden:
            hidden[-1] = True
        elif any(hidden):
            pass
        elif piece == "::":
            parts.append("")
        else:
            parts[-1] += piece
        previous = piece
    return [part.strip() for part in parts if part.strip()] or [qualified]
