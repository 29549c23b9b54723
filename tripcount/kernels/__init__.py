"""Numba: a dispatcher in, IR with a map of names and lines out. The only package that imports Numba."""
