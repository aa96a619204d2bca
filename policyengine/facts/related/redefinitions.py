"""Objects that are defined more than once."""

from __future__ import annotations

import os
from collections.abc import Hashable
from itertools import pairwise
from typing import Annotated

from policyengine.facts.related.neighbours import is_applied_with
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Subject
from policyengine.language.declare import fact_of, reads
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.outlines import Identity
from policyengine.model.workloads import ANY


class EarlierDefinition:
    """An object that has the same API group, kind, namespace and name as the one being judged."""

    place: Annotated[str, "Its file and line."]
    is_applied_too: Annotated[bool, "Whether both are in one file, or one configured cluster."]

    def __init__(self, other: Manifest, subject: Subject) -> None:
        self.place = f"{other.file}:{other.line}" if other.file else "an earlier position"
        self.is_applied_too = is_applied_with(subject, other)


@reads(ANY)
@fact_of(Subject)
def earlier_definition(subject: Subject) -> EarlierDefinition | None:
    """The definition of this object that comes before it in its scope, by file name and line."""
    written = subject.written
    if not subject.scope.definitions(written.identity):
        return None
    earlier = subject.scope.derived(_predecessors, written.identity).get(written.place)
    return None if earlier is None else EarlierDefinition(earlier, subject)


def _predecessors(scope: Scope, identity: Identity) -> dict[Hashable, Manifest]:
    definitions = scope.definitions(identity)
    ordered = sorted(definitions, key=lambda m: (os.path.abspath(m.file or ""), m.line or 0))
    return {later.place: earlier for earlier, later in pairwise(ordered)}
