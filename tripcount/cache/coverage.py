"""The addresses that one access covers in a whole call, in terms of what is known on entry."""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.budget import PER_PROOF, Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import for_small_inputs
from tripcount.arith.fold import both, conjuncts, either, ge, le, select
from tripcount.arith.rewrite import atoms
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, TRUE, Cond, Node, Term
from tripcount.cache.body import Body
from tripcount.cache.envelopes import MOST_UNROLLED, enveloped, is_rounded, is_wrap
from tripcount.cache.forms import Forms
from tripcount.counts.extents import Extent, Way, swept, unwrapped
from tripcount.ir.model import Instruction, Value
from tripcount.memory.addresses import accessed_type
from tripcount.ops.values import lane_type

_REMOTE = 1 << 31  # a length or an offset of this many bytes is taken to come from the range of a type


class Coverage:
    def __init__(self, body: Body, forms: Forms) -> None:
        self._body, self._forms = body, forms

    def of(self, user: Instruction, pointer: Value, way: Way, offsets: Extent) -> Extent | None:
        """Return what lies at `offsets` from a pointer, whenever `user` runs and the pointer goes one way."""
        block, exact = user.block or "", way.value.as_unsigned
        facts = self._body.analysis.scev.guards.at(block)
        extent = self._swept(user, way, simplify(exact or way.value.term, facts), offsets)
        if extent is not None and (_is_remote(extent) or abs(extent.first.constant) >= _REMOTE):
            # An index that may wrap has been put at its limits. Modulo 2**width it is a plain one.
            address = self._forms.at(pointer, block) if way.taken is TRUE else way.value.term
            extent, exact = self._without_wraps(user, way, address, offsets), None
        if extent is None or not self.is_early(extent) or _is_remote(extent):
            return None
        extent = unwrapped(extent, way.value.width) if exact is None else extent
        extent = self._where_it_runs(extent, block)
        return extent and self._unless(~way.taken, extent)

    def is_early(self, formula: Extent | Node) -> bool:
        return all(self._body.analysis.symbols[variable].block is None for variable in formula.variables)

    def _swept(self, user: Instruction, way: Way, address: Term, offsets: Extent) -> Extent | None:
        block = user.block or ""
        once = replace(offsets, first=address + offsets.first, past=address + offsets.past)
        extent = swept(self._body.analysis.scev, once, block, is_normal=True)
        if extent is None or user.opcode not in ("load", "store"):
            return extent
        item = self._body.module.layout.alloc_size(lane_type(accessed_type(user))) or 1
        return enveloped(extent, once, way, item, self._forms.facts(block))

    def _without_wraps(self, user: Instruction, way: Way, address: Term, offsets: Extent) -> Extent | None:
        """Sweep an address, on the condition that no narrow index in it wraps."""
        scev, conditions = self._body.analysis.scev, [offsets.condition]
        for wrap, factor in address.parts:
            if is_wrap(wrap):
                index = wrap.dividend
                if (span := swept(scev, Extent(index, index + 1), user.block or "", is_normal=True)) is None:
                    return None
                address += (index - wrap.term) * factor
                conditions += [span.condition, ge(span.first), le(span.past, wrap.divisor)]
        return self._swept(user, way, address, replace(offsets, condition=both(*conditions)))

    def _where_it_runs(self, extent: Extent, block: str) -> Extent | None:
        """Excuse a condition in calls that never get to a block, such as a remainder with nothing left."""
        may_wrap = _wraps_if_idle(extent)
        if extent.condition is TRUE and not may_wrap:
            return extent
        analysis = self._body.analysis
        runs, facts = analysis.executions(block).estimate, analysis.scev.guards.at(block)
        with budget().aside(4 * PER_PROOF):
            left = both(*(part for part in conjuncts(extent.condition) if not facts.proves(part)))
        is_idle = FALSE if runs.term is None else both(runs.condition, le(runs.term))
        if may_wrap and not (runs.is_certain and self.is_early(is_idle)):
            return None
        # An extent without rounding does no harm where it is idle, so it does without a long excuse.
        is_worth_it = is_idle.size <= Size.BRIEF or any(map(is_rounded, (extent.first, extent.past, left)))
        return self._unless(is_idle if is_worth_it else FALSE, replace(extent, condition=left))

    def _unless(self, is_idle: Cond, extent: Extent) -> Extent:
        """Empty an extent in the calls that make no such access, if that is known on entry."""
        if not self.is_early(is_idle):
            return extent
        past = select(is_idle, extent.first, extent.past)
        return Extent(extent.first, past, either(is_idle, extent.condition))


def _is_remote(extent: Extent) -> bool:
    """Say whether a length is the range of a type. A test of that would fail for any two buffers.

    It does not count if only an idle remainder has it, since that can be left out.
    """
    return not _wraps_if_idle(extent) and for_small_inputs(extent.past - extent.first) >= _REMOTE


def _wraps_if_idle(extent: Extent) -> bool:
    """Say whether a length has a remainder's count, which is -1 read as unsigned where that does not run."""
    counts = (atom.dividend for atom in atoms(extent.past - extent.first) if is_wrap(atom))
    return any(each.low < 0 and each.high < MOST_UNROLLED for each in counts)
