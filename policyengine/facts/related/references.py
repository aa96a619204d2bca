"""The ConfigMaps, Secrets and claims that a pod names."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from policyengine.base.json_paths import Json, Path, dig, indexed_at, items_at
from policyengine.facts.origins import WrittenAt
from policyengine.facts.related.neighbours import definitions, valid_neighbours, written_at
from policyengine.facts.subject import Pod, Subject
from policyengine.language.declare import Schema, fact, fact_of, reads

Kind = Literal["ConfigMap", "Secret"]

_FROM_ENV: dict[str, Kind] = {"configMapKeyRef": "ConfigMap", "secretKeyRef": "Secret"}
_MOUNTED: dict[str, Kind] = {"configMap": "ConfigMap", "secret": "Secret"}


class KeyReference(WrittenAt):
    """The place where a pod takes one key of a ConfigMap or a Secret."""

    kind: Annotated[Kind, "The other object's kind."]
    name: Annotated[str, "Its name."]
    key: Annotated[str, "The key that is taken from it."]
    optional: Annotated[bool, "Whether the pod starts without it."]

    def __init__(
        self, subject: Subject, kind: Kind, name: str, path: Path, holder: Json, key: Any
    ) -> None:
        self.kind = kind
        self.name = name
        self.key = str(key)
        self.optional = holder.get("optional") is True
        self._subject = subject
        self._path = path

    @reads("ConfigMap", "Secret")
    @fact
    def keys(self) -> list[str]:
        """The keys that any definition of it has. Empty if it is not given, or is a token."""
        found = definitions(self._subject, self.kind, self.name)
        if any(each.data.get("type") == "kubernetes.io/service-account-token" for each in found):
            return []
        maps = (each.data.get(f) for each in found for f in ("data", "binaryData", "stringData"))
        return list({str(key): None for each in maps if isinstance(each, dict) for key in each})

    @fact
    def described(self) -> str:
        """How a sentence refers to the object, with where it is written if it is given."""
        found = definitions(self._subject, self.kind, self.name)
        return f"{self.kind} `{self.name}`{written_at(found[0]) if found else ''}"


@fact_of(Pod)
def key_references(pod: Pod) -> list[KeyReference]:
    """The keys of ConfigMaps and Secrets that its variables and its volumes' `items` take."""
    return [KeyReference(pod.subject, *found) for found in _keys(pod) if isinstance(found[1], str)]


def _keys(pod: Pod) -> Iterator[tuple[Kind, Any, Path, Json, Any]]:
    for container in pod.model.all_containers:
        for index, variable in indexed_at(container.data, "env") if container.path else ():
            source = variable.get("valueFrom")
            for field in source if isinstance(source, dict) else ():
                if field in _FROM_ENV and isinstance(ref := dig(source, (field,)), dict):
                    path = (*(container.path or ()), "env", index, "valueFrom", field, "key")
                    yield _FROM_ENV[field], ref.get("name"), path, ref, ref.get("key")
    for index, volume in indexed_at(pod.model.spec, "volumes"):
        at = (*pod.model.path, "spec", "volumes", index)
        sources = [(at, volume)]
        if "projected" in volume:
            projected = indexed_at(volume, "projected", "sources")
            sources += [((*at, "projected", "sources", n), each) for n, each in projected]
        for path, source in sources:
            for field, kind in _MOUNTED.items():
                ref = source.get(field)
                if not isinstance(ref, dict):
                    continue
                for n, item in indexed_at(ref, "items"):
                    name = ref.get("secretName", ref.get("name"))
                    yield kind, name, (*path, field, "items", n, "key"), ref, item.get("key")


@reads("PersistentVolumeClaim")
@fact_of(Pod)
def claims(
    pod: Pod,
) -> dict[str, Annotated[Json, Schema("io.k8s.api.core.v1.PersistentVolumeClaim")]]:
    """By name, the PersistentVolumeClaims of its scope that its volumes mount."""
    volumes = items_at(pod.model.spec, "volumes")
    names = filter(None, (dig(each, ("persistentVolumeClaim", "claimName")) for each in volumes))
    return valid_neighbours(pod.subject, "PersistentVolumeClaim", names)
