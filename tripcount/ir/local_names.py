"""This module chooses how the writer spells the values and blocks of a function."""

from __future__ import annotations

from tripcount.ir.model import Function, TypeKind, Value
from tripcount.ir.tokens import identifier, is_number


class LocalNames:
    """A distinct spelling, with its "%", for each argument, block and result of one function.

    A name is kept wherever LLVM allows it. A number that is out of order is quoted, a name that is in use
    gets a suffix, and a value without a name is called "value".
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        self.values: dict[Value, str] = {}
        self.labels: dict[str, str] = {}
        self._last_number = -1
        self._used: set[str] = set()
        self._suffix = 0
        self._wanted = {each.name for each in function.instructions}
        self._wanted.update(function.blocks, [each.name for each in function.arguments])
        for argument in function.arguments:
            self.values[argument] = self._choose(argument.name)
        for label, block in function.blocks.items():
            self.labels[label] = self._choose(label)
            for instruction in block.instructions:
                if instruction in self.values:
                    raise ValueError(f"{instruction!r} is in @{function.name} twice")
                if instruction.type.kind is not TypeKind.VOID:
                    self.values[instruction] = self._choose(instruction.name)

    def label(self, label: str) -> str:
        if label not in self.labels:
            raise ValueError(f"@{self.function.name} has no block named {label!r}")
        return self.labels[label]

    def _choose(self, name: str | None) -> str:
        if name and is_number(name) and int(name) > self._last_number:
            self._last_number = int(name)
            return f"%{name}"
        spelling = identifier(name) if name else None
        while spelling is None or spelling in self._used:
            self._suffix += 1
            if (fresh := f"{name or 'value'}.{self._suffix}") not in self._wanted:
                spelling = identifier(fresh)
        self._used.add(spelling)
        return f"%{spelling}"
