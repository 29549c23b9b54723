"""The error for what cannot be differentiated."""

from __future__ import annotations

from tripcount.errors import InputError
from tripcount.ir.model import Instruction
from tripcount.scev.obstacles import quote


def refusal(instruction: Instruction, why: str) -> InputError:
    """Return the error for an instruction. `why` is a clause that may call it "it"."""
    return at_line_of(instruction, f"cannot differentiate {quote(instruction)}: {why}")


def at_line_of(instruction: Instruction, cause: str) -> InputError:
    place = instruction.location
    return InputError(cause, place.file, place.line) if place and place.line else InputError(cause)
