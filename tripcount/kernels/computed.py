"""Works out the symbols that have no formula, but follow from a call's arguments: `int(np.log2(n))`, `r**k`.

It runs only the instructions that a value is made from, by the table of operations. A value that a loop
carries, or that is read from memory which the kernel may have written, is left without a number.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from tripcount.cfg.doom import Doom
from tripcount.cfg.flow import Flow
from tripcount.ir.model import Argument, Float, Instruction, Integer, Module, TypeKind, Value
from tripcount.kernels.rounding import from_libm, simplified
from tripcount.memory.addresses import is_plain
from tripcount.memory.alias import Aliasing
from tripcount.ops.evaluate import evaluator
from tripcount.ops.table import operation_of
from tripcount.ops.values import Concrete, UndefinedBehaviour
from tripcount.report.binding import float_of
from tripcount.symbolic.items import Read

_APPROXIMATE = frozenset({"fast", "afn", "reassoc", "arcp", "contract"})  # LLVM may round these differently


def follows_from_arguments(value: Value, aliasing: Aliasing, intact: Collection[Argument]) -> bool:
    """Say whether `Computed` can run all that a value is made from, leaving aside the branches on the way."""
    pending, seen = [value], set()
    while pending:
        if (each := pending.pop()) in seen or not isinstance(each, Instruction):
            continue
        if not _can_run(each, aliasing, intact):
            return False
        seen.add(each)
        pending += each.operands
    return True


def _can_run(value: Instruction, aliasing: Aliasing, intact: Collection[Argument]) -> bool:
    if value.block in aliasing.flow.in_irreducible or not _APPROXIMATE.isdisjoint(value.flags):
        return False
    if value.opcode in ("phi", "freeze"):
        return value.opcode == "freeze" or value.block not in aliasing.flow.loop_at
    if value.opcode == "load":
        is_intact = all(root in intact for root in aliasing.roots(value.operands[0]))
        return is_intact and is_plain(value) and value.type.bits in (8, 16, 32, 64)
    operation = operation_of(value, aliasing.module.defined)
    return operation is not None and operation.repeatable


class _Needs(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value


class Computed:
    def __init__(
        self,
        aliasing: Aliasing,
        doom: Doom,
        arguments: Mapping[Value, Concrete],
        intact: Collection[Argument],
        read: Read,
        is_optimised: bool,
    ) -> None:
        """`intact` has the pointers whose memory `read` gives, and the kernel never writes.

        With `is_optimised`, powers are rounded as they are once LLVM has simplified them.
        """
        self._is_optimised = is_optimised
        self._aliasing, self._doom, self._intact, self._read = aliasing, doom, intact, read
        self._module: Module = aliasing.module
        self._flow: Flow = aliasing.flow
        self._known = dict(arguments)

    def __call__(self, value: Value) -> Concrete:
        """Return the bits of an integer, or a float, or None. It is the same whenever it is computed."""
        pending = [value]
        while pending:
            try:
                if pending[-1] not in self._known:
                    self._known[pending[-1]] = self._compute(pending[-1])
                pending.pop()
            except _Needs as needs:
                pending.append(needs.value)
        return self._known[value]

    def _operand(self, value: Value) -> Concrete:
        if value not in self._known:
            raise _Needs(value)
        return self._known[value]

    def _compute(self, value: Value) -> Concrete:
        if not isinstance(value, Instruction):
            return value.value if isinstance(value, Integer | Float) else None
        if not _can_run(value, self._aliasing, self._intact):
            return None
        if value.opcode == "phi":
            source = self._way_into(value.block or "")
            return None if source is None else self._operand(value.operands[value.labels.index(source)])
        operands = list(map(self._operand, value.operands))
        if value.opcode == "load":
            return self._load(value, operands[0])
        if value.opcode == "freeze":  # of poison it could be anything
            return operands[0]
        operation = operation_of(value, self._module.defined)
        if operation is None or operation.value is None:
            return None
        if self._is_optimised:
            operation, operands = simplified(operation, value, operands)
        if (number := from_libm(operation, value, operands)) is not None:
            return number
        run = evaluator(operation, value, self._module.layout)
        try:
            return run(operands) if run else None
        except UndefinedBehaviour:
            return None

    def _load(self, load: Instruction, address: Concrete) -> Concrete:
        bits = None if address is None else self._read(address, load.type.bits // 8)
        if bits is None or load.type.kind is TypeKind.INTEGER:
            return bits
        return float_of(bits, load.type.bits) if load.type.text in ("float", "double") else None

    def _way_into(self, join: str) -> str | None:
        """Return the block from which a normal run enters `join`, by following the branches before it."""
        flow = self._flow
        block = flow.idom[join]
        for _ in flow.order:
            loop = flow.loop_of.get(block)
            while loop is not None and loop.parent is not None and join not in loop.parent.blocks:
                loop = loop.parent
            has_ended = loop is not None and join not in loop.blocks
            edges = loop.exits if loop and has_ended else [(block, to) for to in flow.successors[block]]
            edges = [edge for edge in edges if edge not in self._doom.edges]
            if len(edges) > 1 and not has_ended:
                branch = flow.function.blocks[block].terminator
                test = self._operand(branch.operands[0]) if branch.opcode == "br" else None
                edges = [] if test is None else [(block, branch.labels[not test])]
            if len(edges) != 1 or flow.position[edges[0][1]] <= flow.position[edges[0][0]]:
                return None
            if (block := edges[0][1]) == join:
                return edges[0][0]
        return None
