"""Kept pointers that are needed both for their own values and for their shadows."""

import numba
import numpy as np
import pytest

import tripcount
from fuzz.gradients import Native
from tests.cache.helper import in_c, lines, looping, prove, reals
from tests.gradients.helper import gradient
from tests.gradients.test_kernels import holds, v
from tripcount.ir.model import TypeKind

RENEWED = """double *u = malloc(8 * n), *w;
    for (i = 0; i < n; i++) u[i] = x[i];
    for (t = 0; t < (long)(4 * a); t++) {
        w = malloc(8 * n);
        for (i = 0; i < n; i++) w[i] = sin(u[i] * u[n - 1 - i]);
        free(u); u = w;
    }
    for (i = 0; i < n; i++) y[i] = u[i];
    free(u);"""


def shadows(plan):
    return [entry.name for entry in plan.entries if entry.kind == "shadow"]


def test_buffers_that_a_vectoriser_has_compared():
    made = Native(in_c(RENEWED, "-O2"), ["x", "y"])
    for n in (1, 2, 7, 20):
        assert made.fault(reals(20), reals(20, 1), n, 0.8) is None


def test_a_pointer_that_is_needed_only_for_its_shadow_has_one_entry():
    assert not shadows(in_c(RENEWED).cache_plan())


def chosen(name, first, before=""):
    """Each iteration reads through the pointer that the one before has chosen."""
    body = f"""%px = &%x; %v = load double, ptr %px; %py = &%y; %c = fcmp ogt double %v, 1.0;
        %then = select i1 %c, ptr {first}, ptr %py; %u = load double, ptr %now; %term = fmul double %u, %u"""
    head = f"double @{name}(ptr noalias %x, ptr noalias %y, i64 %n)"
    text = looping(head, body, before, "ret double %s")
    return text.replace("%more =", "%now = phi ptr [ %x, %entry ], [ %then, %latch ]\n %more =")


def test_a_pointer_into_the_heap_that_is_read_through():
    before = """%h = call ptr @malloc(i64 8); %x0 = load double, ptr %x; %h0 = fmul double %x0, 3.0;
        store double %h0, ptr %h"""
    report = tripcount.analyze(chosen("f", "%h", before) + "declare noalias ptr @malloc(i64)")["f"]
    made = Native(report, ["x", "y"])
    assert shadows(made.plan) == ["shadow(%now)"] and made.plan.bytes.evaluate({"n": 10}) == 2 * 80 + 8
    for n in (0, 1, 12):
        assert made.fault(reals(12), reals(12, 1), n) is None
    prove(report, reals(12), reals(12, 1), 9, tight=False)


@pytest.mark.parametrize("overwrites", ["", "store double %v, ptr %py; store double %v, ptr %px"])
def test_pointers_that_share_a_row_and_not_their_buffers(overwrites):
    """`%then` is always into y, and `%now` is the last `%then`, but at first into x."""
    body = f"""%px = &%x; %py = &%y; %v = load double, ptr %px; %k = fptosi double %s to i64;
        %j = and i64 %k, 7; %far = getelementptr double, ptr %y, i64 %j; %u = load double, ptr %now;
        %w = load double, ptr %then; %term = fmul double %u, %w; {overwrites}"""
    text = looping("double @f(ptr noalias %x, ptr noalias %y, i64 %n)", body, after="ret double %s")
    phis = "%now = phi ptr [%x, %entry], [%then, %latch]; %then = phi ptr [%y, %entry], [%far, %latch]"
    text = text.replace("%more =", lines(f"{phis}; %more ="))
    made = Native(tripcount.analyze(text)["f"], ["x", "y"])
    assert any(entry.shares and entry.type == "ptr" for entry in made.plan.entries)
    assert made.fault(reals(12), reals(12, 1), 12) is None


@pytest.mark.usefixtures("summaries")
@pytest.mark.parametrize("active", [["x", "y"], ["y"]])
def test_a_pointer_in_a_callee(active):
    caller = """define double @f(ptr noalias %x, ptr noalias %y, i64 %n) {
        %r = call double @g(ptr %x, ptr %y, i64 %n); ret double %r }"""
    made = Native(tripcount.analyze(chosen("g", "%px") + lines(caller))["f"], active)
    assert [shadows(each) for each in made.plan.callees] == [["shadow(%now)"]]
    assert made.fault(reals(12), reals(12, 1), 12) is None


def test_an_iterator_whose_pointer_is_null_at_its_end():
    @numba.njit
    def kernel(x, n):
        s = 1.0
        for _ in range(n):
            for item in np.nditer(x):
                s += np.sin(item) * s
            x = np.cos(x)
        return s

    holds(kernel, v(4), 3)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "pointer", ["(double *)__builtin_align_up(x, 8) + i", "(double *)__builtin_align_down(x + i + 1, 16)"]
)
def test_the_shadow_of_an_aligned_pointer_moves_as_far_as_it_does(pointer, level):
    made = Native(
        in_c(f"for (i = 0; i < n; i++) {{ double *p = {pointer}; y[i] = *p * *p; }}", level), ["x", "y"]
    )
    assert made.fault(reals(12), reals(12, 1), 9, 0.8) is None


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_blocks_from_posix_memalign_have_shadows(level):
    body = """int posix_memalign(void **, unsigned long, unsigned long); struct { double *a, *b; } s;
        for (t = 0; t < 2; t++) {
            if (posix_memalign((void **)&s.a, 64, 8 * n) || posix_memalign((void **)&s.b, 64, 8 * n)) return;
            for (i = 0; i < n; i++) s.a[i] = x[i] * x[i], s.b[i] = x[i];
            for (i = 0; i < n; i++) x[i] = s.a[i] * s.b[n - 1 - i];
            free(s.a), free(s.b);
        }"""
    # The sum of the outputs is u**5 * v**4 + u**4 * v**5.
    assert gradient(Native(in_c(body, level), ["x"]), [1.0, 2.0], [0.0], 2, 0.0).tolist() == [208, 112]


@pytest.mark.parametrize("level", ["-O0", "-O2 -fno-vectorize -fno-unroll-loops"])
@pytest.mark.parametrize("base", ["x", "h", "(i & 1 ? x : h)"])
def test_a_freed_table_of_rows_is_made_again_with_its_shadows(base, level):
    body = f"""double **r = malloc(8 * n), *h = malloc(96);
        for (i = 0; i < 12; i++) h[i] = sin(x[i]);
        for (i = 0; i < n; i++) r[i] = {base} + n - 1 - i;
        for (i = 0; i < n; i++) y[i] = sin(r[i][0]) * r[i][1];
        free(r), free(h);"""
    made = Native(in_c(body, level), ["x", "y"])
    assert any(each.type.kind is TypeKind.POINTER for each in made.plan.plan.replicas)
    assert made.fault(reals(12), reals(12, 1), 9, 0.8) is None
