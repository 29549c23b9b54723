"""Holds kernel reports against the interpreter.

A sample is a function with `@sample(arguments, ...)`. The comment on each of its loops says what kind
`total_iterations` must at least be. The truth comes from a copy of the file with a counter in every loop.
"""

import ast
import re
from collections import Counter
from functools import cache
from pathlib import Path

import numba
import numpy as np

import tripcount

RANK = {"unknown": 0, "bound": 1, "exact": 2}


def floats(*shape):
    return np.random.default_rng(sum(shape)).uniform(0.5, 1.5, shape)


def integers(limit, *shape):
    return np.random.default_rng(sum(shape)).integers(0, limit, shape)


def sample(*calls, **options):
    def decorate(function):
        kernel = numba.njit(**options)(function)
        kernel.calls = calls
        return kernel

    return decorate


def samples(module):
    return [value for value in vars(module).values() if hasattr(value, "calls")]


@cache
def counted(file):
    """The file's functions as plain Python, and the counter of body starts by line."""
    tree = ast.parse(Path(file).read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = []
        elif isinstance(node, ast.For | ast.While):
            node.body.insert(0, ast.parse(f"_starts[{node.lineno}] += 1").body[0])
        elif isinstance(node, ast.comprehension):
            node.ifs.insert(0, ast.parse(f"not _starts.update([{node.iter.lineno}])", mode="eval").body)
    scope = {"_starts": Counter(), "__name__": "counted"}
    exec(compile(ast.fix_missing_locations(tree), "<counted>", "exec"), scope)
    return scope


def faults(kernel, report=None):
    file = kernel.py_func.__code__.co_filename
    lines, scope = Path(file).read_text().splitlines(), counted(file)
    report = report or tripcount.analyze_kernel(kernel, *kernel.calls[0])
    for arguments in kernel.calls:
        scope["_starts"].clear()
        scope[kernel.__name__](*[a.copy(order="K") if isinstance(a, np.ndarray) else a for a in arguments])
        bindings = report.bind(*arguments)
        own = [loop for loop in report.loops if loop.from_source]
        for line in sorted({*scope["_starts"], *(loop.location.line for loop in own)}):
            counts = [loop.total_iterations for loop in own if loop.location.line == line]
            yield from _compare(f"line {line}", lines[line - 1], counts, bindings, scope["_starts"][line])


def _compare(where, source, counts, bindings, truth):
    wanted = re.search(r"# (exact|bound|unknown|absent)(?: x(\d+))?", source)
    if wanted is None:
        yield f"{where}: a loop is reported at, or runs on, a line without an expectation"
    elif len(counts) != (0 if wanted[1] == "absent" else int(wanted[2] or 1)):
        yield f"{where}: {len(counts)} loops are reported"
    elif counts:
        kind = min((count.kind for count in counts), key=RANK.get)
        names = {getattr(key, "name", key) for key in bindings}
        is_bound = all(name in names for count in counts for name in count.symbol_names)
        claims = [count.evaluate(bindings) if is_bound else None for count in counts]
        kind = "unknown" if None in claims else kind
        if RANK[kind] < RANK[wanted[1]]:
            yield f"{where}: weak: {counts[0]}"
        if kind != "unknown" and (sum(claims) < truth or (kind == "exact" and sum(claims) != truth)):
            yield f"{where}: WRONG: {counts[0]} gives {claims}, really {truth}"
