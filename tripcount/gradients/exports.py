"""The functions that `tripcount grad` adds to a module, for callers in C and its like."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from tripcount.arith.context import Context
from tripcount.cache.plan import Plan
from tripcount.cache.pointers import has_pointers
from tripcount.cache.regions import describe
from tripcount.cache.rules import holds_floats
from tripcount.errors import InputError
from tripcount.gradients.adjoints import Adjoints
from tripcount.gradients.code import I8, I32, NULL, POINTER, Code, Output, constant, zero
from tripcount.gradients.context import ALIGNMENT, CAUSES, Failure
from tripcount.gradients.objects import Objects, root_of
from tripcount.gradients.passes import target_attributes
from tripcount.gradients.program import Setting, callers_first
from tripcount.gradients.transformation import Transformation
from tripcount.ir.attribute_names import calling_convention
from tripcount.ir.model import (
    VOID,
    Argument,
    Bytes,
    Function,
    Global,
    GlobalVariable,
    Module,
    Type,
    TypeKind,
    Value,
)
from tripcount.ir.types import array_type
from tripcount.memory.calls import Calls
from tripcount.symbolic.emit.machine import FALSE, I64

_MOST_ON_STACK = 1 << 16  # bytes of context
_PASSING = (
    "byval",
    "sret",
    "align",
    "zeroext",
    "signext",
    "inreg",
)  # the attributes that are part of the ABI
_WHY = {
    Failure.MEMORY: "out of memory",
    Failure.CONDITION: "the arguments fail the condition of the tape's size, as when buffers overlap",
    **CAUSES,
}


def with_gradient(plan: Plan, calls: Calls, success: int | None) -> Module:
    """Return the plan's module with `f_grad`, `f_tape_bytes`, `f_forward` and `f_reverse`."""
    try:
        with Context():
            return _Exports(plan, calls, success).write()
    except InputError as error:
        raise InputError(error.cause, error.file or plan.procedure.module.file, error.line) from None


def inputs_of(plan: Plan, calls: Calls) -> tuple[str, ...]:
    """Name the arguments that have derivatives, given the plan in which everything is active."""
    plans = callers_first(plan)
    objects = Objects(plans, calls)
    found = [each for own in plans for pointer in own.shadowed for each in objects.of(own, pointer)]
    roots = set(map(root_of, found))
    function = plan.procedure.function
    names = tuple(
        f"%{a.name}" for a in function.arguments if a in roots or a in plan.active or holds_floats(a.type)
    )
    if not names:
        raise InputError(
            f"{function.name} takes no floats; name a global with --active", plan.procedure.module.file
        )
    return names


@dataclass(frozen=True, slots=True)
class _Call:
    """These are the values of one of the new functions."""

    code: Code
    arguments: list[Value]
    shadows: dict[Argument, Value]
    rest: list[Value]


