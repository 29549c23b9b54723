"""`vjp`: the forward pass now, and the reverse pass whenever a cotangent comes."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import ctypes
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from tripcount.errors import InputError
from tripcount.gradients.shadows import NOWHERE
from tripcount.kernels import overlap
from tripcount.kernels.binding import in_order, types_of
from tripcount.kernels.gradients.calling import NoBlock, State
from tripcount.kernels.gradients.compiled import Compiled
from tripcount.kernels.gradients.dispatch import Differentiated
from tripcount.kernels.gradients.functions import narrowed
from tripcount.kernels.gradients.hidden import hidden_pairs
from tripcount.kernels.gradients.module import real_type
from tripcount.kernels.internals import registry, types

_DATA = 4  # the member of Numba's array that points to its items


def _each_array(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, tuple):
        members = [_each_array(change, each) for each in value]
        return type(value)(*members) if hasattr(value, "_fields") else tuple(members)
    return change(value) if isinstance(value, np.ndarray) else value


def _copied(value: Any) -> Any:
    return _each_array(lambda array: array.copy(order="K"), value)


def _span(shape: Sequence[int], item: Any, strides: Sequence[int]) -> tuple[int, int]:
    """Return the bytes of an array that lie before its first item, and all that it spans."""
    reaches = [stride * (length - 1) for length, stride in zip(shape, strides, strict=True)]
    return -sum(min(each, 0) for each in reaches), sum(map(abs, reaches)) + item.itemsize


def _twin(array: Any) -> Any:
    """Copy an array with its strides, by which `ravel` and its like choose between a view and a copy."""
    if not array.size:
        twin = array.copy(order="K")
    else:
        front, size = _span(array.shape, array.dtype, array.strides)
        twin = np.ndarray(array.shape, array.dtype, np.empty(size, np.uint8), front, array.strides)
        twin[...] = array
    twin.flags.writeable = array.flags.writeable
    return twin


class Pullback:
    """It runs the kernel on copies of the arrays, so that the caller may change its own meanwhile."""

    def __init__(
        self, made: Differentiated, argnums: tuple[int, ...] | int, arguments: tuple[Any, ...]
    ) -> None:
        given = in_order(made.function.__name__, made.parameters, arguments, {})
        types_of(made.parameters, given)  # which says what Numba has no type for
        twins: dict[str, Any] = {}  # equal views of one buffer stay one array
        self._arguments = _each_array(lambda a: twins.setdefault(str(a.__array_interface__), _twin(a)), given)
        self._argnums = argnums
        if made.compiled(numba.typeof(self._arguments)).reloads_objects:
            made = made.keeping_everything  # objects are not copied, and the caller may change them
        try:
            self._start(made, given)
        except NoBlock as refusal:
            self._start(made.instead(refusal), given)

    def _start(self, made: Differentiated, given: tuple[Any, ...]) -> None:
        self._made = made
        self._compiled = compiled = made.compiled(numba.typeof(self._arguments))
        self._places = list(_places(compiled, compiled.lowered.return_type, 0, ()))
        for pair in compiled.report.apart:
            pair.check(given)
        overlap.check_globals(compiled.report.written, given, compiled.lowered.global_arrays)
        for each in hidden_pairs(compiled.report):
            if each.test(each.written.pick(given), each.holder.pick(given)):
                raise InputError(each.why)
        written = [leaf for leaf in compiled.report.written if leaf.pick(given).flags.writeable]
        try:
            result, self._state, self._tape, self._shadows = made.forward(self._arguments)
        finally:
            for leaf in written:
                leaf.pick(given)[...] = leaf.pick(self._arguments)
        release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(compiled.addresses["release"])
        weakref.finalize(self, lambda state: release(state.ctypes.data), self._state).atexit = False
        # An array of the result lies in the pool, which goes when this object does.
        self.result = _copied(result)
        self._forms = _each_array(lambda array: [array.shape, array.dtype, array.strides], result)
        self._lock = threading.Lock()

    def __call__(self, cotangent: Any) -> Any:
        """Return the gradients of the sum of the result times `cotangent`, which has the result's shape."""
        _check(self._forms, cotangent)
        with self._lock:
            for shadow in self._shadows:
                shadow[...] = 0
            for path, offset, type_ in self._places:
                self._seed(_pick(self._forms, path), offset, type_, _pick(cotangent, path))
            found = _copied(self._made.reverse(self._arguments, self._state, self._tape, self._shadows))
        by_position = dict(zip(self._made.positions, found, strict=True))
        argnums = self._argnums
        found = by_position[argnums] if isinstance(argnums, int) else tuple(by_position[n] for n in argnums)
        return narrowed(found, argnums, self._arguments)

    def _seed(self, form: Any, offset: int, type_: Any, cotangent: Any) -> None:
        place = self._state[State(self._compiled).seed + offset :]
        if not isinstance(type_, types.Array):
            np.ndarray((), str(type_), place)[...] = cotangent
            return
        address, (shape, item, strides) = int(np.ndarray((), np.uintp, place)), form
        if address >> 48 == NOWHERE.value >> 48 or 0 in shape:
            return
        front, size = _span(shape, item, strides)
        memory: Any = (ctypes.c_char * size).from_address(address - front)
        # A view may have one item at several indices, and `at` adds for each.
        everywhere: Any = ...
        np.add.at(np.ndarray(shape, item, memory, front, strides), everywhere, np.asarray(cotangent, item))


