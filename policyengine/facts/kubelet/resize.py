"""The change from a running pod to the object being judged, as rules see it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from policyengine.base.errors import MissingContext, Problem
from policyengine.base.json_paths import dig, dotted
from policyengine.base.quantity import Quantity
from policyengine.facts.origins import WrittenAt
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Subject
from policyengine.language.declare import fact, fact_of
from policyengine.model.apiserver import resize as model
from policyengine.model.apiserver.resize import differences
from policyengine.model.fleet import Pool
from policyengine.model.node import Unknown
from policyengine.model.node_selection import constraints_of
from policyengine.model.pod import QoS
from policyengine.model.versions import RESIZE_WITHIN_ALLOCATABLE


class ResizeChange(WrittenAt):
    """A request or limit that differs, after defaulting."""

    container: Annotated[str, "The name of its container; empty for `spec.resources`."]
    resource: Annotated[str, "Such as `cpu`."]
    label: Annotated[str, "Such as `cpu request` or `memory limit`."]
    old: Annotated[Quantity | None, "What the pod runs with."]
    new: Annotated[Quantity | None, "What it is to have."]
    restarts: Annotated[bool, "Whether the container's `resizePolicy` restarts it for this."]
    tightens_memory: Annotated[bool, "Whether it adds or lowers a memory limit."]

    def __init__(self, change: model.Change) -> None:
        self._path = change.path
        self.container = change.container.name if change.container else ""
        self.resource = change.resource
        self.label = change.label
        self.old = change.old
        self.new = change.new
        self.restarts = change.restarts
        self.tightens_memory = change.tightens_memory


class ResizeRefusal(WrittenAt):
    """Something that keeps the API server from making a resize."""

    message: Annotated[str, "What it is."]
    advice: Annotated[str, "What to do about it."]

    def __init__(self, problem: Problem) -> None:
        self._path = problem.path
        self.message = problem.message
        self.advice = problem.help or "replace the pod instead"


class Resize:
    """The change from OLD to NEW in `policyengine resize`."""

    def __init__(self, old: Subject, new: Subject) -> None:
        self._old = old
        self._new = new
        self._pods = old.pod.model, new.pod.model

    @fact
    def changes(self) -> list[ResizeChange]:
        """The requests and limits that differ, and pod-level limits that restart a container."""
        found, new = model.changes(*self._pods), self._pods[1]
        # A container without a limit of its own runs under the pod's.
        inherited = [
            change._replace(container=each)
            for change in found
            if change.container is None and change.side == "limits"
            for each in new.all_containers
            if change.resource not in each.resources.limits
            and model.restarts_on(each, change.resource)
        ]
        return list(map(ResizeChange, found + inherited))

    @fact
    def refusals(self) -> list[ResizeRefusal]:
        """What the API server holds against the change. The `apiserver` pack judges NEW itself."""
        found = model.refusals(*self._pods, self._new.context.version) or self._other_changes()
        return list(map(ResizeRefusal, found))

    @fact
    def infeasible_on(self) -> list[str]:
        """Why each node that the pod may be on would never make the change. Needs nodes."""
        verdicts = ((pool.name, model.infeasible(*self._pods, pool.node)) for pool in self._pools)
        found = [f"{name}: {why}" for name, why in verdicts if why]
        if not found and self._new.pod.qos is QoS.Guaranteed:
            for pool in self._pools:
                pool.node.need(Unknown.kubelet)
        return found

    @fact
    def infeasible(self) -> bool:
        """Whether it is known that no node that the pod may be on would make the change."""
        try:
            return len(self.infeasible_on) == len(self._pools)
        except MissingContext:
            return False

    @fact
    def deferred(self) -> str | None:
        """Why it waits for room, by the Pods of OLD or the context that share its `nodeName`."""
        old, name = self._old, self._old.pod.spec.get("nodeName")
        if not name or old.scope.fleet is None:
            return None
        own = old.written.identity
        others = [
            each.pod.model
            for each in old.scope.derived(_pods_by_node).get(str(name), ())
            if each.written.identity != own
        ]
        reasons = [model.deferred(*self._pods, pool.node, others) for pool in self._pools]
        return reasons[0] if all(reasons) else None

    @fact
    def is_checked_on_admission(self) -> bool:
        """Whether the API server itself refuses it for passing the node's allocatable."""
        return self._new.context.version.has(RESIZE_WITHIN_ALLOCATABLE) and all(
            model.beyond_allocatable(*self._pods, pool.node) for pool in self._pools
        )

    @property
    def _pools(self) -> tuple[Pool, ...]:
        fleet = self._old.fleet
        wants = constraints_of(self._old.pod.model, self._old.kind == "DaemonSet")
        # An export names its node, while a profile is often named after the pool.
        if pools := fleet.eligible(wants) or fleet.eligible(wants._replace(node_name="")):
            return pools
        raise MissingContext("the pod can run on none of the nodes that were given")

    def _other_changes(self) -> Iterator[Problem]:
        old, new = self._old, self._new
        full, brief = (new, old) if new.exported else (old, new)
        defaulted = old.exported != new.exported
        for path in differences(full.pod.spec, brief.pod.spec, ("spec",), defaulted):
            message = f"`{dotted(path)}` changes too, and a resize carries only requests and limits"
            yield Problem((*new.pod.model.path, *path), message)


def _pods_by_node(scope: Scope) -> dict[str, list[Subject]]:
    found: dict[str, list[Subject]] = {}
    for manifest in scope.objects("Pod"):
        subject = Subject(manifest, scope, as_written=True)
        if subject.roles and dig(manifest.data, ("status", "phase")) not in ("Succeeded", "Failed"):
            found.setdefault(str(dig(manifest.data, ("spec", "nodeName"))), []).append(subject)
    return found


@fact_of(Subject)
def resize(subject: Subject) -> Resize | None:
    """The change from the running pod. Only `policyengine resize` has one."""
    return None


def resized(old: Subject, new: Subject) -> Subject:
    """`new`, with the change from `old` as its `resize`."""
    vars(new)["resize"] = Resize(old, new)
    return new
