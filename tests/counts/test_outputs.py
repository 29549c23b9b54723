"""Sizes that a callee writes, or leaves alone."""

import numpy as np
import pytest

import tripcount
from tests.counts.helper import LEVELS, assert_never_wrong, compiled
from tripcount.arith.budget import Breadth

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


@pytest.mark.parametrize(
    ("callee", "caller"),
    [
        ("*size = 7;", "pad(&table[border & 3], 0, border);"),
        ("size[-1] = 7;", "pad(&table[2], 0, border);"),
    ],
)
def test_an_argument_may_point_into_the_global_that_the_caller_reads(callee, caller):
    source = f"""
    static volatile int sink;
    int table[4];
    __attribute__((noinline)) void pad(int *size, int *other, int border) {{
        for (int i = 0; i < border; i++) sink = i;
        {callee}
    }}
    void f(signed char border) {{
        table[1] = 3;
        {caller}
        for (int i = 0; i < table[1]; i++) sink = i;
    }}"""
    text = compiled(source, "-O0")
    assert_never_wrong(text, runs=30)
    assert tripcount.analyze(text)["f"].loops[0].total_iterations.expr != 3


IN_IR = """
declare void @may_throw() memory(none)
declare i32 @personality(...)

define void @callee(ptr %p, ptr %q) noinline personality ptr @personality {{
entry:
  br label %busy
busy:
  %i = phi i8 [0, %entry], [%next, %busy]
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, 3
  br i1 %more, label %busy, label %rest
rest:
  {callee}
  ret void
}}

define void @f(ptr %p, ptr %q, i8 %start) {{
entry:
  {caller}
  br label %loop
loop:
  %i = phi i8 [0, %entry], [%next, %loop]
  %next = add i8 %i, 1
  %more = icmp ult i8 %i, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}}

!0 = !{{i8 0, i8 16}}
!1 = !{{!"root"}}
!2 = !{{!"one type", !1, i64 0}}
!3 = !{{!"another", !1, i64 0}}
!4 = !{{!2, !2, i64 0}}
!5 = !{{!3, !3, i64 0}}
"""


def count_in_ir(callee, caller):
    report = tripcount.analyze(IN_IR.format(callee=callee, caller=caller))["f"]
    count = report.loops[0].backedge_taken
    return count, all(report.named_inputs[name].known_at_entry for name in count.symbol_names)


def test_the_range_of_a_load_says_nothing_of_the_place_before_the_call():
    callee = "%old = load i8, ptr %p\n %new = lshr i8 %old, 4\n store i8 %new, ptr %p"
    count, _ = count_in_ir(callee, "call void @callee(ptr %p, ptr %q)\n %n = load i8, ptr %p, !range !0")
    assert count.evaluate(dict.fromkeys(count.symbol_names, 0x50)) == 5


@pytest.mark.parametrize("added", [0, 1])
def test_nor_does_its_type_if_the_callee_reads_bytes(added):
    callee = f"%old = load i8, ptr %p\n %new = add i8 %old, {added}\n store i8 %new, ptr %p, !tbaa !4"
    caller = """
    store i8 2, ptr %p, !tbaa !4
    store i8 9, ptr %q, !tbaa !5
    call void @callee(ptr %p, ptr null)
    %n = load i8, ptr %p, !tbaa !4"""
    _, is_early = count_in_ir(callee, caller)
    assert not is_early  # it is 9 or 10 if `p` is `q`


def test_a_pointer_with_the_address_of_another_object_does_not_stand_for_it():
    caller = """
    %a = alloca i8
    %b = alloca i8
    store i8 2, ptr %b
    %from = ptrtoint ptr %a to i64
    %to = ptrtoint ptr %b to i64
    %gap = sub i64 %to, %from
    %moved = getelementptr i8, ptr %a, i64 %gap
    call void @callee(ptr %moved, ptr %b)
    %n = load i8, ptr %b"""
    assert count_in_ir("store i8 9, ptr %q", caller)[0].expr == 9


CAUGHT = """
  store i8 9, ptr %p
  invoke void @may_throw() to label %join unwind label %caught
caught:
  %exception = landingpad {ptr, i32} catch ptr null
  store i8 1, ptr %p
  br label %join
join:"""


@pytest.mark.parametrize("callee", [CAUGHT, "%v = call i8 @llvm.vscale.i8()\n store i8 %v, ptr %p"])
def test_a_size_that_is_no_formula_of_the_inputs_is_late(callee):
    _, is_early = count_in_ir(callee, "call void @callee(ptr %p, ptr %q)\n %n = load i8, ptr %p")
    assert not is_early


