"""One function's summaries, under the user's names."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tripcount.arith.fold import both
from tripcount.arith.linear import Contradiction
from tripcount.arith.prover import search
from tripcount.arith.rewrite import float_variables
from tripcount.arith.terms import Cond, Term, Var
from tripcount.cfg.flow import Flow, NaturalLoop
from tripcount.counts.procedure import Procedure
from tripcount.errors import InputError, UnknownNameError
from tripcount.ir.julia import without_type
from tripcount.ir.model import Function, Location, TypeKind
from tripcount.report.binding import as_bits, as_float, key_of, memory_bindings, reader
from tripcount.report.callee_loops import callee_loops, inlined_sites
from tripcount.report.loops import Loop
from tripcount.report.scope import Scope
from tripcount.ssa.prepare import Inline
from tripcount.summaries.inputs import Input
from tripcount.summaries.names import ir_name
from tripcount.summaries.program import Program
from tripcount.symbolic.count import Count
from tripcount.symbolic.parse import parse_condition

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, slots=True)
class IrreducibleCycle:
    """A cycle with several ways in. It is not a loop, and is never given a count."""

    entries: tuple[str, ...]
    blocks: tuple[str, ...]


class AnalysedFunction:
    """Threads may share it. Its loops are solved together, when the first number is asked for."""

    def __init__(self, program: Program, name: str, inline: Inline = Inline.SMALL) -> None:
        self.program, self.name = program, name
        self.function: Function = program.module.functions[name]
        self.scope = Scope(program, program.variant(name, inline))
        self.procedure: Procedure = self.scope.arguments.procedure
        self.assumptions: tuple[str, ...] = ()  # those of the user's facts that speak of its inputs
        self.plans: dict[Hashable, Any] = {}  # by their options
        if program.options.assume:
            self._assume()

    # Loops

    @cached_property
    def loops(self) -> list[Loop]:
        """Outer before inner, in program order."""
        made: dict[NaturalLoop | None, Loop] = {}
        for natural in self.procedure.flow.loops:
            if inlined_sites(self.procedure, self.scope.variant, natural):
                continue
            loop = made[natural] = self._loop(natural, made.get(natural.parent))
            if loop.parent is not None:
                loop.parent.children.append(loop)
        return list(made.values())

    def _loop(self, natural: NaturalLoop, parent: Loop | None) -> Loop:
        return Loop(self.scope, natural, parent)

    @cached_property
    def _by_header(self) -> dict[str, Loop]:
        return {loop.header: loop for loop in self.loops}

    def loop(self, header: str) -> Loop:
        if (found := self._by_header.get(header) or self._by_header.get(header.removeprefix("%"))) is None:
            raise UnknownNameError.among("loop", header, self._by_header, self.program.module.file)
        return found

    @cached_property
    def callee_loops(self) -> list[Loop]:
        """The loops of the functions that this one calls, once for each call, in this one's inputs."""
        return callee_loops(self.scope, self.loops)

    @property
    def unseen_calls(self) -> list[tuple[str, str]]:
        """The callees, defined or behind pointers, whose loops `callee_loops` lacks, each with the reason."""
        return list(self.scope.tree.unseen)

    # Control flow

    @cached_property
    def _flow(self) -> Flow:
        flow = self.procedure.flow
        return flow if flow.function is self.function else Flow(self.function)

    @property
    def cfg(self) -> nx.DiGraph[str]:
        """The reachable blocks, by the user's labels."""
        return self._flow.graph

    @cached_property
    def doomed_blocks(self) -> frozenset[str]:
        return frozenset(label for label in self.procedure.doom.blocks if label in self.function.blocks)

    @cached_property
    def irreducible(self) -> list[IrreducibleCycle]:
        if not self.procedure.flow.irreducible:
            return []
        order = self._flow.position.__getitem__
        return [
            IrreducibleCycle(tuple(sorted(cycle.entries, key=order)), tuple(sorted(cycle.blocks, key=order)))
            for cycle in self._flow.irreducible
        ]

    @property
    def location(self) -> Location | None:
        return self.function.location

    # Symbols

    def counts(self) -> list[Count]:
        """Return every number about the function's own loops."""
        return [count for loop in self.loops for count in loop.counts]

    @property
    def argument_names(self) -> list[str | None]:
        """The symbol of each argument, or None for one that is neither an integer nor a pointer."""
        variables = map(self.procedure.variable, self.function.arguments)
        return [
            None if variable is None else self.scope.arguments.name_of(variable) for variable in variables
        ]

    @property
    def named_inputs(self) -> dict[str, Input]:
        """`inputs`, by name, which needs no sympy."""
        return self.scope.inputs

    @property
    def inputs(self) -> dict[Any, Input]:
        """These are the integer and pointer arguments, and every other symbol in a count but loop indices."""
        return {key_of(found): found for found in self.named_inputs.values()}

    def float_arguments(self, inputs: Iterable[Input]) -> dict[int, str]:
        """Return, by position, the symbol of each float argument that is among `inputs`."""
        names = {found.ir_name: found.name for found in inputs if found.is_float and found.is_argument}
        return {a.position: names[ir_name(a)] for a in self.function.arguments if ir_name(a) in names}

    def bind(self, *arguments: Any, memory: Iterable[Any] = ()) -> dict[Any, Any]:
        """Return bindings for `evaluate`, from the function's arguments. None skips one.

        A pointer is an address or a NumPy array. Symbols for memory on entry are read from those arrays,
        and from the arrays of `memory`, which has whatever else the arguments lead to.
        """
        from tripcount.symbolic.to_sympy import symbol

        formals = self.function.arguments
        if len(arguments) != len(formals):
            raise InputError(f"{self.name} takes {len(formals)} arguments, not {len(arguments)}")
        whole, buffers, has_floats = dict[str, int](), list(memory), False
        for name, formal, actual in zip(self.argument_names, formals, arguments, strict=True):
            has_floats |= formal.type.kind is TypeKind.FLOAT and actual is not None
            if name is not None and actual is not None:
                is_signed = formal.type.kind is TypeKind.INTEGER
                whole[name] = as_bits(name, actual, formal.type.bits, is_signed)
                buffers += [actual] if not is_signed and hasattr(actual, "flags") else []
        bindings: dict[Any, Any] = {symbol(name): value for name, value in whole.items()}
        inputs = self.scope.every_input if buffers or has_floats else []
        for position, name in self.float_arguments(inputs).items():
            if arguments[position] is not None:
                bindings[symbol(name, is_float=True)] = as_float(name, arguments[position])
        return bindings | (memory_bindings(inputs, whole, reader(buffers)) if buffers else {})

    def lookup(self, name: str) -> Term:
        """Return the input that a user calls `name`: a symbol, or an IR name with or without the `%`."""
        inputs = self.scope.arguments.inputs
        if not any(found.name == name for found in inputs.values()):
            inputs = inputs if _variable(inputs, name) else self.scope.own_inputs
        if (variable := _variable(inputs, name)) is None:
            known = (found.name for found in inputs.values())
            raise UnknownNameError.among("symbol", name, known, self.program.module.file)
        return variable.term

    def _check_floats(self, text: str, fact: Cond) -> None:
        """Facts are about integers, and a float would be taken for the integer that has its bits."""
        others = fact.variables - self.scope.arguments.inputs.keys()
        if float_variables(fact) or any(self.scope.own_inputs[variable].is_float for variable in others):
            raise InputError(f"cannot assume {text!r}: facts about floats are not used")

    def _assume(self) -> None:
        facts: dict[str, Cond] = {}
        for text in self.program.options.assume:
            try:
                fact = facts[text] = parse_condition(text, self.lookup)
            except UnknownNameError:
                continue  # it is about another function of the module
            self._check_floats(text, fact)
            for variable in fact.variables - self.scope.arguments.inputs.keys():
                if self.scope.summary.procedure.symbols[variable].loop is not None:
                    raise InputError(
                        f"cannot assume {text!r}: it speaks of a value that changes inside a loop"
                    )
        if isinstance(search(both(*facts.values())), Contradiction):
            raise InputError(f"no inputs of {self.name} satisfy {' and '.join(map(repr, facts))}")
        self.assumptions = tuple(facts)
        self.scope = Scope(self.program, replace(self.scope.variant, assumed=tuple(facts.values())))


def _variable(inputs: Mapping[Var, Input], name: str) -> Var | None:
    inputs = {variable: found for variable, found in inputs.items() if not found.is_array}
    by_name = (variable for variable, found in inputs.items() if found.name == name)
    by_ir_name = (variable for variable, found in inputs.items() if found.ir_name in (name, f"%{name}"))
    by_typed_name = (variable for variable, found in inputs.items() if found.name == without_type(name))
    return next(by_name, None) or next(by_ir_name, None) or next(by_typed_name, None)
