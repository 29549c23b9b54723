"""Many programs in a row, and a small example of each failure."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from fuzz.claims import Failure
from fuzz.generate import generate
from fuzz.lower import lower
from fuzz.shrink import shrink
from fuzz.tree import Options, Program
from fuzz.trial import Settings, examine
from fuzz.values import Feature

_SYMPY_EVERY = 8  # programs
_SLOW_ATTEMPTS = 3  # after which shrinking is given up


@dataclass(frozen=True, slots=True)
class Finding:
    seed: int
    failure: Failure
    program: Program

    def __str__(self) -> str:
        """IR that `python -m fuzz FILE` takes, with what went wrong in comments."""
        notes = [f"seed {self.seed}: {self.failure.kind}", *self.failure.message.splitlines()]
        options = self.program.options
        notes += [f"success: {options.success}"] * (options.success is not None)
        notes += [f"ignore: {label}" for label in options.ignore_exits]
        notes += [f"assume: {fact}" for fact in options.assume]
        return "".join(f"; {note}\n" for note in notes) + lower(self.program)


def options_in(text: str) -> Options:
    """Those that a printed finding notes."""
    success, ignored, facts = (
        re.findall(rf"(?m)^; {key}: (.*)$", text) for key in ("success", "ignore", "assume")
    )
    return Options(int(success[0]) if success else None, tuple(ignored), tuple(facts))


def campaign(
    seeds: Iterable[int],
    feature: Feature | None,
    settings: Settings,
    tally: Counter[str],
    attempts: int = 300,
) -> Iterator[Finding]:
    """`attempts` limits the programs that are tried in shrinking one failure."""
    for seed in seeds:
        program, chosen = generate(seed, feature), replace(settings, sympy=seed % _SYMPY_EVERY == 0)
        if failure := examine(lower(program), program.options, chosen, tally):
            yield _shrunk(Finding(seed, failure, program), chosen, 0 if failure.kind == "slow" else attempts)


def _shrunk(finding: Finding, settings: Settings, attempts: int) -> Finding:
    settings = replace(settings, must_loop=False, sympy=finding.failure.kind.startswith(("sympy", "crash")))
    failures, slow = [finding.failure], 0

    def still_fails(text: str, options: Options) -> bool:
        nonlocal slow
        failure = None if slow >= _SLOW_ATTEMPTS else examine(text, options, settings, Counter())
        slow += failure is not None and failure.kind == "slow"
        if failure is not None and failure.kind == finding.failure.kind:
            failures.append(failure)
        return failure is failures[-1]

    program = shrink(finding.program, still_fails, attempts)
    return Finding(finding.seed, failures[-1], program)


def claims_checked(tally: Counter[str]) -> int:
    return sum(number for what, number in tally.items() if what.endswith(" claims"))
