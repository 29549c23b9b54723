"""This module spells the instructions of one function for `writer`, from their fields."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import zip_longest

from tripcount.ir.model import Function, Instruction, Type, TypeKind, Value
from tripcount.ir.opcodes import BINARY, CALLS, CASTS, OPCODES, TAIL_MARKERS
from tripcount.ir.tokens import quote
from tripcount.ir.value_writer import ValueWriter, attribute_words, flag_words, leading_attributes

_ALWAYS_ATOMIC = frozenset({"fence", "cmpxchg", "atomicrmw"})
_FUNCLET_OPCODES = frozenset({"catchswitch", "catchpad", "cleanuppad", "catchret", "cleanupret"})


class InstructionWriter:
    def __init__(self, function: Function, values: ValueWriter) -> None:
        self._function = function
        self._values = values
        self._names = values.local_names(function)
        self._type = values.type

    def write(self, instruction: Instruction) -> str:
        """Spell `instruction` on one line, without indentation."""
        opcode, flags = instruction.opcode, instruction.flags
        if opcode not in OPCODES:
            raise ValueError(f"@{self._function.name} has an instruction with the unknown opcode {opcode!r}")
        text = opcode + flag_words(flags - {"atomic"} if opcode in _ALWAYS_ATOMIC else flags)
        if opcode == "call":
            text = " ".join([*(flags & TAIL_MARKERS), text])
        if instruction.predicate:
            text += f" {instruction.predicate}"
        if instruction.type.kind is not TypeKind.VOID:
            text = f"{self._names.values[instruction]} = {text}"
        try:
            text += self._operands(instruction)
        except IndexError:
            cause = f"has too few operands or labels in @{self._function.name}"
            raise ValueError(f"{instruction!r} {cause}") from None
        return text + self._values.attachments(instruction.metadata.items(), ", ")

    def _value(self, value: Value) -> str:
        return self._values.value(value, self._names)

    def _typed(self, values: Iterable[Value]) -> str:
        return self._values.typed_list(values, self._names)

    def _labels(self, labels: Iterable[str]) -> str:
        return ", ".join([f"label {self._names.label(label)}" for label in labels])

    def _element(self, instruction: Instruction) -> str:
        if instruction.element is None:
            raise ValueError(f"{instruction!r} in @{self._function.name} has no `element` type")
        return self._type(instruction.element)

    def _operands(self, instruction: Instruction) -> str:
        """Spell what follows the opcode, flags and predicate. It is empty, or starts with a space."""
        opcode, operands, labels = instruction.opcode, instruction.operands, instruction.labels
        if opcode in BINARY or opcode in ("icmp", "fcmp"):
            return f" {self._typed(operands[:1])}, {self._value(operands[1])}"
        if opcode in CASTS:
            return f" {self._typed(operands)} to {self._type(instruction.type)}"
        if opcode in CALLS:
            return self._call(instruction)
        if opcode in _FUNCLET_OPCODES:
            return self._funclet(instruction)
        match opcode:
            case "load":
                return f" {self._type(instruction.type)}, {self._typed(operands)}{_access(instruction)}"
            case "store" | "cmpxchg" | "atomicrmw":
                return f" {self._typed(operands)}{_access(instruction)}"
            case "fence":
                return _access(instruction)
            case "getelementptr":
                return f" {self._element(instruction)}, {self._typed(operands)}"
            case "alloca":
                count = f", {self._typed(operands)}" if operands else ""
                space = instruction.type.address_space
                where = f", addrspace({space})" if space else ""
                return f" {self._element(instruction)}{count}{_access(instruction)}{where}"
            case "phi":
                incoming = (
                    f"[ {self._value(operands[at])}, {self._names.label(labels[at])} ]"
                    for at in range(max(len(operands), len(labels)))
                )
                return f" {self._type(instruction.type)} {', '.join(incoming)}"
            case "br":
                return f" {self._typed(operands)}{', ' * len(operands)}{self._labels(labels)}"
            case "switch":
                cases = (
                    f"{self._typed([operands[at]])}, {self._labels([labels[at]])} "
                    for at in range(1, max(len(operands), len(labels)))
                )
                return f" {self._typed(operands[:1])}, {self._labels(labels[:1])} [ {''.join(cases)}]"
            case "indirectbr":
                return f" {self._typed(operands)}, [{self._labels(labels)}]"
            case "ret" if not operands:
                return " void"
            case "unreachable":
                return ""
            case "va_arg":
                return f" {self._typed(operands)}, {self._type(instruction.type)}"
            case "landingpad":
                words = [self._type(instruction.type), *(instruction.flags & {"cleanup"})]
                for clause in operands:
                    words += [
                        "filter" if clause.type.kind is TypeKind.ARRAY else "catch",
                        self._typed([clause]),
                    ]
                return " " + " ".join(words)
        return f" {self._typed(operands)}" + "".join([f", {index}" for index in instruction.indices])

    def _call(self, call: Instruction) -> str:
        if call.callee is None:
            raise ValueError(f"{call!r} in @{self._function.name} has no callee")
        text = leading_attributes(call.attributes)
        space = call.callee.type.address_space
        if (space or self._values.module.layout.program_address_space) and call.opcode != "callbr":
            text += f" addrspace({space})"
        text += f" {self._type(call.type)}"
        if call.fixed_parameters is not None:
            text += f" {self._parameter_types(each.type for each in call.operands[: call.fixed_parameters])}"
        text += f" {self._value(call.callee)}({self._arguments(call)})"
        text += self._values.function_group(call.attributes)
        if call.bundles:
            bundles = (f"{quote(tag)}({self._typed(values)})" for tag, values in call.bundles)
            text += f" [ {', '.join(bundles)} ]"
        if call.opcode == "invoke":
            text += f" to {self._labels([call.labels[0]])} unwind {self._labels([call.labels[1]])}"
        elif call.opcode == "callbr":
            text += f" to {self._labels([call.labels[0]])} [{self._labels(call.labels[1:])}]"
        return text

    def _parameter_types(self, fixed: Iterable[Type]) -> str:
        return f"({', '.join([*map(self._type, fixed), '...'])})"

    def _arguments(self, call: Instruction) -> str:
        attributes = call.argument_attributes[: len(call.operands)]
        arguments = [
            f"{self._type(value.type)}{attribute_words(own or {})} {self._value(value)}"
            for value, own in zip_longest(call.operands, attributes)
        ]
        # A musttail call in a variadic function passes the variable arguments on.
        if "musttail" in call.flags and self._function.variadic:
            arguments.append("...")
        return ", ".join(arguments)

    def _funclet(self, instruction: Instruction) -> str:
        parent, labels = self._value(instruction.operands[0]), instruction.labels
        match instruction.opcode:
            case "catchswitch":
                handlers = labels[:-1] if instruction.has_unwind_label else labels
                unwind = self._labels(labels[len(handlers) :]) or "to caller"
                return f" within {parent} [{self._labels(handlers)}] unwind {unwind}"
            case "catchret":
                return f" from {parent} to {self._labels(labels)}"
            case "cleanupret":
                return f" from {parent} unwind {self._labels(labels) or 'to caller'}"
        return f" within {parent} [{self._typed(instruction.operands[1:])}]"


def _access(instruction: Instruction) -> str:
    """Spell the scope, orderings and alignment of a memory access, as far as it has them."""
    text = f" syncscope({quote(instruction.sync_scope)})" if instruction.sync_scope else ""
    for ordering in (instruction.ordering, instruction.failure_ordering):
        text += f" {ordering}" if ordering else ""
    return text + (f", align {instruction.alignment}" if instruction.alignment else "")
