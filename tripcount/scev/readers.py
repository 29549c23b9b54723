"""This module decides which load, if any, the symbol of a place in memory is named after.

Users take the symbol's value from that load, so it has to have run wherever the symbol is used.
"""

from __future__ import annotations

from collections.abc import Iterable

from tripcount.arith.terms import Var
from tripcount.cfg.flow import Flow
from tripcount.ir.model import Instruction
from tripcount.scev.symbols import Role, Symbols


class Readers:
    def __init__(self, flow: Flow, symbols: Symbols) -> None:
        self._flow, self._symbols = flow, symbols
        self.names = True  # whether symbols are named at all
        self.loads: dict[Var, list[Instruction]] = {}  # those that give a place's symbol
        self._users: dict[Var, list[Instruction]] = {}  # those whose result depends on it

    def add(self, variable: Var, user: Instruction, is_equal: bool) -> None:
        """Record that `user` depends on `variable`, and find a load that equals it at all its uses."""
        self._users.setdefault(variable, []).append(user)
        if is_equal:
            self.loads.setdefault(variable, []).append(user)
        origin = self._symbols[variable]
        if origin.role is Role.MEMORY and self.names and variable in self.loads:
            first = min(self.loads[variable], key=lambda each: self._flow.position[each.block or ""])
            is_current = origin.block is None or all(
                self._flow.dominates(first.block or "", each.block or "") for each in self._users[variable]
            )
            self._symbols.amend(variable, value=first if is_current else None)

    def admit(self, variables: Iterable[Var], user: Instruction) -> bool:
        """Record that `user` depends on the symbols of places, unless one is named after a load elsewhere."""
        for variable in self._symbols.in_order(variables):
            origin = self._symbols[variable]
            if origin.role is Role.MEMORY and origin.block is not None:
                named = origin.value.block if isinstance(origin.value, Instruction) else None
                if named is not None and not self._flow.dominates(named, user.block or ""):
                    return False
                self.add(variable, user, is_equal=False)
        return True
