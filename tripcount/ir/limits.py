"""This module sets the limits beyond which the reader refuses input as too large or too deeply nested."""

from __future__ import annotations

import re
from itertools import accumulate

from tripcount.errors import InputError

MAX_BYTES = 256 << 20  # of a file, after decompression, and of the text that bitcode stands for
MAX_NESTING = 128  # of brackets
MAX_TYPE_DEPTH = 256  # of a named type, through the named types that it holds

_STEP = dict.fromkeys(b"([{<", 1) | dict.fromkeys(b")]}>", -1) | {ord("\n"): 0}
_IRRELEVANT = bytes(set(range(256)) - set(_STEP) - set(b'";'))
_STRING_OR_COMMENT = re.compile(rb'"[^"\n]*"?|;.*')


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"the input is larger than the limit of {MAX_BYTES >> 20} MiB")


def check_nesting(text: bytes, *, is_users: bool = True) -> None:
    """Refuse brackets that nest too deeply. The error has a line only if the text is the user's own."""
    outline = _STRING_OR_COMMENT.sub(b"", text.translate(None, _IRRELEVANT))
    if max(accumulate(map(_STEP.__getitem__, outline.replace(b"\n", b""))), default=0) <= MAX_NESTING:
        return
    depths = enumerate(accumulate(map(_STEP.__getitem__, outline)))
    line = outline.count(b"\n", 0, next(at for at, depth in depths if depth > MAX_NESTING)) + 1
    cause = f"brackets are nested deeper than the limit of {MAX_NESTING}"
    raise InputError(cause, line=line if is_users else None)
