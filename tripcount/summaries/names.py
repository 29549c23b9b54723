"""What the variables of a function's counts are called, and what they stand for."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import Term, Var
from tripcount.counts.procedure import Procedure
from tripcount.ir import julia
from tripcount.ir.model import Argument, Instruction, Value
from tripcount.scev.obstacles import quote
from tripcount.scev.symbols import Origin, Role
from tripcount.summaries.inputs import ALL_OF_MEMORY, Input, all_of_memory, items_phrase
from tripcount.summaries.wording import wording_of
from tripcount.symbolic.count import Count

_SHORT = 8  # nodes in an address that is worth spelling out
OWN_NAME = (Role.ARGUMENT, Role.ADDRESS, Role.REGISTER, Role.INDEX)
_BARE = re.compile(r"[-a-zA-Z$._][-a-zA-Z$._0-9]*|[0-9]+")


@dataclass(frozen=True, eq=False, slots=True)
class Names:
    """The variables of one analysis that have been given names."""

    procedure: Procedure  # whose symbols have the origins of those variables
    inputs: Mapping[Var, Input]
    # With those of earlier analyses of the function, so that one quantity has one name in all of them.
    by_identity: Mapping[Hashable, Input]
    # Each name by what it describes, which is alike in analyses that number their variables apart.
    by_meaning: Mapping[Hashable, str]

    def name_of(self, variable: Var) -> str:
        return self.inputs[variable].name


def ir_name(value: Value | None) -> str | None:
    if not isinstance(value, Argument | Instruction) or value.name is None:
        return None
    if _BARE.fullmatch(value.name):
        return f"%{value.name}"
    data = value.name.encode(errors="surrogateescape")
    return '%"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data) + '"'


class Namer:
    """Makes `Names`. Arguments are named first and the rest in the order of the calls, which is fixed."""

    def __init__(self, procedure: Procedure, earlier: Names | None = None) -> None:
        """If `earlier` is about the same flow graph, the procedure's symbols must extend its symbols."""
        self._procedure, self._symbols, self._hints = procedure, procedure.symbols, procedure.hints
        self._worded = wording_of(procedure)
        is_same = earlier is not None and earlier.procedure.flow is procedure.flow
        self._inputs = dict(earlier.inputs) if earlier and is_same else {}
        self._by_identity = dict(earlier.by_identity) if earlier else {}
        self._by_meaning = dict(earlier.by_meaning) if earlier else {}
        self._taken = {found.name for found in self._by_identity.values()}
        # An argument that has no symbol, such as a float or a kernel's array, still has its name.
        own = [procedure.function.source_names.get(each, each.name) for each in procedure.function.arguments]
        self._of_arguments = {*own, *(re.split(r"[.\[]", name)[0] for name in own if self._hints.hides_ir)}
        self._indices = sum(
            isinstance(identity, tuple) and identity[0] is Role.INDEX for identity in self._by_identity
        )
        self.add(filter(None, map(procedure.variable, procedure.function.arguments)))

    def names(self) -> Names:
        return Names(
            self._procedure.copy(), dict(self._inputs), dict(self._by_identity), dict(self._by_meaning)
        )

    def add_indices(self) -> None:
        for loop in self._procedure.flow.loops:
            self.name(self._symbols.index(loop))

    def add(self, variables: Iterable[Var]) -> None:
        for variable in self._symbols.in_order(variables):
            self.name(variable)

    def find(self, variable: Var) -> Input | None:
        return self._inputs.get(variable)

    def reserve(self, variable: Var, found: Input) -> None:
        """Enter a variable that has been named elsewhere."""
        self._inputs[variable] = found
        self._taken.add(found.name)

    def name(self, variable: Var) -> str:
        if variable not in self._symbols:
            return variable.name
        if (found := self._inputs.get(variable)) is None:
            origin = self._symbols[variable]
            if origin.role is Role.PROVENANCE:
                self._inputs[variable] = self._array(origin)
                return self._inputs[variable].name
            user = self._procedure.prepared.user_value(origin.value) if origin.value else None
            if user is not None and origin.role is Role.MEMORY and origin.block is not None:
                self._symbols.amend(variable, is_named=True)
            wanted, identity = self._suggest(origin, user), self._identity(variable, user)
            if (found := self._by_identity.get(identity)) is None:
                found = self._describe(wanted, origin, user)
                meaning = self._meaning(identity, origin, found.description)
                if (name := self._take(found, meaning, origin)) != wanted:
                    found = replace(found, name=name)
                self._by_identity[identity] = found
                self._indices += origin.role is Role.INDEX
            self._inputs[variable] = found
        return found.name

    def _array(self, origin: Origin) -> Input:
        """Describe the array whose items have this provenance."""
        assert origin.base is not None
        name = self.name(origin.base)
        if (base := self._inputs[origin.base]).is_array or name == ALL_OF_MEMORY:
            return all_of_memory(origin.width, origin.is_pointer)
        suffix, item = items_phrase(origin.width, origin.is_pointer)
        if (identity := (Role.PROVENANCE, base, suffix)) not in self._by_identity:
            if self._symbols[origin.base].role is Role.ADDRESS and name != f"{ALL_OF_MEMORY}.address":
                name = name.removesuffix(".address")
            found = Input(
                f"{name}.{suffix}",
                None,
                False,
                f"the array of {item}s at {base.name}, on entry",
                origin.width,
                origin.is_pointer,
                base.known_at_entry,
                (base, 0),
                is_array=True,
            )
            self._by_identity[identity] = replace(found, name=self._take(found, identity, origin))
        return self._by_identity[identity]

    def _meaning(self, identity: Hashable, origin: Origin, description: str) -> Hashable:
        if not isinstance(identity, tuple) or identity[0] is not self._procedure.flow:
            return identity
        return identity[0], description, origin.value if origin.address is None else origin.obstacle

    def _take(self, wanted: Input, meaning: Hashable, origin: Origin) -> str:
        """Give out the name that is wanted, with a number after it if it is not free."""
        stem = self._stem(wanted, meaning, origin)
        if "::" in stem and julia.is_method(self._procedure.function.name):
            stem = julia.without_type(stem)
        name, copy = stem, 1
        reserved = () if origin.role is Role.ARGUMENT else self._of_arguments
        while name in self._taken or name in reserved or not self._claim(name, meaning):
            copy += 1
            name = f"{stem}_{copy}"
        self._taken.add(name)
        self._by_meaning.setdefault(meaning, name)
        return name

    def _stem(self, wanted: Input, meaning: Hashable, origin: Origin) -> str:
        return wanted.name

    def _claim(self, name: str, meaning: Hashable) -> bool:
        return True

    def _identity(self, variable: Var, user: Value | None) -> Hashable:
        """This is equal for variables of a function's several analyses only if they are one quantity."""
        origin = self._symbols[variable]
        if origin.role in OWN_NAME:
            return origin.role, origin.description
        if origin.address is not None and origin.block is None and (base := self._base(origin.address)):
            return self._identity(base, None), origin.address.constant, origin.width, variable.low < 0
        return user if user and origin.address is None else (self._procedure.flow, variable)

    def _suggest(self, origin: Origin, user: Value | None) -> str:
        if origin.role is Role.INDEX:
            return f"k{self._indices + 1}"
        if isinstance(origin.value, Argument) and origin.value.name in self._hints.names:
            return self._hints.names[origin.value.name]
        if origin.role is Role.REGISTER or (origin.role is Role.MEMORY and origin.name):
            return origin.name
        if origin.address is not None and origin.block is None and (place := self._place(origin)):
            return place
        if origin.value is not None and (source := self._procedure.function.source_names.get(origin.value)):
            return source
        if origin.role is Role.CHOICE:
            return f"way_{origin.name}"
        if self._hints.hides_ir and origin.block is not None:
            return self._by_line(origin, origin.block)
        own = user.name if isinstance(user, Instruction) else None
        name = own or origin.name or getattr(origin.value, "name", None)
        if not name or not name[0].isdigit():
            return name or "loaded"
        return f"arg{name}" if origin.role is Role.ARGUMENT else f"v{name}"

    def _by_line(self, origin: Origin, block: str) -> str:
        own = [origin.value] if isinstance(origin.value, Instruction) else []
        nearby = self._procedure.function.blocks[block].instructions
        line = next((each.location.line for each in (*own, *nearby) if each.location), None)
        return "computed" if line is None else f"computed_at_line_{line}"

    def _base(self, address: Term) -> Var | None:
        base = (address - address.constant).atom
        return base if isinstance(base, Var) and self._symbols[base].block is None else None

    def _place(self, origin: Origin) -> str | None:
        """`v[0]` is what `v` points to, `v.at8` what is 8 bytes further on, and `N` the value of a global."""
        assert origin.address is not None
        if (base := self._base(origin.address)) is None:
            return None
        name, offset = self.name(base), origin.address.constant
        if self._symbols[base].role is Role.ADDRESS:
            name = name.removesuffix(".address")
            if offset == 0:
                return name
        argument = self._symbols[base].value
        if isinstance(argument, Argument) and (own := self._hints.place(argument.name, offset, origin.width)):
            return own
        return f"{name}.at{offset}".replace("at-", "before") if offset else f"{name}[0]"

    def _describe(self, name: str, origin: Origin, user: Value | None) -> Input:
        description, place = origin.description, None
        if self._hints.hides_ir and isinstance(origin.value, Instruction) and origin.value.block is not None:
            description = quote(origin.value)
        if origin.role is Role.INDEX:
            description += " (after that loop, the back edges it took)"
        if origin.role is Role.MEMORY and origin.name:
            description = "set by the OpenMP runtime for this thread"
        elif origin.address is not None:
            if (base := self._base(origin.address)) is not None:
                where = f"offset {origin.address.constant} from {self.name(base)}"
                place = self._inputs[base], origin.address.constant
            elif origin.block is not None and origin.reader is not None and origin.address.size > _SHORT:
                where = f"the address that {quote(origin.reader)} reads"
            else:
                self.add(origin.address.variables)
                where = f"address {Count(Estimate(Kind.EXACT, origin.address), self.name).text}"
            when = "on entry" if origin.block is None else f"in {origin.block}"
            description = f"the {origin.width}-bit value at {where}, {when}"
        description = self._worded(description)
        is_argument, is_early = origin.role is Role.ARGUMENT, origin.block is None
        return Input(
            name,
            ir_name(user),
            is_argument,
            description,
            origin.width,
            origin.is_pointer,
            is_early,
            place if is_early else None,
            origin.is_float,
        )
