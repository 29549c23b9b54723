"""What a size costs at run time: `python -m benchmarks.sizing`.

Prints microseconds for a repeated `Count.evaluate`, and nanoseconds for a call of the emitted function.
Calls are made from a compiled loop, through a pointer, so that they are neither inlined nor hoisted.
"""

from __future__ import annotations

import ctypes
import timeit
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import Term, Var
from tripcount.symbolic.count import Count
from tripcount.symbolic.emit import Language, Parameter, emit
from tripcount.symbolic.parse import parse_condition, parse_term
from tripcount.symbolic.to_sympy import symbol

PARAMETERS = [Parameter("n", 64), Parameter("m", 64)]
SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
CALLS = 100_000
CASES = {  # count, condition, n
    "rectangle": ("8*max(0, n)*(max(0, m) + 1)", "True", 1000),
    "tetrahedron": ("max(0, n)*(max(0, n) + 1)*(max(0, n) + 2)/6", "True", 1000),
    "unsigned stride": ("ceiling(n % 2**64/(m % 2**64))", "m != 0 and n % 2**64 + m % 2**64 <= 2**64", 1000),
    "triangle, n*n beyond 64 bits": ("n*(n + 1)/2", "True", 4_000_000_000),
}


def lookup(name: str) -> Term:
    return Var(name, -(1 << 63), (1 << 63) - 1).term


def best(action: Callable[[], object], number: int) -> float:
    """Seconds for one run, after a first that compiles."""
    action()
    return min(timeit.repeat(action, number=number, repeat=5)) / number


@numba.njit
def call_often(function: Any, n: int) -> int:
    checksum = 0
    for k in range(CALLS):
        checksum ^= function(n + k % 8, 7)
    return checksum


def measure(count: Count, n: int) -> tuple[float, float, float]:
    """Seconds for `evaluate`, for the LLVM function, and for the Python function under Numba."""
    bindings = {symbol("n"): n, symbol("m"): 7}
    module = llvm.parse_assembly(emit(count, PARAMETERS, Language.LLVM, "size"))
    engine = llvm.create_mcjit_compiler(module, llvm.Target.from_default_triple().create_target_machine())
    engine.finalize_object()
    native = SIGNATURE(engine.get_function_address("size"))
    scope: dict[str, Any] = {}
    exec(emit(count, PARAMETERS, Language.PYTHON, "size"), scope)
    compiled = numba.cfunc("int64(int64, int64)")(scope["size"])
    assert native(n, 7) == compiled.ctypes(n, 7) == count.evaluate(bindings)
    return (
        best(lambda: count.evaluate(bindings), 10_000),
        best(lambda: call_often(native, n), 1) / CALLS,
        best(lambda: call_often(compiled.ctypes, n), 1) / CALLS,
    )


def main() -> None:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    print(f"{'count':30}{'evaluate, us':>14}{'LLVM, ns':>12}{'Numba, ns':>12}")
    for name, (text, condition, n) in CASES.items():
        estimate = Estimate(Kind.EXACT, parse_term(text, lookup), parse_condition(condition, lookup))
        evaluate, native, compiled = measure(Count(estimate), n)
        print(f"{name:30}{evaluate * 1e6:14.2f}{native * 1e9:12.1f}{compiled * 1e9:12.1f}")


if __name__ == "__main__":
    main()
