"""Rewrites a module, and holds the result against the original in the reference interpreter."""

import shutil
import subprocess
from collections import Counter

import pytest

import tripcount
from fuzz.rewrites import compare_runs


def rewritten(text, function="f", ways=("returned",), **options):
    """The rewrite, which is a fixed point, and behaves as `text` does in runs that end in each of `ways`."""
    rewrite, tally = tripcount.rewrite_for_enzyme(text, function, **options), Counter()
    assert tripcount.rewrite_for_enzyme(rewrite.text, function, **options).text == rewrite.text
    failure = compare_runs(text, rewrite.text, function, tally)
    assert failure is None, failure.message
    assert all(tally[f"runs {way}"] for way in ways), tally
    return rewrite


def actions(rewrite):
    return [str(outcome.action) for outcome in rewrite.outcomes]


def block(text, label):
    """The instructions of the first block that has this label."""
    return text.partition(f"\n{label}:")[2].partition("\n")[2].partition("\n\n")[0]


def tool(name, *arguments, input):
    if shutil.which(name) is None:
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([name, *arguments], input=input, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout
