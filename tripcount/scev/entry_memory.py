"""This module writes a load from a new place in each iteration as an item of memory on entry.

    for (r = 0; r < rows; r++) for (k = start[r]; k < start[r + 1]; k++) ...

If nothing writes `start` before it is read, the inner count is a function of r, and can be summed.

An item is an `Element` whose index is an address. That address has one more summand, a *provenance*: a
variable that is always 0, and whose origin says which pointer the item is reached from and how it is read.
A caller binds it like any other variable, which is how it shows that it has not written there either.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tripcount.arith.budget import Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import Estimate
from tripcount.arith.fold import residue
from tripcount.arith.rewrite import N, Substitution
from tripcount.arith.terms import Atom, Cond, Element, Node, Term, Var
from tripcount.ir.model import Instruction, Metadata, Type, TypeKind
from tripcount.scev import bits
from tripcount.scev.bits import Bits
from tripcount.scev.evolution import Evolution
from tripcount.scev.recurrence import Recurrence, closed_form
from tripcount.scev.symbols import Origin, Role, Symbols

_WIDTHS = (8, 16, 32, 64)
_POINTERS = "#ptr"
# What the elements of each kind of item are called, with their width and whether they are signed.
MEMORIES = {_POINTERS: (64, False), **{f"#i{width}": (width, True) for width in _WIDTHS}}
_DEEPEST = 4  # loads that each give the address of the next


def item(type: Type, address: Term) -> Term:
    """Return the integer or pointer at `address`, which includes a provenance."""
    is_pointer = type.kind is TypeKind.POINTER
    memory = _POINTERS if is_pointer else f"#i{type.bits}"
    return Element(memory, address, *bits.limits(type.bits, signed=not is_pointer)).term


def provenances(node: Node | Estimate, symbols: Symbols) -> list[Var]:
    """Return the provenances of the items in `node`."""
    return symbols.in_order(v for v in node.variables if v in symbols and symbols[v].role is Role.PROVENANCE)


def declare_provenance(
    symbols: Symbols, address: Term, load: Instruction, tbaa: Metadata | None
) -> Var | None:
    """Return the provenance of `load` from `address`, if that is an offset from one pointer."""
    pointers = [(atom, factor) for atom, factor in address.parts if _base(atom, symbols) is not None]
    if len(pointers) != 1 or pointers[0][1] != 1 or (base := _base(pointers[0][0], symbols)) is None:
        return None
    origin = Origin(
        Role.PROVENANCE, "", "", load.type.bits, block=symbols[base].block, reader=load, tbaa=tbaa, base=base
    )
    return symbols.declare((Role.PROVENANCE, base, load.type, tbaa), origin, 0, 0)


def _base(atom: Atom, symbols: Symbols) -> Var | None:
    """Return a pointer's variable, or for a pointer that is an item, its provenance."""
    if isinstance(atom, Var):
        return atom if symbols[atom].is_pointer and symbols[atom].role is not Role.PROVENANCE else None
    if isinstance(atom, Element) and atom.array == _POINTERS:
        parts = (part for part in atom.index.children if isinstance(part, Var))
        return next((part for part in parts if symbols[part].role is Role.PROVENANCE), None)
    return None


