"""Objects that hold pointers: copied, filled, and used again for floats."""

import pytest

import tripcount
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
    "a fill": f"""for (t = 0; t < 2; t++) {{
        __builtin_memset(q, 0, 16 * n);
        for (i = 0; i < n; i++) {{ q[i].p = x + t; q[i].w += x[i]; }}
        {SUMMED} }}""",
}
LEVELS = pytest.mark.parametrize("level", ["-O0", "-O1", "-O2"])


def made(statements, level):
    return Native(in_c(f"{DECLARED} {statements} free(r); free(q); y[0] = s;", level), ["x", "y"])


@LEVELS
@pytest.mark.parametrize("name", CASES)
def test_no_address_is_taken_for_an_adjoint(name, level):
    assert made(CASES[name], level).fault(reals(8), reals(8, 1), 7, 0.0) is None


@LEVELS
def test_the_callers_memory_may_not_hold_both_in_the_same_bytes(level):
    with pytest.raises(tripcount.InputError, match="outlasts the call"):
        made(f"void *block = y + 1; {AS_POINTERS} {AS_FLOATS}", level)


@LEVELS
def test_a_pointer_that_was_stored_as_an_integer_is_not_followed_through_a_copy(level):
    statements = f"""for (i = 0; i < n; i++) {{ ((long *)r)[2 * i] = (long)x ^ (long)a; r[i].w = 1; }}
        __builtin_memcpy((char *)q + 8, (char *)r + 8, 16 * n - 8); q[0].p = x; {SUMMED}"""
    with pytest.raises(tripcount.InputError, match="cannot differentiate"):
        made(statements, level)
