"""Which calls to inline, and in what order to prepare the callees."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from tripcount.cfg.dominators import search
from tripcount.cfg.returns import Returns
from tripcount.ir.model import Function, Instruction, Module, Type
from tripcount.ssa.inline import Body


class Inline(Enum):
    SMALL = "small"  # small callees without loops, into functions that have loops
    ALL = "all"  # every callee that is not recursive, within a budget


# The calls to inline, and why the other calls to defined functions stay.
Choice = tuple[dict[Instruction, Body], dict[Instruction, str]]

_SMALL_AS_WRITTEN = 600  # instructions
_SMALL_AS_PREPARED = 250
_GROWTH = 30_000  # instructions that one function may gain, besides the share that grows with its size
_GROWTH_PER_INSTRUCTION = 10
_DEPTH = 48

_UNCOPYABLE = frozenset({"indirectbr", "callbr", "catchswitch", "catchpad", "cleanuppad"})
_TIED_TO_FRAME = ("llvm.va_start", "llvm.localescape", "llvm.coro.", "llvm.experimental.deoptimize")
_OVER_BUDGET = "the budget for inlining is spent"


@dataclass(frozen=True, slots=True)
class _Ready:
    function: Function
    skipped: Mapping[Instruction, str]
    size: int
    depth: int


class Callees:
    def __init__(self, module: Module, returns: Returns, inline: Inline) -> None:
        self._module, self._returns, self._inline = module, returns, inline
        self._obstacles: dict[str, str | None] = {}
        self._ready: dict[str, _Ready] = {}

    @cached_property
    def _defined(self) -> frozenset[str]:
        return frozenset(self._module.defined)

    def is_defined(self, name: str) -> bool:
        return name in self._defined

    def has_cycle(self, name: str) -> bool:
        function = self._module.functions[name]
        tree = search(function.entry.label, lambda label: function.blocks[label].terminator.labels)
        return any(tree.is_ancestor(b, a) for a in tree.first for b in function.blocks[a].terminator.labels)

    def bottom_up(self, root: str) -> list[str]:
        """The functions that must be prepared and added before `root`, each after its own callees."""
        calls: dict[str, list[str]] = {}

        def waiting(name: str) -> list[str]:
            callees = dict.fromkeys(call.callee_name for call in self._calls(self._module.functions[name]))
            calls[name] = [each for each in callees if each not in self._ready and not self._obstacle(each)]
            return calls[name]

        tree = search(root, waiting)
        if not any(tree.is_ancestor(callee, name) for name in calls for callee in calls[name]):
            return [name for name in tree.last if name != root]
        self._mark_recursion(calls)
        return self.bottom_up(root)

    def add(self, function: Function, skipped: Mapping[Instruction, str]) -> None:
        size = _size(function)
        if self._inline is Inline.SMALL and size > _SMALL_AS_PREPARED:
            self._obstacles[function.name] = "it is not small"
        elif size > _GROWTH // 4 and _OVER_BUDGET in skipped.values():
            # Otherwise each of a long line of callers would be filled to the brim with the same code.
            self._obstacles[function.name] = _OVER_BUDGET
        depth = max(len(block.calls) for block in function.blocks.values())
        self._ready[function.name] = _Ready(function, skipped, size, depth)

    def choose(self, caller: Function) -> Choice:
        """The budget goes to the smallest callees first."""
        bodies, skipped = {}, {}
        calls = list(self._calls(caller))
        if calls and self._returns.calls_setjmp(caller):
            return {}, dict.fromkeys(calls, "its caller calls setjmp")
        for call in calls:
            if reason := self._obstacle(call.callee_name) or self._obstacle_at(caller, call):
                skipped[call] = reason
        budget = _GROWTH + _GROWTH_PER_INSTRUCTION * _size(caller)
        for call in sorted(
            (c for c in calls if c not in skipped), key=lambda c: self._ready[c.callee_name].size
        ):
            callee = self._ready[call.callee_name]
            copied = self._copied_types(call)
            if copied is None:
                skipped[call] = "the size of a byval argument is not known"
            elif callee.size > budget or callee.depth >= _DEPTH:
                skipped[call] = _OVER_BUDGET
            else:
                budget -= callee.size
                bodies[call] = Body(callee.function, callee.skipped, copied)
        return bodies, skipped

    def _calls(self, function: Function) -> Iterator[Instruction]:
        for instruction in function.instructions:
            if instruction.callee is not None and instruction.callee_name in self._defined:
                yield instruction

    def _mark_recursion(self, calls: Mapping[str, list[str]]) -> None:
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph((a, b) for a in calls for b in calls[a])
        for part in networkx.strongly_connected_components(graph):
            for name in part:
                if len(part) > 1 or name in calls[name]:
                    self._obstacles[name] = "it is recursive"

    def _obstacle(self, name: str) -> str | None:
        """Why a function is never inlined."""
        if name not in self._obstacles:
            self._obstacles[name] = self._find_obstacle(self._module.functions[name])
        return self._obstacles[name]

    def _find_obstacle(self, callee: Function) -> str | None:
        if callee.name.startswith("NRT_"):
            return "it is part of Numba's runtime"  # whose effects are better known by name
        if not callee.has_final_body:
            return "the linker may replace it"
        if self._inline is Inline.SMALL and _size(callee) > _SMALL_AS_WRITTEN:
            return "it is not small"
        if self._inline is Inline.SMALL and self.has_cycle(callee.name):
            return "it has a loop"
        if not self._returns.can_return(callee.name):
            return "it does not return"
        if (
            "naked" in callee.attributes
            or self._returns.calls_setjmp(callee)
            or any(map(_is_tied, callee.instructions))
        ):
            return "its body cannot be moved"
        return None

    def _obstacle_at(self, caller: Function, call: Instruction) -> str | None:
        callee = self._module.functions[call.callee_name]
        expected = [callee.return_type, *(argument.type for argument in callee.arguments)]
        if callee.variadic or expected != [call.type, *(operand.type for operand in call.operands)]:
            return "its arguments are not those that it declares"
        if "noreturn" in call.attributes:
            return "it does not return"
        passed = (argument.attributes for argument in callee.arguments)
        if (
            call.bundles
            or call.opcode == "callbr"
            or any("inalloca" in a or "preallocated" in a for a in passed)
        ):
            return "the call is not an ordinary one"
        if call.opcode == "invoke" and any(map(_is_tied, caller.blocks[call.labels[1]].instructions)):
            return "the call is not an ordinary one"
        return None

    def _copied_types(self, call: Instruction) -> dict[int, Type] | None:
        """Attributes are text, so a byval argument's type is looked for where the two functions use it."""
        callee = self._module.functions[call.callee_name]
        wanted = {
            each.position: each.attributes["byval"] for each in callee.arguments if "byval" in each.attributes
        }
        if not wanted:
            return {}
        users = (*call.operands, *callee.instructions)
        seen = (user.element or user.type for user in users if isinstance(user, Instruction))
        types = {
            _squeezed(type.text): type for type in seen if self._module.layout.alloc_size(type) is not None
        }
        if not all(_squeezed(text) in types for text in wanted.values()):
            return None
        return {position: types[_squeezed(text)] for position, text in wanted.items()}


def _size(function: Function) -> int:
    return sum(len(block.instructions) for block in function.blocks.values())


def _is_tied(instruction: Instruction) -> bool:
    return instruction.opcode in _UNCOPYABLE or instruction.callee_name.startswith(_TIED_TO_FRAME)


def _squeezed(text: str) -> str:
    return text.replace(" ", "")
