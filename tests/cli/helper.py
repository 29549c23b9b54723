"""Runs the command in this process, and writes small functions for it."""

import json
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from tripcount.cli import main

SAMPLES = Path(__file__).parents[2] / "ll_samples"
COMMAND = [sys.executable, "-m", "tripcount"]


def sample(name):
    return str(SAMPLES / f"{name}.ll")


def run(*arguments, status=0, **options):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def spawn(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, timeout=120, **options)


def rows(text):
    """Lines without the tree's guides or padding."""
    return [" ".join(line.strip(" │├└─").split()) for line in text.splitlines()]


def counted(name="f", limit="%n", arguments="i64 %n, i64 %m", before="", body="", header="head"):
    """for (i = 0; i < limit; i++) body"""
    return f"""
define void @{name}({arguments}) {{
entry:
  {before}
  br label %{header}
{header}:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %more = icmp slt i64 %i, {limit}
  br i1 %more, label %body, label %end
body:
  {body}
  br label %latch
latch:
  %next = add nsw i64 %i, 1
  br label %{header}
end:
  ret void
fail:
  unreachable
}}
"""


IRREDUCIBLE = """
define void @tangle(i1 %c, i1 %d) {
entry:
  br i1 %c, label %a, label %b
a:
  br i1 %d, label %b, label %end
b:
  br label %a
end:
  ret void
}
"""
