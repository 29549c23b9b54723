import ctypes
import random
import shutil
import subprocess

import llvmlite.binding as llvm
import pytest

import tripcount
from tests.cli.helper import SAMPLES, counted, run, sample
from tests.counts.helper import compiled
from tripcount.symbolic.emit import Code, Language
from tripcount.views.sizer import sizer

COMPILER = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
C_TYPES = {"ptr": ctypes.c_uint64, "float": ctypes.c_float, "double": ctypes.c_double, "i32": ctypes.c_int32}


def define(source, name):
    scope = {}
    exec(source, scope)
    return scope[name]


def loader(source, language, folder, *others):
    """From a function's name and its parameters' types to something to call."""
    if language is not Language.LLVM:
        source = "\n".join([source, *others])
    if language is Language.PYTHON:
        scope = {}
        exec(source, scope)
        return lambda name, _: scope[name]
    if language is Language.C:
        if COMPILER is None:
            pytest.skip("no C compiler")
        (folder / "sizes.c").write_text(source)
        subprocess.run(
            [COMPILER, "-std=c99", "-shared", "-fPIC", "sizes.c", "-o", "sizes.so"], cwd=folder, check=True
        )
        library = ctypes.CDLL(str(folder / "sizes.so"))
        return lambda name, types: ctypes.CFUNCTYPE(ctypes.c_int64, *types)((name, library))
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    module = llvm.parse_assembly(source)
    for other in others:
        module.link_in(llvm.parse_assembly(other))
    module.verify()
    engine = llvm.create_mcjit_compiler(
        module, llvm.Target.from_default_triple().create_target_machine(opt=0)
    )
    engine.finalize_object()
    return lambda name, types: ctypes.CFUNCTYPE(ctypes.c_int64, *types)(engine.get_function_address(name))


@pytest.fixture(scope="module")
def counts():
    """The tape and each loop's numbers, for every function of every sample."""
    found = []
    for path in sorted(SAMPLES.glob("*.ll")):
        for report in tripcount.analyze(path).values():
            numbers = [c for loop in report.loops for c in (loop.backedge_taken, loop.total_iterations)]
            numbers += [report.cache_plan().bytes] if report.loops else []
            found += [(report, count) for count in numbers if count.text is not None]
    return found


def value_for(rng, bits, is_pointer):
    if is_pointer:
        return 4096 * rng.randrange(1, 1 << 20)
    top = (1 << bits - 1) - 1
    return rng.choice(
        [rng.randrange(-2, 70), rng.randrange(70), top, -top - 1, rng.randint(0, top), top >> 20]
    )


def expected(count, values):
    number = count.evaluate(values)
    return (
        Code.CONDITION_FALSE if number is None or number < 0 else number if number < 2**63 else Code.OVERFLOW
    )


@pytest.mark.parametrize("language", Language)
def test_every_sample_agrees_with_evaluate(counts, language, tmp_path):
    made = [sizer(report, count, language, f"size{k}") for k, (report, count) in enumerate(counts)]
    load = loader("", language, tmp_path, *(each.source for each in made))
    rng, outcomes = random.Random(0), set()
    for k, ((report, count), each) in enumerate(zip(counts, made, strict=True)):
        assert each.takes_arguments
        shapes = {n: (found.bits or 64, found.is_pointer) for n, found in report.named_inputs.items()}
        types = [C_TYPES.get(argument.type.text, ctypes.c_int64) for argument in report.function.arguments]
        function = load(f"size{k}", types + [ctypes.c_int64] * len(each.symbols))
        names = [*report.argument_names, *each.symbols]
        for _ in range(60):
            values = {n: value_for(rng, *shapes.get(n, (64, False))) for n in names if n}
            wanted = expected(count, values)
            assert function(*(values.get(name, 0.5) for name in names)) == wanted, (str(count), values)
            outcomes.add(min(wanted, 0))
    assert len(counts) > 40
    assert outcomes == {0, Code.OVERFLOW, Code.CONDITION_FALSE}


@pytest.mark.parametrize("language", Language)
def test_floats_and_flags_keep_their_places(language, tmp_path):
    ir = counted(
        limit="%k", arguments="double %h, i1 %flag, i64 %n", before="%k = select i1 %flag, i64 %n, i64 3"
    )
    source = run("emit", "-", "--lang", language, "--count=iterations", input=ir).stdout
    load = loader(source, language, tmp_path)  # which keeps the code in memory
    function = load("f_iterations", [ctypes.c_double, ctypes.c_bool, ctypes.c_int64])
    assert [function(0.5, flag, 10) for flag in (True, False)] == [10, 3]


def test_the_default_is_the_tape():
    source = run("emit", sample("time_steps"), "--lang=python").stdout
    assert define(source, "diffuse_tape_bytes")(None, 11, 5) == 8 * 10 * 5


