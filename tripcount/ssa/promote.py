"""This is mem2reg: it places phis at a variable's iterated dominance frontier, where it is live."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from tripcount.cfg.flow import Flow
from tripcount.ir.model import VOID, Argument, Instruction, Undefined, Value
from tripcount.ssa.draft import Draft, set_incoming


@dataclass(eq=False, slots=True)
class _Variable:
    alloca: Instruction
    values: list[Value]  # a stack, with the current value on top
    stored_in: dict[str, None] = field(default_factory=dict)
    needed_in: list[str] = field(default_factory=list)  # the blocks that load it before they store it
    stored: list[Value] = field(default_factory=list)


def promote(draft: Draft, allocas: Collection[Instruction]) -> None:
    """Promote `allocas`, which are only ever loaded and stored whole, to SSA values."""
    variables: dict[Value, _Variable] = {
        each: _Variable(each, [Undefined(each.element or VOID)]) for each in allocas
    }
    accesses = _accesses(draft, variables)
    phis: defaultdict[str, dict[Instruction, _Variable]] = defaultdict(dict)
    for variable in variables.values():
        for label in _joins(draft.flow, variable):
            phis[label][_new_phi(draft, variable.alloca, label)] = variable
    _rename(draft, accesses, phis)
    for variable in variables.values():
        _name_stored_values(draft, variable)
    draft.commit()


def _accesses(
    draft: Draft, variables: Mapping[Value, _Variable]
) -> Mapping[str, list[tuple[Instruction, _Variable]]]:
    accesses = defaultdict(list)
    for label in draft.flow.order:
        for access in draft.blocks[label].instructions:
            if access.opcode in ("load", "store") and (variable := variables.get(access.operands[-1])):
                accesses[label].append((access, variable))
                if access.opcode == "store":
                    variable.stored_in[label] = None
                    variable.stored.append(access.operands[0])
                elif label not in variable.stored_in:
                    variable.needed_in.append(label)
    return accesses


def _joins(flow: Flow, variable: _Variable) -> Collection[str]:
    """Return the blocks in which a variable needs a phi."""
    if not variable.needed_in or not any(flow.frontiers[label] for label in variable.stored_in):
        return ()
    return flow.iterated_frontier(variable.stored_in, _live_in(flow, variable))


def _live_in(flow: Flow, variable: _Variable) -> set[str]:
    live = set(variable.needed_in)
    pending = list(live)
    while pending:
        for source in flow.predecessors[pending.pop()]:
            if source not in live and source not in variable.stored_in:
                live.add(source)
                pending.append(source)
    return live


def _new_phi(draft: Draft, alloca: Instruction, label: str) -> Instruction:
    name = draft.unique((alloca.name or "").removesuffix(".addr"))
    phi = Instruction(
        alloca.element or VOID, "phi", name=name, text=f"%{alloca.name} at %{draft.blocks[label].origin}"
    )
    draft.add_phi(label, phi)
    if alloca in draft.source_names:
        draft.source_names[phi] = draft.source_names[alloca]
    return phi


def _rename(
    draft: Draft,
    accesses: Mapping[str, list[tuple[Instruction, _Variable]]],
    phis: Mapping[str, Mapping[Instruction, _Variable]],
) -> None:
    flow = draft.flow
    inputs: defaultdict[Instruction, dict[str, Value]] = defaultdict(dict)
    pending: list[str | list[_Variable]] = [flow.entry]  # a block to enter, or what to undo on leaving one
    while pending:
        label = pending.pop()
        if isinstance(label, list):
            for variable in label:
                variable.values.pop()
            continue
        assigned = []
        for phi, variable in phis.get(label, {}).items():
            variable.values.append(phi)
            assigned.append(variable)
        for access, variable in accesses.get(label, ()):
            if access.opcode == "load":
                draft.replace(access, variable.values[-1])
            else:
                variable.values.append(access.operands[0])
                assigned.append(variable)
                draft.remove(access)
        for target in flow.successors[label]:
            for phi, variable in phis.get(target, {}).items():
                inputs[phi][label] = variable.values[-1]
        pending += [assigned, *reversed(flow.dominated[label])]
    for phi, values in inputs.items():
        set_incoming(phi, ((source, values[source]) for source in flow.predecessors[phi.block or ""]))


def _name_stored_values(draft: Draft, variable: _Variable) -> None:
    """Name an argument after its stack slot, and another value after a variable that only holds it."""
    name = draft.source_names.get(variable.alloca)
    stored = [value for value in variable.stored if not isinstance(value, Undefined)]
    if name is None or not stored:
        return
    first = stored[0]
    is_home = isinstance(first, Argument) and variable.alloca in draft.originals
    if is_home or (len(stored) == 1 and isinstance(first, Instruction) and first.block is not None):
        draft.source_names.setdefault(first, name)
