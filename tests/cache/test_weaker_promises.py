"""Plans under what LLVM's language reference, and OpenMP's runtime, allow beyond the usual."""

import pytest

from tests.cache.helper import loop, size
from tests.cache.test_lost_memory import squared


@pytest.mark.parametrize(
    ("site", "declaration", "bytes"), [("", "", 0), ("nobuiltin", "", None), ("", "nobuiltin", None)]
)
def test_a_sine_that_is_not_the_library_s_has_no_rule(site, declaration, bytes):
    body = f"%r = call double @sin(double %v) {site}; store double %r, ptr %py"
    plan = loop(body, rest=f"declare double @sin(double) {declaration}").cache_plan()
    assert plan.bytes.kind == "unknown" if bytes is None else plan.bytes.evaluate({"n": 80}) == bytes


@pytest.mark.parametrize(
    ("call", "bytes"),
    [("call void @_ZdlPv(ptr %x)", 640), ('call void @free(ptr %x) ["state"()]', 640), ("", 0)],
)
def test_a_release_that_may_do_more_still_frees(call, bytes):
    report = squared(call, x="ptr noalias readonly", callee="declare void @_ZdlPv(ptr) nobuiltin")
    assert size(report) == bytes


def test_a_runtime_that_calls_the_loop_s_body_is_not_inert():
    def kind(call, declaration):
        rest = f"declare void @{declaration}\ndeclare void @body(i32, ptr)"
        return (
            loop("", after=f"store double %a, ptr %y\ncall void @{call}", rest=rest).cache_plan().bytes.kind
        )

    assert kind("__kmpc_barrier(ptr %y, i32 0)", "__kmpc_barrier(ptr, i32)") == "exact"
    call = "__kmpc_for_static_loop_4u(ptr null, ptr @body, ptr %y, i32 9, i32 1, i32 0, i8 0)"
    assert kind(call, "__kmpc_for_static_loop_4u(ptr, ptr, ptr, i32, i32, i32, i8)") == "unknown"


@pytest.mark.parametrize(
    ("call", "is_kept"),
    [
        ("ptr @same(i32 0)", False),
        ('ptr @same(i32 0) ["state"()]', True),
        ("ptr @llvm.frameaddress.p0(i32 0)", True),
        ("ptr @llvm.returnaddress(i32 0)", True),
    ],
)
def test_what_depends_on_the_frame_is_not_asked_for_again(call, is_kept):
    before = f"%p = call {call}\n%k = ptrtoint ptr %p to i64\n%w = sitofp i64 %k to double"
    body = "%r = fmul double %v, %w; store double %r, ptr %py"
    report = loop(body, before, rest="declare ptr @same(i32) memory(none)")
    assert (size(report, active=["x"]) > 0) == is_kept


@pytest.mark.parametrize(("bundle", "is_kept"), [("", False), ('["state"()]', True)])
def test_a_library_call_with_a_bundle_is_not_made_again(bundle, is_kept):
    body = f"%w = call double @cos(double %a) {bundle}; %r = fmul double %v, %w; store double %r, ptr %py"
    assert (size(loop(body, rest="declare double @cos(double)"), active=["x"]) > 0) == is_kept


@pytest.mark.parametrize(
    ("holder", "kind"),
    [
        ("global ptr @data", "unknown"),
        ("weak global ptr @data", "unknown"),
        ("constant ptr @data", "unknown"),
        ("constant [1 x ptr] [ptr getelementptr (i8, ptr @data, i64 0)]", "unknown"),
        ("alias ptr, ptr @first", "unknown"),
        ("constant ptr @table", "exact"),
    ],
)
def test_a_callee_that_is_not_followed_reaches_floats_through_any_global(holder, kind):
    rest = f"""@data = global double 0.0
        @table = constant double 2.0
        @first = global ptr @data
        @holder = {holder}
        define weak double @square() memory(read) {{
          %p = load ptr, ptr @holder  %u = load double, ptr %p  %r = fmul double %u, %u  ret double %r }}"""
    body = "%r = call double @square(); store double %r, ptr %py"
    assert (
        loop(body, rest=rest, parameters="ptr noalias %x, ptr noalias %y, i64 %n").cache_plan().bytes.kind
        == kind
    )


@pytest.mark.parametrize(
    ("attribute", "is_kept"), [("", False), ("swifterror", True), ("dead_on_return", True)]
)
def test_memory_that_ends_with_the_call_is_not_loaded_again(attribute, is_kept):
    before = "%p = load ptr, ptr %slot\n%k = ptrtoint ptr %p to i64\n%w = sitofp i64 %k to double"
    parameters = f"ptr noalias %x, ptr noalias %y, i64 %n, ptr noalias {attribute} %slot"
    report = loop("%r = fmul double %v, %w; store double %r, ptr %py", before, parameters=parameters)
    assert (size(report, active=["x"]) > 0) == is_kept
