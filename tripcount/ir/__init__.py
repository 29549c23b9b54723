"""Bytes in, a small immutable model of the IR out."""
