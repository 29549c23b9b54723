"""Closed forms that a reverse pass can evaluate: in loop indices, arguments and values that it can get."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tripcount.arith.fold import residue
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import Term, Var, by_key
from tripcount.cache.control import Control, Scope
from tripcount.cache.latches import Latches
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.analysis import Analysis
from tripcount.ir.model import Instruction, Value
from tripcount.scev.symbols import Role

GIVEN = (Role.ARGUMENT, Role.ADDRESS, Role.REGISTER)
Sources = Mapping[Var, Instruction | NaturalLoop]  # the value that a symbol equals, or the loop it indexes


class Forms:
    def __init__(self, analysis: Analysis, control: Control) -> None:
        self._analysis, self._control, self._symbols = analysis, control, analysis.symbols
        self._latches = Latches(analysis.scev.evolution)
        self._known: dict[tuple[Value, str], Term] = {}

    def at(self, value: Value, block: str) -> Term:
        """An integer or pointer, modulo 2**width, whenever the block runs."""
        if (value, block) not in self._known:
            self._known[value, block] = self._at(value, block)
        return self._known[value, block]

    def _at(self, value: Value, block: str) -> Term:
        term, evolution = self._analysis.value_at(value, block).term, self._analysis.scev.evolution
        if not term.parts:
            return term
        facts = evolution.guards.at(block)
        term = self._latches.release(term, facts)
        if not all(isinstance(factor, Var) for atom, _ in term.parts for factor in atom.factors):
            term = simplify(term, self._analysis.scev.facts_at(block))
        return residue(term, 1 << value.type.bits)

    def sources(self, term: Term, blocks: Sequence[str], user: Instruction | None = None) -> Sources | None:
        """Where each symbol that is not given comes from. That must run before the blocks, and `user`."""
        found: dict[Var, Instruction | NaturalLoop] = {}
        for variable in sorted(term.variables, key=by_key):
            if self._symbols[variable].role not in GIVEN:
                if (source := self._source(variable, blocks, user)) is None:
                    return None
                found[variable] = source
        return found

    def _source(
        self, variable: Var, blocks: Sequence[str], user: Instruction | None
    ) -> Instruction | NaturalLoop | None:
        origin, control = self._symbols[variable], self._control

        def has_run(block: str) -> bool:
            return all(control.flow.dominates(block, other) for other in blocks)

        if origin.role is Role.INDEX:
            return origin.loop if origin.loop is not None and has_run(origin.loop.header) else None
        candidates = [origin.value]
        if origin.role is Role.MEMORY:  # not a load that gives it only if buffers are apart
            loads = self._analysis.scev.evolution.values.contents.loads.get(variable, [])
            candidates = [load for load in loads if origin.loop is None or load is origin.value]
        for value in candidates:
            if not isinstance(value, Instruction) or value not in control.rank:
                continue
            if has_run(value.block or "") and (user is None or control.precedes(value, user)):
                return value
        return None

    def is_outside(self, sources: Sources, scope: Scope) -> bool:
        """Whether all the values come from outside a loop."""
        values = [source for source in sources.values() if isinstance(source, Instruction)]
        return scope is not None and all(value.block not in scope.blocks for value in values)
