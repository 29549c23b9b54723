"""The ledger itself: a rule without a check must be named."""

import importlib
import sys

import pytest

from tests.rules.ledger import Ledger, modules_of
from tripcount.arith.context import Context

SOURCE = """\
from tripcount.arith.context import memoized

@memoized
def halve(x):
    if x is None:
        return None
    if x < 0:
        return -1
    return 0 if x < 2 else x // 2

class Box:
    @property
    def items(self):
        def inner():
            yield 1
            yield 2
        return inner()

def forward(x):
    return x
"""


@pytest.fixture
def sample(tmp_path, monkeypatch):
    (tmp_path / "sample_rules").mkdir()
    (tmp_path / "sample_rules" / "__init__.py").write_text("")
    (tmp_path / "sample_rules" / "first.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("sample_rules.first")
    for name in [name for name in sys.modules if name.startswith("sample_rules")]:
        del sys.modules[name]


def missing(module, check):
    return [rule.removeprefix(module.__file__) for rule in Ledger([module], {"one": check}).unchecked()]


def everything(sample):
    return [sample.halve(-1), sample.halve(0), sample.halve(4), *sample.Box().items, sample.forward(1)]


def test_nothing_is_missing_once_every_rule_has_fired(sample):
    assert missing(sample, lambda: everything(sample) == [-1, 0, 2, 1, 2, 1]) == []


def test_statements_arms_and_yields_that_never_ran_are_named(sample):
    found = missing(sample, lambda: [sample.halve(4), next(sample.Box().items), sample.forward(None)])
    assert found == [":8: -1", ":9: 0", ":16: 2", ":20: x"]


def test_an_unchecked_rule_fails_the_test(sample):
    with pytest.raises(pytest.fail.Exception, match=r"first\.py:8: -1"):
        Ledger([sample], {"one": lambda: sample.halve(4)}).assert_complete()


def test_a_remembered_answer_does_not_hide_its_rule(sample):
    with Context() as context:
        everything(sample)
        assert [len(memo) for memo in context.memos.values()] == [3]
        assert missing(sample, lambda: everything(sample)) == []


def test_rules_count_only_when_something_was_compared(sample):
    def check():
        ledger.attempt(lambda: everything(sample) and 0)
        with ledger.aside():
            everything(sample)
        return 1

    ledger = Ledger([sample], {"one": check})
    everything(sample)
    assert len(ledger.unchecked()) == 7


def test_a_check_that_compares_nothing_fails(sample):
    with pytest.raises(AssertionError, match="compared nothing"):
        missing(sample, lambda: 0)


def test_the_functions_are_put_back_after_a_failure(sample):
    code = sample.forward.__code__
    with pytest.raises(ZeroDivisionError):
        missing(sample, lambda: 1 // sample.forward(0))
    assert sample.forward.__code__ is code


def test_a_new_file_is_watched_without_being_named(sample, tmp_path):
    (tmp_path / "sample_rules" / "second.py").write_text("def new(x):\n    return x + 1\n")
    importlib.invalidate_caches()
    ledger = Ledger(modules_of(sys.modules["sample_rules"]), {"one": lambda: everything(sample)})
    assert ledger.unchecked() == [f"{tmp_path / 'sample_rules' / 'second.py'}:2: x + 1"]
