"""The nodes on which a pod may run, as rules see them."""

from __future__ import annotations

from functools import partial
from typing import Annotated, Any, Literal

from policyengine.base.errors import NotEvaluated
from policyengine.facts.device_claims import class_supplies
from policyengine.facts.origins import Origin
from policyengine.facts.scope import NODES, Scope
from policyengine.facts.subject import Amounts, Container, Pod, Subject
from policyengine.language.declare import fact, fact_of, function, needs, reads
from policyengine.model import node_selection
from policyengine.model.fleet import Pool, names_of, summary
from policyengine.model.node import Unknown


class _SharedLabels(dict[str, str]):
    """A label that differs within a pool must not pass for an absent one."""

    def __init__(self, pool: Pool) -> None:
        shared = set(pool.node.labels.items()).intersection(*(n.labels.items() for n in pool.nodes))
        super().__init__(sorted(shared))
        self._varying = {key for node in pool.nodes for key in node.labels} - self.keys()
        self._name = pool.name

    def _check(self, key: object) -> None:
        if key in self._varying:
            message = f"the label `{key}` differs among {self._name}"
            raise NotEvaluated(message, help="go through `node.members`")

    def get(self, key: str, default: Any = None) -> Any:
        self._check(key)
        return super().get(key, default)

    def __contains__(self, key: object) -> bool:
        self._check(key)
        return super().__contains__(key)


class Node:
    """A node, or a pool of nodes that are alike but for their names and labels.

    Their memory and disk may differ by up to a hundredth. Then the one with least memory answers.
    """

    name: Annotated[str, "Its name, or the names in the pool."]
    count: Annotated[int, "How many nodes it stands for."]

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.model = pool.node
        self.name = pool.name
        self.count = pool.size

    @fact
    def members(self) -> list[Node]:
        """Each node of the pool on its own."""
        return [Node(each) for each in self.pool.singly()]

    @fact
    def labels(self) -> dict[str, str]:
        """Its labels. Reading one that differs within the pool is an error: use `members`."""
        return _SharedLabels(self.pool)

    @fact
    def taints(self) -> list[str]:
        """Its taints, each like `key=value:NoSchedule`."""
        return [str(taint) for taint in self.model.taints]

    @fact
    def kube_version(self) -> int:
        """The minor version of its kubelet."""
        return self.model.version.minor

    @fact
    def capacity(self) -> Amounts:
        """All that it has."""
        return dict(self.model.capacity)

    @fact
    def allocatable(self) -> Amounts:
        """What is left for pods."""
        return dict(self.model.allocatable)

    @fact
    def has_topology(self) -> bool:
        """Whether its NUMA layout and its kubelet's policies are known."""
        return self.model.unknown.isdisjoint((Unknown.numa, Unknown.kubelet))

    @fact
    def numa_node_count(self) -> int:
        """How many NUMA nodes it has."""
        self.model.need(Unknown.numa)
        return len(self.model.numa_nodes)

    @fact
    def threads_per_core(self) -> int:
        """Its CPUs divided by its cores, rounded down as the kubelet does."""
        self.model.need(Unknown.numa, Unknown.cores)
        return len(self.model.cpus) // sum(len(numa.cores) for numa in self.model.numa_nodes)

    @fact
    def cpu_policy(self) -> Literal["none", "static"]:
        """Its `cpuManagerPolicy`."""
        return self._setting("cpu_policy")  # type: ignore[no-any-return]

    @fact
    def cpu_options(self) -> list[str]:
        """The `cpuManagerPolicyOptions` that are switched on."""
        self.model.need(Unknown.options)
        return sorted(self._setting("cpu_options"))

    @fact
    def memory_policy(self) -> Literal["None", "Static"]:
        """Its `memoryManagerPolicy`."""
        return self._setting("memory_policy")  # type: ignore[no-any-return]

    @fact
    def topology_policy(self) -> Literal["none", "best-effort", "restricted", "single-numa-node"]:
        """Its `topologyManagerPolicy`."""
        return self._setting("topology_policy")  # type: ignore[no-any-return]

    @fact
    def topology_scope(self) -> Literal["container", "pod"]:
        """Its `topologyManagerScope`."""
        return self._setting("topology_scope")  # type: ignore[no-any-return]

    def _setting(self, name: str) -> Any:
        self.model.need(Unknown.kubelet)
        return getattr(self.model.kubelet, name)


