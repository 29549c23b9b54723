"""Enzyme's gradients of C kernels, with and without `tripcount rewrite`."""
