"""Plans that are built from the summaries of callees, held against the reference sweep."""

import pytest

import tripcount
from reference.reverse.inputs import ir_call
from reference.reverse.proof import Inconclusive, Proof
from tests.cache.helper import lines, looping, reals

pytestmark = pytest.mark.usefixtures("summaries")


SQUARED = "%at = &%p; %v = load double, ptr %at; %term = fmul double %v, %v"
COPIED = "%from = &%p; %to = &%q; %v = load double, ptr %from; store double %v, ptr %to"
LIBRARY = "\n".join(
    (
        "declare ptr @malloc(i64)\ndeclare void @free(ptr)\ndeclare i32 @personality(...)",
        looping("double @norm(ptr %p, i64 %n)", SQUARED, after="ret double %s"),
        looping("void @square(ptr %p, i64 %n)", f"{SQUARED}; store double %term, ptr %at"),
        looping(
            "void @square_into(ptr %q, ptr %p, i64 %n)", f"{SQUARED}; %to = &%q; store double %term, ptr %to"
        ),
        looping("void @fill(ptr %p, i64 %n, double %a)", "%at = &%p; store double %a, ptr %at"),
        looping("double @norm_of(ptr %box, i64 %n)", SQUARED, "%p = load ptr, ptr %box", "ret double %s"),
        looping(
            "noalias ptr @clone(ptr %box, i64 %n)",
            COPIED,
            "%p = load ptr, ptr %box; %q = call ptr @malloc(i64 128)",
            "ret ptr %q",
        ),
    )
)
HEAD = "double @f(ptr noalias %x, ptr noalias %y, i64 %n, double %a)"
SHARED = HEAD.replace("noalias ", "")
N = 5


def program(body, rest="", head=HEAD):
    return tripcount.analyze(f"define {head} {{\nentry:\n{lines(body)}\n}}\n{rest}\n{LIBRARY}")["f"]


def proof(report, x=None, y=None, **options):
    inactive = [name for name in "xy" if name not in options.get("active", "xy")]
    call = ir_call(report, x or reals(16), y or reals(16, 1), N, 0.8, inactive=inactive)
    return Proof(report.cache_plan(**options), call)


def proved_size(report, **options):
    """Return the bytes of a plan that has a call which is not inlined, and that gives the right gradient."""
    plan = report.cache_plan(**options)
    assert proof(report, **options).holds()
    assert plan.plan.calls
    return plan.bytes.evaluate({"n": N, "x": 1 << 12, "y": 1 << 13, "apart": 1})


NORM = "%r = call double @norm(ptr %x, i64 %n)"


class TestOverwriting:
    @pytest.mark.parametrize(
        ("after", "size"),
        [
            ("", 0),
            ("store double 0.0, ptr %y", 0),
            ("store double 0.0, ptr %x", 8 * N),
            ("call void @fill(ptr %y, i64 %n, double %a)", 0),
            ("call void @fill(ptr %x, i64 %n, double %a)", 8 * N),
        ],
    )
    def test_a_callee_loads_again_only_what_its_caller_leaves(self, after, size):
        assert proved_size(program(f"{NORM}; {after}; ret double %r")) == size

    @pytest.mark.parametrize(("filled", "size"), [("%y", 0), ("%x", 8)])
    def test_a_caller_loads_again_only_what_its_callee_leaves(self, filled, size):
        fill = f"call void @fill(ptr {filled}, i64 %n, double %a)"
        assert (
            proved_size(program(f"%v = load double, ptr %x; {fill}; %r = fmul double %v, %v; ret double %r"))
            == size
        )

    def test_a_later_write_reaches_a_callee_two_calls_down(self):
        middle = "define double @g(ptr %x, i64 %n) {\n" + lines(f"{NORM}; ret double %r") + "\n}"
        body = "%r = call double @g(ptr %x, i64 %n); store double 0.0, ptr %x; ret double %r"
        assert proved_size(program(body, middle)) == 8 * N

    def test_each_context_has_a_plan_and_equal_contexts_share_one(self):
        calls = "; ".join(f"%{name} = call double @norm(ptr %x, i64 %n)" for name in "bc")
        sums = "%d = fadd double %b, %c; %e = fadd double %d, %r; ret double %e"
        report = program(f"{calls}; store double 0.5, ptr %x; {NORM}; {sums}")
        assert proved_size(report) == 2 * 8 * N
        first, second, third = (each.plan for each in report.cache_plan().plan.calls.values())
        assert first is second is not third

    @pytest.mark.parametrize(
        ("make", "release", "size"),
        [
            ("alloca [16 x double]", "", 8 * N + 8),
            ("call ptr @malloc(i64 128)", "call void @free(ptr %t)", 8 * N + 8),
            ("call ptr @malloc(i64 128)", "", 8 + 8),  # the pointer and its shadow
        ],
    )
    def test_memory_that_is_gone_is_not_loaded_again(self, make, release, size):
        use = "call void @fill(ptr %t, i64 %n, double %a); %r = call double @norm(ptr %t, i64 %n)"
        assert proved_size(program(f"%t = {make}; {use}; {release}; ret double %r")) == size

    def test_a_write_reaches_what_a_callee_reads_through_a_loaded_pointer(self):
        use = "store ptr %x, ptr %box; %r = call double @norm_of(ptr %box, i64 %n)"
        body = f"%box = call ptr @malloc(i64 8); {use}; store double 0.0, ptr %x; ret double %r"
        assert proved_size(program(body)) >= 8 * N


