"""The plan of one function's tape, as plain data that needs no analysis and never changes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from tripcount.arith.estimate import Estimate
from tripcount.arith.fold import ceiling
from tripcount.arith.terms import Cond, Term, Var
from tripcount.cache.control import Scope, Step
from tripcount.cache.methods import Recipe
from tripcount.cache.needs import Cursor, Datum, Frame, Need, Size, Start
from tripcount.cache.requests import Request
from tripcount.cache.rules import RoutineCall
from tripcount.counts.executions import Level
from tripcount.counts.procedure import Procedure
from tripcount.ir.model import Argument, Instruction, Type, Value
from tripcount.summaries.function import Variant
from tripcount.summaries.names import Names

_UNPLACED = Estimate.unknown("an entry that grows is stored apart from the block")


class Sized(StrEnum):
    ENTRY = "entry"
    LATER = "later"
    GROWS = "grows"


@dataclass(frozen=True, slots=True)
class Field:
    """This is one entry. Slot `index` is `bits` wide, and starts `index * bits` bits after the byte `offset`.

    What is wider than `bits` takes several slots, of which `index` is the first: a `Frame` has one for each
    byte, an `Operand` for each scalar, and a vector may have one for each lane. An `Operand` is written at
    its call, and not at the end of the block.

    Entries that share slots have the same `offset`, `bits` and `slots`, and are used like any other.
    """

    content: Datum | Cursor | Size | Start | Frame
    scope: Scope  # it is written at most once in each iteration of this loop
    site: Step | None  # it is written at the end of this block, or on leaving this loop
    type: Type
    bits: int
    alignment: int
    slots: Estimate
    index: Term | None  # None: the number of earlier iterations of `scope` in the whole call
    needed: str
    reason: str
    weight: int
    known_in: str | None = None  # the block in which the size becomes known, if not on entry
    offset: Estimate = _UNPLACED
    # The outermost loop whose visits can be sized, with the slots of each of its iterations.
    portion: Level | None = None
    shares: Need | None = None  # the content and scope of the first entry that has these slots, if another
    is_rewritten: bool = False  # a slot may be written more than once, always with the same bits

    @property
    def bytes(self) -> Estimate:
        if self.slots.term is None:
            return self.slots
        return replace(self.slots, term=ceiling(self.slots.term * self.bits, 8))

    @property
    def sized(self) -> Sized:
        if self.slots.term is None:
            return Sized.GROWS
        return Sized.ENTRY if self.known_in is None else Sized.LATER


@dataclass(frozen=True, slots=True)
class PlannedCall:
    """The callee writes its own plan's entries into its `Frame`, and has its own reverse.

    The plan of a recursive call may be the very plan that the call is in.
    """

    plan: Plan
    # The caller's variables that stand for those of the callee which the caller cannot work out.
    imports: Mapping[Var, Var] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, slots=True)
class Plan:
    variant: Variant
    request: Request
    names: Names  # with the prepared function, and the origins of the variables
    bytes: Estimate
    fields: tuple[Field, ...] = ()  # in the order of their offsets
    recipes: Mapping[Need, Recipe] = field(default_factory=dict)  # for all else that the reverse pass reads
    calls: Mapping[Instruction, PlannedCall] = field(default_factory=dict)  # not inlined, and with work
    routines: Mapping[Instruction, RoutineCall] = field(default_factory=dict)  # the calls of BLAS in `work`
    # Instructions that are in no block's list and that only `recipes` use, each with the one that it repeats.
    replicas: Mapping[Instruction, Instruction] = field(default_factory=dict)
    work: frozenset[Instruction] = frozenset()  # those for which the reverse pass does something
    active: frozenset[Value] = frozenset()  # the arguments and instructions that have adjoints
    shadowed: frozenset[Value] = frozenset()  # the operands of `work` that point to memory with adjoints
    arguments: frozenset[Argument] = frozenset()  # those that the reverse pass reads
    # Of a callee's arguments, those whose shadows it needs, and those whose own values it needs.
    shadows: frozenset[Argument] = frozenset()
    primals: frozenset[Argument] = frozenset()
    reloaded: frozenset[Value] = frozenset()  # the ports from which it loads again
    labels: Mapping[Instruction, str] = field(default_factory=dict)  # of the values kept or recomputed
    types: Mapping[Datum, Type] = field(default_factory=dict)  # of what is recomputed
    assumptions: tuple[str, ...] = ()
    apart: tuple[tuple[Value, Value], ...] = ()  # the arguments and globals that are taken not to overlap
    separation: Cond | None = None  # the part of the condition of `bytes` that says so, if there is a size
    unknown: Mapping[Instruction, str] = field(default_factory=dict)  # active, with no rule, and why
    may_run_on: bool = False  # a loop that has slots may go past its count, in a run that never ends
    weight: int = 0  # the size for large inputs, as `Costs` reckons it

    @property
    def procedure(self) -> Procedure:
        return self.names.procedure

    @property
    def alignment(self) -> int:
        return max((each.alignment for each in self.fields), default=1)
