"""This package rewrites a copy of a function so that its variables and small callees are SSA values."""