def test_a_barrier_in_the_callee_hides_what_a_noalias_argument_points_to():
    caller = "store i8 2, ptr %p\n call void @callee(ptr %p, ptr null)\n %n = load i8, ptr %p"
    text = IN_IR.format(callee="fence seq_cst", caller=caller).replace("@f(ptr", "@f(ptr noalias")
    text = text.replace(
        "void @callee(ptr %p, ptr %q)", "void @callee(ptr readonly captures(none) %p, ptr %q)"
    )
    assert tripcount.analyze(text)["f"].loops[0].backedge_taken.symbol_names


def test_a_long_formula_does_not_cost_the_count():
    source = """
    struct state { int a, b, c, d; };
    static volatile int sink;
    __attribute__((noinline)) void mix(struct state *s, int n) {
        for (int i = 0; i < n; i++) sink = i;
        s->a += s->b; s->b += s->c * s->a; s->c ^= s->a * s->b; s->d = 1;
    }
    __attribute__((noinline)) void stir(struct state *s, int n) {
        mix(s, n); mix(s, n); mix(s, n); mix(s, n);
    }
    void f(int n) {
        struct state s;
        s.a = s.b = s.c = n;
        stir(&s, n); stir(&s, n); stir(&s, n); stir(&s, n);
        for (int i = 0; i < s.a; i++) sink = i;
    }"""
    assert tripcount.analyze(compiled(source, "-O0"))["f"].loops[0].total_iterations.kind == "exact"


@pytest.mark.parametrize("first", ["spin(*p);", "for (int i = 0, e = *p; i < e; i++) sink = i;"])
def test_an_argument_is_not_named_after_a_load_on_the_other_branch(first):
    source = f"""
    volatile int sink;
    __attribute__((noinline)) void spoil(int *p) {{ *(volatile int *)p = 6; }}
    __attribute__((noinline)) void spin(int n) {{ for (int i = 0; i < n; i++) sink = i; }}
    void f(int *p, int c) {{ spoil(p); if (c) {{ {first} }} else spin(*p); }}"""
    report = tripcount.analyze(compiled(source, "-O0"))["f"]
    one, other = (
        {report.named_inputs[name].ir_name for name in loop.total_iterations.symbol_names}
        for loop in (*report.loops, *report.callee_loops)
    )
    assert one & other <= {"%c", None}


def test_the_budget_limits_how_often_callees_are_looked_into(monkeypatch):
    source = """
    volatile int sink;
    struct pair { int a, b; };
    __attribute__((noinline)) void set(struct pair *p, int n) { while (n--) sink = n; p->b = 1; }
    void f(int n) { struct pair p; p.a = n; CALLS for (int i = 0; i < p.a; i++) sink = i; }"""
    monkeypatch.setattr(Breadth, "CALLEE_QUERIES", 1)
    text = compiled(source.replace("CALLS", "set(&p, 2);" * 4), "-O0")
    totals = [tripcount.analyze(text, effort=e)["f"].loops[0].total_iterations for e in (1, 10)]
    assert ["n" in total.symbol_names for total in totals] == [False, True]


@pytest.mark.parametrize("level", LEVELS[:2])
def test_a_narrow_load_does_not_name_the_wider_value_that_it_was_cut_from(level):
    source = """
    volatile int sink;
    union word { int whole; signed char low; };
    __attribute__((noinline)) void pack(union word *p, int *out, int n) {
        for (int i = 0; i < n; i++) sink = i;
        int v = p->whole; p->low = v; *out = v;
    }
    void f(union word *restrict p, int m) {
        int n; pack(p, &n, m);
        for (int i = 0, end = p->low; i < end; i++) sink = i;
        for (int i = 0; i < n; i++) sink = i;
    }"""
    report = tripcount.analyze(compiled(source, level))["f"]
    values = report.bind(np.array([300], np.int32), 1)
    assert [loop.total_iterations.evaluate(values) for loop in report.loops] == [44, 300]
    (name,) = report.loops[1].total_iterations.symbol_names
    assert report.named_inputs[name].ir_name is None  # no load of `f` reads all of it


def test_a_header_with_two_ways_in_joins_what_memory_holds():
    source = """
    void f(int *restrict p, int c) {
        int i = 0;
        if (c) { *p = 5; goto again; }
    again:
        if (++i < *p) goto again;
    }"""
    report = tripcount.analyze(compiled(source, "-O0"))["f"]
    total = report.loops[0].total_trips
    assert [total.evaluate(report.bind(np.array([9], np.int32), c)) for c in (0, 1)] == [9, 5]
