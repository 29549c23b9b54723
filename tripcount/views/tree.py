"""The default view: each function's loops as a tree."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tripcount.ir.demangle import demangle
from tripcount.symbolic.count import Count
from tripcount.views import phrases
from tripcount.views.page import Page, Span, Style
from tripcount.views.records import CalleeLoopRecord, ExitRecord, FunctionRecord, LoopRecord
from tripcount.views.values import NOT_REACHED, Value, value_of

_TOPIC_WIDTH = 13
_MOST_EXITS = 5  # of each kind, before the list is folded
_MOST_CALLEE_LOOPS = 12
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


def title(function: FunctionRecord) -> list[Span]:
    arguments = [name for name, found in function.named_inputs.items() if found.is_argument]
    spans = [(function.demangled, Style.TITLE)]
    if arguments and not function.is_kernel:
        spans.append((f"({phrases.some(arguments, 8)})", Style.PLAIN))
    return [*spans, (f"  {phrases.place(function.location)}", Style.FAINT)]


def loop_name(function: FunctionRecord, loop: LoopRecord) -> str:
    if function.is_kernel and loop.location is not None:
        return f"line {loop.location.line}"
    return f"loop {loop.header}"


class _Tree:
    def __init__(self, function: FunctionRecord, fold: bool) -> None:
        self._function, self._fold = function, fold
        self._page = Page()
        self._shown: list[Count] = []
        self._said: set[str] = set()  # the reasons and conditions that the current loop has given

    def draw(self) -> Page:
        function, page = self._function, self._page
        page.add(*title(function))
        if function.error is not None:
            page.add((function.error, Style.FAULT), lead="  ")
        elif function.is_plain:
            page.add("no loops", lead="  ")
        self._loops()
        for cycle in function.irreducible:
            entries, blocks = phrases.some(cycle.entries), phrases.some(cycle.blocks)
            text = f"a cycle through {blocks} is entered at {entries}, so it is not a loop and has no count"
            self._row("  ", "irreducible", (text, Style.UNKNOWN))
        self._callee_loops()
        self._footer()
        return page

    def _row(self, guide: str, topic: str, *spans: Span | str) -> None:
        padded = f"{topic} ".ljust(_TOPIC_WIDTH)
        self._page.add((padded, Style.FAINT), *spans, lead=guide, hang=guide + " " * len(padded))

    def _loops(self) -> None:
        loops = self._function.loops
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
            self._count(guide, "iterations", loop.total_iterations)
        else:
            self._count(guide, "back edges", loop.backedge_taken, reached)
            self._count(guide, "total trips", loop.total_trips)
            if phrases.statement(loop.total_iterations) != phrases.statement(loop.total_trips):
                self._count(guide, "iterations", loop.total_iterations)
        if loop.shared_iterations is not None:
            self._count(guide, "all threads", loop.shared_iterations)
        self._exits(loop, guide, reached)
        for topic, text in loop.explanation:
            self._row(guide, topic, text)

    def _value(self, count: Count, reached: bool = True) -> Value | None:
        if not self._function.at:
            return None
        return value_of(count, self._function.at) if reached or not count.symbol_names else NOT_REACHED

    def _count(self, guide: str, topic: str, count: Count, reached: bool = True) -> None:
        self._row(guide, topic, *phrases.count_spans(count, self._value(count, reached)))
        self._shown.append(count)
        if (condition := phrases.condition(count)) and condition in self._said:
            self._row(guide, "  provided", ("the same", Style.BOUND))
        elif condition:
            self._row(guide, "  provided", (condition, Style.BOUND))
        if count.reason and count.reason not in self._said:
            self._row(guide, "  because", count.reason)
        self._said.update(filter(None, (count.reason, condition)))

    def _exits(self, loop: LoopRecord, guide: str, reached: bool) -> None:
        if not loop.exits:
            self._row(guide, "exit", "none")
        normal = [edge for edge in loop.exits if not edge.abnormal]
        abnormal = [edge for edge in loop.exits if edge.abnormal]
        if self._function.is_kernel:
            causes = dict.fromkeys(self._cause(edge) for edge in abnormal)
            for cause in causes:
                self._row(guide, "abnormal", (cause, Style.FAULT))
            return
        for edges in (normal, abnormal):
            shown = edges[: _MOST_EXITS - 1] if self._fold and len(edges) > _MOST_EXITS else edges
            for edge in shown:
                self._exit(loop, edge, guide, reached)
            if rest := edges[len(shown) :]:
                causes = dict.fromkeys(edge.why for edge in rest if edge.why)
                told = f": {phrases.some(causes, 3)}" if causes else ""
                self._row(guide, "", (f"and {len(rest):,} more{told} (--all lists them)", Style.FAINT))

    @staticmethod
    def _cause(edge: ExitRecord) -> str:
        return f"{edge.why}" + (f" at line {edge.location.line}" if edge.location else "")

    def _exit(self, loop: LoopRecord, edge: ExitRecord, guide: str, reached: bool) -> None:
        count = edge.backedge_taken
        spans: list[Span] = [(f"{edge.source} → {edge.target}", Style.PLAIN)]
        if edge.why:
            spans.append((f"  {edge.why}", Style.FAULT))
        is_repeat = phrases.statement(count) == phrases.statement(loop.backedge_taken)
        if not is_repeat or len(loop.exits) > 1:
            spans += [("  after ", Style.FAINT), *phrases.count_spans(count, self._value(count, reached))]
            self._shown.append(count)
        self._row(guide, "abnormal" if edge.abnormal else "exit", *spans)
        if (condition := phrases.condition(count)) and not is_repeat:
            self._row(
                guide, "  provided", ("the same" if condition in self._said else condition, Style.BOUND)
            )
            self._said.add(condition)
        if count.reason and count.reason not in self._said:
            self._row(guide, "  because", count.reason)
            self._said.add(count.reason)

    def _callee_loops(self) -> None:
        loops = self._function.callee_loops
        shown = loops[: _MOST_CALLEE_LOOPS - 1] if self._fold and len(loops) > _MOST_CALLEE_LOOPS else loops
        for loop in shown:
            self._callee_loop(loop)
        if rest := len(loops) - len(shown):
            self._row("  ", "in callees", (f"and {rest:,} more loops (--all lists them)", Style.FAINT))
        by_reason: dict[str, list[str]] = {}
        for callee, why in self._function.unseen_calls:
            by_reason.setdefault(why, []).append(demangle(callee))
        for why, callees in by_reason.items():
            self._row("  ", "not counted", f"any loops in {phrases.some(dict.fromkeys(callees), 3)}: {why}")

    def _callee_loop(self, loop: CalleeLoopRecord) -> None:
        self._said.clear()
        path = [demangle(callee) for callee in loop.callees]
        way = " → ".join(path if len(path) <= 3 else [path[0], "…", path[-1]])
        where = phrases.place(loop.location)
        self._row("  ", "in callee", way, (f"  loop {loop.header}", Style.LABEL), (f"  {where}", Style.FAINT))
        self._count("  ", "  iterations", loop.total_iterations)

    def _footer(self) -> None:
        function = self._function
        indices = {loop.index_name: loop_name(function, loop) for loop in function.loops}
        topic = "where"
        for name, meaning in phrases.legend(self._shown, function.named_inputs, indices):
            self._row("  ", topic, (name, Style.EXACT), f" is {meaning}")
            topic = ""
        for assumption in function.assumptions:
            self._row("  ", "assuming", assumption)
        if function.at:
            self._row("  ", "at", ", ".join(f"{name} = {value}" for name, value in function.at.items()))
