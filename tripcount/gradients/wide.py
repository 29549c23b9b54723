"""Terms that are small only because huge parts of them cancel.

The signed reading of a product that may wrap is `Mod(x + 2**63, 2**64) - 2**63`. A term that multiplies two
such readings has monomials near 2**126 for the smallest arguments, so no 64-bit step towards it fits. Such a
term is worked out in an integer type that is wide enough for every step.
"""

from __future__ import annotations

from functools import partial, reduce

from tripcount.arith import terms as t
from tripcount.arith.fold import bias
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import Atom, Term
from tripcount.ir.model import Value, integer_type
from tripcount.symbolic.emit.expander import Expander, fits_65_bits, fits_signed, fits_unsigned, needs_blocks
from tripcount.symbolic.emit.machine import DOUBLE, I64, Checked

_HALF = 1 << 63
_LARGE = 1 << 30  # a coefficient that may take off the offset of a 32-bit reading
_MOST_DEGREE = 16
_DIGIT = 32  # bits


def _cancels(term: Term) -> bool:
    """Say whether a term may be too large for 64-bit steps even when its variables are small."""
    is_vast = any(len(atom.factors) > _MOST_DEGREE for atom, _ in term.parts)
    if is_vast or fits_signed(term):
        return False
    numbers = (term.constant, *(factor for _, factor in term.parts))
    return any(abs(each) >= _LARGE for each in numbers) or any(map(bias, atoms(term)))


def _is_plain(term: Term) -> bool:
    """Say whether every part is one whose offset the plain expander takes off before it adds."""
    return all(isinstance(atom, t.Var) or bias(atom) for atom, _ in term.parts)


def _needs_width(term: Term) -> bool:
    return not _is_plain(term) and _cancels(term)


def _shift(divisor: Term) -> int | None:
    """Return k if the divisor is 2**k."""
    number = divisor.value or 0
    return number.bit_length() - 1 if number > 0 and number.bit_count() == 1 else None


