"""Usage: python -m benchmarks.gradients.c [NAME...]

Times `tripcount grad` beside Enzyme on the C kernels of `benchmarks.enzyme`. Both start from the same IR, and
both results are compiled by clang-22 -O2.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import tripcount
from benchmarks.enzyme.harness import Harness, kernels, missing
from tripcount.gradients.exports import with_gradient
from tripcount.ir.writer import write

COMPILER = "clang-22"


def differentiated(ir: str) -> str:
    """Return the module with our gradient in the place of the function that would call Enzyme."""
    report = tripcount.analyze(ir)["f"]
    plan = report.cache_plan([each.name for each in report.function.arguments[:2]]).plan
    text = write(with_gradient(plan, report.program.effects.calls, None))
    before, _, after = text.partition(" void @grad(")
    rest = before.rpartition("define")[0] + after.partition("\n}\n")[2]
    return rest.replace("@f_grad(", "@grad(")


def main(*names: str) -> None:
    if reason := missing():
        sys.exit(reason)
    every, ratios = kernels(), {False: list[float](), True: list[float]()}
    print(
        f"{'kernel':26}{'Enzyme ns':>10}{'allocations':>12}{'bytes':>8}{'ours ns':>10}{'bytes':>8}{'gain':>9}"
    )
    with tempfile.TemporaryDirectory() as folder:
        harness = Harness(Path(folder), COMPILER)
        for kernel in (every[name] for name in names or every):
            ir = harness.to_ir(kernel)
            ours, theirs = (
                harness.checked(kernel, "ours", differentiated(ir)),
                harness.gradient(kernel, ir, is_rewritten=False),
            )
            assert ours.is_right and ours.mallocs <= 1 and not ours.reallocs, ours
            if theirs is None or not theirs.is_right:
                print(f"{kernel.name:26}{'crashes' if theirs is None else 'is wrong':>10}")
                continue
            slow, fast = harness.nanoseconds(kernel, theirs, ours)
            ratios[theirs.reallocs > 0 or theirs.mallocs > 10].append(slow / fast)
            figures = f"{slow:10}{theirs.mallocs + theirs.reallocs:12}{theirs.peak:8}{fast:10}{ours.peak:8}"
            print(f"{kernel.name:26}{figures}{slow / fast:9.2f}", flush=True)
    groups = {
        "all": ratios[False] + ratios[True],
        "Enzyme allocates once": ratios[False],
        "it reallocs, or allocates in a loop": ratios[True],
    }
    for title, group in ((title, group) for title, group in groups.items() if group):
        print(f"{title}: {len(group)} kernels, geomean {geometric_mean(group):.2f}, least {min(group):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
