"""`tripcount cache`."""

from __future__ import annotations

import click

from tripcount.cli import options
from tripcount.cli.output import Status


@click.command(epilog=options.FILE_HELP)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.request_options
@options.at_option
@options.json_option
@options.plan_options
@click.option(
    "--budget",
    metavar="SIZE",
    help="Such as 2GiB. If the tape does not fit at the --at values, checkpoint the outer loop.",
)
@click.option(
    "--snapshot-size",
    metavar="SIZE",
    help="The size of one checkpoint, in place of the one that is worked out.",
)
@click.option("--all", "show_all", is_flag=True, help="List every entry, callee and unknown call.")
@options.jobs_option
def cache(
    files: tuple[str, ...],
    request: options.Request,
    planning: options.Planning,
    as_json: bool,
    budget: str | None,
    snapshot_size: str | None,
    show_all: bool,
    jobs: int | None,
) -> Status:
    """Size the tape of a reverse pass.

    Lists what the forward pass must keep, largest first, with why each value is needed and why it
    cannot be recomputed.
    """
    from tripcount.cli.sizing import Sizing
    from tripcount.cli.survey import survey
    from tripcount.views.values import parse_size

    if snapshot_size is not None and budget is None:
        raise click.UsageError("--snapshot-size needs --budget")
    limit, snapshot = (None if text is None else parse_size(text) for text in (budget, snapshot_size))
    return survey(files, Sizing(request, as_json, planning, limit, snapshot, fold=not show_all), jobs)
