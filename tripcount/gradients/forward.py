"""The forward pass: a copy of the function that also writes its tape, and follows the shadows of pointers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

from tripcount.cache.control import enclosing
from tripcount.cache.needs import Choice, Direction, Shadow
from tripcount.cache.plan import Field
from tripcount.cache.pointers import based_on, has_pointers, is_masked
from tripcount.cache.rules import is_copy
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.gradients import passes
from tripcount.gradients.allocations import Allocations
from tripcount.gradients.code import POINTER, Code, Variable, constant, leaves
from tripcount.gradients.decisions import FAST_MATH, deciding, direction
from tripcount.gradients.entries import Entries
from tripcount.gradients.formulas import Formulas
from tripcount.gradients.overlaps import Watch
from tripcount.gradients.program import Program
from tripcount.gradients.recording import Form, Recording
from tripcount.gradients.refusal import refusal
from tripcount.gradients.shadows import NOWHERE, TAG_SHIFT, is_somewhere, nowhere
from tripcount.ir.model import (
    VOID,
    Argument,
    Function,
    Instruction,
    Integer,
    Type,
    TypeKind,
    Undefined,
    Value,
)
from tripcount.ir.opcodes import TAIL_MARKERS
from tripcount.ops.operation import Own, Read
from tripcount.ops.table import operation_of
from tripcount.ssa.inline import is_fixed_alloca
from tripcount.symbolic.emit.machine import I64

_UNCOPIABLE = ("indirectbr", "callbr", "catchswitch", "catchpad", "cleanuppad", "va_arg")
# These still hold when the argument is also stored on the tape, and is no longer in its first place.
_PROMISES = ("noalias", "nonnull", "noundef", "align", "dereferenceable", "range")


class Forward:
    def __init__(
        self,
        program: Program,
        entries: Entries,
        passes_of: passes.PassesOf,
        fields: Sequence[Field],
        may_fail: bool,
    ) -> None:
        """It writes `fields`. If it `may_fail`, it checks that each slot is there."""
        self._program, self._entries, self._passes_of = program, entries, passes_of
        self._plan = plan = entries.plan
        self._function = function = plan.procedure.function
        self._control, self._flow = program.objects.controls[plan], plan.procedure.flow
        own = [("context", POINTER), ("tape", POINTER), ("room", I64), ("result.shadow", POINTER)]
        name = program.output.fresh(f"{function.name}.forward")
        self._code = code = Code(
            program.output, name, function.return_type, [*own, *passes.parameters(function)]
        )
        self._context, block, room, self._result_shadow = code.arguments[:4]
        arguments, self._shadows = passes.bound(function, code.arguments[4:])
        self._values: dict[Value, Value] = dict(zip(function.arguments, arguments, strict=True))
        for formal, argument in zip(function.arguments, code.arguments[4:], strict=False):
            argument.attributes = {key: value for key, value in formal.attributes.items() if key in _PROMISES}
        code.arguments[1].attributes = {"noalias": ""}
        self._recording = Recording(
            code, program, entries, arguments, (self._context, block, room), fields, may_fail
        )
        self._allocations = Allocations(code, program, plan, self._context)
        self._watch = Watch(code, program.overlaps, plan, self._recording.terms, self._context, arguments)
        self._tracked, self._deciding = program.shadows.tracked[plan], deciding(plan)
        self._labels = {label: code.new_label(f"at.{label}") for label in self._flow.order}
        self._ends: defaultdict[Edge, list[str]] = defaultdict(list)  # the blocks that now have each edge
        self._exceptions: dict[Type, Variable] = {}
        self._phis: list[tuple[Instruction, Instruction, Callable[[Value], Value]]] = []

    @property
    def declaration(self) -> Function:
        return self._code.declaration

    def write(self) -> Function:
        self._code.jump(self._labels[self._flow.entry])
        self._write_blocks(self._flow.order)
        return self._define()

    def _write_blocks(self, labels: Sequence[str]) -> None:
        for label in labels:
            self._code.start(self._labels[label])
            self._block(label)
        for old, new, find in self._phis:
            self._complete(old, new, find)

    def _define(self) -> Function:
        self._recording.terms.finish()
        attributes = passes.target_attributes(self._function)
        return self._code.define(
            linkage="internal", attributes=attributes, personality=self._function.personality
        )

    # Values

    def _value(self, value: Value) -> Value:
        is_local = isinstance(value, Argument) or (isinstance(value, Instruction) and value.block is not None)
        return self._values.get(value, Undefined(value.type, poison=True)) if is_local else value

    def _shadow(self, pointer: Value) -> Value:
        if pointer in self._shadows:
            return self._shadows[pointer]
        if isinstance(pointer, Instruction) and pointer.block is not None:
            return nowhere(pointer.type)
        code, program = self._code, self._program
        with code.in_prologue():
            self._shadows[pointer] = program.shadows.of_constant(
                code, pointer, lambda each: program.shadow_of_global(code, self._context, each)
            )
        return self._shadows[pointer]

    def _tagged(self, pointer: Value) -> Value:
        code, tag = self._code, constant(0)

        def distance(each: Value) -> Value:
            return code.distance(self._value(each), self._shadow(each))

        for number, anchor in enumerate(self._program.shadows.anchors(self._plan, pointer)):
            tag = code.select(
                code.compare("eq", distance(anchor), distance(pointer)), constant(number << TAG_SHIFT), tag
            )
        word = code.op("and", code.cast("ptrtoint", self._value(pointer), I64), (1 << TAG_SHIFT) - 1)
        return code.cast("inttoptr", code.op("or", word, tag), POINTER)

    def _is_tracked(self, pointer: Instruction) -> bool:
        is_nowhere = pointer.type.kind is TypeKind.POINTER and self._program.shadows.is_nowhere(
            self._plan, pointer
        )
        return pointer in self._tracked and not is_nowhere

    def _note(self, instruction: Instruction) -> None:
        recording = self._recording
        recording.note(instruction, self._value(instruction))
        for form, get in ((Form.SHADOW, self._shadow), (Form.TAGGED, self._tagged)):
            if recording.wants(instruction, form):
                recording.note(instruction, get(instruction), form)
        if recording.wants(Shadow(instruction)):
            recording.note(Shadow(instruction), self._shadow(instruction))
        if recording.wants(Choice(instruction)):
            operation = operation_of(instruction)
            assert operation is not None and operation.choice is not None

            def read(what: Read) -> Value:
                return self._value(instruction if isinstance(what, Own) else instruction.operands[what])

            formulas = Formulas(self._code, instruction, instruction.type, read)
            recording.note(Choice(instruction), formulas.test(operation.choice))

    # Blocks

    def _block(self, label: str) -> None:
        code, block = self._code, self._function.blocks[label]
        phis = list(block.phis)
        for phi in phis:
            self._values[phi] = copy = code.copy(phi, ())
            self._phis.append((phi, copy, self._value))
            if self._is_tracked(phi):
                self._shadows[phi] = shadow = code.copy(phi, ())
                self._phis.append((phi, shadow, self._shadow))
            if phi in self._watch.choices:
                self._watch.origins[phi] = origin = code.copy(phi, ())
                self._phis.append((phi, origin, self._watch.origin))
        if (loop := self._flow.loop_at.get(label)) is not None:
            self._iterate(loop)
        for each in phis:
            self._note(each)
        for instruction in block.instructions[len(phis) :]:
            if instruction.opcode in _UNCOPIABLE:
                raise refusal(instruction, f"a function with `{instruction.opcode}` is not supported")
            if instruction is not block.terminator or instruction.callee is not None:
                self._instruction(instruction)
        self._terminate(label, block.terminator)

    def _iterate(self, loop: NaturalLoop) -> None:
        self._recording.iterate(loop)

    def _complete(self, old: Instruction, new: Instruction, find: Callable[[Value], Value]) -> None:
        incoming = dict(zip(old.labels, old.operands, strict=True))
        pairs = [
            (end, find(v)) for label, v in incoming.items() for end in self._ends[label, old.block or ""]
        ]
        new.labels, new.operands = tuple(end for end, _ in pairs), tuple(value for _, value in pairs)

    def _terminate(self, label: str, terminator: Instruction) -> None:
        code, recording = self._code, self._recording
        is_call = terminator.callee is not None
        operands = [] if is_call else [self._value(each) for each in terminator.operands]
        if recording.wants(Direction(label)):
            tested = (*operands, terminator)[0]
            recording.note(
                Direction(label), direction(code, terminator, tested, self._control.out_edges(label))
            )
        recording.end(label)
        targets = terminator.labels[:1] if is_call else terminator.labels
        for target in dict.fromkeys(targets):
            if (loop := self._flow.loop_at.get(target)) is not None and label not in loop.blocks:
                recording.approach(loop, Integer(I64, 0))
        if terminator.opcode == "ret":
            recording.end(None)
            self._watch.leave()
            if self._plan in self._program.shadows.returned:
                code.store(self._shadow(terminator.operands[0]), self._result_shadow)
        here = code.label
        ways = {
            target: self._way((label, target), here, targets.count(target))
            for target in dict.fromkeys(targets)
        }
        code.start(here)
        if is_call:
            code.jump(ways[targets[0]])
        else:
            code.copy(terminator, operands, labels=tuple(ways[each] for each in targets))

    def _way(self, edge: Edge, end: str, copies: int) -> str:
        """Return the label to branch to for an edge. One that leaves loops with entries gets a block."""
        code, recording = self._code, self._recording
        left = [loop for loop in enclosing(self._flow.loop_of.get(edge[0])) if edge[1] not in loop.blocks]
        is_noted = any(recording.writes_at(loop) or recording.wants(Direction(loop)) for loop in left)
        if not is_noted or not self._control.is_live(edge):
            self._ends[edge] += [end] * copies
            return self._labels[edge[1]]
        code.start(way := code.new_label("exit"))
        self._leave(edge, left)
        self._ends[edge].append(code.label)
        code.jump(self._labels[edge[1]])
        return way

    def _leave(self, edge: Edge, loops: Sequence[NaturalLoop]) -> None:
        for loop in loops:
            if edge in (edges := self._control.out_edges(loop)):
                self._recording.note(Direction(loop), Integer(I64, edges.index(edge)))
            self._recording.end(loop)

    # Instructions

    def _instruction(self, instruction: Instruction) -> None:
        if instruction.callee_name.startswith("llvm.dbg."):
            return
        allocations, operands = self._allocations, [self._value(each) for each in instruction.operands]
        self._watch.see(instruction, operands)
        if instruction in self._plan.calls:
            self._planned_call(instruction, operands)
        elif instruction in self._plan.routines:
            scope = self._control.scope(instruction.block or "")
            self._recording.operands(instruction, operands, scope, is_new=False)
            self._values[instruction] = self._copy(instruction, operands)
            self._recording.operands(instruction, operands, scope, is_new=True)
        elif self._program.is_pooled(self._plan, instruction):
            is_shadowed = self._is_tracked(instruction)
            self._values[instruction], shadow = allocations.array(instruction, operands[0], is_shadowed)
            self._shadows[instruction] = shadow if is_shadowed else NOWHERE
        else:
            self._values[instruction] = self._copy(instruction, operands)
            if self._is_tracked(instruction):
                self._shadows[instruction] = self._follow(instruction, operands)
        if instruction in self._program.shadows.mirrored[self._plan]:
            self._mirror(instruction, operands)
        if allocations.is_freeing(instruction) and instruction.operands[0] in self._shadows:
            allocations.free(operands[0], self._shadows[instruction.operands[0]])
        self._note(instruction)

    def _mirror(self, writer: Instruction, operands: Sequence[Value]) -> None:
        """Put the shadows of the pointers that have been written into the shadow of their place."""
        code = self._code
        if writer.opcode == "store":
            self._store_pointers(*map(self._shadow, writer.operands))
            return
        if is_copy(writer):
            target, source = map(self._shadow, writer.operands[:2])
            with code.when(code.all_of(is_somewhere(code, each) for each in (target, source))):
                code.move(target, source, code.resize(operands[2]))
            return
        with code.when(code.compare("eq", self._values[writer], 0)):  # `posix_memalign` has succeeded
            is_shadowed = self._program.shadows.has_shadow(writer)
            block = self._allocations.shadow(writer, operands) if is_shadowed else NOWHERE
            self._store_pointers(block, self._shadow(writer.operands[0]))

    def _store_pointers(self, stored: Value, address: Value) -> None:
        code = self._code
        with code.when(is_somewhere(code, address)):
            for path, _ in leaves(stored.type, TypeKind.POINTER):  # its floats are not adjoints
                code.store(code.extract(stored, *path), code.member(address, stored.type, path), alignment=1)

    def _copy(self, old: Instruction, operands: Sequence[Value]) -> Value:
        code = self._code
        flags = old.flags - TAIL_MARKERS - (FAST_MATH if old in self._deciding else frozenset())
        if old.block == self._flow.entry and is_fixed_alloca(old):
            with code.in_prologue():
                return code.copy(old, operands)
        if old.opcode == "landingpad":
            return code.get(self._exception(old.type))
        if old.callee is None:
            return code.copy(old, operands, flags=flags)
        bundles = tuple((tag, tuple(map(self._value, values))) for tag, values in old.bundles)
        return self._continued(
            old, code.copy(old, operands, flags=flags, callee=self._value(old.callee), bundles=bundles)
        )

    def _continued(self, old: Instruction, new: Instruction) -> Instruction:
        """Give a call the edges of the invoke that it stands for, and go on where it returns."""
        if old.opcode == "invoke":
            code, unwinding = self._code, (old.block or "", old.labels[1])
            if self._control.is_live(unwinding):
                raise refusal(old, "a normal run may catch what it throws")
            new.opcode, new.labels = "invoke", (code.new_label("returned"), code.new_label("thrown"))
            code.start(new.labels[1])
            handler = self._function.blocks[old.labels[1]]
            pad = next(each for each in handler.instructions if each.opcode != "phi")
            code.set(self._exception(pad.type), code.copy(pad, pad.operands))
            code.jump(self._labels[handler.label])
            self._ends[unwinding].append(new.labels[1])
            code.start(new.labels[0])
        return new

    def _exception(self, type: Type) -> Variable:
        """Each invoke lands apart and leaves its exception here, since inlining branches to handlers."""
        if type not in self._exceptions:
            self._exceptions[type] = self._code.variable(type, "exception")
        return self._exceptions[type]

    def _planned_call(self, call: Instruction, operands: Sequence[Value]) -> None:
        code, callee = self._code, self._plan.calls[call].plan
        forward = passes.passes_at(self._entries, call, self._passes_of).forward
        block, room = self._recording.frame(call, self._control.scope(call.block or ""))
        shadows = [self._shadow(each) for each in call.operands if has_pointers(each.type)]
        result = code.variable(I64 if call.type == VOID else call.type, "result.shadow")
        new = code.call(forward, self._context, block, room, result.address, *operands, *shadows)
        self._values[call] = self._continued(call, new)
        if callee in self._program.shadows.returned:
            self._shadows[call] = code.get(result)

    def _follow(self, pointer: Instruction, operands: list[Value]) -> Value:
        """Return the shadow of a pointer that has just been worked out."""
        code = self._code
        if pointer.opcode == "load":
            address = self._shadow(pointer.operands[0])
            return code.provided(
                is_somewhere(code, address),
                lambda: code.load(pointer.type, address, alignment=min(pointer.alignment, 8)),
            )
        if (positions := based_on(pointer, self._program.calls)) is None:
            if pointer.opcode == "alloca" or (pointer.callee and self._program.calls.allocates(pointer)):
                return self._allocations.shadow(pointer, operands)
            raise refusal(pointer, "it gives a pointer that has no known shadow")
        if pointer.callee is not None:
            shadow = self._shadow(pointer.operands[positions[0]])
            if not is_masked(pointer):
                return shadow
            return code.offset(shadow, code.distance(operands[0], self._value(pointer)))
        mixed = [
            self._shadow(old) if n in positions else operands[n] for n, old in enumerate(pointer.operands)
        ]
        return code.copy(pointer, mixed, flags=frozenset(), metadata={})
