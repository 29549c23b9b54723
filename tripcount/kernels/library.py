"""A code library that keeps IR as it was lowered, and never optimises or compiles it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

from llvmlite import ir

from tripcount.kernels.internals import cgutils, codegen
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
        self.assigned: set[tuple[Any, str]] = set()  # the fields that it assigns, each with its owner's type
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
        for block in (block for function in ir_module.functions for block in function.blocks):
            block.instructions = [part for each in block.instructions for part in _by_scalars(each)]
        self.codegen.homes.update({each.name: self for each in ir_module.functions if each.blocks})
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


def _by_scalars(step: Any) -> Iterator[Any]:
    """Yield instructions that do what `step` does, and put or take one scalar of an aggregate at a time.

    LLVM's simplifier follows a value through `insertvalue` only then. Otherwise an array's shape is never
    seen to be constant, and half of a kernel's instructions only pass such values on.
    """
    if isinstance(step, ir.ExtractValue):
        step.aggregate, step.indices = _source(step.aggregate, list(step.indices))
    elif (
        isinstance(step, ir.InsertValue)
        and isinstance(step.value.type, ir.ArrayType)
        and step.value.type.count
    ):
        whole, path = step.value, list(step.indices)
        for place in range(whole.type.count):
            yield (member := ir.ExtractValue(step.parent, *_source(whole, [place])))
            if place == whole.type.count - 1:
                step.value, step.indices = member, [*path, place]
            else:
                step.aggregate = ir.InsertValue(step.parent, step.aggregate, member, [*path, place])
                yield step.aggregate
    yield step


def _source(aggregate: Any, path: list[int]) -> tuple[Any, list[int]]:
    while isinstance(aggregate, ir.ExtractValue):
        aggregate, path = aggregate.aggregate, [*aggregate.indices, *path]
    return aggregate, path


class RecordingCodegen(codegen.JITCPUCodegen):  # type: ignore[misc]
    @cached_property
    def homes(self) -> WeakValueDictionary[str, Recording]:
        """This has the library that defines each function."""
        return WeakValueDictionary()

    def create_library(self, name: str) -> Recording:
        return Recording(self, name)
