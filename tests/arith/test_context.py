"""What contexts remember, and for how long."""

import gc
import weakref

from tripcount.arith import context
from tripcount.arith.context import Context, memoized, pure, sharing
from tripcount.arith.fold import both, ge, ne
from tripcount.arith.terms import Var


def calls_in_two_contexts(decorator):
    calls = []
    remembered = decorator(calls.append)
    for _ in range(2):
        with Context():
            remembered(1), remembered(2), remembered(1)
    return calls


def test_only_pure_results_pass_between_contexts_and_only_while_sharing():
    with sharing():
        assert calls_in_two_contexts(pure) == [1, 2]
        assert calls_in_two_contexts(memoized) == [1, 2, 1, 2]
    assert calls_in_two_contexts(pure) == [1, 2, 1, 2]


def test_shared_results_are_dropped_when_there_are_too_many(monkeypatch):
    monkeypatch.setattr(context, "_MOST_SHARED", 1)
    with sharing():
        assert calls_in_two_contexts(pure) == [1, 2, 1, 2]


def test_a_remembered_negation_makes_no_cycle():
    x = Var("negated", -9, 9).term
    gc.disable()
    try:
        condition = both(ge(x, 3), ne(x, 5))
        negation = ~condition
        assert ~negation is condition
        gone = weakref.ref(condition), weakref.ref(negation)
        del condition
        assert gone[0]() is None
        assert ~negation is both(ge(x, 3), ne(x, 5))
        del negation
        assert gone[1]() is None
    finally:
        gc.enable()
