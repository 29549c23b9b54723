"""LLVM's integer operations as functions of a width and plain numbers, taken from the table of operations.

A value is its bits as an unsigned number. None is poison or undefined behaviour.
"""

from functools import cache

from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Instruction, Value, integer_type
from tripcount.ops.evaluate import evaluator
from tripcount.ops.table import INTRINSICS, OPCODES
from tripcount.ops.values import UndefinedBehaviour

RING = "add", "sub", "mul"


@cache
def _evaluator(name, width, count, target, flags, predicate):
    operands = (Value(integer_type(width)),) * count
    instruction = Instruction(integer_type(target), name, operands, flags=flags, predicate=predicate)
    return evaluator(OPCODES.get(name) or INTRINSICS[f"llvm.{name}"], instruction, DataLayout())


def run(name, width, *operands, target=None, flags=frozenset(), predicate=""):
    try:
        return _evaluator(name, width, len(operands), target or width, flags, predicate)(operands)
    except UndefinedBehaviour:
        return None


def compare(predicate, width, a, b, flags):
    return run("icmp", width, a, b, target=1, flags=flags, predicate=predicate)


def overflows(opcode, signed, width, a, b):
    return run(f"{'us'[signed]}{opcode}.with.overflow", width, a, b)[1]


def three_way(signed, width, a, b):
    return run(f"{'us'[signed]}cmp", width, a, b, target=2)


def saturate(opcode, signed, width, a, b):
    return run(f"{'us'[signed]}{opcode}.sat", width, a, b)


def with_flag(name, makes_poison):
    """`abs`, `ctlz` and `cttz` take a second operand, which says whether their edge case is poison."""
    return lambda width, a: run(name, width, a, makes_poison)
