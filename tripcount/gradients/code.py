"""A builder of functions with structured control flow, and the module that collects them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from tripcount.errors import InputError
from tripcount.ir.builder import FunctionBuilder, extend
from tripcount.ir.model import (
    VOID,
    Aggregate,
    Float,
    Function,
    Global,
    GlobalVariable,
    Instruction,
    Integer,
    Module,
    Type,
    TypeKind,
    Value,
    Zero,
    integer_type,
)
from tripcount.ir.types import vector_type
from tripcount.ops.values import lane_type, members
from tripcount.symbolic.emit.machine import FALSE, I1, I64, TRUE

I8, I32 = integer_type(8), integer_type(32)
POINTER = Type(TypeKind.POINTER, "ptr", 64)
NULL = Integer(POINTER, 0)
PURE = {"memory": "none", "nounwind": "", "willreturn": ""}


def constant(number: float, type: Type = I64) -> Value:
    """Return a number of any type. Each lane of a vector has it."""
    if type.kind is TypeKind.VECTOR:
        return Aggregate(type, (constant(number, type.elements[0]),) * type.count)
    if type.kind is TypeKind.FLOAT:
        return Float(type, float(number))
    return Integer(type, int(number) % (1 << type.bits))


def zero(type: Type) -> Value:
    return Zero(type) if type.elements or type.kind is TypeKind.STRUCT else constant(0, type)


def leaves(type: Type, kind: TypeKind) -> Iterator[tuple[tuple[int, ...], Type]]:
    """Yield the scalars and vectors of one kind in a type, each with the indices that lead to it."""
    if lane_type(type).kind is kind:
        yield (), type
    elif type.kind in (TypeKind.STRUCT, TypeKind.ARRAY):
        for n, member in enumerate(members(type)):
            yield from (((n, *path), leaf) for path, leaf in leaves(member, kind))


def mangled(type: Type) -> str:
    """Return the suffix by which an overloaded intrinsic names a type."""
    if type.kind is TypeKind.VECTOR:
        return f"v{type.count}{mangled(type.elements[0])}"
    prefixes = {"bfloat": "bf", "ppc_fp128": "ppcf"}
    return prefixes.get(type.text, "f" if type.kind is TypeKind.FLOAT else "i") + str(type.bits)


class Output:
    """This collects the symbols that are added to a module."""

    def __init__(self, module: Module, prefix: str) -> None:
        self.module, self._prefix = module, prefix
        self._symbols: dict[str, Function | GlobalVariable] = {}
        self._taken = {*module.functions, *module.variables, *module.aliases}
        self._helpers: dict[object, Function] = {}

    def fresh(self, hint: str) -> str:
        """Return an unused name for an internal symbol."""
        name, suffix = f"{self._prefix}.{hint}", 1
        while name in self._taken:
            name, suffix = f"{self._prefix}.{hint}.{suffix}", suffix + 1
        self._taken.add(name)
        return name

    def add(self, symbol: Function | GlobalVariable) -> Global:
        self._symbols[symbol.name] = symbol
        return Global(POINTER, symbol.name)

    def hides(self, name: str) -> bool:
        """Say whether the module uses the name of a library function for something else."""
        own = self.module.functions.get(name)
        return name in self.module.variables or (own is not None and own.linkage in ("internal", "private"))

    def declare(self, name: str, result: Type, parameters: Iterable[Type]) -> Global:
        if self.hides(name):
            raise InputError(
                f"a gradient needs the C library's `{name}`, and the module has its own: rename that"
            )
        if name not in self.module.functions and name not in self._symbols:
            typed = [(str(position), type) for position, type in enumerate(parameters)]
            self.add(FunctionBuilder(self.module.layout, name, result, typed).finish())
        return Global(POINTER, name)

    def helper(
        self,
        name: str,
        result: Type,
        parameters: Mapping[str, Type],
        write: Callable[..., Value | None],
        is_inlined: bool = True,
    ) -> Function:
        """Define an internal function once. `write` takes a `Code` and the arguments."""
        if name not in self._helpers:
            code = Code(self, self.fresh(name), result, parameters.items())
            code.leave(write(code, *code.arguments))
            self._helpers[name] = code.define(
                linkage="internal",
                attributes=dict.fromkeys(["nounwind", *["noinline"] * (not is_inlined)], ""),
            )
        return self._helpers[name]

    def finish(self) -> Module:
        """Return the module. A definition takes the place of the user's declaration of it."""
        kept = {name: each for name, each in self.module.functions.items() if name not in self._symbols}
        return extend(replace(self.module, functions=kept), *self._symbols.values())


