"""Buffers that must be apart, where no test on entry shows that they are.

The forward pass notes the lowest and the highest byte that it touches in each, and they are compared when it
ends. Only arguments and globals are watched: the rows of a table are many objects, with others in between.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from tripcount.cache.floats import closure
from tripcount.cache.interface import is_named
from tripcount.cache.plan import Plan
from tripcount.cache.regions import describe
from tripcount.cache.rules import transfer_of
from tripcount.gradients.algebra.parameters import Parameters
from tripcount.gradients.code import NULL, Code, constant
from tripcount.gradients.context import Context
from tripcount.gradients.entries import Entries
from tripcount.gradients.objects import Objects, caller_may_join
from tripcount.gradients.shadows import Shadows
from tripcount.gradients.terms import Terms
from tripcount.ir.model import Global, Instruction, Value
from tripcount.memory.addresses import accessed_type, is_opcode
from tripcount.symbolic.emit.machine import I64

Pair = tuple[Value, Value]


def untested(plan: Plan, shadows: Shadows) -> list[Pair]:
    """Return the pairs to watch.

    No plan minds whether an inactive output overlaps an input, but a derivative that goes into it is lost.
    """
    given = [each for each in (*shadows.given, *shadows.workspaces) if isinstance(each, Value)]
    fed = [each for each in shadows.fed if isinstance(each, Value) and each not in shadows.given]
    planned = () if Entries(plan, False).tests_overlap else plan.apart
    named = (pair for pair in product(given, fed) if all(map(is_named, pair)))
    return [*planned, *(pair for pair in named if caller_may_join(*pair))]


class Overlaps:
    """For each buffer the context has the complement of its first address, and the address past its last.

    Both only grow, from the zeros that a context starts with.
    """

    def __init__(self, pairs: Sequence[Pair], objects: Objects, context: Context) -> None:
        self._pairs = list({frozenset(pair): pair for pair in pairs}.values())
        self.objects, self._context = objects, context
        self.buffers = {each for pair in pairs for each in pair}

    def buffer_of(self, plan: Plan, pointer: Value) -> Value | None:
        """Return the buffer that a pointer is in, if that is certain and the buffer is watched."""
        found = list(self.objects.of(plan, pointer)) if pointer.type.is_scalar else []
        is_watched = len(found) == 1 and found[0] in self.buffers and not pointer.type.address_space
        return found[0] if is_watched and isinstance(found[0], Value) else None

    def ends(self, code: Code, context: Value, buffer: Value) -> list[Value]:
        start = self._context.reserve(code, context, (Overlaps, buffer), 16)
        return [start, code.offset(start, 8)]

    def tests(self, code: Code, context: Value) -> Iterator[tuple[Pair, Value]]:
        """Yield each pair with whether a forward pass has found it to overlap."""

        def starts_before_end(a: Value, b: Value) -> Value:
            first, past = (code.load(I64, self.ends(code, context, each)[n]) for n, each in enumerate((a, b)))
            return code.compare("ult", code.op("xor", first, -1), past)

        for a, b in self._pairs:
            if self._context.has((Overlaps, a)) and self._context.has((Overlaps, b)):
                yield (a, b), code.all_of((starts_before_end(a, b), starts_before_end(b, a)))


class _Access(NamedTuple):
    position: int  # of the pointer among the operands
    buffer: Value
    root: Value | None = None  # the origin that the pointer has if it is in that buffer, unless it always is


def _chosen_from(pointer: Value) -> Sequence[Value]:
    if not isinstance(pointer, Instruction):
        return ()
    operands = pointer.operands
    return {"phi": operands, "select": operands[1:], "getelementptr": operands[:1]}.get(pointer.opcode, ())


class Watch:
    """This is the part of one forward function. It keeps the ends in variables until the function returns.

    A pointer that is chosen from several buffers has an *origin*: the argument or global that it comes from.
    """

    def __init__(
        self,
        code: Code,
        overlaps: Overlaps,
        plan: Plan,
        terms: Terms,
        context: Value,
        arguments: Sequence[Value],
    ) -> None:
        self._code, self._overlaps, self._plan, self._terms = code, overlaps, plan, terms
        self._context, self._calls = context, overlaps.objects.calls
        self.origins: dict[Value, Value] = dict(
            zip(plan.procedure.function.arguments, arguments, strict=True)
        )
        self.choices: set[Value] = set()  # the phis and selects whose origins are needed
        users = overlaps.objects.controls[plan].instructions if overlaps.buffers else ()
        self._watched = {user: list(self._accesses(user)) for user in users}
        buffers = dict.fromkeys(each.buffer for found in self._watched.values() for each in found)
        self._ends = {each: [code.variable(I64, "end") for _ in range(2)] for each in buffers}

    def origin(self, pointer: Value) -> Value:
        while isinstance(pointer, Instruction) and pointer.opcode == "getelementptr":
            pointer = pointer.operands[0]
        return pointer if isinstance(pointer, Global) else self.origins.get(pointer, NULL)

    def see(self, user: Instruction, operands: Sequence[Value]) -> None:
        code = self._code
        if user in self.choices:
            self.origins[user] = code.select(operands[0], *map(self.origin, user.operands[1:]))
        for position, buffer, root in self._watched.get(user, ()):
            first = code.cast("ptrtoint", operands[position], I64)
            skips = [code.compare("eq", size := self._bytes(user, operands, position), 0)]
            if root is not None:
                skips.append(code.compare("ne", self.origin(user.operands[position]), self.origin(root)))
            found = code.op("xor", first, -1), code.op("add", first, size)
            for end, now in zip(self._ends[buffer], found, strict=True):
                code.set(end, self._greater(code.get(end), code.select(code.any_of(skips), constant(0), now)))

    def leave(self) -> None:
        code = self._code
        for buffer, ends in self._ends.items():
            for end, place in zip(ends, self._overlaps.ends(code, self._context, buffer), strict=True):
                code.store(self._greater(code.get(end), code.load(I64, place)), place)

    def _greater(self, a: Value, b: Value) -> Value:
        return self._code.external("llvm.umax.i64", I64, a, b)

    def _accesses(self, user: Instruction) -> Iterator[_Access]:
        buffer_of = partial(self._overlaps.buffer_of, self._plan)
        for position in self._touched(user):
            if (buffer := buffer_of(user.operands[position])) is not None:
                yield _Access(position, buffer)
                continue
            sources = closure([user.operands[position]], _chosen_from)
            for root in sorted(filter(is_named, sources), key=describe):
                if (buffer := buffer_of(root)) is not None:
                    self.choices.update(each for each in sources if is_opcode(each, "phi", "select"))
                    yield _Access(position, buffer, root)

    def _touched(self, user: Instruction) -> list[int]:
        """Return the positions of the operands from which an instruction accesses a known length."""
        if user.opcode in ("load", "store"):
            return [] if accessed_type(user).scalable else [len(user.operands) - 1]
        if user.callee is None or user in self._plan.calls:
            return []
        if (binding := self._calls.binding(user)) is not None:
            return [binding.positions[name] for name in binding.routine.arrays]
        effects = self._calls.known(user)
        is_plain = effects and effects.length is not None and not effects.allocates and transfer_of(user)
        return [*effects.reads, *effects.writes] if effects and is_plain else []

    def _bytes(self, user: Instruction, operands: Sequence[Value], position: int) -> Value:
        code = self._code
        if user.callee is None:
            return constant(code.layout.store_size(accessed_type(user)) or 0)
        if (binding := self._calls.binding(user)) is not None:
            name = next(name for name, n in binding.positions.items() if n == position)
            return Parameters.of_call(code, self._terms, binding, operands).span(name)
        effects = self._calls.known(user)
        assert effects is not None and effects.length is not None
        return code.resize(operands[effects.length])
