"""Takes a C kernel through clang, tripcount and Enzyme, and runs its gradient.

ENZYME_PLUGIN names Enzyme's LLVMEnzyme-N.so, and clang-N and opt-N must be installed.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import tripcount

HERE = Path(__file__).parent
_TO_IR = ("-O2", "-fno-math-errno", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops")
_SOURCE = """#include <math.h>
#include <stdio.h>
#include <stdlib.h>
{before}
__attribute__((noinline)) double f(double *{q} x, double *{q} y, const long *{q} ix, long n, long m) {{
  {body}
}}
#ifndef PLAIN
extern int enzyme_const, enzyme_dup;
void __enzyme_autodiff(void *, ...);
void grad(double *x, double *dx, double *y, double *dy, long *ix, long n, long m) {{
  __enzyme_autodiff(f, enzyme_dup, x, dx, enzyme_dup, y, dy,
                    enzyme_const, ix, enzyme_const, n, enzyme_const, m);
}}
#endif
"""


@dataclass(frozen=True, slots=True)
class Kernel:
    name: str
    source: str
    n: int
    m: int


@dataclass(frozen=True, slots=True)
class Gradient:
    library: Path
    mallocs: int
    reallocs: int
    peak: int  # bytes
    is_right: bool  # by finite differences of the kernel as it was written


def kernels(path: Path = HERE / "kernels.txt") -> dict[str, Kernel]:
    found = {}
    for paragraph in re.sub(r"(?m)^# .*\n", "", path.read_text()).strip().split("\n\n"):
        title, *before, body = paragraph.splitlines()
        name, n, m = title.split()
        source = _SOURCE.format(
            before="\n".join(before), body=body, q="" if "norestrict" in name else "restrict"
        )
        found[name] = Kernel(name, source, int(n), int(m))
    return found


def missing() -> str | None:
    """Say what is not installed, if anything."""
    if not Path(os.environ.get("ENZYME_PLUGIN", "")).is_file():
        return "ENZYME_PLUGIN does not name Enzyme's plugin for opt"
    return next(
        (f"{tool} is not installed" for tool in map(_tool, ("clang", "opt")) if not shutil.which(tool)), None
    )


def _tool(name: str) -> str:
    version = re.search(r"-\d+(?=\.so$|\.dylib$)", os.environ["ENZYME_PLUGIN"])
    return name + (version[0] if version else "")


class Harness:
    def __init__(self, folder: Path, compiler: str | None = None) -> None:
        """`compiler` makes the libraries. By default it is the clang of the plugin's version."""
        self._compiler = compiler or _tool("clang")
        self._folder, self._plugin = folder, os.path.abspath(os.environ["ENZYME_PLUGIN"])
        self._run(_tool("clang"), "-O2", "-rdynamic", HERE / "driver.c", "-lm", "-ldl", "-o", "driver")

    def _run(self, *words: object, input: str | None = None) -> str:
        command = list(map(str, words))
        return subprocess.run(
            command, input=input, cwd=self._folder, capture_output=True, text=True, check=True, timeout=120
        ).stdout

    def _library(self, name: str, language: str, text: str, *flags: str) -> Path:
        self._run(
            self._compiler,
            "-w",
            *flags,
            "-shared",
            "-fPIC",
            "-x",
            language,
            "-",
            "-lm",
            "-o",
            name,
            input=text,
        )
        return self._folder / name

    def to_ir(self, kernel: Kernel) -> str:
        self._library(f"{kernel.name}.so", "c", kernel.source, "-DPLAIN")
        return self._run(
            _tool("clang"),
            *_TO_IR,
            "-fPIC",
            "-S",
            "-emit-llvm",
            "-x",
            "c",
            "-",
            "-o",
            "-",
            input=kernel.source,
        )

    def gradient(self, kernel: Kernel, ir: str, *, is_rewritten: bool) -> Gradient | None:
        """Return None if Enzyme or its gradient crashes. `ir` is what `to_ir` gave."""
        rewrite = tripcount.rewrite_for_enzyme(ir) if is_rewritten else tripcount.Rewrite(ir, (), ())
        loads = f"-load={self._plugin}", f"-load-pass-plugin={self._plugin}"
        try:
            text = self._run(_tool("opt"), *loads, "-passes=enzyme", *rewrite.flags, "-S", input=rewrite.text)
            return self.checked(kernel, f"{is_rewritten:d}", text)
        except subprocess.SubprocessError:
            return None

    def checked(self, kernel: Kernel, label: str, ir: str) -> Gradient:
        """Compile a module that defines `grad`, and run that once."""
        text = re.sub(r"@(malloc|realloc|free)\b", r"@counted_\1", ir)
        library = self._library(f"{kernel.name}.{label}.so", "ir", text, "-O2")
        figures = self._run("./driver", "check", kernel.n, kernel.m, f"./{kernel.name}.so", library)
        mallocs, reallocs, peak, is_right = map(int, figures.split())
        return Gradient(library, mallocs, reallocs, peak, bool(is_right))

    def nanoseconds(self, kernel: Kernel, *gradients: Gradient) -> list[int]:
        libraries = (each.library for each in gradients)
        return list(map(int, self._run("./driver", "time", kernel.n, kernel.m, *libraries).split()))
