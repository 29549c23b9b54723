"""Arithmetic on values with known ranges, written as statements. It never lets a value wrap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from tripcount.arith.terms import Limit
from tripcount.symbolic.emit.program import (
    LARGEST,
    Block,
    Compute,
    Copy,
    If,
    Operand,
    Operator,
    Program,
    Register,
    Statement,
    While,
    Widen,
)

Action = Callable[[], object]
_TYPICAL = 1 << 32


@dataclass(frozen=True, slots=True)
class Value:
    """`register + offset`, within [low, high]. The offset waits, because a huge one often cancels."""

    register: Register | None
    offset: int
    low: int
    high: int

    @staticmethod
    def of(number: int) -> Value:
        return Value(None, number, number, number)

    @property
    def magnitude(self) -> int:
        return max(abs(self.low), abs(self.high))

    def plus(self, number: int) -> Value:
        return Value(self.register, self.offset + number, self.low + number, self.high + number)

    def within(self, low: Limit, high: Limit) -> Value:
        """The same value, now known to be in this range. If it cannot be, the code is not reached."""
        low, high = max(self.low, low), min(self.high, high)
        return Value(self.register, self.offset, int(low), int(high)) if low <= high else self


class Builder:
    """In a narrow program registers stay within plus or minus `LARGEST`. A wide one grows to fit."""

    def __init__(self, *, is_wide: bool) -> None:
        self.is_wide = is_wide
        self._block: list[Statement] = []
        self._registers = 0
        self._largest = LARGEST + 1

    def finish(self) -> Program:
        bits = self._largest.bit_length() + 1 if self.is_wide else 64
        return Program(tuple(self._block), self._registers, bits)

    # Statements

    def add_statement(self, statement: Statement) -> None:
        self._block.append(statement)

    def capture(self, action: Action | None) -> Block:
        outer, self._block = self._block, []
        if action is not None:
            action()
        block, self._block = self._block, outer
        return tuple(block)

    def new_register(self) -> Register:
        self._registers += 1
        return Register(self._registers - 1)

    def held(self, register: Register, low: int, high: int) -> Value:
        self._largest = max(self._largest, -low, high)
        if not self.is_wide:
            low, high = (min(max(limit, -LARGEST), LARGEST) for limit in (low, high))
        return Value(register, 0, low, high)

    def variable(self, initial: Value, low: int, high: int) -> Value:
        """A register that `assign` changes, and that the caller keeps within this range."""
        variable = self.held(self.new_register(), low, high)
        self.assign(variable, initial)
        return variable

    def assign(self, variable: Value, value: Value) -> None:
        assert variable.register is not None
        self.add_statement(Copy(variable.register, self.operand(value)))

    def if_less(
        self, left: Value, right: Value, then: Action | None, otherwise: Action | None = None
    ) -> None:
        if left.high < right.low or left.low >= right.high:
            self._block += self.capture(then if left.high < right.low else otherwise)
            return
        shift = left.offset if right.register is None else right.offset
        a, b = self.operand(left.plus(-shift)), self.operand(right.plus(-shift))
        self.add_statement(If(a, b, self.capture(then), self.capture(otherwise)))

    def while_less(self, left: Value, right: Value, body: Action) -> None:
        """Each side is a variable, or does not change in the loop."""
        self.add_statement(While(self.operand(left), self.operand(right), self.capture(body)))

    def require(self, value: Value, low: Limit, high: Limit, failure: Statement) -> Value:
        if isinstance(low, int):
            self.if_less(value, Value.of(low), lambda: self.add_statement(failure))
        if isinstance(high, int):
            self.if_less(Value.of(high), value, lambda: self.add_statement(failure))
        return value.within(low, high)

    # Values

    def operand(self, value: Value) -> Operand:
        if value.register is None:
            return self._number(value.offset)
        if not value.offset:
            return value.register
        if value.offset < 0:
            return self._emit(Operator.SUBTRACT, value.register, self._number(-value.offset), value)
        return self._emit(Operator.ADD, value.register, self._number(value.offset), value)

    def _number(self, number: int) -> int:
        self._largest = max(self._largest, abs(number))
        if self.is_wide or abs(number) <= LARGEST:
            return number
        self.add_statement(Widen())
        return 1

    def _emit(self, operator: Operator, left: Operand, right: Operand, result: Value) -> Register:
        self._largest = max(self._largest, result.magnitude)
        target = self.new_register()
        is_checked = not self.is_wide and result.magnitude > LARGEST
        self.add_statement(Compute(target, operator, left, right, is_checked))
        return target

    def _compute(self, operator: Operator, left: Value, right: Value, low: int, high: int) -> Value:
        a, b = self.operand(left), self.operand(right)
        return self.held(self._emit(operator, a, b, Value(None, 0, low, high)), low, high)

    def settled(self, value: Value) -> Value:
        """The value with its offset added in."""
        operand = self.operand(value)
        return Value.of(operand) if isinstance(operand, int) else self.held(operand, value.low, value.high)

    def add(self, left: Value, right: Value) -> Value:
        if left.register is None or right.register is None:
            return right.plus(left.offset) if left.register is None else left.plus(right.offset)
        a, b = left.plus(-left.offset), right.plus(-right.offset)
        return self._compute(Operator.ADD, a, b, a.low + b.low, a.high + b.high).plus(
            left.offset + right.offset
        )

    def subtract(self, left: Value, right: Value) -> Value:
        if right.register is None:
            return left.plus(-right.offset)
        a, b = left.plus(-left.offset), right.plus(-right.offset)
        difference = self._compute(Operator.SUBTRACT, a, b, a.low - b.high, a.high - b.low)
        return difference.plus(left.offset - right.offset)

    def multiply(self, left: Value, right: Value) -> Value:
        if left.register is None:
            left, right = right, left
        if left.register is None:
            return Value.of(left.offset * right.offset)
        if right.register is None and right.offset == 1:
            return left
        if right.register is None and not self.is_wide and right.magnitude > LARGEST:
            self.require(left, 0, 0, Widen())
            return Value.of(0)
        left, right = self.settled(left), self.settled(right)
        corners = [a * b for a in (left.low, left.high) for b in (right.low, right.high)]
        return self._compute(Operator.MULTIPLY, left, right, min(corners), max(corners))

    def extreme(self, sign: int, left: Value, right: Value) -> Value:
        pick, operator = (max, Operator.MAX) if sign > 0 else (min, Operator.MIN)
        if left.high <= right.low or right.high <= left.low:
            return right if (left.high <= right.low) == (sign > 0) else left
        left, right = self.settled(left), self.settled(right)
        low, high = pick(left.low, right.low), pick(left.high, right.high)
        if not self.is_wide:
            return self._compute(operator, left, right, low, high)
        result = self.variable(left, low, high)
        lesser, greater = (left, right) if sign > 0 else (right, left)
        self.if_less(lesser, greater, lambda: self.assign(result, right))
        return result

    def bit_and(self, left: Value, right: Value) -> Value:
        left, right = (self.settled(value) for value in (left, right))
        low = 0
        if left.low < 0 and right.low < 0:
            if not self.is_wide:  # two very negative numbers may have only the sign bit in common
                left, right = (self.require(v, -(1 << 62), LARGEST, Widen()) for v in (left, right))
            low = -(1 << (~min(left.low, right.low)).bit_length())
            low = low if self.is_wide else max(low, -(1 << 62))
        return self._compute(Operator.AND, left, right, low, max(left.high, right.high, 0))

    def divide(self, operator: Operator, dividend: Value, divisor: Value) -> Value:
        """Python's quotient or remainder, with 1 for a divisor of 0."""
        if divisor.register is None and divisor.offset > 0:
            modulus = divisor.offset
            if not self.is_wide and modulus > LARGEST:  # stay with the quotient that ordinary sizes have
                start = (dividend.offset + _TYPICAL * (dividend.register is not None)) // modulus * modulus
                dividend = self.require(dividend, start, start + modulus - 1, Widen())
                return Value.of(start // modulus) if operator is Operator.DIVIDE else dividend.plus(-start)
        dividend, divisor = self.settled(dividend), self._not_zero(self.settled(divisor))
        if operator is Operator.MODULO:
            low, high = min(divisor.low + 1, 0), max(divisor.high - 1, 0)
        elif divisor.low > 0:
            corners = [a // b for a in (dividend.low, dividend.high) for b in (divisor.low, divisor.high)]
            low, high = min(corners), max(corners)
        else:
            low, high = -dividend.magnitude, dividend.magnitude
        if not self.is_wide:
            return self._compute(operator, dividend, divisor, low, high)
        quotient = self._long_division(dividend, divisor)
        if operator is Operator.MODULO:
            return self.subtract(dividend, self.multiply(quotient, divisor)).within(low, high)
        return quotient.within(low, high)

    def _not_zero(self, value: Value) -> Value:
        if value.low > 0 or value.high < 0:
            return value
        if value.low == 0:
            return self.extreme(1, value, Value.of(1))
        result, one = self.variable(value, value.low, max(value.high, 1)), Value.of(1)
        self.if_less(value, Value.of(0), None, lambda: self.assign(result, self.extreme(1, value, one)))
        return result

    def _long_division(self, dividend: Value, divisor: Value) -> Value:
        """One bit at a time, which needs nothing from the target but addition.

        With |x| < 2**k and d > 0, x + d*2**k is positive, and its quotient has k + 1 bits. Doubling what
        is left takes the place of halving the divisor.
        """
        zero, bits = Value.of(0), dividend.magnitude.bit_length()
        top = self.variable(dividend, -dividend.magnitude, dividend.magnitude)
        bottom = self.variable(divisor, 1, divisor.magnitude)

        def negate() -> None:
            self.assign(top, self.subtract(zero, dividend))
            self.assign(bottom, self.subtract(zero, divisor))

        self.if_less(divisor, zero, negate)
        unit = self.multiply(bottom, Value.of(1 << bits))
        rest = self.variable(self.add(top, unit), 0, 2 * unit.high)
        quotient, step = self.variable(zero, 0, 2 << bits), self.variable(zero, 0, bits + 1)

        def take() -> None:
            self.assign(rest, self.subtract(rest, unit))
            self.assign(quotient, quotient.plus(1))

        def one_bit() -> None:
            self.assign(quotient, self.add(quotient, quotient))
            self.if_less(rest, unit, None, take)
            self.assign(rest, self.add(rest, rest))
            self.assign(step, step.plus(1))

        self.while_less(step, Value.of(bits + 1), one_bit)
        return self.settled(quotient.plus(-(1 << bits)))
