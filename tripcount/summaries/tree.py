"""The summary of the loops that a function runs through its calls."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from tripcount.arith.budget import Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import USEFUL_LIMIT, Estimate, Kind
from tripcount.arith.fold import maximum, select
from tripcount.arith.rewrite import map_literals
from tripcount.arith.terms import TRUE, ZERO, Select, Term, Var
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.analysis import Analysis
from tripcount.counts.procedure import Procedure
from tripcount.ir.demangle import demangle
from tripcount.ir.model import CallSite, Instruction
from tripcount.scev.symbols import Role
from tripcount.summaries.function import FunctionSummary, Variant
from tripcount.summaries.inputs import Input
from tripcount.summaries.instantiation import Binder, Instantiation, exporter
from tripcount.summaries.names import Namer, Names
from tripcount.summaries.recursion import Recursion

_TOO_LATE = "it depends on values that are not known on entry, by a formula too large for the work budget"
_LATE_GUARD = "whether the loop is reached depends on values that its caller works out as it runs"
_TOO_MANY = "it has too many loops, or lies too deep, for the work budget"
_UNNAMED = "an unknown function"


@dataclass(frozen=True, eq=False, slots=True)
class Call:
    """A call of a function that has loops, of its own or in its callees."""

    instruction: Instruction
    sites: tuple[CallSite, ...]  # the inlined calls that it came from, outermost first, and then itself
    callee: CallTree
    instantiation: Instantiation  # of the counts of one visit, for the caller's normal runs
    in_any_run: Instantiation
    label: str  # it starts the names of the variables that are imported from this call
    doubt: str | None  # why the callee's normal runs may not be all that matter here


@dataclass(frozen=True, eq=False, slots=True)
class LoopInstance:
    """A loop as it is reached by one chain of calls, with its totals over one call of the first caller."""

    path: tuple[Call, ...]  # empty for a loop of the function itself
    loop: NaturalLoop  # of the last callee
    total_trips: Estimate
    total_iterations: Estimate


@dataclass(frozen=True, eq=False, slots=True)
class CallTree:
    variant: Variant
    summary: FunctionSummary
    names: Names  # the summary's, and those of all that the calls have brought
    calls: tuple[Call, ...]
    loops: tuple[LoopInstance, ...]  # the function's own too, in program order
    unseen: tuple[tuple[str, str], ...]  # callees whose loops are missing, each with the reason
    depth: int  # of the longest chain of calls to a loop
    # What callers see of a function that calls itself: each loop once, with totals over all activations.
    as_callee: CallTree | None = None
    unchanged: frozenset[Var] | None = None  # in such a tree, the variables that all activations share

    def describe(self, variable: Var) -> Input | None:
        return self.names.inputs.get(variable) or _imported(self.calls, variable)


def _imported(calls: Sequence[Call], variable: Var) -> Input | None:
    if (found := exporter(variable)) is None:
        return None
    call, own = calls[found[0]], found[1]
    if (inner := call.callee.describe(own)) is None:
        return None
    symbols = call.callee.names.procedure.symbols
    is_promise = own in symbols and symbols[own].role is Role.APART
    description = f"{inner.description}, in the call of {demangle(call.instruction.callee_name)}"
    name = f"{call.label}.{inner.name}"
    return replace(
        inner,
        name=name,
        ir_name=None,
        is_argument=False,
        description=description,
        known_at_entry=is_promise,
        place=None,
    )


def call_tree(
    variant: Variant,
    summary: FunctionSummary,
    callees: Mapping[Instruction, CallTree | str],
    recursive: Sequence[Instruction],
    analyse: Callable[[], Analysis],
) -> CallTree:
    """`callees` has, in program order, the tree of each call's callee, or why it cannot be followed.

    The `recursive` calls, of this same variant, are not among them. `analyse` gives the analysis that made
    the summary. It is called only if some callee has a loop.
    """
    followed, unseen = _choose(callees)
    loops = [
        LoopInstance((), loop, counts.total_trips, counts.total_iterations)
        for loop, counts in summary.loops.items()
    ]
    if not followed and not (recursive and loops):
        return CallTree(variant, summary, summary.names, (), tuple(loops), unseen, 0)
    builder, position = _Builder(summary, analyse()), summary.procedure.flow.position

    def place(each: LoopInstance) -> int:
        return position[(each.path[0].instruction.block if each.path else each.loop.header) or ""]

    def with_calls(followed: Mapping[Instruction, CallTree], depth: int) -> CallTree:
        loops.extend(loop for call, tree in followed.items() for loop in builder.follow(call, tree))
        depth = max([depth, *(1 + tree.depth for tree in followed.values())])
        listed = tuple(sorted(loops, key=place))
        return CallTree(variant, summary, builder.namer.names(), tuple(builder.calls), listed, unseen, depth)

    tree = with_calls(followed, 0)
    if not recursive:
        return tree
    whole = builder.over_all_activations(tree, recursive)
    return replace(with_calls(dict.fromkeys(recursive, whole), tree.depth), as_callee=whole)


def _choose(
    callees: Mapping[Instruction, CallTree | str],
) -> tuple[dict[Instruction, CallTree], tuple[tuple[str, str], ...]]:
    """A tree can have exponentially many chains of calls, so the smallest callees are listed first."""
    trees = {call: tree for call, tree in callees.items() if isinstance(tree, CallTree) and tree.loops}
    listed, refused = 0, set()
    for call, tree in sorted(trees.items(), key=lambda pair: len(pair[1].loops)):
        listed += len(tree.loops)
        if not budget().allows(listed, Breadth.CALLEE_LOOPS) or not budget().allows(
            tree.depth, Breadth.CALL_DEPTH
        ):
            refused.add(call)
    unseen: dict[tuple[str, str], None] = {}
    for call, found in callees.items():
        if isinstance(found, str) or call in refused:
            unseen[call.callee_name or _UNNAMED, found if isinstance(found, str) else _TOO_MANY] = None
        else:
            unseen.update(dict.fromkeys(found.unseen))
    return {call: tree for call, tree in trees.items() if call not in refused}, tuple(unseen)


def call_label(call: Instruction) -> str:
    """Return the callee's name in a form that can start the name of a symbol."""
    name = re.sub(r"\W+", "_", demangle(call.callee_name).rpartition("::")[2], flags=re.ASCII)
    return f"f{name}" if not name or name[0].isdigit() else name


