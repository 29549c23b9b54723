"""`python -m fuzz`"""

from __future__ import annotations

import itertools
import sys
import time
from collections import Counter
from pathlib import Path

import click

from fuzz.c.compiler import CLANG
from fuzz.campaign import campaign, claims_checked, options_in
from fuzz.generate import generate
from fuzz.lower import lower
from fuzz.targets import TARGETS
from fuzz.trial import Settings, examine
from fuzz.values import Feature


@click.command()
@click.option(
    "--target",
    "target_name",
    type=click.Choice(["ir", *TARGETS]),
    default="ir",
    help="Counts of IR against the interpreter (the default), counts of C against a native run, "
    "plans of C against finite differences, or sympy forms against `evaluate`.",
)
@click.option("--seed", default=0, help="The first program's seed. Later programs count up from it.")
@click.option("--seconds", type=float, help="Stop after this long.")
@click.option("--programs", type=int, help="Stop after this many seeds.")
@click.option(
    "--feature", type=click.Choice([each.value for each in Feature]), help="Only programs about this."
)
@click.option("--patience", default=10.0, help="Seconds after which an analysis counts as too slow.")
@click.option("--shrink", "attempts", default=300, help="Smaller programs to try for each failure.")
@click.option("--save", type=click.Path(file_okay=False, path_type=Path), help="Write failures here too.")
@click.option("--show", is_flag=True, help="Print the seed's program and stop.")
@click.option(
    "--write",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the C programs here as .ll files, and check nothing.",
)
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(
    target_name: str,
    seed: int,
    seconds: float | None,
    programs: int | None,
    feature: str | None,
    patience: float,
    attempts: int,
    save: Path | None,
    show: bool,
    write: Path | None,
    files: tuple[Path, ...],
) -> None:
    """Check tripcount's claims about random programs against what those programs do.

    With no limit it runs until it is interrupted. Given FILES, which are saved failures of the
    target `ir`, it checks those instead. The exit status is 1 if anything failed.
    """
    chosen, target = Feature(feature) if feature else None, TARGETS.get(target_name)
    if target is not None and (feature or files):
        raise click.UsageError("--feature and FILES are only for the target `ir`")
    if show:
        click.echo(target.show(seed) if target else lower(generate(seed, chosen)))
        return
    if target is not None and target.to_ir is not None and CLANG is None:
        raise click.UsageError(f"the target `{target_name}` needs clang")
    if files:
        sys.exit(1 if sum(_replay(file, patience) for file in files) else 0)
    deadline = time.monotonic() + (seconds or float("inf"))
    endless = itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(seed))
    seeds = itertools.islice(endless, programs)
    if write is not None:
        if target is None or target.to_ir is None or (programs is None and not seconds):
            raise click.UsageError("--write needs a target in C, and --programs or --seconds")
        for each in seeds:
            _save(write, f"seed-{each}.ll", target.to_ir(each))
        return
    tally: Counter[str] = Counter()
    failures = 0
    try:
        if target is None:
            for finding in campaign(seeds, chosen, Settings(patience=patience), tally, attempts):
                failures += 1
                click.echo(finding)
                _save(save, f"seed-{finding.seed}.ll", str(finding))
        else:
            for each, failure in target.failures(seeds, tally, patience):
                failures += 1
                click.echo(f"seed {each}: {failure.kind}: {failure.message}")
                _save(save, f"seed-{each}.{'c' if target.to_ir else 'txt'}", target.show(each))
    except KeyboardInterrupt:
        click.echo("interrupted")
    for what, number in sorted(tally.items(), key=lambda pair: pair[0].split()[::-1]):
        click.echo(f"{number:>12,} {what}")
    click.echo(f"{claims_checked(tally):,} claims checked, {failures} failures")
    sys.exit(1 if failures else 0)


def _save(folder: Path | None, name: str, text: str) -> None:
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def _replay(file: Path, patience: float) -> bool:
    text = file.read_text()
    settings = Settings(runs=200, patience=patience, sympy=True, must_loop=False)
    failure = examine(text, options_in(text), settings, Counter())
    click.echo(f"{file}: {failure.kind}: {failure.message}" if failure else f"{file}: ok")
    return failure is not None


if __name__ == "__main__":
    main()
