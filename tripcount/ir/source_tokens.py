"""This module splits IR into tokens as people and other versions of LLVM write it.

Such text may have any spacing, may have comments, and may be invalid. What LLVM 22 prints is for `tokens`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from tripcount.ir.opcodes import FLAGS, OPCODES, TAIL_MARKERS
from tripcount.ir.tokens import CLOSING, END, OPENING

COMMENT = r";[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
# Put first in a pattern, this keeps the rest of it from matching inside strings and comments.
SKIPPED = rf'"[^"]*"?|{COMMENT}'
WORD_START = r"(?<![-\w.$%@!#])"
WORD_END = r"(?![-\w.$:])"
TOKEN = re.compile(rf'{COMMENT}|((?:[%@!$]?"[^"]*"?|[%@!#]?[-+\w.$\\]+):?|\S)')
_DEFINE = re.compile(rf"{SKIPPED}|{WORD_START}(define){WORD_END}")

PREDICATES = frozenset(
    {"eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"}
    | {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "une", "uno", "true"}
)


def tokenize(text: str) -> list[str]:
    """Return the tokens, followed by END. A label keeps its colon."""
    return [*filter(None, TOKEN.findall(text)), END]


def after_group(tokens: Sequence[str], at: int) -> int:
    """Return the index after the bracket that opens at `at`, or after the one token there. END stops it."""
    depth = 0
    while tokens[at] != END:
        depth += (tokens[at] in OPENING) - (tokens[at] in CLOSING)
        at += 1
        if depth <= 0:
            break
    return at


def after_type(tokens: Sequence[str], at: int) -> int:
    """Return the index after the type that starts at `at`, which may be a typed pointer."""
    at = after_group(tokens, at)
    while tokens[at] in ("*", "(", "addrspace"):
        at = after_group(tokens, at)
    return at


def items(tokens: Sequence[str], at: int) -> list[range]:
    """Return the index ranges of the comma-separated items in the bracket that opens at `at`."""
    found = []
    start = at = at + 1
    while tokens[at] != END and tokens[at] not in CLOSING:
        if tokens[at] == ",":
            found.append(range(start, at))
            start = at + 1
        at = after_group(tokens, at)
    return [*found, range(start, at)] if at > start else found


def expression_bracket(tokens: Sequence[str], at: int) -> int | None:
    """Return the index of the "(" if the opcode at `at` starts a constant expression, and otherwise None."""
    at += 1
    while tokens[at] in FLAGS or tokens[at] in PREDICATES:
        at += 1
    if tokens[at] == "inrange":
        at = after_group(tokens, at + 1)
    return at if tokens[at] == "(" else None


def is_opcode_at(tokens: Sequence[str], at: int) -> bool:
    """Say whether a token that is in no bracket is the opcode of an instruction."""
    if tokens[at] not in OPCODES or tokens[at - 1] in ("atomicrmw", "volatile"):
        return False
    return expression_bracket(tokens, at) is None


def starts_body(tokens: Sequence[str], at: int) -> bool:
    """Say whether the token at `at` opens a function's body, rather than a struct."""
    if tokens[at] != "{":
        return False
    token = tokens[at + 1]
    is_instruction = token in OPCODES or token in TAIL_MARKERS or tokens[at + 2] == "="
    return is_instruction or token[-1] == ":" or token[0] == "#"


def definition_starts(text: str, how_many: int) -> list[int]:
    """Return the offset of each `define` in valid text, which has `how_many` of them."""
    starts = [found.start() for found in re.finditer("\ndefine ", "\n" + text)]
    if len(starts) != how_many or "/*" in text:
        starts = [found.start() for found in _DEFINE.finditer(text) if found[1]]
    return starts
