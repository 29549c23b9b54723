"""All that tripcount imports from outside Numba's public API, which any release may move or change.

Every other module takes these names from here. To support a new release, mend this list, put what differs in
`versions`, and run the tests of kernels with it.
"""

from numba.core import (
    callconv,
    cgutils,
    codegen,
    compiler,
    cpu,
    debuginfo,
    dispatcher,
    environment,
    errors,
    ir,
    ir_utils,
    lowering,
    registry,
    target_extension,
    targetconfig,
    typed_passes,
    types,
    typing,
    untyped_passes,
)
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.imputils import RefType, impl_ret_borrowed, iternext_impl
from numba.core.ir_utils import build_definitions, get_call_table
from numba.core.runtime import nrtdynmod, rtsys
from numba.core.typeconv import Conversion, rules
from numba.core.types import Boolean, Integer
from numba.core.typing import npydecl
from numba.core.typing.context import CallFrame, CallStack
from numba.core.typing.templates import Signature, _OverloadFunctionTemplate
from numba.core.unsafe.eh import exception_check
from numba.cpython import numbers, slicing
from numba.np import arrayobj, npyfuncs, npyimpl, numpy_support, ufunc_db
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype
from numba.np.ufunc import array_exprs  # type: ignore[attr-defined]
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc
from numba.np.ufunc.sigparse import parse_signature
from numba.np.ufunc.ufunc_base import UfuncBase
from numba.stencils.stencil import StencilFunc, StencilFuncLowerer

__all__ = [
    "Boolean",
    "CallFrame",
    "CallStack",
    "Conversion",
    "DUFunc",
    "FunctionPass",
    "GUFunc",
    "Integer",
    "RefType",
    "Signature",
    "StencilFunc",
    "StencilFuncLowerer",
    "UfuncBase",
    "_OverloadFunctionTemplate",
    "array_exprs",
    "arrayobj",
    "as_dtype",
    "build_definitions",
    "callconv",
    "cgutils",
    "codegen",
    "compiler",
    "compute_cfg_from_blocks",
    "cpu",
    "debuginfo",
    "dispatcher",
    "environment",
    "errors",
    "exception_check",
    "get_call_table",
    "global_compiler_lock",
    "impl_ret_borrowed",
    "ir",
    "ir_utils",
    "iternext_impl",
    "lowering",
    "npydecl",
    "npyfuncs",
    "npyimpl",
    "nrtdynmod",
    "numbers",
    "numpy_support",
    "parse_signature",
    "populate_array",
    "register_pass",
    "registry",
    "rtsys",
    "rules",
    "slicing",
    "target_extension",
    "targetconfig",
    "typed_passes",
    "types",
    "typing",
    "ufunc_db",
    "untyped_passes",
]
