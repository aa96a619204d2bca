"""The pods that workloads run, matched to their measurements and grouped by node."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from typing import NamedTuple

from policyengine.base.errors import Error
from policyengine.base.json_paths import Json, dig, items_at
from policyengine.model.eviction.pod_owners import GENERATED_POD, Owners
from policyengine.model.eviction.usage import NodeStats, PodStats
from policyengine.model.fleet import Fleet
from policyengine.model.kubelet.critical_pods import is_static
from policyengine.model.node import Node
from policyengine.model.node_selection import constraints_of
from policyengine.model.pod import Pod
from policyengine.model.resource_names import is_extended
from policyengine.model.workloads import NAMED_AFTER

MAX_PODS = 150_000
"""As many as Kubernetes supports in one cluster."""


class Workload(NamedTuple):
    kind: str
    data: Json
    pod: Pod

    @property
    def replicas(self) -> int:
        return 0 if self.kind == "PodTemplate" else self.pod.replicas


class RunningPod(NamedTuple):
    """One running pod."""

    name: str
    namespace: str | None
    workload: Workload
    node: str | None
    stats: PodStats | None = None


class RunningPods(NamedTuple):
    """The pods that the workloads run, and those that cannot be ranked."""

    members: list[RunningPod]
    unknown: list[PodStats]
    """Pods that were measured, but belong to none of the workloads."""
    idle: list[Workload]
    """Exported pods that have finished or have no node yet."""


class NodeGroup(NamedTuple):
    """The pods that share a node, and so are ranked against each other."""

    name: str | None
    """Of the node or pool. None where pods are ranked as if they shared some node."""
    node: Node | None
    stats: NodeStats
    members: list[RunningPod]


def running_pods(workloads: Sequence[Workload], measured: Sequence[PodStats]) -> RunningPods:
    """Expand each workload into its replicas, with their measurements if there are any."""
    # An export holds a Deployment, its ReplicaSet and its pods: only the last are counted.
    referenced = {owner for workload in workloads for owner in _owner_references(workload)}
    leaves = [w for w in workloads if (w.kind, w.pod.namespace, w.pod.name) not in referenced]
    owned = attribute(leaves, measured)
    running = RunningPods([], owned.get(None, []), [])
    # Where no pod has a node, as after a server dry run, they are ranked like manifests.
    scheduled = any(workload.pod.spec.get("nodeName") for workload in leaves)
    for index, workload in enumerate(leaves):
        if _is_idle(workload, scheduled and index not in owned):
            running.idle.append(workload)
        else:
            check_size(len(running.members) + workload.replicas)
            running.members.extend(_members(workload, owned.get(index, [])))
    return running


def group_by_node(
    members: Sequence[RunningPod], fleet: Fleet, stats: Mapping[str, NodeStats]
) -> tuple[list[NodeGroup], list[RunningPod]]:
    """Group the pods by node or pool, in order of name. Also gives the pods that fit no node."""
    nodes: dict[str | None, Node] = {node.name: node for node in fleet.nodes}
    only = fleet.nodes[0] if len(fleet) == 1 else None
    hosts = {member.node for member in members if member.node}
    by_pool = len(fleet) > 1 and len(stats) != 1
    # If the inputs name only one node, pods without a `nodeName` are taken to run on it.
    named = set(filter(None, stats)) or hosts
    shared = next(iter(named)) if len(named) == 1 else only.name if only else None
    groups: dict[str | None, list[RunningPod]] = {}
    unschedulable, total = [], 0
    for member in members:
        names = [member.node or shared]
        if by_pool and not member.node:
            daemon = member.workload.kind == "DaemonSet"
            pools = fleet.eligible(constraints_of(member.workload.pod, daemon))
            nodes.update((pool.name, pool.node) for pool in pools)
            equipped = [pool for pool in pools if _has_devices(pool.node, member.workload.pod)]
            # If none lists the devices, the descriptions may merely leave them out.
            names = [pool.name for pool in equipped or pools]
        if not names:
            unschedulable.append(member)
        check_size(total := total + len(names))
        for name in names:
            groups.setdefault(name, []).append(member)
    unnamed = stats.get("", NodeStats())
    return [
        NodeGroup(name, nodes.get(name, only), stats.get(name or "", unnamed), groups[name])
        for name in sorted(groups, key=lambda name: name or "")
    ], unschedulable


def _has_devices(node: Node, pod: Pod) -> bool:
    return all(
        node.allocatable.get(name)
        for container in pod.all_containers
        for name, amount in container.resources.requests.items()
        if amount and is_extended(name)
    )


def attribute(
    workloads: Sequence[Workload], measured: Sequence[PodStats]
) -> dict[int | None, list[PodStats]]:
    """The measured pods by the index of the workload that owns them; None for the rest."""
    owners: Owners[int] = Owners()
    for index, (kind, data, pod) in enumerate(workloads):
        generated = kind == "Pod" and not dig(data, ("metadata", "name"))
        owners.add(GENERATED_POD if generated else kind, pod.name, pod.namespace, index)
    owned: dict[int | None, list[PodStats]] = {}
    for stats in measured:
        owned.setdefault(owners.of(stats), []).append(stats)
    return owned


def check_size(pods: int) -> None:
    if pods > MAX_PODS:
        raise Error(f"there are more pods to rank than the limit of {MAX_PODS:,}")


def _owner_references(workload: Workload) -> Iterator[tuple[str, str | None, str]]:
    for owner in items_at(workload.data, "metadata", "ownerReferences"):
        kind, name = str(owner.get("kind")), str(owner.get("name"))
        yield kind, workload.pod.namespace, name
        for outer_kind in NAMED_AFTER.get(kind, ()):
            yield outer_kind, workload.pod.namespace, name.rpartition("-")[0]


def _is_idle(workload: Workload, needs_node: bool) -> bool:
    phase = dig(workload.data, ("status", "phase")) if workload.kind == "Pod" else None
    unscheduled = phase == "Pending" and not workload.pod.spec.get("nodeName")
    return (needs_node and unscheduled) or phase in ("Succeeded", "Failed")


def _members(workload: Workload, measured: list[PodStats]) -> Iterator[RunningPod]:
    pod = workload.pod
    bound = str(pod.spec.get("nodeName") or "") or None
    for stats in measured:
        name = pod.name if is_static(pod) else stats.name
        yield RunningPod(
            name, stats.namespace or pod.namespace, workload, stats.node or bound, stats
        )
    if any(stats.node for stats in measured):
        return  # A node's summary lists every pod on it, so the other replicas run elsewhere.
    taken = {stats.name for stats in measured}
    numbered = (f"{pod.name}-{ordinal}" for ordinal in count())
    names = (name for name in numbered if name not in taken) if pod.path else (pod.name,)
    for name in islice(names, max(0, workload.replicas - len(measured))):
        yield RunningPod(name, pod.namespace, workload, bound)
