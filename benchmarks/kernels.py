"""Time `analyze_kernel` beside Numba's own compilation: `python -m benchmarks.kernels`.

Each side runs in a fresh process, over the same kernels in the same order, and times are CPU seconds.
The analysis includes the text of every loop's `total_iterations`. The first row is a one-line kernel,
and so shows what each side pays once for a process, imports included.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import time
from typing import Any


def _compile(kernel: Any, arguments: tuple[Any, ...]) -> None:
    import numba

    kernel.compile(tuple(map(numba.typeof, arguments)))


def _analyse(kernel: Any, arguments: tuple[Any, ...]) -> None:
    import tripcount

    for loop in tripcount.analyze_kernel(kernel, *arguments).loops:
        str(loop.total_iterations)


def measure(side: str) -> dict[str, float]:
    import numba

    from tests.kernels import science
    from tests.kernels.counting import samples

    work = _compile if side == "compile" else _analyse
    work(numba.njit(lambda n: n + 1), (1,))
    seconds = {"(start of a process)": time.process_time()}
    for kernel in samples(science):
        start = time.process_time()
        work(kernel, kernel.calls[0])
        seconds[kernel.__name__] = time.process_time() - start
    return seconds


def main() -> None:
    command = [sys.executable, "-m", "benchmarks.kernels"]
    numba, ours = (json.loads(subprocess.check_output([*command, side])) for side in ("compile", "analyse"))
    print(f"{'kernel':22}{'Numba':>8}{'tripcount':>11}{'ratio':>7}")
    ratios = {name: ours[name] / numba[name] for name in numba}
    for name, ratio in ratios.items():
        print(f"{name:22}{numba[name]:8.2f}{ours[name]:11.2f}{ratio:7.2f}")
    whole, median = sum(ours.values()) / sum(numba.values()), statistics.median(ratios.values())
    print(f"in all {whole:.2f}, median {median:.2f}, worst {max(ratios.values()):.2f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
    else:
        main()
