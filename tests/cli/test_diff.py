import json
import re

import pytest

from tests.cli.helper import SAMPLES, counted, run

SQUARE = """%p = getelementptr double, ptr %x, i64 %i
  %v = load double, ptr %p
  %w = fmul double %v, {}
  store double %w, ptr %p"""
SIZE = "declare i64 @size(i64)\n"


@pytest.fixture
def diff(tmp_path):
    def compare(before, after, *options, status):
        files = [tmp_path / "before.ll", tmp_path / "after.ll"]
        files[0].write_text(before)
        files[1].write_text(after)
        text = run("diff", *files, *options, status=status).stdout
        return text, json.loads(run("diff", *files, *options, "--json", status=status).stdout)["differences"]

    return compare


def disguised(text):
    """With other names for all values and blocks, no debug info, and the blocks in reverse order."""
    text = re.sub(r"(?m),? !(dbg|llvm\.loop) !\d+|^ *#dbg_.*\n| *; preds.*", "", text)

    def rewrite(found):
        head, body = (re.sub(r"%([\w.]+)", r"%z\1z", part) for part in found.groups())
        entry, *others = re.sub(r"(?m)^([\w.]+):", r"z\1z:", body).split("\n\n")
        return head + "\n\n".join([entry, *reversed(others)]) + "\n}"

    return re.sub(r"(?ms)^(define [^\n]*\n)(.*?)\n}", rewrite, text)


def in_a_row(*limits):
    blocks = [
        f"h{k}:\n %i{k} = phi i64 [0, %h{k - 1}], [%j{k}, %h{k}]\n %j{k} = add nsw i64 %i{k}, 1\n"
        f" %c{k} = icmp slt i64 %j{k}, {limit}\n br i1 %c{k}, label %h{k}, label %h{k + 1}\n"
        for k, limit in enumerate(limits, 1)
    ]
    body = f"h0:\n br label %h1\n{''.join(blocks)}h{len(limits) + 1}:\n ret void"
    return f"define void @f(i64 %n, i64 %m) {{\n{body}\n}}"


@pytest.mark.parametrize(
    "name", ["bounds_check", "triangle", "search", "vectorized", "openmp", "status_code"]
)
def test_names_metadata_and_block_order_are_ignored(diff, name):
    text = (SAMPLES / f"{name}.ll").read_text()
    shown, found = diff(text, disguised(text), status=0)
    assert "no loop or tape changed" in shown
    assert {each["change"] for each in found} <= {"unknown"}


def test_counts_are_compared_by_meaning(diff):
    twice = counted(limit="%k", before="%k = shl nsw i64 %n, 1")
    diff(twice, counted(limit="%k", before="%k = add nsw i64 %n, %n"), status=0)
    shown, (found,) = diff(twice, counted(limit="%k", before="%k = mul nsw i64 %n, 3"), status=1)
    assert found["values"] == [2 * found["witness"]["n"], 3 * found["witness"]["n"]]
    assert "becomes" in shown


def test_arguments_go_by_position(diff):
    diff(counted(), counted(limit="%m", arguments="i64 %m, i64 %n"), status=0)
    diff(counted(), counted(arguments="i64 %m, i64 %n"), status=1)
    diff(counted(), counted(arguments="i64 %new, i64 %n, i64 %m"), status=0)


def test_a_new_loop_does_not_disturb_the_others(diff):
    _, found = diff(in_a_row("%n", "%m"), in_a_row("7", "%n", "%m"), status=1)
    assert [(each["change"], each["after"]["expr"]) for each in found] == [("added", "7")]
    _, found = diff(in_a_row("%n", "7", "%m"), in_a_row("%n", "%m"), status=1)
    assert [(each["change"], each["subject"]) for each in found] == [("removed", "loop h2")]


def test_a_new_check_is_a_change(diff):
    check = "%out = icmp eq i64 %i, %m\n br i1 %out, label %fail, label %go\ngo:"
    assert "added: loop head, abnormal exit" in diff(counted(), counted(body=check), status=1)[0]


def test_the_tape_can_change_alone(diff):
    linear, square = (counted(arguments="i64 %n, ptr %x", body=SQUARE.format(by)) for by in ("2.0", "%v"))
    assert [each["subject"] for each in diff(linear, square, status=1)[1]] == ["tape"]
    diff(linear, square, "--no-tape", status=0)


def test_opaque_limits_are_matched_by_how_they_are_computed(diff):
    def limited(name, argument):
        return SIZE + counted(limit=name, before=f"{name} = call i64 @size(i64 {argument})")

    diff(limited("%k", "%n"), limited("%other", "%n"), status=0)
    shown, (found,) = diff(limited("%k", "%n"), limited("%k", "%m"), status=1)
    assert found["change"] == "undecided"
    assert "1 undecided" in shown


def test_a_loop_without_a_count_is_undecided_once_its_test_changes(diff):
    text = (SAMPLES / "search.ll").read_text()
    _, found = diff(text, re.sub(r"(icmp ne i8 %\w+), 0", r"\1, 10", text), status=1)
    assert [(each["function"], each["change"]) for each in found] == [("length", "undecided")]


def test_a_call_with_other_arguments_is_a_change(diff):
    caller = "define void @g(i64 %k) {{\n call void @f(i64 {}, i64 0)\n ret void\n}}"
    _, found = diff(counted() + caller.format("%k"), counted() + caller.format("3"), status=1)
    assert [(each["function"], each["subject"]) for each in found] == [("g", "a loop in f")]


def test_a_kernels_arrays_may_be_renamed(tmp_path):
    source = "def f({0}):\n    for i in range(len({0})):\n        for _ in range({0}[i]):\n            pass\n"
    for name in ("sizes", "lengths"):
        (tmp_path / f"by_{name}.py").write_text(source.format(name))
    shown = run(
        "diff", f"{tmp_path}/by_sizes.py:f", f"{tmp_path}/by_lengths.py:f", "--signature=(int32[::1],)"
    )
    assert shown.stdout == "no loop or tape changed in 1 function\n"


def test_functions_come_and_go(diff):
    _, found = diff(counted("f") + counted("g"), counted("f") + counted("h"), status=1)
    assert [(each["function"], each["change"]) for each in found] == [("g", "removed"), ("h", "added")]
    diff(counted("f") + counted("g"), counted("f") + counted("h"), "--function=f", status=0)