@dataclass(frozen=True, slots=True)
class Variable:
    """This is a stack slot, which LLVM promotes to registers."""

    address: Value
    type: Type


class Code(FunctionBuilder):
    def __init__(
        self, output: Output, name: str, result: Type, parameters: Iterable[tuple[str, Type]]
    ) -> None:
        super().__init__(output.module.layout, name, result, parameters)
        self.output, self.result = output, result
        self._prologue, self._first = self.new_label("variables"), self.new_label("start")
        self.start(self._prologue)
        self.start(self._first)

    @property
    def declaration(self) -> Function:
        """This may be called before the function is finished."""
        return Function(self._name, self.result, self.arguments)

    def define(self, **fields: Any) -> Function:
        """Finish the function, and add it to the output."""
        with self.in_prologue():
            self.jump(self._first)
        self.output.add(function := self.finish(**fields))
        return function

    # Variables

    @contextmanager
    def in_prologue(self) -> Iterator[None]:
        here = self.label
        self.start(self._prologue)
        yield
        self.start(here)

    def variable(self, type: Type, name: str = "variable", initial: Value | None = None) -> Variable:
        """Make a variable that holds the constant `initial`, or else zero, when the function starts."""
        with self.in_prologue():
            variable = Variable(self.add(POINTER, "alloca", name=name, element=type), type)
            self.set(variable, initial or zero(type))
        return variable

    def get(self, variable: Variable) -> Value:
        return self.load(variable.type, variable.address)

    def set(self, variable: Variable, value: Value | int) -> None:
        self.store(constant(value, variable.type) if isinstance(value, int) else value, variable.address)

    def increase(self, variable: Variable, by: Value | int) -> Value:
        self.set(variable, result := self.op("add", self.get(variable), by))
        return result

    # Instructions

    def op(self, opcode: str, left: Value, right: Value | int, *flags: str) -> Value:
        right = constant(right, left.type) if isinstance(right, int) else right
        return self.add(left.type, opcode, left, right, flags=frozenset(flags))

    def compare(self, predicate: str, left: Value, right: Value | int) -> Value:
        type = left.type
        right = constant(right, type) if isinstance(right, int) else right
        opcode = "fcmp" if lane_type(type).kind is TypeKind.FLOAT else "icmp"
        truth = vector_type(type.count, I1) if type.elements else I1
        return self.add(truth, opcode, left, right, predicate=predicate)

    def select(self, test: Value, then: Value, otherwise: Value) -> Value:
        if isinstance(test, Integer):
            return then if test.value else otherwise
        return self.add(then.type, "select", test, then, otherwise)

    def negation(self, test: Value) -> Value:
        return (FALSE if test.value else TRUE) if isinstance(test, Integer) else self.op("xor", test, 1)

    def any_of(self, tests: Iterable[Value]) -> Value:
        rest = [test for test in tests if test is not FALSE]
        return reduce(lambda a, b: self.op("or", a, b), rest) if rest else FALSE

    def all_of(self, tests: Iterable[Value]) -> Value:
        rest = [test for test in tests if test is not TRUE]
        return reduce(lambda a, b: self.op("and", a, b), rest) if rest else TRUE

    def cast(self, opcode: str, value: Value, type: Type) -> Value:
        return value if value.type == type else self.add(type, opcode, value)

    def resize(self, value: Value, type: Type = I64, widening: str = "zext") -> Value:
        return self.cast("trunc" if type.bits < value.type.bits else widening, value, type)

    def extract(self, whole: Value, *path: int) -> Value:
        type = whole.type
        for index in path:
            type = type.elements[index if type.kind is TypeKind.STRUCT else 0]
        return self.add(type, "extractvalue", whole, indices=path) if path else whole

    def insert(self, whole: Value, part: Value, *path: int) -> Value:
        return self.add(whole.type, "insertvalue", whole, part, indices=path) if path else part

    def offset(self, pointer: Value, by: Value | int, item: Type = I8) -> Value:
        if isinstance(by, int):
            return self.offset(pointer, constant(by), item) if by else pointer
        return self.add(POINTER, "getelementptr", pointer, by, element=item)

    def distance(self, start: Value, end: Value) -> Value:
        """Return the bytes from one pointer to another."""
        return self.op("sub", self.cast("ptrtoint", end, I64), self.cast("ptrtoint", start, I64))

    def padding(self, pointer: Value, alignment: int) -> Value:
        """Return the bytes from a pointer to the next address that is aligned."""
        return self.op("and", self.op("sub", constant(0), self.cast("ptrtoint", pointer, I64)), alignment - 1)

    def member(self, pointer: Value, type: Type, path: Sequence[int]) -> Value:
        indices = (constant(each, I32) for each in (0, *path))
        return self.add(POINTER, "getelementptr", pointer, *indices, element=type) if path else pointer

    def load(self, type: Type, address: Value, **fields: Any) -> Value:
        return self.add(type, "load", address, **fields)

    def store(self, value: Value, address: Value, **fields: Any) -> None:
        self.add(VOID, "store", value, address, **fields)

    def external(self, name: str, result: Type, *arguments: Value, **fields: Any) -> Value:
        """Call an intrinsic or a library function."""
        callee = self.output.declare(name, result, (each.type for each in arguments))
        return self.add(result, "call", *arguments, callee=callee, **fields)

    def clear(self, address: Value, size: Value, **fields: Any) -> None:
        self.external("llvm.memset.p0.i64", VOID, address, constant(0, I8), size, FALSE, **fields)

    def move(self, target: Value, source: Value, size: Value) -> None:
        self.external("llvm.memmove.p0.p0.i64", VOID, target, source, size, FALSE)

    def copy(self, old: Instruction, operands: Sequence[Value], **changes: Any) -> Instruction:
        """Append an instruction that is like `old`, but for its operands and the fields in `changes`."""
        fields = {name: getattr(old, name) for name in _COPIED} | changes
        if old.callee_name.startswith("llvm."):  # one that inlining has made is not declared yet
            self.output.declare(old.callee_name, old.type, (each.type for each in operands))
        return self.add(old.type, fields.pop("opcode"), *operands, name=old.name or "", **fields)

    # Control flow

    def jump(self, target: str) -> None:
        self.add(VOID, "br", labels=(target,))

    def branch(self, test: Value, then: str, otherwise: str) -> None:
        self.add(VOID, "br", test, labels=(then, otherwise))

    def leave(self, result: Value | None = None) -> None:
        self.add(VOID, "ret", *([] if self.result == VOID or result is None else [result]))

    def leave_if(self, test: Value, result: Value | None = None) -> None:
        if test is not FALSE:
            with self.when(test):
                self.leave(result)
                self.start(self.new_label("left"))

    @contextmanager
    def when(self, test: Value) -> Iterator[None]:
        if test is TRUE:
            yield
            return
        then, after = self.new_label("then"), self.new_label("after")
        self.branch(test, then, after)
        self.start(then)
        yield
        self.jump(after)
        self.start(after)

    def provided(self, test: Value, compute: Callable[[], Value]) -> Value:
        """Return what `compute` gives if `test` is true, and otherwise zero without running its code."""
        if test is TRUE:
            return compute()
        before = self.label
        with self.when(test):
            value = compute()
            end = self.label
        return self.add(value.type, "phi", value, zero(value.type), labels=(end, before))

    @contextmanager
    def while_(self, test: Callable[[], Value]) -> Iterator[None]:
        self.jump(header := self.new_label("while"))
        self.start(header)
        body, after = self.new_label("do"), self.new_label("done")
        self.branch(test(), body, after)
        self.start(body)
        yield
        self.jump(header)
        self.start(after)

    @contextmanager
    def each(self, count: Value) -> Iterator[Value]:
        """Repeat for each number from 0 that is less than the signed `count`."""
        index = self.variable(I64, "index")
        self.set(index, 0)
        with self.while_(lambda: self.compare("slt", self.get(index), count)):
            yield self.get(index)
            self.increase(index, 1)


_COPIED = (
    *("opcode", "labels", "flags", "predicate", "element", "indices", "callee", "attributes"),
    *("argument_attributes", "metadata", "alignment", "fixed_parameters", "sync_scope"),
    *("failure_ordering", "has_unwind_label"),
)
