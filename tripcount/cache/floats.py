"""Which integers may be the bits of a float.

Calling conventions pack floats into integers, optimisers copy them as integers, and programs take them
apart. So an integer counts if it comes from a float, or if it goes into one. Either may happen by a
`bitcast`, or through bytes in memory that are also accessed as a float. Conversions such as `fptosi`,
comparisons and addresses pass no bits on.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from tripcount.cache.body import Body
from tripcount.cache.cells import Cell, Cells
from tripcount.cache.interface import FOREIGN_EFFECTS, RESULT, Evidence, Interface, Moves, actuals, is_memory
from tripcount.cache.rules import Transfer, holds_floats, holds_integers, is_null_offset, rule_of, transfer_of
from tripcount.ir.model import Argument, Instruction, Integer, Value
from tripcount.memory.addresses import is_opcode
from tripcount.memory.calls import holds_pointers

N = TypeVar("N")
_Node = Value | Cell
_Edges = defaultdict[_Node, list[tuple[_Node, bool]]]  # with each neighbour, whether the bits only move
_POINTER_COPIES = ("load", "inttoptr", "phi", "select", "freeze", "call", "invoke", "getelementptr")
_POINTER_OPERATIONS = ("phi", "select", "freeze", "extractelement", "getelementptr")


class FloatBits:
    def __init__(self, body: Body, given: Mapping[Value, Evidence]) -> None:
        """`given` has what the function's caller knows of objects, integer arguments and returns."""
        self._body, self._regions, self._cells = body, body.regions, Cells(body)
        self._onward: _Edges = defaultdict(list)
        self._backward: _Edges = defaultdict(list)
        self._made: list[_Node] = []  # from floats
        self._used: list[_Node] = []  # as floats
        self._accessed: dict[Instruction, list[Cell]] = {}
        self._addresses = {
            root
            for each in body.control.instructions
            for writing in (False, True)
            for access in body.accesses(each, writing)
            for root in body.regions.of(access.pointer)
        }
        self._punned = closure(
            filter(None, map(_pointer_made_float, body.control.instructions)), _copied_from
        )
        for instruction in body.control.instructions:
            self._connect(instruction)
        for holder, evidence in given.items():
            self._give(holder, evidence)
        cells = [cell for each in self._cells.by_root.values() for cell in each]
        self._float_objects = {cell.root for cell in cells if cell.is_float}
        for cell in cells if self._float_objects else ():
            if not cell.is_float and self._cells.is_near_floats(cell):
                (self._used if cell.is_written else self._made).append(cell)
        self._from_floats = self._reach(self._made, self._onward)
        self._into_floats = self._reach(self._used, self._backward)
        # What becomes a float by moves alone was one already, and so are its other copies.
        unpacked = self._reach(self._used, self._backward, only_moves=True)
        values = (each for each in unpacked if isinstance(each, Argument | Instruction))
        self._copies = self._reach(values, self._onward, only_moves=True)

    def __contains__(self, node: _Node) -> bool:
        return node in self._from_floats or node in self._into_floats or node in self._copies

    def is_input(self, argument: Argument) -> bool:
        """Say whether an argument has floats in it, or bits that go into one."""
        return holds_floats(argument.type) or argument in self._into_floats

    def reaches(self, operand: Value, user: Instruction) -> bool:
        """Say whether an operation that has no derivative rule may get a float's bits from an operand."""
        if holds_floats(operand.type) or operand in self._from_floats:
            return True
        if user.callee is not None and operand in self._copies:
            return True
        return user in self._into_floats and self._is_carrier(operand)

    def is_arithmetic(self, user: Instruction) -> bool:
        """Say whether a getelementptr adds to a pointer that is not an address, and so may be any bits."""
        return user.opcode == "getelementptr" and not is_null_offset(user) and self._is_carrier(user)

    def touches(self, access: Instruction) -> bool:
        """Say whether an access of integers or pointers may move floats, or overwrite some."""
        return any(cell in self for cell in self._accessed.get(access, ()))

    def is_untyped_copy(self, store: Instruction) -> bool:
        return self._cells.is_untyped_copy(store)

    def may_hold_floats(self, root: Value) -> bool:
        """Say whether floats are seen anywhere in an object, or it is copied, which may move anything."""
        if root in self._float_objects or self._cells.is_copied(root):
            return True
        return any(cell in self for cell in self._cells.by_root.get(root, ()))

    def may_hold_pointers(self, root: Value) -> bool:
        cells = self._cells.by_root.get(root, ())
        return self._cells.is_copied(root) or any(not (c.is_float or c.is_written) for c in cells)

    def carried(self, call: Instruction) -> Iterator[tuple[Value, Value]]:
        """Yield the pairs of ports between which a callee's integer code is handed a float's bits."""
        for source, targets in self._body.followed[call].moves.flows:
            starts = self._at(call, source, False)
            is_given = any(each in self._from_floats or each in self._copies for each in starts)
            for target in targets:
                if is_given or not self._into_floats.isdisjoint(self._at(call, target, True)):
                    yield source, target

    # Between caller and callee

    def hides_in_pointers(self, values: Iterable[Value]) -> bool:
        """Say whether a pointer among these may be a float's bits, which no port can stand for."""
        return any(is_memory(each) and each in self for each in values)

    def evidence(self, holders: Iterable[Value]) -> Evidence:
        """Return the most that is known of some objects, integers or returns."""
        return max(map(self._evidence, holders), default=Evidence.NONE)

    def _evidence(self, holder: Value) -> Evidence:
        if not is_memory(holder):
            return Evidence.BITS if holder in self else Evidence.NONE
        near = list(self._cells.meeting(Cell(holder)))
        for cell in near:
            if cell in (self._from_floats if cell.is_written else self._into_floats):
                return Evidence.BITS
        if any(cell.is_float for cell in near):
            is_own = holder in self._float_objects or self._regions.is_opaque(holder)
            if self._cells.is_copied(holder) and not is_own:
                return Evidence.BITS
            is_declared = all(cell.is_declared for cell in near if cell.is_float)
            return Evidence.FLOATS if is_declared else Evidence.UNDECLARED
        return Evidence.COPIED if self.may_hold_floats(holder) else Evidence.NONE

    def moves(self, holders: Mapping[Value, list[Value]]) -> Moves:
        """Summarise the integer code for callers. `holders` has what stands for each port."""
        ends: defaultdict[_Node, list[Value]] = defaultdict(list)
        starts: dict[Value, list[_Node]] = {}
        untyped = []
        for port, own in holders.items():
            if not is_memory(port):
                starts[port] = list(own) if isinstance(port, Argument) else []
                for holder in () if isinstance(port, Argument) else own:
                    ends[holder].append(port)
                continue
            near = dict.fromkeys(cell for root in own for cell in self._cells.meeting(Cell(root)))
            cells = [cell for cell in near if not cell.is_float and not cell.is_pointer]
            untyped += [] if all(cell.is_declared for cell in cells) else [port]
            starts[port] = [cell for cell in cells if not cell.is_written]
            for cell in cells:
                ends[cell] += [port] if cell.is_written else []
        flows = []
        for port, nodes in starts.items():
            reached = {each for node in self._reach(nodes, self._onward) for each in ends.get(node, ())}
            flows += [(port, tuple(each for each in holders if each in reached))] if reached else []
        copies = (dict.fromkeys(map(self._regions.port, roots)) for roots in self._cells.copies)
        return Moves(tuple(flows), frozenset(untyped), tuple(tuple(filter(None, each)) for each in copies))

    def _at(self, call: Instruction, port: Value, is_written: bool) -> list[_Node]:
        if not is_memory(port):
            return list(actuals(call, port))
        is_declared = port not in self._body.followed[call].moves.untyped
        return [Cell(root, False, is_declared, is_written) for root in holders_at(self._body, call, port)]

    def _give(self, holder: Value, evidence: Evidence) -> None:
        if not is_memory(holder):
            if evidence is Evidence.BITS:
                (self._used if is_opcode(holder, "ret") else self._made).append(holder)
        elif evidence is Evidence.COPIED:
            self._cells.join([holder], 0)
        elif evidence is not Evidence.NONE:
            self._cells.add(Cell(holder, is_float=True, is_declared=evidence is Evidence.FLOATS))
            if evidence is Evidence.BITS:
                self._made.append(self._cells.add(Cell(holder, is_written=True)))
                self._used.append(self._cells.add(Cell(holder)))

    # The graph

    def _is_carrier(self, value: Value) -> bool:
        """A union may be copied as a pointer. An address is no float, unless it is also cast to one."""
        if value in self._punned:
            return True
        if holds_pointers(value.type):
            is_copy = is_opcode(value, *_POINTER_COPIES) or isinstance(value, Argument)
            return is_copy and self._addresses.isdisjoint(self._regions.of(value))
        return holds_integers(value.type) or is_opcode(value, "ret")

    def _link(self, sources: Iterable[_Node], targets: Iterable[_Node], is_move: bool = True) -> None:
        targets = list(targets)
        for source in sources:
            for target in targets:
                self._onward[source].append((target, is_move))
                self._backward[target].append((source, is_move))

    def _carriers(self, *values: Value) -> list[Value]:
        return list(filter(self._is_carrier, values))

    def _connect(self, instruction: Instruction) -> None:
        body, operands = self._body, instruction.operands
        if (callee := body.followed.get(instruction)) is not None:
            self._connect_call(instruction, callee)
        elif instruction.opcode in ("phi", "ret") or is_null_offset(instruction):
            self._link(self._carriers(*operands), self._carriers(instruction))
        elif self.is_arithmetic(instruction):
            self._link(self._carriers(*operands), [instruction], False)
        elif (binding := body.calls.binding(instruction)) is not None:
            arrays = (n for n, type in binding.in_memory.items() if holds_floats(type))
            for root in (r for name in arrays for r in self._regions.of(operands[binding.positions[name]])):
                self._give(root, Evidence.FLOATS)
        elif body.has_no_rule(instruction):
            self._connect_unknown(instruction)
        elif (transfer := transfer_of(instruction)) is not None:
            self._connect_transfer(instruction, transfer)
        elif (rule := rule_of(instruction)) is not None:
            sources, targets = self._carriers(*(operands[n] for n in rule)), self._carriers(instruction)
            self._link(sources, targets)
            if instruction.opcode == "bitcast":
                self._made += targets if holds_floats(operands[0].type) else []
                self._used += sources if holds_floats(instruction.type) else []

    def _connect_transfer(self, access: Instruction, transfer: Transfer) -> None:
        source, target, value = transfer.source, transfer.target, transfer.value
        if source is not None and target is not None and value is None:
            self._cells.add_copy(source, target)
            return
        stored, cells = self._carriers(*filter(None, [value])), self._accessed.setdefault(access, [])
        if source is not None:
            cells += self._cells.add_access(access, source, access.type, False)
            self._link([*cells, *stored], self._carriers(access))
        is_blank = access.callee is not None and isinstance(value, Integer)  # a memset of a constant
        if target is not None and value is not None and not is_blank:
            cells += (written := self._cells.add_access(access, target, value.type, True))
            self._link(stored, written)

    def _connect_unknown(self, user: Instruction) -> None:
        """Whatever an operation with no rule is handed may be in whatever it gives."""
        body, operands = self._body, (*user.operands, *(v for _, values in user.bundles for v in values))
        if user.opcode in ("atomicrmw", "cmpxchg"):
            read, written = (
                self._cells.add_access(user, operands[0], operands[1].type, each) for each in (False, True)
            )
        else:
            read, written = self._anywhere(user, False), self._anywhere(user, True)
        self._accessed[user] = [*read, *written]
        self._link([*self._carriers(*operands), *read], [user], False)
        self._link([user], written, False)
        if user.callee is not None and body.aliasing.written(user) is None:
            self._link([user], [FOREIGN_EFFECTS], False)
        if any(holds_floats(each.type) for each in operands):
            self._made.append(user)

    def _anywhere(self, user: Instruction, writing: bool) -> list[Cell]:
        accesses = self._body.aliasing.written(user) if writing else self._body.aliasing.read(user)
        roots = (root for access in accesses or () for root in self._regions.of(access.pointer))
        return [self._cells.add(Cell(root, is_written=writing)) for root in roots]

    def _connect_call(self, call: Instruction, callee: Interface) -> None:
        for port, evidence in callee.floats.items():
            holders = holders_at(self._body, call, port)
            if is_memory(port):
                for root in holders:
                    self._give(root, evidence)
            elif evidence is Evidence.BITS:
                (self._made if port is RESULT else self._used).extend(self._carriers(*holders))
        for ports in callee.moves.copies:
            roots = [root for port in ports for root in holders_at(self._body, call, port)]
            self._cells.join(roots, 1 if len(ports) > 1 else 0)
        for source, targets in callee.moves.flows:
            starts, ends = (
                self._at(call, source, False),
                [n for p in targets for n in self._at(call, p, True)],
            )
            self._link(starts, ends)
            for node in (*starts, *ends):
                if isinstance(node, Cell):
                    self._cells.add(node)

    def _reach(self, starts: Iterable[_Node], edges: _Edges, only_moves: bool = False) -> set[_Node]:
        is_onward = edges is self._onward

        def neighbours(node: _Node) -> Iterator[_Node]:
            yield from (each for each, is_move in edges.get(node, ()) if is_move or not only_moves)
            if isinstance(node, Cell) and node.is_written == is_onward:  # from a write to a read, or back
                meeting = self._cells.meeting(node)
                yield from (each for each in meeting if not each.is_float and each.is_written != is_onward)

        return closure(starts, neighbours)

    def addresses(self) -> dict[Value, list[Value]]:
        """Map each integer that may be an address to its pointers. The difference of two is a length."""

        def users(value: Instruction) -> Iterator[Instruction]:
            onward = (user for user, _ in self._onward.get(value, ()) if isinstance(user, Instruction))
            return (user for user in onward if not self._is_length(user))

        found: defaultdict[Value, list[Value]] = defaultdict(list)
        for cast in filter(_is_address, self._body.control.instructions):
            for value in closure([cast], users):
                found[value].append(cast.operands[0])
        return dict(found)

    def _is_length(self, difference: Instruction) -> bool:
        """The distance from elsewhere to an object that is made here is no length, but a way to it."""
        if difference.opcode != "sub" or not _is_address(difference.operands[1]):
            return False
        end, start = (
            self._regions.of(each.operands[0]) if isinstance(each, Instruction) and _is_address(each) else []
            for each in difference.operands
        )
        return not any(self._body.aliasing.is_local(root) and root not in start for root in end)


def _pointer_made_float(cast: Instruction) -> Value | None:
    source = cast.operands[0] if cast.opcode == "bitcast" and holds_floats(cast.type) else None
    return source.operands[0] if isinstance(source, Instruction) and _is_address(source) else None


def _copied_from(pointer: Value) -> Iterator[Value]:
    if isinstance(pointer, Instruction) and pointer.opcode in _POINTER_OPERATIONS:
        yield from (each for each in pointer.operands if holds_pointers(each.type))


def _is_address(value: Value) -> bool:
    return is_opcode(value, "ptrtoint")


def holders_at(body: Body, call: Instruction, port: Value) -> list[Value]:
    """Return the caller's objects or values that a callee's port stands for."""
    if is_memory(port):
        return [root for pointer in actuals(call, port) for root in body.regions.of(pointer)]
    return [value for value in actuals(call, port) if not is_memory(value)]


def closure(starts: Iterable[N], neighbours: Callable[[N], Iterable[N]]) -> set[N]:
    found = set(starts)
    pending = list(found)
    while pending:
        for node in neighbours(pending.pop()):
            if node not in found:
                found.add(node)
                pending.append(node)
    return found
