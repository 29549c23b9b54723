"""`tripcount verify`."""

from __future__ import annotations

import click

from tripcount.cli import options
from tripcount.cli.output import Status


@click.command(
    epilog=options.FILE_HELP, short_help="Run the code, and check the counts against what it does."
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.request_options
@options.at_option
@options.json_option
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    default=5.0,
    show_default=True,
    metavar="SECONDS",
    help="The time limit of one run.",
)
@click.option(
    "--runs",
    type=click.IntRange(min=1),
    default=12,
    show_default=True,
    metavar="N",
    help="The most calls to generate, if --at leaves an argument open.",
)
@click.option("--buffer-size", metavar="SIZE", help="The memory behind each pointer argument, such as 1MiB.")
@click.option("--all", "show_all", is_flag=True, help="Show every run.")
def verify(
    files: tuple[str, ...],
    request: options.Request,
    as_json: bool,
    timeout: float,
    runs: int,
    buffer_size: str | None,
    show_all: bool,
) -> Status:
    """Run the code, and show each predicted count beside the observed one.

    This is the only command that executes the analysed code. It runs with your rights, in a child
    process with a time limit, which is not a sandbox: use it only on code that you trust. A hang, an
    abort or a crash is reported as the way a run ended. The status is 1 if a run contradicts a count.
    """
    from tripcount.cli.running import Running
    from tripcount.cli.survey import survey
    from tripcount.views.values import parse_size

    size = None if buffer_size is None else parse_size(buffer_size)
    return survey(files, Running(request, as_json, timeout, runs, size, fold=not show_all), jobs=1)
