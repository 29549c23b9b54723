"""A `Statement` is an instruction or a debug record, as the user's file spells it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from tripcount.ir.opcodes import CALLS, FLAGS, TAIL_MARKERS
from tripcount.ir.source_tokens import TOKEN, after_group, after_type, items
from tripcount.ir.tokens import END, identifier, is_number, unquote

_TYPE_START = re.compile(r"i\d+|half|bfloat|float|double|\w*fp\d+|void|%.*|[{<\[]")
_ATTACHMENT = re.compile(r"![a-zA-Z][-\w.]*")


def local(name: str) -> str:
    """Return the one spelling that this package uses for the model's value or block `name`."""
    return f"%{name}" if is_number(name) else f"%{identifier(name)}"


def canonical(token: str) -> str:
    """Return `local` of a token that starts with "%". LLVM reads `%"a"` and `%a` alike."""
    return f"%{int(token[1:])}" if token[1:].isdigit() else f"%{identifier(unquote(token[1:]))}"


@dataclass(frozen=True)
class Statement:
    text: str
    lead: str = "\n  "  # the space and comments before it
    trail: str = ""  # a comment on its last line

    def __str__(self) -> str:
        return self.lead + self.text + self.trail

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return [found.span() for found in TOKEN.finditer(self.text) if found[1]]

    @cached_property
    def tokens(self) -> list[str]:
        """These end with END. The names of locals are `canonical`."""
        words = (self.text[start:end] for start, end in self._spans)
        return [*(canonical(word) if word[0] == "%" else word for word in words), END]

    @property
    def result(self) -> str | None:
        return self.tokens[0] if self.tokens[1] == "=" else None

    @property
    def opcode_at(self) -> int:
        at = 0 if self.result is None else 2
        return at + (self.tokens[at] in TAIL_MARKERS)

    @property
    def opcode(self) -> str:
        return self.tokens[self.opcode_at]

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """These are a terminator's successors, once for each edge."""
        return tuple(
            after for word, after in zip(self.tokens, self.tokens[1:], strict=False) if word == "label"
        )

    @cached_property
    def names(self) -> tuple[str, ...]:
        """These are the values, blocks and named types that it mentions, without its result."""
        return tuple(dict.fromkeys(word for word in self.tokens[self.result is not None :] if word[0] == "%"))

    @cached_property
    def callee_at(self) -> int | None:
        """This is the index of the function that a direct call names."""
        tokens, at = self.tokens, self.opcode_at
        while self.opcode in CALLS and tokens[at] != END:
            if tokens[at][0] == "@" and tokens[at + 1] == "(":
                return at
            at = after_group(tokens, at)
        return None

    @property
    def callee(self) -> str:
        """This is the name of the function that is called directly, or ""."""
        return "" if (at := self.callee_at) is None else unquote(self.tokens[at][1:])

    @property
    def is_debug_info(self) -> bool:
        return self.opcode.startswith("#dbg_") or self.callee.startswith("llvm.dbg.")

    def between(self, start: int, stop: int) -> str:
        """Return the text of the tokens in range(start, stop)."""
        return self.text[self._spans[start][0] : self._spans[stop - 1][1]]

    # Edits

    def spliced(self, start: int, stop: int, text: str) -> Statement:
        """Return the statement with `text` for the tokens in range(start, stop), which is not empty."""
        if text:
            return replace(
                self, text=self.text[: self._spans[start][0]] + text + self.text[self._spans[stop - 1][1] :]
            )
        if start == 0:
            return replace(self, text=self.text[self._spans[stop][0] :])
        return replace(
            self, text=self.text[: self._spans[start - 1][1]] + self.text[self._spans[stop - 1][1] :]
        )

    def renamed(self, names: Mapping[str, str]) -> Statement:
        """Return the statement with each token that is a key of `names` replaced."""
        text = self.text
        for word, (start, end) in reversed(list(zip(self.tokens, self._spans, strict=False))):
            if word in names:
                text = text[:start] + names[word] + text[end:]
        return self if text == self.text else replace(self, text=text)

    def bare(self) -> Statement:
        """Return a copy without the comments around it."""
        return Statement(self.text)

    # Metadata attachments

    @cached_property
    def _attachments(self) -> dict[str, range]:
        """This maps each kind, such as "!dbg", to the indices of its comma, its kind and its node."""
        tokens, starts, at = self.tokens, [], 0
        while tokens[at] != END:
            if tokens[at] == "," and _ATTACHMENT.fullmatch(tokens[at + 1]):
                starts.append(at)
            at = after_group(tokens, at)
        return {
            tokens[start + 1]: range(start, stop)
            for start, stop in zip(starts, [*starts[1:], at], strict=False)
        }

    @property
    def end_of_operands(self) -> int:
        return min((each.start for each in self._attachments.values()), default=len(self._spans))

    @property
    def attachments(self) -> dict[str, str]:
        return {kind: self.between(at.start + 2, at.stop) for kind, at in self._attachments.items()}

    def without(self, kinds: Iterable[str]) -> Statement:
        statement = self
        for kind in kinds:
            if (at := statement._attachments.get(kind)) is not None:
                statement = statement.spliced(at.start, at.stop, "")
        return statement

    def with_attachment(self, kind: str, node: str) -> Statement:
        statement = self.without([kind])
        return replace(statement, text=f"{statement.text}, {kind} {node}")

    def with_instruction(self, text: str) -> Statement:
        """Return `text` with this statement's comments and metadata, other than branch weights."""
        return self.spliced(0, self.end_of_operands, text).without(["!prof"])

    # Phis

    @property
    def _phi_type(self) -> range:
        start = self.opcode_at + 1
        while self.tokens[start] in FLAGS:
            start += 1
        return range(start, after_type(self.tokens, start))

    @property
    def phi_type(self) -> str:
        return self.between(self._phi_type.start, self._phi_type.stop)

    @cached_property
    def incoming(self) -> list[tuple[str, str]]:
        """This lists each value of a phi, as text, with the block that it comes from."""
        at, found = self._phi_type.stop, []
        while at < self.end_of_operands:
            value, label = items(self.tokens, at)
            text = self.tokens[value.start] if len(value) == 1 else self.between(value.start, value.stop)
            found.append((text, self.tokens[label.start]))
            at = after_group(self.tokens, at) + 1
        return found

    def with_incoming(self, incoming: Iterable[tuple[str, str]]) -> Statement:
        if (incoming := list(incoming)) == self.incoming:
            return self
        return self.spliced(self._phi_type.stop, self.end_of_operands, _entries(incoming))

    # Typed pointers

    def pointer_type_of(self, name: str) -> str | None:
        """Return the typed pointer, such as `double*`, that the statement gives as the type of `name`."""
        tokens = self.tokens
        if self.opcode == "phi":
            return self.phi_type if name == self.result or any(name == v for v, _ in self.incoming) else None
        for operand in self._operands():
            if tokens[operand[-1]] == name:
                if self.opcode == "icmp":  # only the first operand has a type
                    operand = next(self._operands())
                start = next((at for at in operand[:-1] if _TYPE_START.fullmatch(tokens[at])), None)
                if start is not None and "*" in (text := self.between(start, after_type(tokens, start))):
                    return text
        return None

    def _operands(self) -> Iterator[range]:
        """Yield the tokens of each operand or argument, with its type. Some ranges are of other things."""
        tokens, start, at = self.tokens, self.opcode_at + 1, self.opcode_at + 1
        while at <= self.end_of_operands:
            if tokens[at] in (",", "to", END):
                if at > start:
                    yield range(start, at)
                start = at + 1
            elif tokens[at] == "(":
                yield from filter(None, items(tokens, at))
            at = max(after_group(tokens, at), at + 1)


def phi(name: str, type: str, incoming: Iterable[tuple[str, str]]) -> Statement:
    return Statement(f"{name} = phi {type} {_entries(incoming)}")


def _entries(incoming: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"[ {value}, {label} ]" for value, label in incoming)
