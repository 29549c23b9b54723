"""A written argument may have a second name that is no argument."""

import numba
import numpy as np
import pytest
from numba.experimental import jitclass, structref

import tripcount
from fuzz.c import compiler
from fuzz.gradients import Native

VECTOR = numba.float64[::1]
LARGE = np.ones(200_000)  # which Numba does not copy


@jitclass([("c", VECTOR), ("other", numba.optional(VECTOR)), ("unset", numba.types.List(VECTOR))])
class Model:
    def __init__(self, c, other):
        self.c, self.other = c, other


def test_an_array_in_an_object():
    def kernel(x, model):
        x[1] *= x[1]
        return x[1] * model.c[1]

    x, gradient = np.full(2, 3.0), tripcount.grad(kernel)
    assert gradient(x.copy(), Model(x, None)).tolist() == [0, 18]
    for model in (Model(x, None), Model(np.ones(2), x[1:])):
        with pytest.raises(tripcount.InputError, match="an array in model may overlap"):
            gradient(x, model)
    with pytest.raises(tripcount.InputError, match="an array in model may overlap"):
        tripcount.vjp(kernel, x, Model(x, None))
    assert x.tolist() == [3, 3]


@structref.register
class BoxType(numba.types.StructRef):
    pass


class Box(structref.StructRefProxy):
    pass


structref.define_proxy(Box, BoxType, ["c"])
LINK = numba.deferred_type()


@jitclass([("c", VECTOR), ("next", numba.optional(LINK))])
class Node:
    def __init__(self, c, following):
        self.c, self.next = c, following


LINK.define(Node.class_type.instance_type)


def in_a_box(x, box):
    x[1] *= x[1]
    return x[1] * box.c[1]


def in_a_ring(x, node):
    x[1] *= x[1]
    return x[1] * node.next.next.c[1]


def ring(c):
    last = Node(c, None)
    last.next = first = Node(np.ones(2), Node(np.ones(2), last))
    return first


@pytest.mark.parametrize(("kernel", "holder"), [(in_a_box, Box), (in_a_ring, ring)])
def test_an_array_in_a_structref_or_behind_a_deferred_type(kernel, holder):
    x, gradient = np.full(2, 3.0), tripcount.grad(kernel)
    assert gradient(x.copy(), holder(x)).tolist() == [0, 18]
    with pytest.raises(tripcount.InputError, match="may overlap"):
        gradient(x, holder(x))


def test_a_global_array():
    def kernel(x):
        x[1] *= x[1]
        return x[1] * LARGE[x.size]

    assert tripcount.grad(kernel)(np.ones(2)).tolist() == [0, 2]
    for call in (tripcount.grad(kernel), lambda x: tripcount.vjp(kernel, x)):
        with pytest.raises(tripcount.InputError, match="global array"):
            call(LARGE[1:3])


@pytest.mark.skipif(compiler.CLANG is None, reason="needs clang")
def test_a_test_of_overlap_reads_nothing_that_the_function_leaves_unread():
    source = """double f(double *x, long *s, long m) {
        double t = 1; if (m < 3) for (long k = 0; k < s[m]; k++) x[k] = t *= x[3] * t; return t * x[0]; }"""
    report = tripcount.analyze(compiler.to_ir(source, "-O2 -fno-discard-value-names"))["f"]
    made = Native(report, ["x"], no_overlap=True)
    for m in (0, 10**11):
        assert made.fault([0.7, 0.8, 0.9, 1.1], [2, 3, 1], m) is None


def test_a_record_or_a_buffer_that_shares_memory_with_an_array():
    def through_a_record(record, weights):
        record.weight = 5.0
        return weights[0] * weights[0]

    def through_a_buffer(buffer, weights):
        buffer[0] = 5.0
        return weights[0] * weights[0]

    table, plain = np.ones(2, [("weight", "f8"), ("count", "i8")]), np.ones(2)
    for kernel, holder, weights in (
        (through_a_record, table[0], table["weight"]),
        (through_a_buffer, memoryview(plain), plain),
    ):
        with pytest.raises(tripcount.InputError, match="may overlap"):
            tripcount.vjp(kernel, holder, weights, argnums=1)
        assert tripcount.grad(kernel, 1)(holder, np.ones(2)).tolist() == [2, 0]


def test_a_pullback_keeps_the_identity_and_the_strides_of_its_arrays():
    def kernel(a, b, w):
        return w * a.strides[0] * (2.0 if a is b else 1.0)

    row = np.zeros((6, 4))[::2][:1]
    assert tripcount.vjp(kernel, row, row, 1.0, argnums=2)[0] == 2 * 64
