"""This module simplifies terms and conditions, by rewrites that hold only where some facts do."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, cast

from tripcount.arith import fold
from tripcount.arith.budget import Breadth, Quota, Size
from tripcount.arith.context import budget, memoized
from tripcount.arith.facts import Facts
from tripcount.arith.fold import eq, ge, gt, le, lt, ne, within
from tripcount.arith.rewrite import N, atoms, guards_items, rebuild_atom, rebuild_condition, substitute
from tripcount.arith.terms import (
    FALSE,
    TRUE,
    ZERO,
    And,
    Atom,
    Comparison,
    Cond,
    Eq,
    Extreme,
    Floor,
    Ge,
    Junction,
    Mod,
    Ne,
    Node,
    Select,
    Sum,
    Term,
    Var,
    by_key,
    total,
)

_NODES_PER_STEP = 12  # a large node counts as several rewrites
_WRAPPING = 1 << 5  # a smaller modulus is the program's own arithmetic, not a bit width


def simplify(node: N, facts: Facts) -> N:
    """Return a term or condition that equals `node` wherever `facts` hold."""
    if isinstance(node, Term) and node.is_linear:
        return node
    work = budget()
    if 2 * node.size > Size.BRIEF and not (
        work.may_search and work.allows(len(node.variables), Breadth.VARIABLES)
    ):
        work.offer(0)  # so that a spent budget is reported
        return prune(node, facts)
    plain, was_refused = _simplified(node, facts, work.may_search, work.is_ample, work.is_spent)
    work.exhaustions += was_refused  # so that a remembered result is reported as a new one is
    return plain


@memoized
def _simplified(node: N, facts: Facts, *_: bool) -> tuple[N, bool]:
    """Say too whether a search was refused. The other arguments are the state of the budget."""
    work = budget()
    breadth, refused = Breadth.CHEAP_REWRITES if work.is_spent else Breadth.REWRITES, work.exhaustions
    return _Simplifier(facts, Quota(work, breadth))(node), work.exhaustions > refused


def prune(node: N, facts: Facts) -> N:
    """Return an equal node without the choices and wraps that the facts evidently settle.

    This is the cheap tier of `simplify`: it looks at each atom once, and never reasons by cases.
    """
    return cast(N, _pruned(node, facts))


@memoized
def _pruned(node: Node, facts: Facts) -> Any:
    def again(inner: Any) -> Any:
        return inner if isinstance(inner, Term) and inner.is_linear else _pruned(inner, facts)

    if isinstance(node, Term):
        return node.with_atoms(lambda atom: None if isinstance(atom, (Var, Sum)) else _pruned(atom, facts))
    if isinstance(node, Cond):
        plain = rebuild_condition(node, again, again)
        if isinstance(plain, Comparison) and facts.is_evident(plain):
            return TRUE
        return FALSE if isinstance(plain, Comparison) and facts.is_evident(~plain) else plain
    assert isinstance(node, Atom)
    if isinstance(node, Select) and (test := again(node.condition)) in (TRUE, FALSE):
        return again(node.then if test is TRUE else node.otherwise)
    if isinstance(node, Mod) and _is_guard(node, facts):
        return node.term
    rebuilt = rebuild_atom(node, again, again)
    match rebuilt.atom:
        case Mod(x, m) if not m.parts:
            low, high = facts.range(x)
            if high - low < m.constant and low // m.constant == high // m.constant:
                return x - m * int(low // m.constant)
        case Extreme(operands, sign=sign) if len(operands) == 2:
            for kept, other in (operands, operands[::-1]):
                if facts.is_evident(ge((kept - other) * sign)):
                    return kept
    return rebuilt


def _is_guard(remainder: Mod, facts: Facts) -> bool:
    """An unrolled loop's remainder is known not to be 0. If it were rewritten, that fact would not match."""
    has_choice = any(isinstance(part, Select) for part, _ in remainder.dividend.parts)
    return remainder.high < _WRAPPING and has_choice and ne(remainder.term) in facts


