"""Usage: python -m benchmarks.gradients [NAME...]

Times each objective, its gradient by all its floats, and JAX's gradient if JAX is installed, in one process
on one core. A time is the least CPU time of several calls. Our memory is the growth of the resident set in
one call, and JAX's is what XLA reports for its temporaries and outputs.
"""

import copy
import ctypes
import importlib
import importlib.util
import os
import re
import statistics
import sys
import time
from pathlib import Path

import numba
import numpy as np

import tripcount
from benchmarks.gradients.objectives import CASES

CALLS = 9


def seconds(function, arguments, calls=CALLS):
    times = []
    for _ in range(calls):
        fresh, start = arguments(), time.process_time()
        function(*fresh)
        times.append(time.process_time() - start)
    return min(times)


def megabytes(function, arguments):
    def kilobytes(name):
        return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    fresh = arguments()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, result = kilobytes("VmRSS"), function(*fresh)
    grown = kilobytes("VmHWM") - before
    del result
    return grown / 1000


def with_jax(name, given, floats, expected):
    """Return the seconds and megabytes of JAX's gradient, which must equal ours."""
    peers = importlib.util.find_spec("jax") and importlib.import_module("benchmarks.gradients.in_jax")
    if not hasattr(peers, name):
        return np.nan, np.nan
    jax, whole = peers.jax, tuple(n for n in range(len(given)) if n not in floats)
    gradient = jax.jit(jax.value_and_grad(getattr(peers, name), floats), static_argnums=whole)
    placed = [each if n in whole else jax.device_put(each) for n, each in enumerate(given)]

    def run():
        return jax.block_until_ready(gradient(*placed))

    assert all(
        np.allclose(a, b, rtol=1e-6, atol=1e-6 * np.abs(b).max())
        for a, b in zip(run()[1], expected, strict=True)
    ), name
    buffers = gradient.lower(*placed).compile().memory_analysis()
    return seconds(run, tuple, 5), (buffers.temp_size_in_bytes + buffers.output_size_in_bytes) / 1e6


def measure(name):
    kernel, make = CASES[name]
    given = make()
    floats = tuple(n for n, each in enumerate(given) if np.asarray(each).dtype.kind == "f")
    gradient = tripcount.value_and_grad(kernel, floats)

    def arguments():
        return make() if name.startswith("interpolates") else copy.deepcopy(given)  # which keeps the strides

    first = seconds(gradient, arguments, 1) / seconds(kernel, arguments, 1)
    own, ours, memory = (
        seconds(kernel, arguments),
        seconds(gradient, arguments),
        megabytes(gradient, arguments),
    )
    theirs, their_memory = with_jax(name, given, floats, gradient(*arguments())[1])
    return 1e3 * own, 1e3 * ours, ours / own, 1e3 * theirs, memory, their_memory, first


def main(*names):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    numba.set_num_threads(1)
    tripcount.grad(warm := numba.njit(lambda x: (x * x).sum()))(np.ones(2))  # so that no row pays for imports
    warm(np.ones(2))
    titles = "kernel ms", "gradient", "ratio", "JAX ms", "MB", "JAX MB", "first call"
    print(f"{'':34}" + "".join(f"{title:>11}" for title in titles))
    rows = []
    for name in (each for each in CASES if not names or each.startswith(names)):
        rows.append(measure(name))
        print(f"{name:34}" + "".join(f"{figure:11.2f}" for figure in rows[-1]), flush=True)
    for title, column in (("gradient / kernel", 2), ("first call / Numba's first call", 6)):
        figures = [row[column] for row in rows]
        print(f"{title}: median {statistics.median(figures):.1f}, worst {max(figures):.1f}")


main(*sys.argv[1:])
