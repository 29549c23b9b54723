"""Which objects each pointer may point into, over a function and all the callees that have plans.

Alias analysis asks this of one function, and may answer "anything". Shadows need the exact list, across
calls and through pointers that are kept in memory, since each kind of object has its shadow somewhere else.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace

from tripcount.cache.control import Control
from tripcount.cache.floats import closure
from tripcount.cache.plan import Plan
from tripcount.cache.pointers import based_on, has_pointers, is_allocation
from tripcount.cache.rules import holds_integers, is_copy, transfer_of
from tripcount.gradients.links import Links
from tripcount.gradients.places import Places
from tripcount.gradients.punning import Punning
from tripcount.gradients.writers import Writers
from tripcount.ir.model import Aggregate, Argument, Global, Instruction, Integer, Value
from tripcount.memory.addresses import is_bare_number
from tripcount.memory.calls import Calls, Mode
from tripcount.memory.tags import is_tagged_integer


@dataclass(frozen=True, slots=True)
class Behind:
    """This is all the memory that is reached through the pointers which an argument or a global holds."""

    holder: Value


@dataclass(frozen=True, slots=True)
class Untraced:
    """This is what a pointer points to if it comes from an integer, a copy of bytes, or code with no plan."""

    source: Instruction
    is_stored: bool = False  # as a number by a store, though `source` may be a later copy of those bytes

    @property
    def is_new(self) -> bool:
        """Say whether it is one of Numba's lists, which is no other object, though it moves as it grows."""
        return self.source.callee_name.startswith("NRT_MemInfo_new_varsize")


Object = Value | Behind | Untraced  # a value is an argument, a global, an alloca or an allocating call
Found = dict[Object, None]  # an ordered set


def is_recursive(plan: Plan) -> bool:
    return any(each.plan is plan for each in plan.calls.values())


def is_external(found: Object) -> bool:
    """Say whether an object is there before the call."""
    return isinstance(found, Argument | Global | Behind)


def caller_may_join(a: Object, b: Object) -> bool:
    """Say whether two objects that are there before the call can be made to overlap."""
    is_unique = any(isinstance(each, Argument) and "noalias" in each.attributes for each in (a, b))
    return not is_unique and not all(isinstance(each, Global) for each in (a, b))


def root_of(found: Object) -> Value | Untraced:
    return found.holder if isinstance(found, Behind) else found


