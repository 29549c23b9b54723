"""The examples in the README and the manual run, and give what they show."""

import doctest
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from tripcount.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def in_the_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if ">>> " in page.read_text()], ids=lambda page: page.name
)
def test_python_sessions(page):
    session = doctest.DocTestParser().get_doctest(
        "".join(blocks(page, "python")), {"__name__": "page"}, page.name, None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(session)
    assert attempted
    assert not failed


SESSIONS = [block for page in PAGES for block in blocks(page, "console") if " ll_samples/" in block]


@pytest.mark.parametrize("block", SESSIONS, ids=lambda block: block.splitlines()[0])
def test_commands(block):
    command, _, shown = block.partition("\n")
    result = CliRunner().invoke(main, shlex.split(command.removeprefix("$ tripcount")))
    assert result.output == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]+)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
