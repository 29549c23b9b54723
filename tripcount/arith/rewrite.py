"""Walking, rebuilding and substituting in terms and conditions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from tripcount.arith import floats, fold
from tripcount.arith.context import pure
from tripcount.arith.terms import (
    ONE,
    ZERO,
    Atom,
    BitAnd,
    Comparison,
    Cond,
    Division,
    Element,
    Eq,
    Extreme,
    FloatOp,
    Ge,
    Junction,
    Mod,
    Ne,
    Node,
    Product,
    Select,
    Sum,
    Term,
    Unary,
    Var,
    product,
    total,
)

N = TypeVar("N", Term, Cond)
A = TypeVar("A", bound=Atom)
_COMPARISONS: Mapping[type[Comparison], Callable[[Term], Cond]] = {Ge: fold.ge, Eq: fold.eq, Ne: fold.ne}


@pure
def atoms(node: Node) -> tuple[Atom, ...]:
    """Return every atom in `node` once, inner ones first."""
    found = dict.fromkeys([atom for child in node.children for atom in atoms(child)])
    return (*found, node) if isinstance(node, Atom) else tuple(found)


@pure
def items(node: Node) -> frozenset[Element]:
    """Return the elements in `node` whose array is all of memory, so that nothing checks their indices.

    Code for the node may read one only where the program does.
    """
    return frozenset([atom for atom in atoms(node) if type(atom) is Element and atom.array.startswith("#")])


def guards_items(choice: Select) -> bool:
    """Say whether `choice` has an item that some part of its test, which may come first, does not read."""
    return bool(read := items(choice)) and any(items(test) != read for test in literals(choice.condition))


def rebuild_atom(atom: Atom, term: Callable[[Term], Term], condition: Callable[[Cond], Cond]) -> Term:
    """Fold `atom` again after passing its operands through the two functions."""
    if isinstance(atom, Select):  # the commonest kinds come before the patterns, which are slow
        return fold.select(condition(atom.condition), term(atom.then), term(atom.otherwise))
    if isinstance(atom, Division):
        return (fold.mod if isinstance(atom, Mod) else fold.floor)(term(atom.dividend), term(atom.divisor))
    match atom:
        case Product(operands):
            result = ONE
            for operand in operands:
                result *= term(operand.term)
            return result
        case Extreme(operands):
            return fold.extreme(type(atom), tuple(map(term, operands)))
        case Unary(operand, base):
            return fold.unary(type(atom), term(operand), base)
        case BitAnd(left, right):
            return fold.bit_and(term(left), term(right))
        case Element(array, index, low, high):
            return Element(array, term(index), low, high).term
        case FloatOp(name, float_operands):
            return floats.apply(name, *map(term, float_operands))
        case Sum(body, index, count):
            return fold.open_sum(term(body), index, term(count))
    return atom.term


def rebuild_condition(test: Cond, term: Callable[[Term], Term], condition: Callable[[Cond], Cond]) -> Cond:
    """Fold `test` again after passing its operands through the two functions."""
    if isinstance(test, Comparison):
        return _COMPARISONS[type(test)](term(test.term))
    assert isinstance(test, Junction)
    return fold.junction(type(test), [condition(operand) for operand in test.operands])


class Substitution:
    """Replaces atoms by terms, and whole `tests` by others, all at once and outermost first."""

    def __init__(self, replacements: Mapping[A, Term], tests: Mapping[Cond, Cond] | None = None) -> None:
        self._replacements = cast("Mapping[Atom, Term]", replacements)
        variables = [atom.variables for atom in replacements]
        self._watched, self._closed = frozenset().union(*variables), not all(variables)
        self._done: dict[Node, Any] = {}
        for old, new in (tests or {}).items():
            self._done[old], self._done[~old] = new, ~new
            self._watched |= old.variables

    def __call__(self, node: N) -> N:
        if self._watched.isdisjoint(node.variables) and not self._closed:
            return node
        done: N | None = self._done.get(node)
        if done is None:
            if isinstance(node, Term):
                done = node.with_atoms(self._atom)
            else:
                done = rebuild_condition(node, self.__call__, self.__call__)
            self._done[node] = done
        return done

    def _atom(self, atom: Atom) -> Term | None:
        if (found := self._replacements.get(atom)) is not None:
            return found
        if self._watched.isdisjoint(atom.variables) and not self._closed:
            return None
        done: Term | None = self._done.get(atom)
        if done is None:
            inner = self.__call__
            done = self._sum(atom) if isinstance(atom, Sum) else rebuild_atom(atom, inner, inner)
            self._done[atom] = done
        return done

    def _sum(self, atom: Sum) -> Term:
        index = atom.index
        inner = {old: new for old, new in self._replacements.items() if index not in old.variables}
        taken = atom.variables.union(*[new.variables for new in inner.values()])
        while index in taken:
            index = Var(index.name + "'", index.low, index.high)
        inner[atom.index] = index.term
        return fold.open_sum(substitute(atom.body, inner), index, self(atom.count))


def substitute(node: N, replacements: Mapping[A, Term]) -> N:
    return Substitution(replacements)(node)


def replace_elements(node: N, change: Callable[[Element], Term]) -> N:
    """Apply `change` to every element, inner ones first, also in the bodies of sums."""
    done: dict[Atom, Term] = {}

    def atom(old: Atom) -> Term | None:
        if not any(isinstance(inner, Element) for inner in atoms(old)):
            return None
        if old not in done:
            new = rebuild_atom(old, term, condition)
            done[old] = change(cast(Element, new.atom)) if isinstance(old, Element) else new
        return done[old]

    def term(old: Term) -> Term:
        return old.with_atoms(atom)

    def condition(old: Cond) -> Cond:
        return rebuild_condition(old, term, condition)

    result: Node = term(node) if isinstance(node, Term) else condition(node)
    return cast(N, result)


def float_variables(*nodes: Node) -> frozenset[Var]:
    """Return the variables that stand for floats."""
    operations = (a for node in nodes for a in atoms(node) if isinstance(a, FloatOp))
    operands = (term.atom for each in operations if each.name != floats.Op.FLOAT for term in each.operands)
    return frozenset(operand for operand in operands if isinstance(operand, Var))


def coefficients(term: Term, unknown: Atom) -> list[Term]:
    """Return `term` as a polynomial in `unknown`, lowest power first. Other atoms may still contain it."""
    found = [[Term(term.constant)]]
    for atom, factor in term.parts:
        others = [inner for inner in atom.factors if inner is not unknown]
        degree = len(atom.factors) - len(others)
        found += [[ZERO] for _ in range(degree + 1 - len(found))]
        found[degree].append(Term(0, ((product(others), factor),)) if others else Term(factor))
    return [total(pieces) for pieces in found]


def polynomial(term: Term, variable: Var) -> list[Term] | None:
    """Return the coefficients of `term` in `variable`, or None if it occurs inside some other atom."""
    found = coefficients(term, variable)
    return None if any(variable in piece.variables for piece in found) else found


def affine(term: Term, variable: Var) -> tuple[Term, Term] | None:
    """Return (a, b) with term = a + b*variable, where neither contains the variable."""
    found = polynomial(term, variable)
    if found is None or len(found) > 2:
        return None
    return found[0], found[1] if len(found) == 2 else ZERO


def literals(condition: Cond) -> list[Comparison]:
    """Return the comparisons that the condition joins, each once."""
    if isinstance(condition, Comparison):
        return [condition]
    assert isinstance(condition, Junction)
    return list(dict.fromkeys(found for operand in condition.operands for found in literals(operand)))


def map_literals(condition: Cond, change: Callable[[Comparison], Cond]) -> Cond:
    if isinstance(condition, Comparison):
        return change(condition)
    assert isinstance(condition, Junction)
    return fold.junction(type(condition), [map_literals(operand, change) for operand in condition.operands])
