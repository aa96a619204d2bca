"""How a manifest is written, where that is not what Kubernetes takes from it."""

from __future__ import annotations

from typing import Annotated

from policyengine.base.errors import Problem
from policyengine.base.json_paths import Path, dig, dotted
from policyengine.facts.apiserver.resources import Demand
from policyengine.facts.origins import Origin, WrittenAt
from policyengine.facts.subject import Subject
from policyengine.language.declare import fact_of


class Spelling(WrittenAt):
    """A request or a limit as it is written."""

    number: Annotated[str, "The text before its suffix."]
    suffix: Annotated[str, "Its suffix, such as `Mi`; empty if it has none."]

    def __init__(self, written: object, path: Path) -> None:
        self._text = str(written).strip()
        self.number = self._text.rstrip("numkKMGTPEi")
        self.suffix = self._text[len(self.number) :]
        self._path = path

    def __str__(self) -> str:
        return self._text


class Repeat:
    """A key that its mapping has again further down. The last one wins."""

    key: Annotated[str, "The path to it."]
    line: Annotated[int, "The line of the value that is dropped."]
    winning_line: Annotated[int, "The line of the value that counts."]
    in_resources: Annotated[bool, "Whether it is `resources` or lies under it."]

    def __init__(self, path: Path, line: int, winning_line: int) -> None:
        self.key = dotted(path)
        self.line = line
        self.winning_line = winning_line
        self.in_resources = "resources" in path
        self._path = path

    def origin(self, field: str | None) -> Origin | None:
        return Origin(self._path, on_key=True)


class Loss(WrittenAt):
    """Text that kubectl leaves out or changes without saying so."""

    message: Annotated[str, "What is lost."]
    advice: Annotated[str | None, "What to do about it."]

    def __init__(self, line: int, problem: Problem) -> None:
        self._path, message, self.advice = problem
        self.message = f"line {line}: {message}"


@fact_of(Demand)
def written_request(demand: Demand) -> Spelling | None:
    """The request as it is spelt, if it is in the manifest."""
    return _spelling(demand, "request")


@fact_of(Demand)
def written_limit(demand: Demand) -> Spelling | None:
    """The limit as it is spelt, if it is in the manifest."""
    return _spelling(demand, "limit")


def _spelling(demand: Demand, field: str) -> Spelling | None:
    origin = demand.origin(field)
    path = origin and origin.path
    written = path and dig(demand.pod.subject.object, path)
    return None if not path or written is None else Spelling(written, path)


@fact_of(Subject)
def repeated_keys(subject: Subject) -> list[Repeat]:
    """The keys that a mapping has twice with different values. Merge keys do not count."""
    repeats = subject.written.duplicates
    return [Repeat(each.path, each.line, each.winner_line) for each in repeats if each.differs]


@fact_of(Subject)
def losses(subject: Subject) -> list[Loss]:
    """What else kubectl silently drops from the text."""
    return [Loss(*each) for each in subject.written.dropped]
