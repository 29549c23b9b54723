"""LLVM instructions on values that may have overflowed, appended to a function that is being built."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeVar, cast

from tripcount.ir.builder import FunctionBuilder, address_of
from tripcount.ir.model import VOID, Function, Integer, Type, Value, integer_type
from tripcount.ir.types import float_type, struct_type

I1, I64, DOUBLE = integer_type(1), integer_type(64), float_type("double")
TRUE, FALSE = Integer(I1, 1), Integer(I1, 0)
_T = TypeVar("_T")
_IDENTITY = {"add": 0, "sub": 0, "mul": 1, "xor": 0, "shl": 0, "lshr": 0, "ashr": 0}  # as right operand


@dataclass(frozen=True, slots=True)
class Checked:
    """A value that means something only if none of `faults` is true. Each of those is an `i1`."""

    value: Value
    faults: tuple[Value, ...] = ()

    def unless(self, *faults: Value) -> Checked:
        """Return the same value, with `faults` as further reasons not to trust it."""
        merged = dict.fromkeys((*self.faults, *faults))
        return Checked(self.value, tuple(fault for fault in merged if fault is not FALSE))


class Machine:
    """It appends each distinct instruction once, and folds the trivial ones.

    No instruction has a flag that makes poison. `declarations` collects the intrinsics that are called.
    """

    def __init__(self, build: FunctionBuilder, name: str) -> None:
        """New values and blocks are called `name`, with a suffix."""
        self.build = build
        self.declarations: dict[str, Function] = {}
        self._name = name
        self._constants: dict[tuple[Type, int], Integer] = {(I1, 1): TRUE, (I1, 0): FALSE}
        self._available: ChainMap[Hashable, Any] = ChainMap()

    def once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """Return what `make` gave for `key`, and call it unless that result dominates the current block."""
        if key not in self._available:
            self._available[key] = make()
        return cast(_T, self._available[key])

    def forget(self) -> None:
        """Reuse no earlier instruction. This is for a new block that those may not dominate."""
        self._available = ChainMap()

    def constant(self, number: int, type: Type = I64) -> Integer:
        bits = number % (1 << type.bits)
        return self._constants.setdefault((type, bits), Integer(type, bits))

    def add(self, type: Type, opcode: str, *operands: Value, **fields: Any) -> Value:
        """Append an instruction whose result depends on nothing but its operands."""
        return self.once(
            (type, opcode, operands, *fields.items()),
            lambda: self.build.add(type, opcode, *operands, name=self._name, **fields),
        )

    def binary(self, opcode: str, left: Value, right: Value | int) -> Value:
        right = self.constant(right, left.type) if isinstance(right, int) else right
        if isinstance(left, Integer) and opcode in ("add", "mul", "xor", "and"):
            left, right = right, left
        if isinstance(right, Integer) and right.value == _IDENTITY.get(opcode):
            return left
        return self.add(left.type, opcode, left, right)

    def compare(self, predicate: str, left: Value, right: Value | int) -> Value:
        right = self.constant(right, left.type) if isinstance(right, int) else right
        return self.add(I1, "icmp", left, right, predicate=predicate)

    def select(self, test: Value, then: Value, otherwise: Value) -> Value:
        if test is TRUE or then is otherwise:
            return then
        return otherwise if test is FALSE else self.add(then.type, "select", test, then, otherwise)

    def negation(self, test: Value) -> Value:
        return self.constant(1 - test.value, I1) if isinstance(test, Integer) else self.binary("xor", test, 1)

    def any_of(self, tests: Iterable[Value]) -> Value:
        return self._junction("or", tests, FALSE, TRUE)

    def all_of(self, tests: Iterable[Value]) -> Value:
        return self._junction("and", tests, TRUE, FALSE)

    def _junction(self, opcode: str, tests: Iterable[Value], neutral: Value, decisive: Value) -> Value:
        rest = [test for test in tests if test is not neutral]
        if decisive in rest:
            return decisive
        return reduce(lambda a, b: self.add(I1, opcode, a, b), rest) if rest else neutral

    def resize(self, value: Value, bits: int, *, is_signed: bool) -> Value:
        if value.type.bits == bits:
            return value
        opcode = "trunc" if bits < value.type.bits else "sext" if is_signed else "zext"
        return self.add(integer_type(bits), opcode, value)

    def intrinsic(self, name: str, type: Type, *arguments: Value) -> Value:
        if name not in self.declarations:
            parameters = [(str(at), each.type) for at, each in enumerate(arguments)]
            self.declarations[name] = FunctionBuilder(self.build.layout, name, type, parameters).finish()
        callee = address_of(self.declarations[name], self.build.layout)
        return self.once(
            (name, arguments),
            lambda: self.build.add(type, "call", *arguments, name=self._name, callee=callee),
        )

    def with_overflow(self, operation: str, left: Checked, right: Checked) -> Checked:
        """Return the result of `operation`, such as "sadd" or "umul", with its overflow as a fault."""
        if isinstance(left.value, Integer) and operation != "ssub":
            left, right = right, left
        if isinstance(right.value, Integer) and right.value.value == _IDENTITY[operation[1:]]:
            return left.unless(*right.faults)
        name = f"llvm.{operation}.with.overflow.i64"
        pair = self.intrinsic(name, struct_type((I64, I1)), left.value, right.value)
        value = self.add(I64, "extractvalue", pair, indices=(0,))
        overflow = self.add(I1, "extractvalue", pair, indices=(1,))
        return Checked(value).unless(*left.faults, *right.faults, overflow)

    def choose(self, test: Checked, then: Checked, otherwise: Checked) -> Checked:
        """Select one of two values. The faults of the other do not count."""
        shared = [fault for fault in then.faults if fault in otherwise.faults]
        own = (self.any_of(f for f in arm.faults if f not in shared) for arm in (then, otherwise))
        fault = self.select(test.value, *own)
        return Checked(self.select(test.value, then.value, otherwise.value)).unless(
            *test.faults, *shared, fault
        )

    def branch(self, test: Checked, then: Callable[[], Checked], otherwise: Callable[[], Checked]) -> Checked:
        """Do as `choose`, but run the code of `then` only if `test` is true and has no fault."""
        build, is_taken = self.build, self.all_of((test.value, self.negation(self.any_of(test.faults))))
        if isinstance(is_taken, Integer):
            return (then if is_taken is TRUE else otherwise)().unless(*test.faults)
        *starts, join = (build.new_label(self._name) for _ in range(3))
        build.add(VOID, "br", is_taken, labels=tuple(starts))
        values, faults, ends = [], [], []
        for start, arm in zip(starts, (then, otherwise), strict=True):
            with self._block(start):
                result = arm()
                values.append(result.value)
                faults.append(self.any_of(result.faults))
                ends.append(build.label)
                build.add(VOID, "br", labels=(join,))
        build.start(join)
        value, fault = (
            each[0] if each[0] is each[1] else build.add(each[0].type, "phi", *each, labels=tuple(ends))
            for each in (values, faults)
        )
        return Checked(value).unless(*test.faults, fault)

    def total(self, count: Checked, item: Callable[[Value], Checked]) -> Checked:
        """Return the signed sum of `item(k)` for k in range(count). The loop ends at the first fault."""
        build, zero, failed = self.build, self.constant(0), self.any_of(count.faults)
        before, (header, body, after) = build.label, (build.new_label(self._name) for _ in range(3))
        build.add(VOID, "br", labels=(header,))
        build.start(header)
        index, running, fault = phis = [
            build.add(start.type, "phi", start, name=self._name, labels=(before,))
            for start in (zero, zero, failed)
        ]
        goes_on = self.all_of((self.compare("slt", index, count.value), self.negation(fault)))
        build.add(VOID, "br", goes_on, labels=(body, after))
        with self._block(body):
            step = self.with_overflow("sadd", Checked(running), item(index))
            following = self.binary("add", index, 1), step.value, self.any_of(step.faults)
            for phi, value in zip(phis, following, strict=True):
                phi.operands, phi.labels = (*phi.operands, value), (before, build.label)
            build.add(VOID, "br", labels=(header,))
        build.start(after)
        return Checked(running, (fault,))

    @contextmanager
    def _block(self, label: str) -> Iterator[None]:
        """Start a block that may be skipped, so that nothing later may use what it computes."""
        self.build.start(label)
        self._available = self._available.new_child()
        yield
        self._available = self._available.parents
