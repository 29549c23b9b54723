"""The calls to make of a Numba kernel."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tripcount.errors import InputError, UnknownNameError
from tripcount.kernels.parameters import Leaf, Part, items_name, items_of
from tripcount.kernels.report import AnalysedKernel
from tripcount.verify.buffers import Buffer, describe
from tripcount.verify.calls import Call

_SIZES = (10, 1, 2, 7, 16, 33)  # every axis of a generated call has one length, so that shapes fit together
_POINTER_BYTES = 8


def kernel_calls(
    report: AnalysedKernel, arguments: Sequence[Any] | None, at: Mapping[str, Any], runs: int
) -> list[Call]:
    lowered = report.lowered
    if arguments is not None:
        if at:
            raise InputError("give a kernel its arguments or values for its symbols, not both")
        values = report.arguments(*arguments)
        return [_call(report, {leaf: leaf.pick(values) for leaf in lowered.leaves})]
    settable = [slot.name for slot in lowered.slots if slot.part in (Part.VALUE, Part.SHAPE)]
    at = {_as_shape(name, settable): value for name, value in at.items()}
    for name in at:
        if name not in settable:
            raise UnknownNameError.among("symbol", name, settable, lowered.location.file)
    lengths = [value for name, value in at.items() if ".shape[" in name]
    rng, calls = random.Random(0), []
    for size in _SIZES[: 1 if len(at) == len(settable) else runs]:
        length = max(lengths, default=size)
        calls.append(
            _call(report, {leaf: _generated(report, leaf, at, length, rng) for leaf in lowered.leaves})
        )
    return list({call.shown: call for call in calls}.values())


def _as_shape(name: str, settable: Sequence[str]) -> str:
    array = name.removesuffix(".size")
    is_vector = f"{array}.shape[0]" in settable and f"{array}.shape[1]" not in settable
    return f"{array}.shape[0]" if name.endswith(".size") and is_vector else name


def _generated(
    report: AnalysedKernel, leaf: Leaf, at: Mapping[str, Any], size: int, rng: random.Random
) -> Any:
    if not any(slot.leaf is leaf for slot in report.lowered.slots):
        return None  # its type says all there is to it
    if not leaf.is_array:
        drawn = rng.choice((size, rng.randint(1, 4)))
        return at.get(leaf.name, drawn % 2 if leaf.type.name == "bool" else drawn)
    shape = [at.get(f"{leaf.name}.shape[{axis}]", size) for axis in range(leaf.type.ndim)]
    try:
        dtype = np.dtype(leaf.type.dtype.name)
        items = np.random.default_rng(rng.getrandbits(32)).uniform(0.5, 1.5, shape)
    except (TypeError, ValueError, MemoryError) as error:
        raise InputError(f"cannot make {leaf.name}, a {leaf.type} of shape {shape}: {error}") from None
    if dtype.kind in "iu":  # ascending, and valid as indices
        items = np.sort((items - 0.5) * min(*shape, size, 100), axis=None).reshape(shape)
    return items.astype(dtype, order="F" if leaf.type.layout == "F" else "C")


def _call(report: AnalysedKernel, leaves: Mapping[Leaf, Any]) -> Call:
    tree: dict[int, Any] = {}  # all that `Slot.read` needs of the arguments is to index them
    for leaf, value in leaves.items():
        branch = tree
        for position in leaf.path[:-1]:
            branch = branch.setdefault(position, {})
        branch[leaf.path[-1]] = value
    arguments: Any = tree
    values = [
        leaves[slot.leaf] if slot.part is Part.DATA else slot.read(arguments) for slot in report.lowered.slots
    ]
    return Call(
        (Buffer(report.lowered.return_size), Buffer(_POINTER_BYTES), *values),
        tuple((leaf.name, describe(value)) for leaf, value in leaves.items()),
        {name: items_of(leaf, value) for leaf, value in leaves.items() if (name := items_name(leaf))},
    )
