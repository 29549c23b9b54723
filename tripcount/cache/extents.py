"""What accesses cover in a whole call, and the condition that trusted ones are apart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tripcount.arith.fold import both, eq
from tripcount.arith.terms import Cond
from tripcount.cache.forms import Forms
from tripcount.cache.loads import MOST_TRUSTED
from tripcount.counts.analysis import Analysis
from tripcount.counts.extents import Extent, swept
from tripcount.ir.model import Instruction, Value
from tripcount.memory.alias import Access
from tripcount.scev.symbols import Origin, Role

_MOST_PAIRS = 32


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
        extent = swept(analysis.scev, Extent(address, address + size), block)
        if extent is None:
            return None
        variables = extent.first.variables | extent.past.variables | extent.condition.variables
        return extent if all(analysis.symbols[variable].block is None for variable in variables) else None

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
                conditions += [a.condition, b.condition, a.misses(b)]
        return both(*conditions)
