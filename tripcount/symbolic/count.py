"""The numbers that users see."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from operator import attrgetter
from typing import Any, cast

from tripcount.arith.context import Context
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import TRUE, Compound, Cond, Division, Sum, Term, Unary, Var
from tripcount.symbolic.evaluate import Evaluator, MissingValueError, array_names
from tripcount.symbolic.formula import AllOf, Formula, Number, Test
from tripcount.symbolic.present import Presenter
from tripcount.symbolic.text import write, write_test
from tripcount.symbolic.tidy import guard_divisors

_LONG = 120  # nodes; nobody reads a longer formula, so no work goes into making it plain


class Presenters:
    """It writes formulas in one set of names, and remembers the parts that it has written."""

    def __init__(self) -> None:
        self._presenters: dict[Hashable, Presenter] = {}
        self._written: dict[Hashable, Formula | Test] = {}

    def write(self, node: Term | Cond, facts: Facts, count: Count) -> Formula | Test:
        if isinstance(node, Term) and not node.parts:
            return Number(node.constant)
        if (question := (node, facts, count.estimate.variables)) not in self._written:
            with Context(effort=node.size <= _LONG):
                self._written[question] = self._write(node, facts, count)
        return self._written[question]

    def _write(self, node: Term | Cond, facts: Facts, count: Count) -> Formula | Test:
        has_sum, is_short = any(isinstance(atom, Sum) for atom in atoms(node)), node.size <= _LONG
        needs_facts = has_sum or any(
            isinstance(atom, Unary) or (isinstance(atom, Division) and atom.divisor.parts)
            for atom in atoms(node)
        )
        known = facts.about(node.variables) if needs_facts and is_short else ()
        facts, taken = Facts(known), count.symbol_names if has_sum else ()
        fresh = Presenter(count.name_of, taken, facts, tidies=is_short)
        presenter = self._presenters.setdefault((known, taken, is_short), fresh)
        if isinstance(node, Term):
            return presenter.term(guard_divisors(node, facts, is_short))
        return presenter.test(guard_divisors(node, facts, is_short))


class Count:
    """A number of trips or bytes: exact, an upper bound, or unknown with a reason.

    Each form is made when it is first asked for. Only `expr`, `condition` and `latex` import sympy.
    """

    def __init__(
        self,
        estimate: Estimate,
        names: Callable[[Var], str] = attrgetter("name"),
        presenters: Presenters | None = None,
    ) -> None:
        """Counts with the same `names` may share `presenters`."""
        self._presenters = presenters or Presenters()
        self.estimate = estimate
        self.name_of = names

    @property
    def kind(self) -> Kind:
        return self.estimate.kind

    @property
    def reason(self) -> str | None:
        """For anything short of exact, what stood in the way and where."""
        return self.estimate.reason

    @cached_property
    def expr(self) -> Any:
        """The number as a sympy expression, or None when it is unknown."""
        from tripcount.symbolic.to_sympy import expression

        return None if self.formula is None else expression(self.formula)

    @cached_property
    def condition(self) -> Any:
        """What must hold for `expr` to be right, as a sympy Boolean."""
        from tripcount.symbolic.to_sympy import boolean

        return boolean(self.test)

    @cached_property
    def text(self) -> str | None:
        """`expr` as text that `parse.read_expression` reads back."""
        return None if self.formula is None else write(self.formula)

    @cached_property
    def condition_text(self) -> str:
        """`condition` as text: "True" for most counts."""
        return write_test(self.test)

    @cached_property
    def names(self) -> Mapping[Var, str]:
        """The name of each variable in the number and its condition."""
        term = self.estimate.term
        variables = () if term is None else term.variables | self.estimate.condition.variables
        return {var: self.name_of(var) for var in sorted(variables, key=attrgetter("key"))}

    @cached_property
    def array_names(self) -> tuple[str, ...]:
        term = self.estimate.term
        if term is None or (term.is_linear and self.estimate.condition is TRUE):
            return ()
        with Context():  # so that a part which occurs many times is looked at once
            return tuple(array_names(term, self.estimate.condition))

    @cached_property
    def symbol_names(self) -> tuple[str, ...]:
        """Everything that `evaluate` needs a value for, arrays included."""
        return tuple(sorted({*self.names.values(), *self.array_names}))

    def evaluate(self, bindings: Mapping[Any, Any] | None = None) -> int | None:
        """The number for these values, which are keyed by symbol or by name. Extra ones are ignored.

        Gives None when the count is unknown, when its condition is false, or when a value is outside
        what its input is known to take. Raises `InputError` for a missing or ill-typed value.
        """
        try:
            return self._evaluator(bindings if bindings is not None else {})
        except MissingValueError as missing:
            if "expr" not in vars(self) or self.array_names:
                raise
            return self._by_sympy(bindings or {}, missing)

    def _by_sympy(self, bindings: Mapping[Any, Any], missing: MissingValueError) -> int | None:
        """sympy can fold a symbol away, and whoever binds `expr.free_symbols` has given enough."""
        given = {str(key): value for key, value in bindings.items()}
        needed = self.expr.free_symbols | self.condition.free_symbols
        if not all(symbol.name in given for symbol in needed):
            raise missing
        values = {symbol: given[symbol.name] for symbol in needed}
        return int(self.expr.subs(values).doit()) if self.condition.subs(values) else None

    @cached_property
    def _evaluator(self) -> Callable[[Mapping[Any, Any]], int | None]:
        if self.estimate.term is None:
            return lambda _: None
        return Evaluator(self.estimate.term, self.estimate.condition, self.names)

    @cached_property
    def formula(self) -> Formula | None:
        """This is the tree behind `expr` and `text`."""
        estimate = self.estimate
        if estimate.term is None:
            return None
        return cast(
            Formula, self._presenters.write(estimate.term, estimate.facts.assume(estimate.condition), self)
        )

    @cached_property
    def test(self) -> Test:
        """This is the tree behind `condition` and its text."""
        estimate = self.estimate
        if estimate.term is None or estimate.condition is TRUE:
            return AllOf(())
        return cast(Test, self._presenters.write(estimate.condition, estimate.facts, self))

    @property
    def latex(self) -> str:
        """What `str` says, typeset, without the dollar signs."""
        from tripcount.symbolic.to_sympy import latex

        if self.expr is None:
            return r"\text{unknown}"
        text = (r"\leq " if self.kind is Kind.BOUND else "") + latex(self.expr)
        return text if self.test == AllOf(()) else rf"{text} \quad\text{{if }} {latex(self.condition)}"

    def _repr_latex_(self) -> str:
        return f"${self.latex}$"

    def __str__(self) -> str:
        if self.text is None:
            return f"unknown ({self.reason})" if self.reason else "unknown"
        text = f"at most {self.text}" if self.kind is Kind.BOUND else self.text
        return text if self.test == AllOf(()) else f"{text} if {self.condition_text}"

    def __repr__(self) -> str:
        return f"<Count {'exactly ' * (self.kind is Kind.EXACT)}{self}>"

    def __reduce__(self) -> tuple[Any, ...]:
        estimate = self.estimate
        nodes = (
            estimate.term,
            estimate.condition,
            tuple(estimate.facts.conditions),
            tuple(self.names.items()),
        )
        return _unpickle, (estimate.kind, estimate.reason, *map(_Portable.wrap, nodes))


class _Portable:
    """Pickles an interned node as the call that makes it."""

    def __init__(self, maker: type, *fields: object) -> None:
        self._call = maker, tuple(map(self.wrap, fields))

    @classmethod
    def wrap(cls, value: object) -> object:
        if isinstance(value, Term):
            return cls(Term, value.constant, value.parts)
        if isinstance(value, Compound):
            return cls(type(value), *(getattr(value, name) for name in value.__match_args__))
        return tuple(map(cls.wrap, value)) if isinstance(value, tuple) else value

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def _unpickle(kind: Kind, reason: str | None, term: Any, condition: Any, facts: Any, names: Any) -> Count:
    known = dict(names)
    estimate = Estimate(kind, term, condition, reason, NOTHING.assume(*facts))
    return Count(estimate, lambda var: known.get(var, var.name))
