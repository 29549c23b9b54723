from dataclasses import replace

from tests.cli.helper import counted, rows, run, run_json, sample
from tripcount.counts.analysis import Analysis


def test_help_says_that_it_executes_the_code():
    assert "only command that executes the analysed code" in " ".join(run("verify", "--help").stdout.split())


def test_predicted_stands_beside_observed():
    shown = rows(run("verify", sample("triangle"), "--at", "n=100").stdout)
    assert "for.body4 iterations 4,950 4,950 agrees" in shown


def test_an_abnormal_run_is_no_mismatch():
    stored = run_json("verify", sample("bounds_check"), "--at", "n=100", "--at", "size=7")
    (function,) = stored["files"][0]["functions"]
    assert function["ok"]
    assert [each["ending"] for each in function["runs"]] == ["aborted"]


def test_a_count_that_is_off_by_one_gives_status_1(monkeypatch):
    right = Analysis.backedges
    monkeypatch.setattr(Analysis, "backedges", lambda *given: replace(a := right(*given), term=a.term + 1))
    result = run("verify", "-", "--at", "n=5", "--at", "m=0", input=counted(), status=1)
    assert any(line.startswith("head back edges 6 5 MISMATCH") for line in rows(result.stdout))
