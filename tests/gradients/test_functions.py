"""Gradients of IR functions, each of which has one feature, and what is refused."""

import re
import subprocess
import sys

import numpy as np
import pytest

import tripcount
from fuzz.gradients import Native
from reference.reverse.proof import Inconclusive
from tests.cache.helper import lines, looping, reals
from tests.cli.helper import run, sample
from tripcount.ops.libm import FUNCTIONS, LIBRARY

HEAD = "double @f(ptr noalias %x, ptr noalias %y, i64 %n, double %a)"
LOAD = "%px = &%x; %py = &%y; %v = load double, ptr %px; %w = load double, ptr %py;"


def function(body, before="", after="", rest=""):
    return looping(HEAD, LOAD + body, before, f"{after}; ret double %s") + lines(rest)


def native(text, active=("x", "y", "a"), **options):
    return Native(tripcount.analyze(text, **options)["f"], active)


def holds(text, active=("x", "y", "a")):
    made = native(text, active)
    for n in (0, 1, 7):
        assert made.fault(reals(40), reals(40, 1), n, 0.8) is None
    return made


def test_every_function_of_the_c_library_that_has_a_formula():
    body, declarations = ["%u = fmul double %v, 0.6; %z = fadd double %v, 0.7; %t0 = fadd double %u, 0.0"], []
    names = [
        n for n, f in FUNCTIONS.items() if n in LIBRARY and any(p.formula for p in f.derivative.values())
    ]
    for rank, name in enumerate(n for n in names if n != "nextafter"):
        reads = iter(("%z" if name == "acosh" else "%u", "%w", "%a"))
        operands = [f"double {next(reads)}" if k == "f" else "i32 2" for k in FUNCTIONS[name].signature[:-2]]
        declarations.append(f"declare double @{name}({', '.join(each.split()[0] for each in operands)})")
        body.append(
            f"%r{rank} = call double @{name}({', '.join(operands)});"
            f"%t{rank + 1} = fadd double %t{rank}, %r{rank}"
        )
    assert len(declarations) > 40
    holds(
        function(
            ";".join(body) + f"; %term = fmul double %t{len(declarations)}, 0.1", rest=";".join(declarations)
        )
    )


