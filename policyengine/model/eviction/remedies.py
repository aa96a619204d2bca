"""The smallest changes of request or priority that put a pod behind another in the ranking."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

from policyengine.base.english import listed
from policyengine.base.json_paths import Json, Path
from policyengine.base.quantity import ZERO, Quantity
from policyengine.model import versions
from policyengine.model.adjustments import Pair, adjusted, limit_range_objection, pair_of
from policyengine.model.apiserver import resize
from policyengine.model.apiserver.classes import PriorityClass, read_priority_class
from policyengine.model.apiserver.quotas import charge, quotas_of
from policyengine.model.context import Context
from policyengine.model.eviction.pod import ranked_request
from policyengine.model.eviction.ranking import RankRange
from policyengine.model.eviction.signals import Signal
from policyengine.model.eviction.usage import UNBOUNDED, most
from policyengine.model.node import Node
from policyengine.model.pod import Pod

_STEP = 2**20
_HIGHEST_PRIORITY = 1_000_000_000
"""That a PriorityClass other than the built-in ones may have."""


class Remedy(NamedTuple):
    """A change with which the kubelet's order was run, and had the pod go after its rival."""

    change: str
    edits: list[tuple[Path, Any]]
    """The fields of the workload to set."""
    pod: Pod
    """With the change made."""
    priority_class: Json | None
    """One that must be created first."""
    not_in_place: str | None
    """Why a running pod cannot be given it."""
    restarts: bool


class Contest(NamedTuple):
    """A pod that must go after a rival, which is the last to go of all that it must outlast."""

    pod: Pod
    peak: int | None
    """The most that it was measured to use."""
    rival: Pod
    rival_range: RankRange
    signal: Signal
    context: Context
    nodes: Sequence[Node]
    """Those that it may be running on, as far as they are known."""
    rank: Callable[[Pod], RankRange]
    """Runs the kubelet's order on a changed pod."""

    def is_won_by(self, pod: Pod) -> bool:
        return self.rival_range.must_precede(self.rank(pod))


def remedies(contest: Contest) -> list[Remedy]:
    """By its request alone and by its priority alone; or, if neither is enough, by both."""
    pod = contest.pod
    if contest.rival_range.exempt or contest.is_won_by(pod):
        return []
    priorities = list(_priorities(contest))
    by_priority = next((each for each in priorities if contest.is_won_by(each[0])), None)
    found = [_remedy(contest, raised) for raised in [_least_request(contest, pod)] if raised]
    if by_priority:
        found.append(_remedy(contest, *by_priority))
    for promoted, name, new_class in () if found else priorities:
        if raised := _least_request(contest, promoted):
            return [_remedy(contest, raised, name, new_class)]
    return found


def _priorities(contest: Contest) -> Iterator[tuple[Pod, str, Json | None]]:
    """The pod in the classes that could do: those that exist, lowest first, and then a new one."""
    pod, theirs = contest.pod, contest.rival.priority or 0
    classes = sorted(map(read_priority_class, contest.context.objects("PriorityClass")))
    equal = [each for each in classes if each.value == theirs]
    above = [each for each in classes if theirs < each.value <= _HIGHEST_PRIORITY]
    new = PriorityClass(theirs + 1, f"above-{theirs}".replace("--", "-minus-"), "Never")
    for each in [*equal[:1], *(above[:1] or [new])]:
        if (pod.priority or 0) < each.value <= _HIGHEST_PRIORITY:
            promoted = copy(pod)
            promoted.priority = each.value
            yield promoted, each.name, _manifest(each) if each is new else None


def _manifest(new: PriorityClass) -> Json:
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": new.name},
        "value": new.value,
        "preemptionPolicy": new.preemption_policy,
    }


def _fits_quotas(pod: Pod, resource: str, context: Context) -> bool:
    """With all its replicas, in a namespace that is otherwise empty."""
    return all(
        charge(pod, key) * Quantity.of(pod.replicas) <= quota.hard[key]
        for quota in quotas_of(pod, context)
        for key in (resource, f"requests.{resource}")
        if key in quota.hard
    )


