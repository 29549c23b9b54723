"""The errors that tripcount raises."""

from __future__ import annotations

from collections.abc import Iterable


class InputError(ValueError):
    """Input that cannot be used, with the file, line and cause."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause = cause
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.cause}" if place else self.cause


class UnknownNameError(InputError, KeyError):
    """A function, block or symbol that does not exist. It is a KeyError so that mappings behave."""

    @classmethod
    def among(cls, what: str, name: str, known: Iterable[str], file: str | None = None) -> UnknownNameError:
        """The error for `name`, offering the nearest of the `known` names."""
        import difflib

        names = list(dict.fromkeys(known))
        if nearest := difflib.get_close_matches(name, names, n=3, cutoff=0.5):
            advice = "did you mean " + " or ".join(map(repr, nearest)) + "?"
        elif names:
            advice = "there are: " + ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
        else:
            advice = "there are none"
        return cls(f"no {what} named {name!r}; {advice}", file)
