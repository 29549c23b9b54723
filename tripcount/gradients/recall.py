"""The values of the forward pass, as the reverse pass gets them: from the tape, or by the plan's recipes.

A value is worked out where it is first asked for, or else before the loops and branches that it does not
depend on, if the forward pass is known to have made it by then.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from tripcount.arith.terms import Var
from tripcount.cache.addresses import Address, Null, Offset
from tripcount.cache.control import Scope, Step, enclosing, first_block
from tripcount.cache.needs import (
    Choice,
    Datum,
    Direction,
    Frame,
    Need,
    Operand,
    Shadow,
    Trips,
    block_of,
    computed,
    need_of,
)
from tripcount.cache.plan import Field
from tripcount.cache.pointers import based_on, has_pointers, is_masked
from tripcount.cache.recipes import Method, Recipe
from tripcount.cache.rules import function_name
from tripcount.cfg.flow import Edge
from tripcount.errors import InputError
from tripcount.gradients import passes, tape
from tripcount.gradients.code import NULL, POINTER, PURE, Code, constant, zero
from tripcount.gradients.decisions import FAST_MATH, deciding, direction
from tripcount.gradients.entries import Entries
from tripcount.gradients.formulas import Formulas
from tripcount.gradients.memos import Memos
from tripcount.gradients.program import Program
from tripcount.gradients.refusal import refusal
from tripcount.gradients.shadows import NOWHERE, TAG_SHIFT
from tripcount.gradients.terms import Terms
from tripcount.ir.model import VOID, Argument, Instruction, TypeKind, Value
from tripcount.ir.opcodes import TAIL_MARKERS
from tripcount.ops.operation import Own, Read
from tripcount.ops.table import operation_of
from tripcount.symbolic.emit.machine import I64, Checked


@dataclass(slots=True)
class _Region:
    """This is code that dominates all that is written while it is on the stack."""

    known: dict[Hashable, Value] = field(default_factory=dict)
    # If code may still be added to it: where, a block that is known to have run, and in which loop.
    label: str | None = None
    reached: str = ""
    scope: Scope = None


class Recall:
    def __init__(
        self, code: Code, program: Program, entries: Entries, given: Sequence[Value], memory: Sequence[Value]
    ) -> None:
        """`given` stands for `passes.parameters`, and `memory` has the context and the block."""
        self._code, self._program, self._entries = code, program, entries
        self._plan = plan = entries.plan
        self._control, self._flow = program.objects.controls[plan], plan.procedure.flow
        self._context, block = memory
        self._arguments, self._shadows = passes.bound(plan.procedure.function, given)
        self.terms = Terms(
            code, plan, self._arguments, program.setting.shapes if plan is program.plans[0] else {}
        )
        self.header = tape.Header(code, self.terms, entries, block)
        self._regions, self._deciding = [_Region()], deciding(plan)
        self.memos = Memos(code, self._control)
        self._earliest: dict[Need, str] = {}

    # Regions

    @contextmanager
    def region(self) -> Iterator[None]:
        """Forget afterwards what is worked out inside, since that code may be skipped."""
        self._regions.append(_Region())
        yield
        self._regions.pop()

    @contextmanager
    def before(self, reached: str, scope: Scope) -> Iterator[None]:
        """Work out here, ahead of the code inside, what the forward pass had when it ran `reached`."""
        code, start = self._code, self._code.new_label("after")
        self._regions.append(region := _Region(self._regions[-1].known, code.label, reached, scope))
        code.start(start)
        with self.region():
            yield
        self._regions.pop()
        assert region.label is not None
        here = code.label
        code.start(region.label)
        code.jump(start)
        code.start(here)

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        for region in self._regions:
            if key in region.known:
                return region.known[key]
        value = compute()
        self._regions[-1].known[key] = value
        return value

    def enter(self, scope: Scope, index: Value | None, count: Value | None, record: Value | None) -> None:
        """Start on an iteration, given its number in the visit and in the call, and its record."""
        for kind, value in (("index", index), ("count", count), ("record", record)):
            if value is not None:
                self._regions[-1].known[kind, scope] = value

    def _current(self, kind: str, scope: Scope) -> Value:
        return next(each.known[kind, scope] for each in self._regions if (kind, scope) in each.known)

    # Values

    def value(self, value: Value, scope: Scope) -> Value:
        if found := computed(value):
            return self.datum(found[0], scope)
        return self._arguments[value.position] if isinstance(value, Argument) else value

    def datum(self, datum: Datum, scope: Scope) -> Value:
        """Return a datum as an iteration of `scope` saw it. Directions and counts are `i64`."""
        return self._get(need_of(self._control, datum, scope), False)

    def shadow(self, pointer: Value, scope: Scope) -> Value:
        code, program = self._code, self._program
        if found := computed(pointer):
            return self._get(need_of(self._control, found[0], scope), True)
        if pointer in self._shadows:
            return self._shadows[pointer]
        return program.shadows.of_constant(
            code, pointer, partial(program.shadow_of_global, code, self._context)
        )

    def frame(self, call: Instruction, scope: Scope) -> Value:
        if (field := self._entries.placed.get(key := (Frame(call), scope))) is None:
            return NULL
        return self._code.offset(self.header.starts[key], self._index(field))

    def _get(self, need: Need, is_shadow: bool) -> Value:
        if not is_shadow:
            for each in self._unknown_inputs(need):
                self.once((each, False), partial(self._hoisted, each, False))
        return self.once((need, is_shadow), partial(self._hoisted, need, is_shadow))

    def _unknown_inputs(self, need: Need) -> list[Need]:
        """List, inputs first, the operands of a chain of operations, so that Python's stack does not grow."""
        found: dict[Need, None] = {}
        pending, seen = [(need, False)], set()
        while pending:
            each, is_finished = pending.pop()
            if is_finished:
                found[each] = None
            elif each not in seen and not any((each, False) in region.known for region in self._regions):
                seen.add(each)
                recipe = self._plan.recipes.get(each)
                inputs = recipe.inputs if recipe and recipe.method is Method.OPERATION else ()
                pending += [(each, True), *((other, False) for other in reversed(inputs))]
        return list(found)

    def _hoisted(self, need: Need, is_shadow: bool) -> Value:
        code, regions = self._code, self._regions
        for depth, region in enumerate(regions):
            is_inside = need.scope is None or need.scope.contains(region.scope)
            if region.label and is_inside and self._flow.dominates(self._when(need), region.reached):
                here, label, region.label = code.label, region.label, None
                code.start(label)
                self._regions = regions[: depth + 1]
                value = region.known[need, is_shadow] = self._compute(need, is_shadow)
                self._regions, region.label = regions, code.label
                code.start(here)
                return value
        return self._compute(need, is_shadow)

    def _when(self, need: Need) -> str:
        """Return a block such that the need can be met wherever that has run."""
        pending = [need]
        while pending:
            if (recipe := self._plan.recipes.get(each := pending[-1])) is None:
                site = self._field(each).site
                self._earliest[each] = self._flow.entry if site is None else first_block(site)
            elif missing := [other for other in recipe.inputs if other not in self._earliest]:
                pending += missing
                continue
            elif each not in self._earliest:
                own = block_of(each.datum)
                # What a merge has in one arm does not dominate it, and is read only in that arm.
                blocks = [own, *(self._earliest[other] for other in recipe.inputs)]
                self._earliest[each] = max(blocks, key=self._flow.position.__getitem__)
            pending.pop()
        return self._earliest[need]

    def _compute(self, need: Need, is_shadow: bool) -> Value:
        datum, shadows = need.datum, self._program.shadows
        if is_shadow:
            assert isinstance(datum, Instruction)
            if datum.type.kind is TypeKind.POINTER and shadows.is_nowhere(self._plan, datum):
                return NOWHERE
        if isinstance(datum, Operand):
            return self._operand(need, datum)
        if need in self._plan.recipes:
            return self._recomputed(need, self._plan.recipes[need], is_shadow)
        if (self._plan, need) in shadows.paired and is_shadow:
            assert isinstance(datum, Instruction)
            return self._stored(self._field(Need(Shadow(datum), need.scope)))
        if (self._plan, need) in shadows.tagged and not is_shadow:
            word = self._code.cast("ptrtoint", self._stored(self._field(need)), I64)
            return self._code.cast("inttoptr", self._code.op("and", word, (1 << TAG_SHIFT) - 1), POINTER)
        if is_shadow != ((self._plan, need) in shadows.kept):
            assert isinstance(datum, Instruction)
            if not is_shadow:
                raise refusal(datum, "the tape has the address of its shadow, and not its own")
            return self._beside_anchor(need, datum)
        value = self._stored(self._field(need))
        return self._code.resize(value) if isinstance(datum, Direction | Trips) else value

    def _beside_anchor(self, need: Need, pointer: Instruction) -> Value:
        code, shadows = self._code, self._program.shadows
        anchors, is_tagged = shadows.anchors(self._plan, pointer), (self._plan, need) in shadows.tagged
        if len(anchors) != 1 and not is_tagged:
            raise refusal(pointer, "there is no way to find the shadow of this address")
        own = self._get(need, False)
        first, *others = (
            code.offset(self.shadow(each, None), code.distance(self.value(each, None), own))
            for each in anchors
        )
        for number, other in enumerate(others, 1):
            tag = code.op("lshr", code.cast("ptrtoint", self._stored(self._field(need)), I64), TAG_SHIFT)
            first = code.select(code.compare("eq", tag, number), other, first)
        return first

    def _operand(self, need: Need, operand: Operand) -> Value:
        """Return an integer that a routine takes by address, or else where its floats are."""
        code, binding = self._code, self._plan.routines[operand.call].binding
        type, key = binding.in_memory[operand.name], (operand, need.scope)
        if (recipe := self._plan.recipes.get(need)) is not None:
            if recipe.method is Method.FORMULA:
                return code.resize(self._formula(need, recipe, False), type)
            if recipe.method is not Method.RELOAD:
                raise refusal(operand.call, f"it is not known how to get `{operand.name}` {recipe.method}")
            address = self.value(operand.call.operands[binding.positions[operand.name]], need.scope)
        elif key in self._entries.placed:
            address = code.offset(self.header.starts[key], self._index(self._field(need)), type)
        else:
            address = self._stored(replace(self._field(need), type=POINTER))
        return code.load(type, address, alignment=1) if operand.name in binding.integers else address

    # The tape

    def _field(self, need: Need) -> Field:
        if (found := self._entries.fields.get((need.datum, need.scope))) is None:
            name = self._plan.procedure.function.name
            raise InputError(f"cannot differentiate {name}: its plan lacks what {block_of(need.datum)} needs")
        return found

    def _stored(self, field: Field) -> Value:
        code, key, metadata = self._code, (field.content, field.scope), self._program.reading()
        if key in self._entries.placed:
            return tape.read(code, field, self.header.starts[key], self._index(field), metadata=metadata)
        place = code.offset(self._current("record", field.scope), self._entries.places[key])
        return code.load(field.type, place, alignment=1, metadata=metadata)

    def _index(self, field: Field) -> Value:
        if field.index is None:
            return self._current("count", field.scope) if field.scope else constant(0)
        return self.terms.wrapped(field.index, partial(self._symbol, field.scope, self.header.symbol)).value

    def _symbol(self, scope: Scope, otherwise: Callable[[Var], Value], variable: Var) -> Value:
        symbols = self._plan.procedure.symbols
        loop = next((each for each in enclosing(scope) if symbols.index(each) is variable), None)
        return otherwise(variable) if loop is None else self._current("index", loop)

    # Recipes

    def _recomputed(self, need: Need, recipe: Recipe, is_shadow: bool) -> Value:
        datum, scope = need.datum, need.scope
        get = partial(self.shadow if is_shadow else self.value, scope=scope)
        match recipe.method, datum:
            case Method.FORMULA, Instruction() | Trips():
                return self._formula(need, recipe, is_shadow)
            case Method.COPY, Instruction():
                return get(recipe.constant) if recipe.constant else self._get(recipe.inputs[0], is_shadow)
            case Method.MERGE, Instruction() as phi:
                return self._merge(phi, scope, get)
            case Method.RELOAD, Instruction() as load if is_shadow:
                return self._code.load(load.type, get(load.operands[0]), alignment=min(load.alignment, 8))
            case Method.OPERATION, Instruction() as pointer if is_shadow:
                return self._mirrored(need, pointer)
            case Method.OPERATION | Method.RELOAD, Instruction() as instruction:
                return self._repeat(instruction, [get(each) for each in instruction.operands], scope)
            case Method.OPERATION, Direction(str(block)):
                terminator, edges = (
                    self._flow.function.blocks[block].terminator,
                    self._control.out_edges(block),
                )
                return direction(self._code, terminator, get(terminator.operands[0]), edges)
            case Method.OPERATION, Choice(call):
                return self._choice(call, [get(each) for each in call.operands], scope)
        terminator = self._flow.function.blocks[block_of(datum)].terminator
        raise refusal(
            datum if isinstance(datum, Instruction) else terminator,
            f"it is not known how to get it {recipe.method}",
        )

    def _repeat(self, old: Instruction, operands: Sequence[Value], scope: Scope) -> Value:
        flags = old.flags - TAIL_MARKERS - (FAST_MATH if old in self._deciding else frozenset())
        operation = operation_of(old)
        reads = operation is not None and operation.memory is not None and bool(operation.memory.reads)
        metadata = self._program.reading() if reads else {}
        if old.callee is None:
            return self._code.copy(old, operands, flags=flags, metadata=metadata)
        # Whether it sets errno again is of no interest.
        attributes = {**old.attributes, **({} if reads else PURE)}
        changes = {"callee": self.value(old.callee, scope), "attributes": attributes, "metadata": metadata}
        call = partial(self._code.copy, old, operands, opcode="call", labels=(), flags=flags, **changes)
        name = function_name(old) if len(operands) == 1 and operands[0].type == old.type else None
        return call() if name is None else self.memos.call(name, old, operands[0], call)

    def _choice(self, call: Instruction, operands: Sequence[Value], scope: Scope) -> Value:
        operation = operation_of(call)
        assert operation is not None and operation.choice is not None

        def read(what: Read) -> Value:
            return self._repeat(call, operands, scope) if isinstance(what, Own) else operands[what]

        return Formulas(self._code, call, call.type, read).test(operation.choice)

    def _mirrored(self, need: Need, pointer: Instruction) -> Value:
        if (positions := based_on(pointer, self._program.calls)) is None:
            return self._beside_anchor(need, pointer)
        if pointer.callee is not None:
            shadow = self.shadow(source := pointer.operands[positions[0]], need.scope)
            if not is_masked(pointer):
                return shadow
            moved = self._code.distance(self.value(source, need.scope), self._get(need, False))
            return self._code.offset(shadow, moved)
        operands = [
            (self.shadow if n in positions else self.value)(each, need.scope)
            for n, each in enumerate(pointer.operands)
        ]
        is_exact = not self._program.shadows.may_be_nowhere(self._plan, pointer)
        return self._code.copy(
            pointer, operands, flags=pointer.flags if is_exact else frozenset(), metadata={}
        )

    def _formula(self, need: Need, recipe: Recipe, is_shadow: bool) -> Value:
        code, datum = self._code, need.datum
        assert recipe.term is not None

        def source(variable: Var, is_shadow: bool = False) -> Value:
            if variable in recipe.symbols:
                return self._get(recipe.symbols[variable], is_shadow)
            if (value := self._plan.procedure.symbols[variable].value) is None or computed(value):
                raise InputError(
                    f"cannot differentiate: a formula for {block_of(datum)} needs the machine's state"
                )
            return (self.shadow if is_shadow else self.value)(value, None)

        find = partial(self._symbol, need.scope, source)

        def build(address: Address) -> Value:
            if isinstance(address, Null):
                return NOWHERE if is_shadow else NULL
            if isinstance(address, Offset):
                offset = self._trusted(self.terms.wrapped(address.bytes, find))
                return code.offset(source(address.base, is_shadow), offset)
            test = self._trusted(self.terms.test(address.condition, find))
            return code.select(test, build(address.then), build(address.otherwise))

        if isinstance(datum, Instruction) and has_pointers(datum.type):
            if (address := self._program.shadows.roles[self._plan].address(need)) is not None:
                return build(address)
            if is_shadow:
                return self._beside_anchor(need, datum)
            return code.cast("inttoptr", self._trusted(self.terms.wrapped(recipe.term, find)), POINTER)
        if not isinstance(datum, Instruction):
            return self._trusted(self.terms.wrapped(recipe.term, find))
        if datum.type.bits > 64:
            expander = self.terms.expander([recipe.term], find)
            return code.resize(self._trusted(expander.signed(recipe.term)), datum.type, "sext")
        return code.resize(self._trusted(self.terms.wrapped(recipe.term, find)), datum.type)

    def _trusted(self, checked: Checked) -> Value:
        self._code.leave_if(self._code.any_of(checked.faults), zero(self._code.result))
        return checked.value

    def _merge(self, phi: Instruction, scope: Scope, get: Callable[[Value], Value]) -> Value:
        """Retrace the branches from the dominator of a phi's block, and get only the value that came."""
        code, control, join = self._code, self._control, phi.block or ""
        incoming, result = control.incoming(phi), code.variable(phi.type, "merged")
        labels: dict[Step | None, str] = {join: code.new_label("merged")}
        order = self._steps_before(join, scope)
        labels |= {step: code.new_label("retrace") for step in order}
        with self.before(join, scope):
            code.jump(labels[order[0]])
            for step in order:
                code.start(labels[step])
                edges = [e for e in control.out_edges(step) if control.after(e, scope) in labels]
                with self.region():
                    for edge, label in self._fork(step, edges, scope).items():
                        code.start(label)
                        if edge in incoming:
                            with self.region():
                                code.set(result, get(incoming[edge]))
                        code.jump(labels[control.after(edge, scope)])
            code.start(labels[join])
        return code.get(result)

    def _steps_before(self, join: str, scope: Scope) -> list[Step]:
        control, top = self._control, self._flow.idom[join]
        first = control.step(top, scope)
        found, pending = {first}, [join]
        while pending:
            for source, _ in control.entering(label := pending.pop()):
                step = control.step(source, scope)
                if step not in found and first_block(step) != label:
                    found.add(step)
                    pending.append(first_block(step))
        return sorted(found, key=lambda step: self._flow.position[first_block(step)])

    def _fork(self, step: Step, edges: Sequence[Edge], scope: Scope) -> dict[Edge, str]:
        """Branch to a new label for each of some edges, one of which the step took."""
        code, every = self._code, self._control.out_edges(step)
        labels = {edge: code.new_label("edge") for edge in edges}
        if len(edges) == 1:
            code.jump(labels[edges[0]])
        else:
            cases = (constant(every.index(edge)) for edge in edges[1:])
            taken = self._get(Need(Direction(step), scope), False)
            code.add(VOID, "switch", taken, *cases, labels=tuple(labels.values()))
        return labels
