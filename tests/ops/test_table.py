"""The table is complete, finds the right entry for a name, and gives poison where LLVM does."""

import math
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.ops.helper import first_instruction, value_of
from tripcount.ir import opcodes
from tripcount.ops.evaluate import evaluator
from tripcount.ops.operation import NO_MEMORY, Return
from tripcount.ops.table import INTRINSICS, OPCODES, operation_of
from tripcount.ops.values import UndefinedBehaviour


def llvm_header(name):
    config = shutil.which("llvm-config-22")
    folder = subprocess.check_output([config, "--includedir"], text=True).strip() if config else ""
    if not (path := Path(folder, "llvm/IR", name)).exists():
        pytest.skip("needs the headers of LLVM 22")
    return path.read_text()


def test_every_opcode_that_can_be_read_has_an_entry():
    assert OPCODES.keys() == opcodes.OPCODES - opcodes.CALLS


def test_every_opcode_of_llvm_has_an_entry():
    listed = re.findall(r"^HANDLE_(?!USER)\w+_INST *\( *\d+, *(\w+)", llvm_header("Instruction.def"), re.M)
    spellings = {"AtomicCmpXchg": "cmpxchg", "VAArg": "va_arg"}
    assert {spellings.get(name, name.lower()) for name in listed} - opcodes.CALLS == OPCODES.keys()


def test_every_intrinsic_is_one_of_llvm():
    headers = llvm_header("IntrinsicEnums.inc") + llvm_header("IntrinsicsRISCV.h")
    assert INTRINSICS.keys() <= set(re.findall(r"// (llvm\.\S+)", headers))


def call_of(declaration):
    result, name, types = re.fullmatch(r"(.+) @(\S+)\((.*)\)", declaration).groups()
    arguments = ", ".join(f"{type} zeroinitializer" for type in types.split(", ") if type)
    return first_instruction(f"call {result} @{name}({arguments})", declarations=f"declare {declaration}")[1]


@pytest.mark.parametrize(
    ("declaration", "name", "has_effects"),
    [
        ("double @sin(double)", "sin", True),
        ("x86_fp80 @ceill(x86_fp80)", "ceil", True),
        ("float @erff(float)", "erf", True),
        ("<2 x double> @llvm.sin.v2f64(<2 x double>)", "llvm.sin", True),
        ("double @llvm.powi.f64.i32(double, i32)", "llvm.powi", True),
        ("<2 x double> @_ZGVbN2vv_pow(<2 x double>, <2 x double>)", "pow", False),
        ("<4 x float> @__svml_expf4(<4 x float>)", "exp", False),
        ("float @__nv_fast_logf(float)", "log", False),
        ("double @__ocml_sincos_f64(double, ptr)", "sincos", False),
        ("double @lgamma(double)", "lgamma", True),
        ("double @numba_lgamma(double)", "lgamma", True),
        ("void @_ZdlPvm(ptr, i64)", "_ZdlPvm", True),
        ("{double, double} @__muldc3(double, double, double, double)", "__muldc3", True),
        ("<2 x float> @__divsc3(float, float, float, float)", "__divsc3", True),
        ("{float, float} @__divsc3(float, float, float, float)", "__divsc3", True),
        ("{fp128, fp128} @__multc3(fp128, fp128, fp128, fp128)", "__multc3", True),
        ("i64 @__mulsc3(float, float, float, float)", None, False),
        ("void @__muldc3(ptr, double, double, double, double)", None, False),
        ("{double, double} @cexp([2 x double])", None, False),
        ("double @clog(double, double)", None, False),
        ("double @sin(ptr)", None, False),
        ("i32 @round(i32)", None, False),
        ("double @pow(double)", None, False),
        ("void @free(ptr, ptr)", None, False),
        ("ptr @memcpy(ptr, ptr)", None, False),
        ("ptr @NRT_Reallocate(ptr, i64)", None, False),
        ("double @floor_f1(double)", None, False),
        ("double @exp_finite(double)", None, False),
        ("double @__exp_finite(double)", "exp", False),
        ("double @maximum(double, double)", None, False),
        ("double @gamma(double)", None, False),
        ("<2 x double> @_ZGVbN2v_my_sin(<2 x double>)", None, False),
        ("<2 x double> @_ZGVbN2v___log_finite(<2 x double>)", "log", False),
        ("double @omp_get_energy(ptr)", None, False),
        ("double @omp_get_level(double)", None, False),
        ("double @NRT_score(ptr)", None, False),
        ("double @numba_rnd_normal(double)", None, False),
        ("double @sine(double)", None, False),
        ("i64 @llvm.readcyclecounter()", None, False),
    ],
)
def test_names_and_signatures(declaration, name, has_effects):
    operation = operation_of(call_of(declaration))
    assert (operation and operation.name) == name
    assert (operation is not None and operation.memory is not None) == has_effects


