"""The node ports and cluster IPs that Services ask for, each of which a cluster has only once."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Annotated

from policyengine.base.json_paths import Path, dig, indexed_at
from policyengine.facts.origins import WrittenAt
from policyengine.facts.related.neighbours import is_applied_with, written_at
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Subject
from policyengine.language.declare import fact_of, reads
from policyengine.manifests.manifest import Manifest


class Clash(WrittenAt):
    """Something that a Service asks for, and that another Service gets first."""

    wanted: Annotated[str, "Such as `the node port 30080`."]
    holder: Annotated[str, "How a sentence refers to the other Service, with where it is written."]
    is_certain: Annotated[
        bool, "Whether the other is in the cluster, the same file or the same configured cluster."
    ]

    def __init__(
        self, subject: Subject, wanted: str, path: Path, other: Manifest, at: Path
    ) -> None:
        self.wanted = wanted
        name = "/".join(filter(None, (other.namespace, other.name)))
        self.holder = f"Service `{name}`{written_at(other, at)}"
        self.is_certain = _exists(subject.scope, other) or is_applied_with(subject, other)
        self._path = path


@reads("Service")
@fact_of(Subject)
def allocation_clashes(subject: Subject) -> list[Clash]:
    """For a Service: its node ports and cluster IPs that an existing or an earlier one has."""
    clashes, scope, own = [], subject.scope, subject.written
    for wanted, path in _allocations(subject.manifest).items():
        for other, at in scope.derived(_holders).get(wanted, ()):
            if other.place == own.place:
                break
            if _name(scope, other) != _name(scope, own):
                clashes.append(Clash(subject, wanted, path, other, at))
                break
    return clashes


def _holders(scope: Scope) -> dict[str, list[tuple[Manifest, Path]]]:
    """In the order in which they ask."""

    def order(service: Manifest) -> tuple[bool, str, int]:
        return not _exists(scope, service), os.path.abspath(service.file or ""), service.line or 0

    holders: dict[str, list[tuple[Manifest, Path]]] = {}
    for service in sorted(scope.objects("Service"), key=order):
        for wanted, path in _allocations(service).items():
            holders.setdefault(wanted, []).append((service, path))
    return holders


def _exists(scope: Scope, service: Manifest) -> bool:
    return bool(dig(service.data, ("metadata", "uid"))) or id(service) in scope.base.derived(_given)


def _given(base: Scope) -> set[int]:
    return set(map(id, base.objects("Service")))


def _name(scope: Scope, service: Manifest) -> tuple[str, str | None]:
    return service.namespace or scope.context.settings.namespace, service.name


def _allocations(service: Manifest) -> dict[str, Path]:
    spec = service.data.get("spec")
    if service.api_version != "v1" or not isinstance(spec, dict):
        return {}
    found: dict[str, Path] = {}
    for noun, value, path in _asked(spec):
        if value and value != "None" and isinstance(value, int | str):
            found.setdefault(f"the {noun} {value}", ("spec", *path))
    return found


def _asked(spec: dict[str, object]) -> Iterator[tuple[str, object, Path]]:
    """A node port is taken for every protocol at once."""
    yield "cluster IP", spec.get("clusterIP"), ("clusterIP",)
    addresses = spec.get("clusterIPs")
    for index, address in enumerate(addresses if isinstance(addresses, list) else ()):
        yield "cluster IP", address, ("clusterIPs", index)
    if spec.get("type") in ("NodePort", "LoadBalancer"):
        for index, port in indexed_at(spec, "ports"):
            yield "node port", port.get("nodePort"), ("ports", index, "nodePort")
        yield "node port", spec.get("healthCheckNodePort"), ("healthCheckNodePort",)
