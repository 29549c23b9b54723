"""The report on a module: a mapping of its defined functions, each analysed on demand."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from tripcount.arith.terms import Term
from tripcount.errors import UnknownNameError
from tripcount.ir.demangle import aliases, demangle
from tripcount.report.context import Context
from tripcount.report.function import FunctionReport
from tripcount.symbolic.parse import parse_condition

if TYPE_CHECKING:
    from tripcount.views.page import Page


class ModuleReport(Mapping[str, FunctionReport]):
    def __init__(self, context: Context) -> None:
        self.context = context
        self.file, self.notes = context.module.file, context.module.notes
        self._defined = dict.fromkeys(context.module.defined)
        self._reports: dict[str, FunctionReport] = {}

    def __getitem__(self, name: str) -> FunctionReport:
        """By symbol name, or by a demangled name that only one function has."""
        if name not in self._defined:
            matches = self.matching(name)
            if len(matches) > 1:
                raise UnknownNameError(f"{name!r} is ambiguous: it fits {', '.join(matches)}", self.file)
            name = matches[0]
        if name not in self._reports:
            self._reports[name] = FunctionReport(self.context, name)
        return self._reports[name]

    def __contains__(self, name: object) -> bool:
        return name in self._defined

    def __iter__(self) -> Iterator[str]:
        return iter(self._defined)

    def __len__(self) -> int:
        return len(self._defined)

    def matching(self, name: str) -> list[str]:
        """The symbol names of the functions that a user may mean. There is at least one."""
        if (bare := str(name).removeprefix("@")) in self._defined:
            return [bare]
        if found := [symbol for symbol in self._defined if bare in aliases(symbol)]:
            return found
        if bare in self.context.module.functions:
            raise UnknownNameError(f"{bare!r} is declared but has no body here", self.file)
        raise UnknownNameError.among("function", bare, map(demangle, self._defined), self.file)

    def check_options(self) -> None:
        """Refuse a block or a fact that fits no function, since it would silently do nothing."""
        options, functions = self.context.options, self.context.module.functions
        for label in options.ignore_exits:
            if not any(label in functions[name].blocks for name in self):
                raise UnknownNameError.among(
                    "block", label, (b for f in self for b in functions[f].blocks), self.file
                )
        for text in options.assume:
            if not any(text in self[name].assumptions for name in self):
                self._explain_unused(text)

    def _explain_unused(self, text: str) -> None:
        known = {name: report for report in self.values() for name in report.named_inputs}

        def lookup(name: str) -> Term:
            if name not in known:
                raise UnknownNameError.among("symbol", name, known, self.file)
            return known[name].lookup(name)

        parse_condition(text, lookup)
        raise UnknownNameError(f"no one function has all the symbols of {text!r}", self.file)

    def __rich__(self) -> Page:
        from tripcount.views import reports

        return reports.page(self)

    def __str__(self) -> str:
        return str(self.__rich__())

    def _repr_html_(self) -> str:
        from tripcount.views import reports

        return reports.html(self)

    def to_json(self) -> str:
        """What `tripcount analyze --json` writes, and `tripcount.load_report` opens."""
        from tripcount.views import reports

        return reports.json(self.context, self.values())

    def __repr__(self) -> str:
        return f"<ModuleReport {self.file}: {len(self)} functions>"
