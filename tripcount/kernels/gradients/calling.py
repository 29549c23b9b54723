"""The code by which a function that Numba compiles calls the passes of a gradient."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from tripcount.errors import InputError
from tripcount.gradients.context import CAUSES, Failure
from tripcount.kernels.gradients.compiled import Compiled
from tripcount.kernels.gradients.hidden import hidden_pairs
from tripcount.kernels.gradients.module import FAILED, FALSE_CONDITION, NO_SIZE
from tripcount.kernels.internals import cgutils, populate_array, types
from tripcount.kernels.parameters import Leaf, Part, Slot

BYTES = types.Array(types.uint8, 1, "C")
_WORD, _STATUS, _POINTER = cgutils.intp_t, ir.IntType(32), cgutils.voidptr_t
NO_TAPE = -1
_ALIGNMENT = 64
_MOST_ON_STACK = 1 << 14
_TOO_LARGE = "the bound on the tape is too large to allocate; give a budget, or call the gradient from Python"
_FAILURES = {
    Failure.CONDITION: "a callee's arguments failed the condition of its plan",
    **CAUSES,
}


class NoBlock(InputError):
    """The size is a bound, and its block cannot be had. Nothing has run, and a tape that grows may do."""

    def __init__(self, cause: str, file: str | None, line: int | None, owner: str) -> None:
        """`owner` tells the gradient that refused from one whose kernel was calling it."""
        super().__init__(cause, file, line)
        self.args, self.owner = (*self.args, owner), owner


class FalseCondition(NoBlock):
    """The plan's formulas do not hold for the call. Nothing has run, and a tape that needs none may do."""


class TapeTooSmall(InputError):
    """Machine code raises this with two numbers, since it cannot format a message cheaply."""

    def __init__(self, given: int, needed: int) -> None:
        super().__init__(f"the tape has {given} bytes, and this call needs {needed}")
        self.args = given, needed


class BudgetTooSmall(InputError):
    def __init__(self, given: int, needed: int) -> None:
        super().__init__(f"the budget is {given} bytes, and this call needs at least {needed}")
        self.args = given, needed


def gradient_type(type_: Any) -> Any:
    if isinstance(type_, types.BaseTuple):
        members = [gradient_type(each) for each in type_]
        return types.BaseTuple.from_types(members, getattr(type_, "instance_class", None))
    return type_.copy(readonly=False) if isinstance(type_, types.Array) else type_


