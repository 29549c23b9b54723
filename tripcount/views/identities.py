"""What two versions of a function have in common when names, metadata and block order are taken away."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property

from tripcount.arith.facts import NOTHING
from tripcount.arith.rewrite import N, replace_elements
from tripcount.arith.terms import Element, Term, Var
from tripcount.cfg.flow import Flow, NaturalLoop
from tripcount.counts.procedure import Procedure
from tripcount.ir import model
from tripcount.report.function import AnalysedFunction
from tripcount.scev.symbols import Role
from tripcount.symbolic.count import Count

_ROUNDS = 4  # each carries a difference once more round a loop
_COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor", "fadd", "fmul", "phi"})
_PLAIN = frozenset({Role.ARGUMENT, Role.ADDRESS, Role.REGISTER})


def block_ranks(flow: Flow) -> dict[str, int]:
    """Reverse postorder by the terminators' own order, which does not depend on that of the text."""
    finished: list[str] = []
    seen, stack = {flow.entry}, [(flow.entry, list(flow.successors[flow.entry]))]
    while stack:
        label, pending = stack[-1]
        if not pending:
            finished.append(stack.pop()[0])
        elif (label := pending.pop()) not in seen:
            seen.add(label)
            stack.append((label, list(flow.successors[label])))
    return {label: rank for rank, label in enumerate(reversed(finished))}


class _Shapes:
    """A digest for each instruction, of how it is computed."""

    def __init__(self, procedure: Procedure, positions: Mapping[int, Hashable]) -> None:
        self._procedure, self._positions = procedure, positions
        self.ranks = block_ranks(procedure.flow)
        self._digests: dict[model.Value, str] = {}

    @cached_property
    def _keys(self) -> Mapping[model.Value, tuple[str, int]]:
        """Instructions that are computed alike, such as two calls of `rand`, are told apart by order."""
        blocks = self._procedure.function.blocks
        ordered = [instruction for label in self.ranks for instruction in blocks[label].instructions]
        for _ in range(_ROUNDS):
            for instruction in ordered:
                self._digests[instruction] = self._digest(instruction)
        seen: Counter[str] = Counter()
        keys: dict[model.Value, tuple[str, int]] = {}
        for instruction in ordered:
            keys[instruction] = (digest := self._digests[instruction]), seen[digest]
            seen[digest] += 1
        return keys

    def key(self, value: model.Value | None) -> Hashable:
        return None if value is None else self._keys.get(value) or self._operand(value)

    def branch(self, label: str | None) -> Hashable:
        block = self._procedure.function.blocks.get(label or "")
        return block and self.key(block.terminator)

    def test(self, label: str) -> str:
        """The digest of the branch that ends a block."""
        return self._keys[self._procedure.function.blocks[label].terminator][0]

    def _digest(self, instruction: model.Instruction) -> str:
        operands = [self._operand(operand) for operand in instruction.operands]
        if instruction.opcode in _COMMUTATIVE:
            operands.sort()
        callee = instruction.callee and self._operand(instruction.callee)
        parts = (
            instruction.opcode,
            instruction.predicate,
            instruction.type.bits,
            instruction.indices,
            callee,
        )
        element = instruction.element and (instruction.element.kind.value, instruction.element.bits)
        return hashlib.blake2b(repr((parts, element, operands)).encode(), digest_size=12).hexdigest()

    def _operand(self, value: model.Value) -> str:
        match value:
            case model.Argument():
                return f"argument {self._positions[value.position]}"
            case model.Instruction():
                return self._digest(value) if value.block is None else self._digests.get(value, "")
            case model.Integer() | model.Float():
                return repr(value.value)
            case model.Global():
                return f"@{value.name}"
        return type(value).__name__


class Vocabulary:
    """Names that both versions share. A symbol is called what the first version to use it calls it."""

    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._taken: set[str] = set()
        self.opaque: set[str] = set()  # those that stand for something which the function works out

    def name(self, key: Hashable, wanted: str) -> str:
        if key not in self._names:
            while wanted in self._taken:
                wanted += "'"
            self._names[key] = wanted
            self._taken.add(wanted)
        return self._names[key]


