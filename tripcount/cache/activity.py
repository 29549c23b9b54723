"""Which values carry a derivative: those that depend on an active input and reach an output."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from tripcount.cache.body import Body
from tripcount.cache.derivatives import DerivativeGraph, Memory, Node, pointers_in
from tripcount.cache.floats import FloatBits, closure, holders_at
from tripcount.cache.interface import FOREIGN_EFFECTS, INDIRECT, RESULT, CallContext, Evidence
from tripcount.cache.rules import RoutineCall, holds_floats, rule_of
from tripcount.ir.model import Argument, Global, Instruction, Integer, TypeKind, Value
from tripcount.memory.addresses import is_opcode
from tripcount.memory.alias import Overlap
from tripcount.memory.constants import is_constant_global


class Activity:
    def __init__(self, body: Body, inputs: Collection[Value] | CallContext | None) -> None:
        """`inputs` has the active arguments and globals, or is a callee's context. None makes all active."""
        self._body, self._regions, self._aliasing = body, body.regions, body.aliasing
        given = self._given_floats(inputs) if isinstance(inputs, CallContext) else self._named(inputs or ())
        self._bits = FloatBits(body, given)
        self._graph = graph = DerivativeGraph(body, self._bits)
        self.transfer = graph.transfer
        if isinstance(inputs, CallContext):
            ports = graph.own_ports()
            ends = {port: ports.get(port, []) for port in inputs.active}
            sources = [node for port, nodes in ends.items() if port is not RESULT for node in nodes]
            outputs = [node for nodes in ends.values() for node in nodes if not isinstance(node, Argument)]
        else:
            sources, outputs = self._sources(inputs), self._outputs()
        self._varied = closure(sources, graph.onward.__getitem__)
        self._useful = closure(outputs, graph.backward.__getitem__)

    def is_active(self, value: Node) -> bool:
        return value in self._varied and value in self._useful

    def is_active_memory(self, pointer: Value) -> bool:
        return any(self.is_active(Memory(root)) for root in self._regions.of(pointer))

    def has_work(self, instruction: Instruction) -> bool:
        """Say whether the reverse pass does anything for an instruction. Overwriting clears a derivative."""
        if (routine := self.routine(instruction)) is not None:
            return bool(routine.active or routine.cleared)
        transfer = self.transfer(instruction)
        if transfer is None or transfer.target is None:
            has_rule = transfer is None and bool(rule_of(instruction))
            return self.is_active(instruction) or (has_rule and bool(self.written(instruction)))
        return self.is_active_memory(transfer.target)

    def routine(self, call: Instruction) -> RoutineCall | None:
        if (binding := self._body.calls.binding(call)) is None:
            return None

        def is_active(name: str) -> bool:
            operand = call.operands[binding.positions[name]]
            return self.is_active_memory(operand) if name in binding.in_memory else self.is_active(operand)

        inputs = filter(is_active, binding.routine.adjoints if self.is_active(call) else ())
        return RoutineCall(binding, tuple(inputs), tuple(filter(is_active, binding.written)))

    def written(self, instruction: Instruction) -> list[Value]:
        """Return the active addresses through which a function such as sincos gives its results."""
        handed = pointers_in(instruction.operands) if instruction.callee is not None else []
        return list(filter(self.is_active_memory, handed))

    def active_ports(self, call: Instruction) -> frozenset[Value]:
        ports = self._body.followed[call].ports
        return frozenset(port for port in ports if any(map(self.is_active, self._graph.nodes_at(call, port))))

    def float_ports(self, call: Instruction, ports: Collection[Value]) -> frozenset[tuple[Value, Evidence]]:
        known = (port for port in ports if port is not FOREIGN_EFFECTS)
        return frozenset((port, self._bits.evidence(holders_at(self._body, call, port))) for port in known)

    @property
    def without_rule(self) -> list[Instruction]:
        """These instructions are active, and their derivative is not known."""
        return [each for each in self._graph.opaque if self.is_active(each)]

    @property
    def taken_as_constant(self) -> list[Instruction]:
        """These calls of unknown code are handed nothing active, though their results may reach an output."""
        return [call for call in self._graph.foreign if call in self._useful and call not in self._varied]

    @property
    def taken_as_apart(self) -> list[tuple[Value, Value]]:
        """In each pair the first object is active and the second is not, unless the two overlap."""
        objects, overlap = self._graph.objects, self._regions.overlap
        active = [root for root, node in objects.items() if self.is_active(node)]
        passive = [root for root, node in objects.items() if node not in self._varied]
        return [(a, b) for a in active for b in passive if overlap(a, b) is Overlap.IF_OVERLAPPING]

    @property
    def taken_as_integers(self) -> list[Value]:
        """These buffers get integer stores which an optimiser could have made from stores of floats."""
        found: dict[Value, None] = {}
        for store in self._body.control.instructions:
            if store.opcode == "store" and "tbaa" not in store.metadata and self.transfer(store) is None:
                value, address = store.operands
                is_plain = is_opcode(value, "load") or (isinstance(value, Integer) and not value.value)
                if is_plain and value.type.kind is TypeKind.INTEGER and value.type.bits in (32, 64):
                    found |= {r: None for r in self._regions.of(address) if isinstance(r, Argument | Global)}
        return list(found)

    def _given_floats(self, context: CallContext) -> dict[Value, Evidence]:
        given, instructions = dict(context.floats), self._body.control.instructions
        if (evidence := given.pop(RESULT, None)) is not None:
            given |= {each: evidence for each in instructions if each.opcode == "ret"}
        if (evidence := given.get(INDIRECT)) is not None:
            roots = {root for each in pointers_in(instructions) for root in self._regions.of(each)}
            given |= {r: evidence for r in self._regions.ordered(roots) if self._regions.port(r) is INDIRECT}
        return given

    # The function that is differentiated

    def _named(self, inputs: Collection[Value]) -> dict[Value, Evidence]:
        """A buffer that is named as active, or reached from one, holds floats but for declared integers."""
        pointers = pointers_in(self._body.control.instructions) if inputs else []
        roots = {root for pointer in pointers for root in self._regions.of(pointer)}
        reached = (root for root in roots if not closure([root], self._origins).isdisjoint(inputs))
        return dict.fromkeys(self._regions.ordered({*pointers_in(inputs), *reached}), Evidence.FLOATS)

    def _origins(self, value: Value) -> Iterable[Value]:
        """Return what a pointer, or an integer that becomes one, was loaded from or taken out of."""
        if not isinstance(value, Instruction):
            return ()
        if value.opcode == "load":
            return self._aliasing.roots(value.operands[0])
        return value.operands if value.opcode in ("extractvalue", "inttoptr") else ()

    def _sources(self, inputs: Collection[Value] | None) -> list[Node]:
        floats = list(filter(self._bits.is_input, self._body.function.arguments))
        objects = [node for root, node in self._graph.objects.items() if self._is_input(root, inputs)]
        if inputs is not None:
            return [*(each for each in floats if each in inputs), *objects]
        unnamed = [each for each in self._graph.opaque if each.callee_name.startswith("llvm.va_start")]
        return [*floats, *objects, *unnamed]

    def _outputs(self) -> list[Node]:
        graph, has_floats = self._graph, holds_floats(self._body.function.return_type)
        results = [each for each in graph.returns if has_floats or each in self._bits]
        objects = [node for root, node in graph.objects.items() if not self._aliasing.is_local(root)]
        return [FOREIGN_EFFECTS, *results, *graph.returned_memory, *objects]

    def _is_input(self, root: Value, inputs: Collection[Value] | None) -> bool:
        """Memory that is reached through an active argument is active."""
        if inputs is None:
            is_fresh = isinstance(root, Instruction) and self._aliasing.is_local(root)
            return not is_fresh and not is_constant_global(self._body.module, root)
        if root is INDIRECT:  # a callee may load its pointers from any active argument
            return any(pointers_in(inputs))
        seen, pending = {root}, [root]
        while pending and (current := pending.pop()):
            if current in inputs:
                return True
            fresh = frozenset(self._origins(current)) - seen
            if not is_opcode(current, "load", "extractvalue"):
                is_holder = current is not root and self._aliasing.is_local(current)
                is_untraced = is_holder or self._regions.is_opaque(current)
                if is_untraced and any(map(self._bits.may_hold_pointers, inputs)):
                    return True  # the pointer may have been taken from an active argument on the way
            seen |= fresh
            pending += fresh
        return False
