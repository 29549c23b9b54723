"""This module joins closed forms and guards, for the steps that need both."""

from __future__ import annotations

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.rewrite import N
from tripcount.arith.terms import Node, Var
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Instruction, Value
from tripcount.scev.bits import Bits
from tripcount.scev.closed_forms import ClosedForms
from tripcount.scev.guards import Guards
from tripcount.scev.symbols import Role
from tripcount.scev.values import Values


class Evolution:
    """Some recurrences have a closed form only given what holds on the back edge:

        i' = n > 0 ? i + 1 : i        and the back edge is taken only if n > 0

    The guards are themselves closed, so those of the loop are forgotten when such a form is found.
    """

    def __init__(self, values: Values, assumed: Facts, outside: Evolution | None = None) -> None:
        self.values, self.flow, self.symbols, self.paths = values, values.flow, values.symbols, values.paths
        self.forms: ClosedForms = ClosedForms(values, outside.forms if outside else None)
        self.guards: Guards = Guards(self.forms, assumed)
        self.unfinished: set[NaturalLoop] = set()  # loops whose inner loops are being solved
        self._tried: dict[NaturalLoop, set[Var]] = {}

    def enter(self, loop: NaturalLoop) -> None:
        self.forms.enter(loop, self.guards.on_entry(loop))
        self._tried[loop] = set()

    def resume(self, loop: NaturalLoop) -> None:
        """Come back to a loop whose inner loops have been solved."""
        self.unfinished.discard(loop)
        self._tried[loop] = set()
        if self.forms.retry(loop):
            self.forget(loop)

    def forget(self, loop: NaturalLoop) -> None:
        self.guards.forget(loop.blocks)

    def close(self, node: N, block: str) -> N:
        """Do as `ClosedForms.close`, but first use facts to seek the closed forms that `node` needs."""
        closed = self.forms.close(node, block)
        while self.refine(closed):
            closed = self.forms.close(node, block)
        return closed

    def close_bits(self, value: Bits, block: str) -> Bits:
        self.close(value.term, block)
        return self.forms.close_bits(value, block)

    def value_at(self, value: Value, block: str) -> Bits:
        return self.close_bits(self.values(value), block)

    def refine(self, node: Node) -> bool:
        """Say whether any variable that the node depends on has gained a closed form."""
        wanted = self._untried(node)
        for variable in wanted:
            if len(wanted) < Breadth.SEVERAL and (successor := self.values.successor(variable)) is not None:
                wanted += [other for other in self._untried(successor.term) if other not in wanted]
        has_gained = False
        for variable in reversed(wanted):
            loop = self.symbols[variable].loop
            assert loop is not None
            self._tried[loop].add(variable)
            if self.forms.form(variable) is not None or not self.forms.is_hopeful(variable):
                continue
            if self.forms.refine(variable, self.guards.on_backedge(loop)):
                has_gained, self._tried[loop] = True, set()
                self.forms.retry(loop)
                self.forget(loop)
        return has_gained

    def _untried(self, node: Node) -> list[Var]:
        found = []
        for variable in self.symbols.closable(node):
            origin = self.symbols[variable]
            if origin.role is Role.CARRIED and origin.loop in self._tried and variable in self.values.carried:
                is_due = origin.loop not in self.unfinished and variable not in self._tried[origin.loop]
                if is_due and self.forms.form(variable) is None:
                    found.append(variable)
        return found

    def refine_counters(self, loop: NaturalLoop) -> None:
        """Before inner loops are solved, refine the phis that they may count from."""
        for phi in self.flow.function.blocks[loop.header].phis:
            if phi.type.is_scalar and self._is_plain_arithmetic(phi, loop):
                self.close(self.values(phi).term, loop.header)

    def _is_plain_arithmetic(self, phi: Instruction, loop: NaturalLoop) -> bool:
        """Say whether a few instructions of `loop`, none reading memory, compute the next `phi`."""
        sources = [phi]
        for source in sources:
            for operand in source.operands:
                if (
                    isinstance(operand, Instruction)
                    and operand.block in loop.blocks
                    and operand not in sources
                ):
                    is_call = operand.callee is not None and not operand.callee_name.startswith("llvm.")
                    if is_call or operand.opcode == "load" or self.flow.loop_of[operand.block] is not loop:
                        return False
                    sources.append(operand)
            if not budget().allows(len(sources), Breadth.MANY):
                return False
        return True
