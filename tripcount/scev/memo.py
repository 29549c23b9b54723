"""Remembered answers to questions that may lead back to themselves.

An outer counter may step by an inner loop's count, which may use the outer counter. A question that
is asked while it is being answered gets a weak, true answer. What was worked out from that weak
answer is forgotten once the real one is in.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tripcount.arith.terms import TooLargeError

T = TypeVar("T")
_DEEPEST = 18
_MOST_RETRIES = 2  # then a provisional answer lasts as long as the outermost question, which bounds the work
_MOST_ATTEMPTS = 8  # under all questions together; then it stays for good


@dataclass(slots=True)
class _Frame:
    leans_on: int = 0  # the open questions whose weak answers it has used, as a set of bits by depth
    provisional: list[Hashable] = field(default_factory=list)  # to forget when this one is answered


class Memo:
    def __init__(self) -> None:
        self._answers: dict[Hashable, Any] = {}
        self._leaning: dict[Hashable, int] = {}  # for open questions and provisional answers
        self._retries: dict[Hashable, int] = {}
        self._attempts: dict[Hashable, int] = {}
        self._frames: list[_Frame] = []

    def __contains__(self, question: Hashable) -> bool:
        return question in self._answers

    def get(self, question: Hashable, work: Callable[[], T], weak: T) -> T:
        frames = self._frames
        if (leans_on := self._leaning.get(question)) is not None:
            frames[-1].leans_on |= leans_on
            return self._answers.get(question, weak)  # type: ignore[no-any-return]
        if question in self._answers:
            return self._answers[question]  # type: ignore[no-any-return]
        if len(frames) >= _DEEPEST:
            frames[-1].leans_on |= 1
            return weak
        own = self._leaning[question] = 1 << len(frames)
        frames.append(frame := _Frame())
        try:
            answer = work()
        except TooLargeError:
            answer = weak
        finally:
            frames.pop()
            del self._leaning[question]
            for stale in frame.provisional:
                del self._leaning[stale], self._answers[stale]
            if not frames:
                self._retries.clear()
        self._answers[question] = answer
        if leans_on := frame.leans_on & (own - 1):
            self._attempts[question] = self._attempts.get(question, 0) + 1
            if self._attempts[question] > _MOST_ATTEMPTS:
                return answer
            frames[-1].leans_on |= leans_on
            retries = self._retries[question] = self._retries.get(question, 0) + 1
            self._leaning[question] = leans_on if retries <= _MOST_RETRIES else 1
            frames[self._leaning[question].bit_length() - 1].provisional.append(question)
        return answer
