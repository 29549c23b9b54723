"""This module spells operands, types, attributes and metadata for `writer`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tripcount.ir.attribute_names import (
    RETURN_PREFIX,
    Attributes,
    calling_convention,
    function_attributes,
    is_string_attribute,
    return_attributes,
)
from tripcount.ir.floats import literal_of
from tripcount.ir.local_names import LocalNames
from tripcount.ir.model import (
    DECLARED_SCOPES,
    Aggregate,
    Argument,
    BlockAddress,
    Bytes,
    Float,
    Function,
    Global,
    InlineAssembly,
    Instruction,
    Integer,
    KeywordConstant,
    Metadata,
    MetadataArgument,
    Module,
    Opaque,
    Undefined,
    Value,
    Zero,
)
from tripcount.ir.opcodes import ASSEMBLY_FLAGS, CASTS, ORDERED_FLAGS
from tripcount.ir.tokens import identifier, is_number, quote
from tripcount.ir.types import Type, TypeKind, struct_type

_WIDEST_DECIMAL = 4096  # bits; Python refuses to print thousands of decimal digits


def global_name(name: str) -> str:
    return f"@{name}" if is_number(name) else f"@{identifier(name)}"


def flag_words(flags: frozenset[str]) -> str:
    """Spell the flags that follow an opcode, each with a space before it."""
    return "".join([f" {flag}" for flag in ORDERED_FLAGS if flag in flags]) if flags else ""


def attribute_words(attributes: Attributes, in_group: bool = False) -> str:
    """Spell attributes, each with a space before it."""
    return "".join([f" {_attribute(name, value, in_group)}" for name, value in attributes.items()])


def leading_attributes(attributes: Attributes) -> str:
    """Spell what comes before the return type of a function or a call, with a space before each word."""
    return attribute_words(calling_convention(attributes)) + attribute_words(return_attributes(attributes))


def _attribute(name: str, value: str, in_group: bool) -> str:
    name = name.removeprefix(RETURN_PREFIX)
    if is_string_attribute(name):
        key = name if name.startswith('"') else quote(name)
        return f"{key}={quote(value)}" if value else key
    if not value:
        return name
    if in_group and name in ("align", "alignstack"):
        return f"{name}={value}"
    return f"align {value}" if name == "align" else f"{name}({value})"


class ValueWriter:
    """This spells the operands of one module.

    It notes each named type, attribute group and metadata node that it refers to, so that the caller can
    write their definitions at the end.
    """

    def __init__(self, module: Module) -> None:
        self.module = module
        self._local_names: dict[Function, LocalNames] = {}
        self._types: dict[str, Type] = dict(module.types)  # every type met so far with a name in it
        self._groups: dict[str, int] = {}
        self._nodes: list[Metadata] = []
        self._node_numbers: dict[Metadata, int] = {}

    def local_names(self, function: Function) -> LocalNames:
        if function not in self._local_names:
            self._local_names[function] = LocalNames(function)
        return self._local_names[function]

    def type(self, type: Type) -> str:
        if "%" in type.text and type.text not in self._types:
            pending = [type]
            while pending:
                if (each := pending.pop()).text not in self._types:
                    self._types[each.text] = each
                    pending += each.elements
        return type.text

    def typed(self, value: Value, names: LocalNames | None = None) -> str:
        return f"{self.type(value.type)} {self.value(value, names)}"

    def typed_list(self, values: Iterable[Value], names: LocalNames | None = None) -> str:
        return ", ".join([self.typed(value, names) for value in values])

    def value(self, value: Value, names: LocalNames | None = None) -> str:
        """Spell `value` without its type. `names` belongs to the function that uses it, if one does."""
        if names is not None and value in names.values:
            return names.values[value]
        match value:
            case Integer():
                return _integer(value)
            case Float():
                return value.literal or literal_of(value.type.text, value.value)
            case Global():
                return self._global(value.name)
            case Undefined():
                return "poison" if value.poison else "undef"
            case Zero():
                return "zeroinitializer"
            case Bytes():
                return f"c{quote(value.data)}"
            case Aggregate():
                return self._aggregate(value)
            case Opaque():
                return self._opaque(value, names)
            case Instruction(block=None, name=None):
                return self._expression(value)
        what = f"%{value.name}" if isinstance(value, Argument | Instruction) else type(value).__name__
        user = f"@{names.function.name}" if names else "a constant"
        raise ValueError(f"{user} uses {what}, which it does not define")

    def _global(self, name: str) -> str:
        module = self.module
        if name not in module.functions and name not in module.variables and name not in module.aliases:
            raise ValueError(f"@{name} is used, but the module does not declare it")
        return global_name(name)

    def _aggregate(self, value: Aggregate) -> str:
        elements = self.typed_list(value.elements)
        if value.type.kind is TypeKind.ARRAY:
            return f"[{elements}]"
        if value.type.kind is TypeKind.VECTOR:
            return f"<{elements}>"
        return f"<{{ {elements} }}>" if value.type.packed else f"{{ {elements} }}"

    def _expression(self, value: Instruction) -> str:
        head, operands = value.opcode + flag_words(value.flags), self.typed_list(value.operands)
        if value.inrange is not None:
            head += f" inrange({value.inrange[0]}, {value.inrange[1]})"
        if value.element is not None:
            operands = f"{self.type(value.element)}, {operands}"
        if value.opcode in CASTS:
            operands += f" to {self.type(value.type)}"
        return f"{head} ({operands})"

    def _opaque(self, value: Opaque, names: LocalNames | None) -> str:
        match value:
            case InlineAssembly():
                flags = "".join(f"{flag} " for flag in ASSEMBLY_FLAGS if flag in value.flags)
                return f"asm {flags}{quote(value.template)}, {quote(value.constraints)}"
            case BlockAddress():
                function = self._global(value.function)
                label = self.local_names(self.module.functions[value.function]).label(value.label)
                return f"blockaddress({function}, {label})"
            case KeywordConstant(keyword="dso_local_equivalent" | "no_cfi"):
                return f"{value.keyword} {self.value(value.operands[0])}"
            case KeywordConstant():
                return f"{value.keyword} ({self.typed_list(value.operands)})"
            case MetadataArgument(content=Value() as content):
                return self.typed(content, names)
            case MetadataArgument():
                spelling = self._metadata_operand(value.content)
                return self.node(Metadata()) if spelling == "null" else spelling
        return value.text

    def group(self, attributes: Attributes) -> str:
        """Return a space and the name of a group that holds `attributes`, or "" if there are none."""
        words = attribute_words(attributes, in_group=True)
        return f" #{self._groups.setdefault(words, len(self._groups))}" if words else ""

    def function_group(self, attributes: Attributes) -> str:
        """Do as `group` does, for those attributes of a function or a call that follow its arguments."""
        return self.group(function_attributes(attributes))

    def node(self, node: Metadata) -> str:
        if node not in self._node_numbers:
            self._node_numbers[node] = len(self._nodes)
            self._nodes.append(node)
        return f"!{self._node_numbers[node]}"

    def attachments(self, attached: Iterable[tuple[str, Metadata]], separator: str) -> str:
        """Spell each `!kind !7` with `separator` before it."""
        return "".join(
            [
                f"{separator}!{kind} {self.node(node)}"
                for kind, node in attached
                if kind != DECLARED_SCOPES and not is_debug_info(node)
            ]
        )

    def _metadata_operand(self, operand: Metadata | Value | str | None) -> str:
        match operand:
            case str():
                return f"!{quote(operand)}"
            case Value():
                return self.typed(operand)
            case Metadata(debug_kind=""):
                return self.node(operand)
        return "null"

    def type_definitions(self) -> Iterator[str]:
        for name, type in self._types.items():
            if name.startswith("%"):
                is_opaque = type.kind is not TypeKind.STRUCT
                yield f"{name} = type {'opaque' if is_opaque else struct_type(type.elements, type.packed)}"

    def group_definitions(self) -> Iterator[str]:
        return (f"attributes #{number} = {{{words} }}" for words, number in self._groups.items())

    def node_definitions(self) -> Iterator[str]:
        # The list grows while it is walked, as nodes refer to others.
        for number, node in enumerate(self._nodes):
            operands = [self._metadata_operand(each) for each in node.operands if not _is_location(each)]
            yield f"!{number} = {'distinct ' * node.distinct}!{{{', '.join(operands)}}}"


def is_debug_info(node: Metadata) -> bool:
    """Say whether `node` is a debug info node, or an `!llvm.loop` node that holds nothing but locations."""
    if len(node.operands) > 1 and node.operands[0] is node:
        return all(map(_is_location, node.operands[1:]))
    return bool(node.debug_kind)


def _is_location(operand: Metadata | Value | str | None) -> bool:
    return isinstance(operand, Metadata) and operand.debug_kind == "DILocation"


def _integer(constant: Integer) -> str:
    bits = constant.type.bits
    value = constant.value % (1 << bits)
    if constant.type.kind is TypeKind.POINTER:
        return f"inttoptr (i{bits} {value} to {constant.type})" if value else "null"
    if bits == 1:
        return "true" if value else "false"
    if bits > _WIDEST_DECIMAL:
        return f"u0x{value:X}"
    return str(value - (1 << bits) if value >> (bits - 1) else value)