class EntryMemory:
    """It finds items. They are right if each writer in `assumed` misses what its load reads."""

    def __init__(self, evolution: Evolution) -> None:
        self._evolution, self._symbols = evolution, evolution.symbols
        self._contents = evolution.values.contents
        self.assumed: dict[tuple[Instruction, Instruction], None] = {}
        self._known: dict[tuple[Var, str], Term | None] = {}

    def estimate(self, estimate: Estimate, block: str) -> Estimate:
        """Do as `rewrite`, for the number that goes with each run of `block`, and for its condition."""
        assert estimate.term is not None
        term, condition = self.rewrite(estimate.term, block), self.rewrite(estimate.condition, block)
        loop = self._evolution.flow.loop_at.get(block)
        self._note_unread(
            estimate.variables, block, [source for source, _ in loop.exits] if loop else [block]
        )
        return replace(estimate, term=term, condition=condition)

    def guard(self, test: Cond, header: str, ends: Sequence[str]) -> Cond:
        """Do as `rewrite`, for a test of the iterations from `header` to any of the blocks `ends`."""
        rewritten = self.rewrite(test, header)
        self._note_unread(test.variables, header, ends)
        return rewritten

    def _note_unread(self, variables: frozenset[Var], block: str, ends: Sequence[str]) -> None:
        """Mark the items that `variables` are in `block`, if a run may get to `ends` and not load them."""
        flow = self._evolution.flow
        for variable in variables:
            load, found = self._symbols[variable].reader, self._known.get((variable, block))
            if load is None or found is None:
                continue
            is_own = load in flow.function.blocks[home := load.block or ""].instructions  # and not a callee's
            if not is_own or not all(flow.dominates(home, end) for end in ends):
                for provenance in provenances(found, self._symbols):
                    self._symbols.amend(provenance, is_speculated=True)

    def rewrite(self, node: N, block: str, depth: int = 0) -> N:
        """Return `node`, as `block` sees it, with an item for each late variable that is one."""
        if self._evolution.values.hints.hides_ir:
            return node  # the front end names the arrays whose items its users can supply
        late = [v for v in self._symbols.in_order(node.variables) if self._symbols[v].block is not None]
        found = {variable: term for variable in late if (term := self._of(variable, block, depth))}
        return Substitution(found)(node) if found else node

    def _of(self, variable: Var, block: str, depth: int) -> Term | None:
        role = self._symbols[variable].role
        if role not in (Role.MEMORY, Role.CARRIED) or depth > _DEEPEST:
            return None
        if (variable, block) not in self._known:
            self._known[variable, block] = None  # which cuts cycles
            found = (self._loaded if role is Role.MEMORY else self._carried)(variable, block, depth + 1)
            fits = found is not None and budget().fits(found, Size.CONDITION)
            self._known[variable, block] = found if fits else None
        return self._known[variable, block]

    def _is_predictable(self, node: Node) -> bool:
        origins = (self._symbols[variable] for variable in node.variables)
        return all(origin.block is None or origin.role is Role.INDEX for origin in origins)

    def _loaded(self, variable: Var, block: str, depth: int) -> Term | None:
        origin = self._symbols[variable]
        load = origin.reader
        if load is None or origin.address is None or not load.type.is_scalar or origin.width not in _WIDTHS:
            return None
        pointer = load.operands[0].type
        if pointer.address_space or load.type.address_space:
            return None
        address = self.rewrite(self._evolution.forms.close(origin.address, block), block, depth)
        address = residue(address, 1 << pointer.bits)
        if not self._is_predictable(address):
            return None
        if (writes := [] if origin.block is None else self._contents.writes_before(variable)) is None:
            return None
        provenance = declare_provenance(self._symbols, address, load, origin.tbaa)
        if provenance is None:
            return None
        self.assumed.update(dict.fromkeys(writes))
        return item(load.type, address + provenance.term)

    def _carried(self, variable: Var, block: str, depth: int) -> Term | None:
        """Solve a phi that hands a loaded value to the next iteration, to save loading it again."""
        forms, loop = self._evolution.forms, self._symbols[variable].loop
        if loop is None or block not in loop.blocks or not forms.knows(loop):
            return None
        if (step := forms.recurrence(variable)) is None or variable in step.successor.term.variables:
            return None
        successor = step.successor.map(lambda term: self.rewrite(term, loop.header, depth))
        if successor is step.successor:
            return None
        start = self._as_items(step.start, loop.header, depth)
        index = self._symbols.index(loop)

        def is_fixed(node: Node) -> bool:
            """An inner loop's index would stand for its count in the iteration before."""
            return self._is_predictable(node) and self._symbols.varying(node, loop) in ([], [index])

        form = closed_form(Recurrence(variable, start, successor), index, is_fixed)
        if form is None:
            return None
        self._note_unread(step.successor.term.variables, loop.header, loop.latches)
        self._note_unread(step.start.term.variables, loop.header, [loop.header])
        return form.value.read(signed=variable.low < 0)

    def _as_items(self, value: Bits, block: str, depth: int) -> Bits:
        """Write the symbols for memory on entry as items too, so that they can cancel against others."""
        return value.map(self.as_items(value.term.variables, block, depth))

    def as_items(self, variables: frozenset[Var], block: str, depth: int = 0) -> Substitution:
        """Return the substitution of an item for each of the variables that stands for a place in memory."""
        places = [v for v in self._symbols.in_order(variables) if self._symbols[v].address]
        return Substitution({v: term for v in places if (term := self._of(v, block, depth))})
