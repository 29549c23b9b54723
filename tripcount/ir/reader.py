"""This module reads LLVM IR, in any form that a user may have it, into the model.

`sources` decodes the input, and `llvm` has LLVM verify and print it. If LLVM refuses the text, `dialects`
rewrites it for a second try. `modules` then parses LLVM's print, which is known to be valid and regular.
`julia` completes a function that was pasted from Julia's prompt.
"""

from __future__ import annotations

from tripcount.errors import InputError
from tripcount.ir import diagnostics, dialects, foreign, julia, llvm, sources
from tripcount.ir.limits import check_nesting, check_size
from tripcount.ir.llvm import Outcome, Reply
from tripcount.ir.model import Module
from tripcount.ir.modules import read_module
from tripcount.ir.named_types import NamedTypes


def read(source: object, name: str | None = None) -> Module:
    """Return the module in `source`, which is left as it is.

    `source` is a path, IR text, bytes (bitcode or text, either perhaps gzipped), or an llvmlite
    module of either layer. `name` is the file name for messages. Anything wrong with the input
    raises InputError here, and not later when a function is asked for.
    """
    file = name or sources.path_of(source) or "<input>"
    try:
        content = sources.load(source)
        return _read_bitcode(content, file) if isinstance(content, bytes) else _read_text(content, file)
    except InputError as error:
        raise InputError(error.cause, file, error.line) from None


def _read_bitcode(bitcode: bytes, file: str) -> Module:
    return _module(llvm.print_bitcode(bitcode), file, None, ())


def _read_text(text: str, file: str) -> Module:
    text = julia.without_prompts(text)
    if is_paste := julia.is_paste(text):
        text = julia.completed(text)
    data = text.encode()
    check_nesting(data)
    NamedTypes(text).check_depth()
    reply = llvm.print_text(data, is_paste)
    notes: tuple[str, ...] = ()
    if reply.outcome is not Outcome.PRINTED:
        if reply.outcome is Outcome.UNPARSED and (advice := foreign.recognize_text(text)):
            raise InputError(advice)
        text, notes = dialects.modernize(text)
        if notes:
            reply = llvm.print_text(text.encode(), is_paste)
    if dialects.has_typed_pointers(text):
        notes = (dialects.TYPED_POINTERS_NOTE, *notes)
    return _module(reply, file, text, (julia.PASTE_NOTE, *notes) if is_paste else notes)


def _module(reply: Reply, file: str, text: str | None, notes: tuple[str, ...]) -> Module:
    if reply.outcome is not Outcome.PRINTED:
        raise diagnostics.error_for(reply, text)
    check_size(len(reply.text))
    check_nesting(reply.text.encode(), is_users=False)
    if "warning: ignoring" in reply.stderr and "debug info" in reply.stderr:
        notes += ("the debug info is invalid or has no version flag, and was left out",)
    module = read_module(reply.text, file, text, notes)
    if not module.layout.text and module.triple.partition("-")[0] not in ("", "unknown"):
        raise InputError(f"the target {module.triple} is not known here, so add a `target datalayout` line")
    return module
