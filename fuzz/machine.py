"""The reference interpreter. Of tripcount it uses only the data classes that hold the IR."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fuzz import semantics
from fuzz.memory import Memory
from fuzz.semantics import Undefined, signed
from tripcount.ir.model import Function, Global, Instruction, Integer, Module, Type, TypeKind, Value

Place = tuple[tuple[str, ...], str]  # the text of each call on the way, and a block's label
Values = dict[str, Any]  # by name: an integer, a pair, or None for poison

_HISTORY = 40
_LARGEST_FILL = 1 << 10  # more bytes than any object has


class OutOfFuel(Exception):
    pass


class _Aborted(Exception):
    pass


@dataclass
class Visit:
    """One stay in a loop of the outermost function."""

    header: str
    edge: tuple[str, str]
    passes: dict[str, int]  # for each loop entered so far, the back edges taken in its latest visit
    values: Values


@dataclass
class Run:
    returned: bool = False
    result: int | None = None
    values: Values = field(default_factory=dict)
    passes: dict[str, int] = field(default_factory=dict)
    visits: list[Visit] = field(default_factory=list)
    executions: Counter[Place] = field(default_factory=Counter)
    repeats: Counter[Place] = field(default_factory=Counter)  # the executions that follow a back edge
    # For each header, `passes` and `values` as they were at its first executions.
    history: dict[str, list[tuple[dict[str, int], Values]]] = field(default_factory=lambda: defaultdict(list))


def size_of(type: Type) -> int:
    if type.kind is TypeKind.ARRAY:
        return type.count * size_of(type.elements[0])
    return 1 << ((type.bits + 7) // 8 - 1).bit_length()


def natural_loops(function: Function) -> dict[str, set[str]]:
    """Each header with the blocks of its loop, straight from the definitions."""
    forward = {label: block.terminator.labels for label, block in function.blocks.items()}
    backward = {label: [a for a in forward if label in forward[a]] for label in forward}

    def reach(starts: list[str], edges: Mapping[str, Sequence[str]], without: str | None) -> set[str]:
        seen: set[str] = set()
        while starts:
            if (label := starts.pop()) != without and label not in seen:
                seen.add(label)
                starts.extend(edges[label])
        return seen

    live, loops = reach([function.entry.label], forward, None), {}
    for header in forward:
        dominated = live - reach([function.entry.label], forward, header)
        if latches := [label for label in backward[header] if label in dominated]:
            loops[header] = {header} | (reach(latches, backward, header) & live)
    return loops


class Machine:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.loops = {name: natural_loops(module.functions[name]) for name in module.defined}

    def run(
        self, name: str, arguments: Sequence[int], memory: Memory, globals: Mapping[str, int], fuel: int
    ) -> Run:
        """Raises `Undefined` or `OutOfFuel` for a run that proves nothing. `memory` is left as it is."""
        self._memory, self._globals, self._fuel = memory.copy(), globals, fuel
        self._random = random.Random(repr(arguments))
        self._run = run = Run()
        try:
            run.result, run.returned = self._call(self.module.functions[name], arguments, ()), True
        except _Aborted:
            run.returned = False
        return run

    def _call(self, function: Function, arguments: Sequence[int | None], path: tuple[str, ...]) -> Any:
        values: Values = {} if path else self._run.values
        for formal, actual in zip(function.arguments, arguments, strict=True):
            values[formal.name] = _constrain(actual, formal.attributes, formal.type.bits)
        previous, block = "", function.entry
        while True:
            self._fuel -= len(block.instructions)
            if self._fuel < 0:
                raise OutOfFuel
            self._observe(self.loops[function.name], path, previous, block.label, values)
            values |= {
                phi.name or "": self._read(phi.operands[phi.labels.index(previous)], values)
                for phi in block.phis
            }
            for instruction in block.instructions[:-1]:
                if instruction.opcode != "phi":
                    operands = [self._read(operand, values) for operand in instruction.operands]
                    values[instruction.name or ""] = self._execute(instruction, operands, path)
            operands = [self._read(operand, values) for operand in block.terminator.operands]
            if block.terminator.opcode == "ret":
                return operands[0] if operands else None
            previous, block = block.label, function.blocks[_successor(block.terminator, operands)]

    def _observe(
        self, loops: dict[str, set[str]], path: tuple[str, ...], source: str, target: str, values: Values
    ) -> None:
        run, repeats = self._run, source in loops.get(target, ())
        run.executions[path, target] += 1
        run.repeats[path, target] += repeats
        if path:
            return
        for header, blocks in loops.items():
            if source in blocks and target not in blocks:
                run.visits.append(Visit(header, (source, target), dict(run.passes), dict(values)))
        if target in loops:
            run.passes[target] = run.passes[target] + 1 if repeats else 0
            if len(run.history[target]) < _HISTORY:
                run.history[target].append((dict(run.passes), dict(values)))

    def _read(self, value: Value, values: Values) -> Any:
        if isinstance(value, Integer):
            return value.value
        return self._globals[value.name] if isinstance(value, Global) else values[value.name]  # type: ignore[attr-defined]

    def _execute(self, instruction: Instruction, operands: list[Any], path: tuple[str, ...]) -> Any:
        opcode, flags, bits = instruction.opcode, instruction.flags, instruction.type.bits
        match opcode:
            case "select":
                return None if operands[0] is None else operands[2 - operands[0]]
            case "freeze":
                return self._random.getrandbits(bits) if operands[0] is None else operands[0]
            case "alloca":
                assert instruction.element is not None
                return self._memory.allocate(bytes(size_of(instruction.element)))
            case "load":
                return self._memory.load(operands[0], bits)
            case "store":
                return self._memory.store(operands[1], instruction.operands[0].type.bits, operands[0])
            case "call":
                return _constrain(self._callee(instruction, operands, path), instruction.attributes, bits)
            case "udiv" | "sdiv" | "urem" | "srem":
                return semantics.binary(opcode, flags, bits, *operands)
            case _ if None in operands:
                return None
            case "icmp":
                width = instruction.operands[0].type.bits
                return semantics.compare(instruction.predicate, flags, width, *operands)
            case "zext" | "sext" | "trunc" | "ptrtoint":
                return semantics.cast(opcode, flags, instruction.operands[0].type.bits, bits, *operands)
            case "extractvalue":
                return operands[0][instruction.indices[0]]
            case "getelementptr":
                assert instruction.element is not None
                base, index = operands
                offset = signed(index, instruction.operands[1].type.bits) * size_of(instruction.element)
                return self._memory.step(base, offset, flags)
        return semantics.binary(opcode, flags, bits, *operands)

    def _callee(self, call: Instruction, operands: list[Any], path: tuple[str, ...]) -> Any:
        name = call.callee_name
        if name in self.loops:
            return self._call(self.module.functions[name], operands, (*path, call.text))
        match name:
            case "abort":
                raise _Aborted
            case "llvm.assume":
                if not operands[0]:
                    raise Undefined
                return None
            case "llvm.memset.p0.i64" | "llvm.memmove.p0.p0.i64":
                return self._fill("move" in name, *operands[:3])
            case "scribble":
                self._memory.store(operands[0], 8, self._random.randrange(12))
            case "anything":
                reachable = [self._globals.get("g"), self._globals.get("h")]
                if "link" in self._globals:
                    reachable.append(self._memory.load(self._globals["link"], 64))
                for address in filter(self._memory.holds, reachable):
                    self._memory.store(address, 8, self._random.randrange(12))
            case _ if name.startswith("llvm."):
                operation, bits = name[5:].rpartition(".")[0], call.operands[0].type.bits
                return None if None in operands else semantics.intrinsic(operation, bits, *operands)
        return self._random.randrange(12)

    def _fill(self, copies: bool, target: int | None, source: int | None, size: int | None) -> None:
        if target is None or source is None or size is None or size > _LARGEST_FILL:
            raise Undefined
        data = [self._memory.load(source + offset, 8) if copies else source for offset in range(size)]
        for offset, byte in enumerate(data):
            self._memory.store(target + offset, 8, byte)


def _successor(terminator: Instruction, operands: list[int | None]) -> str:
    if terminator.opcode == "unreachable" or None in operands:
        raise Undefined
    if terminator.opcode == "br":
        return terminator.labels[operands == [0]]
    value, *cases = operands
    return terminator.labels[cases.index(value) + 1 if value in cases else 0]


def _constrain(value: Any, attributes: Mapping[str, str], bits: int) -> Any:
    """Apply the attributes `range` and `noundef`."""
    if value is not None and "range" in attributes:
        low, high = (int(word) for word in attributes["range"].replace(",", "").split()[1:])
        value = value if (value - low) % (1 << bits) < (high - low) % (1 << bits) else None
    if value is None and "noundef" in attributes:
        raise Undefined
    return value
