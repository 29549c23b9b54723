import gzip
import json

import pytest

from tests.cli.helper import IRREDUCIBLE, SAMPLES, counted, rows, run, run_json, sample
from tripcount.report.loops import Loop


def analyze(ir, *options, status=0):
    return run("analyze", "-", *options, input=ir, status=status)


def test_the_bounds_check_sample():
    assert run("analyze", sample("bounds_check")).stdout.splitlines()[2:] == [
        "checked_sum(x, n, size)  bounds_check.c:4",
        "└─ loop for.cond  bounds_check.c:6",
        "     back edges   Max(0, n)",
        "     total trips  Max(0, n) + 1",
        "     iterations   Max(0, n)",
        "     exit         for.cond → for.end  after Max(0, n)",
        "     abnormal     for.body → if.then  calls exit  after Max(0, size)",
    ]


def test_every_sample_has_a_source_and_loops_and_no_local_path():
    files = sorted(SAMPLES.glob("*.ll"))
    assert len(files) >= 12
    for path, stored in zip(files, run_json("analyze", "-j1", *files)["files"], strict=True):
        assert len(list(SAMPLES.glob(f"{path.stem}.*"))) == 2
        assert 'directory: "/' not in path.read_text()
        assert any(function["loops"] for function in stored["functions"])


def test_reasons_conditions_and_the_legend():
    shown = rows(run("analyze", "-j1", *map(sample, ("search", "stride", "triangle", "openmp"))).stdout)
    for start in ("back edges at most ", "back edges unknown", "because ", "provided ", "all threads "):
        assert any(line.startswith(start) for line in shown), start
    assert "where k1 is the iteration number of loop for.body, from 0" in shown


def test_nothing_to_count_is_said():
    assert "no functions are defined" in analyze("declare void @f()\n").stdout
    assert "no loops in f" in analyze("define void @f() {\n ret void\n}").stdout


def test_irreducible_cycles_are_shown_and_fail_a_requirement():
    assert "is not a loop and has no count" in analyze(IRREDUCIBLE).stdout
    assert "irreducible" in analyze(IRREDUCIBLE, "--require=bound", status=1).stderr


def test_a_doomed_loop_is_marked():
    assert "doomed: no normal run" in analyze(counted().replace("ret void", "unreachable")).stdout


def test_callee_loops_are_counted_in_the_callers_arguments():
    caller = "define void @g(i64 %k) {\n call void @f(i64 %k, i64 0)\n ret void\n}"
    shown = rows(analyze(counted() + caller, "-f", "g", "--at", "k=7").stdout)
    assert "in callee f loop head" in shown
    assert "iterations Max(0, k) = 7" in shown
    assert "no loops in g" in analyze(counted() + caller, "--no-callees").stdout


def test_long_lists_of_exits_are_folded():
    checks = "".join(
        f"%c{k} = icmp eq i64 %i, {k}0\n br i1 %c{k}, label %fail, label %b{k}\nb{k}:\n" for k in range(1, 10)
    )
    assert "and 5 more" in analyze(counted(body=checks)).stdout
    assert analyze(counted(body=checks), "--all").stdout.count("→ fail") == 9


@pytest.mark.parametrize("name", ["arg0", "%0", "0"])
def test_at_takes_symbol_and_ir_names(name):
    shown = analyze(counted(limit="%0", arguments="i64 %0"), "--at", f"{name}=2**10").stdout
    assert "back edges Max(0, arg0) = 1,024" in rows(shown)


def test_at_says_what_is_missing():
    assert "(needs size)" in run("analyze", sample("bounds_check"), "--at", "n=5").stdout


def test_at_gives_no_number_for_a_loop_that_is_not_entered():
    loop = run_json("analyze", sample("triangle"), "--at", "n=-3")["files"][0]["functions"][0]["loops"][0]
    assert loop["total_trips"]["value"] == 0
    assert loop["backedge_taken"]["value"] is None


def test_at_does_not_add_up_an_endless_sum():
    inner = """%step = add nsw i64 %i, 1
      br label %inner
    inner:
      %j = phi i64 [ 0, %body ], [ %k, %inner ]
      %k = add nsw i64 %j, %step
      %again = icmp slt i64 %k, %n
      br i1 %again, label %inner, label %after
    after:"""
    assert "= 33" in analyze(counted(body=inner), "--at", "n=10").stdout
    assert "too long to add up" in analyze(counted(body=inner), "--at", "n=10**12").stdout


