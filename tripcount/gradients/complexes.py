"""The reverse of a holomorphic function: the adjoint times the conjugate of the complex derivative."""

from __future__ import annotations

import ast
from collections.abc import Callable

from tripcount.gradients.code import Code, constant, mangled, zero
from tripcount.gradients.formulas import parse
from tripcount.gradients.refusal import refusal
from tripcount.ir.model import Instruction, TypeKind, Value
from tripcount.ops.complexes import parts_of
from tripcount.ops.operation import FORMULA_NAMES, Read

Pair = tuple[Value, Value]


class ComplexFormulas:
    """It evaluates the formulas of one call. `read` gives the call's operands and its result."""

    def __init__(self, code: Code, call: Instruction, read: Callable[[Read], Value]) -> None:
        self._code, self._call, self._read, self._type = code, call, read, call.operands[0].type

    def shares(self, adjoint: Value, formula: str) -> Pair:
        """Return what the two parts of an operand get. An adjoint of zero gives zero, even at a pole."""
        code, nothing, parts = self._code, zero(self._type), self._parts(adjoint)
        x, y = self._conjugate(self._times(self._conjugate(parts), parse(formula)))
        is_zero = code.all_of([code.compare("oeq", each, nothing) for each in parts])
        return code.select(is_zero, nothing, x), code.select(is_zero, nothing, y)

    def _parts(self, number: Value) -> Pair:
        code = self._code
        if number.type.kind is not TypeKind.VECTOR:
            return code.extract(number, 0), code.extract(number, 1)
        x, y = (code.add(self._type, "extractelement", number, constant(n)) for n in range(2))
        return x, y

    def _times(self, factor: Pair, node: ast.expr) -> Pair:
        match node:
            case ast.Constant(1):
                return factor
            case ast.UnaryOp(ast.USub(), operand):
                x, y = self._times(factor, operand)
                return self._negative(x), self._negative(y)
            case ast.BinOp(left, ast.Div(), right):
                return self._quotient(self._times(factor, left), self._value(right))
        return self._product(factor, self._value(node))

    def _value(self, node: ast.expr) -> Pair:
        match node:
            case ast.Constant(int() | float() as number):
                return constant(number, self._type), zero(self._type)
            case ast.Name(name):
                first, *rest = map(self._read, parts_of(FORMULA_NAMES[name]))
                return (first, rest[0]) if rest else self._parts(first)
            case ast.BinOp(left, ast.Mult(), right):
                return self._product(self._value(left), self._value(right))
            case ast.BinOp(left, ast.Add() | ast.Sub() as operator, right):
                opcode = "fadd" if isinstance(operator, ast.Add) else "fsub"
                (a, b), (c, d) = self._value(left), self._value(right)
                return self._code.op(opcode, a, c), self._code.op(opcode, b, d)
        raise refusal(self._call, f"its formula has `{ast.unparse(node)}`")

    def _negative(self, part: Value) -> Value:
        return self._code.add(self._type, "fneg", part)

    def _conjugate(self, number: Pair) -> Pair:
        return number[0], self._negative(number[1])

    def _product(self, left: Pair, right: Pair) -> Pair:
        op, (a, b), (c, d) = self._code.op, left, right
        return op("fsub", op("fmul", a, c), op("fmul", b, d)), op("fadd", op("fmul", a, d), op("fmul", b, c))

    def _quotient(self, dividend: Pair, divisor: Pair) -> Pair:
        """The divisor is first scaled by its larger part, since its square may overflow or vanish."""
        code, type = self._code, self._type
        sizes = [code.external(f"llvm.fabs.{mangled(type)}", type, each) for each in divisor]
        scale = code.select(code.compare("ogt", sizes[0], sizes[1]), sizes[0], sizes[1])
        c, d = (code.op("fdiv", each, scale) for each in divisor)
        norm = code.op("fadd", code.op("fmul", c, c), code.op("fmul", d, d))
        turn = self._conjugate((code.op("fdiv", c, norm), code.op("fdiv", d, norm)))
        x, y = self._product(dividend, turn)
        return code.op("fdiv", x, scale), code.op("fdiv", y, scale)
