"""Joins a kernel's modules into one function, in SSA form, with every loop as it was lowered.

The passes here neither rotate, unroll nor delete loops, and do not rewrite floating-point arithmetic.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from tripcount.ir.demangle import demangle
from tripcount.ir.tokens import unquote
from tripcount.kernels.library import AGAIN
from tripcount.kernels.objects import LIST_ACCESSORS

_DEFINITION = re.compile(r'^define [^@\n]*@("[^"]*")', re.MULTILINE)
_CALL = re.compile(r' call [^@\n]*@("[^"]*")\(')
_RECURSION = re.compile(rf'^declare [^@\n]*@"([^"]*){re.escape(AGAIN)}"\(.*\n', re.MULTILINE)
# The places of a result and of an exception are variables of the caller, and no array's data.
_RESULTS = re.compile(r'(?:nocapture|captures\(none\)) %"(?:retptr|excinfo)"')
_NO_OWNER = re.compile(r"^  call void @NRT_(?:in|de)cref\(ptr null\).*\n", re.MULTILINE)
_NOT_CONSTANT = re.compile(r"call i1 @llvm\.is\.constant\.i64\(.*\)")  # LLVM has folded those that are
_VERSION_FLAG = '!"Debug Info Version"'
_DEBUG_INFO = re.compile(
    r',? !dbg !\d+|^!llvm\.(?:dbg\.cu|module\.flags) .*|^.*@"llvm\.dbg\..*', re.MULTILINE
)
# A function with its callees may have this many characters, and this multiple of all that was lowered.
_ALLOWANCE, _GROWTH = 1_000_000, 30


def link(name: str, kernel: str, texts: Sequence[str]) -> str:
    """`texts` has callees before callers. The last defines `name`, the one caller of `kernel`."""
    accessors = [body for name, body in LIST_ACCESSORS.items() if any(name in text for text in texts)]
    with llvm.create_context() as context, llvm.parse_assembly(texts[-1], context) as module:
        for text in (*texts[:-1], *_second_copies(texts), *accessors):
            module.link_in(_parse(text, context))
        module.verify()
        outermost = module.get_function(kernel)
        _internalise(module, name, {kernel, *_too_large(texts)})
        _simplify(module)
        # Inlining folds constants as it copies, so the kernel's turn comes when its own are in the open.
        _always_inline(outermost)
        _simplify(module)
        module.name = name
        return _NOT_CONSTANT.sub("icmp ne i1 0, 0", _NO_OWNER.sub("", str(module)))


def _internalise(module: Any, name: str, kept: Collection[str]) -> None:
    for function in module.functions:
        if not function.is_declaration and function.name != name:
            function.linkage = "internal"
            if function.name not in kept and not function.name.endswith(AGAIN):
                _always_inline(function)
            function.name = _short_name(function.name)
    for variable in module.global_variables:
        if not variable.is_declaration and not variable.name.startswith("llvm."):
            variable.linkage = "internal"


def _parse(text: str, context: Any) -> Any:
    if _VERSION_FLAG in text:
        # With debug info, LLVM ends the process on an invalid module, such as a user's intrinsic may make.
        with llvm.parse_assembly(_DEBUG_INFO.sub("", text), context) as plain:
            plain.verify()
    module = llvm.parse_assembly(text, context)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.linkage == llvm.Linkage.external:
            value.linkage = "weak_odr"
    return module


def _always_inline(function: Any) -> None:
    if not any(b"noinline" in attribute for attribute in function.attributes):
        function.add_function_attribute("alwaysinline")


def _second_copies(texts: Sequence[str]) -> list[str]:
    copies = []
    for name in dict.fromkeys(name for text in texts for name in _RECURSION.findall(text)):
        for text in texts:
            if f'"{name}"' in _DEFINITION.findall(text):
                own = next((m[0] for m in _RECURSION.finditer(text) if m[1] == name), "")
                copy = text.replace(own, "").replace(f'@"{name}"(', f'@"{name}{AGAIN}"(')
                copies.append(_RESULTS.sub(r"noalias \g<0>", copy))
    return copies


def _too_large(texts: Sequence[str]) -> set[str]:
    """Functions that each call the next twice would otherwise double in size at every level."""
    sizes: dict[str, int] = {}
    kept, limit = set(), _ALLOWANCE + _GROWTH * sum(map(len, texts))
    for text in texts[:-1]:
        size = len(text) + sum(sizes.get(callee, 0) for callee in _CALL.findall(text))
        for name in _DEFINITION.findall(text):
            if size > limit:
                kept.add(unquote(name))
            else:
                sizes[name] = size
    return kept


def _short_name(name: str) -> str:
    """Mangled names hold a counter, and would reach block labels."""
    plain = demangle(name.removesuffix(AGAIN)).partition("(")[0].partition("[")[0]
    return "jit." + re.split(r"[.:]", plain)[-1] if name.startswith("_ZN") else name


@cache
def _machine() -> Any:
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine()


def _simplify(module: Any) -> None:
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_sroa_pass()
    passes.add_always_inliner_pass()
    passes.add_global_dead_code_eliminate_pass()
    for _ in range(2):
        passes.add_sroa_pass()
        passes.add_sccp_pass()
        passes.add_jump_threading_pass()
        passes.add_dead_code_elimination_pass()
    passes.add_refprune_pass()
    passes.add_strip_dead_prototype_pass()
    passes.run(
        module, llvm.create_pass_builder(_machine(), llvm.create_pipeline_tuning_options(speed_level=0))
    )
