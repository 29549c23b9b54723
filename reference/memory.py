"""The interpreter's memory. Objects lie far apart, so that an address tells which one it belongs to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Type, TypeKind, integer_type
from tripcount.ops.values import Concrete, UndefinedBehaviour, members, pack, unpack

Byte = int | None  # None is poison
ARBITRARY = 0x3F  # every byte of undef and of fresh memory; floats that are made of it are of a modest size
_SPACING = 1 << 36


def _start(number: int) -> int:
    """Odd places keep an offset that a program computes from landing in another object by chance."""
    return number * _SPACING + _SPACING // 4 + number * number * 40_503 * 4096 % (_SPACING // 2)


class Memory:
    def __init__(self, layout: DataLayout) -> None:
        self.layout = layout
        self._objects: dict[int, list[Byte]] = {}
        self._constant: set[int] = set()
        self._freed: set[int] = set()

    def copy(self) -> Memory:
        other = Memory(self.layout)
        other._objects = {number: list(data) for number, data in self._objects.items()}
        other._constant, other._freed = set(self._constant), set(self._freed)
        return other

    def allocate(self, content: int | Iterable[Byte], constant: bool = False) -> int:
        """Make an object from its bytes or from its size, and return its address."""
        number = len(self._objects) + 1
        self._objects[number] = [ARBITRARY] * content if isinstance(content, int) else list(content)
        if constant:
            self._constant.add(number)
        return _start(number)

    def reallocate(self, address: int, size: int) -> int:
        """Move an object, or nothing if `address` is null, to a new one of `size` bytes."""
        kept = self.read(address, min(self.size_of(address), size)) if address else []
        self.free(address)
        return self.allocate([*kept, *[ARBITRARY] * (size - len(kept))])

    def size_of(self, address: int) -> int:
        """Return the bytes of the object, live or freed, that starts at `address`."""
        return len(self._objects.get(address // _SPACING, ()))

    def free(self, address: int) -> None:
        self._freed.add(address // _SPACING)

    def object_at(self, address: int | None, size: int) -> int | None:
        """Return the number of the object, live or freed, that has `size` bytes from `address`."""
        if address is None or (number := address // _SPACING) not in self._objects:
            return None
        return number if 0 <= address - _start(number) <= len(self._objects[number]) - size else None

    def is_writable(self, address: int | None) -> bool:
        number = self.object_at(address, 1)
        return number is not None and number not in self._constant and number not in self._freed

    def _span(self, address: int | None, size: int) -> tuple[list[Byte], slice]:
        number = self.object_at(address, size)
        if address is None or number is None or number in self._freed:
            raise UndefinedBehaviour(f"no live object has {size} bytes at {address}")
        return self._objects[number], slice(address - _start(number), address - _start(number) + size)

    def read(self, address: int | None, size: int) -> list[Byte]:
        data, span = self._span(address, size)
        return data[span]

    def write(self, address: int | None, content: Sequence[Byte]) -> None:
        data, span = self._span(address, len(content))
        if not self.is_writable(address):
            raise UndefinedBehaviour(f"{address} is constant")
        data[span] = content

    def offsets(self, type: Type) -> list[tuple[Type, int]]:
        """List the members of an aggregate, or of a vector of whole bytes, with their offsets."""
        if type.kind is TypeKind.STRUCT:
            return [(field, self.layout.field_offset(type, n)) for n, field in enumerate(type.elements)]
        return [(item, n * (self.layout.alloc_size(item) or 0)) for n, item in enumerate(members(type))]

    def get(self, type: Type, address: int) -> Concrete:
        if type.kind in (TypeKind.STRUCT, TypeKind.ARRAY):
            return tuple(self.get(member, address + offset) for member, offset in self.offsets(type))
        bits = poison = 0
        for byte in self.read(address, self.layout.store_size(type) or 0)[
            :: 1 if self.layout.big_endian else -1
        ]:
            bits, poison = bits << 8 | (byte or 0), poison << 8 | (0xFF if byte is None else 0)
        return unpack(type, bits, poison, self.layout.big_endian)

    def put(self, type: Type, address: int, value: Concrete) -> None:
        if type.kind in (TypeKind.STRUCT, TypeKind.ARRAY):
            for (member, offset), item in zip(self.offsets(type), value, strict=True):
                self.put(member, address + offset, item)
            return
        bits, poison = pack(type, value, self.layout.big_endian)
        shifts = range(0, 8 * (self.layout.store_size(type) or 0), 8)[:: -1 if self.layout.big_endian else 1]
        self.write(address, [None if poison >> shift & 0xFF else bits >> shift & 0xFF for shift in shifts])

    def load(self, address: int | None, bits: int) -> int | None:
        """Read an integer of `bits` bits."""
        value: int | None = self.get(integer_type(bits), address or 0)
        return value

    def peek(self, address: int, size: int) -> int | None:
        """Return the unsigned number in `size` bytes, or None if they are poison or in no live object."""
        try:
            return self.load(address, 8 * size)
        except UndefinedBehaviour:
            return None
