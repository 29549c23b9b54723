"""Gradients beside their peers: C kernels beside Enzyme, and Numba kernels beside JAX."""
