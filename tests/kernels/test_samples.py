import ctypes
from functools import cache

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

import tripcount
from tests.kernels import arrays, science, statements
from tests.kernels.counting import counted, faults, floats, samples
from tripcount.kernels.runtime import load_runtime, obstacle

SAMPLES = [kernel for module in (statements, arrays, science) for kernel in samples(module)]


@cache
def report_on(kernel):
    return tripcount.analyze_kernel(kernel, *kernel.calls[0])


@pytest.mark.parametrize("kernel", SAMPLES, ids=lambda kernel: kernel.__name__)
def test_totals_are_those_of_the_interpreter(kernel):
    assert list(faults(kernel, report_on(kernel))) == []


@pytest.mark.parametrize(
    ("kernel", "formula"),
    [
        (science.back_substitution, "b.shape[0]*(b.shape[0] - 1)/2"),
        (science.edit_distance, "s.shape[0]*t.shape[0]"),
        (statements.limit_in_a_written_array, "Max(0, state[1])"),
        (arrays.decided_by_data, "Max(0, repeats)"),
    ],
)
def test_formulas_use_the_users_names(kernel, formula):
    assert report_on(kernel).loops[-1].total_iterations.text == formula


def run(report, arguments):
    """The status and the float result of the analysed IR, whose arguments are integers and addresses."""
    module = llvm.parse_assembly(report.lowered.text)
    module.link_in(llvm.parse_assembly(load_runtime()))
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    with llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        result, error = ctypes.c_double(), ctypes.c_void_p()
        values = [ctypes.addressof(result), ctypes.addressof(error)]
        values += [slot.read(arguments) for slot in report.lowered.slots]
        prototype = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * len(values))
        return prototype(engine.get_function_address(report.name))(*values), result.value


@pytest.mark.parametrize(
    "kernel",
    [arrays.odometers, arrays.broadcast, arrays.reshaped, statements.layouts, statements.catches],
    ids=lambda kernel: kernel.__name__,
)
def test_the_analysed_ir_computes_what_the_kernel_does(kernel):
    report, plain = report_on(kernel), counted(kernel.py_func.__code__.co_filename)[kernel.__name__]
    assert obstacle(report.lowered) is None
    for arguments in kernel.calls:
        assert run(report, arguments) == (0, pytest.approx(plain(*arguments)))


@pytest.mark.parametrize(
    ("kernel", "arguments"),
    [
        (arrays.broadcast, (floats(3, 4), floats(3))),
        (arrays.reshaped, (floats(7), 2)),
        (arrays.reshaped, (floats(4), -1)),
        (arrays.reshaped, (floats(4), 0)),
    ],
)
def test_the_analysed_ir_refuses_shapes_that_numpy_refuses(kernel, arguments):
    with pytest.raises(ValueError):
        kernel.py_func(*arguments)
    assert run(report_on(kernel), arguments)[0] == 1


LARGE = np.zeros(200_000)


def test_ir_that_is_tied_to_this_process_says_so():
    assert "address" in obstacle(tripcount.analyze_kernel(lambda i: LARGE[i], 1).lowered)
    assert "interpreter" in obstacle(tripcount.analyze_kernel(lambda i: print("i", i), 1).lowered)
    assert "items" in obstacle(tripcount.analyze_kernel(numba.njit(lambda items: items[0]), [1]).lowered)
