"""Programs as one Python function that means the same with Python's integers and under `numba.njit`.

Numba has only 64-bit integers, and would inline a helper at every use. So the wide program is a table,
run by a small machine whose numbers are lists of 24-bit limbs in two's complement.
"""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator
from enum import IntEnum

from tripcount.arith.floats import INTEGER_VALUED, Op
from tripcount.symbolic.emit import program as p
from tripcount.symbolic.emit.program import (
    LARGEST,
    Argument,
    Block,
    Code,
    Function,
    Operand,
    Operator,
    Program,
)

_LIMB = 24
_STEP = 4  # words in an instruction


class _Opcode(IntEnum):
    ADD = 0
    SUBTRACT = 1
    MULTIPLY = 2
    AND = 3
    JUMP_UNLESS_LESS = 4
    RETURN = 5
    READ = 6  # and upward: two for each argument, its value or length and its item; then the roundings


_NUMPY = "tripcount_numpy"
_FLOAT_OPERATIONS = {
    **{operation: f"{{0}} {operation} {{1}}" for operation in (Op.ADD, Op.SUBTRACT, Op.MULTIPLY)},
    Op.DIVIDE: "{0} / {1} if {1} != 0 else {0} * float({np}.copysign(1e999, {1}))",
    Op.NEGATE: "-{0}",
    Op.ABS: "abs({0})",
    Op.SQRT: "float({np}.sqrt({0})) if {0} >= 0 else {np}.nan",
    Op.FLOOR: "float({np}.floor({0}))",
    Op.CEIL: "float({np}.ceil({0}))",
    Op.SINGLE: "float({np}.float64({np}.float32({0})))",
    Op.FLOAT: "float({0})",
    Op.TRUNC: f"int(max({{0}}, -(2.0**63))) if {{0}} < 2.0**63 else {LARGEST}",
    Op.SIGN: "1 if {0} > 0 else -1 if {0} < 0 else 0",
}
_MACHINE = """\
# A step does not fit in 64 bits. Start again on a machine with {bits}-bit numbers, kept as 24-bit limbs.
# The table holds its instructions (operation, target, left, right) and then its constants.
_table = (
{table}
)
_m = [0] * {words}
for _i in range(len(_table) // 3):
    _m[_i] = _table[3 * _i] + 256 * _table[3 * _i + 1] + 65536 * _table[3 * _i + 2]
_next = 0
while True:
    _op, _t, _a, _b = _m[_next], _m[_next + 1], _m[_next + 2], _m[_next + 3]
    _next += 4
    _carry = 0
    if _op <= 1:  # add, subtract
        for _i in range({limbs}):
            _carry += _m[_a + _i] + (1 - 2 * _op) * _m[_b + _i]
            _m[_t + _i] = _carry & 0xFFFFFF
            _carry >>= 24
    elif _op == 2:  # multiply
        for _i in range({limbs}):
            for _j in range(_i + 1):
                _carry += _m[_a + _j] * _m[_b + _i - _j]
            _m[_t + _i] = _carry & 0xFFFFFF
            _carry >>= 24
    elif _op == 3:
        for _i in range({limbs}):
            _m[_t + _i] = _m[_a + _i] & _m[_b + _i]
    elif _op == 4:  # jump unless left < right
        for _i in range({limbs} - 1):
            _carry = (_carry + _m[_a + _i] - _m[_b + _i]) >> 24
        if _carry + (_m[_a + {limbs} - 1] ^ 0x800000) >= _m[_b + {limbs} - 1] ^ 0x800000:
            _next = _t
    else:  # return, or read an input
        _x = _m[_a] + (_m[_a + 1] << 24) + (((_m[_a + 2] ^ 0x800000) - 0x800000) << 48)
        if _op == 5:
            return _x
{reads}
        for _i in range({limbs}):
            _m[_t + _i] = _x & 0xFFFFFF
            _x >>= 24"""


