"""A pod's CPU through start, readiness and restarts, and how much its replicas need to start."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from policyengine.base.json_paths import Json, Path, dig
from policyengine.base.quantity import ZERO, Quantity
from policyengine.model import versions
from policyengine.model.apiserver import resize
from policyengine.model.context import Context
from policyengine.model.kubelet import cgroups, pinning
from policyengine.model.node import Kubelet, Node, Unknown
from policyengine.model.pod import Container, Pod, QoS
from policyengine.model.startup.annotation import KEY, switch
from policyengine.model.startup.annotation_boost import annotation_plan
from policyengine.model.startup.boost import Cpu, End, Plan
from policyengine.model.startup.operators import Operator, as_created, operator_plan
from policyengine.model.workloads import replicas


class Event(StrEnum):
    start = "start"
    ready = "ready"
    boost_ended = "boost-ended"
    container_killed = "container-killed"
    pod_recreated = "pod-recreated"


_PHASE_AFTER = {
    Event.start: "starting",
    Event.ready: "ready",
    Event.boost_ended: "settled",
    Event.container_killed: "restarting",
    Event.pod_recreated: "recreated",
}


class State(NamedTuple):
    ready: bool = False
    """The annotation's boost applies whenever this is false."""
    raised: bool = False
    """The pod's spec still holds what an operator wrote into it."""

    def after(self, event: Event, end: End | None) -> State:
        """`end` is when an operator takes its boost back, or None if it never does."""
        match event:
            case Event.start | Event.pod_recreated:
                return State(ready=False, raised=end is not End.before_start)
            case Event.ready:
                return State(ready=True, raised=self.raised and end is not End.ready)
            case Event.boost_ended:
                return self._replace(raised=self.raised and end is None)
            case Event.container_killed:
                return self._replace(ready=False)


class Allowance(NamedTuple):
    """One container's CPU during one phase."""

    request: Quantity | None
    limit: Quantity | None
    quota: int
    """As the runtime is told: 0 is unset, and -1 is switched off."""
    boosted: bool


class Phase(NamedTuple):
    name: str
    event: Event
    containers: dict[str, Allowance]