class _Exports:
    def __init__(self, plan: Plan, calls: Calls, success: int | None) -> None:
        self._plan, self._success, self._function = plan, success, plan.procedure.function
        self._output = output = Output(plan.procedure.module, f"{self._function.name}_grad")
        active = plan.request.active or frozenset()
        self._active = [each for each in self._function.arguments if each in active]
        for each in self._active:
            if has_pointers(each.type) and holds_floats(each.type):
                raise InputError(f"%{each.name} cannot be active: it holds both pointers and floats")
        named = sorted((each for each in active if isinstance(each, Global)), key=lambda each: each.name)
        given = [each for each in self._active if has_pointers(each.type)]
        setting = Setting(given, {each: self._shadow_of(each) for each in named})
        self._made = Transformation(plan, calls, setting, output)
        self._alignment = max(plan.alignment, ALIGNMENT)

    @property
    def _front(self) -> int:
        """In steps, the context takes these bytes at the front of the caller's buffer."""
        return -(-self._made.context.size // self._alignment) * self._alignment

    def _name(self, name: str) -> str:
        module = self._output.module
        if name in module.variables or name in module.aliases or name in module.defined:
            raise InputError(f"the module already defines @{name}")
        return name

    def _shadow_of(self, variable: Global) -> Value:
        type = self._output.module.variables[variable.name].value_type
        return self._output.add(
            GlobalVariable(self._name(f"{variable.name}_grad"), type, False, "external", zero(type))
        )

    def write(self) -> Module:
        self._define(self._gradient(self._growing() if self._made.is_bound else None))
        self._tape_bytes()
        self._forward()
        self._reverse()
        return self._output.finish()

    def _start(self, suffix: str, result: Type, with_shadows: bool, *rest: tuple[str, Type]) -> _Call:
        formals: list[tuple[Argument, bool]] = []
        for each in self._function.arguments:
            formals += [(each, False), *[(each, True)] * (with_shadows and each in self._active)]
        parameters = [
            (f"d{each.name}", each.type if has_pointers(each.type) else POINTER)
            if is_shadow
            else (each.name, each.type)
            for each, is_shadow in formals
        ]
        code = Code(self._output, self._name(f"{self._function.name}_{suffix}"), result, [*parameters, *rest])
        call = _Call(code, [], {}, list(code.arguments[len(formals) :]))
        for (formal, is_shadow), argument in zip(formals, code.arguments, strict=False):
            if is_shadow:
                call.shadows[formal] = argument
            else:
                call.arguments.append(argument)
                kept = (
                    key for key in _PASSING if key in formal.attributes and (key != "sret" or result == VOID)
                )
                argument.attributes = {key: formal.attributes[key] for key in kept}
        return call

    def _define(self, call: _Call) -> None:
        function = self._function
        own = {key: "" for key in ("zeroext", "signext") if key in function.attributes}
        is_same = call.code.result == function.return_type
        convention = calling_convention(function.attributes) if function.linkage == "external" else {}
        attributes = {**convention, **(own if is_same else {}), **target_attributes(function)}
        call.code.define(attributes=attributes)

    # The four functions

    def _growing(self) -> Function:
        """Write the twin of `f_grad` that has no block. It serves calls whose bound is too large."""
        twin, program = copy.copy(self), self._made.program
        setting = replace(program.setting, grows=True)
        twin._made = Transformation(self._plan, program.calls, setting, self._output)
        call = twin._gradient(None, "grad.growing")
        for argument in call.code.arguments:
            argument.attributes = {}
        return call.code.define(linkage="internal", attributes=target_attributes(self._function))

    def _gradient(self, growing: Function | None, suffix: str = "grad") -> _Call:
        made, type = self._made, self._function.return_type
        call = self._start(suffix, type, True)
        code, size = call.code, made.size(call.code, call.arguments)
        self._fail_if(code, code.compare("slt", size, 0), Failure.CONDITION, growing)
        is_on_stack, buffer = self._front <= _MOST_ON_STACK, None
        block: Value = NULL
        if made.has_block or not is_on_stack:
            total = code.op("add", size, 0 if is_on_stack else self._front)
            buffer, block = self._allocate(code, total, growing)
        memory = block, code.offset(block, self._front), size
        if is_on_stack:
            with code.in_prologue():
                context = code.add(
                    POINTER, "alloca", element=array_type(self._front, I8), alignment=ALIGNMENT
                )
            memory = context, block, size
        result = self._run_forward(call, memory)
        with code.when(made.is_normal(code, result, self._success)):
            is_real = type.kind is TypeKind.FLOAT
            self._run_reverse(call, memory, constant(1, type) if is_real else None)
        if buffer is not None:
            code.external("free", VOID, buffer)
        code.leave(result)
        return call

    def _tape_bytes(self) -> None:
        call = self._start("tape_bytes", I64, False)
        code, size = call.code, self._made.size(call.code, call.arguments)
        code.leave(code.select(code.compare("slt", size, 0), size, code.op("add", size, self._front)))
        self._define(call)

    def _forward(self) -> None:
        call = self._start("forward", self._function.return_type, True, ("tape", POINTER), ("bytes", I64))
        code, (buffer, room) = call.code, call.rest
        size = self._size(call)
        self._abort_if(
            code, code.compare("slt", room, code.op("add", size, self._front)), "the tape is too small"
        )
        is_askew = code.compare("ne", code.padding(buffer, self._alignment), 0)
        self._abort_if(code, is_askew, f"the tape is not aligned to {self._alignment} bytes")
        code.leave(self._run_forward(call, (buffer, code.offset(buffer, self._front), size)))
        self._define(call)

    def _reverse(self) -> None:
        type = self._function.return_type
        call = self._start("reverse", VOID, True, ("tape", POINTER), *[("seed", type)] * holds_floats(type))
        buffer, *seed = call.rest
        self._run_reverse(call, (buffer, call.code.offset(buffer, self._front)), seed[0] if seed else None)
        call.code.leave()
        self._define(call)

    # Their parts

    def _allocate(self, code: Code, size: Value, growing: Function | None) -> tuple[Value, Value]:
        """Return what malloc gives, and an aligned block in it."""
        total = code.op("add", size, self._alignment - ALIGNMENT)
        buffer = code.external("malloc", POINTER, total)
        is_lacking = code.all_of((code.compare("eq", buffer, NULL), code.compare("ne", total, 0)))
        self._fail_if(code, is_lacking, Failure.MEMORY, growing)
        return buffer, buffer if self._alignment == ALIGNMENT else code.offset(
            buffer, code.padding(buffer, self._alignment)
        )

    def _size(self, call: _Call) -> Value:
        size = self._made.size(call.code, call.arguments)
        self._fail_if(call.code, call.code.compare("slt", size, 0), Failure.CONDITION)
        return size

    def _run_forward(self, call: _Call, memory: Sequence[Value]) -> Value:
        code, made = call.code, self._made
        if made.context.size:
            code.clear(memory[0], constant(made.context.size))
        result = made.forward(code, memory, call.arguments, call.shadows)
        is_normal = made.is_normal(code, result, self._success)
        with code.when(code.negation(is_normal)):
            made.context.release(code, memory[0])
        for failure in (Failure.MEMORY, Failure.CONDITION) if made.context.has(Failure) else ():
            has_failed = code.compare("eq", made.context.failure(code, memory[0]), failure)
            self._fail_if(code, code.all_of((is_normal, has_failed)), failure)
        for (a, b), overlap in made.program.overlaps.tests(code, memory[0]):
            why = f"buffers that must be apart overlap: {describe(a)} and {describe(b)}"
            self._abort_if(code, code.all_of((is_normal, overlap)), why)
        return result

    def _run_reverse(self, call: _Call, memory: Sequence[Value], seed: Value | None) -> None:
        code, made = call.code, self._made
        is_finished, adjoints = made.reverse(code, memory, call.arguments, call.shadows, seed)
        with code.when(code.negation(is_finished)):
            why = made.why_stopped(code, memory[0])
            for failure in (Failure.MEMORY, *CAUSES):
                self._fail_if(code, code.compare("eq", why, failure), failure)
        sums = Adjoints(code, made.program, self._plan, partial(self._fail_if, code))
        last = self._function.entry.terminator
        for argument, adjoint in adjoints.items():
            if (place := call.shadows.get(argument)) is not None:
                code.store(
                    sums.sum(code.load(adjoint.type, place, alignment=1), adjoint, argument, last),
                    place,
                    alignment=1,
                )
        made.context.release(code, memory[0])

    def _fail_if(self, code: Code, test: Value, failure: Failure, instead: Function | None = None) -> None:
        """Abort, or hand the whole call over to a function that has the same parameters."""
        if instead is None:
            self._abort_if(code, test, _WHY[failure])
            return
        with code.when(test):
            code.leave(code.call(instead, *code.arguments))
            code.start(code.new_label("left"))

    def _abort_if(self, code: Code, test: Value, why: str) -> None:
        """These functions cannot report an error, so they end the process as a failed assertion does."""
        if test is FALSE:
            return
        text = f"the gradient of {self._function.name} failed: {why}\n".encode()

        def write(helper: Code) -> None:
            data = Bytes(array_type(len(text), I8), text)
            message = self._output.add(
                GlobalVariable(self._output.fresh("message"), data.type, True, "private", data)
            )
            if not self._output.hides("write"):
                helper.external("write", I64, constant(2, I32), message, constant(len(text)))
            helper.external("abort", VOID)

        with code.when(test):
            code.call(
                self._output.helper("fail." + "_".join(why.split()[-3:]).replace("'", ""), VOID, {}, write)
            )
            code.add(VOID, "unreachable")
            code.start(code.new_label("never"))
