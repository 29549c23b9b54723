"""Definitions of the routines that a kernel's IR calls and Numba's runtime lacks.

`cblas_NAME_64` is any routine of the table's BLAS that returns nothing or a real number, with 64-bit integers
and matrices by columns. It passes its operands on to SciPy's, as Numba does. The others are in `ops.kernels`.
"""

from __future__ import annotations

import ctypes
import re
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numba.extending import get_cython_function_address

from tripcount.ops.kernels import LARGEST_BY_SQUARING, POWER, PREFIX, REAL_POWERS
from tripcount.ops.routines import CBLAS_FLAGS, RESULT, Binding
from tripcount.ops.table import library_function

_DECLARATION = re.compile(
    rf'^declare (\w+) @"?(cblas_\w+_64|{re.escape(PREFIX)}\w+)"?\((.*?)\)', re.MULTILINE
)
_POWER = f"""
define i64 @{POWER}(i64 %base, i64 %exponent) {{
entry:
  %falls = icmp slt i64 %exponent, 0
  %shifted = add i64 %base, 1
  %is_small = icmp ult i64 %shifted, 3
  %is_zero = icmp eq i64 %base, 0
  %fraction = select i1 %is_zero, i64 -9223372036854775808, i64 0
  %is_unit = xor i1 %is_small, %is_zero
  %is_fraction = select i1 %is_unit, i1 false, i1 %falls
  br i1 %is_fraction, label %end, label %step
step:
  %product = phi i64 [ 1, %entry ], [ %chosen, %step ]
  %factor = phi i64 [ %base, %entry ], [ %square, %step ]
  %left = phi i64 [ %exponent, %entry ], [ %half, %step ]
  %is_odd = trunc i64 %left to i1
  %more = mul i64 %product, %factor
  %chosen = select i1 %is_odd, i64 %more, i64 %product
  %square = mul i64 %factor, %factor
  %half = lshr i64 %left, 1
  %is_done = icmp eq i64 %half, 0
  br i1 %is_done, label %end, label %step
end:
  %result = phi i64 [ %fraction, %entry ], [ %chosen, %step ]
  ret i64 %result
}}
"""


def define(text: str) -> str:
    """Return IR that defines the routines which `text` declares, or make them known to LLVM as symbols."""
    definitions = []
    for result, symbol, parameters in _DECLARATION.findall(text):
        operation = library_function(symbol)
        if symbol == POWER:
            definitions.append(_POWER)
        elif symbol in REAL_POWERS.values():
            definitions.append(_real_power(symbol, result))
        elif operation is not None and operation.binding is not None:
            if symbol.startswith(PREFIX):
                llvm.add_symbol(symbol, ctypes.cast(_callback(symbol), ctypes.c_void_p).value)
            else:
                types = [each.split()[0] for each in parameters.split(",")]
                definitions.append(_wrapper(symbol, operation.name, operation.binding, result, types))
    return "".join(definitions)


def _real_power(symbol: str, real: str) -> str:
    widen, narrow = ("fpext", "fptrunc") if real == "float" else ("bitcast", "bitcast")
    return f"""
define {real} @{symbol}({real} %base, i64 %exponent) {{
entry:
  %falls = icmp slt i64 %exponent, 0
  %negated = sub i64 0, %exponent
  %size = select i1 %falls, i64 %negated, i64 %exponent
  %is_large = icmp ugt i64 %size, {LARGEST_BY_SQUARING}
  br i1 %is_large, label %large, label %step
large:
  %real = sitofp i64 %exponent to double
  %wide = {widen} {real} %base to double
  %power = call double @llvm.pow.f64(double %wide, double %real)
  %rounded = {narrow} double %power to {real}
  ret {real} %rounded
step:
  %product = phi {real} [ 1.0, %entry ], [ %chosen, %step ]
  %factor = phi {real} [ %base, %entry ], [ %square, %step ]
  %left = phi i64 [ %size, %entry ], [ %half, %step ]
  %is_odd = trunc i64 %left to i1
  %more = fmul {real} %product, %factor
  %chosen = select i1 %is_odd, {real} %more, {real} %product
  %square = fmul {real} %factor, %factor
  %half = lshr i64 %left, 1
  %is_done = icmp eq i64 %half, 0
  br i1 %is_done, label %end, label %step
end:
  %inverse = fdiv {real} 1.0, %chosen
  %result = select i1 %falls, {real} %inverse, {real} %chosen
  ret {real} %result
}}
"""