class Timeline:
    """The CPU of one pod over time, on one kind of node or on an unknown one."""

    def __init__(
        self, pod: Pod, operators: list[Operator], context: Context, node: Node | None = None
    ) -> None:
        self.pod = pod
        self._node = node
        self._version = node.version if node else context.version
        self._switch = switch(context.settings, node)
        self._operators = operators
        gate = versions.IN_PLACE_RESIZE
        self._gate_off = None
        if not self._version.has(gate):
            self._gate_off = f"the {gate.gate} gate is off (Kubernetes {self._version})"
        self.annotation = self._annotation_on(pod)
        self.operator = operator_plan(pod, operators, context)
        if self.operator and self._gate_off:
            self.operator = self.operator.cancelled(self._gate_off)
        self._created = as_created(pod, self.operator, context) if self.operator else pod
        self._steady = self.operator.steady(pod) if self.operator else pod
        self._is_raised = bool(self.operator and any(b.starting for b in self.operator.boosts))

    @property
    def plans(self) -> list[Plan]:
        return [plan for plan in (self.annotation, self.operator) if plan]

    @property
    def stuck(self) -> str | None:
        """Why an operator's boost is never taken back."""
        if not self._is_raised:
            return None
        if refused := resize.refusals(self._created, self._steady, self._version):
            return refused[0].message
        return self._node and resize.infeasible(self._created, self._steady, self._node)

    @property
    def assumptions(self) -> list[str]:
        found = []
        gate = versions.IN_PLACE_RESIZE
        if self.plans and gate.gate not in self._version.gates:
            state = "off" if self._gate_off else "on"
            found.append(f"the {gate.gate} gate is {state}, as by default in {self._version}")
        if self.annotation and self._switch is None:
            found.append(f"the kubelet has {KEY} switched on (only openFuyao's can)")
        known = self._node is not None and Unknown.kubelet not in self._node.unknown
        if self._is_raised and self.pod.qos is QoS.Guaranteed and not known:
            found.append("the kubelet's CPU policy is not static, so the boost can be taken back")
        return found + list(self.operator.assumptions if self.operator else ())

    @property
    def missed(self) -> dict[str, str]:
        """By container, why it gets no boost at start-up. Boosted containers are left out."""
        default = "nothing names it" if self.plans else "nothing asks for one"
        for operator in self._operators:
            if operator.flaw and not self.operator:
                default = f"{operator} is malformed: {operator.flaw}"
        reasons = dict.fromkeys((each.name for each in self.pod.running_containers), default)
        verdicts = [(plan, boost) for plan in self.plans for boost in plan.boosts]
        reasons |= {b.container: b.useless for _, b in verdicts if b.useless}
        for plan, boost in verdicts:
            if boost.useless:
                continue
            if plan.end is End.before_start and not self.stuck:
                reasons[boost.container] = f"it ends before the start, when {plan.until}"
            else:
                reasons.pop(boost.container, None)
        return reasons

    def phases(self) -> list[Phase]:
        """The phases of a start, a container crash and a new pod, each until its boost is over."""
        settle = [Event.ready]
        if self._is_raised and self.operator and self.operator.end is End.later:
            settle.append(Event.boost_ended)
        restarts = self.pod.spec.get("restartPolicy") != "Never"
        crash = [Event.container_killed, Event.ready] if restarts else []
        return list(self.run([Event.start, *settle, *crash, Event.pod_recreated, *settle]))

    def run(self, events: Iterable[Event]) -> Iterator[Phase]:
        state = State()
        end = self.operator.end if self.operator and not self.stuck else None
        for event in events:
            state = state.after(event, end)
            yield Phase(_PHASE_AFTER[event], event, self._allowances(state))

    def _annotation_on(self, pod: Pod) -> Plan | None:
        off = f"the kubelet does not honour {KEY}" if self._switch is False else self._gate_off
        return annotation_plan(pod, off)

    def _allowances(self, state: State) -> dict[str, Allowance]:
        pod = self._created if state.raised else self._steady
        if not state.ready and (plan := self._annotation_on(pod)):
            pod = plan.starting(pod)
        pairs = zip(pod.running_containers, self._steady.running_containers, strict=True)
        return {
            container.name: Allowance(
                Cpu.of(container).request,
                cgroups.effective_limit(pod, container, "cpu") or None,
                self._quota(pod, container),
                Cpu.of(container) != Cpu.of(steady),
            )
            for container, steady in pairs
        }

    def _quota(self, pod: Pod, container: Container) -> int:
        kubelet = self._node.kubelet if self._node else Kubelet()
        exclusive = (
            kubelet.cpu_policy == "static"
            and pinning.is_managed(pod, self._version)
            and pinning.exclusive_cpus(container) > 0
        )
        quota = cgroups.cpu_quota(pod, container, exclusive, self._version, kubelet.cpu_cfs_period)
        return quota if kubelet.cpu_cfs_quota else 0


def starting_together(workload: Json, template: Path) -> int:
    """How many pods the controller creates at once. For a DaemonSet, on each node."""
    count = replicas(workload, template)
    parallel = dig(workload, ("spec", "podManagementPolicy")) == "Parallel"
    return min(1, count) if workload.get("kind") == "StatefulSet" and not parallel else count


def wanted_cpu(timeline: Timeline) -> Quantity:
    """The boosts of one replica, and the requests of its other containers. Zero if no boost."""
    containers = next(timeline.run([Event.start])).containers.values()
    if not any(container.boosted for container in containers):
        return ZERO
    return sum(((c.limit if c.boosted else None) or c.request or ZERO for c in containers), ZERO)
