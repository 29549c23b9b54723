"""An `Input` says what a symbol of a count stands for."""

from __future__ import annotations

from dataclasses import dataclass, field

ALL_OF_MEMORY = "memory"


@dataclass(frozen=True, slots=True)
class Input:
    """A symbol is the signed value of an integer, a pointer's address, a float, or an array of integers."""

    name: str
    ir_name: str | None  # the value in the user's IR that the symbol equals
    is_argument: bool
    description: str
    bits: int = 0  # of an array, those of each item; 0 where it is no IR value
    is_pointer: bool = False
    known_at_entry: bool = True
    # For memory as it is on entry: a pointer, and the bytes from there.
    place: tuple[Input, int] | None = field(default=None, compare=False, repr=False)
    is_float: bool = False
    is_array: bool = False

    @property
    def is_all_of_memory(self) -> bool:
        """Say whether it is an array whose index is an address."""
        return self.is_array and self.name.rpartition(".")[0] == ALL_OF_MEMORY


def items_phrase(bits: int, is_pointer: bool) -> tuple[str, str]:
    """Return the suffix of an array's name, and what its items are called."""
    return ("ptr", "pointer") if is_pointer else (f"i{bits}", f"{bits}-bit integer")


def all_of_memory(bits: int, is_pointer: bool) -> Input:
    suffix, item = items_phrase(bits, is_pointer)
    description = f"the {item} at each address, on entry"
    return Input(f"{ALL_OF_MEMORY}.{suffix}", None, False, description, bits, is_pointer, is_array=True)
