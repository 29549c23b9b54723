"""Objects whose shadows have both adjoints and the shadows of pointers, perhaps in the same bytes.

A block that holds pointers now may hold floats later, and an address must never be taken for an adjoint. Most
of a function's own objects need their addresses only in the forward pass, so their shadows are wiped before
the reverse pass. The others are lasting: the caller may reach them, or they are never freed and the reverse
pass reads pointers from them. Those must keep their pointers and their floats in different bytes.
"""

from __future__ import annotations

from collections.abc import Iterator

from tripcount.cache.cells import overlap, struct_of
from tripcount.cache.floats import closure
from tripcount.cache.plan import Plan
from tripcount.cache.roles import addresses_of
from tripcount.cache.rules import is_copy, transfer_of
from tripcount.gradients.links import Located
from tripcount.gradients.objects import Behind, Object, is_external
from tripcount.gradients.punning import cell_of
from tripcount.gradients.refusal import refusal
from tripcount.gradients.shadows import Shadows, target_of
from tripcount.ir.model import Instruction, Value
from tripcount.memory.addresses import is_opcode
from tripcount.memory.positions import ANYWHERE
from tripcount.scev.obstacles import quote


class Mixed:
    def __init__(self, shadows: Shadows) -> None:
        self._shadows, self._objects = shadows, shadows.objects
        self._work = [
            (plan, each)
            for plan, control in self._objects.controls.items()
            for each in control.instructions
            if each in plan.work and each not in plan.calls
        ]
        self._with_adjoints = self._find_adjoints()
        self.wiped: set[Object] = set()
        if not self._objects.links.plans[0].procedure.hints.hides_ir:  # Numba gives memory one type
            lasting = self._objects.escaped | shadows.reloaded
            mixed = [each for each in self._with_adjoints if shadows.is_holder(each)]
            self.wiped = {each for each in mixed if not is_external(each) and each not in lasting}
            # What is behind a stored pointer is many objects, so its offsets say nothing.
            self._check({each for each in mixed if each not in self.wiped and not isinstance(each, Behind)})

    def keeps_no_mixture(self, plan: Plan, pointer: Value) -> bool:
        """Say whether the reverse pass finds no address beside an adjoint, wherever a pointer points."""
        found = self._objects.of(plan, pointer)
        return all(each in self.wiped or each not in self._with_adjoints for each in found)

    def copies_adjoints(self, plan: Plan, copy: Instruction) -> bool:
        if not self._objects.is_followed(plan, copy):
            return True
        return not self._with_adjoints.isdisjoint(self._objects.of(plan, copy.operands[1]))

    def _find_adjoints(self) -> set[Object]:
        """Return the objects that the caller gives a shadow, or that a derivative may be written to."""
        found: list[Object] = [each for holder in self._shadows.given for each in (holder, Behind(holder))]
        copied: dict[Object, list[Object]] = {}
        for plan, writer in self._work:
            moved = transfer_of(writer)
            if self._objects.is_followed(plan, writer):
                for source in self._objects.of(plan, writer.operands[1]):
                    copied.setdefault(source, []).extend(self._objects.of(plan, writer.operands[0]))
            elif moved is None:
                found += (o for each in addresses_of(plan, writer) for o in self._objects.of(plan, each))
            elif moved.target is not None and (moved.source is not None or moved.value in plan.active):
                found += self._objects.of(plan, moved.target)
        return closure(found, lambda each: copied.get(each, ()))

    def _check(self, objects: set[Object]) -> None:
        stores = [
            (plan, each, found)
            for plan, control in self._objects.controls.items()
            for each in control.instructions
            if each in self._shadows.mirrored[plan]
            if (found := objects.intersection(self._objects.of(plan, target_of(each))))
        ]
        for plan, user, address in self._accesses() if stores else ():
            for own, store, found in stores:
                if not found.isdisjoint(self._objects.of(plan, address)) and self._may_meet(
                    (own, store), (plan, user)
                ):
                    cause = (
                        f"its memory may outlast the call, and may also hold the pointer of {quote(store)}"
                    )
                    raise refusal(user, cause)

    def _accesses(self) -> Iterator[tuple[Plan, Instruction, Value]]:
        """Yield what adds to or takes adjoints in memory, with each of its addresses."""
        for plan, user in self._work:
            moved = transfer_of(user)
            is_blank = moved is not None and moved.source is None and moved.value not in plan.active
            if not is_blank and (not is_copy(user) or self.copies_adjoints(plan, user)):
                yield from ((plan, user, each) for each in addresses_of(plan, user))

    def _may_meet(self, store: Located, access: Located) -> bool:
        """A pointer in a struct is taken to miss its other members, and what they point to."""
        plain = [(p, a) for p, a in (store, access) if isinstance(a, Instruction) and a.callee is None]
        if len(plain) < 2 or not all(is_opcode(each, "load", "store") for _, each in plain):
            return True
        (_, pointer), (plan, real) = plain
        is_indirect = self._objects.places.of(plan, real.operands[-1]) == ANYWHERE
        first, second = (cell_of(self._objects.places, *each) for each in plain)
        # Two arrays of one struct have exact offsets, which show if one starts within a record of the other.
        are_arrays = first.stride == second.stride > first.size
        is_sibling = struct_of(pointer) == struct_of(real) and not are_arrays
        return overlap(first, second) and (struct_of(pointer) is None or not (is_sibling or is_indirect))
