"""The user's text, cut into functions, blocks and statements. What is not edited prints as it was read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from tripcount.cfg.flow import Flow
from tripcount.ir import model
from tripcount.ir.dialects import has_typed_pointers
from tripcount.ir.opcodes import TAIL_MARKERS
from tripcount.ir.source_tokens import (
    TOKEN,
    after_group,
    after_type,
    definition_starts,
    is_opcode_at,
    starts_body,
)
from tripcount.ir.tokens import END, unquote
from tripcount.ir.value_writer import global_name
from tripcount.rewrite.statements import Statement, canonical, local

PREFIX = "tripcount."  # of every name that a rewrite adds
# Every edit leaves a name with one of these hints. The prefix alone is no sign of one, since clang makes
# names such as %tripcount.addr for a variable called tripcount.
_HINTS = "abort|address|after|before|count|fatal|frozen|guard|hoisted|k|merged"
_MARK = re.compile(rf'%"?{re.escape(PREFIX)}({_HINTS})(\.|$)')
_COMMENT_TO_LINE_END = re.compile(r"[ \t]*;[^\n]*")
_PREDECESSORS = re.compile(r"; preds = ([^\n]*)$")
_METADATA = re.compile(r"^[ \t]*(!\d+)\s*=\s*(.*)$", re.MULTILINE)


class CannotEditError(Exception):
    """An edit cannot be made. The message says why, to the user."""


@dataclass(slots=True)
class Block:
    label: str
    statements: list[Statement] = field(default_factory=list)
    heading: str | None = None  # the text of the label, with what is around it; None for a new block

    @property
    def terminator(self) -> Statement:
        return self.statements[-1]

    @terminator.setter
    def terminator(self, statement: Statement) -> None:
        self.statements[-1] = statement

    @property
    def phis(self) -> list[Statement]:
        return self.statements[: next(at for at, each in enumerate(self.statements) if each.opcode != "phi")]

    @phis.setter
    def phis(self, phis: list[Statement]) -> None:
        self.statements[: len(self.phis)] = phis

    @property
    def is_pad(self) -> bool:
        """Say whether only unwinding may enter the block."""
        return any(each.opcode == "landingpad" for each in self.statements)

    def append(self, *statements: Statement) -> None:
        """Add `statements` before the terminator."""
        self.statements[-1:-1] = statements


class FunctionText:
    """Values and blocks go by their `statements.local` spelling, with the "%"."""

    def __init__(self, owner: ModuleText, function: model.Function, text: str) -> None:
        """`text` starts with the function's `define`, and may go on after its end."""
        self.owner, self.function = owner, function
        self.blocks: dict[str, Block] = {}
        self._head, self._tail = self._parse(text)
        values: list[model.Argument | model.Instruction] = [*function.arguments, *function.instructions]
        self._types = {local(each.name): each.type.text for each in values if each.name is not None}
        self._taken = {*self._types, *self.blocks}
        self._flow: tuple[object, Flow] | None = None

    def _parse(self, text: str) -> tuple[str, str]:
        """Fill in `blocks`, and return the text before and after them."""
        spans, depth = [], 0
        for found in filter(lambda found: found[1], TOKEN.finditer(text)):
            if depth == 0 and found[1][0] == "!" and text.startswith(" =", found.end()):
                break  # the module's metadata, which can be most of its text
            depth += (found[1] == "{") - (found[1] == "}")
            spans.append(found.span())
        tokens, at = [*(text[start:end] for start, end in spans), END], 0
        while not starts_body(tokens, at):
            at = after_group(tokens, at)
        starts, end = [at], after_group(tokens, at) - 1
        at += 1
        while at < end:
            if _starts_statement(tokens, at):
                starts.append(at)
            at = after_group(tokens, at)

        def cut(stop: int) -> tuple[int, int]:
            """Return where the tokens before `stop` end, without and with a comment on that line."""
            comment = _COMMENT_TO_LINE_END.match(text, last := spans[stop - 1][1])
            return last, comment.end() if comment else last

        done = head_end = cut(starts[1])[1]
        block = Block(local(self.function.entry.label), heading="")
        for start, stop in zip(starts[1:], [*starts[2:], end], strict=True):
            last, following = cut(stop)
            if tokens[start][-1] == ":":
                block = Block(canonical(f"%{tokens[start][:-1]}"), heading=text[done:following])
            else:
                first = spans[start][0]
                block.statements.append(Statement(text[first:last], text[done:first], text[last:following]))
            self.blocks[block.label], done = block, following
        return text[:head_end], text[done:]

    def __str__(self) -> str:
        sources = self.predecessors()
        parts = [self._head]
        for label, block in self.blocks.items():
            parts += [_heading(block, sources[label]), *map(str, block.statements)]
        return "".join([*parts, self._tail])

    @cached_property
    def obstacle(self) -> str | None:
        """This says why the function's text cannot be edited, if it cannot."""
        function = self.function
        written = {each.result for each in self.statements} | set(self.blocks)
        names = [*function.blocks, *(each.name for each in function.instructions if each.name is not None)]
        if not written.issuperset(map(local, names)):
            return "it has values or blocks whose numbers are not written out, or that LLVM had to upgrade"
        if not self._taken.isdisjoint(self.owner.type_names):
            return "one of its values has the name of a type"
        if self.owner.orders_uses:
            return "the module has uselistorder directives"
        if f"blockaddress({global_name(function.name)}," in self.owner.module.text:
            return "the address of one of its blocks is taken"
        for each in function.instructions:
            if each.opcode in ("indirectbr", "callbr", "catchswitch", "catchpad", "cleanuppad"):
                return f"it has a {each.opcode}"
            if each.type.text == "token":
                return "it has token values"
        return None

    @property
    def statements(self) -> Iterator[Statement]:
        return (statement for block in self.blocks.values() for statement in block.statements)

    @property
    def is_rewritten(self) -> bool:
        return any(map(_MARK.match, self._taken))

    @property
    def personality(self) -> str | None:
        """This is the function's personality routine, with its type."""
        head = Statement(self._head)
        if "personality" not in head.tokens:
            return None
        start = head.tokens.index("personality") + 1
        value = after_type(head.tokens, start)
        return head.between(start, after_group(head.tokens, value + (head.tokens[value][0] != "@")))

    def place_of(self, call: model.Instruction) -> int | None:
        """Return the index of a direct call among the statements of its block, unless it names a cast."""
        label = call.block or ""
        alike = [i for i in self.function.blocks[label].instructions if i.callee_name == call.callee_name]
        places = [
            at for at, s in enumerate(self.blocks[local(label)].statements) if s.callee == call.callee_name
        ]
        return places[alike.index(call)] if len(places) == len(alike) else None

    def predecessors(self) -> dict[str, list[str]]:
        """Map each block to the blocks with an edge to it, unreachable ones too."""
        found: dict[str, list[str]] = {label: [] for label in self.blocks}
        for label, block in self.blocks.items():
            for target in block.terminator.labels:
                found[target].append(label)
        return found

    @property
    def flow(self) -> Flow:
        """This is the control flow of the text as it is now. Its blocks have only terminators."""
        ends = [(label, block.statements[-1]) for label, block in self.blocks.items()]
        if self._flow is None or self._flow[0] != ends:
            terminators = {
                label: model.Instruction(model.VOID, s.opcode, labels=s.labels) for label, s in ends
            }
            blocks = {label: model.Block(label, (each,)) for label, each in terminators.items()}
            self._flow = ends, Flow(model.Function(self.function.name, model.VOID, (), blocks=blocks))
        return self._flow[1]

    # Names and types

    def fresh(self, hint: str, like: str | None = None, *, type: str | None = None) -> str:
        """Return a new name. It ends with the name `like`, and a value has the type of that or `type`."""
        stem = hint if like is None else f"{hint}.{unquote(like[1:]).removeprefix(PREFIX)}"
        name, suffix = local(PREFIX + stem), len(self._taken)
        while name in self._taken:
            name, suffix = local(f"{PREFIX}{stem}.{suffix}"), suffix + 1
        self._taken.add(name)
        if (type := type or self._types.get(like or "")) is not None:
            self._types[name] = type
        return name

    def is_value(self, name: str) -> bool:
        return name in self._types

    def type_of(self, name: str) -> str:
        """Return the type of a local, or of a global in address space 0, as the file has to spell it."""
        type = self._types.get(name, "ptr")
        if not self.owner.has_typed_pointers or not re.search(r"(?<![-\w.%])ptr\b", type):
            return type
        for statement in (Statement(self._head), *self.statements):
            if name in statement.tokens and (spelled := statement.pointer_type_of(name)):
                return spelled
        raise CannotEditError(f"the text does not spell out the pointer type of {name}")

    # Edits

    def insert(self, blocks: Iterable[Block], *, after: str) -> None:
        old = list(self.blocks.values())
        at = list(self.blocks).index(after) + 1
        self.blocks = {block.label: block for block in (*old[:at], *blocks, *old[at:])}

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Undo the edits within the block if it raises `CannotEditError`."""
        before = {
            label: replace(block, statements=list(block.statements)) for label, block in self.blocks.items()
        }
        try:
            yield
        except CannotEditError:
            self.blocks = before
            raise


def _starts_statement(tokens: list[str], at: int) -> bool:
    token, before = tokens[at], tokens[at - 1]
    if token[-1] == ":" or token.startswith(("#dbg_", "uselistorder")):
        return True
    if token[0] == "%":
        return tokens[at + 1] == "="
    return (
        before != "=" and before not in TAIL_MARKERS and (token in TAIL_MARKERS or is_opcode_at(tokens, at))
    )


def _heading(block: Block, sources: list[str]) -> str:
    """Return the text of the block's label, with LLVM's comment on its predecessors kept true."""
    if block.heading is None:
        return f"\n\n{block.label[1:]}:"
    listed = _PREDECESSORS.search(block.heading)
    if listed is None or {canonical(word) for word in TOKEN.findall(listed[1]) if word[:1] == "%"} == set(
        sources
    ):
        return block.heading
    return block.heading[: listed.start()] + (
        f"; preds = {', '.join(sources)}" if sources else "; No predecessors!"
    )


class ModuleText:
    """A function is cut up when it is first asked for. New definitions go at the end."""

    def __init__(self, text: str, module: model.Module) -> None:
        """`module` is what `reader.read` makes of `text`."""
        self.text, self.module = text, module
        starts = definition_starts(text, len(module.defined))
        self._before = text[: starts[0]] if starts else text
        bounds = zip(module.defined, starts, [*starts[1:], len(text)], strict=False)
        self._parts: dict[str, str | FunctionText] = {name: text[start:end] for name, start, end in bounds}
        self._added: dict[str, str] = {}  # by name, with its sigil

    def __str__(self) -> str:
        text = "".join([self._before, *map(str, self._parts.values())])
        if not self._added:
            return text
        return "\n".join([text.removesuffix("\n"), "", *self._added.values(), ""])

    def function(self, name: str) -> FunctionText:
        if isinstance(part := self._parts[name], str):
            part = self._parts[name] = FunctionText(self, self.module.functions[name], part)
        return part

    @cached_property
    def has_typed_pointers(self) -> bool:
        return has_typed_pointers(self.text)

    @cached_property
    def type_names(self) -> frozenset[str]:
        return frozenset(map(canonical, self.module.types))

    @cached_property
    def orders_uses(self) -> bool:
        return re.search(r"^\s*uselistorder", self.text, re.MULTILINE) is not None

    def has_symbol(self, name: str) -> bool:
        module = self.module
        return f"@{name}" in self._added or any(
            name in each for each in (module.functions, module.variables, module.aliases)
        )

    def add_symbol(self, name: str, text: str) -> None:
        """Add the declaration or definition `text`, unless the module has `name`."""
        if not self.has_symbol(name):
            self._added[f"@{name}"] = text

    # Metadata

    @cached_property
    def _nodes(self) -> dict[str, str]:
        return dict(_METADATA.findall(self.text))

    @cached_property
    def _node_numbers(self) -> Iterator[int]:
        used = re.findall(r"!(\d+)", self.text)
        return iter(range(max(map(int, used), default=-1) + 1, 1 << 32))

    def node(self, name: str) -> str:
        """Return the text after the "=" of a metadata node such as "!7"."""
        if name not in self._nodes:
            raise CannotEditError(f"the metadata {name[:40]} is not on a line of its own")
        return self._nodes[name]

    def new_node(self) -> str:
        return f"!{next(self._node_numbers)}"

    def define_node(self, name: str, text: str) -> None:
        self._nodes[name], self._added[name] = text, f"{name} = {text}"
