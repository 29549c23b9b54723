"""Unbounded integer arithmetic: terms, a prover, simplification and sums. It knows nothing of IR."""
