"""How each needed datum could be had without keeping it."""

from __future__ import annotations

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.estimate import Kind
from tripcount.arith.terms import TRUE, Cond, Term
from tripcount.cache.body import Body
from tripcount.cache.control import Scope
from tripcount.cache.footprints import NoAlias, apart_from
from tripcount.cache.forms import Forms
from tripcount.cache.forwarding import Forwarding, is_splice
from tripcount.cache.loads import Availability, Loads
from tripcount.cache.methods import Cookbook, Premises
from tripcount.cache.methods import Method as Method
from tripcount.cache.methods import Recipe as Recipe
from tripcount.cache.needs import Choice, Direction, Need, Operand, Trips, computed
from tripcount.cache.operands import Operands
from tripcount.cache.producers import Producers, Production
from tripcount.cache.replicas import Replicator, Unrepeatable
from tripcount.cache.rules import is_repeatable, transfer_of
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Instruction, TypeKind, Value
from tripcount.memory.addresses import is_opcode
from tripcount.memory.alias import Access
from tripcount.scev.poison import may_be_poison
from tripcount.scev.symbols import Role

_UNREPEATABLE = frozenset(
    ("alloca", "atomicrmw", "cmpxchg", "va_arg", "landingpad", "catchpad", "cleanuppad", "callbr")
)


