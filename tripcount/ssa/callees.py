"""This module decides which calls can be followed, which to inline, and in what order."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from tripcount.cfg.calls import CallGraph
from tripcount.cfg.dominators import search
from tripcount.cfg.returns import Returns
from tripcount.ir.attribute_names import float_modes, target_features
from tripcount.ir.model import Function, Instruction, Module, Type
from tripcount.memory.addresses import allocated_size, is_opcode
from tripcount.ops.table import is_reserved
from tripcount.ssa.draft import CALLS_SETJMP, Skipped
from tripcount.ssa.inline import Body, is_fixed_alloca


class Inline(Enum):
    SMALL = "small"  # small callees that have no loop or that steer one, into functions that reach a loop
    ALL = "all"  # every callee that is not recursive, up to a size


# The calls to inline, and why the other calls to defined functions stay.
Choice = tuple[dict[Instruction, Body], dict[Instruction, Skipped]]

_SMALL_AS_WRITTEN = 600  # instructions
_SMALL_AS_PREPARED = 250
_GROWTH = 30_000  # instructions that one function may gain, besides the share that grows with its size
_GROWTH_PER_INSTRUCTION = 10
_DEPTH = 48
_STACK = 1 << 20  # bytes of callees' frames, which a gradient has all at once

_UNCOPYABLE = frozenset({"indirectbr", "callbr", "catchswitch", "catchpad", "cleanuppad"})
_TIED_TO_FRAME = ("llvm.va_start", "llvm.localescape", "llvm.coro.", "llvm.experimental.deoptimize")
_OVER_BUDGET = "the budget for inlining is spent"
_UNUSUAL = "the call is not an ordinary one"


class Obstacles:
    """Says why a call cannot be taken to be one run of its callee's body, from entry to return."""

    def __init__(self, module: Module, graph: CallGraph, returns: Returns) -> None:
        self._module, self._graph, self._returns = module, graph, returns
        self._known: dict[str, str | None] = {}

    def of_callee(self, name: str) -> str | None:
        if name not in self._known:
            self._known[name] = self._of_callee(self._module.functions[name])
        return self._known[name]

    def _of_callee(self, callee: Function) -> str | None:
        if is_reserved(callee.name):  # its effects are better known by name
            owner = "Numba's runtime" if callee.name.startswith("NRT_") else "the C++ library"
            return f"it is part of {owner}"
        if not callee.has_final_body:
            return "the linker may replace it"
        if not self._returns.can_return(callee.name):
            return "it does not return"
        if callee.is_coroutine:
            return "it is a coroutine"
        if "naked" in callee.attributes or self._returns.calls_setjmp(callee):
            return "its body cannot be moved"
        is_mutual = self._graph.is_mutually_recursive(callee.name)
        return "it is recursive, by way of another function" if is_mutual else None

    def of_call(self, call: Instruction) -> str | None:
        if reason := self.of_callee(call.callee_name):
            return reason
        callee = self._module.functions[call.callee_name]
        expected = [callee.return_type, *(argument.type for argument in callee.arguments)]
        passed = call.operands[: len(callee.arguments)] if callee.variadic else call.operands
        if expected != [call.type, *(operand.type for operand in passed)]:
            return "its arguments are not those that it declares"
        if "noreturn" in call.attributes:
            return "it does not return"
        in_frame = any("inalloca" in a.attributes or "preallocated" in a.attributes for a in callee.arguments)
        return _UNUSUAL if call.bundles or call.opcode == "callbr" or in_frame else None


@dataclass(frozen=True, slots=True)
class _Ready:
    function: Function
    skipped: Mapping[Instruction, Skipped]
    size: int
    depth: int
    frame: int  # bytes of stack


