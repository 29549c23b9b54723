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
from tripcount.cache.floats import FloatBits, closure
from tripcount.cache.interface import (
    FOREIGN_EFFECTS,
    FOREIGN_READS,
    INDIRECT,
    RESULT,
    Evidence,
    Interface,
    actuals,
    is_memory,
)
from tripcount.cache.pointers import has_pointers
from tripcount.cache.rules import (
    Transfer,
    holds_floats,
    holds_integers,
    may_carry_floats,
    rule_of,
    transfer_of,
)
from tripcount.ir.model import VOID, Aggregate, Global, GlobalVariable, Instruction, Value
from tripcount.memory.calls import Mode
from tripcount.memory.streams import is_console
from tripcount.ops.routines import Binding
from tripcount.ops.table import LIBRARY, operation_of
from tripcount.scev.obstacles import quote
from tripcount.summaries.function import Variant


@dataclass(frozen=True, slots=True)
class Memory:
    root: Value


Node = Value | Memory


class DerivativeGraph:
    def __init__(self, body: Body, bits: FloatBits, any_may_be_floats: bool = False) -> None:
        """Integer stores count only near floats, or everywhere if `any_may_be_floats`."""
        self._body, self._regions, self._aliasing = body, body.regions, body.aliasing
        self._bits, self._any_may_be_floats, self._addresses = bits, any_may_be_floats, bits.addresses()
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
        value = transfer.value
        if holds_floats(value.type) or self._bits.touches(instruction):
            return transfer
        if not may_carry_floats(value.type) or transfer.target is None:
            return None
        if self._any_may_be_floats or self._bits.is_untyped_copy(instruction):
            return transfer
        roots = self._regions.of(transfer.target)
        return transfer if any(map(self._bits.may_hold_floats, roots)) else None

    def nodes_at(self, call: Instruction, port: Value) -> list[Node]:
        """Return the nodes that stand for a callee's port."""
        return self._memory(*actuals(call, port)) if is_memory(port) else list(actuals(call, port))

    def own_ports(self) -> dict[Value, list[Node]]:
        """Return the function's own ports, each with its nodes."""
        scalars = [a for a in self._body.function.arguments if holds_floats(a.type) or holds_integers(a.type)]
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

    def _carries(self, value: Value) -> bool:
        return may_carry_floats(value.type) or value in self._bits

    def _pointers(self, values: Collection[Value]) -> list[Value]:
        """Return the pointers among some values, and those whose addresses they hold as integers."""
        return [*pointers_in(values), *(each for v in values for each in self._addresses.get(v, ()))]

    def _connect(self, instruction: Instruction) -> None:
        operands = instruction.operands
        if instruction.opcode == "ret":
            self.returns.append(instruction)
            self._link((each for each in operands if self._carries(each)), [instruction])
            self.returned_memory += self._memory(*self._pointers(operands))
        elif instruction.opcode == "phi":
            if self._carries(instruction):
                self._link(self._body.control.incoming(instruction).values(), [instruction])
        elif (callee := self._body.followed.get(instruction)) is not None:
            self._connect_call(instruction, callee)
        elif (binding := self._body.calls.binding(instruction)) is not None:
            self._connect_routine(instruction, binding)
        elif self._bits.is_arithmetic(instruction):
            if carried := [each for each in operands if self._bits.reaches(each, instruction)]:
                self.opaque.append(instruction)
                self._link(carried, [instruction])
        elif self._body.has_no_rule(instruction):
            if self._is_opaque(instruction):
                self._connect_opaque(instruction)
        elif transfer_of(instruction) is not None:
            self._connect_transfer(instruction)
        elif (rule := rule_of(instruction)) is not None:
            self._link((operands[n] for n in rule if self._carries(operands[n])), [instruction])
            if instruction.callee is not None:  # sincos and its like give results through pointers
                self._link([instruction], self._memory(*pointers_in(operands)))
        self._connect_holder(instruction)
        if instruction.callee is not None:
            self._connect_output(instruction)

    def _connect_output(self, call: Instruction) -> None:
        """What is printed to a buffer or a file may come back, if the module has the means to read it."""
        operation = operation_of(call)
        if operation is None or (effects := operation.memory) is None or operation.name not in LIBRARY:
            return
        if effects.format is not None and effects.writes:
            place, targets = 0, self._memory(call.operands[0])
        elif effects.stream is not None and not is_console(call.operands[effects.stream]):
            place, targets = effects.stream, [FOREIGN_READS]
        else:
            return
        if self._body.calls.streams.are_read_back:
            data = [each for n, each in enumerate(call.operands) if n != place]
            is_binary = operation.name.startswith("fwrite")  # text has floats only if it was made here
            buffers = [
                root
                for pointer in pointers_in(data)
                for root in self._regions.of(pointer)
                if is_binary or self._aliasing.is_local(root)
            ]
            self._link([*(v for v in data if self._bits.reaches(v, call)), *self._memory(*buffers)], targets)

    def _connect_holder(self, store: Instruction) -> None:
        """Whoever can see the memory that a pointer is stored in can see what it points to."""
        operation = operation_of(store)
        if operation is None or (memory := operation.memory) is None or memory.data is None:
            return
        if held := self._memory(*self._pointers([store.operands[memory.data]])):
            for holder in (store.operands[position] for position in memory.writes):
                self._link(held, self._memory(holder))
                if any(isinstance(root, Global) for root in self._regions.of(holder)):
                    self._link(held, [FOREIGN_READS])

    def _connect_call(self, call: Instruction, callee: Interface) -> None:
        nodes = {port: self.nodes_at(call, port) for port in callee.ports}
        for flow in callee.flows:
            self._link_all(*([node for port in end for node in nodes[port]] for end in flow))
        for source, target in self._bits.carried(call):
            self._link(nodes[source], nodes[target])
        if self._bits.hides_in_pointers((call, *call.operands)):
            self._connect_opaque(call)
        if INDIRECT in nodes:  # the object that it returns may be a copy of any that it loads a pointer to
            self._link_all(nodes[INDIRECT], nodes[INDIRECT])
        # No port says what becomes of an address that is passed as an integer.
        hidden = self._memory(*(each for v in call.operands for each in self._addresses.get(v, ())))
        self._link(hidden, [FOREIGN_EFFECTS])

    def _connect_routine(self, call: Instruction, binding: Binding) -> None:
        for name in binding.routine.adjoints:
            operand = call.operands[binding.positions[name]]
            self._link(self._memory(operand) if name in binding.in_memory else [operand], [call])
        self._link([call], self._memory(*(call.operands[binding.positions[n]] for n in binding.written)))

    def _connect_transfer(self, instruction: Instruction) -> None:
        if self._any_may_be_floats:  # a caller may pass floats even where only bytes are accessed
            self._memory(*pointers_in(instruction.operands[-1:]))
        if (transfer := self.transfer(instruction)) is None:
            return
        sources: list[Node] = [] if transfer.value is None else [transfer.value]
        if transfer.source is not None and (transfer.target is not None or self._carries(instruction)):
            sources += self._memory(transfer.source)
        self._link(sources, [instruction])
        if transfer.target is not None:
            self._link([instruction], self._memory(transfer.target))

    def _is_opaque(self, user: Instruction) -> bool:
        """Say whether an instruction with no rule matters. Arithmetic on ordinary integers does not."""
        if user.opcode == "va_arg" or (user.callee is not None and self._body.calls.known(user) is None):
            return True
        if holds_floats(user.type) or self._bits.touches(user):
            return True
        return any(self._bits.reaches(operand, user) for operand in user.operands)

    def _connect_opaque(self, call: Instruction) -> None:
        """Without a derivative rule, anything that a call can touch may reach anything that it can write."""
        self.opaque.append(call)
        operands = [*call.operands, *(value for _, values in call.bundles for value in values)]
        handed = self._pointers(operands)
        read, written = (
            handed if accesses is None else [access.pointer for access in accesses]
            for accesses in (self._aliasing.read(call), self._aliasing.written(call))
        )
        floats = [value for value in operands if self._bits.reaches(value, call)]
        self._link([*floats, *self._memory(*read, *written)], [call])
        self._link([call], self._memory(*written, *pointers_in([call])))

    @property
    def foreign(self) -> list[Instruction]:
        """These may read anything. An intrinsic that takes no address and gives no float does not count."""
        return [
            call
            for call in self.opaque
            if self._aliasing.read(call) is None
            and (
                not call.callee_name.startswith("llvm.")
                or pointers_in(call.operands)
                or holds_floats(call.type)
            )
        ]

    def _holders(self, root: Value) -> list[Value]:
        """Return the objects from which a pointer was loaded."""
        if isinstance(root, Instruction) and root.opcode == "load":
            return self._regions.of(root.operands[0])
        return []

    def _connect_foreign(self) -> None:
        """Code without a body can also reach globals, and load pointers from whatever it reaches."""
        has_foreign = self.foreign or any(callee.foreign for callee in self._body.followed.values())
        globals_: list[Node] = []
        for root, node in list(self.objects.items()):
            holders = self._regions.ordered(closure([root], self._holders)) if has_foreign else [root]
            self._link([node], self._memory(*(each for each in holders if each is not root)))
            if any(isinstance(each, Global) for each in holders) and self._bits.may_hold_floats(root):
                globals_.append(node)
        globals_ += self._memory(*self._globals_of_refused_callees())
        self._link(globals_, [FOREIGN_READS])
        writers = [call for call in self.opaque if self._aliasing.written(call) is None]
        self._link([*writers, *filter(self._keeps_hidden_state, self.opaque)], [FOREIGN_EFFECTS])
        # To overwrite active memory is to clear its derivative, even for a call that reads nothing.
        clearing = [call for call in writers if call.callee and not call.callee_name.startswith("llvm.")]
        self._link([FOREIGN_READS], [*self.foreign, *clearing])
        self._link([FOREIGN_EFFECTS], [FOREIGN_READS, *globals_])

    def _keeps_hidden_state(self, call: Instruction) -> bool:
        """Say whether a call may write memory that only other calls can read back."""
        calls = self._body.calls
        return calls.has(call, "memory") and Mode.WRITE in calls.permission(call).inaccessible

    def _globals_of_refused_callees(self) -> list[Value]:
        """Return the variables that may lead to floats, in the callees that have a body but no interface."""
        module, calls = self._body.module, self._body.calls
        names = list(dict.fromkeys(call.callee_name for call in self._body.refused))
        seen, found = set(names), dict[Value, None]()
        for name in names:
            for each in module.functions[name].instructions if calls.is_defined(name) else ():
                if each.callee_name not in seen:
                    seen.add(each.callee_name)
                    names.append(each.callee_name)
                pointers = (p for p in pointers_in(each.operands) if getattr(p, "block", None) is None)
                found |= {root: None for pointer in pointers for root in self._regions.of(pointer)}
        named = self._regions.ordered(closure(found, self._named_by))
        variables = {root: module.variables.get(root.name) for root in named if isinstance(root, Global)}
        return [root for root, variable in variables.items() if variable and _may_lead_to_floats(variable)]

    def _named_by(self, value: Value) -> Iterable[Value]:
        """Return the constants that an alias, a constant global or a constant expression is made of."""
        if isinstance(value, Global) and (alias := self._body.module.aliases.get(value.name)):
            return [alias.target]
        if isinstance(value, Global) and (variable := self._body.module.variables.get(value.name)):
            if not variable.constant or not has_pointers(variable.value_type):
                return ()
            return filter(None, (variable.initializer, variable.replaceable_initializer))
        if isinstance(value, Aggregate):
            return value.elements
        return value.operands if isinstance(value, Instruction) else ()

    def _connect_aliases(self) -> None:
        for first, *others in self._regions.aliases(list(self.objects)):
            nodes: list[Node] = [self.objects[root] for root in others]
            self._link([self.objects[first]], nodes)
            self._link(nodes, [self.objects[first]])


