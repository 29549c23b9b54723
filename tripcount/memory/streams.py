"""This module tells the library's own streams, such as `stdout` and `std::cout`, from any others."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from tripcount.ir.model import Bytes, Global, Instruction, Module, Value
from tripcount.memory.addresses import Offsets
from tripcount.ops import streams
from tripcount.ops.operation import MemoryEffects
from tripcount.ops.table import library_function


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
        base, offset = self._offsets.of(format)
        variable = self._module.variables.get(base.name) if isinstance(base, Global) else None
        if variable is None or not variable.constant or not isinstance(variable.initializer, Bytes):
            return True
        return offset < 0 or streams.stores_count(variable.initializer.data[offset:].partition(b"\0")[0])

    @cached_property
    def _is_hooked(self) -> bool:
        return any(map(streams.STREAM_HOOK.fullmatch, self._module.functions))


def _sources(pointer: Value) -> Sequence[Value] | None:
    """Return the pointers that must lead to a standard stream if this one is to, or None if it may not."""
    if isinstance(pointer, Global):
        return () if streams.STREAM_OBJECT.fullmatch(pointer.name) else None
    if not isinstance(pointer, Instruction):
        return None
    match pointer.opcode, pointer.operands:
        case "load", (Global(name=name),) if name in streams.STREAM_POINTERS:
            return ()
        case "load" | "getelementptr" | "bitcast", (base, *_):
            return (base,)
        case "phi" | "select", operands:
            return operands[pointer.opcode == "select" :]
    if streams.STREAM_GETTER.fullmatch(pointer.callee_name):
        return ()
    operation = library_function(pointer.callee_name)
    effects = operation.memory if operation else None
    return pointer.operands[:1] if effects and effects.returns == effects.stream == 0 else None
