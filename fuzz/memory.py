"""The interpreter's memory: objects far apart, so that an address tells which one it belongs to."""

from __future__ import annotations

from fuzz.semantics import Undefined, signed

_SPACING = 1 << 36


class Memory:
    def __init__(self) -> None:
        self._objects: dict[int, list[int | None]] = {}  # by number; a byte may be poison
        self._constant: set[int] = set()

    def copy(self) -> Memory:
        other = Memory()
        other._objects = {start: list(data) for start, data in self._objects.items()}
        other._constant = set(self._constant)
        return other

    def allocate(self, data: bytes, constant: bool = False) -> int:
        # Odd places keep an offset that a program computes from landing in another object by chance.
        count = len(self._objects) + 1
        start = count * _SPACING + _SPACING // 4 + count * count * 40_503 * 4096 % (_SPACING // 2)
        self._objects[start // _SPACING] = list(data)
        if constant:
            self._constant.add(start // _SPACING)
        return start

    def _find(self, address: int | None, size: int) -> tuple[int, int] | None:
        """The object that has all these bytes, and their offset."""
        if address is None or (count := address // _SPACING) not in self._objects:
            return None
        offset = address % _SPACING - _SPACING // 4 - count * count * 40_503 * 4096 % (_SPACING // 2)
        return (count, offset) if 0 <= offset <= len(self._objects[count]) - size else None

    def load(self, address: int | None, bits: int) -> int | None:
        size = (bits + 7) // 8
        if (found := self._find(address, size)) is None:
            raise Undefined
        value = 0
        for byte in reversed(self._objects[found[0]][found[1] : found[1] + size]):
            if byte is None:
                return None
            value = value << 8 | byte
        return value % (1 << bits)

    def store(self, address: int | None, bits: int, value: int | None) -> None:
        size = (bits + 7) // 8
        if (found := self._find(address, size)) is None or found[0] in self._constant:
            raise Undefined
        data = [None] * size if value is None else list(value.to_bytes(size, "little"))
        self._objects[found[0]][found[1] : found[1] + size] = data

    def holds(self, address: int | None) -> bool:
        found = self._find(address, 1)
        return found is not None and found[0] not in self._constant

    def step(self, base: int, offset: int, flags: frozenset[str]) -> int | None:
        """`getelementptr`, where `offset` is the true product of the signed index and the item size."""
        if "nuw" in flags and (offset < 0 or base + offset >> 64):
            return None
        if flags & {"inbounds", "nusw"} and (offset != signed(offset % (1 << 64), 64) or base + offset >> 64):
            return None
        if "inbounds" in flags and offset:
            first, last = self._find(base, 0), self._find(base + offset, 0)
            if first is None or last is None or first[0] != last[0]:
                return None
        return (base + offset) % (1 << 64)
