"""The options that commands share, and the request that they add up to."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from tripcount.cli.output import Status

Command = Callable[..., Status]

FILE_HELP = (
    "FILE is LLVM IR (.ll or .bc, perhaps gzipped), - for standard input, or module.py:kernel for a Numba "
    "kernel. Naming a kernel imports its module, which runs the module's top-level code."
)


@dataclass(frozen=True, slots=True)
class Request:
    """What the user asked about, as it was typed."""

    functions: tuple[str, ...] = ()
    at: tuple[str, ...] = ()
    success: int | None = None
    ignore_exits: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    signature: str | None = None


_OPTIONS = (
    click.option(
        "-f", "--function", "functions", metavar="NAME", multiple=True,
        help="Only this function, by its symbol or demangled name. May be repeated.",
    ),
    click.option("--success", type=int, metavar="N", help="The return value that means success."),
    click.option(
        "--ignore-exit", "ignore_exits", metavar="BLOCK", multiple=True,
        help="A block that a normal run never reaches. May be repeated.",
    ),
    click.option(
        "--assume", metavar="FACT", multiple=True,
        help="A fact about the inputs, such as 'n > 0'. May be repeated.",
    ),
    click.option(
        "--signature", metavar="TYPES",
        help="A Numba kernel's argument types, such as '(float64[:, ::1], int64)'.",
    ),
)  # fmt: skip

at_option = click.option(
    "--at",
    metavar="NAME=VALUE",
    multiple=True,
    help="The value of a symbol or an IR value, such as n=1000. May be repeated.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Write JSON (format version 1).")


def request_options(command: Command) -> Command:
    """Add the options that say what to analyse, and pass them on as `request`."""

    @functools.wraps(command)
    def run(**given: Any) -> Status:
        asked = {name: given.pop(name) for name in Request.__match_args__ if name in given}
        # LLVM loads in its own process while this one imports the analysis.
        from tripcount.ir import llvm

        llvm.prepare()
        return command(request=Request(**asked), **given)

    decorated: Command = run
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
