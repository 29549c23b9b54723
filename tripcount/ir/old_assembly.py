"""This module updates calls to inline assembly that LLVM 14 or older wrote."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from tripcount.ir.source_tokens import TOKEN, after_group, after_type, items, tokenize
from tripcount.ir.tokens import END

_CALL = re.compile(r'^((?:[^"\n;]|(?<=%)"[^"\n]*")*+"[^"\n]*", )"([^"\n]*)"(\(.*)', re.MULTILINE)


@dataclass(slots=True)
class _Call:
    head: str  # the line up to the constraints
    constraints: list[str]
    arguments: dict[int, str]  # by the place of their constraints


def add_element_types(text: str) -> str:
    """Give each indirect operand an `elementtype`. LLVM 13 took that type from the typed pointer."""
    return _rewrite_calls(text, _add_element_types)


def name_goto_labels(text: str) -> str:
    """Give the labels of `asm goto` the constraint "!i". LLVM 14 passed them as `blockaddress` arguments."""
    return _rewrite_calls(text, _name_goto_labels)


def _add_element_types(call: _Call) -> None:
    for place, argument in call.arguments.items():
        tokens = tokenize(argument)
        star = after_type(tokens, 0) - 1
        if "*" in call.constraints[place] and tokens[star] == "*" and "elementtype" not in tokens:
            pointee = tokens[: star - 4] if tokens[star - 4 : star - 3] == ["addrspace"] else tokens[:star]
            words = [*tokens[: star + 1], "elementtype(", *pointee, ")", *tokens[star + 1 : -1]]
            call.arguments[place] = " ".join(words)


def _name_goto_labels(call: _Call) -> None:
    # A signature that is written out would no longer fit, and LLVM then names the line.
    if "callbr" in call.head.split() and not any("!" in constraint for constraint in call.constraints):
        for place, argument in list(call.arguments.items()):
            if " blockaddress(" in argument:
                call.constraints[place] = "!i"
                del call.arguments[place]


def _rewrite_calls(text: str, change: Callable[[_Call], None]) -> str:
    def rewrite(found: re.Match[str]) -> str:
        if " asm " not in found[1]:
            return found[0]
        rest, constraints = found[3], found[2].split(",")
        matches = [match for match in TOKEN.finditer(rest) if match[1]]
        tokens = [*(match[1] for match in matches), END]
        passed = [at for at, c in enumerate(constraints) if c and ("*" in c or c[0] not in "=~!")]
        given = [rest[matches[a.start].start() : matches[a.stop - 1].end()] for a in items(tokens, 0) if a]
        if len(passed) != len(given):
            return found[0]
        call = _Call(found[1], constraints, dict(zip(passed, given, strict=True)))
        change(call)
        if list(call.arguments.values()) == given:
            return found[0]
        tail = rest[matches[after_group(tokens, 0) - 1].end() :]
        return f'{call.head}"{",".join(call.constraints)}"({", ".join(call.arguments.values())}){tail}'

    return _CALL.sub(rewrite, text) if " asm " in text else text
