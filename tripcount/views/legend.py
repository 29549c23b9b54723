"""The formulas of one page, with the `where` list that says what their parts and symbols stand for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial

from tripcount.arith.context import Context
from tripcount.arith.facts import NOTHING
from tripcount.arith.terms import TRUE
from tripcount.summaries.inputs import Input
from tripcount.symbolic.count import Count
from tripcount.symbolic.formula import Label
from tripcount.symbolic.leading import leading
from tripcount.symbolic.parts import LONG, Parts
from tripcount.symbolic.present import Presenter
from tripcount.symbolic.text import write
from tripcount.views import phrases
from tripcount.views.conditions import worded
from tripcount.views.page import Page, Span, Style
from tripcount.views.values import Value, number_text

_IN_FULL = "  in full"


class Legend:
    def __init__(self, counts: Iterable[Count], inputs: Mapping[str, Input]) -> None:
        """`counts` are those that the page may show."""
        self._inputs, self._worded = inputs, cache(partial(worded, inputs=inputs))
        known = [count for count in dict.fromkeys(counts) if count.text is not None]
        rests = [self._worded(each).rest for each in known if each.estimate.condition is not TRUE]
        formulas = [each.formula for each in known if each.formula and len(each.text or "") > LONG]
        tests = [each.test for each in rests if len(each.condition_text) > LONG]
        taken = {*inputs, *(name for count in known for name in count.symbol_names)}
        self._parts = Parts([*formulas, *tests], taken)
        self.shown: list[Count] = []
        self._has_words = False

    def spans(
        self, count: Count, value: Value | None, unit: Callable[[int], str] = number_text
    ) -> list[Span]:
        self.shown.append(count)
        text = (
            self._parts.shortened(count.formula) if count.formula and len(count.text or "") > LONG else None
        )
        return phrases.count_spans(count, value, unit, text)

    def add_count(
        self,
        page: Page,
        guide: str,
        topic: str,
        count: Count,
        value: Value | None,
        unit: Callable[[int], str] = number_text,
    ) -> None:
        """A formula that is too long to take in comes after its value, or else after its leading terms."""
        if len(count.text or "") > LONG:
            if value is not None and value.number is not None:
                page.row(guide, topic, (phrases.formula(count, unit(value.number)), Style.VALUE))
                topic, value = _IN_FULL, None
            elif value is None and (found := self._leading(count)) is not None:
                about = phrases.formula(count, f"about {found[0]}"), phrases.KIND_STYLES[count.kind]
                page.row(guide, topic, about, (f"  for large {found[1]}", Style.FAINT))
                topic = _IN_FULL
        page.row(guide, topic, *self.spans(count, value, unit))

    def _leading(self, count: Count) -> tuple[str, str] | None:
        """Return the leading terms, and the inputs that are taken to be large."""
        term, condition = count.estimate.term, count.estimate.condition
        with Context():
            if term is None or (found := leading(term, condition)) is None:
                return None
            plain = Presenter(count.name_of, (), NOTHING)
            gaps = {gap: Label(f"({write(plain.term(each))})") for gap, each in found.differences.items()}
            presenter = Presenter(lambda each: gaps.get(each) or count.name_of(each), (), NOTHING)
            text = write(presenter.polynomial(found.polynomial))
            names = sorted(write(presenter.term(each.term)) for each in found.inputs)
        has_floats = any(self._inputs[name].is_float for name in names if name in self._inputs)
        return None if has_floats or 2 * len(text) > LONG else (text, ", ".join(names))

    def condition(self, count: Count) -> str | None:
        found = self._worded(count)
        self._has_words |= bool(found.words)
        text = found.rest.condition_text
        return found.text(self._parts.shortened(found.rest.test) if len(text) > LONG else text)

    def add_to(self, page: Page, indices: Mapping[str, str]) -> None:
        """`indices` gives the loop of each iteration number."""
        rows = [(name, f" = {text}") for name, text in self._parts.definitions]
        rows += [
            (name, f" is {meaning}") for name, meaning in phrases.legend(self.shown, self._inputs, indices)
        ]
        for number, (name, text) in enumerate(rows):
            page.row("  ", "" if number else "where", (name, Style.EXACT), text)
        if self._has_words:
            page.row("  ", "", ("`--json` and `condition` give each condition as a test", Style.FAINT))
