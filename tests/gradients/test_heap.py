"""A shadow from the pool must start as zeros, and serve one object at a time."""

import ctypes
import ctypes.util

import llvmlite.binding as llvm
import numpy as np
import pytest

import tripcount
from fuzz.gradients import Native
from tests.cache.helper import in_c, lines

DECLARED = """void *calloc(unsigned long, unsigned long), *realloc(void *, unsigned long);
    void *__rust_alloc_zeroed(long, long), __rust_dealloc(void *, long, long); double s = 0;"""
CASES = {
    "starts as zeros": (
        """for (t = 0; t < n; t++) {
            double *v = __rust_alloc_zeroed(64, 1);
            for (i = 0; i < n; i++) v[i % 8] += x[0];
            for (i = 0; i < n; i++) s += v[i % 8] * v[i % 8];
            __rust_dealloc(v, 64, 1);
        }""",
        [18, 0],
    ),
    "holds only a null": (
        """struct N { struct N *next; double v; } *h, *c; double *w = malloc(8 * n);
        for (i = 0; i < n; i++) w[i] = x[0];
        for (i = 0; i < n; i++) s += w[i] * w[n - 1 - i];
        free(w); h = malloc(sizeof *h); h->next = 0; h->v = x[0];
        for (i = 0; i < n; i++) { c = malloc(sizeof *c); c->next = h; c->v = 0; h = c; }
        for (; h; h = h->next) s += h->v * h->v;""",
        [8, 0],
    ),
    "frees a null from calloc": (
        """double **r = calloc(n, sizeof *r); r[0] = malloc(8); *r[0] = x[0];
        for (i = 0; i < n; i++) { double *o = r[i]; if (o) s += *o * *o; free(o); }""",
        [2, 0],
    ),
    "frees a null where a pointer was": (
        """double *r[8], *o, *u, *v;
        for (i = 0; i < n; i++) { r[i] = malloc(8); *r[i] = x[0]; }
        for (i = 0; i < n; i++) { o = r[i]; s += *o * *o; free(o); }
        __builtin_memset(r, 0, 8 * n); u = malloc(8 * n);
        for (i = 0; i < n; i++) u[i] = x[0];
        for (i = 0; i < n; i++) { o = r[i * i % n]; if (o) s += *o * *o; free(o); }
        v = malloc(8 * n);
        for (i = 0; i < n; i++) v[i] = x[1];
        for (i = 0; i < n; i++) s += u[i] * v[n - 1 - i];""",
        [12, 3],
    ),
}
LEVELS = pytest.mark.parametrize("level", ["-O0", "-O2"])


@pytest.fixture(autouse=True, scope="module")
def rust_allocator():
    """With an alignment of 1, the C library's functions take the same arguments."""
    for name, function in (("__rust_alloc_zeroed", "calloc"), ("__rust_dealloc", "free")):
        llvm.add_symbol(name, ctypes.cast(getattr(ctypes.CDLL(None), function), ctypes.c_void_p).value)


def slopes(statements, level):
    """Return the gradient of the sum `s` at x = (1, 2), for n = 3."""
    made, shadow = Native(in_c(f"{DECLARED} {statements} y[0] = s;", level), ["x", "y"]), np.zeros(2)
    made.call("_grad", [np.array([1.0, 2.0]), np.zeros(1), 3, 0.0], {0: shadow, 1: np.ones(1)})
    return shadow.tolist()


@LEVELS
@pytest.mark.parametrize("name", CASES)
def test_the_gradient_through_the_heap(name, level):
    statements, expected = CASES[name]
    assert slopes(statements, level) == expected


@LEVELS
def test_pointers_that_realloc_moves_are_not_forgotten(level):
    statements = """double w[1] = {x[1]}, **r = malloc(8 * n);
        for (i = 0; i < n; i++) r[i] = w;
        r = realloc(r, 16 * n);
        for (i = 0; i < n; i++) r[n + i] = x;
        for (i = 0; i < 2 * n; i++) s += *r[i] * *r[i];"""
    with pytest.raises(tripcount.InputError, match="realloc"):
        slopes(statements, level)


def test_a_pointer_that_goes_through_a_phi_of_integers():
    text = """declare noalias ptr @calloc(i64, i64)
        define double @f(double %a, i64 %n) {
        entry: %is_empty = icmp eq i64 %n, 0; br i1 %is_empty, label %made, label %allocate
        allocate: %block = call ptr @calloc(i64 %n, i64 8); %address = ptrtoint ptr %block to i64
        br label %made
        made: %bits = phi i64 [ 8, %entry ], [ %address, %allocate ]; %data = inttoptr i64 %bits to ptr
        br i1 %is_empty, label %end, label %use
        use: store double %a, ptr %data; %v = load volatile double, ptr %data
        %square = fmul double %v, %v; br label %end
        end: %r = phi double [ %a, %made ], [ %square, %use ]; ret double %r }"""
    made = Native(tripcount.analyze(lines(text))["f"], ["a"])
    assert made.fault(1.5, 0) is None and made.fault(1.5, 3) is None


def test_the_end_of_an_empty_vector_points_into_nothing():
    text = """define double @f(ptr %x, i64 %n) {
        %is_empty = icmp eq i64 %n, 0; %none = getelementptr inbounds i8, ptr null, i64 %n
        %data = select i1 %is_empty, ptr %none, ptr %x; br i1 %is_empty, label %end, label %use
        use: %v = load double, ptr %data; %square = fmul double %v, %v; ret double %square
        end: ret double 0.0 }"""
    assert Native(tripcount.analyze(lines(text))["f"], ["x"]).fault(np.array([1.5]), 1) is None


def test_memory_from_a_call_of_new_that_may_have_been_replaced():
    llvm.load_library_permanently(ctypes.util.find_library("stdc++") or pytest.skip("needs libstdc++"))
    text = """declare noalias ptr @_Znwm(i64) nobuiltin allocsize(0)
        define double @f(double %a) {
        %w = call noalias ptr @_Znwm(i64 16) allocsize(0); %second = getelementptr double, ptr %w, i64 1
        store double %a, ptr %second; %v = load volatile double, ptr %second
        %square = fmul double %v, %v; ret double %square }"""
    assert Native(tripcount.analyze(lines(text))["f"], ["a"]).fault(1.5) is None
