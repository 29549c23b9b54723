"""`tripcount analyze`."""

from __future__ import annotations

import click

from tripcount.cli.options import FILE_HELP, Request, at_option, jobs_option, json_option, request_options
from tripcount.cli.output import Status


@click.command(epilog=FILE_HELP)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@request_options
@at_option
@json_option
@click.option("--explain", is_flag=True, help="Show how each count came about, or what would help.")
@click.option(
    "--require",
    type=click.Choice(["exact", "bound"]),
    help="Exit with status 1 unless every loop's count is exact, or at least bounded.",
)
@click.option("--all", "show_all", is_flag=True, help="List every exit and callee loop, however many.")
@click.option("--no-callees", is_flag=True, help="Leave out the totals of loops in called functions.")
@jobs_option
def analyze(
    files: tuple[str, ...],
    request: Request,
    as_json: bool,
    explain: bool,
    require: str | None,
    show_all: bool,
    no_callees: bool,
    jobs: int | None,
) -> Status:
    """Count the trips of every loop."""
    from tripcount.cli.counting import Counting
    from tripcount.cli.survey import survey

    job = Counting(request, as_json, explain, require, fold=not show_all, callees=not no_callees)
    return survey(files, job, jobs)