@pytest.mark.parametrize("loop", ["for.body4", "%for.body4", "7"])
def test_a_loop_is_chosen_by_header_or_line(loop):
    source = run("emit", sample("triangle"), "--lang=python", "--loop", loop, "--name=total").stdout
    assert define(source, "total")(0, 0, 10) == 45


def test_other_symbols_follow_the_arguments():
    result = run("emit", sample("triangle"), "--lang=python", "--loop=7", "--count=back-edges", "--name=f")
    assert "after the arguments, the function takes k1" in result.stderr
    assert define(result.stdout, "f")(0, 0, 10, 4) == 3


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([sample("triangle"), "--count=iterations"], "choose one loop"),
        ([sample("triangle"), "--loop=for.bod"], "did you mean"),
        ([sample("search"), "-f", "length", "--count=iterations"], "the count is unknown"),
    ],
)
def test_what_cannot_be_emitted(arguments, said):
    assert said in run("emit", "--lang=c", *arguments, status=2).stderr


def test_a_kernels_sizer_takes_its_arrays_under_njit():
    import numba
    import numpy as np

    source = run("emit", f"{SAMPLES}/numba_kernels.py:lower_product", "--lang=python", "--name=size").stdout
    assert numba.njit(define(source, "size"))(np.ones((10, 10)), np.ones(10)) == 8 * 55


def test_a_kernels_sizer_has_its_defaults_and_its_rest():
    import numba

    def kernel(n, m=4, *rest):
        total = 0.0
        for i in range(n * m + len(rest)):
            total += i**0.5
        return total

    def emitted(*arguments):
        report = tripcount.analyze_kernel(numba.njit(kernel), *arguments)
        return define(sizer(report, report.loops[0].total_iterations, Language.PYTHON, "size").source, "size")

    assert emitted(3, 5)(3) == 12
    assert emitted(3, 5, 1, 1)(3, 5, 1, 1) == 17
    assert emitted(3, 5, 1, 1)(3, 5, 1) == Code.CONDITION_FALSE


FLOATS = """volatile int sink;
void f(float t, double end, int n, long m) {
  for (; t < __builtin_sqrt(end) - 1e-3; t += __builtin_fabs(__builtin_ceil(end) / n)) sink = 1;
  for (long i = 0; i < m; i++) for (long j = (long)__builtin_floor(-end * m); j < 0; j++) sink = 1; }"""


@pytest.mark.parametrize("language", Language)
def test_floats_round_as_in_evaluate(language, tmp_path):
    report = tripcount.analyze(compiled(FLOATS, "-O1"))["f"]
    counts = [report.loops[0].total_trips, report.loops[2].total_trips]
    types = [ctypes.c_float, ctypes.c_double, ctypes.c_int32, ctypes.c_int64]
    rng, outcomes = random.Random(0), set()
    for k, count in enumerate(counts):
        (folder := tmp_path / str(k)).mkdir()
        load = loader(sizer(report, count, language, "size").source, language, folder)
        reals = (0.0, 0.1, 7.3, 1e6, -2.5, 1e-17, 1e30, float("inf"), float("nan"))
        for _ in range(300):
            values = rng.choice(reals), rng.choice(reals), rng.randint(-1, 900), rng.choice((3, 2**31, 2**62))
            wanted = expected(count, report.bind(*values))
            assert load("size", types)(*values) == wanted, (str(count), values)
            outcomes.add(min(wanted, 0))
    assert outcomes == {0, Code.OVERFLOW, Code.CONDITION_FALSE}


def test_floats_work_under_njit():
    import numba

    report = tripcount.analyze(compiled(FLOATS, "-O1"))["f"]
    count, values = report.loops[0].total_trips, (0.1, 7.3, 300, 2)
    size = define(sizer(report, count, Language.PYTHON, "size").source, "size")
    assert numba.njit(size)(*values) == count.evaluate(report.bind(*values)) > 90


@pytest.mark.parametrize("language", [Language.C, Language.LLVM])
def test_arrays_follow_the_arguments_as_a_pointer_and_a_length(language, tmp_path):
    source = """volatile float sink;
    void f(int **rows, int n) {
      for (int r = 0; r < n; r++) for (int i = 0; i < rows[r][1]; i++) sink = i; }"""
    report = tripcount.analyze(compiled(source, "-O1"))["f"]
    made = sizer(report, report.loops[1].total_trips, language, "size")
    assert made.symbols == ("memory.i32", "rows.ptr")
    rows = [(ctypes.c_int32 * 2)(0, n) for n in (4, 5)]
    table = (ctypes.c_void_p * 2)(*map(ctypes.addressof, rows))
    load = loader(made.source, language, tmp_path)
    size = load("size", [ctypes.c_void_p, ctypes.c_int32, *[ctypes.c_void_p, ctypes.c_int64] * 2])
    assert [size(table, n, None, 2**62, table, 2) for n in (1, 2, 3)] == [4, 9, Code.INDEX_OUT_OF_RANGE]
