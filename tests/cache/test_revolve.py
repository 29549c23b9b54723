from functools import cache
from itertools import islice

import pytest

from tripcount.cache.revolve import ActionKind, advances, schedule


@cache
def fewest(steps, snapshots):
    """By dynamic programming over where the next snapshot goes."""
    if steps <= 1:
        return 0
    if snapshots == 1:
        return steps * (steps - 1) // 2
    return min(m + fewest(m, snapshots) + fewest(steps - m, snapshots - 1) for m in range(1, steps))


def play(steps, snapshots):
    """The steps advanced by a schedule, which must be one that can be carried out."""
    state, saved, waiting, advanced = 0, {}, steps, 0
    for action in schedule(steps, snapshots):
        match action.kind:
            case ActionKind.STORE:
                assert action.step == state
                assert 0 <= action.slot < snapshots
                saved[action.slot] = state
            case ActionKind.RESTORE:
                state = saved[action.slot]
                assert action.step == state
            case ActionKind.ADVANCE:
                assert state < action.step < waiting
                state, advanced = action.step, advanced + action.step - state
            case ActionKind.REVERSE:
                assert state == action.step == waiting - 1
                state, waiting = None, waiting - 1
    assert waiting == 0
    return advanced


@pytest.mark.parametrize("snapshots", [1, 2, 3, 4, 7, 100])
def test_schedules_are_valid_and_optimal(snapshots):
    for steps in range(70):
        assert play(steps, snapshots) == advances(steps, snapshots) == fewest(steps, snapshots)


def test_a_huge_schedule_is_lazy():
    first, second = islice(schedule(10**15, 3), 2)
    assert (first.kind, second.kind) == (ActionKind.STORE, ActionKind.ADVANCE)
    assert advances(10**15, 1) == 10**15 * (10**15 - 1) // 2
