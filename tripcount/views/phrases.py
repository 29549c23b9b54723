"""How counts, places and symbols are put into words, the same in every view."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePath

from tripcount.arith.estimate import Kind
from tripcount.ir.model import Location
from tripcount.summaries.inputs import Input
from tripcount.symbolic.count import Count
from tripcount.views.conditions import worded
from tripcount.views.page import Span, Style
from tripcount.views.values import Value, number_text

KIND_STYLES = {Kind.EXACT: Style.EXACT, Kind.BOUND: Style.BOUND, Kind.UNKNOWN: Style.UNKNOWN}


def formula(count: Count, text: str | None = None) -> str:
    """The number alone, without its condition or reason. `text` may be a shorter one than the count's."""
    if count.text is None:
        return "unknown"
    return f"{'at most ' * (count.kind is Kind.BOUND)}{text or count.text}"


def condition(count: Count) -> str | None:
    found = worded(count, {})
    return found.text(found.rest.condition_text)


def statement(count: Count) -> str:
    """The number with its whole condition, so that two counts differ if their statements do."""
    return formula(count) + (f" if {count.condition_text}" if count.condition_text != "True" else "")


def count_spans(
    count: Count, value: Value | None, unit: Callable[[int], str] = number_text, text: str | None = None
) -> list[Span]:
    spans = [(formula(count, text), KIND_STYLES[count.kind])]
    if value is not None and value.number is not None:
        if unit(value.number) != count.text:
            spans += [("  = ", Style.FAINT), (unit(value.number), Style.VALUE)]
    elif value is not None and value.excuse:
        spans.append((f"  ({value.excuse})", Style.FAINT))
    return spans


def line(location: Location) -> str:
    return f"{PurePath(location.file).name}:{location.line}"


def place(location: Location | None) -> str:
    """`file:line`. Inlined code also has the line that brought it in."""
    if location is None:
        return ""
    outermost = location
    while outermost.inlined_at is not None:
        outermost = outermost.inlined_at
    return line(location) if outermost is location else f"{line(location)}, inlined at {line(outermost)}"


def title(name: str, inputs: Mapping[str, Input], location: Location | None) -> list[Span]:
    arguments = [found.name for found in inputs.values() if found.is_argument]
    spans = [(name, Style.TITLE)]
    if arguments[:2] == ["retptr", "excinfo"]:  # Numba's, with each array in seven or more pieces
        arguments = []
    if arguments:
        spans.append((f"({some(arguments, 8)})", Style.PLAIN))
    return [*spans, (f"  {place(location)}", Style.FAINT)]


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[str], most: int = 6) -> str:
    listed = list(names)
    if len(listed) <= most:
        return ", ".join(listed)
    return f"{', '.join(listed[: most - 1])} and {len(listed) - most + 1:,} more"


def legend(
    counts: Iterable[Count], inputs: Mapping[str, Input], indices: Mapping[str, str]
) -> list[tuple[str, str]]:
    """What the symbols of these counts stand for, but for arguments. `indices` gives each index's loop."""
    rows = []
    for name in dict.fromkeys(name for count in counts for name in count.symbol_names):
        if name in indices:
            rows.append((name, f"the iteration number of {indices[name]}, from 0"))
        elif (found := inputs.get(name)) is not None and not found.is_argument:
            rows.append((name, found.description))
    return rows


def bindings(values: Mapping[str, object]) -> str:
    """Arrays are left out."""
    return ", ".join(f"{name} = {value}" for name, value in values.items() if not hasattr(value, "__len__"))