def write(function: Function) -> str:
    body = list(_block(function.narrow.body))
    if function.wide:
        body = ["_fits = True", "while True:", *_indented(body), *_Machine(function, function.wide).lines()]
    remarks = [f"# {remark}" for remark in function.remarks]
    header = f"def {function.name}({', '.join(argument.identifier for argument in function.arguments)}):"
    imports = [f"import numpy as {_NUMPY}", "", ""] if any(_NUMPY in line for line in body) else []
    return "\n".join([*imports, header, *_indented(remarks + body), ""])


def _indented(lines: list[str] | Iterator[str]) -> list[str]:
    return ["    " + line for line in lines]


def _operand(operand: Operand) -> str:
    return f"{operand:d}" if isinstance(operand, int) else f"_r{operand.number}"


def _input(argument: Argument, index: str | None) -> str:
    """int() frees a NumPy number from its width in Python, and adding 0 widens it under Numba."""
    if index is not None:
        return f"int({argument.identifier}[{index}]) + 0"
    return f"len({argument.identifier})" if argument.is_array else f"int({argument.identifier}) + 0"


def _rounding(source: p.Real, integer: Callable[[Operand], str], target: str) -> list[str]:
    """Return lines that leave the integer `source` in `target`. `integer` writes an integer operand."""
    lines: list[str] = []

    def leaf(value: Argument | float | Operand) -> str:
        if isinstance(value, float):
            return f"({value!r})".replace("inf", "1e999").replace("nan", f"{_NUMPY}.nan")
        return (
            f"float({_NUMPY}.float64({value.identifier}))" if isinstance(value, Argument) else integer(value)
        )

    def step(operation: Op, *operands: str) -> str:
        name = target if operation in INTEGER_VALUED else f"_f{len(lines)}"
        lines.append(f"{name} = {_FLOAT_OPERATIONS[operation].format(*operands, np=_NUMPY)}")
        return name

    p.spell(source, leaf, step)
    return lines


def _overflows(step: p.Compute) -> str:
    a, b = _operand(step.left), _operand(step.right)
    if step.operator is Operator.MULTIPLY:
        return f"abs({a}) > {LARGEST} // max(abs({b}), 1)"
    same_way = "==" if step.operator is Operator.ADD else "!="
    return f"({a} < 0) {same_way} ({b} < 0) and abs({a}) > {LARGEST} - abs({b})"


def _block(block: Block) -> Iterator[str]:
    leave = ["_fits = False", "break"]
    for statement in block:
        match statement:
            case p.Compute(target, operator, left, right, is_checked):
                if is_checked:
                    yield from [f"if {_overflows(statement)}:", *_indented(leave)]
                a, b = _operand(left), _operand(right)
                is_call = operator in (Operator.MAX, Operator.MIN)
                yield f"{_operand(target)} = " + (
                    f"{operator}({a}, {b})" if is_call else f"{a} {operator} {b}"
                )
            case p.Copy(target, source):
                yield f"{_operand(target)} = {_operand(source)}"
            case p.Read(target, argument, index):
                yield f"{_operand(target)} = {_input(argument, None if index is None else _operand(index))}"
            case p.Round(target, source):
                yield from _rounding(source, _operand, _operand(target))
            case p.If(left, right, then, otherwise) if then or otherwise:
                yield f"if {_operand(left)} {'<' if then else '>='} {_operand(right)}:"
                yield from _indented(_block(then or otherwise)) or ["    pass"]
                if then and otherwise:
                    yield from ["else:", *(_indented(_block(otherwise)) or ["    pass"])]
            case p.While(left, right, body):
                yield from [f"while {_operand(left)} < {_operand(right)}:", *_indented(_block(body))]
                if p.may_widen(body):
                    yield from ["if not _fits:", "    break"]
            case p.Return(value):
                yield f"return {_operand(value)}"
            case p.Widen():
                yield from leave


