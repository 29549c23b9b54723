"""Functions as Julia's `@code_llvm` prints them."""

import itertools

import pytest

import tripcount
from tests.cli.helper import run

PASTE = """
; Function Signature: wave(Float64, Int64)
define double @julia_wave_901(double %"x::Float64", i64 signext %"n::Int64") #0 !dbg !4 {
top:
  %empty = icmp slt i64 %"n::Int64", 1, !dbg !7
  br i1 %empty, label %L20, label %L9

L9:                                               ; preds = %L9, %top
  %i = phi i64 [ %next, %L9 ], [ 1, %top ]
  %y = phi double [ %z, %L9 ], [ %"x::Float64", %top ]
    #dbg_value(double %y, !8, !DIExpression(), !9)
  %z = call double @j_cos_904(double %y) #3
  %last = icmp eq i64 %i, %"n::Int64"
  %next = add nuw i64 %i, 1
  br i1 %last, label %L20, label %L9, !llvm.loop !12

L20:
  %result = phi double [ %"x::Float64", %top ], [ %z, %L9 ]
  ret double %result
}
"""


def report(text=PASTE, **options):
    (found,) = tripcount.analyze(text, **options).values()
    return found


@pytest.mark.parametrize("around", ["{}", "julia> @code_llvm wave(1.0, 3)\n{}\njulia> wave(1.0, 3)\n0.65\n"])
def test_a_paste_is_counted_in_plain_names(around):
    found = report(around.replace("{}", PASTE))
    assert found.loop("L9").total_trips.text == "Max(0, n)"
    assert found.named_inputs["n"].ir_name == '%"n::Int64"'


def test_a_paste_does_not_excuse_the_next_module():
    report()
    with pytest.raises(tripcount.InputError, match="undefined"):
        report("define void @f() {\n  call void @missing()\n  ret void\n}\n")


def test_a_fault_in_a_paste_keeps_its_line():
    with pytest.raises(tripcount.InputError) as caught:
        report(PASTE.replace("add nuw", "plus"))
    assert caught.value.line == 14


def test_the_spelling_with_a_type_still_works(tmp_path):
    assert report().loop("L9").total_trips.evaluate({"n::Int64": 7}) == 7
    assert report(assume=['"n::Int64" > 0']).loop("L9").total_trips.text == "n"
    (path := tmp_path / "wave.ll").write_text(PASTE)
    for name in ("n", "n::Int64"):
        assert "731" in run("analyze", path, "--at", f"{name}=731").stdout


def test_other_languages_keep_their_names():
    text = PASTE.replace("julia_wave_901", "wave").replace(" #0 !dbg !4", "").replace(" #3", "")
    lines = [line.partition(", !")[0] for line in text.splitlines() if "#dbg" not in line]
    assert "n::Int64" in report("\n".join([*lines, "declare double @j_cos_904(double)"])).named_inputs


@pytest.mark.parametrize(
    ("call", "is_known"),
    [
        ("@j_cos_904(double %y)", True),
        ("@j_cos_904(ptr nonnull swiftself undef, double %y)", True),
        ('@"j_^_904"(double %y, double 2.5)', True),
        ("@j_log_904(double %y, double 2.5)", False),
        ("@j_cosine_law_904(double %y)", False),
        ("@j_cos_904(ptr undef, double %y)", False),
    ],
)
def test_only_elementary_functions_have_a_derivative(call, is_known):
    size = report(PASTE.replace("@j_cos_904(double %y)", call)).cache_plan().bytes
    assert (size.kind != "unknown") == is_known
    assert not is_known or 8 * 99 <= size.evaluate({"n": 100}) <= 8 * 101


STEPPED = """
define void @julia_hop_77(i64 signext %a, i64 signext %s, i64 signext %b) #0 {
top:
  %last = call i64 @j_steprange_last_78(i64 signext %a, i64 signext %s, i64 signext %b)
  %differ = icmp ne i64 %last, %a
  %rises = icmp sgt i64 %s, 0
  %ahead = icmp sgt i64 %last, %a
  %against = xor i1 %rises, %ahead
  %empty = and i1 %differ, %against
  br i1 %empty, label %done, label %body
body:
  %i = phi i64 [ %a, %top ], [ %next, %body ]
  %next = add i64 %i, %s
  %ends = icmp eq i64 %i, %last
  br i1 %ends, label %done, label %body
done:
  ret void
}
"""


def by_steps_of(step):
    return STEPPED.replace("i64 signext %s, ", "", 1).replace("%s", str(step))


@pytest.mark.parametrize("step", [-3, -1, 1, 2, 5])
def test_a_range_with_a_constant_step_is_counted_on_entry(step):
    count = report(by_steps_of(step)).loop("body").total_trips
    for a, b in itertools.product((-7, 0, 1, 8), (-9, 0, 1, 8, 11)):
        assert count.evaluate({"a": a, "b": b}) == len(range(a, b + (1 if step > 0 else -1), step))


def test_a_range_of_unsigned_numbers_is_not_taken_for_one_of_signed():
    count = report(by_steps_of(2).replace("signext %a", "zeroext %a")).loop("body").total_trips
    assert "last" in count.symbol_names
