"""The function whose tape is being planned, with the analyses that every stage shares."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property

from tripcount.cache.control import Control
from tripcount.cache.interface import Interface
from tripcount.cache.regions import Regions
from tripcount.counts.analysis import Analysis
from tripcount.ir.model import Instruction
from tripcount.memory.alias import Aliasing
from tripcount.memory.effects import Effects
from tripcount.summaries.names import Names


class Body:
    """Make and use it inside one `Context`. Loops are solved only if a number is asked for."""

    def __init__(
        self,
        arguments: Names,
        effects: Effects,
        callees: Mapping[Instruction, Interface | str],
        analyse: Callable[[], Analysis],
    ) -> None:
        """`callees` has, for each call of a defined function, its interface or why it is not followed."""
        self.arguments, procedure = arguments, arguments.procedure
        self.procedure, self.module, self.function = procedure, procedure.module, procedure.function
        self.flow, self.calls, self._analyse = procedure.flow, effects.calls, analyse
        self.aliasing = Aliasing(self.module, self.flow, effects)
        self.control = Control(self.flow, procedure.doom)
        self.regions = Regions(self.aliasing)
        live = [(call, found) for call, found in callees.items() if call in self.control.rank]
        self.followed = {call: found for call, found in live if isinstance(found, Interface)}
        self.refused = {call: found for call, found in live if isinstance(found, str)}

    @property
    def is_analysed(self) -> bool:
        return "analysis" in vars(self)

    @cached_property
    def analysis(self) -> Analysis:
        return self._analyse()
