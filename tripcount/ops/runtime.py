"""The C library apart from libm, and the runtimes of C++, Rust, MLIR, OpenMP and Numba."""

from __future__ import annotations

from dataclasses import replace

from tripcount.ops.memory import COPY, FILL, RELEASE, SAME_OBJECT
from tripcount.ops.operation import NO_MEMORY, MemoryEffects, Operation, Return, each

ERRNO = frozenset({"errno", "__errno_location", "__error", "_errno", "__errno"})  # its name, or its getter's


def _allocators(names: str, length: int | None, signature: str = "i+>.") -> list[Operation]:
    effects = MemoryEffects(length=length, allocates=True, sets_errno=True)
    return each(names, signature=signature, memory=effects, derivative={})


LIBRARY = (
    *_allocators("malloc valloc __rust_alloc __rust_alloc_zeroed _mlir_memref_to_llvm_alloc", 0),
    *_allocators("_Znwm _Znam _Znwj _Znaj _ZnwmSt11align_val_t _ZnamSt11align_val_t", 0),
    *_allocators("__cxa_allocate_exception", 0),
    *_allocators("aligned_alloc memalign", 1, "ii>."),
    *_allocators("calloc", None),
    *_allocators("NRT_Allocate NRT_MemInfo_alloc NRT_MemInfo_alloc_safe", 0, "i.*"),
    *_allocators("NRT_MemInfo_alloc_aligned NRT_MemInfo_alloc_safe_aligned", 0, "i.*"),
    *each(
        """free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t __rust_dealloc
        _mlir_memref_to_llvm_free NRT_Free NRT_decref""",
        signature="pi*>.",
        memory=RELEASE,
        derivative={},
    ),
    Operation("NRT_incref", memory=NO_MEMORY, derivative={}),
    Operation("NRT_MemInfo_data_fast", signature="p>p", memory=SAME_OBJECT, derivative={}),
    *each("memcpy memmove", signature="ppi>.", memory=replace(COPY, returns=0)),
    Operation("memset", signature="pii>.", memory=replace(FILL, returns=0)),
    *each("memcmp bcmp", signature="ppi>.", memory=MemoryEffects(reads=(0, 1), length=2), derivative={}),
    *each("strcmp strncmp", signature="ppi?>.", memory=MemoryEffects(reads=(0, 1)), derivative={}),
    Operation("strlen", signature="p>.", memory=MemoryEffects(reads=(0,)), derivative={}),
    *each("printf fprintf puts fputs putchar fflush fwrite clock time", derivative={}),
    *each("rand srand random srandom drand48 lrand48 mrand48 srand48", derivative={}),
    *each(
        " ".join(f"__kmpc_for_static_init_{suffix}" for suffix in ("4", "4u", "8", "8u")),
        signature="piippppii>v",
        memory=MemoryEffects(reads=(0, 4, 5), writes=(3, 4, 5, 6)),
        derivative={},
    ),
    *each("__cxa_begin_catch __cxa_end_catch", derivative={}),
    *each("setjmp _setjmp sigsetjmp __sigsetjmp", returns=Return.TWICE),
    *each("longjmp _longjmp siglongjmp", signature="pi>v", returns=Return.NEVER),
    *each("exit _Exit", signature="i>v", returns=Return.NEVER),
    Operation("abort", signature=">v", returns=Return.NEVER),
)

# Families of functions through which no derivative passes. The name of each is a pattern for its members.
FAMILIES = each(
    r"""NRT_(?!.*[Rr]ealloc).* numba_rnd_.* numba_get_\w+_random_state numba_gil_.* omp_get_\w+
    __kmpc_(for_static|dispatch|barrier|global).* .*__rust_(de)?alloc(_zeroed)? _ZSt\d+__throw_.*""",
    derivative={},
)
