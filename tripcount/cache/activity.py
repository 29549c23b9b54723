"""Which values carry a derivative: those that depend on an active input and reach an output.

Values and objects in memory are the nodes of one graph, with an edge wherever a derivative can flow.
An object is one node for the whole call, so order and offsets within it are ignored; that can only
make more things active.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import permutations

from tripcount.cache.control import Control
from tripcount.cache.regions import Regions
from tripcount.cache.rules import (
    Transfer,
    holds_floats,
    is_inert,
    may_carry_floats,
    rule_of,
    transfer_of,
)
from tripcount.counts.analysis import Analysis
from tripcount.ir.model import Argument, Global, Instruction, Integer, Metadata, Type, TypeKind, Value
from tripcount.memory.addresses import is_opcode
from tripcount.memory.alias import Overlap
from tripcount.memory.calls import Calls
from tripcount.memory.constants import is_constant_global


@dataclass(frozen=True, slots=True)
class _Object:
    root: Value


_Node = Value | _Object
_Graph = Mapping[_Node, list[_Node]]
_UNSEEN = Value(Type(TypeKind.OTHER, "memory that other code can reach"))
_ANY = Value(Type(TypeKind.OTHER, "any object"))
_MOST_PAIRS = 50_000  # of objects that may be one; with more, all are taken to be


class Activity:
    def __init__(
        self, analysis: Analysis, control: Control, regions: Regions, inputs: Collection[Value] | None
    ) -> None:
        """`inputs` are the active arguments and globals; None makes them all active."""
        self._module, self._control, self._regions = analysis.module, control, regions
        self._aliasing, self._calls, self._inputs = analysis.aliasing, Calls(analysis.module), inputs
        self._onward: defaultdict[_Node, list[_Node]] = defaultdict(list)
        self._backward: defaultdict[_Node, list[_Node]] = defaultdict(list)
        self._objects: dict[Value, _Object] = {}
        self._outputs: list[_Node] = []
        self._opaque: list[Instruction] = []
        self._floats = self._float_objects()
        for instruction in control.instructions:
            self._connect(instruction)
        self._connect_unseen()
        self._connect_aliases()
        arguments = [a for a in analysis.function.arguments if self._is_active_argument(a)]
        objects = list(self._objects.values())
        self._varied = _closure([*arguments, *(o for o in objects if self._is_input(o.root))], self._onward)
        outputs = [each for each in objects if not self._aliasing.is_local(each.root)]
        self._useful = _closure([*self._outputs, *outputs], self._backward)

    def is_active(self, value: _Node) -> bool:
        return value in self._varied and value in self._useful

    def is_active_memory(self, pointer: Value) -> bool:
        return any(self.is_active(_Object(root)) for root in self._aliasing.roots(pointer))

    def has_work(self, instruction: Instruction) -> bool:
        """Whether the reverse pass does anything for an instruction. Overwriting clears a derivative."""
        transfer = self.transfer(instruction)
        if transfer is None or transfer.target is None:
            return self.is_active(instruction)
        return self.is_active_memory(instruction.operands[transfer.target])

    def written(self, instruction: Instruction) -> list[Value]:
        """The active addresses through which a function such as sincos gives its results."""
        handed = _pointers_in(instruction.operands) if instruction.callee is not None else []
        return list(filter(self.is_active_memory, handed))

    @property
    def without_rule(self) -> list[Instruction]:
        """Active instructions whose derivative is not known."""
        return [each for each in self._opaque if self.is_active(each)]

    @property
    def taken_as_constant(self) -> list[Instruction]:
        """Calls of unknown code that are handed nothing active, though what they give may reach an output."""
        return [
            call
            for call in self._opaque
            if call in self._useful and call not in self._varied and self._aliasing.read(call) is None
        ]

    @property
    def taken_as_integers(self) -> list[Value]:
        """Buffers that get integer stores which an optimiser could have made from stores of floats."""
        found: dict[Value, None] = {}
        for store in self._control.instructions:
            if store.opcode == "store" and "tbaa" not in store.metadata and self.transfer(store) is None:
                value, address = store.operands
                is_plain = is_opcode(value, "load") or (isinstance(value, Integer) and not value.value)
                if is_plain and value.type.kind is TypeKind.INTEGER and value.type.bits in (32, 64):
                    found |= {r: None for r in self._regions.of(address) if isinstance(r, Argument | Global)}
        return list(found)

    def transfer(self, instruction: Instruction) -> Transfer | None:
        """What an instruction does to memory, unless it only handles integers and pointers."""
        transfer = transfer_of(instruction)
        if transfer is None or instruction.opcode not in ("store", "atomicrmw") or transfer.value is None:
            return transfer
        value = instruction.operands[transfer.value]
        if holds_floats(value.type):
            return transfer
        if not may_carry_floats(value.type) or transfer.target is None:
            return None
        near_floats = not self._floats.isdisjoint(self._aliasing.roots(instruction.operands[transfer.target]))
        return transfer if near_floats else None

    def _float_objects(self) -> set[Value]:
        """Where floats are seen, or copied to or from. Only there can an integer be the bits of one."""
        roots = self._aliasing.roots
        seen: list[_Node] = list(self._inputs or ())
        copies: defaultdict[_Node, list[_Node]] = defaultdict(list)
        for each in self._control.instructions:
            if (transfer := transfer_of(each)) is not None:
                ends = [each.operands[n] for n in (transfer.source, transfer.target) if n is not None]
                moved = each if transfer.value is None else each.operands[transfer.value]
                is_untyped = transfer.value is None and len(ends) == 2  # memcpy may move anything
                if is_untyped or _is_float_result(moved) or _is_tagged_float(each):
                    seen += [root for end in ends for root in roots(end)]
                elif moved is not each and (source := _loaded_from(moved)) is not None:
                    ends.append(source)
                for a, b in permutations(ends, 2):
                    for root in roots(a):
                        copies[root] += roots(b)
            elif each.opcode == "bitcast" and holds_floats(each.type):
                source = _loaded_from(each.operands[0])
                seen += roots(source) if source is not None else ()
        return {root for root in _closure(seen, copies) if isinstance(root, Value)}

    # The graph

    def _link(self, sources: Iterable[_Node], targets: Collection[_Node]) -> None:
        for source in sources:
            for target in targets:
                self._onward[source].append(target)
                self._backward[target].append(source)

    def _memory(self, *pointers: Value) -> list[_Node]:
        roots = (root for pointer in pointers for root in self._regions.of(pointer))
        return [self._objects.setdefault(root, _Object(root)) for root in roots]

    def _connect(self, instruction: Instruction) -> None:
        operands = instruction.operands
        if instruction.opcode == "ret":
            self._outputs += [value for value in operands if _is_float_result(value)]
            self._outputs += self._memory(*_pointers_in(operands))
        elif instruction.opcode == "phi":
            if may_carry_floats(instruction.type):
                self._link(self._control.incoming(instruction).values(), [instruction])
        elif transfer_of(instruction) is not None:
            self._connect_transfer(instruction)
        elif (rule := rule_of(instruction)) is not None and not self._is_defined(instruction):
            self._link([operands[n] for n in rule if may_carry_floats(operands[n].type)], [instruction])
            if instruction.callee is not None:  # sincos and its like give results through pointers
                self._link([instruction], self._memory(*_pointers_in(operands)))
        elif self._is_opaque(instruction):
            self._connect_opaque(instruction)
        if instruction.opcode == "store":  # whoever can see the holder can see what it points to
            held = self._memory(*_pointers_in(operands[:1]))
            self._link(held, self._memory(operands[1]) if held else [])
            if any(isinstance(root, Global) for root in self._aliasing.roots(operands[1])):
                self._link(held, [_UNSEEN])

    def _connect_transfer(self, instruction: Instruction) -> None:
        if (transfer := self.transfer(instruction)) is None:
            return
        operands = instruction.operands
        sources: list[_Node] = [] if transfer.value is None else [operands[transfer.value]]
        if transfer.source is not None and (
            transfer.target is not None or may_carry_floats(instruction.type)
        ):
            sources += self._memory(operands[transfer.source])
        self._link(sources, [instruction])
        if transfer.target is not None:
            self._link([instruction], self._memory(operands[transfer.target]))

    def _is_defined(self, instruction: Instruction) -> bool:
        return self._calls.is_defined(instruction.callee_name)

    def _is_opaque(self, instruction: Instruction) -> bool:
        if instruction.callee is None:
            moved = (instruction, *instruction.operands)
            return instruction.opcode in ("atomicrmw", "cmpxchg", "va_arg") and any(
                map(_is_float_result, moved)
            )
        if is_inert(instruction):
            return False
        if self._calls.known(instruction) is not None:
            return holds_floats(instruction.type)
        is_intrinsic = instruction.callee_name.startswith("llvm.")
        return not is_intrinsic or holds_floats(instruction.type) or bool(self._aliasing.written(instruction))

    def _connect_opaque(self, call: Instruction) -> None:
        """Anything that it can touch may reach anything that it can write."""
        self._opaque.append(call)
        handed = _pointers_in(call.operands)
        read, written = (
            handed if accesses is None else [access.pointer for access in accesses]
            for accesses in (self._aliasing.read(call), self._aliasing.written(call))
        )
        floats = [value for value in call.operands if _is_float_result(value)]
        self._link([*floats, *self._memory(*read, *written)], [call])
        self._link([call], self._memory(*written, *_pointers_in([call])))
        if self._aliasing.written(call) is None:
            self._outputs.append(call)

    def _connect_unseen(self) -> None:
        """Code that is not here can also reach globals, and what they point to."""
        globals_ = self._regions.ordered(root for root in self._floats if isinstance(root, Global))
        self._link(self._memory(*globals_), [_UNSEEN])
        for call in self._opaque:
            if self._aliasing.read(call) is None:
                self._link([_UNSEEN], [call])
            if self._aliasing.written(call) is None:
                self._link([call], [_UNSEEN, *self._memory(*globals_)])

    def _connect_aliases(self) -> None:
        objects = list(self._objects.values())
        opaque = [each for each in objects if self._regions.is_opaque(each.root)]
        if len(opaque) * len(objects) > _MOST_PAIRS:
            self._link([_ANY], objects)
            self._link(objects, [_ANY])
            return
        for one in opaque:
            same = [o for o in objects if self._regions.overlap(one.root, o.root) is Overlap.MAY]
            self._link([one], same)
            self._link(same, [one])

    # Inputs

    def _is_active_argument(self, argument: Argument) -> bool:
        return holds_floats(argument.type) and (self._inputs is None or argument in self._inputs)

    def _is_input(self, root: Value) -> bool:
        """Memory that is reached through an active argument is active."""
        if self._inputs is None:
            is_fresh = isinstance(root, Instruction) and self._aliasing.is_local(root)
            return not is_fresh and not is_constant_global(self._module, root)
        seen, pending = {root}, [root]
        while pending and (current := pending.pop()):
            if current in self._inputs:
                return True
            if isinstance(current, Instruction) and current.opcode in ("load", "extractvalue"):
                holder = current.operands[0]
                fresh = (self._aliasing.roots(holder) if current.opcode == "load" else {holder}) - seen
                seen |= fresh
                pending += fresh
        return False


def _is_float_result(value: Value) -> bool:
    """A float, or a float's bits as calling conventions pass them."""
    if isinstance(value, Instruction) and value.opcode == "bitcast":
        return holds_floats(value.type) or holds_floats(value.operands[0].type)
    return holds_floats(value.type)


def _loaded_from(value: Value) -> Value | None:
    if isinstance(value, Instruction) and value.opcode == "load" and may_carry_floats(value.type):
        return value.operands[0]
    return None


def _is_tagged_float(access: Instruction) -> bool:
    """Type-based alias metadata still says `double` when an optimiser has made the access an integer's."""
    tag = access.metadata.get("tbaa")
    accessed = tag.operands[1] if tag is not None and len(tag.operands) > 1 else None
    return isinstance(accessed, Metadata) and accessed.operands[:1] in (("double",), ("float",))


def _holds_pointers(type: Type) -> bool:
    return type.kind is TypeKind.POINTER or any(map(_holds_pointers, type.elements))


def _pointers_in(values: Iterable[Value]) -> list[Value]:
    """An aggregate that holds pointers stands for them, as a root that may be any object that got out."""
    return [value for value in values if _holds_pointers(value.type)]


def _closure(starts: Iterable[_Node], graph: _Graph) -> set[_Node]:
    found = set(starts)
    pending = list(found)
    while pending:
        for node in graph.get(pending.pop(), ()):
            if node not in found:
                found.add(node)
                pending.append(node)
    return found
