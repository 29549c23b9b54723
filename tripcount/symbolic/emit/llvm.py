"""Programs as LLVM IR. It calls nothing but intrinsics, so any JIT can run it."""

from __future__ import annotations

import itertools

from tripcount.arith.floats import Op, to_bits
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
from tripcount.symbolic.emit.signature import length_name

_OPCODES = {Operator.ADD: "add", Operator.SUBTRACT: "sub", Operator.MULTIPLY: "mul", Operator.AND: "and"}
_FLOAT_OPCODES = {
    Op.ADD: "fadd",
    Op.SUBTRACT: "fsub",
    Op.MULTIPLY: "fmul",
    Op.DIVIDE: "fdiv",
    Op.NEGATE: "fneg",
}
_INTRINSICS = {Op.ABS: "fabs", Op.SQRT: "sqrt", Op.FLOOR: "floor", Op.CEIL: "ceil"}


def write(function: Function) -> str:
    declared = ", ".join(map(_declaration, function.arguments))
    lines = [f"; {remark}" for remark in function.remarks]
    lines += [f"define i64 @{function.name}({declared}) {{", "_entry:"]
    writers = [_Writer(function.narrow, "_narrow")]
    if function.wide:
        writers.append(_Writer(function.wide, "_wide"))
    for writer in writers:
        lines += writer.slots()
    lines.append("  br label %_narrow")
    for writer in writers:
        lines += writer.body()
    called = sorted({name for writer in writers for name in writer.called})
    return "\n".join([*lines, "}", *[f"declare double @{name}(double)" for name in called], ""])


def _declaration(argument: Argument) -> str:
    if argument.is_array:
        return f"ptr %{argument.identifier}, i64 %{length_name(argument)}"
    return f"{'double' if argument.is_float else f'i{argument.bits}'} %{argument.identifier}"


