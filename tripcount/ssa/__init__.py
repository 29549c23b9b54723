"""Rewrites a copy of a function so that its variables and its small callees are plain SSA values."""
