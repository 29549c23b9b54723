"""This module keeps the length of a broadcast axis short, however many arrays and loops it has come through.

    join(a, b) = min(a, b) > 0 ? max(a, b) : 0

It is associative and commutative, and forgets repetitions and ones, so a tree of joins is the join of the
*set* of its leaves. That set can be followed through phis too. In

    while (...) x = join(x, t);

the phi may or may not have `t` yet, but the join has both `x` and `t` for certain, and so is invariant.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tripcount.arith import fold
from tripcount.arith.budget import Breadth, Size
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import ONE, ZERO, Max, Term
from tripcount.cfg.flow import Flow, NaturalLoop
from tripcount.ir.model import Instruction, Integer, Value
from tripcount.scev import bits
from tripcount.scev.bits import Bits

_ARITHMETIC = frozenset({"add", "sub", "mul", "udiv", "sdiv", "ashr", "and", "or", "xor", "icmp", "select"})


class _Leaves(NamedTuple):
    sure: frozenset[Term]
    possible: frozenset[Term]


class Broadcasts:
    def __init__(
        self, flow: Flow, value: Callable[[Value], Bits], index: Callable[[NaturalLoop], Term]
    ) -> None:
        self._flow, self._value, self._index = flow, value, index
        self._leaves: dict[Term, frozenset[Term]] = {}  # of the joins that have been made

    def join(self, value: Instruction) -> Bits | None:
        """Return the value of a join, or None for any other instruction."""
        if (operands := _operands(value)) is None:
            return None
        if (web := self._web(value)) is not None:
            sure, possible = self._solve(web, {})[value]
            if sure == possible:
                return self._joined(sure, value)
        return self._joined(self._own(operands[0]) | self._own(operands[1]), value)

    def settling(self, phi: Instruction, loop: NaturalLoop) -> Bits | None:
        """Return a header phi that gathers leaves for a few iterations, as a choice on the loop's index."""
        if len(loop.entries) != 1 or len(loop.latches) != 1 or (web := self._web(phi, loop)) is None:
            return None
        carried = [each for each in web if each.opcode == "phi" and each.block == loop.header]
        if not any(each.opcode == "select" for each in web):
            return None
        starts = {each: each.operands[each.labels.index(loop.entries[0])] for each in carried}
        steps = [{each: self._own(start) for each, start in starts.items()}]
        while len(steps) <= Breadth.FEW:
            found = self._solve(web, steps[-1])
            latest = {each: each.operands[each.labels.index(loop.latches[0])] for each in carried}
            ends = {each: self._find(value, found) for each, value in latest.items()}
            if any(sure != possible for sure, possible in ends.values()):
                return None
            if (following := {each: leaves.sure for each, leaves in ends.items()}) == steps[-1]:
                return self._by_iteration(phi, [step[phi] for step in steps], self._value(starts[phi]), loop)
            steps.append(following)
        return None

    def _by_iteration(
        self, phi: Instruction, steps: list[frozenset[Term]], first: Bits, loop: NaturalLoop
    ) -> Bits | None:
        # A lone leaf may have been passed on as it is, and a join would make 0 of a negative one.
        if any(len(step) == 1 and next(iter(step)).low < 0 for step in steps[1:] or steps):
            return None
        values = [first, *[self._joined(step, phi) for step in steps[1:] or steps]]
        result = values[-1]
        for number in reversed(range(len(values) - 1)):
            result = bits.select(fold.le(self._index(loop), number), values[number], result)
        return result

    def _joined(self, leaves: frozenset[Term], value: Value) -> Bits:
        lengths = leaves - {ONE} or {ONE}
        term = fold.maximum(0, *lengths)
        if len(lengths) > 1:
            bare = list(map(_unclamped, lengths))
            term = fold.select(fold.both(*map(fold.gt, bare)), fold.maximum(*bare), 0)
            if term.size > Size.CONDITION and any(
                a.term in self._leaves for each in bare for a in atoms(each)
            ):
                # This form has each length once, so that nesting does not double its size at every level.
                lap = 1 << value.type.bits
                most = fold.maximum(*[fold.mod(fold.maximum(each, 0) - 1, lap) for each in lengths])
                term = fold.minimum(fold.mod(most + 1, lap), lap // 2 - 1)
            self._leaves[term] = frozenset(lengths)
        return bits.from_reading(value.type.bits, term, True)

    def _own(self, value: Value) -> frozenset[Term]:
        term = self._value(value).signed
        return self._leaves.get(term, frozenset({term}))

    def _web(self, top: Instruction, within: NaturalLoop | None = None) -> list[Instruction] | None:
        """Return the joins and phis that `top` is made of, if each leaf is invariant in their loops.

        With `within`, only those in that loop are followed.
        """
        web, leaves = [top], []
        for node in web:
            for operand in _operands(node) or node.operands:
                is_inner = isinstance(operand, Instruction) and (
                    operand.opcode == "phi" or _operands(operand)
                )
                if not is_inner or (within is not None and operand.block not in within.blocks):  # type: ignore[attr-defined]
                    leaves.append(operand)
                elif operand not in web:
                    web.append(operand)  # type: ignore[arg-type]
            if len(web) > Breadth.REWRITES or node.block in self._flow.in_irreducible:
                return None
        loops = {
            self._flow.loop_at[node.block or ""]
            for node in web
            if node.opcode == "phi" and node.block in self._flow.loop_at
        }
        if not loops or not any(node.opcode == "select" for node in web):
            return None
        return web if all(self._is_invariant(leaves, loop) for loop in loops) else None

    def _is_invariant(self, values: list[Value], loop: NaturalLoop) -> bool:
        """Look only at the instructions, since the term of a value that varies would need the phi's own."""
        pending, seen = list(values), set(values)
        while pending:
            value = pending.pop()
            if isinstance(value, Instruction) and value.block in loop.blocks:
                if value.opcode not in _ARITHMETIC and not value.callee_name.startswith(
                    ("llvm.smin", "llvm.smax")
                ):
                    return False
                pending += set(value.operands) - seen
                seen.update(value.operands)
        return True

    def _solve(
        self, web: list[Instruction], given: Mapping[Instruction, frozenset[Term]]
    ) -> dict[Value, _Leaves]:
        """Find the leaves that each node has on every path, and on some."""
        found: dict[Value, _Leaves] = {node: _Leaves(leaves, leaves) for node, leaves in given.items()}
        rest, has_changed = [node for node in reversed(web) if node not in given], True
        while has_changed:
            has_changed = False
            for node in rest:
                operands = _operands(node) or node.operands
                known = [self._find(each, found) for each in operands if each in found or each not in rest]
                if not known or (node.opcode != "phi" and len(known) < len(operands)):
                    continue
                sure = (frozenset.intersection if node.opcode == "phi" else frozenset.union)(
                    *[k.sure for k in known]
                )
                leaves = _Leaves(sure, frozenset[Term]().union(*[each.possible for each in known]))
                has_changed |= found.get(node) != leaves
                found[node] = leaves
        return found

    def _find(self, value: Value, found: Mapping[Value, _Leaves]) -> _Leaves:
        return found.get(value) or _Leaves(own := self._own(value), own)


def _operands(value: Instruction) -> tuple[Value, ...] | None:
    match value.opcode, value.operands:
        case "select", (
            Instruction(opcode="icmp", predicate="sgt", operands=(Instruction() as least, Integer(value=0))),
            Instruction() as most,
            Integer(value=0),
        ) if least.callee_name.startswith("llvm.smin.") and most.callee_name.startswith("llvm.smax."):
            return least.operands if least.operands == most.operands else None
    return None


def _unclamped(length: Term) -> Term:
    """Return `length` without its `max(0, ...)`, which changes nothing where it is positive."""
    clamp = length.atom
    return (
        fold.maximum(*[each for each in clamp.operands if each is not ZERO])
        if isinstance(clamp, Max)
        else length
    )
