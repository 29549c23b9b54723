"""Runs the analysed code natively, in a child process, and holds the counts against what it did."""

from tripcount.verify.api import verify
from tripcount.verify.buffers import Buffer, Offset
from tripcount.verify.results import Ending, Quantity, Row, Run, Sample, Verdict, Verification

__all__ = [
    "Buffer",
    "Ending",
    "Offset",
    "Quantity",
    "Row",
    "Run",
    "Sample",
    "Verdict",
    "Verification",
    "verify",
]