class _Writer:
    """Registers live in stack slots, which any optimisation level promotes."""

    def __init__(self, program: Program, prefix: str) -> None:
        self._program = program
        self._prefix = prefix
        self._bits = -(-program.bits // 64) * 64
        self._type = f"i{self._bits}"
        self._lines: list[str] = []
        self._numbers = itertools.count()
        self.called: set[str] = set()

    def slots(self) -> list[str]:
        return [f"  %{self._prefix}.r{k} = alloca {self._type}" for k in range(self._program.registers)]

    def body(self) -> list[str]:
        self._lines = [f"{self._prefix}:"]
        self._block(self._program.body)
        return [*self._lines, "  unreachable"]

    def _name(self) -> str:
        return f"{self._prefix}.{next(self._numbers)}"

    def _define(self, instruction: str) -> str:
        name = "%" + self._name()
        self._lines.append(f"  {name} = {instruction}")
        return name

    def _end(self, terminator: str, label: str | None = None) -> None:
        self._lines += [f"  {terminator}", f"{label or self._name()}:"]

    def _leave_if(self, test: str, terminator: str) -> None:
        leave, stay = self._name(), self._name()
        self._end(f"br i1 {test}, label %{leave}, label %{stay}", leave)
        self._end(terminator, stay)

    def _load(self, operand: Operand) -> str:
        if isinstance(operand, int):
            return f"{operand:d}"
        return self._define(f"load {self._type}, ptr %{self._prefix}.r{operand.number}")

    def _store(self, target: p.Register, value: str) -> None:
        self._lines.append(f"  store {self._type} {value}, ptr %{self._prefix}.r{target.number}")

    def _resize(self, value: str, bits: int, new_bits: int, extend: str = "sext") -> str:
        if bits == new_bits:
            return value
        return self._define(f"{extend if bits < new_bits else 'trunc'} i{bits} {value} to i{new_bits}")

    def _branch(self, left: Operand, right: Operand) -> str:
        """Start the block for left < right, and return the label of the other."""
        test = self._define(f"icmp slt {self._type} {self._load(left)}, {self._load(right)}")
        yes, no = self._name(), self._name()
        self._end(f"br i1 {test}, label %{yes}, label %{no}", yes)
        return no

    def _block(self, block: Block) -> None:
        for statement in block:
            match statement:
                case p.Compute(target):
                    self._store(target, self._compute(statement))
                case p.Copy(target, source):
                    self._store(target, self._load(source))
                case p.Read(target, argument, index):
                    self._store(target, self._read(argument, index))
                case p.Round(target, source):
                    self._store(
                        target, self._resize(p.spell(source, self._leaf, self._float), 64, self._bits)
                    )
                case p.If(left, right, then, otherwise):
                    no = self._branch(left, right)
                    join = self._name() if otherwise else no
                    self._block(then)
                    self._end(f"br label %{join}", no)
                    if otherwise:
                        self._block(otherwise)
                        self._end(f"br label %{join}", join)
                case p.While(left, right, body):
                    header = self._name()
                    self._end(f"br label %{header}", header)
                    done = self._branch(left, right)
                    self._block(body)
                    self._end(f"br label %{header}", done)
                case p.Return(value):
                    self._end(f"ret i64 {self._resize(self._load(value), self._bits, 64)}")
                case p.Widen():
                    self._end("br label %_wide")

    def _leaf(self, leaf: Argument | float | Operand) -> str:
        if isinstance(leaf, float):
            return f"0x{to_bits(leaf) % (1 << 64):016X}"
        return (
            f"%{leaf.identifier}"
            if isinstance(leaf, Argument)
            else self._resize(self._load(leaf), self._bits, 64)
        )

    def _float(self, operation: Op, *operands: str) -> str:
        define, a = self._define, operands[0]
        if operation in _FLOAT_OPCODES:
            return define(f"{_FLOAT_OPCODES[operation]} double {', '.join(operands)}")
        if operation in _INTRINSICS:
            self.called.add(name := f"llvm.{_INTRINSICS[operation]}.f64")
            return define(f"call double @{name}(double {a})")
        if operation is Op.SINGLE:
            return define(f"fpext float {define(f'fptrunc double {a} to float')} to double")
        if operation is Op.FLOAT:
            return define(f"sitofp i64 {a} to double")
        is_sign = operation is Op.SIGN
        result = "0" if is_sign else define(f"fptosi double {a} to i64")
        ends = (
            [("ogt", 0.0, 1), ("olt", 0.0, -1)]
            if is_sign
            else [("uge", 2.0**63, LARGEST), ("ole", -(2.0**63), ~LARGEST)]
        )
        for predicate, limit, value in ends:
            is_beyond = define(f"fcmp {predicate} double {a}, {self._leaf(limit)}")
            result = define(f"select i1 {is_beyond}, i64 {value}, i64 {result}")
        return result

    def _read(self, argument: Argument, index: Operand | None) -> str:
        value, bits = "%" + argument.identifier, argument.bits
        if argument.is_array and index is None:
            return self._resize("%" + length_name(argument), 64, self._bits)
        if index is not None:
            place = self._resize(self._load(index), self._bits, 64)
            if argument.is_by_address:  # the pointer is null, so it lends the address no provenance
                address = self._define(f"add i64 {self._define(f'ptrtoint ptr {value} to i64')}, {place}")
                address = self._define(f"inttoptr i64 {address} to ptr")
            else:
                address = self._define(f"getelementptr i{bits}, ptr {value}, i64 {place}")
            value = self._define(f"load i{bits}, ptr {address}")
        if bits > 64:
            low = self._resize(value, bits, 64)
            is_cut = self._define(f"icmp ne i{bits} {value}, {self._resize(low, 64, bits)}")
            self._leave_if(is_cut, f"ret i64 {Code.OVERFLOW:d}")
            value, bits = low, 64
        return self._resize(value, bits, self._bits, "sext" if argument.is_signed else "zext")

    def _compute(self, step: p.Compute) -> str:
        a, b, define = self._load(step.left), self._load(step.right), self._define
        if step.is_checked:
            exact = define(
                f"{_OPCODES[step.operator]} i128 {self._resize(a, 64, 128)}, {self._resize(b, 64, 128)}"
            )
            shifted = define(f"add i128 {exact}, {LARGEST}")
            self._leave_if(define(f"icmp ugt i128 {shifted}, {2 * LARGEST}"), "br label %_wide")
            return self._resize(exact, 128, 64)
        if step.operator in _OPCODES:
            return define(f"{_OPCODES[step.operator]} {self._type} {a}, {b}")
        if step.operator in (Operator.MAX, Operator.MIN):
            wins = define(f"icmp {'sgt' if step.operator is Operator.MAX else 'slt'} i64 {a}, {b}")
            return define(f"select i1 {wins}, i64 {a}, i64 {b}")
        remainder = define(f"srem i64 {a}, {b}")
        is_inexact = define(f"icmp ne i64 {remainder}, 0")
        signs_differ = define(f"icmp slt i64 {define(f'xor i64 {remainder}, {b}')}, 0")
        rounded_up = define(f"and i1 {is_inexact}, {signs_differ}")
        if step.operator is Operator.MODULO:
            return define(f"add i64 {remainder}, {define(f'select i1 {rounded_up}, i64 {b}, i64 0')}")
        return define(f"sub i64 {define(f'sdiv i64 {a}, {b}')}, {define(f'zext i1 {rounded_up} to i64')}")
