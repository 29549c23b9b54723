"""Where the shadow of each object is, and which shadow addresses the forward pass must work out.

A shadow has the layout of its object, with an adjoint in place of each float, and in place of each pointer
the address of that pointer's shadow. An object that needs none has the address `NOWHERE`, which is tested for
only where a pointer may point to objects of both kinds.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from tripcount.cache.methods import Method
from tripcount.cache.needs import Need, Shadow
from tripcount.cache.plan import Plan
from tripcount.cache.pointers import based_on, has_pointers
from tripcount.cache.regions import describe
from tripcount.cache.roles import Parameters, Roles, addresses_of
from tripcount.gradients.code import POINTER, Code
from tripcount.gradients.objects import Behind, Object, Objects, Untraced, root_of
from tripcount.gradients.refusal import refusal
from tripcount.ir.model import (
    Aggregate,
    Argument,
    Global,
    Instruction,
    Integer,
    Type,
    TypeKind,
    Undefined,
    Value,
)
from tripcount.ops.values import members
from tripcount.scev.obstacles import quote
from tripcount.symbolic.emit.machine import I64, TRUE

# No process has addresses near this one, so an offset from it is still recognised by its top bits.
NOWHERE = Integer(POINTER, 0x4080_8000_0000_0000)


TAG_SHIFT = 56  # addresses of user memory leave the top byte 0
_AS_A_NUMBER = "; that store may write a pointer as a number, as a union or a vectoriser can"
_ONE_SLOT = "the tape has one slot for this address, and its shadow needs another"


class Shadows:
    def __init__(
        self,
        plans: Sequence[Plan],
        objects: Objects,
        given: Mapping[Value, None],
        can_add: Callable[[Argument], bool],
    ) -> None:
        """`plans` has callers before callees. The caller supplies the shadows of the `given` objects.

        It supplies that of any other argument for which `can_add` is true, if it is in `workspaces`.
        """
        self._plans, self.objects, self.given = plans, objects, given
        self.roles: dict[Plan, Roles] = {}
        callees: dict[Plan, Parameters] = {}
        for plan in reversed(plans):
            control, symbols = objects.controls[plan], plan.procedure.symbols
            roles = Roles(plan, control, objects.calls, symbols, partial(objects.of, plan), callees)
            self.roles[plan], callees[plan] = roles, (roles.shadows, roles.primals)
        read, self.fed = self._accesses()
        self.workspaces = dict(self._workspaces(read, can_add))
        self.kept: set[tuple[Plan, Need]] = set()  # the entries that hold the addresses of shadows
        # These hold the pointer itself, with the number of its anchor in the top byte.
        self.tagged: set[tuple[Plan, Need]] = set()
        self.paired: set[tuple[Plan, Need]] = set()  # these have a second entry, for the shadow
        self.tracked: defaultdict[Plan, set[Value]] = defaultdict(set)  # in the forward pass
        self.returned: set[Plan] = set()  # the callees that give back the shadow of their result
        self.mirrored: defaultdict[Plan, set[Instruction]] = defaultdict(set)  # what writes pointers
        self.reloaded: set[Object] = set()  # the reverse pass reads the shadows of pointers from theirs
        self._holders: set[Object] = set()  # every store of a pointer into these is mirrored
        self._marked: set[Object] = set()  # some mirrored store may write into these
        for plan in plans:
            self._track_needs(plan)
            self._align_rows(plan)

    def has_shadow(self, found: Object) -> bool:
        if isinstance(found, Behind):
            return found.holder in self.given
        if isinstance(found, Instruction):
            # The stores into an inactive object have no reverse, so nothing would clear what its loads added.
            return found in self.fed or self.objects.holds_pointers(found)
        return found in self.given or found in self.workspaces

    def is_holder(self, found: Object) -> bool:
        """Say whether the forward pass may write addresses into an object's shadow, if only for nulls."""
        return found in self._marked or self.objects.holds_pointers(found)

    def is_nowhere(self, plan: Plan, pointer: Value) -> bool:
        return not any(map(self.has_shadow, self.objects.of(plan, pointer)))

    def may_be_nowhere(self, plan: Plan, pointer: Value) -> bool:
        return not all(map(self.has_shadow, self.objects.of(plan, pointer)))

    def exists(self, code: Code, plan: Plan, pointer: Value, shadow: Value) -> Value:
        """Return whether `shadow`, which is that of `pointer`, may be accessed."""
        return is_somewhere(code, shadow) if self.may_be_nowhere(plan, pointer) else TRUE

    def anchors(self, plan: Plan, pointer: Value) -> list[Value]:
        """Return the arguments and globals that a pointer may point into, if it can point into no other.

        It is as far from its shadow as one of them is from theirs.
        """
        found = [each for each in self.objects.of(plan, pointer) if isinstance(each, Argument | Global)]
        if plan is not self._plans[0] or pointer.type.kind is not TypeKind.POINTER or len(found) > 256:
            return []
        is_fixed = all(
            list(self.objects.of(plan, each)) == [each] for each in found
        )  # even in recursive calls
        return [*found] if is_fixed and len(found) == len(self.objects.of(plan, pointer)) else []

    def of_constant(self, code: Code, value: Value, of_global: Callable[[Global], Value]) -> Value:
        """Return the shadow of a constant that holds pointers."""
        if isinstance(value, Global):
            return of_global(value) if self.has_shadow(value) else NOWHERE
        if isinstance(value, Instruction) and value.opcode == "getelementptr":
            base = self.of_constant(code, value.operands[0], of_global)
            return code.copy(value, [base, *value.operands[1:]], flags=frozenset())
        if not isinstance(value, Aggregate):
            return NOWHERE if value.type.kind is TypeKind.POINTER else value
        whole: Value = value
        for n, part in enumerate(value.elements):
            if has_pointers(part.type):
                shadow = self.of_constant(code, part, of_global)
                if value.type.kind is TypeKind.VECTOR:
                    whole = code.add(value.type, "insertelement", whole, shadow, Integer(I64, n))
                else:
                    whole = code.insert(whole, shadow, n)
        return whole

    # Objects that were not named

    def _accesses(self) -> tuple[dict[Object, Instruction], dict[Object, Instruction]]:
        """Return the objects that derivatives may come out of and go into, each with one of its users."""
        read: dict[Object, Instruction] = {}
        fed: dict[Object, Instruction] = {}
        for plan in self._plans:
            users = (each for each in self.objects.controls[plan].instructions if each in plan.work)
            for user in (each for each in users if each not in plan.calls):
                for pointer in addresses_of(plan, user):
                    found = self._traced(plan, user, pointer)
                    is_read, is_fed = self._flows(plan, user, pointer)
                    read.update(dict.fromkeys(found if is_read else (), user))
                    fed.update(dict.fromkeys(found if is_fed else (), user))
        return read, fed

    def _workspaces(
        self, read: Mapping[Object, Instruction], can_add: Callable[[Argument], bool]
    ) -> Iterator[tuple[Object, None]]:
        """Yield the objects that were not named as active, but that derivatives pass through."""
        has_global = any(isinstance(each, Global) for each in (*self.fed, *self.given))
        self._check_global_pointers(read)
        for each, reader in read.items():
            holder = root_of(each)
            if isinstance(holder, Instruction) or holder in self.given:
                continue
            if isinstance(holder, Global) and holder is not each and has_global:
                raise refusal(reader, f"{describe(holder)} may point to a global that has derivatives")
            if (writer := self.fed.get(each)) is None:
                continue
            if not isinstance(holder, Value):
                raise refusal(writer, "derivatives pass through a list")
            if not (isinstance(each, Global) or (isinstance(each, Argument) and can_add(each))):
                cause = f"what it writes through {describe(holder)} is read again, so that must be active too"
                raise refusal(writer, cause)
            yield each, None

    def _check_global_pointers(self, read: Iterable[Object]) -> None:
        """What is written through a global pointer may land in any global that is not a constant."""
        variables = self._plans[0].procedure.module.variables
        constants = {name for name, variable in variables.items() if variable.constant}
        target = next(
            (each for each in read if isinstance(each, Global) and each.name not in constants), None
        )
        if target is None:
            return
        for each, writer in self.fed.items():
            if isinstance(each, Behind) and isinstance(each.holder, Global) and not self.has_shadow(each):
                cause = f"{describe(each.holder)} may point to @{target.name}, which is read again"
                raise refusal(writer, cause)

    def _flows(self, plan: Plan, user: Instruction, pointer: Value) -> tuple[bool, bool]:
        """Say whether a derivative may come out of the memory at a pointer, and whether one may go in."""
        if user.opcode == "load":
            return True, False
        if user.opcode == "store":
            return False, user.operands[0] in plan.active
        if (effects := self.objects.calls.known(user) if user.callee else None) is None:
            return True, True
        operands = user.operands
        has_source = any(e in plan.active for e in operands) or any(
            operands[n] in plan.shadowed for n in effects.reads
        )
        is_read, is_written = (
            any(operands[n] is pointer for n in each) for each in (effects.reads, effects.writes)
        )
        return is_read, is_written and has_source

    def _traced(self, plan: Plan, user: Instruction, pointer: Value) -> list[Object]:
        found = list(self.objects.of(plan, pointer))
        for each in found:
            if isinstance(each, Untraced) and not each.is_new:
                cause = f"its address comes from {quote(each.source)}, which has no known shadow"
                raise refusal(user, cause + _AS_A_NUMBER * (each.source.opcode == "store"))
        if not found and pointer in plan.shadowed:
            raise refusal(user, "it is not known what its address points into")
        if pointer.type.address_space:
            raise refusal(user, "its address is not in the default address space")
        return found

    # Shadow addresses in the forward pass

    def _track_needs(self, plan: Plan) -> None:
        roles, entries = self.roles[plan], {(field.content, field.scope) for field in plan.fields}
        for need in roles.shadows:
            if not isinstance(need, Need) or not isinstance(pointer := need.datum, Instruction):
                continue
            if self.is_nowhere(plan, pointer):
                continue
            if need in plan.recipes:
                if pointer.opcode == "load":
                    if plan.recipes[need].method is Method.RELOAD:
                        self.reloaded.update(self.objects.of(plan, pointer.operands[0]))
                    self.track(self._through(plan, pointer))
            elif len(anchors := self.anchors(plan, pointer)) == 1:
                continue
            elif (Shadow(pointer), need.scope) in entries:
                self.paired.add((plan, need))
                self.track([(plan, pointer)])
            else:
                if need in roles.primals and not anchors:
                    raise refusal(pointer, _ONE_SLOT)
                (self.tagged if need in roles.primals else self.kept).add((plan, need))
                self.track([(plan, pointer)])

    def _align_rows(self, plan: Plan) -> None:
        """The members of a row read each other's slots, so if one writes a shadow there, all must."""
        rows: defaultdict[Need, dict[Need, Instruction]] = defaultdict(dict)
        for field in plan.fields:
            if field.is_rewritten and isinstance(field.content, Instruction):
                need = Need(field.content, field.scope)
                rows[field.shares or need][need] = field.content
        changed = self.kept | self.tagged
        for row in rows.values():
            if len(row) > 1 and any((plan, need) in changed for need in row):
                for need, pointer in row.items():
                    if need in self.roles[plan].primals:
                        raise refusal(pointer, _ONE_SLOT)
                    self.kept.add((plan, need))
                    self.track([(plan, pointer)])

    def track(self, pointers: Sequence[tuple[Plan, Value]]) -> None:
        """Have the forward pass work out the shadows of these pointers."""
        pending = list(pointers)
        while pending:
            plan, pointer = pending.pop()
            if pointer not in self.tracked[plan] and has_pointers(pointer.type):
                self.tracked[plan].add(pointer)
                pending += self._sources(plan, pointer)

    def mirror(self, holder: Object) -> None:
        """Have the forward pass put into an object's shadow the shadows of the pointers that it stores."""
        self.track(self._stores_into(holder))

    def _sources(self, plan: Plan, pointer: Value) -> list[tuple[Plan, Value]]:
        if isinstance(pointer, Argument):
            return self.objects.links.sources(plan, pointer)
        if not isinstance(pointer, Instruction) or pointer.block is None or self.is_nowhere(plan, pointer):
            return []
        if pointer in plan.calls:
            self.returned.add(plan.calls[pointer].plan)
            return self.objects.links.sources(plan, pointer)
        if pointer.opcode == "load":
            return [(plan, pointer.operands[0]), *self._through(plan, pointer)]
        if pointer.opcode == "phi":
            return [(plan, each) for each in self.objects.controls[plan].incoming(pointer).values()]
        return [(plan, pointer.operands[n]) for n in based_on(pointer, self.objects.calls) or ()]

    def _through(self, plan: Plan, load: Instruction) -> list[tuple[Plan, Value]]:
        """Return what must be tracked so that the shadow of a loaded pointer is in its holder's shadow."""
        found = []
        for holder in self._traced(plan, load, load.operands[0]):
            if not self.has_shadow(holder) or holder in self.workspaces:
                raise refusal(load, "it may give a pointer to active memory, from memory that is not active")
            for alias in filter(self.has_shadow, (holder, *self.objects.aliases(holder))):
                found += self._stores_into(alias)
        return found

    def _stores_into(self, holder: Object) -> list[tuple[Plan, Value]]:
        if holder in self._holders:
            return []
        self._holders.add(holder)
        self._marked.add(holder)
        found: list[tuple[Plan, Value]] = []
        for plan in self._plans:
            for store in self.objects.controls[plan].instructions:
                is_plain = store.opcode == "store" and has_pointers(store.operands[0].type)
                is_candidate = is_plain or self.objects.calls.stores_allocation(store)
                if is_candidate and holder in self.objects.of(plan, target_of(store)):
                    self.mirrored[plan].add(store)
                    self._marked.update(self.objects.of(plan, target_of(store)))
                    found += [(plan, each) for each in store.operands]
                elif self.objects.is_followed(plan, store):
                    found += self._copied_into(holder, plan, store)
        return found

    def _copied_into(self, holder: Object, plan: Plan, copy: Instruction) -> list[tuple[Plan, Value]]:
        target, source = copy.operands[:2]
        origins = list(filter(self.objects.holds_pointers, self.objects.of(plan, source)))
        if not origins or holder not in self.objects.of(plan, target):
            return []
        self.mirrored[plan].add(copy)
        return [(plan, target), (plan, source), *(each for o in origins for each in self._stores_into(o))]


def target_of(writer: Instruction) -> Value:
    """Return the address that a store, a copy or `posix_memalign` writes to."""
    return writer.operands[1 if writer.opcode == "store" else 0]


def is_somewhere(code: Code, shadow: Value) -> Value:
    top = code.op("lshr", code.cast("ptrtoint", shadow, I64), 48)
    return code.compare("ne", top, NOWHERE.value >> 48)


def nowhere(type: Type) -> Value:
    """Return the shadow of a value of this type whose pointers have none."""
    if not type.elements:
        return NOWHERE if type.kind is TypeKind.POINTER else Undefined(type)
    return Aggregate(type, tuple(map(nowhere, members(type))))