class State:
    """These are the offsets in the bytes that one call keeps between its passes, after the context."""

    def __init__(self, compiled: Compiled) -> None:
        size = -(-compiled.lowered.return_size // 16) * 16
        self.result = compiled.module.context_bytes
        self.seed = self.result + size  # the shadow of the result
        self.scalars = self.seed + size
        self.size = self.scalars + 8 * len(compiled.module.scalars)


class Call:
    """It writes one call of the gradient. `arguments` are the kernel's, as Numba's values."""

    def __init__(self, context: Any, builder: Any, compiled: Compiled, arguments: Sequence[Any]) -> None:
        self._context, self._builder, self._compiled, self._arguments = context, builder, compiled, arguments
        self._layout = State(compiled)
        self._excinfo = cgutils.alloca_once(builder, _POINTER, zfill=True)
        self._slots = [self._slot(slot) for slot in compiled.lowered.slots]
        self._owned: list[Any] = []  # the MemInfos that an error must give back
        self.state: Any = None  # the address of the bytes that `State` describes
        self.tape: Any = None
        self.shadows: dict[Leaf, Any] = {}

    def _pick(self, leaf: Leaf) -> Any:
        value = self._arguments[leaf.path[0]]
        for position in leaf.path[1:]:
            value = self._builder.extract_value(value, position)
        return value

    def _slot(self, slot: Slot) -> Any:
        builder, type_, value = self._builder, slot.leaf.type, self._pick(slot.leaf)
        if slot.leaf.is_array:
            member = getattr(self._array(type_, value), slot.part.value)
            return member if slot.part is Part.DATA else builder.extract_value(member, slot.axis)
        if isinstance(type_, types.Integer) and not type_.signed:
            return builder.zext(value, ir.IntType(64))
        pieces = self._context.get_arg_packer([type_]).as_arguments(builder, [value])
        return pieces[1 if slot.part is Part.IMAGINARY else slot.axis]

    def _array(self, type_: Any, value: Any = None) -> Any:
        return self._context.make_array(type_)(self._context, self._builder, value)

    def _native(self, name: str, result: Any, *arguments: Any) -> Any:
        type_ = ir.FunctionType(result, [each.type for each in arguments]).as_pointer()
        address = self._context.add_dynamic_addr(self._builder, self._compiled.addresses[name], name)
        return self._builder.call(self._builder.bitcast(address, type_), arguments)

    def _at(self, offset: int, type_: Any = None) -> Any:
        address = self._builder.gep(self.state, [_WORD(offset)])
        return address if type_ is None else self._builder.bitcast(address, type_.as_pointer())

    # Memory

    def fits(self, budget: Any) -> Any:
        """Return whether the tape is within a budget, or the call is going to be refused anyway."""
        null = _POINTER(None)
        return self._builder.icmp_signed(
            "<=", self._native("bytes", _WORD, null, _WORD(NO_TAPE), null, null, *self._slots), budget
        )

    def measure(self, tape: Any, given: Any) -> Any:
        """Return the bytes of the tape, or raise. `given` is the size of the caller's, or -1 for none."""
        builder, convention, null = self._builder, self._context.call_conv, _POINTER(None)
        size = self._native("bytes", _WORD, tape, given, null, null, *self._slots)
        place, module = self._compiled.lowered.location, self._compiled.module
        kinds = {FALSE_CONDITION: FalseCondition} | ({NO_SIZE: NoBlock} if module.is_bound else {})
        for number, why in enumerate(module.refusals):
            details = why, place.file, place.line, *[self._compiled.name] * (number in kinds)
            with cgutils.if_unlikely(builder, builder.icmp_signed("==", size, _WORD(-1 - number))):
                convention.return_user_exc(builder, kinds.get(number, InputError), details)
        for pair in hidden_pairs(self._compiled.report):
            signature = types.boolean(pair.written.type, pair.holder.type)
            values = self._pick(pair.written), self._pick(pair.holder)
            meets = self._context.compile_internal(builder, pair.test.py_func, signature, values)
            with cgutils.if_unlikely(builder, meets):
                convention.return_user_exc(builder, InputError, (pair.why, place.file, place.line))
        with cgutils.if_unlikely(builder, builder.icmp_unsigned("<", given, size)):
            convention.return_dynamic_user_exc(builder, TapeTooSmall, (given, size), (types.intp, types.intp))
        return size

    def allocate(self, size: Any, is_tape: bool = False) -> tuple[Any, Any]:
        """Return a MemInfo and its data."""
        builder, runtime = self._builder, self._context.nrt
        info = runtime.meminfo_alloc_aligned_unchecked(builder, size, _ALIGNMENT)
        with self._failing(cgutils.is_null(builder, info)):
            convention, place = self._context.call_conv, self._compiled.lowered.location
            if is_tape and self._compiled.module.is_bound:
                details = _TOO_LARGE, place.file, place.line, self._compiled.name
                convention.return_user_exc(builder, NoBlock, details)
            else:
                convention.return_user_exc(builder, MemoryError, ("no memory for the gradient",))
        self._owned.append(info)
        return info, runtime.meminfo_data(builder, info)

    def as_bytes(self, info: Any, data: Any, size: Any) -> Any:
        array = self._array(BYTES)
        populate_array(array, data=data, shape=[size], strides=[_WORD(1)], itemsize=1, meminfo=info)
        return array._getvalue()

    def free(self, info: Any) -> None:
        self._context.nrt.decref(self._builder, types.MemInfoPointer(types.voidptr), info)

    def make_shadows(self) -> None:
        """Give each array that needs one a zeroed array with the same strides."""
        builder = self._builder
        for leaf in self._compiled.module.shadowed:
            own, shadow = self._array(leaf.type, self._pick(leaf)), self._array(gradient_type(leaf.type))
            shape, strides = (cgutils.unpack_tuple(builder, each) for each in (own.shape, own.strides))
            size, front = builder.mul(own.nitems, own.itemsize), _WORD(0)
            if leaf.type.layout == "A":
                size = own.itemsize
                for length, stride in zip(shape, strides, strict=True):
                    reach = builder.mul(builder.sub(length, _WORD(1)), stride)
                    behind = builder.select(cgutils.is_neg_int(builder, reach), builder.neg(reach), _WORD(0))
                    front = builder.add(front, behind)
                    size = builder.add(size, builder.add(reach, builder.add(behind, behind)))
            info, data = self.allocate(size)
            cgutils.memset(builder, data, size, 0)
            data = builder.bitcast(builder.gep(data, [front]), own.data.type)
            populate_array(
                shadow, data=data, shape=shape, strides=strides, itemsize=own.itemsize, meminfo=info
            )
            self.shadows[leaf] = shadow._getvalue()

    def release(self) -> None:
        self._native("release", ir.VoidType(), self.state)

    @contextmanager
    def _failing(self, test: Any) -> Iterator[None]:
        with cgutils.if_unlikely(self._builder, test):
            for info in self._owned:
                self.free(info)
            yield

    # The passes

    def _pass(self, name: str, third: Any, releases: bool, budget: Any = None) -> None:
        builder, convention, layout = self._builder, self._context.call_conv, self._layout
        arrays = [self._array(gradient_type(leaf.type), value).data for leaf, value in self.shadows.items()]
        own = self._at(layout.result), self._excinfo, *self._slots, self._at(layout.seed), *arrays
        code = self._native(name, _STATUS, self.state, self.tape, third, *own)
        info = builder.bitcast(
            builder.load(self._excinfo), convention._get_excinfo_argument(builder.function).type.pointee
        )
        status = convention._get_return_status(builder, code, info)
        with cgutils.if_unlikely(builder, status.is_error):
            if releases:
                self.release()
        with self._failing(status.is_error):
            if budget is not None:
                with builder.if_then(builder.icmp_signed("==", code, _STATUS(FAILED + Failure.BUDGET))):
                    numbers = budget, builder.load(builder.gep(third, [_WORD(1)]))
                    convention.return_dynamic_user_exc(
                        builder, BudgetTooSmall, numbers, (types.intp, types.intp)
                    )
            for failure in (Failure.MEMORY, *_FAILURES):
                with builder.if_then(builder.icmp_signed("==", code, _STATUS(FAILED + failure))):
                    kind = InputError if failure in _FAILURES else MemoryError
                    convention.return_user_exc(
                        builder, kind, (_FAILURES.get(failure, "no memory for the tape"),)
                    )
            convention.return_status_propagate(builder, status)

    def forward(self, size: Any, budget: Any = None) -> Any:
        """Run the kernel, and return its result."""
        context, layout, type_ = self._context, self._layout, self._compiled.lowered.return_type
        cgutils.memset(self._builder, self._at(layout.result), _WORD(layout.size - layout.result), 0)
        limits = cgutils.alloca_once(self._builder, _WORD, 2)
        for n, limit in enumerate((size, size if budget is None else budget)):
            self._builder.store(limit, self._builder.gep(limits, [_WORD(n)]))
        self._pass("forward", limits, releases=True, budget=budget)
        returned = self._builder.load(
            self._at(layout.result, context.call_conv.get_return_type(type_).pointee)
        )
        return context.get_returned_value(self._builder, type_, returned)

    def reverse(self, releases: bool) -> None:
        self._pass("reverse", self._at(self._layout.scalars), releases)

    def both_passes(self, tape: Any, given: Any, budget: Any) -> Any:
        """Find the gradient of a real result, and return that. `given` is as for `measure`."""
        builder, size = self._builder, self.measure(tape, given)
        is_own = builder.icmp_signed("==", given, _WORD(NO_TAPE))
        if budget is not None:  # a tape that is over the budget by itself is never used
            is_own = builder.and_(is_own, builder.icmp_signed("<=", size, budget))
        own = self.allocate(builder.select(is_own, size, _WORD(0)), is_tape=True)[1]
        self.tape = builder.select(is_own, own, tape)
        if self._layout.size <= _MOST_ON_STACK:
            place = cgutils.alloca_once(builder, ir.ArrayType(ir.IntType(8), self._layout.size))
            place.align, self.state = 16, builder.bitcast(place, _POINTER)
        else:
            self.state = self.allocate(_WORD(self._layout.size))[1]
        self.make_shadows()
        value = self.forward(size, budget)
        one = self._context.get_constant(self._compiled.lowered.return_type, 1)
        builder.store(one, self._at(self._layout.seed, one.type))
        self.reverse(releases=True)
        self.release()
        return value

    def gradient(self, type_: Any, path: tuple[int, ...]) -> Any:
        """Return a new reference to the gradient of an argument, or of a member of one."""
        context, builder, compiled = self._context, self._builder, self._compiled
        if isinstance(type_, types.BaseTuple):
            members = [self.gradient(each, (*path, n)) for n, each in enumerate(type_)]
            return context.make_tuple(builder, gradient_type(type_), members)
        leaf = next(each for each in compiled.lowered.leaves if each.path == path)
        if leaf.is_array:
            context.nrt.incref(builder, gradient_type(type_), self.shadows[leaf])
            return self.shadows[leaf]
        real = context.get_value_type(getattr(type_, "underlying_float", type_))
        places = (n for n, slot in enumerate(compiled.module.scalars) if slot.leaf is leaf)
        parts = [builder.load(self._at(self._layout.scalars + 8 * n, real)) for n in places]
        return parts[0] if len(parts) == 1 else cgutils.pack_struct(builder, parts)

    def free_all(self) -> None:
        for info in self._owned:
            self.free(info)
