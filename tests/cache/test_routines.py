"""Calls of the BLAS keep what their reverse reads, and only if it is lost."""

import pytest

import tripcount
from tests.cache.helper import loop, prove, reals, size
from tests.counts.helper import compiled

DECLARED = """
declare double @cblas_ddot(i32, ptr, i32, ptr, i32)
declare void @cblas_dscal(i32, double, ptr, i32)
declare void @cblas_daxpy(i32, double, ptr, i32, ptr, i32)
declare void @cblas_dcopy(i32, ptr, i32, ptr, i32)
declare void @cblas_dgemv(i32, i32, i32, i32, double, ptr, i32, ptr, i32, double, ptr, i32)
declare void @cblas_dtrsv(i32, i32, i32, i32, i32, ptr, i32, ptr, i32)
declare void @cblas_dsyrk(i32, i32, i32, i32, i32, double, ptr, i32, double, ptr, i32)
declare void @cblas_zdotc_sub(i32, ptr, i32, ptr, i32, ptr)
declare void @dscal_(ptr, ptr, ptr, ptr)
declare i32 @cblas_idamax(i32, ptr, i32)
"""
STEPS = 3


def calling(body, **parts):
    return loop(body, rest=DECLARED, **parts)


def kept(report, **options):
    plan = prove(report, reals(12), reals(12, 1), STEPS, 0.8, **options)
    return sorted(entry.name for entry in plan.entries), plan.bytes.evaluate({"n": STEPS})


def gemv(layout=101, trans=111, alpha="0.5"):
    sizes = f"i32 {layout}, i32 {trans}, i32 2, i32 3, double {alpha}"
    return f"call void @cblas_dgemv({sizes}, ptr %w, i32 3, ptr %x, i32 1, double 0.25, ptr %y, i32 -1)"


def test_a_linear_routine_keeps_nothing():
    body = "call void @cblas_daxpy(i32 4, double 2.0, ptr %x, i32 2, ptr %y, i32 1)"
    assert kept(calling(f"{body}; call void @cblas_dcopy(i32 3, ptr %y, i32 1, ptr %x, i32 1)")) == ([], 0)


def test_an_array_is_kept_only_for_the_derivative_that_reads_it():
    report = calling("call void @cblas_dscal(i32 4, double %a, ptr %x, i32 3)")
    assert kept(report) == (["cblas_dscal(x)"], 8 * 4 * STEPS)
    assert size(report, active=["x"]) == 0


def test_an_array_that_stays_intact_is_read_again():
    dot = "%d = call double @cblas_ddot(i32 4, ptr %x, i32 1, ptr %x, i32 2)"
    assert kept(calling(f"{dot}; store double %d, ptr %py")) == ([], 0)
    assert kept(calling(f"{dot}; store double %d, ptr %px"))[1] == 2 * 8 * 4 * STEPS


def test_a_size_that_changes_is_summed():
    report = calling("%m = trunc nsw i64 %i to i32; call void @cblas_dscal(i32 %m, double %a, ptr %x, i32 1)")
    assert kept(report)[1] == 8 * (0 + 1 + 2)


@pytest.mark.parametrize(("layout", "trans"), [(101, 111), (102, 112)])
def test_a_matrix_that_a_loop_leaves_alone_is_kept_once(layout, trans):
    before = "%w = alloca [9 x double]\ncall void @cblas_dcopy(i32 9, ptr %y, i32 1, ptr %w, i32 1)"
    feedback = "%u = load double, ptr %y; store double %u, ptr %x"
    report = calling(f"{gemv(layout, trans)}; {feedback}", before=before)
    vector = 3 if trans == 111 else 2
    assert kept(report, tight=False)[1] == 8 * (1 + 6 + vector * STEPS)  # the address, the matrix, and each x
    changed = calling(f"{gemv(layout, trans)}; {feedback}; store double %u, ptr %w", before=before)
    assert kept(changed, tight=False)[1] == 8 * (1 + (6 + vector) * STEPS)


@pytest.mark.parametrize(("trans", "items"), [(111, 3), (112, 2), (113, 2), (114, 3)])
def test_a_flag_that_only_conjugates_does_not_transpose(trans, items):
    report = calling(
        f"{gemv(101, trans)}; store double %a, ptr %x", before="%w = getelementptr i8, ptr %y, i64 40"
    )
    (copy,) = [entry for entry in report.cache_plan().entries if entry.name == "cblas_dgemv(x)"]
    assert copy.slots.evaluate({"n": 1}) == items


