"""Node pressure: which thresholds are met, which pods are evicted, and which are refused."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from policyengine.base.errors import MissingContext
from policyengine.base.quantity import Quantity
from policyengine.model.eviction.forecast import Forecast
from policyengine.model.eviction.running_pods import NodeGroup, Workload
from policyengine.model.eviction.signals import DISK, MEMORY, Signal
from policyengine.model.eviction.usage import Layout, Level
from policyengine.model.kubelet.config import read_kubelet
from policyengine.model.kubelet.critical_pods import why_critical
from policyengine.model.node import WHAT_SUPPLIES, Kubelet, Node, Taint, Threshold, Unknown
from policyengine.model.node_selection import constraints_of
from policyengine.model.pod import Pod, QoS
from policyengine.model.resource_names import is_hugepages
from policyengine.model.versions import HUGEPAGES_NOT_AVAILABLE, Version

Source = Literal["supposed", "measured", "estimated"]


class Trigger(NamedTuple):
    """A threshold, as it applies to one node."""

    threshold: Threshold
    minimum_reclaim: Threshold | None
    grace: float | None
    """How many seconds a soft threshold must stay met; None for a hard one."""

    def target(self, capacity: int | None) -> int:
        """How much must be available before evictions stop."""
        extra = self.minimum_reclaim
        return amount_of(self.threshold, capacity) + (amount_of(extra, capacity) if extra else 0)


class Round(NamedTuple):
    """The evictions that one met threshold causes."""

    trigger: Trigger
    target: int
    victims: range
    """Their places in the ranking, from 0."""
    available: int
    """Afterwards. Below `target` if the kubelet ran out of pods."""


class Pressure(NamedTuple):
    """One node's thresholds for a signal, and what its kubelet does about them."""

    kubelet: Kubelet
    assumed: bool
    """The kubelet's settings are not known, so these are the defaults."""
    triggers: list[Trigger]
    capacity: int | None
    allocatable: Quantity | None
    available: int | None
    source: Source | None
    rounds: list[Round]
    refused: list[Workload]
    """The workloads whose new pods the node refuses while the pressure lasts."""
    hugepages: int = 0
    """The hugepages that the kubelet counts as available memory, though no pod can use them so."""


def pressure_on(
    forecast: Forecast, signal: Signal, version: Version, supposed: Threshold | None
) -> Pressure | None:
    """The state of the forecast's node. `supposed` is `--available`.

    None if there is no node description, no measurement of the node and no `supposed`.
    """
    group, node = forecast.group, forecast.group.node
    level = group.stats.levels.get(signal.name)
    if node is None and level is None and supposed is None:
        return None
    kubelet = node.kubelet if node else read_kubelet({}, version)
    assumed = node is None or bool(node.unknown & {Unknown.kubelet, Unknown.options})
    watched = triggers(kubelet, signal, group.stats.layout)
    described = signal.resource == MEMORY or (
        signal.resource == DISK and signal.filesystem == "nodefs"
    )
    stated = node.capacity.get(signal.resource) if node and described else None
    allocatable = node.allocatable.get(signal.resource) if node and described else None
    capacity = level.capacity if level else stated.value if stated else None

    hugepages = _hugepages_counted(node) if node and signal.resource == MEMORY else 0
    quiet = Pressure(
        kubelet, assumed, watched, capacity, allocatable, None, None, [], [], hugepages
    )

    source: Source | None
    if supposed is not None:
        available, source = amount_of(supposed, capacity), "supposed"
    elif level is not None:
        available, source = level.available, "measured"
    elif forecast.measured and signal.resource == MEMORY and allocatable and capacity:
        available = _estimated_memory(group, allocatable, watched, capacity) + hugepages
        source = "estimated"
    else:
        return quiet
    if source == "supposed" and available < hugepages:
        return quiet._replace(available=available, source=source)

    ranking = forecast.ranking if forecast.measured else []
    freed = [place.rank_range.earliest.use.amount or 0 for place in ranking]
    over_limit = sum(place.overrun is not None for place in ranking)
    rounds = relieve(watched, Level(available, capacity), freed, over_limit)
    workloads = {id(member.workload): member.workload for member in group.members}
    refused = [
        workload
        for workload in (workloads.values() if rounds else ())
        if not admitted_under(signal, workload.pod, workload.kind == "DaemonSet")
    ]
    refused.sort(key=lambda workload: (workload.pod.namespace or "", workload.pod.name))
    return quiet._replace(available=available, source=source, rounds=rounds, refused=refused)


