"""This is SROA: it rewrites accesses of allocas as whole loads and stores of variables, to be promoted."""

from __future__ import annotations

from collections.abc import Mapping

from tripcount.ir.model import VOID, Instruction, Integer, Type, TypeKind, Undefined, Value, integer_type
from tripcount.memory.constants import zero_of
from tripcount.ssa.draft import Draft, clone
from tripcount.ssa.locals import FILL, Local, Use, find_locals
from tripcount.ssa.slices import Cut, Slice, copy_sides, plan_slices, spans, width

_METADATA_OF_PARTS = ("alias.scope", "noalias")
_INDEX = integer_type(64)


def split_allocas(draft: Draft) -> list[Instruction]:
    """Return the variables: allocas in no block, which are only loaded and stored as their `element`."""
    variables, others = [], []
    for local in find_locals(list(draft.instructions()), draft.layout):
        if (type := local.single_type) is None:
            others.append(local)
            continue
        variable = local.alloca
        variable.element = type
        for use in local.uses:
            use.instruction.operands = (*use.instruction.operands[:-1], variable)
        _retire(draft, local, [variable])
        variables.append(variable)
    variables += _Splitter(draft, plan_slices(others, draft.layout)).run()
    draft.commit()
    return variables


def _retire(draft: Draft, local: Local, variables: list[Instruction]) -> None:
    """Remove the alloca of `local`, and make `variables` undef wherever its lifetime began."""
    births = [marker for marker in local.markers if marker.callee_name.startswith("llvm.lifetime.start")]
    if local.alloca.block != draft.flow.entry:
        births.append(local.alloca)
    for birth in births:
        for variable in variables:
            draft.before(birth).append(
                draft.make(VOID, "store", (Undefined(_held(variable)), variable), birth)
            )
    for instruction in (local.alloca, *local.addresses, *local.markers):
        draft.remove(instruction)


def _held(variable: Instruction) -> Type:
    return variable.element or VOID


def _are_lanes(slices: list[Slice], type: Type) -> bool:
    """Say whether each slice is one float of a vector. Shifting the bits would hide their derivatives."""
    if type.kind is not TypeKind.VECTOR or (lane := type.elements[0]).kind is not TypeKind.FLOAT:
        return False
    return all(8 * (each.end - each.start) == lane.bits for each in slices)


class _Splitter:
    def __init__(self, draft: Draft, cuts: Mapping[Local, Cut]) -> None:
        self._draft = draft
        self._cuts = cuts
        self._homes: dict[Slice, Instruction] = {}

    def run(self) -> list[Instruction]:
        for local, cut in self._cuts.items():
            for each in cut.slices:
                if each.type is not None or each.kept:
                    self._homes[each] = self._home(local, each)
            _retire(self._draft, local, [self._homes[each] for each in cut.slices if each.type is not None])
            for use in local.uses:
                if use.type is not None:
                    self._store(cut, use) if use.writes else self._load(cut, use)
        for call, sides in copy_sides(list(self._cuts)).items():
            self._transfer(call, sides)
        return [home for each, home in self._homes.items() if not each.kept]

    def _home(self, local: Local, each: Slice) -> Instruction:
        draft, alloca, size = self._draft, local.alloca, each.end - each.start
        home = clone(alloca)
        home.name = draft.unique(f"{alloca.name}.{each.start}")
        home.operands = ()
        home.element = each.type or Type(
            TypeKind.ARRAY, f"[{size} x i8]", count=size, elements=(integer_type(8),)
        )
        if each.kept:
            draft.before(alloca).append(home)
        elif size == local.size and alloca in draft.source_names:
            draft.source_names[home] = draft.source_names[alloca]
        return home

    def _load(self, cut: Cut, use: Use) -> None:
        load = use.instruction
        out = _Writer(self._draft, load)
        result: Value = Undefined(load.type)
        for leaf, start, end in spans(use, self._draft.layout):
            covered = cut.between(start, end)
            values = [out.emit(_held(self._homes[each]), "load", self._homes[each]) for each in covered]
            whole = values[0] if len(values) == 1 else out.join(values, covered, leaf.type)
            value = out.convert(whole, leaf.type)
            result = (
                out.emit(load.type, "insertvalue", result, value, indices=leaf.path) if leaf.path else value
            )
        self._draft.replace(load, result)

    def _store(self, cut: Cut, use: Use) -> None:
        store = use.instruction
        out = _Writer(self._draft, store)
        for leaf, start, end in spans(use, self._draft.layout):
            value = store.operands[0]
            if leaf.path:
                value = out.emit(leaf.type, "extractvalue", value, indices=leaf.path)
            covered = cut.between(start, end)
            for each, piece in zip(
                covered, [value] if len(covered) == 1 else out.cut(value, covered), strict=True
            ):
                out.emit(VOID, "store", out.convert(piece, _held(self._homes[each])), self._homes[each])
        self._draft.remove(store)

    def _transfer(self, call: Instruction, sides: list[tuple[Local, Use]]) -> None:
        """Rewrite the copy or fill `call` slice by slice.

        One side is a local, so the sides cannot overlap.
        """
        out = _Writer(self._draft, call)
        slices = {use.writes: self._cuts[local].between(use.start, use.end) for local, use in sides}
        start = sides[0][1].start
        for index, each in enumerate(slices[sides[0][1].writes]):
            if each not in self._homes:
                continue

            def address(writes: bool, index: int = index, offset: int = each.start - start) -> Value:
                if writes in slices:
                    return self._homes[slices[writes][index]]
                return out.displaced(call.operands[0 if writes else 1], offset)

            is_fill = call.callee_name.startswith(FILL)
            if each.type is None:
                out.shorter(
                    address(True), call.operands[1] if is_fill else address(False), each.end - each.start
                )
            elif is_fill:
                out.emit(VOID, "store", out.repeated(call.operands[1], each.type), address(True))
            else:
                out.emit(VOID, "store", out.emit(each.type, "load", address(False)), address(True))
        self._draft.remove(call)