def cases(atom: Atom) -> list[tuple[Cond, Term]]:
    """Return the arms of a select, max or min, each with a condition for it. One always holds."""
    if isinstance(atom, Select):
        return [(atom.condition, atom.then), (~atom.condition, atom.otherwise)]
    assert isinstance(atom, Extreme)
    first, rest = atom.operands[0], fold.extreme(type(atom), atom.operands[1:])
    wins = ge((first - rest) * atom.sign)
    return [(wins, first), (~wins, rest)]


def arms(term: Term) -> Iterator[Term]:
    """Yield each value that `term` can take, over the ways that its outermost selects and extremes go."""
    for atom, factor in term.parts:
        if isinstance(atom, Select | Extreme):
            for _, arm in cases(atom):
                yield from arms(term + (arm - atom.term) * factor)
            return
    yield term


def split(condition: Comparison, atom: Atom) -> Cond:
    """Return the equivalent of `condition` with `atom`, a select, max or min, replaced by its arms."""
    factor = condition.term.coefficient(atom)
    if isinstance(atom, Extreme) and isinstance(condition, Ge) and factor:  # max(a, b) >= c
        rest = condition.term - atom.term * factor
        join = fold.either if factor * atom.sign > 0 else fold.both
        return join(*[ge(rest + operand * factor) for operand in atom.operands])
    (test, first), (_, second) = cases(atom)
    return fold.choose(
        test,
        substitute(cast(Cond, condition), {atom: first}),
        substitute(cast(Cond, condition), {atom: second}),
    )


def readings(term: Term, modulus: int, facts: Facts) -> Iterator[Term]:
    """Yield terms congruent to `term` that may be easier to bound: itself, then with parts read unsigned."""
    yield term
    signed = [atom for atom, _ in term.parts for atom in atom.factors if _period(atom) % modulus == 0]
    unsigned = {atom: fold.mod(atom.term, _period(atom)) for atom in signed}
    for atom, _ in term.parts:  # a shifted number has two readings too
        if not isinstance(atom, Floor) or atom.divisor.parts or (inner := atom.dividend.atom) is None:
            continue
        if _period(inner) % (modulus * atom.divisor.constant) == 0:
            unsigned[atom] = fold.floor(fold.mod(inner.term, _period(inner)), atom.divisor)
    if unsigned:
        yield _reread(term, unsigned)
    if 1 < len(unsigned) <= 3:
        for atom, reading in unsigned.items():
            yield _reread(term, {atom: reading})
    seen = set()
    for fact in facts.mentioning(min(term.variables, key=by_key, default=None)):
        for atom in atoms(fact):
            if (
                not isinstance(atom, Mod)
                or atom.divisor.parts
                or atom.divisor.constant % modulus
                or atom in seen
            ):
                continue
            seen.add(atom)
            known = atom.dividend
            if known.atom is None and _is_plainer(known, term):
                for sign in (1, -1):
                    if all(term.coefficient(part) == sign * factor for part, factor in known.parts):
                        rest = fold.residue(term - known * sign, modulus)
                        yield rest + atom.term * sign
                        if (other := _reread(rest, unsigned)) is not rest:
                            yield other + atom.term * sign


def _is_plainer(first: Term, second: Term) -> bool:
    """Order terms so that rewriting one remainder as another must terminate."""
    return (first.size, _oddness(first.constant)) < (second.size, _oddness(second.constant))


def _oddness(constant: int) -> int:
    return min(abs(constant).bit_count(), 2)


def _period(atom: Atom) -> int:
    """Return 2**w if `atom` is a variable with the whole range of a signed w-bit number, and else 1."""
    if isinstance(atom, Var) and isinstance(atom.high, int) and atom.low == -atom.high - 1:
        return 2 * (atom.high + 1)
    return 1


def _reread(term: Term, unsigned: dict[Atom, Term]) -> Term:
    pieces = [Term(term.constant)]
    for atom, factor in term.parts:
        piece = Term(factor)
        for inner in atom.factors:
            piece *= unsigned.get(inner, inner.term)
        pieces.append(piece)
    return total(pieces)


@memoized
def _failures() -> dict[tuple[Node, frozenset[Cond]], bool]:
    """Return the attempts that changed nothing, each with whether the prover was allowed to search."""
    return {}


