"""A node: its hardware, its kubelet's settings, and what is not known about either."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from policyengine.base.errors import MissingContext
from policyengine.base.quantity import ZERO, Quantity
from policyengine.model.resource_names import is_hugepages
from policyengine.model.versions import Version

CPU_POLICIES = ("none", "static")
MEMORY_POLICIES = ("None", "Static")
TOPOLOGY_POLICIES = ("none", "best-effort", "restricted", "single-numa-node")
TOPOLOGY_SCOPES = ("container", "pod")
DEFAULT_MAX_NUMA_NODES = 8

MAX_NUMA_NODES = 64
"""The kubelet holds a set of NUMA nodes in 64 bits."""
MAX_DEVICES = 100_000
"""Of one resource on one node."""


class Threshold(NamedTuple):
    """An amount of a signal: a quantity, or a share of the capacity."""

    text: str
    """As written."""
    quantity: int | None = None
    share: float = 0.0
    """From 0 to 1, with the kubelet's single precision."""

    def of(self, capacity: int) -> int:
        return int(capacity * self.share) if self.quantity is None else self.quantity


class Kubelet(NamedTuple):
    """Made by `kubelet.config.read_kubelet`, which also supplies the default thresholds."""

    cpu_policy: str = "none"
    cpu_options: frozenset[str] = frozenset()
    """The `cpuManagerPolicyOptions` that are switched on."""
    memory_policy: str = "None"
    topology_policy: str = "none"
    topology_scope: str = "container"
    prefer_closest_numa_nodes: bool = False
    max_numa_nodes: int = DEFAULT_MAX_NUMA_NODES

    reserved_cpus: frozenset[int] = frozenset()
    """`reservedSystemCPUs`. If empty, the static policy picks `reserved_cpu_count` CPUs itself."""
    reserved: Mapping[str, Quantity] = {}
    """`kubeReserved` plus `systemReserved`; `reservedSystemCPUs` replaces their CPU."""
    reserved_memory: Mapping[int, Mapping[str, int]] = {}
    """NUMA node -> `memory` or a hugepage resource -> bytes."""

    eviction_hard: Mapping[str, Threshold] = {}
    """By signal. One that `0%` or `100%` switches off is left out."""
    eviction_soft: Mapping[str, Threshold] = {}
    eviction_soft_grace: Mapping[str, float] = {}
    """In seconds."""
    eviction_minimum_reclaim: Mapping[str, Threshold] = {}
    eviction_max_pod_grace: int = 0
    """In seconds."""

    max_pods: int = 110
    pods_per_core: int = 0
    cpu_cfs_quota: bool = True
    cpu_cfs_period: int = 100_000
    """In microseconds."""
    startup_resize: bool | None = None
    """Whether it honours `resize.on.starting`, if that is known."""
    gates: Mapping[str, bool] = {}
    unmodelled: tuple[str, ...] = ()
    """Settings that could change a placement and that are not modelled, by name."""

    @property
    def reserved_cpu_count(self) -> int:
        """A fractional reservation takes a whole CPU."""
        return self.reserved.get("cpu", ZERO).value

    def withheld(self, resource: str, capacity: Quantity) -> Quantity:
        """How much of a resource's capacity is not allocatable, hugepages aside."""
        signal = {"memory": "memory.available", "ephemeral-storage": "nodefs.available"}
        threshold = self.eviction_hard.get(signal.get(resource, ""))
        margin = Quantity.of(threshold.of(capacity.value), "binary") if threshold else ZERO
        return self.reserved.get(resource, ZERO) + margin


class Unknown(StrEnum):
    """Something that a node's description can lack."""

    numa = "numa"
    """There are no NUMA nodes, so only fit and selectors can be checked."""
    cores = "cores"
    """CPU counts are right, but ids, cores and sockets are stand-ins: never show or use them."""
    memory = "memory"
    """How memory and hugepages are spread over the NUMA nodes."""
    devices = "devices"
    """Whether it has devices or hugepages beyond those that are listed."""
    kubelet = "kubelet"
    """Nothing was said about the kubelet, so its settings are the defaults."""
    options = "options"
    """The policies are known, but no other setting of the kubelet."""


