"""Terms compiled to Python functions, for evaluation in microseconds.

The generated source holds only numbers and numbered variables. Names reach it as data.
"""

from __future__ import annotations

import numbers
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from tripcount.arith import floats
from tripcount.arith import terms as t
from tripcount.arith.rewrite import atoms, float_variables
from tripcount.arith.terms import Atom, Cond, Limit, Node, Term, Var
from tripcount.errors import InputError
from tripcount.ir.julia import without_type
from tripcount.symbolic.items import item_of

_LARGEST_POWER_BITS = 1 << 22
_ITEM_NAME = re.compile(r"(.+)\[([0-9]{1,18})\]", re.DOTALL)


class MissingValueError(InputError):
    """A symbol has no binding."""


class _OutOfScope(Exception):
    """An input has a value that it cannot have in any run that the count speaks of."""


class Evaluator:
    """`term` where `condition` holds and None elsewhere, as a function of values given by name."""

    def __init__(self, term: Term, condition: Cond, names: Mapping[Var, str]) -> None:
        variables = sorted(term.variables | condition.variables, key=names.__getitem__)
        self._arrays = array_names(term, condition)
        self._names = [names[variable] for variable in variables] + self._arrays
        self._keys: Sequence[object] = self._names
        self._function = _Compiler(variables, self._names).compile(term, condition)

    def __call__(self, bindings: Mapping[Any, Any]) -> int | None:
        try:
            values = [bindings[key] for key in self._keys]
        except KeyError:
            values = self._search(bindings)
        try:
            return self._function(*values)
        except _OutOfScope:
            return None

    def _search(self, bindings: Mapping[Any, Any]) -> list[Any]:
        """Match keys by name, and remember them, because the next call usually has the same ones."""
        keys = {key if isinstance(key, str) else str(getattr(key, "name", key)): key for key in bindings}
        keys = {without_type(name): key for name, key in keys.items() if "::" in name} | keys
        if all(name in keys for name in self._names):
            self._keys = [keys[name] for name in self._names]
            return [bindings[keys[name]] for name in self._names]
        values = {name: bindings[key] for name, key in keys.items()}
        for name, key in keys.items():  # an array may be given item by item
            if (item := _ITEM_NAME.fullmatch(name)) and item[1] in self._arrays and item[1] not in keys:
                values.setdefault(item[1], {})[int(item[2])] = bindings[key]
        if missing := [name for name in dict.fromkeys(self._names) if name not in values]:
            raise MissingValueError(f"no value is given for {', '.join(map(repr, missing))}")
        return [values[name] for name in self._names]


def array_names(*nodes: Node) -> list[str]:
    return sorted({atom.array for node in nodes for atom in atoms(node) if isinstance(atom, t.Element)})


def is_costly(node: Node) -> bool:
    """Whether computing `node` can fail or take long, so that it must wait until it is needed."""
    return any(isinstance(atom, t.Element | t.Sum | t.Power) for atom in atoms(node))


def _whole(value: Any, name: str, low: Limit, high: Limit) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        if type(value).__name__ != "bool":  # numpy's
            raise InputError(f"{name} must be an integer, not {value!r}") from None
        number = int(value)
    if low <= number <= high:
        return number
    if isinstance(high, int) and low == -high - 1 and (high + 1).bit_count() == 1:
        bits = high.bit_length() + 1
        raise InputError(f"{name} is a signed {bits}-bit integer, so it cannot be {number}")
    raise _OutOfScope


def _real(value: Any, name: str) -> int:
    if not isinstance(value, numbers.Real) and not getattr(value, "is_Number", False):  # sympy's
        raise InputError(f"{name} must be a number, not {value!r}")
    is_whole = isinstance(value, int)
    return floats.compute(floats.Op.FLOAT, value) if is_whole else floats.to_bits(float(value))


def _item(items: Any, index: int, name: str, low: Limit, high: Limit) -> int:
    try:
        value = item_of(items, index)
    except InputError:
        raise
    except KeyError:
        raise InputError(f"no value is given for '{name}[{index}]'") from None
    except (IndexError, ValueError, OverflowError, TypeError):
        if not hasattr(items, "__len__"):
            raise InputError(f"{name} must be an array of integers, not {items!r}") from None
        raise InputError(f"the count reads {name}[{index}], but {name} has {len(items)} items") from None
    try:
        if low <= (number := operator.index(value)) <= high:
            return number
    except TypeError:
        pass
    return _whole(value, f"{name}[{index}]", low, high)


def _power(exponent: int, base: int) -> int:
    if exponent * base.bit_length() > _LARGEST_POWER_BITS:
        raise InputError(f"the count needs {base}**{exponent}, which is too large to compute")
    return t.Power.apply(exponent, base)


