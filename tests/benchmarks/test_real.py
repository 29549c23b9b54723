"""The benchmark on real code tallies loops as its page says, on a module whose answers are known."""

import shutil

import pytest

from benchmarks import answers, real
from benchmarks.answers import Mark
from tests.cli.helper import counted, run

LEAVES_EARLY = "%stop = call i1 @stop()\n  br i1 %stop, label %end, label %on\non:"
MODULE = "".join(
    [
        "declare i1 @stop()\ndeclare i64 @size()\n",
        counted("exact"),
        counted("exact_but_late", "%size", before="%size = call i64 @size()"),
        counted("bounded", body=LEAVES_EARLY),
        counted("unknown").replace("icmp slt i64 %i, %n", "call i1 @stop()"),
    ]
)
needs_opt = pytest.mark.skipif(not shutil.which("opt-22"), reason="needs opt-22")


def test_each_loop_is_tallied_by_its_answer():
    tally = answers.ours(run("analyze", "-", "--json", input=MODULE).stdout)
    assert tally == {Mark.LOOP: 4, Mark.EXACT: 2, Mark.BOUNDED: 1, Mark.KNOWN_ON_ENTRY: 2}


def test_a_file_that_cannot_be_read_is_a_failure():
    assert answers.ours(run("analyze", "-", "--json", input="nonsense", status=2).stdout) == {Mark.FAILURE: 1}


@needs_opt
def test_a_folder_gives_a_row_and_several_give_a_total(tmp_path, capsys):
    (tmp_path / "inner").mkdir()
    for name in ("a.ll", "inner/a.ll"):
        (tmp_path / name).write_text(MODULE)
    assert real.main([str(tmp_path), str(tmp_path / "a.ll")]) == 0
    rows = [line.split(" | ")[1:6] for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
    assert rows == [
        ["Loops", "Exact", "Exact in LLVM", "Bounded", "Total known on entry"],
        ["8", "4 (50%)", "4 (50%)", "2 (25%)", "4 (50%)"],
        ["4", "2 (50%)", "2 (50%)", "1 (25%)", "2 (50%)"],
        ["12", "6 (50%)", "6 (50%)", "3 (25%)", "6 (50%)"],
    ]


def test_a_folder_without_ir_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        real.main([str(tmp_path)])
    assert "a folder with .ll files" in capsys.readouterr().err