class Callees:
    def __init__(
        self, module: Module, graph: CallGraph, returns: Returns, obstacles: Obstacles, inline: Inline
    ) -> None:
        self._module, self._graph, self._returns = module, graph, returns
        self._obstacles, self._inline = obstacles, inline
        self._refusals: dict[str, str | None] = {}
        self._ready: dict[str, _Ready] = {}

    def bottom_up(self, root: str) -> list[str]:
        """Return the functions that must be prepared and added before `root`, each after its own callees."""

        def waiting(name: str) -> list[str]:
            called = self._graph.callees(name)
            return [each for each in called if each not in self._ready and not self._refusal(each)]

        return [name for name in search(root, waiting).last if name != root]

    def add(self, function: Function, skipped: Mapping[Instruction, Skipped]) -> None:
        size = function.size
        if self._inline is Inline.SMALL and size > _SMALL_AS_PREPARED:
            self._refusals[function.name] = "it is not small"
        elif size > _GROWTH // 4 and any(each.reason == _OVER_BUDGET for each in skipped.values()):
            # Otherwise each of a long line of callers would be filled to the brim with the same code.
            self._refusals[function.name] = _OVER_BUDGET
        depth = max(len(block.calls) for block in function.blocks.values())
        allocas = (each for each in function.instructions if each.opcode == "alloca")
        frame = sum(allocated_size(each, self._module.layout) or 0 for each in allocas)
        self._ready[function.name] = _Ready(function, skipped, size, depth, frame)

    def choose(self, caller: Function) -> Choice:
        """Choose the calls to inline in `caller`, smallest callee first, for as long as it may grow."""
        bodies, skipped = {}, {}
        calls = self._graph.calls(caller)
        if calls and self._returns.calls_setjmp(caller):
            return {}, dict.fromkeys(calls, CALLS_SETJMP)
        for call in calls:
            if reason := self._refusal(call.callee_name) or self._refusal_at(caller, call):
                skipped[call] = Skipped(reason)
        room, stack = _GROWTH + _GROWTH_PER_INSTRUCTION * caller.size, _STACK
        for call in sorted(
            (c for c in calls if c not in skipped), key=lambda c: self._ready[c.callee_name].size
        ):
            callee = self._ready[call.callee_name]
            copied = self._copied_types(call)
            if copied is None:
                skipped[call] = Skipped("the size of a byval argument is not known")
            elif callee.size > room or callee.frame > stack or callee.depth >= _DEPTH:
                skipped[call] = Skipped(_OVER_BUDGET)
            else:
                room, stack = room - callee.size, stack - callee.frame
                bodies[call] = Body(callee.function, callee.skipped, copied)
        return bodies, skipped

    def could_steer(self, name: str) -> bool:
        """Say whether a function with loops may be inlined where it steers a loop of its caller."""
        callee = self._module.functions[name]
        if callee.size > _SMALL_AS_WRITTEN or self._obstacles.of_callee(name):
            return False
        return not self._graph.is_recursive(name) and _can_be_moved(callee)

    def steering_body(
        self, caller: Function, call: Instruction, callee: Function, skipped: Mapping[Instruction, Skipped]
    ) -> Body | None:
        """Return the prepared `callee` as a body for a call that steers a loop, if it is still small."""
        copied = self._copied_types(call)
        is_refused = callee.size > _SMALL_AS_WRITTEN or self._refusal_at(caller, call)
        return None if is_refused or copied is None else Body(callee, skipped, copied)

    def _refusal(self, name: str) -> str | None:
        """Say why a function is never inlined."""
        if name not in self._refusals:
            self._refusals[name] = self._find_refusal(self._module.functions[name])
        return self._refusals[name]

    def _find_refusal(self, callee: Function) -> str | None:
        if self._inline is Inline.SMALL and callee.size > _SMALL_AS_WRITTEN:
            return "it is not small"
        if self._inline is Inline.SMALL and self._graph.has_cycle(callee.name):
            return "it has a loop"
        if self._inline is Inline.SMALL and any(map(_is_callback, callee.instructions)):
            return "it calls back"  # so all that its body could tell of memory would be lost again
        if reason := self._obstacles.of_callee(callee.name):
            return reason
        if self._graph.is_recursive(callee.name):
            return "it is recursive"
        return None if _can_be_moved(callee) else "its body cannot be moved"

    def _refusal_at(self, caller: Function, call: Instruction) -> str | None:
        if self._module.functions[call.callee_name].variadic:
            return "its arguments are not those that it declares"
        if call.opcode == "invoke" and any(map(_is_tied, caller.blocks[call.labels[1]].instructions)):
            return _UNUSUAL
        own = self._module.functions[call.callee_name].attributes
        if not float_modes(own) <= float_modes(caller.attributes):
            return "its floating-point mode is not its caller's"
        if not target_features(own) <= target_features(caller.attributes):
            return "it may use instructions that its caller may not"
        return self._obstacles.of_call(call)

    def _copied_types(self, call: Instruction) -> dict[int, Type] | None:
        """Find the types of the byval arguments of `call`. One without a name is sought among their uses."""
        callee = self._module.functions[call.callee_name]
        wanted = {
            each.position: each.attributes["byval"] for each in callee.arguments if "byval" in each.attributes
        }
        if not wanted:
            return {}
        users = (*call.operands, *callee.instructions)
        seen = [user.element or user.type for user in users if isinstance(user, Instruction)]
        seen += filter(None, map(self._module.types.get, wanted.values()))
        types = {
            _squeezed(type.text): type for type in seen if self._module.layout.alloc_size(type) is not None
        }
        if not all(_squeezed(text) in types for text in wanted.values()):
            return None
        return {position: types[_squeezed(text)] for position, text in wanted.items()}


def _is_callback(instruction: Instruction) -> bool:
    """Say whether it is a call through a pointer that is kept in memory, and not in a local variable."""
    pointer = instruction.callee
    if not isinstance(pointer, Instruction) or pointer.opcode != "load":
        return False
    return not is_opcode(pointer.operands[0], "alloca")


def _can_be_moved(callee: Function) -> bool:
    """Only a return gives back the stack that `alloca(n)` takes, unless the stack has just been saved."""
    for rank, block in enumerate(callee.blocks.values()):
        is_saved = False
        for each in block.instructions:
            is_saved = is_saved or each.callee_name.startswith("llvm.stacksave")
            is_lasting = each.opcode == "alloca" and not is_saved and (rank or not is_fixed_alloca(each))
            if is_lasting or _is_tied(each):
                return False
    return True


def _is_tied(instruction: Instruction) -> bool:
    return instruction.opcode in _UNCOPYABLE or instruction.callee_name.startswith(_TIED_TO_FRAME)


def _squeezed(text: str) -> str:
    return text.replace(" ", "")
