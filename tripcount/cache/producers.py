"""Finds which execution of a store in an earlier loop, or which copy, gave a load its value.

    for j in range(d): gap[j] = x[j] - mean[j]
    for k in range(d): use(gap[d - 1 - k])          # what iteration j = d - 1 - k stored

The two addresses are equated and solved for the store's iteration numbers. Then it is shown that this
iteration stores, that no other one overlaps it, and that nothing else writes there before the load.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.fold import both, ge, le, residue
from tripcount.arith.rewrite import affine, coefficients, substitute
from tripcount.arith.terms import TRUE, ZERO, Cond, Term, total
from tripcount.cache.body import Body
from tripcount.cache.control import Step, common_scope, enclosing
from tripcount.cache.dependence import Dependence
from tripcount.cache.forms import Forms
from tripcount.cache.loads import Loads
from tripcount.cache.rules import transfer_of
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Instruction
from tripcount.memory.addresses import is_plain
from tripcount.memory.alias import Overlap

Iteration = Mapping[NaturalLoop, Term]  # the iteration number of each loop, as the load sees it


@dataclass(frozen=True, slots=True)
class Production:
    writer: Instruction
    iteration: Iteration  # of the loops that are around a store and not around the load
    offset: Term  # in what a copy wrote
    assumed: tuple[Instruction, ...]  # the writers in between that miss the load unless buffers overlap


class Producers:
    def __init__(self, body: Body, forms: Forms, loads: Loads) -> None:
        self._body, self._control, self._forms, self._loads = body, body.control, forms, loads
        self._dependence = Dependence(body, forms)

    def of(self, load: Instruction) -> Production | None:
        writers = self._last_writers(load) if load.opcode == "load" and is_plain(load) else ()
        found = (self._by(writer, load) for writer in islice(writers, budget().limit(Breadth.FEW)))
        return next(filter(None, found), None)

    def _by(self, writer: Instruction, load: Instruction) -> Production | None:
        control = self._control
        scope = common_scope(control.scope(writer.block or ""), control.scope(load.block or ""))
        last = control.step(load.block or "", scope)
        loops = [loop for loop in enclosing(control.scope(writer.block or "")) if not loop.contains(scope)]
        is_store = writer.opcode == "store" and writer.operands[0].type == load.type
        if not (is_store if loops else self._is_copy(writer)) or not is_plain(writer):
            return None
        offset = ZERO if loops else self._offset_in_copy(writer, load)
        solutions = (
            self._solve(writer, load, order) for order in dict.fromkeys((tuple(loops[::-1]), tuple(loops)))
        )
        iteration = (
            next((e for e in solutions if e and self._stores_then(writer, load, e)), None) if loops else {}
        )
        if offset is None or iteration is None:
            return None
        if loops and not self._dependence.misses_later(writer, writer, loops[-1]):
            return None
        assumed = self._loads.writers_between(load, writer, last)
        return None if assumed is None else Production(writer, iteration, offset, assumed)

    def _last_writers(self, load: Instruction) -> Iterator[Instruction]:
        aliasing, rank = self._body.aliasing, self._control.rank
        for writer in reversed(aliasing.suspects(load)):
            if rank.get(writer, len(rank)) < rank[load]:
                if not self._body.regions.queries.take():
                    break
                if aliasing.may_overwrite(writer, load) is Overlap.MAY:
                    yield writer

    def _is_copy(self, writer: Instruction) -> bool:
        return writer.callee_name.startswith(("llvm.memcpy.", "llvm.memmove.")) and bool(transfer_of(writer))

    def _offset_in_copy(self, copy: Instruction, load: Instruction) -> Term | None:
        (target, _, length, *_), block = copy.operands, copy.block or ""
        size = self._body.module.layout.store_size(load.type)
        if size is None or target.type != load.operands[0].type or (runs := self._runs(block)) is None:
            return None
        offset = residue(self._forms.address(load) - self._forms.at(target, block), 1 << target.type.bits)
        inside = both(
            runs, ge(offset), le(offset + size, self._body.analysis.value_at(length, block).unsigned)
        )
        return offset if self._forms.proves(self._forms.facts(load.block or ""), inside) else None

    def _solve(self, store: Instruction, load: Instruction, loops: Sequence[NaturalLoop]) -> Iteration | None:
        """Share the distance between the addresses out among the loops, longest stride first."""
        symbols, written = self._body.analysis.symbols, self._forms.address(store)
        indices = {loop: symbols.index(loop) for loop in loops}
        if store.operands[1].type != load.operands[0].type or not self._is_predictable(written, loops):
            return None
        modulus, start = (
            1 << load.operands[0].type.bits,
            substitute(written, dict.fromkeys(indices.values(), ZERO)),
        )
        gap, found = residue(self._forms.address(load) - start, modulus), {}
        for loop, index in indices.items():
            if (line := affine(written, index)) is None or (steps := _whole_strides(gap, line[1])) is None:
                return None
            found[loop], gap = steps, gap - steps * line[1]
        then = substitute(written, {indices[loop]: steps for loop, steps in found.items()})
        return found if residue(then - self._forms.address(load), modulus) is ZERO else None

    def _is_predictable(self, node: Term | Cond, loops: Sequence[NaturalLoop]) -> bool:
        symbols = self._body.analysis.symbols
        return {v for loop in loops for v in symbols.varying(node, loop)} <= set(map(symbols.index, loops))

    def _stores_then(self, store: Instruction, load: Instruction, iteration: Iteration) -> bool:
        """Say whether the store has run in that iteration, whenever the load runs."""
        analysis, needed = self._body.analysis, [self._runs(store.block or "")]
        for loop in iteration:
            count, exits = analysis.backedges(loop), [e for e in loop.exits if self._control.is_live(e)]
            if not count.is_certain or count.term is None:
                return False
            # The iteration that leaves counts only if it leaves from the end.
            is_whole = len(loop.latches) == 1 and all(source in loop.latches for source, _ in exits)
            is_whole = is_whole and self._control.scope(loop.latches[0]) is loop
            index = analysis.symbols.index(loop).term
            needed += [self._runs(loop), le(index, count.term if is_whole else count.term - 1)]
        known = [each for each in needed if each is not None]
        if len(known) < len(needed) or not self._is_predictable(goal := both(*known), list(iteration)):
            return False
        goal = substitute(goal, {analysis.symbols.index(loop): steps for loop, steps in iteration.items()})
        return self._forms.proves(
            self._forms.facts(load.block or ""), both(goal, *map(ge, iteration.values()))
        )

    def _runs(self, step: Step) -> Cond | None:
        """Return a condition under which an iteration cannot get past a step without running it."""
        control, evolution, found = self._control, self._body.analysis.scev.evolution, TRUE
        while forks := control.controllers.get(step):
            fork = next(iter(forks))
            scope = control.scope(fork)
            ways = [e for e in control.out_edges(fork) if control.leads_to(control.after(e, scope), step)]
            if not isinstance(fork, str) or len(ways) != 1:
                return None
            found, step = both(found, evolution.close(evolution.values.branch(ways[0]), fork)), fork
        return found


def _whole_strides(gap: Term, stride: Term) -> Term | None:
    """Divide those parts of `gap` that are multiples of `stride`, which must have a single part itself."""
    if len(stride.parts) + bool(stride.constant) != 1:
        return None
    factor = stride.constant or stride.parts[0][1]
    for each in stride.parts[0][0].factors if stride.parts else ():
        gap = (*coefficients(gap, each), ZERO)[1]
    whole = abs(gap.constant) // abs(factor) * (1 if gap.constant * factor >= 0 else -1)
    return total(atom.term * (times // factor) for atom, times in gap.parts if not times % factor) + whole
