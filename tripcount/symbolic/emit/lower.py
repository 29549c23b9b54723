"""Terms and conditions as programs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import TypeVar

from tripcount.arith import terms as t
from tripcount.arith.floats import Op, from_bits
from tripcount.arith.terms import Atom, Cond, Term, Var
from tripcount.symbolic.emit.builder import Action, Builder, Value
from tripcount.symbolic.emit.program import (
    LARGEST,
    Argument,
    Code,
    Copy,
    If,
    Operator,
    Program,
    Read,
    Real,
    Return,
    Round,
    Widen,
)
from tripcount.symbolic.evaluate import is_costly

_T = TypeVar("_T")
_ZERO, _ONE = Value.of(0), Value.of(1)
_MOST_POWER_BITS = 1024  # a power that may be larger still is computed only up to `_WILD_POWER`
_WILD_POWER = 1 << 256


def _refusal(is_too_wide: bool) -> tuple[Return]:
    return (Return(Code.OVERFLOW if is_too_wide else Code.CONDITION_FALSE),)


class Lowering:
    """`is_typed` says that the target's own types keep an argument within its width."""

    def __init__(self, arguments: Mapping[str, Argument], *, is_wide: bool, is_typed: bool) -> None:
        self._arguments = arguments
        self._is_typed = is_typed
        self._code = Builder(is_wide=is_wide)
        self._known: dict[Atom, Value] = {}
        self._floats: Mapping[Var, Argument] = {}

    def program(self, term: Term, condition: Cond, names: Mapping[Var, str]) -> Program:
        code, refusal = self._code, Return(Code.CONDITION_FALSE)
        self._floats = {
            v: self._arguments[name] for v, name in names.items() if self._arguments[name].is_float
        }
        ordered = sorted(names.keys() - self._floats.keys(), key=names.__getitem__)
        inputs = [self._read(self._arguments[names[variable]], variable) for variable in ordered]
        self._known = dict(zip(ordered, map(self._usable, inputs), strict=True))
        self._branch(condition, None, lambda: code.add_statement(refusal))
        result = code.require(self._value(term), 0, t.INFINITY, refusal)
        result = code.require(result, -t.INFINITY, LARGEST, Return(Code.OVERFLOW))
        code.add_statement(Return(code.operand(result)))
        return code.finish()

    def _read(self, argument: Argument, atom: Atom, index: Value | None = None) -> Value:
        """An input, checked against the range that the term was folded for."""
        code = self._code
        register = code.new_register()
        code.add_statement(Read(register, argument, None if index is None else code.operand(index)))
        size = 1 << argument.storage_bits
        low, high = (-size // 2, size // 2 - 1) if argument.is_signed else (0, size - 1)
        value = Value(register, 0, low, high) if self._is_typed else Value(register, 0, low - 1, high + 1)
        least, most = int(max(low, atom.low)), int(min(high, atom.high))
        if value.low < least:
            code.add_statement(If(register, min(least, LARGEST), _refusal(atom.low < least == -LARGEST - 1)))
        if value.high > most:
            code.add_statement(If(max(most, -LARGEST), register, _refusal(atom.high > most == LARGEST)))
        return value.within(low, high).within(atom.low, atom.high)

    def _usable(self, value: Value) -> Value:
        return value if self._code.is_wide else self._code.require(value, -LARGEST, LARGEST, Widen())

    def _scoped(self, action: Callable[[], _T]) -> _T:
        """Run an action whose code may be skipped, so that what it computes cannot be used later."""
        outer, size = self._known, len(self._known)
        result = action()
        self._known = outer
        while len(outer) > size:
            outer.popitem()
        return result

    def _value(self, term: Term) -> Value:
        code, result = self._code, _ZERO
        for atom, factor in sorted(term.parts, key=lambda part: part[1] < 0):
            piece = code.multiply(self._atom(atom), Value.of(abs(factor)))
            result = code.add(result, piece) if factor > 0 else code.subtract(result, piece)
        return result.plus(term.constant)

    def _branch(self, condition: Cond, then: Action | None, otherwise: Action | None) -> None:
        code = self._code
        if isinstance(condition, t.Ge):
            value = self._value(condition.term)
        elif isinstance(condition, t.Comparison):
            difference, is_equal = self._value(condition.term), isinstance(condition, t.Eq)
            value = code.variable(Value.of(is_equal - 1), -1, 0)
            differ = partial(code.assign, value, Value.of(-is_equal))
            code.if_less(difference, _ZERO, differ, lambda: code.if_less(_ZERO, difference, differ))
        else:
            assert isinstance(condition, t.Junction)
            operands = sorted(condition.operands, key=is_costly)
            if isinstance(condition, t.Or):
                operands, then, otherwise = [~operand for operand in operands], otherwise, then
            value = self._all(operands)
        first, second = (action and partial(self._scoped, action) for action in (otherwise, then))
        code.if_less(value, _ZERO, first, second)

    def _all(self, conditions: list[Cond]) -> Value:
        """0 if they all hold, else -1. Each is tested only if those before it hold."""
        if not conditions:
            return _ZERO
        code = self._code
        flag = code.variable(_ZERO, -1, 0)
        for condition in conditions:
            test = partial(self._branch, condition, None, partial(code.assign, flag, Value.of(-1)))
            if condition is not conditions[0] and is_costly(condition):
                code.if_less(flag, _ZERO, None, partial(self._scoped, test))
            else:
                test()
        return flag

    def _atom(self, atom: Atom) -> Value:
        if atom not in self._known:
            self._known[atom] = self._operation(atom).within(atom.low, atom.high)
        return self._known[atom]

    def _operation(self, atom: Atom) -> Value:
        code, value = self._code, self._value
        match atom:
            case t.Product(operands):
                return reduce(code.multiply, map(self._atom, operands))
            case t.Mod(dividend, divisor) if isinstance(power := dividend.atom, t.Power):
                return self._power_modulo(power.base, value(power.operand), value(divisor))
            case t.Division(dividend, divisor):
                operator = Operator.DIVIDE if isinstance(atom, t.Floor) else Operator.MODULO
                return code.divide(operator, value(dividend), value(divisor))
            case t.Extreme(operands):
                return reduce(partial(code.extreme, atom.sign), map(value, operands))
            case t.Select():
                return self._select(atom)
            case t.Unary(operand, base):
                compute = {t.Power: self._power, t.Digits: self._digits, t.Root: self._root}[type(atom)]
                return compute(code.settled(code.extreme(1, value(operand), _ZERO)), base)
            case t.BitAnd(left, right):
                return code.bit_and(value(left), value(right))
            case t.Element():
                return self._element(atom)
            case t.Sum():
                return self._sum(atom)
            case t.FloatOp():
                source, target = self._real(atom), code.new_register()
                code.add_statement(Round(target, source))
                return self._usable(Value(target, 0, int(atom.low), int(atom.high)))
        raise TypeError(atom)

    def _real(self, atom: t.FloatOp) -> Real:
        if atom.name != Op.FLOAT:
            return Real(Op(atom.name), tuple(map(self._float, atom.operands)))
        whole = self._code.require(
            self._value(atom.operands[0]), -LARGEST - 1, LARGEST, Return(Code.OVERFLOW)
        )
        return Real(Op.FLOAT, (self._code.operand(whole),))

    def _float(self, term: Term) -> Real | Argument | float:
        if isinstance(atom := term.atom, t.FloatOp):
            return self._real(atom)
        return self._floats[atom] if isinstance(atom, Var) else from_bits(term.constant)

    def _select(self, atom: t.Select) -> Value:
        code, results = self._code, list[Value]()
        target = code.new_register()
        for arm in (atom.then, atom.otherwise):
            if not is_costly(arm):  # computing it first keeps a long chain of choices flat
                for inner, _ in arm.parts:
                    self._atom(inner)

        def choose(arm: Term) -> None:
            results.append(self._value(arm))
            code.add_statement(Copy(target, code.operand(results[-1])))

        self._branch(atom.condition, partial(choose, atom.then), partial(choose, atom.otherwise))
        return code.held(target, min(r.low for r in results), max(r.high for r in results))

    def _element(self, atom: t.Element) -> Value:
        code, argument, failure = self._code, self._arguments[atom.array], Return(Code.INDEX_OUT_OF_RANGE)
        index = code.settled(code.require(self._value(atom.index), 0, LARGEST, failure))
        length = code.new_register()
        code.add_statement(Read(length, argument))
        code.if_less(index, Value(length, 0, 0, LARGEST), None, lambda: code.add_statement(failure))
        return self._usable(self._read(argument, atom, index))

    def _repeat(self, count: Value, body: Callable[[Value], object]) -> None:
        code = self._code
        count = code.settled(count)
        step = code.variable(_ZERO, 0, max(count.high, 0))

        def once() -> None:
            index = step.within(0, count.high - 1)
            body(index)
            code.assign(step, index.plus(1))

        code.while_less(step, count, once)

    def _sum(self, atom: t.Sum) -> Value:
        code, count, items = self._code, self._value(atom.count), list[Value]()
        running = code.variable(_ZERO, -LARGEST, LARGEST)  # the range only matters to a narrow program

        def add(index: Value) -> None:
            self._known = {a: known for a, known in self._known.items() if atom.index not in a.variables}
            self._known[atom.index] = index
            items.append(self._value(atom.body))
            code.assign(running, code.add(running, items[0]))

        self._scoped(lambda: self._repeat(count, add))
        most = max(count.high, 0)
        assert running.register is not None
        return code.held(running.register, most * min(items[0].low, 0), most * max(items[0].high, 0))

    def _power(self, exponent: Value, base: int) -> Value:
        code, most = self._code, exponent.high
        if most * (base.bit_length() - 1) > _MOST_POWER_BITS:
            most = t.Digits.apply(_WILD_POWER, base)
            exponent = code.require(exponent, 0, most, Return(Code.OVERFLOW))
        result = code.variable(_ONE, 1, base**most)
        self._repeat(exponent, lambda _: code.assign(result, code.multiply(result, Value.of(base))))
        return result

    def _power_modulo(self, base: int, exponent: Value, modulus: Value) -> Value:
        """By repeated squaring."""
        code, two = self._code, Value.of(2)

        def reduced(value: Value) -> Value:
            return code.divide(Operator.MODULO, value, modulus)

        low, high = min(modulus.low, 0), max(modulus.high, 1)
        result, square = (code.variable(reduced(Value.of(x)), low, high) for x in (1, base))
        left = code.variable(exponent, min(exponent.low, 0), max(exponent.high, 1))

        def one_bit() -> None:
            odd = code.bit_and(left, _ONE)
            code.if_less(_ZERO, odd, lambda: code.assign(result, reduced(code.multiply(result, square))))
            code.assign(square, reduced(code.multiply(square, square)))
            code.assign(left, code.divide(Operator.DIVIDE, left, two))

        code.while_less(_ZERO, left, one_bit)
        return result

    def _digits(self, operand: Value, base: int) -> Value:
        code = self._code
        count = code.variable(_ZERO, 0, t.Digits.apply(operand.high, base))
        largest = code.variable(_ZERO, 0, operand.high * base + base)  # the largest with that many digits

        def one_more() -> None:
            code.assign(count, count.plus(1))
            code.assign(largest, code.multiply(largest, Value.of(base)).plus(base - 1))

        code.while_less(largest, operand, one_more)
        return count

    def _root(self, operand: Value, degree: int) -> Value:
        """By bisection: low**degree <= operand < (high + 1)**degree throughout."""
        code, most = self._code, t.Root.apply(operand.high, degree)
        low, high = code.variable(_ZERO, 0, most), code.variable(Value.of(most), 0, most)

        def halve() -> None:
            middle = code.divide(Operator.DIVIDE, code.add(low, high).plus(1), Value.of(2))
            power = reduce(code.multiply, [middle] * degree)
            code.if_less(
                operand, power, lambda: code.assign(high, middle.plus(-1)), lambda: code.assign(low, middle)
            )

        code.while_less(low, high, halve)
        return low
