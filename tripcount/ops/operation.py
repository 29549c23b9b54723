"""The record that describes an operation. Every default is the answer that promises least."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Instruction, Type
from tripcount.ops.routines import Binding
from tripcount.ops.values import Concrete

INTEGER_FLAGS = frozenset({"nsw", "nuw", "exact", "disjoint", "nneg", "samesign"})
POISON_FLAGS = INTEGER_FLAGS | {"inbounds", "nusw", "nnan", "ninf", "fast"}
_POISON_ANNOTATIONS = frozenset({"range", "nonnull", "align", "nofpclass"})


@dataclass(frozen=True, slots=True)
class Site:
    """What the value of an instruction depends on besides its operands. Types are those of one lane."""

    instruction: Instruction
    layout: DataLayout
    type: Type
    widths: tuple[int, ...]  # of the operands


@dataclass(frozen=True, slots=True)
class MemoryEffects:
    """The operation touches the program's memory only through the operands at these positions.

    A call with such effects also keeps none of the addresses that it is given.
    """

    reads: tuple[int, ...] = ()
    writes: tuple[int, ...] = ()
    length: int | None = None  # the operand that gives the bytes allocated, or else read or written
    lanes: tuple[int, ...] = ()  # the masks, counts and strides that say which lanes are accessed, and where
    moves: bool = False  # it only moves data, without computing anything from it
    data: int | None = None  # the operand that is stored, or that a masked load passes through
    allocates: bool = False
    zeroes: bool = False  # the new object may be read before it is written
    stores_allocation: bool = False  # what it writes is the address of a new object
    releases: bool = False  # what it "writes", it only gives back to the allocator
    returns: int | None = None  # the operand that its result points into
    sets_errno: bool = False
    # It changes what the library owns, such as a stream or a generator, and may read anything for that.
    library_state: bool = False
    prints: bool = False  # to a stream, which it may leave unnamed as `puts` does
    stream: int | None = None  # the operand that must be one of the library's own streams
    manipulator: int | None = None  # a function that it calls, which must be the library's too
    format: int | None = None  # as printf's. It reads every pointer, and `%n` writes through a later one
    takes_list: bool = False  # those later operands are in a `va_list`


NO_MEMORY = MemoryEffects()


class Return(Enum):
    """How often control goes on in the same function after one execution."""

    AT_MOST_ONCE = "at most once"
    NEVER = "never"
    TWICE = "twice"


class Own(Enum):
    """What a derivative may read besides operands, which are given by position."""

    RESULT = "result"
    CHOICE = "choice"  # one bit for each lane, which `Operation.choice` defines


Read = int | Own
FORMULA_NAMES: Mapping[str, Read] = {"a": 0, "b": 1, "c": 2, "r": Own.RESULT, "choice": Own.CHOICE}


@dataclass(frozen=True, slots=True)
class Partial:
    """The derivative of a result with respect to one operand.

    `formula` is the factor in each lane, as a Python expression in `FORMULA_NAMES`, `pi` and the functions
    of `libm.FUNCTIONS`, with `digamma`.
    An integer operand stands for its signed value, and an i1 for 0 or 1. The formula
    is None where no such factor exists, as when lanes are rearranged or there are several results.

    Both parts of a complex operand have its `complex_formula`, whose names stand for complex numbers.
    """

    reads: tuple[Read, ...]
    formula: str | None = None
    complex_formula: str | None = None


def partials(*entries: str | tuple[Read, ...] | None) -> Mapping[int, Partial]:
    """Take, for each operand, its formula, or only what its derivative reads, or None if it has none."""

    def partial(entry: str | tuple[Read, ...]) -> Partial:
        if not isinstance(entry, str):
            return Partial(entry)
        words = re.findall(r"\w+", entry)
        return Partial(tuple(read for name, read in FORMULA_NAMES.items() if name in words), entry)

    return {position: partial(entry) for position, entry in enumerate(entries) if entry is not None}


@dataclass(frozen=True, slots=True, eq=False)
class Operation:
    name: str  # an opcode, a library function, or an intrinsic without its types: "llvm.smax"
    # A pattern that a call must match, since something else may go by a library function's name. It has a
    # letter for the lanes of each operand and of the result: ldexp is "fi>f", and strlen is "p>i".
    signature: str = ".*"
    is_complex: bool = False  # it takes and gives complex numbers, as `complexes` describes

    value: Callable[..., Concrete] | None = None  # takes a `Site` and the operands; see `evaluate`
    elementwise: bool = False  # `value` takes one lane of each vector
    sees_poison: bool = False  # `value` is also called on poison; otherwise the result is then poison
    exact: bool = False  # every machine gives this value, fast-math flags and the bits of a NaN aside

    propagates_poison: bool = False  # poison in any operand is sure to make the result poison
    creates_poison: bool | Callable[[Instruction], bool] = True  # from other values, and without any flag
    undefined_if_poison: tuple[int, ...] = ()  # positions of operands
    undefined_if_zero: tuple[int, ...] = ()

    repeatable: bool = False  # it gives the same result whenever it runs, and the program sees no effect
    speculatable: bool = False  # it may run where the program would not have run it
    memory: MemoryEffects | None = None  # None if it may touch anything
    returns: Return = Return.AT_MOST_ONCE

    # By operand. It is empty if no derivative passes through, and None if nothing is known. For an
    # operation that moves data it is also None, since the derivative is moved as `memory` says.
    derivative: Mapping[int, Partial] | None = None
    choice: str | None = None  # the formula of `Own.CHOICE`
    lanes: tuple[int, ...] = ()  # the operands that turn lanes off. Every derivative reads them too
    binding: Binding | None = None  # of a routine of linear algebra, which has its derivatives there

    @property
    def is_intrinsic(self) -> bool:
        return self.name.startswith("llvm.")

    @property
    def is_identity(self) -> bool:
        """Say whether the result is the first operand."""
        return self.value is first_operand

    def may_create_poison(self, instruction: Instruction) -> bool:
        """Say whether this use of the operation can give poison although none of its operands is poison."""
        annotations = (*instruction.attributes, *instruction.metadata)
        annotations += tuple(name for each in instruction.argument_attributes for name in each)
        if POISON_FLAGS & instruction.flags or _POISON_ANNOTATIONS.intersection(annotations):
            return True
        return self.creates_poison(instruction) if callable(self.creates_poison) else self.creates_poison


def first_operand(_: Site, *operands: Concrete) -> Concrete:
    return operands[0]


# What most arithmetic has in common. Entries are written as changes to it.
PURE = Operation(
    "",
    elementwise=True,
    exact=True,
    propagates_poison=True,
    creates_poison=False,
    repeatable=True,
    speculatable=True,
    memory=NO_MEMORY,
)


def pure(name: str, value: Callable[..., Concrete] | None, **changes: Any) -> Operation:
    return replace(PURE, name=name, value=value, **changes)


def each(names: str, **facts: Any) -> list[Operation]:
    return [Operation(name, **facts) for name in names.split()]
