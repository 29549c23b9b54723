"""A code library that keeps IR as it was lowered, and never optimises or compiles it."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import cgutils, codegen

from tripcount.kernels.marks import SourceLoop

# Recursive calls go to a second copy of their target with this suffix, so that the first can be inlined.
AGAIN = ".again"


class Recording(codegen.CodeLibrary):  # type: ignore[misc]
    def __init__(self, generator: Any, name: str) -> None:
        super().__init__(generator, name)
        self.texts: list[str] = []
        self.needs: list[Recording] = []
        self.loops: dict[int, SourceLoop] = {}
        self.reads_strides = False
        self.was_compiled = False  # whether Numba has machine code for the function
        self.global_arrays: list[Any] = []  # those that the code reads in place, and has no copy of

    def closure(self) -> list[Recording]:
        """This library and all that it needs, each before those that need it."""
        order: dict[Recording, None] = {}
        seen, pending = {self}, [(self, iter(self.needs))]
        while pending:
            library, rest = pending[-1]
            if (needed := next((each for each in rest if each not in seen), None)) is None:
                order[library] = None
                pending.pop()
            else:
                seen.add(needed)
                pending.append((needed, iter(needed.needs)))
        return list(order)

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            _straighten_scalar_ufuncs(function)
        self.texts.append(cgutils.normalize_ir_text(str(ir_module)))

    def add_llvm_module(self, module: Any) -> None:
        self.texts.append(str(module))

    def add_linking_library(self, library: Any) -> None:
        """Functions of other libraries, such as Numba's runtime, stay as declarations."""
        if isinstance(library, Recording):
            self.needs.append(library)

    def finalize(self) -> None:
        self._finalized = True

    def get_llvm_str(self) -> str:
        return "\n".join(self.texts)

    def get_function(self, name: str) -> Any:
        raise NotImplementedError("this library is never compiled")

    def get_asm_str(self) -> str:
        raise NotImplementedError("this library is never compiled")


def _straighten_scalar_ufuncs(function: Any) -> None:
    """Numba lowers `np.sin(1.0)` as `for index in range(1)`, which would make its result loop-carried."""
    for header in function.blocks:
        match header.instructions:
            case [ir.PhiInstr() as index, ir.ICMPInstr() as test, ir.ConditionalBranch() as branch] if (
                header.name.startswith("for.cond") and _counts_to_one(index, test)
            ):
                latch, (_, body, end) = index.incomings[1][1], branch.operands
                if list(latch.terminator.operands) == [header] and not _has_phis(end):
                    del index.incomings[1]
                    header.replace(branch, ir.Branch(header, "br", [body]))
                    latch.terminator.replace_usage(header, end)


def _counts_to_one(index: Any, test: Any) -> bool:
    values = [value for value, _ in index.incomings]
    return len(values) == 2 and values[0] == index.type(0) and list(test.operands) == [index, index.type(1)]


def _has_phis(block: Any) -> bool:
    return any(isinstance(instruction, ir.PhiInstr) for instruction in block.instructions[:1])


class RecordingCodegen(codegen.JITCPUCodegen):  # type: ignore[misc]
    def create_library(self, name: str) -> Recording:
        return Recording(self, name)
