"""The range of addresses that an access covers, and the condition that two such ranges are apart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tripcount.arith.fold import both, either, eq, le
from tripcount.arith.summation import greatest
from tripcount.arith.terms import TRUE, Cond, Term
from tripcount.cache.control import enclosing
from tripcount.cache.forms import Forms
from tripcount.cache.loads import MOST_TRUSTED
from tripcount.counts.analysis import Analysis
from tripcount.counts.headroom import headroom
from tripcount.ir.model import Instruction, Value
from tripcount.memory.alias import Access
from tripcount.scev.symbols import Origin, Role

_MOST_PAIRS = 32


@dataclass(frozen=True, slots=True)
class Extent:
    """Bytes from `first` up to but not including `past`, wherever `condition` holds."""

    first: Term
    past: Term
    condition: Cond = TRUE


class Extents:
    def __init__(self, analysis: Analysis, forms: Forms) -> None:
        self._analysis, self._forms = analysis, forms

    def of(self, access: Access, block: str, base: Value | None = None) -> Extent | None:
        """Over the whole call, in what is known on entry; counted from `base` if there is one."""
        analysis = self._analysis
        if access.size is None or not access.pointer.type.is_scalar:
            return None
        size = (
            analysis.value_at(access.size, block).unsigned if isinstance(access.size, Value) else access.size
        )
        address = self._forms.at(access.pointer, block) - (self._forms.at(base, block) if base else 0)
        below, past, condition = -address, address + size, TRUE
        for loop in enclosing(analysis.flow.loop_of.get(block)):
            index = analysis.symbols.index(loop)
            if index in below.variables | past.variables:
                with headroom:
                    passes = analysis.counter().passes(loop, block)
                    if passes.term is None:
                        return None
                    facts = passes.facts.assume(passes.condition)
                    low, high = (greatest(end, index, passes.term, facts) for end in (below, past))
                if low is None or high is None:
                    return None
                below, past, condition = low, high, both(condition, passes.condition)
            block = loop.header
        variables = below.variables | past.variables | condition.variables
        is_early = all(analysis.symbols[variable].block is None for variable in variables)
        return Extent(-below, past, condition) if is_early else None

    def apart(self, trusted: Mapping[Instruction, Sequence[Instruction]]) -> Cond:
        """That no load meets the writers trusted to miss it: by addresses, or else by the caller's word."""
        pairs = [(load, writer) for load, writers in trusted.items() for writer in writers]
        if len(pairs) <= _MOST_PAIRS and all(len(writers) <= MOST_TRUSTED for writers in trusted.values()):
            conditions = [self._misses(writer, load) for load, writer in pairs]
            if None not in conditions:
                return both(*[condition for condition in conditions if condition is not None])
        origin = Origin(Role.APART, "apart", "1 if the buffers that the function is handed do not overlap")
        return eq(self._analysis.symbols.declare(Role.APART, origin, 0, 1).term, 1)

    def _misses(self, writer: Instruction, load: Instruction) -> Cond | None:
        aliasing = self._analysis.aliasing
        reads, writes = aliasing.read(load), aliasing.written(writer)
        if reads is None or writes is None:
            return None
        conditions = []
        for a in (self.of(read, load.block or "") for read in reads):
            for b in (self.of(write, writer.block or "") for write in writes):
                if a is None or b is None:
                    return None
                conditions += [a.condition, b.condition, either(le(a.past, b.first), le(b.past, a.first))]
        return both(*conditions)
