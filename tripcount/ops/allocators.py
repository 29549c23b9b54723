"""The allocators of C, C++, Rust, MLIR and Numba."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

from tripcount.ops.memory import RELEASE, SAME_OBJECT
from tripcount.ops.operation import NO_MEMORY, MemoryEffects, Operation, each


def _allocators(
    names: str, length: int | None, signature: str = "i+>.", zeroes: bool = False
) -> list[Operation]:
    effects = MemoryEffects(length=length, allocates=True, zeroes=zeroes, sets_errno=True)
    return each(names, signature=signature, memory=effects, derivative={})


def _reallocators(names: str, length: int | None) -> list[Operation]:
    """The contents move to a new object, even where it has the old address."""
    effects = replace(RELEASE, reads=(0,), length=length, moves=True, allocates=True, sets_errno=True)
    return each(names, signature="pi+>p", memory=effects)


def _spellings(*parts: tuple[str, ...]) -> str:
    return " ".join(map("".join, product(*parts)))


# The replaceable operators, as the Itanium ABI and MSVC mangle them. Placement forms allocate nothing.
_SIZE = "m", "j", "y"
_OPTIONS = ("", "St11align_val_t"), ("", "RKSt9nothrow_t")
_MSVC_OPTIONS = ("", "W4align_val_t@std@@"), ("", "AEBUnothrow_t@std@@", "AEBUnothrow_t@1@"), ("@Z",)
_NEW = _spellings(("_Znw", "_Zna"), _SIZE, *_OPTIONS, ("", "12__hot_cold_t"))
_NEW += " " + _spellings(("??2@", "??_U@"), ("YAPEAX_K", "YAPAXI"), *_MSVC_OPTIONS)
_DELETE = _spellings(("_ZdlPv", "_ZdaPv"), ("", *_SIZE), *_OPTIONS)
_DELETE += " " + _spellings(("??3@", "??_V@"), ("YAXPEAX", "YAXPEAX_K", "YAXPAX", "YAXPAXI"), *_MSVC_OPTIONS)
# A program's own version of one of these may have side effects, but must still allocate or free.
REPLACEABLE = frozenset(f"{_NEW} {_DELETE}".split())

LIBRARY = (
    *_allocators("malloc valloc _aligned_malloc __rust_alloc", 0),
    *_allocators("__rust_alloc_zeroed", 0, zeroes=True),
    *_allocators("_mlir_memref_to_llvm_alloc __cxa_allocate_exception", 0),
    *_allocators(_NEW, 0, "ii?p?i?>."),
    *_allocators("aligned_alloc memalign _mlir_memref_to_llvm_aligned_alloc", 1, "ii>."),
    *_allocators("calloc", None, zeroes=True),
    *_allocators("NRT_Allocate NRT_MemInfo_alloc NRT_MemInfo_alloc_safe", 0, "i.*"),
    *_allocators("NRT_MemInfo_alloc_aligned NRT_MemInfo_alloc_safe_aligned", 0, "i.*"),
    Operation(
        "posix_memalign",
        signature="pii>i",
        memory=MemoryEffects(writes=(0,), length=2, stores_allocation=True, sets_errno=True),
        derivative={},
    ),
    *_reallocators("realloc reallocf", 1),
    *_reallocators("reallocarray", None),
    *_reallocators("__rust_realloc", 3),
    *each(
        """free free_sized free_aligned_sized _aligned_free __rust_dealloc _mlir_memref_to_llvm_free NRT_Free
        NRT_decref""",
        signature="pi*>.",
        memory=RELEASE,
        derivative={},
    ),
    *each(_DELETE, signature="pi*p?>.", memory=RELEASE, derivative={}),
    *each("NRT_incref __rust_no_alloc_shim_is_unstable_v2", memory=NO_MEMORY, derivative={}),
    Operation("NRT_MemInfo_data_fast", signature="p>p", memory=SAME_OBJECT, derivative={}),
)

# rustc puts its allocator's entry points in a crate `__rustc`, whose mangled name has a hash.
RUST_SYMBOL = r"_RNvC\w*?7___rustc\d+_(__rust_\w+)"
