"""Calls of other routines of the library that a function already calls, in the same convention."""

from __future__ import annotations

from collections.abc import Mapping

from tripcount.gradients.algebra.matrices import Matrix
from tripcount.gradients.algebra.numbers import Number
from tripcount.gradients.code import I8, I32, Code, constant
from tripcount.gradients.refusal import refusal
from tripcount.ir.model import VOID, Instruction, Type, Value
from tripcount.ir.types import array_type
from tripcount.ops.routines import CBLAS_FLAGS, Binding
from tripcount.ops.table import library_function
from tripcount.symbolic.emit.machine import I64

_LETTERS = {("float", False): "s", ("double", False): "d", ("float", True): "c", ("double", True): "z"}
_LEAST_SIDE = 8  # below which a call of gemm costs more than it saves


class Library:
    def __init__(self, code: Code, call: Instruction, binding: Binding) -> None:
        self._code, self._call, self._binding = code, call, binding
        self._is_complex = not binding.complex.isdisjoint(binding.routine.arrays)
        self._letter = _LETTERS[binding.real.text, self._is_complex]
        self._integer = binding.in_memory.get("n") or call.operands[binding.positions["n"]].type

    def _symbol(self, routine: str) -> str:
        symbol, own = self._call.callee_name, self._letter + self._binding.routine.name
        sibling = symbol.replace(own, self._letter + routine)
        # What a Numba kernel's lowering calls for `np.linalg` comes with a BLAS too.
        return sibling if library_function(sibling) else f"cblas_{self._letter}{routine}_64"

    def call(self, routine: str, given: Mapping[str, Value | Number | str], result: Type = VOID) -> Value:
        """Call a routine. A string is the letter of a flag."""
        code, symbol = self._code, self._symbol(routine)
        if (operation := library_function(symbol)) is None or (binding := operation.binding) is None:
            raise refusal(self._call, f"its derivative needs `{routine}`, which its library lacks")
        operands = []
        for name in binding.positions:
            value = given[name] if name != "layout" else "C"
            if isinstance(value, str):
                value = self.flag(name, value)
            if isinstance(value, Number) and name in binding.in_memory:
                value.store(
                    place := code.variable(array_type(2, binding.real)).address, name in binding.complex
                )
                value = place
            elif isinstance(value, Number):
                value = value.real
            elif name in binding.integers:
                value = code.resize(value, self._integer) if value.type == I64 else value
                if name in binding.in_memory:
                    code.store(value, place := code.variable(value.type).address)
                    value = place
            operands.append(value)
        flags = [
            name for name in binding.positions if name.rstrip("ab") in CBLAS_FLAGS and binding.has_letters
        ]
        return code.external(symbol, result, *operands, *[constant(1)] * len(flags))  # Fortran's lengths

    def flag(self, name: str, letter: str) -> Value:
        if self._binding.has_letters:
            return constant(ord(letter), I8)
        return constant(CBLAS_FLAGS[name.rstrip("ab")][letter], I32)

    def add_product(self, target: Matrix, scale: Number, a: Matrix, b: Matrix) -> Value:
        """Add a multiple of `a @ b` by gemm, if that is possible and worth while. Return whether it was."""
        code, turn = self._code, self._code.compare("ne", target.down, 1)
        target, a, b = target.transposed(turn), b.transposed().select(turn, a), a.transposed().select(turn, b)
        tests = [code.compare("sge", side, _LEAST_SIDE) for side in (a.rows, a.columns, b.columns)]
        given: dict[str, Value | Number | str] = {"m": a.rows, "n": b.columns, "k": a.columns}
        for name, matrix in (("a", a), ("b", b), ("c", target)):
            is_turned, is_mirrored = code.compare("ne", matrix.down, 1), code.compare("olt", matrix.sign, 0)
            lying = matrix.transposed(is_turned)
            tests += [code.compare("eq", lying.down, 1), code.compare("sge", lying.across, lying.rows)]
            if self._is_complex:  # gemm conjugates only what it also transposes
                tests.append(code.any_of((is_turned, code.negation(is_mirrored))))
            turned = code.select(is_mirrored, self.flag("trans", "C"), self.flag("trans", "T"))
            given |= {name: matrix.data, f"ld{name}": lying.across}
            given[f"trans{name}"] = code.select(is_turned, turned, self.flag("trans", "N"))
        is_fit = code.all_of((*tests, code.compare("eq", target.down, 1)))
        with code.when(is_fit):
            self.call("gemm", given | {"alpha": scale, "beta": scale.like(1)})
        return is_fit
