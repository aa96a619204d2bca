"""What the API server refuses when a manifest is applied to an object that exists."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from policyengine.base.english import shortened
from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Path, dig, dotted
from policyengine.base.quantity import Quantity
from policyengine.facts.apiserver.schema import Fault, faults, is_validated
from policyengine.facts.origins import WrittenAt
from policyengine.facts.subject import Subject
from policyengine.language.declare import fact, fact_of, reads
from policyengine.model import selectors, versions
from policyengine.schema.api_versions import versions_of
from policyengine.schema.validate import Flaw

if TYPE_CHECKING:
    from policyengine.base.json_paths import Json
    from policyengine.schema.updates.apply import Altered, Applied
    from policyengine.schema.updates.immutability import Forbidden

_SHOWN, _LONGEST = 5, 60
_MISSHAPEN = (Flaw.WrongType, Flaw.BadQuantity, Flaw.Missing)
_CONTENTS = ("data", "binaryData")


class AlteredField(WrittenAt):
    """An immutable field that the update changes."""

    name: Annotated[str, "The field, such as `spec.selector`."]
    circumstance: Annotated[str | None, 'Ends the sentence "it cannot change", if need be.']
    differences: Annotated[list[str], "What differs in it, as sentences."]
    is_certain: Annotated[bool, "False if it may equal a value that the cluster has assigned."]
    allowed_in: Annotated[int | None, "With no version given, a later one that lets it change."]

    def __init__(self, altered: Altered, allowed_in: int | None) -> None:
        found = altered.differences
        self.name = dotted(altered.field)
        self.circumstance = altered.circumstance or None
        self.differences = [_sentence(*each) for each in found[:_SHOWN]]
        if len(found) > _SHOWN:
            self.differences.append(f"and {len(found) - _SHOWN} more")
        self.is_certain, self.allowed_in = altered.is_certain, allowed_in
        self._path = found[0][0]


def _sentence(path: Path, old: Any, new: Any) -> str:
    if path[0] in _CONTENTS or (old is not None and isinstance(new, dict | list)):
        change = "is added" if old is None else "is removed" if new is None else "differs"
        if isinstance(old, list) and isinstance(new, list):
            change = f"had {len(old)} item{'s' * (len(old) != 1)}, and would have {len(new)}"
        return f"`{dotted(path)}` {change}"
    return f"`{dotted(path)}` was {_shown(old)}, and would be {_shown(new)}"


def _shown(value: Any) -> str:
    from policyengine.schema.updates.stored import ASSIGNED

    if value is None or isinstance(value, dict | list):
        return "unset" if value is None else "set"
    if value == ASSIGNED:
        return "left to the cluster"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return f"`{shortened(text, _LONGEST)}`" if text else "empty"


class Transition(WrittenAt):
    """A field that can change, but not in this way."""

    message: Annotated[str, "What is wrong, as a sentence."]
    advice: Annotated[str, "What to do about it."]

    def __init__(self, forbidden: Forbidden) -> None:
        self._path = forbidden.path
        self.message = f"`{dotted(forbidden.path)}` {forbidden.reason}"
        self.advice = forbidden.advice


class Update:
    """A manifest as `kubectl apply` merges it into the object that exists."""

    def __init__(self, subject: Subject, previous: Json, definition: str) -> None:
        self._subject, self._previous, self._definition = subject, previous, definition
        self.applied = self._applied(subject.context.version)

    def _applied(self, version: versions.Version) -> Applied:
        from policyengine.schema.updates.apply import Applied

        return Applied(self._previous, self._subject.object, self._definition, version)

    @fact
    def altered(self) -> list[AlteredField]:
        """The immutable fields that it changes."""
        return [AlteredField(each, self._allowed_in(each.field)) for each in self.applied.altered()]

    def _allowed_in(self, field: Path) -> int | None:
        version = self._subject.context.version
        for minor in () if version.is_stated else range(version.minor + 1, versions.NEWEST + 1):
            later = self._applied(version._replace(minor=minor))
            if all(each.field != field for each in later.altered()):
                return minor
        return None

    @fact
    def transitions(self) -> list[Transition]:
        """The other changes that the server refuses."""
        return [Transition(each) for each in self.applied.forbidden()]

    @fact
    def merge_faults(self) -> list[Fault]:
        """The faults that the manifest gains from the fields that stay in the object."""
        live, result = self.applied.live, self.applied.result
        if self.altered or self.transitions or self._previous["apiVersion"] != live["apiVersion"]:
            return []
        known = {fault.path for fault in faults(self._subject.with_data(live))}
        return [each for each in faults(self._subject.with_data(result)) if each.path not in known]

    @fact
    def has_last_applied(self) -> bool:
        """Whether the manifest that the object was last made from is known."""
        from policyengine.schema.updates.stored import last_applied

        return bool(last_applied(self._previous))

    @fact
    def grows_claim(self) -> bool:
        """Whether it asks for a larger size for a PersistentVolumeClaim."""
        before, after = self.applied.update.at("spec.resources.requests.storage")
        return isinstance(before, Quantity) and isinstance(after, Quantity) and after > before

    @reads("StorageClass")
    @fact
    def class_can_expand(self) -> bool:
        """Whether the claim's StorageClass has `allowVolumeExpansion`."""
        live = self.applied.live
        name = dig(live, ("metadata", "annotations", "volume.beta.kubernetes.io/storage-class"))
        name = name or dig(live, ("spec", "storageClassName"))
        if not name:
            return False
        for each in self._subject.scope.objects("StorageClass"):
            if each.name == name:
                return each.data.get("allowVolumeExpansion") is True
        raise MissingContext(
            "a claim grows, and its StorageClass was not given",
            help="give it with `--context`, and name it in the claim",
        )


@fact_of(Subject)
def update(subject: Subject) -> Update | None:
    """The update that applying it makes, under `--was` or `--since`, if it is a built-in kind."""
    previous, manifest = subject.previous, subject.manifest
    if previous is None or previous.partial or previous.unknowns or subject.written.unknowns:
        return None
    served = versions_of(subject.kind).get(manifest.api_version or "")
    if not (served and served.definition and is_validated(subject)) or subject.written.partial:
        return None
    if previous.data == subject.object or faults(subject) or not _can_exist(subject, previous.data):
        return None
    return Update(subject, previous.data, served.definition)


def _can_exist(subject: Subject, previous: Json) -> bool:
    """An earlier revision that the server would have refused was never created."""
    from policyengine.schema.updates.stored import is_export

    flaws = {fault.flaw for fault in faults(subject.with_data(previous))}
    if is_export(previous) or flaws:
        return is_export(previous) and flaws.isdisjoint(_MISSHAPEN)
    selector = dig(previous, ("spec", "selector"))
    if subject.template is None or not selector or subject.kind == "ReplicationController":
        return True
    labels = dig(previous, (*subject.template, "metadata", "labels")) or {}
    return selectors.selects(selectors.from_object(selector), labels)


@fact_of(Subject)
def is_rendered_by_helm(subject: Subject) -> bool:
    """Whether it comes from a chart's template."""
    return subject.written.template is not None
