"""Where the items of a routine's parameters are at one call, in memory or packed on the tape."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tripcount.arith.fold import both, eq, gt
from tripcount.arith.terms import Cond, Term, Var
from tripcount.gradients.algebra.matrices import Matrix
from tripcount.gradients.algebra.numbers import Number
from tripcount.gradients.code import Code, constant
from tripcount.gradients.terms import Terms
from tripcount.ir.model import Value
from tripcount.ops.routines import Binding, Storage, Structure
from tripcount.symbolic.emit.machine import FALSE, I64

_MIRRORED = (Structure.SYMMETRIC, Structure.HERMITIAN)
_REAL_DIAGONAL = (Structure.HERMITIAN, Structure.HERMITIAN_HALF)


class Parameters:
    def __init__(self, code: Code, terms: Terms, binding: Binding, integer: Callable[[str], Value]) -> None:
        """`integer` gives each integer and flag."""
        self._code, self._terms, self._binding, self._arrays = code, terms, binding, binding.routine.arrays
        self._values: dict[Var, Value] = {}
        self._variables: dict[str, Term] = {}
        for name in binding.integers:
            limit = 1 << (value := integer(name)).type.bits - 1
            self._values[variable := Var(f"blas.{name}", -limit, limit - 1)] = value
            self._variables[name] = variable.term
        self._numbers = self._variables.__getitem__
        self.has_work = self._test(both(*(gt(self._numbers(name)) for name in binding.routine.positive)))

    @staticmethod
    def of_call(code: Code, terms: Terms, binding: Binding, operands: Sequence[Value]) -> Parameters:
        """Take the integers from the operands of a call in the forward pass."""

        def integer(name: str) -> Value:
            value = operands[binding.positions[name]]
            return code.load(binding.in_memory[name], value) if name in binding.in_memory else value

        return Parameters(code, terms, binding, integer)

    def _value(self, term: Term) -> Value:
        return self._terms.wrapped(term, self._values.__getitem__).value

    def _test(self, condition: Cond) -> Value:
        return self._terms.test(condition, self._values.__getitem__).value

    def _is(self, letter: str, flag: str) -> Value:
        if flag not in self._binding.positions:
            return FALSE
        return self._test(self._binding.flag_is(letter, flag, self._numbers))

    def repeats(self, name: str) -> Value:
        """Return whether an increment of 0 puts several items of a vector in one place."""
        if self._arrays[name].storage is not Storage.VECTOR:
            return FALSE
        shape = self._binding.shape(name, self._numbers)
        return self._test(both(gt(shape.lines, 1), eq(self._numbers(self._arrays[name].stride), 0)))

    def _item_bytes(self, name: str) -> int:
        return self._binding.halves(name) * self._binding.in_memory[name].bits // 8

    def span(self, name: str) -> Value:
        """Return the bytes from the first item of an array to the end of its last, or 0 if it has none."""
        shape = self._binding.shape(name, self._numbers)
        is_touched = self._code.all_of((self.has_work, self._test(both(gt(shape.lines), gt(shape.length)))))
        return self._code.select(is_touched, self._value(shape.span * self._item_bytes(name)), constant(0))

    # Copies on the tape

    def scalars(self, name: str) -> Value:
        """Return the slots of a copy of a parameter."""
        count = self._value(self._binding.shape(name, self._numbers).items * self._binding.halves(name))
        return self._code.select(self.has_work, count, constant(0)) if name in self._arrays else count

    def pack(self, name: str, source: Value, target: Value) -> None:
        code, shape = self._code, self._binding.shape(name, self._numbers)
        size = self._item_bytes(name)
        if name not in self._arrays:
            code.move(target, source, constant(size))
            return
        lines, length, stride = map(self._value, (shape.lines, shape.length * size, shape.stride * size))
        is_dense = code.compare("eq", length, stride)
        with code.when(code.all_of((self.has_work, is_dense))):
            code.move(target, source, code.op("mul", lines, length))
        with code.when(code.all_of((self.has_work, code.negation(is_dense)))), code.each(lines) as line:
            here, there = (
                code.offset(p, code.op("mul", line, step)) for p, step in ((target, length), (source, stride))
            )
            code.move(here, there, length)

    # Matrices

    def is_strided(self, name: str) -> bool:
        array = self._arrays[name]
        return array.storage in (Storage.VECTOR, Storage.FULL) and array.structure is Structure.GENERAL

    def _size(self, name: str) -> tuple[Value, Value]:
        array = self._arrays[name]
        rows, columns = (
            self._value(self._binding.dimension(d, self._numbers))
            for d in (array.rows, array.columns or array.rows)
        )
        return rows, constant(1) if array.storage is Storage.VECTOR else columns

    def _stride(self, name: str, is_packed: bool) -> Value:
        shape = self._binding.shape(name, self._numbers)
        return self._value(shape.length if is_packed else shape.stride)

    def turned(self, name: str, matrix: Matrix) -> Matrix:
        """Go from how a matrix lies in memory to how formulas see it, or back."""
        code, flag = self._code, self._arrays[name].turned_by
        is_turned = code.any_of((self._is("T", flag), self._is("C", flag)))
        is_mirrored = code.any_of((self._is("C", flag), self._is("R", flag)))
        return matrix.transposed(code.op("xor", is_turned, self._is("R", "side"))).conj(is_mirrored)

    def view(self, name: str, data: Value, is_packed: bool = False) -> Matrix:
        """Return a parameter that `is_strided`, as formulas see it."""
        code, array, binding = self._code, self._arrays[name], self._binding
        stride, one = self._stride(name, is_packed), constant(1)
        if array.storage is Storage.VECTOR:
            steps = stride, one
        else:
            by_rows = self._is("R", "layout")
            steps = code.select(by_rows, stride, one), code.select(by_rows, one, stride)
        is_complex, sign = name in binding.complex, constant(1, binding.real)
        matrix = Matrix(code, binding.real, is_complex, data, *self._size(name), *steps, sign)
        if array.storage is Storage.VECTOR:
            matrix = matrix.flipped(self._test(gt(0, self._numbers(array.stride))))
        return self.turned(name, matrix)

    def blank(self, name: str, allocate: Callable[[Value, Value], Matrix]) -> Matrix:
        """Return zeros in the shape that formulas see."""
        return self.turned(name, allocate(*self._size(name)))

    def gather(self, name: str, data: Value, is_packed: bool, blank: Matrix, clears: bool = False) -> Matrix:
        """Fill in `blank` from a parameter, and return it. If it `clears`, what is taken becomes 0."""
        code, structure = self._code, self._arrays[name].structure
        with self._entries(name, data, is_packed, blank) as (lines, place, address):
            item = Number.load(code, blank.real, address, blank.is_complex)
            lines[place] = item = self._on_diagonal(name, place, item, item.like(1))
            if structure in _MIRRORED:
                lines[place[::-1]] = item.conj() if structure is Structure.HERMITIAN else item
            if clears:
                item.like(0).store(address, blank.is_complex)
        if structure is not Structure.TRIANGULAR:
            return blank
        lying = replace(self.turned(name, blank), is_upper=self._is("U", "uplo"))
        return self.turned(name, lying)

    def scatter(self, name: str, data: Value, adjoint: Matrix) -> None:
        """Add to a shadow: this is the transpose of the map that `gather` is."""
        code, structure = self._code, self._arrays[name].structure
        with self._entries(name, data, False, adjoint) as (lines, place, address):
            item = lines[place]
            if structure in _MIRRORED:
                other = lines[place[::-1]].conj() if structure is Structure.HERMITIAN else lines[place[::-1]]
                item = item.select(code.compare("eq", *place), item + other)
            self._on_diagonal(name, place, item, item.like(0)).add_to(address, adjoint.is_complex)

    def _on_diagonal(self, name: str, place: tuple[Value, Value], item: Number, unit: Number) -> Number:
        code, structure = self._code, self._arrays[name].structure
        is_diagonal = code.compare("eq", *place)
        if structure in _REAL_DIAGONAL:
            return Number(code, item.real).select(is_diagonal, item)
        if structure is Structure.TRIANGULAR:
            return unit.select(code.all_of((is_diagonal, self._is("U", "diag"))), item)
        return item

    @contextmanager
    def _entries(
        self, name: str, data: Value, is_packed: bool, seen: Matrix
    ) -> Iterator[tuple[Matrix, tuple[Value, Value], Value]]:
        """Visit each item that is referenced. The matrix that is given has a row for each line in memory."""
        code, array, by_rows = self._code, self._arrays[name], self._is("R", "layout")
        if self.is_strided(name):
            view = self.view(name, data, is_packed)
            with view.places() as place:
                yield seen, place, view.address(*place)
            return
        lines = self.turned(name, seen).transposed(code.negation(by_rows))
        below, above = (
            (self._value(self._numbers(array.bands[n])) for n in (0, -1)) if array.bands else self._size(name)
        )
        if array.structure is not Structure.GENERAL:
            is_upper = self._is("U", "uplo")
            below, above = (
                code.select(is_upper, constant(0), below),
                code.select(is_upper, above, constant(0)),
            )
        lead, trail = code.select(by_rows, below, above), code.select(by_rows, above, below)
        stride = self._stride(name, is_packed)
        with code.each(lines.rows) as line:
            first = code.external("llvm.smax.i64", I64, code.op("sub", line, lead), constant(0))
            past = code.external(
                "llvm.smin.i64", I64, code.op("add", code.op("add", line, trail), 1), lines.columns
            )
            start = code.op("mul", line, stride)
            if array.storage is Storage.BAND:
                start = code.op("add", start, code.op("sub", lead, line))
            elif array.storage is Storage.PACKED:
                growing = code.op("lshr", code.op("mul", line, code.op("add", line, 1)), 1)
                shrinking = code.op("sub", code.op("mul", line, lines.columns), growing)
                start = code.select(code.compare("sgt", lead, 0), growing, shrinking)
            with code.each(code.op("sub", past, first)) as count:
                position = code.op("add", first, count)
                yield lines, (line, position), code.offset(data, code.op("add", start, position), seen.item)
