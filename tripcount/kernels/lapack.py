"""Definitions of the routines for `np.linalg` that `ops.kernels` describes, which call SciPy's LAPACK.

They call what Numba does, and so round alike.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from numba.extending import get_cython_function_address

from tripcount.gradients.algebra.matrices import Matrix
from tripcount.gradients.algebra.numbers import Number
from tripcount.gradients.code import I8, I32, NULL, POINTER, Code, Output, constant, mangled
from tripcount.ir.layout import DataLayout
from tripcount.ir.model import VOID, Module, Value
from tripcount.ir.writer import write
from tripcount.ops.kernels import PREFIX
from tripcount.ops.routines import CBLAS_FLAGS, RESULT, Binding
from tripcount.symbolic.emit.machine import FALSE, I64

_FAILED = constant(1, I32)
_WORK = 64  # items for each row, with which `getri` works in blocks


def definitions(bindings: Iterable[tuple[str, Binding]]) -> str:
    """Return the functions of these symbols, as text that can be added to a module."""
    output = Output(Module("", DataLayout(), "", {}, (), {}, ""), "lapack")
    for symbol, binding in bindings:
        _Routine(output, symbol, binding).define()
    return write(output.finish()).partition("\n")[2]  # without the name of a source file


class _Routine:
    def __init__(self, output: Output, symbol: str, binding: Binding) -> None:
        self._binding, self._letter = binding, symbol.removeprefix(PREFIX)[0]
        kinds = [
            (name, POINTER if name in binding.in_memory else I32 if name in CBLAS_FLAGS else I64)
            for name in binding.positions
        ]
        self._code = Code(output, symbol, I32, kinds)
        self._given = dict(zip(binding.positions, self._code.arguments, strict=True))
        self._n = self._given["n"]
        self._status = self._code.variable(I32, "status")

    def define(self) -> None:
        name = self._binding.routine.name
        if name != "cholesky":
            self._require_finite()
        {"cholesky": self._cholesky, "solve": self._solve, "inv": self._invert}.get(name, self._determinant)()
        code = self._code
        code.leave(code.resize(code.compare("ne", code.get(self._status), 0), I32))
        code.define()

    def _matrix(self, data: Value, columns: Value, stride: Value) -> Matrix:
        real, is_complex = self._binding.real, bool(self._binding.complex)
        return Matrix(
            self._code, real, is_complex, data, self._n, columns, constant(1), stride, constant(1, real)
        )

    def _operand(self, name: str) -> Matrix:
        array = self._binding.routine.arrays[name]
        return self._matrix(*(self._given[str(each)] for each in (name, array.columns, array.stride)))

    def _call(self, name: str, *operands: Value) -> None:
        """Fortran takes everything by address, and last of all where to put its status."""
        code, places = self._code, []
        for each in operands:
            if each.type != POINTER:
                code.set(
                    place := code.variable(I8 if each.type == I8 else I32), code.resize(each, place.type)
                )
                each = place.address
            places.append(each)
        address = get_cython_function_address("scipy.linalg.cython_lapack", self._letter + name)
        callee = code.cast("inttoptr", constant(address), POINTER)
        code.add(VOID, "call", *places, self._status.address, callee=callee)

    def _require_finite(self) -> None:
        code = self._code
        code.set(found := code.variable(FALSE.type), FALSE)
        for matrix in map(self._operand, self._binding.routine.arrays):
            with matrix.places() as place:
                halves = matrix[place].halves(matrix.is_complex)
                tests = [code.compare("uno", code.op("fsub", each, each), 0) for each in halves]
                code.set(found, code.any_of([code.get(found), *tests]))
        code.leave_if(code.get(found), _FAILED)

    @contextmanager
    def _scratch(self, columns: Value) -> Iterator[tuple[Matrix, Value]]:
        """Give a matrix, and after it room for a pivot for each row."""
        code, rows = self._code, self._code.external("llvm.smax.i64", I64, self._n, constant(1))
        item = self._binding.real.bits // 8 * self._binding.halves("a")
        size = code.op("mul", code.op("mul", rows, columns), item)
        block = code.external("malloc", POINTER, code.op("add", size, code.op("mul", rows, 4)))
        code.leave_if(code.compare("eq", block, NULL), _FAILED)
        yield self._matrix(block, columns, rows), code.offset(block, size)
        code.external("free", VOID, block)

    def _cholesky(self) -> None:
        a, u = self._operand("a"), self._operand("u")
        with u.places() as place:
            item = a[place]
            u[place] = item.select(self._code.compare("sle", *place), item.like(0))
        self._call("potrf", constant(ord("U"), I8), self._n, u.data, u.across)

    def _solve(self) -> None:
        code, b = self._code, self._operand("b")
        is_plain, is_adjoint = (
            code.compare("eq", self._given["trans"], CBLAS_FLAGS["trans"][n]) for n in "NC"
        )
        a = self._operand("a").transposed(code.negation(is_plain)).conj(is_adjoint)
        with self._scratch(self._n) as (factors, pivots):
            _copy(factors, a)
            self._call("gesv", self._n, b.columns, factors.data, factors.across, pivots, b.data, b.across)

    def _invert(self) -> None:
        code, a = self._code, self._operand("a")
        with self._scratch(constant(_WORK)) as (work, pivots):
            self._call("getrf", self._n, self._n, a.data, a.across, pivots)
            with code.when(code.compare("eq", code.get(self._status), 0)):
                room = code.op("mul", work.across, _WORK)
                self._call("getri", self._n, a.data, a.across, pivots, work.data, room)

    def _determinant(self) -> None:
        """Add up logarithms, so that no product on the way overflows."""
        code, real, is_complex = self._code, self._binding.real, bool(self._binding.complex)
        sign, logarithm = self._given[RESULT], code.variable(real, "logarithm")
        Number(code, constant(1, real)).store(sign, is_complex)

        def function(name: str, operand: Value) -> Value:
            return code.external(f"llvm.{name}.{mangled(real)}", real, operand)

        with self._scratch(self._n) as (factors, pivots):
            _copy(factors, self._operand("a"))
            self._call("getrf", self._n, self._n, factors.data, factors.across, pivots)
            code.set(self._status, 0)  # a singular matrix has a determinant too
            with code.each(self._n) as row:
                item, pivot = factors[row, row], code.resize(code.load(I32, code.offset(pivots, row, I32)))
                if is_complex:
                    size = code.external("hypot" + "f" * (real.bits == 32), real, *item.halves(True))
                else:
                    size = function("fabs", item.real)
                code.set(logarithm, code.op("fadd", code.get(logarithm), function("log", size)))
                unit = item.select(code.compare("oeq", size, 0), item / Number(code, size))
                unit = unit.select(code.compare("eq", pivot, code.op("add", row, 1)), -unit)
                (Number.load(code, real, sign, is_complex) * unit).store(sign, is_complex)
        if self._binding.routine.name == "logdet":
            code.store(code.get(logarithm), self._given[RESULT])
        elif self._binding.routine.name == "det":
            magnitude = Number(code, function("exp", code.get(logarithm)))
            (Number.load(code, real, sign, is_complex) * magnitude).store(self._given[RESULT], is_complex)


def _copy(target: Matrix, source: Matrix) -> None:
    with target.places() as place:
        target[place] = source[place]
