"""Damaged samples give a module that can be written back or an InputError, and nothing else.

For a longer run:  python -m tests.ir.test_fuzz FIRST_SEED COUNT
"""

import random
import re
import sys
from collections import Counter

import llvmlite.binding as llvm
import pytest

from tests.ir.helper import SAMPLES, assert_survives_writing, sample
from tests.ir.test_numbering import GAPS
from tripcount.errors import InputError
from tripcount.ir.reader import read

TEXTS = [*(path.read_text() for path in sorted(SAMPLES.iterdir())), GAPS]
BITCODE = llvm.parse_assembly(sample("debug.ll"), llvm.create_context()).as_bitcode()
PIECE = re.compile(r'[%@!]?"[^"\n]*"|[-%@!#\w.]+|\s+|.')
WORDS = sorted({piece for text in TEXTS for piece in PIECE.findall(text)})
WORDS += [
    "+inf",
    "f0x7F",
    "0.1",
    "9" * 30,
    "/*",
    "*/",
    '"',
    "\\",
    "\0",
    "\xa0",
    '%"1"',
    '@"\\FF"',
    "distinct",
]


def damaged_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.1 else data)


def damaged_text(rng, text):
    pieces = text.splitlines(keepends=True) if rng.random() < 0.2 else PIECE.findall(text)
    for _ in range(rng.choice((1, 1, 2, 3))):
        at = rng.randrange(len(pieces))
        old = pieces[at]
        # A piece that starts alike often leaves the module valid, and so gets past LLVM to our own code.
        alike = rng.choice([word for word in WORDS if word[:1] == old[:1]] or WORDS)
        new = rng.choice(("", old + old, rng.choice(WORDS), f"{old} {rng.choice(WORDS)}", alike, alike))
        if rng.random() < 0.3:
            pieces = [new if piece == old else piece for piece in pieces]
        else:
            pieces[at] = new
    return "".join(pieces).encode()


def damaged(seed):
    rng = random.Random(seed)
    if rng.random() < 0.15:
        return damaged_bytes(rng, rng.choice((BITCODE, rng.choice(TEXTS).encode())))
    return damaged_text(rng, rng.choice(TEXTS))


def is_read(seed):
    try:
        module = read(damaged(seed), "fuzz.ll")
    except InputError as error:
        assert error.file == "fuzz.ll" and error.cause.isprintable()
        return False
    assert_survives_writing(module)
    return True


@pytest.mark.parametrize("first", range(0, 1500, 500))
def test_only_a_module_or_an_input_error_comes_out(first, capfd):
    assert 50 < sum(map(is_read, range(first, first + 500))) < 450
    assert capfd.readouterr() == ("", "")


if __name__ == "__main__":
    start, count = map(int, sys.argv[1:])
    outcomes = Counter()
    for seed in range(start, start + count):
        try:
            outcomes["read" if is_read(seed) else "refused"] += 1
        except Exception as error:
            outcomes["failed"] += 1
            print(f"seed {seed}: {error!r}", flush=True)
    print(dict(outcomes))
    sys.exit(outcomes["failed"] > 0)
