"""How objects other than pods fare against their namespace's quotas and LimitRanges."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from policyengine.base.json_paths import Json, Path, mapping_at, mappings_at
from policyengine.facts.apiserver.schema import is_validated
from policyengine.facts.origins import WrittenAt
from policyengine.facts.subject import Subject
from policyengine.language.declare import fact_of
from policyengine.model.workloads import api_group
from policyengine.schema import registry

_CLAIM = "PersistentVolumeClaim"
_STORAGE = ("spec", "resources", "requests", "storage")


class Excess(WrittenAt):
    """What an object needs, where a ResourceQuota or a LimitRange does not allow it."""

    sentence: Annotated[str, "The amount, and the bound that it breaks."]

    def __init__(self, sentence: str, path: Path) -> None:
        self.sentence = sentence
        self._path = path


def _claims(subject: Subject) -> Iterator[tuple[Path, Json]]:
    """The claim that it is, or those that its controller makes."""
    if subject.kind == _CLAIM:
        yield (), subject.object
    elif subject.kind == "StatefulSet":
        spec = mapping_at(subject.object, "spec", ())
        for index, claim in enumerate(mappings_at(spec, "volumeClaimTemplates", ("spec",))):
            yield ("spec", "volumeClaimTemplates", index), claim


def _is_bounded(subject: Subject, by: str) -> bool:
    """What exists already has been counted, and stays."""
    return (
        bool(subject.context.objects(by, subject.manifest.namespace))
        and is_validated(subject)
        and registry.is_namespaced(subject.kind)
        and not subject.exported
        and subject.previous is None
    )


@fact_of(Subject)
def quota_excesses(subject: Subject) -> list[Excess]:
    """How it alone, or a claim that it makes, breaks a quota. Its pods are not counted here."""
    if not _is_bounded(subject, "ResourceQuota") or subject.kind in ("Pod", "ResourceQuota"):
        return []
    from policyengine.model.apiserver import quotas

    held = subject.context.derived(quotas.quotas_in, subject.manifest.namespace)
    resource = f"{registry.plural(subject.kind)}.{api_group(subject.manifest.api_version)}"
    counted = [(path, claim, registry.plural(_CLAIM)) for path, claim in _claims(subject) if path]
    return [
        Excess(sentence, path or ("kind",))
        for path, item, name in [((), subject.object, resource.rstrip(".")), *counted]
        for sentence in quotas.excesses(item, name, held)
    ]


@fact_of(Subject)
def claim_excesses(subject: Subject) -> list[Excess]:
    """How the claim that it is, or one that it makes, breaks a LimitRange."""
    if not _is_bounded(subject, "LimitRange"):
        return []
    from policyengine.model.apiserver import limit_ranges, quotas

    entries = subject.context.derived(limit_ranges.bounds_in, subject.manifest.namespace)
    return [
        Excess(sentence, (*path, *_STORAGE))
        for path, claim in _claims(subject)
        for sentence in limit_ranges.claim_breaches(
            quotas.storage_of(mapping_at(claim, "spec", path)), entries
        )
    ]
