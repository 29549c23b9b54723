"""Loops in which one value decides all that follows, so that it cannot repeat before they end."""

import pytest

import tripcount
from tests.counts.helper import LEVELS, assert_never_wrong, compiled

LINKS = """
void abort(void);
unsigned char next[9] = {1, 2, 3, 4, 5, 6, 7, 8, 0};
const signed char keys[5] = {7, 1, 4, 2, 9}, after[5] = {3, -1, 1, 4, 2};
"""
HEAD = "int f(unsigned char *restrict p, unsigned char a, unsigned char m)"

# With a = 3 and m = 7, the bound is at most this.
BOUNDED = {
    "a cycle of a permutation": ("for (int j = next[a % 9]; j != a % 9; j = next[j]) n++;", 9),
    "a chain in a pool": ("for (int j = a % 5; j >= 0; j = after[j], n++) if (keys[j] == m) break;", 5),
    "checked links": ("for (unsigned j = a;; j = p[j], n++) { if (j >= m) abort(); if (!p[j]) break; }", 8),
    "the order of a residue": ("for (unsigned x = a % (m + 2u); x > 1; x = x * a % (m + 2u)) n++;", 9),
    "a probe": ("for (unsigned h = a & m; p[h] > 9; h = (h + a) & m) n++;", 8),
    "bits that are packed": ("int x = a; do { x += 3; if (x > 7) x -= 8; n++; } while (x > 0);", 9),
}
UNBOUNDED = {
    "written links": "for (int j = a % 9; j; n++) { int k = next[j]; next[j] = p[n & 7] % 9; j = k; }",
    "a test of the index": "for (int j = a % 9; j != p[n & 7] % 9; j = next[j]) n++;",
    "a step by the index": "for (int j = a % 9; j; j = next[(j + n) % 9]) n++;",
    "two values": "for (int j = a % 9, k = 1, t; j; t = next[(j + k) % 9], j = k, k = t) n++;",
    "a second exit on data": "for (int j = a % 9; j != m; j = next[j]) if (!p[n++ & 7]) break;",
    "only a type's range": "for (unsigned x = a + 1; x != 1; x = x & 1 ? 3 * x + 1 : x / 2) n++;",
    "volatile links": "for (int j = a % 9; j; j = ((volatile unsigned char *)next)[j]) n++;",
}


def analysed(body, level):
    text = compiled(f"{LINKS} {HEAD} {{ int n = 0; {body} return n; }}", level)
    assert_never_wrong(text, runs=40)
    return tripcount.analyze(text)["f"]


@pytest.mark.parametrize("level", LEVELS[:2])
@pytest.mark.parametrize("name", BOUNDED)
def test_the_bound_is_the_number_of_values(name, level):
    body, most = BOUNDED[name]
    report = analysed(body, level)
    count = report.loops[0].backedge_taken
    assert count.kind == "bound" and count.evaluate(report.bind(0, 3, 7)) <= most
    assert "cannot repeat" in str(report.loops[0].explain())


@pytest.mark.parametrize("level", LEVELS[:2])
@pytest.mark.parametrize("name", UNBOUNDED)
def test_a_value_that_does_not_decide_everything_may_repeat(name, level):
    assert analysed(UNBOUNDED[name], level).loops[0].backedge_taken.kind == "unknown"


def test_an_abort_on_other_data_may_come_after_any_number_of_laps():
    (loop,) = analysed("for (int j = a % 9; j != m; j = next[j]) if (!p[n++ & 7]) abort();", "-O1").loops
    assert {e.abnormal: e.backedge_taken.kind for e in loop.exits} == {
        False: "bound",
        True: "unknown",
    }


def test_a_store_may_end_the_loop_after_any_number_of_laps():
    source = "void f(unsigned *out, unsigned *m) { for (unsigned x = 3; x != 1; x = x * x % *m) *out++ = 2; }"
    assert tripcount.analyze(compiled(source, "-O1"))["f"].loops[0].backedge_taken.kind == "unknown"
