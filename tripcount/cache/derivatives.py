"""Where derivatives can flow in one function.

Values and objects in memory are the nodes of one graph, with an edge wherever a derivative can flow.
An object is one node for the whole call, so order and offsets within it are ignored; that can only
make more things active. A call that is not inlined brings the flows of its callee's interface.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from tripcount.cache.body import Body
from tripcount.cache.floats import float_holders, is_float, is_float_result
from tripcount.cache.interface import (
    FOREIGN_EFFECTS,
    FOREIGN_READS,
    INDIRECT,
    RESULT,
    Interface,
    actuals,
    is_memory,
)
from tripcount.cache.rules import Transfer, holds_floats, is_inert, may_carry_floats, rule_of, transfer_of
from tripcount.ir.model import VOID, Global, Instruction, Type, TypeKind, Value
from tripcount.memory.alias import Overlap
from tripcount.scev.obstacles import quote
from tripcount.summaries.function import Variant


@dataclass(frozen=True, slots=True)
class Memory:
    root: Value


Node = Value | Memory


class DerivativeGraph:
    def __init__(self, body: Body, floats: Collection[Value], any_may_be_floats: bool = False) -> None:
        """Integer stores count only near `floats`, or everywhere if `any_may_be_floats`."""
        self._body, self._regions, self._aliasing = body, body.regions, body.aliasing
        self._floats, self._any_may_be_floats = floats, any_may_be_floats
        self.onward: defaultdict[Node, list[Node]] = defaultdict(list)
        self.backward: defaultdict[Node, list[Node]] = defaultdict(list)
        self.objects: dict[Value, Memory] = {}
        self.returns: list[Instruction] = []
        self.returned_memory: list[Node] = []
        self.opaque: list[Instruction] = []  # instructions that have no derivative rule
        for instruction in body.control.instructions:
            self._connect(instruction)
        self._connect_foreign()
        self._connect_aliases()

    def transfer(self, instruction: Instruction) -> Transfer | None:
        """Return what an instruction does to memory, unless it only handles integers and pointers."""
        transfer = transfer_of(instruction)
        if transfer is None or instruction.opcode not in ("store", "atomicrmw") or transfer.value is None:
            return transfer
        value = instruction.operands[transfer.value]
        if holds_floats(value.type):
            return transfer
        if not may_carry_floats(value.type) or transfer.target is None:
            return None
        roots = self._regions.of(instruction.operands[transfer.target])
        return transfer if self._any_may_be_floats or any(root in self._floats for root in roots) else None

    def nodes_at(self, call: Instruction, port: Value) -> list[Node]:
        """Return the nodes that stand for a callee's port."""
        return self._memory(*actuals(call, port)) if is_memory(port) else list(actuals(call, port))

    def own_ports(self) -> dict[Value, list[Node]]:
        """Return the function's own ports, each with its nodes."""
        scalars = [each for each in self._body.function.arguments if may_carry_floats(each.type)]
        ports: dict[Value, list[Node]] = {each: [each] for each in (*scalars, FOREIGN_READS, FOREIGN_EFFECTS)}
        ports[RESULT] = list(self.returns)
        for root, node in self.objects.items():
            if (port := self._regions.port(root)) is not None:
                ports.setdefault(port, []).append(node)
        return ports

    def _link(self, sources: Iterable[Node], targets: Collection[Node]) -> None:
        for source in sources:
            for target in targets:
                self.onward[source].append(target)
                self.backward[target].append(source)

    def _link_all(self, sources: list[Node], targets: list[Node]) -> None:
        """A node in between makes the edges as many as the sum of the two lists, and not their product."""
        between = Value(VOID)
        self._link(sources, [between])
        self._link([between], targets)

    def _memory(self, *pointers: Value) -> list[Node]:
        roots = (root for pointer in pointers for root in self._regions.of(pointer))
        return [self.objects.get(root) or self.objects.setdefault(root, Memory(root)) for root in roots]

    def _connect(self, instruction: Instruction) -> None:
        operands = instruction.operands
        if instruction.opcode == "ret":
            self.returns.append(instruction)
            self._link([value for value in operands if may_carry_floats(value.type)], [instruction])
            self.returned_memory += self._memory(*pointers_in(operands))
        elif instruction.opcode == "phi":
            if may_carry_floats(instruction.type):
                self._link(self._body.control.incoming(instruction).values(), [instruction])
        elif (callee := self._body.followed.get(instruction)) is not None:
            nodes = {port: self.nodes_at(instruction, port) for port in callee.ports}
            for flow in callee.flows:
                self._link_all(*([node for port in end for node in nodes[port]] for end in flow))
            if (
                INDIRECT in nodes
            ):  # the object that it returns may be a copy of any that it loads a pointer to
                self._link_all(nodes[INDIRECT], nodes[INDIRECT])
        elif transfer_of(instruction) is not None:
            self._connect_transfer(instruction)
        elif (rule := rule_of(instruction)) is not None and instruction not in self._body.refused:
            self._link([operands[n] for n in rule if may_carry_floats(operands[n].type)], [instruction])
            if instruction.callee is not None:  # sincos and its like give results through pointers
                self._link([instruction], self._memory(*pointers_in(operands)))
        elif self._is_opaque(instruction):
            self._connect_opaque(instruction)
        if instruction.opcode == "store":  # whoever can see the holder can see what it points to
            held = self._memory(*pointers_in(operands[:1]))
            self._link(held, self._memory(operands[1]) if held else [])
            if any(isinstance(root, Global) for root in self._regions.of(operands[1])):
                self._link(held, [FOREIGN_READS])

    def _connect_transfer(self, instruction: Instruction) -> None:
        if (transfer := self.transfer(instruction)) is None:
            return
        operands = instruction.operands
        sources: list[Node] = [] if transfer.value is None else [operands[transfer.value]]
        if transfer.source is not None and (
            transfer.target is not None or may_carry_floats(instruction.type)
        ):
            sources += self._memory(operands[transfer.source])
        self._link(sources, [instruction])
        if transfer.target is not None:
            self._link([instruction], self._memory(operands[transfer.target]))

    def _is_opaque(self, instruction: Instruction) -> bool:
        if instruction.callee is None:
            moved = (instruction, *instruction.operands)
            return instruction.opcode in ("atomicrmw", "cmpxchg", "va_arg") and any(
                map(is_float_result, moved)
            )
        if is_inert(instruction):
            return False
        if self._body.calls.known(instruction) is not None:
            return holds_floats(instruction.type)
        is_intrinsic = instruction.callee_name.startswith("llvm.")
        return not is_intrinsic or holds_floats(instruction.type) or bool(self._aliasing.written(instruction))

    def _connect_opaque(self, call: Instruction) -> None:
        """Without a derivative rule, anything that a call can touch may reach anything that it can write."""
        self.opaque.append(call)
        handed = pointers_in(call.operands)
        read, written = (
            handed if accesses is None else [access.pointer for access in accesses]
            for accesses in (self._aliasing.read(call), self._aliasing.written(call))
        )
        floats = [value for value in call.operands if is_float(self._body, value)]
        self._link([*floats, *self._memory(*read, *written)], [call])
        self._link([call], self._memory(*written, *pointers_in([call])))

    def _connect_foreign(self) -> None:
        """Code without a body can also reach globals, and what they point to."""
        globals_ = self._memory(*self._regions.ordered(r for r in self._floats if isinstance(r, Global)))
        self._link(globals_, [FOREIGN_READS])
        self._link([call for call in self.opaque if self._aliasing.written(call) is None], [FOREIGN_EFFECTS])
        self._link([FOREIGN_READS], [call for call in self.opaque if self._aliasing.read(call) is None])
        self._link([FOREIGN_EFFECTS], [FOREIGN_READS, *globals_])

    def _connect_aliases(self) -> None:
        """Links go both ways, so one is enough between an object and a group that is already linked."""
        regions, groups = self._regions, [[root] for root in self.objects]
        for root in filter(regions.is_opaque, self.objects):
            joined, apart = [], []
            for group in groups:
                if root in group or any(regions.overlap(root, other) is Overlap.MAY for other in group):
                    joined += group
                    self._link([self.objects[root]], [self.objects[group[0]]])
                    self._link([self.objects[group[0]]], [self.objects[root]])
                else:
                    apart.append(group)
            groups = [joined, *apart]


