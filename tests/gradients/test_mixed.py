"""Objects that hold pointers: copied, filled, and used again for floats."""

import pytest

import tripcount
from fuzz.c import compiler
from fuzz.gradients import Native
from tests.cache.helper import in_c, reals

DECLARED = """static double other[1] = {3}; double s = 0;
    struct R { double *p, w; } *r = malloc(16 * n), *q = malloc(32 * n);"""
AS_POINTERS = """for (i = 0; i < n; i++) ((double **)block)[i] = x[i] > 1 ? x + i : other;
    for (i = 0; i < n; i++) s += *((double **)block)[n - 1 - i] * x[i];"""
AS_FLOATS = """for (i = 0; i < n; i++) ((double *)block)[i] = x[i] * (s + 2);
    for (i = 0; i < n; i++) s += ((double *)block)[n - 1 - i] * x[i];"""
SUMMED = "for (i = 0; i < n; i++) s += *q[i].p * q[i].w;"
CASES = {
    "pointers, then floats": f"void *block = malloc(8 * n); {AS_POINTERS} {AS_FLOATS} free(block);",
    "floats, then pointers": f"void *block = malloc(8 * n); {AS_FLOATS} {AS_POINTERS} free(block);",
    "both by turns on the stack": f"long block[8]; for (t = 0; t < 2; t++) {{ {AS_POINTERS} {AS_FLOATS} }}",
    "rows behind their pointers": """double **m = malloc(8 * n + 8 * n * n);
        for (i = 0; i < n; i++) m[i] = (double *)(m + n) + i * n;
        for (i = 0; i < n; i++) for (t = 0; t < n; t++) m[i][t] = x[i] * sin(x[t]);
        for (i = 0; i < n; i++) for (t = 0; t < n; t++) s += m[i][t] * m[t][i];
        free(m);""",
    "a copy of pointers": """double **u = malloc(8 * n), **v = malloc(16 * n);
        for (i = 0; i < n; i++) u[i] = x + i % 2;
        __builtin_memcpy(v + 1, u, 8 * n); v[0] = other; free(u);
        __builtin_memmove(v + 1, v, 8 * n);
        for (i = 0; i <= n; i++) s += *v[i] * *v[i] * i;""",
    "a copy over adjoints": f"""
        for (i = 0; i < n; i++) {{ r[i].p = x + 1; r[i].w = 3; q[i].p = x; q[i].w = x[i]; }}
        {SUMMED} __builtin_memcpy(q, r, 16 * (n - 1)); {SUMMED}""",
    "a copy with adjoints": f"""
        for (i = 0; i < n; i++) {{ r[i].p = i % 2 ? x + i : other; r[i].w = sin(x[i]); }}
        __builtin_memcpy(q, r, 16 * (n + (long)a)); {SUMMED}""",
    "a null that is stored in two lists": f"""
        struct N {{ struct N *next; double v; }} *u = malloc(16 * n), *v = malloc(16 * n), *c;
        for (t = 0; t < 2 * n; t++) c = (t % 2 ? u : v) + t / 2, c->next = 0, c->v = x[t / 2];
        u[0].next = u + 2;
        for (c = u + (long)a; c; c = c->next) s += c->v * v[n - 1].v;
        free(u); free(v); void *block = malloc(16 * n); {AS_FLOATS}""",
    "a fill": f"""for (t = 0; t < 2; t++) {{
        __builtin_memset(q, 0, 16 * n);
        for (i = 0; i < n; i++) {{ q[i].p = x + t; q[i].w += x[i]; }}
        {SUMMED} }}""",
}
LEVELS = pytest.mark.parametrize("level", ["-O0", "-O1", "-O2 -fno-vectorize"])


def made(statements, level):
    return Native(in_c(f"{DECLARED} {statements} free(r); free(q); y[0] = s;", level), ["x", "y"])


@LEVELS
@pytest.mark.parametrize("name", CASES)
def test_no_address_is_taken_for_an_adjoint(name, level):
    assert made(CASES[name], level).fault(reals(8), reals(8, 1), 7, 0.0) is None


@LEVELS
def test_the_callers_memory_may_not_hold_both_in_the_same_bytes(level):
    with pytest.raises(tripcount.InputError, match="outlast the call"):
        made(f"void *block = y + 1; {AS_POINTERS} {AS_FLOATS}", level)


@LEVELS
def test_a_pointer_that_was_stored_as_an_integer_is_not_followed_through_a_copy(level):
    statements = f"""for (i = 0; i < n; i++) {{ ((long *)r)[2 * i] = (long)x ^ (long)a; r[i].w = 1; }}
        __builtin_memcpy((char *)q + 8, (char *)r + 8, 16 * n - 8); q[0].p = x; {SUMMED}"""
    with pytest.raises(tripcount.InputError, match="cannot differentiate"):
        made(statements, level)


@pytest.mark.parametrize("level", ["-O2", "-O3 -mavx2"])
@pytest.mark.parametrize("moved", ["q[i].p = i % 2 ? x + i : other", "q[i].p = r[i].p"])
def test_pointers_that_a_vectoriser_stores_as_floats_are_followed_or_refused(moved, level):
    statements = f"""for (i = 0; i < n; i++) r[i].p = x[i] > 1 ? x + i : other, r[i].w = sin(x[i]);
        for (i = 0; i < n; i++) {moved}, q[i].w = r[i].w * x[0];
        {SUMMED}"""
    try:
        gradient = made(statements, level)
    except tripcount.InputError as error:
        assert "no known shadow" in str(error)
    else:
        assert gradient.fault(reals(20), reals(20, 1), 19, 0.0) is None


