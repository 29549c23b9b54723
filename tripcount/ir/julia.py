"""This module knows what Julia's `@code_llvm` prints, and how Julia names values.

Unless it is given `dump_module=true`, it prints a function alone: without a data layout, and without the
declarations, attribute groups and metadata that the function refers to. LLVM's parser can make up the
declarations and drop the rest, so only what it cannot get past is rewritten here. No line moves.
"""

from __future__ import annotations

import re

PASTE_NOTE = (
    "Julia's function was completed to a module for a 64-bit target; undeclared functions are known only "
    "by their names, and nothing is assumed of missing globals, attribute groups and metadata"
)

# LLVM's default layout aligns an i64 to 4 bytes, which would move the fields of Julia's structs.
_LAYOUT = 'target datalayout = "e-i64:64" '
_FUNCTION = re.compile(r"(?:julia|japi\d|jfptr)_.*?_\d+")
_DEFINITION = re.compile(rf'^[ \t]*define [^@\n]*@"?{_FUNCTION.pattern}"?\(', re.MULTILINE)
_OF_A_MODULE = re.compile(r"^[ \t]*(?:target |source_filename|attributes #|!\S+ = )", re.MULTILINE)
# A prompt, with whatever was typed or answered up to the next IR.
_PROMPT = re.compile(r"^[ \t]*julia>.*(?:\n(?![ \t]*(?:;|define )).*)*", re.MULTILINE)
_DEBUG_RECORD = re.compile(r"^[ \t]*#dbg_\w+\(.*", re.MULTILINE)
_TYPE_IN_NAME = re.compile(r"(?<=.)::[^.\[]+")


def is_method(name: str) -> bool:
    """Say whether a function has a name that Julia gives to a compiled method."""
    return _FUNCTION.fullmatch(name) is not None


def is_paste(text: str) -> bool:
    """Say whether `text` has a function of Julia's, and none of the parts that only a whole module has."""
    return _OF_A_MODULE.search(text) is None and _DEFINITION.search(text) is not None


def without_prompts(text: str) -> str:
    """Blank the lines of `text` that belong to Julia's prompt."""
    if "julia>" not in text or _DEFINITION.search(text) is None:
        return text
    return _PROMPT.sub(lambda found: "\n" * found[0].count("\n"), text)


def completed(paste: str) -> str:
    """Return a module that lacks only declarations, attribute groups and metadata."""
    return _LAYOUT + _DEBUG_RECORD.sub("", paste)


def without_type(name: str) -> str:
    """Return a value's name without the type that Julia puts in it: "v::Array.size" is "v.size"."""
    return _TYPE_IN_NAME.sub("", name)
