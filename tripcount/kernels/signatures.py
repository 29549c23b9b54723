"""Reads a Numba signature from text, such as "float64[:, ::1], int64" or "f8(f8[:], i8)".

Numba hands such text to `eval`. Here it is only parsed, and names are looked up among the types.
"""

from __future__ import annotations

import ast
from typing import Any

from tripcount.errors import InputError, UnknownNameError
from tripcount.kernels.internals import Signature, types

_LONGEST = 4000
_TYPES = {name: value for name, value in vars(types).items() if isinstance(value, types.Type)}
_TYPES |= {"bool": types.boolean, "int": types.intp, "float": types.float64, "complex": types.complex128}
_CONSTRUCTORS = ("Array", "UniTuple", "Tuple", "List", "ListType", "DictType", "Optional", "Omitted")


def read_signature(signature: Any) -> tuple[tuple[Any, ...], Any]:
    """The argument types and the return type or None, from text or from Numba's own objects."""
    found = _parse(signature) if isinstance(signature, str) else signature
    if isinstance(found, Signature):
        return tuple(found.args), found.return_type
    members = tuple(found) if isinstance(found, tuple | list) else (found,)
    if not all(isinstance(member, types.Type) for member in members):
        raise InputError(f"{signature!r} is not a signature; one looks like 'float64[:, ::1], int64'")
    return members, None


def _parse(text: str) -> Any:
    if len(text) > _LONGEST:
        raise InputError(f"the signature is longer than {_LONGEST} characters")
    try:
        return _value(ast.parse(text.strip() or "()", mode="eval").body)
    except InputError:
        raise
    except Exception:  # Numba's constructors refuse their arguments with all kinds of errors
        raise InputError(
            f"cannot read the signature {text!r}; one looks like 'float64[:, ::1], int64'"
        ) from None


def _value(node: ast.expr | None) -> Any:
    match node:
        case None:
            return None
        case ast.Constant(value):
            return value
        case ast.Tuple(members) | ast.List(members):
            return tuple(map(_value, members))
        case ast.Slice(lower, upper, step):
            return slice(_value(lower), _value(upper), _value(step))
        case ast.Subscript(item, axes) if isinstance(dtype := _value(item), types.Type):
            return types.Type.__getitem__(dtype, _value(axes))
        case ast.Call(callee, arguments, keywords):
            values = list(map(_value, arguments))
            if (name := _name(callee)) in _CONSTRUCTORS:
                return getattr(types, name)(*values, **{str(k.arg): _value(k.value) for k in keywords})
            if not keywords and all(isinstance(each, types.Type) for each in (_value(callee), *values)):
                return Signature(_value(callee), values, None)
        case ast.Name() | ast.Attribute() if name := _name(node):
            if name not in _TYPES:
                raise UnknownNameError.among("type", name, _TYPES)
            return _TYPES[name]
    raise ValueError(node)


def _name(node: ast.expr) -> str:
    """The last word of `float64`, `types.float64` or `numba.types.float64`."""
    if isinstance(node, ast.Attribute):
        return node.attr if _name(node.value) in ("numba", "nb", "types") else ""
    return node.id if isinstance(node, ast.Name) else ""