class Version:
    """Translates one version's counts into the shared names."""

    def __init__(self, report: AnalysedFunction, other: AnalysedFunction, vocabulary: Vocabulary) -> None:
        self.report, self._vocabulary = report, vocabulary
        self._positions = _positions(report, other)
        self._shapes: dict[Flow, _Shapes] = {}
        self._arrays: dict[str, str] = {}
        self._unnamed: dict[Hashable, dict[Var, int]] = {}
        arrays = report.program.options.hints.arrays
        for argument, name in zip(report.function.arguments, report.argument_names, strict=True):
            position = self._positions[argument.position]
            if name is not None:
                vocabulary.name((Role.ARGUMENT, position), name)
            if (array := arrays.get(argument.name)) is not None:
                self._arrays[array.name] = vocabulary.name(("array", position), array.name)

    def shapes(self, procedure: Procedure) -> _Shapes:
        if procedure.flow not in self._shapes:
            self._shapes[procedure.flow] = _Shapes(procedure, self._positions)
        return self._shapes[procedure.flow]

    def translate(self, count: Count, procedure: Procedure, loop: NaturalLoop | None = None) -> Count:
        """`loop` is the one that the count is about, if it is for one visit."""
        estimate = count.estimate
        if estimate.term is not None and any(old != new for old, new in self._arrays.items()):
            term, condition = (
                self._with_shared_arrays(estimate.term),
                self._with_shared_arrays(estimate.condition),
            )
            facts = NOTHING.assume(*map(self._with_shared_arrays, estimate.facts.conditions))
            estimate = replace(estimate, term=term, condition=condition, facts=facts)
        return Count(
            estimate, lambda variable: self._name(variable, procedure, loop, count.name_of(variable))
        )

    def _with_shared_arrays(self, node: N) -> N:
        def renamed(old: Element) -> Term:
            return Element(self._arrays.get(old.array, old.array), old.index, old.low, old.high).term

        return replace_elements(node, renamed)

    def _name(self, variable: Var, procedure: Procedure, loop: NaturalLoop | None, own: str) -> str:
        symbols = procedure.symbols
        if variable not in symbols:
            return own
        origin = symbols[variable]
        if origin.role is Role.INDEX and origin.loop is not None and origin.loop.contains(loop):
            return self._vocabulary.name((Role.INDEX, origin.loop.depth), own)
        name = self._vocabulary.name(self._key(variable, procedure), own)
        if origin.role not in _PLAIN and (origin.block or origin.address is None):
            self._vocabulary.opaque.add(name)
        return name

    def _key(self, variable: Var, procedure: Procedure) -> Hashable:
        symbols, shapes = procedure.symbols, self.shapes(procedure)
        origin = symbols[variable]
        if isinstance(origin.value, model.Argument):
            return Role.ARGUMENT, self._positions[origin.value.position]
        if origin.role in _PLAIN:
            return origin.role, origin.name
        if origin.role is Role.INDEX and origin.loop is not None:  # the count of a loop that has ended
            ways_out = sorted({source for source, _ in origin.loop.exits}, key=shapes.ranks.__getitem__)
            return origin.role, tuple(map(shapes.branch, ways_out))
        if origin.address is not None and origin.block is None:
            base = (origin.address - origin.address.constant).atom
            if isinstance(base, Var) and base in symbols:
                return Role.MEMORY, self._key(base, procedure), origin.address.constant, origin.width
        if origin.value is not None:
            return origin.role, origin.width, shapes.key(origin.value)
        # Nothing in the IR equals it, so it is known by its place among those of its kind.
        kind = origin.role, origin.width, shapes.branch(origin.block)
        alike = self._unnamed.setdefault((procedure.flow, kind), {})
        return kind, alike.setdefault(variable, len(alike))


def _positions(report: AnalysedFunction, other: AnalysedFunction) -> dict[int, Hashable]:
    """Arguments correspond by position; but if some were added or dropped, by name where they can."""
    own, others = report.function.arguments, other.function.arguments
    if len(own) == len(others):
        return {argument.position: argument.position for argument in own}
    shared = {a.name for a in own} & {a.name for a in others}
    positions: dict[int, Hashable] = {a.position: a.name for a in own if a.name in shared}
    rest = [argument.position for argument in own if argument.position not in positions]
    return positions | {position: number for number, position in enumerate(rest)}
