"""The reverse of what moves floats to and from memory: adjoints go the other way, through shadows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tripcount.cache.control import Scope
from tripcount.cache.plan import Plan
from tripcount.cache.rules import holds_floats
from tripcount.gradients.adjoints import Adjoints, bits, parts
from tripcount.gradients.code import POINTER, Code, constant, zero
from tripcount.gradients.context import Failure
from tripcount.gradients.copies import WORD, aligned_to, uncopy
from tripcount.gradients.program import Program
from tripcount.gradients.recall import Recall
from tripcount.gradients.refusal import refusal
from tripcount.ir.model import VOID, Instruction, Integer, Type, TypeKind, Value
from tripcount.ops.values import lane_type
from tripcount.symbolic.emit.machine import I1

MASKED = tuple(f"llvm.masked.{name}" for name in ("load", "gather", "store", "scatter"))


class Transfers:
    def __init__(self, code: Code, program: Program, plan: Plan, recall: Recall, adjoints: Adjoints) -> None:
        self._code, self._program, self._plan, self._recall, self._adjoints = (
            code,
            program,
            plan,
            recall,
            adjoints,
        )

    @contextmanager
    def _shadow(self, pointer: Value, scope: Scope) -> Iterator[Value]:
        """Give the shadow of a pointer, to code that runs only if there is one."""
        shadow = self._recall.shadow(pointer, scope)
        with self._code.when(self._program.shadows.exists(self._code, self._plan, pointer, shadow)):
            yield shadow

    def _has_shadow(self, pointer: Value) -> bool:
        return pointer in self._plan.shadowed and not self._program.shadows.is_nowhere(self._plan, pointer)

    def _parts(
        self, access: Instruction, type: Type, pointer: Value, shadow: Value
    ) -> Iterator[tuple[tuple[int, ...], Type, Value, dict[str, Any]]]:
        """Yield the path, type, address and fields of each access. An aggregate has one for each part."""
        code, metadata = self._code, self._program.updating(self._plan, pointer)
        if lane_type(type).kind is TypeKind.POINTER or type.scalable:
            raise refusal(access, f"it has derivatives in a value of type {type}")
        for path, part in parts(type):
            address = code.member(shadow, type, path)
            # A shadow is aligned for its floats, though perhaps not for the vectors that its object is.
            alignment = (
                1 if type.packed else min(access.alignment or 8, code.layout.alignment(lane_type(part)), 8)
            )
            yield path, part, address, {"alignment": alignment, "metadata": metadata}

    def _check_place(self, access: Instruction, pointer: Value, address: Value, adjoint: Value) -> None:
        """Where bytes are moved, only its address shows where a float starts, so it must be aligned."""
        code, lanes, type = self._code, self._program.lanes, lane_type(adjoint.type)
        known = 1 if access.type.packed else access.alignment or WORD
        if known >= WORD or not lanes.is_moved(self._plan, pointer):
            return
        size = code.layout.store_size(adjoint.type)
        real = type if holds_floats(type) else lanes.of(self._plan, pointer, size, access)
        if known < (unit := aligned_to(code, real)):
            tests = (
                code.compare("ne", each, 0) for each in (code.padding(address, unit), bits(code, adjoint))
            )
            self._adjoints.stop_if(code.all_of(tests), Failure.PIECE)

    def load(self, load: Instruction, scope: Scope) -> None:
        self.add_to(load, load.operands[0], load, self._adjoints.take(load), scope)

    def add_to(self, user: Instruction, pointer: Value, value: Value, adjoint: Value, scope: Scope) -> None:
        code = self._code
        if self._has_shadow(pointer):
            with self._shadow(pointer, scope) as shadow:
                for path, type, address, fields in self._parts(user, adjoint.type, pointer, shadow):
                    self._check_place(user, pointer, address, own := code.extract(adjoint, *path))
                    old = code.load(type, address, **fields)
                    code.store(self._adjoints.sum(old, own, value, user), address, **fields)

    def store(self, store: Instruction, scope: Scope) -> None:
        value, pointer = store.operands
        is_address = lane_type(value.type).kind is TypeKind.POINTER and value not in self._plan.active
        if is_address and self._program.mixed.keeps_no_mixture(self._plan, pointer):
            self._clear(pointer, constant(self._code.layout.store_size(value.type) or 0), scope)
            return
        self._adjoints.credit(value, self.take_from(store, pointer, value.type, scope), store)

    def take_from(
        self, user: Instruction, pointer: Value, type: Type, scope: Scope, clears: bool = True
    ) -> Value:
        """Return the adjoint of what is at a pointer, and clear it."""
        code, adjoint = self._code, self._code.variable(type, "stored")
        code.set(adjoint, zero(type))
        if self._has_shadow(pointer):
            with self._shadow(pointer, scope) as shadow:
                for path, part, address, fields in self._parts(user, type, pointer, shadow):
                    own = code.load(part, address, **fields)
                    if user.operands[0] in self._plan.active:
                        self._check_place(user, pointer, address, own)
                    code.set(adjoint, code.insert(code.get(adjoint), own, *path))
                    if clears:
                        code.store(zero(part), address, **fields)
        return code.get(adjoint)

    def update(self, update: Instruction, scope: Scope) -> None:
        """Reverse an `atomicrmw`. The reverse pass has one thread, so its own accesses are plain."""
        pointer, value = update.operands
        adjoint = self.take_from(update, pointer, value.type, scope, clears=update.predicate == "xchg")
        if update.predicate == "fsub":
            adjoint = self._code.add(adjoint.type, "fneg", adjoint)
        self._adjoints.credit(value, adjoint, update)
        self.add_to(update, pointer, update, self._adjoints.take(update), scope)

    def masked(self, call: Instruction, scope: Scope) -> None:
        """Go lane by lane, last first, since two lanes may have one address."""
        code, adjoints, is_store = self._code, self._adjoints, call.type == VOID
        data, pointer, mask = call.operands if is_store else (call.operands[2], *call.operands[:2])
        type, enabled, item = data.type, self._recall.value(mask, scope), lane_type(data.type)
        adjoint, lanes = zero(type) if is_store else adjoints.take(call), code.variable(type, "lanes")
        code.set(lanes, code.select(enabled, zero(type), adjoint))
        shadow = self._recall.shadow(pointer, scope) if self._has_shadow(pointer) else None
        fields = {"alignment": 1, "metadata": self._program.updating(self._plan, pointer)}
        for lane in map(constant, reversed(range(type.count)) if shadow else ()):
            assert shadow is not None
            place = (
                code.add(POINTER, "extractelement", shadow, lane)
                if shadow.type.elements
                else code.offset(shadow, lane, item)
            )
            exists = self._program.shadows.exists(code, self._plan, pointer, place)
            with code.when(code.add(I1, "extractelement", enabled, lane)), code.when(exists):
                old = code.load(item, place, **fields)
                if is_store:
                    code.set(lanes, code.add(type, "insertelement", code.get(lanes), old, lane))
                own = code.add(item, "extractelement", adjoint, lane)
                code.store(own if is_store else adjoints.sum(old, own, pointer, call), place, **fields)
        adjoints.credit(data, code.get(lanes), call)

    def fill(self, call: Instruction, scope: Scope) -> None:
        target, byte, length = call.operands[:3]
        if byte in self._plan.active:
            raise refusal(call, "it fills memory with a part of a float")
        self._clear(target, self._code.resize(self._recall.value(length, scope)), scope)

    def _clear(self, target: Value, length: Value, scope: Scope) -> None:
        if self._has_shadow(target):
            with self._shadow(target, scope) as shadow:
                self._code.clear(shadow, length, metadata=self._program.updating(self._plan, target))

    def copy(self, call: Instruction, scope: Scope) -> None:
        code, (target, source) = self._code, call.operands[:2]
        length = code.resize(self._recall.value(call.operands[2], scope))
        has_adjoints = self._program.mixed.copies_adjoints(self._plan, call)
        if not has_adjoints or not self._has_shadow(source) or not self._has_shadow(target):
            self._clear(target, length, scope)
            return
        size = call.operands[2].value if isinstance(call.operands[2], Integer) else None
        type, back = (
            self._program.lanes.of(self._plan, target, size, call),
            self._recall.shadow(source, scope),
        )
        helper, failure = uncopy(code.output, type)
        exists = self._program.shadows.exists(code, self._plan, source, back)
        with self._shadow(target, scope) as shadow:
            with code.when(exists):
                self._adjoints.stop_if(code.call(helper, shadow, back, length), failure)
            with code.when(code.negation(exists)):
                code.clear(shadow, length)
