"""Cache plans in the terminal, as JSON and in Jupyter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tripcount.cache.checkpointing import Checkpointing
from tripcount.ir.demangle import demangle
from tripcount.report.plan import Entry, NamedPlan, PlanView, Sized
from tripcount.summaries.inputs import Input
from tripcount.symbolic.count import Count
from tripcount.symbolic.parts import LONG
from tripcount.views import phrases, to_html
from tripcount.views.legend import Legend
from tripcount.views.page import Page, Style
from tripcount.views.to_json import Json, count_json, document, inputs_json, location_json
from tripcount.views.values import Value, size_text, value_of

_MOST_ENTRIES = 5
_MOST_CALLS = 20


@dataclass(frozen=True, slots=True)
class Tape:
    """This is a plan, with the values and the budget that it is shown for."""

    plan: NamedPlan
    assumptions: tuple[str, ...] = ()  # the report's, beside the plan's own
    at: Mapping[str, float] = field(default_factory=dict)
    checkpointing: Checkpointing | None = None

    @property
    def counts(self) -> Iterator[Count]:
        return _counts(self.plan)

    @property
    def inputs(self) -> Mapping[str, Input]:
        return _inputs(self.plan)

    @property
    def entries(self) -> list[Entry]:
        """The largest come first: at the given values if they fix every size, or else for large inputs."""
        entries = self.plan.entries
        sizes = [value_of(entry.bytes, self.at).number for entry in entries]
        if None in sizes:
            return list(entries)
        return [entries[k] for k in sorted(range(len(entries)), key=lambda k: -(sizes[k] or 0))]

    @property
    def all_assumptions(self) -> list[str]:
        return list(dict.fromkeys((*self.assumptions, *self.plan.assumptions)))


def _counts(plan: PlanView) -> Iterator[Count]:
    yield plan.bytes
    for entry in plan.entries:
        yield from filter(None, (entry.slots, entry.bytes, entry.offset, entry.index))


def _inputs(plan: PlanView) -> Mapping[str, Input]:
    """Return the arguments, and the other symbols that the plan uses."""
    used = {name for count in _counts(plan) for name in count.symbol_names}
    return {name: i for name, i in plan.named_inputs.items() if i.is_argument or name in used}


def tape_page(tape: Tape, *, fold: bool = True) -> Page:
    plan, page = tape.plan, Page()
    function = plan.names.procedure.function
    page.add(*phrases.title(demangle(function.name), tape.inputs, function.location))
    entries = [entry for entry in tape.entries if not fold or entry.slots.text != "0"]
    shown = entries[:_MOST_ENTRIES] if fold and len(entries) > _MOST_ENTRIES + 1 else entries
    legend = Legend([plan.bytes, *(entry.bytes for entry in shown)], tape.inputs)
    legend.add_count(page, "  ", "tape bytes", plan.bytes, _value(plan.bytes, tape), size_text)
    if condition := legend.condition(plan.bytes):
        page.row("  ", "  provided", (condition, Style.BOUND))
    if plan.bytes.reason and not plan.unknown_calls:
        page.row("  ", "  because", plan.bytes.reason)
    calls = plan.unknown_calls[: _MOST_CALLS if fold else None]
    for call in calls:
        where = f" at {phrases.place(call.location)}" if call.location else ""
        page.row(
            "  ",
            "  because",
            "of the call to ",
            (demangle(call.name), Style.UNKNOWN),
            f"{where}: {call.reason}",
        )
    if rest := len(plan.unknown_calls) - len(calls):
        page.row("  ", "", (f"and {phrases.plural(rest, 'more call')} (--all lists them)", Style.FAINT))
    for entry in shown:
        _entry(page, legend, entry, tape, is_last=entry is entries[-1])
    if rest := len(entries) - len(shown):
        page.add((f"and {rest:,} smaller entries (--all lists them)", Style.FAINT), lead="  └─ ")
    for callee in plan.callees[: _MOST_CALLS if fold else None]:
        kept = dict.fromkeys(entry.name for entry in callee.entries)
        keeps = f"keeps {phrases.some(kept, 10 if fold else len(kept)) if kept else 'nothing'}"
        said = keeps if kept or callee.bytes.text is not None else "has no plan"
        page.row("  ", "callee", (demangle(callee.name), Style.LABEL), f" {said}")
    if fold and (rest := len(plan.callees) - _MOST_CALLS) > 0:
        page.row("  ", "", (f"and {rest:,} more (--all lists them)", Style.FAINT))
    if plan.recomputed:
        names = dict.fromkeys(value.name for value in plan.recomputed)
        page.row("  ", "recomputed", phrases.some(names, 10 if fold else len(names)))
    legend.add_to(page, {})
    for assumption in tape.all_assumptions:
        page.row("  ", "assuming", assumption)
    if tape.at:
        page.row("  ", "at", phrases.bindings(tape.at))
    if tape.checkpointing is not None:
        _checkpointing(page, tape.checkpointing)
    return page


def _value(count: Count, tape: Tape) -> Value | None:
    value = value_of(count, tape.at) if tape.at or not count.symbol_names else None
    is_plain = value is not None and count.text == str(value.number) and len(count.text) < 4
    return None if is_plain else value


def _entry(page: Page, legend: Legend, entry: Entry, tape: Tape, is_last: bool) -> None:
    lead, guide = ("  └─ ", "       ") if is_last else ("  ├─ ", "  │    ")
    where = (f"  {phrases.place(entry.location)}", Style.FAINT)
    page.add((entry.name, Style.LABEL), f"  {entry.type}", where, lead=lead, hang=guide)
    page.row(guide, "is", entry.text)
    if entry.shares is not None:
        page.row(guide, "slots", "those of ", (entry.shares, Style.LABEL))
    else:
        if len(entry.slots.text or "") <= LONG and entry.callee is None:  # or else it only repeats the bytes
            page.row(guide, "slots", *legend.spans(entry.slots, _value(entry.slots, tape)))
        legend.add_count(page, guide, "bytes", entry.bytes, _value(entry.bytes, tape), size_text)
    if entry.sized is not Sized.ENTRY:
        page.row(guide, "sized", (entry.sized_when, Style.BOUND))
    page.row(guide, "needed", entry.needed)
    page.row(guide, "kept", entry.kept)


def _checkpointing(page: Page, found: Checkpointing) -> None:
    budget = size_text(found.budget)
    if found.fits:
        page.row("  ", "budget", f"{budget}: ", ("the whole tape fits", Style.EXACT))
        return
    if found.feasible:
        page.row("  ", "budget", f"{budget}: ", ("fits with checkpointing", Style.BOUND))
    else:
        least = f"{size_text(found.least_budget)} ({found.least_budget:,} bytes)"
        page.row(
            "  ", "budget", f"{budget}: ", ("nothing fits", Style.FAULT), f"; the least that would is {least}"
        )
    if found.loop is None:
        return
    where = f" at {phrases.place(found.location)}" if found.location else ""
    holding = f", holding {phrases.some(found.state)}" if found.state else ""
    page.row("  ", "  loop", f"{found.loop}{where}, {phrases.plural(found.steps, 'step')}")
    page.row("  ", "  snapshots", f"{found.snapshots:,} of {size_text(found.snapshot_bytes)} each{holding}")
    page.row(
        "  ", "  tape", f"{size_text(found.step_bytes)} for one step, {size_text(found.fixed_bytes)} beside"
    )
    page.row("  ", "  peak", (size_text(found.peak_bytes), Style.VALUE))
    page.row("  ", "  recompute", f"each step runs forward {found.recomputation:,.2f} times on average")


def tape_json(tape: Tape) -> Json:
    plan, at = tape.plan, tape.at
    callees = {callee: position for position, callee in enumerate(plan.callees)}
    function = plan.names.procedure.function
    return {
        "name": function.name,
        "demangled": demangle(function.name),
        "location": location_json(function.location),
        "error": None,
        "inputs": inputs_json(tape.inputs.values(), tape.counts),
        "indices": plan.indices,
        "assumptions": tape.all_assumptions,
        "at": dict(at),
        "bytes": count_json(plan.bytes, at),
        "alignment": plan.alignment,
        "entries": [_entry_json(entry, at, callees) for entry in tape.entries],
        "recomputed": _recomputed_json(plan),
        "callees": [_callee_json(callee, callees) for callee in callees],
        "unknown_calls": [
            {"name": call.name, "location": location_json(call.location), "reason": call.reason}
            for call in plan.unknown_calls
        ],
        "checkpointing": tape.checkpointing and _checkpointing_json(tape.checkpointing),
    }


def _callee_json(plan: PlanView, callees: Mapping[PlanView, int]) -> Json:
    """A callee's numbers are in its own symbols, so the values given for the caller's do not apply."""
    counts = list(_counts(plan))
    return {
        "name": plan.name,
        "demangled": demangle(plan.name),
        "inputs": inputs_json(_inputs(plan).values(), counts),
        "indices": plan.indices,
        "bytes": count_json(plan.bytes, {}),
        "alignment": plan.alignment,
        "entries": [_entry_json(entry, {}, callees) for entry in plan.entries],
        "recomputed": _recomputed_json(plan),
    }


def _recomputed_json(plan: PlanView) -> list[Json]:
    return [
        {"name": v.name, "type": v.type, "location": location_json(v.location), "text": v.text, "how": v.how}
        for v in plan.recomputed
    ]


def _entry_json(entry: Entry, at: Mapping[str, float], callees: Mapping[PlanView, int]) -> Json:
    return {
        "name": entry.name,
        "kind": entry.kind.value,
        "type": entry.type,
        "bits": entry.bits,
        "alignment": entry.alignment,
        "location": location_json(entry.location),
        "text": entry.text,
        "block": entry.block,
        "slots": count_json(entry.slots, at),
        "bytes": count_json(entry.bytes, at),
        "offset": count_json(entry.offset, at),
        "index": entry.index and count_json(entry.index, at),
        "needed": entry.needed,
        "kept": entry.kept,
        "sized": entry.sized.value,
        "sized_when": entry.sized_when,
        "callee": entry.callee and callees[entry.callee],
        "shares": entry.shares,
    }


def _checkpointing_json(found: Checkpointing) -> Json:
    return {
        "budget": found.budget,
        "tape_bytes": found.tape_bytes,
        "fits": found.fits,
        "feasible": found.feasible,
        "least_budget": found.least_budget,
        "loop": found.loop,
        "location": location_json(found.location),
        "steps": found.steps,
        "snapshots": found.snapshots,
        "snapshot_bytes": found.snapshot_bytes,
        "state": found.state,
        "step_bytes": found.step_bytes,
        "fixed_bytes": found.fixed_bytes,
        "peak_bytes": found.peak_bytes,
        "forward_steps": found.forward_steps,
        "recomputation": found.recomputation,
    }


def tape_document(tape: Tape) -> str:
    return document("plan", **tape_json(tape))


def tape_html(tape: Tape) -> str:
    plan, text = tape.plan, to_html.text
    name = text(demangle(plan.names.procedure.function.name), "strong")
    rows = (
        [
            text(entry.name, "code"),
            text(entry.type),
            text(phrases.place(entry.location)),
            to_html.formula(entry.slots),
            to_html.formula(entry.bytes),
            text(entry.needed),
            text(entry.kept),
        ]
        for entry in tape.entries
    )
    notes = [f"{name} is {meaning}." for name, meaning in phrases.legend([plan.bytes], tape.inputs, {})]
    if plan.recomputed:
        notes.append(f"Recomputed: {phrases.some(dict.fromkeys(v.name for v in plan.recomputed), 10)}.")
    notes += [f"Assuming {assumption}." for assumption in tape.all_assumptions]
    headings = ("Entry", "Type", "Line", "Slots", "Bytes", "Needed", "Kept")
    return to_html.table(
        f"Bytes of tape for {name}: {to_html.formula(plan.bytes)}", headings, rows, map(text, notes)
    )
