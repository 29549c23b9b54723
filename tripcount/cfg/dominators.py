"""Depth-first search, strong components, and dominator and post-dominator trees.

networkx's dominators take quadratic time when thousands of checks share one failure block, so this
is Lengauer and Tarjan's algorithm with path compression. The tests compare the two.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

N = TypeVar("N")


@dataclass(frozen=True, slots=True)
class Search:
    """A depth-first tree. The nodes under `a` are those numbered from `first[a]` to `last[a]`."""

    first: Mapping[str, int]  # in preorder
    last: Mapping[str, int]
    parent: Mapping[str, str]

    def is_ancestor(self, a: str, b: str) -> bool:
        """Say whether `a` is `b` or above it."""
        return self.first[a] <= self.first[b] <= self.last[a]


def search(root: str, successors: Callable[[str], Iterable[str]]) -> Search:
    first, last, parent = {root: 0}, {}, {}
    stack = [(root, iter(successors(root)))]
    while stack:
        node, pending = stack[-1]
        for child in pending:
            if child not in first:
                first[child] = len(first)
                parent[child] = node
                stack.append((child, iter(successors(child))))
                break
        else:
            last[node] = len(first) - 1
            stack.pop()
    return Search(first, last, parent)


def strong_components(tree: Search, successors: Mapping[str, Iterable[str]]) -> Iterator[KeysView[str]]:
    """Yield the strongly connected components of the nodes of `tree`, which was found along `successors`.

    This is Kosaraju's algorithm: in reverse postorder, the predecessors not yet placed make a component.
    """
    sources: dict[str, list[str]] = {node: [] for node in tree.first}
    for node in tree.first:
        for target in successors[node]:
            sources.get(target, []).append(node)
    for node in reversed(list(tree.last)):
        if node in sources:
            component = search(node, lambda each: filter(sources.__contains__, sources[each])).first.keys()
            for each in component:
                del sources[each]
            yield component


def immediate_dominators(tree: Search, predecessors: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Return the immediate dominator of every node of `tree` but its root, in preorder."""
    nodes = list(tree.first)
    semi = list(range(len(nodes)))
    forest = _Forest(semi)
    idom = [0] * len(nodes)
    waiting: list[list[int]] = [[] for _ in nodes]
    for node in range(len(nodes) - 1, 0, -1):
        parent = tree.first[tree.parent[nodes[node]]]
        semi[node] = min(semi[forest.lowest(tree.first[p])] for p in predecessors[nodes[node]])
        waiting[semi[node]].append(node)
        forest.ancestor[node] = parent
        while waiting[parent]:
            below = waiting[parent].pop()
            lowest = forest.lowest(below)
            idom[below] = lowest if semi[lowest] < semi[below] else parent
    for node in range(1, len(nodes)):
        if idom[node] != semi[node]:
            idom[node] = idom[idom[node]]
    return {nodes[node]: nodes[idom[node]] for node in range(1, len(nodes))}


def immediate_post_dominators(
    order: Sequence[N], successors: Callable[[N], Iterable[N | None]]
) -> dict[N, N | None]:
    """Return the immediate post-dominator of every node of an acyclic graph, given in topological order.

    None stands for the exit, both among the successors and in the result. Every successor is finished
    before its predecessors, so each answer is the nearest common ancestor in the tree built so far.
    """
    rank = {node: position for position, node in enumerate(order)}
    parent: dict[N, N | None] = {}
    for node in reversed(order):
        others = iter(successors(node))
        first = next(others, None)
        for other in others:
            while first != other and first is not None and other is not None:
                if rank[first] < rank[other]:
                    first = parent[first]
                else:
                    other = parent[other]
            first = first if first == other else None
        parent[node] = first
    return parent


class _Forest:
    """The part of the depth-first tree that has been processed, with compressed paths."""

    def __init__(self, semi: list[int]) -> None:
        self.ancestor = [-1] * len(semi)
        self._semi = semi
        self._lowest = list(range(len(semi)))

    def lowest(self, node: int) -> int:
        """Return the node with the least semidominator on the way from `node` up to its root."""
        ancestor, lowest, semi = self.ancestor, self._lowest, self._semi
        path = []
        top = node
        while ancestor[top] >= 0 and ancestor[ancestor[top]] >= 0:
            path.append(top)
            top = ancestor[top]
        for below in reversed(path):
            above = ancestor[below]
            if semi[lowest[above]] < semi[lowest[below]]:
                lowest[below] = lowest[above]
            ancestor[below] = ancestor[above]
        return lowest[node]