def _hugepages_counted(node: Node) -> int:
    """Hugepages are part of the node's capacity, and never of its working set."""
    if node.version.has(HUGEPAGES_NOT_AVAILABLE):
        return 0
    return sum(amount.value for name, amount in node.capacity.items() if is_hugepages(name))


def oom_killer_first(pressure: Pressure) -> bool:
    """Whether ordinary memory runs out before any threshold can be met."""
    thresholds = (amount_of(each.threshold, pressure.capacity) for each in pressure.triggers)
    return pressure.hugepages > 0 and all(each <= pressure.hugepages for each in thresholds)


def amount_of(threshold: Threshold, capacity: int | None) -> int:
    if threshold.quantity is None and capacity is None:
        raise MissingContext(
            f"`{threshold.text}` is a share of a capacity that nothing gives",
            help="supply the node's /stats/summary as usage",
        )
    return threshold.of(capacity or 0)


def triggers(kubelet: Kubelet, signal: Signal, layout: Layout) -> list[Trigger]:
    """The kubelet's thresholds for the signal, the hard one first."""
    # containerfs has no settings: it takes those of the disk that it is on.
    host = "imagefs" if layout == "separate imagefs" else "nodefs"
    name = signal.name.replace("containerfs", host)
    reclaim = kubelet.eviction_minimum_reclaim.get(name)
    found = []
    if name in kubelet.eviction_hard:
        found.append(Trigger(kubelet.eviction_hard[name], reclaim, None))
    if name in kubelet.eviction_soft:
        if (grace := kubelet.eviction_soft_grace.get(name)) is None:
            raise MissingContext(
                f"nothing gives the grace period of the soft threshold on `{name}`",
                help=f"supply {WHAT_SUPPLIES[Unknown.kubelet][1]}",
            )
        found.append(Trigger(kubelet.eviction_soft[name], reclaim, grace))
    return found


def relieve(
    watched: Sequence[Trigger], level: Level, freed: Sequence[int], over_limit: int = 0
) -> list[Round]:
    """Evict down the ranking until each threshold that is met has its target available.

    `freed` is what evicting each pod gives back. The first `over_limit` pods are past a storage
    limit, so they are evicted whatever is available.
    """
    rounds, available, gone = [], level.available, 0
    for trigger in watched:
        if available >= amount_of(trigger.threshold, level.capacity):
            continue
        first, target = gone, trigger.target(level.capacity)
        while gone < over_limit or (available < target and gone < len(freed)):
            available += freed[gone]
            gone += 1
        rounds.append(Round(trigger, target, range(first, gone), available))
    return rounds


def admitted_under(signal: Signal, pod: Pod, daemon: bool) -> bool:
    """Whether a kubelet with this signal's condition, and no other, starts the pod."""
    if why_critical(pod):
        return True
    if signal.resource != MEMORY:
        return False
    taint = Taint("node.kubernetes.io/memory-pressure", "", "NoSchedule")
    tolerations = constraints_of(pod, daemon).tolerations
    return pod.qos is not QoS.BestEffort or any(each.tolerates(taint) for each in tolerations)


def _estimated_memory(
    group: NodeGroup, allocatable: Quantity, watched: list[Trigger], capacity: int
) -> int:
    """Estimate `memory.available`, assuming that the system uses exactly its reservation.

    Allocatable excludes the hard eviction threshold, so that is added back.
    """
    margin = sum(each.threshold.of(capacity) for each in watched if each.grace is None)
    in_use = sum(member.stats.memory for member in group.members if member.stats)
    return max(0, allocatable.value + margin - in_use)