class _Compiler:
    """Writes one assignment for each atom. Those that must wait are guarded by flags, so nothing nests."""

    def __init__(self, variables: Sequence[Var], names: Sequence[str]) -> None:
        self._variables = variables
        self._names = names
        self._lines: list[str] = []
        self._indent = " "
        self._guard: str | None = None
        self._known: dict[Atom, str] = {var: f"x{place}" for place, var in enumerate(variables)}
        self._data: dict[str, object] = {
            "whole": _whole,
            "real": _real,
            "item": _item,
            "FloatOp": floats.compute,
            "Power": _power,
            "Digits": t.Digits.apply,
            "Root": t.Root.apply,
        }

    def compile(self, term: Term, condition: Cond) -> Callable[..., int | None]:
        reals = float_variables(term, condition)
        for place, variable in enumerate(self._variables):
            if variable in reals:
                self._line(f"x{place} = real(x{place}, {self._datum(self._names[place])})")
                continue
            x, low, high = f"x{place}", self._datum(variable.low), self._datum(variable.high)
            checked = f"whole({x}, {self._datum(self._names[place])}, {low}, {high})"
            self._line(f"if type({x}) is not int or not {low} <= {x} <= {high}: {x} = {checked}")
        self._line(f"if not {self._test(condition)}: return None")
        self._line(f"return {self._value(term)}")
        header = f"def count({', '.join(f'x{place}' for place in range(len(self._names)))}):"
        exec("\n".join([header, *self._lines]), self._data)
        return self._data["count"]  # type: ignore[return-value]

    def _datum(self, value: object) -> str:
        name = f"d{len(self._data)}"
        self._data[name] = value
        return name

    def _line(self, text: str) -> None:
        self._lines.append(self._indent + text)

    def _assign(self, text: str) -> str:
        name = f"t{len(self._lines)}"
        self._line(f"{name} = {text}" if self._guard is None else f"{name} = {self._guard} and ({text})")
        return name

    @contextmanager
    def _only_if(self, flag: str | None) -> Iterator[None]:
        outer = self._guard, self._known
        self._guard, self._known = flag and self._assign(flag), dict(self._known)
        yield
        self._guard, self._known = outer

    def _value(self, term: Term) -> str:
        pieces = [
            self._atom(a) if factor == 1 else f"{factor:#x}*{self._atom(a)}" for a, factor in term.parts
        ]
        if term.constant or not pieces:
            pieces.append(f"{term.constant:#x}")
        return f"({' + '.join(pieces)})" if len(pieces) < 50 else f"sum(({', '.join(pieces)}))"

    def _test(self, condition: Cond) -> str:
        if isinstance(condition, t.Comparison):
            return f"({self._value(condition.term)} {condition.symbol} 0)"
        assert isinstance(condition, t.Junction)
        is_and = isinstance(condition, t.And)
        word = " and " if is_and else " or "
        cheap = [self._test(operand) for operand in condition.operands if not is_costly(operand)]
        result = self._assign(word.join(cheap)) if cheap else str(is_and)
        for operand in filter(is_costly, condition.operands):
            with self._only_if(result if is_and else f"not {result}"):
                test = self._test(operand)
            result = self._assign(result + word + test)
        return result

    def _atom(self, atom: Atom) -> str:
        if atom not in self._known:
            self._known[atom] = self._assign(self._operation(atom))
        return self._known[atom]

    def _operation(self, atom: Atom) -> str:
        value = self._value
        match atom:
            case t.Product(operands):
                return "*".join(map(self._atom, operands))
            case t.Division(dividend, divisor):
                return (
                    f"{value(dividend)} {'//' if isinstance(atom, t.Floor) else '%'} ({value(divisor)} or 1)"
                )
            case t.Extreme(operands):
                return f"{'max' if atom.sign > 0 else 'min'}({', '.join(map(value, operands))})"
            case t.Select(condition, then, otherwise):
                test = self._assign(self._test(condition))
                return f"{self._arm(then, test)} if {test} else {self._arm(otherwise, f'not {test}')}"
            case t.Unary(operand, base):
                return f"{type(atom).__name__}({value(operand)}, {base:#x})"
            case t.BitAnd(left, right):
                return f"{value(left)} & {value(right)}"
            case t.Element(array, index, low, high):
                place = self._names.index(array, len(self._variables))
                return f"item(x{place}, {value(index)}, {', '.join(map(self._datum, (array, low, high)))})"
            case t.FloatOp(name, reals):
                return f"FloatOp({self._datum(name)}, {', '.join(map(value, reals))})"
            case t.Sum():
                return self._sum(atom)
        raise TypeError(atom)

    def _arm(self, term: Term, flag: str) -> str:
        if not is_costly(term):
            return self._value(term)
        with self._only_if(flag):
            return self._value(term)

    def _sum(self, atom: t.Sum) -> str:
        count, number = self._value(atom.count), len(self._lines)
        self._line(f"def body{number}(k{number}):")
        self._indent += " "
        with self._only_if(None):
            self._known = {a: name for a, name in self._known.items() if atom.index not in a.variables}
            self._known[atom.index] = f"k{number}"
            self._line(f"return {self._value(atom.body)}")
        self._indent = self._indent[:-1]
        return f"sum(map(body{number}, range({count})))"
