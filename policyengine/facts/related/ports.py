"""The ports that pods declare, and the Services that an Ingress routes to."""

from __future__ import annotations

import re
from typing import Annotated

from policyengine.base.json_paths import Json, dig, items_at
from policyengine.base.quantity import Quantity
from policyengine.facts.related.neighbours import valid_neighbours
from policyengine.facts.subject import Pod, Subject
from policyengine.language.declare import Schema, fact_of, function, reads


class DeclaredPort:
    """An item of a container's `ports`."""

    name: Annotated[str, "Its name; empty if it has none."]
    number: Annotated[int, "Its `containerPort`."]
    protocol: Annotated[str, "Its protocol, after defaulting."]

    def __init__(self, port: Json) -> None:
        self.name = str(port.get("name") or "")
        self.number = port["containerPort"]
        self.protocol = str(port.get("protocol") or "TCP")


@fact_of(Pod)
def ports(pod: Pod) -> list[DeclaredPort]:
    """The ports of its app containers and sidecars, among which a Service looks for a name."""
    written = (items_at(c.data, "ports") for c in pod.containers + pod.sidecars)
    return [
        DeclaredPort(p) for each in written for p in each if type(p.get("containerPort")) is int
    ]


@function
def may_listen_on(pod: Pod, port: Quantity) -> bool:
    """Whether a container declares no port at all, or has this number anywhere in it."""
    number = re.compile(rf"(?<![0-9]){port.value}(?![0-9])")
    return any(
        not each.data.get("ports") or number.search(repr({**each.data, "image": None}))
        for each in pod.containers
    )


@reads("Service")
@fact_of(Subject)
def backend_services(
    subject: Subject,
) -> dict[str, Annotated[Json, Schema("io.k8s.api.core.v1.Service")]]:
    """By name, the Services of its scope that this Ingress routes to."""
    spec = subject.object.get("spec")
    backends = [dig(spec, ("defaultBackend",))]
    for rule in items_at(spec, "rules"):
        backends += [path.get("backend") for path in items_at(rule, "http", "paths")]
    return valid_neighbours(subject, "Service", (dig(b, ("service", "name")) for b in backends))
