import io
import json
from html.parser import HTMLParser

import pytest
from rich.console import Console

import tripcount
from tests.cli.helper import counted, sample
from tripcount.views.values import parse_size, size_text

ODD_NAME = "[red]<script>$x$\\1B[2J\\E2\\80\\AE"
ODD = counted(f'"{ODD_NAME}"', f'%"{ODD_NAME}"', f'i64 %"{ODD_NAME}"', header=f'"h{ODD_NAME}"')


def printed(thing, **options):
    console = Console(file=io.StringIO(), **options)
    console.print(thing)
    return console.file.getvalue()


def tags(page):
    found = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: found.add(tag)
    parser.feed(page)
    return found


def test_names_stay_text_in_a_terminal():
    module = tripcount.analyze(ODD)
    for shown in (str(module), printed(module, width=500)):
        assert "[red]<script>$x$\\x1b[2J\\u202e" in shown
        assert all(line.isprintable() for line in shown.split("\n"))


def test_names_stay_text_in_html():
    assert tags(tripcount.analyze(ODD)._repr_html_()) <= tags(tripcount.analyze(counted())._repr_html_())


def test_names_survive_json():
    module = tripcount.analyze(ODD)
    (before,), (after,) = module.values(), tripcount.load_report(module.to_json()).values()
    assert after.loops[0].total_trips.expr == before.loops[0].total_trips.expr


@pytest.mark.parametrize("width", [40, 61, 100])
def test_wrapping_keeps_the_tree_and_every_word(width):
    report = tripcount.analyze(sample("triangle"))["forward_substitute"]
    wrapped = printed(report, width=width)
    assert max(map(len, wrapped.splitlines())) <= width
    assert "".join(wrapped.replace("│", "").split()) == "".join(str(report).replace("│", "").split())


def test_jupyter_gets_typeset_formulas():
    report = tripcount.analyze(sample("time_steps"))["diffuse"]
    assert f"${report.loops[1].total_iterations.latex}$" in report._repr_html_()
    plan = report.cache_plan()
    assert f"${plan.bytes.latex}$" in plan._repr_html_()
    assert plan.bytes.text in str(plan)
    assert json.loads(plan.to_json())["indices"] == {"k1": "for.cond", "k2": "for.cond1"}


@pytest.mark.parametrize(
    ("text", "size"), [("2GiB", 2**31), ("1.5 kB", 1500), ("4096", 4096), ("3m", 3 << 20), ("0B", 0)]
)
def test_sizes_are_read(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "-1", "2 GiBs", "1e9", "iB"])
def test_bad_sizes_are_refused(text):
    with pytest.raises(tripcount.InputError):
        parse_size(text)


def test_sizes_are_written():
    assert list(map(size_text, (1023, 1024, 8000, 2**31))) == ["1,023 B", "1.0 KiB", "7.8 KiB", "2.0 GiB"]
