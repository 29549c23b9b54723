"""Reads LLVM IR."""

from __future__ import annotations

import os

from tripcount.errors import InputError
from tripcount.ir import llvm
from tripcount.ir.model import Module
from tripcount.ir.modules import read_module


def read(source: object, name: str | None = None) -> Module:
    if isinstance(source, os.PathLike) or (
        isinstance(source, str) and "\n" not in source and "@" not in source
    ):
        name = name or os.fspath(source)
        try:
            with open(source, "rb") as file:
                source = file.read()
        except FileNotFoundError:
            raise InputError("no such file", name) from None
    data = source if isinstance(source, bytes) else str(source).encode()
    reply = llvm.print_bitcode(data) if data.startswith(b"BC\xc0\xde") else llvm.print_text(data)
    if reply.outcome is not llvm.Outcome.PRINTED:
        raise InputError(reply.text or reply.remarks, name)
    return read_module(reply.text, name or "<input>", None, ())
