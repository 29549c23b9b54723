"""Sizes that a function keeps in tables of its own."""

import numpy as np
import pytest

import tripcount
from tests.counts.helper import compiled

SOURCE = """
void *malloc(unsigned long), *calloc(unsigned long, unsigned long), *realloc(void *, unsigned long);
void *memset(void *, int, unsigned long); void free(void *); void fill(int *); int any(void);
struct matrix { char owner; int rows, columns; };
void f(double *restrict x, struct matrix *restrict given, int *restrict parent, int m, int n) {
  if (m < 1) return;
  TABLE
  for (int i = 0; i < m; i++) for (int k = 0; k < SIZE; k++) x[k] *= x[k];
}"""
INTS = "int *t = malloc(4ul * m);"
MATRICES = "struct matrix *t = malloc(12ul * m);"
EACH = "for (int i = 0; i < m; i++)"

# With m = 3, n = 8, given rows of 5, 7 and 5, and parents -1, 0, 1: the true total, and the bound.
BOUNDED = {
    "computed": (f"{INTS} {EACH} t[i] = n - i;", "t[i]", 21, 24),
    "on the stack": (f"int t[m]; {EACH} t[i] = n - i;", "t[m - 1 - i]", 21, 24),
    "cleared first": (f"{INTS} memset(t, 0, 4ul * m); t[parent[1]] = n;", "t[i]", 8, 24),
    "zeroed": ("int *t = calloc(m, 4); t[parent[1]] = n;", "t[i]", 8, 24),
    "copied from items": (f"{INTS} {EACH} t[m - 1 - i] = given[i].rows;", "t[i]", 17, 21),
    "loaded in each of two branches": (
        f"{INTS} {EACH} if (parent[i] < 0) t[i] = given[i].rows + 1; else t[i] = given[i].rows + 2;",
        "t[i]",
        22,
        42,
    ),
    "copied along links": (
        f"{MATRICES} {EACH} {{ t[i].columns = any(); t[i].rows = i ? t[parent[i]].rows : n; }}",
        "t[i].rows",
        24,
        24,
    ),
}
UNBOUNDED = {
    "grown along links": (f"{INTS} {EACH} t[i] = i ? t[parent[i]] + 1 : n;", "t[i]"),
    "from a call": (f"{INTS} {EACH} t[i] = any();", "t[i]"),
    "filled elsewhere": (f"{INTS} {EACH} t[i] = n; fill(t);", "t[i]"),
    "written by bytes": (f"{INTS} {EACH} t[i] = n; ((char *)t)[parent[0]] = 9;", "t[i]"),
    "cleared in part": (f"{INTS} {EACH} t[i] = n; memset(t, 0, parent[0]);", "t[i]"),
    "set to other bytes": (f"{INTS} memset(t, 1, 4ul * m); t[parent[1]] = n;", "t[i]"),
    "copied from between items": (
        f"{INTS} {EACH} t[i] = n;",
        "({ int v; __builtin_memcpy(&v, (char *)&t[i] + 3, 4); v; })",
    ),
    "moved": ("int *t = realloc(parent, 4ul * m); t[any()] = n;", "t[i]"),
    "another field": (f"{MATRICES} {EACH} {{ t[i].rows = n; (&t->rows)[parent[i]] = any(); }}", "t[i].rows"),
}


def report_of(table, size, level):
    return tripcount.analyze(compiled(SOURCE.replace("TABLE", table).replace("SIZE", size), level))["f"]


@pytest.mark.parametrize("level", ["-O0", "-O1"])
@pytest.mark.parametrize("name", BOUNDED)
def test_no_item_exceeds_the_most_that_is_stored(name, level):
    table, size, true, bound = BOUNDED[name]
    report = report_of(table, size, level)
    given = np.array([[0, 5, 99], [0, 7, 99], [0, 5, 99]], np.int32)
    arguments = report.bind(np.ones(9), given, np.array([-1, 0, 1], np.int32), 3, 8)
    assert true <= report.loops[-1].total_iterations.evaluate(arguments) <= bound
    assert report.cache_plan(["x"]).bytes.evaluate(arguments) >= 8 * true


@pytest.mark.parametrize("level", ["-O0", "-O1"])
@pytest.mark.parametrize("name", UNBOUNDED)
def test_a_table_that_may_hold_anything_has_no_total(name, level):
    assert report_of(*UNBOUNDED[name], level).loops[-1].total_iterations.kind == "unknown"


ROWS = """
void *malloc(unsigned long);
struct row { int size; int *items; };
void f(struct row *given, int m) {
  struct row *own = malloc(16ul * m);
  for (int i = 0; i < m; i++) own[i].items = SOURCE;
  for (int i = 0; i < m; i++) for (int k = 0; k < given[i].size; k++) own[i].items[k] = k;
}"""
FIELDS = """
struct matrix { int rows, columns, other; };
void f(struct matrix *a, int *restrict at) { for (int k = 0; k < a[1].rows; k++) a[at[k]].FIELD = 9; }"""


def last_total(source):
    return tripcount.analyze(compiled(source, "-O0"))["f"].loops[-1].total_trips


@pytest.mark.parametrize(("source", "kind"), [("malloc(800)", "exact"), ("&given[i].size", "unknown")])
def test_a_store_through_a_table_of_new_blocks_misses_the_inputs(source, kind):
    assert last_total(ROWS.replace("SOURCE", source)).kind == kind


def test_a_table_whose_rows_may_be_the_table_itself_may_point_anywhere():
    assert last_total(ROWS.replace("SOURCE", "i ? malloc(800) : (int *)own")).kind == "unknown"


@pytest.mark.parametrize(("field", "kind"), [("columns", "exact"), ("rows", "unknown")])
def test_fields_of_an_array_of_structs_are_apart_without_type_tags(field, kind):
    assert last_total(FIELDS.replace("FIELD", field)).kind == kind


VECTOR = """
void *malloc(unsigned long); void abort(void);
struct item { double a, b, c; };
struct vector { struct item *begin, *end; };
static void grow(struct vector *v, unsigned long n) {
  unsigned long size = v->end - v->begin;
  if (n <= size) return;
  if (n - size == 0) abort();
  v->begin = malloc(24 * n), v->end = v->begin + n;
}
void f(double *restrict x, int n) {
  struct vector v = {0, 0};
  grow(&v, n & 255);
  for (long i = 0; i < v.end - v.begin; i++) x[i] *= x[i];
}"""


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_the_size_of_a_vector_that_may_be_empty_does_not_wait_for_its_address(level):
    report = tripcount.analyze(compiled(VECTOR, level))["f"]
    total = report.loops[0].total_iterations
    assert total.kind == "exact" and total.symbol_names == ("n",)
    assert [total.evaluate({"n": n}) for n in (0, 5, 256, -1)] == [0, 5, 0, 255]