def _least_request(contest: Contest, pod: Pod) -> Pod | None:
    """Tries the request that puts its excess just below the rival's, and then its peak use."""
    signal, context = contest.signal, contest.context
    peak = most(pod, signal) if contest.peak is None else contest.peak
    if not signal.in_bytes or peak == UNBOUNDED:
        return None
    present = ranked_request(pod, signal.resource, context.version).value
    for request in sorted({peak - contest.rival_range.latest.use.excess + 1, peak}):
        raised = _requesting(pod, signal.resource, request, context) if request > present else None
        if (
            raised is not None
            and contest.is_won_by(raised)
            and limit_range_objection(raised, context) is None
            and _fits_quotas(raised, signal.resource, context)
        ):
            return raised
    return None


def _requesting(pod: Pod, resource: str, total: int, context: Context) -> Pod | None:
    """The pod with a ranked request of `total` or just over. None if its limits leave no room."""
    holders: dict[str | None, Pair] = {}
    sums_sidecars = context.version.has(versions.EVICTION_SUMS_SIDECARS)
    if pod.resources is not None and pod.uses_pod_resources and sums_sidecars:
        if resource not in resize.RESIZABLE:
            return None
        holders[None] = pair_of(pod.resources, resource)
        fixed = ZERO
    else:
        running = pod.containers + [
            c for c in pod.init_containers if c.is_sidecar and sums_sidecars
        ]
        holders |= {c.name: pair_of(c.resources, resource) for c in running if c.path is not None}
        injected = (c.resources.requests.get(resource, ZERO) for c in running if c.path is None)
        fixed = sum(injected, ZERO)
    held = sum((request or ZERO for request, _ in holders.values()), fixed)
    lacking = total - held.value - pod.overhead.get(resource, ZERO).value
    wanted: dict[str | None, Pair] = {}
    # The largest container is likeliest to be the one that uses it.
    for name, (request, limit) in sorted(holders.items(), key=lambda each: -(each[1][0] or ZERO)):
        old = (request or ZERO).value
        new = Quantity.of(-(-(old + lacking) // _STEP) * _STEP, "binary")
        new = new if limit is None else min(new, limit)
        if lacking > 0 and new.value > old:
            wanted[name] = new, limit
            lacking -= new.value - old
    return adjusted(pod, resource, wanted) if wanted and lacking <= 0 else None


def _remedy(
    contest: Contest, new: Pod, class_name: str | None = None, new_class: Json | None = None
) -> Remedy:
    old, changes = contest.pod, resize.changes(contest.pod, new)
    phrases = [f"raise {each} from {each.old or 0} to {each.new}" for each in changes]
    edits: list[tuple[Path, Any]] = [(each.path, str(each.new)) for each in changes]
    if class_name is not None:
        which = "a new PriorityClass" if new_class else "PriorityClass"
        phrases.append(f"give it {which} `{class_name}`, of value {new.priority}")
        edits.append(((*old.path, "spec", "priorityClassName"), class_name))
        if "priority" in old.spec:
            edits.append(((*old.path, "spec", "priority"), new.priority))
    refusals = (each.message for each in resize.refusals(old, new, contest.context.version))
    infeasible = (resize.infeasible(old, new, node) for node in contest.nodes)
    obstacle = next(refusals, None) or next(filter(None, infeasible), None)
    return Remedy(
        listed(phrases, most=None),
        edits,
        new,
        new_class,
        "a running pod's priority cannot change" if class_name else obstacle,
        any(each.restarts for each in changes),
    )


def how_it_is_made(remedy: Remedy) -> str:
    if remedy.not_in_place:
        return f"this takes new pods, as {remedy.not_in_place}"
    return f"this can be made in place{', with a container restart' if remedy.restarts else ''}"
