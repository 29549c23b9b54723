"""A pointer that changes out of sight would keep its old shadow, so it is either followed or refused."""

import numpy as np
import pytest

import tripcount
from fuzz.c import compiler
from fuzz.gradients import Native
from tests.cache.helper import in_c
from tests.gradients.test_heap import LEVELS, slopes

TABLE = """union U { double *p; unsigned long u; } *r = malloc(8 * n); double w[2] = {x[0], x[1]};
    for (i = 0; i < n; i++) r[i].p = i ? x : w;"""
USE = "for (i = 0; i < n; i++) s += (i + 1) * *r[i].p * *r[i].p;"
HIDDEN = {
    "a shuffle of integers": """typedef long V __attribute__((vector_size(16), aligned(8), may_alias));
        for (i = 0; i + 1 < n; i++) { V *v = (V *)(r + i); *v = __builtin_shufflevector(*v, *v, 1, 0); }""",
    "a swap of bytes": """char *b = (char *)r, *e = b + 8 * n - 8;
        for (i = 0; i < 8 * (n - 2); i++) { char c = b[i]; b[i] = e[i]; e[i] = c; }""",
    "a sum in a union": "for (i = 0; i < n; i++) r[i].u += 8 * (i & 1);",
    "a sum in a struct in a union": """union W { struct { double *p; } view; struct { long bits; } raw; };
        for (i = 0; i < n; i++) ((union W *)r)[i].raw.bits += 8 * (i & 1);""",
    "a copy through pointers into the middle": """struct B { long bits; } **q = malloc(8 * n);
        for (i = 0; i < n; i++) q[i] = (struct B *)(r + i) - 1;
        for (i = 0; i < n; i++) ((union U *)(q[i] + 1))->u = ((union U *)(q[n - 1 - i] + 1))->u;""",
    "a table that is aligned as an integer": """union U *q = (union U *)(((unsigned long)r + 7) & -8ul);
        for (i = 1; i < n; i++) q[i].p = w + 1;""",
}


@LEVELS
@pytest.mark.parametrize("change", HIDDEN)
def test_a_pointer_that_is_changed_out_of_sight_is_refused(change, level):
    with pytest.raises(tripcount.InputError, match="no known shadow"):
        slopes(f"{TABLE} {HIDDEN[change]} {USE}", level)


@LEVELS
def test_a_pointer_that_is_changed_through_a_copied_view_is_followed(level):
    change = """struct V { union U *rows; long size; } *v = malloc(32 * n);
        for (i = 0; i < n; i++) v[i].rows = r, v[i].size = n;
        __builtin_memcpy(v + n, v, 16 * n);
        for (i = 1; i < n; i++) v[n + i].rows[i].p = w + 1;"""
    assert slopes(f"{TABLE} {change} {USE}", level) == [2, 20]


@LEVELS
def test_integers_that_change_beside_pointers_do_not_hide_them(level):
    statements = """struct R { double *p; long uses; char seen, was; } *r = malloc(n * sizeof *r);
        for (i = 0; i < n; i++) r[i].p = x + i % 2, r[i].uses = i, r[i].seen = 1;
        for (i = 0; i < n; i++) r[i].uses += r[n - 1 - i].uses, r[i].was = r[n - 1 - i].seen;
        for (i = 0; i < n; i++) s += r[i].uses * r[i].was * *r[i].p;"""
    assert slopes(statements, level) == [6, 2]


@LEVELS
def test_a_global_that_is_written_through_a_global_pointer(level):
    statements = """static double g[4], *volatile cur = g;
        for (i = 0; i < n; i++) cur[i] = x[i % 2] * x[i % 2];
        for (i = 0; i < n; i++) s += g[i];"""
    with pytest.raises(tripcount.InputError, match=r"cur may point to .*g"):
        slopes(statements, level)


@LEVELS
def test_a_global_pointer_cannot_write_to_a_constant(level):
    statements = """static double g[4], *volatile log = g; static const double w[] = {1, 2, 4};
        for (i = 0; i < n; i++) log[i] = s += w[i] * x[i % 2];"""
    assert slopes(statements, level) == [5, 2]


@LEVELS
def test_a_pointer_that_is_stored_into_an_argument_by_way_of_a_ring(level):
    body = """struct N { struct N *next; double *p, sum; } *h = (struct N *)y, *c = h;
        for (i = 0; i < n; i++) c = c->next;
        c->p = x;
        for (i = 0; i < n; i++) h->sum += h->p[i] * h->p[i];"""
    made = Native(in_c(body, level, restrict=""), ["x", "y"])
    node, node_shadow, shadow = np.zeros(3), np.array([0.0, 0.0, 1.0]), np.zeros(2)
    for each in (node, node_shadow):
        each.view(np.uint64)[0] = each.ctypes.data
    made.call("_grad", [np.array([1.0, 2.0]), node, 2, 0.0], {0: shadow, 1: node_shadow})
    assert shadow.tolist() == [2, 4]


@LEVELS
@pytest.mark.skipif(compiler.CLANG is None, reason="needs clang")
def test_a_pointer_that_an_output_is_given_is_not_one_of_an_inactive_argument(level):
    source = """struct In { double *weights; long *order; }; struct Out { double *data; };
        void f(struct In *in, struct Out *out, double *x, long n) {
            out->data = x;
            for (long i = 0; i < n; i++) out->data[i] *= in->weights[in->order[i]];
        }"""
    report = tripcount.analyze(compiler.to_ir(source, f"{level} -fno-discard-value-names"))["f"]
    weights, order, shadow = np.array([3.0, 5.0]), np.array([1, 0]), np.ones(2)
    arguments = [np.array([weights.ctypes.data, order.ctypes.data]), np.zeros(1), np.ones(2), 2]
    Native(report, ["out", "x"]).call("_grad", arguments, {1: np.zeros(1), 2: shadow})
    assert shadow.tolist() == [5, 3]