def _pick(value: Any, path: tuple[int, ...]) -> Any:
    for position in path:
        value = value[position]
    return value


def _check(form: Any, cotangent: Any) -> None:
    """A form is a number, a tuple of forms, or for an array a list of its shape, type and strides."""
    if isinstance(form, tuple):
        if not isinstance(cotangent, tuple | list) or len(cotangent) != len(form):
            raise InputError(f"the cotangent must be a tuple of {len(form)} items, as the result is")
        for pair in zip(form, cotangent, strict=True):
            _check(*pair)
        return
    shape, item = form[:2] if isinstance(form, list) else ((), np.asarray(form).dtype)
    given = np.asarray(cotangent)
    if item.kind in "fc" and (given.shape != shape or not np.can_cast(given.dtype, item, "same_kind")):
        raise InputError(
            f"the cotangent is {given.dtype} of shape {given.shape}, for a result of {item} and {shape}"
        )


def _places(
    compiled: Compiled, type_: Any, offset: int, path: tuple[int, ...]
) -> Iterator[tuple[tuple[int, ...], int, Any]]:
    """Yield each member of the result that has floats, with where it or its pointer is stored."""
    context = registry.cpu_target.target_context

    def within(position: int) -> int:
        stored = context.data_model_manager[type_].get_return_type()
        if isinstance(stored, ir.ArrayType):
            return offset + position * int(context.get_abi_sizeof(stored.element))
        start = 0
        for before, member in zip(stored.elements, stored.elements[1 : position + 1], strict=False):
            alignment = context.get_abi_alignment(member)
            start = -(-(start + context.get_abi_sizeof(before)) // alignment) * alignment
        return offset + start

    is_plain = isinstance(type_, types.Number | types.Boolean) or type(type_) is types.Array
    if isinstance(type_, types.BaseTuple):
        for position, member in enumerate(type_):
            yield from _places(compiled, member, within(position), (*path, position))
    elif not is_plain or isinstance(getattr(type_, "dtype", None), types.Record):
        lowered = compiled.lowered
        cause = (
            f"{lowered.name} returns {lowered.return_type}; it must return numbers, arrays or tuples of them"
        )
        raise InputError(cause, lowered.location.file, lowered.location.line)
    elif real_type(type_) is not None:
        yield path, within(_DATA) if isinstance(type_, types.Array) else offset, type_
