"""The rest of the C library, and the runtimes of C++, OpenMP and Numba."""

from __future__ import annotations

from dataclasses import replace

from tripcount.ops.memory import COPY, FILL
from tripcount.ops.operation import MemoryEffects, Operation, Return, each

ERRNO = frozenset({"errno", "__errno_location", "__error", "_errno", "__errno"})  # its name, or its getter's
SEEDED = ("rand", "random", "srand", "srandom")
STATE_SETTERS = ("initstate", "setstate")  # they put the state of those in a user's buffer
_GENERATOR = MemoryEffects(library_state=True)

LIBRARY = (
    *each("memcpy memmove", signature="ppi>.", memory=replace(COPY, returns=0)),
    Operation("memset", signature="pii>.", memory=replace(FILL, returns=0)),
    *each("memcmp bcmp", signature="ppi>.", memory=MemoryEffects(reads=(0, 1), length=2), derivative={}),
    *each("strcmp strncmp", signature="ppi?>.", memory=MemoryEffects(reads=(0, 1)), derivative={}),
    Operation("strlen", signature="p>.", memory=MemoryEffects(reads=(0,)), derivative={}),
    *each("clock rand random drand48 lrand48 mrand48", signature=">.", memory=_GENERATOR, derivative={}),
    *each("srand srandom srand48", signature="i>v", memory=_GENERATOR, derivative={}),
    Operation("time", signature="p>i", memory=replace(_GENERATOR, writes=(0,)), derivative={}),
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

_OMP_QUERIES = """num_threads thread_num max_threads num_procs thread_limit dynamic nested cancellation level
    active_level max_active_levels supported_active_levels team_size ancestor_thread_num proc_bind num_places
    place_num place_num_procs partition_num_places num_teams team_num max_teams teams_thread_limit
    max_task_priority num_devices device_num default_device initial_device"""
_NRT = """MemInfo_alloc_dtor MemInfo_alloc_dtor_safe MemInfo_call_dtor MemInfo_new_varsize
    MemInfo_varsize_alloc MemInfo_new_varsize_dtor MemInfo_varsize_free MemInfo_release
    MemInfo_acquire get_api"""

# Families of functions through which no derivative passes. The name of each is a pattern for its members,
# and is open-ended only where the language reserves the names. Fortran adds an underscore to OpenMP's.
# OpenMP's runtime is listed in full, since `__kmpc_for_static_loop_4` and its like call the loop's body.
FAMILIES = (
    Operation(f"omp_get_({'|'.join(_OMP_QUERIES.split())})_?", signature="[ip]?>i", derivative={}),
    Operation("omp_get_w(time|tick)_?", signature=">f", derivative={}),
    Operation("omp_get_schedule_?", signature="pp>v", derivative={}),
    Operation(f"NRT_({'|'.join(_NRT.split())})", signature="[ip]*>[pv]", derivative={}),
    *each(
        r"""numba_rnd_(shuffle|init) numba_get_(py|np|internal)_random_state numba_gil_(ensure|release)
        __kmpc_(for_static|dispatch)_(init|next|fini|deinit)(_[48]u?)? __kmpc_global_(thread_num|num_threads)
        __kmpc_barrier(_master|_master_nowait|_simple_spmd|_simple_generic)? _ZSt\d+__throw_\w+""",
        signature="[ip]*>[ipv]",
        derivative={},
    ),
)
