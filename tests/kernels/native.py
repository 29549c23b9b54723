"""Runs the IR that a kernel is analysed from, in this process."""

import ctypes
from contextlib import contextmanager

import llvmlite.binding as llvm
import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

from tripcount.kernels.runtime import load_runtime

RAISED = "raised"


@contextmanager
def compiled(lowered):
    """Give a function that takes the kernel's arguments, and returns its result or `RAISED`."""
    module = llvm.parse_assembly(lowered.text)
    module.link_in(llvm.parse_assembly(load_runtime(lowered.text)))
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)

    def call(*arguments):
        result, error = ctypes.create_string_buffer(lowered.return_size + 8), ctypes.c_void_p()
        values = [ctypes.addressof(result), ctypes.addressof(error)]
        values += [slot.read(arguments) for slot in lowered.slots]
        kinds = [ctypes.c_double if isinstance(value, float) else ctypes.c_int64 for value in values]
        status = ctypes.CFUNCTYPE(ctypes.c_int32, *kinds)(engine.get_function_address(lowered.name))(*values)
        return _read(lowered.return_type, result.raw) if status in (0, -2) else RAISED

    with llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        yield call


def _read(type_, data):
    if type_ == types.none:
        return None
    if isinstance(type_, types.UniTuple):
        return np.frombuffer(data, as_dtype(type_.dtype), len(type_))
    if not isinstance(type_, types.Array):
        return np.frombuffer(data, as_dtype(types.unliteral(type_)), 1)[0]
    address, *axes = map(int, np.frombuffer(data, np.int64, 5 + 2 * type_.ndim)[4:])
    shape, strides = tuple(axes[: type_.ndim]), tuple(axes[type_.ndim :])
    interface = {"data": (address, True), "shape": shape, "strides": strides, "version": 3}
    interface["typestr"] = as_dtype(type_.dtype).str
    return np.array(type("Result", (), {"__array_interface__": interface})())
