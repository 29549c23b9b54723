"""The `tripcount` command. Each command imports the analysis only once it runs, so `--help` is instant."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from functools import partial
from typing import Any

import click

from tripcount.cli.analyze import analyze
from tripcount.cli.cache import cache
from tripcount.cli.diff import diff
from tripcount.cli.emit import emit
from tripcount.cli.grad import grad
from tripcount.cli.graph import graph
from tripcount.cli.interpreter import tune, with_room_for_frames
from tripcount.cli.output import OutputError, Status, complain, flush, internal_error, standard_output
from tripcount.cli.rewrite import rewrite
from tripcount.cli.verify import verify
from tripcount.errors import InputError
from tripcount.version import __version__


class _Commands(click.Group):
    """Gives every way of ending its status, and none a traceback."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            with standard_output() if sys.stdout else nullcontext():  # `--help` and `--version` write here
                return super().parse_args(ctx, args)
        except OutputError as error:
            ctx.exit(_ended_by(error))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            status = with_room_for_frames(partial(super().invoke, ctx))
            flush()
        except (click.ClickException, click.exceptions.Exit):
            raise
        except InputError as error:
            complain(str(error))
            status = Status.BAD_INPUT
        except KeyboardInterrupt:
            status = Status.INTERRUPTED
        except OutputError as error:
            status = _ended_by(error)
        except Exception as error:
            complain(internal_error(error))
            status = Status.INTERNAL_ERROR
        ctx.exit(int(status or Status.DONE))

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def _ended_by(error: OutputError) -> Status:
    if error.status is not Status.CLOSED_PIPE:
        complain(str(error))
    return error.status


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tripcount", message="%(prog)s %(version)s")
def main() -> None:
    """Loop trip counts and reverse-mode cache sizes for LLVM IR and Numba kernels.

    Counts hold in normal runs: calls that return, with no undefined behaviour, and with the success
    value where there is one.

    \b
    Exit status:
      0  done
      1  --require, verify or diff found something
      2  bad input or usage
      3  an internal error
    """
    tune()


for _command in (analyze, cache, emit, verify, graph, diff, rewrite, grad):
    main.add_command(_command)
