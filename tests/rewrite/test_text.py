"""The output is the user's own text, and the LLVM that wrote that reads it."""

import difflib
import gzip
import re
import subprocess

import llvmlite.binding as llvm
import pytest

import tripcount
from tests.cli.helper import SAMPLES, run, sample
from tests.rewrite.helper import actions, rewritten, tool
from tripcount.ir.reader import read
from tripcount.rewrite.text import ModuleText

FILES = sorted([*SAMPLES.glob("*.ll"), *(SAMPLES.parent / "tests/counts/producers").glob("*.ll")])


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_function_that_is_cut_up_prints_as_it_was_read(path):
    text = path.read_text()
    cut = ModuleText(text, read(text))
    for name in cut.module.defined:
        function = cut.function(name)
        assert len(function.blocks) == len(function.function.blocks)
    assert str(cut) == text


ODD = """; a comment with define in it
define i8 @"f x"(i8 noundef, i8 noundef %"the step") mustprogress { br label %"a loop"
"a loop": %2 = phi i8 [0,%1],[%"3",%"a loop"]   ; the counter
  %"3" = add nsw i8 %2, %"the step" %go = icmp slt i8 %"3",
     %0
  ; whether to go on
  br i1 %go, label %"a loop", label %3
  ret i8 %2 }
"""


def test_text_as_people_write_it():
    labelled = ODD.replace("  ret", "3: ret")
    rewrite = rewritten(labelled, "f x")
    assert actions(rewrite) == ["counted"]
    assert (
        "   ; the counter\n" in rewrite.text
        and "  ; whether to go on\n  br i1 %tripcount.test" in rewrite.text
    )
    refused = tripcount.rewrite_for_enzyme(ODD)
    assert refused.text == ODD and "numbers are not written out" in refused.outcomes[0].detail


PROGRAM = r"""
extern "C" { int printf(const char *, ...); [[noreturn]] void exit(int); }
struct Grid { long rows, *columns; double *cells; };
struct Loud { long n; ~Loud() { printf("leaving %ld\n", n); } };
__attribute__((noinline)) static void check(long i) { if (i == 17) throw i; }
__attribute__((noinline)) static double row(double *first, double *last) {
  double product = 1, seen[2];
  for (double *p = first; p < last; p += 2) seen[(p - first) / 2 % 2] = product *= *p, check(p - first + *p);
  return product + (first < last ? seen[0] : 0);
}
extern "C" __attribute__((noinline)) double f(Grid *grid, unsigned long step, long most) {
  Loud loud{most};
  double sum = 0, *p = grid->cells;
  for (long i = 0; i < grid->rows; i++) sum += row(p + i, p + i + most);
  for (long i = 0; i < grid->rows; i++) for (long j = 0; j < *grid->columns; j++) sum = sum * .5 + p[j];
  for (unsigned long i = 0; i < 20; i += step, p++) {
    if (*p > 12) break;
    if (*p == most + 8) { for (double *q = grid->cells; q != p; q++) printf("%g\n", *q); exit(3); }
    sum *= *p;
  }
  for (long i = 0;; i++, p++) { sum += *p; if (i >= most) return sum; printf("."); if (i > 5) break; }
  return *p;
}
int main() {
  double cells[99];
  for (int i = 0; i < 99; i++) cells[i] = i % 14 + 1;
  for (long most : (long[]){-20, 9, 12, 5, 16, 0}) for (unsigned long step : (unsigned long[]){1, 3, -1ul}) {
    Grid grid{most % 7 + 3, &most, cells};
    try { printf("%a\n", f(&grid, step, most)); } catch (long i) { printf("caught %ld\n", i); }
  }
}
"""


@pytest.mark.parametrize(
    ("version", "flags"),
    [
        (15, "-O2 -g"),
        (15, "-O1 -Xclang -no-opaque-pointers -fno-discard-value-names"),
        (15, "-O0 -g -Xclang -no-opaque-pointers"),
        (22, "-O2 -g"),
        (22, "-O0"),
    ],
)
def test_a_program_is_read_by_its_own_llvm_and_prints_the_same(version, flags, tmp_path):
    clang, plain = f"clang++-{version}", ("-w", "-fno-unroll-loops", "-fno-vectorize")
    original = tool(clang, *flags.split(), *plain, "-S", "-emit-llvm", "-xc++", "-", "-o-", input=PROGRAM)
    rewrite = tripcount.rewrite_for_enzyme(original, "f")
    assert {"inlined", "counted", "bounded", "aborts"} <= set(actions(rewrite))
    assert tripcount.rewrite_for_enzyme(rewrite.text, "f").text == rewrite.text
    tool(f"llvm-as-{version}", "-o", "/dev/null", input=rewrite.text)  # which warns of bad debug info
    assert all(
        line in rewrite.text for line in original.splitlines() if line.startswith(("!", "@", "attributes"))
    )
    endings = []
    for text in (original, rewrite.text):
        tool(clang, "-w", "-xir", "-", "-o", tmp_path / "program", input=text)
        done = subprocess.run(tmp_path / "program", capture_output=True, text=True, timeout=60, check=False)
        endings.append((done.returncode, done.stdout))
    assert endings[0] == endings[1]
    assert endings[0][0] == 3 and "caught 17" in endings[0][1]


def test_few_of_the_users_lines_change():
    original = (SAMPLES / "stride.ll").read_text()
    rewrite = tripcount.rewrite_for_enzyme(original)
    assert "counted" in actions(rewrite)
    changed = [
        line for line in difflib.ndiff(original.splitlines(), rewrite.text.splitlines()) if line[0] == "-"
    ]
    assert changed and all(re.search(r" (br|phi) |; preds", line) for line in changed)


def test_the_command_writes_the_module_and_a_table(tmp_path):
    result = run("rewrite", sample("search"), "--for", "enzyme")
    assert result.stdout == tripcount.rewrite_for_enzyme(sample("search")).text
    assert "bounded" in result.stderr and "it has no bound" in result.stderr
    assert "Pass -enzyme-max-cache to Enzyme" in result.stderr
    packed = gzip.compress((SAMPLES / "search.ll").read_bytes())
    assert not run("rewrite", "-", "--for=enzyme", "-o", tmp_path / "out.ll", input=packed).stdout
    assert (tmp_path / "out.ll").read_text() == result.stdout


def test_the_default_is_the_functions_that_enzyme_is_given():
    text = ODD.replace("  ret", "3: ret")
    both = text + text.replace('"f x"', "other")
    assert [each.function for each in tripcount.rewrite_for_enzyme(both).outcomes] == ["f x", "other"]
    both += "declare void @__enzyme_autodiff(...)\n"
    both += "define void @grad() {\n  call void (...) @__enzyme_autodiff(ptr @other)\n  ret void\n}\n"
    assert [each.function for each in tripcount.rewrite_for_enzyme(both).outcomes] == ["other"]


@pytest.mark.parametrize(
    ("arguments", "content", "said"),
    [
        (["-"], "define", "<stdin>"),
        (["-"], llvm.parse_assembly("").as_bitcode(), "llvm-dis"),
        (["nowhere.ll"], "", "nowhere.ll: no such file"),
        ([sample("stride"), "-f", "nothing"], "", "no function named 'nothing'"),
        ([f"{SAMPLES}/numba_kernels.py:lower_product"], "", "no text to rewrite"),
        ([sample("stride"), "--effort=-1"], "", "effort must be"),
    ],
    ids=["invalid", "bitcode", "missing", "function", "kernel", "effort"],
)
def test_bad_input(arguments, content, said):
    assert said in run("rewrite", *arguments, "--for=enzyme", input=content, status=2).stderr
