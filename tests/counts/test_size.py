"""Long and deep input, with Python's usual recursion limit."""

import gc
import sys

import tripcount


def function(blocks, entry=""):
    return f"define void @f(i64 %n) {{\nentry:\n{entry}  br label %h0\n{blocks}done:\n  ret void\n}}\n"


def loop(k, before, after, start="0", limit="%n", inner=None):
    return (
        f"h{k}:\n  %i{k} = phi i64 [ {start}, %{before} ], [ %j{k}, %l{k} ]\n  br label %{inner or f'l{k}'}\n"
        f"l{k}:\n  %j{k} = add nsw i64 %i{k}, 1\n  %c{k} = icmp slt i64 %j{k}, {limit}\n"
        f"  br i1 %c{k}, label %h{k}, label %{after}\n"
    )


def test_a_long_chain_of_values():
    chain = "".join(f"  %v{k + 1} = add nsw i64 {f'%v{k}' if k else '%n'}, 1\n" for k in range(20_000))
    report = tripcount.analyze(function(loop(0, "entry", "done", limit="%v20000"), chain))["f"]
    assert str(report.loops[0].backedge_taken) == "Max(0, n + 19999)"


def test_the_last_of_many_loops_that_each_carry_on_from_the_one_before():
    size = 300
    blocks = [
        loop(
            k,
            f"l{k - 1}" if k else "entry",
            f"h{k + 1}" if k < size - 1 else "done",
            f"%j{k - 1}" if k else "0",
        )
        for k in range(size)
    ]
    assert str(tripcount.analyze(function("".join(blocks)))["f"].loops[-1].backedge_taken) == "0"


def test_a_deep_nest():
    depth = 400
    blocks = [
        loop(
            k,
            f"h{k - 1}" if k else "entry",
            f"l{k - 1}" if k else "done",
            limit="2",
            inner=f"h{k + 1}" * (k < depth - 1),
        )
        for k in range(depth)
    ]
    innermost = tripcount.analyze(function("".join(blocks)))["f"].loops[-1]
    assert innermost.depth == depth
    assert innermost.total_trips.evaluate() == 2**depth


def test_the_interpreter_s_settings_are_put_back():
    before = sys.getrecursionlimit(), gc.isenabled()
    assert tripcount.analyze(function(loop(0, "entry", "done")))["f"].loops[0].total_trips.kind == "exact"
    assert (sys.getrecursionlimit(), gc.isenabled()) == before


def test_a_product_too_large_to_multiply_out_is_a_symbol():
    squares = "".join(
        f"  %s{k} = add nsw i64 {f'%v{k}' if k else '%n'}, 3\n  %v{k + 1} = mul nsw i64 %s{k}, %s{k}\n"
        for k in range(40)
    )
    report = tripcount.analyze(function(loop(0, "entry", "done", limit="%v40"), squares))["f"]
    assert report.loops[0].total_trips.kind == "exact"
    assert len(report.loops[0].total_trips.text) < 500
