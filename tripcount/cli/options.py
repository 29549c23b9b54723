"""The options that commands share, and the request that they add up to."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tripcount.cli.output import Status

if TYPE_CHECKING:
    from tripcount.api.plans import CachePlan
    from tripcount.api.reports import FunctionReport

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
    effort: float = 1


effort_option = click.option(
    "--effort",
    type=float,
    default=1,
    metavar="FACTOR",
    help="Multiply the work that each function may take (default 1). 0 allows cheap reasoning only.",
)
_NORMAL_RUNS = (
    click.option("--success", type=int, metavar="N", help="The return value that means success."),
    click.option(
        "--ignore-exit", "ignore_exits", metavar="BLOCK", multiple=True,
        help="A block that a normal run never reaches. May be repeated.",
    ),
    click.option(
        "--assume", metavar="FACT", multiple=True,
        help="A fact about the inputs, such as 'n > 0'. May be repeated.",
    ),
)  # fmt: skip
_OPTIONS = (
    click.option(
        "-f", "--function", "functions", metavar="NAME", multiple=True,
        help="Only this function, by its symbol or demangled name. May be repeated.",
    ),
    *_NORMAL_RUNS,
    click.option(
        "--signature", metavar="TYPES",
        help="A Numba kernel's argument types, such as '(float64[:, ::1], int64)'.",
    ),
    effort_option,
)  # fmt: skip

at_option = click.option(
    "--at",
    metavar="NAME=VALUE",
    multiple=True,
    help="The value of a symbol or an IR value, such as n=1000. May be repeated.",
)
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="The file to write. The default is standard output.",
)
jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Files to work on at once. The default is one for each core.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Write JSON (format version 1).")


@dataclass(frozen=True, slots=True)
class Planning:
    """The user's choices for a cache plan."""

    active: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    recompute: tuple[str, ...] = ()
    keep_everything: bool = False
    no_overlap: bool = False

    def plan(self, report: FunctionReport) -> CachePlan:
        return report.cache_plan(
            self.active or None, self.keep, self.recompute, self.keep_everything, self.no_overlap
        )


_PLAN_OPTIONS = (
    click.option(
        "--active", metavar="NAME", multiple=True,
        help="An argument or global to differentiate by. May be repeated. The default is all floats.",
    ),
    click.option("--keep", metavar="VALUE", multiple=True, help="A value to store. May be repeated."),
    click.option(
        "--recompute", metavar="VALUE", multiple=True, help="A value not to store. May be repeated."
    ),
    click.option("--keep-everything", is_flag=True, help="Recompute nothing, for comparison."),
    click.option("--no-overlap", is_flag=True, help="Assume that argument buffers do not overlap."),
)  # fmt: skip


def plan_options(command: Command) -> Command:
    """Add the options that shape a cache plan, and pass them on as `planning`."""

    @functools.wraps(command)
    def run(**given: Any) -> Status:
        planning = Planning(**{name: given.pop(name) for name in Planning.__match_args__})
        return command(planning=planning, **given)

    return _with_options(run, _PLAN_OPTIONS)


def request_options(command: Command) -> Command:
    """Add the options that say what to analyse, and pass them on as `request`."""

    @functools.wraps(command)
    def run(**given: Any) -> Status:
        asked = {name: given.pop(name) for name in Request.__match_args__ if name in given}
        # LLVM loads in its own process while this one imports the analysis.
        from tripcount.ir import llvm

        llvm.prepare()
        return command(request=Request(**asked), **given)

    return _with_options(run, _OPTIONS)


def normal_run_options(command: Command) -> Command:
    """Add only the options that say which runs are normal."""
    return _with_options(command, _NORMAL_RUNS)


def _with_options(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command
