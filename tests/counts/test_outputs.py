"""Sizes that a callee writes to its caller's locals."""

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
    [(GROW, CALL, 18), (GROW, CALL * 2, 26), ("*size = border << 1; *other = 1;", CALL, 8)],
)
def test_a_size_that_the_callee_stores_once_is_followed(callee, caller, total, level):
    assert total_of(callee, caller, level) == total


@pytest.mark.parametrize(
    ("callee", "caller"),
    [
        ("if (border > 5) *size += 1;", CALL),
        ("for (int i = 0; i < border; i++) *size += 1;", CALL),
        ("*other = 7; *size += 1;", "pad(&size, &size, border);"),
        ("*kept = 7; *size += 1;", f"kept = &size; {CALL}"),
        ("*size += 1; kept = size; *kept = 7;", CALL),
        ("*size += *other;", CALL),
        ("*size += 1; *(char *)size = 7;", CALL),
    ],
)
def test_any_other_write_hides_it(callee, caller):
    assert total_of(callee, caller, "-O0") is None
