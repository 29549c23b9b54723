"""A `Procedure` is a function that is ready to be analysed, with the variables of its counts."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from tripcount.arith.terms import Var
from tripcount.cfg.doom import Doom
from tripcount.cfg.flow import Flow, NaturalLoop
from tripcount.ir.model import Argument, Function, Location, Module
from tripcount.scev.symbols import Hints, Symbols
from tripcount.scev.values import declare_value
from tripcount.ssa.prepare import Prepared


@dataclass(frozen=True, eq=False, slots=True)
class Procedure:
    """A prepared function with its control flow. Only `symbols` changes, in an analysis's own copy."""

    module: Module
    prepared: Prepared
    flow: Flow
    doom: Doom
    hints: Hints
    symbols: Symbols
    _locations: dict[NaturalLoop, Location | None] = field(default_factory=dict)

    @staticmethod
    def of(module: Module, prepared: Prepared, flow: Flow, doom: Doom, hints: Hints) -> Procedure:
        """Make a procedure whose first variables are its integer and pointer arguments."""
        symbols = Symbols()
        for argument in prepared.function.arguments:
            if argument.type.is_scalar:
                declare_value(symbols, argument, module, prepared.function, hints)
        return Procedure(module, prepared, flow, doom, hints, symbols)

    @property
    def function(self) -> Function:
        return self.prepared.function

    def variable(self, argument: Argument) -> Var | None:
        return self.symbols.find(argument)

    def location_of(self, loop: NaturalLoop) -> Location | None:
        if loop not in self._locations:
            self._locations[loop] = self._find_location(loop)
        return self._locations[loop]

    def _find_location(self, loop: NaturalLoop) -> Location | None:
        for latch in loop.latches:
            if (location := self.function.loop_locations.get(latch)) is not None:
                return location
        labels = [loop.header, *[source for source, _ in loop.exits]]
        found = (
            each.location for label in labels for each in reversed(self.function.blocks[label].instructions)
        )
        return next((location for location in found if location is not None and location.line), None)

    def copy(self) -> Procedure:
        return replace(self, symbols=self.symbols.copy())
