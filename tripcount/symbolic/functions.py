"""The sympy functions that counts need and sympy lacks. Each is exact on integers of any size."""

from __future__ import annotations

from typing import Any

import sympy

from tripcount.arith import floats, terms
from tripcount.errors import InputError
from tripcount.symbolic.items import item_of


class _Whole(sympy.Function):  # type: ignore[misc]
    is_integer = True
    is_commutative = True


class Digits(_Whole):
    """`Digits(x, b)` is the least k >= 0 with b**k > x."""

    nargs = 2
    is_nonnegative = True

    @classmethod
    def eval(cls, operand: Any, base: Any) -> Any:
        if operand.is_Integer and base.is_Integer:
            return sympy.Integer(terms.Digits.apply(int(operand), int(base)))
        return None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        operand, base = map(printer.doprint, self.args)
        return _raised(rf"\operatorname{{digits}}_{{{base}}}\left({operand}\right)", exp)


class Root(_Whole):
    """`Root(x, d)` is the greatest k >= 0 with k**d <= x, or 0 if there is none."""

    nargs = 2
    is_nonnegative = True

    @classmethod
    def eval(cls, operand: Any, degree: Any) -> Any:
        if operand.is_Integer and degree.is_Integer:
            return sympy.Integer(terms.Root.apply(int(operand), int(degree)))
        return None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        operand, degree = map(printer.doprint, self.args)
        radical = r"\sqrt" if degree == "2" else rf"\sqrt[{degree}]"
        return _raised(rf"\left\lfloor{radical}{{{operand}}}\right\rfloor", exp)


class BitAnd(_Whole):
    """`BitAnd(x, y)` is `x & y` on two's complement numbers of unlimited width."""

    nargs = 2

    @classmethod
    def eval(cls, left: Any, right: Any) -> Any:
        return sympy.Integer(int(left) & int(right)) if left.is_Integer and right.is_Integer else None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        left, right = (printer.parenthesize(arg, 50) for arg in self.args)
        return _raised(rf"\left({left} \mathbin{{\&}} {right}\right)", exp)


# sympy's printers go by the name of a class, so these three are printed and compiled as its own are.


class floor(_Whole):
    """It is `sympy.floor`, but waits for a number and never reasons about its argument."""

    nargs = 1

    @classmethod
    def eval(cls, operand: Any) -> Any:
        return sympy.floor(operand) if operand.is_Number else None


class ceiling(_Whole):
    """It is `sympy.ceiling`, but waits for a number and never reasons about its argument."""

    nargs = 1

    @classmethod
    def eval(cls, operand: Any) -> Any:
        return sympy.ceiling(operand) if operand.is_Number else None


class Mod(_Whole):
    """It is `sympy.Mod`, but waits for numbers and never reasons about its arguments."""

    nargs = 2

    @classmethod
    def eval(cls, dividend: Any, divisor: Any) -> Any:
        return dividend % divisor if dividend.is_Number and divisor.is_Number and divisor else None


class Choice(_Whole):
    """`Choice(test, a, b)` is a `Piecewise` that sympy does not try to move.

    It stands inside comparisons and sums, where sympy multiplies a real one out into all its cases.
    """

    nargs = 3

    @classmethod
    def eval(cls, test: Any, then: Any, otherwise: Any) -> Any:
        return then if test is sympy.true else otherwise if test is sympy.false else None

    def _eval_subs(self, old: Any, new: Any) -> Any:
        test, then, otherwise = self.args
        test = test.subs(old, new)
        if test is sympy.true or test is sympy.false:  # the other arm may index outside an array
            return (then if test else otherwise).subs(old, new)
        return Choice(test, then.subs(old, new), otherwise.subs(old, new))

    def _as_piecewise(self) -> Any:
        test, then, otherwise = self.args
        return sympy.Piecewise((then, test), (otherwise, True), evaluate=False)

    def _sympystr(self, printer: Any) -> str:
        return str(printer.doprint(self._as_piecewise()))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return _raised(printer.doprint(self._as_piecewise()), exp)


class Sum(sympy.Sum):  # type: ignore[misc]
    """A `Sum` that adds itself up as soon as it holds only numbers.

    Left to itself inside `floor` or `Max`, sympy estimates it in floating point, and gets an empty one wrong.
    """

    def __new__(cls, body: Any, *limits: Any) -> Any:
        index, first, last = limits[-1]
        if len(limits) > 1:  # sympy merges nested sums
            body = cls(body, *limits[:-1])
        if isinstance(last, int | sympy.Integer) and body.free_symbols <= {index}:
            return sympy.Add(*[body.subs(index, k) for k in range(first, last + 1)])
        return super().__new__(cls, body, limits[-1])

    def doit(self, **hints: Any) -> Any:
        return self


class _Float(sympy.Function):  # type: ignore[misc]
    """An operation on doubles. Only the integer made of it is computed, since sympy rounds otherwise."""

    is_commutative = True
    operation: floats.Op

    def _sympystr(self, printer: Any) -> str:
        operands = list(map(printer.doprint, self.args))
        is_infix = len(operands) == 2
        return f"({f' {self.operation} '.join(operands)})" if is_infix else f"{self.operation}({operands[0]})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        operands = list(map(printer.doprint, self.args))
        name = "" if len(operands) == 2 else rf"\operatorname{{{self.operation}}}"
        sign = r"\cdot" if self.operation is floats.Op.MULTIPLY else self.operation
        return _raised(rf"{name}\left({f' {sign} '.join(operands)}\right)", exp)

    def _eval_evalf(self, prec: int) -> None:
        return None


class _OfFloat(_Float):
    is_integer = True

    @classmethod
    def eval(cls, operand: Any) -> Any:
        real = _double(operand)
        return None if real is None else sympy.Integer(floats.MEANINGS[cls.operation](real))


def _double(expr: Any) -> float | None:
    if not isinstance(expr, _Float):
        return float(expr) if expr.is_Number else None
    if expr.operation is floats.Op.FLOAT:
        operands = [int(expr.args[0]) if expr.args[0].is_Integer else None]
    else:
        operands = list(map(_double, expr.args))  # type: ignore[arg-type]
    return None if None in operands else float(floats.MEANINGS[expr.operation](*operands))


FLOAT_OPERATIONS = {
    operation: type(
        f"Float{operation.name.title()}",
        (_OfFloat if operation in floats.INTEGER_VALUED else _Float,),
        {"operation": operation, "__module__": __name__},
    )
    for operation in floats.Op
}
globals().update({each.__name__: each for each in FLOAT_OPERATIONS.values()})  # where pickle looks for them


class Table(sympy.Atom):  # type: ignore[misc]
    """The items of an array. Put in for an `IndexedBase`, it gives each item whose index is a number."""

    def __new__(cls, items: Any) -> Any:
        table = super().__new__(cls)
        table.items = items
        return table

    def _hashable_content(self) -> tuple[int]:
        return (id(self.items),)

    @property
    def assumptions0(self) -> dict[str, bool]:
        return {"integer": True}

    def __iter__(self) -> Any:
        """sympy takes items only from what is iterable."""
        return iter(())

    def __getitem__(self, index: Any) -> Any:
        try:
            return sympy.Integer(int(item_of(self.items, int(index))))
        except (LookupError, InputError):  # it may be in an arm that is not taken
            return sympy.Dummy("missing", integer=True)


def _raised(latex: str, exponent: str | None) -> str:
    return latex if exponent is None else f"{{{latex}}}^{{{exponent}}}"
