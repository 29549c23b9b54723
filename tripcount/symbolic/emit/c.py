"""Programs as C99, with nothing that is undefined or peculiar to a compiler."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tripcount.arith.floats import Op
from tripcount.symbolic.emit import program as p
from tripcount.symbolic.emit.program import LARGEST, Argument, Block, Function, Operand, Operator, Program
from tripcount.symbolic.emit.signature import length_name

# In each, "$" is a prefix of the function's own and "#" the number of limbs. Only those in use are written.
_HELPERS = {
    "sum_overflows": """static int $sum_overflows(int64_t a, int64_t b) {
    return b > 0 ? a > INT64_MAX - b : a < -INT64_MAX - b;
}""",
    "product_overflows": """static int $product_overflows(int64_t a, int64_t b) {
    a = a < 0 ? -a : a;
    b = b < 0 ? -b : b;
    return (a | b) > INT32_MAX && b != 0 && a > INT64_MAX / b;
}""",
    "floor": """static int64_t $floor(int64_t a, int64_t b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}""",
    "mod": """static int64_t $mod(int64_t a, int64_t b) {
    return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}""",
    "rounded": """/* No compiler fuses or reorders operations across this. */
static double $rounded(double a) {
    volatile double kept = a;
    return kept;
}""",
    "trunc": """static int64_t $trunc(double a) {
    return a <= -0x1p63 ? INT64_MIN : a < 0x1p63 ? (int64_t)a : INT64_MAX;
}""",
    "sign": """static int64_t $sign(double a) {
    return (a > 0) - (a < 0);
}""",
    "wide": """/* Two's complement, lowest limb first. */
