"""The Pod Security Standard that a namespace asks for. Its controls are in rules/shared."""

from __future__ import annotations

import re
from enum import StrEnum
from typing import Annotated, Any

from policyengine.base.errors import MissingContext
from policyengine.facts.origins import Locator, Origin
from policyengine.facts.related.neighbours import (
    definitions,
    namespace_metadata,
    namespace_of,
    written_at,
)
from policyengine.facts.scope import how_to_supply
from policyengine.facts.subject import Pod
from policyengine.language.declare import fact_of, function, reads

_PREFIX = "pod-security.kubernetes.io/"


class SecurityLevel(StrEnum):
    """A level of the Pod Security Standards."""

    privileged = "privileged"
    baseline = "baseline"
    restricted = "restricted"


class Standard:
    """The Pod Security Standard that a label of the pod's Namespace names."""

    level: Annotated[SecurityLevel, "Its level."]
    version: Annotated[int, "The minor version that it is pinned to, up to the cluster's own."]
    name: Annotated[str, "As the API server writes it, such as `restricted:v1.30`."]
    source: Annotated[str, "The label and where it is written, as a sentence."]

    def __init__(self, level: SecurityLevel, version: int, name: str, source: str) -> None:
        self.level = level
        self.version = version
        self.name = name
        self.source = source


def _standard(pod: Pod, mode: str) -> Standard | None:
    labels = namespace_metadata(pod.subject, "labels")
    own_version = labels.get(f"{_PREFIX}{mode}-version")
    mode = mode if _PREFIX + mode in labels else "enforce"
    level, holder = labels.get(_PREFIX + mode, (None, None))
    # The server stores no Namespace with a label that it cannot read.
    if holder is None or level not in (SecurityLevel.baseline, SecurityLevel.restricted):
        return None
    newest = pod.subject.context.version.minor
    version = own_version or labels.get(f"{_PREFIX}{mode}-version")
    written = version[0] if version else "latest"
    pinned = re.fullmatch(r"v1\.([0-9]{1,18})", written)
    place = written_at(holder, ("metadata", "labels", _PREFIX + mode))
    return Standard(
        SecurityLevel(level),
        min(int(pinned[1]), newest) if pinned else newest,
        f"{level}:{written}",
        f"Namespace `{holder.name}` has `{_PREFIX}{mode}: {level}`{place}",
    )


@reads("Namespace")
@fact_of(Pod)
def enforced_standard(pod: Pod) -> Standard | None:
    """What its Namespace enforces. Absent if that is nothing, or the Namespace was not given."""
    return _standard(pod, "enforce")


@reads("Namespace")
@fact_of(Pod)
def warned_standard(pod: Pod) -> Standard | None:
    """Likewise, what its Namespace warns of. Unless it says, that is the enforced level."""
    return _standard(pod, "warn")


@reads("Namespace")
@fact_of(Pod)
def namespace_is_known(pod: Pod) -> bool:
    """True. It has no answer if its Namespace was not given, unless the context is complete."""
    subject = pod.subject
    if subject.context.settings.has_all("Namespace") or definitions(
        subject, "Namespace", namespace_of(subject)
    ):
        return True
    error = MissingContext("the pod's Namespace was not given", help=how_to_supply("Namespace")[0])
    error.topic = "Pod Security"
    raise error


class Violation:
    """A finding as a value, so that one definition can serve rules in several packs."""

    message: Annotated[str, "What is wrong."]
    advice: Annotated[str, "What to do about it."]

    def __init__(self, holder: Any, keys: tuple[Any, ...], message: str, advice: str) -> None:
        self.message = message
        self.advice = advice
        self._holder = holder
        self._keys = keys
        # These make it a finding about that container.
        self.name, self.title = holder.name, getattr(holder, "title", None)

    def origin(self, field: str | None) -> Origin | None:
        holder, keys, subject = self._holder, self._keys, self._holder.subject
        if isinstance(holder, Pod) and keys[0] != "annotations":
            keys = ("spec", *keys)
        return Locator(subject, subject.object).locate((holder, keys)).origin


@function
def violation(holder: Any, field: str, message: str, advice: str, item: Any = None) -> Violation:
    """What a rule is to report at a dotted `field` of a container, or of a pod's `spec`.

    With `item`, the place is that item of the list there, or that key of `annotations`.
    """
    keys = (*field.split("."), *(() if item is None else [(item,)]))
    return Violation(holder, keys, message, advice)
