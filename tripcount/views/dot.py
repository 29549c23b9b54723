"""A function's control-flow graph in Graphviz's language, with loops as nested boxes."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Iterator

from tripcount.arith.estimate import Kind
from tripcount.cfg.flow import Edge, Flow, NaturalLoop
from tripcount.report.function import AnalysedFunction
from tripcount.symbolic.count import Count
from tripcount.views import phrases
from tripcount.views.page import printable
from tripcount.views.records import FunctionRecord, LoopRecord
from tripcount.views.tree import loop_name
from tripcount.views.values import value_of

_INK, _FAINT, _GREY, _RED, _BLUE = "#24292f", "#57606a", "#a0a8b0", "#b3453a", "#2563a8"
_KIND_COLOURS = {Kind.EXACT: "#116329", Kind.BOUND: "#8a5a00", Kind.UNKNOWN: "#8250df"}
_LOOP_FILLS = ("#eef5fd", "#dcebfb", "#cbe0f8")
_WIDTH, _MOST_LINES = 56, 4
_DEEPEST = 40  # loops below this depth get no box of their own, since Graphviz recurses on boxes


def to_dot(report: AnalysedFunction, function: FunctionRecord) -> str:
    return "\n".join(_Drawing(report, function).lines()) + "\n"


def _text(content: str, colour: str, size: int = 10, bold: bool = False) -> list[str]:
    """Lines of an HTML-like label. Graphviz expands escapes such as \\N even there."""
    lines = textwrap.wrap(printable(content), _WIDTH, max_lines=_MOST_LINES, placeholder=" ...")
    escaped = (html.escape(line).replace("\\", "\\\\") for line in lines)
    return [
        f'<font color="{colour}" point-size="{size}">{f"<b>{line}</b>" if bold else line}</font>'
        for line in escaped
    ]


def _label(lines: list[str], align: str = "center") -> str:
    rows = "".join(f'<tr><td align="{align}">{line}</td></tr>' for line in lines)
    return f'<<table border="0" cellspacing="0" cellpadding="2">{rows}</table>>' if lines else '""'


class _Drawing:
    def __init__(self, report: AnalysedFunction, function: FunctionRecord) -> None:
        self._function, procedure = function, report.procedure
        # A kernel's loops include its callees', so it is drawn with them inlined.
        self._flow = procedure.flow if function.is_kernel else Flow(report.function)
        self._blocks = self._flow.function.blocks
        self._loops = {loop.header: loop for loop in function.loops}
        prepared = procedure.function.blocks

        def image(edge: Edge) -> Edge:
            return edge if function.is_kernel else (prepared[edge[0]].origin or edge[0], edge[1])

        self._doomed_blocks = procedure.doom.blocks
        live = {image(edge) for edge in procedure.flow.edges if edge not in procedure.doom.edges}
        self._doomed_edges = set(map(image, procedure.doom.edges)) - live
        self._reasons = {image(edge): edge for edge in procedure.flow.edges if edge in procedure.doom.edges}
        self._why = procedure.doom.why
        # An edge that leaves several loops has the innermost one's count.
        self._exits = {(edge.source, edge.target): edge for loop in function.loops for edge in loop.exits}
        self._symbols = {name for count in function.counts for name in count.symbol_names}
        self._members: dict[NaturalLoop | None, list[str]] = {}
        for label in self._flow.order:
            self._members.setdefault(self._flow.loop_of.get(label), []).append(label)

    def lines(self) -> Iterator[str]:
        function = self._function
        title = _text(function.demangled, _INK, 15, bold=True) + _text(
            phrases.place(function.location), _FAINT
        )
        for assumption in function.assumptions:
            title += _text(f"assuming {assumption}", _FAINT)
        yield "digraph tripcount {"
        yield f'  graph [label={_label(title)}, labelloc=t, fontname="Helvetica", bgcolor=white, pad=0.2,'
        yield "         nodesep=0.35, ranksep=0.3, newrank=true];"
        yield '  node [shape=box, style="rounded,filled", fontname="Helvetica", margin="0.1,0.04",'
        yield f'        height=0.3, color="{_FAINT}", fillcolor=white];'
        yield f'  edge [fontname="Helvetica", color="{_FAINT}", arrowsize=0.7];'
        yield from map(self._node, self._members.get(None, ()))
        boxes: list[NaturalLoop] = []
        for loop in self._in_tree_order():
            while boxes and not boxes[-1].contains(loop):
                boxes.pop()
                yield "  }"
            if loop.depth <= _DEEPEST:
                boxes.append(loop)
                yield self._box(loop)
            yield from map(self._node, self._members[loop])
        yield from ("  }" for _ in boxes)
        yield from map(self._edge, self._flow.edges)
        yield "}"

    def _in_tree_order(self) -> Iterator[NaturalLoop]:
        pending = [loop for loop in reversed(self._flow.loops) if loop.parent is None]
        while pending:
            yield (loop := pending.pop())
            pending += reversed(loop.children)

    def _count(self, before: str, count: Count) -> list[str]:
        at = self._function.at
        number = value_of(count, at).number if at and count.symbol_names else None
        value = "" if number is None else f" = {number:,}"
        condition = f" if {count.condition_text}" if phrases.condition(count) else ""
        return _text(f"{before}{phrases.formula(count)}{value}{condition}", _KIND_COLOURS[count.kind])

    def _box(self, loop: NaturalLoop) -> str:
        fill, colour = _LOOP_FILLS[(loop.depth - 1) % len(_LOOP_FILLS)], "#8db4e2"
        if loop.header in self._doomed_blocks:
            fill, colour = "#f6f7f8", _GREY
        return (
            f'  subgraph cluster_{self._flow.position[loop.header]} {{ label=""; style="rounded,filled"; '
            f'fillcolor="{fill}"; color="{colour}"; margin=14;'
        )

    def _heading(self, loop: LoopRecord) -> list[str]:
        """It goes in the header's node, because edges would run through a label on the box."""
        lines = _text(loop_name(self._function, loop), _FAINT if loop.doomed else _BLUE, 12, bold=True)
        if self._function.is_kernel:
            lines += _text(loop.source_text or "", _INK)
        else:
            lines += _text(phrases.place(loop.location), _FAINT, 9)
            lines += self._count("back edges: ", loop.backedge_taken)
        lines += self._count("iterations in all: ", loop.total_iterations)
        if loop.index_name in self._symbols:
            lines += _text(f"{loop.index_name} = 0, 1, ... counts its iterations", _FAINT, 9)
        return lines

    def _node(self, label: str) -> str:
        block, is_doomed = self._blocks[label], label in self._doomed_blocks
        if label in self._loops:
            lines = self._heading(self._loops[label])
        else:
            location = block.terminator.location if self._function.is_kernel else None
            is_placed = location is not None and location.line and label != self._flow.entry
            name = f"line {location.line}" if location and is_placed else label
            lines = _text(name, "#6e7781" if is_doomed else _INK, 11)
        if label in self._flow.in_irreducible:
            lines += _text("in an irreducible cycle", _KIND_COLOURS[Kind.UNKNOWN], 9)
        look = ""
        if is_doomed:
            look = f', color="{_GREY}", fillcolor="#eef0f2", style="rounded,filled,dashed"'
        elif label in self._loops:
            look = f', color="{_BLUE}", penwidth=1.4'
        elif label == self._flow.entry or block.terminator.opcode == "ret":
            look = ", penwidth=1.8"
        return f"  b{self._flow.position[label]} [label={_label(lines)}{look}];"

    def _edge(self, edge: Edge) -> str:
        source, target = edge
        lines, looks, leaving = [], [], self._exits.get(edge)
        if edge in self._doomed_edges:
            looks += [f'color="{_GREY}"', "style=dashed"]
            if source not in self._doomed_blocks:
                lines += _text((leaving and leaving.why) or self._why(self._reasons[edge]), _RED)
        elif (loop := self._flow.loop_at.get(target)) is not None and source in loop.blocks:
            looks += [f'color="{_BLUE}"', "penwidth=1.4"]
            if source != target:  # round the side, where it crosses least
                looks += ["tailport=w", "headport=w"]
        else:
            looks.append("weight=4")
        if leaving is not None and leaving.backedge_taken.kind is not Kind.UNKNOWN:
            lines += self._count("after ", leaving.backedge_taken)
        if lines:
            looks.append(f"label={_label([f'&#160;{line}' for line in lines], 'left')}")
        start, end = self._flow.position[source], self._flow.position[target]
        if end < start:  # Graphviz ranks best when every edge is written downward
            start, end = end, start
            looks.append("dir=back")
        return f"  b{start} -> b{end} [{', '.join(looks)}];"
