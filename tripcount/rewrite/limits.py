"""This module writes the code that computes a loop's limit, in the preheader that its plan names."""

from __future__ import annotations

from dataclasses import dataclass

from tripcount.arith.rewrite import substitute
from tripcount.arith.terms import Var, by_key
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.builder import FunctionBuilder
from tripcount.ir.instruction_writer import InstructionWriter
from tripcount.ir.model import VOID, Module, Type, TypeKind, Value, integer_type
from tripcount.ir.value_writer import ValueWriter
from tripcount.rewrite.edges import preheader
from tripcount.rewrite.hoisting import Hoister
from tripcount.rewrite.loops import Counters
from tripcount.rewrite.quantities import Quantity, is_never_poison
from tripcount.rewrite.statements import Statement, local
from tripcount.rewrite.text import FunctionText
from tripcount.symbolic.emit.expander import Expander
from tripcount.symbolic.emit.llvm import declaration
from tripcount.symbolic.emit.machine import I64, TRUE
from tripcount.symbolic.emit.program import LARGEST


@dataclass(frozen=True, slots=True)
class Limit:
    value: str  # an i64
    always_holds: bool


class Limits:
    def __init__(self, text: FunctionText, hoister: Hoister, counters: Counters) -> None:
        self._text, self._hoister, self._counters = text, hoister, counters

    def write(self, count: Quantity, *, otherwise: str = "0") -> Limit:
        """Compute `count.term`, or else `otherwise`. The code cannot fail or give poison."""
        layout = self._text.owner.module.layout
        variables = sorted(count.term.variables | count.condition.variables, key=by_key)
        operands = [self._operand(count.sources[variable], count) for variable in variables]
        operands.append((otherwise, I64))
        build = FunctionBuilder(layout, "limit", VOID, [(name, type) for name, type in operands])
        build.start("entry")
        # An iteration number has no greatest value in a term, but its counter has.
        indices = {v: Var(v.name, 0, LARGEST) for v in variables if isinstance(count.sources[v], NaturalLoop)}
        bounded = {old: new.term for old, new in indices.items()}
        inputs = {
            indices.get(v, v): argument for v, argument in zip(variables, build.arguments, strict=False)
        }
        expander = Expander(build, inputs)
        machine = expander.machine
        result = expander.unsigned(substitute(count.term, bounded))
        test = expander.test(substitute(count.condition, bounded))
        # A range is promised only of values that are not poison, and have been computed.
        outside = [
            expander.is_outside(inputs[v], v)
            for v in variables
            if v not in indices and inputs[v].type.kind is TypeKind.INTEGER and not self._is_sure(count, v)
        ]
        holds = machine.all_of(
            (test.value, machine.negation(machine.any_of((*result.faults, *test.faults, *outside))))
        )
        value = machine.select(holds, result.value, build.arguments[-1])
        build.add(VOID, "ret", value)
        return Limit(
            self._insert(build, expander, [name for name, _ in operands], count.level), holds is TRUE
        )

    def _is_sure(self, count: Quantity, variable: Var) -> bool:
        source = count.sources[variable]
        assert isinstance(source, Value)
        return is_never_poison(source) and self._hoister.hoisting.is_available(source, count.level)

    def _operand(self, source: Value | NaturalLoop, count: Quantity) -> tuple[str, Type]:
        hoister, level = self._hoister, count.level
        if isinstance(source, NaturalLoop):
            return hoister.latest(self._counters.of(local(source.header)), level), I64
        name, type = hoister.value(source, level, count.overlap), source.type
        if type.kind is TypeKind.POINTER:
            spelled, type = self._text.type_of(hoister.name_of(source)), integer_type(type.bits)
            name = hoister.define(level, "address", type.text, f"ptrtoint {spelled} {name} to {type}")
        if not is_never_poison(source) or not hoister.hoisting.is_available(source, level):
            # The loop may abort before it branches on a value that is poison.
            name = hoister.define(level, "frozen", type.text, f"freeze {type} {name}")
        return name, type

    def _insert(
        self, build: FunctionBuilder, expander: Expander, operands: list[str], level: NaturalLoop
    ) -> str:
        """Copy the instructions that the built function's result needs, and return the name of that."""
        text, function = self._text, build.finish()
        *instructions, last = function.instructions
        needed: set[Value] = set(last.operands)
        for each in reversed(instructions):
            needed.update(each.operands if each in needed else ())
        instructions = [each for each in instructions if each in needed]
        declared = expander.machine.declarations
        values = ValueWriter(Module("", build.layout, "", declared, (), {}, ""))
        names = values.local_names(function)
        names.values.update(zip(function.arguments, operands, strict=True))
        names.values.update({each: text.fresh("count", type=each.type.text) for each in instructions})
        writer = InstructionWriter(function, values)
        preheader(text, local(level.header)).append(*(Statement(writer.write(each)) for each in instructions))
        for name in filter(None, (each.callee_name for each in instructions)):
            text.owner.add_symbol(name, declaration(declared[name]))
        return values.value(last.operands[0], names)
