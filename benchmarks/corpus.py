"""Builds the benchmark corpus from benchmarks/sources with the installed compilers.

Usage: python -m benchmarks.corpus
"""

import shutil
import subprocess
import sys
from pathlib import Path

SOURCES = Path(__file__).parent / "sources"
CORPUS = Path(__file__).parent / "build" / "corpus"
LEAST_FILES, LEAST_LINES = 100, 50_000

CLANG_LEVELS = {
    "O0": ["-O0"],
    "O0g": ["-O0", "-gline-tables-only", "-fno-discard-value-names"],
    "O1": ["-O1"],
    "O1g": ["-O1", "-g", "-fno-discard-value-names"],
    "O2": ["-O2"],
    "Os": ["-Os"],
    "O3": ["-O3", "-ffast-math", "-fno-finite-math-only"],
}
RUST_LEVELS = ("0", "1", "2", "s")


def tool(*names):
    """The first of these programs that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or sys.exit(f"{names[0]} is not installed")


def compile_c(source):
    clang = [tool("clang-22", "clang"), *(["-std=c++20"] if source.suffix == ".cpp" else [])]
    for level, flags in CLANG_LEVELS.items():
        output = CORPUS / f"{source.stem}_{level}.ll"
        subprocess.run(
            [*clang, *flags, "-S", "-emit-llvm", source.name, "-o", output], cwd=SOURCES, check=True
        )


def compile_rust(source):
    # Without link-dead-code, small public functions are left for the crates that call them.
    rustc = [tool("rustc"), "--crate-type=lib", "--emit=llvm-ir", "-Ccodegen-units=1", "-Clink-dead-code"]
    for level in RUST_LEVELS:
        output = CORPUS / f"{source.stem}_O{level}.ll"
        subprocess.run([*rustc, f"-Copt-level={level}", source.name, "-o", output], cwd=SOURCES, check=True)


def compile_numba():
    import numba

    from benchmarks.sources.numba_kernels import SIGNATURES

    for function, signature in SIGNATURES.items():
        for checked in (False, True):
            kernel = numba.njit(signature, boundscheck=checked)(function)
            output = CORPUS / f"numba_{function.__name__}{'_checked' * checked}.ll"
            output.write_text(kernel.inspect_llvm(kernel.signatures[0]))


def files():
    """The corpus, which is built if it is not there."""
    if len(list(CORPUS.glob("*.ll"))) < LEAST_FILES:
        build()
    return sorted(CORPUS.glob("*.ll"))


def lines(paths):
    return sum(path.read_bytes().count(b"\n") for path in paths)


def build():
    shutil.rmtree(CORPUS, ignore_errors=True)
    CORPUS.mkdir(parents=True)
    for source in sorted(SOURCES.iterdir()):
        if source.suffix in (".c", ".cpp") and source.stem != "shapes":
            compile_c(source)
        elif source.suffix == ".rs":
            compile_rust(source)
    compile_numba()
    built = list(CORPUS.glob("*.ll"))
    print(f"{len(built)} files, {lines(built):,} lines of IR in {CORPUS}")
    if len(built) < LEAST_FILES or lines(built) < LEAST_LINES:
        sys.exit(f"the corpus should have at least {LEAST_FILES} files and {LEAST_LINES:,} lines")


if __name__ == "__main__":
    build()
