"""The binomial schedule of `cache.revolve`, as code that the reverse pass calls before each step."""

from __future__ import annotations

from collections.abc import Sequence

from tripcount.gradients import passes
from tripcount.gradients.checkpoints.snapshots import Move, Snapshots
from tripcount.gradients.checkpoints.state import LoopState, obstacle
from tripcount.gradients.checkpoints.sweeps import FirstSweep, Inputs, Replay
from tripcount.gradients.code import NULL, POINTER, Code, Variable, constant
from tripcount.gradients.context import Failure
from tripcount.gradients.entries import Entries
from tripcount.gradients.program import Program
from tripcount.ir.model import VOID, Function, Value
from tripcount.symbolic.emit.machine import I64

_STEP = 8  # a snapshot follows the number of the step that it comes before


class Schedule:
    """It writes the sweeps of a loop. `given` stands for `passes.parameters`.

    The context has the bytes that there is `room` for, and the `least` that would do. The `first` snapshot
    follows the arrays that are set aside. There are places for `spare` more in `rest`, each as large as the
    `largest`, and `depth` of them are in use.
    """

    def __init__(
        self, program: Program, entries: Entries, state: LoopState, passes_of: passes.PassesOf
    ) -> None:
        self._program, self.loop, self._state = program, state.loop, state
        self._snapshots = snapshots = Snapshots(program, state)
        for each in program.objects.controls[state.plan].instructions:
            if (
                each.callee is not None
                and program.calls.allocates(each)
                and not program.is_pooled(state.plan, each)
            ):
                raise obstacle(each, "what it allocates may outlive the call")
            if each in program.shadows.mirrored[state.plan]:
                raise obstacle(each, "it stores a pointer to active memory")
        inputs: Inputs = {}
        self._advance, self._record = (
            Replay(program, entries, passes_of, snapshots, inputs, each).write() for each in (False, True)
        )
        self.forward = FirstSweep(program, entries, passes_of, snapshots, inputs, self._note).write()

    def _member(self, code: Code, context: Value, name: str) -> Variable:
        type = POINTER if name in ("aside", "first", "rest") else I64
        return Variable(self._program.context.reserve(code, context, name, 8), type)

    def _arguments(self, given: Sequence[Value]) -> Sequence[Value]:
        return passes.bound(self._state.plan.procedure.function, given)[0]

    # The first sweep

    def allow(self, code: Code, context: Value, arguments: Sequence[Value], room: Value) -> Value:
        """Start with `room` bytes for snapshots. Return whether that may do, before anything has run."""
        code.set(self._member(code, context, "room"), room)
        return self._fits(
            code, context, arguments, self._snapshots.move(code, Move.MEASURE, context, arguments)
        )

    def shortfall(self, code: Code, context: Value) -> Value:
        """Return the bytes that were lacking, after a `Failure.BUDGET`."""
        return code.op(
            "sub",
            code.get(self._member(code, context, "least")),
            code.get(self._member(code, context, "room")),
        )

    def _fits(self, code: Code, context: Value, arguments: Sequence[Value], size: Value) -> Value:
        least = code.op("add", self._snapshots.set_aside(code, arguments), size)
        code.set(self._member(code, context, "least"), least)
        fits = code.compare("sle", least, code.get(self._member(code, context, "room")))
        self._program.context.fail_if(code, context, code.negation(fits), Failure.BUDGET)
        return fits

    def _note(self, code: Code, context: Value, arguments: Sequence[Value], is_first: Value) -> None:
        snapshots, shared, largest = (
            self._snapshots,
            self._program.context,
            self._member(code, context, "largest"),
        )
        size = snapshots.move(code, Move.MEASURE, context, arguments)
        code.set(largest, code.external("llvm.smax.i64", I64, code.get(largest), code.op("add", size, _STEP)))
        with code.when(is_first), code.when(self._fits(code, context, arguments, size)):
            aside = shared.keep(code, context, code.get(self._member(code, context, "least")))
            shared.fail_if(code, context, code.compare("eq", aside, NULL), Failure.MEMORY)
            with code.when(code.compare("ne", aside, NULL)):
                first = code.offset(aside, snapshots.set_aside(code, arguments, aside))
                snapshots.move(code, Move.STORE, context, arguments, first)
                snapshots.pin(code, context)
                code.set(self._member(code, context, "aside"), aside)
                code.set(self._member(code, context, "first"), first)

    # The reverse pass

    def begin(self, code: Code, context: Value, given: Sequence[Value], trips: Value) -> None:
        shared, largest = self._program.context, code.get(self._member(code, context, "largest"))
        left = code.op("sub", constant(0), self.shortfall(code, context))
        spare = code.external("llvm.umin.i64", I64, code.op("udiv", left, largest), trips)
        rest = shared.keep(code, context, code.op("mul", spare, largest), is_zeroed=False)
        shared.stop_if(code, context, code.compare("eq", rest, NULL), Failure.MEMORY)
        code.set(self._member(code, context, "spare"), spare)
        code.set(self._member(code, context, "rest"), rest)
        self._swap(code, context, given)

    def end(self, code: Code, context: Value, block: Value, given: Sequence[Value]) -> None:
        """Leave the arguments as the function left them. One more sweep takes no memory, as a copy would."""
        if self._state.writes_arguments:
            first = code.get(self._member(code, context, "first"))
            self._snapshots.move(code, Move.RESTORE, context, self._arguments(given), first)
            self._run(code, self._advance, (context, block), given, constant(0), constant(-1))
        self._swap(code, context, given)

    def _swap(self, code: Code, context: Value, given: Sequence[Value]) -> None:
        aside = code.get(self._member(code, context, "aside"))
        self._snapshots.set_aside(code, self._arguments(given), aside, swaps=True)

    def _run(
        self,
        code: Code,
        sweep: Function,
        memory: Sequence[Value],
        given: Sequence[Value],
        start: Value,
        stop: Value,
    ) -> None:
        code.set(self._member(code, memory[0], "from"), start)
        code.set(self._member(code, memory[0], "to"), stop)
        code.call(sweep, *memory, constant((1 << 63) - 1), NULL, *given)

    def prepare(self, code: Code, context: Value, block: Value, given: Sequence[Value], step: Value) -> None:
        """Fill the tape for a step. The later steps have all been reversed."""
        parameters = {"context": POINTER, "tape": POINTER, "step": I64} | {
            f"a{n}": each.type for n, each in enumerate(given)
        }
        code.call(
            code.output.helper("prepare", VOID, parameters, self._prepare, is_inlined=False),
            context,
            block,
            step,
            *given,
        )

    def _prepare(self, code: Code, context: Value, block: Value, step: Value, *given: Value) -> None:
        snapshots, arguments, depth = (
            self._snapshots,
            self._arguments(given),
            self._member(code, context, "depth"),
        )
        first, rest, largest, spare = (
            code.get(self._member(code, context, name)) for name in ("first", "rest", "largest", "spare")
        )

        def top() -> Value:
            return code.offset(rest, code.op("mul", code.op("sub", code.get(depth), 1), largest))

        def latest() -> Value:
            return code.provided(
                code.compare("sgt", code.get(depth), 0), lambda: code.load(I64, top(), alignment=1)
            )

        current = code.variable(I64, "current")
        code.set(current, latest())
        newest = code.select(code.compare("sgt", code.get(depth), 0), code.offset(top(), _STEP), first)
        snapshots.move(code, Move.RESTORE, context, arguments, newest)
        with code.while_(lambda: code.compare("slt", code.get(current), step)):
            with code.when(code.compare("ne", latest(), now := code.get(current))):
                code.increase(depth, 1)
                code.store(now, top(), alignment=1)
                snapshots.move(code, Move.STORE, context, arguments, code.offset(top(), _STEP))
            usable = code.op("sub", code.op("add", spare, 1), code.get(depth))
            length = _split(code, code.op("sub", code.op("add", step, 1), now), usable)
            self._run(code, self._advance, (context, block), given, now, code.increase(current, length))
        self._run(code, self._record, (context, block), given, step, code.op("add", step, 1))
        with code.when(
            code.all_of((code.compare("sgt", code.get(depth), 0), code.compare("eq", latest(), step)))
        ):
            code.increase(depth, -1)


def _split(code: Code, steps: Value, snapshots: Value) -> Value:
    """Return the steps to the next snapshot, of two or more. `reach` is C(snapshots + repeats, snapshots)."""
    repeats, reach, less = (code.variable(I64, name) for name in ("repeats", "reach", "less"))
    code.set(repeats, 0)
    code.set(reach, 1)
    with code.while_(lambda: code.compare("slt", code.get(reach), steps)):
        code.set(less, code.get(reach))
        more = code.increase(repeats, 1)
        code.set(
            reach, code.op("udiv", code.op("mul", code.get(less), code.op("add", snapshots, more)), more)
        )
    divisor = code.op("sub", code.op("add", snapshots, code.get(repeats)), 1)
    with_fewer = code.op("udiv", code.op("mul", code.get(less), snapshots), divisor)
    return code.external("llvm.smin.i64", I64, code.get(less), code.op("sub", steps, with_fewer))
