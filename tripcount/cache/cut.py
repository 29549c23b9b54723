"""The cheapest set of data from which everything that is needed can be recomputed.

Each need is an edge whose capacity is its cost. Those without a recipe hang on the source, those that
the reverse pass reads on the sink, and recipes join them by edges that cannot be cut. Any cut is a
plan that works, so costs affect only how small the tape is. Of several cheapest cuts, this is the one
nearest the sink, which leaves the least to recompute.
"""

from __future__ import annotations

from collections.abc import Callable, Collection

from tripcount.cache.graph import Graph
from tripcount.cache.needs import Need

_SOURCE, _SINK = -1, -2


def cheapest_cut(
    graph: Graph, wanted: Collection[Need], cost: Callable[[Need], int], barred: Collection[Need]
) -> set[Need]:
    """Return the needs to keep. Those that are `barred` are never kept, so they must have recipes."""
    lost = list(graph.origins)
    if all(need in graph.obstacles and need in wanted for need in lost):
        return set(lost)
    import networkx

    number = {need: 2 * position for position, need in enumerate(lost)}  # its result is the next node
    parts: networkx.Graph[int] = networkx.Graph()
    parts.add_nodes_from(number.values())
    parts.add_edges_from((number[i], number[n]) for n in lost for i in graph.inputs(n) if i in number)
    kept: set[Need] = set()
    for part in networkx.connected_components(parts):
        needs = [lost[node // 2] for node in sorted(part)]
        network: networkx.DiGraph[int] = networkx.DiGraph()
        network.add_nodes_from((_SOURCE, _SINK))
        for need in needs:
            node = number[need]
            network.add_edge(node, node + 1, **({} if need in barred else {"capacity": cost(need)}))
            network.add_edges_from((number[each] + 1, node) for each in graph.inputs(need) if each in number)
            if need in graph.obstacles:
                network.add_edge(_SOURCE, node)
            if need in wanted:
                network.add_edge(node + 1, _SINK)
        _, (before, _) = networkx.minimum_cut(network, _SOURCE, _SINK)
        kept.update(need for need in needs if number[need] in before and number[need] + 1 not in before)
    return kept
