"""Which stores of numbers may write a pointer. Such a store leaves the pointer's shadow as it was."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tripcount.cache.cells import Cell, overlap, reads_floats
from tripcount.cache.floats import closure
from tripcount.cache.plan import Plan
from tripcount.cache.pointers import MOVES, has_pointers
from tripcount.cache.rules import holds_floats, holds_integers
from tripcount.gradients.links import Links, Located
from tripcount.gradients.places import Places
from tripcount.ir.model import Instruction, Type, Value
from tripcount.memory.addresses import accessed_type, is_opcode
from tripcount.memory.calls import Calls
from tripcount.memory.tags import is_tagged_float, is_tagged_integer

_CUTS = ("trunc", "zext", "sext", "lshr", "ashr")  # these take an integer's bytes apart


class Punning:
    def __init__(self, links: Links, calls: Calls, certain: Places) -> None:
        self._links = links
        self._certain, self._likely = certain, Places(links, calls, loads_start_records=True)
        self._suspects: dict[Located, Places | None] = {}  # each with the offsets that may clear it
        self._copied_from: dict[Located, list[Located]] = {}  # by stores of floats that may be any bytes

    def may_write_address(
        self, plan: Plan, store: Instruction, is_beside_pointers: Callable[[Plan, Value], bool]
    ) -> bool:
        """Say whether a store may write an address, or some of its bytes, as a number.

        An optimiser may copy a pointer as an untagged float, from memory that `is_beside_pointers`.
        """
        if (key := (plan, store)) not in self._suspects:
            self._suspects[key] = self._suspicion(plan, store)
        if any(is_beside_pointers(*each) for each in self._copied_from.get(key, ())):
            is_vector = bool(store.operands[0].type.elements)
            self._suspects[key] = self._suspects[key] or (self._certain if is_vector else self._likely)
        return self.is_suspect(plan, store)

    def is_suspect(self, plan: Plan, store: Instruction) -> bool:
        """Say whether `may_write_address` has found so far that a store may."""
        return self._suspects.get((plan, store)) is not None

    def is_beside(self, store: Instruction, plan: Plan, load: Instruction) -> bool:
        """Say whether a writer is a store that `may_write_address` has found, and misses a loaded pointer."""
        found = [(own, places) for own in self._links.plans if (places := self._suspects.get((own, store)))]
        if not found:
            return False
        if is_tagged_integer(store) and not is_tagged_integer(load):
            return True
        return not any(overlap(cell_of(each, own, store), cell_of(each, plan, load)) for own, each in found)

    def _suspicion(self, plan: Plan, store: Instruction) -> Places | None:
        """A whole address may be computed with. Of narrower integers, only copied bytes count.

        Copies of whole addresses are so common that only offsets which are certain can clear one.
        """
        value = store.operands[0]
        if self._links.plans[0].procedure.hints.hides_ir:
            return None  # Numba has no unions, and only an optimiser copies pointers as integers
        if not holds_integers(value.type):
            return self._suspicion_of_floats(plan, store) if holds_floats(value.type) else None
        if value.type.bits == 8:
            return self._likely if self._origins(plan, value, _is_moved) else None
        if not _is_wide(value.type):
            return None
        if any(map(_is_wide, self._origins(plan, value, _is_moved))):
            return self._certain
        return self._likely if any(map(_is_wide, self._origins(plan, value, _is_computed))) else None

    def _suspicion_of_floats(self, plan: Plan, store: Instruction) -> Places | None:
        """A vectoriser casts pointers to floats, to store them beside some."""
        found = closure([(plan, store.operands[0])], partial(self._sources, _is_moved))
        if not is_tagged_float(store):
            loads = ((own, e) for own, e in found if isinstance(e, Instruction) and e.opcode == "load")
            self._copied_from[plan, store] = [(own, e.operands[0]) for own, e in loads if not reads_floats(e)]
        return self._certain if any(is_opcode(each, "ptrtoint") for _, each in found) else None

    def _origins(self, plan: Plan, value: Value, is_passed: Callable[[Instruction], bool]) -> list[Type]:
        """Return the types of the loads and the casts of pointers that an integer comes from."""
        found = closure([(plan, value)], partial(self._sources, is_passed))
        return [each.type for _, each in found if is_opcode(each, "load", "ptrtoint")]

    def _sources(self, is_passed: Callable[[Instruction], bool], key: Located) -> list[Located]:
        plan, value = key
        if not isinstance(value, Instruction) or value in plan.calls:
            return self._links.sources(plan, value)
        operands = value.operands[value.opcode == "select" :] if is_passed(value) else ()
        return [(plan, each) for each in operands if not has_pointers(each.type)]


def cell_of(places: Places, plan: Plan, access: Instruction) -> Cell:
    address, size = access.operands[-1], plan.procedure.module.layout.store_size(accessed_type(access))
    offset, stride = places.of(plan, address)
    return Cell(address) if size is None else Cell(address, offset=offset, stride=stride, size=size)


def _is_wide(type: Type) -> bool:
    """Say whether a type may hold a whole address, as a vector of any integers may."""
    return bool(type.elements) or type.bits >= 64


def _is_moved(value: Instruction) -> bool:
    return value.opcode in MOVES or value.opcode in _CUTS


def _is_computed(value: Instruction) -> bool:
    """The difference of two addresses is a length."""
    is_length = value.opcode == "sub" and all(is_opcode(each, "ptrtoint") for each in value.operands)
    return holds_integers(value.type) and not is_length
