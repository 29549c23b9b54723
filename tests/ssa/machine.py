"""The reference interpreter with the functions that `programs` declares, and a trace of accesses."""

from collections import defaultdict

from reference.interpreter import Interpreter, Unwinding
from reference.memory import Memory


class _TracedMemory(Memory):
    def __init__(self, layout):
        super().__init__(layout)
        self.accessor, self.reads, self.writes = None, defaultdict(set), defaultdict(set)

    def read(self, address, size):
        self.reads[self.accessor].update(range(address, address + size))
        return super().read(address, size)

    def write(self, address, content):
        self.writes[self.accessor].update(range(address, address + len(content)))
        super().write(address, content)


class Machine(Interpreter):
    """Edges and accesses are those of the outermost function. A callee's accesses count as the call's."""

    def __init__(self, module):
        super().__init__(module, _TracedMemory(module.layout), {})
        self.kept, self.edges = None, set()
        for name, variable in module.variables.items():
            self.addresses[name] = self.memory.allocate(module.layout.alloc_size(variable.value_type))
            self.memory.put(variable.value_type, self.addresses[name], self.value(variable.initializer, {}))

    def on_edge(self, frame, source, target):
        if not frame.calls:
            self.edges.add((source, target))

    def execute(self, instruction, operands, frame):
        if not frame.calls:
            self.memory.accessor = instruction
        return super().execute(instruction, operands, frame)

    def copy_by_value(self, formal, address):
        return self.memory.read(address, 32)

    def call_declared(self, call, operands):
        match call.callee_name:
            case "keep":
                self.kept = operands[0]
            case "kept":
                return self.kept
            case "poke":
                self.memory.write(self.kept + 3, b"\x11" * 8)
            case "throw":
                raise Unwinding
            case _:
                return super().call_declared(call, operands)
        return None
