"""`tripcount graph`."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

import click

from tripcount.cli.options import FILE_HELP, Request, at_option, output_option, request_options
from tripcount.cli.output import Status, write_to
from tripcount.errors import InputError

_FORMATS = ("dot", "svg", "png", "pdf")


@click.command(epilog=FILE_HELP)
@click.argument("file")
@request_options
@at_option
@output_option
@click.option(
    "--format",
    "form",
    type=click.Choice(_FORMATS),
    help="The default is the output's suffix, or dot. All but dot need Graphviz.",
)
def graph(file: str, request: Request, output: Path | None, form: str | None) -> Status:
    """Draw a function's control-flow graph.

    Loops are nested boxes with their counts, doomed blocks are grey, and each exit edge has the number
    of back edges after which it is taken.
    """
    from tripcount.cli.counting import with_values
    from tripcount.cli.sources import open_source
    from tripcount.views.dot import to_dot
    from tripcount.views.records import record

    form = form or _format_of(output)
    source = open_source(file, request)
    report = source.only()
    function = with_values(source, record(report, callees=False))
    source.check()
    dot = to_dot(report, function).encode()
    write_to(output, dot if form == "dot" else _rendered(dot, form))
    return Status.DONE


def _format_of(output: Path | None) -> str:
    suffix = "" if output is None else output.suffix.lower().removeprefix(".")
    if suffix not in (*_FORMATS, "gv", ""):
        raise InputError(f"cannot tell the format; give --format {'|'.join(_FORMATS)}", str(output))
    return suffix if suffix in _FORMATS else "dot"


def _rendered(dot: bytes, form: str) -> bytes:
    if (program := shutil.which("dot")) is None:
        raise InputError(
            f"{form.upper()} needs Graphviz's `dot`, which is not installed; --format dot does not"
        )
    options = ["-Gdpi=144"] if form == "png" else []
    done = subprocess.run([program, f"-T{form}", *options], input=dot, capture_output=True, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-300:]
        raise InputError(f"Graphviz could not draw the graph: {said}")
    return done.stdout
