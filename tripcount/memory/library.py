"""What well-known functions do to memory, for declarations that do not say so themselves."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Known:
    """The function touches no memory of the program's but through these arguments, and keeps no pointer."""

    reads: tuple[int, ...] = ()
    writes: tuple[int, ...] = ()
    length: int | None = None  # the argument that gives the bytes read or written
    allocates: bool = False
    releases: bool = False  # what it "writes", it only gives back to the allocator
    returns: int | None = None  # the argument that its result points into
    sets_errno: bool = False


def _each(names: str, known: Known, suffixes: tuple[str, ...] = ("",)) -> dict[str, Known]:
    return {name + suffix: known for name in names.split() for suffix in suffixes}


_PRECISIONS = ("", "f", "l")
_MATHEMATICS = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2
    expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb j0 j1 jn ldexp llrint llround log log10 log1p log2
    logb lrint lround nearbyint nextafter pow remainder rint round roundeven scalbn sin sinh sqrt tan tanh
    tgamma trunc y0 y1 yn"""
_ALLOCATORS = """malloc calloc aligned_alloc memalign valloc _Znwm _Znam _Znwj _Znaj _ZnwmSt11align_val_t
    _ZnamSt11align_val_t __rust_alloc __rust_alloc_zeroed _mlir_memref_to_llvm_alloc __cxa_allocate_exception
    NRT_Allocate NRT_MemInfo_alloc NRT_MemInfo_alloc_safe NRT_MemInfo_alloc_aligned
    NRT_MemInfo_alloc_safe_aligned"""
_DEALLOCATORS = """free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t
    __rust_dealloc _mlir_memref_to_llvm_free NRT_Free NRT_decref"""

_FUNCTIONS: Mapping[str, Known] = {
    **_each(_MATHEMATICS, Known(sets_errno=True), _PRECISIONS),
    **_each("frexp modf", Known(writes=(1,), sets_errno=True), _PRECISIONS),
    **_each("sincos", Known(writes=(1, 2), sets_errno=True), _PRECISIONS),
    **_each("remquo", Known(writes=(2,), sets_errno=True), _PRECISIONS),
    **_each("numba_gamma numba_lgamma numba_erf numba_erfc numba_ldexp", Known(), ("", "f")),
    **_each("abs labs llabs NRT_incref", Known()),
    **_each(_ALLOCATORS, Known(allocates=True, sets_errno=True)),
    **_each(_DEALLOCATORS, Known(writes=(0,), releases=True)),
    **_each("memcpy memmove", Known(reads=(1,), writes=(0,), length=2, returns=0)),
    **_each("memcmp bcmp", Known(reads=(0, 1), length=2)),
    **_each("strcmp strncmp", Known(reads=(0, 1))),
    "memset": Known(writes=(0,), length=2, returns=0),
    "strlen": Known(reads=(0,)),
    "NRT_MemInfo_data_fast": Known(returns=0),
}

_INTRINSICS: Mapping[str, Known] = {
    **_each("llvm.memcpy. llvm.memmove.", Known(reads=(1,), writes=(0,), length=2)),
    "llvm.memset.": Known(writes=(0,), length=2),
    "llvm.lifetime.": Known(writes=(0,), releases=True),
    **_each("llvm.masked.store. llvm.masked.scatter. llvm.masked.compressstore.", Known(writes=(1,))),
    **_each("llvm.masked.load. llvm.masked.gather. llvm.masked.expandload.", Known(reads=(0,))),
    **_each("llvm.ptrmask. llvm.threadlocal.address.", Known(returns=0)),
    **_each("llvm.launder.invariant.group. llvm.strip.invariant.group.", Known(returns=0)),
    **_each("llvm.assume llvm.stacksave llvm.stackrestore llvm.prefetch llvm.invariant. llvm.dbg.", Known()),
    **_each("llvm.objectsize. llvm.trap llvm.ubsantrap llvm.fake.use", Known()),
}

ERRNO = frozenset({"errno", "__errno_location", "__error", "_errno", "__errno"})


def known_function(name: str, is_defined: bool) -> Known | None:
    """A program may define its own `sin` or `free`, but Numba's runtime is the same wherever it is."""
    if name.startswith("llvm."):
        return next((known for prefix, known in _INTRINSICS.items() if name.startswith(prefix)), None)
    return _FUNCTIONS.get(name) if not is_defined or name.startswith("NRT_") else None
