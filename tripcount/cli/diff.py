"""`tripcount diff`."""

from __future__ import annotations

import click

from tripcount.cli import options
from tripcount.cli.output import Status


@click.command(epilog=options.FILE_HELP.replace("FILE is", "Each file is"))
@click.argument("before")
@click.argument("after")
@options.request_options
@options.json_option
@click.option("--no-tape", is_flag=True, help="Compare the loops only.")
@options.plan_options
def diff(
    before: str,
    after: str,
    request: options.Request,
    planning: options.Planning,
    as_json: bool,
    no_tape: bool,
) -> Status:
    """Say whether a change altered any loop or the tape.

    Metadata, the names of values and arguments, and the order of blocks are ignored, and counts are
    compared by meaning. The status is 1 if something changed, and also if two counts can be neither
    proved equal nor told apart.
    """
    from tripcount.cli.comparing import compare_files

    return compare_files(before, after, request, None if no_tape else planning, as_json)
