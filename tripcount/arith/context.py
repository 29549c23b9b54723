"""A `Context` holds the memos and the budget of one piece of analysis.

    with Context(effort):
        ...

Arithmetic is called from everywhere, so it finds its context as `decimal` does, in a context variable.
Each thread therefore has its own, and nothing that a context remembers outlives it. Outside any context
the answers are the same, but nothing is remembered and each search has a fresh budget.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

from tripcount.arith.budget import Budget

F = TypeVar("F", bound=Callable[..., Any])
_ABSENT = object()


class Context:
    def __init__(self, effort: float = 1) -> None:
        self.budget = Budget(effort)
        self.memos: defaultdict[object, dict[Any, Any]] = defaultdict(dict)

    def __enter__(self) -> Context:
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
        self.memos.clear()


_current: ContextVar[Context | None] = ContextVar("tripcount_context", default=None)


def budget() -> Budget:
    """Return the budget of the current context."""
    context = _current.get()
    return Budget() if context is None else context.budget


def memoized(function: F) -> F:
    """Remember a function's results for as long as the current context lasts."""
    current = _current.get

    @wraps(function)
    def recall(*arguments: Any) -> Any:
        if (context := current()) is None:
            return function(*arguments)
        memo = context.memos[function]
        if (result := memo.get(arguments, _ABSENT)) is _ABSENT:
            result = memo[arguments] = function(*arguments)
        return result

    return cast(F, recall)
