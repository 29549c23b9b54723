"""The type of the floats in bytes that are copied, or that are held as integers.

To add to an adjoint one must know whether eight bytes are a double or two floats. Whatever is copied to or
from the same place is taken as one class, which must be accessed as floats of exactly one type.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping

from tripcount.cache.cells import tag_name
from tripcount.cache.floats import closure
from tripcount.cache.plan import Plan
from tripcount.cache.roles import addresses_of
from tripcount.cache.rules import holds_floats
from tripcount.gradients.objects import Objects
from tripcount.gradients.refusal import refusal
from tripcount.ir.model import Argument, Instruction, Metadata, Type, TypeKind, Value
from tripcount.ops.blas import REALS


def float_types(type: Type) -> Iterator[Type]:
    if type.kind is TypeKind.FLOAT:
        yield type
    for element in type.elements:
        yield from float_types(element)


def _copied_types(copy: Instruction) -> Iterator[Type]:
    """Yield the floats that clang's `!tbaa.struct` lists, each as an offset, a size and a tag."""
    fields = copy.metadata.get("tbaa.struct")
    names = {tag_name(tag) for tag in (fields.operands[2::3] if fields else ()) if isinstance(tag, Metadata)}
    return (each for each in REALS if each.text in names)


class Lanes:
    def __init__(self, objects: Objects, declared: Mapping[Argument, Type]) -> None:
        """`declared` has the types of the items of arrays, where a front end knows them."""
        self._objects = objects
        self._joined: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        self._seen: defaultdict[Hashable, set[Type]] = defaultdict(set)
        self._listed: defaultdict[Hashable, set[Type]] = defaultdict(set)  # by metadata, which omits arrays
        for argument, type in declared.items():
            self._seen[argument].add(type)
        for plan, control in objects.controls.items():
            for instruction in control.instructions:
                self._visit(plan, instruction)

    def of(self, plan: Plan, value: Value, user: Instruction) -> Type:
        """Return the type of the floats that an integer holds, or that a pointer points to."""
        members = closure(self._nodes(plan, value), self._joined.__getitem__)
        types = {type for member in members for type in self._seen[member]}
        if types:
            types.update(*(self._listed[member] for member in members))
        if len(types) != 1:
            found = " and ".join(sorted(map(str, types))) or "no type that the function shows"
            raise refusal(user, f"it moves floats as plain bytes, and they are of {found}")
        return types.pop()

    def is_moved(self, plan: Plan, pointer: Value) -> bool:
        """Say whether what a pointer points to is copied anywhere as bytes, or as integers."""
        return any(self._joined.get(node) for node in self._nodes(plan, pointer))

    def _nodes(self, plan: Plan, value: Value) -> list[Hashable]:
        if value.type.kind is TypeKind.POINTER:
            return list(self._objects.of(plan, value))
        return [(plan, value)]

    def _join(self, *ends: tuple[Plan, Value]) -> None:
        """Note that these hold the same bytes. A value that is a float only shows their type."""
        types = {type for _, value in ends for type in float_types(value.type)}
        nodes = [node for plan, v in ends if not holds_floats(v.type) for node in self._nodes(plan, v)]
        for node in nodes:
            self._seen[node] |= types
            self._joined[node].append(nodes[0])
            self._joined[nodes[0]].append(node)

    def _visit(self, plan: Plan, user: Instruction) -> None:
        operands = user.operands
        if user.opcode in ("load", "store"):
            value = user if user.opcode == "load" else operands[0]
            if holds_floats(value.type):
                for node in self._nodes(plan, operands[-1]):
                    self._seen[node].update(float_types(value.type))
            elif value in plan.active:
                self._join((plan, value), (plan, operands[-1]))
        elif user in plan.routines:
            for node in (node for each in addresses_of(plan, user) for node in self._nodes(plan, each)):
                self._seen[node].add(plan.routines[user].binding.real)
        elif user.opcode == "getelementptr" and user.element and user.type.kind is TypeKind.POINTER:
            for node in self._nodes(plan, user):
                self._seen[node].update(float_types(user.element))
        elif user in plan.calls:
            callee = plan.calls[user].plan
            for formal, actual in zip(callee.procedure.function.arguments, operands, strict=True):
                if actual in plan.active:
                    self._join((plan, actual), (callee, formal))
            for each in self._objects.controls[callee].instructions if user in plan.active else ():
                if each.opcode == "ret":
                    self._join((plan, user), *((callee, value) for value in each.operands))
        elif user in plan.work and user.opcode != "ret":
            moved = [each for each in operands if each in plan.shadowed] if user.callee else []
            for node in (node for each in moved for node in self._nodes(plan, each)):
                self._listed[node].update(_copied_types(user))
            self._join(*((plan, v) for v in (user, *operands) if v in plan.active or v in moved))