class WideExpander(Expander):
    """Its wide values are signed, and each has a type of its own that it cannot overflow."""

    def signed(self, term: Term) -> Checked:
        return self._narrowed(self._wide(term)) if _needs_width(term) else super().signed(term)

    def unsigned(self, term: Term) -> Checked:
        if term.high < 2 * _HALF or not _cancels(term):
            return super().unsigned(term)
        (number,) = self._alike(self._wide(term), bits=66)
        return self._resized(number, 64).unless(self.machine.compare("sge", number.value, 2 * _HALF))

    def _at_least(self, left: Term, right: Term) -> Checked:
        if _needs_width(gap := left - right):
            return self._against_zero("sge", gap)
        return super()._at_least(left, right)

    def _equality(self, predicate: str, term: Term) -> Checked:
        if _needs_width(term):
            return self._against_zero(predicate, term)
        return super()._equality(predicate, term)

    def _joined(self, left: Checked, right: Checked, is_and: bool) -> Checked:
        """A test that settles the matter needs nothing of the other, which may be about huge inputs only."""
        machine, joined = self.machine, super()._joined(left, right, is_and)
        if not joined.faults:
            return joined
        is_open = (
            machine.any_of((each.value if is_and else machine.negation(each.value), *each.faults))
            for each in (left, right)
        )
        return Checked(joined.value).unless(machine.all_of((machine.any_of(joined.faults), *is_open)))

    def _quotient(self, dividend: Term, divisor: Term, *, is_checked: bool) -> Checked:
        is_narrow = not is_checked and fits_65_bits(dividend)
        if is_narrow or not _cancels(dividend) or (quotient := self._divided(dividend, divisor)) is None:
            return super()._quotient(dividend, divisor, is_checked=is_checked)
        return self._narrowed(quotient) if is_checked else self._resized(quotient, 64)

    def _against_zero(self, predicate: str, term: Term) -> Checked:
        number = self._wide(term)
        return Checked(self.machine.compare(predicate, number.value, 0), number.faults)

    def _resized(self, number: Checked, bits: int) -> Checked:
        return Checked(self.machine.resize(number.value, bits, is_signed=True), number.faults)

    def _narrowed(self, number: Checked) -> Checked:
        word = self._resized(number, 64)
        again = self._resized(word, number.value.type.bits)
        return word.unless(self.machine.compare("ne", again.value, number.value))

    def _opaque(self, word: Checked) -> Checked:
        """Hide where a word comes from, at no cost at run time.

        LLVM's scalar evolution would widen a division that it finds there, and its loop passes would then
        write one that the code generator has no way to lower.
        """
        machine = self.machine
        fenced = machine.intrinsic(
            "llvm.arithmetic.fence.f64", DOUBLE, machine.add(DOUBLE, "bitcast", word.value)
        )
        return Checked(machine.add(I64, "bitcast", fenced), word.faults)

    def _alike(self, *numbers: Checked, bits: int = 0) -> list[Checked]:
        """Give some numbers one type, of at least `bits` bits."""
        bits = max(bits, *(each.value.type.bits for each in numbers))
        return [self._resized(each, bits) for each in numbers]

    def _constant(self, number: int) -> Checked:
        return Checked(self.machine.constant(number, integer_type(max(number.bit_length() + 1, 64))))

    def _times(self, left: Checked, right: Checked) -> Checked:
        return self._apply(
            "mul", *self._alike(left, right, bits=left.value.type.bits + right.value.type.bits)
        )

    def _divided(self, dividend: Term, divisor: Term) -> Checked | None:
        """Return the floor of a quotient, if the divisor is a power of two or fits in a digit."""
        if (shift := _shift(divisor)) is not None:
            return self._apply(
                "ashr", *self._alike(self._wide(dividend), self._constant(shift), bits=shift + 1)
            )
        if divisor.low <= 0 or divisor.high >= 1 << _DIGIT:
            return None
        top = self._wide(dividend)
        sign = Checked(self.machine.binary("ashr", top.value, top.value.type.bits - 1))
        return self._apply(
            "xor", self._by_digits(self._apply("xor", top, sign), self._divisor(divisor)), sign
        )

    def _by_digits(self, top: Checked, bottom: Checked) -> Checked:
        """Do long division of a number that is not negative, since a wide `udiv` may need a library."""
        machine, type = self.machine, top.value.type
        quotient: Value = machine.constant(0, type)
        rest: Value = machine.constant(0)
        for place in reversed(range(0, type.bits, _DIGIT)):
            word = machine.resize(machine.binary("lshr", top.value, place), 64, is_signed=False)
            part = machine.binary(
                "or", machine.binary("shl", rest, _DIGIT), machine.binary("and", word, (1 << _DIGIT) - 1)
            )
            digit = self._opaque(Checked(machine.binary("udiv", part, bottom.value))).value
            placed = machine.binary("shl", machine.resize(digit, type.bits, is_signed=False), place)
            quotient = machine.binary("or", quotient, placed)
            rest = machine.binary("urem", part, bottom.value)
        return Checked(quotient).unless(*top.faults, *bottom.faults)

    def _wide(self, term: Term) -> Checked:
        pieces = [self._constant(term.constant)]
        for atom, factor in term.parts:
            factors = [self._once("wide", each, self._wide_atom) for each in atom.factors]
            pieces.append(reduce(self._times, factors if factor == 1 else [*factors, self._constant(factor)]))
        bits = max(each.value.type.bits for each in pieces) + len(term.parts).bit_length()
        return reduce(partial(self._apply, "add"), self._alike(*pieces, bits=bits))

    def _wide_atom(self, atom: Atom) -> Checked:
        if fits_signed(atom):
            return self._opaque(self.wrapped(atom.term))
        if fits_unsigned(atom):
            word = self._opaque(self.wrapped(atom.term))
            return Checked(self.machine.resize(word.value, 65, is_signed=False), word.faults)
        match atom:
            case t.Floor(dividend, divisor) if (quotient := self._divided(dividend, divisor)) is not None:
                return quotient
            case t.Select(condition, then, otherwise) if not needs_blocks(atom):
                arms = self._alike(self._wide(then), self._wide(otherwise))
                return self.machine.choose(self.test(condition), *arms)
            case t.Extreme(operands):
                better = partial(self._better, "sge" if atom.sign > 0 else "sle")
                return reduce(better, self._alike(*map(self._wide, operands)))
        return self._opaque(super().signed(atom.term))  # our own `signed` would come back here

    def _better(self, predicate: str, left: Checked, right: Checked) -> Checked:
        return self.machine.choose(self._compare(predicate, left, right), left, right)
