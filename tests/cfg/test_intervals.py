import operator
import random

import pytest

from tripcount.cfg.intervals import Intervals


def members(intervals):
    return {value for value in range(1 << intervals.bits) if value in intervals}


def signed(value, bits):
    return value - (value >> (bits - 1) << bits)


@pytest.mark.parametrize("predicate", ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"])
@pytest.mark.parametrize("bits", [1, 4])
def test_comparing(predicate, bits):
    compare = getattr(operator, predicate[-2:])
    reading = [signed(value, bits) if predicate[0] == "s" else value for value in range(1 << bits)]
    for limit in range(1 << bits):
        expected = {value for value in range(1 << bits) if compare(reading[value], reading[limit])}
        assert members(Intervals.comparing(predicate, bits, limit)) == expected


def test_operations_agree_with_sets():
    rng = random.Random(0)
    for _ in range(200):
        x, y = (set(rng.sample(range(16), rng.randint(0, 16))) for _ in range(2))
        a, b = Intervals.points(4, x), Intervals.points(4, y)
        assert a | b == Intervals.points(4, x | y)
        assert a & b == Intervals.points(4, x & y)
        assert ~a == Intervals.points(4, set(range(16)) - x)
        assert members(a.coarsened(2)) >= x
        assert members(a.before_zext(3)) == x & set(range(8))
        assert members(a.before_sext(3)) == {value for value in range(8) if signed(value, 3) % 16 in x}
        assert members(a.before_trunc(5)) == {value for value in range(32) if value % 16 in x}
        assert members(a.before_trunc(6)) >= {value for value in range(64) if value % 16 in x}
