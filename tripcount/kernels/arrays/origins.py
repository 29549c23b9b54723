"""Which arrays in a function's Numba IR may share memory, and which slices move by data."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from tripcount.kernels.arrays.rules import is_array
from tripcount.kernels.internals import ir

_ARGUMENT, _ANYWHERE = object(), object()
_MAKERS = (np.empty, np.zeros, np.ones, np.empty_like, np.zeros_like, np.ones_like, np.copy, np.where, np.sum)
_SOLVERS = (np.linalg.solve, np.linalg.inv, np.linalg.cholesky)
_ITEMS = ("getitem", "static_getitem")


class Origins:
    def __init__(self, function: Any, type_of: Mapping[str, Any]) -> None:
        self._definitions: dict[str, list[Any]] = {}
        self._type_of = type_of
        for block in function.blocks.values():
            for step in block.find_insts(ir.Assign):
                self._definitions.setdefault(step.target.name, []).append(step.value)

    def may_overlap(self, target: Any, source: Any) -> bool:
        ours, theirs = self._roots(target), self._roots(source)
        if not ours.isdisjoint(theirs):
            return True
        is_unnamed = source.is_temp and self._is_new(self._only(source))
        return not is_unnamed and _ANYWHERE in ours | theirs

    def is_written_back(self, target: Any, index: Any, source: Any) -> bool:
        """Say whether `target[index] = source` is the last step of `target[index] += ...`, and so idle."""
        update = self._only(source)
        if not source.is_temp or getattr(update, "op", None) != "inplace_binop" or not update.lhs.is_temp:
            return False
        view = self._only(update.lhs)
        if getattr(view, "op", None) not in _ITEMS or not is_array(self._type_of[update.lhs.name]):
            return False
        own = view.index if view.op == "getitem" else view.index_var
        return bool(view.value.name == target.name and own is not None and own.name == index.name)

    def windows(self, index: Any) -> list[int]:
        """Return the positions in an index of slices whose ends both depend on a running sum of items."""
        whole = self._only(index)
        members = map(self._only, whole.items) if getattr(whole, "op", None) == "build_tuple" else [whole]
        return [
            position
            for position, member in enumerate(members)
            if getattr(member, "op", None) == "call"
            and getattr(self._type_of[member.func.name], "typing_key", None) is slice
            and len(member.args) == 2
            and all(any(map(self._sums_items, self._summands(end.name))) for end in member.args)
        ]

    def _sums_items(self, name: str) -> bool:
        """Say whether a variable is computed from its own earlier value, and from an array's items."""
        earlier = {
            each
            for value in self._definitions.get(name, ())
            for v in _operands(value)
            for each in self._summands(v.name)
        }
        values = (value for each in earlier for value in self._definitions.get(each, ()))
        loaded = (self._type_of[value.value.name] for value in values if getattr(value, "op", None) in _ITEMS)
        return name in earlier and any(map(is_array, loaded))

    def _summands(self, name: str) -> list[str]:
        """Return the variables that one is computed from by arithmetic alone, with itself."""
        names = [name]
        for each in names:
            for value in self._definitions.get(each, ()):
                names += [operand.name for operand in _operands(value) if operand.name not in names]
        return names

    def _only(self, variable: Any) -> Any:
        found = self._definitions.get(variable.name, [])
        return found[0] if len(found) == 1 else None

    def _roots(self, variable: Any) -> set[object]:
        """Return the expressions that may have made an array. All the arguments count as one."""
        roots, names = set[object](), [variable.name]
        for name in names:
            for value in self._definitions.get(name, [None]):
                if (base := self._base(value)) is not None:
                    names += [base.name] * (base.name not in names)
                else:
                    roots.add(
                        id(value)
                        if self._is_new(value)
                        else _ARGUMENT
                        if isinstance(value, ir.Arg)
                        else _ANYWHERE
                    )
        return roots

    def _base(self, value: Any) -> Any:
        """Return the variable whose memory a value shares."""
        if isinstance(value, ir.Var):
            return value
        op = getattr(value, "op", None)
        base = value.lhs if op == "inplace_binop" else value.value if op in (*_ITEMS, "getattr") else None
        is_view = base is not None and is_array(self._type_of[base.name])
        return base if is_view and (op != "getattr" or value.attr in ("T", "real", "imag")) else None

    def _is_new(self, value: Any) -> bool:
        match getattr(value, "op", None):
            case "arrayexpr":
                return True
            case "binop":
                return value.fn is operator.matmul and is_array(self._type_of[value.lhs.name])
            case "call":
                key = getattr(self._type_of[value.func.name], "typing_key", None)
                is_product = key is np.dot and len(value.args) == 2 and not value.kws and not value.vararg
                return is_product or key == "array.copy" or any(key is each for each in (*_MAKERS, *_SOLVERS))
        return False


def _operands(value: Any) -> list[Any]:
    if isinstance(value, ir.Var):
        return [value]
    return [value.lhs, value.rhs] if getattr(value, "op", None) in ("binop", "inplace_binop") else []
