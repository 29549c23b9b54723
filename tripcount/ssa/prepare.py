"""This module inlines a function's callees and promotes its allocas. The input is never changed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from tripcount.cfg.calls import CallGraph
from tripcount.cfg.flow import Flow
from tripcount.cfg.returns import Returns
from tripcount.ir.model import Argument, Function, Instruction, Module, Value
from tripcount.memory.addresses import is_opcode
from tripcount.memory.effects import Effects
from tripcount.ssa.aggregates import can_be_forwarded, forward_members
from tripcount.ssa.callees import Callees, Choice, Inline, Obstacles
from tripcount.ssa.cleanup import (
    fold_inlined_branches,
    merge_inlined_blocks,
    remove_dead_code,
    remove_placeholders,
)
from tripcount.ssa.draft import THROUGH_POINTER, Draft, Skipped
from tripcount.ssa.folding import fold
from tripcount.ssa.inline import Body, hoist_frames, inline_calls
from tripcount.ssa.locals import find_locals
from tripcount.ssa.phis import is_trivial, remove_trivial_phis
from tripcount.ssa.promote import promote
from tripcount.ssa.round_trips import is_round_trip, remove_round_trips
from tripcount.ssa.speculate import speculate_loads
from tripcount.ssa.split import split_allocas
from tripcount.ssa.steering import Steering

__all__ = ["Inline", "Prepared", "Preparer"]

_ROUNDS = 16  # each can reveal addresses that were themselves kept in allocas
_MOST_STEERING = 4  # calls that one function has inlined for that reason


@dataclass(frozen=True, slots=True)
class Prepared:
    """A function that behaves as the user's does.

    Each reachable block of the user's keeps its label on its first part, and each of its edges (a, b)
    has an image (x, b) where the origin of x is a. A callee that is one block is inlined without a cut.
    """

    function: Function
    original: Mapping[Value, Value] = field(default_factory=dict)  # as `user_value`
    skipped: Mapping[Instruction, Skipped] = field(default_factory=dict)  # its calls of defined functions

    def user_value(self, value: Value) -> Value | None:
        """Return an instruction or argument of the user's function that `value` equals."""
        return self.original.get(value)


