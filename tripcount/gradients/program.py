"""What the passes of a function and of all its callees share."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tripcount.cache.floats import closure
from tripcount.cache.plan import Plan
from tripcount.cache.pointers import has_pointers
from tripcount.cfg.flow import NaturalLoop
from tripcount.errors import InputError
from tripcount.gradients.checkpoints.state import LoopState
from tripcount.gradients.code import Code, Output
from tripcount.gradients.context import Context
from tripcount.gradients.disguises import Disguises
from tripcount.gradients.lanes import Lanes, float_types
from tripcount.gradients.mixed import Mixed
from tripcount.gradients.objects import Object, Objects, is_external
from tripcount.gradients.overlaps import Overlaps, untested
from tripcount.gradients.refusal import at_line_of, refusal
from tripcount.gradients.shadows import Shadows
from tripcount.ir.demangle import demangle
from tripcount.ir.model import Argument, Global, Instruction, Metadata, Type, Value
from tripcount.memory.calls import Calls

_NUMBA_ALLOCATORS = tuple(f"NRT_MemInfo_alloc{kind}" for kind in ("", "_safe", "_aligned", "_safe_aligned"))


@dataclass(frozen=True, slots=True)
class Setting:
    """This is what a front end says of the function that is differentiated."""

    given: Sequence[Argument]  # the pointers whose shadows it supplies
    globals: Mapping[Global, Value] = field(default_factory=dict)  # the active ones, with their shadows
    # The arrays, each with the arguments that multiply to its length. The front end can make shadows for
    # these, and no two of those overlap.
    shapes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    items: Mapping[Argument, Type] = field(default_factory=dict)  # the floats that arrays are made of
    contiguous: Mapping[Argument, int] = field(
        default_factory=dict
    )  # the bytes of an item of each such array
    checkpointed: NaturalLoop | None = None  # the plan has room for one step of this loop
    grows: bool = False  # every entry is in a list, as when a bound is too large to allocate
    # Numba's arrays come from the context's pool, and none outlives it.
    owns_arrays: bool = False
    sees_overlaps: bool = False  # the front end has made sure that the arrays are apart
    results: Sequence[Argument] = ()  # where the function stores pointers whose shadows the front end reads


class Program:
    def __init__(self, plan: Plan, calls: Calls, setting: Setting, output: Output) -> None:
        self.calls, self.setting, self.output, self.context = calls, setting, output, Context()
        self.plans = callers_first(plan)
        given: dict[Value, None] = dict.fromkeys((*setting.given, *setting.globals))
        self.objects = Objects(self.plans, calls, given)
        self.shadows = Shadows(self.plans, self.objects, given, lambda each: each.name in setting.shapes)
        for result in setting.results:
            self.shadows.mirror(result)
        self.mixed = Mixed(self.shadows)
        self.checkpointed = (
            None if setting.checkpointed is None else LoopState(plan, setting.checkpointed, self.objects)
        )
        self.overlaps = Overlaps(
            [] if setting.sees_overlaps else untested(plan, self.shadows), self.objects, self.context
        )
        self._domain = _distinct()
        self._scopes: dict[Hashable, Metadata] = {}
        self._annotations: dict[frozenset[Hashable], dict[str, Metadata]] = {}

    @cached_property
    def lanes(self) -> Lanes:
        return Lanes(self.objects, self.setting.items)

    @cached_property
    def _disguises(self) -> Disguises | None:
        types = {value.type for plan in self.objects.controls for value in plan.active}
        reals = {real for type in (*types, *self.setting.items.values()) for real in float_types(type)}
        return Disguises(self.objects, self.setting.items) if len(reals) > 1 else None

    def is_disguised(self, plan: Plan, value: Value) -> bool:
        return self._disguises is not None and self._disguises.hides_others(plan, value)

    @cached_property
    def may_fail(self) -> bool:
        """Say whether a run may be abnormal without undefined behaviour. It may then outrun its tape."""
        for plan, control in self.objects.controls.items():
            calls = (each for each in control.instructions if each.callee and each not in plan.calls)
            if (
                plan.may_run_on
                or plan.procedure.doom.edges
                or any(
                    not self.calls.known(each) and not self.calls.has(each, "willreturn") for each in calls
                )
            ):
                return True
        return False

    def is_pooled(self, plan: Plan, call: Instruction) -> bool:
        """Say whether a call is one of Numba's allocations, for which the pool stands in."""
        if not self.setting.owns_arrays or call.callee_name not in _NUMBA_ALLOCATORS:
            return False
        if self.objects.holds_pointers(call):
            return False
        return call.block not in plan.procedure.doom.blocks and call not in self._raised

    @cached_property
    def _raised(self) -> set[Object]:
        """These objects may become part of an exception, which outlives the context."""
        found: set[Object] = set()
        for plan in self.plans:
            doomed, pointers = plan.procedure.doom.blocks, list[Value]()
            for each in plan.procedure.function.instructions:
                if each.opcode == "store" and each.block in doomed:
                    pointers.append(each.operands[0])
                elif self.calls.is_defined(each.callee_name) and each not in plan.calls:
                    pointers += each.operands

            def sources(value: Value, doomed: frozenset[str] = doomed) -> list[Value]:
                is_open = (
                    isinstance(value, Instruction) and value.block in doomed and has_pointers(value.type)
                )
                return list(value.operands) if isinstance(value, Instruction) and is_open else []

            found.update(
                o
                for p in closure(pointers, sources)
                if has_pointers(p.type)
                for o in self.objects.of(plan, p)
            )
        return found

    def shadow_of_global(self, code: Code, context: Value, variable: Global) -> Value:
        if variable in self.setting.globals:
            return self.setting.globals[variable]
        module = self.output.module
        declared = module.variables.get(variable.name)
        size = (
            declared and declared.linkage != "extern_weak" and module.layout.alloc_size(declared.value_type)
        )
        if not size:
            raise InputError(
                f"derivatives pass through @{variable.name}, whose size is not known", module.file
            )
        return self.context.reserve(code, context, variable, size)

    # What the reverse pass tells LLVM's alias analysis

    def reading(self) -> dict[str, Metadata]:
        """Return the metadata of a load from the tape or from the function's own memory."""
        return self._annotation(frozenset())

    def updating(self, plan: Plan, pointer: Value) -> dict[str, Metadata]:
        """Return the metadata of an access to the shadow of what a pointer points to."""
        found = self.objects.of(plan, pointer)
        return self._annotation(frozenset(o if o in self._apart else is_external(o) for o in found))

    @cached_property
    def _apart(self) -> list[Hashable]:
        """List the arguments whose shadows overlap no other. Memory that is only read may be passed twice."""
        stores = [(p, each) for p in self.plans for each in p.work if each.opcode == "store"]
        written = {found for plan, each in stores for found in self.objects.of(plan, each.operands[1])}
        return [
            each
            for each in self.plans[0].procedure.function.arguments
            if has_pointers(each.type) and self.shadows.has_shadow(each)
            if each.name in self.setting.shapes or ("noalias" in each.attributes and each in written)
        ]

    def _annotation(self, own: frozenset[Hashable]) -> dict[str, Metadata]:
        if own not in self._annotations:
            self._scopes = self._scopes or {
                key: _distinct(self._domain) for key in (*self._apart, True, False)
            }
            inside, outside = (
                Metadata(tuple(scope for key, scope in self._scopes.items() if (key in own) is is_own))
                for is_own in (True, False)
            )
            pairs = (("alias.scope", inside), ("noalias", outside))
            self._annotations[own] = {kind: node for kind, node in pairs if node.operands}
        return self._annotations[own]


def _distinct(*operands: Metadata) -> Metadata:
    node = Metadata(distinct=True)
    node.operands = (node, *operands)
    return node


def callers_first(top: Plan) -> list[Plan]:
    finished: dict[Plan, None] = {}
    pending = {top: iter(top.calls.items())}
    _check(top)
    while pending:
        plan = next(reversed(pending))
        if (found := next(pending[plan], None)) is None:
            finished[pending.popitem()[0]] = None
        elif (callee := found[1].plan) in pending:
            if callee is not plan:
                raise refusal(found[0], "it is mutually recursive")
        elif callee not in finished:
            _check(callee)
            pending[callee] = iter(callee.calls.items())
    return list(reversed(finished))


def _check(plan: Plan) -> None:
    """Refuse a plan that is incomplete."""
    name = demangle(plan.procedure.function.name)
    for instruction, why in plan.unknown.items():
        raise at_line_of(instruction, f"cannot differentiate {name}: {why}")
    if plan.bytes.term is None and all(field.slots.term is not None for field in plan.fields):
        place = plan.procedure.function.location
        file, line = (place.file, place.line) if place else (plan.procedure.module.file, None)
        raise InputError(f"cannot differentiate {name}: {plan.bytes.reason}", file, line)
