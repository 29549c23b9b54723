"""This module reads the instructions of one function from LLVM's text."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

from tripcount.ir.attributes import NO_ATTRIBUTES, AttributeTable
from tripcount.ir.debug_info import DebugInfo
from tripcount.ir.metadata import MetadataTable
from tripcount.ir.model import (
    DECLARED_SCOPES,
    VOID,
    Instruction,
    Location,
    Metadata,
    MetadataArgument,
    Opaque,
    Type,
    TypeKind,
    Value,
)
from tripcount.ir.opcodes import BINARY, CALLS, CASTS, FLAGS, ORDERINGS, TAIL_MARKERS
from tripcount.ir.operands import Constants, starts_value
from tripcount.ir.tokens import END, Cursor, unquote
from tripcount.ir.type_table import TypeTable

_NO_FLAGS: frozenset[str] = frozenset()
_NO_METADATA: Mapping[str, Metadata] = MappingProxyType({})


@dataclass(frozen=True, slots=True)
class Tables:
    """The tables that all parts of one module are read with. Whoever reads a part must hold `lock`."""

    types: TypeTable
    constants: Constants
    attributes: AttributeTable
    metadata: MetadataTable
    debug: DebugInfo
    semantic_interposition: bool = False  # the module flag
    lock: threading.Lock = field(default_factory=threading.Lock)


def _blank(type: Type) -> Instruction:
    # The mappings are given, so that no instruction allocates empty ones of its own.
    return Instruction(
        type, "", (), None, None, (), _NO_FLAGS, "", None, (), None, NO_ATTRIBUTES, (), (), _NO_METADATA
    )


class InstructionReader:
    def __init__(self, tables: Tables, names: Mapping[str, str]) -> None:
        """`names` maps a spelling, with its "%", to the name in the model, wherever the two differ."""
        self._tables = tables
        self._types = tables.types
        self._type = tables.types.read
        self._constant = tables.constants.read
        self._flag_set = tables.constants.flag_set
        self._names = names
        self.values: dict[str, Value] = {}  # by spelling; an instruction is here from its first mention
        self.loop_locations: dict[str, Location] = {}

    def name(self, spelling: str) -> str:
        return self._names.get(spelling) or spelling[1:]

    def read(self, line: str, block: str) -> Instruction:
        """Read the instruction on `line`, which is in the block called `block`."""
        cursor = Cursor(line)
        tokens = cursor.tokens
        if tokens[1] == "=":
            instruction = self.values.get(tokens[0])
            if not isinstance(instruction, Instruction):
                instruction = self.values[tokens[0]] = _blank(VOID)
            instruction.name = self.name(tokens[0])
            at = 2
        else:
            instruction, at = _blank(VOID), 0
        instruction.block = block
        if ", !" in line:
            line = self._attachments(tokens, instruction, line, block)
        instruction.text = line[2:]
        if tokens[at] in TAIL_MARKERS:
            tokens[at], tokens[at + 1] = tokens[at + 1], tokens[at]
        instruction.opcode = opcode = tokens[at]
        cursor.at = at + 1
        if tokens[at + 1] in _QUALIFIERS:
            instruction.flags = self._flag_set(cursor.take_all(_QUALIFIERS))
        _READERS[opcode](self, cursor, instruction)
        return instruction

    def _attachments(self, tokens: list[str], instruction: Instruction, line: str, block: str) -> str:
        """Read the `, !kind !7` pairs, and take them off the tokens and the line."""
        attached = {}
        while len(tokens) > 4 and tokens[-4] == "," and tokens[-3][0] == "!" and tokens[-2][0] == "!":
            kind, node = tokens[-3:-1]
            del tokens[-4:-1]
            line = line[: -len(kind) - len(node) - 3]
            if kind == "!dbg":
                instruction.location = self._tables.debug.location(node)
                continue
            attached[kind[1:]] = self._tables.metadata.node(node)
            if kind == "!llvm.loop" and (start := self._tables.debug.loop_location(node)):
                self.loop_locations[block] = start
        if attached:
            instruction.metadata = attached
        return line

    def _value(self, cursor: Cursor, type: Type) -> Value:
        token = cursor.tokens[cursor.at]
        if token[0] != "%":
            return self._constant(cursor, type)
        cursor.at += 1
        value = self.values.get(token)
        if value is None:
            value = self.values[token] = _blank(type)
        return value

    def _typed(self, cursor: Cursor) -> Value:
        # Most operands are a one-word type and a local value that is already defined.
        known = self.values.get(cursor.tokens[cursor.at + 1])
        if known is not None and known.type.text == cursor.tokens[cursor.at]:
            cursor.at += 2
            return known
        return self._value(cursor, self._type(cursor))

    def _typed_list(self, cursor: Cursor) -> tuple[Value, ...]:
        """Read one or more typed values. The cursor stops at a comma that is followed by something else."""
        values = [self._typed(cursor)]
        while cursor.tokens[cursor.at] == "," and self._types.starts_type(cursor.tokens[cursor.at + 1]):
            cursor.at += 1
            values.append(self._typed(cursor))
        return tuple(values)

    def _labels(self, cursor: Cursor) -> tuple[str, ...]:
        """Return all the labels in the rest of the line."""
        tokens = cursor.tokens
        return tuple(
            [self.name(tokens[at + 1]) for at in range(cursor.at, len(tokens)) if tokens[at] == "label"]
        )

    def _pair(self, cursor: Cursor, instruction: Instruction) -> None:
        instruction.type = type = self._type(cursor)
        left = self._value(cursor, type)
        cursor.at += 1
        instruction.operands = (left, self._value(cursor, type))

    def _comparison(self, cursor: Cursor, instruction: Instruction) -> None:
        instruction.predicate = cursor.take()
        self._pair(cursor, instruction)
        instruction.type = self._types.shaped_like(instruction.type, self._types.boolean)

    def _conversion(self, cursor: Cursor, instruction: Instruction) -> None:
        instruction.operands = (self._typed(cursor),)
        cursor.at += 1
        instruction.type = self._type(cursor)

    def _listed(self, cursor: Cursor, instruction: Instruction) -> None:
        """Read an instruction whose operands are a plain list, and whose type follows from theirs."""
        instruction.operands = operands = self._typed_list(cursor)
        first = operands[0].type
        match instruction.opcode:
            case "select":
                instruction.type = operands[1].type
            case "extractelement":
                instruction.type = first.elements[0]
            case "shufflevector":
                instruction.type = self._types.shaped_like(operands[2].type, first.elements[0])
            case _:
                instruction.type = first

    def _member(self, cursor: Cursor, instruction: Instruction) -> None:
        self._listed(cursor, instruction)
        instruction.indices = tuple(int(token) for token in cursor.tokens[cursor.at :] if token.isdigit())
        if instruction.opcode == "extractvalue":
            for index in instruction.indices:
                outer = instruction.type
                instruction.type = outer.elements[index if outer.kind is TypeKind.STRUCT else 0]

    def _phi(self, cursor: Cursor, instruction: Instruction) -> None:
        instruction.type = type = self._type(cursor)
        values, labels = [], []
        while cursor.accept("["):
            values.append(self._value(cursor, type))
            labels.append(self.name(cursor.peek(1)))
            cursor.at += 3
            cursor.accept(",")
        instruction.operands, instruction.labels = tuple(values), tuple(labels)

    def _alloca(self, cursor: Cursor, instruction: Instruction) -> None:
        instruction.element = self._type(cursor)
        if cursor.accept(",") and self._types.starts_type(cursor.peek()):
            instruction.operands = (self._typed(cursor),)
        rest = cursor.tokens[cursor.at :]
        instruction.alignment = int(rest[rest.index("align") + 1])
        instruction.type = self._types.pointer(
            int(rest[rest.index("addrspace") + 2]) if "addrspace" in rest else 0
        )

    def _load(self, cursor: Cursor, instruction: Instruction) -> None:
        instruction.type = self._type(cursor)
        cursor.at += 1
        instruction.operands = (self._typed(cursor),)
        self._access(cursor, instruction)

    def _store(self, cursor: Cursor, instruction: Instruction) -> None:
        value = self._typed(cursor)
        cursor.at += 1
        instruction.operands = (value, self._typed(cursor))
        self._access(cursor, instruction)

    def _access(self, cursor: Cursor, instruction: Instruction) -> None:
        """Read what follows the operands of a memory access: any scope and orderings, then the alignment."""
        if cursor.tokens[cursor.at] != ",":
            self._ordering(cursor, instruction)
        instruction.alignment = int(cursor.tokens[cursor.at + 2])

    def _ordering(self, cursor: Cursor, instruction: Instruction) -> None:
        if cursor.accept("syncscope"):
            instruction.sync_scope = unquote(cursor.group()[0])
        orderings = cursor.take_all(ORDERINGS)
        instruction.flags = self._flag_set(sorted({"atomic", *instruction.flags, *orderings}))
        if instruction.opcode == "cmpxchg":
            instruction.failure_ordering = orderings[1]

    def _atomic_update(self, cursor: Cursor, instruction: Instruction) -> None:
        if instruction.opcode == "atomicrmw":
            instruction.predicate = cursor.take()
        instruction.operands = self._typed_list(cursor)
        instruction.type = instruction.operands[1].type
        if instruction.opcode == "cmpxchg":
            instruction.type = self._types.struct((instruction.type, self._types.boolean))
        self._access(cursor, instruction)

    def _address(self, cursor: Cursor, instruction: Instruction) -> None:
        instruction.element = self._type(cursor)
        cursor.at += 1
        instruction.operands = operands = self._typed_list(cursor)
        instruction.type = base = operands[0].type
        if base.kind is TypeKind.POINTER:
            for index in operands:
                if index.type.kind is TypeKind.VECTOR:
                    instruction.type = self._types.shaped_like(index.type, base)

    def _transfer(self, cursor: Cursor, instruction: Instruction) -> None:
        """Read a terminator that has at most one operand, followed by its labels."""
        if cursor.peek() not in ("label", "void", END):
            instruction.operands = (self._typed(cursor),)
        instruction.labels = self._labels(cursor)

    def _switch(self, cursor: Cursor, instruction: Instruction) -> None:
        values = [self._typed(cursor)]
        instruction.labels = self._labels(cursor)
        cursor.at += 4
        while cursor.peek() != "]":
            values.append(self._typed(cursor))
            cursor.at += 3
        instruction.operands = tuple(values)

    def _landing_pad(self, cursor: Cursor, instruction: Instruction) -> None:
        instruction.type = self._type(cursor)
        if cursor.accept("cleanup"):
            instruction.flags = self._flag_set(("cleanup",))
        clauses = []
        while cursor.take() in ("catch", "filter"):
            clauses.append(self._typed(cursor))
        instruction.operands = tuple(clauses)

    def _funclet(self, cursor: Cursor, instruction: Instruction) -> None:
        if cursor.take() == "within":
            instruction.type = self._types.token
        operands = [self._value(cursor, self._types.token)]
        if instruction.opcode.endswith("pad"):
            cursor.at += 1
            while not cursor.accept("]"):
                operands.append(self._argument(cursor, self._type(cursor)))
                cursor.accept(",")
        instruction.operands, instruction.labels = tuple(operands), self._labels(cursor)
        instruction.has_unwind_label = instruction.opcode == "catchswitch" and cursor.tokens[-2] != "caller"

    def _call(self, cursor: Cursor, instruction: Instruction) -> None:
        table, types = self._tables.attributes, self._types
        words = table.skip(cursor, types.starts_type)
        space = 0
        if "addrspace" in words:
            at = words.index("addrspace")
            space, words = int(words[at + 2]), words[:at] + words[at + 4 :]
        # The callee's address space comes before the type, so it cannot be taken for that of a `ptr` result.
        instruction.type = self._type(cursor)
        if cursor.accept("("):
            instruction.fixed_parameters = self._fixed_parameters(cursor)
        instruction.callee = self._value(cursor, types.pointer(space))
        self._arguments(cursor, instruction)
        instruction.attributes = table.merged(words, cursor.take() if cursor.peek()[0] == "#" else "")
        if cursor.accept("["):
            instruction.bundles = self._bundles(cursor)
        if instruction.opcode != "call":
            instruction.labels = self._labels(cursor)
        elif instruction.callee_name == "llvm.experimental.noalias.scope.decl":
            self._declared_scopes(instruction)

    def _declared_scopes(self, call: Instruction) -> None:
        match call.operands:
            case (MetadataArgument(content=Metadata() as scopes),):
                call.metadata = {**call.metadata, DECLARED_SCOPES: scopes}

    def _fixed_parameters(self, cursor: Cursor) -> int:
        """Count the parameters of a call's function type, which LLVM prints only if it is variadic."""
        count = 0
        while not cursor.accept("..."):
            self._type(cursor)
            cursor.at += 1
            count += 1
        cursor.at += 1
        return count

    def _arguments(self, cursor: Cursor, instruction: Instruction) -> None:
        values, attributes = [], []
        cursor.at += 1
        while not cursor.accept(")"):
            if cursor.accept("..."):
                continue
            type = self._type(cursor)
            plain = cursor.peek()[0] == "%" or type.text == "metadata"
            attributes.append(NO_ATTRIBUTES if plain else self._tables.attributes.read(cursor, starts_value))
            values.append(self._argument(cursor, type))
            cursor.accept(",")
        instruction.operands, instruction.argument_attributes = tuple(values), tuple(attributes)

    def _argument(self, cursor: Cursor, type: Type) -> Value:
        if type.text not in ("metadata", "label"):
            return self._value(cursor, type)
        if type.text == "label":
            return Opaque(type, cursor.take())
        start = cursor.at
        content = self._tables.metadata.operand(cursor) if cursor.peek()[0] == "!" else self._typed(cursor)
        return MetadataArgument(type, cursor.text_since(start), content)

    def _bundles(self, cursor: Cursor) -> tuple[tuple[str, tuple[Value, ...]], ...]:
        bundles = []
        while not cursor.accept("]"):
            tag, values = unquote(cursor.take()), []
            cursor.at += 1
            while not cursor.accept(")"):
                values.append(self._argument(cursor, self._type(cursor)))
                cursor.accept(",")
            bundles.append((tag, tuple(values)))
            cursor.accept(",")
        return tuple(bundles)


