"""The BLAS of levels 1 to 3, and the names and conventions by which C and Fortran call it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tripcount.ir.model import Type, TypeKind, integer_type
from tripcount.ops.operation import MemoryEffects, Operation
from tripcount.ops.routines import RESULT, Array, Binding, Dimension, Either, Routine, Storage, Structure

_FLAGS = frozenset({"trans", "transa", "transb", "uplo", "diag", "side"})
_SCALARS = frozenset({"alpha", "beta", "cos", "sin"})


_Formulas = tuple[dict[str, str], dict[str, str]]  # the values, and the adjoints


def _routines(names: str, parameters: str, formulas: _Formulas, **arrays: Array) -> Iterator[Routine]:
    """By default `x` and `y` have `n` items."""
    order = tuple(parameters.split())
    arrays = {name: _vector("n", name) for name in "xy" if name in order} | arrays
    scalars = tuple(name for name in order if name in _SCALARS)
    for name in names.split():
        positive = (*(each for each in "mn" if each in order), *["incx"] * (name in ("scal", "asum", "amax")))
        yield Routine(name, order, arrays, scalars, *formulas, positive)


def _vector(count: Dimension, name: str) -> Array:
    return Array(Storage.VECTOR, count, stride=f"inc{name}")


def _full(rows: Dimension, columns: Dimension, name: str = "a") -> Array:
    return Array(Storage.FULL, rows, columns, f"ld{name}")


def _turned(flag: str, rows: str, columns: str, name: str) -> Array:
    return replace(_full(Either(flag, rows, columns), Either(flag, columns, rows), name), turned_by=flag)


def _update(out: str, term: str, adjoints: dict[str, str], has_beta: bool = True) -> _Formulas:
    """Describe `out = term + beta * out`, given the adjoints of what is in `term`."""
    if not has_beta:
        return {out: f"{term} + {out}"}, adjoints | {out: f"d{out}"}
    return {out: f"{term} + beta * {out}"}, adjoints | {
        "beta": f"dot({out}, d{out})",
        out: f"conj(beta) * d{out}",
    }


def _product(b: str, out: str) -> tuple[str, dict[str, str]]:
    adjoints = {"a": f"conj(alpha) * d{out} @ H({b})", b: f"conj(alpha) * H(a) @ d{out}"}
    return f"alpha * a @ {b}", {"alpha": f"dot(a @ {b}, d{out})"} | adjoints


def _outer(u: str, v: str, out: str, mirror: str, is_doubled: bool = False) -> _Formulas:
    """Describe the addition of `alpha * u @ mirror(v)`, and if it `is_doubled` of its mirror image too."""
    term, d = f"alpha * {u} @ {mirror}({v})", f"(d{out} + {mirror}(d{out}))" if is_doubled else f"d{out}"
    if mirror == "H":
        left, right = f"conj(alpha) * {d} @ {v}", f"alpha * H({d}) @ {u}"
    else:
        left, right = f"conj(alpha) * {d} @ conj({v})", f"conj(alpha) * T({d}) @ conj({u})"
    adjoints = {"alpha": f"dot({u} @ {mirror}({v}), {d})"}
    adjoints |= {u: f"{left} + {right}"} if u == v else {u: left, v: right}
    return _update(out, f"{term} + {mirror}({term})" if is_doubled else term, adjoints, has_beta=out == "c")


_XY, _MV, _MM = "x incx y incy", "x incx beta y incy", "a lda b ldb beta c ldc"
_AXPY = "alpha * x", {"alpha": "dot(x, dy)", "x": "conj(alpha) * dy"}
_TIMES_VECTOR, _TIMES_MATRIX = _update("y", *_product("x", "y")), _update("c", *_product("b", "c"))
_SQUARE, _PACKED = _full("n", "n"), Array(Storage.PACKED, "n")
_BAND = Array(Storage.BAND, "n", "n", "lda", ("k",))
_AT_A_SIDE, _B, _C = (
    _full(Either("side", "m", "n"), Either("side", "m", "n")),
    *(_full("m", "n", n) for n in "bc"),
)


def _level_1() -> Iterator[Routine]:
    adjoints = {"x": "conj(y) * dresult", "y": "conj(x) * dresult"}
    yield from _routines("dot dotu", f"n {_XY}", ({RESULT: "dot(conj(x), y)"}, adjoints))
    adjoints = {"x": "y * conj(dresult)", "y": "x * dresult"}
    yield from _routines("dotc", f"n {_XY}", ({RESULT: "dot(x, y)"}, adjoints))
    yield from _routines("nrm2", "n x incx", ({RESULT: "norm(x)"}, {"x": "unit(x) * dresult"}))
    yield from _routines("asum", "n x incx", ({RESULT: "asum(x)"}, {"x": "sign(x) * dresult"}))
    yield from _routines("amax", "n x incx", ({RESULT: "amax(x)"}, {}))
    yield from _routines("axpy", f"n alpha {_XY}", _update("y", *_AXPY, has_beta=False))
    yield from _routines("axpby", f"n alpha {_MV}", _update("y", *_AXPY))
    yield from _routines("copy", f"n {_XY}", ({"y": "x"}, {"x": "dy"}))
    yield from _routines("swap", f"n {_XY}", ({"x": "y", "y": "x"}, {"x": "dy", "y": "dx"}))
    adjoints = {"alpha": "dot(x, dx)", "x": "conj(alpha) * dx"}
    yield from _routines("scal", "n alpha x incx", ({"x": "alpha * x"}, adjoints))
    adjoints = {"x": "cos * dx - sin * dy", "y": "sin * dx + cos * dy"}
    adjoints |= {"cos": "dot(x, dx) + dot(y, dy)", "sin": "dot(y, dx) - dot(x, dy)"}
    values = {"x": "cos * x + sin * y", "y": "cos * y - sin * x"}
    yield from _routines("rot", f"n {_XY} cos sin", (values, adjoints))


def _general() -> Iterator[Routine]:
    x, y = _vector(Either("trans", "n", "m"), "x"), _vector(Either("trans", "m", "n"), "y")
    full = replace(_full("m", "n"), turned_by="trans")
    band = replace(full, storage=Storage.BAND, bands=("kl", "ku"))
    yield from _routines("gemv", f"trans m n alpha a lda {_MV}", _TIMES_VECTOR, a=full, x=x, y=y)
    yield from _routines("gbmv", f"trans m n kl ku alpha a lda {_MV}", _TIMES_VECTOR, a=band, x=x, y=y)
    for names, mirror in (("ger geru", "T"), ("gerc", "H")):
        formulas = _outer("x", "y", "a", mirror)
        yield from _routines(
            names, f"m n alpha {_XY} a lda", formulas, a=_full("m", "n"), x=_vector("m", "x")
        )
    a, b = _turned("transa", "m", "k", "a"), _turned("transb", "k", "n", "b")
    yield from _routines("gemm", f"transa transb m n k alpha {_MM}", _TIMES_MATRIX, a=a, b=b, c=_C)


def _mirrored(forms: str, mirror: str, whole: Structure, half: Structure) -> Iterator[Routine]:
    """Yield the symmetric or the Hermitian routines. `forms` are their prefixes: full, band and packed."""
    full, band, packed = forms.split()
    for form, sizes, a in (
        (full, "n alpha a lda", _SQUARE),
        (band, "n k alpha a lda", _BAND),
        (packed, "n alpha a", _PACKED),
    ):
        yield from _routines(f"{form}mv", f"uplo {sizes} {_MV}", _TIMES_VECTOR, a=replace(a, structure=whole))
    for form, last, a in ((full, "a lda", _SQUARE), (packed, "a", _PACKED)):
        a = replace(a, structure=half)
        yield from _routines(f"{form}r", f"uplo n alpha x incx {last}", _outer("x", "x", "a", mirror), a=a)
        yield from _routines(
            f"{form}r2", f"uplo n alpha {_XY} {last}", _outer("x", "y", "a", mirror, True), a=a
        )
    a = replace(_AT_A_SIDE, structure=whole)
    yield from _routines(f"{full}mm", f"side uplo m n alpha {_MM}", _TIMES_MATRIX, a=a, b=_B, c=_C)
    a, b = (_turned("trans", "n", "k", name) for name in "ab")
    c, head = replace(_full("n", "n", "c"), structure=half), "uplo trans n k alpha"
    yield from _routines(f"{full}rk", f"{head} a lda beta c ldc", _outer("a", "a", "c", mirror), a=a, c=c)
    yield from _routines(f"{full}r2k", f"{head} {_MM}", _outer("a", "b", "c", mirror, True), a=a, b=b, c=c)


def _triangular() -> Iterator[Routine]:
    times = {"x": "a @ x"}, {"a": "dx @ H(x)", "x": "H(a) @ dx"}
    solved = {"x": "solve(a, x)"}, {"a": "-solve(H(a), dx) @ H(new_x)", "x": "solve(H(a), dx)"}
    for form, sizes, a in (("tr", "n a lda", _SQUARE), ("tb", "n k a lda", _BAND), ("tp", "n a", _PACKED)):
        a = replace(a, structure=Structure.TRIANGULAR, turned_by="trans")
        yield from _routines(f"{form}mv", f"uplo trans diag {sizes} x incx", times, a=a)
        yield from _routines(f"{form}sv", f"uplo trans diag {sizes} x incx", solved, a=a)
    a = replace(_AT_A_SIDE, structure=Structure.TRIANGULAR, turned_by="transa")
    parameters, (term, adjoints) = "side uplo transa diag m n alpha a lda b ldb", _product("b", "b")
    yield from _routines("trmm", parameters, ({"b": term}, adjoints), a=a, b=_B)
    adjoints = {"alpha": "dot(solve(a, b), db)", "a": "-solve(H(a), db) @ H(new_b)"}
    adjoints["b"] = "conj(alpha) * solve(H(a), db)"
    yield from _routines("trsm", parameters, ({"b": "alpha * solve(a, b)"}, adjoints), a=a, b=_B)


_ALL = (
    _level_1(),
    _general(),
    _mirrored("sy sb sp", "T", Structure.SYMMETRIC, Structure.TRIANGULAR),
    _mirrored("he hb hp", "H", Structure.HERMITIAN, Structure.HERMITIAN_HALF),
    _triangular(),
)
ROUTINES: Mapping[str, Routine] = {routine.name: routine for group in _ALL for routine in group}

_ONLY_REAL = "dot nrm2 asum rot symv sbmv spmv ger syr spr syr2 spr2"
_ONLY_COMPLEX = "dotu dotc geru gerc hemv hbmv hpmv her hpr her2 hpr2 hemm herk her2k"
# The scalars that stay real where the arrays are complex.
_STAY_REAL = {"her": "alpha", "hpr": "alpha", "herk": "alpha beta", "her2k": "beta"}
_MIXED = {
    "scal": ("cs zd", "alpha"),
    "rot": ("cs zd", "cos sin"),
    "nrm2": ("sc dz", RESULT),
    "asum": ("sc dz", RESULT),
}
REALS = Type(TypeKind.FLOAT, "float", 32), Type(TypeKind.FLOAT, "double", 64)


def _variants() -> Iterator[tuple[str, tuple[Routine, Type, frozenset[str]]]]:
    """Yield each name, such as `dgemv`, with its routine, its float type and its complex parameters."""
    for name, routine in ROUTINES.items():
        floats, index = frozenset((*routine.arrays, *routine.scalars, RESULT)), "i" * (name == "amax")
        kinds: list[tuple[str, frozenset[str]]] = []
        if name not in _ONLY_COMPLEX.split():
            kinds.append(("s d", frozenset()))
        if name not in _ONLY_REAL.split():
            kinds.append(("c z", floats.difference(_STAY_REAL.get(name, "").split())))
        if name in _MIXED:
            kinds.append((_MIXED[name][0], floats.difference(_MIXED[name][1].split())))
        for prefixes, complex in kinds:
            for prefix, real in zip(prefixes.split(), REALS, strict=True):
                yield index + prefix + name, (routine, real, complex)


VARIANTS = dict(_variants())
# A name with `64` takes 64-bit integers. The wheels of NumPy and SciPy put `scipy_` in front.
_CBLAS = re.compile(r"(?:scipy_)?cblas_([a-z0-9]+?)(_sub)?(64_|_64)?")
_FORTRAN = re.compile(r"(?:scipy_)?([a-z0-9]+)_(64_?)?")


def find(symbol: str) -> Operation | None:
    """Return the entry for a function of either convention."""
    if (match := _CBLAS.fullmatch(symbol)) and match[1] in VARIANTS:
        is_sub = bool(match[2])
        return None if is_sub and match[1][1:] not in ("dotu", "dotc") else _cblas(match[1], is_sub)
    if (match := _FORTRAN.fullmatch(symbol)) and match[1] in VARIANTS:
        return _fortran(match[1], integer_type(64 if match[2] else 32))
    return None


def _cblas(name: str, stores_result: bool) -> Operation:
    """Arrays and complex scalars are passed by address. A routine on matrices first takes their layout."""
    routine, real, complex = VARIANTS[name]
    order = (*["layout"] * ("a" in routine.arrays), *routine.parameters, *[RESULT] * stores_result)
    in_memory = {each: real for each in order if each in routine.arrays or each in complex or each == RESULT}
    letters = "".join("p" if each in in_memory else "f" if each in routine.scalars else "i" for each in order)
    positions = {each: n for n, each in enumerate(order)}
    return operation(name, Binding(routine, real, complex, positions, in_memory, has_letters=False), letters)


def _fortran(name: str, integer: Type) -> Operation:
    """Everything is passed by address. A compiler may add the length of each flag at the end."""
    routine, real, complex = VARIANTS[name]
    order, floats = routine.parameters, (*routine.arrays, *routine.scalars)
    in_memory = {n: real if n in floats else integer_type(8) if n in _FLAGS else integer for n in order}
    letters = "p" * len(order) + "i?" * len(_FLAGS.intersection(order))
    positions = {each: n for n, each in enumerate(order)}
    return operation(name, Binding(routine, real, complex, positions, in_memory, has_letters=True), letters)


def operation(name: str, binding: Binding, letters: str) -> Operation:
    """Make the entry for a binding. `letters` is the signature of its operands."""
    routine, positions = binding.routine, binding.positions
    only_written = [each for each in binding.written if each not in routine.adjoints]
    effects = MemoryEffects(
        reads=tuple(positions[each] for each in binding.in_memory if each not in only_written),
        writes=tuple(positions[each] for each in binding.written),
    )
    # f2c gives every subroutine an integer result. A complex result is a vector or a struct.
    result = "[vi]" if binding.written else "[f?]" if routine.adjoints else "i"
    return Operation(name, signature=f"{letters}>{result}", memory=effects, binding=binding)


def with_wide_integers(entry: Operation) -> Operation:
    """Return a Fortran routine's entry for a library whose integers have 64 bits under the usual names."""
    binding = entry.binding
    assert binding is not None
    wide = {name: integer_type(64) for name in binding.integers if name not in _FLAGS}
    return replace(entry, binding=replace(binding, in_memory={**binding.in_memory, **wide}))
