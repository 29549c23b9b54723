"""How each needed datum could be had without keeping it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from tripcount.arith.estimate import Kind
from tripcount.arith.terms import TRUE, Cond, Term, Var
from tripcount.cache.body import Body
from tripcount.cache.control import Scope, Step
from tripcount.cache.footprints import NoAlias, apart_from
from tripcount.cache.forms import Forms, Sources
from tripcount.cache.forwarding import Forwarding
from tripcount.cache.loads import Loads
from tripcount.cache.needs import Choice, Datum, Direction, Need, Operand, Trips, computed, need_of
from tripcount.cache.operands import Operands
from tripcount.cache.rules import is_repeatable, transfer_of
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Argument, Instruction, Value
from tripcount.scev.poison import may_be_poison

_UNREPEATABLE = frozenset(
    ("alloca", "atomicrmw", "cmpxchg", "va_arg", "landingpad", "catchpad", "cleanuppad", "callbr")
)


class Method(StrEnum):
    OPERATION = "from its operands"
    FORMULA = "by a closed form"
    RELOAD = "loaded again"
    COPY = "equal to another value"
    MERGE = "from the way that control came"


@dataclass(frozen=True, slots=True)
class Recipe:
    method: Method
    inputs: tuple[Need, ...] = ()
    term: Term | None = None  # of a formula, modulo 2**width
    symbols: Mapping[Var, Need] = field(default_factory=dict)  # those that are not given, nor current indices
    constant: Value | None = None  # of a copy that has no input: a constant or an argument
    condition: Cond = TRUE
    arguments: tuple[Argument, ...] = ()  # those that it reads, other than in `term`


@dataclass(frozen=True, slots=True)
class Premises:
    """This is what a recipe takes for granted about memory."""

    reloaded: tuple[Value, ...] = ()  # the function's pointers whose memory must stay intact
    assumed: tuple[NoAlias, ...] = ()


class Recipes:
    """Called with a need, it gives a recipe or the reason that there is none."""

    def __init__(self, body: Body, forms: Forms, loads: Loads) -> None:
        self._body, self._control, self._forms, self._loads = body, body.control, forms, loads
        self._forwarding = Forwarding(body, forms)
        self.operands = Operands(body, forms, loads)
        self.premises: dict[Need, Premises] = {}  # of the recipes that have any

    def __call__(self, need: Need) -> Recipe | str:
        match need.datum:
            case Trips(loop):
                return self._trips(loop, need.scope)
            case Choice(call):
                return self._from(Method.OPERATION, call.operands, need.scope)
            case Operand() as operand:
                return self._operand(operand, need.scope)
            case Direction(NaturalLoop()):
                return "the loop has several exits"
            case Direction(str(block)):
                terminator = self._body.function.blocks[block].terminator
                if terminator.opcode not in ("br", "switch", "indirectbr"):
                    return "it depends on how a call ends"
                return self._from(Method.OPERATION, terminator.operands[:1], need.scope)
        assert isinstance(need.datum, Instruction)
        return self._closed(need.datum, need.scope) or self._value(need.datum, need.scope)

    def _from(
        self, method: Method, values: Collection[Value], scope: Scope, forks: Iterable[Step] = ()
    ) -> Recipe:
        data: list[Datum] = [*map(Direction, forks), *computed(*values)]
        inputs = tuple(dict.fromkeys(need_of(self._control, datum, scope) for datum in data))
        return Recipe(method, inputs, arguments=tuple(each for each in values if isinstance(each, Argument)))

    def _formula(self, term: Term, sources: Sources, scope: Scope, condition: Cond = TRUE) -> Recipe:
        """Make the recipe of a closed form. In it, the index of a loop that is over is its trip count."""
        symbols = {
            variable: need_of(
                self._control, Trips(source) if isinstance(source, NaturalLoop) else source, scope
            )
            for variable, source in sources.items()
            if not (isinstance(source, NaturalLoop) and source.contains(scope))
        }
        return Recipe(
            Method.FORMULA, tuple(dict.fromkeys(symbols.values())), term, symbols, condition=condition
        )

    def _closed(self, value: Instruction, scope: Scope) -> Recipe | None:
        """A closed form skips the values in between, so it is used only where the cut cannot want those."""
        if not value.type.is_scalar:
            return None
        block = value.block or ""
        term = self._forms.at(value, block)
        if (sources := self._forms.sources(term, [block], value)) is None:
            return None
        is_free = all(isinstance(source, NaturalLoop) for source in sources.values())
        follows_phi = any(operand.opcode == "phi" for operand in computed(*value.operands))
        is_counter = follows_phi and self._forms.is_outside(sources, self._control.scope(block))
        return self._formula(term, sources, scope) if is_free or is_counter or value.opcode == "phi" else None

    def _trips(self, loop: NaturalLoop, scope: Scope) -> Recipe | str:
        count = self._body.analysis.backedges(loop)
        if count.kind is not Kind.EXACT or count.term is None:
            return f"the loop has {'no count' if count.term is None else 'only a bound'}: {count.reason}"
        condition = TRUE if count.condition is TRUE else self._for_every_visit(loop)
        if condition is None:
            return "its formula holds only under a condition"
        ends = [edge[0] for edge in loop.exits if self._control.is_live(edge)]
        if (sources := self._forms.sources(count.term, ends)) is None or loop in sources.values():
            return "its formula uses a value that is not at hand afterwards"
        return self._formula(count.term, sources, scope, condition)

    def _for_every_visit(self, loop: NaturalLoop) -> Cond | None:
        """Return a condition that can be tested on entry. An outermost loop's count is cheaper to keep."""
        if loop.parent is None:
            return None
        total, symbols = self._body.analysis.executions(loop.header).estimate, self._body.analysis.symbols
        is_early = all(symbols[variable].block is None for variable in total.condition.variables)
        return total.condition if total.kind is Kind.EXACT and is_early else None

    def _value(self, value: Instruction, scope: Scope) -> Recipe | str:
        if value.opcode == "phi":
            return self._phi(value, scope)
        if (transfer := transfer_of(value)) is not None and transfer.target is None:
            return self._load(value, scope)
        if value.opcode == "alloca":
            return "it is an address on the stack"
        if value.opcode == "freeze" and may_be_poison(value.operands[0], lambda _: False):
            return "freezing poison twice may give two values"
        if value.opcode in _UNREPEATABLE:
            return f"`{value.opcode}` cannot be done twice"
        if value.callee is not None and not is_repeatable(value, self._body.calls):
            return f"{value.callee_name or 'the callee'} may have side effects, so it is not called again"
        callee = [] if value.callee is None else [value.callee]
        return self._from(Method.OPERATION, [*value.operands, *callee], scope)

    def _phi(self, phi: Instruction, scope: Scope) -> Recipe | str:
        block, incoming = phi.block or "", self._control.incoming(phi)
        if len(incoming) == 1:
            return self._copy(next(iter(incoming.values())), scope)
        if block in self._control.flow.loop_at:
            return f"it is carried round {block}, and has no closed form"
        if scope is not self._control.scope(block):
            return "it depends on branches that are not retraced"
        if (forks := self._control.forks_before(block)) is None:
            return "it depends on too many branches for the work budget"
        return self._from(Method.MERGE, incoming.values(), scope, forks)

    def _copy(self, value: Value, scope: Scope) -> Recipe:
        recipe = self._from(Method.COPY, [value], scope)
        return recipe if recipe.inputs else replace(recipe, constant=value)

    def _operand(self, operand: Operand, scope: Scope) -> Recipe | str:
        call, pointer = operand.call, self.operands.pointer(operand)
        term = self.operands.number(operand)
        if term is not None and (sources := self._forms.sources(term, [call.block or ""], call)) is not None:
            return self._formula(term, sources, scope)
        if (found := self.operands.availability(operand)).clobber is not None:
            return found.clobber
        self.premises[Need(operand, scope)] = Premises(
            (pointer,), self.operands.assumptions(operand, found.assumed)
        )
        return self._from(Method.RELOAD, [pointer], scope)

    def _intact(self, *loads: Instruction) -> Premises:
        assumed = [
            each
            for load in loads
            for each in apart_from(self._body, load, self._loads.availability(load).assumed)
        ]
        return Premises(tuple(load.operands[0] for load in loads), tuple(assumed))

    def _load(self, load: Instruction, scope: Scope) -> Recipe | str:
        if (clobber := self._loads.availability(load).clobber) is None:
            self.premises[Need(load, scope)] = self._intact(load)
            return self._from(Method.RELOAD, load.operands, scope)
        if (equal := self._forwarding.equal(load)) is not None:
            return self._copy(equal, scope)
        if scope is not None and self._forwarding.is_invariant(load, scope):
            return Recipe(Method.COPY, (Need(load, scope.parent),))
        return clobber
