"""Gives each `while` statement one loop with one header, by undoing two of CPython's shortcuts.

CPython repeats the test below the body, while `continue` goes to the first copy. That makes two nested
cycles of one statement. Here the second copy becomes a jump to the first:

    top:   if not test: goto done          top:   if not test: goto done
    body:  ...                             body:  ...
           if test: goto body                     goto top

And `while True` jumps back past its own NOP, to what may be the header of another loop.
"""

from __future__ import annotations

import dis
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType

_BRANCH = re.compile(r"POP_JUMP_(?:FORWARD_|BACKWARD_)?IF_(TRUE|FALSE|NONE|NOT_NONE)")
_GOTOS = frozenset({"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"})
_ENDS = frozenset({"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"})
_IDLE = frozenset({"NOP", "EXTENDED_ARG", "NOT_TAKEN"})


@dataclass(frozen=True, slots=True)
class WhileTest:
    """The lines that the test of a `while` statement takes up, and those on which its body may start."""

    file: str
    first: int
    last: int
    body: range | None  # None for `while True`, whose body starts with the loop


@lru_cache(maxsize=512)
def _normalised(code: CodeType, file: str) -> tuple[CodeType, tuple[WhileTest, ...]]:
    listing = _Listing(code)
    tests = [*listing.merge_tests(), *listing.restore_headers()]
    constants = list(code.co_consts)
    for place, constant in enumerate(constants):
        if isinstance(constant, CodeType):
            constants[place], inner = _normalised(constant, file)
            tests += inner
    if not tests:
        return code, ()
    return code.replace(co_code=bytes(listing.patched), co_consts=tuple(constants)), tuple(tests)


def normalise(code: CodeType) -> tuple[CodeType, tuple[WhileTest, ...]]:
    """Code that behaves the same, and the tests that were found in it and in its inner functions."""
    return _normalised(code, code.co_filename)  # code objects from two files can compare equal


class _Listing:
    def __init__(self, code: CodeType) -> None:
        self._code = code
        self.patched = bytearray(code.co_code)
        self._list = list(dis.get_instructions(code))
        self._offsets = [instruction.offset for instruction in self._list] + [len(code.co_code)]
        self._place = {offset: place for place, offset in enumerate(self._offsets)}
        self._handlers = getattr(dis.Bytecode(code), "exception_entries", ())
        self._backward = [
            place
            for place, jump in enumerate(self._list)
            if "BACKWARD" in jump.opname and self._list[self._target(place)].opname != "FOR_ITER"
        ]

    def merge_tests(self) -> list[WhileTest]:
        tests = []
        latest: dict[object, int] = {}
        dead: set[int] = set()
        for place, instruction in enumerate(self._list if self._backward else ()):
            if instruction.opname in _IDLE or instruction.opcode in dis.hasjrel:
                continue
            key = (instruction.opname, instruction.arg, instruction.positions)
            top, latest[key] = latest.get(key), place
            if top is None or place in dead or (pairs := self._in_step(top, place)) is None:
                continue
            bodies = [self._target(j) for j in self._backward if j > place and top < self._target(j) <= place]
            if bodies and self._write_jump(self._start(place), self._start(top)):
                dead.update(second for _, second in pairs)
                tests.append(self._test({first for first, _ in pairs}, min(bodies)))
        return tests

    def _test(self, places: set[int], body: int) -> WhileTest:
        """CPython may also copy what follows the loop in among the test, but that never leads to the body."""
        leading = {self._effective(body)}
        for place in sorted(places, reverse=True):
            if place < body and not leading.isdisjoint(map(self._effective, self._meaning(place)[1])):
                leading.add(place)
        start = self._line(body) or 0
        lines = [line for place in leading & places if place < body and (line := self._line(place))] or [
            start
        ]
        return WhileTest(self._code.co_filename, min(lines), max(lines), range(start, start + 1))

    def restore_headers(self) -> list[WhileTest]:
        tests = []
        for place in self._backward:
            jump, before = self._list[place], self._target(place) - 1
            line = self._line(place)
            if jump.opname == "JUMP_BACKWARD" and self._list[before].opname == "NOP" and line:
                has_room = self.patched[jump.offset] == jump.opcode and self.patched[jump.offset + 1] < 255
                if self._line(before) == line and has_room:
                    self.patched[jump.offset + 1] += 1
                    tests.append(WhileTest(self._code.co_filename, line, line, None))
        return tests

    def _in_step(self, first: int, second: int) -> set[tuple[int, int]] | None:
        """The pairs of instructions that two runs meet until they join, if all do the same thing."""
        pending, pairs = [(first, second)], set()
        while pending:
            a, b = map(self._effective, pending.pop())
            if a == b or (a, b) in pairs:
                continue
            pairs.add((a, b))
            (action, onward), (other_action, other_onward) = self._meaning(a), self._meaning(b)
            if action != other_action or self._handler(a) != self._handler(b):
                return None
            pending += zip(onward, other_onward, strict=True)
        return pairs

    def _effective(self, place: int) -> int:
        for _ in self._list:  # which ends a cycle of jumps
            name = self._list[place].opname
            if name not in _IDLE and name not in _GOTOS:
                break
            place = self._target(place) if name in _GOTOS else place + 1
        return place

    def _meaning(self, place: int) -> tuple[object, tuple[int, ...]]:
        instruction = self._list[place]
        if branch := _BRANCH.fullmatch(instruction.opname):
            ways = (self._target(place), place + 1)
            return branch[1].endswith("NONE"), ways if branch[1] in ("TRUE", "NONE") else ways[::-1]
        if instruction.opcode in dis.hasjrel:
            return instruction.opname, (self._target(place), place + 1)
        return (instruction.opname, instruction.arg), () if instruction.opname in _ENDS else (place + 1,)

    def _write_jump(self, place: int, target: int) -> bool:
        """Overwrites as few instructions as hold a backward jump, unless something jumps between them."""
        start, caches = self._offsets[place], _jump_caches()
        prefixes = 0 if (start - self._offsets[target]) // 2 + 1 + caches < 256 else 1
        end = start + 2 * (prefixes + 1 + caches)
        distance, past = (end - self._offsets[target]) // 2, bisect_right(self._offsets, end - 1)
        if distance >> 16 or any(other.is_jump_target for other in self._list[place + 1 : past]):
            return False
        jump = [dis.opmap["EXTENDED_ARG"], distance >> 8] * prefixes
        jump += [dis.opmap["JUMP_BACKWARD"], distance & 255] + [dis.opmap["CACHE"], 0] * caches
        padding = [dis.opmap["NOP"], 0] * ((self._offsets[past] - end) // 2)
        self.patched[start : self._offsets[past]] = jump + padding
        return True

    def _start(self, place: int) -> int:
        while self._list[place - 1].opname == "EXTENDED_ARG":
            place -= 1
        return place

    def _target(self, place: int) -> int:
        return self._place[self._list[place].argval]

    def _line(self, place: int) -> int | None:
        positions = self._list[place].positions
        return positions.lineno if positions else None

    def _handler(self, place: int) -> int | None:
        offset = self._offsets[place]
        return next((entry.target for entry in self._handlers if entry.start <= offset < entry.end), None)


@lru_cache
def _jump_caches() -> int:
    """The inline cache entries that follow a backward jump in this version of CPython."""

    def sample(items: list[int]) -> None:
        for _ in items:
            pass

    offsets = [(i.opname, i.offset) for i in dis.get_instructions(sample)]
    place = next(place for place, (name, _) in enumerate(offsets) if name == "JUMP_BACKWARD")
    return (offsets[place + 1][1] - offsets[place][1]) // 2 - 1