def find_interface(body: Body, variant: Variant) -> Interface | str:
    """Summarise a function for its callers. Only they know all the memory that holds floats."""
    floats = FloatBits(body, {})
    graph = DerivativeGraph(body, floats, any_may_be_floats=True)
    returned = (value for each in graph.returns for value in each.operands)
    if floats.hides_in_pointers((*body.function.arguments, *returned)):
        return "it passes the bits of a float as a pointer"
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
    foreign = [call.callee_name or quote(call) for call in graph.foreign]
    foreign += [name for callee in body.followed.values() for name in callee.foreign]
    holders = {port: list(map(holder_of, nodes)) for port, nodes in ports.items()}
    seen = {port: floats.evidence(own) for port, own in holders.items() if port is not FOREIGN_EFFECTS}
    return Interface(
        variant,
        tuple(ports),
        flows,
        {port: evidence for port, evidence in seen.items() if evidence is not Evidence.NONE},
        floats.moves(holders),
        reads=_accessed_ports(body, writing=False),
        writes=_accessed_ports(body, writing=True),
        frees=any(body.may_free(each) for each in body.control.instructions if each.callee is not None),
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


def _may_lead_to_floats(variable: GlobalVariable) -> bool:
    """A pointer that is only declared here, such as `stderr`, belongs to a library."""
    if variable.constant:
        return False
    is_own = (variable.initializer or variable.replaceable_initializer) is not None
    return holds_floats(variable.value_type) or (is_own and has_pointers(variable.value_type))


def pointers_in(values: Iterable[Value]) -> list[Value]:
    """Return the pointers, and the aggregates that hold some. Those may point to any escaped object."""
    return [value for value in values if has_pointers(value.type)]
