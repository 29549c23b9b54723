"""Nests whose inner loops move the cursors that the outer ones test."""

import random
import re

import pytest

import tripcount
from fuzz.gradients import Native
from tests.counts.helper import LEVELS, assert_never_wrong, compiled

# Each `[a|b]` is the right code, and then what a mutant may have instead.
BY_INDEX = """
void f(signed char *a, signed char items) {
    for (long n = items, first = 0; n > [1|0];) {
        long i = first, last = first + n, j = [last|last + 1];
        for (;;) {
            do i += [1|2]; while (i [<|<=] last && a[i & 7] < a[first & 7]);
            do j -= [1|2]; while (j [>|>=] first && a[j & 7] > a[first & 7]);
            if (j [<|<=] i) break;
            a[i & 7] = a[j & 7] ^ 5;
            [;|i--;|j++;]
        }
        long left = j - first, right = n - left - [1|0];
        if (left [>=|<] right) first += left + 1, n = right; else n = [left|left + 1];
    }
}"""
BY_BYTES = """
signed char items[4096];
void f(unsigned long n, unsigned long size) {
    char *a = (char *)items + 1024;
    while (n > [1|0]) {
        char *i = a, *last = a + n * size, *j = last;
        for (;;) {
            do i += [size|1]; while (i [<|<=] last && *i < *a);
            do j -= [size|2 * size]; while (j [>|>=] a && *j >= *a);
            if (j [<|<=] i) break;
            *i = *j ^ 5;
        }
        unsigned long left = (j - a) / size, right = n - left - [1|0|2];
        if (left [>=|<] right) a += (left + 1) * size, n = right; else n = [left|left + 1];
    }
}"""
CHOICE = re.compile(r"\[([^\[\]]*\|[^\[\]]*)\]")


def variant(source, seed=None):
    rng = random.Random(seed)

    def pick(found):
        options = found[1].split("|")
        return rng.choice(options) if seed is not None and rng.random() < 0.35 else options[0]

    return CHOICE.sub(pick, source)


def totals(source, level, *arguments):
    report = tripcount.analyze(compiled(source, level))["f"]
    return [loop.total_trips.evaluate(report.bind(*arguments)) for loop in report.loops]


@pytest.mark.parametrize("level", LEVELS[:2])
def test_the_smaller_part_is_at_most_half_and_the_scans_share_its_items(level):
    outer, partition, *scans = totals(variant(BY_INDEX), level, 0, 100)
    assert outer in (7, 8) and partition <= 8 * 102 and max(scans) <= 8 * 204


@pytest.mark.parametrize("level", LEVELS[:2])
def test_items_whose_size_is_an_argument(level):
    outer, *inner = totals(variant(BY_BYTES), level, 100, 12)
    assert outer in (7, 8) and max(inner) <= 8 * 204


@pytest.mark.parametrize("arguments", [(100, 0), (2**40, 2**40), (-5, 1)])
def test_offsets_that_may_wrap_have_no_bound(arguments):
    assert totals(variant(BY_BYTES), "-O1", *arguments)[0] is None


@pytest.mark.parametrize("source", [BY_INDEX, BY_BYTES], ids=["index", "bytes"])
def test_a_part_that_may_be_the_whole_has_no_bound(source):
    whole = variant(source.replace("left - [1|0", "left - [0|1").replace("[>=|<]", "<"))
    assert tripcount.analyze(compiled(whole, "-O1"))["f"].loops[0].backedge_taken.kind == "unknown"


@pytest.mark.parametrize("seed", [None, *range(6)])
@pytest.mark.parametrize("source", [BY_INDEX, BY_BYTES], ids=["index", "bytes"])
def test_mutants_are_never_wrong(source, seed):
    assert_never_wrong(compiled(variant(source, seed), LEVELS[(seed or 0) % 2]), runs=25)


def test_a_tape_for_the_scans_has_a_size_on_entry():
    source = variant(BY_INDEX).replace("void f(signed char *a,", "double f(double *a, double s,")
    source = (
        source.replace("do j -= 1;", "do j -= 1, s *= a[j & 7];").replace(" ^ 5", "")[:-1] + "return s; }"
    )
    report = tripcount.analyze(compiled(source, "-O0"))["f"]
    made = Native(report, ["a", "s"])
    assert 0 < made.plan.bytes.evaluate({"items": 8}) < 2000
    assert made.fault([0.9, 0.6, 1.3, 0.7, 1.1, 1.2, 0.8, 1.0], 1.5, 8) is None