_QUALIFIERS = FLAGS | TAIL_MARKERS
_READERS: dict[str, Callable[[InstructionReader, Cursor, Instruction], None]] = {
    opcode: reader
    for opcodes, reader in (
        (BINARY, InstructionReader._pair),
        (("icmp", "fcmp"), InstructionReader._comparison),
        ((*CASTS, "va_arg"), InstructionReader._conversion),
        (("fneg", "freeze", "select"), InstructionReader._listed),
        (("extractelement", "insertelement", "shufflevector"), InstructionReader._listed),
        (("extractvalue", "insertvalue"), InstructionReader._member),
        (("phi",), InstructionReader._phi),
        (("alloca",), InstructionReader._alloca),
        (("load",), InstructionReader._load),
        (("store",), InstructionReader._store),
        (("fence",), InstructionReader._ordering),
        (("cmpxchg", "atomicrmw"), InstructionReader._atomic_update),
        (("getelementptr",), InstructionReader._address),
        (("ret", "br", "indirectbr", "resume", "unreachable"), InstructionReader._transfer),
        (("switch",), InstructionReader._switch),
        (("landingpad",), InstructionReader._landing_pad),
        (("catchswitch", "catchpad", "cleanuppad", "catchret", "cleanupret"), InstructionReader._funclet),
        (CALLS, InstructionReader._call),
    )
    for opcode in opcodes
}
