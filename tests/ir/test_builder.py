"""Functions that are built in the model, written, and run."""

import ctypes
import math
from dataclasses import replace

import llvmlite.binding as llvm
import numpy as np
import pytest

from tripcount.ir.builder import FunctionBuilder, address_of, extend
from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Aggregate, Float, Global, GlobalVariable, Instruction, Integer
from tripcount.ir.reader import read
from tripcount.ir.types import VOID, array_type, float_type, integer_type, struct_type
from tripcount.ir.writer import write

I1, I32, I64, DOUBLE = integer_type(1), integer_type(32), integer_type(64), float_type("double")
POINTER = DataLayout().pointer_type()
SOURCE = """
declare i32 @snprintf(ptr, i64, ptr, ...)
@format = constant [9 x i8] c"%ld %.2f\\00"
define internal fastcc double @square(double noundef %x) {
  %y = fmul double %x, %x
  ret double %y
}
"""


@pytest.fixture
def module():
    return read(SOURCE)


def run(module, name, signature, *arguments):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    parsed = llvm.parse_assembly(write(module), llvm.create_context())
    parsed.verify()
    machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
    with llvm.create_mcjit_compiler(parsed, machine) as engine:
        engine.finalize_object()
        return ctypes.CFUNCTYPE(*signature)(engine.get_function_address(name))(*arguments)


def started(module, return_type=VOID, parameters=()):
    build = FunctionBuilder(module.layout, "new", return_type, parameters)
    build.start("entry")
    return build


def test_a_built_loop_calls_a_function_that_was_read(module):
    array = array_type(3, DOUBLE)
    weights = GlobalVariable(
        "weights", array, True, "private", Aggregate(array, tuple(Float(DOUBLE, w) for w in (0.5, 1e-7, 3)))
    )
    build = started(module, DOUBLE, [("x", POINTER), ("n", I64)])
    x, n = build.arguments
    build.add(VOID, "br", labels=("loop",))
    build.start("loop")
    i, total = (build.add(type, "phi", labels=("entry", "loop")) for type in (I64, DOUBLE))
    value, weight = (
        build.add(DOUBLE, "load", build.add(POINTER, "getelementptr", base, i, element=DOUBLE))
        for base in (x, address_of(weights, module.layout))
    )
    term = build.add(DOUBLE, "fmul", weight, build.call(module.functions["square"], value))
    new_total = build.add(DOUBLE, "fadd", total, term)
    following = build.add(I64, "add", i, Integer(I64, 1), flags=frozenset({"nsw"}))
    i.operands, total.operands = (Integer(I64, 0), following), (Float(DOUBLE, 0), new_total)
    build.add(VOID, "br", build.add(I1, "icmp", following, n, predicate="slt"), labels=("loop", "done"))
    build.start("done")
    build.add(VOID, "ret", new_total)

    extended = extend(module, weights, build.finish())
    signature = (ctypes.c_double, ctypes.c_void_p, ctypes.c_int64)
    found = run(extended, "new", signature, (ctypes.c_double * 3)(2, 3, 5), 3)
    assert found == 0.5 * 4 + 1e-7 * 9 + 3 * 25
    assert (module.defined, extended.defined) == (("square",), ("square", "new"))
    assert "new" not in module.functions and "weights" not in module.variables


def test_a_built_call_to_a_variadic_function(module):
    build = started(module, I32, [("out", POINTER)])
    format = address_of(module.variables["format"], module.layout)
    arguments = (*build.arguments, Integer(I64, 32), format, Integer(I64, -7), Float(DOUBLE, 2.5))
    build.add(VOID, "ret", build.call(module.functions["snprintf"], *arguments))
    out = ctypes.create_string_buffer(32)
    assert run(extend(module, build.finish()), "new", (ctypes.c_int32, ctypes.c_char_p), out) == 7
    assert out.value == b"-7 2.50"


def test_names_that_are_missing_repeated_or_out_of_order(module):
    build = started(module, I64, [("9", I64), ("entry", I64)])
    value = build.arguments[0]
    for name in (None, "3", "x", "x", "x.1", "value.1", "9", "a b", None):
        value = build.add(I64, "add", value, build.arguments[1])
        value.name = name
    build.add(VOID, "ret", value)
    assert run(extend(module, build.finish()), "new", [ctypes.c_int64] * 3, 100, 2) == 118


def test_a_new_named_type_is_defined(module):
    inner = replace(struct_type([I64, DOUBLE]), text="%inner")
    outer = replace(struct_type([I1, array_type(2, inner)], packed=True), text="%outer")
    again = read(write(extend(module, GlobalVariable("tape", outer, False, "external", None))))
    assert again.types["%outer"].packed and again.types["%inner"].elements == (I64, DOUBLE)


@pytest.mark.parametrize(
    ("name", "reference"), [("half", np.float16), ("float", np.float32), ("fp128", float)]
)
@pytest.mark.parametrize("value", [0.1, -0.0, 1e-7, 1e-42, 65520.0, -1e300, math.inf, math.nan])
def test_a_float_is_rounded_to_its_type(module, name, reference, value):
    type = float_type(name)
    again = read(write(extend(module, GlobalVariable("g", type, True, "external", Float(type, value)))))
    with np.errstate(over="ignore"):
        assert again.variables["g"].initializer.value.hex() == float(reference(value)).hex()


@pytest.mark.parametrize(
    ("add", "cause"),
    [
        (lambda b, m: b.add(VOID, "br", labels=("nowhere",)), "@new has no block named 'nowhere'"),
        (lambda b, m: b.add(I64, "freeze", Global(POINTER, "gone")), "@gone is used, but"),
        (lambda b, m: b.add(DOUBLE, "fneg", *m.functions["square"].arguments), "@new uses %x, which"),
        (lambda b, m: b.add(I64, "freeze", Instruction(I64, "add", name="lost")), "@new uses %lost, which"),
        (lambda b, m: b.add(I64, "plus"), "unknown opcode 'plus'"),
        (lambda b, m: b.add(I64, "add", Integer(I64, 1)), "too few operands"),
        (lambda b, m: b.add(I64, "phi", Integer(I64, 1)), "too few operands or labels"),
        (lambda b, m: b.add(POINTER, "alloca"), "no `element` type"),
        (lambda b, m: b.add(VOID, "call"), "no callee"),
        (lambda b, m: b.call(m.functions["square"]), "@square takes 1 arguments, not 0"),
        (lambda b, m: b.call(m.functions["square"], Integer(I64, 1)), "is double, not i64"),
        (lambda b, m: b.start("other"), "block 'entry' of @new does not end with a terminator"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes_are_named(module, add, cause):
    build = started(module)
    with pytest.raises(ValueError, match=cause):
        add(build, module)
        build.add(VOID, "unreachable")
        write(extend(module, build.finish()))


def test_a_name_in_use_is_refused(module):
    with pytest.raises(ValueError, match="already has a symbol named @format"):
        extend(module, FunctionBuilder(module.layout, "format", VOID, ()).finish())
