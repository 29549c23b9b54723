"""Holds an analysis against the reference interpreter."""

import random
import re
from collections import Counter
from contextlib import suppress

import pytest

from fuzz.c.compiler import CLANG, to_ir
from fuzz.campaign import options_in
from fuzz.inputs import draw
from fuzz.machine import Machine
from fuzz.trial import Settings, examine
from reference.interpreter import OutOfFuel
from tripcount.ir.reader import read
from tripcount.ops.values import UndefinedBehaviour as Undefined

LEVELS = ("-O0", "-O1", "-O2")


def compiled(source, level):
    """The IR of C source, with its names and with loops left whole."""
    if CLANG is None:
        pytest.skip("it needs clang")
    return to_ir(
        source, f"{level} -fno-discard-value-names -fno-unroll-loops -fno-vectorize -fno-slp-vectorize"
    )


def assert_never_wrong(text, runs=120):
    """Every number stated for `@f` agrees with real runs, of which there were some."""
    tally = Counter()
    failure = examine(text, options_in(text), Settings(runs=runs, sympy=True, must_loop=False), tally)
    assert failure is None, failure.message
    assert tally["runs"]


def runs_of(text, attempts=120):
    """Yield (inputs, run) for calls of `@f` that end without undefined behaviour."""
    machine, rng = Machine(read(text)), random.Random(1)
    for _ in range(attempts):
        inputs = draw(machine.module, machine.module.functions["f"], rng)
        with suppress(Undefined, OutOfFuel):
            yield inputs, machine.run("f", inputs.arguments, inputs.memory, inputs.globals, 3000)


def as_subject(text, name):
    """The module with this function renamed to `@f`."""
    return re.sub(rf"@{name}\(", "@f(", text)