def _constraints(pod: Pod) -> node_selection.Constraints:
    return node_selection.constraints_of(pod.model, pod.kind == "DaemonSet")


def _record(_: Scope, pool: Pool) -> Node:
    return Node(pool)


@fact_of(Pod)
def known_nodes(pod: Pod) -> list[Node]:
    """The same as `eligible_nodes`, but merely empty when no nodes were given."""
    scope = pod.subject.scope
    if scope.fleet is None:
        return []
    return [
        scope.surroundings.derived(_record, pool)
        for pool in scope.fleet.eligible(_constraints(pod), scheduled_requests(pod))
    ]


@needs(NODES)
@fact_of(Pod)
def eligible_nodes(pod: Pod) -> list[Node]:
    """The nodes that its nodeName, selector, affinity and tolerations allow: one for each pool."""
    pod.subject.need(NODES)
    return known_nodes(pod)


@needs(NODES)
@fact_of(Pod)
def node_exclusions(pod: Pod) -> list[str]:
    """Why the other nodes are not eligible, as sentences."""
    return pod.subject.fleet.exclusions(_constraints(pod))


@fact_of(Pod)
def scheduled_requests(pod: Pod) -> Amounts:
    """Its `requests` when it is scheduled, which an operator's start-up boost raises."""
    return pod.created.scheduled_requests()


@function
def fits(pod: Pod, node: Node) -> bool:
    """Whether the node's allocatable has room for what the pod asks for."""
    if lacks(pod, node):
        return False
    node.model.need_amounts(scheduled_requests(pod))
    return True


@needs(NODES)
@reads("DeviceClass")
@fact_of(Pod)
def shortages(pod: Pod) -> list[str]:
    """What it asks for beyond the allocatable of eligible nodes, in a few lines."""
    short = [(node.pool, each) for node in eligible_nodes(pod) for each in lacks(pod, node)]
    lines = summary(
        (pool, f"{wanted} of {resource} requested, {free or 'none'} allocatable")
        for pool, (resource, wanted, free) in short
    )
    return lines + [
        f"the {name} request of {each.title} is {source}"
        for name in sorted({each.resource for _, each in short})
        for each, written in zip(pod.created.containers, pod.model.containers, strict=True)
        if each.resources.requests.get(name) != written.resources.requests.get(name)
        and (source := each.resources.defaulted.get(("requests", name)))
    ]


@function
def names(nodes: list[Node]) -> str:
    """The names of the first few nodes, and how many more there are."""
    return names_of([node.pool for node in nodes])


def lacks(pod: Pod, node: Node) -> list[node_selection.Shortage]:
    short = node_selection.shortages(scheduled_requests(pod), node.model)
    supplied = partial(pod.subject.scope.derived, class_supplies)
    return [each for each in short if each.free or not supplied(each.resource)]


class Request:
    """One container's request for one resource."""

    resource: Annotated[str, "The resource."]

    def __init__(self, container: Container, resource: str) -> None:
        self._container = container
        self.resource = resource

    def origin(self, field: str | None) -> Origin | None:
        model = self._container.model
        side = "limits" if ("requests", self.resource) in model.resources.defaulted else "requests"
        return Origin(model.path and (*model.path, "resources", side, self.resource))


@needs(NODES)
@fact_of(Pod)
def oversized_request(pod: Pod) -> Request | None:
    """The largest request for a resource of which an eligible node has too little."""
    for node in eligible_nodes(pod):
        for resource, _, _ in lacks(pod, node):
            if asking := [each for each in pod.all_containers if resource in each.requests]:
                return Request(max(asking, key=lambda each: each.requests[resource]), resource)
    return None


@fact_of(Subject)
def complete_context(subject: Subject) -> bool:
    """Whether nodes and objects that were not given do not exist: `--complete-context`."""
    return subject.context.settings.complete


@fact_of(Subject)
def complete_fleet(subject: Subject) -> bool:
    """Whether there are no other nodes: the context is complete, or a cluster listed them."""
    return subject.context.settings.has_all("Node")
