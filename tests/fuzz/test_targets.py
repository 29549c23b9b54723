"""Seeded runs of the fuzzers in C and of the sympy border. `python -m fuzz --target` repeats a failure."""

import shutil
import subprocess
from collections import Counter
from dataclasses import replace

import pytest
from click.testing import CliRunner

from fuzz.__main__ import main
from fuzz.c import programs
from fuzz.c.compiler import CLANG
from fuzz.campaign import claims_checked
from fuzz.targets import TARGETS
from reference.reverse.tape import Tape
from tripcount.summaries.instantiation import Instantiation
from tripcount.symbolic import to_sympy

needs_clang = pytest.mark.skipif(CLANG is None, reason="clang is not installed")


def passing(target, seeds):
    tally = Counter()
    assert not list(TARGETS[target].failures(seeds, tally))
    return tally


def first_failure(target, seeds):
    return next(TARGETS[target].failures(seeds, Counter()))[1]


@needs_clang
def test_counts_of_c_programs_are_those_of_a_native_run():
    tally = passing("c-counts", range(12))
    assert claims_checked(tally) >= 30_000
    assert min(tally[f"{what} claims"] for what in ("exit", "loop", "trips", "callee trips")) >= 3000


@needs_clang
def test_plans_of_c_functions_give_their_gradients():
    assert passing("c-plans", range(24))["gradient claims"] >= 50


@needs_clang
def test_plans_of_sweeps_over_arrays_give_their_gradients():
    tally = passing("c-arrays", range(12))
    assert tally["gradient claims"] >= 30
    assert tally["plans that share slots"] and tally["plans with replicas"]


def test_sympy_forms_agree_with_evaluate_in_any_order_of_substitution():
    assert passing("sympy", range(600))["sympy claims"] == 3600


@needs_clang
def test_a_wrong_total_of_a_callee_is_found(monkeypatch):
    real = Instantiation.__call__

    def one_less(self, estimate):
        found = real(self, estimate)
        return found if found.term is None else replace(found, term=found.term - 1)

    monkeypatch.setattr(Instantiation, "__call__", one_less)
    assert first_failure("c-counts", range(8)).kind.startswith("callee")


@needs_clang
def test_a_wrong_value_on_the_tape_is_found(monkeypatch):
    real = Tape.write

    def doubling(self, field, index, point, value):
        real(self, field, index, point, 2 * value if isinstance(value, float) else value)

    monkeypatch.setattr(Tape, "write", doubling)
    assert first_failure("c-plans", range(8)).kind == "gradient"


def test_a_quotient_that_sympy_misjudges_is_found(monkeypatch):
    monkeypatch.setattr(to_sympy, "_may_mislead", lambda _: False)
    assert first_failure("sympy", range(600)).kind == "sympy"


@pytest.mark.skipif(shutil.which("gcc") is None, reason="gcc is not installed")
@pytest.mark.parametrize("seed", range(3))
def test_whole_programs_have_no_undefined_behaviour(seed, tmp_path):
    checks = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"]
    assume = "-D__builtin_assume(fact)=if (!(fact)) abort()"
    command = ["gcc", "-w", *checks, assume, "-x", "c", "-", "-o", tmp_path / "program"]
    subprocess.run(command, input=programs.generate(seed), text=True, check=True)
    assert subprocess.run([tmp_path / "program"]).returncode == 0


@needs_clang
def test_programs_can_be_written_as_ir(tmp_path):
    options = ["--target", "c-counts", "--seed", "7", "--programs", "2", "--write", str(tmp_path)]
    assert CliRunner().invoke(main, options).exit_code == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["seed-7.ll", "seed-8.ll"]
    assert "@main(" in (tmp_path / "seed-7.ll").read_text()


@pytest.mark.parametrize("options", [["--write", "."], ["--target", "sympy", "--feature", "calls"]])
def test_options_of_another_target_are_refused(options):
    assert CliRunner().invoke(main, options).exit_code == 2
