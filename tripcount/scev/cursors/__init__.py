"""Bounds for a nest whose loops move shared cursors by amounts that data decides, as a quicksort's do.

Closed forms write a cursor as its start plus the count of each inner loop, and across two levels the wraps
in those formulas defeat the prover. Here each phi stays a variable, over the integers:

    slices       the instructions that the nest's branches depend on
    skeleton     those as linear terms, with what must hold for none of them to wrap
    invariants   the differences of cursors that stay ordered at each header
    ranks        a difference that falls on each back edge, and how large it can start
"""
