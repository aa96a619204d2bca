"""What nodes' kubelets do with a pod and its replicas, as rules see it."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated, Literal

from policyengine.base.cpuset import format_cpus
from policyengine.base.errors import MissingContext
from policyengine.facts.nodes import Node, eligible_nodes
from policyengine.facts.origins import Origin
from policyengine.facts.scope import NODES, Scope
from policyengine.facts.subject import Pod
from policyengine.language.declare import fact, fact_of, function, needs
from policyengine.model.kubelet.refusal import UNSCHEDULABLE, Cause
from policyengine.model.node import Unknown
from policyengine.model.scheduler.capacity import (
    MAX_REPLICAS,
    Capacity,
    PodOutcome,
    Prediction,
    fill,
)
from policyengine.model.topology import admission
from policyengine.model.topology.remedies import remedies
from policyengine.model.topology.why_refused import (
    WhyRefused,
    explain,
    what_follows_refusal,
    why_no_room,
)

Verdict = Literal["admitted", "refused", "pending", "unknown"]

Policy = Literal["none", "best-effort", "restricted", "single-numa-node"]


class Placement:
    """What becomes of a pod on a node. What it gets leaves out init containers that end."""

    node: Annotated[Node, "The node, or the pool."]
    verdict: Annotated[
        Verdict,
        "`pending`: the node is too small for the scheduler. `refused`: the scheduler may choose "
        "it, and its kubelet fails the pod. `unknown`: its topology could not be evaluated.",
    ]

    def __init__(self, pod: Pod, node: Node, prediction: Prediction, copies: int = 0) -> None:
        self.subject = pod.subject
        self.node = node
        self.verdict = prediction.outcome.value
        self.not_evaluated = prediction.not_evaluated
        self._prediction = prediction
        self._later_copies = copies
        self._machine = prediction.host.machine

    @fact
    def admitted(self) -> bool:
        """Whether the pod fits and the kubelet admits it."""
        return self._decision is not None and self._decision.admitted

    @fact
    def reason(self) -> str | None:
        """The reason in the pod's status, such as `TopologyAffinityError` or `Unschedulable`."""
        if self._decision is None:
            return UNSCHEDULABLE
        return self._decision.refusal.reason if self._decision.refusal else None

    @fact
    def why(self) -> str:
        """Why it is not admitted, in a sentence; empty if it is."""
        return self._explanation.cause

    @fact
    def details(self) -> list[str]:
        """What each resource wanted and what was free on each NUMA node, if it is refused."""
        return list(self._explanation.details)

    @fact
    def remedies(self) -> list[str]:
        """Changes of which any one gets a refused pod admitted."""
        found = remedies(self._decision, self._later_copies) if self._decision else []
        return [remedy.text for remedy in found]

    @fact
    def splits_a_core(self) -> bool:
        """Whether it is refused because `full-pcpus-only` cannot give that number of CPUs."""
        refusal = self._decision and self._decision.refusal
        return refusal is not None and refusal.cause is Cause.part_of_a_core

    @fact
    def preferred(self) -> bool:
        """Whether it is admitted with preferred hints only; false under the policy `none`."""
        return self.admitted and all(g.hint and g.hint.preferred for g in self._grants)

    @fact
    def exclusive_cpus(self) -> int:
        """How many CPUs of its own it gets."""
        return len(self._cpus)

    @fact
    def cpus(self) -> str | None:
        """Its exclusive CPUs, such as `1-2,9-10`; absent if it has none or ids are not known."""
        return format_cpus(self._cpus) if self._cpus and self._machine.knows_cpu_ids else None

    @fact
    def devices(self) -> list[str]:
        """The resources of which it gets devices that are attached to a NUMA node."""
        return sorted({g.resource for grant in self._grants for g in grant.devices if g.locality})

    @fact
    def numa_nodes(self) -> list[int]:
        """The NUMA nodes that hold its exclusive CPUs, its pinned memory and its devices."""
        nodes = self._machine.nodes_of(self._cpus)
        for grant in self._grants:
            nodes |= grant.memory_nodes
        for group in (group for grant in self._grants for group in grant.devices):
            # A device on several NUMA nodes is local to any one of them.
            nodes |= 0 if group.locality & nodes else group.locality
        return self._machine.ids_of(nodes)

    @fact
    def sockets(self) -> list[int]:
        """The sockets of those NUMA nodes."""
        self._machine.node.need(Unknown.cores)
        used = (numa for numa in self._machine.node.numa_nodes if numa.id in self.numa_nodes)
        return sorted({socket for numa in used for socket in numa.sockets or [numa.socket]})

    @fact
    def memory_aligned(self) -> bool:
        """Whether each container's memory is pinned, on the NUMA nodes of any exclusive CPUs."""
        nodes_of = self._machine.nodes_of
        return self.admitted and all(
            grant.memory_nodes and nodes_of(grant.cpus) in (0, grant.memory_nodes)
            for grant in self._grants
        )

    def origin(self, field: str | None) -> Origin | None:
        decision = self._prediction.placement
        if field is not None or decision is None:
            return None
        unserved = decision.pod.all_containers[len(decision.grants) :]
        container = (
            unserved if unserved and not self._machine.pod_scope else decision.pod.containers
        )[0]
        return Origin(container.path and (*container.path, "resources"), on_key=True)

    @cached_property
    def _decision(self) -> admission.Placement | None:
        if self.not_evaluated is not None:
            raise self.not_evaluated.with_traceback(None)
        return self._prediction.placement

    @cached_property
    def _explanation(self) -> WhyRefused:
        if self._decision is None:
            return WhyRefused(why_no_room(self._prediction.pod, self._prediction.host.totals))
        return explain(self._decision)

    @cached_property
    def _grants(self) -> list[admission.Grant]:
        grants = self._decision.grants if self._decision and self.admitted else ()
        return [grant for grant in grants if grant.request.keeps_running]

    @cached_property
    def _cpus(self) -> frozenset[int]:
        return frozenset().union(*(grant.cpus for grant in self._grants))


