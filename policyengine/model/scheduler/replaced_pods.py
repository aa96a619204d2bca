"""Running pods that are known only by name, and belong to a workload that is being placed.

Its new pods take their place, so what they hold must not count a second time.
"""

from collections.abc import Iterable, Mapping, Sequence

from policyengine.base.json_paths import Json, dig, items_at, text_at
from policyengine.base.quantity import ZERO, Quantity
from policyengine.model.eviction.pod_owners import Owners
from policyengine.model.eviction.usage import PodStats
from policyengine.model.fleet import Fleet
from policyengine.model.node import Node
from policyengine.model.scheduler.pod_info import quantity
from policyengine.model.scheduler.storage import labels_at
from policyengine.model.scheduler.workload import Workload

_Name = tuple[str, str]
"""A pod's namespace and name."""
_MADE_FOR_A_POD = (
    "resource.kubernetes.io/pod-claim-name",
    "resource.kubernetes.io/extended-resource-claim",
)


def _replaced(pods: Iterable[_Name], workloads: Sequence[Workload]) -> dict[_Name, Workload]:
    """A workload that names no namespace is taken to be in the only one that has its pods."""
    owners: Owners[Workload] = Owners()
    for each in workloads:
        if not (each.running or each.not_modelled):
            owners.add(each.kind, each.pod.name, each.pod.namespace, each)
    exported = {(each.namespace, each.pod.name) for each in workloads if each.running}
    found: dict[Workload, dict[str, list[str]]] = {}
    for namespace, name in pods:
        for owner in owners.all_of(PodStats(name, namespace, 0))[:1]:
            found.setdefault(owner, {}).setdefault(namespace, []).append(name)
    return {
        (namespace, name): owner
        for owner, by_namespace in found.items()
        for namespace, names in by_namespace.items()
        if len(by_namespace) == 1 or namespace == owner.namespace
        for name in names
        if (namespace, name) not in exported
    }


def _split(name: str) -> _Name:
    namespace, _, own = name.rpartition("/")
    return namespace, own


def vacated(fleet: Fleet, workloads: Sequence[Workload]) -> Fleet:
    """The nodes, less what their `runningPods` that are replaced request."""
    owners = _replaced((_split(n) for node in fleet.nodes for n in node.running_pods), workloads)
    return Fleet(_without(node, owners) for node in fleet.nodes) if owners else fleet


def _without(node: Node, owners: Mapping[_Name, Workload]) -> Node:
    left = dict(node.requested)
    for name, stated in node.running_pods.items():
        if owner := owners.get(_split(name)):
            # kubectl lists only CPU and memory for each pod. The rest is taken not to have changed.
            held = {each: quantity(each, size) for each, size in owner.info.requests.items()}
            for resource, amount in (held | {"pods": Quantity.of(1), **stated}).items():
                left[resource] = max(ZERO, left.get(resource, ZERO) - amount)
    return node._replace(requested={name: amount for name, amount in left.items() if amount})


def lasting_claims(claims: Sequence[Json], workloads: Sequence[Workload]) -> list[Json]:
    """The ResourceClaims, but for those that were made for a replaced pod, and go with it."""

    def users(claim: Json) -> list[_Name]:
        marks = labels_at(claim, "metadata", "annotations")
        own = dig(claim, ("metadata", "ownerReferences")) or marks.keys() & _MADE_FOR_A_POD
        pods = items_at(claim, "status", "reservedFor") if own else []
        return [(text_at(claim, "metadata", "namespace"), text_at(pod, "name")) for pod in pods]

    owners = _replaced((pod for claim in claims for pod in users(claim)), workloads)
    return [c for c in claims if not ((pods := users(c)) and all(pod in owners for pod in pods))]
