"""What a forward pass writes to its tape, and where."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum

from tripcount.arith.terms import TRUE as ALWAYS
from tripcount.arith.terms import Var
from tripcount.cache.control import Scope, Step, enclosing
from tripcount.cache.needs import Cursor, Frame, Need, Operand, Size, Start, Trips
from tripcount.cache.plan import Field
from tripcount.cfg.flow import NaturalLoop
from tripcount.gradients import tape
from tripcount.gradients.algebra.parameters import Parameters
from tripcount.gradients.code import I8, NULL, POINTER, Code, Variable, constant
from tripcount.gradients.context import LENGTH, RECORDS, ROOM, Failure
from tripcount.gradients.entries import Entries
from tripcount.gradients.objects import is_recursive
from tripcount.gradients.program import Program
from tripcount.gradients.terms import Terms
from tripcount.ir.model import Instruction, TypeKind, Value
from tripcount.ir.types import array_type
from tripcount.symbolic.emit.machine import I64, TRUE


class Form(Enum):
    """This is what the slot of a pointer holds: see `Shadows`."""

    PLAIN = "plain"
    SHADOW = "shadow"
    TAGGED = "tagged"


class Recording:
    """Each datum that is kept has a variable, which holds its latest value until its site has ended."""

    def __init__(
        self,
        code: Code,
        program: Program,
        entries: Entries,
        arguments: Sequence[Value],
        memory: Sequence[Value],
        fields: Sequence[Field],
        may_fail: bool,
    ) -> None:
        """`memory` has the context, the block and its room."""
        self._code, self._program, self._entries, plan = code, program, entries, entries.plan
        self._context, block, room = memory
        self._fields, self._may_fail = {(each.content, each.scope): each for each in fields}, may_fail
        self.terms = terms = Terms(
            code, plan, arguments, program.setting.shapes if plan is program.plans[0] else {}
        )
        self._symbols = plan.procedure.symbols
        if (plan is not program.plans[0] or is_recursive(plan)) and entries.premise is not ALWAYS:
            holds = terms.test(entries.premise, terms.on_entry)
            is_false = code.any_of((code.negation(holds.value), *holds.faults))
            program.context.fail_if(code, self._context, is_false, Failure.CONDITION)
        self._measured = measured = tape.measure(code, terms, entries, with_condition=False)
        self._starts = {key: code.offset(block, offset) for key, offset in measured.offsets.items()}
        fits = code.all_of(
            (measured.is_valid, measured.is_possible, code.compare("sle", measured.size, room))
        )
        self._limits = {slots: code.select(fits, slots, constant(0)) for slots in measured.slots.values()}
        self._on_entry = {
            variable: terms.on_entry(variable)
            for field in entries.placed.values()
            for variable in self._symbols.in_order(field.index.variables if field.index else ())
            if self._symbols[variable].loop is None
        }
        self._indices = {loop: code.variable(I64, "index") for loop in plan.procedure.flow.loops}
        self._following = {loop: code.variable(I64, "following") for loop in plan.procedure.flow.loops}
        self._counts = {loop: code.variable(I64, "count") for loop in entries.counted}
        self._records = {
            scope: code.variable(array_type(size, I8), "record").address
            for scope, size in entries.records.items()
        }
        self._latest: dict[tuple[object, Form], Variable] = {}
        self._by_site: defaultdict[Step | None, list[Field]] = defaultdict(list)
        for field in fields:
            self._prepare(field)

    def _prepare(self, field: Field) -> None:
        key, content, measured = (field.content, field.scope), field.content, self._measured
        if isinstance(content, Size | Start):
            known = (
                measured.symbols.get(key)
                if isinstance(content, Size)
                else measured.offsets.get((content.content, content.loop))
            )
            if key in self._starts and known is not None:
                self._write(field, known)
        elif isinstance(content, Cursor):
            if content.loop in self._counts:
                self._by_site[None].append(field)
        elif not isinstance(content, Frame | Operand):
            self._by_site[field.site].append(field)
            if not isinstance(content, Trips) and (content, self._form(field)) not in self._latest:
                self._latest[content, self._form(field)] = self._code.variable(field.type, "latest")

    def _form(self, field: Field) -> Form:
        content = field.content
        if not isinstance(content, Instruction):
            return Form.PLAIN
        key, shadows = (self._entries.plan, Need(content, field.scope)), self._program.shadows
        return Form.SHADOW if key in shadows.kept else Form.TAGGED if key in shadows.tagged else Form.PLAIN

    # Data

    def wants(self, datum: object, form: Form = Form.PLAIN) -> bool:
        return (datum, form) in self._latest

    def note(self, datum: object, value: Value, form: Form = Form.PLAIN) -> None:
        if (variable := self._latest.get((datum, form))) is not None:
            is_number = variable.type.kind is TypeKind.INTEGER
            self._code.set(variable, self._code.resize(value, variable.type) if is_number else value)

    def writes_at(self, site: Step) -> bool:
        return bool(self._by_site[site]) or site in self._records

    def end(self, site: Step | None) -> None:
        """Write the entries of a step that has ended, or with None those of the whole call."""
        code = self._code
        for field in self._by_site[site]:
            match field.content:
                case Trips(loop):
                    value = code.resize(code.get(self._indices[loop]), field.type)
                case Cursor(loop):
                    value = code.get(self._counts[loop])
                case content:
                    value = code.get(self._latest[content, self._form(field)])
            self._write(field, value)
        if not isinstance(site, str) and site in self._records:
            self._push(site)

    def frame(self, call: Instruction, scope: Scope) -> tuple[Value, Value]:
        """Return the block of a callee, and its room."""
        if (field := self._entries.placed.get(key := (Frame(call), scope))) is None:
            return NULL, constant(0)
        code, index, limit = self._code, self._index(field), self._limits[self._measured.slots[key]]
        room = code.select(code.compare("ult", index, limit), code.op("sub", limit, index), constant(0))
        return code.offset(self._starts[key], index), room

    def operands(self, call: Instruction, values: Sequence[Value], scope: Scope, is_new: bool) -> None:
        """Copy what the reverse of a routine reads, just before its call or just after."""
        code, binding = self._code, self._entries.plan.routines[call].binding
        keys = [(Operand(call, name, is_new), scope) for name in binding.in_memory]
        if not (keys := [key for key in keys if key in self._fields]):
            return
        parameters = Parameters.of_call(code, self.terms, binding, values)
        for key in keys:
            field, name = self._fields[key], key[0].name
            count = parameters.scalars(name)
            if key in self._starts:
                index, limit = self._index(field), self._limits[self._measured.slots[key]]
                fits = code.all_of(
                    (
                        code.compare("ule", index, limit),
                        code.compare("ule", count, code.op("sub", limit, index)),
                    )
                )
                target = code.offset(self._starts[key], index, field.type)
            else:
                target = self._program.context.keep(
                    code, self._context, code.op("mul", count, field.bits // 8), is_zeroed=False
                )
                fits = code.compare("ne", target, NULL)
                self._program.context.fail_if(code, self._context, code.negation(fits), Failure.MEMORY)
                code.store(
                    target,
                    code.offset(self._records[scope], self._entries.places[key]),
                    alignment=1,
                )
            with code.when(fits):
                parameters.pack(name, values[binding.positions[name]], target)

    # Loops

    def approach(self, loop: NaturalLoop, first: Value) -> None:
        self._code.set(self._following[loop], first)

    def following(self, loop: NaturalLoop) -> Value:
        """Return the number of the iteration that is about to start."""
        return self._code.get(self._following[loop])

    def iterate(self, loop: NaturalLoop) -> None:
        code = self._code
        code.set(self._indices[loop], index := code.get(self._following[loop]))
        code.set(self._following[loop], code.op("add", index, 1, "nuw", "nsw"))
        if loop in self._counts:
            code.increase(self._counts[loop], 1)
        if loop in self._records:
            with code.when(code.compare("ne", index, 0)):
                self._push(loop)

    def _push(self, scope: Scope) -> None:
        """Add the record of an iteration that has ended, so that it follows those of any recursive calls."""
        code, context, key = self._code, self._program.context, (self._entries, scope)
        state, size = context.list(code, self._context, key), self._entries.records[scope]
        length = code.offset(state, LENGTH)
        with code.when(code.compare("eq", code.load(I64, length), code.load(I64, code.offset(state, ROOM)))):
            context.grow(code, self._context, key, size)
        records, index = code.load(POINTER, code.offset(state, RECORDS)), code.load(I64, length)
        code.move(code.offset(records, code.op("mul", index, size)), self._records[scope], constant(size))
        code.store(code.op("add", index, 1), length)

    # Slots

    def _index(self, field: Field) -> Value:
        code = self._code
        if field.index is None:
            return code.op("sub", code.get(self._counts[field.scope]), 1) if field.scope else constant(0)
        loops = {self._symbols.index(loop): loop for loop in enclosing(field.scope)}

        def find(variable: Var) -> Value:
            return code.get(self._indices[loops[variable]]) if variable in loops else self._on_entry[variable]

        return self.terms.wrapped(field.index, find).value

    @contextmanager
    def _within(self, field: Field, index: Value) -> Iterator[None]:
        """The plan is about normal runs, and one that is going to fail may have more iterations."""
        code, limit = self._code, self._limits[self._measured.slots[field.content, field.scope]]
        with code.when(code.compare("ult", index, limit) if self._may_fail else TRUE):
            yield

    def _write(self, field: Field, value: Value) -> None:
        code, key = self._code, (field.content, field.scope)
        if key not in self._starts:
            place = code.offset(self._records[field.scope], self._entries.places[key])
            code.store(value, place, alignment=1)
            return
        with self._within(field, index := self._index(field)):
            tape.write(code, field, self._starts[key], index, value)
