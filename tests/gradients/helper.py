"""Both passes of a function of the arrays `x` and `y`, with every output seeded by 1."""

import ctypes

import numpy as np


def gradient(made, x, y, *rest):
    arguments = [np.array(x), np.array(y), *rest]
    shadows = made.shadows(arguments, np.ones)
    _, tape = made.forward(arguments, shadows)
    made.call("_reverse", arguments, shadows, ctypes.c_void_p(tape.ctypes.data))
    return np.concatenate(list(shadows.values()))
