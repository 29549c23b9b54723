"""This module turns LLVM's diagnostics for bad input into an InputError with a cause and a line."""

from __future__ import annotations

import re

from tripcount.errors import InputError
from tripcount.ir.llvm import Outcome, Reply

_PARSE_ERROR = re.compile(r"<string>:(\d+):(\d+): error: (.*)")
_ATTACHMENTS = re.compile(r"(?:, align \d+|, ![\w.]+ !\d+| #\d+)*\s*(?:;.*)?$")
_WIDTH = 160


def error_for(reply: Reply, text: str | None) -> InputError:
    """Return the error for a failed `reply`. `text` is what LLVM was given, or None for bitcode."""
    if reply.outcome is Outcome.UNVERIFIED:
        return _invalid(reply.text, text)
    if reply.outcome is Outcome.DIED and "Broken module found" in reply.stderr:
        return _invalid(reply.stderr.partition("LLVM ERROR")[0], text)
    if reply.outcome is Outcome.DIED:
        said = "it took too long" if "Timeout (" in reply.stderr else reply.stderr.partition("\n")[0]
        guess = "the bitcode is corrupt" if text is None else "the IR is malformed, or too deep or too large"
        return InputError(f"LLVM gave up on this input: {guess}" + (f" ({_shown(said)})" if said else ""))
    if text is not None and (found := _PARSE_ERROR.search(reply.text)):
        return _unparsed(found[3], text, int(found[1]), int(found[2]))
    detail = _shown(reply.text.partition("\n")[2] or reply.text)
    if text is None:
        return InputError(f"the bitcode is corrupt, cut short, or from a newer LLVM: {detail}")
    return InputError(detail)


def _shown(text: str) -> str:
    """Shorten a piece of the input, and replace the characters that are not safe to print."""
    text = " ".join(text[: 4 * _WIDTH].split())
    text = text if len(text) <= _WIDTH else text[:_WIDTH] + "..."
    return "".join(character if character.isprintable() else "?" for character in text)


def _unparsed(message: str, text: str, line: int, column: int) -> InputError:
    *_, source, later = [*text.split("\n", line), ""][: line + 1]
    rest = source.encode()[max(column - 1, 0) :].decode(errors="replace")
    if not rest.strip() and not later.strip():
        last = text.rstrip().count("\n") + 1
        return InputError(f"the text ends too soon: {_shown(message)}", line=last)
    return InputError(f"{_shown(message)}, at '{_shown(rest[:60])}'", line=line)


def _invalid(report: str, text: str | None) -> InputError:
    """Convert the verifier's `report`, which has a sentence and the values that it is about, but no line."""
    message, *rest = report.strip().split("\n")
    subjects = []
    for line in rest[:3]:
        if not line.startswith((" ", "ptr ", "label ", "!")):
            break
        subjects.append(line.strip())
    cause = f"invalid IR: {_shown(message).rstrip('!.')}"
    if subjects:
        cause += ": " + "; ".join(map(_shown, subjects))
    return InputError(cause, line=None if text is None else _line_of(subjects, text))


def _line_of(subjects: list[str], text: str) -> int | None:
    """Find the line of one of the values that the verifier printed, if `text` has it exactly once.

    The verifier prints a use after its definition, so the last of the `subjects` is tried first.
    """
    for subject in reversed(subjects):
        if subject.startswith("ptr @"):
            pattern = (
                rf"^[ \t]*(?:(?:define|declare) .*{re.escape(subject[4:])}\(|{re.escape(subject[4:])} =)"
            )
        elif subject.startswith("label %"):
            pattern = rf"^[ \t]*{re.escape(subject[7:])}:"
        else:
            words = _ATTACHMENTS.sub("", subject[: 4 * _WIDTH]).split()
            pattern = r"^[ \t]*" + r"[ \t]+".join(map(re.escape, words)) + r"(?![\w.])"
        places = [found.start() for found in re.finditer(pattern, text, re.MULTILINE)]
        if len(places) == 1:
            return text.count("\n", 0, places[0]) + 1
    return None
