"""IR as clang, rustc, flang, Catalyst and XLA write it."""

from functools import cache
from pathlib import Path

import pytest

import tripcount

ADDRESS = 1 << 32


@cache
def module(name):
    return tripcount.analyze(Path(__file__).parent / "producers" / f"{name}.ll")


@pytest.mark.parametrize(
    ("file", "function", "counts"),
    [
        ("rust_O1", "index", ["n - 1"]),
        ("rust_O1", "index_store", ["n - 1"]),
        ("rust_O1", "inclusive", ["n"]),
        ("rust_O1", "rev", ["n - 1"]),
        ("rust_O1", "zip", ["floor(Min(x.1, y.1)/4) - 1", "Mod(Min(x.1, y.1), 4) - 1"]),
        ("rust_O0", "index", ["Mod(n, 2**64)"]),
        ("rust_O0", "matvec", ["Mod(m, 2**64)", "Mod(n, 2**64)"]),
        ("rust_O0", "inclusive", ["Mod(n, 2**64) + 1"]),
        ("clang_O2", "plain", ["floor(arg1/8) - 1", "Mod(arg1, 8) - 1"]),
        ("clang_O2", "range_for", ["floor((arg0.at8 - arg0[0])/8) - 1"]),
        ("flang_O1", "do_plain_", ["arg1[0] - 1"]),
    ],
)
def test_counts_read_as_a_person_would_write_them(file, function, counts):
    assert [str(loop.backedge_taken) for loop in module(file)[function].loops] == counts


@pytest.mark.parametrize("n", [-3, 0, 1, 5, 6, 7, 8, 21, 1000])
@pytest.mark.parametrize("gap", [8, 1 << 20])
def test_vector_unrolled_and_remainder_loops_add_up(n, gap):
    report = module("clang_O2")["scale"]
    bindings = report.bind(ADDRESS, ADDRESS + gap, n)
    vector, remainder, unrolled = (loop.total_trips.evaluate(bindings) for loop in report.loops)
    assert 4 * vector + remainder + 4 * unrolled == max(n, 0)


def test_a_size_read_again_after_an_opaque_call_is_not_a_limit():
    (loop,) = module("clang_O2")["size_reloaded"].loops
    assert loop.backedge_taken.kind == "unknown"
    assert "user_fn" in loop.backedge_taken.reason


def test_a_counter_in_memory_needs_its_buffers_apart():
    report = module("xla_scan")["call_kernel"]
    count = report.loops[0].backedge_taken
    counter = count.text.removeprefix("99 - ")
    apart = {name: ADDRESS * place for place, name in enumerate(count.symbol_names, 1)} | {counter: 0}
    assert count.evaluate(apart) == 99
    assert count.evaluate(dict.fromkeys(count.symbol_names, ADDRESS) | {counter: 0}) is None


def test_a_run_time_step_without_flags_has_a_condition():
    count = module("catalyst_for_step")["jit_for_step"].loops[0].backedge_taken
    assert count.evaluate({"arg4[0]": 10, "arg7[0]": 3}) == 4
    assert count.evaluate({"arg4[0]": 2**63 - 1, "arg7[0]": 3}) is None


def test_openmp_gives_a_thread_s_part_and_the_whole():
    (loop,) = module("openmp_O1")["omp_static.omp_outlined"].loops
    values = {"arg2[0]": 100, "omp.lower": 75, "omp.upper": 120}
    assert loop.total_trips.evaluate(values) == 25
    assert loop.shared_iterations.evaluate(values) == 100
    assert module("rust_O1")["index"].loops[0].shared_iterations is None


def test_gpu_registers_are_named_inputs():
    report = module("cuda_O1")["square_signed"]
    grid = {"threadIdx.x": 3, "blockIdx.x": 1, "blockDim.x": 32, "gridDim.x": 4}
    assert report.loops[0].total_trips.evaluate(grid | {"arg1": 1000}) == len(range(35, 1000, 128))
    assert set(grid) <= set(report.named_inputs)
