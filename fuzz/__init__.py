"""A differential fuzzer: random programs, and every claim about them against a reference interpreter."""
