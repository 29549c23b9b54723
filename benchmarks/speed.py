"""Times tripcount beside LLVM's scalar evolution, and prints each ratio next to its goal.

Usage: python -m benchmarks.speed [--repeat N] [corpus] [row] [growth] [large] [startup]

Each figure is the best of N wall-clock times of a whole process. Run it on an idle machine.
"""

import argparse
import os
import platform
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks import corpus, synthetic

BUILD = corpus.CORPUS.parent
SAMPLE = Path(__file__).parent.parent / "ll_samples" / "bounds_check.ll"
ANALYZE = [sys.executable, "-m", "tripcount", "analyze", "--json"]
SCEV = ["-disable-output", "-passes=print<scalar-evolution>", "-scalar-evolution-classify-expressions=0"]
LARGE = 50_000_000  # bytes


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    peak: int  # bytes in the largest process, which may be the child that holds LLVM


def run(command):
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"status {process.returncode} from {' '.join(map(str, command[:8]))}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


def best(repeat, *commands):
    """The least time that running all the commands, one after another, takes."""
    return min(sum(run(command).seconds for command in commands) for _ in range(repeat))


def opt(path):
    return [corpus.tool("opt-22"), *SCEV, path]


def saved(name, text):
    BUILD.mkdir(exist_ok=True)
    (BUILD / name).write_text(text)
    return BUILD / name


def show(what, ours, theirs, other, goal=None):
    verdict = "" if goal is None else f"  (goal {goal}x: {'met' if ours <= goal * theirs else 'missed'})"
    print(
        f"{what}: {ours:.2f} s against {theirs:.2f} s for {other}, {ours / theirs:.2f}x{verdict}", flush=True
    )


def on_corpus(repeat):
    files = corpus.files()
    theirs = best(repeat, *map(opt, files))
    what = f"corpus, {len(files)} files and {corpus.lines(files):,} lines"
    show(what, best(repeat, [*ANALYZE, *files]), theirs, "opt-22 on each file", 2)
    show("corpus with --jobs 1", best(repeat, [*ANALYZE, "--jobs=1", *files]), theirs, "the same")


def in_a_row(repeat):
    path = saved("row.ll", synthetic.loops_in_a_row(300))
    show("300 loops in a row", best(repeat, [*ANALYZE, path]), best(repeat, opt(path)), "opt-22", 1)


def growth(repeat):
    """Start-up is taken off both times, since it would flatter the ratio."""
    for shape in synthetic.SHAPES:
        paths = [saved(f"{shape.__name__}_{size}.ll", shape(size)) for size in (1, 300, 3000)]
        idle, small, large = (best(repeat, [*ANALYZE, path]) for path in paths)
        what = f"{shape.__name__.replace('_', ' ')}, size 3,000"
        show(what, large - idle, max(small - idle, 0.001), "size 300", 15)


def save_large_module():
    return saved("large.ll", synthetic.large_module(LARGE))


def large_module(_repeat):
    # Made elsewhere, because a child's peak memory starts at its parent's.
    with ProcessPoolExecutor(1) as pool:
        path = pool.submit(save_large_module).result()
    print(f"{path.stat().st_size / 1e6:.0f} MB module:")
    whole, one, theirs = run([*ANALYZE, path]), run([*ANALYZE, "--function=f0", path]), run(opt(path))
    show("  every function", whole.seconds, theirs.seconds, "opt-22")
    show("  --function", one.seconds, whole.seconds, "every function")
    verdict = "met" if whole.peak < 2e9 else "missed"
    print(
        f"  peak memory: {whole.peak / 1e6:,.0f} MB (goal 2,000 MB: {verdict}), "
        f"{one.peak / 1e6:,.0f} MB with --function, {theirs.peak / 1e6:,.0f} MB for opt-22"
    )


def startup(repeat):
    repeat = max(repeat, 5)
    imports = best(repeat, [sys.executable, "-c", "import sympy, networkx, llvmlite.binding"])
    other = "importing sympy, networkx and llvmlite"
    show("a small file", best(repeat, [*ANALYZE[:-1], SAMPLE]), imports, other, 1.3)
    show("--help", best(repeat, [*ANALYZE[:-2], "--help"]), imports, "the same")


PARTS = {"corpus": on_corpus, "row": in_a_row, "growth": growth, "large": large_module, "startup": startup}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    parser.add_argument("--repeat", type=int, default=3)
    asked = parser.parse_args()
    if unknown := [part for part in asked.parts if part not in PARTS]:
        parser.error(f"there is no part named {unknown[0]}")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for part in asked.parts or PARTS:
        PARTS[part](max(asked.repeat, 1))


if __name__ == "__main__":
    main()
