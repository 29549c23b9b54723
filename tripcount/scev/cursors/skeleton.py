"""This module writes the cursors of a nest, and the tests on them, as terms over unbounded integers.

A term is the signed value of an integer, or the address in a pointer, unless that is poison. An operation
that may wrap is read as if it did not, and leaves an *obligation* to show so. A pointer's phi is its first
address plus a number of items. An item's size may be known only at run time, as in `qsort`, and a comparison
is then divided by it. All else that the nest tests is data, and may go either way.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import filterfalse, permutations
from math import gcd

from tripcount.arith import fold
from tripcount.arith.budget import Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.facts import NOTHING
from tripcount.arith.fold import both, choose, floor, ge, gt, le, select, within
from tripcount.arith.rewrite import affine
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, INFINITY, ONE, TRUE, ZERO, Cond, Term, Var, by_key
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.ir.model import Instruction, Integer, TypeKind, Value
from tripcount.memory.addresses import step
from tripcount.scev import bits
from tripcount.scev.cursors.slices import EXTREMES, Slice, is_test, is_unsigned, operands_of
from tripcount.scev.evolution import Evolution
from tripcount.scev.operations import intrinsic_name

_ORDERS = {"eq": fold.eq, "ne": fold.ne, "lt": fold.lt, "le": le, "gt": gt, "ge": ge}
_MOST_ITEMS = Var("#most", 1, INFINITY)  # of a size that is known at run time, whose bytes fit in an offset


class NotLinearError(Exception):
    pass


class Skeleton:
    def __init__(self, evolution: Evolution, nest: NaturalLoop, ordered: Cond = TRUE) -> None:
        """`ordered` is assumed of the inputs, and becomes part of `condition`."""
        self.flow, self.nest, self._evolution = evolution.flow, nest, evolution
        self._layout, self._blocks = evolution.values.module.layout, self.flow.function.blocks
        self._slice = Slice(self.flow, nest, self._layout)
        self.order, self._followed = self._slice.order, self._slice.instructions
        self._is_given = self._slice.is_given
        self.phis = {
            phi: Var(f"#phi{n}", -INFINITY, INFINITY)
            for n, phi in enumerate(each for each in self._followed if each.opcode == "phi")
        }
        # The block that sets each variable of the nest. That of data is None, as no guess may be about it.
        self.homes = {variable: phi.block for phi, variable in self.phis.items()}
        self._terms: dict[Value, Term] = {}
        self._tests: dict[Value, Cond] = {}
        self.obligations: defaultdict[str, list[Cond]] = defaultdict(list)  # by block
        if not self.phis or not budget().allows(3 * len(self.phis), Size.BRIEF):
            raise NotLinearError
        used = (each for user in self._followed for each in operands_of(user))
        self._given = [each for each in dict.fromkeys(used) if self._is_given(each)]
        self.unit, self._size = self._unit()
        self._assume(ordered)
        for each in self._followed:
            (self.test if is_test(each) else self.term)(each)

    def orders(self) -> list[Cond]:
        """Guess how two pointers must start, if the nest runs until they meet, as C++'s algorithms do."""
        for test in (each for each in self._followed if each.predicate in ("eq", "ne")):
            if test.operands[0].type.kind is TypeKind.POINTER and not self._size:
                first, second = map(self._base, test.operands)
                if (gap := first - second).parts:
                    return [both(ge(each), fold.eq(fold.mod(each, self.unit))) for each in (gap, -gap)]
        return []

    # What is assumed

    def _bits(self, value: Value) -> bits.Bits:
        return self._evolution.value_at(value, self.nest.header)

    def _unit(self) -> tuple[Term, Var | None]:
        """Return the bytes of an item, and the variable that gives them if they are not a constant."""
        common = 0
        for address in (each for each in self._followed if each.opcode == "getelementptr"):
            index, stride = address.operands[1], self._slice.stride(address)
            if stride == 1 and self._is_given(index) and isinstance(size := self._bits(index).term.atom, Var):
                return size.term, size
            fixed = step(address, self._layout)
            common = gcd(common, fixed[1] if fixed else stride)
        return Term(common or 1), None

    def _assume(self, ordered: Cond) -> None:
        """Unsigned code needs numbers that are not negative, and a run-time size needs offsets that fit."""
        numbers = [each for each in self._given if each.type.kind is TypeKind.INTEGER and not is_test(each)]
        inputs = frozenset[Var]().union(*(self._bits(each).term.variables for each in numbers)) - {self._size}
        counts = [each.term for each in self._evolution.symbols.in_order(inputs)]
        has_unsigned = any(map(is_unsigned, self._followed))
        signs = [*fold.conjuncts(ordered), *(ge(each) for each in counts if has_unsigned or self._size)]
        room = []
        if self._size is not None:
            signs.append(gt(self.unit))
            room = [le(each, _MOST_ITEMS.term) for each in counts]
        entry = self._evolution.guards.on_entry(self.nest)
        self._known = entry.assume(*signs)
        width = min((each.type.bits for each in self._followed if not is_test(each)), default=64)
        fits = [le(each * self.unit, bits.limits(width, True)[1]) for each in (*counts, ONE) if self._size]
        self.condition = simplify(both(*signs, *fits), entry)  # under which all that is found holds
        if self.condition is FALSE:
            raise NotLinearError
        assumed = NOTHING.assume(*signs)
        nearest = sorted(entry.nearest(inputs | ordered.variables), key=by_key)
        guards = (simplify(each, assumed) for each in nearest)
        self.entry = (*signs, *room, *(each for each in guards if each.size <= Breadth.SEVERAL))

    # Terms

    def in_items(self, term: Term) -> Term | None:
        """Divide by a run-time size if the term has it, which keeps its sign. Return None if that fails."""
        if self._size is None or self._size not in term.variables:
            return term
        line = affine(term, self._size)
        return line[1] if line is not None and line[0] is ZERO else None

    def _plain(self, term: Term) -> Term:
        if (found := self.in_items(term)) is None:
            raise NotLinearError
        return found

    def term(self, value: Value) -> Term:
        if is_test(value):
            raise NotLinearError
        if value not in self._terms:
            if not isinstance(value, Instruction) or self._is_given(value):
                reading = self._bits(value).read(value.type.kind is not TypeKind.POINTER)
                self._terms[value] = simplify(reading, self._known)
            else:
                self._terms[value] = self._computed(value)
        return self._terms[value]

    def _base(self, pointer: Value) -> Term:
        """Return the address before the nest from which a pointer has moved."""
        while isinstance(pointer, Instruction) and not self._is_given(pointer):
            if pointer.opcode == "phi":  # whose earliest way in is no back edge
                ways = zip(pointer.operands, pointer.labels, strict=True)
                pointer = min(ways, key=lambda way: self.flow.position.get(way[1], INFINITY))[0]
            else:
                pointer = pointer.operands[1 if pointer.opcode == "select" else 0]
        return self.term(pointer)

    def _computed(self, user: Instruction) -> Term:
        if user.opcode == "phi":
            is_address, own = user.type.kind is TypeKind.POINTER, self.phis[user].term
            return self._base(user) + own * self.unit if is_address else own
        given, name = operands_of(user), intrinsic_name(user) or user.opcode
        if is_test(given[0]):
            arms = (
                map(self.term, given[1:]) if name == "select" else (Term(1 if name == "zext" else -1), ZERO)
            )
            return self._chosen(self.test(given[0]), *arms)
        a, b = self.term(given[0]), self.term(given[-1])
        if is_unsigned(user):
            self._oblige(user, ge(self._plain(a)), ge(self._plain(b)))
        match name:
            case "getelementptr":
                return a + b * self._slice.stride(user)
            case "add" | "sub" | "mul":
                return self._fitted(user, bits.RING[name](a, b))
            case "or":  # of disjoint bits, so nothing carries
                return a + b
            case "shl":
                return self._fitted(user, a * (1 << b.constant))
            case "trunc":
                return self._fitted(user, a)
            case "sext" | "zext":
                return a
            case "xor":
                return -a - 1
            case "lshr" | "ashr":
                return floor(a, 1 << b.constant)
            case "sdiv" | "udiv" if b is self.unit and self._size in a.variables:
                return self._plain(a)
            case "sdiv" | "udiv" if (b.value or 0) > 0:
                return floor(a, b) if name == "udiv" else bits.truncated_quotient(a, b)
            case _ if name in EXTREMES:
                return EXTREMES[name](a, b)
        raise NotLinearError

    def _chosen(self, test: Cond, then: Term, otherwise: Term) -> Term:
        """A run-time size stays outside the choice."""
        if self._size in (gap := then - otherwise).variables:
            return otherwise + select(test, self._plain(gap), 0) * self.unit
        return select(test, then, otherwise)

    def _fitted(self, user: Instruction, term: Term) -> Term:
        is_difference = user.opcode == "sub" and operands_of(user)[0].type.kind is TypeKind.POINTER
        if is_difference or "nsw" not in user.flags:
            if self._size in term.variables:
                self._oblige(user, within(self._plain(term), -_MOST_ITEMS.term, _MOST_ITEMS.term))
            else:
                self._oblige(user, within(term, *bits.limits(user.type.bits, True)))
        return term

    def _oblige(self, user: Instruction, *claims: Cond) -> None:
        self.obligations[user.block or ""] += claims

    def test(self, value: Value) -> Cond:
        if value not in self._tests:
            self._tests[value] = self._tested(value)
        return self._tests[value]

    def _tested(self, value: Value) -> Cond:
        if isinstance(value, Integer):
            return TRUE if value.value else FALSE
        if not isinstance(value, Instruction) or value not in self._followed:
            self.homes[data := Var(f"#data{len(self.homes)}", 0, 1)] = None
            return gt(data.term)
        if value.opcode == "phi":
            return gt(self.phis[value].term)
        if value.opcode == "icmp":
            a, b = map(self.term, value.operands)
            if is_unsigned(value):
                self._oblige(value, ge(self._plain(a)), ge(self._plain(b)))
            return _ORDERS[value.predicate[-2:]](self._plain(a - b))
        first, second, *rest = map(self.test, value.operands)
        if value.opcode in ("and", "or"):
            return (both if value.opcode == "and" else fold.either)(first, second)
        return choose(first, second, rest[0]) if rest else choose(first, ~second, second)

    # Control flow

    def taken(self, edge: Edge) -> Cond:
        terminator = self._blocks[edge[0]].terminator
        if terminator.opcode != "br" or len(set(terminator.labels)) == 1:
            return TRUE
        test = self.test(terminator.operands[0])
        return test if edge[1] == terminator.labels[0] else ~test

    def assigned(self, edge: Edge) -> dict[Var, Term]:
        """Return what an edge gives the variables of its target's phis."""
        found = {}
        for phi in (each for each in self._blocks[edge[1]].phis if each in self.phis):
            incoming = phi.operands[phi.labels.index(edge[0])]
            new = fold.indicator(self.test(incoming)) if is_test(phi) else self.term(incoming)
            if phi.type.kind is TypeKind.POINTER:
                moved = new - self._base(phi)
                new = self._plain(moved) if self._size else floor(moved, self.unit)
                if new * self.unit is not moved:
                    raise NotLinearError
            elif self._size in new.variables:
                raise NotLinearError
            found[self.phis[phi]] = new
        return found

    def points(self, block: str) -> dict[Term, TypeKind]:
        """Return the cursors that have values at a block, and all that they start at or are held against."""
        found = {ZERO: TypeKind.INTEGER}
        for user in (each for each in self._followed if each.opcode in ("phi", "icmp")):
            is_phi = user.opcode == "phi"
            for value in filterfalse(is_test, (user, *user.operands)):
                term, is_given = self.term(value), self._is_given(value)
                homes = [self.homes[each] for each in term.variables if each in self.homes]
                if not (is_given or term.is_linear or self._size in term.variables):  # as a maximum is
                    home = None if is_phi or not isinstance(value, Instruction) else value.block
                    homes.append(None if home == block else home)
                if all(home and self.flow.dominates(home, block) for home in homes):
                    found[term if is_given and is_phi else term - term.constant] = value.type.kind
        return found

    def differences(self, block: str) -> list[Term]:
        """Return the differences of two points of one kind, in items if their size is not a constant."""
        pairs = permutations(self.points(block).items(), 2)
        gaps = (self.in_items(a - b) for (a, kind), (b, other) in pairs if kind is other)
        near = (gap - gap.constant if abs(gap.constant) <= 2 else gap for gap in filter(None, gaps))
        return list(dict.fromkeys(near))
