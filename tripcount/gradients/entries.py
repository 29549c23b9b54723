"""Which entries of a plan are in the one block, and which are in lists that grow.

An entry is *placed* if its size is known on entry. The others of each loop make up a record, and the loop
adds one record to its list in each iteration. For a routine's operand, that has the address of a copy.
"""

from __future__ import annotations

from collections import defaultdict

from tripcount.arith.estimate import USEFUL_LIMIT, Kind
from tripcount.arith.fold import both, conjuncts
from tripcount.arith.terms import TRUE, ZERO, Cond, Term
from tripcount.cache.control import Scope, enclosing
from tripcount.cache.needs import Choice, Cursor, Direction, Frame, Operand, Shadow, Size, Start, Trips
from tripcount.cache.plan import Field, Plan, Sized
from tripcount.errors import InputError
from tripcount.gradients.lookahead import Lookahead, needs_order
from tripcount.gradients.refusal import at_line_of
from tripcount.gradients.terms import is_known_on_entry
from tripcount.ir.model import Instruction
from tripcount.scev.symbols import Role

_LAYOUT = (Cursor, Size, Start, Frame)
_KNOWN = (Instruction, Direction, Trips, Choice, Operand, Shadow, *_LAYOUT)


class Entries:
    def __init__(self, plan: Plan, has_block: bool) -> None:
        """A callee has no block if its caller cannot size it on entry, nor has any if that is not safe."""
        self.plan, self._lookahead = plan, Lookahead(plan)
        has_block = has_block and all(map(self._is_safe, filter(self._is_placed, plan.fields)))
        self.fields: dict[tuple[object, Scope], Field] = {(f.content, f.scope): f for f in plan.fields}
        self.placed: dict[tuple[object, Scope], Field] = {}
        self.places: dict[tuple[object, Scope], int] = {}  # in their records
        self.records: defaultdict[Scope, int] = defaultdict(int)  # the bytes of each
        for key, field in self.fields.items():
            self._check(field)
            if has_block and self._is_placed(field):
                self.placed[key] = field
            elif not isinstance(field.content, _LAYOUT):
                layout = plan.procedure.module.layout
                self.places[key] = self.records[field.scope]
                self.records[field.scope] += (
                    8 if isinstance(field.content, Operand) else layout.store_size(field.type) or 0
                )
        self.counted = {f.scope: None for f in self.placed.values() if f.index is None and f.scope}

    def _check(self, field: Field) -> None:
        if isinstance(field.content, _KNOWN) and not field.type.scalable:
            return
        cause = f"cannot differentiate: there is no way to store what the tape keeps for {field.needed}"
        if isinstance(subject := getattr(field.content, "call", field.content), Instruction):
            raise at_line_of(subject, cause)
        raise InputError(cause)

    def _is_placed(self, field: Field) -> bool:
        if field.sized is not Sized.ENTRY or (
            isinstance(field.content, Frame | Operand) and field.index is None
        ):
            return False
        symbols = self.plan.procedure.symbols
        variables = field.slots.variables | field.offset.variables | (field.index or ZERO).variables
        indices = {symbols.index(loop) for loop in enclosing(field.scope)}
        return all(is_known_on_entry(self.plan, each) for each in variables - indices)

    def _is_safe(self, field: Field) -> bool:
        """Say whether the numbers of an entry can be worked out without reading beyond an array."""
        symbols = set((field.index or ZERO).variables)
        if isinstance(field.content, Size) and is_known_on_entry(self.plan, field.content.variable):
            symbols.add(field.content.variable)
        return self._lookahead.allows(field.slots) and all(map(self._lookahead.may_read, symbols))

    @property
    def is_bound(self) -> bool:
        """Say whether a call may need far less than the block, which may be too large to allocate."""
        bounds = (field.slots.term for field in self.placed.values() if field.slots.kind is Kind.BOUND)
        return any(each.parts or each.constant >= USEFUL_LIMIT for each in filter(None, bounds))

    @property
    def size(self) -> Term:
        """These are the bytes of the block."""
        if len(self.placed) == len(self.fields) and self.plan.bytes.term is not None:
            return self.plan.bytes.term
        for field in reversed(self.placed.values()):
            assert field.offset.term is not None and field.bytes.term is not None
            return field.offset.term + field.bytes.term
        return ZERO

    @property
    def condition(self) -> Cond:
        """The block is large enough, and the recipes are right, where this holds on entry."""
        plan = self.plan
        # The rest of the plan's condition is about the sizes of entries that are in lists here, or is a test
        # of overlap that is not safe to make.
        unsafe = {c for field in plan.fields for c in conjuncts(field.slots.condition) if needs_order(c)}
        # With no block and no recipes, here or in a callee, only overlap can matter.
        is_free = plan.request.keep_everything and not self.placed
        whole = (plan.separation or TRUE) if is_free else plan.bytes.condition
        early = (c for c in conjuncts(whole) if c not in unsafe and self._is_early(c))
        return both(*early, *(field.slots.condition for field in self.placed.values()), self.premise)

    def _is_early(self, condition: Cond) -> bool:
        is_exact = self.plan.bytes.kind is Kind.EXACT
        return all(
            is_known_on_entry(self.plan, each) and self._lookahead.may_read(each, is_exact)
            for each in condition.variables
        )

    @property
    def tests_overlap(self) -> bool:
        """Say whether `condition` shows all the buffers to be apart that the plan takes to be."""
        if (test := self.plan.separation) is None:
            return False
        symbols = self.plan.procedure.symbols
        return self._is_early(test) and all(symbols[each].role is not Role.APART for each in test.variables)

    @property
    def premise(self) -> Cond:
        """The recipes are right where this holds on entry."""
        plan = self.plan
        premise = both(*plan.variant.assumed, *(recipe.condition for recipe in plan.recipes.values()))
        if not all(is_known_on_entry(plan, each) for each in premise.variables):
            name = plan.procedure.function.name
            raise InputError(
                f"cannot differentiate {name}: its plan has a condition that cannot be tested on entry"
            )
        return premise