class _Writer:
    """Writes the instructions that take the place of one access."""

    def __init__(self, draft: Draft, access: Instruction) -> None:
        self._draft, self._access = draft, access
        self._out = draft.before(access)

    def emit(self, type: Type, opcode: str, *operands: Value, indices: tuple[int, ...] = ()) -> Instruction:
        instruction = self._draft.make(type, opcode, operands, self._access)
        instruction.indices = indices
        if opcode in ("load", "store"):
            instruction.metadata = {
                k: node for k, node in self._access.metadata.items() if k in _METADATA_OF_PARTS
            }
        self._out.append(instruction)
        return instruction

    def displaced(self, pointer: Value, offset: int) -> Value:
        return self._draft.displaced(pointer, offset, self._access, self._out)

    def shorter(self, target: Value, source: Value, size: int) -> None:
        call = clone(self._access)
        call.operands = (target, source, Integer(call.operands[2].type, size), call.operands[3])
        call.argument_attributes = ({},) * 4
        call.metadata = {kind: node for kind, node in call.metadata.items() if kind in _METADATA_OF_PARTS}
        self._out.append(call)

    def convert(self, value: Value, type: Type) -> Value:
        """Return the bytes of `value` as another `type`."""
        if value.type == type:
            return value
        if value.type.kind is not TypeKind.INTEGER:
            cast = "ptrtoint" if value.type.kind is TypeKind.POINTER else "bitcast"
            value = self.emit(integer_type(width(value.type)), cast, value)
        if value.type.bits != width(type):
            value = self.emit(
                integer_type(width(type)), "zext" if value.type.bits < width(type) else "trunc", value
            )
        if type.kind is TypeKind.INTEGER:
            return value
        return self.emit(type, "inttoptr" if type.kind is TypeKind.POINTER else "bitcast", value)

    def repeated(self, byte: Value, type: Type) -> Value:
        if not isinstance(byte, Integer) or not byte.value:
            return zero_of(type)
        number = int.from_bytes(bytes([byte.value]) * (width(type) // 8), "little")
        return self.convert(Integer(integer_type(width(type)), number), type)

    def join(self, values: list[Instruction], slices: list[Slice], type: Type) -> Value:
        """Return what the `values` of adjacent `slices` make together: a `type`, or an integer as wide."""
        if _are_lanes(slices, type):
            vector: Value = Undefined(type)
            for n, value in enumerate(values):
                lane = self.convert(value, type.elements[0])
                vector = self.emit(type, "insertelement", vector, lane, Integer(_INDEX, n))
            return vector
        wide = integer_type(8 * (slices[-1].end - slices[0].start))
        result: Value | None = None
        for value, shift in zip(values, self._shifts(slices), strict=True):
            piece = self.convert(value, wide)
            piece = self.emit(wide, "shl", piece, Integer(wide, shift)) if shift else piece
            result = piece if result is None else self.emit(wide, "or", result, piece)
        return result or Undefined(wide)

    def cut(self, value: Value, slices: list[Slice]) -> list[Value]:
        """Return, for each of the `slices` under a stored `value`, its lane or an integer that ends in it."""
        if _are_lanes(slices, value.type):
            lane = value.type.elements[0]
            return [self.emit(lane, "extractelement", value, Integer(_INDEX, n)) for n in range(len(slices))]
        wide = integer_type(8 * (slices[-1].end - slices[0].start))
        whole = self.convert(value, wide)
        return [
            self.emit(wide, "lshr", whole, Integer(wide, shift)) if shift else whole
            for shift in self._shifts(slices)
        ]

    def _shifts(self, slices: list[Slice]) -> list[int]:
        if self._draft.layout.big_endian:
            return [8 * (slices[-1].end - each.end) for each in slices]
        return [8 * (each.start - slices[0].start) for each in slices]
