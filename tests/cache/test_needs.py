"""Activity and derivative rules."""

import pytest

import tripcount
from tests.cache.helper import loop, prove, size

LIBM = "\n".join(
    [
        f"declare double @{name}(double)"
        for name in ("sin", "exp", "log", "sqrt", "tanh", "erf", "floor", "fabs")
    ]
    + [f"declare double @{name}(double, double)" for name in ("pow", "atan2", "hypot", "fmax", "copysign")]
)


def in_place(operation, rest=LIBM):
    """Both inputs are overwritten, so whatever the derivative reads has to be kept."""
    return loop(
        f"%w = load double, ptr %py; {operation}; store double %r, ptr %px; store double 0.0, ptr %py",
        rest=rest,
    )


@pytest.mark.parametrize(
    ("operation", "bits"),
    [
        ("%r = fadd double %v, %w", 0),
        ("%r = fneg double %v", 0),
        ("%r = fmul double %v, %a", 64),
        ("%r = fmul double %v, 3.0", 0),
        ("%r = fmul double %v, %w", 128),
        ("%r = fdiv double %v, 3.0", 0),
        ("%r = fdiv double %v, %w", 128),
        ("%r = fdiv double 3.0, %w", 64),
        ("%r = frem double %v, 0.375", 0),
        ("%r = frem double %v, %w", 128),
        ("%r = call double @llvm.fma.f64(double %v, double 2.0, double %w)", 0),
        ("%r = call double @llvm.fmuladd.f64(double %v, double %v, double %w)", 64),
        *[
            (f"%r = call double @{name}(double %v)", 64)
            for name in ("sin", "exp", "log", "sqrt", "tanh", "erf")
        ],
        *[(f"%r = call double @{name}(double %v, double %w)", 128) for name in ("pow", "atan2", "hypot")],
        ("%r = call double @floor(double %v)", 0),
        ("%r = call double @fmax(double %v, double %w)", 1),
        ("%r = call double @llvm.minnum.f64(double %v, double %w)", 1),
        ("%d = fsub double %v, %w; %r = call double @fabs(double %d)", 1),
        ("%d = fsub double %v, %w; %r = call double @copysign(double %v, double %d)", 1),
        ("%c = fcmp olt double %v, %w; %r = select i1 %c, double %v, double %w", 1),
        ("%k = fptosi double %v to i64; %u = sitofp i64 %k to double; %r = fmul double %u, %u", 0),
        ("%s = fadd double %v, %w; %e = call double @exp(double %s); %r = fmul double %e, %e", 64),
    ],
)
def test_bits_for_each_iteration(operation, bits):
    report = in_place(operation)
    assert size(report) == 80 * bits // 8
    prove(report)


@pytest.mark.parametrize(
    ("name", "type", "bytes_each"),
    [
        ("sinf", "float", 4),
        ("numba_gammaf", "float", 4),
        ("__nv_erf", "double", 8),
        ("__exp_finite", "double", 8),
        ("llvm.tanh.f32", "float", 4),
    ],
)
def test_other_spellings(name, type, bytes_each):
    body = f"%u = load {type}, ptr %px; %r = call {type} @{name}({type} %u); store {type} %r, ptr %px"
    assert size(loop(body, rest=f"declare {type} @{name}({type})")) == 80 * bytes_each


@pytest.mark.parametrize("name", ["_ZGVbN2v_sin", "__svml_sin2", "llvm.sin.v2f64"])
def test_vector_libraries(name):
    pair = "<2 x double>"
    body = f"%u = load {pair}, ptr %px; %r = call {pair} @{name}({pair} %u); store {pair} %r, ptr %px"
    assert size(loop(body, rest=f"declare {pair} @{name}({pair})")) == 80 * 16


@pytest.mark.parametrize(
    ("operation", "bits"),
    [
        ("%r = call double @llvm.vector.reduce.fadd.v2f64(double 0.0, <2 x double> %u)", 0),
        ("%r = call double @llvm.vector.reduce.fmul.v2f64(double 1.0, <2 x double> %u)", 128),
        (
            "%s = shufflevector <2 x double> %u, <2 x double> poison, <2 x i32> <i32 1, i32 0>;"
            "%m = call <2 x double> @llvm.maxnum.v2f64(<2 x double> %u, <2 x double> %s);"
            "%r = extractelement <2 x double> %m, i32 1",
            2,
        ),
    ],
)
def test_vectors(operation, bits):
    report = loop(f"%u = load <2 x double>, ptr %px; {operation}; store double %r, ptr %px")
    assert size(report) == 80 * bits // 8
    prove(report)


def test_a_masked_store_needs_its_mask():
    report = loop(
        "%u = load <4 x double>, ptr %px; %c = fcmp olt <4 x double> %u, zeroinitializer;"
        "call void @llvm.masked.store.v4f64.p0(<4 x double> zeroinitializer, ptr %px, <4 x i1> %c)"
    )
    assert size(report) == 80 * 4 // 8


