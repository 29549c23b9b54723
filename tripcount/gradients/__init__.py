"""Reverse-mode differentiation: from a function and the plan of its tape to a forward and a reverse pass."""
