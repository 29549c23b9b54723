"""Memory that has changed or gone by the time the reverse pass runs."""

import pytest

import tripcount
from tests.cache.helper import loop, looping, prove, reals, size

REST = """
declare void @free(ptr)
declare void @unseen(ptr)
declare void @sincos(double, ptr, ptr)
declare double @modf(double, ptr)
declare double @frexp(double, ptr)
declare i32 @mark(ptr) returns_twice
declare i32 @plain(ptr)
declare i1 @test(ptr byval(i64)) memory(none)
declare i1 @look(ptr) memory(none)
!0 = !{!"root"}
!1 = !{!"double", !0, i64 0}
!2 = !{!"long", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{}
!6 = distinct !{!6}
!7 = distinct !{!7, !6}
!8 = !{!7}
"""


def squared(after="", metadata="", x="ptr noalias", callee=""):
    body = f"%u = load double, ptr %px{metadata}; %r = fmul double %u, %u; store double %r, ptr %py"
    return loop(
        body, after=after, rest=REST + callee, parameters=f"{x} %x, ptr noalias %y, i64 %n, ptr %other"
    )


@pytest.mark.parametrize(
    ("metadata", "after"),
    [
        (", !tbaa !3", "%at = getelementptr i64, ptr %x, i64 %i\nstore i64 0, ptr %at, !tbaa !4"),
        (", !alias.scope !8", "store double 0.0, ptr %x, !noalias !8"),
        (", !invariant.load !5", "call void @free(ptr %x)"),
    ],
)
def test_metadata_does_not_keep_memory_intact(metadata, after):
    assert size(squared(after, metadata)) == 640
    assert size(squared("", metadata)) == 0


def test_a_workspace_that_is_reused_gives_the_right_gradient():
    report = squared("%at = getelementptr i64, ptr %x, i64 1\nstore i64 0, ptr %at, !tbaa !4", ", !tbaa !3")
    prove(report, reals(12), reals(12, 1), 9, [0])


def test_a_noalias_buffer_may_be_freed():
    assert size(squared("call void @free(ptr %x)", x="ptr noalias readonly")) == 640
    report = squared("call void @free(ptr %other)")
    assert size(report) == 640
    assert size(report, no_overlap=True) == 0
    assert size(squared("store double 0.0, ptr %other")) == 0


AGAIN = """define void @again(ptr %p, i1 %c) {
    br i1 %c, label %more, label %end
    more: call void @again(ptr %p, i1 0)  call void @free(ptr %p)  br label %end
    end: ret void }"""


@pytest.mark.parametrize(
    ("call", "bytes", "if_apart"),
    [
        ("call void @unseen(ptr %other)", 640, 640),
        ("call void @unseen(ptr null)", 640, 640),
        ("call void @again(ptr %other, i1 1)", 640, 0),
        ("call void @unseen(ptr %other) memory(argmem: readwrite)", 640, 0),
        ("call void @unseen(ptr %other) nofree", 0, 0),
        ("call void @unseen(ptr %other) memory(read)", 0, 0),
    ],
)
def test_code_that_is_not_followed_may_free_a_noalias_buffer(call, bytes, if_apart):
    report = squared(call, callee=AGAIN)
    assert size(report, active="x") == bytes
    assert size(report, active="x", no_overlap=True) == if_apart


@pytest.mark.usefixtures("summaries")
@pytest.mark.parametrize(("action", "bytes"), [("call void @free(ptr %q)", 640), ("store i8 0, ptr %q", 0)])
def test_a_callee_may_free_the_noalias_buffer_that_it_has_read(action, bytes):
    body = "%at = &%p; %v = load double, ptr %at; %term = fmul double %v, %v"
    text = looping("double @g(ptr %p, ptr %q, i64 %n)", body, after=f"{action}; ret double %s")
    text += """define double @f(ptr noalias %x, ptr %other, i64 %n) {
        %r = call double @g(ptr %x, ptr %other, i64 %n)  ret double %r }"""
    assert size(tripcount.analyze(text + REST)["f"]) == bytes


@pytest.mark.usefixtures("summaries")
@pytest.mark.parametrize(("action", "bytes"), [("call void @free(ptr %p)", 640), ("store i8 0, ptr %p", 0)])
def test_a_callee_may_free_a_noalias_buffer(action, bytes):
    callee = looping("void @g(ptr %p, i64 %n)", "", after=f"{action}; ret void")
    assert size(squared("call void @g(ptr %other, i64 %n)", callee=callee)) == bytes


