"""Follows a pod's claims to their volumes, to find what those demand of a node."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Json, ShapeError, dig, items_at, text_at
from policyengine.model.apiserver.classes import default_class
from policyengine.model.context import Settings
from policyengine.model.node_selection import Term, terms_at
from policyengine.model.scheduler.plugins.volumes import AttachLimits
from policyengine.model.scheduler.pod_info import PodInfo, Volumes
from policyengine.model.selectors import Requirement

Objects = Callable[[str], list[Json]]
"""The cluster's objects of a kind."""
Reach = tuple[tuple[Term, ...] | None, str]

_ZONE, _REGION = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
_ZONE_LABELS = {
    _ZONE: _ZONE,
    _REGION: _REGION,
    "failure-domain.beta.kubernetes.io/zone": _ZONE,
    "failure-domain.beta.kubernetes.io/region": _REGION,
}
"""Each with the label that a node may have in its place."""
_DISKS = {
    "gcePersistentDisk": ("pdName",),
    "awsElasticBlockStore": ("volumeID",),
    "iscsi": ("iqn",),
    "rbd": ("pool", "image"),
}


def labels_at(holder: object, *path: str) -> dict[str, str]:
    found = dig(holder, path)
    return {key: str(value) for key, value in found.items()} if isinstance(found, dict) else {}


class Storage:
    """`made` holds the namespace and the stem of each claim that a StatefulSet makes."""

    def __init__(self, objects: Objects, settings: Settings, made: set[tuple[str, str]]) -> None:
        self._objects = objects
        self._settings = settings
        self._made = made

    def volumes(self, pod: PodInfo, templates: Mapping[str, Json]) -> Volumes:
        """`templates` describes, by name, claims that are made if they do not exist.

        Raises MissingContext for a claim whose binding is not modelled.
        """
        written = items_at(pod.pod.spec, "volumes")
        if not (written or templates):
            return Volumes()
        replaced = {text_at(template, "metadata", "name") for template in templates.values()}
        written = [volume for volume in written if text_at(volume, "name") not in replaced]
        names = (text_at(volume, "persistentVolumeClaim", "claimName") for volume in written)
        nodes: list[Reach] = []
        single, attached = set(), set()
        for name in (*filter(None, names), *templates):
            key = pod.namespace, name
            claim = self._claims.get(key)
            if claim is None:
                if name in templates:
                    nodes += self._provisioned(templates[name])
                elif (
                    self._settings.has_all("PersistentVolumeClaim")
                    and (key[0], name.rpartition("-")[0]) not in self._made
                ):
                    nodes.append((None, f"the claim {name} does not exist"))
                continue
            if dig(claim, ("spec", "accessModes")) == ["ReadWriteOncePod"]:
                single.add("/".join(key))
            bound = text_at(claim, "spec", "volumeName") or self._reserved.get(key)
            if not bound:
                nodes += self._provisioned(claim)
            elif volume := self._volumes.get(bound):
                nodes += _reach(volume, bound)
                if driver := text_at(volume, "spec", "csi", "driver"):
                    attached.add((driver, text_at(volume, "spec", "csi", "volumeHandle")))
        for volume in written:
            if template := dig(volume, ("ephemeral", "volumeClaimTemplate")):
                nodes += self._provisioned(template)
        disks = frozenset(disk for volume in written for disk in _disks(volume))
        return Volumes(tuple(nodes), frozenset(single), disks, frozenset(attached))

    def attach_limits(self) -> AttachLimits:
        limits: dict[str, dict[str, int]] = {}
        for name, node in self._by_name("CSINode").items():
            for driver in items_at(node, "spec", "drivers"):
                if type(most := dig(driver, ("allocatable", "count"))) is int:
                    limits.setdefault(text_at(driver, "name"), {})[name] = most
        return limits

    def _provisioned(self, claim: Json) -> Iterator[Reach]:
        """Where a volume can be made for a claim that has none yet."""
        name = dig(claim, ("spec", "storageClassName"))
        found = self._default_class if name is None else self._classes.get(str(name))
        if found is None:
            return
        if found.get("provisioner") == "kubernetes.io/no-provisioner":
            raise MissingContext(
                "the choice of a local volume for an unbound claim is not modelled",
                help="give the claim with its `volumeName`, and the PersistentVolume",
            )
        if allowed := items_at(found, "allowedTopologies"):
            terms = (items_at(term, "matchLabelExpressions") for term in allowed)
            yield (
                tuple(Term(tuple(map(_one_of, term)), ()) for term in terms),
                f"outside the allowedTopologies of the class {text_at(found, 'metadata', 'name')}",
            )

    def _by_name(self, kind: str) -> dict[str, Json]:
        return {text_at(item, "metadata", "name"): item for item in self._objects(kind)}

    @cached_property
    def _claims(self) -> dict[tuple[str, str], Json]:
        claims = self._objects("PersistentVolumeClaim")
        return {self._key(claim.get("metadata")): claim for claim in claims}

    @cached_property
    def _volumes(self) -> dict[str, Json]:
        return self._by_name("PersistentVolume")

    @cached_property
    def _reserved(self) -> dict[tuple[str, str], str]:
        """The volumes that name their claim."""
        return {self._key(dig(v, ("spec", "claimRef"))): name for name, v in self._volumes.items()}

    @cached_property
    def _classes(self) -> dict[str, Json]:
        return self._by_name("StorageClass")

    @cached_property
    def _default_class(self) -> Json | None:
        return default_class("StorageClass", self._classes.values())

    def _key(self, reference: object) -> tuple[str, str]:
        namespace = text_at(reference, "namespace") or self._settings.namespace
        return namespace, text_at(reference, "name")


def _reach(volume: Json, name: str) -> Iterator[Reach]:
    required = dig(volume, ("spec", "nodeAffinity", "required"))
    if isinstance(required, dict):
        try:
            yield terms_at(required, ()), f"outside the node affinity of the volume {name}"
        except ShapeError:
            raise MissingContext(f"the node affinity of the volume {name} is malformed") from None
    # A node that has none of the zone labels is taken to be in every zone.
    zoneless = Term(tuple(Requirement(key, "DoesNotExist") for key in _ZONE_LABELS), ())
    for key, value in labels_at(volume, "metadata", "labels").items():
        if key in _ZONE_LABELS:
            zones = tuple(value.split("__"))
            renamed = Requirement(key, "DoesNotExist"), Requirement(_ZONE_LABELS[key], "In", zones)
            terms = zoneless, Term((Requirement(key, "In", zones),), ()), Term(renamed, ())
            yield terms, f"the volume {name} is in {value}"


def _disks(volume: Json) -> Iterator[tuple[str, bool]]:
    for kind, fields in _DISKS.items():
        if isinstance(source := volume.get(kind), dict):
            shares = source.get("readOnly") is True and kind != "awsElasticBlockStore"
            yield f"{kind} {'/'.join(text_at(source, field) for field in fields)}", shares


def _one_of(expression: Json) -> Requirement:
    values = expression.get("values")
    listed = tuple(map(str, values)) if isinstance(values, list) else ()
    return Requirement(text_at(expression, "key"), "In", listed)
