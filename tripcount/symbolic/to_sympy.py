"""Formulas as sympy expressions. Importing this module imports sympy.

Nothing is simplified here: sympy's `Max` and `Min` are a hundred times slower when they try.

sympy 1.14 decides whether a quotient is an integer by parity alone (`Mul._eval_is_integer`). For an even `x`,
such as `Max(2*a, 2*b)`, it says that x/6 is an integer and that x/3 is not. `floor`, `ceiling`, `Mod` and the
comparisons believe it, after every substitution. So they get only quotients that cannot come to that, and
the others go to the functions of the same names in `functions`.
"""

from __future__ import annotations

from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter

from tripcount.symbolic import formula as f
from tripcount.symbolic import functions
from tripcount.symbolic.formula import Formula, Function, Test
from tripcount.symbolic.text import power_of_two

_FUNCTIONS = {
    Function.MAX: sympy.Max,
    Function.MIN: sympy.Min,
    Function.DIGITS: functions.Digits,
    Function.ROOT: functions.Root,
    Function.BIT_AND: functions.BitAnd,
}
_ROUNDINGS = {
    Function.FLOOR: (sympy.floor, functions.floor),
    Function.CEILING: (sympy.ceiling, functions.ceiling),
}
_LATEX_ESCAPES = {ord(c): "\\" + c for c in "#$%&_{}"} | {
    ord(c): rf"\unicode{{x{ord(c):x}}}" for c in "\\^~<>\n\r"
}


def symbol(name: str, is_float: bool = False) -> Any:
    """Return the symbol that stands for the integer, or the float, called `name`."""
    return sympy.Symbol(name, real=True) if is_float else sympy.Symbol(name, integer=True)


def array(name: str) -> Any:
    """The `IndexedBase` that stands for the array of integers called `name`."""
    return sympy.IndexedBase(symbol(name), integer=True)


def expression(formula: Formula, *, inside: bool = False) -> Any:
    """`inside` says that the formula is part of a comparison or a sum."""

    def convert(inner: Formula) -> Any:
        return expression(inner, inside=inside)

    match formula:
        case f.Number(value):
            return sympy.Integer(value)
        case f.Name(text):
            return symbol(text)
        case f.FloatName(text):
            return symbol(text, is_float=True)
        case f.Decimal(real):
            return sympy.Float(real)
        case f.Rounded(operation, operands):
            return functions.FLOAT_OPERATIONS[operation](
                *[expression(each, inside=True) for each in operands]
            )
        case f.Item(name, index):
            return array(name)[convert(index)]
        case f.Plus(operands):
            return sympy.Add(*map(convert, operands))
        case f.Times(coefficient, factors):
            return sympy.Mul(coefficient, *map(convert, factors))
        case f.Over(numerator, denominator):
            return convert(numerator) / expression(denominator, inside=True)
        case f.Raised(base, exponent):
            return expression(base, inside=True) ** convert(exponent)
        case f.Call(Function.MOD, (dividend, divisor)):
            return _remainder(convert(dividend), expression(divisor, inside=True))
        case f.Call(function, (operand,)) if function in _ROUNDINGS:
            quotient, (usual, patient) = convert(operand), _ROUNDINGS[function]
            return (
                patient(quotient) if _may_mislead(quotient) else usual(quotient, evaluate=quotient.is_Number)
            )
        case f.Call(function, operands):
            arguments = [convert(operand) for operand in operands]
            return _FUNCTIONS[function](*arguments, evaluate=all(a.is_Number for a in arguments))
        case f.Cases(arms, default) if inside:
            result = convert(default)
            for value_, test in reversed(arms):
                result = functions.Choice(boolean(test), convert(value_), result)
            return result
        case f.Cases(arms, default):
            pairs = [(convert(value), boolean(test)) for value, test in arms]
            return sympy.Piecewise(*pairs, (convert(default), True), evaluate=False)
        case f.Series(body, index_name, last):
            limits = (symbol(index_name), 0, expression(last, inside=True))
            return functions.Sum(expression(body, inside=True), limits)
    raise TypeError(formula)


def boolean(test: Test) -> Any:
    if isinstance(test, f.Compare):
        sides = [expression(side, inside=True) for side in (test.left, test.right)]
        left, right = (functions.floor(side) if _has_misleading_part(side) else side for side in sides)
        return sympy.Rel(left, right, str(test.relation), evaluate=left.is_Number and right.is_Number)
    return (sympy.And if isinstance(test, f.AllOf) else sympy.Or)(*map(boolean, test.operands))


def _remainder(dividend: Any, divisor: Any) -> Any:
    """`Mod`, where sympy can be trusted with it.

    It turns Mod(2*Mod(n, 256), 256) into 2*Mod(n, 256), and Mod(-n, 2*n) into -n.
    """
    is_plain = dividend.is_integer and not any(each.has(sympy.Mod) for each in (dividend, divisor))
    if (
        is_plain
        and dividend.free_symbols.isdisjoint(divisor.free_symbols)
        and not _may_mislead(dividend / divisor)
    ):
        return sympy.Mod(dividend, divisor, evaluate=dividend.is_Number and divisor.is_Number)
    return functions.Mod(dividend, divisor)


def _may_mislead(quotient: Any) -> bool:
    """Say whether sympy may come to a wrong view of which terms of a sum are integers.

    It is right about a division by a power of two, and has no view where it cannot see a numerator's parity.
    """
    for term in sympy.Add.make_args(quotient):
        numerator, denominator = sympy.fraction(term)
        is_binary = denominator.is_Integer and int(denominator).bit_count() == 1
        parts = [part.as_coeff_Mul()[1] for part in sympy.Add.make_args(numerator.as_coeff_Mul()[1])]
        if not is_binary and not all(map(_hides_parity, parts)):
            return True
        if any(map(_has_misleading_part, numerator.args)) or _has_misleading_part(denominator):
            return True
    return False


def _has_misleading_part(expr: Any) -> bool:
    """Look for such a quotient in an integer. Roundings are not entered, since they have been seen to."""
    if expr.is_Add or expr.is_Mul:
        return _may_mislead(expr)
    is_transparent = isinstance(expr, sympy.Max | sympy.Min | sympy.Pow | sympy.Sum)
    return is_transparent and any(map(_has_misleading_part, expr.args))


def _hides_parity(expr: Any) -> bool:
    """Say whether the parity is unknown until it is a number, whichever symbols are given values first."""
    if isinstance(expr, sympy.Max | sympy.Min):
        terms = [term.as_coeff_Mul() for operand in expr.args for term in sympy.Add.make_args(operand)]
        return all(rest.is_Number or (factor.is_odd and _hides_parity(rest)) for factor, rest in terms)
    return bool(expr.is_Atom)


class _Latex(LatexPrinter):  # type: ignore[misc]
    """Shows names as they are spelled, and never as markup."""

    def _print_Symbol(self, expr: Any, style: str = "plain") -> str:
        name: str = expr.name
        if len(name) == 1 and name.isalpha():
            return name
        return rf"\mathtt{{{name.translate(_LATEX_ESCAPES)}}}"

    def _print_Indexed(self, expr: Any) -> str:
        return rf"{self._print(expr.base.label)}\left[{self._print(expr.indices[0])}\right]"

    def _print_Integer(self, expr: Any) -> str:
        near = power_of_two(abs(int(expr)))
        return f"{'-' * (expr.p < 0)}2^{{{near[0]}}}" if near and not near[1] else str(expr.p)


def latex(expr: Any) -> str:
    return str(_Latex({"mul_symbol": r"\,"}).doprint(expr))
