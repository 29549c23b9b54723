"""Text to formulas: a parser for what counts print and for what users type. Nothing is ever executed."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable, Iterable
from typing import NoReturn, TypeAlias

from tripcount.arith.floats import INTEGER_VALUED, Op
from tripcount.errors import InputError, UnknownNameError
from tripcount.symbolic import formula as f
from tripcount.symbolic.formula import Formula, Function, Relation, Test
from tripcount.symbolic.text import KEYWORDS, PLAIN_NAME

Parsed: TypeAlias = Formula | Test

MOST_TOKENS = 100_000
MOST_DEPTH = 60
_MOST_DIGITS = 4000

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
_OPERAND = re.compile(
    rf"(?P<number>[0-9]\w*(?:\.[0-9]*)?)|(?P<name>{PLAIN_NAME.pattern})"
    rf'|(?P<value>[%@](?:[\w$.]+|"[^"]*"))|(?P<string>{_STRING})'
)
_OPERATOR = re.compile(r"\*\*|//|<<|>>|<=|>=|==|!=|&&|\|\||(?:and|or|not)\b|[-+*/%<>=&|~!,()\[\]]")
DECIMAL = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_SPACE = re.compile(r"\s*")
_ITEM = re.compile(r"(.+)\[([0-9]{1,18})\]")

_RELATIONS = {str(relation): relation for relation in Relation} | {"=": Relation.EQ}
_OPPOSITES = dict(zip(Relation, map(Relation, (">=", ">", "<=", "<", "!=", "==")), strict=True))
_FUNCTIONS = {str(function): function for function in Function} | {
    "max": Function.MAX,
    "min": Function.MIN,
    "ceil": Function.CEILING,
}
_ARITY = {Function.FLOOR: 1, Function.CEILING: 1, Function.MAX: None, Function.MIN: None}
_FORMS = ("Eq", "Ne", "abs", "Piecewise", "Sum", "Symbol", "IndexedBase", *INTEGER_VALUED)
_FLOAT_FUNCTIONS = (Op.ABS, Op.SQRT, Op.FLOOR, Op.CEIL, Op.SINGLE, Op.FLOAT)


def parse(text: str, arrays: Iterable[str] = ()) -> Parsed:
    """`a[0]` is a single name, unless `a` is among `arrays` or has a computed index somewhere."""
    parser = _Parser(text, set(arrays))
    known = len(parser.arrays)
    parsed = parser.whole()
    return parsed if len(parser.arrays) == known else _Parser(text, parser.arrays).whole()


def opposite(test: Test) -> Test:
    if isinstance(test, f.Compare):
        return f.Compare(_OPPOSITES[test.relation], test.left, test.right)
    return (f.AnyOf if isinstance(test, f.AllOf) else f.AllOf)(tuple(map(opposite, test.operands)))


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")


class _Parser:
    """Precedence is Python's, except that `&` and `|` bind more loosely than comparisons."""

    def __init__(self, text: str, arrays: set[str]) -> None:
        self.arrays = arrays
        self._text = text
        self._place = self._depth = self._size = 0
        self._advance(0)

    def whole(self) -> Parsed:
        parsed = self._disjunction()
        if self._place < len(self._text):
            self._fail(f"unexpected {self._text[self._place]!r}")
        return parsed

    def _fail(self, cause: str) -> NoReturn:
        raise InputError(f"cannot read {excerpt(self._text)}: {cause} at column {self._place + 1}")

    def _advance(self, end: int) -> None:
        space = _SPACE.match(self._text, end)
        self._place = space.end() if space else end
        self._grow(1)

    def _grow(self, tokens: int) -> None:
        self._size += tokens
        if self._size > MOST_TOKENS:
            self._fail(f"it passes the limit of {MOST_TOKENS} tokens")

    def _take(self, *operators: str) -> str | None:
        found = _OPERATOR.match(self._text, self._place)
        if found is None or found[0] not in operators:
            return None
        self._advance(found.end())
        return found[0]

    def _expect(self, operator: str) -> None:
        if not self._take(operator):
            self._fail(f"expected {operator!r}")

    def _deeper(self) -> None:
        self._depth += 1
        if self._depth > MOST_DEPTH:
            self._fail(f"it is nested more than {MOST_DEPTH} deep")

    def _nested(self, rule: Callable[[], Parsed]) -> Parsed:
        depth = self._depth
        self._deeper()
        parsed = rule()
        self._depth = depth
        return parsed

    def _number(self, parsed: Parsed) -> Formula:
        if isinstance(parsed, Test):
            self._fail("expected a number, not a condition,")
        return parsed

    def _test(self, parsed: Parsed) -> Test:
        if not isinstance(parsed, Test):
            self._fail("expected a condition, not a number,")
        return parsed

    # Operators, from the loosest to the tightest

    def _disjunction(self) -> Parsed:
        operands = [self._conjunction()]
        while self._take("or", "||", "|"):
            operands.append(self._conjunction())
        return operands[0] if len(operands) == 1 else f.AnyOf(tuple(map(self._test, operands)))

    def _conjunction(self) -> Parsed:
        operands, words = [self._comparison()], set()
        while word := self._take("and", "&&", "&"):
            operands.append(self._comparison())
            words.add(word)
        if len(operands) == 2 and words == {"&"} and not isinstance(operands[0], Test):
            if isinstance(operands[1], Test):
                self._fail("a bitwise & needs parentheses, as in (n & 3) == 0,")
            return f.Call(Function.BIT_AND, tuple(map(self._number, operands)))
        return operands[0] if len(operands) == 1 else f.AllOf(tuple(map(self._test, operands)))

    def _comparison(self) -> Parsed:
        if self._take("not"):
            return opposite(self._test(self._nested(self._comparison)))
        left, tests, repeated = self._sum(), list[Test](), 0
        while symbol := self._take(*_RELATIONS):
            self._grow(repeated)  # the middle of a chain is used twice
            start = self._size
            right = self._sum()
            tests.append(f.Compare(_RELATIONS[symbol], self._number(left), self._number(right)))
            left, repeated = right, self._size - start
        return left if not tests else tests[0] if len(tests) == 1 else f.AllOf(tuple(tests))

    def _sum(self) -> Parsed:
        operands = [self._product()]
        while sign := self._take("+", "-"):
            operand = self._number(self._product())
            operands.append(operand if sign == "+" else f.negated(operand))
        left = operands[0] if len(operands) == 1 else f.Plus(tuple(map(self._number, operands)))
        if shift := self._take("<<", ">>"):
            scale = f.Raised(f.Number(2), self._number(self._nested(self._shift_amount)))
            return self._combine("*" if shift == "<<" else "//", self._number(left), scale)
        return left

    def _shift_amount(self) -> Parsed:
        operands = [self._number(self._product())]
        while sign := self._take("+", "-"):
            operands.append(f.scaled(1 if sign == "+" else -1, self._number(self._product())))
        return operands[0] if len(operands) == 1 else f.Plus(tuple(operands))

    def _product(self) -> Parsed:
        left, depth = self._signed(), self._depth
        while operator := self._take("*", "/", "//", "%"):
            if operator != "*":
                self._deeper()
            left = self._combine(operator, self._number(left), self._number(self._signed()))
        self._depth = depth
        return left

    @staticmethod
    def _combine(operator: str, left: Formula, right: Formula) -> Formula:
        if operator == "*":
            return f.scaled(1, left, right)
        if operator == "%":
            return f.Call(Function.MOD, (left, right))
        return f.Over(left, right) if operator == "/" else f.Call(Function.FLOOR, (f.Over(left, right),))

    def _signed(self) -> Parsed:
        if sign := self._take("-", "+", "~", "!"):
            operand = self._nested(self._signed)
            if sign in "~!":
                return opposite(self._test(operand))
            return f.negated(self._number(operand)) if sign == "-" else self._number(operand)
        base = self._operand()
        if self._take("**"):
            return f.Raised(self._number(base), self._number(self._nested(self._signed)))
        return base

    # Operands

    def _inner(self) -> Parsed:
        return self._nested(self._disjunction)

    def _operand(self) -> Parsed:
        if self._take("("):
            parsed = self._inner()
            self._expect(")")
            return parsed
        found = _OPERAND.match(self._text, self._place)
        if found is None or found[0] in KEYWORDS - {"True", "False"}:
            self._fail("expected a number or a name")
        word = found[0]
        if found["number"]:
            return self._literal(found)
        if found["string"]:
            return self._named(self._string())
        self._advance(found.end())
        if word in ("True", "False"):
            return f.AllOf(()) if word == "True" else f.AnyOf(())
        if found["name"] and self._take("("):
            return self._call(word)
        named = self._named(word)
        if isinstance(named, f.Name) and (item := _ITEM.fullmatch(word)) and item[1] in self.arrays:
            return f.Item(item[1], f.Number(int(item[2])))
        return named

    def _literal(self, found: re.Match[str]) -> Formula:
        word = found[0]
        try:
            value = int(word, 10 if word.isdigit() else 0) if len(word) <= _MOST_DIGITS else None
        except ValueError:
            self._fail(f"{excerpt(word)} is not a whole number")
        if value is None:
            self._fail(f"a number has more than {_MOST_DIGITS} digits")
        self._advance(found.end())
        return f.Number(value)

    def _string(self) -> str:
        found = re.compile(_STRING).match(self._text, self._place)
        try:
            with warnings.catch_warnings(action="ignore"):
                text = ast.literal_eval(found[0] if found else "")
        except (SyntaxError, ValueError):
            self._fail("expected a name in quotes")
        self._advance(self._place + len(found[0] if found else ""))
        return str(text)

    def _named(self, name: str) -> Formula:
        if not self._take("["):
            return f.Name(name)
        self.arrays.add(name)
        index = self._number(self._inner())
        self._expect("]")
        return f.Item(name, index)

    def _call(self, name: str) -> Parsed:
        if name in ("Symbol", "IndexedBase"):
            text = self._string()
            self._expect(")")
            return self._named(text)
        if name in ("Piecewise", "Sum"):
            parsed = self._cases() if name == "Piecewise" else self._series()
            self._expect(")")
            return parsed
        if name in INTEGER_VALUED:
            return self._float_call(Op(name))
        if name not in _FUNCTIONS and name not in _FORMS:
            raise UnknownNameError.among("function", name, [*_FUNCTIONS, *_FORMS])
        start, operands = self._size, [self._number(self._inner())]
        while self._take(","):
            operands.append(self._number(self._inner()))
        arity = 1 if name == "abs" else _ARITY.get(_FUNCTIONS.get(name, Function.MOD), 2)
        if arity not in (None, len(operands)):
            self._fail(f"{name} takes {arity} argument{'s' * (arity != 1)}")
        self._expect(")")
        if name == "abs":
            self._grow(self._size - start)
            return f.Call(Function.MAX, (operands[0], f.negated(operands[0])))
        if name in ("Eq", "Ne"):
            return f.Compare(Relation[name.upper()], *operands)
        return f.Call(_FUNCTIONS[name], tuple(operands))

    def _cases(self) -> Formula:
        arms: list[tuple[Formula, Test]] = []
        while not arms or self._take(","):
            self._expect("(")
            value = self._number(self._inner())
            self._expect(",")
            arms.append((value, self._test(self._inner())))
            self._expect(")")
        default, last = arms.pop()
        if last != f.AllOf(()):
            self._fail("the last test of a Piecewise must be True")
        return f.Cases(tuple(arms), default)

    def _series(self) -> Formula:
        body = self._number(self._inner())
        self._expect(",")
        self._expect("(")
        index = self._inner()
        self._expect(",")
        if not isinstance(index, f.Name) or self._inner() != f.Number(0):
            self._fail("the limits of a Sum must be (name, 0, last)")
        self._expect(",")
        last = self._number(self._inner())
        self._expect(")")
        return f.Series(body, index.text, last)

    # Floats, which stand only inside `Trunc` and `Sign`

    def _float_call(self, operation: Op) -> Formula:
        operand = self._number(self._inner() if operation is Op.FLOAT else self._nested(self._float_sum))
        self._expect(")")
        return f.Rounded(operation, (operand,))

    def _float_sum(self) -> Formula:
        return self._float_chain(("+", "-"), lambda: self._float_chain(("*", "/"), self._float_operand))

    def _float_chain(self, operators: tuple[str, str], operand: Callable[[], Formula]) -> Formula:
        left, depth = operand(), self._depth
        while operator := self._take(*operators):
            self._deeper()
            left = f.Rounded(Op(operator), (left, operand()))
        self._depth = depth
        return left

    def _float_operand(self) -> Formula:
        if self._take("-"):
            return f.Rounded(Op.NEGATE, (self._number(self._nested(self._float_operand)),))
        if self._take("("):
            inner = self._number(self._nested(self._float_sum))
            self._expect(")")
            return inner
        if decimal := DECIMAL.match(self._text, self._place):
            self._advance(decimal.end())
            return f.Decimal(float(decimal[0]))
        found = _OPERAND.match(self._text, self._place)
        if found and found[0] in _FLOAT_FUNCTIONS and self._text.startswith("(", found.end()):
            self._advance(found.end() + 1)
            return self._float_call(Op(found[0]))
        if not isinstance(named := self._operand(), f.Name):
            self._fail("expected a float")
        return f.FloatName(named.text)
