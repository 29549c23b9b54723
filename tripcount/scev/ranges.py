"""This module gives the range of an opaque value, from what the IR declares about it."""

from __future__ import annotations

import re

from tripcount.ir.model import Argument, Attributes, Function, Global, Instruction, Integer, Module, Value
from tripcount.scev.bits import limits

Interval = tuple[int, int]  # inclusive

_LONGEST_RISCV_VECTOR = 1 << 16  # in lanes: eight registers of the greatest length, with a byte in each lane
_NVVM = re.compile(r"llvm\.nvvm\.read\.ptx\.sreg\.(tid|ntid|ctaid|nctaid)\.([xyz])$")
_AMD = re.compile(r"llvm\.amdgcn\.(workitem|workgroup)\.id\.([xyz])$")


def register(callee: str) -> tuple[str, Interval] | None:
    """Return the name and range of the GPU register that an intrinsic reads."""
    if found := _NVVM.match(callee):
        kind, axis = found.groups()
        threads, blocks = 64 if axis == "z" else 1024, (1 << 31) - 1 if axis == "x" else 65535
        name, interval = {
            "tid": ("threadIdx", (0, threads - 1)),
            "ntid": ("blockDim", (1, threads)),
            "ctaid": ("blockIdx", (0, blocks - 1)),
            "nctaid": ("gridDim", (1, blocks)),
        }[kind]
        return f"{name}.{axis}", interval
    if found := _AMD.match(callee):
        if found[1] == "workitem":
            return f"threadIdx.{found[2]}", (0, 1023)
        return f"blockIdx.{found[2]}", limits(32, True)
    return {
        "llvm.nvvm.read.ptx.sreg.warpsize": ("warpSize", (32, 32)),
        "llvm.nvvm.read.ptx.sreg.laneid": ("laneId", (0, 31)),
    }.get(callee)


def vscale_range(function: Function) -> Interval:
    numbers = [int(number) for number in re.findall(r"\d+", function.attributes.get("vscale_range", ""))]
    return (numbers[0] if numbers else 1), (numbers[-1] if numbers else 0) or (1 << 32) - 1


def _attributes(value: Value, module: Module) -> list[Attributes]:
    if isinstance(value, Argument):
        return [value.attributes]
    if not isinstance(value, Instruction):
        return []
    callee = module.functions.get(value.callee_name) if value.callee_name else None
    return [value.attributes, callee.attributes] if callee else [value.attributes]


def declared_intervals(value: Value, module: Module) -> list[Interval]:
    """Return signed intervals, one of which contains the integer `value` unless it is poison."""
    width = value.type.bits
    low, high = limits(width, True)
    ends: list[int] = []
    for attributes in _attributes(value, module):
        if not ends and (text := attributes.get("range")):
            words = text.replace("true", "1").replace("false", "0").split(None, 1)[1]
            ends = [int(word) for word in words.split(",")]
    if isinstance(value, Instruction):
        if (node := value.metadata.get("range")) is not None:
            ends = [end.value for end in node.operands if isinstance(end, Integer)]
        elif value.callee_name.startswith("llvm.ctpop.") and width <= high:
            ends = [0, width + 1]
        elif not ends and value.callee_name.startswith("llvm.riscv.vsetvli."):
            ends = [0, _LONGEST_RISCV_VECTOR + 1]
    intervals = []
    for first, past in zip(ends[::2], ends[1::2], strict=False):
        first, last = ((end - low) % (1 << width) + low for end in (first, past - 1))
        intervals += [(first, last)] if first <= last else [(first, high), (low, last)]
    return intervals or [(low, high)]


def is_nonnull(pointer: Value, module: Module, function: Function) -> bool:
    """Say whether a pointer is an object's address, or comes from such only by in-bounds steps."""
    if pointer.type.address_space or "null_pointer_is_valid" in function.attributes or module.null_is_valid:
        return False
    seen, pending = {pointer}, [pointer]
    while pending:
        value = pending.pop()
        sources: tuple[Value, ...] = ()
        if isinstance(value, Instruction) and value.opcode in ("phi", "select"):
            sources = value.operands[value.opcode == "select" :]
        elif isinstance(value, Instruction) and value.opcode == "getelementptr" and "inbounds" in value.flags:
            sources = value.operands[:1]
        elif not _declared_nonnull(value, module):
            return False
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
        if len(seen) > 32:
            return False
    return True


def _declared_nonnull(value: Value, module: Module) -> bool:
    if isinstance(value, Global):
        symbol = module.variables.get(value.name) or module.functions.get(value.name)
        if symbol is None or symbol.linkage == "extern_weak":
            return False
        return all(kind != "absolute_symbol" for kind, _ in symbol.properties.metadata)
    if isinstance(value, Instruction) and (value.opcode == "alloca" or "nonnull" in value.metadata):
        return True
    return any("nonnull" in found or "dereferenceable" in found for found in _attributes(value, module))
