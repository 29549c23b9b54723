"""Writes docs/shapes.md: what tripcount and LLVM 22 say about each loop of shapes.c.

Usage: python -m benchmarks.shapes
"""

import re
import subprocess
from collections import Counter
from pathlib import Path

import tripcount
from benchmarks.processes import tool
from tripcount.symbolic.count import Count

SOURCES = Path(__file__).parent
PAGE = Path(__file__).parent.parent / "docs" / "shapes.md"
FLAGS = ["-O1", "-fno-unroll-loops", "-fno-discard-value-names"]
SHAPE = re.compile(r"^// (.*)\n\w+ (\w+)\(.*?\) \{ (.*) \}$", re.MULTILINE)
LONGEST = 90

INTRODUCTION = """\
# Loop shapes

What tripcount and LLVM {version}'s scalar evolution say about the same IR: `clang {flags}` of
[shapes.c](../benchmarks/shapes.c). `make shapes` writes this page. Counts are back edges in one
visit to the function's last loop. Clang moves the test to the bottom, so `n` iterations are `n - 1` back
edges. `k1` is the outer loop's iteration number, and `Digits(x, b)` the number of digits of `x` in base `b`.

| | Exact | Exact under a stated condition | Bound | Unknown |
|---|---|---|---|---|
| tripcount | {ours} |
| LLVM | {theirs} |

A constant maximum of 65,535 or more, which only reflects the width of a type, counts as unknown for
LLVM. tripcount's counts are for normal runs and LLVM's for all runs, which is why the rows with `exit` and
`abort` differ.

| Shape | Loop | tripcount | LLVM {version} |
|---|---|---|---|
"""
TOTALS = """
## Totals

Iterations of the inner loop in one call. LLVM has no such number.

| Shape | tripcount |
|---|---|
"""


def code(text: str) -> str:
    shortened = text if len(text) <= LONGEST else text[: LONGEST - 3] + "..."
    return "`" + shortened.replace("|", "\\|") + "`"


def ours(count: Count) -> tuple[str, str]:
    if count.text is None:
        return "unknown", "unknown"
    said = "at most " * (count.kind == "bound") + code(count.text)
    if count.condition_text == "True":
        return count.kind.value, said
    return "conditional" if count.kind == "exact" else "bound", f"{said} if {code(count.condition_text)}"


def theirs(printed: str, function: str, header: str) -> tuple[str, str]:
    section = printed.split(f"Determining loop execution counts for: @{function}\n")[1].split("Printing")[0]

    def find(what: str) -> str | None:
        pattern = rf"^Loop %{re.escape(header)}: (?:<multiple exits> )?{what}backedge-taken count is (.*)"
        found = re.search(pattern, section, re.MULTILINE)
        return None if found is None else re.sub(r"<n[us]?w>|^i\d+ ", "", found[1]).strip()

    if exact := find(""):
        return "exact", code(exact)
    if predicated := find("Predicated "):
        return "conditional", f"{code(predicated)} under predicates"
    most = find("symbolic max ") or find("constant max ")
    if most and not (re.fullmatch(r"-?\d+", most) and not 0 <= int(most) < 0xFFFF):
        return "bound", f"at most {code(most)}"
    return "unknown", "unknown"


def tally(kinds: Counter[str]) -> str:
    return " | ".join(str(kinds[kind]) for kind in ("exact", "conditional", "bound", "unknown"))


def page() -> str:
    def run(*command: str, given: str | None = None) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=SOURCES, input=given, capture_output=True, text=True, check=True)

    ir = run(tool("clang-22"), *FLAGS, "-S", "-emit-llvm", "shapes.c", "-o", "-").stdout
    printed = run(tool("opt-22"), "-disable-output", "-passes=print<scalar-evolution>", given=ir).stderr
    version = re.findall(r"version (\d+\.\d+)", run(tool("opt-22"), "--version").stdout)[0]
    module, rows, totals = tripcount.analyze(ir), [], []
    our_kinds, their_kinds = Counter[str](), Counter[str]()
    for title, function, body in SHAPE.findall((SOURCES / "shapes.c").read_text()):
        loop = module[function].loops[-1]
        our_kind, our_answer = ours(loop.backedge_taken)
        their_kind, their_answer = theirs(printed, function, loop.header)
        our_kinds[our_kind] += 1
        their_kinds[their_kind] += 1
        source = "`" + body.replace("|", "\\|") + "`"
        rows.append(f"| {title} | {source} | {our_answer} | {their_answer} |\n")
        if loop.parent is not None:
            totals.append(f"| {title} | {ours(loop.total_iterations)[1]} |\n")
    head = INTRODUCTION.format(
        version=version, flags=" ".join(FLAGS[:2]), ours=tally(our_kinds), theirs=tally(their_kinds)
    )
    return "".join([head, *rows, TOTALS, *totals])


if __name__ == "__main__":
    PAGE.write_text(page())
    print(f"wrote {PAGE}")
