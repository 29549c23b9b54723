"""Holds the counts of every function of a whole program against a native run."""

from __future__ import annotations

from collections import Counter

import tripcount
from fuzz.c.programs import ROUNDS
from fuzz.c.tracing import traced_calls
from fuzz.claims import Claims, Failure
from fuzz.tree import Options


def check_counts(ir: str, tally: Counter[str]) -> Failure | None:
    """Return the first claim that a call contradicts. `main` only makes the calls, and is not judged."""
    module = tripcount.analyze(ir)
    reports = [module[name] for name in module if name != "main"]
    claims = {
        report.name: Claims(report, Options(), tally, sympy=False, positions=False)
        for report in reports
        if report.loops or report.callee_loops
    }
    symbols = {name: [module[name].scope.tree.names] for name in claims}
    for name, inputs, run in traced_calls(module.program.module, symbols, 2 * ROUNDS):
        tally["runs"] += 1
        for failure in claims[name].check(inputs, run):
            return Failure(failure.kind, f"{failure.message}\nin {inputs.description}")
    return None
