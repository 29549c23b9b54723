"""Definitions of the routines that a kernel's IR calls and Numba's runtime lacks.

`cblas_NAME_64` is any routine of the table's BLAS that returns nothing or a real number, with 64-bit integers
and matrices by columns. It passes its operands on to SciPy's, as Numba does. The others are in `ops.kernels`.
"""

from __future__ import annotations

import re

from numba.extending import get_cython_function_address

from tripcount.kernels import lapack
from tripcount.ops.kernels import LARGEST_BY_SQUARING, POWER, PREFIX, REAL_POWERS
from tripcount.ops.routines import CBLAS_FLAGS, Binding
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
    """Return IR that defines the routines which `text` declares."""
    definitions, factorisations = [], {}
    for result, symbol, parameters in _DECLARATION.findall(text):
        operation = library_function(symbol)
        if symbol == POWER:
            definitions.append(_POWER)
        elif symbol in REAL_POWERS.values():
            definitions.append(_real_power(symbol, result))
        elif operation is not None and operation.binding is not None:
            if symbol.startswith(PREFIX):
                factorisations[symbol] = operation.binding
            else:
                types = [each.split()[0] for each in parameters.split(",")]
                definitions.append(_wrapper(symbol, operation.name, operation.binding, result, types))
    return "".join(definitions) + lapack.definitions(factorisations.items())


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
