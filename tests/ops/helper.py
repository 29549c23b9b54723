from tripcount.ir.reader import read
from tripcount.ops.evaluate import evaluator
from tripcount.ops.table import operation_of


def first_instruction(line, parameters="", declarations=""):
    module = read(f"{declarations}\ndefine void @f({parameters}) {{\n{line}\nret void\n}}")
    return module, module.functions["f"].entry.instructions[0]


def value_of(expression, parameters, *operands):
    module, instruction = first_instruction(f"%r = {expression}", parameters)
    return evaluator(operation_of(instruction), instruction, module.layout)(operands)
