"""Sizes that a callee writes, or leaves alone."""

import pytest

import tripcount
from tests.counts.helper import LEVELS, assert_never_wrong, compiled

PROGRAM = """
void work(int);
int *kept;
__attribute__((noinline)) void pad(int *size, int *other, int border) {{
    for (int i = 0; i < border; i++) work(*size);
    {callee}
}}
void f(signed char n, signed char border) {{
    int size = n, spare = 3;
    {caller}
    for (int i = 0; i < size; i++) work(i);
}}"""
CALL = "pad(&size, &spare, border);"
GROW = "*size += 2 * border;"


def total_of(callee, caller, level):
    text = compiled(PROGRAM.format(callee=callee, caller=caller), level)
    assert_never_wrong(text, runs=15)
    report = tripcount.analyze(text)["f"]
    total = report.loops[-1].total_iterations
    is_early = all(report.named_inputs[name].known_at_entry for name in total.symbol_names)
    return total.evaluate(report.bind(10, 4)) if total.kind == "exact" and is_early else None


@pytest.mark.parametrize("level", LEVELS[:2])
@pytest.mark.parametrize(
    ("callee", "caller", "total"),
    [
        (GROW, CALL, 18),
        (GROW, CALL * 2, 26),
        ("*size = border << 1; *other = 1;", CALL, 8),
        ("if (border > 3) *size += 1;", CALL, 11),
        ("if (border > 5) *size += 1;", CALL, 10),
        ("*size += *other;", CALL, 13),
        ("*other = 7; *size = border;", "pad(&size, &size, border);", 4),
    ],
)
def test_a_size_that_the_callee_stores_is_followed(callee, caller, total, level):
    assert total_of(callee, caller, level) == total


@pytest.mark.parametrize(
    ("callee", "caller"),
    [
        ("for (int i = 0; i < border; i++) *size += 1;", CALL),
        ("*other = 7; *size += 1;", "pad(&size, &size, border);"),
        ("*kept = 7; *size += 1;", f"kept = &size; {CALL}"),
        ("*size += 1; kept = size; *kept = 7;", CALL),
        ("*size = 1; *other = 7;", "pad(&size, &size, border);"),
        ("*size += 1; *(char *)size = 7;", CALL),
    ],
)
def test_any_other_write_hides_it(callee, caller):
    assert total_of(callee, caller, "-O0") is None


STRUCT = """
struct grid {{ int pos, size, steps; char *cells; double dt; }} global;
void *malloc(unsigned long);
static volatile int sink;
#define CALLEE __attribute__((noinline)) static void
#define BUSY for (int i = 0; i < n; i++) sink = i;
CALLEE inner(struct grid *g, int n) {{ BUSY g->steps = n + 1; }}
CALLEE init(struct grid *{promise} g, struct grid *{promise} h, int n) {{ BUSY {callee} }}
CALLEE run(struct grid *g) {{ for (int k = 0; k < g->size; k++) sink = k; }}
void f(signed char n, signed char m) {{
    struct grid local = {{0}}, other = {{0}}, *g = &{place};
    g->size = m, other.size = 5;
    {caller}
    run(g);
}}"""


def callee_total(callee, caller="init(g, &other, n);", place="local", promise="", level="-O0"):
    text = compiled(STRUCT.format(callee=callee, caller=caller, place=place, promise=promise), level)
    assert_never_wrong(text, runs=15)
    report = tripcount.analyze(text)["f"]
    total = report.callee_loops[-1].total_iterations
    is_early = all(report.named_inputs[name].known_at_entry for name in total.symbol_names)
    return total.evaluate(report.bind(4, 10)) if total.kind == "exact" and is_early else None


@pytest.mark.parametrize("place", ["local", "global"])
@pytest.mark.parametrize(
    ("callee", "total"),
    [
        ("g->size = 2 * n;", 8),
        ("g->pos = 1; g->steps = 2;", 10),
        ("g->size += h->size;", 15),
        ("inner(g, n);", 10),
        ("inner(g, n); g->size = g->steps;", 5),
        ("if (n < 0) return; g->size = n;", 4),
    ],
)
def test_a_field_is_followed_from_one_callee_to_the_next(callee, total, place):
    assert callee_total(callee, place=place) == total


def test_a_global_that_the_callee_names_is_followed():
    assert callee_total("global.size = n;", "init(0, 0, n);", "global") == 4


def test_a_call_in_a_loop_adds_up():
    assert callee_total("g->size += 2;", "for (int i = 0; i < 3; i++) init(g, 0, n);") == 16


def test_a_fresh_buffer_is_not_the_field():
    fill = "char *c = g->cells = malloc(200); g->size = n; for (int i = 0; i < n; i++) c[i] = 1;"
    assert callee_total(fill, place="global") == 4


@pytest.mark.parametrize("place", ["local", "global"])
@pytest.mark.parametrize("promise", ["", "restrict"])
def test_a_write_through_another_argument_is_not_missed(promise, place):
    """`restrict` is kept here, since the callee reaches the field in one way only."""
    assert callee_total("g->pos = 1; h->size = 3;", "init(g, g, n);", place, promise) in (None, 3)


@pytest.mark.parametrize("promise", ["", "restrict"])
def test_nor_is_a_write_to_the_global_that_the_argument_points_to(promise):
    assert callee_total("g->pos = 1; global.size = 3;", place="global", promise=promise) in (None, 3)


@pytest.mark.parametrize(
    "callee",
    ["for (int i = 0; i < n; i++) g->size += i;", "(&g->pos)[n & 1] = 3;", "((char *)g)[5] = 0;"],
)
def test_a_field_that_no_formula_gives_stays_late(callee):
    assert callee_total(callee) is None


def test_a_copy_that_the_callee_changes_is_not_the_original():
    source = """
    struct big { long size, rest[7]; };
    static volatile int sink;
    __attribute__((noinline)) void spoil(struct big copy, struct big *b, int n) {
        for (int i = 0; i < n; i++) b->rest[1] = i;
        copy.size = 1; b->rest[0] = copy.size;
    }
    void f(signed char n) {
        struct big b = {n}; spoil(b, &b, n);
        for (long i = 0; i < b.size; i++) sink = i;
    }"""
    text = compiled(source, "-O0")
    report = tripcount.analyze(text)["f"]
    assert report.loops[0].total_iterations.evaluate(report.bind(9)) == 9


def test_the_first_value_of_a_carried_place_is_not_named_after_a_load_that_may_not_run():
    source = """
    void fill(int *p) { *(volatile int *)p = 3; }
    void f(int *p, int c, int n, volatile int *restrict o) {
        fill(p);
        if (c) { int m = *p; for (int i = 0; i < m; i++) *o = 1; }
        for (int i = 0; i < n; i++) { ++*p; *o = 2; }
        for (int i = 0, e = *p; i < e; i++) *o = 3;
    }"""
    report = tripcount.analyze(compiled(source, "-O0"))["f"]
    guarded, _, last = (
        {report.named_inputs[name].ir_name for name in loop.backedge_taken.symbol_names}
        for loop in report.loops
    )
    assert guarded.isdisjoint(last - {None})
