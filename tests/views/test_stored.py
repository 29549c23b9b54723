"""stored/version1.json was written by release 0.1. It must keep opening, so it is never regenerated."""

import json
from pathlib import Path

import pytest
import sympy

import tripcount
from tests.cli.helper import SAMPLES
from tripcount.views.records import record
from tripcount.views.to_json import function_json

VERSION_1 = Path(__file__).parent / "stored" / "version1.json"


def test_a_version_1_report_opens():
    stored = tripcount.load_report(VERSION_1)
    loop = stored["checked_sum"].loop("for.cond")
    assert loop.backedge_taken.expr == sympy.Max(0, sympy.Symbol("n", integer=True))
    assert (str(loop.location), loop.exits[1].why) == ("bounds_check.c:6", "calls exit")
    inner = stored["forward_substitute"].loops[1]
    assert inner.parent.header == "for.body"
    assert inner.total_iterations.evaluate({"n": 100}) == 4950
    stride = stored["clear_every"].loops[0].total_trips
    assert [stride.evaluate({"n": n, "step": 10}) for n in (95, -1)] == [10, None]
    assert stored["lower_bound"].loops[0].backedge_taken.kind == "bound"
    assert stored["length"].loops[0].backedge_taken.evaluate({}) is None
    assert stored["product"].loops[1].total_iterations.evaluate({"indptr": [0, 2, 7], "y.shape[0]": 2}) == 7
    assert stored.files[-1].error.cause == "no such file"


def test_a_version_1_report_opens_whole():
    written = json.loads(VERSION_1.read_text())
    for file, opened in zip(written["files"], tripcount.load_report(VERSION_1).files, strict=True):
        for function in file["functions"]:
            assert_contains(
                json.loads(json.dumps(function_json(opened.functions[function["name"]]))), function
            )


def assert_contains(new, old):
    """Later releases may add members."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_contains(new[key], value)
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_contains(*pair)
    else:
        assert new == old


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.ll")), ids=lambda path: path.stem)
def test_a_report_reads_back_as_it_was(path):
    module = tripcount.analyze(path)
    stored = tripcount.load_report(module.to_json())
    assert list(stored) == list(module)
    for name, report in module.items():
        assert str(stored[name]) == str(report)
        for before, after in zip(record(report).counts, stored[name].counts, strict=True):
            for value in (3, 40):
                values = {symbol: value + 2 * k for k, symbol in enumerate(before.symbol_names)}
                assert after.evaluate(values) == before.evaluate(values)


def test_bytes_in_any_encoding():
    assert "length" in tripcount.load_report(VERSION_1.read_text().encode("utf-16"))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"format_version": 1', '"format_version": 99', "format version 99"),
        ("tripcount-analysis", "other", "not a report"),
        ('"header"', '"heading"', "'header' is missing"),
        ('"depth": 1', '"depth": "1"', "should be of type int"),
        ('"expr": "Max(0, n)"', '"expr": "print(n)"', "no function named 'print'"),
        ('"files": [', '"files": [[', "not JSON"),
    ],
)
def test_what_is_not_a_whole_report_is_refused(old, new, said):
    with pytest.raises(tripcount.InputError, match=said):
        tripcount.load_report(VERSION_1.read_text().replace(old, new))


def test_a_missing_file(tmp_path):
    with pytest.raises(tripcount.InputError, match="no such file"):
        tripcount.load_report(tmp_path / "none.json")
