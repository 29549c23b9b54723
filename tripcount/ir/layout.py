"""This module computes sizes, alignments and offsets from a module's `target datalayout`."""

from __future__ import annotations

from dataclasses import dataclass

from tripcount.errors import InputError
from tripcount.ir.types import Type, TypeKind


@dataclass(frozen=True, slots=True)
class _Pointer:
    bits: int
    alignment: int
    index_bits: int


@dataclass(frozen=True, slots=True)
class _Shape:
    """The layout of one type in memory. The sizes of a scalable type are for each unit of vscale."""

    store_size: int
    alignment: int
    scalable: bool = False
    offsets: tuple[int, ...] = ()

    @property
    def alloc_size(self) -> int:
        return _round_up(self.store_size, self.alignment)


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def _bytes(bits: int) -> int:
    return (bits + 7) // 8


def _natural_alignment(bits: int) -> int:
    return 1 << (_bytes(bits) - 1).bit_length()


class DataLayout:
    """A data layout, made from its string `text`, where "" is LLVM's default. Results are in bytes.

    Threads may share one: it only remembers measurements, which are the same whoever makes them.
    """

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.big_endian = False
        self.program_address_space = 0  # where functions are, unless they say otherwise
        self._pointers = {0: _Pointer(64, 8, 64)}
        self._alignments = {
            "i": {8: 1, 16: 2, 32: 4, 64: 4},
            "f": {16: 2, 32: 4, 64: 8, 128: 16},
            "v": {64: 8, 128: 16},
        }
        self._struct_alignment = 1
        self._shapes: dict[str, _Shape | None] = {}
        for entry in filter(None, text.split("-")):
            try:
                self._read_entry(entry)
            except (ValueError, IndexError):
                raise InputError(f"cannot read {entry!r} in the data layout") from None

    def __repr__(self) -> str:
        return f"DataLayout({self.text!r})"

    def pointer_bits(self, address_space: int = 0) -> int:
        return self._pointer(address_space).bits

    def pointer_type(self, address_space: int = 0) -> Type:
        text = f"ptr addrspace({address_space})" if address_space else "ptr"
        return Type(TypeKind.POINTER, text, self.pointer_bits(address_space), address_space=address_space)

    def index_bits(self, address_space: int = 0) -> int:
        """Return the width in which getelementptr computes offsets."""
        return self._pointer(address_space).index_bits

    def store_size(self, type: Type) -> int | None:
        """Return how many bytes a store may write, or None for a scalable or unsized type."""
        shape = self._shape(type)
        return None if shape is None or shape.scalable else shape.store_size

    def alloc_size(self, type: Type) -> int | None:
        """Return the distance between array elements, or None for a scalable or unsized type."""
        shape = self._shape(type)
        return None if shape is None or shape.scalable else shape.alloc_size

    def scalable_size(self, type: Type) -> int | None:
        """Return the allocated bytes for each unit of vscale, or None unless the type is scalable."""
        shape = self._shape(type)
        return shape.alloc_size if shape is not None and shape.scalable else None

    def alignment(self, type: Type) -> int:
        """Return the ABI alignment, or 1 for an unsized type."""
        shape = self._shape(type)
        return 1 if shape is None else shape.alignment

    def field_offset(self, struct_type: Type, index: int) -> int:
        """Return the offset of field number `index`. The struct must have a size."""
        shape = self._shape(struct_type)
        if shape is None:
            raise InputError(f"the layout of {struct_type} is not known")
        return shape.offsets[index]

    def _read_entry(self, entry: str) -> None:
        kind, (size, *rest) = entry[0], entry[1:].split(":")
        if kind in "eE":
            self.big_endian = kind == "E"
        elif kind == "p":
            bits, alignment, *more = map(int, rest)
            space = int(size.lstrip("ue").partition("(")[0] or 0)
            self._pointers[space] = _Pointer(bits, max(1, alignment // 8), more[1] if more[1:] else bits)
        elif kind == "P":
            self.program_address_space = int(size)
        elif kind == "a":
            self._struct_alignment = max(1, int(rest[0]) // 8)
        elif kind in self._alignments:
            self._alignments[kind][int(size)] = max(1, int(rest[0]) // 8)

    def _pointer(self, address_space: int) -> _Pointer:
        return self._pointers.get(address_space) or self._pointers[0]

    def _shape(self, type: Type) -> _Shape | None:
        pending = [type]
        while type.text not in self._shapes:
            if missing := [part for part in pending[-1].elements if part.text not in self._shapes]:
                pending += missing
            else:
                ready = pending.pop()
                self._shapes[ready.text] = self._measure(ready)
        return self._shapes[type.text]

    def _measure(self, type: Type) -> _Shape | None:
        """Lay out a type whose element types have been measured already."""
        match type.kind:
            case TypeKind.INTEGER:
                listed = self._alignments["i"]
                nearest = min((bits for bits in listed if bits >= type.bits), default=max(listed))
                return _Shape(_bytes(type.bits), listed[nearest])
            case TypeKind.FLOAT:
                alignment = self._alignments["f"].get(type.bits) or _natural_alignment(type.bits)
                return _Shape(_bytes(type.bits), alignment)
            case TypeKind.POINTER:
                pointer = self._pointer(type.address_space)
                return _Shape(_bytes(pointer.bits), pointer.alignment)
            case TypeKind.VECTOR if bits := type.count * type.elements[0].bits:
                alignment = self._alignments["v"].get(bits) or _natural_alignment(bits)
                return _Shape(_bytes(bits), alignment, type.scalable)
            case TypeKind.ARRAY if element := self._shapes[type.elements[0].text]:
                return _Shape(type.count * element.alloc_size, element.alignment, element.scalable)
            case TypeKind.STRUCT:
                return self._measure_struct(type)
        return None

    def _measure_struct(self, type: Type) -> _Shape | None:
        offsets, size, strictest, scalable = [], 0, 1, set()
        for element in type.elements:
            if (field := self._shapes[element.text]) is None:
                return None
            alignment = 1 if type.packed else field.alignment
            offsets.append(_round_up(size, alignment))
            size = offsets[-1] + field.alloc_size
            strictest = max(strictest, alignment)
            scalable.add(field.scalable)
        if len(scalable) > 1:
            return None
        alignment = 1 if type.packed else max(strictest, self._struct_alignment)
        return _Shape(_round_up(size, strictest), alignment, True in scalable, tuple(offsets))
