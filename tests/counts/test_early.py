"""Totals that are bounded by what is known on entry, where the counts need values that come later."""

import pytest

import tripcount
from tests.counts.helper import LEVELS, assert_never_wrong, compiled

PROGRAM = """
int get(void);
void work(int);
char buffer[40];
void f(signed char first, signed char second) {{ int n = first, m = second; {} }}"""
PREFIX = "int k = 0; while (k < n && get() & 3) k++; for (int i = 0; i < k{}; i++) work(i);"


def analysed(body, level):
    text = compiled(PROGRAM.format(body), level)
    assert_never_wrong(text, runs=15)
    return tripcount.analyze(text)["f"]


def is_early(report, count):
    early = {name for name, found in report.named_inputs.items() if found.known_at_entry}
    return count.kind != "unknown" and early.issuperset(count.symbol_names)


@pytest.mark.parametrize("level", LEVELS[:2])
@pytest.mark.parametrize(
    ("body", "most"),
    [
        (PREFIX.format(""), 20),
        (PREFIX.format(" * 2 + m"), 45),
        ("for (int i = get() & 7; i > 0; i--) work(i);", 7),
        ("int k = get(); if (k <= n) for (int i = 0; i < k; i++) work(i);", 20),
        ("for (unsigned k = get(); k; k >>= 1) work(k);", 32),
        ("for (int k = get(); k < 40; k++) work(buffer[k]);", 40),
        ("int k = get() & 3; for (int r = 0; r < n; r++) for (int i = 0; i < k; i++) work(i);", 60),
        (
            "for (int r = 0; r < 4; r++) { if (get()) n = m; for (int i = 0; i < n; i++) work(i); }",
            80,
        ),
    ],
)
def test_a_late_count_gets_an_early_bound(body, most, level):
    report = analysed(body, level)
    count = report.loops[-1].total_iterations
    assert is_early(report, count) and count.reason, count
    assert most <= count.evaluate(report.bind(20, 5)) <= most + 1


@pytest.mark.parametrize(
    "limit", ["get()", "(unsigned char)get() + (get() >> 4)", "*(volatile unsigned char *)buffer"]
)
def test_the_range_of_a_type_is_no_bound(limit):
    report = analysed(f"int k = {limit}; for (int i = 0; i < k; i++) work(i);", "-O1")
    (loop,) = report.loops
    assert (loop.total_trips.kind, loop.late_trips) == ("exact", None)
    assert not is_early(report, loop.total_trips)


def test_the_exact_total_is_kept():
    report = analysed("for (int i = get() & 7; i > 0; i--) work(i);", "-O0")
    (loop,) = report.loops
    assert (loop.total_trips.text, loop.late_trips.kind) == ("8", "exact")
    assert loop.late_trips.evaluate({"call": 13}) == 6


def test_the_exact_total_is_stored_and_shown():
    module = tripcount.analyze(compiled(PROGRAM.format("for (int i = get() & 7; i; i--) work(i);"), "-O1"))
    stored = tripcount.load_report(module.to_json())
    assert stored["f"].loops[0].late_trips.text == module["f"].loops[0].late_trips.text == "Mod(call, 8)"
    assert "known later" in str(module["f"])


def test_a_late_value_wider_than_64_bits_keeps_its_whole_range():
    body = "for (__int128 v = *(volatile __int128 *)buffer; v > 0; v >>= 1) work(0);"
    (loop,) = tripcount.analyze(compiled(PROGRAM.format(body), "-O1"))["f"].loops
    assert loop.total_iterations.evaluate() == 127
