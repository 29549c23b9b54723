"""Keeps powers small. 2**n has no useful width, yet Min(2**n, m) and m // 2**n are small for every n.

A term *saturated at L* equals the original wherever either is within [-L, L], and elsewhere has its
sign. Each rule below says how far an operand must be exact for the result to be saturated.
"""

from __future__ import annotations

import math

from tripcount.arith import fold
from tripcount.arith import terms as t
from tripcount.arith.rewrite import atoms, rebuild_atom, rebuild_condition
from tripcount.arith.terms import ONE, Atom, Cond, Limit, Node, Term, total

_TAME = 1 << 128


def saturate(term: Term, limit: Limit) -> Term:
    """`term` saturated at `limit`, with as few huge powers as can be. An infinite limit means exact."""
    if not _is_wild(term):
        return term
    wild = Term(0, tuple(part for part in term.parts if _is_wild(part[0])))
    pieces = [atom.term * factor for atom, factor in wild.parts]
    slack = _magnitude(term - wild)
    if len(pieces) > 1:  # they must not cancel
        slack += min(sum(max(-piece.low, 0) for piece in pieces), sum(max(piece.high, 0) for piece in pieces))
    return term - wild + total(_atom(atom, _sum(limit, slack)) * factor for atom, factor in wild.parts)


def saturate_condition(condition: Cond) -> Cond:
    return rebuild_condition(condition, lambda term: saturate(term, 0), saturate_condition)


def _is_wild(node: Node) -> bool:
    """Whether it has a huge power, other than one that is reduced as it is computed."""
    if isinstance(node, t.Mod) and isinstance(node.dividend.atom, t.Power):
        return _is_wild(node.dividend.atom.operand) or _is_wild(node.divisor)
    if isinstance(node, t.Power) and node.high > _TAME:
        return True
    return any(isinstance(atom, t.Power) for atom in atoms(node)) and any(map(_is_wild, node.children))


def _magnitude(term: Term) -> Limit:
    return max(abs(term.low), abs(term.high))


def _sum(a: Limit, b: Limit) -> Limit:
    return a + b if max(a, b) < 1 << 500 else math.inf


def _times(a: Limit, b: Limit) -> Limit:
    return a * b if max(a, b) < 1 << 500 else math.inf


def _exact(term: Term) -> Term:
    return saturate(term, math.inf)


def _atom(atom: Atom, limit: Limit) -> Term:
    match atom:
        case t.Power(operand, base) if isinstance(limit, int):
            most = t.Digits.apply(limit, base)
            return fold.power(base, fold.minimum(saturate(operand, most), most))
        case t.Product() | t.Extreme() | t.Select():
            return rebuild_atom(atom, lambda term: saturate(term, limit), saturate_condition)
        case t.Floor(x, d) if not _is_wild(d):
            return fold.floor(saturate(x, _times(limit + 1, _magnitude(d))), d)
        case t.Floor(x, d) if not _is_wild(x):  # 0 or -1 for any larger divisor
            return fold.floor(x, saturate(d, _magnitude(x)))
        case t.Mod(x, d) if not _is_wild(x):  # x or x + d for any larger divisor
            return fold.mod(x, saturate(d, _sum(limit, _magnitude(x))))
        case t.Mod(x, d) if not _is_wild(d):
            return _remainder(x, d)
        case t.Root(operand, degree) if isinstance(limit, int):
            return fold.root(saturate(operand, (limit + 1) ** degree), degree)
        case t.BitAnd(left, right):
            for mask, other in ((left, right), (right, left)):
                if mask.low >= 0 and isinstance(mask.high, int) and not _is_wild(mask):
                    return fold.bit_and(mask, _remainder(other, Term(1 << mask.high.bit_length())))
        case t.Sum(body, index, count) if body.low >= 0:
            return fold.open_sum(saturate(body, limit), index, _exact(count))
    return rebuild_atom(atom, _exact, saturate_condition)


def _remainder(dividend: Term, divisor: Term) -> Term:
    """The remainder, with each power reduced on its own. It is built unfolded, or that would be undone."""
    pieces = [Term(dividend.constant)]
    for atom, factor in dividend.parts:
        factors = [
            t.Mod(_exact(inner.term), divisor).term if isinstance(inner, t.Power) else _exact(inner.term)
            for inner in atom.factors
        ]
        pieces.append(math.prod(factors, start=ONE) * factor)
    return t.Mod(total(pieces), divisor).term