def doubt_about(caller: Procedure, call: Instruction) -> str | None:
    """Say why the callee's normal runs may not be all that matter at a call."""
    if call.opcode != "invoke" or (call.block or "", call.labels[1]) in caller.doom.edges:
        return None
    if "nounwind" in caller.module.functions[call.callee_name].attributes:
        return None
    return f"{demangle(call.callee_name)} may throw an exception that a normal run catches"


class _Builder:
    def __init__(self, summary: FunctionSummary, analysis: Analysis) -> None:
        self._analysis = analysis
        self.namer = Namer(analysis.procedure, summary.names)
        self.calls: list[Call] = []
        self._labels = Counter(found.name.partition(".")[0] for found in summary.names.inputs.values())

    def follow(self, instruction: Instruction, callee: CallTree) -> Iterator[LoopInstance]:
        analysis, symbols = self._analysis, callee.names.procedure.symbols
        binder = Binder(analysis, instruction, symbols, len(self.calls))
        instantiation = in_any_run = binder.bind(callee.names.inputs)
        if analysis.on_every_path is not analysis.scev:
            general = Binder(analysis, instruction, symbols, len(self.calls), in_any_run=True)
            in_any_run = general.bind(callee.names.inputs)
        for term in (*instantiation.bindings.values(), *in_any_run.bindings.values()):
            self.namer.add(term.variables)
        through = analysis.procedure.prepared.skipped[instruction].through
        sites = (*through, CallSite(instruction.callee_name, instruction))
        call = Call(
            instruction,
            sites,
            callee,
            instantiation if callee.unchanged is None else instantiation.only(callee.unchanged),
            in_any_run if callee.unchanged is None else in_any_run.only(callee.unchanged),
            self._label(instruction),
            doubt_about(analysis.procedure, instruction),
        )
        self.calls.append(call)
        totals: dict[object, Estimate] = {}

        def total(each: Estimate) -> Estimate:
            if (key := (each.term, each.condition, each.reason, each.reached)) not in totals:
                binder.declare_imports(instantiation, symbols.in_order(each.variables))
                totals[key] = self._total(call, instantiation(each))
            return totals[key]

        for inner in callee.loops:
            path = (call, *inner.path)
            yield LoopInstance(path, inner.loop, total(inner.total_trips), total(inner.total_iterations))

    def over_all_activations(self, tree: CallTree, calls: Sequence[Instruction]) -> CallTree:
        """Sum the totals of one activation of a function over those that its recursive `calls` lead to."""
        analysis, inputs = self._analysis, [v for v in tree.names.inputs if v in self._analysis.symbols]
        doubt = next(filter(None, (doubt_about(analysis.procedure, call) for call in calls)), None)
        recursion = Recursion(analysis, calls)
        total = cache(lambda own: Estimate.unknown(doubt) if doubt else recursion.total(own))
        loops = tuple(
            replace(each, total_trips=total(each.total_trips), total_iterations=total(each.total_iterations))
            for each in tree.loops
        )
        for each in loops:
            self.namer.add(each.total_trips.variables | each.total_iterations.variables)
        passed = [Binder(analysis, call, analysis.symbols, 0, in_any_run=True).bind(inputs) for call in calls]
        unchanged = frozenset(v for v in inputs if all(each.bindings.get(v) is v.term for each in passed))
        return replace(tree, names=self.namer.names(), loops=loops, unchanged=unchanged)

    def _label(self, call: Instruction) -> str:
        label = name = call_label(call)
        while self._labels[label]:
            self._labels[name] += 1
            label = f"{name}_{self._labels[name]}"
        self._labels[label] += 1
        return label

    def _on_entry(self, each: Estimate) -> Estimate:
        """Prefer a bound that is known on entry to a long formula, or a guard, in values that come later."""
        symbols = self._analysis.symbols
        late = [v for v in symbols.in_order(each.variables) if symbols[v].block is not None]
        if each.term is None or not late:
            return each
        data = [v for v in late if symbols[v].role not in (Role.INDEX, Role.CARRIED)]
        if data and (bound := _whichever_way(each.term, frozenset(data))).variables.isdisjoint(data):
            reason = each.reason or (None if bound is each.term else _LATE_GUARD)
            each = replace(each, kind=Kind.BOUND if reason else Kind.EXACT, term=bound, reason=reason)
        assert each.term is not None
        is_brief = each.term.size + each.condition.size <= budget().limit(Size.BRIEF)
        if is_brief or each.variables.isdisjoint(late):
            return each
        if each.term.high < USEFUL_LIMIT and each.condition is TRUE:
            return Estimate(Kind.BOUND, Term(int(each.term.high)), reason=each.reason or _TOO_LATE)
        return Estimate.unknown(_TOO_LATE)

    def _total(self, call: Call, each: Estimate) -> Estimate:
        analysis, block = self._analysis, call.instruction.block or ""
        if block in analysis.doom.blocks:
            return Estimate(Kind.EXACT, ZERO)
        total = analysis.total(block, Estimate.unknown(call.doubt) if call.doubt else self._on_entry(each))
        for variable in analysis.symbols.in_order(total.variables):
            if found := _imported(self.calls, variable):
                self.namer.reserve(variable, found)
            else:
                self.namer.name(variable)
        return replace(total, causes=frozenset()) if total.causes else total


def _whichever_way(term: Term, unknown: frozenset[Var]) -> Term:
    """Return an upper bound in which no guard at the top of the term, `c ? x : 0`, has an unknown in `c`."""
    choice = term.atom
    if not isinstance(choice, Select) or ZERO not in (choice.then, choice.otherwise):
        return term
    is_negated = choice.then is ZERO
    guard, worth = (~choice.condition, choice.otherwise) if is_negated else (choice.condition, choice.then)
    weaker = map_literals(guard, lambda literal: literal if unknown.isdisjoint(literal.variables) else TRUE)
    worth = _whichever_way(worth, unknown)
    return select(weaker, worth if weaker is guard else maximum(worth, 0), 0)