@LEVELS
def test_memory_that_is_never_freed_may_not_hold_two_types_of_struct(level):
    statements = """struct A { double a, b; } *u = malloc(16 * n); struct B { double *p, *q; } *v = (void *)u;
        for (i = 0; i < n; i++) u[i].a = x[i] * x[i], u[i].b = sin(x[i]);
        for (i = 0; i < n; i++) s += u[n - 1 - i].a * u[i].b;
        for (i = 0; i < n; i++) v[i].p = x[i] > 1 ? x + i : other, v[i].q = x;
        for (i = 0; i < n; i++) s += *v[n - 1 - i].p * *v[i].q;"""
    with pytest.raises(tripcount.InputError, match="cannot differentiate"):
        made(statements, level)


@pytest.mark.parametrize("more", ["", "t->w = other;"])
def test_a_callee_that_only_frees_leaves_pointers_as_they_are(more):
    source = f"""void *malloc(unsigned long), free(void *); static double other[1];
        struct T {{ struct T *next; double *w; }};
        __attribute__((noinline)) void drop(struct T *t, long n) {{
            if (t) {{ drop(t->next, n); {more} if (n) free(t); }}
        }}
        double f(double *x, long n) {{
            struct T *head = 0, *t; double s = 1;
            for (long i = 0; i < n; i++) t = malloc(16), t->next = head, t->w = x + i, head = t;
            drop(head, 0);
            for (t = head; t; t = t->next) s *= *t->w;
            drop(head, n); return s;
        }}"""
    if compiler.CLANG is None:
        pytest.skip("needs clang")
    report = tripcount.analyze(compiler.to_ir(source, "-O1 -fno-discard-value-names"))["f"]
    if more:
        with pytest.raises(tripcount.InputError, match="no known shadow"):
            Native(report, ["x"])
    else:
        assert Native(report, ["x"]).fault(reals(5), 5) is None


@pytest.mark.parametrize("level", ["-O1", "-O2"])
def test_a_union_that_is_copied_as_a_float_is_refused(level):
    statements = """struct T { int tag; union { double v, *p; }; } *u = malloc(32 * n), c;
        for (i = 0; i < 2 * n; i++) if ((u[i].tag = x[i] > 1)) u[i].v = x[i] * x[i]; else u[i].p = x + i;
        for (i = 0; i < n; i++) { c = u[i + 2]; if (c.tag) c.v = sin(c.v); u[i] = c; }
        for (i = 0; i < n; i++) s += u[i].tag ? u[i].v : *u[i].p;
        free(u);"""
    with pytest.raises(tripcount.InputError, match="no known shadow"):
        made(statements, level)


@pytest.mark.parametrize("first", ["a0[i]", "given[i]"])
def test_a_union_that_is_copied_twice_or_out_of_a_global_is_refused(first):
    statements = f"""extern struct T {{ int tag; union {{ double v, *p; }}; }} given[];
        struct T *a0 = malloc(16 * n), *b = malloc(16 * n), *u = malloc(16 * n), c;
        for (i = 0; i < n; i++) if ((a0[i].tag = x[i] > 1)) a0[i].v = x[i]; else a0[i].p = x + i;
        for (i = 0; i < n; i++) u[i].tag = 0, u[i].p = x;
        for (i = 0; i < n; i++) {{ c = {first}; if (c.tag) c.v = sin(c.v); b[i] = c; }}
        for (i = 1; i < n; i++) {{ c = b[n - i]; if (c.tag) c.v = sin(c.v); u[i] = c; }}
        for (i = 0; i < n; i++) s += u[i].tag ? u[i].v : *u[i].p;
        free(a0); free(b); free(u);"""
    with pytest.raises(tripcount.InputError, match="no known shadow"):
        made(statements, "-O1")


def test_a_union_that_is_copied_as_bytes_between_two_copies_as_a_float_is_refused():
    statements = """struct T { int tag; union { double v, *p; }; } c;
        struct T *a0 = malloc(16 * n), *b = malloc(16 * n), *d = malloc(16 * n), *u = malloc(16 * n);
        for (i = 0; i < n; i++) if ((a0[i].tag = x[i] > 1)) a0[i].v = x[i]; else a0[i].p = x + i;
        for (i = 0; i < n; i++) u[i].tag = 0, u[i].p = x;
        for (i = 0; i < n; i++) { c = a0[i]; if (c.tag) c.v = sin(c.v); b[i] = c; }
        for (i = 0; i < n; i++) d[i] = b[n - 1 - i];
        for (i = 1; i < n; i++) { c = d[n - i]; if (c.tag) c.v = sin(c.v); u[i] = c; }
        for (i = 0; i < n; i++) s += u[i].tag ? u[i].v : *u[i].p;
        free(a0); free(b); free(d); free(u);"""
    with pytest.raises(tripcount.InputError, match="no known shadow"):
        made(statements, "-O1")


def test_floats_that_are_copied_from_a_plain_array_are_no_pointers():
    statements = """struct N { struct N *next; double a, b; } *head = 0, *c;
        for (i = 0; i < n; i++)
            c = malloc(24), c->next = head, c->a = x[2 * i], c->b = x[2 * i + 1], head = c;
        for (; head; head = c) s += head->a * head->b, c = head->next, free(head);"""
    assert made(statements, "-O2 -fno-strict-aliasing").fault(reals(8), reals(8, 1), 4, 0.0) is None


def test_an_address_that_is_an_offset_from_a_small_number_is_refused():
    statements = """for (i = 0; i < n; i++)
        s += *(x[i] > 1 ? x + i : (double *)((char *)8 + ((long)(x + i + 1) - 8)));"""
    with pytest.raises(tripcount.InputError, match="no known shadow"):
        made(statements, "-O1")