class _Simplifier:
    def __init__(self, facts: Facts, quota: Quota) -> None:
        self._facts = facts
        self._quota = quota  # shared with the simplifiers of the arms
        self._done: dict[Node, Any] = {}

    def _assuming(self, *conditions: Cond) -> _Simplifier:
        return _Simplifier(self._facts.assume(*conditions), self._quota)

    def _affords(self, node: Node) -> bool:
        return self._quota.take(1 + node.size // _NODES_PER_STEP)

    def _has_facts(self, term: Term) -> bool:
        return any(map(self._facts.mentioning, term.variables or (None,)))

    def _proves(self, condition: Cond) -> bool:
        """Try to prove `condition`. A failed proof is the costly kind, so it counts against the quota."""
        if not self._quota.take(0):
            return condition is TRUE
        if not (proved := self._facts.proves(condition, briefly=not budget().is_ample)):
            self._affords(condition)
        return proved

    def __call__(self, node: N) -> N:
        plain: Any = self._term(node) if isinstance(node, Term) else self._test(node)
        return plain  # type: ignore[no-any-return]

    def _unless_hopeless(self, node: Any, unchanged: N, rewrite: Callable[[Any], N]) -> N:
        """Apply `rewrite` to `node`, unless that changed nothing before and no new fact bears on it."""
        attempt, failures, searches = (
            (node, self._facts.nearest(node.variables)),
            _failures(),
            budget().may_search,
        )
        if failures.get(attempt, -1) >= searches or not self._affords(node):
            return unchanged
        result = rewrite(node)
        if result is unchanged:
            failures[attempt] = searches
        return result

    def _test(self, node: Cond) -> Cond:
        done: Cond | None = self._done.get(node)
        if done is None:
            done = self._done[node] = self._unless_hopeless(node, node, self._condition)
        return done

    def _term(self, term: Term) -> Term:
        if term.is_linear:
            return term
        term = self._parts(term)
        return self._one_case(self._rounded_up(term)) if len(term.parts) > 1 else term

    def _parts(self, term: Term) -> Term:
        return term.with_atoms(self._atom)

    def _one_case(self, term: Term) -> Term:
        """Merge two selects that cancel, as when a truncated quotient is then corrected downward."""
        choices = [atom for atom, _ in term.parts if isinstance(atom, Select)]
        if len(choices) != 2 or term.size > Size.CONDITION:
            return term
        test = min(choices, key=lambda choice: choice.condition.size).condition
        for case in (test, ~test):
            plain = self._assuming(case)._parts(term)
            if 2 * plain.size < term.size and self._assuming(~case)._proves(eq(term, plain)):
                return plain
        return term

    def _rounded_up(self, term: Term) -> Term:
        """Rewrite x // d + (x % d != 0), or the same with `> 0`, as a ceiling."""
        for atom, factor in term.parts:
            if not isinstance(atom, Floor):
                continue
            x, d = atom.dividend, atom.divisor
            for uneven, otherwise in ((gt(fold.mod(x, d)), atom.term), (ne(fold.mod(x, d)), None)):
                for extra in (fold.indicator(uneven), 1 - fold.indicator(~uneven)):
                    rest = term - (atom.term + extra) * factor
                    if len(rest.parts) != len(term.parts) - 2:
                        continue
                    if self._proves(gt(d)):
                        return rest + fold.ceiling(x, d) * factor
                    if otherwise is not None:
                        return rest + fold.select(gt(d), fold.ceiling(x, d), otherwise) * factor
        return term

    def _atom(self, atom: Atom) -> Term | None:
        if isinstance(atom, Var):
            return None
        done: Term | None = self._done.get(atom)
        if done is None:
            done = self._done[atom] = self._unless_hopeless(atom, atom.term, self._fresh_atom)
        return done

    def _fresh_atom(self, atom: Atom) -> Term:
        match atom:
            case Select():
                return self._select(atom)
            case Sum(body, index, count):
                count = self(count)
                if index in count.variables or self._facts.mentioning(index):
                    return fold.open_sum(body, index, count)  # outside the sum it means something else
                return fold.open_sum(self._assuming(lt(index.term, count))(body), index, count)
            case Extreme(operands):
                return self._extreme(type(atom), [self(operand) for operand in operands])
            case Mod() if _is_guard(atom, self._facts):
                return atom.term
        rebuilt = rebuild_atom(atom, self, self)
        if not isinstance(atom, Floor | Mod):
            return rebuilt
        # Folding can bring a new division to the top, but what is below it is already simple.
        return rebuilt.with_atoms(self._division)

    def _division(self, atom: Atom) -> Term:
        if not isinstance(atom, Floor | Mod):
            return atom.term
        x, d, proves = atom.dividend, atom.divisor, self._proves
        if not d.parts:
            return self._remainder(atom) if isinstance(atom, Mod) else self._quotient(atom)
        if proves(within(x, 0, d - 1)):
            return x if isinstance(atom, Mod) else ZERO
        if not proves(ne(d)):
            return atom.term
        whole, rest = divide(x, d)
        return fold.mod(rest, d) if isinstance(atom, Mod) else whole + fold.floor(rest, d)

    def _remainder(self, atom: Mod) -> Term:
        x, m, proves = atom.dividend, atom.divisor.constant, self._proves
        if m < _WRAPPING and self._has_facts(x) and proves(eq(atom.term)):
            return ZERO
        for reading in readings(x, m, self._facts):
            if reading is atom.term:
                continue
            for wraps in (0, -1, 1):
                shifted = reading - wraps * m
                if shifted.high >= 0 and shifted.low < m and proves(within(shifted, 0, m - 1)):
                    return shifted if reading is x else self._reading(shifted)
        return atom.term

    def _reading(self, term: Term) -> Term:
        """Drop the unsigned readings that `readings` brought in where the sign is known."""
        plain = {
            atom: atom.dividend
            for part, _ in term.parts
            for atom in part.factors
            if isinstance(atom, Mod) and self._proves(within(atom.dividend, 0, atom.divisor - 1))
        }
        return substitute(term, cast("dict[Atom, Term]", plain)) if plain else term

    def _quotient(self, atom: Floor) -> Term:
        x, d = atom.dividend, atom.divisor.constant
        for value in (0, -1) if self._has_facts(x) else ():
            if self._proves(within(x, value * d, value * d + d - 1)):
                return Term(value)
        whole, rest = divide(x, atom.divisor)
        return whole + fold.floor(rest, d)

    def _extreme(self, kind: type[Extreme], operands: list[Term]) -> Term:
        folded = fold.extreme(kind, tuple(operands))
        if not isinstance(folded.atom, kind):
            return folded
        kept = list(folded.atom.operands)
        for operand in sorted(kept, key=lambda term: -term.size):
            others = [other for other in kept if other is not operand]
            if others and self._proves(fold.either(*[ge((o - operand) * kind.sign) for o in others])):
                kept = others
        plain = _factored(kind, kept)
        choice = next((term.atom for term in kept if isinstance(term.atom, Select)), None)
        if choice is not None and len(kept) == 2 and not all(term.parts for term in kept):
            # max(0, c ? a : b) is c ? max(0, a) : max(0, b).
            (other,) = [term for term in kept if not term.parts]
            arms = [fold.extreme(kind, (other, arm)) for arm in (choice.then, choice.otherwise)]
            return min(plain, self(fold.select(choice.condition, *arms)), key=lambda term: term.size)
        return plain

    def _select(self, atom: Select) -> Term:
        condition = self(atom.condition)
        if condition is TRUE or condition is FALSE:
            return self(atom.then if condition is TRUE else atom.otherwise)
        yes, no = self._assuming(condition), self._assuming(~condition)
        then, otherwise = yes(atom.then), no(atom.otherwise)
        if (then - otherwise).parts and not guards_items(atom):
            if isinstance(condition, And):  # a part is idle if the arms are equal where it alone fails
                for part in condition.operands:
                    rest = fold.both(*[other for other in fold.conjuncts(condition) if other is not part])
                    if rest is not TRUE and self._assuming(rest, ~part)._proves(eq(then, otherwise)):
                        condition = rest
                no = self._assuming(~condition)
                yes = self._assuming(condition)
            if no._proves(eq(then, otherwise)):
                return then
            if yes._proves(eq(then, otherwise)):
                return otherwise
            if yes._proves(ge(then, otherwise)) and no._proves(le(then, otherwise)):
                return fold.maximum(then, otherwise)
            if yes._proves(le(then, otherwise)) and no._proves(ge(then, otherwise)):
                return fold.minimum(then, otherwise)
        return fold.select(condition, then, otherwise)

    def _condition(self, condition: Cond) -> Cond:
        if isinstance(condition, Junction):
            return self._junction(condition)
        plain = rebuild_condition(condition, self, self)
        if not isinstance(plain, Comparison):
            return plain if plain.size >= condition.size else self(plain)
        if self._proves(plain):
            return TRUE
        if self._proves(~plain):
            return FALSE
        for atom, _ in plain.term.parts:
            if isinstance(atom, Select | Extreme) and atom.size < Size.BRIEF:
                arms = split(plain, atom)
                if arms.size < plain.size:
                    return self(arms)
        if isinstance(plain, Eq | Ne) and len(plain.term.parts) == 1:
            return self._equality(plain)
        return plain

    def _equality(self, condition: Eq | Ne) -> Cond:
        """Rewrite `n mod 2**w == c` as a test of n itself, if only one value of n satisfies it."""
        atom, factor = condition.term.parts[0]
        if isinstance(atom, Mod) and not atom.divisor.parts and factor == 1:
            x, m = atom.dividend + condition.term.constant, atom.divisor.constant
            if x.high - x.low < 2 * m:
                wraps = range(-(-int(x.low) // m), int(x.high) // m + 1)
                equal = fold.either(*[eq(x, wrap * m) for wrap in wraps])
                if not isinstance(equal, Junction):
                    return equal if isinstance(condition, Eq) else ~equal
        return condition

    def _junction(self, condition: Junction) -> Cond:
        operands = sorted(condition.operands, key=lambda operand: -operand.size)
        for place, operand in enumerate(operands):
            others = operands[:place] + operands[place + 1 :]
            given = others if isinstance(condition, And) else [~other for other in others]
            operands[place] = self._assuming(*given)(operand)
            if operands[place] is (FALSE if isinstance(condition, And) else TRUE):
                break
        return fold.junction(type(condition), operands)


def _factored(kind: type[Extreme], operands: list[Term]) -> Term:
    """Return the `kind` of `operands`, factored: min(max(0, a), max(0, b)) is max(0, min(a, b))."""
    inner = [term.atom for term in operands if isinstance(term.atom, Extreme) and term.atom.sign != kind.sign]
    if len(inner) == len(operands) > 1:
        shared = [term for term in inner[0].operands if all(term in atom.operands for atom in inner)]
        rests = [tuple(term for term in atom.operands if term not in shared) for atom in inner]
        if shared and all(rests):
            dual = type(inner[0])
            return fold.extreme(
                dual, (*shared, fold.extreme(kind, tuple(fold.extreme(dual, r) for r in rests)))
            )
    return fold.extreme(kind, tuple(operands))


def divide(dividend: Term, divisor: Term) -> tuple[Term, Term]:
    """Return (q, r) with dividend = q*divisor + r and r as small as is easy. The divisor is not 0."""
    whole, rest = ZERO, dividend
    for atom, factor in dividend.parts:
        if isinstance(atom, Mod) and atom.divisor is divisor:  # x % d = x - d*(x // d)
            opened = rest + (atom.dividend - atom.term) * factor
            if len(opened.parts) < len(rest.parts):
                whole, rest = whole - fold.floor(atom.dividend, divisor) * factor, opened
    if not divisor.parts:
        return whole, rest
    lead, scale = max(divisor.parts, key=lambda part: len(part[0].factors))
    for atom, factor in rest.parts:
        others = list(atom.factors)
        if factor % scale == 0 and all(others.count(f) >= lead.factors.count(f) for f in lead.factors):
            step = Term(factor // scale)
            for inner in lead.factors:
                others.remove(inner)
            for inner in others:
                step *= inner.term
            if len((smaller := rest - step * divisor).parts) < len(rest.parts):
                whole, rest = whole + step, smaller
    return whole, rest
