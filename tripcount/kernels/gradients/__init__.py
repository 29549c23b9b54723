"""Gradients of Numba kernels: the transformation's passes, compiled, and called from Numba's own code."""