class TestAliasing:
    @pytest.mark.parametrize("options", [{}, {"no_overlap": True}])
    def test_one_buffer_is_passed_twice(self, options):
        report = program("call void @square_into(ptr %x, ptr %x, i64 %n); ret double %a")
        assert proved_size(report, **options) == 8 * N

    def test_buffers_that_the_caller_knows_to_be_apart_are_loaded_again(self):
        assert proved_size(program("call void @square_into(ptr %y, ptr %x, i64 %n); ret double %a")) == 0

    @pytest.mark.parametrize(
        "body",
        [
            "call void @square_into(ptr %y, ptr %x, i64 %n); ret double %a",
            f"{NORM}; call void @fill(ptr %y, i64 %n, double %a); ret double %r",
        ],
    )
    def test_no_overlap_becomes_a_test_of_the_addresses_that_callees_touch(self, body):
        report, both = program(body, head=SHARED), reals(16)
        assert proof(report, both, both).holds()
        assert proved_size(report, no_overlap=True) == 0
        size = report.cache_plan(no_overlap=True).bytes
        gaps = (-8 * N, -8 * N + 1, 8 * N - 1, 8 * N)
        assert [size.evaluate({"n": N, "x": 4096, "y": 4096 + gap}) for gap in gaps] == [0, None, None, 0]
        with pytest.raises(Inconclusive, match="condition"):
            proof(report, both, both, no_overlap=True)

    def test_code_without_a_body_in_a_callee_leaves_its_writes_unbounded(self):
        callee = looping(
            "void @g(ptr %p, i64 %n) memory(argmem: readwrite)",
            "store i8 0, ptr %p; call void @clear(ptr %p)",
        )
        report = program(
            f"{NORM}; call void @g(ptr %y, i64 %n); ret double %r",
            f"{callee}\ndeclare void @clear(ptr)",
            SHARED,
        )
        assert "apart" in report.cache_plan(active=["x"], no_overlap=True).inputs


