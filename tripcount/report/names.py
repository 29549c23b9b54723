"""What the variables of a function's counts are called, and what they stand for."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

from tripcount.arith.terms import Term, Var
from tripcount.counts.amount import Amount, Kind
from tripcount.ir.model import Argument, Instruction, TypeKind, Value
from tripcount.report.context import Subject
from tripcount.scev.symbols import Origin, Role
from tripcount.symbolic.count import Count

_BARE = re.compile(r"[-a-zA-Z$._][-a-zA-Z$._0-9]*|[0-9]+")


@dataclass(frozen=True, slots=True)
class Input:
    """What a symbol stands for: the signed value of an integer, or the address that a pointer holds."""

    name: str
    ir_name: str | None  # the value in the user's IR that the symbol equals
    is_argument: bool
    description: str
    bits: int = 0  # 0 where it is no IR value
    is_pointer: bool = False
    known_at_entry: bool = True


def ir_name(value: Value | None) -> str | None:
    if not isinstance(value, Argument | Instruction) or value.name is None:
        return None
    if _BARE.fullmatch(value.name):
        return f"%{value.name}"
    data = value.name.encode(errors="surrogateescape")
    return '%"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data) + '"'


class Names:
    """Names are unique in a function. Arguments get theirs first, and the rest as they are asked for."""

    def __init__(self, first: Subject) -> None:
        self._names: dict[Hashable, str] = {}
        self._taken: set[str] = set()
        self._loops: dict[str, int] = {}
        self.inputs: dict[str, Input] = {}
        self.variables: dict[str, Var] = {}  # of the first subject
        self._first = first
        values = first.analysis.counter().evolution.values
        self.arguments: list[str | None] = [
            self.name(first, values.variable(argument)) if argument.type.is_scalar else None
            for argument in first.prepared.function.arguments
        ]
        for loop in first.analysis.flow.loops:
            self._loops[loop.header] = len(self._loops) + 1

    def count(self, subject: Subject, amount: Amount) -> Count:
        if amount.term is not None:
            for variable in sorted(amount.term.variables | amount.condition.variables, key=lambda v: v.name):
                self.name(subject, variable, listed=True)
        return Count(amount, lambda variable: self.name(subject, variable))

    def name(self, subject: Subject, variable: Var, listed: bool = False) -> str:
        """With `listed`, the variable is also entered among the inputs."""
        symbols = subject.analysis.symbols
        if variable not in symbols:
            return variable.name
        origin = symbols[variable]
        user = subject.prepared.user_value(origin.value) if origin.value else None
        wanted = self._suggest(subject, origin, user)
        identity = self._identity(subject, variable, user)
        if (name := self._names.get(identity)) is None:
            name, copy = wanted, 1
            while name in self._taken:
                copy += 1
                name = f"{wanted}_{copy}"
            self._names[identity] = name
            self._taken.add(name)
        if name not in self.inputs and (listed or origin.role is Role.ARGUMENT):
            self.inputs[name] = self._describe(subject, name, variable, user)
        if subject is self._first:
            self.variables.setdefault(name, variable)
        return name

    def _identity(self, subject: Subject, variable: Var, user: Value | None) -> Hashable:
        """Equal for variables of the function's several analyses only if they are surely one quantity."""
        origin = subject.analysis.symbols[variable]
        if origin.role in (Role.ARGUMENT, Role.ADDRESS, Role.REGISTER, Role.INDEX):
            return origin.role, origin.description
        if (
            origin.address is not None
            and origin.block is None
            and (base := self._base(subject, origin.address))
        ):
            return (
                self._identity(subject, base, None),
                origin.address.constant,
                origin.width,
                variable.low < 0,
            )
        return user if user and origin.address is None else (subject.analysis, variable)

    def _suggest(self, subject: Subject, origin: Origin, user: Value | None) -> str:
        if origin.role is Role.INDEX and origin.loop is not None:
            return f"k{self._loops.setdefault(origin.loop.header, len(self._loops) + 1)}"
        if isinstance(origin.value, Argument) and origin.value.name in subject.analysis.hints.names:
            return subject.analysis.hints.names[origin.value.name]
        if origin.role is Role.REGISTER or (origin.role is Role.MEMORY and origin.name):
            return origin.name
        if origin.address is not None and origin.block is None and (place := self._place(subject, origin)):
            return place
        if origin.value is not None and (source := subject.prepared.function.source_names.get(origin.value)):
            return source
        if origin.role is Role.CHOICE:
            return f"way_{origin.name}"
        name = (
            (user.name if isinstance(user, Instruction) else None)
            or origin.name
            or getattr(origin.value, "name", None)
        )
        if not name or not name[0].isdigit():
            return name or "loaded"
        return f"arg{name}" if origin.role is Role.ARGUMENT else f"v{name}"

    def _base(self, subject: Subject, address: Term) -> Var | None:
        base = (address - address.constant).atom
        return base if isinstance(base, Var) and subject.analysis.symbols[base].block is None else None

    def _place(self, subject: Subject, origin: Origin) -> str | None:
        """`v[0]` is what `v` points to, `v.at8` what is 8 bytes further on, and `N` the value of a global."""
        assert origin.address is not None
        if (base := self._base(subject, origin.address)) is None:
            return None
        name, offset = self.name(subject, base), origin.address.constant
        if subject.analysis.symbols[base].role is Role.ADDRESS:
            name = name.removesuffix(".address")
            if offset == 0:
                return name
        if isinstance(argument := subject.analysis.symbols[base].value, Argument):
            array = subject.analysis.hints.arrays.get(argument.name)
            if array is not None and isinstance(array.stride, int) and offset % array.stride == 0:
                return f"{name}[{offset // array.stride}]"
        return f"{name}.at{offset}".replace("at-", "before") if offset else f"{name}[0]"

    def _describe(self, subject: Subject, name: str, variable: Var, user: Value | None) -> Input:
        origin = subject.analysis.symbols[variable]
        description = origin.description
        if origin.role is Role.INDEX and origin.loop is not None:
            description += " (after that loop, the back edges it took)"
        if origin.address is not None:
            where = f"address {Count(Amount(Kind.EXACT, origin.address), partial(self.name, subject)).text}"
            if (base := self._base(subject, origin.address)) is not None:
                where = f"offset {origin.address.constant} from {self.name(subject, base)}"
            when = "on entry" if origin.block is None else f"in {origin.block}"
            description = f"the {origin.width}-bit value at {where}, {when}"
        if origin.role is Role.MEMORY and origin.name:
            description = "set by the OpenMP runtime for this thread"
        pointer = origin.value is not None and origin.value.type.kind is TypeKind.POINTER
        return Input(
            name,
            ir_name(user),
            origin.role is Role.ARGUMENT,
            description,
            origin.width,
            pointer,
            origin.block is None,
        )
