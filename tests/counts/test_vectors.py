"""Loops over scalable and predicated vectors, which the reference interpreter cannot run."""

import pytest

import tripcount

LENGTH = "zext i32 %got to i64"
GET = "%got = call i32 @llvm.experimental.get.vector.length.i64(i64 {}, i32 4, i1 {})\n %vl = " + LENGTH
SET = "%vl = call i64 @llvm.riscv.vsetvli.i64(i64 {}, i64 {}, i64 {})"
MASK = """%mask = call <vscale x 4 x i1> @llvm.get.active.lane.mask.nxv4i1.i64(i64 %next, i64 %n)
  %more = extractelement <vscale x 4 x i1> %mask, i64 {}"""
DECLARATIONS = """
declare i32 @llvm.experimental.get.vector.length.i64(i64, i32, i1)
declare i64 @llvm.riscv.vsetvli.i64(i64, i64, i64)
declare i64 @llvm.riscv.vsetvlimax.i64(i64, i64)
declare <vscale x 4 x i1> @llvm.get.active.lane.mask.nxv4i1.i64(i64, i64)
declare i64 @llvm.vscale.i64()
"""


def trips(start, body, attributes="vscale_range(2,16)"):
    text = f"""{DECLARATIONS}
define void @f(i64 range(i64 1, 100000) %n) {attributes} {{
entry:
  %vscale = call i64 @llvm.vscale.i64()
  br label %loop
loop:
  %i = phi i64 [ {start}, %entry ], [ %next, %loop ]
  {body}
  br i1 %more, label %loop, label %done
done:
  ret void
}}"""
    return tripcount.analyze(text)["f"].loops[0].total_trips


def strips(request):
    return trips("%n", f"{request}\n %next = sub i64 %i, %vl\n %more = icmp ne i64 %next, 0")


@pytest.mark.parametrize(
    ("request_", "lanes"),
    [
        (GET.format("%i", "true"), 16),
        (GET.format("%i", "false"), 4),
        (SET.format("%i", 2, 0), 8),  # 32-bit items, in one register of 256 bits
        (SET.format("%i", 3, 3), 32),  # 64-bit items, in eight
        (SET.format("%i", 0, 6), 8),  # bytes, in a quarter of one
    ],
)
def test_a_strip_mined_loop_runs_once_for_each_full_or_partial_vector(request_, lanes):
    count = strips(request_)
    assert count.kind == "exact"
    for n in (1, lanes, lanes + 1, 1001):
        assert count.evaluate({"n": n, "vscale": 4}) == -(-n // lanes)


def test_a_loop_that_asks_for_less_than_is_left_has_only_a_bound():
    count = strips("%half = lshr i64 %i, 1\n %some = add i64 %half, 1\n" + SET.format("%some", 2, 0))
    assert (count.kind, count.evaluate({"n": 100, "vscale": 4})) == ("bound", 100)


@pytest.mark.parametrize(("width", "group"), [(3, 5), (2, 4)])
def test_a_vector_type_that_a_machine_may_refuse_grants_nothing(width, group):
    assert strips(SET.format("%i", width, group)).kind == "unknown"


def test_the_greatest_vector_length_is_a_stride():
    body = "%vl = call i64 @llvm.riscv.vsetvlimax.i64(i64 2, i64 1)\n %next = add i64 %i, %vl"
    count = trips(0, f"{body}\n %more = icmp ult i64 %next, %n")
    assert (count.kind, count.evaluate({"n": 100, "vscale": 4})) == ("exact", 7)


@pytest.mark.parametrize(("lane", "expected"), [(0, 7), (3, 6)])
def test_a_lane_of_the_mask_ends_the_loop(lane, expected):
    count = trips(0, "%step = shl i64 %vscale, 2\n %next = add i64 %i, %step\n" + MASK.format(lane))
    assert (count.kind, count.evaluate({"n": 98, "vscale": 4})) == ("exact", expected)


@pytest.mark.parametrize(("attributes", "is_certain"), [("vscale_range(2,16)", True), ("", False)])
def test_vscale_is_a_power_of_two_only_if_its_range_is_given(attributes, is_certain):
    count = trips("%n", "%next = sub i64 %i, %vscale\n %more = icmp ne i64 %next, 0", attributes)
    assert count.evaluate({"n": 96, "vscale": 4}) == 24
    assert (count.condition_text == "True") == is_certain