class Recipes:
    """Called with a need, it gives a recipe or the reason that there is none."""

    def __init__(self, body: Body, forms: Forms, loads: Loads) -> None:
        self._body, self._control, self._forms, self._loads = body, body.control, forms, loads
        self._forwarding = Forwarding(body, forms)
        self.operands = Operands(body, forms, loads)
        self.book, self._producers = Cookbook(body.control), Producers(body, forms, loads)
        self._depth = 0  # of scratch that is made from scratch

    def __call__(self, need: Need) -> Recipe | str:
        if need not in self.book.known:
            self.book.known[need] = self._find(need)
        return self.book.known[need]

    def _find(self, need: Need) -> Recipe | str:
        match need.datum:
            case Trips(loop):
                return self._trips(loop, need.scope)
            case Choice(call):
                return self.book.from_values(Method.OPERATION, call.operands, need.scope)
            case Operand() as operand:
                return self._operand(operand, need.scope)
            case Direction(NaturalLoop()):
                return "the loop has several exits"
            case Direction(str(block)):
                terminator = self._body.function.blocks[block].terminator
                if terminator.opcode not in ("br", "switch", "indirectbr"):
                    return "it depends on how a call ends"
                return self.book.from_values(Method.OPERATION, terminator.operands[:1], need.scope)
        assert isinstance(need.datum, Instruction)
        return self._closed(need.datum, need.scope) or self._value(need.datum, need.scope)

    def _closed(self, value: Instruction, scope: Scope) -> Recipe | None:
        """A closed form skips the values in between, so it is used only where the cut cannot want those."""
        if not value.type.is_scalar:
            return None
        block = value.block or ""
        term = self._forms.at(value, block)
        if (sources := self._forms.sources(term, [block], value)) is None or self._lacks_base(value, term):
            return None
        is_free = all(isinstance(source, NaturalLoop) for source in sources.values())
        follows_phi = any(operand.opcode == "phi" for operand in computed(*value.operands))
        is_counter = follows_phi and self._forms.is_outside(sources, self._control.scope(block))
        return (
            self.book.formula(term, sources, scope)
            if is_free or is_counter or value.opcode == "phi"
            else None
        )

    def _lacks_base(self, value: Instruction, term: Term) -> bool:
        """Say whether a pointer's formula has lost its object, which one made from an integer never had.

        In a loop that never runs, `p + 8*i` may have been simplified for a `p` that is null.
        """
        origins = (self._body.analysis.symbols[each] for each in term.variables)
        if value.type.kind is not TypeKind.POINTER or any(each.is_pointer for each in origins):
            return False
        return not any(is_opcode(root, "inttoptr") for root in self._body.regions.of(value))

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
        return self.book.formula(count.term, sources, scope, condition)

    def _for_every_visit(self, loop: NaturalLoop) -> Cond | None:
        """Return a condition that can be tested on entry. An outermost loop's count is cheaper to keep."""
        if loop.parent is None:
            return None
        total, symbols = self._body.analysis.executions(loop.header).estimate, self._body.analysis.symbols
        origins = [symbols[variable] for variable in total.condition.variables]
        # A test on entry must not read memory, which the function itself may leave unread.
        is_early = all(o.block is None and o.role not in (Role.MEMORY, Role.PROVENANCE) for o in origins)
        return total.condition if total.kind is Kind.EXACT and is_early else None

    def _value(self, value: Instruction, scope: Scope) -> Recipe | str:
        if value.opcode == "phi":
            return self._phi(value, scope)
        if (transfer := transfer_of(value)) is not None and transfer.target is None:
            return self._load(value, scope)
        if is_splice(value) and (reloaded := self._reloaded(value, scope)):
            return reloaded
        if value.opcode == "alloca":
            return "it is an address on the stack"
        if value.opcode == "freeze" and may_be_poison(value.operands[0], lambda _: False):
            return "freezing poison twice may give two values"
        if value.opcode in _UNREPEATABLE:
            return f"`{value.opcode}` cannot be done twice"
        if value.callee is not None and not is_repeatable(value, self._body.calls):
            return f"{value.callee_name or 'the callee'} may have side effects, so it is not called again"
        if value.callee_name == self._body.function.name:
            return "calling again at every depth would take quadratic time"
        callee = [] if value.callee is None else [value.callee]
        return self.book.from_values(Method.OPERATION, [*value.operands, *callee], scope)

    def _phi(self, phi: Instruction, scope: Scope) -> Recipe | str:
        block, incoming = phi.block or "", self._control.incoming(phi)
        if len(incoming) == 1:
            return self.book.copy(next(iter(incoming.values())), scope)
        if block in self._control.flow.loop_at:
            return self._reloaded(phi, scope) or f"it is carried round {block}, and has no closed form"
        if scope is not self._control.scope(block):
            return "it depends on branches that are not retraced"
        if (forks := self._control.forks_before(block)) is None:
            return "it depends on too many branches for the work budget"
        return self.book.from_values(Method.MERGE, incoming.values(), scope, forks)

    def _operand(self, operand: Operand, scope: Scope) -> Recipe | str:
        call, pointer = operand.call, self.operands.pointer(operand)
        term = self.operands.number(operand)
        if term is not None and (sources := self._forms.sources(term, [call.block or ""], call)) is not None:
            return self.book.formula(term, sources, scope)
        if (found := self._loads.handed(pointer, call, not operand.is_new)).clobber is not None:
            return found.clobber
        self.book.premises[Need(operand, scope)] = Premises(
            (pointer,), self.operands.assumptions(operand, found.assumed)
        )
        return self.book.from_values(Method.RELOAD, [pointer], scope)

    def _availability(self, load: Instruction) -> Availability:
        return self._loads.availability(load, self._forwarding.written_by.get(load))

    def _intact(self, *loads: Instruction) -> Premises:
        assumed = [
            each for load in loads for each in apart_from(self._body, load, self._availability(load).assumed)
        ]
        return Premises(tuple(load.operands[0] for load in loads), tuple(assumed))

    def _load(self, load: Instruction, scope: Scope) -> Recipe | str:
        if (clobber := self._loads.availability(load).clobber) is None:
            self.book.premises[Need(load, scope)] = self._intact(load)
            return self.book.from_values(Method.RELOAD, load.operands, scope)
        if (equal := self._forwarding.equal(load)) is not None:
            return self.book.copy(equal, scope)
        if scope is not None and self._forwarding.is_invariant(load, scope):
            return Recipe(Method.COPY, (Need(load, scope.parent),))
        return self._made_again(load, scope) or clobber

    # Memory as other iterations saw it

    def _reloaded(self, value: Instruction, scope: Scope) -> Recipe | None:
        """An optimiser turns the load of `x[i - 1]` into a phi of the last iteration's `x[i]`."""
        if scope is not self._control.scope(value.block or "") or not (
            found := self._forwarding.as_load(value)
        ):
            return None
        address, loads = found
        if any(self._availability(each).clobber for each in loads):
            return None
        replicator = Replicator(self._body, self._forms, self.book, value)
        try:
            load = replicator.load(value, loads[0].operands[0], address, self._intact(*loads))
        except Unrepeatable:
            return None
        replicator.commit()
        return self.book.copy(load, scope)

    def _made_again(self, load: Instruction, scope: Scope) -> Recipe | None:
        """Scratch that is lost can be computed as its producer computed it."""
        if scope is not self._control.scope(load.block or "") or not budget().allows(
            self._depth, Breadth.FEW
        ):
            return None
        if (made := self._producers.of(load)) is None:
            return None
        replicator = Replicator(self._body, self._forms, self.book, load)
        self._depth += 1
        try:
            if made.iteration:
                value = replicator.value(made.writer.operands[0], made.iteration, self)
            else:
                value = self._from_source(replicator, load, made)
        except Unrepeatable:
            return None
        finally:
            self._depth -= 1
        replicator.commit()
        self.book.premises[Need(load, scope)] = Premises(
            (), tuple(apart_from(self._body, load, made.assumed))
        )
        return self.book.copy(value, scope)

    def _from_source(self, replicator: Replicator, load: Instruction, made: Production) -> Value:
        copy, (_, source, length, *_) = made.writer, made.writer.operands
        if (found := self._loads.handed(source, copy, True)).clobber is not None:
            raise Unrepeatable
        premises = Premises((source,), tuple(NoAlias(copy, Access(source, length), w) for w in found.assumed))
        return replicator.load(load, source, self._forms.at(source, copy.block or "") + made.offset, premises)
