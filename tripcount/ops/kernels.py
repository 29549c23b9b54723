"""The functions that tripcount's lowering of a Numba kernel calls. `kernels.routines` defines them.

Besides the BLAS there is one routine for each function of `np.linalg`. Where LAPACK would leave factors and
pivots in its input, these leave it as it was, so a matrix that is never overwritten is never kept. They
take matrices by columns, and return 0, or 1 for a matrix that is singular, indefinite or not finite.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tripcount.ops import blas, libm
from tripcount.ops.floats import quotient
from tripcount.ops.operation import Operation, Site, pure
from tripcount.ops.routines import RESULT, Array, Binding, Routine, Storage, Structure
from tripcount.ops.values import Concrete, nearest, signed

PREFIX = "tripcount."
POWER = f"{PREFIX}power"
REAL_POWERS = {"float": f"{PREFIX}spower", "double": f"{PREFIX}dpower"}  # by the base's type
LARGEST_BY_SQUARING = 1 << 16  # for a larger exponent, Numba calls `pow`
_POWI = libm.FUNCTIONS["powi"]


def _power(_: Site, base: int, exponent: int) -> int | None:
    """It wraps. With a negative exponent it rounds toward 0, and gives the least integer for a base of 0."""
    if signed(exponent, 64) < 0 and signed(base, 64) not in (1, -1):
        return 0 if base else 1 << 63
    if signed(exponent, 64) > LARGEST_BY_SQUARING and abs(signed(base, 64)) > 1:
        return None  # Numba converts an infinite float, which gives poison
    return pow(base, exponent, 1 << 64)


def _real_power(at: Site, base: float, exponent: int) -> Concrete:
    """Round at each step of repeated squaring, as Numba does. `pow` may differ in the last digit."""
    left = abs(signed(exponent, 64))
    if left > LARGEST_BY_SQUARING and _POWI.value:
        return _POWI.value(at, base, exponent)
    product = 1.0
    while left:
        product = nearest(product * base, at.type) if left % 2 else product
        base, left = nearest(base * base, at.type), left // 2
    return nearest(quotient(1.0, product), at.type) if signed(exponent, 64) < 0 else product


def _routine(
    name: str, parameters: str, values: dict[str, str], adjoints: dict[str, str], **arrays: Array
) -> Routine:
    order = tuple(parameters.split())
    return Routine(
        name,
        order,
        {"a": _SQUARE} | arrays,
        (),
        values,
        adjoints,
        tuple(n for n in "nk" if n in order and RESULT not in values),
    )


_SQUARE = Array(Storage.FULL, "n", "n", "lda")
_DB = "solve(H(a), db)"
ROUTINES = (
    _routine(
        "solve",
        "trans n k a lda b ldb",
        {"b": "solve(a, b)"},
        {"a": f"-{_DB} @ H(new_b)", "b": _DB},
        a=replace(_SQUARE, turned_by="trans"),
        b=Array(Storage.FULL, "n", "k", "ldb"),
    ),
    _routine("inv", "n a lda", {"a": "inv(a)"}, {"a": "-H(new_a) @ da @ H(new_a)"}),
    _routine(
        "cholesky",
        "uplo n a lda u ldu",
        {"u": "H(cholesky(a))"},
        {"a": "solve(new_u, H(solve(new_u, half(new_u @ H(du)))))"},
        a=replace(_SQUARE, structure=Structure.HERMITIAN),
        u=replace(_SQUARE, stride="ldu"),
    ),
    _routine("det", "n a lda", {RESULT: "det(a)"}, {"a": "dresult * conj(det(a)) * inv(H(a))"}),
    _routine("logdet", "n a lda", {RESULT: "slogdet(a)[1]"}, {"a": "dresult * inv(H(a))"}),
    _routine("sign", "n a lda", {RESULT: "slogdet(a)[0]"}, {}),
)


def _variants(routine: Routine) -> Iterator[Operation]:
    """A result is stored through one more pointer."""
    order = (*routine.parameters, *[RESULT] * (RESULT in routine.values))
    arrays, positions = (
        [n for n in order if n in (*routine.arrays, RESULT)],
        {n: p for p, n in enumerate(order)},
    )
    letters = "".join("p" if name in arrays else "i" for name in order)
    for letter, real in zip(
        "sd" if routine.name in ("logdet", "sign") else "sdcz", blas.REALS * 2, strict=False
    ):
        complex = frozenset(arrays if letter in "cz" else ())
        binding = Binding(routine, real, complex, positions, dict.fromkeys(arrays, real), has_letters=False)
        yield blas.operation(f"{PREFIX}{letter}{routine.name}", binding, letters)


LIBRARY = (
    pure(POWER, _power, signature="ii>i", derivative={}),
    *(replace(_POWI, name=name, value=_real_power) for name in REAL_POWERS.values()),
    *(operation for routine in ROUTINES for operation in _variants(routine)),
)
