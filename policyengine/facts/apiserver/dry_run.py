"""What the cluster says of an object and its pod in a server dry run."""

from __future__ import annotations

from typing import Annotated

from policyengine.base.json_paths import Path
from policyengine.facts.origins import WrittenAt
from policyengine.facts.subject import Subject
from policyengine.language.declare import fact_of


class Remark(WrittenAt):
    """A refusal or a warning from the cluster."""

    refuses: Annotated[bool, "Whether it is a refusal."]
    message: Annotated[str, "The cluster's own words."]
    about: Annotated[str, "What it is about, for a sentence: `it` or `its pod`."]

    def __init__(self, refuses: bool, message: str, path: Path | None, of_pod: bool) -> None:
        self.about = "its pod" if of_pod else "it"
        self.refuses = refuses
        self.message = message
        self._path = path


@fact_of(Subject)
def cluster_remarks(subject: Subject) -> list[Remark]:
    """What the cluster says of the object and its pod. Empty without `--dry-run=server`."""
    if (server := subject.server) is None:
        return []
    said = server.remarks(subject.object, subject.template, subject.scope)
    # The server and its webhooks may quote any value.
    return [Remark(*each._replace(message=subject.conceal(each.message))) for each in said]
