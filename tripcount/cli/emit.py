"""`tripcount emit`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tripcount.cli import options
from tripcount.cli.output import Status, complain, write_to
from tripcount.errors import InputError

if TYPE_CHECKING:
    from tripcount.api.reports import FunctionReport
    from tripcount.report.loops import Loop
    from tripcount.symbolic.count import Count


@click.command(epilog=options.FILE_HELP)
@click.argument("file")
@click.option("--lang", "language", type=click.Choice(["llvm", "c", "python"]), required=True)
@click.option(
    "--count",
    "what",
    type=click.Choice(["tape", "iterations", "total-trips", "back-edges"]),
    help="What the function returns. The default is the tape's bytes, or with --loop its iterations.",
)
@click.option("--loop", metavar="HEADER|LINE", help="The loop to count, if there are several.")
@click.option("--name", help="The function's name. The default is like f_tape_bytes.")
@options.output_option
@options.request_options
@options.plan_options
def emit(
    file: str,
    request: options.Request,
    planning: options.Planning,
    language: str,
    what: str | None,
    loop: str | None,
    name: str | None,
    output: Path | None,
) -> Status:
    """Write a function that returns the tape's size, or a count.

    It takes the analysed function's arguments, and then any other symbols of the count. It uses integer
    arithmetic only, and returns -1 if the count's condition is false, -2 if the result needs more than
    63 bits, and -3 if an array is too short. The Python form can be compiled with numba.njit.
    """
    from tripcount.cli.sources import open_source
    from tripcount.ir.demangle import demangle
    from tripcount.symbolic.emit import Language
    from tripcount.views.sizer import sizer

    what = what or ("tape" if loop is None else "iterations")
    if what == "tape" and loop is not None:
        raise click.UsageError("--loop does not go with --count tape")
    source = open_source(file, request)
    report = source.only()
    source.check()
    count = planning.plan(report).bytes if what == "tape" else _count(_loop(report, loop), what)
    if count.text is None:
        raise InputError(f"there is nothing to emit, since the count is unknown: {count.reason}", source.file)
    name = name or f"{demangle(report.name)}_{'tape_bytes' if what == 'tape' else what}"
    made = sizer(report, count, Language(language), name)
    write_to(output, made.source.encode())
    if made.symbols:
        how = "after the arguments" if made.takes_arguments else "in place of the arguments"
        complain(f"note: {how}, the function takes {', '.join(made.symbols)}")
    return Status.DONE


def _loop(report: FunctionReport, wanted: str | None) -> Loop:
    loops, file = report.loops, report.program.module.file
    if wanted is not None and all(loop.header != wanted for loop in loops):
        loops = [loop for loop in loops if loop.location and str(loop.location.line) == wanted]
    if wanted is not None and (not loops or loops is report.loops):
        return report.loop(wanted)
    loops = [loop for loop in loops if loop.from_source] or loops
    if not loops:
        raise InputError("the function has no loops", file)
    if len(loops) > 1:
        listed = (
            loop.header + (f" (line {loop.location.line})" if loop.location else "") for loop in loops[:12]
        )
        raise InputError(f"choose one loop with --loop: {', '.join(listed)}", file)
    return loops[0]


def _count(loop: Loop, what: str) -> Count:
    if what == "back-edges":
        return loop.backedge_taken
    return loop.total_trips if what == "total-trips" else loop.total_iterations
