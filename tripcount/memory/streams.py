"""This module tells the library's own streams, such as `stdout` and `std::cout`, from any others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from tripcount.ir.model import Bytes, Global, Instruction, Integer, Module, TypeKind, Value
from tripcount.memory.addresses import Offsets
from tripcount.ops import streams
from tripcount.ops.operation import MemoryEffects
from tripcount.ops.table import library_function
from tripcount.ops.values import lane_type


class Streams:
    def __init__(self, module: Module) -> None:
        self._module, self._offsets = module, Offsets(module.layout)
        self._known: dict[Value, bool] = {}

    def is_standard(self, pointer: Value) -> bool:
        """Say whether a pointer is sure to point into such a stream, or into something that it leads to."""
        if pointer not in self._known:
            seen, pending = {pointer}, [pointer]
            while pending:
                current = pending.pop()
                if not self._known.get(current):
                    if (sources := _sources(current)) is None:
                        self._known[pointer] = False
                        return False
                    pending += [each for each in sources if each not in seen]
                    seen.update(sources)
            self._known |= dict.fromkeys(seen, True)
        return self._known[pointer]

    def is_plain_output(self, call: Instruction, effects: MemoryEffects) -> bool:
        """Say whether a call that writes to a stream runs only the library's code, on its own memory."""
        if effects.stream is not None and not self.is_standard(call.operands[effects.stream]):
            return False
        if effects.manipulator is not None:
            function = call.operands[effects.manipulator]
            if not isinstance(function, Global) or not streams.MANIPULATOR.fullmatch(function.name):
                return False
        return not self._is_hooked

    def may_store_count(self, format: Value) -> bool:
        """Return False only for a constant format that has no `%n`."""
        return (text := self._constant_text(format)) is None or streams.converts(text, b"n")

    def may_print_pointer(self, format: Value) -> bool:
        """Return False only for a constant format that has no `%p`, by which a pointer can be read back."""
        return (text := self._constant_text(format)) is None or streams.converts(text, b"p")

    def _constant_text(self, format: Value) -> bytes | None:
        base, offset = self._offsets.of(format)
        variable = self._module.variables.get(base.name) if isinstance(base, Global) else None
        if variable is None or not variable.constant or not isinstance(variable.initializer, Bytes):
            return None
        return None if offset < 0 else variable.initializer.data[offset:].partition(b"\0")[0]

    @cached_property
    def are_read_back(self) -> bool:
        """Say whether the module mentions a function that parses floats or reads files."""
        return any(map(streams.READER.fullmatch, self._module.functions))

    @cached_property
    def _is_hooked(self) -> bool:
        module = self._module
        if any(map(streams.STREAM_HOOK.fullmatch, module.functions)):
            return True
        named = [name for name in module.variables if _is_stream_variable(name)]
        if any(
            each.initializer or each.replaceable_initializer
            for each in map(module.variables.__getitem__, named)
        ):
            return True  # the program supplies the stream, as one for a small device does
        setters = [name for name in streams.BUFFER_SETTERS if name in module.functions]
        return any(map(self._redirects, self._code_near([*named, *setters])))

    def _code_near(self, names: Sequence[str]) -> Iterator[Instruction]:
        """Yield the code of the functions that may mention a name. The text spares reading all the others."""
        module = self._module
        bodies = module.text.split("\ndefine ")[1:] if names else []
        has_text = len(bodies) == len(module.defined)
        for position, function in enumerate(module.defined if names else ()):
            if not has_text or any(f"@{name}" in bodies[position] for name in names):
                yield from module.functions[function].instructions

    def _redirects(self, user: Instruction) -> bool:
        """Say whether a foreign pointer is put in a stream, as by `stdout = file` or an inlined `tie`."""
        if user.callee_name in streams.BUFFER_SETTERS:
            return not all(isinstance(buffer, Integer) for buffer in user.operands[1:2])
        if user.opcode != "store":
            return False
        value, address = user.operands
        if lane_type(value.type).kind is not TypeKind.POINTER or isinstance(value, Integer):
            return False
        is_variable = isinstance(address, Global) and address.name in streams.STREAM_POINTERS
        return (is_variable or self.is_standard(address)) and not self.is_standard(value)


def _is_stream_variable(name: str) -> bool:
    return name in streams.STREAM_POINTERS or bool(streams.STREAM_OBJECT.fullmatch(name))


def is_console(pointer: Value) -> bool:
    """Say whether a pointer is C's `stdout` or `stderr`."""
    match pointer:
        case Instruction(opcode="load", operands=(Global(name=name),)):
            return name in streams.STREAM_POINTERS
    return False


def _sources(pointer: Value) -> Sequence[Value] | None:
    """Return the pointers that must lead to a standard stream if this one is to, or None if it may not."""
    if isinstance(pointer, Global):
        return () if streams.STREAM_OBJECT.fullmatch(pointer.name) else None
    if not isinstance(pointer, Instruction):
        return None
    if is_console(pointer):
        return ()
    match pointer.opcode, pointer.operands:
        case "load" | "getelementptr" | "bitcast", (base, *_):
            return (base,)
        case "phi" | "select", operands:
            return operands[pointer.opcode == "select" :]
    if streams.STREAM_GETTER.fullmatch(pointer.callee_name):
        return ()
    if streams.FACET_GETTER.fullmatch(pointer.callee_name):
        facet = pointer.operands[-1]
        return () if isinstance(facet, Global) and streams.CTYPE_FACET.fullmatch(facet.name) else None
    operation = library_function(pointer.callee_name)
    effects = operation.memory if operation else None
    return pointer.operands[:1] if effects and effects.returns == effects.stream == 0 else None