FEATURES = {
    "digamma below zero": function(
        "%m = fsub double %v, 3.6; %term = call double @lgamma(double %m)",
        rest="declare double @lgamma(double)",
    ),
    "vectors": function(
        """%p = load <4 x double>, ptr %px, align 8; %q = load <4 x double>, ptr %py, align 8;
        %m = shufflevector <4 x double> %p, <4 x double> %q, <4 x i32> <i32 1, i32 1, i32 7, i32 4>;
        %l = call <4 x double> @llvm.maxnum.v4f64(<4 x double> %m, <4 x double> %p);
        %k = insertelement <4 x double> %l, double %a, i32 2; store <4 x double> %k, ptr %py, align 8;
        %b = call double @llvm.vector.reduce.fmul.v4f64(double %a, <4 x double> %k);
        %term = call double @llvm.vector.reduce.fadd.v4f64(double %b, <4 x double> %p)"""
    ),
    "floats that are copied as integers": function(
        """%b = load i64, ptr %px; store i64 %b, ptr %py;
        %c = bitcast i64 %b to double; %term = fmul double %c, %w"""
    ),
    "a copy that overlaps itself": function(
        """%next.x = getelementptr double, ptr %px, i64 1; %term = fmul double %v, %v;
        call void @llvm.memmove.p0.p0.i64(ptr %next.x, ptr %px, i64 24, i1 false);
        call void @llvm.memmove.p0.p0.i64(ptr %x, ptr %next.x, i64 40, i1 false)"""
    ),
    "masked vectors": function(
        """%p = load <4 x double>, ptr %py, align 8; %m = fcmp ogt <4 x double> %p, splat (double 0.9);
        %l = call <4 x double> @llvm.masked.load.v4f64.p0(ptr %px, <4 x i1> %m, <4 x double> %p);
        %at = getelementptr double, ptr %px, <4 x i64> <i64 2, i64 0, i64 2, i64 5>;
        %g = call <4 x double> @llvm.masked.gather.v4f64.v4p0(<4 x ptr> %at, <4 x i1> %m, <4 x double> %l);
        %q = fdiv <4 x double> %g, %l;
        call void @llvm.masked.scatter.v4f64.v4p0(<4 x double> %q, <4 x ptr> %at, <4 x i1> %m);
        call void @llvm.masked.store.v4f64.p0(<4 x double> %l, ptr %py, <4 x i1> %m)"""
    ),
    "fractions": function(
        """%u = fmul double %v, 7.3; %b = call double @modf(double %u, ptr %py);
        %c = call double @frexp(double %u, ptr %exponent); %term = fmul double %b, %c""",
        before="%exponent = alloca i32",
        rest="declare double @modf(double, ptr); declare double @frexp(double, ptr)",
    ),
    "an atomic sum": function("%m = fmul double %v, %v; %term = atomicrmw fadd ptr %y, double %m monotonic"),
    "sine and cosine through pointers": function(
        "call void @sincos(double %v, ptr %px, ptr %py)", rest="declare void @sincos(double, ptr, ptr)"
    ),
    "an arm that is not finite and not selected": function(
        """%d = fsub double %v, 1.0; %l = call double @llvm.log.f64(double %d); %m = fmul double %l, %w;
        %c = fcmp ogt double %d, 0.0; %term = select i1 %c, double %m, double %w"""
    ),
    "zeroed memory in each iteration": function(
        """%t = call ptr @calloc(i64 2, i64 8); %old = load double, ptr %t; %new = fadd double %old, %v;
        store double %new, ptr %t; %again = load volatile double, ptr %t; %term = fmul double %again, %w;
        call void @free(ptr %t)""",
        rest="declare ptr @calloc(i64, i64); declare void @free(ptr)",
    ),
    "a table of pointers that is freed before floats are allocated": function(
        """%table = call ptr @malloc(i64 16); %odd = and i64 %i, 1;
        %slot = getelementptr ptr, ptr %table, i64 %odd;
        store ptr %py, ptr %table; store ptr %px, ptr %slot; %p = load ptr, ptr %table;
        %u = load double, ptr %p;
        call void @free(ptr %table); %t = call ptr @malloc(i64 16); store double %u, ptr %t;
        %at = getelementptr double, ptr %t, i64 %odd; store double %w, ptr %at; %z = load double, ptr %t;
        %term = fdiv double %z, %u; call void @free(ptr %t)""",
        rest="declare ptr @malloc(i64); declare void @free(ptr)",
    ),
    "a global workspace": function(
        "%old = load double, ptr @g; %term = fmul double %old, %v; store double %term, ptr @g",
        rest="@g = global double 0.5",
    ),
    "a pointer that goes through memory": function(
        """%c = fcmp ogt double %v, 1.0; %p = select i1 %c, ptr %px, ptr %py; %odd = and i64 %i, 1;
        %slot = getelementptr ptr, ptr %slots, i64 %odd; store ptr %p, ptr %slot; %q = load ptr, ptr %slots;
        %old = load double, ptr %q; %term = fmul double %old, %old; store double %w, ptr %q""",
        before="%slots = alloca [2 x ptr]",
    ),
}


@pytest.mark.parametrize("name", FEATURES)
def test_feature(name):
    holds(FEATURES[name])


def test_a_pointer_that_is_active_only_sometimes():
    body = """%c = fcmp ogt double %v, 1.0; %p = select i1 %c, ptr %px, ptr %py; %u = load double, ptr %p;
        %term = fmul double %u, %v; store double %term, ptr %px"""
    holds(function(body), ("x",))


def test_a_kept_pointer_that_is_read_through_and_has_one_of_two_shadows():
    body = """%c = fcmp ogt double %v, 1.0; %then = select i1 %c, ptr %px, ptr %py;
        %u = load double, ptr %now; %term = fmul double %u, %u"""
    text = function(body).replace("%more =", "%now = phi ptr [ %x, %entry ], [ %then, %latch ]\n %more =")
    assert [entry.type for entry in holds(text).plan.entries] == ["ptr"]
    holds(text, ("y",))


RECURSIVE = """
    define double @g(ptr %x, i64 %n, double %a) {
    entry: %own = alloca [2 x double]; %go = GO; br i1 %go, label %head, label %end
    head: %i = phi i64 [ 0, %entry ], [ %next, %head ]; %px = &%x; %v = load double, ptr %px
      %w = call double @llvm.sin.f64(double %v); store double %w, ptr %px
      %odd = and i64 %i, 1; %slot = getelementptr double, ptr %own, i64 %odd; store double %v, ptr %slot
      %next = add nsw i64 %i, 1; %more = icmp slt i64 %next, %n; br i1 %more, label %head, label %deeper
    deeper: %m = sub nsw i64 %n, 1; %b = fmul double %a, 0.6; %r = call double @g(ptr %x, i64 %m, double %b)
      %first = load double, ptr %own; %p = fmul double %r, %first; br label %end
    end: %result = phi double [ %a, %entry ], [ %p, %deeper ]; ret double %result }
    define double @f(ptr noalias %x, ptr noalias %y, i64 %n, double %a) {
      %r = call double @g(ptr %x, i64 %n, double %a); ret double %r }"""


