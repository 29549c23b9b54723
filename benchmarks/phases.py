"""Where the time of `tripcount analyze --json` goes on the corpus, by sampling the stack.

Usage: python -m benchmarks.phases [--functions N]
"""

import argparse
import signal
from collections import Counter
from pathlib import Path

import tripcount
from benchmarks import corpus
from tripcount.views.records import record
from tripcount.views.to_json import function_json

# A sample belongs to the first of these that is on the stack.
PHASES = [
    ("/arith/facts.py", "proving"),
    ("/symbolic/", "writing formulas readably"),
    ("/arith/summation/", "summing"),
    ("/arith/simplify.py", "simplifying, apart from proofs"),
    ("/ssa/", "inlining and promoting allocas"),
    ("/ir/", "reading"),
    ("/memory/", "aliasing"),
    ("/scev/values.py", "turning values into terms"),
    ("/scev/evolution.py", "closed forms and facts"),
    ("/counts/", "solving and totals"),
    ("", "control flow and reports"),
]
INTERVAL = 0.004


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--functions", type=int, default=0, help="also list this many of the busiest functions"
    )
    options = parser.parse_args()
    phases, functions = Counter(), Counter()

    def sample(_, frame):
        codes = set()
        while frame is not None:
            codes.add(frame.f_code)
            frame = frame.f_back
        phases[next(name for part, name in PHASES if any(part in code.co_filename for code in codes))] += 1
        functions.update(codes)

    signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, INTERVAL, INTERVAL)
    for path in sorted(corpus.CORPUS.glob("*.ll")):
        for report in tripcount.analyze(path).values():
            function_json(record(report))
    signal.setitimer(signal.ITIMER_PROF, 0)
    for name, samples in phases.most_common():
        print(f"{samples / phases.total():4.0%}  {name}")
    for code, samples in functions.most_common(options.functions):
        print(f"{samples / phases.total():6.1%}  {Path(code.co_filename).name}: {code.co_qualname}")


if __name__ == "__main__":
    main()
