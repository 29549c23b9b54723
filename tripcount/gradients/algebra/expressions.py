"""The formulas of routines, as loops. A product is added straight to its target."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from tripcount.gradients.algebra import matrices
from tripcount.gradients.algebra.library import Library
from tripcount.gradients.algebra.matrices import Matrix
from tripcount.gradients.algebra.numbers import Number
from tripcount.gradients.code import I32, Code, constant, mangled
from tripcount.gradients.refusal import refusal
from tripcount.ir.model import Instruction, Value


@dataclass(frozen=True, slots=True)
class Product:
    scale: Number
    factors: tuple[Matrix, ...]  # one or two


Sum = list[Product]


class Expressions:
    def __init__(
        self,
        code: Code,
        call: Instruction,
        one: Number,
        allocate: Callable[[Value, Value], Matrix],
        library: Library,
        has_gemm: bool,
    ) -> None:
        """`allocate` gives zeros, by columns. A routine on vectors never `has_gemm` to call."""
        self._code, self._call, self._one, self._allocate = code, call, one, allocate
        self._library, self._has_gemm = library, has_gemm

    def evaluate(self, formula: str, names: Mapping[str, Number | Matrix]) -> Number | Sum:
        return self._value(ast.parse(formula, mode="eval").body, names)

    def add(self, target: Matrix, terms: Sum) -> None:
        for term in terms:
            if len(term.factors) == 1:
                matrices.add(target, term.scale, *term.factors)
            elif not self._has_gemm:
                matrices.add_product(target, term.scale, *term.factors)
            else:
                with self._code.when(
                    self._code.negation(self._library.add_product(target, term.scale, *term.factors))
                ):
                    matrices.add_product(target, term.scale, *term.factors)

    def dense(self, terms: Sum) -> Matrix:
        """Return a new matrix, by columns."""
        self.add(target := self._allocate(terms[0].factors[0].rows, terms[0].factors[-1].columns), terms)
        return target

    def _single(self, terms: Sum) -> Product:
        is_single = len(terms) == 1 and len(terms[0].factors) == 1
        return terms[0] if is_single else Product(self._one, (self.dense(terms),))

    def _value(self, node: ast.expr, names: Mapping[str, Number | Matrix]) -> Number | Sum:
        match node:
            case ast.Name(name):
                found = names[name]
                return found if isinstance(found, Number) else [Product(self._one, (found,))]
            case ast.UnaryOp(ast.USub(), operand):
                return self._scaled(self._value(operand, names), -self._one)
            case ast.BinOp(left, operator, right):
                result = self._binary(self._value(left, names), operator, self._value(right, names))
            case ast.Call(ast.Name(name), arguments):
                result = self._function(name, *(self._value(each, names) for each in arguments))
            case _:
                result = None
        if result is None:
            raise refusal(self._call, f"its formula has `{ast.unparse(node)}`")
        return result

    def _scaled(self, value: Number | Sum, by: Number) -> Number | Sum:
        return value * by if isinstance(value, Number) else [replace(t, scale=t.scale * by) for t in value]

    def _binary(self, a: Number | Sum, operator: ast.operator, b: Number | Sum) -> Number | Sum | None:
        match a, operator, b:
            case _, ast.Sub(), _:
                return self._binary(a, ast.Add(), self._scaled(b, -self._one))
            case (Number(), ast.Add(), Number()) | (list(), ast.Add(), list()):
                return a + b  # type: ignore[operator]
            case Number() as factor, ast.Mult(), other:
                return self._scaled(other, factor)
            case other, ast.Mult(), Number() as factor:
                return self._scaled(other, factor)
            case list() as left, ast.MatMult(), list() as right:
                first, second = self._single(left), self._single(right)
                return [Product(first.scale * second.scale, (*first.factors, *second.factors))]
        return None

    def _function(self, name: str, *arguments: Number | Sum) -> Number | Sum | None:
        match name, arguments:
            case "conj", [Number() as number]:
                return number.conj()
            case "conj", [list() as terms]:
                return [Product(t.scale.conj(), tuple(each.conj() for each in t.factors)) for t in terms]
            case "T" | "H", [list() as terms]:
                turned = [
                    Product(t.scale, tuple(each.transposed() for each in reversed(t.factors))) for t in terms
                ]
                return turned if name == "T" else self._function("conj", turned)
            case "dot", [list() as a, list() as b]:
                first, second = self._single(a), self._single(b)
                return first.scale.conj() * second.scale * matrices.dot(*first.factors, *second.factors)
            case "unit", [list() as terms]:
                return [self._unit(self.dense(terms))]
            case "det", [list() as terms]:
                place = self._allocate(constant(1), constant(1))
                self._in_place("det", place, **self._square(self.dense(terms)), result=place.data)
                return place[constant(0), constant(0)]
            case "sign" | "half" | "inv", [list() as terms]:
                return [Product(self._one, (self._changed(name, self.dense(terms)),))]
            case "solve", [list() as a, list() as b]:
                return [self._solved(self._single(a), self.dense(b))]
        return None

    def _unit(self, x: Matrix) -> Product:
        """Scale by the largest half, as the routine does, so that no square overflows or vanishes."""
        code, type = self._code, x.real
        largest = code.variable(type, "largest")
        code.set(largest, constant(0, type))
        with x.places() as place:
            for half in x[place].halves(x.is_complex):
                size = code.external(f"llvm.fabs.{mangled(type)}", type, half)
                code.set(
                    largest,
                    code.select(code.compare("ugt", size, code.get(largest)), size, code.get(largest)),
                )
        scale = Number(code, code.get(largest))
        scale = self._one.select(code.compare("oeq", scale.real, 0), scale)
        with x.places() as place:
            x[place] /= scale
        norm = code.external(f"llvm.sqrt.{mangled(type)}", type, matrices.dot(x, x).real)
        return Product(self._one.select(code.compare("oeq", norm, 0), self._one / Number(code, norm)), (x,))

    def _changed(self, name: str, x: Matrix) -> Matrix:
        code = self._code
        if name == "inv":
            self._in_place("inv", x, **self._square(x))
            return x
        with x.places() as place:
            item = x[place]
            if name == "sign":
                x[place] = item.sign()
            else:
                lower = item.select(code.compare("sgt", *place), item.like(0))
                x[place] = (item * item.like(0.5)).select(code.compare("eq", *place), lower)
        return x

    def _solved(self, a: Product, x: Matrix) -> Product:
        (matrix,) = a.factors
        if matrix.is_upper is not None:
            matrices.substitute(matrix, x)
        else:
            square = self._square(self.dense([Product(self._one, a.factors)]))
            self._in_place("solve", x, trans="N", k=x.columns, b=x.data, ldb=x.across, **square)
        return Product(self._one / a.scale, (x,))

    def _square(self, a: Matrix) -> dict[str, Value]:
        return {"n": a.rows, "a": a.data, "lda": a.across}

    def _in_place(self, routine: str, output: Matrix, **given: Value | str) -> None:
        """Call a routine that may fail, as at a singular matrix. There the derivative is NaN."""
        code = self._code
        with (
            code.when(code.compare("ne", self._library.call(routine, given, I32), 0)),
            output.places() as place,
        ):
            output[place] = self._one.like(math.nan)
