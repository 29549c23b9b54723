"""This module finds the definitions of named struct types, and which of them contain which."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping

from tripcount.errors import InputError
from tripcount.ir.limits import MAX_TYPE_DEPTH
from tripcount.ir.tokens import NAME

_DEFINITION = re.compile(rf"\n(%{NAME}) = type (.*)")
# A typed pointer does not hold what it points to.
_NAMED = re.compile(r'(%(?:[-\w.$]++|"[^"]*"))(?! ?[*(]| addrspace)|"[^"]*"|;.*')


class NamedTypes:
    def __init__(self, text: str) -> None:
        """Find the definitions in `text` that are laid out as LLVM prints them."""
        self.bodies: Mapping[str, str] = dict(_DEFINITION.findall("\n" + text)) if " = type " in text else {}
        self._parts = {name: list(filter(None, _NAMED.findall(body))) for name, body in self.bodies.items()}

    def parts_first(self, name: str, done: Container[str]) -> list[str]:
        """List `name` and the named types in it that are not `done`, each after those that it contains."""
        order: dict[str, None] = {}
        path = {name: iter(self._parts.get(name, ()))}
        while path:
            parts = path[next(reversed(path))]
            part = next((p for p in parts if p not in done and p not in order and p not in path), None)
            if part is None:
                order[path.popitem()[0]] = None
            else:
                path[part] = iter(self._parts.get(part, ()))
        return list(order)

    def check_depth(self) -> None:
        """Refuse types nested so deeply that LLVM would take quadratic time. LLVM refuses a cycle."""
        depths: dict[str, int] = {}
        for name in self.bodies if len(self.bodies) > MAX_TYPE_DEPTH else ():
            for part in self.parts_first(name, depths):
                depths[part] = 1 + max(
                    (depths.get(inner, 0) for inner in self._parts.get(part, ())), default=0
                )
                if depths[part] > MAX_TYPE_DEPTH:
                    raise InputError(f"the type {part} is nested deeper than the limit of {MAX_TYPE_DEPTH}")
