"""Calls of costly functions that several branches of one reverse iteration would each make again."""

from __future__ import annotations

from collections.abc import Callable

from tripcount.cache.control import Control
from tripcount.gradients.code import Code, Variable, constant, mangled
from tripcount.ir.model import VOID, Instruction, TypeKind, Value, integer_type

_COSTLY = frozenset(("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "expm1", "log", "log1p"))
_TOGETHER = ("sin", "cos")  # LLVM makes one `sincos` of them, or drops the one that is not used


class Memos:
    """LLVM merges two equal calls only if one dominates the other. This keeps each one's last result."""

    def __init__(self, code: Code, control: Control) -> None:
        self._code, self._control = code, control
        self._last: dict[tuple[tuple[str, ...], Value], list[Variable]] = {}  # the argument, and results

    def call(self, name: str, user: Instruction, argument: Value, compute: Callable[[], Value]) -> Value:
        """Return what `compute` gives, which is the function `name` of `user`'s first operand, `argument`."""
        code, block = self._code, user.block or ""
        is_under_branch = block in self._control.controllers and self._control.scope(block) is not None
        if name not in _COSTLY or argument.type.kind is not TypeKind.FLOAT or not is_under_branch:
            return compute()
        bits = code.cast("bitcast", argument, integer_type(argument.type.bits))
        names = _TOGETHER if name in _TOGETHER else (name,)
        if (key := (names, user.operands[0])) not in self._last:
            # All ones is a NaN, and each of the functions gives that for it.
            nan = constant(-1, bits.type)
            self._last[key] = [code.variable(bits.type, each, nan) for each in ("argument", *names)]
        last, *results = self._last[key]
        with code.when(code.compare("ne", bits, code.get(last))):
            code.external("llvm.sideeffect", VOID)  # or else LLVM makes the call anyway, and selects
            for each, result in zip(names, results, strict=True):
                intrinsic = f"llvm.{each}.{mangled(argument.type)}"
                value = compute() if each == name else code.external(intrinsic, argument.type, argument)
                code.set(result, code.cast("bitcast", value, bits.type))
            code.set(last, bits)
        return code.cast("bitcast", code.get(results[names.index(name)]), argument.type)