class TestActivity:
    def test_through_a_global(self):
        scaled = looping(
            "double @g(i64 %n)", "%v = load double, ptr @w; %term = fmul double %v, %v", after="ret double %s"
        )
        body = "store double %a, ptr @w; %r = call double @g(i64 %n); store double 1.0, ptr @w; ret double %r"
        assert proved_size(program(body, f"@w = global double 0.5\n{scaled}")) == 8

    @pytest.mark.parametrize("active", [["a"], ["a", "x", "y"]])
    def test_into_an_allocation_that_a_callee_returns(self, active):
        boxed = "%t = call ptr @malloc(i64 128); %box = alloca ptr; store ptr %t, ptr %box"
        cloned = "call void @fill(ptr %t, i64 %n, double %a); %c = call ptr @clone(ptr %box, i64 %n)"
        used = "%r = call double @norm(ptr %c, i64 %n); call void @free(ptr %c); ret double %r"
        assert proved_size(program(f"{boxed}; {cloned}; {used}"), active=active) >= 8 * N

    def test_through_a_pointer_that_a_callee_stores_and_its_callee_loads(self):
        boxed = "%box = alloca ptr; store ptr %p, ptr %box; %r = call double @norm_of(ptr %box, i64 %n)"
        middle = looping("double @g(ptr noalias readonly %p, i64 %n)", "", boxed, "ret double %r")
        made = "%t = alloca [16 x double]; call void @fill(ptr %t, i64 %n, double %a)"
        report = program(f"{made}; %r = call double @g(ptr %t, i64 %n); ret double %r", middle)
        assert proved_size(report, active=["a"]) >= 8 * N

    def test_through_a_pointer_that_a_callee_returns(self):
        callee = looping(
            "ptr @g(ptr %p, i64 %n)", "", after="%q = getelementptr double, ptr %p, i64 1; ret ptr %q"
        )
        made = "%t = alloca [16 x double]; call void @fill(ptr %t, i64 16, double %a)"
        made += "; %q = call ptr @g(ptr %t, i64 %n)"
        report = program(f"{made}; %r = call double @norm(ptr %q, i64 %n); ret double %r", callee)
        assert proved_size(report, active=["a"]) >= 8 * N

    def test_through_copies_as_integers(self):
        copy = looping("void @copy(ptr %q, ptr %p, i64 %n)", COPIED.replace("double", "i64"))
        body = "call void @copy(ptr %y, ptr %x, i64 %n); call void @square(ptr %y, i64 %n); ret double 0.0"
        assert proved_size(program(body, copy), active=["x"]) == 8 * N

    def test_a_result_that_is_a_float_as_an_integer_is_an_output(self):
        body = "%v = load double, ptr %p; %w = fmul double %v, %s; %term = fadd double %w, 1.0"
        callee = looping("i64 @g(ptr %p, i64 %n)", body, after="%b = bitcast double %s to i64; ret i64 %b")
        report = program(
            "%r = call i64 @g(ptr %x, i64 %n); ret i64 %r", callee, HEAD.replace("double @", "i64 @")
        )
        assert report.cache_plan().bytes.evaluate({"n": N}) >= 8 * N

    def test_a_call_that_is_handed_nothing_active_has_no_tape(self):
        report = program(f"call void @square(ptr %y, i64 %n); {NORM}; ret double %r")
        assert proved_size(report, active=["x"]) == 0

    @pytest.mark.parametrize(
        ("value", "kind"), [("bitcast double %a to i64", "unknown"), ("load i64, ptr %x", "exact")]
    )
    def test_the_bits_of_a_float_that_a_callee_hands_to_unknown_code(self, value, kind):
        callees = looping("void @g(i64 %b, i64 %n)", "call void @h(i64 %b, i64 %n)")
        callees += looping("void @h(i64 %b, i64 %n)", "call void @mystery(i64 %b)")
        body = f"%b = {value}; call void @g(i64 %b, i64 %n); ret double %a"
        assert program(body, f"{callees}\ndeclare void @mystery(i64)").cache_plan().bytes.kind == kind

    def test_unknown_code_in_a_callee_makes_the_tape_unknown(self):
        callee = looping("void @g(ptr %p, i64 %n)", "call void @mystery(ptr %p)")
        plan = program(
            "call void @g(ptr %x, i64 %n); ret double %a", f"{callee}\ndeclare void @mystery(ptr)"
        ).cache_plan()
        assert plan.bytes.kind == "unknown"
        assert [call.name for call in plan.unknown_calls] == ["mystery"]
        assert "mystery in g has no body" in plan.bytes.reason


