"""This module rewords messages for the user of a front end, who has never seen the IR.

the exit test depends on `%.25 = fcmp ogt double %.23, %tolerance` at /home/me/roots.py:4
the exit test depends on the comparison at line 4
"""

from __future__ import annotations

import linecache
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import PurePath

from tripcount.counts.procedure import Procedure
from tripcount.ir.model import Argument, Instruction, Location, TypeKind
from tripcount.ops.table import operation_of
from tripcount.scev.obstacles import quote

_QUOTED, _WORD = re.compile(r"`[^`]*`"), re.compile(r"(loop |\()?(?<![\w.$%/])([\w.$]*[\w$])")
_NOUNS = {
    opcode: noun
    for noun, opcodes in {
        "sum": "add fadd",
        "difference": "sub fsub",
        "product": "mul fmul",
        "quotient": "fdiv sdiv udiv",
        "remainder": "frem srem urem",
        "comparison": "icmp fcmp",
        "choice": "select",
        "conversion": "fptosi fptoui sitofp uitofp fpext fptrunc",
        "item": "load",
        "address": "getelementptr",
        "assignment": "store",
        "test": "br switch",
        "return": "ret",
    }.items()
    for opcode in opcodes.split()
}
_CALLS = {
    "NRT_MemInfo": "temporary",
    "NRT_decref": "release of an array",
    "llvm.mem": "copy or fill",
    "numba_rnd": "random number",
}
_ROUTINES = {"gemv": "matrix product", "gemm": "matrix product", "nrm2": "norm"}


def noun(instruction: Instruction) -> str:
    """Return what an instruction is, in a word or two."""
    if instruction.callee is None:
        return _NOUNS.get(instruction.opcode, "value")
    name, operation = instruction.callee_name, operation_of(instruction)
    if operation is not None and operation.binding is not None:
        return _ROUTINES.get(routine := operation.binding.routine.name, routine)
    known = next((said for start, said in _CALLS.items() if name.startswith(start)), None)
    return known or (operation.name.rpartition(".")[2] if operation and operation.repeatable else "call")


def source_line(location: Location | None) -> str:
    return linecache.getline(location.file, location.line).strip() if location else ""


def wording_of(procedure: Procedure) -> Callable[[str], str]:
    return _Wording(procedure) if procedure.hints.hides_ir else str


class _Wording:
    def __init__(self, procedure: Procedure) -> None:
        self._procedure, self._function = procedure, procedure.function

    def __call__(self, text: str) -> str:
        for quoted in dict.fromkeys(_QUOTED.findall(text)):
            # The longest goes first, since line 1 is the start of line 12.
            for whole, instruction in sorted(self._quotes.get(quoted, {}).items(), key=lambda q: -len(q[0])):
                text = text.replace(whole, self._phrase(instruction)) if whole in text else text
        return _WORD.sub(self._word, text).replace("NRT_MemInfo_data_fast", "making an array")

    @cached_property
    def _quotes(self) -> dict[str, dict[str, Instruction]]:
        found: dict[str, dict[str, Instruction]] = {}
        for instruction in self._function.instructions:
            whole = quote(instruction)
            found.setdefault(whole[: whole.index("`", 1) + 1], {})[whole] = instruction
        return found

    def _phrase(self, instruction: Instruction) -> str:
        line = self._line(instruction.location or self._start_of(instruction.block or ""))
        stem = (instruction.name or "").partition(".")[0] if instruction.opcode == "phi" else ""
        if variable := self._function.source_names.get(instruction) or (stem.isidentifier() and stem):
            return f"`{variable}` at {line}"
        array = self._array(instruction.operands[-1]) if instruction.opcode in ("load", "store") else None
        link = "of" if instruction.opcode == "load" else "to"
        return f"the {noun(instruction)}{f' {link} `{array}`' if array else ''} at {line}"

    def _array(self, pointer: object) -> str | None:
        while isinstance(pointer, Instruction) and pointer.opcode == "getelementptr":
            pointer = pointer.operands[0]
        is_data = isinstance(pointer, Argument) and pointer.type.kind is TypeKind.POINTER
        return pointer.name.removesuffix(".data") if is_data else None  # type: ignore[attr-defined]

    def _word(self, found: re.Match[str]) -> str:
        """Replace a block's label, unless that is an English word, as `entry` is."""
        before, label = found[1] or "", found[2]
        if label.isalpha() or label.isdigit() or label not in self._function.blocks:
            return found[0]
        loop = self._procedure.flow.loop_at.get(label)
        line = self._line((loop and self._procedure.location_of(loop)) or self._start_of(label))
        if before == "(" or (loop is None and not before):
            return before + line
        return f"{before or 'the loop '}at {line}"

    def _start_of(self, label: str) -> Location | None:
        """Return the first place in a block, or in the nearest one before it that has any."""
        flow = self._procedure.flow
        while True:
            places = (each.location for each in self._function.blocks[label].instructions)
            found = next((place for place in places if place and place.line), None)
            if found or label == flow.entry or label not in flow.position:
                return found
            label = flow.idom[label]

    def _line(self, location: Location | None) -> str:
        if location is None:
            return "the start"
        is_own = location.file == self._procedure.module.file
        return f"line {location.line}" if is_own else f"{PurePath(location.file).name}:{location.line}"
