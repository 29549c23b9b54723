"""Compiles each sample's source to the .ll file beside it. Needs clang-22, rustc and Numba."""

import os
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
CLANG = "clang-22 -S -emit-llvm -fno-discard-value-names -fdebug-compilation-dir=. -fno-ident"
RUSTC = "rustc --crate-type=lib --emit=llvm-ir -Ccodegen-units=1"
LINES = "-gline-tables-only"

COMMANDS = {
    "bounds_check.c": f"{CLANG} -O0 -g",
    "triangle.c": f"{CLANG} -O1 {LINES}",
    "status_code.c": f"{CLANG} -O0 {LINES}",
    "stride.c": f"{CLANG} -O1 {LINES}",
    "tiles.c": f"{CLANG} -O0 {LINES}",
    "search.c": f"{CLANG} -O0 {LINES}",
    "time_steps.c": f"{CLANG} -O0 {LINES}",
    "vectorized.c": f"{CLANG} -O2 {LINES}",
    "openmp.c": f"{CLANG} -O1 -fopenmp",
    "vector_at.cpp": f"{CLANG} -O1",
    "rust_index.rs": f"{RUSTC} -Copt-level=1",
    "rust_inclusive.rs": f"{RUSTC} -Copt-level=1",
}


def numba_ir():
    """The kernel without the wrappers that Python calls it through."""
    os.environ.update({"NUMBA_CPU_NAME": "generic", "NUMBA_OPT": "1"})
    from numba_kernels import lower_product

    text = lower_product.inspect_llvm(lower_product.signatures[0])
    return re.sub(r"(?ms)^define [^\n]*@(_ZN7cpython|cfunc\.).*?^}\n", "", text)


if __name__ == "__main__":
    for source, command in COMMANDS.items():
        output = Path(source).with_suffix(".ll")
        subprocess.run([*command.split(), source, "-o", output], cwd=HERE, check=True)
    (HERE / "numba_kernels.ll").write_text(numba_ir())
