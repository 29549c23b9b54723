"""Which callees without a plan leave every pointer in memory as it is, as one that only frees does."""

from __future__ import annotations

from tripcount.cache.floats import closure
from tripcount.cfg.calls import CallGraph
from tripcount.ir.model import Instruction, Module
from tripcount.memory.addresses import is_opcode
from tripcount.memory.calls import Calls


class Writers:
    def __init__(self, module: Module, calls: Calls) -> None:
        self._functions, self._graph, self._calls = module.functions, CallGraph(module), calls
        self._known: dict[str, bool] = {}

    def may_write(self, call: Instruction) -> bool:
        """Say whether a callee, or any that it calls, may write to more than its own variables."""
        if not self._calls.is_defined(name := call.callee_name):
            return True
        if name not in self._known:
            reached = (self._functions[each] for each in closure([name], self._graph.callees))
            self._known[name] = any(self._writes(i) for function in reached for i in function.instructions)
        return self._known[name]

    def _writes(self, instruction: Instruction) -> bool:
        if instruction.callee is None:
            is_local = instruction.opcode == "store" and is_opcode(instruction.operands[1], "alloca")
            return instruction.opcode in ("store", "atomicrmw", "cmpxchg", "va_arg") and not is_local
        if self._calls.is_defined(instruction.callee_name) or self._calls.has(instruction, "noreturn"):
            return False
        effects = self._calls.known(instruction)
        return effects is None or effects.moves or (bool(effects.writes) and not effects.releases)
