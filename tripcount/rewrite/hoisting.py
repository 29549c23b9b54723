"""This module gives the variables of a count as IR values just before a loop, hoisting them if it must."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Argument, Global, Instruction, Value
from tripcount.ir.value_writer import global_name
from tripcount.memory.addresses import Offsets, allocated_size, is_plain
from tripcount.memory.alias import Aliasing, Overlap
from tripcount.ops.table import operation_of
from tripcount.rewrite.edges import branch, jump, preheader, split_block
from tripcount.rewrite.execution import Execution, Guard
from tripcount.rewrite.ssa_update import latest
from tripcount.rewrite.statements import Statement, local, phi
from tripcount.rewrite.text import Block, FunctionText

_DEEPEST = 24  # instructions in a chain that is hoisted
_ALIGNMENT = re.compile(r", align \d+")


@dataclass(frozen=True, slots=True)
class Step:
    """An instruction to copy before a loop."""

    guards: tuple[Guard, ...] = ()  # the copy runs only if these hold, and gives 0 otherwise
    is_speculative: bool = False  # it may run where the original would not


def is_named(value: Value) -> bool:
    """Say whether `value` is an argument or the result of an instruction, and not a constant."""
    return isinstance(value, Argument | Instruction) and value.name is not None


class Hoisting:
    """It says what can be computed before a loop. It works on the user's own function, and edits nothing."""

    def __init__(self, aliasing: Aliasing) -> None:
        self._aliasing, self.flow = aliasing, aliasing.flow
        self._execution, self._offsets = Execution(aliasing), Offsets(aliasing.module.layout)
        self._steps: dict[tuple[Instruction, NaturalLoop, Overlap], Step | None] = {}

    def is_available(self, value: Value, loop: NaturalLoop) -> bool:
        """Say whether `value` is defined on every path into `loop`."""
        if not isinstance(value, Instruction) or value.block is None:
            return True
        return value.block not in loop.blocks and self.flow.dominates(value.block, loop.header)

    def step(
        self, value: Value, loop: NaturalLoop, worst: Overlap = Overlap.NO, depth: int = 0
    ) -> Step | None:
        """Say how to copy an instruction of `loop` before it, if one copy has the value of each execution.

        For a load, that is so if `loop` has no write whose overlap with it is more than `worst`.
        """
        if not isinstance(value, Instruction) or value.block not in loop.blocks or depth > _DEEPEST:
            return None
        if (value, loop, worst) not in self._steps:
            self._steps[value, loop, worst] = self._step(value, loop, worst, depth + 1)
        return self._steps[value, loop, worst]

    def is_guarded(self, instruction: Instruction, loop: NaturalLoop, worst: Overlap = Overlap.NO) -> bool:
        """Say whether the copy of `instruction`, or of anything that it needs, may be skipped."""
        step, inside = (
            self.step(instruction, loop, worst),
            (o for o in instruction.operands if isinstance(o, Instruction)),
        )
        return step is not None and (bool(step.guards) or any(self.is_guarded(each, loop) for each in inside))

    def _step(self, instruction: Instruction, loop: NaturalLoop, worst: Overlap, depth: int) -> Step | None:
        def are_known(values: Iterable[Value]) -> bool:
            return all(self.is_available(v, loop) or self.step(v, loop, Overlap.NO, depth) for v in values)

        operation = operation_of(instruction, self._aliasing.module.defined)
        if instruction.opcode == "load":
            if not is_plain(instruction) or self._overlap(instruction, loop) > worst:
                return None
            is_safe = self._is_dereferenceable(instruction)
        elif (
            operation is None or not operation.repeatable or instruction.opcode in ("phi", "freeze", "invoke")
        ):
            return None
        else:  # a call's attributes can make it undefined to give poison
            is_safe = operation.speculatable and instruction.callee is None
        if not are_known(instruction.operands):
            return None
        if is_safe:
            return Step(is_speculative=True)
        guards = self._execution.guards(instruction, loop)
        if guards is None or not all(is_named(test) and are_known([test]) for test, _ in guards):
            return None
        return Step(tuple(guards))

    def _overlap(self, load: Instruction, loop: NaturalLoop) -> Overlap:
        aliasing = self._aliasing
        writers = (writer for label in loop.blocks for writer in aliasing.writers[label])
        return max((aliasing.may_overwrite(writer, load) for writer in writers), default=Overlap.NO)

    def _is_dereferenceable(self, load: Instruction) -> bool:
        module, (base, offset) = self._aliasing.module, self._offsets.of(load.operands[0])
        size: int | None = None
        if isinstance(base, Argument):
            size = int(base.attributes.get("dereferenceable", 0))
        elif isinstance(base, Global) and (variable := module.variables.get(base.name)) is not None:
            size = (
                None if variable.linkage == "extern_weak" else module.layout.alloc_size(variable.value_type)
            )
        elif isinstance(base, Instruction) and base.opcode == "alloca":
            size = allocated_size(base, module.layout)
        width = module.layout.store_size(load.type)
        return size is not None and width is not None and 0 <= offset <= size - width


