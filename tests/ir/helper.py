"""Samples, and two views of a module that can be compared."""

import re
from pathlib import Path

import llvmlite.binding as llvm

from tests.ir.structure import first_difference, structure
from tripcount.ir.model import Argument, Global, Instruction
from tripcount.ir.reader import read
from tripcount.ir.writer import write

SAMPLES = Path(__file__).parent / "samples"


def sample(name):
    return (SAMPLES / name).read_text()


def named(function):
    return {value.name: value for value in (*function.arguments, *function.instructions)}


def outline(module):
    """Everything that was read, as plain data. Making it reads every part of the module."""
    functions = {
        name: (
            [
                (argument.name, str(argument.type), dict(argument.attributes))
                for argument in function.arguments
            ],
            [(i.block, i.name, i.text, str(i.type), i.labels, i.location) for i in function.instructions],
        )
        for name, function in module.functions.items()
    }
    variables = {name: str(variable.value_type) for name, variable in module.variables.items()}
    return functions, variables, module.triple, module.layout.text


def _llvm_operands(instruction):
    """The values that LLVM keeps as operands, which differ a little from those in the text."""
    match instruction.opcode:
        case "call" | "invoke" | "callbr":
            bundled = [value for _, values in instruction.bundles for value in values]
            return [*instruction.operands, *bundled, instruction.callee]
        case "shufflevector":
            return instruction.operands[:2]
        case "switch":
            return instruction.operands[:1]
        case "catchpad" | "cleanuppad":
            return [*instruction.operands[1:], instruction.operands[0]]
    return instruction.operands


def _type(type):
    """A type's text. llvmlite adds the body of a named type, and hides the number of a numbered one."""
    return re.sub(r'%"type 0x\w+"|%\d+', "%N", str(type).partition(" = type ")[0])


def assert_agrees_with_llvmlite(module):
    """Check opcodes, types, operands and labels against LLVM's own objects. Gives the number checked."""
    checked = 0
    with llvm.create_context() as context, llvm.parse_assembly(module.text, context) as theirs:
        assert len(list(theirs.global_variables)) == len(list(module.variables.values()))
        for their_function, function in zip(theirs.functions, module.functions.values(), strict=True):
            assert [_type(a.type) for a in their_function.arguments] == [
                _type(a.type) for a in function.arguments
            ]
            defined = {*function.arguments, *function.instructions}
            for their_block, block in zip(their_function.blocks, function.blocks.values(), strict=True):
                assert their_block.name in ("", block.label.strip('"'))
                for pair in zip(their_block.instructions, block.instructions, strict=True):
                    _assert_same(*pair, defined)
                    assert set(pair[1].labels) <= set(function.blocks)
                    checked += 1
    return checked


def _assert_same(theirs, ours, defined):
    assert (theirs.opcode, _type(theirs.type)) == (ours.opcode, _type(ours.type)), ours
    values = [operand for operand in theirs.operands if str(operand.type) != "label"]
    if ours.opcode == "phi":
        assert len(ours.labels) == len(values), ours
    else:
        assert len(ours.labels) == len(list(theirs.operands)) - len(values), ours
    if ours.opcode == "alloca" and not ours.operands:
        return
    for their_value, value in zip(values, _llvm_operands(ours), strict=True):
        assert _type(their_value.type) == _type(value.type), ours
        if isinstance(value, Argument) or (isinstance(value, Instruction) and value.block is not None):
            assert value in defined, ours
        if their_value.name:
            assert (
                isinstance(value, Argument | Instruction | Global)
                and value.name.strip('"') == their_value.name
            ), ours


def assert_survives_writing(module):
    """Write a module and read it again, which also has LLVM verify the text."""
    again = read(write(module))
    assert first_difference(structure(module), structure(again)) is None
    assert again.notes == ()
    return again
