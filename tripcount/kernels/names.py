"""Names for the symbols of a kernel that are not its arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tripcount.ir.model import Instruction, Value
from tripcount.kernels.parameters import Leaf, Part, Slot, items_name, items_of
from tripcount.report.context import Subject
from tripcount.report.names import Names
from tripcount.scev.symbols import Origin, Role


@dataclass(frozen=True, slots=True)
class FirstValue:
    """An item of an array that the kernel writes, as it is when the call starts."""

    leaf: Leaf
    offset: int  # in bytes

    def read(self, arguments: Sequence[Any]) -> int | None:
        """Signed, as every symbol is. None if the array has no such item."""
        array = self.leaf.pick(arguments)
        step = array.strides[0] if self.leaf.type.layout == "A" else array.itemsize
        place, rest = divmod(self.offset, step or array.itemsize)
        if rest or not 0 <= place < array.size:
            return None
        return int(items_of(self.leaf, array)[place].view(f"i{array.itemsize}"))


class KernelNames(Names):
    def __init__(self, first: Subject, slots: Sequence[Slot]) -> None:
        self._arrays = {s.name: s.leaf for s in slots if s.part is Part.DATA and items_name(s.leaf)}
        self.first_values: dict[str, FirstValue] = {}
        super().__init__(first)

    def _suggest(self, subject: Subject, origin: Origin, user: Value | None) -> str:
        name = super()._suggest(subject, origin, user)
        if origin.block is None or origin.role not in (Role.OPAQUE, Role.MEMORY, Role.CARRIED):
            return name
        if origin.value in subject.prepared.function.source_names:
            return name
        place = _line(subject, origin)
        return "computed" if place is None else f"computed_at_line_{place}"

    def _place(self, subject: Subject, origin: Origin) -> str | None:
        name = super()._place(subject, origin)
        if name is None or origin.address is None or (base := self._base(subject, origin.address)) is None:
            return name
        leaf = self._arrays.get(self.name(subject, base))
        if leaf is None or leaf.type.dtype.bitwidth != origin.width:
            return name
        index, rest = divmod(origin.address.constant, origin.width // 8)
        if not rest and leaf.type.dtype.signed and (leaf.type.layout != "A" or not index):
            name = f"{items_name(leaf)}[{index}]"
        self.first_values[name] = FirstValue(leaf, origin.address.constant)
        return name


def _line(subject: Subject, origin: Origin) -> int | None:
    own = [origin.value] if isinstance(origin.value, Instruction) else []
    nearby = subject.prepared.function.blocks[origin.block or ""].instructions
    return next((each.location.line for each in (*own, *nearby) if each.location), None)