class Hoister:
    """It makes the edits that `Hoisting` allows. Each value is provided once for each loop."""

    def __init__(self, text: FunctionText, hoisting: Hoisting) -> None:
        self._text, self.hoisting = text, hoisting
        self._originals = {each.result: each for each in text.statements}
        self._known: dict[tuple[Value, NaturalLoop], str] = {}

    @staticmethod
    def name_of(value: Value) -> str:
        if isinstance(value, Global):
            return global_name(value.name)
        assert isinstance(value, Argument | Instruction) and value.name is not None
        return local(value.name)

    def value(self, value: Value, loop: NaturalLoop, worst: Overlap = Overlap.NO) -> str:
        """Return the name of `value` at the end of the preheader of `loop`. It may be poison."""
        name = self.name_of(value)
        if self.hoisting.is_available(value, loop):
            return name
        if (value, loop) not in self._known:
            assert isinstance(value, Instruction)
            if (step := self.hoisting.step(value, loop, worst)) is not None:
                self._known[value, loop] = self._copy(value, step, loop)
            else:
                self._known[value, loop] = self.latest(name, loop)
        return self._known[value, loop]

    def latest(self, name: str, loop: NaturalLoop) -> str:
        """Return the last value of `name` before `loop`, or 0 if it has had none."""
        text, before = self._text, self._preheader(loop)
        home = next(
            label for label, block in text.blocks.items() if any(s.result == name for s in block.statements)
        )
        return latest(text, name, home, before.label)

    def define(self, loop: NaturalLoop, hint: str, type: str, instruction: str) -> str:
        """Append `instruction` to the preheader of `loop`, and return the name of its result."""
        name = self._text.fresh(hint, type=type)
        self._preheader(loop).append(Statement(f"{name} = {instruction}"))
        return name

    def _preheader(self, loop: NaturalLoop) -> Block:
        return preheader(self._text, local(loop.header))

    def _copy(self, instruction: Instruction, step: Step, loop: NaturalLoop) -> str:
        text, name = self._text, local(instruction.name or "")
        inside = (each for each in instruction.operands if not self.hoisting.is_available(each, loop))
        names = {
            local(each.name or ""): self.value(each, loop) for each in inside if isinstance(each, Instruction)
        }
        names[name] = text.fresh("hoisted", name)
        copy = self._originals[name].bare().renamed(names)
        # The metadata and the alignment are promises about the place where the original runs.
        copy = copy.without(kind for kind in copy.attachments if kind != "!tbaa")
        if step.is_speculative and instruction.opcode == "load":
            plain = copy.without(["!tbaa"])
            aligned = Statement(f"{_ALIGNMENT.sub('', plain.text)}, align 1")
            copy = (
                aligned.with_attachment("!tbaa", copy.attachments["!tbaa"]) if copy.attachments else aligned
            )
        if not step.guards:
            self._preheader(loop).append(copy)
            return names[name]
        test = self._all_hold(step.guards, loop)
        before = self._preheader(loop)
        after = split_block(text, before.label, len(before.statements) - 1, "after")
        guarded = Block(text.fresh("guarded"), [copy, jump(after.label)])
        before.terminator = branch(test, guarded.label, after.label)
        text.insert([guarded], after=before.label)
        result, type = text.fresh("hoisted", name), text.type_of(name)
        after.append(phi(result, type, [(names[name], guarded.label), ("zeroinitializer", before.label)]))
        return result

    def _all_hold(self, guards: Iterable[Guard], loop: NaturalLoop) -> str:
        result = None
        for condition, outcome in guards:
            test = self.define(loop, "guard", "i1", f"freeze i1 {self.value(condition, loop)}")
            test = test if outcome else self.define(loop, "guard", "i1", f"xor i1 {test}, true")
            result = test if result is None else self.define(loop, "guard", "i1", f"and i1 {result}, {test}")
        assert result is not None
        return result
