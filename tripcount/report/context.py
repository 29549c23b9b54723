"""A module with the user's options, and the work that its functions share."""

from __future__ import annotations

from dataclasses import dataclass, field

from tripcount.cfg.doom import Returns, find_doom
from tripcount.cfg.flow import Flow
from tripcount.counts.analysis import Analysis
from tripcount.ir.model import Module
from tripcount.scev.symbols import Hints
from tripcount.ssa.prepare import Inline, Prepared, Preparer


@dataclass(frozen=True, slots=True)
class Options:
    success: int | None = None
    ignore_exits: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    hints: Hints = field(default_factory=Hints)


@dataclass(frozen=True, slots=True)
class Subject:
    """One way of preparing a function, and its analysis."""

    prepared: Prepared
    analysis: Analysis


class Context:
    def __init__(self, module: Module, options: Options) -> None:
        self.module, self.options = module, options
        self._returns = Returns(module)
        self._preparer = Preparer(module, self._returns)

    def prepare(self, name: str, inline: Inline) -> Prepared:
        return self._preparer.prepare(name, inline)

    def subject(self, name: str, inline: Inline) -> Subject:
        prepared, options = self.prepare(name, inline), self.options
        flow = Flow(prepared.function)
        doom = find_doom(flow, self._returns, options.success, options.ignore_exits)
        return Subject(prepared, Analysis(self.module, flow, doom, self._preparer.effects, options.hints))
