"""The fuzzers whose cases are not shrunk. A seed is all that it takes to see one of their failures again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from fuzz import border, rewrites
from fuzz.c import arrays, compiler, kernels, programs
from fuzz.c.counts import check_counts
from fuzz.c.plans import check_plans
from fuzz.claims import Failure
from fuzz.generate import generate as generate_program
from fuzz.gradients import check_gradients
from fuzz.lower import lower
from fuzz.trial import guarded


@dataclass(frozen=True, slots=True)
class Target:
    show: Callable[[int], str]
    check: Callable[[int, Counter[str]], Failure | None]
    to_ir: Callable[[int], str] | None = None  # only for those that need clang

    def failures(
        self, seeds: Iterable[int], tally: Counter[str], patience: float = 0
    ) -> Iterator[tuple[int, Failure]]:
        for seed in seeds:
            tally["programs"] += 1
            if failure := guarded(partial(self.check, seed, tally), patience):
                yield seed, failure


def _in_c(generate: Callable[[int], str], check: Callable[[str, Counter[str]], Failure | None]) -> Target:
    def show(seed: int) -> str:
        return f"// clang {compiler.level_of(seed)}\n{generate(seed)}"

    def to_ir(seed: int) -> str:
        return compiler.to_ir(generate(seed), compiler.level_of(seed))

    return Target(show, lambda seed, tally: check(to_ir(seed), tally), to_ir)


def _in_ir(seed: int) -> str:
    return lower(generate_program(seed))


TARGETS = {
    "c-counts": _in_c(programs.generate, check_counts),
    "c-plans": _in_c(kernels.generate, check_plans),
    "c-arrays": _in_c(arrays.generate, check_plans),
    "c-gradients": _in_c(kernels.generate, check_gradients),
    "c-array-gradients": _in_c(arrays.generate, check_gradients),
    "c-rewrite": _in_c(programs.generate, rewrites.check_program),
    "rewrite": Target(_in_ir, lambda seed, tally: rewrites.check_function(_in_ir(seed), tally)),
    "sympy": Target(lambda seed: "\n".join(map(str, border.counts(seed)[1:])), border.check_border),
}
