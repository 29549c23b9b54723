import random

import networkx
import pytest

from tripcount.cfg.flow import Flow
from tripcount.ir.model import VOID, Block, Function, Instruction


def flow_of(successors):
    """`successors` maps labels to their targets; a string stands for one-letter labels."""
    blocks = {
        label: Block(label, (Instruction(VOID, "indirectbr", labels=tuple(targets), block=label),), label)
        for label, targets in successors.items()
    }
    return Flow(Function("f", VOID, (), blocks=blocks))


def test_nested_loops():
    flow = flow_of({"e": "a", "x": "", "l": "a", "a": "bx", "b": "cl", "c": "bbx", "u": "b"})
    outer, inner = flow.loops
    assert flow.order == list("eabclx")
    assert (outer.header, outer.latches, outer.entries, outer.depth) == ("a", ("l",), ("e",), 1)
    assert (inner.blocks, inner.latches, inner.entries, inner.depth) == ({"b", "c"}, ("c",), ("a",), 2)
    assert outer.exits == (("a", "x"), ("c", "x"))
    assert inner.exits == (("b", "l"), ("c", "x"))
    assert (outer.children, inner.parent) == ((inner,), outer)
    assert outer.contains(inner) and outer.contains(outer) and not inner.contains(outer)
    assert flow.successors["c"] == ("b", "x")
    assert not flow.irreducible


def test_order_follows_the_text_where_it_can():
    assert flow_of({"e": "ba", "a": "x", "b": "x", "x": ""}).order == list("eabx")


def test_two_latches_make_one_loop():
    (loop,) = flow_of({"e": "h", "h": "abx", "a": "h", "b": "h", "x": ""}).loops
    assert loop.latches == ("a", "b")


def test_irreducible_cycle_inside_a_loop():
    flow = flow_of({"e": "h", "h": "ab", "a": "b", "b": "al", "l": "hx", "x": ""})
    (cycle,) = flow.irreducible
    assert (cycle.entries, cycle.blocks, cycle.parent) == (("a", "b"), {"a", "b"}, flow.loop_at["h"])


def test_irreducible_cycle_takes_in_the_loops_on_it():
    flow = flow_of({"e": "ab", "a": "h", "h": "lb", "l": "h", "b": "ax", "x": ""})
    assert flow.in_irreducible == set("abhl")
    assert [loop.header for loop in flow.loops] == ["h"]


def test_long_functions_need_no_recursion():
    flow = flow_of({str(n): (str(n), str(n + 1), "x") for n in range(1, 3000)} | {"3000": (), "x": ()})
    assert len(flow.loops) == 2999


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs_agree_with_the_definitions(seed):
    rng = random.Random(seed)
    for _ in range(40):
        labels = [str(n) for n in range(rng.randint(2, 14))]
        flow = flow_of({label: rng.choices(labels[1:], k=rng.choice([1, 1, 2, 2, 3])) for label in labels})
        _check_dominators(flow)
        _check_loops(flow)
        _check_order(flow)


def _check_dominators(flow):
    expected = networkx.immediate_dominators(flow.graph, flow.entry)
    assert flow.idom == {label: parent for label, parent in expected.items() if label != flow.entry}
    for a in flow.order[1:]:
        avoiding = networkx.descendants(flow.graph.subgraph(set(flow.order) - {a}), flow.entry) | {flow.entry}
        assert {b for b in flow.order if not flow.dominates(a, b)} == avoiding


def _check_loops(flow):
    back = [(a, b) for a, b in flow.edges if flow.dominates(b, a)]
    assert set(flow.loop_at) == {header for _, header in back}
    for loop in flow.loops:
        rest = flow.graph.subgraph(set(flow.order) - {loop.header})
        latches = {a for a, b in back if b == loop.header} - {loop.header}
        assert loop.blocks == {loop.header}.union(latches, *(networkx.ancestors(rest, a) for a in latches))
        assert set(loop.exits) == {(a, b) for a, b in flow.edges if a in loop.blocks and b not in loop.blocks}
    for label in flow.order:
        around = [loop for loop in flow.loops if label in loop.blocks]
        assert flow.loop_of.get(label) is min(around, key=lambda loop: len(loop.blocks), default=None)
    forward = networkx.DiGraph(set(flow.edges) - set(back))
    tangled = [part for part in networkx.strongly_connected_components(forward) if len(part) > 1]
    assert set().union(*tangled) <= flow.in_irreducible
    assert bool(tangled) == bool(flow.irreducible)


def _check_order(flow):
    assert sorted(flow.order) == sorted(flow.successors)
    for a, b in flow.edges:
        assert flow.position[a] < flow.position[b] or flow.dominates(b, a) or {a, b} <= flow.in_irreducible
    for loop in flow.loops:
        start = flow.position[loop.header]
        assert set(flow.order[start : start + len(loop.blocks)]) == loop.blocks