def test_a_definition_hides_a_library_function_but_not_numbas_runtime():
    assert operation_of(call_of("double @sin(double)"), {"sin"}) is None
    assert operation_of(call_of("void @NRT_decref(ptr)"), {"NRT_decref"}).memory.releases


def test_only_the_library_sets_errno_and_only_the_intrinsic_is_speculated():
    library, intrinsic = (
        operation_of(call_of(f"double @{name}(double)")) for name in ("log", "llvm.log.f64")
    )
    assert library.memory.sets_errno and not library.speculatable
    assert intrinsic.memory == NO_MEMORY and intrinsic.speculatable
    assert library.derivative is intrinsic.derivative


def test_a_constrained_intrinsic_has_a_derivative_but_no_value():
    module, call = first_instruction(
        "call double @llvm.experimental.constrained.fmul.f64(double 1.0, double 2.0, "
        'metadata !"round.dynamic", metadata !"fpexcept.strict")'
    )
    operation = operation_of(call)
    assert operation.derivative is OPCODES["fmul"].derivative and operation.returns is Return.AT_MOST_ONCE
    assert evaluator(operation, call, module.layout) is None


BYTES, REALS = "i8 %a, i8 %b", "double %a, double %b"


@pytest.mark.parametrize(
    ("expression", "parameters", "fine", "result", "poisonous"),
    [
        ("add nuw i8 %a, %b", BYTES, (127, 1), 128, (255, 1)),
        ("add nsw i8 %a, %b", BYTES, (255, 1), 0, (127, 1)),
        ("sub nuw i8 %a, %b", BYTES, (1, 1), 0, (0, 1)),
        ("mul nsw i8 %a, %b", BYTES, (192, 2), 128, (64, 2)),
        ("shl nsw i8 %a, %b", BYTES, (255, 7), 128, (64, 1)),
        ("lshr i8 %a, %b", BYTES, (128, 7), 1, (1, 8)),
        ("ashr exact i8 %a, %b", BYTES, (254, 1), 255, (255, 1)),
        ("sdiv exact i8 %a, %b", BYTES, (250, 2), 253, (249, 2)),
        ("udiv i8 %a, %b", BYTES, (7, 2), 3, (None, 2)),
        ("or disjoint i8 %a, %b", BYTES, (2, 1), 3, (3, 1)),
        ("icmp samesign ult i8 %a, %b", BYTES, (254, 255), 1, (1, 255)),
        ("zext nneg i8 %a to i16", BYTES, (127,), 127, (128,)),
        ("trunc nsw i8 %a to i4", BYTES, (248,), 8, (8,)),
        ("uitofp nneg i8 %a to half", BYTES, (127,), 127.0, (128,)),
        ("fptoui double %a to i8", REALS, (-0.9,), 0, (256.0,)),
        ("fdiv ninf double %a, %b", REALS, (1.0, 2.0), 0.5, (1.0, 0.0)),
        ("fcmp nnan ult double %a, %b", REALS, (1.0, math.inf), 1, (1.0, math.nan)),
        ("select i1 %c, i8 %a, i8 %b", f"i1 %c, {BYTES}", (0, None, 2), 2, (None, 2, 2)),
        ("getelementptr nuw i8, ptr %p, i8 %a", "ptr %p, i8 %a", (9, 1), 10, (9, 255)),
        ("getelementptr nusw i16, ptr %p, i8 %a", "ptr %p, i8 %a", (2, 255), 0, (1, 255)),
        ("bitcast <2 x i8> %v to i16", "<2 x i8> %v", ((1, 2),), 513, ((1, None),)),
    ],
)
def test_poison(expression, parameters, fine, result, poisonous):
    assert value_of(expression, parameters, *fine) == result
    assert value_of(expression, parameters, *poisonous) is None


@pytest.mark.parametrize(
    ("opcode", "a", "b"), [("udiv", 1, 0), ("urem", 1, None), ("sdiv", 128, 255), ("srem", None, 255)]
)
def test_undefined_divisions(opcode, a, b):
    with pytest.raises(UndefinedBehaviour):
        value_of(f"{opcode} i8 %a, %b", BYTES, a, b)


@pytest.mark.parametrize(
    ("expression", "creates"),
    [
        ("shl i8 %a, 7", False),
        ("shl i8 %a, 8", True),
        ("shl i8 %a, %b", True),
        ("add i8 %a, %b", False),
        ("add nuw i8 %a, %b", True),
        ("call i8 @llvm.smax.i8(i8 %a, i8 %b)", False),
        ("call range(i8 0, 9) i8 @llvm.smax.i8(i8 %a, i8 %b)", True),
    ],
)
def test_creating_poison(expression, creates):
    _, instruction = first_instruction(expression, BYTES)
    assert operation_of(instruction).may_create_poison(instruction) == creates
