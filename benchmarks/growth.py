"""Times tripcount on generated IR of growing size, and at start-up, and prints a Markdown table.

Usage: python -m benchmarks.growth [--repeat N] [growth] [row] [large] [startup]
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from benchmarks import synthetic
from benchmarks.processes import ANALYZE, Command, Cost, machine, run, scalar_evolution

SAMPLE = Path(__file__).parent.parent / "ll_samples" / "bounds_check.ll"
LARGE = 50_000_000  # bytes
PATIENCE = 60  # CPU seconds, after which a shape that grows too fast is stopped
Row = tuple[str, Cost, str, Cost]  # what was measured, and what it is compared with


def best(repeat: int, command: Command) -> Cost:
    first = run(command, patience=PATIENCE)
    return first if first.was_stopped else min([first, *[run(command) for _ in range(repeat - 1)]])


def _write(path: Path, shape: Callable[[int], str], size: int) -> None:
    path.write_text(shape(size))


def generated(folder: Path, shape: Callable[[int], str], size: int) -> Path:
    """Another process makes the file, because a child's peak memory starts at its parent's."""
    path = folder / f"{shape.__name__}_{size}.ll"
    with ProcessPoolExecutor(1) as pool:
        pool.submit(_write, path, shape, size).result()
    return path


def growth(folder: Path, repeat: int) -> Iterator[Row]:
    """Start-up is taken off both times, since it would flatter the ratio."""
    for shape in synthetic.SHAPES:
        idle, *costs = (best(repeat, [*ANALYZE, generated(folder, shape, size)]) for size in (1, 300, 3000))
        small, large = (replace(cost, seconds=max(cost.seconds - idle.seconds, 0.001)) for cost in costs)
        yield f"{shape.__name__.replace('_', ' ').capitalize()}, size 3,000", large, "size 300", small


def in_a_row(folder: Path, repeat: int) -> Iterator[Row]:
    path = generated(folder, synthetic.loops_in_a_row, 300)
    yield "300 loops in a row", best(repeat, [*ANALYZE, path]), "opt", best(repeat, scalar_evolution(path))


def large_module(folder: Path, _repeat: int) -> Iterator[Row]:
    path = generated(folder, synthetic.large_module, LARGE)
    whole = run([*ANALYZE, path])
    yield f"A {path.stat().st_size / 1e6:.0f} MB module", whole, "opt", run(scalar_evolution(path))
    yield "One function of it", run([*ANALYZE, "--function=f0", path]), "every function", whole


def startup(_folder: Path, repeat: int) -> Iterator[Row]:
    repeat, command = max(repeat, 5), [sys.executable, "-m", "tripcount"]
    imports = best(repeat, [sys.executable, "-c", "import sympy, networkx, llvmlite.binding"])
    other = "importing sympy, networkx and llvmlite"
    yield "A small file", best(repeat, [*command, "analyze", SAMPLE]), other, imports
    yield "`--help`", best(repeat, [*command, "--help"]), "the same", imports


PARTS = {"growth": growth, "row": in_a_row, "large": large_module, "startup": startup}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="keep the quickest of N runs")
    asked = parser.parse_args()
    if unknown := [part for part in asked.parts if part not in PARTS]:
        parser.error(f"there is no part named {unknown[0]}")
    print(f"{machine()}\n\n| Input | tripcount | Compared with | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for part in asked.parts or PARTS:
            for what, ours, other, theirs in PARTS[part](Path(folder), max(asked.repeat, 1)):
                ratio = "over " * ours.was_stopped + f"{ours.seconds / theirs.seconds:.2f}"
                print(f"| {what} | {ours} | {other}: {theirs} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
