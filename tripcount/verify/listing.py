"""One function in the module's text, matched by position with its model, so that lines can be added."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict

from tripcount.ir.functions import LINKAGES
from tripcount.ir.model import Block, Function, Global, Instruction, Integer, Module, TypeKind, Value
from tripcount.ir.tokens import NAME, Cursor, spell

_DEFINE = re.compile(r"^define ", re.MULTILINE)
_LABEL = re.compile(rf"({NAME}):")
_RESULT = re.compile(rf"  (%{NAME}) = ")
_START = re.compile(r"  [^ \]]")  # of an instruction; its other lines are indented further
_ATTRIBUTE_GROUP = re.compile(r'("[^"]*")| #\d+')
_NOT_IN_A_CALL = LINKAGES | {"dso_local", "hidden", "protected", "dllimport", "dllexport"}


class Listing:
    def __init__(self, module: Module, function: Function) -> None:
        self.function, text = function, module.text
        start = list(_DEFINE.finditer(text))[module.defined.index(function.name)].start()
        end = text.index("\n}\n", start)
        self._around = text[:start], text[end:]
        self._header, _, body = text[start:end].partition("\n")
        self._numbers = itertools.count()
        self._names: dict[Value, str] = {}
        self._labels: dict[str, str] = {}
        self.lines: dict[Instruction, str] = {}  # which may be changed
        self.call = self._read_header()  # the text of a call with the arguments under their own names
        for block, lines in zip(function.blocks.values(), body.split("\n\n"), strict=True):
            self._read_block(block, lines.split("\n"))
        self.phis: dict[str, list[str]] = defaultdict(list)  # to be added, by block
        self.opening: dict[str, list[str]] = defaultdict(list)  # to follow a block's phis
        self.before: dict[Instruction, list[str]] = defaultdict(list)
        self.after: dict[Instruction, list[str]] = defaultdict(list)  # for a terminator, just before it

    def _read_header(self) -> str:
        cursor, words = Cursor(self._header), []
        cursor.take()
        while not (word := cursor.take()).startswith("@"):
            words += [word] * (word not in _NOT_IN_A_CALL)
        tokens = list(cursor.group())
        if tokens[-1:] == ["..."]:
            del tokens[-2:]
        depths = itertools.accumulate(
            (t in ("(", "{", "[", "<")) - (t in (")", "}", "]", ">")) for t in tokens
        )
        ends = [at for at, depth in enumerate(depths) if not depth and tokens[at + 1 : at + 2] in ([], [","])]
        self._names.update(zip(self.function.arguments, (tokens[at] for at in ends), strict=True))
        return f"call {spell(words)} {word}({spell(tokens)})"

    def _read_block(self, block: Block, lines: list[str]) -> None:
        if heading := _LABEL.match(lines[0]):
            self._labels[block.label] = f"%{heading[1]}"
        else:
            self._labels[block.label] = (
                f"%{sum(self._names[a][1:].isdigit() for a in self.function.arguments)}"
            )
        texts: list[str] = []
        for line in lines[bool(heading) :]:
            if _START.match(line):
                texts.append(line)
            elif not line.startswith("    #dbg_"):
                texts[-1] += f"\n{line}"
        for instruction, text in zip(block.instructions, texts, strict=True):
            self.lines[instruction] = text
            if result := _RESULT.match(text):
                self._names[instruction] = result[1]

    def label(self, block: str) -> str:
        return self._labels[block]

    def spelling(self, value: Value) -> str | None:
        """None for a constant other than an integer or a global."""
        if isinstance(value, Global):
            return '@"' + "".join(f"\\{byte:02X}" for byte in value.name.encode()) + '"'
        if isinstance(value, Integer) and value.type.kind is TypeKind.INTEGER:
            return str(value.signed)
        return self._names.get(value)

    def fresh(self) -> str:
        return f"%tripcount.{next(self._numbers)}"

    def add(self, code: list[str], text: str) -> str:
        """Append an instruction that has a result, and give its name."""
        name = self.fresh()
        code.append(f"{name} = {text}")
        return name

    def text(self) -> str:
        """The whole module."""
        # Its attributes may say that it has no effects, and then a call of it would be dropped.
        lines = [_ATTRIBUTE_GROUP.sub(lambda found: found[1] or "", self._header)]
        for label, block in self.function.blocks.items():
            lines += [f"{self._labels[label][1:]}:", *self.phis[label]]
            leading = list(
                itertools.takewhile(lambda i: i.opcode in ("phi", "landingpad"), block.instructions)
            )
            lines += [self.lines[instruction] for instruction in leading] + self.opening[label]
            lines += [line for instruction in leading for line in self.after[instruction]]
            for instruction in block.instructions[len(leading) : -1]:
                lines += [*self.before[instruction], self.lines[instruction], *self.after[instruction]]
            last = block.terminator
            lines += [*self.before[last], *self.after[last], self.lines[last]]
        return self._around[0] + "\n".join(lines) + self._around[1]
