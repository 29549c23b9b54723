import shutil
import xml.etree.ElementTree as ET

import pytest

from tests.cli.helper import IRREDUCIBLE, counted, run, sample

graphviz = pytest.mark.skipif(shutil.which("dot") is None, reason="needs Graphviz")


def test_loops_nest_and_exits_have_counts():
    lines = run("graph", sample("triangle"), "--at", "n=10").stdout.splitlines()
    opened = [place for place, line in enumerate(lines) if "subgraph cluster" in line]
    assert len(opened) == 2
    assert lines.index("  }") > opened[1]
    assert any("->" in line and "dashed" in line and "calls abort" in line for line in lines)
    assert any("->" in line and "after n - 1 = 9" in line for line in lines)
    assert any("if.then" in line and "dashed" in line for line in lines)


def test_an_irreducible_cycle_gets_no_box():
    dot = run("graph", "-", input=IRREDUCIBLE).stdout
    assert "irreducible" in dot
    assert "cluster" not in dot


def test_one_function_must_be_chosen():
    assert "--function: lower_bound, length" in run("graph", sample("search"), status=2).stderr
    assert "length" in run("graph", sample("search"), "-f", "length").stdout
    assert "omp.inner" in run("graph", sample("openmp")).stdout  # the only one with a loop


@graphviz
def test_names_stay_text():
    ir = counted(name='"<b>&amp;\\22]"', header='"a\\5CN\\5CG<i>\\0A}"')
    picture = ET.fromstring(run("graph", "-", "--format=svg", input=ir).stdout)
    texts = [element.text for element in picture.iter("{http://www.w3.org/2000/svg}text")]
    assert '<b>&amp;"]' in texts
    assert "loop a\\N\\G<i>\\n}" in texts


@graphviz
def test_the_suffix_chooses_the_format(tmp_path):
    run("graph", sample("stride"), "-o", tmp_path / "g.png")
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")


def test_output_that_cannot_be_made(tmp_path, monkeypatch):
    assert "cannot be written" in run("graph", sample("stride"), "-o", tmp_path / "no/g.dot", status=2).stderr
    assert "give --format" in run("graph", sample("stride"), "-o", tmp_path / "g.doc", status=2).stderr
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs Graphviz" in run("graph", sample("stride"), "--format=svg", status=2).stderr