class _Machine:
    """Memory holds the instructions, the constants and the registers, in that order."""

    def __init__(self, function: Function, program: Program) -> None:
        self._arguments = function.arguments
        self._program = program
        self._limbs = -(-program.bits // _LIMB)
        self._steps: list[tuple[int, p.Register | int, Operand, Operand]] = []  # a jump's target is a step
        self._roundings: list[p.Real] = []
        self._assemble(program.body)
        steps = self._steps
        self._constants = list(dict.fromkeys(x for step in steps for x in step[2:] if isinstance(x, int)))

    def _jump(self, left: Operand = 0, right: Operand = 0, target: int = 0) -> int:
        self._steps.append((_Opcode.JUMP_UNLESS_LESS, target, left, right))
        return len(self._steps) - 1

    def _land(self, jump: int) -> None:
        opcode, _, left, right = self._steps[jump]
        self._steps[jump] = opcode, len(self._steps), left, right

    def _assemble(self, block: Block) -> None:
        for statement in block:
            match statement:
                case p.Compute(target, operator, left, right):
                    self._steps.append((_Opcode[operator.name], target, left, right))
                case p.Copy(target, source):
                    self._steps.append((_Opcode.ADD, target, source, 0))
                case p.Read(target, argument, index):
                    opcode = _Opcode.READ + 2 * self._arguments.index(argument) + (index is not None)
                    self._steps.append((opcode, target, index or 0, 0))
                case p.Round(target, real):
                    opcode = _Opcode.READ + 2 * len(self._arguments) + len(self._roundings)
                    self._roundings.append(real)
                    self._steps.append((opcode, target, 0, 0))
                case p.If(left, right, then, otherwise):
                    skip = self._jump(left, right)
                    self._assemble(then)
                    if otherwise:
                        end = self._jump()
                        self._land(skip)
                        self._assemble(otherwise)
                        skip = end
                    self._land(skip)
                case p.While(left, right, body):
                    header = self._jump(left, right)
                    self._assemble(body)
                    self._jump(target=header)
                    self._land(header)
                case p.Return(value):
                    self._steps.append((_Opcode.RETURN, 0, value, 0))

    def _address(self, operand: Operand) -> int:
        constants = self._constants
        slot = constants.index(operand) if isinstance(operand, int) else len(constants) + operand.number
        return _STEP * len(self._steps) + slot * self._limbs

    def _integer(self, operand: Operand) -> str:
        if isinstance(operand, int):
            return f"{operand:d}"
        low, middle, high = (f"_m[{self._address(operand) + limb}]" for limb in range(3))
        return f"{low} + ({middle} << 24) + ((({high} ^ 0x800000) - 0x800000) << 48)"

    def _table(self) -> list[int]:
        address, constants = self._address, self._constants
        words = []
        for opcode, target, left, right in self._steps:
            words += [opcode, _STEP * target if isinstance(target, int) else address(target)]
            words += [address(left), address(right)]
        return words + [c >> _LIMB * k & (1 << _LIMB) - 1 for c in constants for k in range(self._limbs)]

    def _reads(self) -> Iterator[str]:
        for opcode in sorted({step[0] for step in self._steps if step[0] >= _Opcode.READ}):
            place, is_item = divmod(opcode - _Opcode.READ, 2)
            yield f"if _op == {opcode}:"
            if place < len(self._arguments):
                yield f"    _x = {_input(self._arguments[place], '_x' if is_item else None)}"
            else:
                real = self._roundings[opcode - _Opcode.READ - 2 * len(self._arguments)]
                yield from _indented(_rounding(real, self._integer, "_x"))
        yield f"if not {-LARGEST - 1} <= _x <= {LARGEST}:"
        yield f"    return {Code.CONDITION_FALSE:d}"

    def lines(self) -> list[str]:
        words = self._table()
        escaped = "".join(f"\\x{byte:02x}" for word in words for byte in word.to_bytes(3, "little"))
        return _MACHINE.format(
            bits=self._limbs * _LIMB,
            limbs=self._limbs,
            words=len(words) + self._program.registers * self._limbs,
            table="\n".join(f'    b"{escaped[k : k + 96]}"' for k in range(0, len(escaped), 96)),
            reads=textwrap.indent("\n".join(self._reads()), " " * 8),
        ).splitlines()
