"""Finds the rule for a call, when Numba types it and when it lowers it."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import inspect
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import Any

from tripcount.kernels import complexes, integers, iterators, powers, remainders
from tripcount.kernels.arrays import axes, creation, elementwise, indexing, interpolation, linalg, reductions
from tripcount.kernels.arrays.rules import Rule
from tripcount.kernels.internals import Signature, types

# Printing calls into the interpreter, and changes nothing that a count or a derivative depends on.
_PRINT = Rule((print,), lambda *_: True, lambda context, *_: context.get_dummy_value())
_RULES = (
    *axes.RULES,
    *creation.RULES,
    *indexing.RULES,
    *elementwise.RULES,
    *reductions.RULES,
    *interpolation.RULES,
    *linalg.RULES,
    *iterators.RULES,
    *integers.RULES,
    *powers.RULES,
    *remainders.RULES,
    *complexes.RULES,
    _PRINT,
)
_parameters = cache(inspect.signature)


def _rules(callee: Any) -> list[Rule]:
    """`callee` is a function's type, a function, or the name of a step such as "iternext"."""
    key = getattr(callee, "typing_key", callee)
    if isinstance(callee, types.BoundFunction):  # whose key is "array.sum", or the class with "sum"
        key = key[-1] if isinstance(key, tuple) else str(key).removeprefix("array.")
    if not isinstance(key, Hashable):
        return []
    return [*(rule for rule in _RULES if key in rule.keys), *filter(None, [elementwise.ufunc_rule(key)])]


def _applies(rule: Rule, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    try:
        _parameters(rule.applies).bind(*arguments, **keywords)
    except TypeError:
        return None
    return rule.applies(*arguments, **keywords)


def signature_of(callee: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """Return the signature of a call that a rule gives the type of, or None."""
    receiver = [callee.this] if isinstance(callee, types.BoundFunction) else []
    for rule in _rules(callee):
        if rule.has_type and (result := _applies(rule, [*receiver, *arguments], keywords)):
            parameters = _parameters(rule.applies)
            given = parameters.bind(*receiver, *arguments, **keywords).arguments
            own = list(parameters.parameters.values())[len(receiver) :]
            folded = tuple(given.get(each.name, types.none) for each in own)
            return Signature(result, folded, next(iter(receiver), None), parameters.replace(parameters=own))
    return None


def rule_for(callee: Any, signature: Any) -> Rule | None:
    """Return the rule that lowers a call. It takes the receiver of a method as its first argument."""
    arguments = signature.as_function().args
    for rule in _rules(callee):
        if (found := _applies(rule, arguments, {})) and (not rule.has_type or found == signature.return_type):
            return rule
    return None
