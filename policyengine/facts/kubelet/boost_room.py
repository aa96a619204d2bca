"""Whether the nodes have the CPUs for all the replicas that start together."""

from __future__ import annotations

from typing import Annotated

from policyengine.base.quantity import Quantity
from policyengine.facts.kubelet.startup import boost_targets, timeline
from policyengine.facts.nodes import Node, eligible_nodes
from policyengine.facts.scope import NODES
from policyengine.facts.subject import Pod
from policyengine.language.declare import fact_of, needs
from policyengine.model.startup.timeline import starting_together, wanted_cpu


class BoostRoom:
    """How many replicas get their whole boost at best: evenly spread, on nodes that are idle."""

    starting: Annotated[int, "How many pods start together."]
    served: Annotated[int, "How many of them the nodes have the CPUs for."]
    cpu: Annotated[Quantity, "What one wants: its boosts, and its other containers' requests."]
    reasons: Annotated[list[str], "What each eligible node has room for, as sentences."]

    def __init__(self, pod: Pod, wants: list[tuple[Node, Quantity]]) -> None:
        each = starting_together(pod.subject.object, pod.model.path)
        daemon = pod.kind == "DaemonSet"
        self.starting = sum(node.count for node, _ in wants) if daemon else each
        self.cpu = max(cpu for _, cpu in wants)
        self.served, self.reasons = 0, []
        for node, cpu in wants:
            cpus = node.model.allocatable_of("cpu")
            # Where the pod gets no boost, it misses none for want of CPUs.
            room = cpus.nano // cpu.nano if cpu else each
            self.served += node.count * min(room, each)
            if cpu:
                self.reasons.append(f"{node.name}: {cpus} CPU allocatable, enough for {room}")
        self.served = min(self.served, self.starting)


@needs(NODES)
@fact_of(Pod)
def boost_room(pod: Pod) -> BoostRoom | None:
    """The room for its boost on the eligible nodes; absent if it gets a boost on none."""
    nodes = eligible_nodes(pod) if boost_targets(pod) else []
    wants = [(node, wanted_cpu(timeline(pod, node))) for node in nodes]
    if not any(cpu for _, cpu in wants):
        return None
    return BoostRoom(pod, wants)