class Room:
    """How many of a workload's replicas fit, sent one after another to the nodes as they are."""

    wanted: Annotated[int, "How many it runs at once."]
    admitted: Annotated[int, "How many the kubelets admit, counting no further than `wanted`."]
    scheduled: Annotated[int, "How many the scheduler's totals have room for."]

    def __init__(self, pod: Pod, nodes: list[Node]) -> None:
        self._pod, self._created, self._capacity = pod, pod.created, _capacity(pod)
        self._nodes = {node.pool: node for node in nodes}
        self.wanted = pod.model.replicas
        admitted, self.scheduled, self._short = self._capacity.room(
            self._created, self._nodes, self.wanted
        )
        self.admitted = min(admitted, self.wanted)

    @fact
    def refusal(self) -> Placement | None:
        """The first replica that a kubelet refuses although the totals have room."""
        if self._short is None:
            return None
        share = min(-(-self.wanted // sum(pool.size for pool in self._nodes)), MAX_REPLICAS)
        admitted, refused = fill(self._capacity.host(self._short), self._created, MAX_REPLICAS)
        assert refused is not None
        prediction = Prediction(
            self._created, self._short, PodOutcome.Refused, refused.before, refused
        )
        return Placement(
            self._pod, self._nodes[self._short], prediction, max(0, share - admitted - 1)
        )


@needs(NODES)
@function
def place(pod: Pod, node: Node, policy: Policy | None = None) -> Placement:
    """The pod on the node as it is, under the node's topology policy or the stated one."""
    (placement,) = _placements(pod, [node], policy, empty=False)
    return placement


@needs(NODES)
@fact_of(Pod)
def placements(pod: Pod) -> list[Placement]:
    """The pod on an empty node of each eligible pool.

    If a pool's topology is not known, this has no answer unless another pool refuses the pod.
    """
    found = verdicts(pod)
    refused = any(each.verdict == "refused" for each in found)
    for each in found:
        if each.not_evaluated and not (refused and isinstance(each.not_evaluated, MissingContext)):
            raise each.not_evaluated.with_traceback(None)
    return found


@needs(NODES)
@fact_of(Pod)
def room(pod: Pod) -> Room:
    """How many of its replicas fit on the eligible pools that admit it when they are empty."""
    return Room(pod, [each.node for each in placements(pod) if each.verdict == "admitted"])


@needs(NODES)
@fact_of(Pod)
def admitting_nodes(pod: Pod) -> list[Node]:
    """The pools, eligible or not, that admit it when they are empty."""
    found = _placements(pod, list(map(Node, pod.subject.fleet.pools)))
    return [each.node for each in found if each.verdict == "admitted"]


@fact_of(Pod)
def after_refusal(pod: Pod) -> str:
    """What follows when a kubelet refuses it, such as its controller's re-creation loop."""
    return what_follows_refusal(pod.kind)


def verdicts(pod: Pod) -> list[Placement]:
    """The pod on an empty node of each eligible pool. If `unknown`, `not_evaluated` says why."""
    return _placements(pod, eligible_nodes(pod))


def _placements(
    pod: Pod, nodes: list[Node], policy: str | None = None, empty: bool = True
) -> list[Placement]:
    predictions = _capacity(pod).predictions(
        pod.created, (node.pool for node in nodes), policy, empty
    )
    return [Placement(pod, *pair) for pair in zip(nodes, predictions, strict=True)]


def _capacity(pod: Pod) -> Capacity:
    return pod.subject.scope.surroundings.derived(_new_capacity)


def _new_capacity(_: Scope) -> Capacity:
    return Capacity()
