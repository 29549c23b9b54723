"""A count's condition in words, as far as it only says that buffers are apart or that nothing overflows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from tripcount.arith.fold import both, conjuncts, disjuncts
from tripcount.arith.rewrite import atoms, float_variables, literals, replace_elements, substitute
from tripcount.arith.terms import TRUE, Cond, Element, Extreme, Ge, Select, Sum, Term, Var
from tripcount.summaries.inputs import Input
from tripcount.symbolic.count import Count
from tripcount.symbolic.parts import LONG

_HUGE = 1 << 30
_SMALL = 16
_NO_OVERFLOW = "no integer overflows"


@dataclass(frozen=True, slots=True)
class Worded:
    words: tuple[str, ...]
    rest: Count  # the count under what is left of its condition

    def text(self, rest: str) -> str | None:
        """Join the words and `rest`, which is what is left as text."""
        tests = [] if self.rest.estimate.condition is TRUE else [rest]
        return " and ".join((*tests, *self.words)) or None


def worded(count: Count, inputs: Mapping[str, Input]) -> Worded:
    condition = count.estimate.condition
    if condition is TRUE or count.estimate.term is None:
        return Worded((), count if condition is TRUE else _under(count, []))
    pointers = {v: name for v, name in count.names.items() if name in inputs and inputs[name].is_pointer}
    apart: dict[str, dict[str, None]] = {}
    rest = []
    for test in conjuncts(condition):
        pairs = _pairs(test, pointers)
        for pair in pairs:
            first, second = sorted(name.removesuffix(".address") for name in pair)
            apart.setdefault(first, {})[second] = None
        rest += [] if pairs else [test]
    words = [f"{name} is apart from {', '.join(sorted(apart[name]))}" for name in sorted(apart)]
    left = _under(count, rest) if apart else count
    is_long = len(left.condition_text) > LONG
    plain = [test for test in rest if not (_is_over_items(test) or (is_long and _limits_a_size(test)))]
    if len(plain) < len(rest):
        words, left = [*words, _NO_OVERFLOW], _under(count, plain)
    return Worded(tuple(words), left)


def _under(count: Count, tests: list[Cond]) -> Count:
    return Count(replace(count.estimate, condition=both(*tests)), count.name_of)


def _pairs(test: Cond, pointers: Mapping[Var, str]) -> list[tuple[str, str]]:
    """Return buffers whose being apart is enough for the test. It may also hold where a loop does not run."""
    if pair := _separated(test, pointers):
        return [pair]
    for way in disjuncts(test):
        pairs = [_separated(part, pointers) for part in conjuncts(way)]
        if all(pairs):
            return list(filter(None, pairs))
    return []


def _separated(test: Cond, pointers: Mapping[Var, str]) -> tuple[str, str] | None:
    """Return the two buffers of a test that one ends before the other starts, or the other way round."""
    ways = [way.term for way in disjuncts(test) if isinstance(way, Ge)]
    for one, other in combinations(ways, 2):
        firsts, seconds = (
            (_rising(a, 1) & _rising(b, -1) & pointers.keys()) - _rising(a, -1)
            for a, b in ((one, other), (other, one))
        )
        if len(firsts) == len(seconds) == 1 and firsts != seconds:
            return pointers[firsts.pop()], pointers[seconds.pop()]
    return None


def _rising(term: Term, sign: int) -> set[Var]:
    """Return the variables that are added to the term, or with a negative `sign` subtracted from it."""
    found: set[Var] = set()
    for atom, factor in term.parts:
        if isinstance(atom, Var) and factor == sign:
            found.add(atom)
        elif isinstance(atom, Extreme) and abs(factor) == 1:
            found = found.union(*(_rising(operand, sign * factor) for operand in atom.operands))
    return found


def _limits_a_size(test: Cond) -> bool:
    """Say whether the test holds wherever some number is within the range of a wide type."""
    limits = (way for way in disjuncts(test) if isinstance(way, Ge) and way.term.constant >= _HUGE)
    return any(map(_holds_of_small_numbers, limits))


def _is_over_items(test: Cond) -> bool:
    """Say whether it only goes through an array to see that arithmetic on the items fits the type."""
    bodies = [atom.body for atom in atoms(test) if isinstance(atom, Sum)]
    choices = [atom for body in bodies for atom in atoms(body) if isinstance(atom, Select)]
    inner = [each for choice in choices for each in literals(choice.condition)]
    is_of_limits = bool(inner) and all(abs(each.term.constant) >= _HUGE for each in inner)
    return is_of_limits and _holds_of_small_numbers(test)


def _holds_of_small_numbers(test: Cond) -> bool:
    """A huge constant is also in a test of a float's precision, and in any comparison of a wrapped value."""
    if float_variables(test):
        return False

    def small(atom: Var | Element) -> Term:
        low = max(atom.low, 0)
        return Var(f"#small {atom.key}", low, max(low, min(atom.high, _SMALL))).term

    test = substitute(test, {variable: small(variable) for variable in test.variables})
    return replace_elements(test, small) is TRUE
