"""A reason names the real obstacle, and what would remove it."""

import pytest

import tripcount
from tests.counts.helper import compiled

GLOBALS = """
int n, i; float t; volatile int limit;
void work(void); int more(void);
__attribute__((noinline)) void wrapper(void) { work(); work(); }
"""


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("for (int k = 0; k < n; k++) work();", ["@n", "may overwrite", "link in the body of `work`"]),
        ("for (int k = 0; k < n; k++) wrapper();", ["link in the body of `work`"]),
        ("for (t = 0; t < 9; t += 2) work();", ["load float, ptr @t", "link in the body of `work`"]),
        ("while (more());", ["may answer differently", "link in the body of `more`"]),
        ("for (int k = 0; k < limit; k++);", ["a new value each time", "copy the value to a local"]),
        ("while (i > 1) i = i & 1 ? 3 * i + 1 : i / 2;", ["steps have no closed form"]),
    ],
)
def test_the_reason_has_the_obstacle_and_its_remedy(body, words):
    (loop,) = tripcount.analyze(compiled(f"{GLOBALS} void f(void) {{ {body} }}", "-O0"))["f"].loops
    assert loop.backedge_taken.kind == "unknown"
    assert [word for word in words if word not in loop.backedge_taken.reason] == []


def test_a_stream_that_the_caller_gives_is_named_as_the_obstacle():
    source = """int fputs(const char *, void *);
    void f(int *n, void *file) { for (int i = 0; i < *n; i++) fputs("a line", file); }"""
    (loop,) = tripcount.analyze(compiled(source, "-O0"))["f"].loops
    assert "print to a standard stream" in loop.total_trips.reason
