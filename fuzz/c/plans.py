"""Holds the gradient that the reference sweep gets from a C function's plan against finite differences."""

from __future__ import annotations

import random
from collections import Counter
from typing import Any

import tripcount
from fuzz.c.kernels import ITEMS, LONGEST
from fuzz.claims import Failure
from reference.reverse.inputs import ir_call
from reference.reverse.proof import Inconclusive, Proof

# Each has the options of a plan, and whether `x` and `y` are one buffer.
_TRIALS: tuple[tuple[dict[str, Any], bool], ...] = (({}, False), ({}, True), ({"no_overlap": True}, False))


def check_plans(ir: str, tally: Counter[str]) -> Failure | None:
    """The tape has exactly the planned size, so a size that is too small fails too."""
    report, rng = tripcount.analyze(ir)["f"], random.Random(0)
    for options, is_shared in _TRIALS:
        plan = report.cache_plan(**options)
        if plan.unknown_calls:
            tally["skipped for an unknown tape"] += 1
            continue
        x, y = ([rng.uniform(0.5, 1.5) for _ in range(ITEMS)] for _ in range(2))
        n, *sizes = (rng.randint(low, LONGEST) for low in (2, 0, 1))
        call = ir_call(report, x, x if is_shared else y, n, sizes, rng.uniform(0.5, 1.5))
        try:
            holds = Proof(plan, call).holds()
        except Inconclusive as why:
            tally[f"skipped because {why}"] += 1
        except NotImplementedError:
            tally["skipped for what the reference cannot run"] += 1
        else:
            tally["gradient claims"] += 1
            tally["plans that share slots"] += any(field.shares for field in plan.plan.fields)
            tally["plans with replicas"] += bool(plan.plan.replicas)
            if not holds:
                what = f"n = {n}, sizes = {sizes}, y {'is' if is_shared else 'is not'} x, options {options}"
                return Failure("gradient", f"a tape of {plan.bytes} bytes gives a wrong gradient with {what}")
    return None
