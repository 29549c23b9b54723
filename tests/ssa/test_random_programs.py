"""Runs random programs, and holds preparation, doom and the memory oracle to what really happens."""

import pytest

from tests.ssa.programs import execute, program
from tests.ssa.wellformed import check, show
from tripcount.cfg.doom import find_doom
from tripcount.cfg.flow import Flow
from tripcount.cfg.returns import Returns
from tripcount.cfg.success import success_values
from tripcount.ir.reader import read
from tripcount.memory.alias import Aliasing, Overlap
from tripcount.ssa.prepare import Inline, Preparer


@pytest.mark.parametrize("seed", range(80))
def test_analyses_agree_with_execution(seed):
    module = read(program(seed))
    returns, user = Returns(module), module.functions["f0"]
    preparer, before = Preparer(module, returns), show(user)
    versions = [user]
    for inline in Inline:
        prepared = preparer.prepare("f0", inline)
        check(user, prepared)
        versions.append(prepared.function)
    assert show(user) == before
    runs = [(number, number % 2 == 1) for number in range(6)]
    expected = [execute(module, user, *run)[0] for run in runs]
    for function in versions:
        flow = Flow(function)
        doom, aliasing = (
            find_doom(flow, returns, success_values(flow.function, 0)),
            Aliasing(module, flow, preparer.effects),
        )
        for (number, overlap), wanted in zip(runs, expected, strict=True):
            outcome, machine = execute(module, function, number, overlap)
            assert outcome == wanted
            assert outcome[0] != 0 or (doom.edges.isdisjoint(machine.edges) and flow.entry not in doom.blocks)
            _check_overwrites(aliasing, machine.memory, Overlap.IF_OVERLAPPING if overlap else Overlap.MAY)


def _check_overwrites(aliasing, memory, least):
    loads = [(load, read) for load, read in memory.reads.items() if load and load.opcode == "load"]
    for writer, written in memory.writes.items():
        for load, addresses in loads if writer is not None else ():
            if not written.isdisjoint(addresses):
                assert writer in aliasing.writers[writer.block]
                assert aliasing.may_overwrite(writer, load) >= least, (writer, load)
