"""The fuzzer finds faults that are planted for it, and its interpreter agrees with the machine."""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from click.testing import CliRunner

import tripcount
from fuzz.__main__ import main
from fuzz.campaign import campaign, options_in
from fuzz.generate import generate
from fuzz.inputs import draw
from fuzz.lower import lower
from fuzz.machine import Machine
from fuzz.trial import Settings, examine
from fuzz.values import Feature
from reference.interpreter import OutOfFuel
from tripcount.counts.analysis import Analysis
from tripcount.ops.values import UndefinedBehaviour
from tripcount.verify import Quantity


def first_finding(attempts):
    return next(campaign(range(100), Feature.COUNTERS, Settings(runs=12), Counter(), attempts))


def one_short(amount):
    return amount if amount.term is None else replace(amount, term=amount.term - 1)


def test_a_wrong_count_is_found_shrunk_and_replayed(monkeypatch, tmp_path):
    right = Analysis.backedges_by
    with monkeypatch.context() as patch:
        patch.setattr(Analysis, "backedges_by", lambda *question: one_short(right(*question)))
        finding = first_finding(200)
        assert finding.failure.kind == "exit"
        assert lower(finding.program).count("\n") <= 16
        (path := tmp_path / "case.ll").write_text(str(finding))
        assert CliRunner().invoke(main, [str(path)]).exit_code == 1
    assert CliRunner().invoke(main, [str(path)]).exit_code == 0


def test_a_crash_is_a_failure(monkeypatch):
    monkeypatch.setattr(Analysis, "backedges", lambda *_: 1 // 0)
    assert first_finding(0).failure.kind.startswith("crash: ZeroDivisionError")


def test_the_command_prints_what_it_checked():
    result = CliRunner().invoke(
        main, ["--seed", "3", "--programs", "6", "--feature", "exits", "--patience", "0"]
    )
    assert result.exit_code == 0 and result.output.endswith("claims checked, 0 failures\n")


def test_the_interpreter_and_native_code_see_the_same_loops():
    compared = 0
    for seed in range(60):
        text = lower(generate(seed))
        if "%p" in text or "@input" in text or "freeze" in text:
            continue
        report = tripcount.analyze(text)["f"]
        machine, rng = Machine(report.program.module), random.Random(seed)
        inputs = draw(machine.module, report.function, rng)
        with suppress(UndefinedBehaviour, OutOfFuel):
            expected = machine.run("f", inputs.arguments, inputs.memory, inputs.globals, 5000)
            [run] = report.verify(*inputs.arguments).runs
            trips = {row.loop: row.observed for row in run.rows if row.quantity is Quantity.TOTAL_TRIPS}
            assert trips == {header: expected.executions[(), header] for header in machine.loops["f"]}, text
            assert run.ending == ("normal" if expected.returned else "aborted"), text
            compared += 1
    assert compared >= 10


def test_the_totals_of_a_void_function_are_checked():
    text = """define void @f(i8 %n) {
    entry:
      br label %body
    body:
      %i = phi i8 [0, %entry], [%next, %body]
      %next = add i8 %i, 1
      %done = icmp eq i8 %next, %n
      br i1 %done, label %end, label %body
    end:
      ret void
    }"""
    assert examine(text, options_in(text), Settings(runs=5), tally := Counter()) is None
    assert tally["trips claims"]
