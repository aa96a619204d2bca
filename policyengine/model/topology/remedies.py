"""The nearest changes under which a refused pod is admitted. Each is proved by admitting it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from policyengine.base.english import listed
from policyengine.base.errors import NotEvaluated
from policyengine.base.quantity import ZERO, Quantity
from policyengine.model import versions
from policyengine.model.adjustments import Pair, adjusted, pair_of
from policyengine.model.kubelet.refusal import SMT, Cause
from policyengine.model.node import TOPOLOGY_POLICIES, Kubelet, Node
from policyengine.model.node_fit import PodRequests
from policyengine.model.pod import Container, Pod
from policyengine.model.resource_names import is_hugepages, page_size
from policyengine.model.topology.admission import Host, Placement, admit
from policyengine.model.topology.availability import MEBIBYTE, amount
from policyengine.model.topology.masks import Supply
from policyengine.model.topology.requests import is_memory

_TRIES = 12

_A_TENTH = Quantity.of_milli(100)
_FREE, _DOUBLING = 1, 2
"""Costs. Giving up a guarantee counts as much as halving or doubling a request."""
_NOT_A_MATTER_OF_SIZE = (Cause.port_taken, Cause.not_selected)


class Remedy(NamedTuple):
    text: str
    pod: Pod
    node: Node
    cost: float
    """Orders remedies. For another size, the larger of old and new divided by the smaller."""


def remedies(placement: Placement, later_copies: int = 0) -> list[Remedy]:
    """Changes that get the refused pod admitted, cheapest first.

    A change to the pod applies to its earlier replicas and to `later_copies` of it as well.
    Every pod that was admitted before must still be, and every copy that the totals had room for.
    """
    if placement.refusal is None or placement.refusal.cause in _NOT_A_MATTER_OF_SIZE:
        return []
    room = placement.before.totals.room(PodRequests.of(placement.pod), 1 + later_copies)
    later_copies = max(0, room - 1)
    found = (
        next((remedy for remedy in attempts if _works(remedy, placement, later_copies)), None)
        for attempts in _attempts(placement, later_copies)
    )
    return sorted(filter(None, found), key=lambda remedy: remedy.cost)


def _attempts(placement: Placement, later_copies: int) -> Iterator[Iterable[Remedy]]:
    """Each kind of change, as the candidates to try in turn."""
    pod, machine = placement.pod, placement.before.machine
    node, kubelet, refusal = machine.node, machine.node.kubelet, placement.refusal
    pinned = [
        pair for pair in zip(pod.all_containers, placement.requests, strict=False) if pair[1].cpus
    ]
    inits = [container for container, request in pinned if not request.keeps_running]

    def resized(container: Container, resource: str, size: Quantity) -> Remedy:
        old = container.resources.requests[resource]
        text = f"give {container.title} {amount(resource, size)} instead of {old}"
        small, large = sorted((old.nano, size.nano))
        cost = min(large, small * 1000) / small
        return Remedy(text, _with(pod, resource, {container: size}), node, cost)

    def unpinned(containers: list[Container], price: str, cost: float) -> Remedy:
        sizes = {each: each.resources.requests["cpu"] - _A_TENTH for each in containers}
        gifts = [f"{each.title} {amount('cpu', size)}" for each, size in sizes.items()]
        text = f"give {listed(gifts, most=None)}, {price}"
        return Remedy(text, _with(pod, "cpu", sizes), node, cost)

    def configured(text: str, changed: Kubelet) -> Remedy:
        return Remedy(f"{text} on the node", pod, node._replace(kubelet=changed), _DOUBLING)

    fractions = [unpinned(inits, "since a fraction is not pinned", _FREE)] if inits else []
    aligning = refusal is not None and refusal.cause is not Cause.no_room
    if aligning and len(pinned) > len(inits):
        everyone = [container for container, _ in pinned]
        fractions.append(unpinned(everyone, "and do without exclusive CPUs", _DOUBLING))
    for container, resource, sizes in _nearby_sizes(placement, later_copies):
        yield (resized(container, resource, size) for size in sizes)
    yield fractions
    if refusal is None or not aligning:
        return
    if machine.policy != "none" and node.version.has(versions.POD_SCOPE) and placement.requests[1:]:
        scope = "container" if machine.pod_scope else "pod"
        yield [
            configured(
                f"set `topologyManagerScope: {scope}`", kubelet._replace(topology_scope=scope)
            )
        ]
    if refusal.reason == SMT:
        options = kubelet.cpu_options - {"full-pcpus-only"}
        yield [configured("switch off `full-pcpus-only`", kubelet._replace(cpu_options=options))]
    if refusal.resource == "memory":
        yield [
            configured("set `memoryManagerPolicy: None`", kubelet._replace(memory_policy="None"))
        ]
    yield (
        configured(f"set `topologyManagerPolicy: {laxer}`", kubelet._replace(topology_policy=laxer))
        for laxer in reversed(TOPOLOGY_POLICIES[: TOPOLOGY_POLICIES.index(machine.policy)])
    )


def _works(remedy: Remedy, placement: Placement, later_copies: int) -> bool:
    host, original = placement.before, placement.pod
    arrivals = [remedy.pod] * (1 + later_copies)
    earlier = [admitted.pod for admitted in host.admitted_pods]
    if remedy.node is not host.machine.node or original in earlier:
        host = Host.of(remedy.node)
        arrivals[:0] = [remedy.pod if pod is original else pod for pod in earlier]
    if remedy.pod.qos is not original.qos:
        return False
    for pod in arrivals:
        try:
            trial = admit(host, pod)
        except NotEvaluated:
            return False
        if not (trial.admitted and host.totals.schedules(PodRequests.of(pod))):
            return False
        host = trial.after
    return True


def _with(pod: Pod, resource: str, sizes: dict[Container, Quantity]) -> Pod:
    """A copy that requests other amounts. A limit that equalled its request still does."""

    wanted: dict[str | None, Pair] = {}
    for container, size in sizes.items():
        request, limit = pair_of(container.resources, resource)
        wanted[container.name] = size, size if limit == request else limit
    return adjusted(pod, resource, wanted)


def _nearby_sizes(
    placement: Placement, later_copies: int
) -> Iterator[tuple[Container, str, list[Quantity]]]:
    """For each resource at fault, the container to change and sizes for it, nearest first."""
    pod, refusal, before = placement.pod, placement.refusal, placement.before
    if refusal is None:
        return
    fit = refusal.cause is Cause.no_room
    alone = not fit and not (before.machine.pod_scope and refusal.cause is Cause.unaligned)
    suspects = [pod.all_containers[len(placement.grants)]] if alone else pod.all_containers
    replicas = sum(admitted.pod is pod for admitted in before.admitted_pods) + 1 + later_copies
    for resource in [refusal.resource] if fit else placement.refused_request.amounts:
        asking = [each for each in suspects if each.resources.requests.get(resource)]
        if not asking:
            continue
        container = max(asking, key=lambda each: each.resources.requests[resource])
        own = container.resources.requests[resource]
        rest = (pod.scheduled_requests()[resource] - own).value
        rooms = _rooms(placement, resource, replicas)
        step = _step(resource, before)
        limits = {*rooms, *(room - rest for room in rooms), own.value - 1}
        smaller = {size for limit in limits if 0 < (size := limit // step * step) < own.value}
        yield container, resource, _quantities(resource, sorted(smaller, reverse=True))
        if resource == "cpu" and not fit:
            # Under `restricted`, a request that outgrows some NUMA nodes may use one more.
            edges = _sums(tuple((0, len(cpus)) for cpus in before.machine.cpus_by_node))
            floors = {own.value, *edges, *(edge - rest for edge in edges)}
            larger = {(floor // step + 1) * step for floor in floors if floor >= own.value}
            yield container, resource, _quantities(resource, sorted(larger))


def _rooms(placement: Placement, resource: str, replicas: int) -> set[int]:
    """Amounts that would fill some NUMA nodes, or the node, with one pod or with `replicas`."""
    before = placement.before
    node = before.machine.node

    def left(host: Host) -> set[int]:
        total = node.allocatable.get(resource, ZERO) - host.totals.used.get(resource, ZERO)
        return {total.milli // 1000, *_sums(host.supply(resource))}

    rooms = left(before) | left(placement.during or before)
    if replicas > 1:
        rooms |= {room // (1 + n) for room in left(Host.of(node)) for n in range(replicas)}
    return rooms


def _sums(supply: Supply) -> set[int]:
    sizes = sorted((size for _, size in supply), reverse=True)
    return {*sizes, *accumulate(sizes)}


def _step(resource: str, host: Host) -> int:
    if is_hugepages(resource):
        return (page_size(resource) or Quantity.of(MEBIBYTE)).value
    if resource in ("memory", "ephemeral-storage"):
        return MEBIBYTE
    whole_cores = resource == "cpu" and "full-pcpus-only" in host.machine.options
    return max(1, host.machine.threads) if whole_cores else 1


def _quantities(resource: str, sizes: list[int]) -> list[Quantity]:
    in_bytes = is_memory(resource) or resource == "ephemeral-storage"
    return [Quantity.of(size, "binary" if in_bytes else "decimal") for size in sizes[:_TRIES]]
