import pickle
import platform
import signal
from dataclasses import replace

import numpy as np
import pytest

import tripcount
from tripcount import InputError, Kind
from tripcount.verify import Buffer, Ending, Offset, Quantity, Verdict, verify


def counted(body="", parameters="i32 %n", before="", outside="", attributes="", result="i32 0", **options):
    """The report on `for (i = 0; i < n; i++) body`. The body may branch to %next and to %leave."""
    text = f"""
    {outside}
    define i32 @f({parameters}) {attributes} {{
    entry:
      {before}
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%j, %next]
      %more = icmp slt i32 %i, %n
      br i1 %more, label %body, label %done
    body:
      {body if "br " in body else body + " br label %next"}
    next:
      %j = add nsw i32 %i, 1
      br label %loop
    done:
      ret {result}
    }}"""
    return tripcount.analyze(text, **options)["f"]


def leaving_at_seven(action, outside="", **options):
    body = f"%seven = icmp eq i32 %i, 7 br i1 %seven, label %leave, label %next leave: {action}"
    return counted(body, outside=outside, **options)


def numbers(run):
    return {(r.loop, r.edge or r.quantity): (r.predicted, r.observed, r.verdict) for r in run.rows}


def only(verification):
    [run] = verification.runs
    return run


def tamper(owner, name, change, kind=Kind.EXACT):
    count = getattr(owner, name)
    estimate = replace(count.estimate, term=count.estimate.term + change, kind=kind)
    vars(owner)[name] = tripcount.Count(estimate, count.name_of)


SUM = "%at = getelementptr i64, ptr %p, i32 %i  %x = load volatile i64, ptr %at  store i64 9, ptr %at"
TRIANGLE = """
define void @f(i64 %0) {
  br label %4
4:
  %5 = phi i64 [0, %1], [%21, %20]
  %6 = icmp slt i64 %5, %0
  br i1 %6, label %"in ner", label %30
"in ner":
  %10 = phi i64 [0, %4], [%11, %"in ner"]
  %11 = add i64 %10, 1
  %12 = icmp slt i64 %10, %5
  br i1 %12, label %"in ner", label %20
20:
  %21 = add i64 %5, 1
  br label %4
30:
  ret void
}"""


def test_every_count_is_shown_beside_what_was_observed():
    verification = counted().verify(100)
    assert numbers(only(verification)) == {
        ("loop", Quantity.BACKEDGE_TAKEN): (100, 100, Verdict.AGREES),
        ("loop", ("loop", "done")): (100, 100, Verdict.AGREES),
        ("loop", Quantity.TOTAL_TRIPS): (101, 101, Verdict.AGREES),
        ("loop", Quantity.TOTAL_ITERATIONS): (100, 100, Verdict.AGREES),
    }
    assert verification.ok and verification.checked == 4
    assert "predicted 101, observed 101: agrees" in str(verification)
    assert pickle.loads(pickle.dumps(verification)) == verification


@pytest.mark.parametrize("change", [-1, 1])
@pytest.mark.parametrize("quantity", list(Quantity))
def test_a_count_that_is_off_by_one_is_caught(quantity, change):
    report = counted()
    loop = report.loops[0]
    tamper(*((loop.exits[0], "backedge_taken") if quantity is Quantity.EXIT else (loop, quantity)), change)
    verification = report.verify(10)
    [row] = verification.mismatches
    assert not verification.ok
    assert (row.quantity, row.predicted - row.observed, row.at) == (quantity, change, (("n", 10),))


@pytest.mark.parametrize(("change", "verdict"), [(-1, Verdict.MISMATCH), (0, "within"), (1, "within")])
def test_a_bound_may_be_too_large_but_not_too_small(change, verdict):
    report = counted()
    tamper(report.loops[0], "backedge_taken", change, Kind.BOUND)
    assert only(report.verify(10)).rows[0].verdict == verdict


def test_a_normal_run_may_not_take_an_abnormal_exit():
    report = counted()
    report.loops[0].exits[0].abnormal = True
    assert "abnormal exit" in report.verify(3).mismatches[0].note


