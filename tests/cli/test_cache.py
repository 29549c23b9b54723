import pytest

from tests.cli.helper import counted, rows, run, run_json, sample

AT = ("--at", "n=100001", "--at", "steps=10000")


def plan(*arguments):
    return run_json("cache", *arguments)["files"][0]["functions"][0]


def test_sizes_come_in_human_units():
    shown = rows(run("cache", sample("time_steps"), *AT).stdout)
    assert any(line.startswith("tape bytes ") and line.endswith("= 7.5 GiB") for line in shown)
    assert any(line.startswith("needed ") and "sin" in line for line in shown)


def test_entries_are_largest_first_at_the_given_values():
    for n in (2, 100):
        stored = plan(sample("triangle"), "--at", f"n={n}", "--keep", "%4")
        sizes = [entry["bytes"]["value"] for entry in stored["entries"]]
        assert sizes[:2] == sorted([8 * n, 4 * n * (n - 1)], reverse=True)
        assert stored["bytes"]["value"] == sum(sizes)


def test_the_users_choices_reach_the_plan():
    def size(*options):
        return plan(sample("triangle"), "--at", "n=100", *options)["bytes"]["value"]

    assert size("--active", "x") < size() < size("--keep", "%3") <= size("--keep-everything")
    assert "did you mean" in run("cache", sample("triangle"), "--keep", "%dvi", status=2).stderr


def test_budgets():
    assert "the whole tape fits" in run("cache", sample("time_steps"), *AT, "--budget", "8GiB").stdout
    assert "the least that would is" in run("cache", sample("time_steps"), *AT, "--budget", "1kB").stdout
    found = plan(sample("time_steps"), *AT, "--budget", "2GiB")["checkpointing"]
    assert (found["fits"], found["feasible"], found["steps"]) == (False, True, 10000)
    assert found["peak_bytes"] <= 2**31


@pytest.mark.parametrize(
    ("budget", "said"), [("2GiB", "--budget needs --at for n, steps"), ("lots", "like 2GiB")]
)
def test_a_budget_that_cannot_be_used(budget, said):
    assert said in run("cache", sample("time_steps"), "--budget", budget, status=2).stderr


def test_an_unknown_call_is_named():
    body = "%v = load double, ptr %x\n %w = call double @mystery(double %v)\n store double %w, ptr %x"
    ir = "declare double @mystery(double)" + counted(arguments="i64 %n, ptr %x", body=body)
    shown = run("cache", "-", input=ir).stdout
    assert "tape bytes unknown" in rows(shown)
    assert "the call to mystery" in shown


def test_many_unknown_calls_are_folded():
    body = "call void @mystery(ptr %x)\n" * 25
    ir = "declare void @mystery(ptr)" + counted(arguments="i64 %n, ptr %x", body=body)
    folded, whole = (run("cache", "-", *options, input=ir).stdout for options in ((), ("--all",)))
    assert "and 5 more calls" in folded
    assert (folded.count("the call to mystery"), whole.count("the call to mystery")) == (20, 25)
