"""Runs a routine of linear algebra by the table's formulas, on dense matrices."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from reference.memory import Memory
from tripcount.arith.terms import TRUE, Term
from tripcount.ir.model import VOID, Instruction
from tripcount.ops.routines import RESULT, Binding, Storage, Structure
from tripcount.ops.values import Concrete, signed

_Place = tuple[int, int]
_FUNCTIONS = {
    "T": np.transpose,
    "H": lambda a: a.T.conj(),
    "conj": np.conj,
    "dot": np.vdot,
    "solve": np.linalg.solve,
    **{name: getattr(np.linalg, name) for name in ("inv", "det", "slogdet", "cholesky")},
    "half": lambda a: np.tril(a) - np.diag(np.diag(a)) / 2,
    "norm": np.linalg.norm,
    "unit": lambda a: a / (np.linalg.norm(a) or 1),
    "sign": lambda a: np.sign(a.real) + 1j * np.sign(a.imag),
    "asum": lambda a: (abs(a.real) + abs(a.imag)).sum(),
    "amax": lambda a: (abs(a.real) + abs(a.imag)).argmax(),
}


class Problem:
    """It is a routine with its integers and flags. A parameter's scalars are listed by address."""

    def __init__(self, binding: Binding, call: Instruction, read: Callable[[str], int]) -> None:
        """`read` gives the bits of an integer or a flag."""
        self.binding, self.routine, self._integers = binding, binding.routine, {}
        for name in binding.integers:
            type = binding.in_memory.get(name, call.operands[binding.positions[name]].type)
            self._integers[name] = signed(read(name), type.bits)
        self._status = None if call.type == VOID else 0
        self.is_empty = any(self._integers[name] <= 0 for name in self.routine.positive)

    @staticmethod
    def at(binding: Binding, call: Instruction, operands: Sequence[Concrete], memory: Memory) -> Problem:
        def read(name: str) -> Concrete:
            given = operands[binding.positions[name]]
            return memory.get(binding.in_memory[name], given) if name in binding.in_memory else given

        return Problem(binding, call, read)

    def offsets(self, name: str) -> list[int]:
        """Return the byte offset of each scalar of a parameter."""
        if self.is_empty and name in self.routine.arrays:
            return []
        shape, halves = self.binding.shape(name, self._number), self.binding.halves(name)
        lines, length, stride = (each.constant for each in (shape.lines, shape.length, shape.stride))
        size = self.binding.in_memory.get(name, self.binding.real).bits // 8
        return [size * (halves * line * stride + n) for line in range(lines) for n in range(halves * length)]

    def load(self, name: str, address: int, memory: Memory) -> list[Concrete]:
        return [memory.get(self.binding.in_memory[name], address + offset) for offset in self.offsets(name)]

    def run(self, operands: Sequence[Concrete], memory: Memory) -> Concrete:
        binding, routine = self.binding, self.routine
        given = {name: operands[binding.positions[name]] for name in (*routine.arrays, *routine.scalars)}
        inputs = {n: self.load(n, v, memory) if n in binding.in_memory else [v] for n, v in given.items()}
        seen = {} if self.is_empty else {name: self.matrix(name, each) for name, each in inputs.items()}
        found = {n: 0 if self.is_empty else evaluate(each, seen) for n, each in routine.values.items()}
        for name in binding.written:
            if len(set(offsets := self.offsets(name))) < len(offsets):
                raise NotImplementedError("an output whose increment is 0")
            for rank, scalar in self.stored(name, found[name]).items() if offsets else ():
                memory.put(binding.real, operands[binding.positions[name]] + offsets[rank], scalar)
        if binding.written:
            return self._status
        if not routine.adjoints:  # an index, which Fortran counts from 1
            return int(found[RESULT]) + (binding.has_letters and not self.is_empty)
        first, *rest = self.stored(RESULT, found[RESULT]).values()
        return (first, *rest) if rest else first

    def matrix(self, name: str, scalars: Sequence[float | None]) -> Any:
        """Return a parameter as formulas see it."""
        items = np.array([each or 0.0 for each in scalars], float)
        items = items.view(complex) if name in self.binding.complex else items
        if name not in self.routine.arrays:
            return items[0]
        dense = np.zeros(self._size(name), complex)
        if self._is_unit(name):
            np.fill_diagonal(dense, 1)
        for place, rank, view in self._entries(name):
            dense[place] = view(items[rank])
        dense = self._turned(name, dense)
        return dense.T if self._is("R", "side") else dense

    def stored(self, name: str, matrix: Any) -> dict[int, float]:
        """Apply the transpose of the map that `matrix` is. Only referenced scalars are listed."""
        items: dict[int, complex] = {}
        if name not in self.routine.arrays:
            items[0] = complex(matrix)
        else:
            dense = self._turned(name, matrix.T if self._is("R", "side") else matrix)
            for place, rank, view in self._entries(name):
                items[rank] = items.get(rank, 0) + complex(view(dense[place]))
        halves = self.binding.halves(name)
        return {halves * r + n: (v.real, v.imag)[n] for r, v in items.items() for n in range(halves)}

    def _number(self, name: str) -> Term:
        return Term(self._integers[name])

    def _is(self, letter: str, flag: str) -> bool:
        return self.binding.flag_is(letter, flag, self._number) is TRUE

    def _is_unit(self, name: str) -> bool:
        return self.routine.arrays[name].structure is Structure.TRIANGULAR and self._is("U", "diag")

    def _turned(self, name: str, matrix: Any) -> Any:
        flag = self.routine.arrays[name].turned_by
        matrix = matrix.conj() if self._is("C", flag) or self._is("R", flag) else matrix
        return matrix.T if self._is("C", flag) or self._is("T", flag) else matrix

    def _size(self, name: str) -> _Place:
        array = self.routine.arrays[name]
        rows, columns = (
            self.binding.dimension(each, self._number).constant
            for each in (array.rows, array.columns or array.rows)
        )
        return rows, 1 if array.storage is Storage.VECTOR else columns

    def _entries(self, name: str) -> Iterator[tuple[_Place, int, Callable[[Any], Any]]]:
        """Yield each entry that comes from memory, with the rank of its item and what is made of that."""
        structure = self.routine.arrays[name].structure
        is_hermitian = structure in (Structure.HERMITIAN, Structure.HERMITIAN_HALF)
        for (i, j), rank in self._ranks(name).items():
            if i != j or not self._is_unit(name):
                yield (i, j), rank, np.real if i == j and is_hermitian else np.positive
            if i != j and structure in (Structure.SYMMETRIC, Structure.HERMITIAN):
                yield (j, i), rank, np.conj if is_hermitian else np.positive

    def _ranks(self, name: str) -> dict[_Place, int]:
        array, (rows, columns) = self.routine.arrays[name], self._size(name)
        if array.storage is Storage.VECTOR:
            return {(n, 0): n if self._integers[array.stride] >= 0 else rows - 1 - n for n in range(rows)}
        by_rows = self._is("R", "layout")
        below, above = (self._integers[array.bands[n]] for n in (0, -1)) if array.bands else (rows, columns)
        if array.structure is not Structure.GENERAL:
            below, above = (0, above) if self._is("U", "uplo") else (below, 0)
        places = [(i, j) for i in range(rows) for j in range(columns) if -below <= j - i <= above]
        places.sort(key=lambda place: place if by_rows else place[::-1])
        length = self.binding.shape(name, self._number).length.constant

        def rank(i: int, j: int) -> int:
            if array.storage is Storage.PACKED:
                return places.index((i, j))
            if array.storage is Storage.BAND:
                return i * length + below + j - i if by_rows else j * length + above + i - j
            return i * length + j if by_rows else j * length + i

        return {place: rank(*place) for place in places}


def evaluate(formula: str, names: Mapping[str, Any]) -> Any:
    return eval(formula, {**_FUNCTIONS, **names})
