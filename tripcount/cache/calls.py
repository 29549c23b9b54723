"""The context in which a function makes each call that is not inlined."""

from __future__ import annotations

from tripcount.cache.activity import Activity
from tripcount.cache.body import Body
from tripcount.cache.footprints import NoAlias
from tripcount.cache.interface import CallContext, actuals, is_named
from tripcount.cache.loads import Loads
from tripcount.ir.model import Global, Instruction, Value
from tripcount.memory.alias import Access, Overlap


def context_of(body: Body, activity: Activity, loads: Loads, call: Instruction) -> CallContext | None:
    """Return what a call tells its callee, or None if the call is handed nothing active."""
    if not (active := activity.active_ports(call)):
        return None
    callee, regions = body.followed[call], body.regions

    def roots(port: Value) -> list[Value]:
        return [root for pointer in actuals(call, port) for root in regions.of(pointer)]

    intact = [
        port
        for port in callee.reads
        if not any(loads.availability(regions.load_from(root), call).clobber for root in roots(port))
    ]
    apart = frozenset(
        (written, read)
        for written in filter(is_named, callee.writes)
        for read in filter(is_named, intact)
        if written is not read and not (isinstance(written, Global) and isinstance(read, Global))
        if all(loads.may_assume_apart(a, b) for a in roots(written) for b in roots(read))
    )
    return CallContext(callee.variant, active, activity.float_ports(call, active), frozenset(intact), apart)


def assumptions_for(
    body: Body, loads: Loads, call: Instruction, context: CallContext, port: Value
) -> list[NoAlias]:
    """Return what the caller must assume if the callee's reverse loads from a port again."""
    regions, found = body.regions, []
    inside = [each for each in body.followed[call].writes if (each, port) in context.apart]
    for pointer in actuals(call, port):
        read, roots = Access(pointer, None), regions.of(pointer)
        for root in roots:
            found += [
                NoAlias(call, read, each)
                for each in loads.availability(regions.load_from(root), call).assumed
            ]
        for target in (target for each in inside for target in actuals(call, each)):
            if any(regions.overlap(a, b) is not Overlap.NO for a in regions.of(target) for b in roots):
                found.append(NoAlias(call, read, call, Access(target, None)))
    return found
