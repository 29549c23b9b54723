"""This module finds how far out of a nest a count can be computed, and from which of the user's values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tripcount.arith.terms import Cond, Term, Var
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.analysis import Analysis
from tripcount.ir.model import Argument, Global, Instruction, TypeKind, Value
from tripcount.memory.alias import Overlap
from tripcount.rewrite.hoisting import Hoisting, is_named
from tripcount.scev import ScalarEvolution
from tripcount.scev.symbols import Role
from tripcount.symbolic.emit.expander import needs_blocks


@dataclass(frozen=True, slots=True)
class Quantity:
    """A term and its condition, which can be computed just before the loop `level`."""

    term: Term
    condition: Cond
    level: NaturalLoop
    sources: Mapping[Var, Value | NaturalLoop]  # a loop stands for its iteration number
    overlap: Overlap = Overlap.NO  # of the writes that the condition shows to miss the loads among `sources`


def is_never_poison(value: Value) -> bool:
    if isinstance(value, Instruction):
        return value.opcode == "freeze" or "noundef" in (*value.metadata, *value.attributes)
    return not isinstance(value, Argument) or "noundef" in value.attributes


def loops_around(loop: NaturalLoop) -> Iterator[NaturalLoop]:
    """Yield `loop` and then each loop that it is in."""
    around: NaturalLoop | None = loop
    while around is not None:
        yield around
        around = around.parent


class Placer:
    """Loops and values are those of the user's function, and the analysis is of its prepared form."""

    def __init__(self, analysis: Analysis, hoisting: Hoisting) -> None:
        self._analysis, self._hoisting, self._flow = analysis, hoisting, hoisting.flow

    def at(
        self,
        level: NaturalLoop,
        term: Term,
        condition: Cond,
        needed_by: Sequence[str],
        scev: ScalarEvolution,
    ) -> Quantity | None:
        """Place a count of `scev` before `level`. It has to be right only if a block of `needed_by` runs."""
        analysis = self._analysis
        prepared = analysis.flow.loop_at.get(level.header)
        if prepared is None or needs_blocks(term) or needs_blocks(condition):
            return None
        overlap = Overlap.NO if scev.values.contents.nest is None else Overlap.IF_OVERLAPPING
        if overlap and level.parent is not None:  # within the nest, the writes may have done their harm
            return None
        sources: dict[Var, Value | NaturalLoop] = {}
        for variable in analysis.symbols.in_order(term.variables | condition.variables):
            if analysis.symbols.varies(variable, prepared):
                return None
            if (source := self._source(variable, level, needed_by, scev, overlap)) is None:
                return None
            sources[variable] = source
        return Quantity(term, condition, level, sources, overlap)

    def _source(
        self,
        variable: Var,
        level: NaturalLoop,
        needed_by: Sequence[str],
        scev: ScalarEvolution,
        overlap: Overlap,
    ) -> Value | NaturalLoop | None:
        flow, origin = self._flow, self._analysis.symbols[variable]
        if origin.role is Role.INDEX and origin.loop is not None:
            return flow.loop_at.get(origin.loop.header)
        loads = (
            load
            for each in (scev, self._analysis.on_every_path)
            for load in each.values.contents.readers.loads.get(variable, ())
        )
        equals = [self._users(each) for each in (origin.value, *loads) if each is not None]
        # The analysis sees through a freeze of an input, and a second freeze of poison may differ from it.
        usable = [v for v in equals if v and _is_readable(v) and (not origin.is_frozen or is_never_poison(v))]
        if found := next((each for each in usable if self._hoisting.is_available(each, level)), None):
            return found
        for each in usable:
            assert isinstance(each, Instruction) and each.block is not None
            if self._hoisting.step(each, level, overlap):
                # Where its guards fail the copy is 0, so the original has to run before the count matters.
                is_exact = not self._hoisting.is_guarded(each, level, overlap)
                if is_exact or all(flow.dominates(each.block, block) for block in needed_by):
                    return each
            elif origin.address is None and each.opcode != "invoke" and self._precedes(each.block, level):
                return each  # it reaches the count through a phi, on the paths that define it
        return None

    def _precedes(self, block: str, loop: NaturalLoop) -> bool:
        position = self._flow.position
        return block in position and position[block] < position[loop.header]

    def _users(self, value: Value) -> Value | None:
        if isinstance(value, Global):
            return value
        found = self._analysis.procedure.prepared.user_value(value)
        return found if found is not None and is_named(found) and found.type == value.type else None


def _is_readable(value: Value) -> bool:
    if value.type.kind is TypeKind.POINTER:
        return not value.type.address_space  # elsewhere, a collector may move the object
    return value.type.kind is TypeKind.INTEGER or value.type.text in ("float", "double")
