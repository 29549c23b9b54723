"""The reverse of a call to a routine of linear algebra, by the table's formulas."""

from __future__ import annotations

from reference.blas import evaluate
from reference.reverse.reader import Reader
from tripcount.cache.control import Scope
from tripcount.ir.model import Instruction, Value
from tripcount.ops.routines import NEW, RESULT
from tripcount.ops.values import Concrete


def reverse_routine(
    reader: Reader, call: Instruction, scope: Scope, shadow: dict[int, Concrete], seed: Concrete
) -> list[tuple[Value, float]]:
    """Update `shadow`, and return the adjoints of scalars passed by value. `seed` is the result's."""
    planned, problem = reader.plan.routines[call], reader.problem(call, scope)
    binding, routine = planned.binding, planned.binding.routine
    operands = {name: call.operands[position] for name, position in binding.positions.items()}

    def addresses(name: str) -> list[int]:
        return [reader.value(operands[name], scope) + offset for offset in problem.offsets(name)]

    names = {f"d{RESULT}": problem.matrix(RESULT, seed if isinstance(seed, tuple) else [seed, None])}
    for name in binding.written:
        if scalars := [None] * len(problem.offsets(name)):
            if operands[name] in reader.plan.shadowed:
                places = addresses(name)
                for rank in problem.stored(name, problem.matrix(name, scalars)):
                    scalars[rank] = shadow.pop(places[rank], None)
            names[f"d{name}"] = problem.matrix(name, scalars)
    found = []
    for name in () if problem.is_empty else planned.active:
        for each in routine.reads(name):
            names[each] = problem.matrix(each.removeprefix(NEW), reader.parameter(call, each, scope))
        adjoint = problem.stored(name, evaluate(routine.adjoints[name], names))
        if name not in binding.in_memory:
            found.append((operands[name], adjoint[0]))
            continue
        places = addresses(name)
        for rank, part in adjoint.items():
            shadow[places[rank]] = (shadow.get(places[rank]) or 0.0) + part
    return found
