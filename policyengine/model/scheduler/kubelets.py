"""The kubelets behind the scheduler. One is simulated only where it could refuse a pod."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from policyengine.base.errors import MissingContext, NotEvaluated
from policyengine.model.fleet import Fleet
from policyengine.model.kubelet.refusal import Cause, Refused
from policyengine.model.node import Node, Unknown
from policyengine.model.node_fit import PodRequests
from policyengine.model.node_selection import EVERY_TAINT, Constraints
from policyengine.model.scheduler.pod_info import PodInfo, Replica
from policyengine.model.topology.admission import Host, Placement, admit, could_be_aligned


class Certain(NamedTuple):
    """An admission with nothing to align. What the pod gets is worked out only if it is shown."""

    fleet: Fleet
    node: int
    host: Host | None
    """None if no pod there has had anything to align."""

    def placement(self, replica: Replica) -> Placement:
        return admit(self.host or _empty(self.fleet, self.node), replica.info.pod, replica.name)


Decision = Placement | NotEvaluated | Certain


class AlignmentUnknown(MissingContext):
    """The pod fits, and nothing describes the node's topology."""


class State(NamedTuple):
    host: Host
    seen: int
    """How many of the node's pods it has been told of."""
    doubt: NotEvaluated | None = None
    """Why an earlier pod was not evaluated, which leaves unknown what is free."""


def has_topology(node: Node) -> bool:
    return node.unknown.isdisjoint((Unknown.numa, Unknown.kubelet))


class Kubelets:
    """`pods` holds those on each node, in order of arrival. `running` were there from the start."""

    def __init__(
        self, fleet: Fleet, pods: Mapping[int, list[Replica]], running: set[PodInfo]
    ) -> None:
        self._fleet = fleet
        self._pods = pods
        self._running = running
        self.states: dict[int, State] = {}
        self._unaligned: dict[tuple[PodInfo, int], NotEvaluated | None] = {}
        self._refusals: dict[tuple[PodInfo, int], Placement] = {}

    def host(self, node: int) -> Host:
        return self._state(node).host

    def decide(self, replica: Replica, node: int) -> Decision:
        """On a pod that the scheduler has found room for. If it is admitted, add it to `pods`."""
        info, fleet = replica.info, self._fleet
        key = info, fleet.types[node]
        if key not in self._unaligned:
            if could_be_aligned(info.pod) and has_topology(fleet.nodes[node]):
                return self.admit(replica, node)
            self._unaligned[key] = self._doubt(replica, node)
        state = self.states.get(node)
        return self._unaligned[key] or Certain(fleet, node, state.host if state else None)

    def admit(self, replica: Replica, node: int, selected: bool = True) -> Placement | NotEvaluated:
        """Unless `selected`, no scheduler has checked its selectors and tolerations."""
        state = self._state(node)
        known = self._refusals.get((replica.info, node))
        if known and known.before is state.host:
            return known
        barred = None if selected else self._barred(replica, node)
        self.states[node], decision = _step(state, replica, barred)
        if isinstance(decision, Placement) and not decision.admitted:
            self._refusals[replica.info, node] = decision
        return decision

    def refresh(self, node: int) -> None:
        """After a pod has left. Those that stay are admitted afresh, so their CPUs may move."""
        if self.states.pop(node, None):
            self._state(node)

    def _doubt(self, replica: Replica, node: int) -> NotEvaluated | None:
        """For a pod, or a node, with nothing to align. It is the same on all nodes of a type."""
        info, described = replica.info, self._fleet.nodes[node]
        plain = not (described.numa_nodes or could_be_aligned(info.pod))
        if plain and all(map(described.states, info.requests)):
            return None
        _, decision = _step(State(_empty(self._fleet, node), 0), replica)
        return decision if isinstance(decision, NotEvaluated) else None

    def _state(self, node: int) -> State:
        state = self.states.get(node) or State(_empty(self._fleet, node), 0)
        counted = any(numa.in_use for numa in self._fleet.nodes[node].numa_nodes)
        for replica in self._pods.get(node, [])[state.seen :]:
            if counted and replica.info in self._running:
                state = state._replace(seen=state.seen + 1)
                continue
            if self._fleet.nodes[node].requested and replica.info in self._running:
                state = _already_counted(state, replica)
                continue
            after, _ = _step(state, replica)
            state = after if after.seen > state.seen else _counted(state, replica, state.doubt)
        self.states[node] = state
        return state

    def _barred(self, replica: Replica, node: int) -> Refused | None:
        wants, name = replica.info.constraints, self._fleet.nodes[node].name
        here = Constraints(name, tolerations=EVERY_TAINT)
        checks = {
            "NodeAffinity": here._replace(selector=wants.selector, affinity=wants.affinity),
            "NodeName": here._replace(node_name=str(replica.info.pod.spec.get("nodeName") or "")),
            "TaintToleration": here._replace(tolerations=wants.tolerations),
        }
        for reason, check in checks.items():
            for allowed, message in self._fleet.filters(check):
                if not allowed >> node & 1:
                    return Refused(Cause.not_selected, reason, f"{name}: {message}")
        return None


def _empty(fleet: Fleet, node: int) -> Host:
    hosts, shape = fleet.derived(_hosts), fleet.shapes[node]
    if shape not in hosts:
        hosts[shape] = Host.of(fleet.nodes[node])
    return hosts[shape]


def _hosts(_: Fleet) -> dict[int, Host]:
    return {}


def _step(
    state: State, replica: Replica, barred: Refused | None = None
) -> tuple[State, Placement | NotEvaluated]:
    host, pod = state.host, replica.info.pod
    try:
        if state.doubt and could_be_aligned(pod):
            raise state.doubt.with_traceback(None)
        placement = admit(host, pod, replica.name)
    except NotEvaluated as unknown:
        requests = PodRequests.of(pod)
        unfit = host.totals.refusal(requests) if isinstance(unknown, MissingContext) else None
        if not (unfit or barred):
            doubt = _named(unknown.with_traceback(None), host.machine.node, requests)
            return _counted(state, replica, doubt), doubt
        placement = Placement(pod, host, host, [], (), unfit or barred, host)
    if barred and placement.admitted:
        placement = placement._replace(after=host, refusal=barred, during=host)
    return State(placement.after, state.seen + placement.admitted, state.doubt), placement


def _counted(state: State, replica: Replica, doubt: NotEvaluated | None) -> State:
    """The pod is there, whatever it was given."""
    totals = state.host.totals.plus(PodRequests.of(replica.info.pod))
    return State(state.host._replace(totals=totals), state.seen + 1, doubt)


def _already_counted(state: State, replica: Replica) -> State:
    """The node's totals include the pod, but nothing says which CPUs and devices it holds."""
    totals = state.host.totals
    uncounted = state.host._replace(totals=totals._replace(used={}))
    after, _ = _step(state._replace(host=uncounted), replica)
    return State(after.host._replace(totals=totals), state.seen + 1, after.doubt)


def _named(unknown: NotEvaluated, node: Node, requests: PodRequests) -> NotEvaluated:
    if has_topology(node) or not isinstance(unknown, MissingContext):
        return unknown
    try:
        node.need_amounts(requests.requests)
    except MissingContext as unstated:
        return unstated.with_traceback(None)
    return AlignmentUnknown(unknown.message)
