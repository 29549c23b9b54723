"""Checks what every prepared function promises, and prints one for a failing test to show."""

from tripcount.cfg.flow import Flow
from tripcount.ir.model import Argument, Float, Global, Instruction, Integer
from tripcount.ssa.draft import uses


def check(user, prepared):
    function = prepared.function
    flow, before = Flow(function), Flow(user)
    _check_ssa(function, flow)
    images = {(function.blocks[a].origin, b) for a, b in flow.edges if b in user.blocks}
    assert images == set(before.edges)
    assert all(
        function.blocks[label].origin == label and not function.blocks[label].calls for label in before.order
    )
    own = [loop for loop in flow.loops if not function.blocks[loop.header].calls]
    assert _forest(own, user) == _forest(before.loops, user)
    for new, old in prepared.original.items():
        assert new.type == old.type


def _forest(loops, user):
    return {
        loop.header: (loop.parent and loop.parent.header, loop.blocks & set(user.blocks)) for loop in loops
    }


def _check_ssa(function, flow):
    place = {
        each: index for block in function.blocks.values() for index, each in enumerate(block.instructions)
    }
    names = [each.name for each in (*function.arguments, *place) if each.name is not None]
    assert len(names) == len(set(names))
    for label in flow.order:
        block = function.blocks[label]
        assert [each for each in block.instructions if each.opcode == "phi"] == list(block.phis)
        for each in block.instructions:
            assert each.block == label
            if each.opcode == "phi":
                assert set(each.labels) & set(flow.order) == set(flow.predecessors[label]), show(function)
                assert all(operand.type == each.type for operand in each.operands)
            for index, operand in enumerate(uses(each)):
                if isinstance(operand, Argument):
                    assert operand in function.arguments
                if not isinstance(operand, Instruction) or operand.block is None:
                    continue
                assert operand in place, (each, operand)
                if each.opcode == "phi":
                    assert each.labels[index] not in flow.position or flow.dominates(
                        operand.block, each.labels[index]
                    )
                else:
                    assert flow.dominates(operand.block, label), (each, operand)
                    assert operand.block != label or place[operand] < place[each]


def show(function):
    lines = []
    for block in function.blocks.values():
        lines.append(f"{block.label}:")
        for each in block.instructions:
            parts = [
                each.opcode,
                each.predicate,
                each.callee_name[-40:],
                ", ".join(map(_operand, each.operands)),
            ]
            parts += [str(each.indices or ""), " ".join(each.labels)]
            lines.append(
                "  " + (f"%{each.name} = {each.type} " if each.name else "") + " ".join(filter(None, parts))
            )
    return "\n".join(lines)


def _operand(value):
    if isinstance(value, Integer | Float):
        return str(value.value)
    if isinstance(value, Global | Argument | Instruction):
        return f"{'@' if isinstance(value, Global) else '%'}{value.name}"
    return type(value).__name__.lower()