class TestCallsInLoops:
    def report(self, body, before=""):
        return tripcount.analyze(looping(HEAD, body, before, "ret double %s") + LIBRARY)["f"]

    def test_frames_of_one_size(self):
        assert proved_size(self.report("call void @square(ptr %x, i64 3)")) == 8 * 3 * N

    def test_frames_that_grow_with_the_iteration_are_packed(self):
        assert proved_size(self.report("call void @square(ptr %x, i64 %i)")) == 8 * sum(range(N))

    def test_a_size_that_the_caller_stores_before_each_call(self):
        callee = looping(
            "void @g(ptr noalias %p, ptr noalias %size)",
            f"{SQUARED}; store double %term, ptr %at",
            "%n = load i64, ptr %size",
        )
        body = "store i64 %i, ptr %size; call void @g(ptr %x, ptr %size)"
        text = looping(HEAD, body, "%size = alloca i64", "ret double %s") + callee
        assert proved_size(tripcount.analyze(text)["f"]) >= 8 * sum(range(N))

    def test_a_size_that_the_callee_changes_is_not_that_of_the_first_call(self):
        callee = looping(
            "void @g(ptr noalias %p, ptr noalias %size)",
            f"{SQUARED}; store double %term, ptr %at",
            "%n = load i64, ptr %size; %m = add nsw i64 %n, 1; store i64 %m, ptr %size",
        )
        before = "%size = alloca i64; store i64 0, ptr %size"
        text = looping(HEAD, "call void @g(ptr %x, ptr %size)", before, "ret double %s") + callee
        size = proved_size(tripcount.analyze(text)["f"])
        assert size is None or size >= 8 * sum(range(N))

    def test_a_size_that_depends_on_data_makes_the_frames_grow(self):
        size = "%at = &%y; %v = load double, ptr %at; %w = fmul double %v, 3.0; %m = fptosi double %w to i64"
        report = self.report(f"{size}; call void @square(ptr %x, i64 %m)")
        assert proved_size(report) is None
        assert [entry.sized for entry in report.cache_plan().entries if entry.kind == "call"] == ["grows"]

    def test_a_later_iteration_overwrites_what_an_earlier_call_read(self):
        body = "store double %a, ptr %x; %term = call double @norm(ptr %x, i64 2)"
        assert proved_size(self.report(body)) == 8 * 2 * N


def test_no_frame_waits_for_the_size_of_a_later_call():
    first = "%first = load double, ptr %p; %big = call double @llvm.exp.f64(double %first)"
    before = f"{first}; %byte = fptoui double %big to i8; %n = zext i8 %byte to i64"
    absolute = "%at = &%p; %v = load double, ptr %at; %w = call double @llvm.fabs.f64(double %v)"
    callees = looping("void @bits(ptr %p)", f"{absolute}; store double %w, ptr %at", before)
    callees += looping("void @words(ptr %p)", f"{SQUARED}; store double %term, ptr %at", before)
    report = program("call void @bits(ptr %x); call void @words(ptr %y); ret double %a", callees)
    assert proof(report).holds()
    first, second = (
        e for name in ("bits", "words") for e in report.cache_plan().entries if e.name == f"call({name})"
    )
    assert (first.sized, second.sized) == ("later", "later")
    assert first.alignment < second.alignment
    assert set(first.offset.symbol_names).isdisjoint(second.bytes.symbol_names)


class TestUnusualCalls:
    def invoking(self, handler):
        pad = f"pad:; %e = landingpad {{ ptr, i32 }} cleanup; {handler}"
        body = "%r = invoke double @norm(ptr %x, i64 %n) to label %ok unwind label %pad; ok:"
        rest = "store double 0.0, ptr %x; %q = fmul double %r, %r; ret double %q"
        return program(f"{body}; {rest}; {pad}", head=f"{HEAD} personality ptr @personality")

    def test_an_invoke_whose_exception_goes_on_is_a_call(self):
        assert proved_size(self.invoking("resume { ptr, i32 } %e")) == 8 * N + 8

    def test_an_invoke_whose_exception_is_caught_has_no_summary(self):
        size = self.invoking("ret double %a").cache_plan().bytes
        assert size.kind == "unknown"
        assert "may throw" in size.reason

    def test_a_callee_that_gets_a_copy_is_inlined(self):
        callee = looping(
            "double @g(ptr byval([16 x double]) %p, i64 %n)",
            f"{SQUARED}; store double %term, ptr %at",
            after="ret double %s",
        )
        copied = "%p = getelementptr [16 x double], ptr %x, i64 0"
        copied += "; %r = call double @g(ptr byval([16 x double]) %p, i64 %n)"
        middle = looping("double @h(ptr %x, i64 %n)", "", after=f"{copied}; ret double %r")
        report = program("%r = call double @h(ptr %x, i64 %n); ret double %r", callee + middle)
        assert proved_size(report) >= 8 * N