def test_each_visit_is_checked_at_its_own_index_and_under_the_users_labels():
    run = only(tripcount.analyze(TRIANGLE)["f"].verify(4))
    row = next(row for row in run.rows if row.edge == ("in ner", "20"))
    assert [(s.at, s.predicted, s.observed) for s in row.samples] == [((("k1", k),), k, k) for k in range(4)]
    assert numbers(run)["in ner", Quantity.TOTAL_TRIPS] == (10, 10, Verdict.AGREES)


def test_visits_beyond_the_log_are_still_counted():
    run = only(tripcount.analyze(TRIANGLE)["f"].verify(5100, timeout=100))
    row = next(row for row in run.rows if row.edge == ("in ner", "20"))
    assert (row.visits, row.checked) == (5100, 5000)
    assert numbers(run)["in ner", Quantity.TOTAL_TRIPS] == (13007550, 13007550, Verdict.AGREES)


def test_a_function_that_is_marked_as_having_no_effects_still_runs():
    report = counted(attributes="memory(none) nounwind willreturn", result="i32 %i")
    assert only(report.verify(5)).detail == "returns 5"
    text = "define void @f() memory(none) nounwind willreturn { br label %l l: br i1 0, label %l, label %e "
    run = only(tripcount.analyze(text + "e: ret void }")["f"].verify())
    assert numbers(run)["l", Quantity.TOTAL_TRIPS] == (1, 1, Verdict.AGREES)


def test_inputs_are_generated_within_their_ranges_and_the_same_each_time():
    report = counted(parameters="i32 range(i32 200, 210) %n, double %x, i1 %flag")
    verification = report.verify()
    assert len(verification.runs) > 5 and verification.ok
    assert all(200 <= int(dict(run.arguments)["n"]) < 210 for run in verification.runs)
    assert verification == report.verify()
    assert {dict(run.arguments)["n"] for run in report.verify(at={"%n": 203}).runs} == {"203"}


def test_a_variadic_function_is_run():
    assert verify(counted(parameters="i32 %n, ..."), [3]).runs[0].rows[0].observed == 3


def test_opaque_symbols_come_from_the_run_and_libm_is_there():
    before = (
        "%root = call double @cbrt(double %x)  %up = fadd double %root, 0.5  %n = fptosi double %up to i32"
    )
    report = counted(parameters="double %x", before=before, outside="declare double @cbrt(double)")
    row = only(report.verify(1000.0)).rows[0]
    assert (row.at, row.predicted, row.verdict) == ((("n", 10),), 10, Verdict.AGREES)


def test_only_the_outermost_of_recursive_calls_is_counted():
    report = counted("%r = call i32 @f(i32 %i)")
    assert numbers(only(report.verify(6)))["loop", Quantity.TOTAL_TRIPS] == (7, 7, Verdict.AGREES)


def test_locals_in_allocas_are_followed_as_the_user_wrote_them():
    before = "%slot = alloca i32  store i32 %a, ptr %slot  %n = load i32, ptr %slot"
    verification = counted(parameters="i32 %a", before=before).verify(12)
    assert verification.ok and verification.checked == 4


