"""The call graph of a module, explored only as far as it is asked about."""

from __future__ import annotations

from tripcount.cfg.dominators import search, strong_components
from tripcount.ir.model import Function, Instruction, Module


class CallGraph:
    """Its nodes are the functions that have bodies, and its edges are direct calls."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._defined = frozenset(module.defined)
        self._callees: dict[str, list[str]] = {}
        self._cycles: dict[str, bool] = {}
        self._mutual: set[str] = set()
        self._reaches_loop: dict[str, bool] = {}  # for every function that has been explored

    def is_defined(self, name: str) -> bool:
        return name in self._defined

    def calls(self, function: Function) -> list[Instruction]:
        """Return the function's direct calls of defined functions."""
        return [each for each in function.instructions if each.callee and each.callee_name in self._defined]

    def callees(self, name: str) -> list[str]:
        """Return the defined functions that a function calls directly, each of them once."""
        if name not in self._callees:
            calls = self.calls(self._module.functions[name])
            self._callees[name] = list(dict.fromkeys(call.callee_name for call in calls))
        return self._callees[name]

    def has_cycle(self, name: str) -> bool:
        """Say whether the function's own control-flow graph has a cycle."""
        if name not in self._cycles:
            function = self._module.functions[name]
            targets = {label: block.terminator.labels for label, block in function.blocks.items()}
            tree = search(function.entry.label, targets.__getitem__)
            self._cycles[name] = any(tree.is_ancestor(b, a) for a in tree.first for b in targets[a])
        return self._cycles[name]

    def is_recursive(self, name: str) -> bool:
        return name in self.callees(name) or self.is_mutually_recursive(name)

    def is_mutually_recursive(self, name: str) -> bool:
        """Say whether the function is on a cycle of calls that has another function too."""
        self._explore(name)
        return name in self._mutual

    def reaches_loop(self, name: str) -> bool:
        """Say whether there is a cycle in the function, or in one that it calls without mutual recursion."""
        if self.has_cycle(name):
            return True
        self._explore(name)
        return self._reaches_loop[name]

    def _explore(self, root: str) -> None:
        if root in self._reaches_loop:
            return
        callees: dict[str, list[str]] = {}

        def unexplored(name: str) -> list[str]:
            callees[name] = self.callees(name)
            return [callee for callee in callees[name] if callee not in self._reaches_loop]

        tree = search(root, unexplored)
        for component in strong_components(tree, callees):
            self._mutual.update(component if len(component) > 1 else ())
        for name in tree.last:  # in postorder
            followed = [callee for callee in callees[name] if callee not in self._mutual]
            self._reaches_loop[name] = self.has_cycle(name) or any(map(self._reaches_loop.get, followed))
