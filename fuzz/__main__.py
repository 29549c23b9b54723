"""`python -m fuzz`"""

from __future__ import annotations

import itertools
import sys
import time
from collections import Counter
from pathlib import Path

import click

from fuzz.campaign import campaign, claims_checked, options_in
from fuzz.generate import generate
from fuzz.lower import lower
from fuzz.trial import Settings, examine
from fuzz.values import Feature


@click.command()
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
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(
    seed: int,
    seconds: float | None,
    programs: int | None,
    feature: str | None,
    patience: float,
    attempts: int,
    save: Path | None,
    show: bool,
    files: tuple[Path, ...],
) -> None:
    """Check tripcount's claims about random programs against a reference interpreter.

    With no limit it runs until it is interrupted. Given FILES, which are saved failures, it
    checks those instead. The exit status is 1 if anything failed.
    """
    chosen = Feature(feature) if feature else None
    if show:
        click.echo(lower(generate(seed, chosen)))
        return
    if files:
        sys.exit(1 if sum(_replay(file, patience) for file in files) else 0)
    deadline = time.monotonic() + (seconds or float("inf"))
    seeds = itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(seed))
    tally: Counter[str] = Counter()
    failures = 0
    try:
        for finding in campaign(
            itertools.islice(seeds, programs), chosen, Settings(patience=patience), tally, attempts
        ):
            failures += 1
            click.echo(finding)
            if save is not None:
                save.mkdir(parents=True, exist_ok=True)
                (save / f"seed-{finding.seed}.ll").write_text(str(finding))
    except KeyboardInterrupt:
        click.echo("interrupted")
    for what, number in sorted(tally.items(), key=lambda pair: pair[0].split()[::-1]):
        click.echo(f"{number:>12,} {what}")
    click.echo(f"{claims_checked(tally):,} claims checked, {failures} failures")
    sys.exit(1 if failures else 0)


def _replay(file: Path, patience: float) -> bool:
    text = file.read_text()
    settings = Settings(runs=200, patience=patience, sympy=True, must_loop=False)
    failure = examine(text, options_in(text), settings, Counter())
    click.echo(f"{file}: {failure.kind}: {failure.message}" if failure else f"{file}: ok")
    return failure is not None


if __name__ == "__main__":
    main()