class TestBuffers:
    def test_the_callers_array_is_not_written(self):
        array = np.arange(8)
        assert counted(SUM, "ptr %p, i32 %n").verify(array, 8).checked == 4
        assert list(array) == list(range(8))

    @pytest.mark.parametrize("buffer", [Buffer(64), bytes(64), bytearray(64), np.zeros(8)])
    def test_running_off_the_end_is_a_crash_and_no_mismatch(self, buffer):
        report = counted(SUM, "ptr %p, i32 %n")
        assert only(report.verify(buffer, 8)).ending is Ending.NORMAL
        verification = report.verify(buffer, 17)
        assert only(verification).ending is Ending.CRASHED and verification.ok
        assert only(verification).detail == signal.strsignal(signal.SIGSEGV).lower()

    def test_a_generated_buffer_fits_the_stated_size_or_the_arguments(self):
        report = counted(SUM, "ptr %p, i32 %n")
        assert only(verify(report, at={"n": 300_000})).ending is Ending.NORMAL
        assert only(verify(report, at={"n": 100}, buffer_size=64)).ending is Ending.CRASHED

    def test_views_keep_their_distance(self):
        before = "%a = ptrtoint ptr %p to i32  %b = ptrtoint ptr %q to i32  %n = sub i32 %b, %a"
        array = np.zeros(10)
        run = only(counted(parameters="ptr %p, ptr %q", before=before).verify(array, array[3:]))
        assert numbers(run)["loop", Quantity.BACKEDGE_TAKEN] == (24, 24, Verdict.AGREES)

    def test_a_tuple_is_a_struct(self):
        before = "%field = getelementptr ptr, ptr %s, i32 1  %p = load ptr, ptr %field  %n = load i32, ptr %p"
        limits = np.array([3, 11], np.int32)
        run = only(counted(parameters="ptr %s", before=before).verify((5, Offset(limits, 4))))
        assert numbers(run)["loop", Quantity.BACKEDGE_TAKEN] == (11, 11, Verdict.AGREES)

    def test_a_condition_on_addresses_is_tested(self):
        text = """
        @limit = global i32 6
        define void @f(ptr %p) {
        entry:
          br label %loop
        loop:
          %i = phi i32 [0, %entry], [%j, %loop]
          %at = getelementptr i32, ptr %p, i32 %i
          store i32 0, ptr %at
          %j = add nsw i32 %i, 1
          %n = load i32, ptr @limit
          %more = icmp slt i32 %j, %n
          br i1 %more, label %loop, label %done
        done:
          ret void
        }"""
        row = only(tripcount.analyze(text)["f"].verify(Buffer(64))).rows[0]
        assert (row.predicted, row.verdict, len(row.at)) == (5, Verdict.AGREES, 3)

    def test_a_declared_variable_is_zero(self):
        report = counted(
            parameters="", before="%n = load i32, ptr @limit_", outside="@limit_ = external global i32"
        )
        assert numbers(only(report.verify()))["loop", Quantity.TOTAL_TRIPS] == (1, 1, Verdict.AGREES)


class TestAbnormalRuns:
    @pytest.mark.parametrize(
        ("outside", "call", "detail"),
        [
            ("declare void @abort()", "@abort()", "calls abort"),
            ("declare void @exit(i32)", "@exit(i32 0)", "calls exit"),
            ("declare void @panic() noreturn", "@panic()", "calls panic"),
            ("declare void @__cxa_throw()", "@__cxa_throw()", "calls __cxa_throw"),
        ],
    )
    def test_the_abnormal_exits_own_count_is_checked(self, outside, call, detail):
        verification = leaving_at_seven(f"call void {call} unreachable", outside).verify(50)
        run = only(verification)
        assert (run.ending, run.detail, verification.ok) == (Ending.ABORTED, detail, True)
        assert numbers(run)["loop", ("body", "leave")] == (7, 7, Verdict.AGREES)
        assert numbers(run)["loop", Quantity.TOTAL_TRIPS] == (51, 8, Verdict.UNCHECKED)

    @pytest.mark.parametrize("options", [{"success": 0}, {"ignore_exits": ["leave"]}])
    def test_an_error_return(self, options):
        report = leaving_at_seven("ret i32 -1", **options)
        assert only(report.verify(5)).ending is Ending.NORMAL
        verification = report.verify(50)
        assert only(verification).ending is Ending.ERROR and verification.ok

    def test_a_hang(self):
        run = only(leaving_at_seven("br label %leave").verify(50, timeout=1))
        assert run.ending is Ending.TIMED_OUT
        assert numbers(run)["loop", ("body", "leave")] == (7, 7, Verdict.AGREES)

    def test_an_undefined_function_matters_only_if_it_is_called(self):
        report = leaving_at_seven("call void @not_anywhere() ret i32 0", "declare void @not_anywhere()")
        assert only(report.verify(5)).ending is Ending.NORMAL
        run = only(report.verify(50))
        assert run.ending is Ending.UNLINKED and "calls not_anywhere, which neither" in run.detail

    def test_what_the_code_prints_is_kept_apart(self, capfd):
        outside = '@s = constant [3 x i8] c"hi\\00"  declare i32 @puts(ptr)'
        assert only(counted("call i32 @puts(ptr @s)", outside=outside).verify(2)).output == "hi\nhi\n"
        assert capfd.readouterr() == ("", "")

    def test_a_run_that_breaks_an_assumption_proves_nothing(self):
        report = counted(assume=["n > 5"])
        assert report.verify(6).checked == 4
        verification = report.verify(-3)
        assert verification.ok and verification.checked == 0


