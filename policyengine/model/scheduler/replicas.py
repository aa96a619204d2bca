"""What became of each pod of a workload in one simulation, and why any of them does not run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from policyengine.base.english import listed
from policyengine.base.errors import MissingContext, NotEvaluated
from policyengine.model.fleet import names_of, positions
from policyengine.model.pod import Pod
from policyengine.model.scheduler.capacity import PodOutcome, predict
from policyengine.model.scheduler.framework import Filter
from policyengine.model.scheduler.kubelets import Certain, Decision, has_topology
from policyengine.model.scheduler.pod_info import PodInfo, Replica, quantity
from policyengine.model.scheduler.scheduler import Filters
from policyengine.model.scheduler.simulation import Simulation
from policyengine.model.scheduler.workload import Workload
from policyengine.model.topology.admission import Placement
from policyengine.model.topology.availability import amount
from policyengine.model.topology.remedies import remedies
from policyengine.model.topology.why_refused import explain

if TYPE_CHECKING:
    from policyengine.model.dra.slices import DeviceId

_LINES_FOR_A_RESOURCE = 3
_POOLS_TRIED = 20


class Diagnosis(NamedTuple):
    """Why a pod is Pending or refused, and what would get it running."""

    why: str
    details: tuple[str, ...] = ()
    remedies: tuple[str, ...] = ()
    scheduled: bool = False
    """Whether the scheduler would send the pod to the node that refuses it."""


class Arrival(NamedTuple):
    """Where one pod went, and what the kubelet there decided."""

    replica: Replica
    outcome: PodOutcome
    node: str | None = None
    decision: Decision | None = None
    """None for a pod that has no node, or was running already."""
    preempted_by: str | None = None
    claims: Mapping[str, Sequence[DeviceId]] = {}
    """The devices of each of its resource claims."""

    @property
    def name(self) -> str:
        return self.replica.name

    @property
    def pod(self) -> Pod:
        return self.replica.info.pod

    @property
    def placement(self) -> Placement | None:
        if isinstance(self.decision, Certain):
            return self.decision.placement(self.replica)
        return self.decision if isinstance(self.decision, Placement) else None

    @property
    def not_evaluated(self) -> NotEvaluated | None:
        return self.decision if isinstance(self.decision, NotEvaluated) else None


class Replicas:
    """What happened to each pod of one workload."""

    def __init__(self, simulation: Simulation, workload: Workload) -> None:
        self.simulation = simulation
        self.workload = workload
        self.kind = workload.kind
        self.pod = workload.pod
        self.api_server_refusals: tuple[str, ...] = ()
        """Why the API server would reject the workload before any pod is scheduled."""
        self._diagnoses: dict[object, Diagnosis] = {}

    @cached_property
    def pods(self) -> list[Arrival]:
        replicas = self.simulation.cluster.replicas[self.workload]
        return list(map(self._arrival, filter(self.simulation.outlives_its_node, replicas)))

    @cached_property
    def arrivals(self) -> list[tuple[Arrival, Diagnosis | None]]:
        """Pods that fail in the same way share a diagnosis."""
        return [(each, self.diagnosis(each, at)) for at, each in enumerate(self.pods)]

    @cached_property
    def outcomes(self) -> Counter[PodOutcome]:
        return Counter(arrival.outcome for arrival in self.pods)

    @property
    def scheduled(self) -> int:
        """How many of them the scheduler has room for."""
        simulation, info = self.simulation, self.workload.info
        replicas = [arrival.replica for arrival in self.pods]
        placed = sum(r in simulation.node_of and r not in simulation.bypassing for r in replicas)
        if refused := sum(replica in simulation.refused for replica in replicas):
            nodes = islice(positions(simulation.scheduler.filters(info).passing()), refused)
            placed += min(refused, sum(simulation.scheduler.resources.room(info, n) for n in nodes))
        return placed

    def diagnosis(self, arrival: Arrival, position: int = 0) -> Diagnosis | None:
        if arrival.outcome not in (PodOutcome.Pending, PodOutcome.Refused):
            return None
        replica, simulation = arrival.replica, self.simulation
        before = simulation.cluster.after.get(replica)
        if before and before not in simulation.node_of and arrival.outcome is PodOutcome.Pending:
            return Diagnosis("the StatefulSet makes it only when the pod before it is Ready")
        refusal = arrival.placement
        key = id(refusal.before) if refusal else (replica.info, arrival.preempted_by)
        if key not in self._diagnoses:
            later = len(self.pods) - position - 1
            found = self._refused(arrival, refusal, later) if refusal else self._pending(arrival)
            self._diagnoses[key] = found
        return self._diagnoses[key]

    def _arrival(self, replica: Replica) -> Arrival:
        simulation, workload = self.simulation, self.workload
        if unknown := simulation.cluster.unknown.get(workload):
            node = workload.node_name if workload.running else None
            return Arrival(replica, PodOutcome.Unknown, node, unknown)
        decision, by = simulation.decisions.get(replica), simulation.preempted.get(replica)
        at = simulation.node_of.get(replica)
        if at is not None:
            outcome = (
                PodOutcome.Unknown if isinstance(decision, NotEvaluated) else PodOutcome.Admitted
            )
        elif (at := simulation.refused.get(replica)) is not None:
            outcome = PodOutcome.Refused
        elif (
            not (by or workload.daemon or workload.node_name) and simulation.cluster.node_autoscaler
        ):
            return Arrival(replica, PodOutcome.Unknown, None, would_add_nodes(simulation))
        else:
            return Arrival(replica, PodOutcome.Pending, None, None, by and by.name)
        arrival = Arrival(
            replica, outcome, simulation.fleet.nodes[at].name, decision, by and by.name
        )
        devices, claims = simulation.scheduler.devices, replica.info.claims
        if not (devices and claims and replica in simulation.node_of):
            return arrival
        alike = [each for each in simulation.pods[at] if each.info.claims is claims]
        return arrival._replace(claims=devices.allocations.held(claims, at, alike.index(replica)))

    def _pending(self, arrival: Arrival) -> Diagnosis:
        workload, simulation = self.workload, self.simulation
        if arrival.preempted_by and not workload.replaced:
            return Diagnosis(
                f"{arrival.preempted_by} preempts it, and no controller makes it again"
            )
        if workload.node_name and not workload.running:
            return Diagnosis(f"its nodeName is {workload.node_name}, and there is no such node")
        nodes = 0
        for each in self.pods if arrival.replica.only else [arrival]:
            nodes |= simulation.open_to(each.replica) if each.outcome is PodOutcome.Pending else 0
        why = "its node cannot take it" if arrival.replica.only else "no node can take it"
        if arrival.preempted_by:
            why = f"{arrival.preempted_by} preempts it, and then {why}"
        return Diagnosis(why, tuple(why_no_node(simulation, arrival.replica.info, nodes)))

    def _refused(self, arrival: Arrival, placement: Placement, later: int) -> Diagnosis:
        simulation, fleet = self.simulation, self.simulation.fleet
        alone = len(fleet) == 1 and not self.workload.daemon
        changes = [remedy.text for remedy in remedies(placement, later if alone else 0)]
        free, present = simulation.scheduler.resources.columns["cpu"].free, simulation.present
        admitting = []
        for pool in islice((p for p in fleet.pools if has_topology(p.node)), _POOLS_TRIED):
            if not alone and pool.members & present:
                emptiest = max(positions(pool.members & present), key=free.__getitem__)
                prediction = predict(self.pod, pool, simulation.kubelets.host(emptiest))
                admitting += [pool] * (prediction.outcome is PodOutcome.Admitted)
        if admitting and not self.workload.daemon:
            changes.insert(0, f"send it to {names_of(admitting, 'or')}")
        scheduled = not (arrival.replica in simulation.bypassing or self.workload.node_name)
        return Diagnosis(*explain(placement), tuple(changes), scheduled)


def would_add_nodes(simulation: Simulation) -> MissingContext:
    name = simulation.cluster.node_autoscaler
    return MissingContext(
        f"pods find no room, and the nodes that {name} would add are not modelled"
    )


def why_no_node(simulation: Simulation, pod: PodInfo, nodes: int = -1) -> Iterator[str]:
    """As in the scheduler's event, each node comes under the first filter that it fails."""
    filters = simulation.scheduler.filters(pod)
    left, full = filters.present & nodes, 0
    if not left:
        yield "no node is left"
    columns = simulation.scheduler.resources.columns
    for each in filters.each:
        # That a node has no GPU at all says more than that its CPUs are busy.
        for name in pod.requests if each.resource and left & ~each.passing() else ():
            total, short = columns[name].allocatable, left & ~columns[name].having(1)
            if lacking := sum(1 << node for node in positions(short) if not total[node]):
                left ^= lacking
                yield from _insufficient(simulation, pod, name, lacking)
        if failing := left & ~each.passing():
            left ^= failing
            if each.resource:
                yield from _insufficient(simulation, pod, each.resource, failing)
                full |= failing
            else:
                yield from _refusals(simulation, each, failing)
    # The scheduler stops there, but whoever makes room would only meet the next obstacle.
    others = Filters([each for each in filters.each if not each.resource], full)
    for each in () if others.passing() else others.each:
        if failing := full & ~each.passing():
            full ^= failing
            yield from (f"even with room, {why}" for why in _refusals(simulation, each, failing))


