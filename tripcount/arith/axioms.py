"""These axioms tell the prover about each kind of atom. They are conditions that hold for all values.

Some use `Eq` and `Ge` directly, since folding would turn a test of the atom into one of its operands.
"""

from __future__ import annotations

from tripcount.arith.context import pure
from tripcount.arith.fold import both, either, eq, floor, ge, gt, le, lt, ne, within
from tripcount.arith.terms import (
    TRUE,
    Atom,
    BitAnd,
    Cond,
    Digits,
    Eq,
    Extreme,
    Floor,
    Ge,
    Mod,
    Power,
    Product,
    Root,
    Select,
    Term,
    product,
)


@pure
def axioms(atom: Atom) -> tuple[Cond, ...]:
    return tuple(condition for condition in _axioms(atom, atom.term) if condition is not TRUE)


def _axioms(atom: Atom, z: Term) -> list[Cond]:
    match atom:
        case Floor(x, d) if not d.parts:
            return [ge(x, z * d), lt(x, z * d + d)]
        case Floor(x, d):
            return [
                either(le(d), within(z, 0, x), within(z, x, -1)),
                either(le(d), within(x - z * d, 0, d - 1)),
                either(ge(d), within(x - z * d, d + 1, 0)),
                *_signs(d, z),
                either(le(d, 1), lt(x), le(z * 2, x)),
            ]
        case Mod(x, d) if not d.parts:
            return [eq(z, x - floor(x, d) * d)]
        case Mod(x, d):
            return [
                either(le(d), within(z, 0, d - 1)),
                either(ge(d), within(z, d + 1, 0)),
                either(eq(d), eq(z, x - floor(x, d) * d)),
            ]
        case Extreme(operands):
            bounds = [ge((z - operand) * atom.sign) for operand in operands]
            return [*bounds, either(*[le((z - operand) * atom.sign) for operand in operands])]
        case Select(condition, then, otherwise):
            return [either(both(condition, Eq(z - then)), both(~condition, Eq(z - otherwise)))]
        case Product((first, *rest)):
            return [*_signs(first.term, product(rest).term), *_signs(product(rest).term, first.term)]
        case Power(x, base):
            return [gt(z, x), either(gt(x), Eq(z - 1)), either(le(x), Ge(z - base))]
        case Digits(x, _) | Root(x, _):
            return [either(both(le(x), Ge(-z)), both(Ge(z - 1), le(z, x)))]
        case BitAnd(x, y):
            return [
                either(lt(x), within(z, 0, x)),
                either(lt(y), within(z, 0, y)),
                either(ge(x), ge(y), both(le(z, x), le(z, y), gt(z, x + y))),
                either(ge(x), gt(z, x + y)),
                either(ge(y), gt(z, x + y)),
                either(ne(x + y), eq(x), gt(z)),
            ]
    return []


def _signs(scale: Term, x: Term) -> list[Cond]:
    """Return axioms that compare `scale*x` with `scale` and with 0, by the sign of `x`."""
    z = scale * x
    return [
        either(lt(scale), le(x), ge(z, scale)),
        either(lt(scale), ge(x), le(z, -scale)),
        either(gt(scale), le(x), le(z, scale)),
        either(gt(scale), ge(x), ge(z, -scale)),
        either(lt(scale), le(x, 1), ge(z, scale * 2)),
        either(ne(x), eq(z)),
        either(ne(x, 1), eq(z, scale)),
    ]


@pure
def between_products(first: Product, second: Product) -> tuple[Cond, ...]:
    """Return axioms that order two products with a common factor as their other factors are ordered."""
    shared = next((factor for factor in first.operands if factor in second.operands), None)
    if shared is None:
        return ()
    cofactors = []
    for operands in (list(first.operands), list(second.operands)):
        operands.remove(shared)
        cofactors.append(product(operands).term)
    return tuple(c for c in _signs(shared.term, cofactors[0] - cofactors[1]) if c is not TRUE)
