"""The default view: each function's loops as a tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from textwrap import shorten

from tripcount.ir.demangle import demangle
from tripcount.symbolic.count import Count
from tripcount.views import phrases
from tripcount.views.legend import Legend
from tripcount.views.page import Page, Span, Style
from tripcount.views.records import CalleeLoopRecord, ExitRecord, FunctionRecord, LoopRecord
from tripcount.views.values import NOT_REACHED, Value, value_of

_MOST_EXITS = 5  # of each kind, before the list is folded
_MOST_CALLEE_LOOPS = 12
_SHORT_REASON = 40  # one of up to this many characters stays on its exit's line
_LONGEST_SOURCE = 100
_DEEPEST = 8  # loops below this depth are not indented further


def module_page(file: str, notes: Iterable[str], pages: Sequence[Page], others: str) -> Page:
    """`pages` are of the functions that have something to show, and `others` is a line about the rest."""
    head, foot = Page(), Page()
    head.add((file, Style.FAINT if pages else Style.TITLE))
    for note in notes:
        head.add(note, lead="note: ")
    if not pages:
        head.add(others or "no functions are defined", lead="  ")
    elif others:
        foot.add((others, Style.FAINT))
    return Page.join([head, *pages, foot])


def function_page(function: FunctionRecord, *, fold: bool = True) -> Page:
    """Without `fold`, long lists are shown whole."""
    return _Tree(function, fold).draw()


def loop_name(function: FunctionRecord, loop: LoopRecord) -> str:
    if function.is_kernel and loop.location is not None:
        is_elsewhere = function.location is not None and function.location.file != loop.location.file
        return phrases.line(loop.location) if is_elsewhere else f"line {loop.location.line}"
    return f"loop {loop.header}"


class _Tree:
    def __init__(self, function: FunctionRecord, fold: bool) -> None:
        self._function, self._fold = function, fold
        self._page = Page()
        self._innermost = {(e.source, e.target): loop.header for loop in function.loops for e in loop.exits}
        self._legend = Legend(self._counts(), function.named_inputs)
        self._said: set[str] = set()  # the reasons and conditions that the current loop has given

    def _counts(self) -> Iterator[Count]:
        for loop in self._function.main_loops if self._fold else self._function.loops:
            yield from [loop.total_iterations] if self._function.is_kernel else loop.counts
        yield from (loop.total_iterations for loop in self._shown_callee_loops())

    def _shown_callee_loops(self) -> Sequence[CalleeLoopRecord]:
        loops = self._function.callee_loops
        return loops[: _MOST_CALLEE_LOOPS - 1] if self._fold and len(loops) > _MOST_CALLEE_LOOPS else loops

    def draw(self) -> Page:
        function, page = self._function, self._page
        page.add(*phrases.title(function.demangled, function.named_inputs, function.location))
        if function.error is not None:
            page.add((function.error, Style.FAULT), lead="  ")
        elif function.is_plain:
            page.add("no loops", lead="  ")
        self._loops()
        for cycle in function.irreducible:
            entries, blocks = phrases.some(cycle.entries), phrases.some(cycle.blocks)
            text = f"a cycle through {blocks} is entered at {entries}, so it is not a loop and has no count"
            self._page.row("  ", "irreducible", (text, Style.UNKNOWN))
        self._callee_loops()
        self._footer()
        return page

    def _loops(self) -> None:
        loops = self._function.main_loops if self._fold else self._function.loops
        last_child = {loop.parent_header: loop.header for loop in loops}
        guides: dict[str | None, str] = {None: ""}
        for loop in loops:
            parent = loop.parent_header
            is_last = last_child[parent] == loop.header
            above = guides[parent]
            below = above + ("   " if is_last else "│  ")
            guides[loop.header] = below if loop.depth < _DEEPEST else above
            self._page.add(*self._heading(loop), lead=above + ("└─ " if is_last else "├─ "), hang=below)
            self._loop(loop, below + ("│ " if loop.header in last_child else "  "))

    def _heading(self, loop: LoopRecord) -> list[Span]:
        spans = [(loop_name(self._function, loop), Style.LABEL)]
        if loop.location is not None and not self._function.is_kernel:
            spans.append((f"  {phrases.place(loop.location)}", Style.FAINT))
        if loop.source_text:
            text = shorten(loop.source_text, _LONGEST_SOURCE, placeholder=" …")
            spans.append((f"  {text}", Style.PLAIN if loop.from_source else Style.FAINT))
        if self._function.is_kernel and loop.location and loop.location.inlined_at:
            spans.append((f"  (called from {phrases.place(loop.location.inlined_at)})", Style.FAINT))
        if not loop.from_source:
            spans.append(("  (made by the compiler)", Style.FAINT))
        if loop.depth > _DEEPEST:
            spans.append((f"  (depth {loop.depth})", Style.FAINT))
        if loop.doomed:
            spans.append(("  doomed: no normal run enters it", Style.FAULT))
        return spans

    def _loop(self, loop: LoopRecord, guide: str) -> None:
        self._said.clear()
        reached = loop.doomed or self._value(loop.total_trips) != Value(0)
        if self._function.is_kernel:
            if loop.parent is not None and (
                inherited := self._legend.condition(loop.parent.total_iterations)
            ):
                self._said.add(inherited)
            self._count(guide, "iterations", loop.total_iterations)
        else:
            self._count(guide, "back edges", loop.backedge_taken, reached)
            self._count(guide, "total trips", loop.total_trips)
            if phrases.statement(loop.total_iterations) != phrases.statement(loop.total_trips):
                self._count(guide, "iterations", loop.total_iterations)
        if loop.late_trips is not None and not self._function.is_kernel:
            self._count(guide, "known later", loop.late_trips)
        if loop.shared_iterations is not None:
            self._count(guide, "all threads", loop.shared_iterations)
        self._exits(loop, guide, reached)
        for topic, text in loop.explanation:
            if not any(text in said for said in self._said):
                self._page.row(guide, topic, text)

    def _value(self, count: Count, reached: bool = True) -> Value | None:
        if not self._function.at:
            return None
        return value_of(count, self._function.at) if reached or not count.symbol_names else NOT_REACHED

    def _count(self, guide: str, topic: str, count: Count, reached: bool = True) -> None:
        self._legend.add_count(self._page, guide, topic, count, self._value(count, reached))
        self._qualify(guide, count)

    def _qualify(self, guide: str, count: Count) -> None:
        if (condition := self._legend.condition(count)) and condition in self._said:
            self._page.row(guide, "  provided", ("the same", Style.BOUND))
        elif condition:
            self._page.row(guide, "  provided", (condition, Style.BOUND))
        if count.reason and count.reason not in self._said:
            self._page.row(guide, "  because", count.reason)
        self._said.update(filter(None, (count.reason, condition)))

    def _exits(self, loop: LoopRecord, guide: str, reached: bool) -> None:
        if not loop.exits:
            self._page.row(guide, "exit", "none")
        normal = [edge for edge in loop.exits if not edge.abnormal]
        abnormal = [edge for edge in loop.exits if edge.abnormal]
        if self._function.is_kernel:
            self._raises(loop, abnormal, guide)
            return
        # An inner loop's abnormal exits leave this loop too, and are listed there.
        own = [edge for edge in abnormal if self._innermost[edge.source, edge.target] == loop.header]
        for edges in (normal, own if self._fold else abnormal):
            shown = edges[: _MOST_EXITS - 1] if self._fold and len(edges) > _MOST_EXITS else edges
            for edge in shown:
                self._exit(loop, edge, guide, reached)
            if rest := edges[len(shown) :]:
                causes = dict.fromkeys(edge.why for edge in rest if edge.why)
                told = f": {phrases.some(causes, 3)}" if causes else ""
                self._page.row(guide, "", (f"and {len(rest):,} more{told} (--all lists them)", Style.FAINT))

        if self._fold and (inner := len(abnormal) - len(own)):
            self._page.row(guide, "abnormal", (f"{inner:,} from inner loops, listed there", Style.FAINT))

    def _raises(self, loop: LoopRecord, abnormal: list[ExitRecord], guide: str) -> None:
        """A kernel's abnormal exits by their lines. Those of an inner loop are left to it."""
        lines: dict[str | None, set[int]] = {}
        for edge in abnormal:
            if self._innermost[edge.source, edge.target] == loop.header:
                lines.setdefault(edge.why, set()).update([edge.location.line] if edge.location else [])
        for why, numbers in lines.items():
            where = f" at line{'s' * (len(numbers) > 1)} {phrases.some(map(str, sorted(numbers)))}"
            self._page.row(guide, "abnormal", (str(why), Style.FAULT), where if numbers else "")

    def _exit(self, loop: LoopRecord, edge: ExitRecord, guide: str, reached: bool) -> None:
        count = edge.backedge_taken
        spans: list[Span] = [(f"{edge.source} → {edge.target}", Style.PLAIN)]
        if edge.why:
            spans.append((f"  {edge.why}", Style.FAULT))
        is_repeat = phrases.statement(count) == phrases.statement(loop.backedge_taken)
        if count.text is None and count.reason and len(count.reason) <= _SHORT_REASON:
            spans.append((f"  ({count.reason})", Style.FAINT))
            self._said.add(count.reason)
        elif count.text is not None and (not is_repeat or len(loop.exits) > 1):
            spans += [("  after ", Style.FAINT), *self._legend.spans(count, self._value(count, reached))]
        elif not is_repeat:
            spans.append(("  no count", Style.UNKNOWN))
        self._page.row(guide, "abnormal" if edge.abnormal else "exit", *spans)
        if not is_repeat or len(loop.exits) > 1:
            self._qualify(guide, count)

    def _callee_loops(self) -> None:
        loops = self._function.callee_loops
        shown = self._shown_callee_loops()
        for loop in shown:
            self._callee_loop(loop)
        if rest := len(loops) - len(shown):
            self._page.row("  ", "in callees", (f"and {rest:,} more loops (--all lists them)", Style.FAINT))
        by_reason: dict[str, list[str]] = {}
        for callee, why in self._function.unseen_calls:
            by_reason.setdefault(why, []).append(demangle(callee))
        for why, callees in by_reason.items():
            self._page.row(
                "  ", "not counted", f"any loops in {phrases.some(dict.fromkeys(callees), 3)}: {why}"
            )

    def _callee_loop(self, loop: CalleeLoopRecord) -> None:
        self._said.clear()
        path = [demangle(callee) for callee in loop.callees]
        way = " → ".join(path if len(path) <= 3 else [path[0], "…", path[-1]])
        where = phrases.place(loop.location)
        self._page.row(
            "  ", "in callee", way, (f"  loop {loop.header}", Style.LABEL), (f"  {where}", Style.FAINT)
        )
        self._count("  ", "  iterations", loop.total_iterations)

    def _footer(self) -> None:
        function = self._function
        indices = {loop.index_name: loop_name(function, loop) for loop in function.loops}
        self._legend.add_to(self._page, indices)
        for assumption in function.assumptions:
            self._page.row("  ", "assuming", assumption)
        is_used = any(name in function.at for count in self._legend.shown for name in count.symbol_names)
        if is_used and (values := phrases.bindings(function.at)):
            self._page.row("  ", "at", values)
