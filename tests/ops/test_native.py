"""Every value in the table agrees with code that LLVM compiles, and with the entry's facts about poison."""

import ctypes
import ctypes.util
import itertools
import math
import platform
import random
import re
from contextlib import suppress
from functools import partial

import llvmlite.binding as llvm
import pytest

from reference.interpreter import Interpreter
from reference.memory import Memory
from tripcount.ir.model import Instruction, TypeKind
from tripcount.ir.reader import read
from tripcount.ops.evaluate import evaluator
from tripcount.ops.kernels import POWER, REAL_POWERS
from tripcount.ops.libm import FUNCTIONS
from tripcount.ops.table import INTRINSICS, LIBRARY, OPCODES, operation_of
from tripcount.ops.values import UndefinedBehaviour, filled, nearest

# In a case, `_` after a type is an input. A case begins with the type of its result.
INTEGER = [
    *(
        f"T {name} T _, _"
        for name in (
            "add",
            "sub",
            "mul",
            "udiv",
            "sdiv",
            "urem",
            "srem",
            "shl",
            "lshr",
            "ashr",
            "and",
            "or",
            "xor",
        )
    ),
    *(f"B icmp {p} T _, _" for p in ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")),
    *(
        f"T call T @llvm.{s}{name}(T _, T _)"
        for s in "su"
        for name in ("min", "max", "cmp", "add.sat", "sub.sat")
    ),
    *(
        f"{{T,B}} call {{T,B}} @llvm.{sign}{name}.with.overflow(T _, T _)"
        for sign, name in itertools.product("su", ("add", "sub", "mul"))
    ),
    *(f"T call T @llvm.{name}(T _, i1 {flag})" for name in ("abs", "ctlz", "cttz") for flag in (0, 1)),
    *(f"T call T @llvm.{name}(T _)" for name in ("ctpop", "bitreverse")),
    *(f"T call T @llvm.{name}(T _, T _, T _)" for name in ("fshl", "fshr")),
    "T select B _, T _, T _",
    "T freeze T _",
]
REAL = [
    *(f"T {name} T _, _" for name in ("fadd", "fsub", "fmul", "fdiv", "frem")),
    *(f"B fcmp {o}{p} T _, _" for o in "ou" for p in ("eq", "ne", "lt", "le", "gt", "ge")),
    *(f"B fcmp {p} T _, _" for p in ("ord", "uno", "true", "false")),
    "T fneg T _",
]
CONVERSIONS = [
    *(f"i16 {name} T _ to i16" for name in ("fptosi", "fptoui")),
    *(f"i16 call i16 @llvm.{name}.sat(T _)" for name in ("fptosi", "fptoui")),
    *(f"T {name} i64 _ to T" for name in ("sitofp", "uitofp")),
]
OTHERS = [
    *(f"i64 {name} i7 _ to i64" for name in ("zext", "sext")),
    *(f"i64 {name} ptr _ to i64" for name in ("ptrtoint", "ptrtoaddr")),
    *("i7 trunc i64 _ to i7", "ptr inttoptr i32 _ to ptr", "i32 call i32 @llvm.bswap(i32 _)"),
    *("double fpext float _ to double", "float fptrunc double _ to float", "i32 bitcast float _ to i32"),
    *("<2xfloat> bitcast i64 _ to <2xfloat>", "i8 bitcast <8xi1> _ to i8"),
    "ptr getelementptr {i8, [3 x i32]}, ptr _, i8 _, i32 1, i64 _",
    "ptr getelementptr inbounds nuw i32, ptr _, i32 _",
    *("i8 extractvalue {i32,[2xi8]} _, 1, 1", "{i32,[2xi8]} insertvalue {i32,[2xi8]} _, i8 _, 1, 0"),
    *("i32 extractelement <4xi32> _, i8 _", "<4xi32> insertelement <4xi32> _, i32 _, i8 _"),
    "<2xi32> shufflevector <4xi32> _, <4xi32> _, <2xi32> <i32 6, i32 1>",
    "<4xi32> call <4xi32> @llvm.vector.reverse(<4xi32> _)",
    "<4xi32> call <4xi32> @llvm.vector.interleave2(<2xi32> _, <2xi32> _)",
    "{<2xi32>,<2xi32>} call {<2xi32>,<2xi32>} @llvm.vector.deinterleave2(<4xi32> _)",
    *(
        f"i32 call i32 @llvm.vector.reduce.{name}(<4xi32> _)"
        for name in ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax")
    ),
    *(f"float call float @llvm.vector.reduce.f{name}(float _, <4xfloat> _)" for name in ("add", "mul")),
    *(
        f"float call float @llvm.vector.reduce.f{name}(<4xfloat> _)"
        for name in ("min", "max", "minimum", "maximum")
    ),
    *("i32 call i32 @abs(i32 _)", "i64 call i64 @labs(i64 _)", "i64 call i64 @llabs(i64 _)"),
]


def mathematics():
    """A call of each function of floats that has a value: the intrinsic, and libm's in two precisions."""
    from_c = {name: each for name, each in LIBRARY.items() if name in (each.name, f"{each.name}f")}
    for name, operation in {**INTRINSICS, **from_c}.items():
        plain = FUNCTIONS.get(operation.name.removeprefix("llvm."))
        if plain is not None and operation.value is not None:
            real = "double" if name == operation.name else "float"
            operands, _, result = plain.signature.partition(">")
            result = real if result == "f" else "i64"
            arguments = ", ".join(f"{real if kind == 'f' else 'i32'} _" for kind in operands)
            yield f"{result} call {result} @{name}({arguments})"


def predicated():
    """A call of each vector-predicated intrinsic that has a value, with the last of four lanes off."""
    whole, real, on = "<4xi32>", "<4xfloat>", "<4xi1> _, i32 3"
    shapes = {
        "fneg fabs sqrt ceil floor rint nearbyint round roundeven": (real, [real]),
        "fadd fsub fmul fdiv frem copysign minnum maxnum minimum maximum": (real, [real] * 2),
        "fma fmuladd": (real, [real] * 3),
        "ctpop bswap bitreverse": (whole, [whole]),
        "add sub mul and or xor shl lshr ashr smin smax umin umax": (whole, [whole] * 2),
        "sadd.sat ssub.sat uadd.sat usub.sat": (whole, [whole] * 2),
        "fshl fshr": (whole, [whole] * 3),
        "lrint llrint": ("<4xi64>", [real]),
        "fptosi fptoui": (whole, [real]),
        "sitofp uitofp": (real, [whole]),
        "fpext": ("<4xdouble>", [real]),
        "fptrunc": (real, ["<4xdouble>"]),
        "zext sext": (whole, ["<4xi8>"]),
        "trunc": ("<4xi8>", [whole]),
        "reduce.fadd": ("float", ["float", real]),
    }
    for names, (result, types) in shapes.items():
        for name in names.split():
            yield f"{result} call {result} @llvm.vp.{name}({' _, '.join(types)} _, {on})"
    for name in ("abs", "ctlz", "cttz"):
        yield f"{whole} call {whole} @llvm.vp.{name}({whole} _, i1 0, {on})"
    for name, length in (("merge", 3), ("select", 4)):
        yield f"{whole} call {whole} @llvm.vp.{name}(<4xi1> _, {whole} _, {whole} _, i32 {length})"
    yield "<4xi1> call <4xi1> @llvm.get.active.lane.mask(i8 _, i8 _)"


def at(cases, *types):
    """Each type is a pair: what `T` stands for, and the type `B` of a comparison of it."""
    return [case.replace("T", type).replace("B", truth) for type, truth in types for case in cases]


SINGLE_COMPLEX = "<2xfloat>" if platform.machine() == "x86_64" else "{float,float}"
CASES = [
    *at(INTEGER, ("i7", "i1"), ("i64", "i1"), ("<4xi32>", "<4xi1>")),
    *at(REAL, ("float", "i1"), ("double", "i1"), ("<2xdouble>", "<2xi1>")),
    *at(CONVERSIONS, ("float", "i1"), ("double", "i1")),
    *OTHERS,
    *mathematics(),
    *(
        f"{pair} call {pair} @__{name}{mode}c3({', '.join([f'{real} _'] * 4)})"
        for mode, real, pair in (("d", "double", "{double,double}"), ("s", "float", SINGLE_COMPLEX))
        for name in ("mul", "div")
    ),
    *predicated(),
]
EDGES = [0.0, 0.5, 1.0, 2.0, 2.5, 3.0, 1e-40, 1e-310, 1e30, 1e300, 32767.5, math.inf, math.nan]


def wrapper(case):
    """IR for `@f`, which loads each input from its own 64 bytes, and stores the result in the first 64."""
    result, _, text = re.sub(r"(\d)x(?=[ifd])", r"\1\tx\t", case).partition(" ")
    lines, type = [], None
    for n, found in enumerate(re.findall(r"([^ (]+) _", text), 1):
        type = type if found.endswith(",") else found
        lines += [
            f"%p{n} = getelementptr i8, ptr %p, i64 {64 * n}",
            f"%v{n} = load {type}, ptr %p{n}, align 1",
        ]
        text = text.replace(" _", f" %v{n}", 1)
    if call := re.match(r"call ([^ ]+) (@(?!llvm)\w+)\((.*)\)", text):
        declaration = f"declare {call[1]} {call[2]}({call[3]}) nobuiltin"
    body = "\n".join([*lines, f"%r = {text}", f"store {result} %r, ptr %p, align 1", "ret void"])
    return f"{declaration if call else ''}\ndefine void @f(ptr %p) {{\n{body}\n}}"


UNLOWERED = "ceil|floor|rint|nearbyint|round|roundeven|copysign|minimum|maximum|lrint|llrint"


def compiled(text):
    """LLVM cannot lower some predicated calls for most machines. The plain call stands in."""
    text = re.sub(rf"@llvm\.vp\.({UNLOWERED})\((.*), [^,]+, i32 3\)", r"@llvm.\1(\2)", text)
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if re.search("powi|c3", text):  # LLVM leaves it to the compiler's runtime library
        llvm.load_library_permanently(ctypes.util.find_library("gcc_s") or pytest.skip("needs libgcc"))
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine)


