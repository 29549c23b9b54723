"""Remembered answers to questions that may lead back to themselves.

An outer counter may step by an inner loop's count, which may use the outer counter. A question that
is asked while it is being answered gets a weak, true answer. What was worked out from that weak
answer is forgotten once the real one is in.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")
_DEEPEST = 14
_MOST_RETRIES = 12  # then a provisional answer stays, so that deep nests cost no more than a constant factor


@dataclass(slots=True)
class _Frame:
    leans_on: int  # the outermost open question that this one has asked
    provisional: list[Hashable] = field(default_factory=list)


class Memo:
    def __init__(self) -> None:
        self._answers: dict[Hashable, Any] = {}
        self._leaning: dict[Hashable, int] = {}  # open or provisional: the frame that it rests on
        self._retries: dict[Hashable, int] = {}
        self._frames: list[_Frame] = []

    def __contains__(self, question: Hashable) -> bool:
        return question in self._answers

    def get(self, question: Hashable, work: Callable[[], T], weak: T) -> T:
        frames = self._frames
        if (level := self._leaning.get(question)) is not None:
            frames[-1].leans_on = min(frames[-1].leans_on, level)
            return self._answers.get(question, weak)  # type: ignore[no-any-return]
        if question in self._answers:
            return self._answers[question]  # type: ignore[no-any-return]
        if len(frames) >= _DEEPEST:
            frames[-1].leans_on = 0
            return weak
        level = self._leaning[question] = len(frames)
        frames.append(frame := _Frame(level))
        try:
            answer = work()
        finally:
            frames.pop()
            del self._leaning[question]
            for stale in frame.provisional:
                del self._leaning[stale], self._answers[stale]
        self._answers[question] = answer
        if frame.leans_on < level:
            retries = self._retries[question] = self._retries.get(question, 0) + 1
            frames[-1].leans_on = min(frames[-1].leans_on, frame.leans_on)
            if retries <= _MOST_RETRIES:
                self._leaning[question] = frame.leans_on
                frames[-1].provisional.append(question)
        return answer