def test_at_takes_the_unsigned_reading_and_tests_the_condition():
    def total(n, step):
        stored = run_json("analyze", sample("stride"), "--at", f"n={n}", "--at", f"step={step}")
        return stored["files"][0]["functions"][0]["loops"][0]["total_trips"]

    assert total(3_000_000_000, 1000)["value"] == 3_000_000
    assert total(2**32 - 1, 1000)["no_value_because"] == "the condition is false"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--at", "sise=1"], "did you mean 'size'"),
        (["--at", "n"], "expected NAME=VALUE"),
        (["--at", "n=2**40"], "does not fit in 32 bits"),
        (["--at", "n=1", "--at", "n=2"], "two values"),
        (["--at", "n=-1", "--assume", "n > 0"], "break the assumption"),
        (["--at", "n=print(1)"], "no function named 'print'"),
        (["--assume", "sise > 0"], "did you mean 'size'"),
        (["--assume", "n >"], "cannot read"),
        (["--function", "checked_sun"], "did you mean 'checked_sum'"),
        (["--function", "exit"], "has no body"),
        (["--ignore-exit", "if.than"], "did you mean 'if.then'"),
        (["--signature", "int64"], "is for Numba kernels"),
    ],
)
def test_bad_options(options, said):
    assert said in run("analyze", sample("bounds_check"), *options, status=2).stderr


def test_a_name_need_only_fit_one_of_the_files():
    options = ["--at", "steps=3", "--assume", "size > 0", "--ignore-exit", "if.then"]
    shown = rows(run("analyze", "-j1", sample("bounds_check"), sample("time_steps"), *options).stdout)
    assert "assuming size > 0" in shown
    assert "back edges Max(0, steps) = 3" in shown
    assert (
        "bounds_check"
        not in run("analyze", "-j1", sample("bounds_check"), sample("tiles"), "-f", "square_in_tiles").stdout
    )


@pytest.mark.parametrize(("file", "name"), [("vector_at", "sum_first"), ("rust_index", "square_first")])
def test_function_takes_demangled_names(file, name):
    assert "back edges n - 1" in rows(run("analyze", sample(file), "--function", name).stdout)


def test_require():
    assert "loop for.cond (status_code.c:5) has only a bound" in (
        run("analyze", sample("status_code"), "--require=exact", status=1).stderr
    )
    run("analyze", sample("status_code"), "--require=bound")
    run("analyze", sample("status_code"), "--require=exact", "--success=0")
    run("analyze", sample("status_code"), "--require=exact", "--ignore-exit=%if.then")
    complaint = run("analyze", sample("search"), "--require=bound", status=1).stderr
    assert "length" in complaint
    assert "lower_bound" not in complaint


def test_explain():
    assert "{0,+,1}" in run("analyze", sample("bounds_check"), "--explain").stdout
    stored = run_json("analyze", sample("bounds_check"), "--explain")
    assert stored["files"][0]["functions"][0]["loops"][0]["explanation"]


def test_good_files_are_reported_beside_bad_ones(tmp_path):
    (bad := tmp_path / "bad.ll").write_text("define void @f() {\n  rat void\n}\n")
    result = run("analyze", "-j1", "--json", bad, tmp_path / "none.ll", sample("tiles"), status=2)
    assert f"{bad}:2: " in result.stderr
    assert "none.ll: no such file" in result.stderr
    files = json.loads(result.stdout)["files"]
    assert files[0]["error"]["line"] == 2
    assert len(files[2]["functions"][0]["loops"]) == 2


def test_an_internal_error_spoils_only_its_function(monkeypatch):
    count = Loop.count

    def faulty(loop, amount):
        return {}["lost"] if loop.header == "cursed" else count(loop, amount)

    monkeypatch.setattr(Loop, "count", faulty)
    result = analyze(counted("bad", header="cursed") + counted("good"), "--at", "n=4", status=3)
    assert "bad: internal error (KeyError" in result.stderr
    assert "Traceback" not in result.output
    assert "back edges Max(0, n) = 4" in rows(result.stdout)


def test_json_does_not_depend_on_the_encoding():
    text = (SAMPLES / "tiles.ll").read_text()
    forms = [text.encode(), text.replace("\n", "\r\n").encode("utf-16"), gzip.compress(text.encode())]
    assert len({analyze(form, "--json").stdout for form in forms}) == 1


def test_a_kernel_leads_with_its_source_lines():
    shown = rows(run("analyze", f"{SAMPLES}/numba_kernels.py:lower_product", "--at", "a.shape[0]=10").stdout)
    after = shown[shown.index("line 10 for j in range(i + 1):") + 1 :]
    assert after[:2] == [
        "iterations a.shape[0]*(a.shape[0] + 1)/2 = 55",
        "abnormal raises IndexError at line 11",
    ]


def test_a_kernel_takes_a_signature(tmp_path):
    (tmp_path / "plain_kernel.py").write_text("def f(n):\n    for i in range(n):\n        pass\n")
    reference = f"{tmp_path}/plain_kernel.py:f"
    assert "give --signature" in run("analyze", reference, status=2).stderr
    assert "iterations Max(0, n)" in rows(run("analyze", reference, "--signature", "(int64,)").stdout)
