"""Proofs that pods stay Pending in any order and however ties fall, by bounds on what can run."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from policyengine.base.english import listed, plural
from policyengine.model.fleet import positions
from policyengine.model.scheduler.cache import Tally
from policyengine.model.scheduler.cluster import Cluster
from policyengine.model.scheduler.plugins.pod_affinity import companions, required
from policyengine.model.scheduler.pod_index import Pods
from policyengine.model.scheduler.pod_info import PodInfo, Replica, SpreadConstraint, quantity
from policyengine.model.scheduler.scheduler import Scheduler
from policyengine.model.scheduler.simulation import Simulation
from policyengine.model.scheduler.workload import Workload
from policyengine.model.topology.admission import could_be_aligned
from policyengine.model.topology.availability import amount

_NO_PRIORITY = -(1 << 32)

Room = dict[int, int]
"""The most pods that each node could take."""


class Proof(NamedTuple):
    most: int | None
    """How many of the workload's pods can run at best. None if others might wait in its place."""
    reason: str = ""
    """For several workloads, what they want together."""


class Bounds:
    """Every bound starts from the running pods and the DaemonSets, and only ever errs upwards."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._fleet = cluster, cluster.fleet
        self._start = Simulation(cluster)
        self._arriving = [w for w in self._start.start() if cluster.replicas[w]]
        self._top = max(map(_preempts_below, self._arriving), default=_NO_PRIORITY)
        self._counts = Counter(r.info for replicas in cluster.replicas.values() for r in replicas)
        self._bases: dict[int, Scheduler] = {}
        self._alone: dict[Workload, Proof | None] = {}
        self._crowds: dict[int, list[tuple[PodInfo, int]]] = {}
        self._excesses: dict[tuple[int, str, int], str] = {}

    def alone(self, workload: Workload) -> Proof | None:
        """Whether it would be short even if it came first."""
        if workload not in self._alone:
            replicas, proof = self._cluster.replicas[workload], None
            if workload.daemon or workload.node_name:
                proof = Proof(None) if any(map(self._is_shut_out, replicas)) else None
            # A Job's pods take turns, so it is stuck only if none can start.
            elif (most := self._most(workload)) < (1 if workload.finishes else len(replicas)):
                proof = Proof(most)
            self._alone[workload] = proof
        return self._alone[workload]

    def without(self, lost: int, workload: Workload) -> Proof | None:
        """Whether the nodes that are left would be too few for it, even with no other pod."""
        if workload.daemon or workload.node_name:
            return None
        info, wanted = workload.info, len(self._cluster.replicas[workload])
        nodes = self._fleet.allowed(info.constraints) & ~lost
        most = sum(self._empty.resources.room(info, node) for node in positions(nodes))
        return Proof(most) if most < (1 if workload.finishes else wanted) else None

    @cached_property
    def _empty(self) -> Scheduler:
        return self._cluster.scheduler(self._fleet.all)

    def refused_everywhere(self, workload: Workload) -> bool:
        """Whether each kubelet that a pod of it could reach refuses it from the start."""
        start, replica = self._start, self._cluster.replicas[workload][0]
        if any(each.running and could_be_aligned(each.pod) for each in self._cluster.workloads):
            return False  # An export does not say which CPUs and devices a running pod has.
        if workload.daemon or workload.node_name:
            return any(each in start.refused for each in self._cluster.replicas[workload])
        if any(info.priority < self._top for info in start.scheduler.cache.places):
            return False  # Preemption could take a neighbour away.
        for node in positions(_reach(start.scheduler, replica.info)):
            with start.trial():
                start.send(replica, node)
                if replica not in start.refused:
                    return False
        return True

    def jointly(self, workload: Workload) -> Proof | None:
        """Whether it is among workloads that want more than their nodes have."""
        if workload.info not in self._reaches:
            return None
        info = workload.info
        wider = reach = self._reaches[info]
        for other in set(self._reaches.values()):
            wider |= other if other & reach else 0
        for nodes in dict.fromkeys((reach, wider)):
            for resource, size in info.requests.items():
                for unit in 1, size:
                    if reason := self._excess(nodes, resource, unit):
                        return Proof(None, reason)
            devices = self._base(_NO_PRIORITY).devices
            if devices and (reason := devices.excess(info, self._crowd(nodes), nodes)):
                return Proof(None, reason)
            for port in info.ports:
                users = [(pod, count) for pod, count in self._crowd(nodes) if port in pod.ports]
                if (total := sum(count for _, count in users)) > nodes.bit_count():
                    want = f"{plural(total, 'pod')} of {_names(users)} want host port {port.number}"
                    return Proof(
                        None, f"{want}, which is free on {plural(nodes.bit_count(), 'node')}"
                    )
        return None

    def _is_shut_out(self, replica: Replica) -> bool:
        """Whether a DaemonSet's pod, or one with a `nodeName`, can never get its one node."""
        start = self._start
        if replica in start.node_of or replica in start.refused or replica in start.preempted:
            return (
                replica in start.preempted and replica not in start.node_of and bool(replica.only)
            )
        return not (replica.only and _reach(start.scheduler, replica.info) & start.open_to(replica))

    def _most(self, workload: Workload) -> int:
        replicas = self._cluster.replicas[workload]
        base = self._base(_preempts_below(workload))
        counts = Counter(replica.info for replica in replicas)
        own = frozenset(counts) | {workload.info}
        most = sum(self._fitting(base, info, own, count) for info, count in counts.items())
        if len(counts) > 1:
            most = min(most, self._fitting(base, workload.info, own, len(replicas)))
        return most

    def _fitting(self, base: Scheduler, pod: PodInfo, own: Pods, wanted: int) -> int:
        index, volumes = self._cluster.index, pod.volumes
        nodes, together = self._within_affinity(base, pod, own)
        apart = [term.key for term in required(pod, anti=True) if index.matches(term.pods, pod)]
        spread = [(c, tally) for c, tally in base.spread.hard(pod) if c.selector]
        each = 1 if pod.ports or any(not shares for _, shares in volumes.disks) else wanted
        room: Room = {}
        for node in positions(nodes):
            room[node] = min(each, base.resources.room(pod, node))
            if len(room) >= wanted and not (apart or spread or together or pod.claims):
                break
        # Each domain's limit caps its nodes too, which tightens the limits of other keys.
        limits = [wanted, 1 if volumes.single_pod else wanted]
        if base.devices and pod.claims:
            limits += base.devices.limits(pod.claims, room)
        for _ in range(2):
            for key in apart:
                limits.append(self._capped(room, key, dict.fromkeys(self._sums(room, key), 1)))
            for constraint, tally in spread:
                caps = self._skew_limits(base, pod, own, constraint, tally, room, apart)
                limits.append(self._capped(room, constraint.key, caps))
        limits += (max(self._sums(room, key).values(), default=0) for key in together)
        return min(sum(room.values()), *limits)

    def _within_affinity(self, base: Scheduler, pod: PodInfo, own: Pods) -> tuple[int, list[str]]:
        """The nodes that its affinity could come to allow, and the keys that keep it together."""
        nodes, terms = _reach(base, pod), required(pod, anti=False)
        if not terms:
            return nodes, []
        wanted = companions(pod, self._cluster.index)
        coming = [other for other in wanted - own if self._absent(base, other)]
        tallies = [base.cache.tally(wanted, term.key) for term in terms]
        for tally in tallies:
            nodes &= tally.labelled
        if pod in wanted and not any(tally.occupied for tally in tallies):
            return nodes, [] if coming else [term.key for term in terms]
        reached = 0
        for other in coming:
            named = self._cluster.workload_of[other].node_name
            reached |= -1 if named else self._fleet.allowed(other.constraints)
        for term, tally in zip(terms, tallies, strict=True):
            domains = self._fleet.domains(term.key).values()
            nodes &= tally.occupied | sum(domain for domain in domains if domain & reached)
        return nodes, []

    def _skew_limits(
        self,
        base: Scheduler,
        pod: PodInfo,
        own: Pods,
        constraint: SpreadConstraint,
        tally: Tally,
        room: Room,
        apart: list[str],
    ) -> dict[str | None, int]:
        """No domain gets more than `maxSkew` ahead of the one that can hold the fewest."""
        key, itself = constraint.key, pod.counts_itself(constraint)
        sums = self._sums(room, key)
        domains = [
            name for name, nodes in self._fleet.domains(key).items() if nodes & tally.counted
        ]
        lowest = 0
        if len(domains) >= constraint.min_domains:
            others = base.spread.counted(pod, constraint) - {pod}
            if pod not in self._counts:  # It stands for all of its workload's pods.
                others -= own
            lowest = sum(self._absent(base, other) for other in others) + min(
                tally.counts.get(name, 0)
                + itself * min(sums[name], 1 if key in apart else sums[name])
                for name in domains
            )
        slack = {name: lowest + constraint.max_skew - tally.counts.get(name, 0) for name in sums}
        if itself:
            return {name: max(0, left) for name, left in slack.items()}
        return {name: 0 for name, left in slack.items() if left < 0}

    def _sums(self, room: Room, key: str) -> Counter[str | None]:
        sums: Counter[str | None] = Counter()
        values = self._fleet.values(key)
        for node, most in room.items():
            sums[values[node]] += most
        return sums

    def _capped(self, room: Room, key: str, caps: dict[str | None, int]) -> int:
        """How many fit with at most so many in each domain. A node without the key is in none."""
        caps.pop(None, None)
        values = self._fleet.values(key)
        for node, most in room.items():
            room[node] = min(most, caps.get(values[node], most))
        return sum(min(most, caps.get(name, most)) for name, most in self._sums(room, key).items())

    def _absent(self, base: Scheduler, pod: PodInfo) -> int:
        """How many of these pods could still arrive."""
        return self._counts[pod] - base.cache.totals.get(pod, 0)

    def _base(self, priority: int) -> Scheduler:
        """The start, less the pods below a priority and those that preemption could move."""
        if priority not in self._bases:
            base = self._bases[priority] = self._cluster.scheduler(self._fleet.all)
            for replica, node in self._start.node_of.items():
                workload, info = self._cluster.workload_of[replica.info], replica.info
                moves = workload.replaced and not workload.daemon and info.priority < self._top
                if not (moves or workload.finishes or info.priority < priority):
                    base.reserve(info, node)
        return self._bases[priority]

    @cached_property
    def _reaches(self) -> dict[PodInfo, int]:
        """The nodes open to each pod, except Jobs and workloads that are short on their own."""
        base = self._base(_NO_PRIORITY)
        lasting = (w for w in self._arriving if not w.finishes and not self.alone(w))
        return {workload.info: _reach(base, workload.info) for workload in lasting}

    def _crowd(self, nodes: int) -> list[tuple[PodInfo, int]]:
        """The pods that can run only on these nodes, and how many there are of each."""
        if nodes not in self._crowds:
            cluster = self._cluster
            self._crowds[nodes] = [
                (pod, len(cluster.replicas[cluster.workload_of[pod]]))
                for pod, reach in self._reaches.items()
                if reach and reach & nodes == reach
            ]
        return self._crowds[nodes]

    def _excess(self, nodes: int, resource: str, unit: int) -> str:
        """Counts requests and room in whole units, since no pod can use two nodes' leftovers."""
        key = nodes, resource, unit
        if key not in self._excesses:
            free = self._base(_NO_PRIORITY).resources.columns[resource].free
            supply = sum(max(0, free[node]) // unit for node in positions(nodes))
            users = [
                each for each in self._crowd(nodes) if each[0].requests.get(resource, 0) >= unit
            ]
            demand = sum(pod.requests[resource] // unit * count for pod, count in users)
            self._excesses[key] = ""
            if demand > supply:
                shortfall = _shortfall(resource, unit, demand, supply)
                self._excesses[key] = f"{_names(users)} want {shortfall}"
        return self._excesses[key]


def _shortfall(resource: str, unit: int, demand: int, supply: int) -> str:
    if resource == "pods":
        return f"{demand:,} pods, and their nodes take {supply:,} more"
    if unit == 1:
        total = amount(resource, quantity(resource, demand))
        return f"{total}, and their nodes have {quantity(resource, supply)} free"
    pieces = f"{amount(resource, quantity(resource, unit))} in one piece {demand:,} times"
    return f"{pieces}, and their nodes have room for that {plural(supply, 'time')}"


def _reach(scheduler: Scheduler, pod: PodInfo) -> int:
    """The nodes that the pod passes now, or could pass once more pods have arrived."""
    filters = scheduler.filters(pod)
    return filters._replace(each=[each for each in filters.each if not each.relents]).passing()


def _preempts_below(workload: Workload) -> int:
    if workload.pod.priority is None:
        return -_NO_PRIORITY  # Its PriorityClass was not given, so it could be the highest.
    return workload.info.priority if workload.info.preempts else _NO_PRIORITY


def _names(pods: list[tuple[PodInfo, int]]) -> str:
    return listed(pod.pod.name for pod, _ in pods)
