"""Whether a pod would get exclusive CPUs. These are read without nodes too, so they load little."""

from __future__ import annotations

from policyengine.facts.subject import Container, Pod
from policyengine.language.declare import fact_of
from policyengine.model.kubelet import pinning


@fact_of(Container)
def exclusive_cpus(container: Container) -> int:
    """How many CPUs of its own the static CPU policy gives it. An operator's boost counts."""
    subject = container.subject
    pod = subject.pod.created
    created = pod.all_containers[subject.pod.all_containers.index(container)]
    return (
        pinning.exclusive_cpus(created) if pinning.is_managed(pod, subject.context.version) else 0
    )


@fact_of(Pod)
def cpu_policies(pod: Pod) -> dict[str, str]:
    """The names of the eligible nodes not too small for it, by their known `cpuManagerPolicy`."""
    if pod.subject.scope.fleet is None:
        return {}
    from policyengine.facts.nodes import Node, known_nodes, lacks, names
    from policyengine.model.node import Unknown

    found: dict[str, list[Node]] = {}
    for node in known_nodes(pod):
        if Unknown.kubelet not in node.model.unknown and not lacks(pod, node):
            found.setdefault(node.cpu_policy, []).append(node)
    return {policy: names(nodes) for policy, nodes in found.items()}