typedef struct { uint32_t limb[#]; } $wide;""",
    "widen": """static $wide $widen(int64_t a) {
    $wide r = {{(uint32_t)a, (uint32_t)((uint64_t)a >> 32)}};
    for (int i = 2; i < #; i++) r.limb[i] = a < 0 ? UINT32_MAX : 0;
    return r;
}""",
    "narrow": """static int64_t $narrow($wide a) {
    return (int64_t)((uint64_t)a.limb[1] << 32 | a.limb[0]);
}""",
    "less": """static int $less($wide a, $wide b) {
    int i = # - 1;
    a.limb[i] ^= 0x80000000u;
    b.limb[i] ^= 0x80000000u;
    while (i > 0 && a.limb[i] == b.limb[i]) i--;
    return a.limb[i] < b.limb[i];
}""",
    "add": """static $wide $add($wide a, $wide b) {
    uint64_t carry = 0;
    for (int i = 0; i < #; i++, carry >>= 32) {
        carry += (uint64_t)a.limb[i] + b.limb[i];
        a.limb[i] = (uint32_t)carry;
    }
    return a;
}""",
    "subtract": """static $wide $subtract($wide a, $wide b) {
    uint64_t carry = 1;
    for (int i = 0; i < #; i++, carry >>= 32) {
        carry += (uint64_t)a.limb[i] + (UINT32_MAX - b.limb[i]);
        a.limb[i] = (uint32_t)carry;
    }
    return a;
}""",
    "multiply": """static $wide $multiply($wide a, $wide b) {
    $wide r = {{0}};
    for (int i = 0; i < #; i++) {
        uint64_t carry = 0;
        for (int j = 0; i + j < #; j++, carry >>= 32) {
            carry += (uint64_t)a.limb[i] * b.limb[j] + r.limb[i + j];
            r.limb[i + j] = (uint32_t)carry;
        }
    }
    return r;
}""",
    "and": """static $wide $and($wide a, $wide b) {
    for (int i = 0; i < #; i++) a.limb[i] &= b.limb[i];
    return a;
}""",
}


_FLOAT_OPERATIONS = {
    **{
        operation: f"$rounded({{}} {operation} {{}})"
        for operation in (Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE)
    },
    Op.NEGATE: "-({})",
    Op.ABS: "fabs({})",
    Op.SQRT: "sqrt({})",
    Op.FLOOR: "floor({})",
    Op.CEIL: "ceil({})",
    Op.SINGLE: "(double)(float){}",
    Op.FLOAT: "(double)({})",
    Op.TRUNC: "$trunc({})",
    Op.SIGN: "$sign({})",
}


def write(function: Function) -> str:
    declared = ", ".join(map(_declaration, function.arguments)) or "void"
    limbs = -(-function.wide.bits // 32) if function.wide else 0
    code = ""
    if function.wide:
        code = f"static int64_t $count({declared}) {{\n{_Wide(function, function.wide, limbs).body()}}}\n\n"
    code += "".join(f"// {remark}\n" for remark in function.remarks)
    code += f"int64_t {function.name}({declared}) {{\n{_Narrow(function, function.narrow).body()}}}\n"
    used = {*re.findall(r"\$(\w+)", code), "wide" if function.wide else ""}
    helpers = "".join(
        text.replace("#", str(limbs)) + "\n\n" for name, text in _HELPERS.items() if name in used
    )
    has_floats = any(isinstance(each, p.Round) for each in p.statements(function.narrow.body))
    return (
        "#include <math.h>\n" * has_floats
        + "#include <stdint.h>\n\n"
        + (helpers + code).replace("$", f"tripcount_{function.name}_")
    )


def _kind(argument: Argument) -> str:
    return (
        "double"
        if argument.is_float
        else f"{'int' if argument.is_signed else 'uint'}{argument.storage_bits}_t"
    )


def _item(array: Argument, index: str) -> str:
    if array.is_by_address:
        return f"*(const {_kind(array)} *)((uintptr_t){array.identifier} + {index})"
    return f"{array.identifier}[{index}]"


def _declaration(argument: Argument) -> str:
    kind = _kind(argument)
    if argument.is_array:
        return f"const {kind} *{argument.identifier}, int64_t {length_name(argument)}"
    return f"{kind} {argument.identifier}"


def _literal(number: int) -> str:
    if number == -LARGEST - 1:
        return "INT64_MIN"
    return f"{number:d}" if abs(number) < 1 << 31 else f"{'-' * (number < 0)}INT64_C({abs(number)})"


class _Narrow:
    kind = "int64_t"

    def __init__(self, function: Function, program: Program) -> None:
        self._program = program
        self._names = [
            name for a in function.arguments for name in (a.identifier, length_name(a))[: 1 + a.is_array]
        ]

    def body(self) -> str:
        registers = [f"_r{number}" for number in range(self._program.registers)]
        lines = [f"{self.kind} {', '.join(registers[k : k + 12])};" for k in range(0, len(registers), 12)]
        code = list(self._block(self._program.body))
        if p.may_widen(self._program.body):
            code += ["_wide:", f"return $count({', '.join(self._names)});"]
        words = set(re.findall(r"\w+", " ".join(code)))
        unused = [name for name in self._names if name not in words]
        lines += [f"(void){name};" for name in unused]
        return "".join(f"    {line}\n" for line in lines + code)

    def _operand(self, operand: Operand) -> str:
        return _literal(operand) if isinstance(operand, int) else f"_r{operand.number}"

    def _from_integer(self, text: str) -> str:
        return text

    def _integer(self, operand: Operand) -> str:
        return self._operand(operand)

    def _less(self, left: Operand, right: Operand) -> str:
        return f"{self._operand(left)} < {self._operand(right)}"

    def _compute(self, step: p.Compute) -> Iterator[str]:
        a, b, operator = self._operand(step.left), self._operand(step.right), step.operator
        if step.is_checked:
            test = "product" if operator is Operator.MULTIPLY else "sum"
            other = f"-({b})" if operator is Operator.SUBTRACT else b
            yield f"if (${test}_overflows({a}, {other})) goto _wide;"
        value = {
            Operator.DIVIDE: f"$floor({a}, {b})",
            Operator.MODULO: f"$mod({a}, {b})",
            Operator.MAX: f"{a} > {b} ? {a} : {b}",
            Operator.MIN: f"{a} < {b} ? {a} : {b}",
        }.get(operator, f"{a} {operator} {b}")
        yield f"{self._operand(step.target)} = {value};"

    def _leaf(self, leaf: Argument | float | Operand) -> str:
        if isinstance(leaf, float):
            return f"({leaf.hex().replace('inf', 'INFINITY').replace('nan', 'NAN')})"
        return leaf.identifier if isinstance(leaf, Argument) else self._integer(leaf)

    def _indented(self, block: Block) -> Iterator[str]:
        return ("    " + line for line in self._block(block))

    def _block(self, block: Block) -> Iterator[str]:
        for statement in block:
            match statement:
                case p.Compute():
                    yield from self._compute(statement)
                case p.Copy(target, source):
                    yield f"{self._operand(target)} = {self._operand(source)};"
                case p.Read(target, argument, index):
                    text = length_name(argument) if argument.is_array else argument.identifier
                    text = text if index is None else _item(argument, self._integer(index))
                    yield f"{self._operand(target)} = {self._from_integer(text)};"
                case p.Round(target, source):
                    text = p.spell(source, self._leaf, lambda op, *each: _FLOAT_OPERATIONS[op].format(*each))
                    yield f"{self._operand(target)} = {self._from_integer(text)};"
                case p.If(left, right, then, otherwise):
                    yield (
                        f"if ({self._less(left, right)}) {{"
                        if then
                        else f"if (!({self._less(left, right)})) {{"
                    )
                    yield from self._indented(then or otherwise)
                    if then and otherwise:
                        yield "} else {"
                        yield from self._indented(otherwise)
                    yield "}"
                case p.While(left, right, body):
                    yield f"while ({self._less(left, right)}) {{"
                    yield from self._indented(body)
                    yield "}"
                case p.Return(value):
                    yield f"return {self._integer(value)};"
                case p.Widen():
                    yield "goto _wide;"


class _Wide(_Narrow):
    kind = "$wide"

    def __init__(self, function: Function, program: Program, limbs: int) -> None:
        super().__init__(function, program)
        self._limbs = limbs

    def _operand(self, operand: Operand) -> str:
        if not isinstance(operand, int):
            return super()._operand(operand)
        if abs(operand) <= LARGEST:
            return self._from_integer(_literal(operand))
        limbs = ", ".join(f"{operand >> 32 * k & 0xFFFFFFFF:#x}" for k in range(self._limbs))
        return f"($wide){{{{{limbs}}}}}"

    def _from_integer(self, text: str) -> str:
        return f"$widen({text})"

    def _integer(self, operand: Operand) -> str:
        if isinstance(operand, int):  # one that does not fit is never reached
            return _literal(min(max(operand, -LARGEST), LARGEST))
        return f"$narrow({self._operand(operand)})"

    def _less(self, left: Operand, right: Operand) -> str:
        return f"$less({self._operand(left)}, {self._operand(right)})"

    def _compute(self, step: p.Compute) -> Iterator[str]:
        a, b = self._operand(step.left), self._operand(step.right)
        yield f"{self._operand(step.target)} = ${step.operator.name.lower()}({a}, {b});"