@pytest.mark.parametrize(
    ("attribute", "bytes"),
    [("byval([80 x double])", 640), ("dead_on_return", 640), ("byref([80 x double])", 0), ("writable", 0)],
)
def test_a_copy_of_an_argument_ends_with_the_call(attribute, bytes):
    assert size(squared(x=f"ptr noalias {attribute}")) == bytes


@pytest.mark.parametrize(
    "call",
    [
        "call void @sincos(double 1.0, ptr %q, ptr %q)",
        "%part = call double @modf(double 1.5, ptr %q)",
        "%part = call double @frexp(double 1.5, ptr %q)",
    ],
)
def test_an_inactive_call_clears_the_derivatives_that_it_overwrites(call):
    place = "%k = load i64, ptr %py; store i64 0, ptr %py; %q = getelementptr double, ptr %x, i64 %k"
    report = loop(f"{place}; {call}", rest=REST)
    assert size(report, active="x") == 640
    assert size(report, active="a") == 0


@pytest.mark.parametrize(("callee", "kind"), [("mark", "unknown"), ("plain", "exact")])
def test_a_call_that_returns_twice(callee, kind):
    before = f"%landing = alloca [64 x i64]\n%again = call i32 @{callee}(ptr %landing)"
    report = loop("%r = fmul double %v, %v; store double %r, ptr %px", before, rest=REST)
    assert report.cache_plan(active="a").bytes.kind == kind


@pytest.mark.parametrize(("call", "bytes"), [("@test(ptr byval(i64) %y)", 10), ("@look(ptr %y)", 0)])
def test_a_call_that_copies_its_argument_is_not_repeated(call, bytes):
    chosen = f"%c = call i1 {call}; %r = select i1 %c, double %v, double 0.0; store double %r, ptr %px"
    assert size(loop(f"{chosen}; store i64 %i, ptr %y", rest=REST), active="x") == bytes


@pytest.mark.parametrize(("attribute", "kind"), [("presplitcoroutine", "unknown"), ("nounwind", "exact")])
def test_a_coroutine(attribute, kind):
    report = tripcount.analyze(f"define double @f(double %a) {attribute} {{ ret double %a }}")["f"]
    assert report.cache_plan().bytes.kind == kind


def stepping(attribute="", flag=""):
    return tripcount.analyze(f"""
        define double @f(ptr {attribute} %table, double %a, i64 %n) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next, %loop]
          %x = phi double [%a, %entry], [%last, %loop]
          %k = and i64 %i, 63
          %at = getelementptr inbounds double, ptr %table, i64 %k
          %c = load {flag} double, ptr %at
          %last = fmul double %x, %c
          %next = add nsw i64 %i, 1
          %more = icmp slt i64 %next, %n
          br i1 %more, label %loop, label %done
        done:
          ret double %last
        }}""")["f"].cache_plan()


@pytest.mark.parametrize(("attribute", "bytes"), [("byval([64 x double])", 512), ("", 0)])
def test_checkpoints_save_an_argument_that_is_a_copy(attribute, bytes):
    assert stepping(attribute).checkpointing(4096, {"n": 100_000}).fixed_bytes == bytes


def test_a_step_with_a_volatile_load_is_not_run_again():
    with pytest.raises(tripcount.InputError, match="cannot be done twice"):
        stepping(flag="volatile").checkpointing(4096, {"n": 100_000})


@pytest.mark.parametrize(("variable", "bytes"), [("", 0), ("@signgam = external global i32", 640)])
def test_lgamma_overwrites_nothing_unless_its_sign_is_named(variable, bytes):
    body = "%g = call double @lgamma(double 2.5); %r = fmul double %v, %v; store double %r, ptr %py"
    rest = f"declare double @lgamma(double)\n{variable}"
    report = loop(body, rest=rest, parameters="ptr %x, ptr noalias %y, i64 %n")
    assert size(report) == bytes


@pytest.mark.parametrize(
    ("allocator", "after", "bytes"),
    [
        ("arena", "call void @reset()", 640),
        ("arena", "call void @reset() nofree", 0),
        ("arena", "", 0),
        ("malloc", "call void @reset()", 0),
    ],
)
def test_an_unknown_allocator_may_take_its_blocks_back(allocator, after, bytes):
    body = """%pw = &%w; %u = load double, ptr %pw; %px = &%x; %v = load double, ptr %px;
        %term = fmul double %u, %v"""
    before = f"%w = call ptr @{allocator}(i64 640)"
    text = looping("double @f(ptr noalias %x, i64 %n)", body, before, f"{after}; ret double %s")
    rest = f"declare noalias ptr @{allocator}(i64)\ndeclare void @reset() memory(inaccessiblemem: readwrite)"
    assert size(tripcount.analyze(text + rest)["f"], active=["x"]) == bytes + (0 if bytes else 8)  # for %w
