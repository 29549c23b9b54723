"""C++ whose inlined callees have handlers, compiled and run as a whole program."""

import subprocess

import pytest

from fuzz.c.compiler import CLANG
from tests.cli.helper import run

FUNCTIONS = """extern "C" int left; int left;
struct Guard { int bit; ~Guard() { left |= bit; } };
static double square(double v) { if (v < 0) throw 7; return v * v; }
static double guarded(double v) { Guard inner{1}; return square(v); }
static double plain(double v) noexcept { return square(v); }
extern "C" double nested(double *x) { Guard outer{2}; return guarded(x[0]); }
extern "C" double wrapped(double *x) { return nested(x); }
extern "C" double unguarded(double *x) { return plain(x[0]); }"""
MAIN = """extern "C" { extern int left; double GRAD(double *, double *); }
int main() {
  double x = 3, dx = 0;
  GRAD(&x, &dx);
  if (dx != 6) return 1;
  if (!THROWS) return 0;
  x = -1, left = 0;
  try { GRAD(&x, &dx); } catch (int thrown) { return thrown == 7 && left == 3 ? 0 : 2; }
  return 3;
}"""


@pytest.mark.skipif(CLANG is None, reason="needs clang")
@pytest.mark.parametrize(("name", "throws"), [("nested", 1), ("wrapped", 1), ("unguarded", 0)])
def test_a_gradient_is_right_and_unwinds_as_its_function_does(name, throws, tmp_path):
    def clang(*arguments, source):
        subprocess.run([CLANG, "-w", *arguments], input=source, text=True, check=True, cwd=tmp_path)

    clang("-S", "-emit-llvm", "-fno-discard-value-names", "-xc++", "-", "-o", "f.ll", source=FUNCTIONS)
    run("grad", str(tmp_path / "f.ll"), "-f", name, "--active", "x", "-o", str(tmp_path / "g.ll"))
    defined = f"-DGRAD={name}_grad", f"-DTHROWS={throws}"
    clang(*defined, "g.ll", "-xc++", "-", "-lstdc++", "-o", "main", source=MAIN)
    assert subprocess.run([tmp_path / "main"], check=False).returncode == 0
