"""The output of `place` as JSON."""

import json
from collections import Counter
from collections.abc import Iterator

from policyengine.base.cpuset import format_cpus
from policyengine.base.json_paths import Json
from policyengine.base.quantity import ZERO
from policyengine.commands.place import Placements
from policyengine.model.kubelet import cgroups
from policyengine.model.kubelet.refusal import UNSCHEDULABLE
from policyengine.model.pod import Container
from policyengine.model.scheduler.capacity import PodOutcome
from policyengine.model.scheduler.pod_info import quantity
from policyengine.model.scheduler.replicas import Arrival, Diagnosis, Replicas
from policyengine.model.topology.admission import Grant, Placement
from policyengine.model.topology.machine import Machine
from policyengine.model.topology.topology_manager import Hint
from policyengine.reports.json import VERSION, item_lines


def place_json_lines(placements: Placements) -> Iterator[str]:
    """One document, with a line for each pod, so that no more than a line is held at once."""
    yield f'{{"version": {VERSION}, "placements": ['
    yield from item_lines(e for each in placements.workloads for e in _entries(placements, each))
    yield "],"
    yield json.dumps(_fleet(placements), indent=2).removeprefix("{\n")


def _fleet(placements: Placements) -> Json:
    pools = [
        {
            "name": pool.name,
            "nodes": pool.members.bit_count(),
            "resources": {
                name: {key: str(quantity(name, size)) for key, size in share._asdict().items()}
                for name, share in pool.resources.items()
            },
        }
        for pool in placements.pools
    ]
    found: Json = {"pools": pools}
    if more := placements.more_nodes:
        found["moreNodes"] = {"pools": more.added, "stillPending": more.still_pending}
    if placements.unseen:
        found["unseen"] = placements.unseen
    if placements.lost:
        found["lostNodes"] = placements.lost
    if placements.drains is not None:
        found["drains"] = [drain._asdict() for drain in placements.drains]
    return found


def _entries(placements: Placements, workload: Replicas) -> Iterator[Json]:
    common: Json = {"namespace": workload.workload.namespace}
    common["workload"] = f"{workload.kind}/{workload.pod.name}"
    if workload.api_server_refusals:
        common["apiServerRefusals"] = workload.api_server_refusals
    certain = {"certain": placements.forecast.proof(workload.workload) is not None}
    for arrival, diagnosis in workload.arrivals:
        entry = _entry(arrival, diagnosis) | common
        yield entry | certain if arrival.outcome is PodOutcome.Pending else entry


def _entry(arrival: Arrival, diagnosis: Diagnosis | None) -> Json:
    entry: Json = {"pod": arrival.name, "node": arrival.node}
    if placement := arrival.placement:
        entry |= decision(placement)
    else:
        pending = arrival.outcome is PodOutcome.Pending
        entry["admitted"] = None if arrival.not_evaluated else not pending
        entry["reason"] = UNSCHEDULABLE if pending else None
        entry |= {"qosClass": arrival.pod.qos.value, "containers": {}}
    if claims := arrival.claims.items():
        entry["claims"] = {name: [each._asdict() for each in devices] for name, devices in claims}
    if arrival.not_evaluated:
        entry["notEvaluated"] = arrival.not_evaluated.message
    if arrival.preempted_by:
        entry["preemptedBy"] = arrival.preempted_by
    if diagnosis:
        entry |= {"because": [diagnosis.why, *diagnosis.details], "remedies": diagnosis.remedies}
    return entry


def decision(placement: Placement) -> Json:
    pod, machine, refusal = placement.pod, placement.before.machine, placement.refusal
    entry: Json = {
        "admitted": refusal is None,
        "reason": refusal and refusal.reason,
        "qosClass": pod.qos.value,
        "containers": {},
    }
    if refusal:
        hints = zip(pod.all_containers, placement.hints(), strict=False)
        entry["message"] = refusal.message
        entry["hints"] = {container.name: _hint(hint, machine) for container, hint in hints}
        return entry
    for container, grant in zip(pod.all_containers, placement.grants, strict=True):
        entry["containers"][container.name] = _container(placement, container, grant)
    entry["sharedCpus"] = _cpus(placement.after.cpus.shared, machine)
    if by_chance := placement.by_chance():
        entry["deviceTieBreak"] = by_chance
    return entry


def _container(placement: Placement, container: Container, grant: Grant) -> Json:
    pod, machine = placement.pod, placement.before.machine
    node = machine.node
    devices: dict[str, Counter[str]] = {}
    for group, count in sorted(grant.devices.items()):
        locality = ",".join(map(str, machine.ids_of(group.locality))) or "none"
        devices.setdefault(group.resource, Counter())[locality] += count
    quota = cgroups.cpu_quota(pod, container, bool(grant.cpus), node.version)
    memory = node.capacity.get("memory", ZERO).value
    entry = {
        "cpus": _cpus(grant.cpus, machine),
        "memoryNodes": machine.ids_of(grant.memory_nodes) or None,
        "devices": devices,
        **_hint(grant.hint, machine),
        "oomScoreAdj": cgroups.oom_score_adj(pod, container, memory, node.version),
        "cpuShares": cgroups.cpu_shares(pod, container),
        "cpuQuota": quota if node.kubelet.cpu_cfs_quota else 0,
        "memoryLimit": cgroups.memory_limit(pod, container),
    }
    if grant.cpus and not machine.knows_cpu_ids:
        counts = (len(grant.cpus & own) for own in machine.cpus_by_node)
        entry["cpuCounts"] = {
            str(n): count for n, count in zip(machine.ids, counts, strict=True) if count
        }
    return entry


def _cpus(cpus: frozenset[int], machine: Machine) -> str | None:
    return format_cpus(cpus) if cpus and machine.knows_cpu_ids else None


def _hint(hint: Hint | None, machine: Machine) -> Json:
    if hint is None:
        return {"affinity": None, "preferred": None}
    return {"affinity": machine.ids_of(hint.affinity or 0) or None, "preferred": hint.preferred}
