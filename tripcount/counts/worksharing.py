"""This module counts the iterations that all the threads of an OpenMP team make of one loop.

The runtime's unchunked static schedule cuts a range into one part [L, U] for each thread. The threads'
counts add up to the length of the range only for a loop that runs U - L + 1 times whatever its part is.
That is not so of an inner loop, a loop over chunks, a vector loop or its remainder, so it is proved.
"""

from __future__ import annotations

from tripcount.arith.budget import PER_PROMISING_TASK
from tripcount.arith.context import budget
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.fold import eq, gt, le, lt, maximum, select
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import ZERO, Term
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Instruction
from tripcount.scev import ScalarEvolution, bits, openmp
from tripcount.scev.bits import Bits


def shared_iterations(
    scev: ScalarEvolution, loop: NaturalLoop, count: Estimate, body: str
) -> tuple[str, Estimate] | None:
    """Return the block that starts the construct, and how often the team then starts `body`.

    `count` is one thread's backedge-taken count.
    """
    symbols = scev.symbols
    if count.term is None or not count.is_certain:
        return None
    parts = {symbols[v].name: v for v in count.term.variables if symbols[v].name in openmp.BOUND_NAMES}
    calls = {symbols[variable].obstacle for variable in parts.values()}
    if len(parts) != 2 or len(calls) != 1 or (call := calls.pop()) is None or call.block is None:
        return None
    if not openmp.is_unchunked(call) or scev.flow.loop_of.get(call.block) is not loop.parent:
        return None
    whole = [_before(scev, call, position) for position in (openmp.LOWER, openmp.UPPER)]
    own = _iterations(scev, call, loop, count.term + int(body == loop.header))
    if own is None or whole[0] is None or whole[1] is None:
        return None
    signed = not call.callee_name.endswith("u")
    lower, upper = whole[0].read(signed), whole[1].read(signed)
    first, last = (
        bits.from_variable(whole[0].width, parts[name]).read(signed) for name in openmp.BOUND_NAMES
    )
    # Compilers test `i < U + 1`, which fails for a range that ends at the top of its type.
    condition = simplify(lt(upper, bits.limits(whole[0].width, signed)[1]), scev.guards.at(call.block))
    facts = scev.guards.at(call.block).assume(condition)
    with_work = facts.assume(le(lower, first), le(first, last), le(last, upper))
    idle = facts.assume(gt(first, last), le(lower, first), le(last, upper))
    with budget().thoroughly(PER_PROMISING_TASK):
        for case, wanted in ((with_work, last - first + 1), (idle, ZERO)):
            if not case.proves(eq(simplify(own, case), wanted)):
                return None
    return call.block, Estimate(Kind.EXACT, maximum(simplify(upper - lower + 1, facts), 0), condition)


def _before(scev: ScalarEvolution, call: Instruction, position: int) -> Bits | None:
    """Return the bound that the runtime is handed through a pointer argument."""
    pointer, values = call.operands[position], scev.values
    load = Instruction(call.operands[openmp.INCREMENT].type, "load", (pointer,), block=call.block)
    found = values.contents.before(call, load, values(pointer).term)
    return None if found is None else scev.evolution.close_bits(found, call.block or "")


def _iterations(scev: ScalarEvolution, call: Instruction, loop: NaturalLoop, per_visit: Term) -> Term | None:
    """Return a thread's iterations from the call to the end of the construct, where it may skip the loop."""
    flow, start = scev.flow, call.block or ""
    every = [each for label in flow.order for each in flow.function.blocks[label].instructions]
    ends = [each for each in every if openmp.is_static_fini(each)]
    later = [each.block or "" for each in ends if every.index(each) > every.index(call)]
    if len(ends) != sum(map(openmp.is_static_init, every)) or not later:
        return None  # the end has been duplicated, so the first one does not speak for all paths
    if later[0] == start or not flow.dominates(start, later[0]):
        return None
    entered = scev.values.region(start, scev.values.paths.entering(later[0])).reaches(loop.header)
    return None if entered is None else select(scev.evolution.close(entered, start), per_visit, 0)