@pytest.mark.parametrize(("type", "items"), [("i64", 2**32 + 4), ("i32", 4)])
def test_a_library_may_have_wide_integers_under_the_usual_names(type, items):
    before = f"%m = alloca {type}\n%one = alloca {type}\nstore {type} 1, ptr %one"
    body = f"store {type} {items}, ptr %m; call void @dscal_(ptr %m, ptr %px, ptr %y, ptr %one)"
    assert size(calling(body, before=before), 1) == 8 * items


def test_a_solver_reads_its_solution():
    body = "call void @cblas_dtrsv(i32 102, i32 122, i32 111, i32 131, i32 3, ptr %y, i32 4, ptr %x, i32 1)"
    assert kept(calling(body)) == (["cblas_dtrsv(new x)"], 8 * 3 * STEPS)
    assert kept(calling("", after=body)) == ([], 0)


def test_the_triangle_that_is_not_written_keeps_its_derivative():
    head = "i32 101, i32 121, i32 112, i32 3, i32 2, double %a"
    assert kept(calling(f"call void @cblas_dsyrk({head}, ptr %x, i32 3, double 0.5, ptr %y, i32 4)")) == (
        [],
        0,
    )


def test_a_complex_result_that_is_stored():
    body = "call void @cblas_zdotc_sub(i32 2, ptr %x, i32 1, ptr %x, i32 2, ptr %py)"
    assert kept(calling(body, after="store double 0.0, ptr %x"))[1] == 2 * 8 * 4


def test_fortran_passes_everything_by_address():
    before = "%m = alloca i32\n%s = alloca double\n%one = alloca i32\nstore i32 1, ptr %one"
    body = "store i32 4, ptr %m; store double %v, ptr %s; call void @dscal_(ptr %m, ptr %s, ptr %y, ptr %one)"
    names, _ = kept(calling(body, before=before))
    assert names == ["%s", "dscal_(alpha)", "dscal_(x)"]


def test_an_index_has_no_derivative():
    body = "%k = call i32 @cblas_idamax(i32 4, ptr %x, i32 1); %p = getelementptr double, ptr %x, i32 %k"
    names, _ = kept(calling(f"{body}; %u = load double, ptr %p; store double %u, ptr %py"))
    assert names == ["%k"]


def test_the_overlap_of_arrays_is_tested_by_their_extents():
    dot = "%d = call double @cblas_ddot(i32 4, ptr %x, i32 1, ptr %x, i32 2); store double %d, ptr %py"
    report = calling(dot, parameters="ptr %x, ptr %y, i64 %n, double %a")
    found = report.cache_plan(no_overlap=True).bytes
    assert [found.evaluate(report.bind(800, y, 1, None)) for y in (856, 848)] == [0, None]
    assert size(report) > 0


def test_a_program_may_define_a_routine_of_its_own():
    text = """
    define void @dscal_(ptr %n, ptr %s, ptr %x, ptr %inc) {
      ret void
    }
    define void @f(ptr %n, ptr %s, ptr %x) {
      call void @dscal_(ptr %n, ptr %s, ptr %x, ptr %n)
      ret void
    }"""
    assert tripcount.analyze(text)["f"].cache_plan().bytes.evaluate({}) == 0


@pytest.mark.parametrize(("field", "is_sized"), [("int", True), ("char", False)])
def test_a_routine_leaves_alone_a_length_whose_type_says_that_it_is_no_float(field, is_sized):
    source = f"""void cblas_dscal(int, double, double *, int); struct s {{ {field} n; }};
    void f(struct s *s, double *x, int steps) {{ while (steps-- > 0) cblas_dscal(s->n, x[0], x, 1); }}"""
    size = tripcount.analyze(compiled(source, "-O2"))["f"].cache_plan(["x"]).bytes
    assert (size.kind == "exact") == is_sized
    assert not is_sized or 8 * 50 <= size.evaluate({"s[0]": 10, "steps": 5, "s": 64, "x": 640}) <= 8 * 57
