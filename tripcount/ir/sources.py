"""This module turns whatever the caller gives as a module into either text or bitcode."""

from __future__ import annotations

import io
import json
import os
import re
import sys
import zlib
from typing import IO

from tripcount.errors import InputError
from tripcount.ir import foreign
from tripcount.ir.limits import check_size
from tripcount.ir.source_tokens import SKIPPED

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")  # bare, and in Apple's wrapper
_GZIP = b"\x1f\x8b"
_ONE_LINE_OF_IR = re.compile(
    r'\s*(?:$|;|(?:define|declare)\s.*@|module asm "'
    r"|(?:target \w+|source_filename|attributes #\d+|[@%!$]\S+)\s*=)"
)
_ODD_SPACE = re.compile(rf"{SKIPPED}|([\f\v\xa0\udca0\u2000-\u200b\u202f\u205f\u3000\ufeff])")
_RAW_BYTE = re.compile("[\udc80-\udcff]")


def path_of(source: object) -> str | None:
    """Return `source` as a path, or None if it is not one. A string is a path unless it looks like IR."""
    if isinstance(source, os.PathLike):
        return os.fsdecode(source)
    if not isinstance(source, str) or "\n" in source or "\r" in source:
        return None
    return source if os.path.exists(source) or not _ONE_LINE_OF_IR.match(source) else None


def load(source: object) -> str | bytes:
    """Return bitcode as bytes, or text as a string that does not depend on its encoding or line ends."""
    if (path := path_of(source)) is not None:
        return _from_bytes(_read_file(path))
    if isinstance(source, bytes | bytearray | memoryview):
        return _from_bytes(bytes(source))
    if isinstance(source, str):
        return _clean(source)
    if _is_a(source, "llvmlite.ir", "Module") or _is_a(source, "llvmlite.binding", "ModuleRef"):
        if getattr(source, "closed", False):
            raise InputError("the llvmlite module is closed")
        return _clean(str(source))
    raise InputError(f"expected a path, IR text, bytes or an llvmlite module, not {type(source).__name__}")


def _is_a(source: object, module: str, name: str) -> bool:
    # Whoever has such an object has imported its module.
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


def _read_file(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            check_size(os.fstat(file.fileno()).st_size)
            return _read_limited(file)
    except InputError:
        raise
    except (FileNotFoundError, ValueError):
        raise InputError("no such file") from None
    except OSError as error:
        raise InputError((error.strerror or "cannot be read").lower()) from None


def _read_limited(file: IO[bytes] | io.BufferedIOBase) -> bytes:
    data = bytearray()
    while chunk := file.read(1 << 20):
        data += chunk
        check_size(len(data))
    return bytes(data)


def _from_bytes(data: bytes) -> str | bytes:
    check_size(len(data))
    if data.startswith(_GZIP):
        data = _decompress(data)
    if data.startswith(_BITCODE):
        return data
    if advice := foreign.recognize_binary(data):
        raise InputError(advice)
    encoding = json.detect_encoding(data)  # UTF-8, -16 or -32, with or without a byte-order mark
    try:
        return _clean(data.decode(encoding, "surrogateescape"))
    except UnicodeDecodeError:
        raise InputError(f"this is not LLVM IR: it starts like {encoding.upper()} text, but is not") from None


def _decompress(data: bytes) -> bytes:
    import gzip

    try:
        return _read_limited(gzip.GzipFile(fileobj=io.BytesIO(data)))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the gzip data is damaged or cut short: {error}") from None


def _clean(text: str) -> str:
    check_size(len(text))
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if (at := text.find("\0")) >= 0:
        raise InputError("a NUL byte, which LLVM IR text never holds", line=text.count("\n", 0, at) + 1)
    if not text.isascii() or "\f" in text or "\v" in text:
        text = _ODD_SPACE.sub(lambda found: " " if found[1] else found[0], text)
        # Bytes that are not UTF-8 become escapes: the same bytes in a string, and nothing in a comment.
        text = _RAW_BYTE.sub(lambda found: f"\\{ord(found[0]) & 0xFF:02X}", text)
        text = text.encode(errors="replace").decode()
    return text
