"""The output of `place` as text: how full the fleet is, and each pod that does not run."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from policyengine.base.cpuset import format_cpus
from policyengine.base.english import listed, plural
from policyengine.commands.place import Placements
from policyengine.model.scheduler.capacity import PodOutcome
from policyengine.model.scheduler.drain import Drain
from policyengine.model.scheduler.kubelets import AlignmentUnknown, has_topology
from policyengine.model.scheduler.replicas import Arrival, Diagnosis, Replicas
from policyengine.model.topology import availability
from policyengine.model.topology.admission import Grant, Placement
from policyengine.model.topology.machine import Machine
from policyengine.model.topology.why_refused import what_follows_refusal
from policyengine.reports.node_drawing import draw, draw_pools
from policyengine.reports.terminal import Style, printable

_NODES_DRAWN = 8
_WORKLOADS_SHOWN = 20
_UNALIGNED = "scheduled with alignment unknown"
_COUNTED = {
    PodOutcome.Admitted: "admitted",
    _UNALIGNED: _UNALIGNED,
    PodOutcome.Refused: "refused",
    PodOutcome.Pending: "Pending",
    PodOutcome.Unknown: "not evaluated",
}


def place_lines(placements: Placements, style: Style, verbose: bool = False) -> Iterator[str]:
    sections = filter(None, map(list, _sections(placements, verbose)))
    for number, section in enumerate(sections):
        if number:
            yield ""
        for line in map(printable, section):
            heading = line[:1] not in (" ", "|", "+", "")
            yield style("bold", line) if heading else line


def _sections(placements: Placements, verbose: bool) -> Iterator[Iterator[str]]:
    fleet = placements.forecast.cluster.fleet
    each_pod = verbose or len(fleet) == 1
    yield _lost(placements)
    if len(fleet) > 1:
        yield draw_pools(placements.pools)
    yield _workloads(placements, each_pod)
    yield _more_nodes(placements)
    yield _drains(placements.drains, verbose)
    nodes = [fleet.nodes[fleet.position[name]] for name in placements.used_nodes]
    drawn = [node.name for node in nodes if each_pod and has_topology(node)]
    for name in drawn[:_NODES_DRAWN]:
        yield draw(name, placements.host(name), _admitted(placements, name))
    yield _remarks(placements, len(drawn), [node.name for node in nodes if not has_topology(node)])
    yield _summary(placements)


def _admitted(placements: Placements, node: str) -> list[Placement]:
    shown = placements.forecast.shown
    decisions = map(shown.decisions.get, shown.pods.get(shown.fleet.position[node], ()))
    return [decision for decision in decisions if isinstance(decision, Placement)]


def _lost(placements: Placements) -> Iterator[str]:
    shown = placements.forecast.shown
    if not placements.lost:
        return
    found = sum(replica in shown.node_of for replica in shown.moved)
    moved = plural(len(shown.moved), "pod")
    yield f"Without {listed(placements.lost)}: room is found for {found:,} of {moved} from there"
    if bare := [r.name for r in shown.moved if not shown.cluster.workload_of[r.info].replaced]:
        yield f"  No controller makes {listed(bare)} again: that is left to you."


def _workloads(placements: Placements, each_pod: bool) -> Iterator[str]:
    notable = [each for each in placements.workloads if each_pod or _is_notable(placements, each)]
    notable.sort(key=lambda each: not (each_pod or _fails(each)))
    for workload in notable if each_pod else notable[:_WORKLOADS_SHOWN]:
        yield from _workload(placements, workload, each_pod)
    if not each_pod and (rest := len(notable[_WORKLOADS_SHOWN:])):
        yield f"And so on, for {plural(rest, 'more workload')}: --verbose shows them."


def _fails(workload: Replicas) -> bool:
    return bool(workload.outcomes[PodOutcome.Pending] or workload.outcomes[PodOutcome.Refused])


def _is_notable(placements: Placements, workload: Replicas) -> bool:
    return bool(
        workload.api_server_refusals
        or _fails(workload)
        or placements.forecast.at_worst(workload.workload)
        or any(arrival.preempted_by for arrival in workload.pods)
    )


def _workload(placements: Placements, workload: Replicas, each_pod: bool) -> Iterator[str]:
    title, forecast = f"{workload.kind} {workload.pod.name}", placements.forecast
    if workload.api_server_refusals:
        yield f"{title}: the API server refuses it, so no kubelet sees it until this is mended"
        yield from (f"  {refusal}" for refusal in workload.api_server_refusals)
    groups: dict[Diagnosis | None, list[Arrival]] = {None: []}
    for arrival, diagnosis in workload.arrivals:
        groups.setdefault(diagnosis, []).append(arrival)
    for diagnosis, alike in groups.items():
        if diagnosis is None:
            for arrival in alike:
                yield from _running(arrival) if each_pod or arrival.preempted_by else ()
        else:
            yield from _failed(alike, diagnosis, workload.kind)
    outcomes = workload.outcomes
    admitted, scheduled = outcomes[PodOutcome.Admitted], workload.scheduled
    if outcomes[PodOutcome.Pending]:
        yield f"  {_sentence(forecast.certainty(workload.workload))}"
    elif not _fails(workload) and (risk := forecast.at_worst(workload.workload)):
        yield f"{title}: runs here, but {risk}"
    if admitted > scheduled and not (workload.workload.node_name or workload.workload.running):
        pending = plural(admitted - scheduled, "pod")
        yield f"  The scheduler would not send it here, and would leave {pending} Pending."
    if outcomes.total() > 1 and outcomes[PodOutcome.Refused]:
        yield (
            f"{title}: {admitted} of {outcomes.total()} replicas would run; "
            f"the scheduler sees room for {scheduled} of them"
        )


def _more_nodes(placements: Placements) -> Iterator[str]:
    if (more := placements.more_nodes) is None:
        return
    added = listed(
        f"{plural(count, 'more node')} like {name}" for name, count in more.added.items()
    )
    if not more.still_pending:
        yield f"{added} would be enough."
    elif added:
        rest = plural(more.still_pending, "pod")
        others = len(placements.forecast.cluster.workloads) > len(placements.workloads)
        yield f"{added} would take all but {rest}{', counting those of other workloads' * others}."
    elif placements.lost:
        yield "More nodes like those that are left would not help."
    else:
        yield "More nodes like these would not help."


def _drains(drains: list[Drain] | None, verbose: bool) -> Iterator[str]:
    if drains is None:
        return
    clean = sum(drain.clean for drain in drains)
    yield f"{clean:,} of {plural(len(drains), 'node')} can be drained, one at a time"
    nodes: dict[str, list[str]] = {}
    for drain in drains:
        reasons = [f"the drain never ends: {reason}" for reason in drain.blocked]
        reasons += [f"a pod of {name} then finds no room" for name in drain.pending]
        if bare := drain.unmanaged:
            have = "has" if len(bare) == 1 else "have"
            pods = listed(bare, most=None) if verbose else listed(bare)
            reasons.append(f"{pods} {have} no controller, so it needs --force")
        for reason in reasons:
            nodes.setdefault(reason, []).append(drain.node)
    shown = list(nodes.items())[: None if verbose else _WORKLOADS_SHOWN]
    yield from (f"  {listed(names)}: {reason}" for reason, names in shown)
    if len(shown) < len(nodes):
        yield f"  and {plural(len(nodes) - len(shown), 'more reason')}: --verbose shows them"


def _remarks(placements: Placements, drawn: int, bare: list[str]) -> Iterator[str]:
    if drawn > _NODES_DRAWN:
        yield f"{drawn - _NODES_DRAWN} more nodes are not drawn."
    if bare:
        yield f"Topology was not evaluated on {listed(bare)}: only what the scheduler checks."
    if repeated := list(dict.fromkeys(placements.repeated)):
        yield f"Given more than once, and placed once, at its smallest: {listed(repeated)}."
    if placements.unseen:
        yield f"Not counted, as their pods cannot be seen: {listed(placements.unseen)}."
        yield "  `check` says how to supply them."
    if others := len(placements.forecast.cluster.workloads) - len(placements.workloads):
        yield f"Counted too, from the scope and the context: {plural(others, 'other workload')}."


def _summary(placements: Placements) -> Iterator[str]:
    outcomes = Counter(
        _UNALIGNED if isinstance(arrival.decision, AlignmentUnknown) else arrival.outcome
        for arrival in placements.arrivals
    )
    counts = [f"{outcomes[key]:,} {word}" for key, word in _COUNTED.items() if outcomes[key]]
    invalid = sum(bool(workload.api_server_refusals) for workload in placements.workloads)
    aside = f"; the API server refuses {plural(invalid, 'workload')} first" if invalid else ""
    yield (", ".join(counts) or "No pods") + aside


def _running(arrival: Arrival) -> Iterator[str]:
    name = f"{arrival.name}: "
    name += f"preempted by {arrival.preempted_by}, and then " if arrival.preempted_by else ""
    if arrival.node is None:
        yield f"{name}not evaluated"
    elif arrival.decision is None:
        yield f"{name}runs on {arrival.node}"
    elif arrival.not_evaluated:
        what = "its alignment" if isinstance(arrival.decision, AlignmentUnknown) else "it"
        yield f"{name}sent to {arrival.node}, where {what} was not evaluated"
    else:
        yield f"{name}admitted by {arrival.node}"
    for claim, devices in arrival.claims.items():
        pools = groupby(devices, key=lambda device: f"{device.driver}/{device.pool}")
        held = (f"{', '.join(each.name for each in own)} of {pool}" for pool, own in pools)
        yield f"  claim {claim}: {'; '.join(held)}"
    if not isinstance(placement := arrival.decision, Placement):
        return
    for container, grant in zip(arrival.pod.all_containers, placement.grants, strict=True):
        if holdings := list(_holdings(grant, placement.before.machine)):
            yield f"  {container.name}: {'; '.join(holdings)}"
    if by_chance := placement.by_chance():
        yield f"  The kubelet picks at random among {listed(by_chance)}: this is one outcome."


def _holdings(grant: Grant, machine: Machine) -> Iterator[str]:
    if grant.cpus:
        named = f"CPU{'s' * (len(grant.cpus) > 1)} {format_cpus(grant.cpus)}"
        cpus = named if machine.knows_cpu_ids else availability.amount("cpu", len(grant.cpus))
        yield f"{cpus} on {availability.nodes(machine.nodes_of(grant.cpus), machine)}"
    if grant.memory_nodes:
        yield f"memory on {availability.nodes(grant.memory_nodes, machine)}"
    for group, count in sorted(grant.devices.items()):
        where = f" on {availability.nodes(group.locality, machine)}" if group.locality else ""
        yield f"{count} {group.resource}{where}"
    if grant.hint and not grant.hint.preferred:
        yield "not aligned"


def _failed(alike: list[Arrival], diagnosis: Diagnosis, kind: str) -> Iterator[str]:
    first = alike[0]
    refusal = first.placement and first.placement.refusal
    names = listed((arrival.name for arrival in alike), most=3)
    if refusal:
        nodes = listed(dict.fromkeys(str(arrival.node) for arrival in alike))
        yield f"{names}: refused by {nodes} with {refusal.reason}"
    else:
        yield f"{names}: {'preempted' if first.preempted_by else 'Pending'}"
    yield f"  {_sentence(diagnosis.why)}"
    yield from (f"    {detail}" for detail in diagnosis.details)
    if refusal and diagnosis.scheduled:
        yield f"  The scheduler sees room and sends it there; {what_follows_refusal(kind)}."
    elif refusal and first.pod.spec.get("nodeName"):
        yield f"  `nodeName` bypasses the scheduler; {what_follows_refusal(kind)}."
    elif refusal:
        yield "  The scheduler would not send it here: it would stay Pending."
    if diagnosis.remedies:
        yield "  Any one of these gets it admitted:"
        yield from (f"    - {remedy}" for remedy in diagnosis.remedies)


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