_CONFIGZ = "`kubectl get --raw /api/v1/nodes/NAME/proxy/configz`"
WHAT_SUPPLIES = {
    Unknown.numa: ("NUMA layout", "`lscpu -p` and `numactl -H`, or its NodeResourceTopology"),
    Unknown.cores: ("cores and sockets", "`lscpu -p`"),
    Unknown.memory: ("memory by NUMA node", "`numactl -H`, or its NodeResourceTopology"),
    Unknown.devices: ("devices and hugepages", "its Node or NodeResourceTopology"),
    Unknown.kubelet: ("kubelet settings", _CONFIGZ),
    Unknown.options: ("policy options and eviction thresholds", _CONFIGZ),
}
"""The thing in words, and the export that holds it."""


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class NumaNode(NamedTuple):
    id: int
    socket: int
    cores: tuple[tuple[int, ...], ...]
    """The CPU ids of each physical core, ascending. Empty for a node of memory alone."""
    memory: int
    """In bytes, hugepages included."""
    hugepages: Mapping[str, int] = {}
    """Resource, such as `hugepages-1Gi` -> bytes."""
    distances: tuple[int, ...] = ()
    """To each of `Node.numa_nodes`, in that order. Empty if not known."""
    in_use: Mapping[str, int] = {}
    """What running pods hold here: exclusive `cpu`, bytes of pinned memory, and devices."""
    sockets: Mapping[int, frozenset[int]] = {}
    """The CPUs of each socket, if it spans several. `socket` is then the first."""

    @property
    def cpus(self) -> frozenset[int]:
        return frozenset(cpu for core in self.cores for cpu in core)


class DeviceGroup(NamedTuple):
    """Devices of one resource, each attached to all of `numa_nodes`; none means no affinity."""

    resource: str
    size: int
    numa_nodes: tuple[int, ...] = ()


class Node(NamedTuple):
    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    """A cordoned node has `node.kubernetes.io/unschedulable` among them."""
    version: Version
    """With the kubelet's feature gates."""
    kubelet: Kubelet
    numa_nodes: tuple[NumaNode, ...]
    """By ascending id. Empty for a bare Node."""
    devices: tuple[DeviceGroup, ...]
    capacity: Mapping[str, Quantity]
    """May lack even `cpu` or `memory`: see `states`."""
    allocatable: Mapping[str, Quantity]
    unknown: frozenset[Unknown] = frozenset()
    unlocated: frozenset[str] = frozenset()
    """Extended resources in `allocatable` of which nothing says where they are attached."""
    sample: bool = False
    """It has neither a Node nor a `count`, so it may stand for a pool of any size."""
    requested: Mapping[str, Quantity] = {}
    """What running pods request in all, and their number as `pods`, if that is known."""
    running_pods: Mapping[str, Mapping[str, Quantity]] = {}
    """Some of those requests, by `namespace/name`. It comes last, as it is no part of a shape."""

    @property
    def spans_sockets(self) -> bool:
        return any(len(numa.sockets) > 1 for numa in self.numa_nodes)

    @property
    def in_use(self) -> dict[str, Quantity]:
        """What running pods take of the totals. Their requests include what NUMA nodes hold."""
        held: dict[str, Quantity] = {}
        for numa in self.numa_nodes:
            for name, amount in numa.in_use.items():
                held[name] = held.get(name, ZERO) + Quantity.of(amount)
        return held | {name: max(q, held.get(name, ZERO)) for name, q in self.requested.items()}

    def idle(self) -> "Node":
        numa_nodes = tuple(numa._replace(in_use={}) for numa in self.numa_nodes)
        return self._replace(numa_nodes=numa_nodes, requested={}, running_pods={})

    @property
    def cpus(self) -> frozenset[int]:
        return frozenset(cpu for numa in self.numa_nodes for cpu in numa.cpus)

    def states(self, resource: str) -> bool:
        """Whether the amount is known. Every node has memory and a disk, stated or not."""
        if resource in self.allocatable:
            return True
        listing = "cpu" in self.allocatable and Unknown.devices not in self.unknown
        return listing and resource not in ("memory", "ephemeral-storage")

    def allocatable_of(self, resource: str) -> Quantity:
        """Raises MissingContext unless the node `states` it."""
        if not self.states(resource):
            raise MissingContext(f"nothing gives the {resource} of `{self.name}`: supply its Node")
        return self.allocatable.get(resource, ZERO)

    def need_amounts(self, requests: Mapping[str, Quantity]) -> None:
        """Raise MissingContext unless it is known whether these fit. The disk is seldom stated."""
        for resource, wanted in requests.items():
            if wanted and resource != "ephemeral-storage":
                self.allocatable_of(resource)

    def need(self, *aspects: Unknown) -> None:
        """Raise MissingContext, naming the export to supply, if any of these is not known."""
        for aspect in aspects:
            if aspect in self.unknown:
                what, export = WHAT_SUPPLIES[aspect]
                raise MissingContext(f"nothing gives the {what} of `{self.name}`: supply {export}")


def left_for_pods(capacity: Mapping[str, Quantity], kubelet: Kubelet) -> dict[str, Quantity]:
    """What a kubelet reports as allocatable."""
    left = {name: total - kubelet.withheld(name, total) for name, total in capacity.items()}
    for name, total in capacity.items():
        if is_hugepages(name) and "memory" in left:
            left["memory"] -= total
    return {name: max(amount, ZERO) for name, amount in left.items()}
