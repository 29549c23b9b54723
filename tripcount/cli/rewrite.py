"""`tripcount rewrite`."""

from __future__ import annotations

from pathlib import Path

import click

from tripcount.cli import options
from tripcount.cli.output import Status, complain, write_to
from tripcount.errors import InputError


@click.command(epilog="FILE is LLVM IR as text, perhaps gzipped, or - for standard input.")
@click.argument("file")
@click.option(
    "--for", "client", type=click.Choice(["enzyme"]), required=True, help="The compiler to write for."
)
@click.option(
    "-f", "--function", "functions", metavar="NAME", multiple=True,
    help="Only this function and its callees. May be repeated. The default is those given to Enzyme.",
)  # fmt: skip
@options.normal_run_options
@options.effort_option
@options.output_option
def rewrite(
    file: str,
    client: str,
    functions: tuple[str, ...],
    success: int | None,
    ignore_exits: tuple[str, ...],
    assume: tuple[str, ...],
    effort: float,
    output: Path | None,
) -> Status:
    """Write IR in which Enzyme can size its caches before each loop.

    The result behaves as FILE does in every run without undefined behaviour, and the LLVM that wrote FILE
    reads it. A table on standard error says what happened to each loop. --success, --ignore-exit and --assume
    only size caches, so a run that contradicts them behaves as it did too.
    """
    from tripcount.api.rewriting import rewrite_for_enzyme
    from tripcount.cli.sources import File
    from tripcount.kernels.loading import is_kernel_reference
    from tripcount.views.rewrites import rewrite_page

    if is_kernel_reference(file):
        raise InputError("a Numba kernel has no text to rewrite; give a file of LLVM IR", file)
    given = File.named(file)
    source = Path(file) if given.content is None else given.content
    result = rewrite_for_enzyme(
        source,
        functions,
        success=success,
        ignore_exits=ignore_exits,
        assume=assume,
        name=given.name,
        effort=effort,
    )
    write_to(output, result.text.encode())
    complain(f"rewrote {given.name} for {client.title()}\n{rewrite_page(result)}")
    return Status.DONE
