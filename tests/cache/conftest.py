import pytest

from tripcount.cache.inlining import InlineCost


@pytest.fixture
def summaries(monkeypatch):
    """Plan every callee that has a loop from its summary, however cheap it would be to inline."""
    monkeypatch.setattr(InlineCost, "is_cheap", lambda *_: False)
