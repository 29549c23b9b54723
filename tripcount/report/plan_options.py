"""The options of a cache plan, as the user gives them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from tripcount.cache.body import Body
from tripcount.cache.floats import FloatBits
from tripcount.cache.requests import Request, plain_name, spelling
from tripcount.errors import InputError, UnknownNameError
from tripcount.ir.model import Argument, Global, Instruction, TypeKind, Value
from tripcount.summaries.names import ir_name


@dataclass(frozen=True, slots=True)
class PlanOptions:
    active: tuple[str, ...] | None = None
    keep: tuple[str, ...] = ()
    recompute: tuple[str, ...] = ()
    keep_everything: bool = False
    no_overlap: bool = False

    @staticmethod
    def of(
        active: Iterable[str] | None,
        keep: Iterable[str],
        recompute: Iterable[str],
        everything: bool,
        apart: bool,
    ) -> PlanOptions:
        named = None if active is None else _names("active", active)
        return PlanOptions(
            named, _names("keep", keep), _names("recompute", recompute), bool(everything), bool(apart)
        )


class Resolver:
    """It turns the names in the options into values of the prepared function."""

    def __init__(self, body: Body) -> None:
        self._body, self._function, self._file = body, body.function, body.module.file

    def request(self, options: PlanOptions) -> Request:
        active = (
            None if options.active is None else frozenset(v for n in options.active for v in self._input(n))
        )
        keep, recompute = (
            frozenset(value for name in names for value in self._value(name, verb))
            for names, verb in ((options.keep, "keep"), (options.recompute, "recompute"))
        )
        if clash := sorted(spelling(self._body.procedure, value) for value in keep & recompute):
            raise InputError(f"cannot both keep and recompute {clash[0]}", self._file)
        return Request(active, keep, recompute, options.keep_everything, options.no_overlap)

    @cached_property
    def _inputs(self) -> Mapping[str, list[Value]]:
        """A Numba array is several arguments, `x.data` or `arg.x.4` among them, which all answer to `x`."""
        found: defaultdict[str, list[Value]] = defaultdict(list)
        for argument in self._function.arguments:
            own = argument.name.removeprefix("arg.")
            wholes = [own[: cut.start()] for cut in re.finditer(r"[.\[]|$", own)]
            numbered = f"arg{argument.name}" if argument.name.isdigit() else None
            for name in (argument.name, *wholes, numbered, self._function.source_names.get(argument)):
                if name:
                    found[name].append(argument)
        operands = [operand for each in self._function.instructions for operand in each.operands]
        operands += [port for each in self._body.followed.values() for port in (*each.ports, *each.reads)]
        for operand in operands:
            if isinstance(operand, Instruction) and operand.block is None:
                operands += operand.operands
            elif isinstance(operand, Global) and operand.name in self._body.module.variables:
                found[f"@{operand.name}"] = [operand]
        return dict(found)

    def _input(self, name: str) -> list[Value]:
        found = self._inputs.get(name.removeprefix("%")) or self._inputs.get(f"@{name}")
        if found is None:
            raise UnknownNameError.among("argument or global", name, self._inputs, self._file)
        if all(value.type.kind is TypeKind.INTEGER and not self._packs_floats(value) for value in found):
            raise InputError(f"{name} cannot be active: it is an integer", self._file)
        return found

    def _packs_floats(self, value: Value) -> bool:
        return isinstance(value, Argument) and FloatBits(self._body, {}).is_input(value)

    @cached_property
    def _values(self) -> Mapping[str, list[Instruction]]:
        found: defaultdict[str, list[Instruction]] = defaultdict(list)
        for value in self._body.control.instructions:
            if value.type.kind is not TypeKind.VOID:
                names = spelling(self._body.procedure, value), plain_name(self._body, value)
                # A copy of a callee's value also answers to the name that inlining gave it.
                is_copy = self._body.procedure.prepared.user_value(value) is None
                for name in filter(None, (*names, ir_name(value) if is_copy else None)):
                    found[name].append(value)
        return dict(found)

    def _value(self, name: str, verb: str) -> list[Instruction]:
        if found := self._values.get(name) or self._values.get(f"%{name}"):
            return found
        if any(isinstance(value, Argument) for value in self._inputs.get(name.removeprefix("%"), ())):
            raise InputError(f"cannot {verb} {name}: arguments are always at hand", self._file)
        raise UnknownNameError.among("value", name, self._values, self._file)


def _names(what: str, given: Iterable[str]) -> tuple[str, ...]:
    found = (given,) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(given)
    if not all(isinstance(item, str) for item in found):
        raise InputError(f"{what} takes names, not {given!r}")
    return tuple(sorted(set(found)))
