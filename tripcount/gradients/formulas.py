"""The formulas of the table of operations, as instructions."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from functools import cache

from tripcount.gradients.code import I32, PURE, Code, constant, mangled, zero
from tripcount.gradients.memos import Memos
from tripcount.gradients.refusal import refusal
from tripcount.gradients.special import digamma
from tripcount.ir.model import Instruction, Metadata, Type, TypeKind, Undefined, Value
from tripcount.ops.kernels import REAL_POWERS
from tripcount.ops.libm import FUNCTIONS
from tripcount.ops.operation import FORMULA_NAMES, Read
from tripcount.ops.table import INTRINSICS
from tripcount.ops.values import lane_type
from tripcount.symbolic.emit.machine import I64

# The order in which adjoints are added up is not the user's choice, so LLVM may choose it.
SUM, PRODUCT = ("reassoc", "nsz", "contract"), ("nsz", "contract")
_OPCODES = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
_PREDICATES = {ast.Eq: "oeq", ast.Gt: "ogt"}
_SUFFIXES = {"float": "f", "double": "", "x86_fp80": "l", "fp128": "l", "ppc_fp128": "l"}
_BOUNDED = ("sin", "cos", "trunc", "roundeven")
# With these weights a scalar `select` becomes a branch, which keeps its test out of a chain of adjoints.
_SELDOM = Metadata(("branch_weights", constant(1, I32), constant(2000, I32)))


@cache
def parse(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body


def _is_singular(node: ast.expr) -> bool:
    """Say whether a formula may be infinite or NaN for finite operands."""
    calls = (each.func for each in ast.walk(node) if isinstance(each, ast.Call))
    is_unbounded = any(isinstance(name, ast.Name) and name.id not in _BOUNDED for name in calls)
    return is_unbounded or any(isinstance(each, ast.Div) for each in ast.walk(node))


class Formulas:
    """It evaluates the formulas of one instruction, in the type of `like`. `read` gives what they name."""

    def __init__(
        self,
        code: Code,
        instruction: Instruction,
        like: Type,
        read: Callable[[Read], Value],
        memos: Memos | None = None,
    ) -> None:
        self._code, self._instruction, self._type, self._read = code, instruction, like, read
        self._memos = memos

    def test(self, formula: str) -> Value:
        node = parse(formula)
        assert isinstance(node, ast.Compare)
        left, right = self._value(node.left), self._value(node.comparators[0])
        return self._code.compare(_PREDICATES[type(node.ops[0])], left, right)

    def scaled(self, adjoint: Value, formula: str) -> Value:
        """Return `adjoint` times a formula.

        An adjoint of zero gives zero. A valid run may work out an infinity or a NaN and then pass over it, as
        `np.where(x > 0, log(x), 0)` does.
        """
        node = parse(formula)
        names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} & FORMULA_NAMES.keys()
        if len(names) == 1 and lane_type((bit := self._read(FORMULA_NAMES[min(names)])).type).bits == 1:
            factors = (eval(formula, dict.fromkeys(names, each)) for each in (1, 0))
            return self._code.select(bit, *(self._times(adjoint, ast.Constant(each)) for each in factors))
        product = self._times(adjoint, node)
        return self._unless_zero(adjoint, product) if names else product

    def _unless_zero(self, factor: Value, product: Value) -> Value:
        nothing = zero(self._type)
        is_zero = self._code.compare("oeq", factor, nothing)
        hint = {} if self._type.elements else {"prof": _SELDOM}
        return self._code.add(self._type, "select", is_zero, nothing, product, metadata=hint)

    def _times(self, factor: Value, node: ast.expr) -> Value:
        code = self._code
        match node:
            case ast.Constant(0):
                return zero(factor.type)
            case ast.Constant(1):
                return factor
            case ast.Constant(-1):
                return code.add(factor.type, "fneg", factor)
            case ast.UnaryOp(ast.USub(), operand):
                return code.add(factor.type, "fneg", self._times(factor, operand))
            case ast.BinOp(ast.Name() as part, ast.Div(), ast.Call(ast.Name("hypot"))):
                # The quotient is taken first, since it is at most 1, and is 0 wherever the part is.
                share = self._unless_zero(self._value(part), self._value(node))
                return code.op("fmul", factor, share, *PRODUCT)
            case ast.BinOp(left, ast.Div(), right):
                return code.op("fdiv", self._times(factor, left), self._value(right), *PRODUCT)
        return code.op("fmul", factor, self._value(node), *PRODUCT)

    def _value(self, node: ast.expr) -> Value:
        code = self._code
        match node:
            case ast.Constant(int() | float() as number):
                return constant(number, self._type)
            case ast.Name("pi"):
                return self._rounded(math.pi)
            case ast.Name(name):
                value = self._read(FORMULA_NAMES[name])
                return self._from_integer(value) if lane_type(value.type).kind is TypeKind.INTEGER else value
            case ast.UnaryOp(ast.USub(), operand):
                return code.add(self._type, "fneg", self._value(operand))
            case ast.BinOp(left, operator, right):
                first = self._value(left)
                result = code.op(_OPCODES[type(operator)], first, self._value(right), *PRODUCT)
                is_guarded = isinstance(operator, ast.Mult) and _is_singular(right)  # as b * pow(0, b - 1)
                return self._unless_zero(first, result) if is_guarded else result
            case ast.Call(ast.Name("pow")) if self._instruction.callee_name in REAL_POWERS.values():
                # The formula asks for the next lower power, which Numba's squaring gives far sooner.
                lower = code.external("llvm.ssub.sat.i64", I64, self._read(FORMULA_NAMES["b"]), constant(1))
                return code.copy(self._instruction, [self._read(FORMULA_NAMES["a"]), lower], metadata={})
            case ast.Call(ast.Name(name), [ast.Name("a") as operand]) if self._memos is not None:
                a = self._value(operand)
                return self._memos.call(name, self._instruction, a, lambda: self._call(name, [a]))
            case ast.Call(ast.Name(name), arguments):
                return self._call(name, [self._value(each) for each in arguments])
        raise refusal(self._instruction, f"its formula has `{ast.unparse(node)}`")

    def _rounded(self, number: float) -> Value:
        scalar = constant(number, Type(TypeKind.FLOAT, "double", 64))
        return self._splat(convert(self._code, scalar, lane_type(self._type)))

    def _from_integer(self, value: Value) -> Value:
        if value.type.elements:
            return self._code.add(self._type, "sitofp", value)
        return self._splat(self._code.add(lane_type(self._type), "sitofp", value))

    def _splat(self, scalar: Value) -> Value:
        return self._by_lanes(lambda _: scalar) if self._type.elements else scalar

    def _by_lanes(self, compute: Callable[[Value], Value]) -> Value:
        result: Value = Undefined(self._type, poison=True)
        for lane in map(constant, range(self._type.count)):
            result = self._code.add(self._type, "insertelement", result, compute(lane), lane)
        return result

    def _call(self, name: str, arguments: list[Value]) -> Value:
        code, type = self._code, self._type
        if f"llvm.{name}" in INTRINSICS and name != "ldexp":
            return code.external(f"llvm.{name}.{mangled(type)}", type, *arguments)
        if not type.elements:
            return self._library(name, arguments)
        scalar = type.elements[0]
        return self._by_lanes(
            lambda lane: self._library(name, [code.add(scalar, "extractelement", a, lane) for a in arguments])
        )

    def _library(self, name: str, arguments: list[Value]) -> Value:
        code, type = self._code, arguments[0].type
        if name == "digamma":
            return convert(code, digamma(code, arguments[0]), type)
        if type.text not in _SUFFIXES or name + _SUFFIXES[type.text] in code.output.module.defined:
            raise refusal(self._instruction, f"its derivative needs the C library's {name} for {type}")
        letters = FUNCTIONS[name].signature
        typed = [
            code.add(I32, "fptosi", a) if kind == "i" else a
            for a, kind in zip(arguments, letters, strict=False)
        ]
        return code.external(name + _SUFFIXES[type.text], type, *typed, attributes=PURE)


def convert(code: Code, value: Value, type: Type) -> Value:
    """Widen or narrow floats."""
    return code.cast("fpext" if lane_type(type).bits > lane_type(value.type).bits else "fptrunc", value, type)