class Objects:
    def __init__(self, plans: Sequence[Plan], calls: Calls, given: Container[Object] = ()) -> None:
        """The first of `plans` is that of the function which is differentiated. The `given` have shadows."""
        self.calls, self._given = calls, given
        self.controls = {plan: Control(plan.procedure.flow, plan.procedure.doom) for plan in plans}
        self.links = Links(self.controls)
        self.places = Places(self.links, calls)
        self._punning = Punning(self.links, calls, self.places)
        self._writers = Writers(plans[0].procedure.module, calls)
        self._found: defaultdict[object, Found] = defaultdict(dict)
        self.held: defaultdict[Object, Found] = defaultdict(dict)  # what the pointers stored in it point to
        # What the function itself stores in the objects that are there before it.
        self._published: defaultdict[Object, Found] = defaultdict(dict)
        self._exposed: Found = {}  # the objects that an untraced pointer may point into
        self._read: Found = {}  # the objects that pointers are loaded from
        self._strays: Found = {}  # what is written through untraced pointers
        for argument in plans[0].procedure.function.arguments:
            self._found[plans[0], argument][argument] = None
        self._has_changed = True
        while self._has_changed:
            self._has_changed = False
            for plan, control in self.controls.items():
                for instruction in control.instructions:
                    self._visit(plan, instruction)
            for each in list(self._exposed):
                self._include(self._exposed, self._contents([each]))

    def of(self, plan: Plan, pointer: Value) -> Found:
        if isinstance(pointer, Global):
            return {pointer: None}
        if isinstance(pointer, Aggregate):
            return self._union(plan, pointer.elements)
        if isinstance(pointer, Instruction) and pointer.block is None:
            positions = based_on(pointer, self.calls)
            if positions is None:
                return {} if is_bare_number(pointer) else {Untraced(pointer): None}
            return self._union(plan, (pointer.operands[n] for n in positions))
        if isinstance(pointer, Instruction) and pointer in plan.replicas:
            is_address = pointer.opcode == "getelementptr"
            return self.of(plan, pointer.operands[0] if is_address else plan.replicas[pointer])
        return self._found[plan, pointer]

    def aliases(self, holder: Object) -> list[Object]:
        """Return the other objects that are given pointers, and that the caller may have made this one."""
        return [each for each in self._published if each != holder and self._may_be_same(each, holder)]

    def _may_be_same(self, a: Object, b: Object) -> bool:
        """The plan takes a buffer that is not active to be apart from those of other names."""
        is_shared = root_of(a) is root_of(b) or (root_of(a) in self._given and root_of(b) in self._given)
        return is_shared and caller_may_join(a, b)

    def is_followed(self, plan: Plan, copy: Instruction) -> bool:
        """Say whether a copy of bytes takes the shadows of pointers along, by the same copy between shadows.

        Both objects must be the function's own, whose shadows have nothing but addresses in the forward pass.
        """
        if not is_copy(copy) or self.links.plans[0].procedure.hints.hides_ir:
            return False
        return all(isinstance(each, Instruction) for each in self._union(plan, copy.operands[:2]))

    @property
    def escaped(self) -> set[Object]:
        """These objects can be reached by the caller afterwards."""
        published = (each for found in self._published.values() for each in found)
        return closure([*published, *self._found[self.links.plans[0]]], lambda each: self.held.get(each, ()))

    def holds_pointers(self, found: Object) -> bool:
        """Say whether the function stores in an object the address of another."""
        return not all(isinstance(each, Untraced) for each in self.held.get(found, ()))

    def _is_beside_pointers(self, plan: Plan, address: Value) -> bool:
        return any(map(self._may_have_pointers, self.of(plan, address)))

    def _may_have_pointers(self, found: Object) -> bool:
        """An active argument is taken for plain floats, unless a pointer is read from it or put into it."""
        if found in self._read or not (isinstance(found, Instruction) or found in self._given):
            return True
        held = self.held.get(found, ())
        return any(not isinstance(each, Untraced) or each.is_stored for each in held)

    def _obscurely_written(self, plan: Plan, writer: Instruction) -> list[Value]:
        """Return the memory that may be given a pointer, or have its shadow moved, other than by a store."""
        operands = writer.operands
        if writer.opcode == "store":
            was_suspect = self._punning.is_suspect(plan, writer)
            is_suspect = self._punning.may_write_address(plan, writer, self._is_beside_pointers)
            self._has_changed |= is_suspect and not was_suspect  # it may change what an earlier load gives
            return [operands[1]] if is_suspect else []
        if writer.opcode in ("atomicrmw", "cmpxchg"):
            return [operands[0]]
        if writer.callee is None or writer in plan.calls or self.calls.stores_allocation(writer):
            return []
        if (effects := self.calls.known(writer)) is not None:
            data = None if effects.data is None else operands[effects.data]
            is_fill = data is not None and not has_pointers(data.type)
            is_blank = is_fill and (writer not in plan.work or isinstance(data, Integer))
            is_harmless = effects.releases or is_blank or self.is_followed(plan, writer)
            moved = effects.reads if writer in plan.work and transfer_of(writer) else ()
            return [] if is_harmless else [operands[n] for n in (*effects.writes, *moved)]
        if not self._writers.may_write(writer):
            return []
        return [each for n, each in enumerate(operands) if Mode.WRITE in self.calls.argument_mode(writer, n)]

    def _exposed_by(self, plan: Plan, user: Instruction) -> Found:
        """Return the objects whose addresses an instruction may put where they are not followed."""
        if user.opcode == "load":
            is_bare = holds_integers(user.type) and not is_tagged_integer(user)
            is_punned = is_bare and not self.links.plans[0].procedure.hints.hides_ir
            return self._contents(self._union(plan, user.operands)) if is_punned else {}
        if user.callee is not None and self.calls.known(user) is not None:
            moved = None if self.is_followed(plan, user) else transfer_of(user)
            return self._contents(self.of(plan, moved.source)) if moved and moved.source else {}
        is_foreign = user.callee is not None and user not in plan.calls
        is_lost = is_foreign or user.opcode in ("ptrtoint", "atomicrmw", "cmpxchg")
        return self._union(plan, user.operands) if is_lost else {}

    def _contents(self, holders: Iterable[Object]) -> Found:
        """Return what the pointers in some objects may point to."""
        found: Found = {}
        for holder in holders:
            found |= self.held[holder]
            for alias in self.aliases(holder):
                found |= self._published[alias]
            if is_external(holder):
                found[Behind(holder) if isinstance(holder, Value) else holder] = None
        return found

    def _loaded_from(self, holders: Found) -> Found:
        """Do as `_contents`, and add what may have been written there through an untraced pointer."""
        is_exposed = any(each in self._exposed for each in holders)
        return self._contents(holders) | (self._strays if is_exposed else {})

    def _hold(self, holders: Found, stored: Found) -> None:
        for holder in list(holders):
            self._include(self.held[holder], stored)
            if is_external(holder):
                self._include(self._published[holder], stored)

    def _union(self, plan: Plan, pointers: Iterable[Value]) -> Found:
        return {each: None for p in pointers if has_pointers(p.type) for each in self.of(plan, p)}

    def _include(self, known: Found, more: Found) -> None:
        if not more.keys() <= known.keys():
            known.update(more)
            self._has_changed = True

    def _visit(self, plan: Plan, instruction: Instruction) -> None:
        operands = instruction.operands
        is_store = instruction.opcode == "store" and has_pointers(operands[0].type)
        obscured = self._union(plan, self._obscurely_written(plan, instruction))
        untraced: Found = {Untraced(instruction, instruction.opcode == "store"): None}
        for holder in obscured:
            self._include(self.held[holder], untraced)
        written = self.of(plan, operands[1]) if is_store else obscured
        if lost := [each for each in written if isinstance(each, Untraced) and not each.is_new]:
            self._include(self._strays, untraced)
            self._include(self._exposed, dict.fromkeys(lost))
        self._include(self._exposed, self._exposed_by(plan, instruction))
        if (moved := transfer_of(instruction)) and moved.target is instruction:  # by `realloc`
            self._include(self.held[instruction], self._contents(self.of(plan, operands[0])))
        if is_store:
            self._hold(written, self.of(plan, operands[0]))
        elif self.is_followed(plan, instruction):
            # A copy may change offsets, so what is untraced can no longer be told apart by its own.
            held = self._loaded_from(self.of(plan, operands[1]))
            copied = (
                replace(each, source=instruction) if isinstance(each, Untraced) else each for each in held
            )
            self._hold(self.of(plan, operands[0]), dict.fromkeys(copied))
        elif self.calls.stores_allocation(instruction):
            self._hold(self.of(plan, operands[0]), {instruction: None})
        elif instruction.opcode == "ret":
            self._include(self._found[plan], self._union(plan, operands))
        elif instruction in plan.calls:
            callee = plan.calls[instruction].plan
            for formal, actual in zip(callee.procedure.function.arguments, operands, strict=False):
                self._include(self._found[callee, formal], self._union(plan, [actual]))
            self._include(self._found[plan, instruction], self._found[callee])
        elif has_pointers(instruction.type):
            self._include(self._found[plan, instruction], self._made(plan, instruction))

    def _made(self, plan: Plan, pointer: Instruction) -> Found:
        if pointer.opcode == "phi":
            return self._union(plan, self.controls[plan].incoming(pointer).values())
        if pointer.opcode == "getelementptr" and is_bare_number(pointer.operands[0]):
            # The offset may be a whole address, unless it stays in bounds of null, as in an empty vector.
            is_null = isinstance(pointer.operands[0], Integer) and "inbounds" in pointer.flags
            return {} if is_null else {Untraced(pointer): None}
        if (positions := based_on(pointer, self.calls)) is not None:
            return self._union(plan, (pointer.operands[n] for n in positions))
        if is_allocation(pointer, self.calls):
            return {pointer: None}
        if pointer.opcode != "load":
            return {Untraced(pointer): None}
        holders = self.of(plan, pointer.operands[0])
        self._include(self._read, holders)
        found = self._loaded_from(holders)
        if any(isinstance(each, Untraced) for each in holders):
            found[Untraced(pointer)] = None
        return {
            each: None
            for each in found
            if not isinstance(each, Untraced) or not self._punning.is_beside(each.source, plan, pointer)
        }