class Preparer:
    def __init__(self, module: Module, returns: Returns) -> None:
        self._module = module
        self._returns = returns
        self.graph = graph = CallGraph(module)
        self.obstacles = Obstacles(module, graph, returns)
        self._callees = {inline: Callees(module, graph, returns, self.obstacles, inline) for inline in Inline}
        self._prepared: dict[tuple[str, Inline | None], Prepared] = {}
        # To be shared by every `Aliasing` of the module. It sees callees with their allocas promoted.
        self.effects = Effects(module, graph, self._promoted)
        self._steering = Steering(module.layout, graph, self._promoted)

    def _promoted(self, name: str) -> Function:
        return self._prepare(name, None).function

    def prepare(self, name: str, inline: Inline = Inline.SMALL) -> Prepared:
        callees = self._callees[inline]
        if inline is Inline.SMALL and not self.graph.reaches_loop(name):
            return self._prepare(name, None)
        for callee in callees.bottom_up(name):
            prepared = self._prepare(callee, inline)
            callees.add(prepared.function, prepared.skipped)
        return self._prepare(name, inline)

    def _prepare(self, name: str, inline: Inline | None) -> Prepared:
        if (name, inline) not in self._prepared:
            function = self._module.functions[name]
            if inline is None:
                unneeded = Skipped("its caller has no loop")
                choice: Choice = {}, dict.fromkeys(self.graph.calls(function), unneeded)
            else:
                choice = self._callees[inline].choose(function)
                if inline is Inline.SMALL and not self._returns.calls_setjmp(function):
                    self._add_steering_calls(function, choice)
            self._prepared[name, inline] = self._rewrite(function, *choice)
        return self._prepared[name, inline]

    def _add_steering_calls(self, function: Function, choice: Choice) -> None:
        callees, (bodies, skipped) = self._callees[Inline.SMALL], choice
        for promoted in self._steering.calls(function.name, callees.could_steer)[:_MOST_STEERING]:
            call = self._prepare(function.name, None).user_value(promoted)
            if isinstance(call, Instruction) and call in skipped:
                callee = self.prepare(call.callee_name)
                if (
                    body := callees.steering_body(function, call, callee.function, callee.skipped)
                ) is not None:
                    bodies[call] = body
                    del skipped[call]

    def _rewrite(
        self, function: Function, bodies: Mapping[Instruction, Body], skipped: Mapping[Instruction, Skipped]
    ) -> Prepared:
        if (bodies or self._invites_work(function)) and not self._returns.calls_setjmp(function):
            draft = Draft(self._module, function)
            copies = {old: new for new, old in draft.originals.items() if isinstance(new, Instruction)}
            draft.skipped = {copies[call]: reason for call, reason in skipped.items()}
            if bodies:
                inline_calls(draft, self._returns, {copies[call]: body for call, body in bodies.items()})
            _simplify(draft)
            if draft.changed:
                return self._finish(draft)
        own: list[Value] = [*function.arguments, *function.instructions]
        return Prepared(function, {value: value for value in own}, skipped)

    def _invites_work(self, function: Function) -> bool:
        """Say whether `function` has anything to promote or forward. Optimised code mostly has not."""
        instructions = list(function.instructions)
        if any(is_trivial(each) if each.opcode == "phi" else can_be_forwarded(each) for each in instructions):
            return True
        if any(is_round_trip(each) for each in instructions if each.opcode == "inttoptr"):
            return True
        if not any(each.opcode == "alloca" for each in instructions):
            return False
        choices = (each for each in instructions if each.opcode in ("phi", "select"))
        is_chosen = any(is_opcode(operand, "alloca") for choice in choices for operand in choice.operands)
        return is_chosen or bool(find_locals(instructions, self._module.layout))

    def _finish(self, draft: Draft) -> Prepared:
        function, flow = draft.function, draft.flow
        original: dict[Value, Value] = {argument: argument for argument in function.arguments}
        skipped = {}
        present: set[Value] = set()
        for instruction in function.instructions:
            present.add(instruction)
            if instruction in draft.originals:
                original[instruction] = draft.originals[instruction]
            elif users := [u for u in draft.equals.get(instruction, ()) if _in_step(flow, instruction, u)]:
                original[instruction] = users[-1]
            if instruction in draft.skipped:
                skipped[instruction] = draft.skipped[instruction]
            elif self.graph.is_defined(instruction.callee_name):
                skipped[instruction] = THROUGH_POINTER
        names = draft.source_names.items()
        function.source_names = {
            value: name for value, name in names if value in present or isinstance(value, Argument)
        }
        function.loop_locations = {
            label: at for label, at in draft.loop_locations.items() if label in draft.blocks
        }
        return Prepared(function, original, skipped)


def _in_step(flow: Flow, value: Instruction, user: Instruction) -> bool:
    """Say whether `user` always equals `value`. In a cycle, another block may lag or never run at all.

    After a loop `user` has only the last value, which will do if no loop's count can see the earlier ones.
    """
    if value.block == user.block:
        return True
    loop = flow.loop_of.get(value.block or "")
    is_final = value.block not in flow.in_irreducible and (loop is None or not (loop.parent or loop.children))
    return is_final and not flow.in_cycle(user.block or "")


def _simplify(draft: Draft) -> None:
    for _ in range(_ROUNDS):
        progress = [
            forward_members(draft),
            remove_trivial_phis(draft),
            fold(draft),
            fold_inlined_branches(draft),
        ]
        progress.append(speculate_loads(draft))
        remove_dead_code(draft)
        if variables := split_allocas(draft):
            promote(draft, variables)
        elif not any(progress):
            break
    remove_round_trips(draft)
    if remove_placeholders(draft):
        remove_trivial_phis(draft)
    merge_inlined_blocks(draft)
    hoist_frames(draft)
