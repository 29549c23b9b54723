"""Names for the variables that only plans have.

A report lists the symbols of all its plans together, so no name may stand for two values. Plans are asked for
in any order, so neither may a name go to the first that wants it. A value therefore gets a plain name only if
no other can want that name. The rest carry a digest of what they are.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from functools import cached_property
from hashlib import blake2s

from tripcount.arith.terms import Var
from tripcount.counts.procedure import Procedure
from tripcount.ir.model import Value
from tripcount.scev.symbols import Origin, Role
from tripcount.summaries.inputs import Input
from tripcount.summaries.names import OWN_NAME, Namer, Names


class Register:
    """It has the names in the counts of one report and of its callees, and those that its plans add."""

    def __init__(self, reported: Callable[[], Names]) -> None:
        self._reported = reported

    @cached_property
    def reported(self) -> Names:
        return self._reported()

    @cached_property
    def meanings(self) -> dict[str, Hashable]:
        imported = dict.fromkeys(found.name for found in self.reported.inputs.values())
        return imported | {name: meaning for meaning, name in self.reported.by_meaning.items()}


class PlanNamer(Namer):
    def __init__(self, procedure: Procedure, earlier: Names, register: Register) -> None:
        self._register = register
        super().__init__(procedure, earlier)

    def _identity(self, variable: Var, user: Value | None) -> Hashable:
        """The promise that no buffers overlap is the same in all plans."""
        return Role.APART if variable is self._symbols.find(Role.APART) else super()._identity(variable, user)

    def _stem(self, wanted: Input, meaning: Hashable, origin: Origin) -> str:
        if origin.role in OWN_NAME:
            return wanted.name
        if (name := self._register.reported.by_meaning.get(meaning)) is not None:
            return name
        if meaning is Role.APART or self._is_alone(wanted, origin):
            return wanted.name
        anchor = origin.value if origin.address is None else origin.obstacle
        what = wanted.description, getattr(anchor, "name", None), getattr(anchor, "block", None), self._size
        return f"{wanted.name}_{blake2s(repr(what).encode(), digest_size=2).hexdigest()}"

    def _claim(self, name: str, meaning: Hashable) -> bool:
        """Names can still meet where two digests do, or where two plans read one place at two widths."""
        if isinstance(meaning, tuple) and meaning[0] in OWN_NAME and name not in self._in_program:
            return True  # without solving the callees' loops
        return self._register.meanings.setdefault(name, meaning) == meaning

    def _is_alone(self, wanted: Input, origin: Origin) -> bool:
        """Say whether the name is spelled from a place on entry, or is that of just one value."""
        if origin.role is Role.PROVENANCE or wanted.place is not None:
            return True
        if origin.value is None or origin.address is not None:
            return False
        if wanted.name == self._procedure.function.source_names.get(origin.value):
            return self._in_source[wanted.name] == 1
        return (
            wanted.ir_name in (f"%{wanted.name}", f"%{wanted.name[1:]}") and not self._in_source[wanted.name]
        )

    @cached_property
    def _in_source(self) -> Counter[str]:
        return Counter(self._procedure.function.source_names.values())

    @cached_property
    def _in_program(self) -> set[str | None]:
        values = (each for block in self._procedure.function.blocks.values() for each in block.instructions)
        return {*self._in_source, *self._procedure.module.variables, *(each.name for each in values)}

    @property
    def _size(self) -> int:
        """This tells the function with all its callees inlined from the one with few."""
        return len(self._procedure.function.blocks)
