"""Time a kernel's analysis beside Numba's own compilation: `python -m benchmarks.kernels [FILE.py]`.

The file's `KERNELS` maps names to pairs of a dispatcher and its arguments. The default is the tests' kernels.

Each side runs in a fresh process, over the same kernels in the same order, and times are CPU seconds.
The analysis counts the loops, plans the tape, prints both, and evaluates the tape's size at the arguments.
The first row is a small kernel, and so shows what each side pays once for a process, imports included.
"""

from __future__ import annotations

import argparse
import json
import runpy
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

_START = "(start of a process)"


def _compile(kernel: Any, arguments: tuple[Any, ...]) -> None:
    import numba

    kernel.compile(tuple(kernel.fold_argument_types([*map(numba.typeof, arguments)], {})[1]))


def _analyse(kernel: Any, arguments: tuple[Any, ...]) -> int | None:
    """Return the bytes of the tape, if they follow from the arguments."""
    import tripcount

    report = tripcount.analyze_kernel(kernel, *arguments)
    plan = report.cache_plan()
    str(report), str(plan)
    with suppress(tripcount.InputError):
        return plan.bytes.evaluate(report.bind(*arguments))
    return None


def _kernels(file: str | None) -> dict[str, tuple[Any, tuple[Any, ...]]]:
    if file:
        return dict(runpy.run_path(file)["KERNELS"])
    import numba

    from tests.kernels import numpy_style, science
    from tests.kernels.counting import samples

    found = {kernel.__name__: (kernel, kernel.calls[0]) for kernel in samples(science)}
    return found | {
        name: (numba.njit(each), calls[0]) for name, (each, calls, _) in numpy_style.CASES.items()
    }


def measure(side: str, file: str | None) -> dict[str, tuple[float, int | None]]:
    import numba

    work = _compile if side == "compile" else _analyse
    size = work(numba.njit(lambda x: x * x), (1.0,))
    rows = {_START: (time.process_time(), size)}
    for name, (kernel, arguments) in _kernels(file).items():
        start = time.process_time()
        size = work(kernel, arguments)
        rows[name] = time.process_time() - start, size
    return rows


def show(numba: dict[str, Any], ours: dict[str, Any]) -> None:
    print(f"{'kernel':32}{'Numba':>8}{'tripcount':>11}{'ratio':>7}{'tape bytes':>14}")
    ratios = {name: ours[name][0] / numba[name][0] for name in numba}
    for name, ratio in ratios.items():
        print(f"{name:32}{numba[name][0]:8.2f}{ours[name][0]:11.2f}{ratio:7.2f}{ours[name][1]!s:>14}")
    del ratios[_START]
    median = statistics.median(ratios.values())
    whole = sum(row[0] for row in ours.values()) / sum(row[0] for row in numba.values())
    print(f"in all {whole:.2f}, median {median:.2f}, worst {max(ratios.values()):.2f}")
    print(f"{sum(ours[name][1] is not None for name in ratios)} of {len(ratios)} tapes evaluate")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?")
    parser.add_argument(
        "--side", choices=["compile", "analyse"], help="measure one side here, and print JSON"
    )
    options = parser.parse_args()
    if options.side:
        print(json.dumps(measure(options.side, options.file)))
        return
    command = [sys.executable, "-m", "benchmarks.kernels", *sys.argv[1:], "--side"]
    show(*(json.loads(subprocess.check_output([*command, side])) for side in ("compile", "analyse")))


if __name__ == "__main__":
    main()