def find_interface(body: Body, variant: Variant) -> Interface:
    """Summarise a function for its callers. Only they know all the memory that holds floats."""
    floats = float_holders(body, ())
    graph = DerivativeGraph(body, floats, any_may_be_floats=True)
    ports = graph.own_ports()
    bits = {port: 1 << n for n, port in enumerate(ports)}
    reached = _reached({node: bits[port] for port, nodes in ports.items() for node in nodes}, graph)
    by_sources: defaultdict[int, list[Value]] = defaultdict(list)
    for port, nodes in ports.items():
        sources = 0
        for node in nodes:
            sources |= reached[node]
        if sources & ~bits[port]:
            by_sources[sources].append(port)
    flows = tuple(
        (tuple(port for port in ports if sources & bits[port]), tuple(targets))
        for sources, targets in by_sources.items()
    )
    foreign = [call.callee_name or quote(call) for call in graph.opaque if body.aliasing.read(call) is None]
    foreign += [name for callee in body.followed.values() for name in callee.foreign]
    seen = tuple(port for port, nodes in ports.items() if any(holder_of(node) in floats for node in nodes))
    handed = {operand for call in graph.opaque for operand in call.operands}
    handed |= {v for call, each in body.followed.items() for p in each.handed_on for v in actuals(call, p)}
    return Interface(
        variant,
        tuple(ports),
        flows,
        seen,
        returns_float=any(is_float(body, value) for each in graph.returns for value in each.operands),
        handed_on=tuple(
            a for a in body.function.arguments if a in handed and a.type.kind is TypeKind.INTEGER
        ),
        reads=_accessed_ports(body, writing=False),
        writes=_accessed_ports(body, writing=True),
        foreign=tuple(dict.fromkeys(foreign)),
    )


def holder_of(node: Node) -> Value:
    return node.root if isinstance(node, Memory) else node


def _reached(starts: dict[Node, int], graph: DerivativeGraph) -> dict[Node, int]:
    """Give each node the bits of all the starts that lead to it."""
    reached, pending, queued = dict(starts), deque(starts), set(starts)
    while pending:
        node = pending.popleft()
        queued.remove(node)
        for target in graph.onward.get(node, ()):
            if reached[node] & ~reached.get(target, 0):
                reached[target] = reached.get(target, 0) | reached[node]
                if target not in queued:
                    queued.add(target)
                    pending.append(target)
    return reached


def _accessed_ports(body: Body, writing: bool) -> tuple[Value, ...]:
    pointers = [
        access.pointer for each in body.control.instructions for access in body.accesses(each, writing)
    ]
    roots = dict.fromkeys(root for pointer in pointers for root in body.regions.of(pointer))
    return tuple(dict.fromkeys(port for root in roots for port in body.regions.ports(root)))


def _holds_pointers(type: Type) -> bool:
    return type.kind is TypeKind.POINTER or any(map(_holds_pointers, type.elements))


def pointers_in(values: Iterable[Value]) -> list[Value]:
    """Return the pointers, and the aggregates that hold some. Those may point to any escaped object."""
    return [value for value in values if _holds_pointers(value.type)]