@pytest.mark.parametrize(
    ("test", "has_size"), [("icmp sgt i64 %n, 0", True), ("fcmp ogt double %a, 0.1", False)]
)
def test_recursion(test, has_size):
    text = lines(RECURSIVE.replace("GO", test))
    assert (holds(text).plan.bytes.kind != "unknown") == has_size
    assert Native(tripcount.analyze(text)["g"], ["x", "a"]).fault(reals(9), 6, 0.8) is None


UNTIL = """
    define double @f(ptr noalias %x, ptr noalias %y, i64 %n, double %a) {
    entry: br label %head
    head: %t = phi double [ %a, %entry ], [ %u, %head ]; %v = load double, ptr %x
      %c = call double @llvm.cos.f64(double %t); %d = fmul double %c, 0.001
      %e = call double @llvm.fma.f64(double %v, double 0.01, double %d)
      %u = fadd double %t, %e; %more = fcmp olt double %u, 9.0; br i1 %more, label %head, label %end
    end: ret double %u }"""


def test_a_tape_with_no_size_grows():
    made = holds(lines(UNTIL))
    assert made.plan.bytes.kind == "unknown" and "@realloc(" in made.text


def test_a_tape_with_a_size_is_one_allocation_of_that_size():
    made = holds(function("%term = fmul double %v, %v; store double %term, ptr %px"))
    assert (
        made.call("_tape_bytes", [np.ones(9), np.ones(9), 9, 1.0], {})
        == made.plan.bytes.evaluate({"n": 9})
        == 72
    )
    assert len(re.findall(r"call ptr @(?:m|c|re)alloc\(", made.text)) == 1
    x, shadows = np.arange(9.0), {0: np.ones(9), 1: np.zeros(9), 3: np.zeros(1)}
    assert made.call("_grad", [x, x + 1, 9, 1.0], shadows) == 204
    assert shadows[0].tolist() == [4 * each for each in range(9)]


def test_a_run_that_fails_stays_inside_the_tape_of_a_normal_run():
    text = lines("""define i32 @f(ptr %x, i64 %n) {
        entry: br label %head
        head: %i = phi i64 [ 0, %entry ], [ %next, %body ]
          %is.lost = icmp eq i64 %i, 99; br i1 %is.lost, label %fail, label %body
        body: %v = load double, ptr %x; %w = call double @llvm.sin.f64(double %v); store double %w, ptr %x
          %next = add i64 %i, 1; %more = fcmp olt double %w, 0.0; %is.first = icmp slt i64 %next, %n
          br i1 %is.first, label %head, label %check
        check: %is.small = icmp slt i64 %n, 5; br i1 %is.small, label %end, label %fail
        end: ret i32 0
        fail: ret i32 1 }""")
    made, x = native(text, ("x",), success=0), np.ones(1)
    for n in (3, 50, 10**6):
        assert made.forward([x, n], {0: np.zeros(1)})[0] == (n >= 5)


def test_a_false_condition_gives_no_size():
    made, x = (
        Native(
            tripcount.analyze(
                function("%term = fmul double %v, %w; store double %term, ptr %py").replace("noalias", "")
            )["f"],
            ["x", "y"],
            no_overlap=True,
        ),
        reals(9),
    )
    assert made.fault(x, reals(9, 1), 9, 1.0) is None
    with pytest.raises(Inconclusive, match="the condition is false"):
        made.fault(x, x, 9, 1.0)


@pytest.mark.usefixtures("summaries")
def test_a_callee_is_differentiated_once():
    callee = looping(
        "double @g(ptr %x, i64 %n)",
        """%px = &%x; %v = load double, ptr %px;
        %term = call double @llvm.sin.f64(double %v); store double %term, ptr %px""",
        after="ret double %s",
    )
    calls = (
        "%b = call double @g(ptr %x, i64 %n); %c = call double @g(ptr %y, i64 %i); %term = fmul double %b, %c"
    )
    made = holds(function(calls) + callee)
    assert sorted(re.findall(r"define .*@f_grad\.(\w\.\w+)\(", made.text)) == [
        "f.forward",
        "f.reverse",
        "g.forward",
        "g.reverse",
    ]


