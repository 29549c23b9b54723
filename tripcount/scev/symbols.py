"""This module records the variables of one function's terms, and what each stands for.

A variable that is set inside a loop means its latest value. Inside the loop that is the current iteration's
value, and after it the last iteration's, so there the index is the backedge-taken count.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

from tripcount.arith.terms import INFINITY, Limit, Node, Term, Var, by_key
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.ir.model import Instruction, Metadata, TypeKind, Value
from tripcount.scev.bits import Bits


class Role(Enum):
    ARGUMENT = "argument"
    ADDRESS = "address"  # of a global
    REGISTER = "register"  # fixed by the machine: a thread number, vscale
    MEMORY = "memory"  # the contents of a place
    INDEX = "index"  # a loop's iteration number, from 0
    CARRIED = "carried"  # a header phi, or a place in memory that the loop updates
    OPAQUE = "opaque"
    CHOICE = "choice"  # which way a branch without a condition went
    PROVENANCE = "provenance"  # always 0; see `entry_memory`
    APART = "apart"  # 1 if two buffers do not overlap


_CLOSABLE = (Role.INDEX, Role.CARRIED)


@dataclass(frozen=True, slots=True)
class Origin:
    role: Role
    name: str  # a suggestion; the report makes names unique
    description: str
    width: int = 0
    value: Value | None = None  # an IR value that the variable equals
    loop: NaturalLoop | None = None  # the innermost loop in which it changes
    block: str | None = None  # where it becomes known; None for the function's entry
    obstacle: Instruction | None = None  # the write that made a place in memory unknown
    address: Term | None = None  # of a place in memory
    reader: Instruction | None = None  # a load that reads that place
    tbaa: Metadata | None = None  # the type tag of all such loads, if they agree
    is_frozen: bool = False  # it is an input that a `freeze` was seen through to, so it must not be poison
    is_named: bool = False  # the user has been told that it equals `value`, which therefore must stay true
    is_speculated: bool = False  # of a provenance: a total has an item of it that the run may leave unread
    base: Var | None = None  # of a provenance: the pointer, or the provenance of a pointer that is an item

    @property
    def is_pointer(self) -> bool:
        return self._is(TypeKind.POINTER)

    @property
    def is_float(self) -> bool:
        return self._is(TypeKind.FLOAT)

    def _is(self, kind: TypeKind) -> bool:
        source = self.reader or self.value
        return source is not None and source.type.kind is kind


@dataclass(frozen=True, slots=True)
class Carried:
    """A loop-carried value. `incoming` gives it on an edge into the header, or None if it is undef."""

    loop: NaturalLoop
    width: int
    incoming: Callable[[Edge], Bits | None]


@dataclass(frozen=True, slots=True)
class Array:
    """An array argument whose items, if the function never writes them, are named `name[index]`."""

    name: str
    stride: int | str  # bytes between items, or the argument that holds that number
    width: int = 64
    signed: bool = True


@dataclass(frozen=True, eq=False, slots=True)
class Hints:
    """What a front end knows and its IR does not say. Keys are IR argument names."""

    names: Mapping[str, str] = field(default_factory=dict)
    ranges: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # signed, inclusive
    arrays: Mapping[str, Array] = field(default_factory=dict)  # by data pointer
    # The user's name for the memory at a number of bytes from an argument, given its width in bits.
    place: Callable[[str, int, int], str | None] = lambda *_: None
    # State "this does not overflow" as a condition, rather than spell out the wrapped value.
    plain_arithmetic: bool = False
    # By the header of a loop in the source, the blocks at which its body starts: one for each inlined copy.
    bodies: Mapping[str, Sequence[str]] = field(default_factory=dict)
    hides_ir: bool = False  # the user has never seen the IR, so values are named after source lines
    # Whether the front end works out a value from the arguments, so that no bound need stand in for it.
    is_supplied: Callable[[Value], bool] = lambda _: False


NO_HINTS = Hints()


class Symbols:
    """The variables that have been declared so far, each with its origin."""

    def __init__(self) -> None:
        self._origins: dict[Var, Origin] = {}
        self._by_identity: dict[Hashable, Var] = {}
        self._closable: set[Var] = set()

    def copy(self) -> Symbols:
        other = Symbols()
        other._origins, other._by_identity = self._origins.copy(), self._by_identity.copy()
        other._closable = self._closable.copy()
        return other

    def __getitem__(self, variable: Var) -> Origin:
        return self._origins[variable]

    def __contains__(self, variable: Var) -> bool:
        return variable in self._origins

    def find(self, identity: Hashable) -> Var | None:
        return self._by_identity.get(identity)

    def declare(self, identity: Hashable, origin: Origin, low: Limit, high: Limit) -> Var:
        """Return the variable for `identity`, made now if it is new.

        Variables are numbered, not named, so that no answer can depend on the names in the IR.
        """
        if (variable := self._by_identity.get(identity)) is None:
            variable = Var(f"v{len(self._origins)}", low, high)
            self._by_identity[identity], self._origins[variable] = variable, origin
            if origin.role in _CLOSABLE:
                self._closable.add(variable)
        return variable

    def adopt(self, variable: Var, origin: Origin) -> None:
        """Declare a variable that was made elsewhere."""
        self._origins.setdefault(variable, origin)

    def amend(self, variable: Var, **changes: Any) -> None:
        origin = self._origins[variable]
        if any(getattr(origin, name) is not value for name, value in changes.items()):
            self._origins[variable] = replace(origin, **changes)

    def index(self, loop: NaturalLoop) -> Var:
        if (variable := self.find(loop.header)) is not None:
            return variable
        origin = Origin(
            Role.INDEX, f"k{loop.depth}", f"the iteration number of {loop.header}", 0, None, loop, loop.header
        )
        return self.declare(loop.header, origin, 0, INFINITY)

    def varies(self, variable: Var, loop: NaturalLoop) -> bool:
        origin = self._origins.get(variable)
        return origin is not None and origin.loop is not None and loop.contains(origin.loop)

    def varying(self, node: Node, loop: NaturalLoop) -> list[Var]:
        """Return the node's variables that change while `loop` runs."""
        found = []
        for variable in node.variables:
            origin = self._origins.get(variable)
            if origin is not None and origin.loop is not None and origin.loop.header in loop.blocks:
                found.append(variable)
        return sorted(found, key=by_key) if len(found) > 1 else found

    def closable(self, node: Node) -> list[Var]:
        """Return the node's indices and carried variables, which are those that may have a closed form."""
        return sorted(self._closable.intersection(node.variables), key=by_key)

    def has_data(self, node: Node, loop: NaturalLoop) -> bool:
        """Say whether `node` has data: a variable that varies in `loop` and is not carried or an index."""
        return not self._closable.issuperset(self.varying(node, loop))

    def in_order(self, variables: Iterable[Var]) -> list[Var]:
        """Sort `variables` in the order of their declaration."""
        return sorted(variables, key=lambda variable: (len(variable.name), variable.name))
