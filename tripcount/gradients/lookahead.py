"""Which memory a size may read before the function has run.

A size is worked out on entry, so it reads what the function reads only later, and perhaps never:

    for (r = 0; r < m && s[r] >= 0; r++) ...        a bound sums s[r] up to m, which may be far beyond s
    if (r < m) for (k = 0; k < s[r]; k++) ...       s[r] is one symbol, whatever r is
    for (...) if (on[r] && s[r] > 0) ...            a conjunction does not say which test guards the other

Nothing here knows the length of an array, so such a size must not be worked out at all.
"""

from __future__ import annotations

from functools import cached_property

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.rewrite import atoms, items
from tripcount.arith.terms import Cond, Junction, Node, Select, Var
from tripcount.cache.plan import Plan
from tripcount.gradients.objects import is_recursive
from tripcount.ir.model import Block, Instruction
from tripcount.memory.addresses import FIRST_PAGE
from tripcount.scev.symbols import Role

_ENDS_PROCESS = ("abort", "exit", "_Exit", "_exit", "__assert_fail", "__assert_rtn", "llvm.trap")


class Lookahead:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._symbols, self._flow = plan, plan.procedure.symbols, plan.procedure.flow

    def allows(self, size: Estimate) -> bool:
        if any(needs_order(each) for each in (size.term, size.condition) if each is not None):
            return False
        return all(self.may_read(each, size.kind is Kind.EXACT) for each in size.variables)

    def may_read(self, variable: Var, is_exact: bool = False) -> bool:
        """Say whether a symbol is safe to get. An exact size has only the items that a normal run reads."""
        origin = self._symbols[variable]
        if origin.role is Role.PROVENANCE:
            return is_exact and not origin.is_speculated and not self._survives_failure
        if origin.role is not Role.MEMORY or origin.address is None:
            return True
        if not all(map(self.may_read, origin.address.variables)):
            return False
        # A pointer is taken to be null, which is tested for, or else to point to its object.
        base = (origin.address - origin.address.constant).atom
        is_member = isinstance(base, Var) and 0 <= origin.address.constant < FIRST_PAGE
        return is_member or self._always_runs(origin.reader)

    def _always_runs(self, load: Instruction | None) -> bool:
        """The load of a symbol may be a callee's, which in a recursion cannot be told from the caller's."""
        if load is None or (label := load.block or "") not in self._flow.position or is_recursive(self._plan):
            return False
        is_own = load in self._flow.function.blocks[label].instructions
        return is_own and all(self._flow.dominates(label, end) for end in self._ends)

    @cached_property
    def _ends(self) -> list[str]:
        """Control goes back to a caller from these blocks."""
        flow = self._flow
        return [b for b in flow.order if not flow.successors[b] and not _is_fatal(flow.function.blocks[b])]

    @cached_property
    def _survives_failure(self) -> bool:
        """Say whether a run that is not normal may get back to a caller."""
        doomed, pending = self._plan.procedure.doom.edges, list(self._ends)
        seen = set(pending)
        for label in pending:
            sources = self._flow.predecessors[label]
            if any((source, label) in doomed for source in sources):
                return True
            pending += [source for source in sources if source not in seen]
            seen.update(sources)
        return False


def needs_order(node: Node) -> bool:
    """Say whether tests that read different items are joined, so that one may be the guard of another."""
    tests = [each.condition for each in atoms(node) if isinstance(each, Select)]
    tests += [node] if isinstance(node, Cond) else []
    for test in tests:
        if isinstance(test, Junction):
            # The tests that read nothing are made first.
            if len(set(map(items, test.operands)) - {frozenset()}) > 1:
                return True
            tests += test.operands
    return False


def _is_fatal(block: Block) -> bool:
    """Say whether a block ends the process."""
    calls = [each.callee_name for each in block.instructions if each.callee is not None]
    return block.terminator.opcode == "unreachable" and any(name in _ENDS_PROCESS for name in calls[-1:])
