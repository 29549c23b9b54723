"""A count as a function in LLVM IR. It calls nothing outside its module, so any JIT can run it.

The function is the code of `expander`. If a step of that can overflow, there is a second, cold function for
those inputs, which runs the wide program.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from tripcount.arith.terms import Cond, Term, Var
from tripcount.ir.builder import FunctionBuilder
from tripcount.ir.instruction_writer import InstructionWriter
from tripcount.ir.layout import DataLayout
from tripcount.ir.model import VOID, Float, Function, Module, Type, Value, integer_type
from tripcount.ir.value_writer import ValueWriter
from tripcount.symbolic.emit import program as p
from tripcount.symbolic.emit.expander import Array, Expander
from tripcount.symbolic.emit.llvm_floats import float_operation
from tripcount.symbolic.emit.machine import DOUBLE, FALSE, I64, Checked, Machine
from tripcount.symbolic.emit.program import Argument, Block, Code, Operand, Operator, Program
from tripcount.symbolic.emit.signature import length_name

_OPCODES = {Operator.ADD: "add", Operator.SUBTRACT: "sub", Operator.MULTIPLY: "mul", Operator.AND: "and"}
_LAYOUT = DataLayout()
_POINTER = _LAYOUT.pointer_type()


def attributes(*, reads_arrays: bool) -> str:
    """Return what lets an optimiser merge or drop calls, in words that LLVM 15 and every later one reads."""
    return f"nofree nosync nounwind willreturn {'readonly' if reads_arrays else 'readnone'}"


def write(
    name: str,
    arguments: Mapping[str, Argument],
    remarks: Sequence[str],
    count: tuple[Term, Cond, Mapping[Var, str]],
    wide_program: Callable[[], Program],
) -> str:
    """Return a module with the function `name`. `count` has a term, its condition and their names."""
    term, condition, names = count
    build, values = _start(name, arguments)
    arrays = {
        key: Array(values[each.identifier], each.bits, values[length_name(each)], each.is_by_address)
        for key, each in arguments.items()
        if each.is_array
    }
    operands = {variable: values[arguments[key].identifier] for variable, key in names.items()}
    expander = Expander(build, operands, arrays, "_step")
    machine = expander.machine
    is_outside = machine.any_of(
        expander.is_outside(value, variable) for variable, value in operands.items() if value.type != DOUBLE
    )
    result = machine.choose(
        Checked(is_outside),
        Checked(machine.constant(Code.CONDITION_FALSE)),
        expander.count_or_code(term, condition),
    )
    effects = attributes(reads_arrays=bool(arrays))
    fallbacks: list[tuple[str, Function, str]] = []
    if (has_failed := machine.any_of(result.faults)) is not FALSE:
        wide = _WideWriter(f"{name}.wide", arguments, wide_program())
        fallbacks.append(("internal ", wide.function, f"cold noinline {effects}"))
        machine.declarations.update(wide.declarations)
        build.add(VOID, "br", has_failed, labels=("_wide", "_narrow"))
        build.start("_wide")
        build.add(VOID, "ret", build.call(wide.function, *build.arguments, name="_count"))
        build.start("_narrow")
    build.add(VOID, "ret", result.value)
    declared = [("", each, "") for _, each in sorted(machine.declarations.items())]
    text = _text([("", build.finish(), effects), *fallbacks, *declared])
    return "".join(f"; {remark}\n" for remark in remarks) + text


def _start(name: str, arguments: Mapping[str, Argument]) -> tuple[FunctionBuilder, dict[str, Value]]:
    parameters: list[tuple[str, Type]] = []
    for each in arguments.values():
        if each.is_array:
            parameters += [(each.identifier, _POINTER), (length_name(each), I64)]
        else:
            parameters.append((each.identifier, DOUBLE if each.is_float else integer_type(each.bits)))
    build = FunctionBuilder(_LAYOUT, name, I64, parameters)
    build.start("_entry")
    return build, {argument.name: argument for argument in build.arguments}


def declaration(intrinsic: Function) -> str:
    parameters = ", ".join(each.type.text for each in intrinsic.arguments)
    return f"declare {intrinsic.return_type} @{intrinsic.name}({parameters})"


def _text(functions: list[tuple[str, Function, str]]) -> str:
    """Spell functions, each with its linkage and attributes, in text that can be pasted into a module."""
    by_name = {function.name: function for _, function, _ in functions}
    values, lines = ValueWriter(Module("", _LAYOUT, "", by_name, (), {}, "")), []
    for linkage, function, effects in functions:
        if not function.blocks:
            lines.append(declaration(function))
            continue
        head = f"{function.return_type} @{function.name}"
        writer, names = InstructionWriter(function, values), values.local_names(function)
        lines.append(f"define {linkage}{head}({values.typed_list(function.arguments, names)}) {effects} {{")
        for label, block in function.blocks.items():
            lines += [f"{label}:", *(f"  {writer.write(each)}" for each in block.instructions)]
        lines.append("}\n")
    return "\n".join(lines).rstrip("\n") + "\n"


class _WideWriter:
    """Registers live in stack slots, which any optimisation level promotes."""

    def __init__(self, name: str, arguments: Mapping[str, Argument], program: Program) -> None:
        self._build, self._values = _start(name, arguments)
        self._type = integer_type(-(-program.bits // 64) * 64)
        self._machine = Machine(self._build, "_step")
        self.declarations = self._machine.declarations
        self._slots = [
            self._build.add(_POINTER, "alloca", name="_slot", element=self._type)
            for _ in range(program.registers)
        ]
        self._block(program.body)
        self._build.add(VOID, "unreachable")
        self.function = self._build.finish()

    def _start(self, label: str) -> None:
        self._build.start(label)
        self._machine.forget()

    def _jump(self, target: str, following: str) -> None:
        self._build.add(VOID, "br", labels=(target,))
        self._start(following)

    def _branch(self, test: Value) -> str:
        """Start the block for a true `test`, and return the label of the other."""
        yes, no = self._build.new_label("_then"), self._build.new_label("_else")
        self._build.add(VOID, "br", test, labels=(yes, no))
        self._start(yes)
        return no

    def _load(self, operand: Operand) -> Value:
        if isinstance(operand, int):
            return self._machine.constant(operand, self._type)
        return self._build.add(self._type, "load", self._slots[operand.number], name="_step")

    def _narrowed(self, operand: Operand) -> Value:
        return self._machine.resize(self._load(operand), 64, is_signed=True)

    def _store(self, target: p.Register, value: Value, *, is_signed: bool = True) -> None:
        value = self._machine.resize(value, self._type.bits, is_signed=is_signed)
        self._build.add(VOID, "store", value, self._slots[target.number])

    def _block(self, block: Block) -> None:
        build, machine = self._build, self._machine
        for statement in block:
            match statement:
                case p.Compute(target, operator, left, right):
                    self._store(
                        target, machine.binary(_OPCODES[operator], self._load(left), self._load(right))
                    )
                case p.Copy(target, source):
                    self._store(target, self._load(source))
                case p.Read(target, argument, None) if argument.is_array:
                    self._store(target, self._values[length_name(argument)])
                case p.Read(target, argument, index):
                    self._store(target, self._read(argument, index), is_signed=argument.is_signed)
                case p.Round(target, source):
                    self._store(target, self._real(source))
                case p.If(left, right, then, otherwise):
                    no = self._branch(machine.compare("slt", self._load(left), self._load(right)))
                    join = build.new_label("_join") if otherwise else no
                    self._block(then)
                    self._jump(join, no)
                    if otherwise:
                        self._block(otherwise)
                        self._jump(join, join)
                case p.While(left, right, body):
                    header = build.new_label("_while")
                    self._jump(header, header)
                    done = self._branch(machine.compare("slt", self._load(left), self._load(right)))
                    self._block(body)
                    self._jump(header, done)
                case p.Return(value):
                    build.add(VOID, "ret", self._narrowed(value))
                    self._start(build.new_label("_dead"))

    def _real(self, real: p.Real | Argument | float | Operand) -> Value:
        if isinstance(real, p.Real):
            return float_operation(self._machine, real.operation, *map(self._real, real.operands))
        if isinstance(real, float):
            return Float(DOUBLE, real)
        return self._values[real.identifier] if isinstance(real, Argument) else self._narrowed(real)

    def _read(self, argument: Argument, index: Operand | None) -> Value:
        machine, value = self._machine, self._values[argument.identifier]
        if index is not None:
            array = Array(value, argument.bits, None, argument.is_by_address)
            value = array.load(machine, self._narrowed(index))
        if argument.bits <= 64:
            return value
        low = machine.resize(value, 64, is_signed=True)
        fits = self._branch(machine.compare("ne", value, machine.resize(low, argument.bits, is_signed=True)))
        self._build.add(VOID, "ret", machine.constant(Code.OVERFLOW))
        self._start(fits)
        return low
