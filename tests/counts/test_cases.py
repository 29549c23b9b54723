"""The files in cases/ say in comments how precise each count has to be:

    ; success: 0
    ; want @f %for.cond backedge_taken == max(n, 0)
    ; want @f %for.cond exit:for.body->if.then exact
    ; want @f %while.cond total_trips <= bits(u.n) when u.s > 0

Formulas are Python over the arguments, signed (`n`) or unsigned (`u.n`). `==` and `exact` ask for an exact
count, and `<=` for a bound at least that tight. A count's condition has to hold wherever `when` does.
"""

import math
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import tripcount
from fuzz.campaign import options_in
from tests.counts.helper import assert_never_wrong, runs_of
from tripcount.ops.values import signed

HERE = Path(__file__).parent
CASES = sorted(HERE.glob("cases/*/*.ll"))
WANT = re.compile(r"^; want @f %(\S+) (\S+) (==|<=|exact)(?: (.*?))?(?: when (.*))?$", re.MULTILINE)
HELPERS = {"ceil": lambda a, b: -(-a // b), "bits": int.bit_length, "isqrt": math.isqrt}


def label(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("path", [*CASES, *sorted(HERE.glob("regressions/*.ll"))], ids=label)
def test_never_wrong(path):
    assert_never_wrong(path.read_text())


@pytest.mark.parametrize("path", [path for path in CASES if WANT.search(path.read_text())], ids=label)
def test_as_precise_as_wanted(path):
    text = path.read_text()
    success = options_in(text).success
    report = tripcount.analyze(text, success)["f"]
    runs = [(inputs, run) for inputs, run in runs_of(text) if run.returned and success in (None, run.result)]
    for header, what, relation, formula, when in WANT.findall(text):
        loop = report.loop(header)
        edges = {f"exit:{edge.source}->{edge.target}": edge.backedge_taken for edge in loop.exits}
        count = edges.get(what) or getattr(loop, what)
        assert count.kind == "exact" or (relation == "<=" and count.kind == "bound"), count
        assert when or count.condition_text == "True", count
        if not formula or what in edges:
            continue
        for inputs, run in runs:
            names = argument_names(report, inputs)
            entered = any(visit.header == header for visit in run.visits)
            if (entered or what == "total_trips") and (not when or eval(when, names)):
                claim, wanted = count.evaluate(report.bind(*inputs.arguments)), eval(formula, names)
                assert claim == wanted if relation == "==" else claim <= wanted, (count, inputs.description)


def argument_names(report, inputs):
    pairs = list(zip(report.function.arguments, inputs.arguments, strict=True))
    unsigned = SimpleNamespace(**{formal.name: actual for formal, actual in pairs})
    return (
        HELPERS
        | {formal.name: signed(actual, formal.type.bits) for formal, actual in pairs}
        | {"u": unsigned}
    )