def draw(rng, type):
    if type.kind is TypeKind.FLOAT:
        number = rng.choice([rng.choice(EDGES), rng.random(), rng.uniform(0, 9)])
        return nearest(number * rng.choice((1, -1)), type)
    edge = rng.choice((0, 0, 1 << type.bits - 1)) + rng.randint(-3, 4)
    return rng.choice([edge, edge, rng.getrandbits(type.bits)]) % (1 << type.bits)


def leaves(value):
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, tuple) else [value]


def agree(ours, native, tolerance):
    if tolerance is None or not isinstance(ours, float):
        return repr(ours) == repr(native)
    return repr(ours) == repr(native) or math.isclose(ours, native, rel_tol=tolerance, abs_tol=1e-44)


@pytest.mark.parametrize("case", CASES)
def test_value_is_what_compiled_code_gives(case):
    text, rng = wrapper(case), random.Random(0)
    module, engine = read(text), compiled(text)
    native = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("f"))
    instruction = module.functions["f"].entry.instructions[-3]
    operation, constants = operation_of(instruction), Interpreter(module, None, {})
    evaluate, compared = evaluator(operation, instruction, module.layout), 0
    tolerance = None if operation.exact else 1e-6 if "float" in case else 1e-14
    if "c3" in case:
        tolerance *= 1000  # a part may be the difference of two rounded products
    for _ in range(150):
        memory = Memory(module.layout)
        start = memory.allocate(320)
        inputs = {
            v: filled(v.type, partial(draw, rng)) for v in instruction.operands if isinstance(v, Instruction)
        }
        for value, concrete in inputs.items():
            memory.put(value.type, start + 64 * int(value.name[1:]), concrete)
        operands = [constants.value(operand, inputs) for operand in instruction.operands]
        try:
            ours = leaves(evaluate(operands))
        except UndefinedBehaviour:
            assert not operation.speculatable
            continue
        assert None not in ours or operation.may_create_poison(instruction)
        if re.search("l(round|rint)", case) and not all(abs(each) < 2**63 for each in leaves(operands[0])):
            continue  # the result is unspecified
        if "powi" in case and not (operands[1] < 9 or operands[1] > 2**32 - 9):
            continue  # so is the rounding, and its errors grow with the exponent
        if "c3" in case and any(0 < abs(each) < 1e-15 or 1e15 < abs(each) < math.inf for each in operands):
            continue  # libraries differ in where a part overflows
        buffer = ctypes.create_string_buffer(bytes(memory.read(start, 320)))
        native(buffer)
        memory.write(start, buffer.raw[:320])
        for mine, theirs in zip(ours, leaves(memory.get(instruction.type, start)), strict=True):
            assert mine is None or agree(mine, theirs, tolerance), operands
            compared += mine is not None
    assert compared >= 10
    for poisoned in inputs if operation.propagates_poison else ():
        values = {
            v: filled(v.type, {True: lambda _: None, False: partial(draw, rng)}[v is poisoned])
            for v in inputs
        }
        with suppress(UndefinedBehaviour):
            assert set(leaves(evaluate([constants.value(v, values) for v in instruction.operands]))) == {None}


def test_every_value_has_a_case():
    words = {word for case in CASES for word in re.findall(r"[\w.]+", case)}
    with_values = [
        each for each in (*OPCODES.values(), *INTRINSICS.values(), *LIBRARY.values()) if each.value
    ]
    words |= {POWER, *REAL_POWERS.values()}  # which tests/kernels holds against Numba
    assert {each.name for each in with_values if not each.is_identity} - words == {"llvm.assume"}
