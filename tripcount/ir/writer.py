"""This module prints a Module as text for LLVM 22, from the fields of the model.

Debug info is left out, because the model does not hold it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

from tripcount.ir.instruction_writer import InstructionWriter
from tripcount.ir.model import Alias, Function, GlobalVariable, Module, SymbolProperties
from tripcount.ir.tokens import identifier, is_number, quote
from tripcount.ir.value_writer import ValueWriter, attribute_words, global_name, leading_attributes


def write(module: Module) -> str:
    """Return the text of `module`.

    A model that cannot be spelled, such as one that uses a value it never defines, raises ValueError. The
    text is not verified here: `reader.read` does that.
    """
    values = ValueWriter(module)
    aliases = module.aliases.items()
    symbols = (
        [(name, _variable(each, values)) for name, each in module.variables.items()],
        [(name, _alias(each, values)) for name, each in aliases if not each.is_ifunc],
        [(name, _alias(each, values)) for name, each in aliases if each.is_ifunc],
        [(name, _function(each, values)) for name, each in module.functions.items()],
    )
    metadata = [*_named_metadata(module, values), *values.node_definitions()]
    sections = (
        _settings(module),
        values.type_definitions(),
        (f"${identifier(name)} = comdat {selection}" for name, selection in module.comdats.items()),
        _in_numbered_order(symbols),
        values.group_definitions(),
        metadata,
    )
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _settings(module: Module) -> Iterator[str]:
    yield f"source_filename = {quote(module.source_filename)}"
    if module.layout.text:
        yield f"target datalayout = {quote(module.layout.text)}"
    if module.triple:
        yield f"target triple = {quote(module.triple)}"
    for line in module.assembly:
        yield f"module asm {quote(line)}"


def _in_numbered_order(kinds: Sequence[list[tuple[str, str]]]) -> Iterator[str]:
    """Yield the texts in `kinds`, which has a list of (name, text) for each kind of symbol.

    One kind follows another, except where that would put `@7` before `@5`, which LLVM refuses.
    """
    numbered = deque(sorted((name for kind in kinds for name, _ in kind if is_number(name)), key=int))
    queues = [deque(kind) for kind in kinds]
    while queues := [queue for queue in queues if queue]:
        ready = next((q for q in queues if not is_number(q[0][0]) or q[0][0] == numbered[0]), None)
        if ready is None:
            raise ValueError(f"the unnamed symbol @{numbered[0]} comes after one with a higher number")
        name, text = ready.popleft()
        if is_number(name):
            numbered.popleft()
        yield text


def _named_metadata(module: Module, values: ValueWriter) -> Iterator[str]:
    for name, nodes in module.named_metadata.items():
        kept = [values.node(node) for node in nodes if not node.debug_kind]
        if kept or not nodes:
            yield f"!{name} = !{{{', '.join(kept)}}}"


def _words(*words: str) -> str:
    """Join the words that are not empty, each with a space before it."""
    return "".join([f" {word}" for word in words if word])


def _binding(linkage: str, properties: SymbolProperties) -> str:
    """Spell the words with which every kind of symbol starts."""
    linkage = "" if linkage == "external" else linkage
    return _words(linkage, "dso_local" * properties.dso_local, properties.visibility, properties.dll_storage)


def _storage(properties: SymbolProperties) -> str:
    """Spell the words that follow the binding of a variable or an alias."""
    model = properties.thread_local
    thread_local = "thread_local" if model == "generaldynamic" else model and f"thread_local({model})"
    return _words(thread_local, properties.unnamed_addr)


def _placement(properties: SymbolProperties, separator: str) -> str:
    """Spell the properties that end a symbol's line, except for metadata, each after `separator`."""
    phrases = (
        properties.section and f"section {quote(properties.section)}",
        properties.partition and f"partition {quote(properties.partition)}",
        properties.code_model and f"code_model {quote(properties.code_model)}",
        *sorted(properties.sanitizer_flags),
        "" if properties.comdat is None else f"comdat(${identifier(properties.comdat)})",
        f"align {properties.alignment}" if properties.alignment else "",
    )
    return "".join(separator + phrase for phrase in phrases if phrase)


def _variable(variable: GlobalVariable, values: ValueWriter) -> str:
    properties = variable.properties
    initializer = variable.initializer or variable.replaceable_initializer
    words = _words(
        f"addrspace({properties.address_space})" if properties.address_space else "",
        "externally_initialized" * variable.externally_initialized,
        "constant" if variable.constant else "global",
        values.type(variable.value_type),
        values.value(initializer) if initializer else "",
    )
    external = " external" if initializer is None and variable.linkage == "external" else ""
    return (
        f"{global_name(variable.name)} ={external}{_binding(variable.linkage, properties)}"
        f"{_storage(properties)}{words}{_placement(properties, ', ')}"
        f"{values.attachments(properties.metadata, ', ')}{values.group(variable.attributes)}"
    )


def _alias(alias: Alias, values: ValueWriter) -> str:
    properties = alias.properties
    return (
        f"{global_name(alias.name)} ={_binding(alias.linkage, properties)}{_storage(properties)}"
        f" {'ifunc' if alias.is_ifunc else 'alias'} {values.type(alias.value_type)},"
        f" {values.typed(alias.target)}{_placement(properties, ', ')}"
        f"{values.attachments(properties.metadata, ', ')}"
    )


def _function(function: Function, values: ValueWriter) -> str:
    header = _header(function, values)
    attached = values.attachments(function.properties.metadata, " ")
    if not function.blocks:
        return f"\ndeclare{attached}{header}"
    names, instructions = values.local_names(function), InstructionWriter(function, values)
    blocks = (
        f"{names.labels[label][1:]}:\n"
        + "".join([f"  {instructions.write(i)}\n" for i in block.instructions])
        for label, block in function.blocks.items()
    )
    body = "\n".join(blocks)
    return f"\ndefine{header}{attached} {{\n{body}}}"


def _header(function: Function, values: ValueWriter) -> str:
    properties = function.properties
    names = values.local_names(function).values if function.blocks else {}
    parameters = [
        values.type(each.type) + attribute_words(each.attributes) + _words(names.get(each, ""))
        for each in function.arguments
    ]
    says_space = properties.address_space or values.module.layout.program_address_space
    constants = {
        "prefix": function.prefix,
        "prologue": function.prologue,
        "personality": function.personality,
    }
    return (
        f"{_binding(function.linkage, properties)}{leading_attributes(function.attributes)}"
        f" {values.type(function.return_type)} {global_name(function.name)}"
        f"({', '.join(parameters + ['...'] * function.variadic)})"
        + _words(properties.unnamed_addr, f"addrspace({properties.address_space})" if says_space else "")
        + values.function_group(function.attributes)
        + _placement(properties, " ")
        + _words(function.garbage_collector and f"gc {quote(function.garbage_collector)}")
        + _words(*(f"{word} {values.typed(value)}" for word, value in constants.items() if value))
    )