def _wrapper(symbol: str, name: str, binding: Binding, result: str, types: list[str]) -> str:
    """Fortran takes everything by address, with letters for flags."""
    lines, passed = [], []
    for parameter in binding.routine.parameters:
        type_, value = types[binding.positions[parameter]], f"%{parameter}"
        if flags := CBLAS_FLAGS.get(parameter.rstrip("ab")):
            letter = "0"
            for each, code in flags.items():
                lines.append(f"{value}.is{each} = icmp eq {type_} {value}, {code}")
                lines.append(f"{value}.{each} = select i1 {value}.is{each}, i8 {ord(each)}, i8 {letter}")
                letter = f"{value}.{each}"
            type_, value = "i8", letter
        elif type_ == "i64":
            lines.append(f"{value}.int = trunc i64 {value} to i32")
            type_, value = "i32", f"{value}.int"
        if type_ != "ptr":
            lines += [f"%{parameter}.at = alloca {type_}", f"store {type_} {value}, ptr %{parameter}.at"]
        passed.append(f"ptr %{parameter}" + ".at" * (type_ != "ptr"))
    address = get_cython_function_address("scipy.linalg.cython_blas", name)
    call = f"call {result} inttoptr (i64 {address} to ptr)({', '.join(passed)})"
    lines += [call, "ret void"] if result == "void" else [f"%result = {call}", f"ret {result} %result"]
    own = ", ".join(f"{type_} %{each}" for type_, each in zip(types, binding.positions, strict=True))
    return f"\ndefine {result} @{symbol}({own}) {{\n  " + "\n  ".join(lines) + "\n}\n"


@cache
def _callback(symbol: str) -> Any:
    """These take cubic time, beside which a call of NumPy from machine code is cheap."""
    operation = library_function(symbol)
    assert operation is not None and operation.binding is not None
    binding = operation.binding
    item = np.dtype(f"{'c' if binding.complex else 'f'}{binding.real.bits // 8 * binding.halves('a')}")
    routine = binding.routine

    def run(*operands: int) -> int:
        given = dict(zip(binding.positions, operands, strict=True))
        arrays = {RESULT: _matrix(given[RESULT], 1, 1, 1, item)} if RESULT in given else {}
        for name, array in routine.arrays.items():
            arrays[name] = _matrix(
                given[name], given["n"], given[str(array.columns)], given[array.stride], item
            )
        try:
            arrays[binding.written[0]][...] = _compute(routine.name, given.get("trans"), arrays)
        except (np.linalg.LinAlgError, MemoryError):
            return 1
        return 0

    kinds = [ctypes.c_int32 if name in CBLAS_FLAGS else ctypes.c_int64 for name in binding.positions]
    return ctypes.CFUNCTYPE(ctypes.c_int32, *kinds)(run)


def _matrix(address: int, rows: int, columns: int, stride: int, item: Any) -> Any:
    size = ((columns - 1) * stride + rows) * item.itemsize if rows and columns else 0
    memory: Any = (ctypes.c_char * size).from_address(address) if size else bytearray()
    return np.ndarray(
        (rows, columns), item, memory, 0, (item.itemsize, stride * item.itemsize) if size else None
    )


def _compute(name: str, turn: int | None, arrays: dict[str, Any]) -> Any:
    a = arrays["a"]
    if name == "cholesky":
        return np.linalg.cholesky(a.T).T
    if not all(np.isfinite(arrays[each]).all() for each in "ab" if each in arrays):
        raise np.linalg.LinAlgError
    if name == "solve":
        turned = {CBLAS_FLAGS["trans"]["T"]: a.T, CBLAS_FLAGS["trans"]["C"]: a.T.conj()}
        return np.linalg.solve(turned.get(turn or 0, a), arrays["b"])
    if name in ("sign", "logdet"):
        return np.linalg.slogdet(a)[name == "logdet"]
    return np.linalg.inv(a) if name == "inv" else np.linalg.det(a)
