"""The failures that users are told about. Anything else is a bug."""

from collections.abc import Iterable
from typing import NamedTuple

from policyengine.base.json_paths import Path


class Problem(NamedTuple):
    """Something wrong with one field of a document. `Manifest.error` gives it a file and a line."""

    path: Path
    message: str
    help: str | None = None


class Error(Exception):
    """Input that cannot be used. Lines and columns count from 1."""

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        help: str | None = None,
        excerpt: str | None = None,
        width: int = 1,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.help = help
        self.excerpt = excerpt
        """The source line, where it is safe to show."""
        self.width = width
        """How many characters of the excerpt are at fault."""

    def __str__(self) -> str:
        place = location(self.file, self.line, self.column)
        text = f"{place}: {self.message}" if place else self.message
        return f"{text} ({self.help})" if self.help else text


class Errors(Error):
    """Several errors found in one pass. Its own fields are those of the first."""

    def __init__(self, errors: list[Error]) -> None:
        errors = [each for error in errors for each in flatten(error)]
        super().__init__(**vars(errors[0]))
        self.args = (errors,)
        self.errors = errors

    def __str__(self) -> str:
        return "\n".join(map(str, self.errors))


class BadValue(Error):
    """Its message quotes a value that a rule computed, so it is not shown for a Secret."""


class NotEvaluated(Error):
    """The answer depends on something that is not modelled."""


class MissingContext(NotEvaluated):
    """The answer depends on something that was not supplied, such as a node's hardware."""

    topic: str | None = None
    """What goes unchecked, if this is usual enough for the summary to name in a word or two."""


def location(file: str | None, line: int | None, column: int | None = None) -> str:
    """Such as `web.yaml:12:5`, of as much as is known."""
    return ":".join(str(part) for part in (file, line, column) if part)


def flatten(error: Error) -> list[Error]:
    return error.errors if isinstance(error, Errors) else [error]


def nearest(word: str, candidates: Iterable[str], likeness: float = 0.6) -> str | None:
    """The candidate that `word` is most likely a misspelling of."""
    import difflib

    folded = {candidate.lower(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(word.lower(), folded, 1, likeness)
    return folded[matches[0]] if matches else None


def did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    match = nearest(word, candidates)
    return None if match is None else f"did you mean `{match}`?"
