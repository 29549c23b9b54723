"""Real and complex scalars in a function that is being built."""

from __future__ import annotations

from dataclasses import dataclass

from tripcount.gradients.code import Code, constant, mangled
from tripcount.gradients.formulas import PRODUCT, SUM
from tripcount.ir.model import Type, Value


@dataclass(frozen=True, slots=True)
class Number:
    code: Code
    real: Value
    imaginary: Value | None = None

    @staticmethod
    def load(code: Code, type: Type, address: Value, is_complex: bool) -> Number:
        imaginary = code.load(type, code.offset(address, 1, type)) if is_complex else None
        return Number(code, code.load(type, address), imaginary)

    def store(self, address: Value, is_complex: bool) -> None:
        """A real place takes the real part."""
        for n, half in enumerate(self.halves(is_complex)):
            self.code.store(half, self.code.offset(address, n, half.type))

    def add_to(self, address: Value, is_complex: bool) -> None:
        (Number.load(self.code, self.real.type, address, is_complex) + self).store(address, is_complex)

    def halves(self, is_complex: bool) -> list[Value]:
        return [self.real, *[self.imaginary or constant(0, self.real.type)] * is_complex]

    def like(self, number: float) -> Number:
        return Number(self.code, constant(number, self.real.type))

    def __add__(self, other: Number) -> Number:
        code, a, b = self.code, self.imaginary, other.imaginary
        imaginary = code.op("fadd", a, b, *SUM) if a and b else a or b
        return Number(code, code.op("fadd", self.real, other.real, *SUM), imaginary)

    def __neg__(self) -> Number:
        return self * self.like(-1)

    def __mul__(self, other: Number) -> Number:
        code = self.code

        def times(a: Value | None, b: Value | None) -> Value | None:
            return a and b and code.op("fmul", a, b, *PRODUCT)

        result = Number(
            code, code.op("fmul", self.real, other.real, *PRODUCT), times(self.imaginary, other.real)
        )
        if other.imaginary is None:
            return result
        both = times(self.imaginary, other.imaginary)
        real = code.add(both.type, "fneg", both) if both else constant(0, self.real.type)
        return result + Number(code, real, times(self.real, other.imaginary))

    def __truediv__(self, other: Number) -> Number:
        top, bottom = (
            (self, other) if other.imaginary is None else (self * other.conj(), other * other.conj())
        )
        real, *imaginary = (
            self.code.op("fdiv", each, bottom.real) for each in top.halves(bool(top.imaginary))
        )
        return Number(self.code, real, *imaginary)

    def conj(self) -> Number:
        return self.mirrored(constant(-1, self.real.type))

    def mirrored(self, sign: Value) -> Number:
        """Multiply the imaginary part by 1 or -1."""
        return Number(self.code, self.real, self.imaginary and self.code.op("fmul", self.imaginary, sign))

    def sign(self) -> Number:
        """Return the sign of each half, which for zero is zero."""
        code, type = self.code, self.real.type
        real, *imaginary = (
            code.select(
                code.compare("oeq", half, 0),
                half,
                code.external(f"llvm.copysign.{mangled(type)}", type, constant(1, type), half),
            )
            for half in self.halves(bool(self.imaginary))
        )
        return Number(code, real, *imaginary)

    def select(self, test: Value, other: Number) -> Number:
        """Return this number if `test` is true, and otherwise the other."""
        is_complex = bool(self.imaginary or other.imaginary)
        pairs = zip(self.halves(is_complex), other.halves(is_complex), strict=True)
        real, *imaginary = (self.code.select(test, a, b) for a, b in pairs)
        return Number(self.code, real, *imaginary)
