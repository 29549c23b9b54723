"""Seeded runs of the fuzzer. A failure prints IR that `python -m fuzz FILE` checks again."""

from collections import Counter

import pytest

from fuzz.campaign import campaign, claims_checked
from fuzz.trial import Settings
from fuzz.values import Feature

SEEDS = 120


@pytest.mark.parametrize("feature", list(Feature))
def test_no_claim_is_wrong(feature):
    tally, first = Counter(), 1000 * list(Feature).index(feature)
    finding = next(campaign(range(first, first + SEEDS), feature, Settings(), tally), None)
    assert finding is None, str(finding)
    assert claims_checked(tally) >= 5000
    assert min(tally[f"{what} claims"] for what in ("exit", "loop", "trips", "iterations", "position")) >= 200
    assert tally["sympy claims"] and tally["bound counts"]
    assert tally["callee trips claims"] or feature is not Feature.CALLS
