"""Active memory that is reached under another name, or by code that is not followed."""

import pytest

import tripcount
from tests.cache.helper import lines, looping, size


def report(head, body, before="", after="ret double %s", rest=""):
    return tripcount.analyze(looping(f"double @f({head})", body, before, after) + lines(rest))["f"]


@pytest.mark.parametrize(("kind", "bytes"), [("global", None), ("constant", 0)])
def test_a_global_that_only_a_callee_which_is_not_followed_reads(kind, bytes):
    rest = (
        f"; @g = {kind} double 2.0; define weak double @get() {{ %v = load double, ptr @g; ret double %v }}"
    )
    squared = report("i64 %n", "%v = call double @get(); %term = fmul double %v, %v", rest=rest)
    assert size(squared) == bytes


@pytest.mark.parametrize(
    ("call", "bytes"),
    [
        ("call void @wipe() memory(write)", None),
        ("call void @put(double %a) memory(inaccessiblemem: readwrite)", None),
        ("call void @put(double 1.0) memory(inaccessiblemem: readwrite)", 0),
    ],
)
def test_a_call_whose_attributes_hide_where_a_derivative_goes(call, bytes):
    rest = "; @g = global double 0.0; declare void @wipe(); declare void @put(double)"
    after = f"store double %a, ptr @g; {call}; %r = load double, ptr @g; ret double %r"
    assert size(report("i64 %n, double %a", "", after=after, rest=rest)) == bytes


@pytest.mark.parametrize(("holder", "is_active"), [("@table", True), ("%other", False)])
def test_a_global_that_is_read_through_a_table_of_pointers(holder, is_active):
    rest = "; @A = global [100 x double] zeroinitializer; @table = global ptr @A"
    before = f"%p = load ptr, ptr {holder}; %q = getelementptr i8, ptr @A, i64 0"
    body = """%to = &%q; store double %a, ptr %to; %from = &%p; %v = load double, ptr %from
        store double 0.0, ptr %to; %term = fmul double %v, %v"""
    squared = report("i64 %n, double %a, ptr %other", body, before, rest=rest)
    found, at = squared.cache_plan(active=["a"]).bytes, {"n": 80, "A.address": 4096}
    assert (found.evaluate(at | {"other[0]": 8192}) >= 8 * 80) == is_active
    assert is_active or found.evaluate(at | {"other[0]": 4096}) is None


@pytest.mark.parametrize("buffer", ["%x", "%inner"])
def test_integers_in_a_named_buffer_may_be_floats(buffer):
    before = "%inner = load ptr, ptr %x; %first = load double, ptr %x"
    body = f"""%from = getelementptr i64, ptr {buffer}, i64 %i; %bits = load i64, ptr %from
        %at = getelementptr i32, ptr %places, i64 %i; %j = load i32, ptr %at; store i32 0, ptr %at
        %to = getelementptr i64, ptr %y, i32 %j; store i64 %bits, ptr %to"""
    scatter = report("i64 %n, ptr %x, ptr noalias %y, ptr noalias %places", body, before, "ret double %first")
    assert size(scatter, active=["x"]) >= 4 * 80


@pytest.mark.parametrize(("read", "is_active"), [("@twin", True), ("@B", False)])
def test_a_global_that_is_read_through_an_alias(read, is_active):
    rest = "".join(f"; @{name} = global [100 x double] zeroinitializer" for name in "AB")
    rest += "; @twin = alias [100 x double], ptr @A"
    before = f"%p = getelementptr i8, ptr {read}, i64 0; %q = getelementptr i8, ptr @A, i64 0"
    body = """%to = &%q; store double %a, ptr %to; %from = &%p; %v = load double, ptr %from
        store double 0.0, ptr %to; %term = fmul double %v, %v"""
    assert (size(report("i64 %n, double %a", body, before, rest=rest), active=["a"]) >= 8 * 80) == is_active


@pytest.mark.parametrize(("table", "is_active"), [("%rows", True), ("%others", False)])
def test_two_rows_of_one_table_of_pointers_may_be_the_same(table, is_active):
    before = f"""%first = getelementptr ptr, ptr %rows, i64 %j; %q = load ptr, ptr %first
        %second = getelementptr ptr, ptr {table}, i64 %k; %p = load ptr, ptr %second"""
    body = """%to = &%q; store double %a, ptr %to; %from = &%p; %v = load double, ptr %from
        store double 0.0, ptr %to; %term = fmul double %v, %v"""
    head = "i64 %n, double %a, ptr noalias %rows, ptr noalias %others, i64 %j, i64 %k"
    plan = report(head, body, before).cache_plan(active=["a"])
    assert any(entry.name == "%v" for entry in plan.entries) == is_active


@pytest.mark.parametrize("attribute", ["", "noalias"])
def test_a_buffer_that_is_not_named_must_be_apart_from_the_active_ones(attribute):
    body = """%to = &%x; store double %a, ptr %to; %from = &%y; %v = load double, ptr %from
        store double 0.0, ptr %to; %term = fmul double %v, %v"""
    squared = report(f"i64 %n, double %a, ptr {attribute} %x, ptr %y", body)
    found = squared.cache_plan(active=["a"]).bytes
    assert found.evaluate({"n": 80, "x": 4096, "y": 4096 + 640}) == 0
    assert found.evaluate({"n": 80, "x": 4096, "y": 4096 + 632}) == (0 if attribute else None)
    assert size(squared, active=["a", "y"]) == (0 if attribute else 640)
