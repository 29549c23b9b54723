"""This module finds which functions and calls can return to their callers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tripcount.ir.model import VOID, Function, Instruction, Integer, Module
from tripcount.ir.opcodes import CALLS
from tripcount.ops.operation import Operation, Return
from tripcount.ops.table import operation_of


def has_attribute(module: Module, call: Instruction, attribute: str) -> bool:
    """Say whether a call, or the function that it names, is marked with `attribute`."""
    callee = module.functions.get(call.callee_name)
    return attribute in call.attributes or (callee is not None and attribute in callee.attributes)


def is_builtin(module: Module, call: Instruction) -> bool:
    """Say whether a call may be taken to do what the name of its callee says."""
    if "builtin" in call.attributes or call.callee_name.startswith("llvm."):
        return True
    return not has_attribute(module, call, "nobuiltin")


def returns_twice(module: Module, call: Instruction, operation: Operation | None) -> bool:
    """`operation` is the table's entry for the call, if it has one."""
    is_setjmp = operation is not None and operation.returns is Return.TWICE
    return is_setjmp or has_attribute(module, call, "returns_twice")


def runs_as_written(function: Function) -> bool:
    """Say whether a call of the function is one run of the blocks that it has here, up to a `ret`."""
    return function.has_final_body and not function.is_coroutine and "naked" not in function.attributes


def _sure_callee(call: Instruction) -> str:
    """Return the name of the callee, or "" if the linker may take the call out."""
    return "" if any(tag == "deactivation-symbol" for tag, _ in call.bundles) else call.callee_name


class Returns:
    """A function can return if a path leads from its entry to a `ret` through calls that can return.

    The definition is recursive, and its least fixed point is taken, so recursion with no base case does not
    return. The search stops at the first such path, and so parses few of the callees.
    """

    def __init__(self, module: Module) -> None:
        self.module = module
        self._known: dict[str, bool] = {}
        self._calls_setjmp: dict[Function, bool] = {}

    @cached_property
    def _defined(self) -> frozenset[str]:
        return frozenset(self.module.defined)

    def can_return(self, function_name: str) -> bool:
        if self._settled(function_name) is None:
            self._solve(function_name)
        return self._known[function_name]

    def call_can_return(self, call: Instruction) -> bool:
        return not self._stops(call) and self.can_return(_sure_callee(call))

    def calls_setjmp(self, function: Function) -> bool:
        """Say whether control can come back into `function` along an edge that its graph does not have."""
        if function not in self._calls_setjmp:
            calls = (each for each in function.instructions if each.opcode in CALLS)
            self._calls_setjmp[function] = any(map(self.returns_twice, calls))
        return self._calls_setjmp[function]

    def returns_twice(self, call: Instruction) -> bool:
        return returns_twice(self.module, call, operation_of(call))

    def _stops(self, call: Instruction) -> bool:
        """Say whether the call shows, without the callee's body or attributes, that control ends there."""
        if "noreturn" in call.attributes:
            return True
        if (operation := operation_of(call, self._defined)) is None or not is_builtin(self.module, call):
            return False
        tested = (call.operands[position] for position in operation.undefined_if_zero)
        return operation.returns is Return.NEVER or any(
            isinstance(v, Integer) and not v.value for v in tested
        )

    def _settled(self, name: str) -> bool | None:
        """Say whether a function can return, or None if its body has yet to be searched."""
        if name not in self._known:
            function = self.module.functions.get(name)
            if function is not None and "noreturn" in function.attributes:
                self._known[name] = False
            elif function is None or not runs_as_written(function):
                self._known[name] = True
        return self._known.get(name)

    def _solve(self, root: str) -> None:
        """Search `root` and its callees together. A path that meets an unsettled callee waits for it."""
        seen: dict[str, set[str]] = {}
        waiting: defaultdict[str, list[tuple[str, Iterator[Instruction]]]] = defaultdict(list)
        paths: list[tuple[str, Iterator[Instruction]]] = []

        def visit(name: str, label: str) -> None:
            if label not in seen.setdefault(name, set()):
                seen[name].add(label)
                paths.append((name, iter(self.module.functions[name].blocks[label].instructions)))

        visit(root, self.module.functions[root].entry.label)
        while paths:
            name, rest = paths.pop()
            for instruction in () if name in self._known else rest:
                if instruction.opcode == "ret":
                    self._known[name] = True
                    paths.extend(waiting.pop(name, ()))
                elif instruction.opcode in ("call", "invoke"):
                    for label in instruction.labels[1:]:
                        visit(name, label)
                    callee = _sure_callee(instruction)
                    returns = False if self._stops(instruction) else self._settled(callee)
                    if instruction.labels:
                        rest = self._jump_to(instruction.labels[0])
                    if returns is None:
                        waiting[callee].append((name, rest))
                        visit(callee, self.module.functions[callee].entry.label)
                    elif returns and instruction.labels:
                        visit(name, instruction.labels[0])
                    if not returns:
                        break
                else:
                    for label in instruction.labels:
                        visit(name, label)
        for name in seen:
            self._known.setdefault(name, False)

    @staticmethod
    def _jump_to(label: str) -> Iterator[Instruction]:
        """Yield the branch that is left of an invoke once its callee has returned."""
        yield Instruction(VOID, "br", labels=(label,))
