"""Partitions, selections and searches, as clang compiles them."""

import pytest

import tripcount
from tests.counts.helper import LEVELS, assert_never_wrong, compiled

HOARE = """
void f(signed char *a, signed char lo, signed char hi, signed char p) {
    int i = lo, j = hi;
    while (i <= j) {
        while (i < hi && a[i & 7] < p) i++;
        while (j > lo && a[j & 7] > p) j--;
        if (i SWAPS j) { a[i & 7] = a[j & 7]; i++; j--; }
    }
}"""
QUICKSELECT = """
int f(signed char *a, signed char first, signed char last, signed char k) {
    int lo = first, hi = last;
    while (lo < hi) {
        int i = lo;
        for (int j = lo; j < hi; j++) if (a[j & 7] < a[hi & 7]) i += STEP;
        if (i == k) break;
        if (i < k) lo = i + 1; else hi = i - 1;
    }
    return lo;
}"""


def outer_bound(source, level):
    text = compiled(source, level)
    assert_never_wrong(text, runs=25)
    report = tripcount.analyze(text)["f"]
    count = report.loops[0].backedge_taken
    return None if count.kind == "unknown" else count.evaluate(report.bind(0, 10, 30, 0))


@pytest.mark.parametrize("level", LEVELS[:2])
def test_cursors_that_step_unless_they_have_crossed_meet_halfway(level):
    assert outer_bound(HOARE.replace("SWAPS", "<="), level) in (10, 11)


def test_cursors_that_may_stand_still_on_one_item_have_no_bound():
    assert outer_bound(HOARE.replace("SWAPS", "<"), "-O1") is None


@pytest.mark.parametrize("level", LEVELS[:2])
def test_a_range_that_is_cut_at_a_count_of_its_items_shrinks(level):
    assert outer_bound(QUICKSELECT.replace("STEP", "1"), level) in (19, 20)


def test_a_range_that_may_be_cut_outside_itself_has_no_bound():
    assert outer_bound(QUICKSELECT.replace("STEP", "2"), "-O1") is None


SEARCH = """
int f(unsigned char *p, signed char first, signed char last, unsigned key) {
    int low = first, high = last;
    while (low <= high) {
        int middle = (low + high) >> 1;
        unsigned char *q = p + (middle & 3);
        unsigned item = q[0] << 24 | q[1] << 16 | q[2] << 8 | q[3], wanted = key << 16 | key >> 3;
        if (wanted < item) high = middle - 1; else if (wanted > item) low = middle + STEP; else return 1;
    }
    return 0;
}"""


@pytest.mark.parametrize("level", LEVELS[:2])
@pytest.mark.parametrize(("step", "bounds"), [("1", (4, 5)), ("0", (None,))])
def test_a_search_with_a_long_comparison_halves_if_it_always_moves(step, bounds, level):
    assert outer_bound(SEARCH.replace("STEP", step), level) in bounds


def test_a_shared_cursor_whose_last_iteration_costs_more_than_the_others():
    source = """void f(int m, int n, int big, int skip, const char *restrict p) {
      int j = 0;
      for (int i = 0; i < m; i++) {
        if (!p[i]) continue;
        for (;;) {
          if (skip && j >= n) break;
          int cost = j < n ? 1 : big, k = 0;
          do {} while (++k < cost);
          if (j >= n) break;
          j++;
        }
      }
    }"""
    report = tripcount.analyze(compiled(source, "-O0"))["f"]
    assert report.loops[-1].total_trips.evaluate(report.bind(3, 5, 1000, 0, 0)) >= 3005


MEETING = """
int *f(int *a, signed char n, int p) {
    for (int *first = a, *last = a + n; first != last; first++) {
        while (*first < p) if (++first == last) return first;
        do { if (first == (last -= STEP)) return first; } while (*last >= p);
        *first = *last;
    }
    return a;
}"""


@pytest.mark.parametrize(("step", "expected"), [("1", [5, 5, None]), ("2", [None] * 3)])
def test_pointers_that_run_until_they_are_equal_must_start_in_order(step, expected):
    assert_never_wrong(text := compiled(MEETING.replace("STEP", step), "-O1"), runs=40)
    report = tripcount.analyze(text)["f"]
    count = report.loops[0].total_trips
    assert [count.evaluate(report.bind(0, n, 0)) for n in (9, 10, -3)] == expected
