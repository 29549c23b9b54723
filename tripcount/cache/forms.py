"""Closed forms that a reverse pass can evaluate: in loop indices, arguments and values that it can get."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from tripcount.arith.budget import PER_PROOF, Breadth
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.fold import le, residue, select
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import Cond, Select, Term, Var, by_key
from tripcount.cache.body import Body
from tripcount.cache.control import Scope, enclosing
from tripcount.cache.unswitching import Unswitching
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Instruction, Value
from tripcount.scev.symbols import Role

GIVEN = (Role.ARGUMENT, Role.ADDRESS, Role.REGISTER)
LONGEST_RUN = 1 << 44  # more iterations of one loop than any run gets through
Sources = Mapping[Var, Instruction | NaturalLoop]  # the value that a symbol equals, or the loop it indexes


class Forms:
    def __init__(self, body: Body) -> None:
        self._body, self._control = body, body.control
        self._known: dict[tuple[Value, str], Term] = {}
        self._facts: dict[str, Facts] = {}
        self._questions = 0

    @cached_property
    def _unswitching(self) -> Unswitching:
        return Unswitching(self._body.analysis.scev.evolution)

    def address(self, access: Instruction) -> Term:
        """Return the address of a load or a store."""
        return _with_offsets_outside(self.at(access.operands[-1], access.block or ""))

    def at(self, value: Value, block: str) -> Term:
        """Return an integer or pointer, modulo 2**width, whenever the block runs."""
        if (value, block) not in self._known:
            self._known[value, block] = self._at(value, block)
        return self._known[value, block]

    def _at(self, value: Value, block: str) -> Term:
        term, evolution = self._body.analysis.value_at(value, block).term, self._body.analysis.scev.evolution
        if not term.parts:
            return term
        facts = evolution.guards.at(block)
        term = self._unswitching.resolve(term, facts)
        if not all(isinstance(factor, Var) for atom, _ in term.parts for factor in atom.factors):
            term = simplify(term, self._body.analysis.scev.facts_at(block))
        return residue(term, 1 << value.type.bits)

    def facts(self, block: str) -> Facts:
        """Return what holds in a block in a normal run, with the limits of its loops' indices."""
        if block not in self._facts:
            scev = self._body.analysis.scev
            scope = self._control.scope(block)
            counts = [scev.backedge_taken_count(loop) for loop in enclosing(scope)]
            ended = [count.term for count in counts if count.is_certain and count.term is not None]
            short = (
                le(each, LONGEST_RUN) for each in (*ended, *(scev.index(e).term for e in enclosing(scope)))
            )
            self._facts[block] = scev.facts_at(block).assume(*scev.index_limits(scope), *short)
        return self._facts[block]

    def proves(self, facts: Facts, goal: Cond) -> bool:
        """These proofs only make a tape smaller, so they take nothing from those that give it a size."""
        if facts.is_evident(goal):
            return True
        self._questions += 1
        if not budget().allows(self._questions, Breadth.SUBPROBLEMS):
            return False
        with budget().aside(4 * PER_PROOF):
            return facts.proves(goal)

    def sources(self, term: Term, blocks: Sequence[str], user: Instruction | None = None) -> Sources | None:
        """Find where each symbol that is not given comes from. That must run before the blocks and `user`."""
        found: dict[Var, Instruction | NaturalLoop] = {}
        for variable in sorted(term.variables, key=by_key):
            if self._body.analysis.symbols[variable].role not in GIVEN:
                if (source := self._source(variable, blocks, user)) is None:
                    return None
                found[variable] = source
        return found

    def _source(
        self, variable: Var, blocks: Sequence[str], user: Instruction | None
    ) -> Instruction | NaturalLoop | None:
        origin, control = self._body.analysis.symbols[variable], self._control

        def has_run(block: str) -> bool:
            return all(control.flow.dominates(block, other) for other in blocks)

        if origin.role is Role.INDEX:
            return origin.loop if origin.loop is not None and has_run(origin.loop.header) else None
        candidates = [origin.value]
        if origin.role is Role.MEMORY:  # not a load that gives it only if buffers are apart
            loads = self._body.analysis.scev.evolution.values.contents.readers.loads.get(variable, [])
            candidates = [load for load in loads if origin.loop is None or load is origin.value]
        for value in candidates:
            if not isinstance(value, Instruction) or value not in control.rank:
                continue
            if has_run(value.block or "") and (user is None or control.precedes(value, user)):
                return value
        return None

    def is_outside(self, sources: Sources, scope: Scope) -> bool:
        """Say whether all the values come from outside a loop."""
        values = [source for source in sources.values() if isinstance(source, Instruction)]
        return scope is not None and all(value.block not in scope.blocks for value in values)


def _with_offsets_outside(address: Term) -> Term:
    """Rewrite `c ? p + 8 : q + 8` as `(c ? p : q) + 8`, so that neighbours have the same base."""
    for atom, factor in address.parts:
        if isinstance(atom, Select) and (offset := atom.then.constant) == atom.otherwise.constant:
            base = select(atom.condition, atom.then - offset, atom.otherwise - offset)
            address += (base + offset - atom.term) * factor
    return address
