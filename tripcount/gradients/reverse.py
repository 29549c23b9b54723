"""The reverse pass: the steps of each loop, last first, each under the condition that it ran.

A loop is cut after the last step that can leave it. The first part ran in every iteration, and the second in
all but the last:

    k = trips;  for (;;) { reverse first part(k);  if (k == 0) break;  k--;  reverse second part(k); }

Where there are several exits, `stop` has the position of the block that left, until that iteration is over.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from tripcount.cache.control import Scope, Step, first_block
from tripcount.cache.needs import Direction, Trips
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.gradients import passes
from tripcount.gradients.adjoints import Adjoints
from tripcount.gradients.checkpoints.schedule import Schedule
from tripcount.gradients.code import POINTER, Code, Variable, constant
from tripcount.gradients.context import CURSOR, RECORDS
from tripcount.gradients.entries import Entries
from tripcount.gradients.program import Program
from tripcount.gradients.recall import Recall
from tripcount.gradients.rules import Rules
from tripcount.ir.model import Function, Undefined, Value
from tripcount.symbolic.emit.machine import I64, TRUE

_Ways = tuple[
    tuple[Step, tuple[Edge, ...]], ...
]  # something runs if any of these steps takes one of its edges


@dataclass(frozen=True, slots=True)
class _Item:
    """This is a step with reverse work, or an edge of a step into an active phi."""

    step: Step
    edge: Edge | None
    position: int  # it does not run in an iteration that leaves from an earlier block
    ways: _Ways


class Reverse:
    def __init__(
        self, program: Program, entries: Entries, passes_of: passes.PassesOf, schedule: Schedule | None
    ) -> None:
        self._program, self._entries, self._schedule = program, entries, schedule
        self._plan = plan = entries.plan
        self._function = function = plan.procedure.function
        self._control, self._flow = program.objects.controls[plan], plan.procedure.flow
        own = [("context", POINTER), ("tape", POINTER), ("seed", passes.seed_type(function))]
        name = program.output.fresh(f"{function.name}.reverse")
        self._code = code = Code(
            program.output, name, passes.adjoints_type(plan), [*own, *passes.parameters(function)]
        )
        self._context, self._block, seed = code.arguments[:3]
        self._recall = Recall(code, program, entries, code.arguments[3:], (self._context, self._block))
        self._adjoints = Adjoints(code, program, plan, partial(program.context.stop_if, code, self._context))
        self._rules = Rules(
            code, program, entries, self._recall, self._adjoints, passes_of, self._context, seed
        )
        self._counts = {loop: code.variable(I64, "count") for loop in entries.counted}
        self._stops: dict[Scope, Variable] = {}
        self._working = {each.block for each in plan.work}
        self._steps: defaultdict[Scope, list[Step]] = defaultdict(list)
        for label in self._control.blocks:
            if (loop := self._flow.loop_at.get(label)) is not None:
                self._steps[loop.parent].append(loop)
            self._steps[self._control.scope(label)].append(label)

    @property
    def declaration(self) -> Function:
        return self._code.declaration

    def write(self) -> Function:
        code = self._code
        self._count(None)
        self._recall.enter(None, None, None, self._pop(None))
        self._reverse(self._items(None), None)
        result = code.insert(Undefined(code.result, poison=True), TRUE, 0)
        for n, argument in enumerate(passes.with_adjoints(self._plan), 1):
            result = code.insert(result, self._adjoints.take(argument), n)
        code.leave(result)
        self._recall.terms.finish()
        return code.define(linkage="internal", attributes=passes.target_attributes(self._function))

    # One iteration

    def _items(self, scope: Scope) -> list[_Item]:
        control, items = self._control, []
        for step in self._steps[scope]:
            blocks = {step} if isinstance(step, str) else step.blocks
            position, ways = self._flow.position[first_block(step)], self._ways(step)
            if not self._working.isdisjoint(blocks):
                items.append(_Item(step, None, position, ways))
            for edge in (edges := control.out_edges(step)):
                if self._adjoints.crosses(edge):
                    own = ways if len(edges) == 1 else ((step, (edge,)),)
                    items.append(_Item(step, edge, position + len(blocks), own))
        return items

    def _ways(self, step: Step) -> _Ways:
        return tuple((fork, tuple(edges)) for fork, edges in self._control.controllers.get(step, {}).items())

    def _reverse(self, items: Sequence[_Item], scope: Scope, exits: Sequence[int] = ()) -> None:
        """`exits` has the positions from which this iteration may have left its loop."""
        code, recall = self._code, self._recall

        def guard(item: _Item) -> tuple[int | None, _Ways]:
            return max((each for each in exits if each < item.position), default=None), item.ways

        for (passed, ways), group in groupby(reversed(items), guard):
            if passed is None and not ways:
                self._run(list(group), scope)
                continue
            went_on = TRUE if passed is None else code.compare("sgt", code.get(self._stops[scope]), passed)
            with code.when(self._provided(went_on, partial(self._any_way, ways, scope))), recall.region():
                self._run(list(group), scope)

    def _run(self, items: Sequence[_Item], scope: Scope) -> None:
        for item in items:
            if item.edge is not None:
                self._adjoints.cross(item.edge)
            elif isinstance(item.step, str):
                for instruction in reversed(self._function.blocks[item.step].instructions):
                    if instruction in self._plan.work:
                        self._rules.reverse(instruction, scope)
            else:
                self._loop(item.step)

    def _provided(self, test: Value, compute: partial[Value]) -> Value:
        if test is TRUE:
            return compute()
        with self._recall.region():
            return self._code.provided(test, compute)

    def _any_way(self, ways: _Ways, scope: Scope) -> Value:
        if not ways:
            return TRUE
        pending = list(ways)
        for fork, _ in pending:
            pending += [each for each in self._ways(fork) if each not in pending]
        # Earlier forks come first, so that each finds its own controllers known.
        for way in sorted(pending, key=lambda way: self._flow.position[first_block(way[0])]):
            self._took(*way, scope)
        return self._code.any_of(self._took(*way, scope) for way in ways)

    def _took(self, fork: Step, edges: tuple[Edge, ...], scope: Scope) -> Value:
        code, every = self._code, self._control.out_edges(fork)

        def matches() -> Value:
            taken = self._recall.datum(Direction(fork), scope)
            return code.any_of(code.compare("eq", taken, every.index(edge)) for edge in edges)

        def compute() -> Value:
            ways = self._ways(fork)
            ran = code.any_of(self._took(*way, scope) for way in ways) if ways else TRUE
            return self._provided(ran, partial(matches))

        return self._recall.once((fork, edges), compute)

    # Loops

    def _loop(self, loop: NaturalLoop) -> None:
        code, recall, items = self._code, self._recall, self._items(loop)
        exits = self._exits(loop)
        index = code.variable(I64, "index")
        code.set(index, recall.datum(Trips(loop), loop.parent))
        self._stops[loop] = stop = code.variable(I64, "stop")
        code.set(stop, self._stop(loop, exits))
        record = code.variable(POINTER, "record")

        schedule = self._schedule if self._schedule and self._schedule.loop is loop else None
        if schedule:
            schedule.begin(code, self._context, code.arguments[3:], code.get(index))

        def step_back() -> None:
            if schedule:
                schedule.prepare(code, self._context, self._block, code.arguments[3:], code.get(index))
                self._count(loop)
            if loop in self._counts:
                code.increase(self._counts[loop], -1)
            if (popped := self._pop(loop)) is not None:
                code.set(record, popped)

        def reverse(part: Sequence[_Item], exits: Sequence[int]) -> None:
            with recall.region():
                count = code.get(self._counts[loop]) if loop in self._counts else None
                recall.enter(loop, code.get(index), count, code.get(record))
                self._reverse(part, loop, exits)

        with recall.before(loop.header, loop.parent):
            step_back()
            top, more, done = (code.new_label(f"{kind}.{loop.header}") for kind in ("back", "more", "done"))
            code.jump(top)
            code.start(top)
            reverse([item for item in items if item.position <= exits[-1]], exits)
            code.branch(code.compare("sgt", code.get(index), 0), more, done)
            code.start(more)
            code.set(index, code.op("sub", code.get(index), 1, "nuw", "nsw"))
            code.set(stop, len(self._flow.order))
            step_back()
            reverse([item for item in items if item.position > exits[-1]], ())
            code.jump(top)
            code.start(done)
        if schedule:
            schedule.end(code, self._context, self._block, code.arguments[3:])

    def _count(self, scope: Scope) -> None:
        """Set the running counters inside a loop to where the forward pass left them."""
        for loop, count in self._counts.items():
            if scope is None or scope.contains(loop):
                self._code.set(count, self._recall.header.iterations(loop))

    def _exits(self, loop: NaturalLoop) -> list[int]:
        return sorted({self._flow.position[edge[0]] for edge in loop.exits if self._control.is_live(edge)})

    def _stop(self, loop: NaturalLoop, exits: Sequence[int]) -> Value:
        """Return the position of the block that left this visit, which may have left outer loops too."""
        code, position, edges = self._code, self._flow.position, self._control.out_edges(loop)
        stop = constant(position[edges[0][0]] if edges else exits[0])
        if len(exits) == 1:
            return stop
        for number, (source, _) in enumerate(edges[1:], 1):
            is_taken = code.compare("eq", self._recall.datum(Direction(loop), loop.parent), number)
            stop = code.select(is_taken, constant(position[source]), stop)
        if loop.parent is None:
            return stop
        outer = code.get(self._stops[loop.parent])
        is_inside = code.compare("ult", code.op("sub", outer, position[loop.header]), len(loop.blocks))
        return code.select(is_inside, outer, stop)

    def _pop(self, scope: Scope) -> Value | None:
        """Return the record of the iteration before, if the loop has a list."""
        if scope not in self._entries.records:
            return None
        code = self._code
        state = self._program.context.list(code, self._context, (self._entries, scope))
        cursor = code.offset(state, CURSOR)
        code.store(index := code.op("sub", code.load(I64, cursor), 1), cursor)
        records = code.load(POINTER, code.offset(state, RECORDS))
        return code.offset(records, code.op("mul", index, self._entries.records[scope]))