def test_only_named_inputs_are_active():
    report = loop(
        "%w = load double, ptr %py; %r = fmul double %v, %w; store double %r, ptr @out;"
        "store double 0.0, ptr %px; store double 0.0, ptr %py",
        rest="@out = global double 0.0",
    )
    assert [entry.name for entry in report.cache_plan(active="x").entries] == ["%w"]
    assert [entry.name for entry in report.cache_plan(active=["%y"]).entries] == ["%v"]
    assert size(report, active=["a"]) == 0


def test_what_reaches_no_output_is_not_active():
    assert size(in_place("%dead = fmul double %v, %w; %r = fadd double %v, %w")) == 0


@pytest.mark.parametrize(
    "copy",
    [
        "call void @llvm.memcpy.p0.p0.i64(ptr %py, ptr %px, i64 8, i1 false)",
        "%bits = load i64, ptr %px; store i64 %bits, ptr %py",
        "%bits = bitcast double %v to i64; store i64 %bits, ptr %py",
    ],
)
def test_activity_follows_copies(copy):
    square = "%w = load double, ptr %py; %r = fmul double %w, %w; store double %r, ptr %py"
    report = loop(f"{copy}; {square}; store double 0.0, ptr %px")
    assert size(report, active="x") == 640
    prove(report)


def test_an_integer_store_clears_a_derivative_only_among_floats():
    scatter = "%k = fptoui double %v to i64; %q = getelementptr i64, ptr %y, i64 %k; store i64 0, ptr %q;"
    report = loop(scatter + "store double 0.0, ptr %px")
    assert size(report) == 0
    assert "no floats are in %y" in report.cache_plan().assumptions[0]
    assert size(report, active=["x", "y"]) == 640
    prove(report, active=["x", "y", "a"])


def test_a_callee_brings_its_own_tape():
    square = "define double @square(double %t) noinline {\n %s = fmul double %t, %t\n ret double %s\n}"
    report = in_place("%r = call double @square(double %v)", square)
    assert size(report) == 640
    prove(report)


@pytest.mark.parametrize(
    ("call", "declaration"),
    [
        ("%r = call double @mystery(double %v)", "declare double @mystery(double) memory(none)"),
        ("%r = call double @mystery(ptr %px)", "declare double @mystery(ptr)"),
        (
            "call void @mystery(ptr %px); %r = fneg double %v",
            "declare void @mystery(ptr) memory(argmem: write)",
        ),
        (
            "%box = alloca ptr; store ptr %x, ptr %box; %r = call double @mystery(ptr %box)",
            "declare double @mystery(ptr)",
        ),
        (
            "store double %v, ptr @g; %r = call double @mystery()",
            "@g = global double 0.0\ndeclare double @mystery()",
        ),
    ],
)
def test_an_active_call_without_a_rule_is_named(call, declaration):
    plan = in_place(call, declaration).cache_plan()
    assert plan.bytes.kind == "unknown"
    assert "mystery" in plan.bytes.reason
    assert {each.name for each in plan.unknown_calls} == {"mystery"}


def test_a_call_that_is_handed_nothing_active_is_a_stated_constant():
    report = in_place(
        "%t = call double @noise(i64 %i); %r = fmul double %t, %v", "declare double @noise(i64)"
    )
    (entry,) = report.cache_plan().entries
    assert (entry.name, size(report)) == ("%t", 640)
    assert "side effects" in entry.kept
    assert "noise" in report.cache_plan().assumptions[0]


def test_a_function_of_the_same_name_has_no_rule():
    report = in_place("%r = call double @pow(double %v)", "declare double @pow(double)")
    assert report.cache_plan().bytes.kind == "unknown"


def test_a_branch_is_kept_only_if_it_matters():
    fork = """%c = fcmp olt double %v, 1.0; br i1 %c, label %then, label %join;
        then:; {}; join:; store double 0.0, ptr %px"""
    rest = "@count = global i32 0\ndeclare void @abort() noreturn"
    assert size(loop(fork.format("store i32 1, ptr @count; br label %join"), rest=rest)) == 0
    assert size(loop(fork.format("call void @abort(); unreachable"), rest=rest)) == 0
    report = loop(fork.format("store double %v, ptr %py; br label %join"))
    assert size(report) == 10
    assert prove(report).entries[0].kind == "direction"


def test_an_irreducible_cycle_has_no_size():
    report = tripcount.analyze("""
        define double @f(double %a, i1 %c) {
        entry:
          br i1 %c, label %left, label %right
        left:
          %l = phi double [%a, %entry], [%r, %right]
          %square = fmul double %l, %l
          br label %right
        right:
          %r = phi double [%a, %entry], [%square, %left]
          %small = fcmp olt double %r, 9.0
          br i1 %small, label %left, label %done
        done:
          ret double %r
        }""")["f"]
    assert "irreducible" in report.cache_plan().bytes.reason
    assert report.cache_plan(active=[]).bytes.evaluate() == 0


def test_an_integer_store_clears_a_derivative_in_memory_that_is_copied():
    copy = "call void @llvm.memcpy.p0.p0.i64(ptr {}, ptr {}, i64 96, i1 false)"
    report = loop(
        "%q = getelementptr i64, ptr %t, i64 %i; store i64 0, ptr %q",
        before="%t = alloca [12 x double]\n" + copy.format("%t", "%y"),
        after=copy.format("%y", "%t"),
    )
    prove(report, tight=False)
