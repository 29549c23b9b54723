"""Loops whose counter is stepped by a callee that has loops of its own."""

import numpy as np
import pytest

import tripcount
from tests.counts.helper import compiled

SOURCE = """
struct run { int cycle, most, cells; };
__attribute__((noinline)) void advance(struct run *restrict r, double *restrict u) {
  for (int i = 0; i < r->cells; i++) u[i] *= u[i];
  r->FIELD += 2;
}
__attribute__((noinline)) void f(struct run *restrict r, double *restrict u) {
  while (r->cycle < r->most) advance(r, u);
}
void outer(struct run *restrict r, double *restrict u) { f(r, u); u[0] = 0; }
"""


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_the_loop_and_its_callee_are_counted(level):
    module = tripcount.analyze(compiled(SOURCE.replace("FIELD", "cycle"), level))
    report, run = module["f"], np.array([1, 10, 7], np.int32)
    (own,), (inner,) = report.loops, report.callee_loops
    assert own.total_iterations.evaluate(report.bind(run, None)) == 5
    assert inner.total_iterations.evaluate(report.bind(run, None)) == 35
    alone = module["advance"].loops[0]
    assert (inner.callees, inner.header, inner.body) == (("advance",), alone.header, alone.body)
    assert [(e.source, e.target) for e in inner.exits] == [(e.source, e.target) for e in alone.exits]
    assert inner.parent is own and not own.children and "index" in str(inner.explain())
    assert [loop.callees for loop in module["outer"].callee_loops] == [("f",), ("f", "advance")]
    assert report.verify(run, np.ones(7)).ok


def test_a_callee_that_writes_elsewhere_is_not_inlined():
    report = tripcount.analyze(compiled(SOURCE.replace("FIELD", "cells"), "-O1"))["f"]
    assert len(report.procedure.flow.loops) == 1
    total = report.loops[0].total_trips  # the loop never ends, so a call that returns has skipped it
    assert total.kind == "exact" and total.evaluate(report.bind(np.array([10, 10, 7], np.int32), None)) == 0


READER = """
struct source { int at, size; const char *bytes; };
__attribute__((noinline)) int fill(char *restrict to, struct source *restrict s) {
  int n = s->size - s->at < 4 ? s->size - s->at : 4;
  for (int i = 0; i < n; i++) to[i] = i * s->at;
  s->at += STEP;
  return n;
}
__attribute__((noinline)) void left(int *restrict out, struct source *restrict s) { *out = s->size - s->at; }
void f(char *restrict to, struct source *restrict s) { while (fill(to, s) > 0); }
void g(char *restrict to, struct source *restrict s) { for (int n; left(&n, s), n > 0;) fill(to, s); }
"""


@pytest.mark.parametrize("level", ["-O0", "-O1"])
@pytest.mark.parametrize("name", ["f", "g"])
def test_a_position_that_only_callees_read_is_followed(name, level):
    report = tripcount.analyze(compiled(READER.replace("STEP", "4"), level))[name]
    arguments = np.zeros(4, np.int8), np.array([1, 19, 0, 0], np.int32)
    assert report.loops[0].total_trips.evaluate(report.bind(*arguments)) in (5, 6)
    assert report.verify(*arguments).ok


def test_a_position_that_moves_by_data_has_no_count():
    report = tripcount.analyze(compiled(READER.replace("STEP", "s->bytes[s->at]"), "-O1"))["f"]
    assert report.loops[0].backedge_taken.kind == "unknown"
