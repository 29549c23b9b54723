"""The memory that both passes share apart from the planned block, and the helpers that manage it.

A *context* is a zeroed record of a fixed size. It has the shadows of stack variables, the state of entries
that grow, and a pool for the shadows of heap objects.

A block of the pool is reused as soon as its object is freed. That is safe because shadows are only touched
in reverse, where the stores that filled the later object have cleared its shadow before the reverse pass
gets to the earlier one. So shadows take as much memory as was live at once, not as much as was allocated.
"""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, IntEnum

from tripcount.gradients.code import NULL, POINTER, Code, constant, zero
from tripcount.ir.model import VOID, Value
from tripcount.symbolic.emit.machine import FALSE, I64

ALIGNMENT = 16  # of the context, and what malloc gives
BINS = 64  # one for each bit length of a size

# The header of a block. From REFERENCES on it is a MemInfo of Numba's, so that NRT_incref and NRT_decref work
# on it. The pool holds one reference itself: a block with no other is free, and Numba never destroys one.
NEXT, CAPACITY, REFERENCES, DATA, SIZE, HEADER = 0, 8, 16, 40, 48, 64

# The state of a list of records that grows.
RECORDS, LENGTH, ROOM, CURSOR = 0, 8, 16, 24
_FIRST_ROOM = 16


class Failure(IntEnum):
    """This is why a call has no gradient."""

    MEMORY = 1
    CONDITION = 2  # the plan's is false
    OVERFLOW = 3  # a formula of the plan's needs more than 64 bits
    BUDGET = 4  # not even one snapshot fits
    INCREMENT = 5  # a routine of the BLAS overwrote one item several times
    PIECE = 6  # a float that has an adjoint was moved in pieces, or as bytes that are not aligned
    UNTYPED = 7  # two adjoints had to be added in bytes that are never accessed as floats


# The messages that are the same for every front end.
CAUSES = {
    Failure.OVERFLOW: "a formula of the plan needs more than 64 bits for these arguments",
    Failure.INCREMENT: "a routine of the BLAS overwrites a vector whose increment is 0",
    Failure.PIECE: "an active float is copied in pieces, or as bytes at an address that is not aligned",
    Failure.UNTYPED: "two adjoints meet in bytes that are only copied, so nothing shows their type of float",
}


class Pool(Enum):
    """This says what the blocks of a pool hold."""

    SHADOWS = "shadows"
    SCRATCH = "scratch"  # of the reverse pass
    ARRAYS = "arrays"
    SHADOWED_ARRAYS = "shadowed_arrays"  # the shadow starts `CAPACITY` bytes after the data


