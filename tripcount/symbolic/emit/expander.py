"""Terms as 64-bit LLVM instructions, as LLVM's SCEVExpander does for its own expressions.

    expander = Expander(build, {n: build.arguments[0], m: build.arguments[1]})
    size, is_valid = expander.count(term, condition)
    module = extend(module, build.finish(), *expander.declarations(module))

Terms are over unbounded integers, but addition and multiplication commute with reduction modulo 2**64. So
only a comparison or a division needs a true value, and mostly the term's range says how to read one from the
bits. Overflow intrinsics are for the rest. The code has no undefined behaviour for any operands that are not
poison, and it is straight-line unless the term has a `Sum` or an `Element`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce

from tripcount.arith import fold
from tripcount.arith import terms as t
from tripcount.arith.floats import Op, from_bits
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import ZERO, Atom, Cond, Node, Term, Var
from tripcount.ir.builder import FunctionBuilder
from tripcount.ir.model import Float, Function, Module, TypeKind, Value, integer_type
from tripcount.symbolic.emit.llvm_floats import float_operation
from tripcount.symbolic.emit.machine import DOUBLE, FALSE, I64, TRUE, Checked, Machine
from tripcount.symbolic.emit.program import LARGEST, Code
from tripcount.symbolic.emit.signature import is_unsigned

_WORD = 1 << 64
_Reading = Callable[[Term], Checked]


@dataclass(frozen=True, slots=True)
class Array:
    """Where the items of an `Element` are. An index outside `length`, if there is one, is a fault."""

    pointer: Value
    bits: int
    length: Value | None = None
    is_by_address: bool = False  # the index counts bytes, and the pointer lends no provenance

    def load(self, machine: Machine, index: Value) -> Value:
        item = integer_type(self.bits)
        if self.is_by_address:
            address = machine.binary("add", machine.add(I64, "ptrtoint", self.pointer), index)
            address = machine.add(self.pointer.type, "inttoptr", address)
        else:
            address = machine.add(self.pointer.type, "getelementptr", self.pointer, index, element=item)
        return machine.build.add(item, "load", address, name="item", alignment=1)


def needs_blocks(node: Node) -> bool:
    """Say whether the code for `node` loops or reads memory, so that it must not run unless it is needed."""
    return any(isinstance(atom, t.Element | t.Sum) for atom in atoms(node))


def fits_signed(node: Term | Atom) -> bool:
    return node.low >= ~LARGEST and node.high <= LARGEST


def fits_unsigned(node: Term | Atom) -> bool:
    return node.low >= 0 and node.high < _WORD


def fits_65_bits(term: Term) -> bool:
    return term.low >= -_WORD and term.high < _WORD


class Expander:
    """It appends to the current block of `build`, and may start new ones.

    `operands` has an integer, a pointer or a float for each variable, and `arrays` each `Element`'s array.
    An integer is read as signed unless `is_unsigned` says otherwise, and is taken to be in its variable's
    range. Parts are computed once, so use a new expander wherever the earlier code does not dominate.
    """

    def __init__(
        self,
        build: FunctionBuilder,
        operands: Mapping[Var, Value],
        arrays: Mapping[str, Array] | None = None,
        name: str = "count",
    ) -> None:
        self.machine = Machine(build, name)
        self._operands = operands
        self._arrays = arrays or {}
        self._indices: dict[Var, Value] = {}  # of the sums that are open

    def declarations(self, module: Module) -> list[Function]:
        """Return the intrinsics that the code calls and `module` lacks."""
        return [each for name, each in self.machine.declarations.items() if name not in module.functions]

    def count(self, term: Term, condition: Cond = t.TRUE) -> tuple[Value, Value]:
        """Return `term` as an `i64`, and an `i1` that says whether that may be used.

        The flag is false if `condition` is, if the count is not in [0, 2**63), or if a step overflowed.
        """
        machine, result = self.machine, self.count_or_code(term, condition)
        is_sure = condition is t.TRUE and term.low >= 0 and term.high <= LARGEST
        is_count = TRUE if is_sure else machine.compare("sge", result.value, 0)
        return result.value, machine.all_of((is_count, machine.negation(machine.any_of(result.faults))))

    def count_or_code(self, term: Term, condition: Cond = t.TRUE) -> Checked:
        """Return `term` if `condition` holds and it is in [0, 2**63), and otherwise a `Code`."""
        machine, refusal = self.machine, Checked(self.machine.constant(Code.CONDITION_FALSE))

        def compute() -> Checked:
            if term.low < 0:
                is_negative = self._at_least(Term(-1), term)
                return machine.choose(is_negative, refusal, compute_not_negative())
            return compute_not_negative()

        def compute_not_negative() -> Checked:
            size = self._saturated(term)
            if term.high <= LARGEST:
                return size
            is_huge = Checked(machine.compare("slt", size.value, 0), size.faults)
            return machine.choose(is_huge, Checked(machine.constant(Code.OVERFLOW)), size)

        if needs_blocks(term):
            return machine.branch(self.test(condition), compute, lambda: refusal)
        return machine.choose(self.test(condition), compute(), refusal)

    # Readings of a term

    def wrapped(self, term: Term) -> Checked:
        """Return `term` modulo 2**64."""
        return self._once("wrapped", term, self._wrapped)

    def signed(self, term: Term) -> Checked:
        """Return `term` as a signed `i64`. It is a fault if that, or a step towards it, does not fit."""
        if fits_signed(term):
            return self.wrapped(term)
        part, offset = self._with_offset(term)
        if not ~LARGEST <= offset <= LARGEST:
            return part.unless(TRUE)
        return self.machine.with_overflow("sadd", part, self._number(offset))

    def _once(self, reading: str, node: Node, make: Callable[..., Checked]) -> Checked:
        indices = tuple(value for index, value in self._indices.items() if index in node.variables)
        return self.machine.once((reading, node, indices), partial(make, node))

    def _number(self, number: int) -> Checked:
        return Checked(self.machine.constant(number))

    def _apply(self, opcode: str, left: Checked, right: Checked) -> Checked:
        return Checked(self.machine.binary(opcode, left.value, right.value)).unless(
            *left.faults, *right.faults
        )

    def _compare(self, predicate: str, left: Checked, right: Checked) -> Checked:
        test = self.machine.compare(predicate, left.value, right.value)
        return Checked(test).unless(*left.faults, *right.faults)

    def _wrapped(self, term: Term) -> Checked:
        parts = sorted((part for part in term.parts if part[1] % _WORD), key=lambda part: part[1] < 0)
        starts_positive = bool(parts) and parts[0][1] > 0
        result = self._number(0 if starts_positive else term.constant)
        for atom, factor in parts:
            piece = self._apply("mul", self._once("bits", atom, self._bits), self._number(abs(factor)))
            result = self._apply("add" if factor > 0 else "sub", result, piece)
        return self._apply("add", result, self._number(term.constant)) if starts_positive else result

    def _with_offset(self, term: Term) -> tuple[Checked, int]:
        """Return a signed value, and the constant that `term` exceeds it by."""
        machine, offset, result = self.machine, term.constant, self._number(0)
        if fits_signed(term - offset):
            return self.wrapped(term - offset), offset
        for atom, factor in sorted(term.parts, key=lambda part: part[1] < 0):
            if bias := fold.bias(atom):
                piece, offset = self.wrapped(atom.term - bias), offset + factor * bias
            else:
                piece = self._once("signed", atom, self._signed_atom)
            if abs(factor) > LARGEST:
                result = result.unless(*piece.faults, machine.compare("ne", piece.value, 0))
                continue
            piece = machine.with_overflow("smul", piece, self._number(abs(factor)))
            result = machine.with_overflow("sadd" if factor > 0 else "ssub", result, piece)
        return result, offset

    def unsigned(self, term: Term) -> Checked:
        """Return `term` as an unsigned `i64`, wherever it is not negative."""
        return self.wrapped(term) if term.high < _WORD else self.signed(term)

    def _saturated(self, term: Term) -> Checked:
        """Do as `unsigned`, but where it is cheap to, give 2**64 - 1 for more than that and no fault."""
        factors = [factor for atom, _ in term.parts for factor in atom.factors]
        grows = term.constant >= 0 and all(k > 0 for _, k in term.parts) and all(a.low >= 0 for a in factors)
        if term.high < _WORD or not grows:
            return self.unsigned(term)

        def step(operation: str, left: Checked, right: Checked) -> Checked:
            exact = self.machine.with_overflow(operation, Checked(left.value), Checked(right.value))
            value = self.machine.select(
                self.machine.any_of(exact.faults), self._number(-1).value, exact.value
            )
            return Checked(value).unless(*left.faults, *right.faults)

        def read(atom: Atom) -> Checked:
            if isinstance(atom, t.Select):
                return self._select(atom.condition, atom.then, atom.otherwise, self._saturated)
            return self.unsigned(atom.term)

        pieces = (
            reduce(partial(step, "umul"), map(read, atom.factors), self._number(min(factor, _WORD - 1)))
            for atom, factor in term.parts
        )
        return reduce(partial(step, "uadd"), pieces, self._number(min(term.constant, _WORD - 1)))

    # Conditions

    def test(self, condition: Cond) -> Checked:
        """Return `condition` as an `i1`."""
        return self._once("test", condition, self._test)

    def _test(self, condition: Cond) -> Checked:
        machine = self.machine
        if isinstance(condition, t.Ge):
            return self._at_least(condition.term, ZERO)
        if isinstance(condition, t.Comparison):
            return self._equality("eq" if isinstance(condition, t.Eq) else "ne", condition.term)
        assert isinstance(condition, t.Junction)
        is_and = isinstance(condition, t.And)
        result, decided = (Checked(TRUE), Checked(FALSE)) if is_and else (Checked(FALSE), Checked(TRUE))
        for operand in sorted(condition.operands, key=needs_blocks):
            if needs_blocks(operand):
                is_open = result if is_and else Checked(machine.negation(result.value), result.faults)
                result = machine.branch(is_open, partial(self.test, operand), lambda: decided)
            else:
                result = self._joined(result, self.test(operand), is_and)
        return result

    def _joined(self, left: Checked, right: Checked, is_and: bool) -> Checked:
        joined = (self.machine.all_of if is_and else self.machine.any_of)((left.value, right.value))
        return Checked(joined).unless(*left.faults, *right.faults)

    def _equality(self, predicate: str, term: Term) -> Checked:
        if term.low > -_WORD and term.high < _WORD:  # the only multiple of 2**64 in its range is 0
            return self._compare(predicate, *map(self.wrapped, _sides(term)))
        part, offset = self._with_offset(term)
        if not ~LARGEST <= -offset <= LARGEST:
            return Checked(TRUE if predicate == "ne" else FALSE, part.faults)
        return self._compare(predicate, part, self._number(-offset))

    def _at_least(self, left: Term, right: Term) -> Checked:
        """Return whether `left >= right`."""
        gap = left - right
        if gap.low >= 0 or gap.high < 0:
            return Checked(TRUE if gap.low >= 0 else FALSE)
        for predicate, a, b in _comparisons(left, right):
            for sign, fits in (("s", fits_signed), ("u", fits_unsigned)):
                if fits(a) and fits(b):
                    return self._compare(sign + predicate, self.wrapped(a), self.wrapped(b))
        if isinstance(gap.low, int) and fits_unsigned(gap - gap.low):
            return self._compare("uge", self.wrapped(gap - gap.low), self._number(-gap.low))
        if all(factor < 0 for _, factor in gap.parts):
            is_less = self._at_least(-gap, t.ONE)
            return Checked(self.machine.negation(is_less.value), is_less.faults)
        part, offset = self._with_offset(gap)
        if not ~LARGEST <= -offset <= LARGEST:
            return Checked(TRUE if offset > 0 else FALSE, part.faults)
        return self._compare("sge", part, self._number(-offset))

    # Atoms

    def _bits(self, atom: Atom) -> Checked:
        """Return `atom` modulo 2**64."""
        match atom:
            case t.Var():
                return self._input(self._indices.get(atom) or self._operands[atom], atom)
            case t.Product(operands):
                return reduce(partial(self._apply, "mul"), (self.wrapped(each.term) for each in operands))
            case t.Floor(dividend, divisor):
                return self._quotient(dividend, divisor, is_checked=False)
            case t.Mod(dividend, divisor):
                return self._remainder(dividend, divisor)
            case t.Extreme():
                return self._extreme(atom, self.wrapped)
            case t.Select(condition, then, otherwise):
                return self._select(condition, then, otherwise, self.wrapped)
            case t.BitAnd(left, right):
                return self._apply("and", self.wrapped(left), self.wrapped(right))
            case t.Unary(operand, base):
                compute = {t.Power: self._power, t.Digits: self._digits, t.Root: self._root}[type(atom)]
                return compute(fold.maximum(operand, 0), base)
            case t.Element():
                return self._element(atom)
            case t.Sum():
                return self._sum(atom)
            case t.FloatOp():
                return self._float(atom.term)
        raise TypeError(atom)

    def _signed_atom(self, atom: Atom) -> Checked:
        machine = self.machine
        if fits_signed(atom):
            return self.wrapped(atom.term)
        if fits_unsigned(atom):
            bits = self.wrapped(atom.term)
            return bits.unless(machine.compare("slt", bits.value, 0))
        match atom:
            case t.Product(operands):
                return reduce(partial(machine.with_overflow, "smul"), (self.signed(a.term) for a in operands))
            case t.Floor(dividend, divisor):
                return self._quotient(dividend, divisor, is_checked=True)
            case t.Mod(dividend, divisor) if divisor.low >= _WORD:
                result = self.signed(dividend)
                return result.unless(machine.compare("slt", result.value, 0))
            case t.Mod(_, divisor):
                return self.wrapped(atom.term).unless(*self.signed(divisor).faults)
            case t.Extreme():
                return self._extreme(atom, self.signed)
            case t.Select(condition, then, otherwise):
                return self._select(condition, then, otherwise, self.signed)
            case t.BitAnd(left, right):
                return self._apply("and", self.signed(left), self.signed(right))
            case t.Power(exponent, base):
                is_huge = self._at_least(exponent, Term(t.Digits.apply(LARGEST, base)))
                return self.wrapped(atom.term).unless(*is_huge.faults, is_huge.value)
        return self.wrapped(atom.term)  # the other kinds have a fault wherever they do not fit

    def _input(self, value: Value, atom: Atom) -> Checked:
        machine = self.machine
        if value.type.kind is TypeKind.POINTER:
            value = machine.add(integer_type(value.type.bits), "ptrtoint", value)
        bits = value.type.bits
        result = Checked(machine.resize(value, 64, is_signed=not is_unsigned(atom, bits)))
        if bits <= 64:
            return result
        whole = machine.resize(result.value, bits, is_signed=not fits_unsigned(atom))
        return result.unless(machine.compare("ne", value, whole))

    def _select(self, condition: Cond, then: Term, otherwise: Term, read: _Reading) -> Checked:
        machine, test = self.machine, self.test(condition)
        if not needs_blocks(then) and not needs_blocks(otherwise):
            return machine.choose(test, read(then), read(otherwise))

        def second() -> Checked:  # a fault in the test leads here too, and must not lead to a load
            return machine.branch(Checked(TRUE, test.faults), partial(read, otherwise), partial(read, ZERO))

        return machine.branch(test, partial(read, then), second)

    def _extreme(self, atom: t.Extreme, read: _Reading) -> Checked:
        first, *rest = atom.operands
        other = rest[0] if len(rest) == 1 else type(atom)(tuple(rest)).term
        first, other = (other, first) if first.value is not None else (first, other)
        high, low = (first, other) if atom.sign > 0 else (other, first)
        # A tie may go either way, and `a + 1 > b` is `a >= b`, which cannot overflow.
        wins = self._at_least(high, low + int((high - low).constant == 1))
        return self.machine.choose(wins, read(first), read(other))

    def _quotient(self, dividend: Term, divisor: Term, *, is_checked: bool) -> Checked:
        """Return the floor of the quotient modulo 2**64, or with `is_checked` as a signed value.

        For x < 0 < d, x // d is ~(~x // d), so an unsigned division does for 65 bits of x.
        """
        constant = divisor.value
        if divisor.high < 0:
            return self._quotient(-dividend, -divisor, is_checked=is_checked)
        if constant is not None and constant >= _WORD:
            return self._by_huge_constant(dividend, constant)
        if constant and not is_checked and not fits_65_bits(dividend):
            for step in (1, -1):  # rounding up often takes a difference of two words just out of range
                if fits_65_bits(moved := dividend - step * constant):
                    return self._apply(
                        "add", self._quotient(moved, divisor, is_checked=False), self._number(step)
                    )
        operands: tuple[Checked, ...] = (*self._with_sign(dividend, is_checked), self._divisor(divisor))
        if divisor.low < 0:
            negated = (*self._with_sign(-dividend, is_checked), self._divisor(-divisor))
            choose = partial(self.machine.choose, self._at_least(divisor, ZERO))
            operands = tuple(map(choose, operands, negated))
        top, sign, bottom = operands
        opcode = "udiv"
        if constant is not None and constant.bit_count() == 1:
            opcode, bottom = "lshr", self._number(constant.bit_length() - 1)
        return self._apply("xor", self._apply(opcode, self._apply("xor", top, sign), bottom), sign)

    def _with_sign(self, term: Term, is_checked: bool) -> tuple[Checked, Checked]:
        """Return the low 64 bits of `term`, and -1 or 0 for all the bits above those."""
        if is_checked or fits_signed(term) or not fits_65_bits(term):
            bits = self.signed(term)
            return bits, self._number(0) if term.low >= 0 else self._apply("ashr", bits, self._number(63))
        sign = self.machine.choose(self._at_least(term, ZERO), self._number(0), self._number(-1))
        return self.wrapped(term), sign

    def _by_huge_constant(self, dividend: Term, divisor: int) -> Checked:
        machine, (part, offset) = self.machine, self._with_offset(dividend)
        quotient = (offset + LARGEST) // divisor  # the greater of the two that it can be
        least = quotient * divisor - offset
        is_less = FALSE if least <= ~LARGEST else machine.compare("slt", part.value, least)
        result = machine.select(is_less, machine.constant(quotient - 1), machine.constant(quotient))
        return Checked(result, part.faults).unless(TRUE if abs(quotient) >= LARGEST else FALSE)

    def _divisor(self, divisor: Term) -> Checked:
        """Return `divisor` with 1 for 0. Its range cannot be trusted here, since a fault leaves any value."""
        if divisor.value is not None:
            return self._number(divisor.value % _WORD or 1)
        bottom, one = self.unsigned(divisor), self._number(1)
        return self.machine.choose(self._compare("ugt", bottom, one), bottom, one)

    def _remainder(self, dividend: Term, divisor: Term) -> Checked:
        if (constant := divisor.value) is not None and constant > 0 and constant.bit_count() == 1:
            bits = self.wrapped(dividend)
            return bits if constant >= _WORD else self._apply("and", bits, self._number(constant - 1))
        if fits_unsigned(dividend) and fits_unsigned(divisor):
            return self._apply("urem", self.wrapped(dividend), self._divisor(divisor))
        product = self._apply(
            "mul", self._quotient(dividend, divisor, is_checked=False), self.wrapped(divisor)
        )
        result = self._apply("sub", self.wrapped(dividend), product)
        if divisor.low > 0:
            return result
        return self.machine.choose(self._equality("eq", divisor), self._number(0), result)

    def _power(self, exponent: Term, base: int) -> Checked:
        machine, steps, one = self.machine, self.unsigned(exponent), self._number(1)
        is_small = Checked(TRUE) if exponent.high < 64 else self._compare("ult", steps, self._number(64))
        if base == 2:
            shifted = self._apply("shl", one, self._apply("and", steps, self._number(63)))
            return machine.choose(is_small, shifted, self._number(0))
        result = one
        for bit in range(int(min(exponent.high, 63)).bit_length()):
            is_set = self._compare("ne", self._apply("and", steps, self._number(1 << bit)), self._number(0))
            square = self._number(pow(base, 1 << bit, _WORD))
            result = self._apply("mul", result, machine.choose(is_set, square, one))
        return result.unless(*steps.faults, machine.negation(is_small.value))

    def _digits(self, operand: Term, base: int) -> Checked:
        machine, number = self.machine, self.unsigned(operand)
        if base == 2:
            zeros = Checked(machine.intrinsic("llvm.ctlz.i64", I64, number.value, FALSE), number.faults)
            return self._apply("sub", self._number(64), zeros)
        result = self._number(0)
        for digits in range(t.Digits.apply(int(min(operand.high, _WORD - 1)), base)):
            has_more = self._compare("uge", number, self._number(base**digits))
            result = machine.choose(has_more, self._number(digits + 1), result)
        return result

    def _root(self, operand: Term, degree: int) -> Checked:
        """Find the root bit by bit. A square root starts one below a double's, which is within one."""
        machine, number = self.machine, self.unsigned(operand)
        most = t.Root.apply(int(min(operand.high, _WORD - 1)), degree)
        result, steps = self._number(0), [1 << bit for bit in reversed(range(most.bit_length()))]
        if degree == 2:
            estimate = float_operation(machine, Op.SQRT, machine.add(DOUBLE, "uitofp", number.value))
            guess = Checked(machine.add(I64, "fptoui", estimate))
            result, steps = self._apply("sub", guess, self._number(1)), [1, 1]
            result = machine.choose(self._compare("eq", guess, self._number(0)), guess, result)
        for step in steps:
            trial = self._apply("add", result, self._number(step))
            power = reduce(partial(self._apply, "mul"), [trial] * degree)
            is_in_range = self._compare("ule", trial, self._number(most))
            result = machine.choose(
                self._apply("and", is_in_range, self._compare("ule", power, number)), trial, result
            )
        return result.unless(*number.faults)

    def _element(self, atom: t.Element) -> Checked:
        machine, array, index = self.machine, self._arrays[atom.array], self.signed(atom.index)
        if array.length is not None:
            outside = (
                machine.compare("slt", index.value, 0),
                machine.compare("sge", index.value, array.length),
            )
            index = index.unless(*outside)

        def load() -> Checked:
            value = array.load(machine, index.value)
            return self._input(value, atom).unless(self.is_outside(value, atom))

        return machine.branch(Checked(TRUE, index.faults), load, partial(self._number, 0))

    def is_outside(self, value: Value, atom: Atom) -> Value:
        """Return whether the integer `value`, read as the input `atom`, is outside the range of that."""
        machine, bits = self.machine, value.type.bits
        sign, low = ("u", 0) if is_unsigned(atom, bits) else ("s", -(1 << bits - 1))
        high = low + (1 << bits) - 1
        if atom.low > high or atom.high < low:
            return TRUE
        below = machine.compare(sign + "lt", value, int(atom.low)) if atom.low > low else FALSE
        above = machine.compare(sign + "gt", value, int(atom.high)) if atom.high < high else FALSE
        return machine.any_of((below, above))

    def _sum(self, atom: t.Sum) -> Checked:
        def item(index: Value) -> Checked:
            outer, self._indices = self._indices, {**self._indices, atom.index: index}
            result = self.signed(atom.body)
            self._indices = outer
            return result

        return self.machine.total(self.signed(atom.count), item)

    def _float(self, term: Term) -> Checked:
        """Return the double whose bits are `term`, or the integer that an operation on doubles gives."""
        if isinstance(atom := term.atom, t.FloatOp):
            operands = [
                (self.signed if atom.name == Op.FLOAT else self._float)(each) for each in atom.operands
            ]
            result = float_operation(self.machine, Op(atom.name), *(each.value for each in operands))
            return Checked(result).unless(*(fault for each in operands for fault in each.faults))
        if not isinstance(atom, Var):
            return Checked(Float(DOUBLE, from_bits(term.constant)))
        value = self._operands[atom]
        return Checked(value if value.type == DOUBLE else self.machine.add(DOUBLE, "fpext", value))


def _sides(term: Term) -> tuple[Term, Term]:
    """Return terms without negative coefficients whose difference is `term`. The second has the constant."""
    positive = Term(0, tuple(part for part in term.parts if part[1] > 0))
    return positive, positive - term


def _comparisons(left: Term, right: Term) -> Iterator[tuple[str, Term, Term]]:
    """Yield ways to write `left >= right`, each as a predicate without its sign, and two operands."""
    gap = left - right
    more, less = _sides(gap)
    pairs = [(more, less), (more - less.constant, less - less.constant)]
    for a, b in [(left, right), *pairs] if left.parts and right.parts else [*pairs, (left, right)]:
        if b.parts and b.constant == 1:
            yield "gt", a, b - 1
        yield "ge", a, b
        yield "gt", a + 1, b
        yield "gt", a, b - 1
    yield "ge", gap - gap.constant, Term(-gap.constant)
