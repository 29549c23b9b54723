"""Dependence testing: whether a store can come back to bytes that an earlier access to its array touched.

    for i in range(1, n):
        for j in range(m):
            a[i, j] = a[i - 1, j] * a[i - 1, m - 1 - j]

A later execution first differs in the index of one of the loops that the two share, or in none. Each
case is one question for the prover, in which the store has its own copies of all that may have changed.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tripcount.arith.fold import either, ge, le, residue, within
from tripcount.arith.rewrite import Substitution, affine
from tripcount.arith.simplify import prune, simplify
from tripcount.arith.terms import INFINITY, Atom, Term, Var, total
from tripcount.cache.body import Body
from tripcount.cache.control import Scope, common_scope, enclosing
from tripcount.cache.forms import LONGEST_RUN, Forms
from tripcount.cfg.flow import NaturalLoop
from tripcount.cfg.success import is_numba_function
from tripcount.ir.model import Instruction
from tripcount.memory.addresses import is_plain
from tripcount.scev.symbols import Role

_LONGEST_STRIDE = 1 << 20  # so that no run is long enough to take an address full circle
_SKIPPED = Var("skipped", 0, INFINITY)  # the iterations between the two


class Dependence:
    def __init__(self, body: Body, forms: Forms) -> None:
        self._body, self._control, self._forms = body, body.control, forms
        self._short: dict[tuple[Instruction, Term], bool] = {}

    def misses_later(self, store: Instruction, access: Instruction, visit: NaturalLoop | None = None) -> bool:
        """Say whether a store never overlaps an earlier load or store, in one call or visit to a loop."""
        if store.opcode != "store" or access.opcode not in ("load", "store") or not is_plain(store):
            return False
        written, read = self._size(store), self._size(access)
        if written is None or read is None or store.operands[-1].type != access.operands[-1].type:
            return False
        if visit is None and self._is_always_past(store, access, written, read):
            return True
        if (addresses := self._addresses(store, access)) is None:
            return False
        symbols, rank = self._body.analysis.symbols, self._control.rank
        shared = common_scope(*(self._control.scope(each.block or "") for each in (store, access)))

        def is_apart(later: NaturalLoop | None, may_differ: Callable[[Var], bool]) -> bool:
            facts = self._forms.facts(store.block or "").about(addresses[0].variables)
            variables = addresses[0].variables.union(*(each.variables for each in facts))
            copies: dict[Atom, Term] = {
                v: Var(f"{v.name}'", v.low, v.high).term for v in variables if may_differ(v)
            }
            if any(v in copies and symbols[v].role is not Role.INDEX for v in addresses[0].variables):
                return False
            if later is not None:
                copies[symbols.index(later)] = symbols.index(later).term + 1 + _SKIPPED.term
            then = Substitution(copies)
            gap = then(addresses[0]) - addresses[1]
            known = self._forms.facts(access.block or "").assume(*map(then, facts))
            return self._forms.proves(known, either(ge(gap, read), le(gap, -written)))

        loops = [loop for loop in enclosing(shared) if visit is None or visit.contains(loop)]
        if not all(is_apart(loop, partial(symbols.varies, loop=loop)) for loop in reversed(loops)):
            return False
        return rank[store] <= rank[access] or is_apart(None, partial(self._varies_inside, shared))

    def _size(self, access: Instruction) -> int | None:
        return self._body.module.layout.store_size(
            (access.operands[0] if access.opcode == "store" else access).type
        )

    def _varies_inside(self, scope: Scope, variable: Var) -> bool:
        loop = self._body.analysis.symbols[variable].loop
        return loop is not None and loop is not scope and (scope is None or scope.contains(loop))

    def _addresses(self, *accesses: Instruction) -> list[Term] | None:
        """Return terms that differ by as much as the addresses do, and not only modulo 2**width."""
        analysis, terms = self._body.analysis, list(map(self._forms.address, accesses))
        symbols, (first, second) = analysis.symbols, terms
        if any(symbols[v].loop and symbols[v].role is not Role.INDEX for v in (first - second).variables):
            return None
        if is_numba_function(self._body.function):  # its indices are within bounds
            return terms
        readings = [analysis.value_at(each.operands[-1], each.block or "").as_unsigned for each in accesses]
        if None not in readings and all(r is t for r, t in zip(readings, terms, strict=True)):
            return terms
        fixed = (
            pair for pair in first.parts if not any(symbols[v].role is Role.INDEX for v in pair[0].variables)
        )
        base = total(atom.term * factor for atom, factor in fixed if (atom, factor) in second.parts)
        if all(self._is_short(each, term - base) for each, term in zip(accesses, terms, strict=True)):
            return terms
        found = [
            simplify(reading, analysis.scev.facts_at(each.block or ""))
            for each, reading in zip(accesses, readings, strict=True)
            if reading is not None
        ]
        return found if len(found) == len(accesses) else None

    def _is_short(self, access: Instruction, offset: Term) -> bool:
        """Say whether no run is long enough to take an offset a quarter of the way round the addresses."""
        if (access, offset) not in self._short:
            block, limit = access.block or "", 1 << access.operands[-1].type.bits - 2
            facts, loop = self._forms.facts(block), self._control.scope(block)
            if loop is not None and not offset.is_linear:
                runs = self._body.analysis.executions(loop.header)
                if runs.estimate.is_certain and runs.position is not None:
                    facts = facts.assume(le(prune(runs.position, facts), LONGEST_RUN))
            self._short[access, offset] = self._forms.proves(facts, within(offset, -limit, limit))
        return self._short[access, offset]

    def _is_always_past(self, store: Instruction, load: Instruction, written: int, read: int) -> bool:
        """Settle without the prover a constant distance in one loop, as in `x[i] = f(x[i - 1])`."""
        loop = self._control.scope(load.block or "")
        if self._control.scope(store.block or "") is not loop or (
            loop is not None and loop.parent is not None
        ):
            return False
        address, modulus = self._forms.address(load), 1 << load.operands[-1].type.bits
        if (gap := residue(self._forms.address(store) - address, modulus).value) is None:
            return False
        if loop is None:
            return not -written < gap < read
        symbols = self._body.analysis.symbols
        line = affine(address, symbols.index(loop))
        if line is None or symbols.varying(line[0], loop):
            return False
        if (stride := line[1].value) is None or abs(stride) > _LONGEST_STRIDE:
            return False
        if self._control.rank[store] > self._control.rank[load] and -written < gap < read:
            return False
        return (stride >= 0 and gap + stride >= read) or (stride <= 0 and gap + stride <= -written)
