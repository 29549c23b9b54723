"""What is kept and what is recomputed."""

import pytest

import tripcount
from tests.cache.helper import PARAMETERS, loop, prove, reals, size
from tripcount import InputError

SQUARE = "%r = fmul double %v, %v"
MAY_OVERLAP = PARAMETERS.replace("noalias ", "")


def test_only_a_later_write_loses_a_load():
    body = f"{SQUARE}; store double %r, ptr %py"
    earlier, later = loop(body, before="store double %a, ptr %x"), loop(body, after="store double %a, ptr %x")
    assert (size(earlier), size(later)) == (0, 640)
    prove(earlier)
    prove(later)


def test_a_write_on_the_way_to_an_abort_does_no_harm():
    body = f"""{SQUARE}; store double %r, ptr %py; %c = fcmp olt double %v, 0.0;
        br i1 %c, label %bad, label %good;
        bad:; store double 0.0, ptr %px; call void @abort(); unreachable; good:"""
    assert size(loop(body, rest="declare void @abort() noreturn")) == 0


@pytest.mark.parametrize(("step", "kept"), [(1, 0), (2, 0), (0, 640), (-1, 640)])
def test_writes_that_move_away_from_a_load_do_no_harm(step, kept):
    report = loop(
        "%here = getelementptr inbounds double, ptr %px, i64 1; %u = load double, ptr %here;"
        f"%r = call double @llvm.sin.f64(double %u);"
        f"%there = getelementptr inbounds double, ptr %here, i64 {step}; store double %r, ptr %there"
    )
    assert size(report) == kept
    prove(report)


def test_freed_memory_is_lost():
    body, free = f"{SQUARE}; store double %r, ptr %py", "declare void @free(ptr)"
    (entry,) = loop(body, after="call void @free(ptr %x)", rest=free).cache_plan().entries
    assert "free" in entry.kept


def test_an_allocation_is_not_made_again():
    report = loop(
        "%t = call ptr @malloc(i64 8); store double %v, ptr %t;"
        "%u = load double, ptr %t; store double %u, ptr %py",
        rest="declare noalias ptr @malloc(i64) memory(inaccessiblemem: readwrite)",
    )
    assert [entry.name for entry in prove(report).entries] == ["%t"]


def test_buffers_may_overlap_unless_that_is_a_condition():
    report = loop(f"{SQUARE}; store double %r, ptr %py", parameters=MAY_OVERLAP)
    shared = reals(12)
    assert "overlap" in prove(report, shared, shared, 9, 0.5).entries[0].kept
    plan = prove(report, no_overlap=True)
    assert plan.assumptions == ("what is read from %x is apart from %y",)
    sizes = [plan.bytes.evaluate({"x": 1000, "y": y, "n": 10}) for y in (920, 921, 1000, 1079, 1080)]
    assert sizes == [0, None, None, None, 0]


def test_unbounded_addresses_need_the_callers_word():
    body = f"""{SQUARE}; %k = fptoui double %v to i64;
        %q = getelementptr double, ptr %y, i64 %k; store double %r, ptr %q"""
    plan = loop(body, parameters=MAY_OVERLAP).cache_plan(no_overlap=True)
    assert [plan.bytes.evaluate({"apart": flag}) for flag in (0, 1)] == [None, 0]


def test_a_promise_that_is_renewed_in_each_step_does_not_hold_across_steps():
    report = tripcount.analyze("""
        define internal void @step(ptr noalias %from, ptr noalias %to) {
          %v = load double, ptr %from
          %r = call double @llvm.sin.f64(double %v)
          store double %r, ptr %to
          ret void
        }
        define void @f(ptr noalias %x, ptr noalias %y, i64 %n) {
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next, %loop]
          %u = phi ptr [%x, %entry], [%w, %loop]
          %w = phi ptr [%y, %entry], [%u, %loop]
          call void @step(ptr %u, ptr %w)
          %next = add nsw i64 %i, 1
          %more = icmp slt i64 %next, %n
          br i1 %more, label %loop, label %done
        done:
          ret void
        }""")["f"]
    for no_overlap in (False, True):
        plan = prove(report, [0.9], [0.4], 6, no_overlap=no_overlap)
        assert "double" in [entry.type for entry in plan.entries]


@pytest.mark.parametrize(("between", "kept"), [("", 640), ("store double %v, ptr %py;", 1280)])
def test_equal_loads_count_as_one(between, kept):
    report = loop(
        f"{between} %u = load double, ptr %px; %r = fmul double %u, %v; store double %r, ptr %px",
        parameters=MAY_OVERLAP,
    )
    assert size(report) == kept
    prove(report)


def test_a_load_that_no_iteration_changes_is_kept_once():
    body = "%u = load double, ptr %y; %r = fmul double %u, %u; store double %r, ptr %px"
    report = loop(body, after="store double 0.0, ptr %y")
    assert size(report) == 8
    prove(report)


def test_frequency_outweighs_number():
    """Three values outside the loop are cheaper than one inside it."""
    loads = "".join(
        f"%q{k} = getelementptr double, ptr %y, i64 {k}\n %c{k} = load double, ptr %q{k}\n" for k in range(3)
    )
    body = "%s = fadd double %v, %c0; %t = fadd double %s, %c1; %u = fadd double %t, %c2;"
    report = loop(body + "%r = fmul double %u, %u; store double %r, ptr %py", before=loads)
    assert size(report) == 24
    prove(report)


def test_a_value_used_after_its_loop_is_kept_once():
    report = loop(
        "%old = load double, ptr %sum; %new = fadd double %old, %v; store double %new, ptr %sum",
        before="%sum = alloca double\n store double 0.0, ptr %sum",
        after="%all = load double, ptr %sum\n %r = fmul double %all, %all\n store double %r, ptr %y",
    )
    assert size(report) == 8
    prove(report)


@pytest.fixture
def report():
    return loop(
        "%s = call double @llvm.exp.f64(double %v); %r = fmul double %s, %s; store double %r, ptr %px"
    )


def test_forcing(report):
    def names(**options):
        return sorted(entry.name for entry in prove(report, tight=False, **options).entries)

    assert names() == ["%s"]
    assert names(keep="v") == names(recompute=["%s"]) == ["%v"]
    assert names(keep=["%r"]) == ["%r", "%s"]
    assert names(keep_everything=True) == ["%px", "%s", "trips(head)"]
    assert {each.name for each in report.cache_plan().recomputed} == {"%px", "trips(head)"}


def test_equal_options_give_the_same_plan(report):
    assert report.cache_plan(keep=["v", "s"]) is report.cache_plan(keep=("s", "v"))
    assert report.cache_plan() is not report.cache_plan(active=[])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recompute": "v", "keep": "%v"}, "both"),
        ({"recompute": ["v", "s"]}, "cannot recompute .* may overwrite"),
        ({"keep": "a"}, "arguments are always at hand"),
        ({"keep": "%pz"}, "did you mean"),
        ({"active": "z"}, "no argument or global"),
        ({"active": "n"}, "integer"),
        ({"keep": [3]}, "takes names"),
    ],
)
def test_impossible_requests(report, options, message):
    with pytest.raises(InputError, match=message):
        report.cache_plan(**options)
