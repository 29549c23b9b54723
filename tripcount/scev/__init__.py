"""Scalar evolution: IR values as functions of loop indices, and the backedge-taken count of each loop."""

from tripcount.scev.scalar_evolution import LoopSummary, ScalarEvolution

__all__ = ["LoopSummary", "ScalarEvolution"]