REFUSED = {
    "has no body and no derivative rule": function(
        "%term = call double @mystery(double %v)", rest="declare double @mystery(double)"
    ),
    "works on the bits of a float": function(
        "%b = bitcast double %v to i64; %c = and i64 %b, -4096; %term = bitcast i64 %c to double"
    ),
    "they may be of double and float": function(
        """call void @llvm.memcpy.p0.p0.i64(ptr %py, ptr %px, i64 8, i1 false);
        %h = load float, ptr %py; %e = fpext float %h to double; %term = fmul double %e, %v"""
    ),
    "comes from `call void @llvm.memcpy": function(
        """store ptr %px, ptr %here; %odd = and i64 %i, 8; %at = getelementptr i8, ptr %there, i64 %odd;
        call void @llvm.memcpy.p0.p0.i64(ptr %py, ptr %here, i64 %n, i1 false);
        call void @llvm.memcpy.p0.p0.i64(ptr %at, ptr %py, i64 %n, i1 false);
        %p = load ptr, ptr %there; %term = load double, ptr %p""",
        before="%here = alloca [2 x ptr]; %there = alloca [4 x ptr]",
    ),
    "@p may point to a global": function(
        "store double %v, ptr @g; %p = load ptr, ptr @p; %term = load double, ptr %p",
        rest="@g = global double 0.0; @p = global ptr @g",
    ),
    "has no known shadow": function(
        """%b = ptrtoint ptr %px to i64; %c = and i64 %b, -16; %p = inttoptr i64 %c to ptr;
        %u = load double, ptr %p; %term = fmul double %u, %v"""
    ),
}


@pytest.mark.parametrize("why", REFUSED)
def test_refusal(why):
    with pytest.raises(tripcount.InputError, match=why):
        native(REFUSED[why])


def test_a_workspace_must_be_named():
    with pytest.raises(tripcount.InputError, match="%y is read again, so that must be active too"):
        native(function("%term = fmul double %v, %w; store double %term, ptr %y"), ("x",))


def test_the_module_may_already_declare_and_call_the_gradient():
    caller = """declare double @f_grad(ptr, ptr, ptr, i64, double)
        define void @main(ptr %x) {
        call double @f_grad(ptr %x, ptr %x, ptr %x, i64 0, double 1.0); ret void }"""
    assert (
        "declare double @f_grad"
        not in holds(function("%term = fmul double %v, %w", rest=caller), ("x",)).text
    )


def test_the_command_adds_four_functions_and_keeps_the_rest():
    before, after = (
        tripcount.analyze(sample("triangle")),
        tripcount.analyze(run("grad", sample("triangle")).stdout),
    )
    (name,) = before
    assert {each for each in after if "." not in each} == {
        name,
        *(f"{name}_{s}" for s in ("grad", "tape_bytes", "forward", "reverse")),
    }
    assert str(after[name].loops[1].total_trips) == str(before[name].loops[1].total_trips)


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--active", "z"], "no argument or global named 'z'"), (["--ignore-exit", "for.end"], "--ignore-exit")],
)
def test_the_command_refuses(options, message):
    assert message in run("grad", sample("triangle"), *options, status=2).output


def test_a_tape_that_is_too_small_ends_the_process_before_anything_runs():
    text = function("%term = fmul double %v, %v; store double %term, ptr %px")
    script = f"""import ctypes, numpy as np, tripcount; from fuzz.gradients import Native
made, x, tape = Native(tripcount.analyze({text!r})["f"], ["x"]), np.ones(9), np.zeros(9)
place = ctypes.c_void_p(tape.ctypes.data), ctypes.c_int64(71)
made.call("_forward", [x, x + 1, 9, 1.0], {{0: x + 2}}, *place)"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode < 0 and "the gradient of f failed: the tape is too small" in ended.stderr


def test_a_module_that_has_its_own_use_for_a_name_of_the_c_library():
    body = "%term = fmul double %v, %s"
    holds(function(body, rest="@write = internal global i32 0"))
    with pytest.raises(tripcount.InputError, match="`abort`, and the module has its own"):
        native(function(body, rest="@abort = internal global i32 0"))


def test_a_value_that_a_branch_passes_over_may_be_anything():
    text = """define double @f(double %a) {
        entry: %root = call double @llvm.sqrt.f64(double %a); %t = fmul double %a, %root
        %c = fcmp ogt double %a, 0.0; br i1 %c, label %used, label %end
        used: %u = fadd double %t, 1.0; br label %end
        end: %r = phi double [ %u, %used ], [ %a, %entry ]; ret double %r }
        declare double @llvm.sqrt.f64(double)"""
    assert native(lines(text), ["a"]).fault(-2.0) is None
