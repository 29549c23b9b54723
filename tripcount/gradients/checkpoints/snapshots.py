"""Snapshots of a loop's state: the values that it carries, memory of a fixed size, and the live arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum

from tripcount.gradients.checkpoints.state import Era, LoopState, obstacle
from tripcount.gradients.code import I8, NULL, POINTER, Code, constant
from tripcount.gradients.context import BINS, HEADER, REFERENCES, SIZE, Pool
from tripcount.gradients.program import Program
from tripcount.ir.model import Argument, Instruction, Value
from tripcount.symbolic.emit.machine import I64

_PINNED = 1 << 62  # references, which no number of repeated steps uses up
Region = tuple[Value, Value]  # an address and a number of bytes


class Move(Enum):
    MEASURE = "measure"
    STORE = "store"
    RESTORE = "restore"


class Snapshots:
    """Its methods write code. `arguments` stand for those of the function."""

    def __init__(self, program: Program, state: LoopState) -> None:
        self._program, self._state, self._layout = program, state, program.output.module.layout
        self._carried: dict[tuple[Value, bool], int] = {}
        self._size = 0
        for phi in state.plan.procedure.function.blocks[state.loop.header].phis:
            for is_shadow in (False, True) if phi in program.shadows.tracked[state.plan] else (False,):
                self._carried[phi, is_shadow] = self._size
                self._size += self._layout.store_size(phi.type) or 0
        for argument, writer in (state.in_snapshots | state.set_aside).items():
            if argument not in program.setting.contiguous:
                raise obstacle(
                    writer, f"{argument.name.removesuffix('.data')} is written, and is not contiguous"
                )

    # Places in the context

    def carried(self, code: Code, context: Value, phi: Value, is_shadow: bool) -> Value:
        record = self._program.context.reserve(code, context, "carried", self._size)
        return code.offset(record, self._carried[phi, is_shadow])

    def variable(self, code: Code, context: Value, alloca: Instruction) -> Region:
        """A stack variable is here, so that it outlives the forward pass."""
        assert alloca.element is not None
        size = (self._layout.alloc_size(alloca.element) or 0) * getattr(
            (*alloca.operands, None)[0], "value", 1
        )
        if alloca.alignment > 16:
            raise obstacle(alloca, "a local variable is aligned to more than 16 bytes")
        return self._program.context.reserve(code, context, alloca, size), constant(size)

    def _array(self, code: Code, arguments: Sequence[Value], array: Argument) -> Region:
        setting, size = self._program.setting, constant(self._program.setting.contiguous[array])
        for formal in self._state.plan.procedure.function.arguments:
            if formal.name in setting.shapes.get(array.name, ()):
                size = code.op("mul", size, arguments[formal.position])
        return arguments[array.position], size

    # Snapshots

    def move(
        self, code: Code, move: Move, context: Value, arguments: Sequence[Value], buffer: Value = NULL
    ) -> Value:
        """Return the bytes of a snapshot, and store or restore it."""

        def write(code: Code, context: Value, buffer: Value, *arguments: Value) -> Value:
            return self._move(code, move, context, arguments, buffer)

        parameters = {"context": POINTER, "buffer": POINTER} | {
            f"a{n}": each.type for n, each in enumerate(arguments)
        }
        return code.call(
            code.output.helper(move.value, I64, parameters, write, is_inlined=False),
            context,
            buffer,
            *arguments,
        )

    def _move(
        self, code: Code, move: Move, context: Value, arguments: Sequence[Value], buffer: Value
    ) -> Value:
        used = code.variable(I64, "used")

        def transfer(address: Value, size: Value) -> None:
            place = code.offset(buffer, code.get(used))
            if move is not Move.MEASURE:
                code.move(*((place, address) if move is Move.STORE else (address, place)), size)
            code.increase(used, size)

        def transfer_block(block: Value) -> None:
            for member in (REFERENCES, SIZE):
                transfer(code.offset(block, member), constant(8))
            transfer(code.offset(block, HEADER), code.load(I64, code.offset(block, SIZE)))

        transfer(self._program.context.reserve(code, context, "carried", self._size), constant(self._size))
        for each in self._state.variables:
            transfer(*self.variable(code, context, each))
        for array in self._state.in_snapshots:
            transfer(*self._array(code, arguments, array))
        # Each live block follows its address, and a null pointer ends them.
        current = code.variable(POINTER, "block")
        with self._blocks(code, context, Era.CHANGING) as block:
            references = code.offset(block, REFERENCES)
            if move is Move.RESTORE:
                code.store(constant(1), references)
            else:
                with code.when(code.compare("ne", code.load(I64, references), 1)):
                    code.set(current, block)
                    transfer(current.address, constant(8))
                    transfer_block(block)
        code.set(current, NULL)
        transfer(current.address, constant(8))
        with code.while_(lambda: code.compare("ne", code.get(current), NULL)):
            transfer_block(code.get(current))
            transfer(current.address, constant(8))
        return code.get(used)

    @contextmanager
    def _blocks(self, code: Code, context: Value, era: Era) -> Iterator[Value]:
        pools = (Pool.ARRAYS, Pool.SHADOWED_ARRAYS)
        first, second = (self._program.context.bins(code, context, pool, era) for pool in pools)
        block = code.variable(POINTER, "block")
        with code.each(constant(2 * BINS)) as n:
            bins = code.select(code.compare("ult", n, BINS), first, second)
            code.set(block, code.load(POINTER, code.offset(bins, code.op("urem", n, BINS), POINTER)))
            with code.while_(lambda: code.compare("ne", code.get(block), NULL)):
                yield code.get(block)
                code.set(block, code.load(POINTER, code.get(block)))

    def pin(self, code: Code, context: Value) -> None:
        """Keep the steady arrays alive, however often a step that lets go of one is run."""
        with self._blocks(code, context, Era.STEADY) as block:
            code.store(constant(_PINNED), code.offset(block, REFERENCES))

    # The arrays that are set aside

    def set_aside(
        self, code: Code, arguments: Sequence[Value], buffer: Value | None = None, swaps: bool = False
    ) -> Value:
        """Return their bytes. Copy them to a `buffer`, or if it `swaps`, exchange them with that."""
        used = constant(0)
        for address, size in (self._array(code, arguments, each) for each in self._state.set_aside):
            if buffer is not None and not swaps:
                code.move(code.offset(buffer, used), address, size)
            elif buffer is not None:
                with code.each(size) as n:
                    places = code.offset(address, n), code.offset(code.offset(buffer, used), n)
                    for byte, place in zip(
                        [code.load(I8, each) for each in places], places[::-1], strict=True
                    ):
                        code.store(byte, place)
            used = code.op("add", used, size)
        return used
