"""`tripcount grad`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from tripcount.cli import options
from tripcount.cli.output import Status, write_to
from tripcount.errors import InputError


@click.command()
@click.argument("file")
@options.output_option
@options.request_options
@options.plan_options
def grad(file: str, request: options.Request, planning: options.Planning, output: Path | None) -> Status:
    """Write the module with the gradient of one function.

    FILE is LLVM IR (.ll or .bc, perhaps gzipped), or - for standard input. For a function f, it adds:

    \b
      f_grad        f's arguments, with a pointer after each active one; adds the gradient to those
      f_tape_bytes  f's arguments; gives the size of the tape, or -1 if the plan's condition is false
      f_forward     f_grad's arguments, a tape and its size; runs f and fills the tape
      f_reverse     f_grad's arguments, the tape and the result's adjoint; adds the gradient
    """
    from tripcount.cli.sources import open_source
    from tripcount.gradients.exports import inputs_of, with_gradient
    from tripcount.ir.writer import write
    from tripcount.kernels.loading import is_kernel_reference

    if is_kernel_reference(file):
        raise InputError("for a Numba kernel, call tripcount.grad in Python", file)
    if request.ignore_exits:
        raise click.UsageError(
            "a gradient cannot rest on --ignore-exit; give --success, or make the block abort"
        )
    source = open_source(file, request)
    report = source.only()
    source.check()
    calls = report.program.effects.calls
    if not planning.active:
        planning = replace(planning, active=inputs_of(planning.plan(report).plan, calls))
    write_to(output, write(with_gradient(planning.plan(report).plan, calls, request.success)).encode())
    return Status.DONE
