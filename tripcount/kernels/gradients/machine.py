"""Turns the IR of a gradient into machine code, in Numba's own engine and for Numba's choice of processor."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import llvmlite.binding as llvm

from tripcount.errors import InputError
from tripcount.kernels.internals import environment, registry
from tripcount.kernels.runtime import load_runtime

_ENVIRONMENT = re.compile(r'^(@"?(_ZN08NumbaEnv[^" ]*)"? = \w+ global ptr) null', re.MULTILINE)
_COUNTING = re.compile(r"(?<= call void @)NRT_(?=incref\(|decref\()")
# No other thread can see an array that the gradient has made, so its count need not be atomic.
_PRIVATE_COUNTS = """
define void @private_incref(ptr %info) {
entry:
  %is_null = icmp eq ptr %info, null
  br i1 %is_null, label %end, label %count
count:
  %old = load i64, ptr %info
  %new = add i64 %old, 1
  store i64 %new, ptr %info
  br label %end
end:
  ret void
}

define void @private_decref(ptr %info) {
entry:
  %is_null = icmp eq ptr %info, null
  br i1 %is_null, label %end, label %count
count:
  %old = load i64, ptr %info
  %new = sub i64 %old, 1
  store i64 %new, ptr %info
  %is_last = icmp eq i64 %new, 0
  br i1 %is_last, label %destroy, label %end
destroy:
  call void @NRT_MemInfo_call_dtor(ptr %info) cold
  br label %end
end:
  ret void
}
"""
_environments: list[Any] = []  # machine code is never freed, and so neither is what it points to


def compile_module(text: str, exported: Collection[str], shares_objects: bool) -> dict[str, int]:
    """Return the address of each function that is `exported`. Call it under Numba's compiler lock.

    The code `shares_objects` if it is handed any whose references are counted.
    """
    codegen = registry.cpu_target.target_context.codegen()
    text = _ENVIRONMENT.sub(_with_environment, text)
    if not shares_objects:
        destructor = "" if "@NRT_MemInfo_call_dtor(" in text else "declare void @NRT_MemInfo_call_dtor(ptr)\n"
        text = _COUNTING.sub("private_", text) + _PRIVATE_COUNTS + destructor
    module = llvm.parse_assembly(text)
    runtime = llvm.parse_assembly(load_runtime(text))
    runtime.data_layout, runtime.triple = module.data_layout, module.triple
    module.link_in(runtime)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name not in exported and not symbol.name.startswith("llvm."):
            symbol.linkage = "internal"
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    builder = llvm.create_pass_builder(codegen._tm, tuning)
    builder.getModulePassManager().run(module, builder)
    _check_symbols(module, codegen._engine)
    codegen._engine.add_module(module)
    codegen._engine.finalize_object()
    return {name: codegen._engine.get_function_address(name) for name in exported}


def _with_environment(found: re.Match[str]) -> str:
    """Numba's code needs a function's environment to make Python objects, as for an exception's message."""
    _environments.append(environment.lookup_environment(found[2]) or environment.Environment({}))
    return f"{found[1]} inttoptr (i64 {id(_environments[-1])} to ptr)"


def _check_symbols(module: Any, engine: Any) -> None:
    """LLVM would end the process at a symbol that it cannot find."""
    for symbol in (*module.functions, *module.global_variables):
        name = symbol.name
        is_needed = symbol.is_declaration and not name.startswith("llvm.")
        if is_needed and not llvm.address_of_symbol(name) and not engine.is_symbol_defined(name):
            raise InputError(f"the gradient calls {name}, which is not in this process")