class TestUndefinedBehaviour:
    @pytest.mark.parametrize(
        ("instruction", "good", "bad"),
        [
            ("add nsw i32 %a, 2147483640", 7, 8),
            ("sub nuw i32 5, %a", 5, 6),
            ("mul nsw i32 %a, -1073741824", 2, 3),
            ("shl nuw i32 %a, 30", 3, 4),
            ("shl nsw i32 %a, 30", 1, 2),
            ("lshr i32 8, %a", 31, 32),
            ("ashr exact i32 %a, 1", 4, 5),
            ("sdiv exact i32 %a, 3", -6, 7),
            ("udiv i32 8, %a", 1, 0),
            ("or disjoint i32 %a, 1", 2, 3),
        ],
    )
    def test_a_branch_on_poison_stops_the_run(self, instruction, good, bad):
        report = counted(parameters="i32 %a", before=f"%x = {instruction}  %n = and i32 %x, 7")
        assert only(report.verify(good)).ending is Ending.NORMAL
        verification = report.verify(bad)
        assert only(verification).ending is Ending.UNDEFINED and verification.ok

    def test_poison_that_is_not_used_is_harmless(self):
        before = "%x = add nuw i32 %a, -1  %zero = icmp eq i32 %a, 0  %n = select i1 %zero, i32 %x, i32 %a"
        verification = counted(parameters="i32 %a", before=before).verify(5)
        assert only(verification).ending is Ending.NORMAL and verification.checked == 4

    def test_unreachable_is_not_run_past(self):
        run = only(leaving_at_seven("unreachable").verify(50))
        assert (run.ending, run.detail) == (Ending.UNDEFINED, "undefined behaviour at `unreachable` in leave")

    def test_poison_in_memory_excuses_a_difference(self):
        before = "%s = alloca i32  %x = add nuw i32 %a, -1  store i32 %x, ptr %s  %n = load i32, ptr %s"
        report = counted(parameters="i32 %a", before=before)
        tamper(report.loops[0], "backedge_taken", 1)
        assert not report.verify(0).ok
        assert "may have undefined behaviour" in only(report.verify(5)).rows[0].note


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([None], {}, "takes 2 arguments, not 1"),
        ([4096, 1], {}, "p is a pointer"),
        (["text", 1], {}, "not str"),
        ([None, 1.5], {}, "n must be an integer"),
        ([None, 1 << 32], {}, "does not fit in 32 bits"),
        (None, {"at": {"nn": 1}}, "did you mean 'n'"),
        (None, {"timeout": 0}, "must be positive"),
        (None, {"buffer_size": -1}, "cannot have -1 bytes"),
    ],
)
def test_bad_arguments(arguments, options, message):
    with pytest.raises(InputError, match=message):
        verify(counted(parameters="ptr %p, i32 %n"), arguments, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"outside": 'target triple = "nvptx64-nvidia-cuda"'},
            f"cannot run on this {platform.machine().lower()}",
        ),
        ({"outside": 'target datalayout = "p:32:32"'}, "64-bit pointers"),
        ({"parameters": "i32 %n, <2 x i32> %v"}, "no way to pass v"),
    ],
)
def test_code_that_cannot_run_here(options, message):
    with pytest.raises(InputError, match=message):
        counted(**options).verify()


def test_llvm_giving_up_is_an_error_and_not_our_crash():
    report = counted(parameters="", before="%n = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()")
    with pytest.raises(InputError, match="cannot compile"):
        report.verify()
