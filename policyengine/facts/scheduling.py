"""What the scheduler does with a workload, among all the others of its cluster."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import Annotated

from policyengine.base.english import listed, plural
from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Json, ShapeError
from policyengine.facts.device_claims import selects
from policyengine.facts.kubelet.placement import Placement
from policyengine.facts.nodes import Node, complete_fleet
from policyengine.facts.origins import Origin
from policyengine.facts.scope import CLUSTER, NODES
from policyengine.facts.subject import Peers, Pod, Subject
from policyengine.language.declare import fact, fact_of, needs, reads
from policyengine.model.fleet import Fleet, Pool, positions
from policyengine.model.scheduler.capacity import PodOutcome, Prediction
from policyengine.model.scheduler.cluster import KINDS, Cluster
from policyengine.model.scheduler.forecast import Forecast
from policyengine.model.scheduler.node_groups import MoreNodes, more_nodes
from policyengine.model.scheduler.plugins.pod_affinity import companions, required
from policyengine.model.scheduler.replicas import Arrival, Replicas, would_add_nodes
from policyengine.model.scheduler.simulation import Simulation
from policyengine.model.scheduler.surge import why_no_surge
from policyengine.model.scheduler.workload import Workload, copies
from policyengine.model.workloads import WORKLOAD

MOST_VARIANTS = 8
"""Of one workload. Each needs a forecast of its own."""


class Applied:
    """The workloads of a cluster. `check` and `place` both get their forecast here."""

    def __init__(self, fleet: Fleet, pods: Sequence[Pod]) -> None:
        self.fleet = fleet
        self._scopes = list({id(pod.subject.scope): pod.subject.scope for pod in pods}.values())
        self.workloads: dict[Pod, Workload | ShapeError] = {pod: _workload(pod) for pod in pods}
        applied = [each for each in self.workloads.values() if isinstance(each, Workload)]
        keys = {workload.key for workload in applied}
        self.given = [each for each in self._given() if each.key not in keys]
        """The workloads in `--context`, but for those that the inputs replace."""
        self.variants: dict[Hashable, list[Workload]] = {}
        """The different copies of each workload, smallest first."""
        for same in copies([*applied, *self.given]):
            distinct = self.variants[same[0].key] = same[:1]
            distinct += (b for a, b in pairwise(same) if a.data != b.data)
        self._all = [*applied, *self.given]
        if any(node.running_pods for node in fleet.nodes):
            from policyengine.model.scheduler.replaced_pods import vacated

            self.fleet = vacated(fleet, self._all)
        self._objects = cache(self._find)
        self.forecast = cache(self._forecast)

    def cluster(self, workloads: Sequence[Workload], at_max: bool = False) -> Cluster:
        settings = self._scopes[0].context.settings
        return Cluster(self.fleet, workloads, self._objects, settings, at_max, selects)

    def _forecast(self, variant: int, at_max: bool, lost: int) -> Forecast | MissingContext:
        """With that variant of each workload, or its last."""
        chosen = [each[min(variant, len(each) - 1)] for each in self.variants.values()]
        try:
            return Forecast(self.cluster(chosen, at_max), lost)
        except MissingContext as too_many:
            return too_many

    def _given(self) -> Iterable[Workload]:
        scope = self._scopes[0]
        for manifest in scope.base.objects(WORKLOAD):
            for subject in Subject(manifest, scope).each_role():
                try:
                    yield _read(subject.pod)
                except ShapeError as error:
                    message = f"{manifest.kind} {manifest.name} in the context is unusable: {error}"
                    raise MissingContext(message) from None

    def _find(self, kind: str) -> list[Json]:
        found = {id(each): each for scope in self._scopes for each in scope.objects(kind)}
        ordered = sorted(found.values(), key=lambda each: (each.identity, repr(each.data)))
        objects = list({each.identity: each.data for each in ordered}.values())
        if kind != "ResourceClaim" or not objects:
            return objects
        from policyengine.model.scheduler.replaced_pods import lasting_claims

        return lasting_claims(objects, self._all)


def _read(pod: Pod) -> Workload:
    subject = pod.subject
    most = subject.roles[subject.role].most
    return Workload(subject.object, pod.created, subject.context, most)


def _workload(pod: Pod) -> Workload | ShapeError:
    try:
        return _read(pod)
    except ShapeError as error:
        return error


def applied(cluster: Peers, fleet: Fleet) -> Applied:
    """A directory that describes other nodes belongs to another cluster."""
    others = {pod.subject.scope.fleet for pod in cluster.pods} - {fleet}
    same = {fleet, *(each for each in others if each and each.position == fleet.position)}
    return Applied(fleet, [pod for pod in cluster.pods if pod.subject.scope.fleet in same])


class Scheduling:
    """What becomes of a workload's pods on the given nodes, in the commonest outcome."""

    wanted: Annotated[int, "How many pods it makes, not counting those that were exported too."]

    def __init__(self, pod: Pod, at_max: bool) -> None:
        fleet, cluster = pod.subject.fleet, pod.subject.cluster
        everything = cluster.derived(applied, fleet) if cluster.pods else None
        if everything is None or pod not in everything.workloads:
            everything = Applied(fleet, [pod])
        own = everything.workloads[pod]
        if isinstance(own, ShapeError):
            # The `apiserver` pack reports the field.
            raise MissingContext("a pod that the API server refuses is not scheduled")
        variants = everything.variants[own.key]
        self._variant = next(at for at, each in enumerate(variants) if each.data == own.data)
        if self._variant >= MOST_VARIANTS:
            raise MissingContext(
                f"a workload has more than {MOST_VARIANTS} variants",
                help="say under `clusters` which files are applied together",
            )
        forecast = everything.forecast(self._variant, at_max, 0)
        if isinstance(forecast, MissingContext):
            raise forecast.with_traceback(None)
        self._pod, self._forecast, self._workload = pod, forecast, variants[self._variant]
        self.subject = pod.subject
        if unknown := forecast.cluster.unknown.get(self._workload):
            raise unknown.with_traceback(None)
        self.wanted = forecast.cluster.wanted[self._workload]

    @fact
    def running(self) -> int:
        """How many get a node, and are not refused by its kubelet."""
        return self.wanted - self.pending - self.refused

    @fact
    def pending(self) -> int:
        """How many get no node, or lose theirs to preemption."""
        return self._on_all_nodes(self._forecast.pending(self._workload, self._forecast.shown))

    @fact
    def most_pending(self) -> int:
        """The same, in the worst of the orders of arrival that were tried."""
        return self._on_all_nodes(self._forecast.pending(self._workload, self._worst))

    @fact
    def must_wait(self) -> bool:
        """Whether it is proved that pods stay Pending, in any order and however ties fall."""
        proof = self._forecast.proof(self._workload) if self.pending else None
        # The larger variants of several workloads need not be applied together.
        return proof is not None and not (proof.reason and self._variant)

    @fact
    def why_pending(self) -> list[str]:
        """What keeps a pod off each node, and whether that depends on order, as sentences."""
        shown = self._forecast.shown
        replicas = Replicas(shown if self.pending else self._worst, self._workload)
        arrival = next((each for each in replicas.pods if each.outcome is PodOutcome.Pending), None)
        diagnosis = arrival and replicas.diagnosis(arrival)
        if not (arrival and diagnosis):
            return []
        lead = [diagnosis.why] if arrival.preempted_by or not diagnosis.details else []
        return [*lead, *diagnosis.details, self._forecast.certainty(self._workload)]

    @fact
    def more_nodes(self) -> str | None:
        """The nodes that all the cluster's Pending pods need, such as `2 nodes like gpu-1`."""
        found: MoreNodes | None = self.subject.cluster.derived(_more_nodes, self._forecast)
        if found is None or found.still_pending or self._workload.daemon:
            return None
        return listed(f"{plural(count, 'node')} like {name}" for name, count in found.added.items())

    @fact
    def takes_turns(self) -> bool:
        """Whether its pods finish, as a Job's do, so that those which wait get their turn."""
        return self._workload.finishes

    @fact
    def nodes(self) -> list[str]:
        """The node of each pod that runs. Where ties fall otherwise, so does this."""
        shown = self._forecast.shown
        own = (r for r in shown.cluster.pods_of(self._workload) if r in shown.node_of)
        return sorted(shown.fleet.nodes[shown.node_of[replica]].name for replica in own)

    @fact
    def refused(self) -> int:
        """How many the scheduler sends to a node whose kubelet refuses them."""
        return self._forecast.refused(self._workload, self._forecast.shown)

    @fact
    def refusal(self) -> Placement | None:
        """A pod that a kubelet refuses, in any of the orders of arrival that were tried."""
        if self._refused is None:
            return None
        decision, fleet = self._refused.placement, self._forecast.cluster.fleet
        assert decision is not None
        assert self._refused.node is not None
        at = fleet.position[self._refused.node]
        if self._forecast.shown.waiting and not self._workload.daemon:
            self._need_real_nodes(1 << at)
        pool = Pool(fleet, 1 << at, at)
        prediction = Prediction(decision.pod, pool, PodOutcome.Refused, decision.before, decision)
        return Placement(self._pod, Node(pool), prediction)

    @fact
    def neighbours(self) -> list[str]:
        """The workloads on the node of that `refusal`."""
        decision = self._refused and self._refused.placement
        pods = decision.before.admitted_pods if decision else ()
        return sorted({each.pod.name for each in pods})

    @fact
    def must_be_refused(self) -> bool:
        """Whether every kubelet that it could reach refuses it beside the DaemonSets alone."""
        return self._forecast.must_be_refused(self._workload)

    @fact
    def why_no_surge(self) -> list[str]:
        """Why no node takes the new pod that a rolling update has to start with; else empty."""
        forecast = self._forecast
        reasons = why_no_surge(forecast.shown, self._workload)
        others = (trial for trial in forecast.trials if trial is not forecast.shown)
        if not (reasons and all(why_no_surge(trial, self._workload) for trial in others)):
            return []
        self._on_all_nodes(1)
        return reasons

    def origin(self, field: str | None) -> Origin | None:
        spec = self.subject.object.get("spec")
        keys = (
            ("strategy", "updateStrategy", "replicas") if field == "why_no_surge" else ("replicas",)
        )
        key = next((key for key in keys if isinstance(spec, dict) and key in spec), None)
        return Origin(("spec", key), on_key=key != "replicas") if key else None

    @cached_property
    def _worst(self) -> Simulation:
        forecast = self._forecast
        return max(forecast.trials, key=lambda trial: forecast.pending(self._workload, trial))

    @cached_property
    def _refused(self) -> Arrival | None:
        forecast = self._forecast
        for trial in (forecast.shown, *forecast.trials):
            if forecast.refused(self._workload, trial):
                pods = Replicas(trial, self._workload).pods
                return next(each for each in pods if each.outcome is PodOutcome.Refused)
        return None

    def _on_all_nodes(self, pending: int) -> int:
        """Raises MissingContext if what was left out could give the pods a place."""
        cluster, workload = self._forecast.cluster, self._workload
        if not pending or workload.daemon or workload.running:
            return pending
        if cluster.node_autoscaler:
            raise would_add_nodes(self._forecast.shown)
        self._need_real_nodes(cluster.fleet.allowed(workload.info.constraints))
        if not cluster.settings.has_all("Pod") and (
            required(workload.info, anti=False) and not companions(workload.info, cluster.index)
        ):
            raise MissingContext(
                "a required pod affinity matches no pod that was given",
                help="give those workloads with --context, or use --complete-context",
            )
        return pending

    def _need_real_nodes(self, nodes: int) -> None:
        fleet = self._forecast.cluster.fleet
        if not complete_fleet(self.subject) and any(
            fleet.nodes[n].sample for n in positions(nodes)
        ):
            raise MissingContext(
                "the pods fill the described nodes, each of which may stand for a whole pool",
                help="give the cluster's Node objects with --nodes, or use --complete-context",
            )


def _more_nodes(_: Peers, forecast: Forecast) -> MoreNodes | None:
    return more_nodes(forecast.shown)


@needs(NODES, CLUSTER)
@reads(*KINDS)
@fact_of(Pod)
def scheduling(pod: Pod) -> Scheduling:
    """What becomes of its replicas among the cluster's other workloads, as `place` shows."""
    return Scheduling(pod, at_max=False)


@needs(NODES, CLUSTER)
@reads(*KINDS)
@fact_of(Pod)
def scheduling_at_max(pod: Pod) -> Scheduling:
    """The same, with every autoscaled workload at its most replicas."""
    return Scheduling(pod, at_max=True)
