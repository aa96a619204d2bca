"""`place`: what the scheduler and the kubelets do with the pods of some workloads."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property

from policyengine.base.errors import Error, MissingContext
from policyengine.base.json_paths import ShapeError
from policyengine.evaluator.evaluator import Evaluator
from policyengine.evaluator.judge import Judge
from policyengine.evaluator.workloads import read_workloads
from policyengine.facts.hidden_pods import charts_are_rendered, containers_are_seen
from policyengine.facts.properties import SKIPPED_BY_PLACE
from policyengine.facts.scheduling import Applied
from policyengine.facts.subject import Subject
from policyengine.manifests.inputs.non_manifests import TEMPLATE
from policyengine.manifests.inputs.paths import Source
from policyengine.manifests.reader import Skipped
from policyengine.model import selectors
from policyengine.model.fleet import Fleet, positions, set_of
from policyengine.model.scheduler.capacity import PodOutcome
from policyengine.model.scheduler.cluster import TooManyPods
from policyengine.model.scheduler.drain import Drain, drains
from policyengine.model.scheduler.forecast import Forecast, is_direct
from policyengine.model.scheduler.kubelets import AlignmentUnknown
from policyengine.model.scheduler.node_groups import MoreNodes, NodeGroup, more_nodes, node_groups
from policyengine.model.scheduler.replicas import Arrival, Replicas
from policyengine.model.scheduler.workload import Workload, copies
from policyengine.model.topology.admission import Host


class Placements:
    """What `place` finds: the outcome for each workload's pods, and the nodes afterwards."""

    def __init__(self, forecast: Forecast, workloads: list[Replicas]) -> None:
        self.forecast = forecast
        self.workloads = workloads
        self.errors: list[Error] = []
        """Why some pods were not evaluated."""
        self.repeated: list[str] = []
        """The workloads that were given more than once. The smallest copy of each is placed."""
        self.unseen: list[str] = []
        """The objects, charts and templates whose pods cannot be seen, and so take no room."""
        self.drains: list[Drain] | None = None
        """For each node, if that was asked for."""

    @property
    def arrivals(self) -> list[Arrival]:
        return [arrival for workload in self.workloads for arrival in workload.pods]

    @cached_property
    def hosts(self) -> dict[str, Host]:
        """The nodes that were sent a pod, as they end up."""
        return {name: self.host(name) for name in self.used_nodes}

    @cached_property
    def used_nodes(self) -> list[str]:
        shown = self.forecast.shown
        used = {*shown.node_of.values(), *shown.refused.values()}
        return [shown.fleet.nodes[node].name for node in sorted(used)]

    def host(self, name: str) -> Host:
        shown = self.forecast.shown
        return shown.kubelets.host(shown.fleet.position[name])

    @cached_property
    def pools(self) -> list[NodeGroup]:
        return node_groups(self.forecast.shown)

    @cached_property
    def more_nodes(self) -> MoreNodes | None:
        """None if no pod waits for a node."""
        return more_nodes(self.forecast.shown)

    @property
    def lost(self) -> list[str]:
        nodes = self.forecast.cluster.fleet.nodes
        return [nodes[node].name for node in positions(self.forecast.lost)]

    @property
    def exit_status(self) -> int:
        if self.errors:
            return 2
        failed = (PodOutcome.Pending, PodOutcome.Refused)
        return int(
            any(w.api_server_refusals or any(map(w.outcomes.get, failed)) for w in self.workloads)
            or not all(drain.clean for drain in self.drains or ())
        )