class Context:
    """This lays out the record while the passes are written. Its methods take the record's address."""

    def __init__(self) -> None:
        self.size = 0
        self._offsets: dict[Hashable, int] = {}
        self._lists: list[Hashable] = []
        self._pools: dict[Hashable, None] = {}
        self._wiped: dict[Hashable, int] = {}  # the members that a reverse pass starts by clearing

    def reserve(self, code: Code, context: Value, key: Hashable, size: int, is_wiped: bool = False) -> Value:
        """Return the address of the member `key`."""
        if is_wiped:
            self._wiped[key] = size
        if key not in self._offsets:
            self._offsets[key] = self.size
            self.size += -(-size // ALIGNMENT) * ALIGNMENT
        return code.offset(context, self._offsets[key])

    def has(self, key: Hashable) -> bool:
        return key in self._offsets

    def fail_if(self, code: Code, context: Value, test: Value, failure: Failure) -> None:
        """Note that no reverse pass may follow. The forward pass goes on, and does what the function does."""
        with code.when(test):
            code.store(constant(failure), self.reserve(code, context, Failure, 8))

    def stop_if(self, code: Code, context: Value, test: Value, failure: Failure) -> None:
        """End a reverse pass."""
        if test is not FALSE:
            self.fail_if(code, context, test, failure)
            code.leave_if(test, zero(code.result))

    def failure(self, code: Code, context: Value) -> Value:
        """Return the `Failure` of a forward pass, or 0."""
        return code.load(I64, self.reserve(code, context, Failure, 8)) if self.has(Failure) else constant(0)

    # Lists

    def list(self, code: Code, context: Value, key: Hashable) -> Value:
        if key not in self._lists:
            self._lists.append(key)
        return self.reserve(code, context, key, CURSOR + 8)

    def grow(self, code: Code, context: Value, key: Hashable, record: int) -> None:
        """Double a full list whose records have `record` bytes."""
        parameters = {"list": POINTER, "record": I64, "failure": POINTER}
        grow = code.output.helper("grow", VOID, parameters, _grow)
        failure = self.reserve(code, context, Failure, 8)
        code.call(grow, self.list(code, context, key), constant(record), failure)

    def rewind(self, code: Code, context: Value) -> None:
        """Prepare the lists and the wiped shadows for a reverse pass."""
        for key, size in self._wiped.items():
            code.clear(self.reserve(code, context, key, size), constant(size))
        if self.has("wiped"):
            wipe = code.output.helper("wipe", VOID, {"head": POINTER}, _wipe)
            code.call(wipe, self.reserve(code, context, "wiped", 8))
        for key in self._lists:
            state = self.list(code, context, key)
            code.store(code.load(I64, code.offset(state, LENGTH)), code.offset(state, CURSOR))

    # The heap

    def bins(self, code: Code, context: Value, pool: Pool, era: Hashable) -> Value:
        self._pools[pool, era] = None
        return self.reserve(code, context, (pool, era), 8 * BINS)

    def take(self, code: Code, context: Value, pool: Pool, size: Value, era: Hashable = None) -> Value:
        """Return the header of a free block, or null if there is no memory."""
        take = code.output.helper(
            "take", POINTER, {"bins": POINTER, "size": I64, "copies": I64, "shadows": I64}, _take
        )
        copies = constant(2 if pool is Pool.SHADOWED_ARRAYS else 1)
        return code.call(
            take,
            self.bins(code, context, pool, era),
            size,
            copies,
            constant(pool in (Pool.SHADOWS, Pool.SHADOWED_ARRAYS)),
        )

    def keep(
        self, code: Code, context: Value, size: Value, is_zeroed: bool = True, is_wiped: bool = False
    ) -> Value:
        """Return memory that is never reused, or null if there is none."""
        keep = code.output.helper("keep", POINTER, {"head": POINTER, "size": I64}, _keep)
        memory = code.call(keep, self.reserve(code, context, "wiped" if is_wiped else "kept", 8), size)
        if is_zeroed:
            with code.when(code.compare("ne", memory, NULL)):
                code.clear(memory, size)
        return memory

    def release(self, code: Code, context: Value) -> None:
        """Free all that the passes allocated."""
        for key in self._lists:
            code.external("free", VOID, code.load(POINTER, self.list(code, context, key)))
        for key, count in (("kept", 1), ("wiped", 1), *((pool, BINS) for pool in self._pools)):
            if self.has(key):
                release = code.output.helper("release", VOID, {"heads": POINTER, "count": I64}, _release)
                code.call(release, self.reserve(code, context, key, 0), constant(count))


def _grow(code: Code, state: Value, record: Value, failure: Value) -> None:
    room = code.load(I64, code.offset(state, ROOM))
    doubled = code.select(code.compare("eq", room, 0), constant(_FIRST_ROOM), code.op("shl", room, 1))
    records = code.external("realloc", POINTER, code.load(POINTER, state), code.op("mul", doubled, record))
    with code.when(code.compare("ne", records, NULL)):
        code.store(records, state)
        code.store(doubled, code.offset(state, ROOM))
        code.leave()
        code.start(code.new_label("left"))
    with code.when(code.compare("eq", room, 0)):
        code.external("abort", VOID)
    # The old records are overwritten from now on, and the flag keeps the reverse pass from running.
    code.store(constant(0), code.offset(state, LENGTH))
    code.store(constant(Failure.MEMORY), failure)


def _take(code: Code, bins: Value, size: Value, copies: Value, shadows: Value) -> Value:
    """Take the oldest free block that fits, so that a run which is repeated gets the same blocks."""
    code.leave_if(code.compare("ugt", size, 1 << 60), NULL)
    last = code.op("or", code.op("sub", code.external("llvm.umax.i64", I64, size, constant(1)), 1), 63)
    bits = code.op("sub", constant(64), code.external("llvm.ctlz.i64", I64, last, FALSE))
    link, capacity = code.variable(POINTER, "link"), code.variable(I64, "capacity")
    code.set(link, code.offset(bins, bits, POINTER))
    code.set(capacity, code.op("add", last, 1))

    def hand_out(block: Value) -> Value:
        code.store(constant(2), code.offset(block, REFERENCES))
        code.store(size, code.offset(block, SIZE))
        return block

    with code.while_(lambda: code.compare("ne", code.load(POINTER, code.get(link)), NULL)):
        block = code.load(POINTER, code.get(link))
        with code.when(code.compare("eq", code.load(I64, code.offset(block, REFERENCES)), 1)):
            with code.when(code.compare("ule", size, code.load(I64, code.offset(block, CAPACITY)))):
                code.leave(hand_out(block))
                code.start(code.new_label("left"))
            # Sizes are creeping up, and each would otherwise get a block of its own.
            code.set(capacity, code.op("shl", constant(1), bits))
        code.set(link, block)
    total = code.op("add", code.op("mul", code.get(capacity), copies), HEADER)
    block = code.external("malloc", POINTER, total)
    code.leave_if(code.compare("eq", block, NULL), NULL)
    code.clear(block, constant(HEADER))
    shadow = code.op("mul", code.get(capacity), shadows)
    code.clear(code.offset(block, code.op("sub", total, shadow)), shadow)
    code.store(block, code.get(link))
    code.store(code.get(capacity), code.offset(block, CAPACITY))
    code.store(code.offset(block, HEADER), code.offset(block, DATA))
    return hand_out(block)


def _keep(code: Code, head: Value, size: Value) -> Value:
    code.leave_if(code.compare("ugt", size, 1 << 60), NULL)
    block = code.external("malloc", POINTER, code.op("add", size, ALIGNMENT))
    code.leave_if(code.compare("eq", block, NULL), NULL)
    code.store(code.load(POINTER, head), block)
    code.store(size, code.offset(block, CAPACITY))
    code.store(block, head)
    return code.offset(block, ALIGNMENT)


def _wipe(code: Code, head: Value) -> None:
    block = code.variable(POINTER, "block")
    code.set(block, code.load(POINTER, head))
    with code.while_(lambda: code.compare("ne", code.get(block), NULL)):
        size = code.load(I64, code.offset(code.get(block), CAPACITY))
        code.clear(code.offset(code.get(block), ALIGNMENT), size)
        code.set(block, code.load(POINTER, code.get(block)))


def _release(code: Code, heads: Value, count: Value) -> None:
    with code.each(count) as index:
        head = code.offset(heads, index, POINTER)
        with code.while_(lambda: code.compare("ne", code.load(POINTER, head), NULL)):
            block = code.load(POINTER, head)
            code.store(code.load(POINTER, block), head)
            code.external("free", VOID, block)
