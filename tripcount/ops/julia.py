"""Julia's own mathematical functions, the end of a range with a step, and the entry to a `try` block.

A call of a compiled method is named after its function, with a number: `j_sin_2820`. The method may take the
task's stack of roots before its arguments. It does not touch errno, and throws where libm would give a NaN.
"""

from __future__ import annotations

import re
from dataclasses import replace

from tripcount.ir.model import Instruction
from tripcount.ops import libm
from tripcount.ops.operation import NO_MEMORY, Operation, Return, each, partials

# The attribute that says so is in a group, which a pasted function lacks.
LIBRARY = each("julia.except_enter ijl_setjmp jl_setjmp", returns=Return.TWICE)

_METHOD = re.compile(r"j_(.+)_[0-9]+")
_AS_IN_LIBM = """sin cos tan sinpi cospi asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1
    log log2 log10 log1p sqrt cbrt"""
# By Julia's name and the number of arguments. With two, `log` takes a base, and `atan` is atan2.
_IN_LIBM = {(name, 1): name for name in _AS_IN_LIBM.split()} | {
    ("atan", 2): "atan2",
    ("hypot", 2): "hypot",
    ("_hypot", 2): "hypot",
    ("^", 2): "pow",
}
# The last item of `start:step:stop`, or one before the start if there is none. It throws for a step of 0.
LAST_OF_RANGE = "steprange_last"
_LAST_OF_RANGE = Operation(
    LAST_OF_RANGE, signature="p?iii>i", repeatable=True, memory=NO_MEMORY, derivative={}
)
_STACK_OF_ROOTS = ("swiftself", "gcstack")


def method(call: Instruction) -> Operation | None:
    """Return the entry for a call that has the name of a mathematical function's method, if it is one."""
    if (match := _METHOD.fullmatch(call.callee_name)) is None:
        return None
    has_stack = any(mark in first for first in call.argument_attributes[:1] for mark in _STACK_OF_ROOTS)
    if match[1] == LAST_OF_RANGE:
        signs = ["signext" in each for each in call.argument_attributes[has_stack:]]
        is_of_ints = signs == [True] * 3 and all(each.type == call.type for each in call.operands[has_stack:])
        return _LAST_OF_RANGE if is_of_ints else None
    if (name := _IN_LIBM.get((match[1], len(call.operands) - has_stack))) is None:
        return None
    function = replace(libm.FUNCTIONS[name], exact=False, speculatable=False)
    return _after_a_pointer(function) if has_stack else function


def _after_a_pointer(function: Operation) -> Operation:
    """Move the operands of `function` up by one."""
    assert function.derivative is not None
    value = function.value
    formulas = [
        re.sub(r"\b[ab]\b", lambda operand: chr(ord(operand[0]) + 1), partial.formula or "")
        for partial in function.derivative.values()
    ]
    return replace(
        function,
        signature=f"p{function.signature}",
        value=value and (lambda at, _, *operands: value(replace(at, widths=at.widths[1:]), *operands)),
        derivative=partials(None, *formulas),
    )
