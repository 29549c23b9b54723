"""Scalar evolution: IR values as width-exact expressions, their recurrences, and facts by place."""
