"""This module rewrites the syntax of other LLVM versions into that of LLVM 22.

No rewrite changes what the IR means, and none adds or removes a line break, so that LLVM's
diagnostics for the result carry the user's line numbers.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from tripcount.ir.dropped_expressions import expand_expressions
from tripcount.ir.floats import LITERAL, literal_for
from tripcount.ir.old_assembly import add_element_types, name_goto_labels
from tripcount.ir.source_tokens import SKIPPED, WORD_END, WORD_START
from tripcount.ir.types import FLOAT_BITS

TYPED_POINTERS_NOTE = "typed pointers (LLVM 16 and older) were read as ptr"

_LIKELY_STAR = re.compile(r"\*[ ,)*]")
_STAR = re.compile(rf"{SKIPPED}|(\*)")
_FLOAT = re.compile(rf"{SKIPPED}|{WORD_START}(?:({'|'.join(FLOAT_BITS)})|({LITERAL})){WORD_END}")


def has_typed_pointers(text: str) -> bool:
    """Say whether `text` has types such as `i32*`. They need no rewrite, as LLVM reads them as `ptr`."""
    # Telling code from strings and comments is slow, so it is done only on the lines that need it.
    if "/*" in text:  # such a comment may span lines
        return bool(_LIKELY_STAR.search(text)) and any(found[1] for found in _STAR.finditer(text))
    end = 0
    while star := _LIKELY_STAR.search(text, end):
        start, end = text.rfind("\n", 0, star.start()) + 1, text.find("\n", star.start())
        end = len(text) if end < 0 else end
        if any(found[1] for found in _STAR.finditer(text, start, end)):
            return True
    return False


def modernize(text: str) -> tuple[str, tuple[str, ...]]:
    """Return the text in LLVM 22's syntax, and a note for each kind of change that was made."""
    notes = []
    for rewrite, note in _REWRITES:
        if (rewritten := rewrite(text)) != text:
            text = rewritten
            notes.append(note)
    return text, tuple(notes)


def _words(hint: str, pattern: str, replacement: str) -> Callable[[str], str]:
    """Make a function that replaces `pattern` outside strings and comments. It skips text without `hint`."""
    search = re.compile(rf"{SKIPPED}|{WORD_START}(?P<words>{pattern})")

    def rewrite(text: str) -> str:
        if hint not in text:
            return text
        return search.sub(lambda found: found.expand(replacement) if found["words"] else found[0], text)

    return rewrite


def _respell_floats(text: str) -> str:
    # A literal's type is the last floating-point type before it, in every construct that can hold one.
    type = "double"

    def respell(found: re.Match[str]) -> str:
        nonlocal type
        type = found[1] or type
        return (found[2] and literal_for(type, found[2])) or found[0]

    return _FLOAT.sub(respell, text)


_REWRITES: tuple[tuple[Callable[[str], str], str], ...] = (
    (_respell_floats, "floating-point literals of a newer LLVM were respelled as their bits"),
    (
        _words(
            "target_mem:",
            r"target_mem: *(?P<access>\w+)",
            r"target_mem0: \g<access>, target_mem1: \g<access>",
        ),
        "target_mem in memory attributes of a newer LLVM was written out as target_mem0 and target_mem1",
    ),
    (
        _words("inrange ", r"inrange (?= *i\d)", ""),
        "inrange on getelementptr indices (LLVM 18 and older) was left out",
    ),
    (
        _words("x86_mmx", rf"x86_mmx{WORD_END}", "<1 x i64>"),
        "x86_mmx (LLVM 19 and older) was read as <1 x i64>",
    ),
    (name_goto_labels, "the labels of asm goto (LLVM 14 and older) were given label constraints"),
    (
        add_element_types,
        "indirect operands of inline assembly (LLVM 13 and older) were given an elementtype",
    ),
    (expand_expressions, "constant expressions that LLVM has dropped were read as instructions"),
)
