"""Scalar evolution: IR values as functions of loop indices, and how often each loop goes round."""

from tripcount.scev.scalar_evolution import LoopSummary, ScalarEvolution

__all__ = ["LoopSummary", "ScalarEvolution"]
