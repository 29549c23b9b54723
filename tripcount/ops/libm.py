"""Mathematical functions. Each is described once, for libm, LLVM's intrinsics and other libraries."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from tripcount.ops import floats
from tripcount.ops.floats import quotient, real
from tripcount.ops.operation import MemoryEffects, Operation, Read, Site, partials, pure
from tripcount.ops.values import Concrete, signed


def _logarithm(function: Callable[[float], float], pole: float = 0.0) -> Callable[..., float]:
    return real(lambda a: -math.inf if a == pole else function(a))


def _atanh(a: float) -> float:
    return a * math.inf if abs(a) == 1 else math.atanh(a)


def _power(a: float, b: float) -> float:
    try:
        return math.pow(a, b) if a or not b < 0 else _infinite_power(a, b)
    except OverflowError:
        return _infinite_power(a, b)


def _infinite_power(a: float, b: float) -> float:
    return math.copysign(math.inf, a) if b % 2 == 1 else math.inf


def _fused(a: float, b: float, c: float) -> float | Fraction:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    return (Fraction(a) * Fraction(b) + Fraction(c) or a * b + c) if math.isfinite(c) else c


def _extreme(pick: Callable[..., float], keeps_nan: bool) -> Callable[..., float]:
    def value(_: Site, *pair: float) -> float:
        numbers = [each for each in pair if not math.isnan(each)]
        if len(numbers) < (2 if keeps_nan else 1):
            return math.nan
        return pick(numbers, key=lambda each: (each, math.copysign(1, each)))

    return value


def _to_whole(function: Callable[[float], int]) -> Callable[..., float]:
    return real(lambda a: math.copysign(function(a), a) if math.isfinite(a) else a)


def _half_away(a: float) -> int:
    return int(Fraction(a) + Fraction(1 if a > 0 else -1, 2))


def _to_integer(function: Callable[[float], int]) -> Callable[..., int]:
    """The result is unspecified, but not poison, for a number that does not fit."""
    return lambda at, a: function(a) % (1 << at.type.bits) if math.isfinite(a) else 0


def _with_integer(function: Callable[[float, int], float]) -> Callable[..., float]:
    return lambda at, a, n: real(function)(at, a, signed(n, at.widths[1]))


def _function(
    names: str, value: Callable[..., Concrete] | None, *slopes: str | tuple[Read, ...] | None, **facts: Any
) -> list[Operation]:
    usual = {"signature": "f" * max(len(slopes), 1) + ">f", "exact": False, "propagates_poison": False}
    return [pure(name, value, derivative=partials(*slopes), **usual | facts) for name in names.split()]


_exact = partial(_function, exact=True)
_selects = partial(_function, choice="r == a")
_WINNER, _SIGN = ("choice", "1 - choice"), "2 * choice - 1"
_FREM = next(each.value for each in floats.OPCODES if each.name == "frem")

# The functions are in the form of intrinsics here: they touch no memory, not even errno.
_ALL = (
    *_function("sin", real(math.sin), "cos(a)"),
    *_function("cos", real(math.cos), "-sin(a)"),
    *_function("tan", real(math.tan), "1 + r * r"),
    *_function("sinpi", None, "pi * cos(pi * a)"),
    *_function("cospi", None, "-pi * sin(pi * a)"),
    *_function("asin", real(math.asin), "1 / sqrt(1 - a * a)"),
    *_function("acos", real(math.acos), "-1 / sqrt(1 - a * a)"),
    *_function("atan", real(math.atan), "1 / (1 + a * a)"),
    *_function("atan2", real(math.atan2), *(f"{top} / hypot(a, b) / hypot(a, b)" for top in ("b", "-a"))),
    *_function("sinh", real(math.sinh), "cosh(a)"),
    *_function("cosh", lambda at, a: real(math.cosh)(at, abs(a)), "sinh(a)"),
    *_function("tanh", real(math.tanh), "1 - r * r"),
    *_function("asinh", real(math.asinh), "1 / hypot(a, 1)"),
    *_function("acosh", real(math.acosh), "1 / (sqrt(a - 1) * sqrt(a + 1))"),
    *_function("atanh", real(_atanh), "1 / (1 - a * a)"),
    *_function("exp", real(math.exp), "r"),
    *_function("exp2", real(math.exp2), "r * log(2)"),
    *_function("exp10", real(partial(_power, 10.0)), "r * log(10)"),
    *_function("expm1", real(math.expm1), "r + 1"),
    *_function("log", _logarithm(math.log), "1 / a"),
    *_function("log2", _logarithm(math.log2), "1 / (a * log(2))"),
    *_function("log10", _logarithm(math.log10), "1 / (a * log(10))"),
    *_function("log1p", _logarithm(math.log1p, -1.0), "1 / (1 + a)"),
    *_function("pow", real(_power), "b * pow(a, b - 1)", "pow(a, b) * log(a)"),
    *_function("powi", _with_integer(_power), "b * pow(a, b - 1)", signature="fi>f"),
    *_exact("sqrt", real(math.sqrt), "0.5 / r"),
    *_function("rsqrt", real(lambda a: quotient(1, math.sqrt(a))), "-0.5 * r * r * r"),
    *_function("cbrt", real(math.cbrt), "1 / (3 * r * r)"),
    # Gradients know the form `a / hypot(..)`, and make it 0 at the origin.
    *_function("hypot", real(math.hypot), "a / hypot(a, b)", "b / hypot(a, b)"),
    *_function("erf", real(math.erf), "2 / sqrt(pi) * exp(-a * a)"),
    *_function("erfc", real(math.erfc), "-2 / sqrt(pi) * exp(-a * a)"),
    *_function("lgamma", None, "digamma(a)"),  # which is not in libm
    *_function("tgamma", None, "r * digamma(a)"),
    *_function("gamma", None, (0,)),  # either of those two, depending on the C library
    *_function("j0", None, "-j1(a)"),
    *_function("y0", None, "-y1(a)"),
    *_function("j1", None, "(j0(a) - jn(2, a)) / 2"),
    *_function("y1", None, "(y0(a) - yn(2, a)) / 2"),
    *_function("jn", None, None, "(jn(a - 1, b) - jn(a + 1, b)) / 2", signature="if>f"),
    *_function("yn", None, None, "(yn(a - 1, b) - yn(a + 1, b)) / 2", signature="if>f"),
    *_exact("fma", real(_fused), "b", "a", "1"),
    *_function("fmuladd", real(_fused), "b", "a", "1"),
    *_exact("fmod", _FREM, "1", "-roundeven((a - fmod(a, b)) / b)"),
    *_exact("remainder", real(math.remainder), "1", "-roundeven((a - remainder(a, b)) / b)"),
    *_exact("ldexp scalbn", _with_integer(math.ldexp), "ldexp(1, b)", signature="fi>f"),
    *_function("canonicalize arithmetic.fence", real(float), "1"),
    *_function("nextafter", None, "1", None),
    *_selects("fmin minnum minimumnum", _extreme(min, False), *_WINNER),
    *_selects("fmax maxnum maximumnum", _extreme(max, False), *_WINNER),
    *_selects("minimum", _extreme(min, True), *_WINNER, exact=True),
    *_selects("maximum", _extreme(max, True), *_WINNER, exact=True),
    *_selects("fabs", real(abs), _SIGN, exact=True),
    *_selects("copysign", real(math.copysign), _SIGN, None, exact=True),
    *_exact("fdim", real(lambda a, b: 0.0 if a <= b else a - b), "choice", "-choice", choice="a > b"),
    # These are constant between their steps.
    *_exact("floor", _to_whole(math.floor)),
    *_exact("ceil", _to_whole(math.ceil)),
    *_exact("trunc", _to_whole(math.trunc)),
    *_exact("round", _to_whole(_half_away)),
    *_exact("roundeven rint nearbyint", _to_whole(round)),
    *_function("lround llround", _to_integer(_half_away), signature="f>i"),
    *_function("lrint llrint", _to_integer(round), signature="f>i"),
    *_function("logb", None),
    *_function("ilogb isnan isinf finite signbit", None, signature="f>i"),
    # These have two results. An intrinsic returns a struct, and the C library writes through pointers.
    *_function("sincos sincospi", None, (0,), signature="fpp>v"),
    *_function("frexp", None, (0,), signature="fp>f"),
    *_function("modf", None, (), signature="fp>f"),
    *_function("remquo", None, (), (0, 1), signature="ffp>f"),
)
FUNCTIONS = {each.name: each for each in _ALL}

_ONLY_INTRINSICS = """powi fmuladd canonicalize arithmetic.fence minnum maxnum minimum maximum minimumnum
    maximumnum sincospi"""
_ALSO_INTRINSICS = """sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 pow sqrt
    fma ldexp fabs copysign floor ceil trunc round roundeven rint nearbyint lround llround lrint llrint sincos
    frexp modf"""
_EFFECTS_UNKNOWN = "sinpi cospi rsqrt isnan isinf finite signbit gamma"  # not every C library has them
SIGN_OF_GAMMA = "signgam"  # `lgamma` also writes this global, which its entry leaves out


def _in_c(function: Operation) -> Operation:
    results = tuple(position for position, kind in enumerate(function.signature) if kind == "p")
    effects = MemoryEffects(writes=results, sets_errno=True)
    return replace(function, memory=effects, repeatable=not results, speculatable=False)


def _elsewhere(function: Operation) -> Operation:
    """Another library's version, which may take a mask, or hand back its results in another way."""
    inputs, pointer, _ = function.signature.partition(">")[0].partition("p")
    signature = inputs + (".*" if pointer else "[fi]*>.")
    return replace(_in_c(function), signature=signature, value=None, exact=False, memory=None)


INTRINSICS = tuple(
    replace(FUNCTIONS[name], name=f"llvm.{name}", signature=".*")
    for name in f"{_ONLY_INTRINSICS} {_ALSO_INTRINSICS}".split()
)
LIBRARY = {
    name + precision: _in_c(function)
    for name, function in FUNCTIONS.items()
    if name not in f"{_ONLY_INTRINSICS} {_EFFECTS_UNKNOWN}".split()
    for precision in ("", "f", "l")
} | {
    f"numba_{name}{precision}": replace(FUNCTIONS["tgamma" if name == "gamma" else name], speculatable=False)
    for name in ("gamma", "lgamma", "erf", "erfc", "ldexp")
    for precision in ("", "f")
}
VARIANTS = {name: _elsewhere(function) for name, function in FUNCTIONS.items()}
# A program is free to use any other name. `gamma` is in no standard, and libraries disagree on what it is.
C_NAMES = frozenset(FUNCTIONS).difference(_ONLY_INTRINSICS.split(), ["gamma"])
