from __future__ import annotations


class UserNumbers:
    def __init__(self, text: str | None) -> None: ...
    def of_function(self, position: int, printed: str) -> dict[str, str]:
        return {}

    def of_globals(self, printed: list[str]) -> dict[str, str]:
        return {}
