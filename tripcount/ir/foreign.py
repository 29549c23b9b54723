"""This module recognises files that are not LLVM IR, and says how to get IR from them."""

from __future__ import annotations

import re

_FROM_SOURCE = "compile its source with 'clang -S -emit-llvm' or 'rustc --emit=llvm-ir'"
_BINARY = (
    (
        (
            b"\x7fELF",
            b"\xcf\xfa\xed\xfe",
            b"\xce\xfa\xed\xfe",
            b"\xca\xfe\xba\xbe",
            b"MZ",
            b"\x64\x86",
            b"\0asm",
        ),
        "an object file or an executable",
        _FROM_SOURCE,
    ),
    ((b"!<arch>\n",), "a library archive", _FROM_SOURCE),
    (
        (b"ML\xefR",),
        "MLIR bytecode",
        "lower it to the llvm dialect, then run 'mlir-translate --mlir-to-llvmir'",
    ),
    (
        (b"PK\x03\x04", b"\xfd7zXZ", b"BZh", b"\x28\xb5\x2f\xfd", b"\x1f\x8b"),
        "a compressed archive",
        "unpack it first (one layer of gzip is read as it is)",
    ),
)
_IR = r"^[ \t]*(?:define |declare |target (?:triple|datalayout)|source_filename|; ModuleID|@\S+ = )"
_TEXT = (
    (r"\x1b\[[0-9;]*m", "terminal output with colour codes", "save it again with colour turned off"),
    (r"^```", "Markdown", "keep only what is between the ``` lines"),
    (r"\A\s*(?i:<!doctype|<html)", "a web page", "save the raw file"),
    (_IR, "", ""),
    (
        r"^[ \t]*(?:module\b.*\{|(?:func\.func|llvm\.func|gpu\.module)\b|\"builtin\.module\")",
        "MLIR",
        "lower it to the llvm dialect, then run 'mlir-translate --mlir-to-llvmir'",
    ),
    (r"^HloModule ", "XLA's HLO", "use the .ll files that XLA_FLAGS=--xla_dump_to=DIR writes beside it"),
    (r"^[ \t]*(?:pub )?(?:unsafe )?fn \w+|^use \w+::", "Rust source", "run 'rustc --emit=llvm-ir' on it"),
    (
        r"^(?:def \w+\(|import \w|from [\w.]+ import )",
        "Python source",
        "name a Numba kernel in it, as in 'module.py:kernel'",
    ),
    (
        r"(?i:^[ \t]*(?:subroutine|program|end (?:function|module)|implicit none)\b)",
        "Fortran source",
        "run 'flang -S -emit-llvm' on it",
    ),
    (r"^[ \t]*\.(?:text|file|section|globl|version)\b", "assembly", _FROM_SOURCE),
    (
        r"^[ \t]*(?:#[ \t]*(?:include|define|pragma)\b"
        r"|(?:int|void|double|float|long|static|template|extern)\b.*[(<])",
        "C or C++ source",
        "run 'clang -S -emit-llvm' on it",
    ),
)


def _advice(what: str, how: str) -> str:
    return f"this looks like {what}, not LLVM IR; {how}"


def recognize_binary(data: bytes) -> str | None:
    return next((_advice(what, how) for magic, what, how in _BINARY if data.startswith(magic)), None)


def recognize_text(text: str) -> str | None:
    """Return advice for text that LLVM could not parse, or None if it looks like IR or like nothing known."""
    for pattern, what, how in _TEXT:
        if re.search(pattern, text[: 1 << 16], re.MULTILINE):
            return _advice(what, how) if what else None
    return None
