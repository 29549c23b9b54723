"""Which values carry a derivative: those that depend on an active input and reach an output."""

from __future__ import annotations

from collections.abc import Collection

from tripcount.cache.body import Body
from tripcount.cache.derivatives import DerivativeGraph, Memory, Node, pointers_in
from tripcount.cache.floats import closure, float_holders, holders_at, is_float
from tripcount.cache.interface import FOREIGN_EFFECTS, INDIRECT, RESULT, CallContext
from tripcount.cache.rules import holds_floats
from tripcount.ir.model import Argument, Global, Instruction, Integer, TypeKind, Value
from tripcount.memory.addresses import is_opcode
from tripcount.memory.constants import is_constant_global


class Activity:
    def __init__(self, body: Body, inputs: Collection[Value] | CallContext | None) -> None:
        """`inputs` has the active arguments and globals, or is a callee's context. None makes all active."""
        self._body, self._regions, self._aliasing = body, body.regions, body.aliasing
        given = self._given_floats(inputs) if isinstance(inputs, CallContext) else inputs or ()
        self._floats = float_holders(body, given)
        self._graph = graph = DerivativeGraph(body, self._floats)
        self.transfer = graph.transfer
        if isinstance(inputs, CallContext):
            ports = graph.own_ports()
            ends = {port: ports.get(port, []) for port in inputs.active}
            sources = [node for port, nodes in ends.items() if port is not RESULT for node in nodes]
            outputs = [node for nodes in ends.values() for node in nodes if not isinstance(node, Argument)]
        else:
            sources, outputs = self._sources(inputs), self._outputs()
        self._varied, self._useful = closure(sources, graph.onward), closure(outputs, graph.backward)

    def is_active(self, value: Node) -> bool:
        return value in self._varied and value in self._useful

    def is_active_memory(self, pointer: Value) -> bool:
        return any(self.is_active(Memory(root)) for root in self._regions.of(pointer))

    def has_work(self, instruction: Instruction) -> bool:
        """Say whether the reverse pass does anything for an instruction. Overwriting clears a derivative."""
        transfer = self.transfer(instruction)
        if transfer is None or transfer.target is None:
            return self.is_active(instruction)
        return self.is_active_memory(instruction.operands[transfer.target])

    def written(self, instruction: Instruction) -> list[Value]:
        """Return the active addresses through which a function such as sincos gives its results."""
        handed = pointers_in(instruction.operands) if instruction.callee is not None else []
        return list(filter(self.is_active_memory, handed))

    def active_ports(self, call: Instruction) -> frozenset[Value]:
        ports = self._body.followed[call].ports
        return frozenset(port for port in ports if any(map(self.is_active, self._graph.nodes_at(call, port))))

    def float_ports(self, call: Instruction, ports: Collection[Value]) -> frozenset[Value]:
        return frozenset(p for p in ports if not self._floats.isdisjoint(holders_at(self._body, call, p)))

    @property
    def without_rule(self) -> list[Instruction]:
        """These instructions are active, and their derivative is not known."""
        return [each for each in self._graph.opaque if self.is_active(each)]

    @property
    def taken_as_constant(self) -> list[Instruction]:
        """These calls of unknown code are handed nothing active, though their results may reach an output."""
        return [
            call
            for call in self._graph.opaque
            if call in self._useful and call not in self._varied and self._aliasing.read(call) is None
        ]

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

    def _given_floats(self, context: CallContext) -> list[Value]:
        given, instructions = list(context.floats), self._body.control.instructions
        if RESULT in context.floats:
            given += [each for each in instructions if each.opcode == "ret"]
        if INDIRECT in context.floats:
            roots = {root for each in pointers_in(instructions) for root in self._regions.of(each)}
            given += [root for root in self._regions.ordered(roots) if self._regions.port(root) is INDIRECT]
        return given

    # The function that is differentiated

    def _sources(self, inputs: Collection[Value] | None) -> list[Node]:
        floats = [each for each in self._body.function.arguments if holds_floats(each.type)]
        objects = [node for root, node in self._graph.objects.items() if self._is_input(root, inputs)]
        return [*(each for each in floats if inputs is None or each in inputs), *objects]

    def _outputs(self) -> list[Node]:
        graph = self._graph
        results = [each for each in graph.returns if any(is_float(self._body, v) for v in each.operands)]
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
            if isinstance(current, Instruction) and current.opcode in ("load", "extractvalue"):
                holder = current.operands[0]
                fresh = (self._aliasing.roots(holder) if current.opcode == "load" else {holder}) - seen
                seen |= fresh
                pending += fresh
        return False
