"""A count as a function in LLVM IR, C or Python, for a compiler to call before the forward pass.

The function computes in 64 bits. If a step would not fit, it starts again with numbers as wide as the
ranges of the inputs can require. It returns the count, or one of the negative codes of `Code`.

`expander.Expander` writes the 64-bit code for LLVM, here and into any function that is being built.
"""

from tripcount.symbolic.emit.function import Language, emit
from tripcount.symbolic.emit.program import Code, Parameter
from tripcount.symbolic.emit.signature import identifier

__all__ = ["Code", "Language", "Parameter", "emit", "identifier"]
