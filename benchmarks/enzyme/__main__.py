"""Usage: python -m benchmarks.enzyme [--kernels FILE] [NAME...]

Prints a Markdown table of each gradient's allocations, peak bytes and time, before and after the rewrite.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import click

import tripcount
from benchmarks.enzyme.harness import HERE, Gradient, Harness, kernels, missing


def _cells(gradient: Gradient | None) -> list[str]:
    if gradient is None or not gradient.is_right:
        return ["crashes" if gradient is None else "wrong", "", ""]
    return [str(gradient.mallocs), str(gradient.reallocs), f"{gradient.peak:,}"]


@click.command(help=__doc__)
@click.option("--kernels", "path", type=click.Path(exists=True, path_type=Path), default=HERE / "kernels.txt")
@click.argument("names", nargs=-1)
def main(path: Path, names: tuple[str, ...]) -> None:
    if reason := missing():
        raise click.UsageError(reason)
    every, unchanged = kernels(path), []
    if unknown := set(names) - set(every):
        raise click.UsageError(f"there is no kernel named {min(unknown)}")
    print("| Kernel | Mallocs | Reallocs | Peak bytes | Nanoseconds |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        harness = Harness(Path(folder))
        for kernel in (every[name] for name in names or every):
            ir = harness.to_ir(kernel)
            if tripcount.rewrite_for_enzyme(ir).text == ir:
                unchanged.append(kernel.name)
                continue
            pair = [harness.gradient(kernel, ir, is_rewritten=each) for each in (False, True)]
            right = [each for each in pair if each and each.is_right]
            times = dict(zip(right, harness.nanoseconds(kernel, *right), strict=True))
            before, after = ([*_cells(each), f"{times[each]:,}" if each in times else ""] for each in pair)
            changes = (f"{old} → {new}".strip() for old, new in zip(before, after, strict=True))
            print(f"| {kernel.name} | {' | '.join(changes)} |", flush=True)
    print(f"\nThe rewrite changes nothing in {len(unchanged)}: {', '.join(unchanged)}")


main()
