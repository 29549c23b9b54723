"""Reports as tables for Jupyter, which typesets what stands between dollar signs."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence

from tripcount.ir.demangle import demangle
from tripcount.symbolic.count import Count
from tripcount.views import phrases
from tripcount.views.page import printable
from tripcount.views.records import FunctionRecord, LoopRecord
from tripcount.views.tree import loop_name

_LEFT = 'style="text-align:left;vertical-align:top"'
_VERBATIM = 'class="tex2jax_ignore mathjax_ignore"'


def text(content: str, tag: str = "span") -> str:
    """Neither the browser nor MathJax finds anything to act on in this."""
    return f"<{tag} {_VERBATIM}>{html.escape(printable(content))}</{tag}>"


def formula(count: Count) -> str:
    reason = f"<br>{text(count.reason, 'small')}" if count.reason else ""
    latex = "".join(character if character.isprintable() else "?" for character in count.latex)
    return f"${html.escape(latex)}${reason}"


def table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[str]], notes: Iterable[str]) -> str:
    """The caption, the cells and the notes are HTML."""
    body = "".join(_row("td", cells) for cells in rows)
    after = "".join(f"<div>{note}</div>\n" for note in notes)
    whole = f"<table>\n<thead>{_row('th', headings)}</thead>\n<tbody>\n{body}</tbody>\n</table>\n"
    return f"<div>\n<div>{caption}</div>\n{whole if body else ''}{after}</div>"


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f"<{tag} {_LEFT}>{cell}</{tag}>" for cell in cells) + "</tr>\n"


def caption(function: FunctionRecord) -> str:
    return f"{text(function.demangled, 'strong')} {text(phrases.place(function.location), 'small')}"


def function_html(function: FunctionRecord) -> str:
    headings = ["Loop", "Iterations in all", *["Back edges in one visit"] * (not function.is_kernel)]
    rows = [_loop(function, loop) for loop in function.main_loops]
    for inner in function.callee_loops:
        name = text(f"loop {inner.header} in {demangle(inner.callees[-1])}")
        rows.append([name, formula(inner.total_iterations), "", ""])
    return table(caption(function), [*headings, "Abnormal exits"], rows, map(text, _notes(function)))


def _loop(function: FunctionRecord, loop: LoopRecord) -> list[str]:
    name = "&emsp;" * (loop.depth - 1) + text(loop_name(function, loop))
    if loop.source_text:
        name += " " + text(loop.source_text, "code")
    remarks = [
        phrases.place(loop.location) * (not function.is_kernel),
        "made by the compiler" * (not loop.from_source),
        "doomed" * loop.doomed,
    ]
    counts = [loop.total_iterations, *[loop.backedge_taken] * (not function.is_kernel)]
    abnormal = dict.fromkeys(edge.why for edge in loop.exits if edge.why)
    return [
        f"{name} {text(', '.join(filter(None, remarks)), 'small')}",
        *map(formula, counts),
        "<br>".join(map(text, abnormal)),
    ]


def _notes(function: FunctionRecord) -> Iterable[str]:
    if function.error or function.is_plain:
        yield function.error or "no loops"
    for cycle in function.irreducible:
        yield f"The cycle through {phrases.some(cycle.blocks)} is irreducible, and has no count."
    shown = [loop.total_iterations for loop in function.main_loops]
    shown += [loop.total_iterations for loop in function.callee_loops]
    shown += [loop.backedge_taken for loop in function.loops if not function.is_kernel]
    indices = {loop.index_name: loop_name(function, loop) for loop in function.loops}
    for name, meaning in phrases.legend(shown, function.named_inputs, indices):
        yield f"{name} is {meaning}."
    for assumption in function.assumptions:
        yield f"Assuming {assumption}."
