"""A `Context` holds the memos and the budget of one piece of analysis.

    with Context(effort):
        ...

Arithmetic is called from everywhere, so it finds its context as `decimal` does, in a context variable.
Each thread therefore has its own, and nothing that a context remembers outlives it. Outside any context
the answers are the same, but nothing is remembered and each search has a fresh budget.

What a `pure` function returns depends on no budget, so the contexts within one `sharing` block remember it
together. Variables are numbered alike in all functions, which therefore fold many of the same terms.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, Token
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

from tripcount.arith.budget import Budget

F = TypeVar("F", bound=Callable[..., Any])
_Memos: TypeAlias = defaultdict[object, dict[Any, Any]]  # by function, and then by arguments
_ABSENT = object()
_MOST_SHARED = 60_000  # results that a new context may inherit


class Context:
    def __init__(self, effort: float = 1) -> None:
        self.budget = Budget(effort)
        self.memos: _Memos = defaultdict(dict)

    def __enter__(self) -> Context:
        if (results := _shared.get()) is None:
            results = self.memos
        elif _budget.get() is None and sum(map(len, results.values())) > _MOST_SHARED:
            results.clear()
        self._tokens: list[Token[Any]] = [_budget.set(self.budget), _memos.set(self.memos)]
        self._tokens.append(_results.set(results))
        return self

    def __exit__(self, *_: object) -> None:
        for token in self._tokens:
            token.var.reset(token)
        self.memos.clear()


_budget: ContextVar[Budget | None] = ContextVar("tripcount_budget", default=None)
_memos: ContextVar[_Memos | None] = ContextVar("tripcount_memos", default=None)
_results: ContextVar[_Memos | None] = ContextVar("tripcount_results", default=None)  # of pure functions
_shared: ContextVar[_Memos | None] = ContextVar("tripcount_shared", default=None)


@contextmanager
def sharing() -> Iterator[None]:
    """Let the contexts within the block share the results of pure functions."""
    token = _shared.set(defaultdict(dict))
    try:
        yield
    finally:
        _shared.reset(token)


def budget() -> Budget:
    """Return the budget of the current context."""
    return _budget.get() or Budget()


def memoized(function: F) -> F:
    """Remember a function's results for as long as the current context lasts."""
    return _remembering(function, _memos.get)


def pure(function: F) -> F:
    """Do as `memoized`, for a function that depends on its arguments alone and spends no budget."""
    return _remembering(function, _results.get)


def _remembering(function: F, current: Callable[[], _Memos | None]) -> F:
    @wraps(function)
    def recall(*arguments: Any) -> Any:
        if (memos := current()) is None:
            return function(*arguments)
        memo = memos[function]
        if (result := memo.get(arguments, _ABSENT)) is _ABSENT:
            result = memo[arguments] = function(*arguments)
        return result

    return cast(F, recall)
