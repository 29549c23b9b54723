"""Times tripcount on code that others wrote, beside clang and opt, and prints a Markdown table.

Usage: python -m benchmarks.real [--repeat N] [LIBRARY | FOLDER | FILE.ll]...

A LIBRARY is one of Debian's stb libraries, such as `image`. With no names, ten of them are measured.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import answers
from benchmarks.answers import Mark
from benchmarks.processes import ANALYZE, FREE, Cost, machine, run, scalar_evolution, tool

LIBRARIES = (
    *("image", "image_write", "image_resize", "truetype", "dxt"),
    *("perlin", "rect_pack", "hexwave", "sprintf", "ds"),
)
SHARES = {
    "Exact": Mark.EXACT,
    "Exact in LLVM": Mark.EXACT_IN_LLVM,
    "Bounded": Mark.BOUNDED,
    "Total known on entry": Mark.KNOWN_ON_ENTRY,
}
_WITH_A_DOCUMENT = 0, 2, 3  # a file or function that fails is reported in the JSON, and tallied


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    tripcount: Cost
    opt: Cost
    clang: Cost | None  # None for IR that was given without its source
    folders: tuple[Path, ...]  # each has ours.json, and a .txt of opt's for each file

    def tally(self) -> Counter[Mark]:
        found: Counter[Mark] = Counter()
        for folder in self.folders:
            found += answers.ours((folder / "ours.json").read_text())
            for path in folder.glob("*.txt"):
                found += answers.theirs(path.read_text(errors="replace"))
        return found


def measure(name: str, files: Sequence[Path], folder: Path, repeat: int, clang: Cost | None = None) -> Row:
    """One process of tripcount takes all the files. opt can take only one at a time."""
    ours = min(run([*ANALYZE, *files], folder / "ours.json", None, _WITH_A_DOCUMENT) for _ in range(repeat))
    theirs = [
        min(run(scalar_evolution(file), errors=folder / f"{place}.txt") for _ in range(repeat))
        for place, file in enumerate(files)
    ]
    return Row(name, ours, sum(theirs, FREE), clang, (folder,))


def measure_library(name: str, folder: Path, repeat: int) -> Row:
    source, ir = folder / f"stb_{name}.c", folder / f"stb_{name}.ll"
    lines = (
        f"#define STB_{name.upper()}_IMPLEMENTATION",
        "#include <stdlib.h>",
        f"#include <stb/stb_{name}.h>",
    )
    source.write_text("\n".join(lines) + "\n")
    clang: list[str | Path] = [tool("clang-22"), "-O2", "-w", source]
    run([*clang, "-S", "-emit-llvm", "-o", ir])
    compiling = min(run([*clang, "-c", "-o", os.devnull]) for _ in range(repeat))
    return measure(f"stb_{name}", [ir], folder, repeat, compiling)


def together(rows: Sequence[Row]) -> Row:
    compiled = [row.clang for row in rows if row.clang]
    return Row(
        "**All**",
        sum((row.tripcount for row in rows), FREE),
        sum((row.opt for row in rows), FREE),
        sum(compiled, FREE) if len(compiled) == len(rows) else None,
        tuple(folder for row in rows for folder in row.folders),
    )


def cells(row: Row) -> dict[str, str]:
    tally = row.tally()
    loops = tally[Mark.LOOP]
    found = {"Input": row.name, "Loops": f"{loops:,}"}
    for heading, mark in SHARES.items():
        found[heading] = f"{tally[mark]:,}" + (f" ({tally[mark] / loops:.0%})" if loops else "")
    peers = ({"clang": row.clang} if row.clang else {}) | {"opt": row.opt}
    found |= {"tripcount": str(row.tripcount)} | {peer: str(cost) for peer, cost in peers.items()}
    return found | {f"Times {peer}": f"{row.tripcount.seconds / c.seconds:.1f}" for peer, c in peers.items()}


def table(rows: Sequence[Row]) -> str:
    filled = [cells(row) for row in rows]
    headings = max([list(row) for row in filled], key=len)
    lines = [headings, *[[row.get(heading, "") for heading in headings] for row in filled]]
    first, *rest = ["| " + " | ".join(line) + " |" for line in lines]
    return "\n".join([first, "|---" * len(headings) + "|", *rest])


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("inputs", nargs="*", metavar="INPUT", default=LIBRARIES)
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="keep the quickest of N runs")
    asked = parser.parse_args(arguments)
    repeat = max(asked.repeat, 1)
    paths = [Path(name) for name in asked.inputs if name not in LIBRARIES]
    files = {path: [path] if path.is_file() else sorted(path.rglob("*.ll")) for path in paths}
    if empty := [path for path in paths if not files[path]]:
        parser.error(f"{empty[0]} is not a file, a folder with .ll files, or one of {', '.join(LIBRARIES)}")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in asked.inputs:
            print(f"measuring {name}", file=sys.stderr)
            folder, path = Path(tempfile.mkdtemp(dir=scratch)), Path(name)
            if name in LIBRARIES:
                rows.append(measure_library(name, folder, repeat))
            else:
                rows.append(measure(path.resolve().name, files[path], folder, repeat))
        whole = together(rows)
        tally = whole.tally()
        print(f"{machine()}\n\n{table([*rows, whole] if len(rows) > 1 else rows)}\n")
    print(f"Exact counts that have a condition: {tally[Mark.CONDITIONAL]}.", end=" ")
    print(f"Files or functions that failed: {tally[Mark.FAILURE]}.")
    return int(tally[Mark.FAILURE] > 0)


if __name__ == "__main__":
    sys.exit(main())
