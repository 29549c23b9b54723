import dis
import itertools
import runpy
import sys
from types import FunctionType

import pytest

import tripcount
from tests.kernels.counting import counted
from tests.kernels.programs import program
from tripcount.kernels.bytecode import normalise

REPEATS_TESTS = sys.version_info < (3, 14)
INPUTS = list(itertools.product((-1, 0, 1, 4, 5), (0, 2, 6)))


def define(source):
    scope = {}
    exec(source, scope)
    return scope["kernel"]


def test_normalised_code_behaves_the_same():
    changed = 0
    for seed in range(400):
        function = define(program(seed))
        code, _ = normalise(function.__code__)
        changed += code.co_code != function.__code__.co_code
        assert [FunctionType(code, {})(*pair) for pair in INPUTS] == [function(*pair) for pair in INPUTS]
    assert changed > 100 or not REPEATS_TESTS


@pytest.mark.skipif(not REPEATS_TESTS, reason="this Python makes one copy of a test")
def test_the_last_test_becomes_a_jump_to_the_first():
    function = define("def kernel(i):\n    while (i > 0 and\n        i != 5):\n        i -= 1\n    return i")
    code, (test,) = normalise(function.__code__)
    assert (test.first, test.last) == (2, 3)
    first = next(i.offset for i in dis.get_instructions(code) if i.opname == "LOAD_FAST")
    assert next(i.argval for i in dis.get_instructions(code) if i.opname == "JUMP_BACKWARD") == first


def test_code_without_a_while_is_left_alone():
    code = define("def kernel(n):\n    for i in range(n):\n        n += i\n    return n").__code__
    assert normalise(code) == (code, ())


@pytest.mark.parametrize("seed", [*range(10), 22, 41])
def test_random_nests_are_counted_as_the_interpreter_runs_them(seed, tmp_path):
    file = tmp_path / "nest.py"
    file.write_text(program(seed))
    report = tripcount.analyze_kernel(runpy.run_path(str(file))["kernel"], 1, 1)
    scope, lines = counted(str(file)), file.read_text().splitlines()
    places = [loop.location.line for loop in report.loops]
    assert all(loop.from_source for loop in report.loops)
    assert len(set(places)) == len(places)
    assert all(lines[line - 1].split()[0] in ("for", "while") for line in places)
    for pair in INPUTS:
        scope["_starts"].clear()
        scope["kernel"](*pair)
        for loop in report.loops:
            count, truth = loop.total_iterations, scope["_starts"][loop.location.line]
            if (
                set(count.symbol_names) <= {"n", "m"}
                and (claim := count.evaluate(report.bind(*pair))) is not None
            ):
                assert claim == truth if count.kind == "exact" else claim >= truth
