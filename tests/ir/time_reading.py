"""Prints the CPU time of reading some files:  python -m tests.ir.time_reading open|functions|all FILE..."""

import os
import sys

from tripcount.ir import llvm
from tripcount.ir.reader import read

if __name__ == "__main__":
    depth, *paths = sys.argv[1:]
    if depth not in ("open", "functions", "all"):
        sys.exit(__doc__)
    instructions = initializers = 0
    for path in paths:
        module = read(path)
        if depth != "open":
            instructions += sum(1 for each in module.functions.values() for _ in each.instructions)
        if depth == "all":
            initializers += sum(each.initializer is not None for each in module.variables.values())
    llvm._SERVICE.stop()  # a child's time is counted once it has ended
    print(f"{instructions} instructions, {initializers} initializers, {sum(os.times()[:4]):.2f} CPU seconds")