def _refusals(simulation: Simulation, refusing: Filter, nodes: int) -> Iterable[str]:
    if refusing.explain:
        return refusing.explain(nodes)
    return [f"{simulation.fleet.names(nodes)}: {refusing.reason}"]


def _insufficient(simulation: Simulation, pod: PodInfo, resource: str, nodes: int) -> Iterator[str]:
    column, names = simulation.scheduler.resources.columns[resource], simulation.fleet.names
    if resource == "pods":
        yield f"{names(nodes)}: the node is at its limit of pods"
        return
    wants = f"the pod requests {amount(resource, quantity(resource, pod.requests[resource]))}"
    alike: dict[tuple[int, int], int] = {}
    for node in positions(nodes):
        key = column.free[node], column.allocatable[node]
        alike[key] = alike.get(key, 0) | 1 << node
        if len(alike) > _LINES_FOR_A_RESOURCE:
            most = max(map(column.free.__getitem__, positions(nodes)))
            yield f"{names(nodes)}: {wants}, and none has more than {_has(resource, most)} left"
            return
    for (free, total), members in alike.items():
        has = _has(resource, free)
        if free != total:
            has = f"{has} left of {quantity(resource, total)}"
            has += _holders(simulation, resource, members)
        yield f"{names(members)}: {wants}, and the node has {has}"


def _has(resource: str, free: int) -> str:
    return str(quantity(resource, free)) if free > 0 else "none"


def _holders(simulation: Simulation, resource: str, nodes: int) -> str:
    held: Counter[str] = Counter()
    for node in islice(positions(nodes), 10):
        for replica in simulation.pods.get(node, ()):
            held[replica.info.pod.name] += replica.info.requests.get(resource, 0)
    names = [name for name, _ in (+held).most_common()]
    return f", beside {listed(names, most=3)}" if names else ""