def place(
    evaluator: Evaluator,
    sources: Sequence[Source],
    lose: Sequence[str] = (),
    drain: bool = False,
    at_max: bool = False,
) -> Placements:
    neighbours: list[Subject] = []
    others: list[Subject] = []
    skipped: list[Skipped] = []
    subjects = read_workloads(
        evaluator, sources, as_written=True, unreported=neighbours, others=others, skipped=skipped
    )
    fleet = evaluator.scopes.base.fleet or next(
        filter(None, (s.scope.fleet for s in subjects)), None
    )
    if fleet is None:
        raise Error("there are no nodes to place pods on", help="describe them with --nodes")
    applied = Applied(fleet, [subject.pod for subject in (*subjects, *neighbours)])
    subject_of: dict[Workload, Subject] = {}
    for subject in subjects:
        workload = applied.workloads[subject.pod]
        if isinstance(workload, ShapeError):
            raise subject.written.error(workload.path, str(workload))
        subject_of[workload] = subject
    try:
        forecast = _forecast(applied, list(subject_of), _lost(fleet, lose), at_max)
    except TooManyPods as error:
        largest = subject_of.get(error.workload, subjects[0])
        raise largest.written.error((), error.message) from None
    placements, server = Placements(forecast, []), _server(evaluator)
    errors: dict[str, Error] = {}
    for workload, subject in subject_of.items():
        if workload not in forecast.cluster.wanted:
            placements.repeated.append(f"{workload.kind} {workload.pod.name}")
            continue
        replicas = Replicas(forecast.shown, workload)
        replicas.api_server_refusals = _api_server_refusals(server, subject)
        placements.workloads.append(replicas)
        for unknown in filter(None, (arrival.not_evaluated for arrival in replicas.pods)):
            if not isinstance(unknown, AlignmentUnknown) and unknown.message not in errors:
                message, written = f"not evaluated: {unknown.message}", subject.written
                errors[unknown.message] = Error(
                    message, written.file, written.line, help=unknown.help
                )
    placements.errors = list(errors.values())
    placements.unseen = [f"{s.kind} {s.manifest.name}" for s in others if _hides_pods(s)]
    if charts := [path for path, _ in evaluator.scopes.base.charts]:
        from policyengine.evaluator.scoping.renderings import as_rendered

        skipped = list(as_rendered(skipped, charts))
    placements.unseen += dict.fromkeys(_unrendered(s.file) for s in skipped if s.reason == TEMPLATE)
    placements.drains = drains(forecast.shown) if drain else None
    return placements


def _unrendered(file: str) -> str:
    """All the templates of a chart go by its name."""
    folder = file
    while folder != (folder := os.path.dirname(folder)):
        if os.path.isfile(os.path.join(folder, "Chart.yaml")):
            return f"the chart {folder or os.curdir}"
    return f"the template {file}"


def _hides_pods(subject: Subject) -> bool:
    try:
        return not (containers_are_seen(subject) and charts_are_rendered(subject))
    except MissingContext:
        return True


def _forecast(applied: Applied, named: list[Workload], lost: int, at_max: bool) -> Forecast:
    """Of the copies of a workload, the smallest of those that were named is placed."""
    everything = [each for each in applied.workloads.values() if isinstance(each, Workload)]
    if not lost and is_direct(applied.fleet, everything := everything + applied.given):
        return Forecast(applied.cluster(everything), direct=everything)
    chosen = {key: variants[0] for key, variants in applied.variants.items()}
    chosen |= {same[0].key: same[0] for same in copies(named)}
    return Forecast(applied.cluster(list(chosen.values()), at_max), lost)


def _lost(fleet: Fleet, lose: Sequence[str]) -> int:
    lost = 0
    for text in lose:
        if text in fleet.position:
            lost |= 1 << fleet.position[text]
            continue
        selector = selectors.from_text(text)
        if not (
            selector
            and (nodes := set_of(selectors.selects(selector, n.labels) for n in fleet.nodes))
        ):
            hint = "give a node's name, or a selector such as topology.kubernetes.io/zone=a"
            raise Error(f"no node matches `{text}`, so none can be lost", help=hint)
        lost |= nodes
    return lost


def _server(evaluator: Evaluator) -> Judge:
    rules = [
        r for r in evaluator.judge.rules if r.refuses and SKIPPED_BY_PLACE not in r.rule.properties
    ]
    return Judge(rules, evaluator.judge.exceptions)


def _api_server_refusals(server: Judge, subject: Subject) -> tuple[str, ...]:
    findings = server.judge(subject).findings
    return tuple(each.message for each in findings if each.outcome in ("reject", "mutate"))
