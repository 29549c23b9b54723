"""The public objects: names, bindings, options and explanations."""

from pathlib import Path

import networkx as nx
import pytest
import sympy

import tripcount

CASES = Path(__file__).parents[1] / "counts" / "cases" / "core"
CALLER = """
define void @rows(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  call void @CALLEE(i32 %i)
  %next = add nsw i32 %i, 1
  br label %loop
done:
  ret void
}
"""


def report(name, **options):
    return tripcount.analyze(CASES / f"{name}.ll", **options)["f"]


def test_the_contract_s_example():
    found = report("bounds-check")
    loop = found.loop("for.cond")
    n, size = found.inputs
    assert loop.backedge_taken.expr == sympy.Max(0, n)
    assert loop.backedge_taken.condition is sympy.true
    assert loop.total_trips.evaluate(found.bind(10, 99)) == 11
    assert loop.total_iterations.evaluate(found.bind(10, 99)) == 10
    assert (found.inputs[size].ir_name, found.inputs[size].is_argument) == ("%size", True)
    assert (loop.parent, loop.location, loop.from_source) == (None, None, True)
    assert found.doomed_blocks == {"if.then"}
    assert isinstance(found.cfg, nx.DiGraph)
    assert found.cfg.has_edge("for.body", "if.then")


def test_an_inner_count_uses_the_outer_index():
    found = report("triangle")
    outer, inner = found.loops
    assert inner.parent is outer
    assert inner.backedge_taken.expr == next(iter(found.inputs)) - outer.index


def test_an_opaque_limit_is_an_input_that_is_not_an_argument():
    found = report("limit-from-a-call").named_inputs["call"]
    assert (found.ir_name, found.is_argument, found.known_at_entry) == ("%call", False, False)


def test_a_module_is_a_mapping():
    module = tripcount.analyze(CASES / "doomed-by-helper.ll")
    assert list(module) == ["die", "f"]
    assert module["f"] is module["f"]
    assert "abort" not in module
    assert module.get("abort") is None


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: tripcount.analyze(CASES / "doomed-by-helper.ll")["dye"], "did you mean 'die'"),
        (lambda: report("counted").loop("for.cnod"), "did you mean 'for.cond'"),
        (lambda: report("counted", ignore_exits=["for.edn"]), "did you mean 'for.end'"),
        (lambda: report("bounds-check", assume=["sise > 0"]), "did you mean 'size'"),
        (lambda: report("counted", assume=["__import__('os')"]), "__import__"),
        (lambda: report("counted", assume=["n > 5", "n < 2"]), "no inputs of f satisfy"),
        (lambda: report("counted", assume=["n > 2**40"]), "no inputs of f satisfy"),
        (lambda: report("counted", success="zero"), "must be an integer"),
        (lambda: report("counted").bind(1), "takes 2 arguments"),
        (lambda: report("counted").bind(1, 2**40), "does not fit in 32 bits"),
        (lambda: report("counted").bind(1, 2.5), "must be an integer"),
    ],
)
def test_mistakes_are_named(ask, message):
    with pytest.raises(tripcount.InputError, match=message):
        ask()


def test_bind_takes_either_reading():
    found = report("unsigned-countdown")
    assert found.loops[0].backedge_taken.evaluate(found.bind(2**64 - 1)) == 2**64 - 1
    assert found.bind(2**64 - 1) == found.bind(-1)


@pytest.mark.parametrize("fact", ["n > lo", "%n > %lo"])
def test_assumptions_simplify_and_are_listed(fact):
    found = report("counted", assume=fact)
    assert found.assumptions == (fact,)
    assert found.loops[0].backedge_taken.text == "n - lo"


def test_an_assumption_may_name_what_only_the_analysis_finds():
    assert report("limit-from-a-call", assume=["call >= lo"]).loops[0].backedge_taken.text == "call - lo"


def test_callees_loops_are_totalled_in_the_caller_s_arguments():
    callee = CALLER.replace("@rows", "@row").replace("call void @CALLEE(i32 %i)", "")
    found = tripcount.analyze(CALLER.replace("CALLEE", "row") + callee)["rows"]
    (inner,) = found.callee_loops
    assert [loop.header for loop in found.loops] == ["loop"]
    assert inner.callees == ("row",)
    assert inner.total_iterations.evaluate(found.bind(10)) == 45


def test_recursion_is_named_and_does_not_hang():
    found = tripcount.analyze(CALLER.replace("CALLEE", "rows"))["rows"]
    assert found.loops[0].backedge_taken.text == "Max(0, n)"
    assert "rows calls itself" in found.callee_loops[0].total_trips.reason


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("bounds-check", "counter: i.0 = {0,+,1}"),
        ("bounds-check", "set aside: for.body -> if.then: calls abort"),
        ("bounds-check", "a normal run has n <= size + 1"),
        ("status-code", "`--success N`"),
        ("limit-read-afresh", "%call = call i32 @next()"),
        ("limit-read-afresh", "iteration cap"),
        ("grid-stride", "`--assume`"),
    ],
)
def test_explanations(case, expected):
    assert expected in str(report(case).loops[0].explain())
