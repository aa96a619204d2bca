"""What would become of a workload on each pool of nodes, worked out once for each shape of pod."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from enum import StrEnum
from typing import Any, NamedTuple

from policyengine.base.errors import NotEvaluated
from policyengine.model.fleet import Pool
from policyengine.model.node import Node
from policyengine.model.node_fit import PodRequests, avoids_itself, host_ports
from policyengine.model.pod import Pod, Resources
from policyengine.model.topology.admission import Host, Placement, admit, could_be_aligned

MAX_REPLICAS = 10_000
"""The most that are placed in one run, or counted on one node."""
MOST_POD_SHAPES = 1024
"""Lower than a Memo's limit, since an entry holds a pod and an answer for each pool."""


class PodOutcome(StrEnum):
    """What becomes of a pod on a node."""

    Admitted = "admitted"
    Pending = "pending"
    """The node has too little allocatable left, so the scheduler filters it out."""
    Refused = "refused"
    """The scheduler may choose the node, and the kubelet then fails the pod."""
    Unknown = "unknown"


class Room(NamedTuple):
    """How many replicas some nodes take."""

    admitted: int
    """By the kubelets. Counting stops once the wanted number is reached."""
    scheduled: int
    """By the scheduler, which compares only requests with allocatable."""
    short: Pool | None
    """The first pool whose kubelet refuses a replica that the scheduler sees room for."""


class Prediction(NamedTuple):
    """What would happen to a pod on one node of a pool."""

    pod: Pod
    pool: Pool
    outcome: PodOutcome
    host: Host
    placement: Placement | None = None
    """The kubelet's decision, if the pod gets that far."""
    not_evaluated: NotEvaluated | None = None


def shape_of(pod: Pod) -> Hashable:
    """Equal for pods that every kubelet treats alike, whatever their names."""

    def amounts(resources: Resources | None) -> Hashable:
        return resources and (tuple(resources.requests.items()), tuple(resources.limits.items()))

    containers = tuple((c.is_init, c.is_sidecar, amounts(c.resources)) for c in pod.all_containers)
    overhead = tuple(pod.overhead.items())
    others = pod.qos, pod.priority, host_ports(pod), bool(pod.missing_networks)
    return containers, amounts(pod.resources), overhead, *others


class Capacity:
    """Whether, and how many times, a pod fits on the pools of one fleet. Answers are memoised."""

    def __init__(self) -> None:
        self._hosts: dict[Hashable, Host] = {}
        self._answers: dict[Hashable, Any] = {}

    def host(self, pool: Pool, policy: str | None = None, empty: bool = False) -> Host:
        key = pool.shape, policy, empty
        if key not in self._hosts:
            self._hosts[key] = Host.of(_variant(pool.node, policy, empty))
        return self._hosts[key]

    def predictions(
        self, pod: Pod, pools: Iterable[Pool], policy: str | None = None, empty: bool = True
    ) -> list[Prediction]:
        """`policy` replaces the nodes' topology policy. Unless `empty`, what is in use counts."""
        known: dict[int, Prediction] = self._table(shape_of(pod), policy, empty)
        found = []
        for pool in pools:
            if pool.shape not in known:
                known[pool.shape] = predict(pod, pool, self.host(pool, policy, empty))
            _, _, outcome, host, placement, not_evaluated = known[pool.shape]
            placement = placement and Placement(pod, *placement[1:])
            found.append(Prediction(pod, pool, outcome, host, placement, not_evaluated))
        return found

    def room(self, pod: Pod, pools: Iterable[Pool], replicas: int) -> Room:
        """How many replicas fit if sent one after another, counting what is already in use."""
        pod_requests, each = PodRequests.of(pod), 1 if avoids_itself(pod) else MAX_REPLICAS
        known: dict[tuple[int, int], int] = self._table(shape_of(pod))
        admitted, scheduled, short = 0, 0, None
        for pool in pools:
            host = self.host(pool)
            fitting = host.totals.room(pod_requests, each)
            count = needed = max(0, min(fitting, -((admitted - replicas) // pool.size)))
            if needed and could_be_aligned(pod):
                if (pool.shape, needed) not in known:
                    known[pool.shape, needed] = fill(host, pod, needed)[0]
                count = known[pool.shape, needed]
            admitted += count * pool.size
            scheduled += fitting * pool.size
            short = short or (pool if count < needed else None)
        return Room(admitted, scheduled, short)

    def _table(self, *key: Hashable) -> dict[Any, Any]:
        """The answers for one shape of pod. The fleet's pools and their size bound each table."""
        if len(self._answers) >= MOST_POD_SHAPES:
            self._answers = {}
        table: dict[Any, Any] = self._answers.setdefault(key, {})
        return table


def fill(host: Host, pod: Pod, replicas: int) -> tuple[int, Placement | None]:
    """How many replicas the kubelet admits in turn, and its first refusal."""
    for admitted in range(replicas):
        placement = admit(host, pod, f"replica {admitted + 1}")
        if not placement.admitted:
            return admitted, placement
        host = placement.after
    return replicas, None


def predict(pod: Pod, pool: Pool, host: Host) -> Prediction:
    if not host.totals.schedules(PodRequests.of(pod)):
        return Prediction(pod, pool, PodOutcome.Pending, host)
    try:
        placement = admit(host, pod)
    except NotEvaluated as not_evaluated:
        return Prediction(pod, pool, PodOutcome.Unknown, host, not_evaluated=not_evaluated)
    outcome = PodOutcome.Admitted if placement.admitted else PodOutcome.Refused
    return Prediction(pod, pool, outcome, host, placement)


def _variant(node: Node, policy: str | None, empty: bool) -> Node:
    if policy is not None:
        node = node._replace(kubelet=node.kubelet._replace(topology_policy=policy))
    if empty:
        node = node.idle()
    return node
