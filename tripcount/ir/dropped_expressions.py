"""This module turns the constant expressions that LLVM no longer has into instructions. For example,

    store i32 zext (i1 icmp eq (ptr @a, ptr null) to i32), ptr %p

becomes two instructions at the start of the entry block and a store of the second. A constant has
the same value everywhere, and the entry block dominates every use, phis included. Only a division
could trap by being moved there, so it needs a divisor that is seen to be safe.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count

from tripcount.errors import InputError
from tripcount.ir.opcodes import BINARY, CASTS, OPCODES
from tripcount.ir.source_tokens import after_group, after_type, expression_bracket, items, tokenize
from tripcount.ir.tokens import END, NAME, OPENING

_KEPT = {"add", "sub", "xor", "trunc", "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"}
_DROPPED = (BINARY | CASTS | {"icmp", "fcmp", "select", "fneg", "extractvalue", "insertvalue"}) - _KEPT
_ONE_TYPE = BINARY | {"icmp", "fcmp"}
_DIVISIONS = {"udiv", "sdiv", "urem", "srem"}

_HINT = re.compile(rf" (?:{'|'.join(sorted(_DROPPED))})(?: [a-z]+){{0,2}} ?\(")
_LABEL = re.compile(rf"\s*{NAME}:")
_STEM = "const.expr"


def expand_expressions(text: str) -> str:
    """Rewrite `text`, which must have one instruction to a line and must have passed `check_nesting`."""
    if not _HINT.search(text):
        return text
    stem = _STEM + "." * max(map(len, re.findall(rf"{re.escape(_STEM)}(\.*)", text)), default=0)
    names = (f"%{stem}.{number}" for number in count())
    lines = text.split("\n")
    hoisted: dict[int, list[str]] = {}  # by the line of the entry block's first instruction
    entry, in_function = None, False
    for number, line in enumerate(lines):
        stripped = line.lstrip()
        is_header = stripped.startswith("define ")
        if is_header or line.startswith("}"):
            entry, in_function = None, is_header
        elif in_function and entry is None and _after_label(line).lstrip()[:1] not in ("", ";"):
            entry = number
        if _HINT.search(line):
            expansion = _Expansion(line, number + 1, names, in_body=entry is not None)
            lines[number] = expansion.line()
            if entry is not None:
                hoisted.setdefault(entry, []).extend(expansion.instructions)
    for number, instructions in hoisted.items():
        rest = _after_label(lines[number])
        lines[number] = " ".join([lines[number].removesuffix(rest), *instructions, rest])
    return "\n".join(lines)


def _after_label(line: str) -> str:
    label = _LABEL.match(line)
    return line[label.end() :] if label else line


class _Expansion:
    """This rewrites one line, and collects in `instructions` those that must go in the entry block."""

    def __init__(self, line: str, number: int, names: Iterator[str], in_body: bool) -> None:
        self._line = line
        self._tokens = tokenize(line)
        self._number = number
        self._names = names
        self._in_body = in_body
        self.instructions: list[str] = []

    def line(self) -> str:
        place = None if self._in_body else "outside a function's body"
        text = self._spell(range(len(self._tokens) - 1), place, is_phi="phi" in self._tokens)
        return text if self.instructions else self._line

    def _spell(self, places: range, forbidden: str | None, is_phi: bool = False) -> str:
        """Spell the tokens at `places`, with an instruction's name in place of each dropped expression.

        Where no instruction can be used, `forbidden` describes the place for the error message.
        """
        tokens, words, at = self._tokens, [], places.start
        while at < places.stop:
            token = tokens[at]
            if token in OPCODES and (bracket := expression_bracket(tokens, at)) is not None:
                words.append(self._expression(at, bracket, forbidden))
                at = after_group(tokens, bracket)
            elif token == "<" and not forbidden and self._is_vector(at):
                words.append(self._vector(at))
                at = after_group(tokens, at)
            elif token in OPENING:
                end = after_group(tokens, at)
                is_aggregate = token != "(" and not (is_phi and token == "[")
                inside = forbidden or ("inside a constant array or struct" if is_aggregate else None)
                words += [token, self._spell(range(at + 1, end), inside)]
                at = end
            elif token == "c" and tokens[at + 1] != END:
                words.append(token + tokens[at + 1])
                at += 2
            else:
                words.append(token)
                at += 1
        return " ".join(words)

    def _is_vector(self, at: int) -> bool:
        """Say whether this "<" opens a vector constant, and not a vector type or a packed struct."""
        following = self._tokens[at + 1]
        return following not in ("{", "vscale", ">", END) and not following.isdigit()

    def _vector(self, at: int) -> str:
        before = len(self.instructions)
        places = items(self._tokens, at)
        elements = [self._spell(place, None) for place in places]
        if len(self.instructions) == before:
            return f"<{', '.join(elements)}>"
        type, vector = f"<{len(places)} x {self._type(places[0])}>", "poison"
        for lane, element in enumerate(elements):
            vector = self._add(f"insertelement {type} {vector}, {element}, i32 {lane}")
        return vector

    def _type(self, operand: range) -> str:
        return " ".join(self._tokens[operand.start : after_type(self._tokens, operand.start)])

    def _add(self, instruction: str) -> str:
        name = next(self._names)
        self.instructions.append(f"{name} = {instruction}")
        return name

    def _expression(self, at: int, bracket: int, forbidden: str | None) -> str:
        tokens, before = self._tokens, len(self.instructions)
        opcode, head = tokens[at], " ".join(tokens[at:bracket])
        places = items(tokens, bracket)
        if opcode in _DROPPED and forbidden:
            raise self._refusal(opcode, forbidden)
        operands = [self._spell(place, forbidden) for place in places]
        if opcode not in _DROPPED and len(self.instructions) == before:
            return f"{head} ({', '.join(operands)})"
        if opcode in _ONE_TYPE and len(places) == 2:
            operands[1] = operands[1].removeprefix(self._type(places[1])).strip()
        if opcode in _DIVISIONS and not re.fullmatch(r"[1-9][0-9]*", "".join(operands[1:])):
            raise self._refusal(opcode, "with a divisor that may make it trap")
        return self._add(f"{head} {', '.join(operands)}")

    def _refusal(self, opcode: str, place: str) -> InputError:
        cause = (
            f"LLVM has dropped the constant expression '{opcode} (...)', and it cannot be rewritten {place}"
        )
        return InputError(f"{cause}; compile with a newer version", line=self._number)
