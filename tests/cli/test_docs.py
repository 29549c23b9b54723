import re
import shlex

from tests.cli.helper import SAMPLES, run, run_json, sample
from tripcount.cli import main

DOCS = SAMPLES.parent / "docs"
MANUAL = (DOCS / "command-line.md").read_text(encoding="utf-8")
FORMAT = (DOCS / "json.md").read_text(encoding="utf-8")


def members(value):
    if isinstance(value, list):
        return set().union(*map(members, value))
    if not isinstance(value, dict):
        return set()
    by_name = ("at", "indices", "arguments", "witness")  # whose keys are the user's names
    return set(value).union(*(members(inner) for key, inner in value.items() if key not in by_name))


def test_the_examples_are_real(monkeypatch):
    monkeypatch.chdir(SAMPLES.parent)
    ((command, shown),) = re.findall(r"(?s)```console\n\$ tripcount (.*?)\n(.*?)```", MANUAL)
    assert run(*shlex.split(command)).stdout == shown
    exec(re.search(r"(?s)```python\n(.*?)```", FORMAT)[1], {})


def test_every_option_is_described():
    options = {name for command in main.commands.values() for p in command.params for name in p.opts}
    assert [
        name for name in sorted(options) if name.startswith("-") and name not in MANUAL and name != "--output"
    ] == []


def test_every_member_is_described():
    at = ("--at", "n=100")
    documents = [
        run_json("analyze", sample("triangle"), "--explain", *at),
        run_json("cache", sample("time_steps"), "--at", "steps=99", "--budget", "9kB", *at),
        run_json("verify", sample("triangle"), *at),
        run_json("diff", sample("triangle"), sample("tiles"), status=1),
    ]
    assert [name for name in sorted(members(documents)) if f"`{name}`" not in FORMAT] == []
