"""Finds the boost objects that apply to a pod."""

from typing import TYPE_CHECKING, NamedTuple

from policyengine.base.json_paths import Json, ShapeError, dig
from policyengine.model.apiserver import limit_ranges
from policyengine.model.context import Context
from policyengine.model.pod import Pod
from policyengine.model.qos import qos_class
from policyengine.model.selectors import Selector, selects

if TYPE_CHECKING:
    from policyengine.model.startup.boost import Plan
    from policyengine.model.startup.startup_cpu_boost import StartupCPUBoost
    from policyengine.model.startup.vpa import VerticalPodAutoscaler

KINDS = ("StartupCPUBoost", "VerticalPodAutoscaler")


class Operator:
    """A StartupCPUBoost, or a VerticalPodAutoscaler with a `startupBoost`."""

    mechanism: "StartupCPUBoost | VerticalPodAutoscaler | None" = None
    """None if it is malformed: the cluster refuses it, so it boosts nothing."""
    flaw: ShapeError | None = None
    selector: Selector | None = None
    target: tuple[str, str] | None = None

    def __init__(self, kind: str, name: str) -> None:
        self.kind = kind
        self.name = name

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class _Index(NamedTuple):
    selecting: list[Operator]
    by_target: dict[tuple[str, str], list[Operator]]


def read_operator(data: Json) -> Operator | None:
    """None if the object asks for no boost."""
    if data.get("kind") not in KINDS:
        return None
    from policyengine.model.startup.startup_cpu_boost import StartupCPUBoost
    from policyengine.model.startup.vpa import VerticalPodAutoscaler

    name = str(dig(data, ("metadata", "name")) or "")
    operator = Operator(data["kind"], name)
    try:
        if operator.kind == "StartupCPUBoost":
            operator.selector = StartupCPUBoost.selector_of(data)
            operator.mechanism = StartupCPUBoost(data, str(operator))
        elif VerticalPodAutoscaler.boosts(data):
            kind, target = (str(dig(data, ("spec", "targetRef", key))) for key in ("kind", "name"))
            operator.target = kind, target
            operator.mechanism = VerticalPodAutoscaler(data, str(operator))
        else:
            return None
    except ShapeError as flaw:
        operator.flaw = flaw
    return operator


def operators_of(pod: Pod, workload: Json, context: Context) -> list[Operator]:
    """The boost objects that select or target the pod, even malformed ones, by kind and name."""
    selecting, by_target = context.derived(_index, pod.namespace)
    if not (selecting or by_target):
        return []
    # A Pod that exists has been through the webhooks: its values are boosted, or reverted.
    if not pod.path and dig(workload, ("metadata", "uid")):
        return []
    found = [o for o in selecting if o.selector is None or selects(o.selector, pod.labels)]
    return found + by_target.get((str(workload.get("kind")), pod.name), [])


def operator_plan(pod: Pod, operators: list[Operator], context: Context) -> "Plan | None":
    """The plan of the first operator that is well formed. Which one a cluster picks is unknown."""
    sound = [(operator, operator.mechanism) for operator in operators if operator.mechanism]
    if not sound:
        return None
    plan = sound[0][1].plan(pod, context.settings)
    others = (f"{other}, which is aimed at it too, leaves it alone" for other, _ in sound[1:])
    return plan._replace(assumptions=(*plan.assumptions, *others))


def boosted_pod(pod: Pod, workload: Json, context: Context) -> Pod:
    """The pod as it is created, which is what quota, the scheduler and admission see.

    It is `pod` itself unless an operator boosts it. `resize.on.starting` changes nothing here.
    """
    operators = operators_of(pod, workload, context)
    plan = operator_plan(pod, operators, context) if operators else None
    return pod if plan is None else as_created(pod, plan, context)


def as_created(pod: Pod, plan: "Plan", context: Context) -> Pod:
    boosted = plan.starting(pod)
    if boosted is not pod:
        # Defaults are applied again after a webhook, so a LimitRange replaces a removed limit.
        limit_ranges.apply_defaults(boosted, context)
        boosted.qos = qos_class(boosted)
    return boosted


def _index(context: Context, namespace: str | None) -> _Index:
    index = _Index([], {})
    for kind in KINDS:
        operators = list(filter(None, map(read_operator, context.objects(kind, namespace))))
        # Of namesakes, as in variants of a file, a malformed one never replaces a sound one.
        sound = {operator.name for operator in operators if operator.mechanism}
        for operator in sorted(
            (o for o in operators if o.mechanism or o.name not in sound), key=str
        ):
            if operator.target is None:
                index.selecting.append(operator)
            else:
                index.by_target.setdefault(operator.target, []).append(operator)
    return index
