"""Whether a StartupCPUBoost, or a VPA with a `startupBoost`, reaches any pod."""

from __future__ import annotations

from typing import Annotated

from policyengine.facts.origins import Origin
from policyengine.facts.related.neighbours import workloads_in
from policyengine.facts.related.selection import MissedPod, missed_pods
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Subject
from policyengine.language.declare import fact, fact_of, reads
from policyengine.model.startup.operators import Operator, read_operator
from policyengine.model.workloads import WORKLOAD


class IdleBoost:
    """A well-formed boost object that reaches no pod of its scope."""

    aim: Annotated[str, "How a sentence refers to what it is aimed at."]

    def __init__(self, subject: Subject, operator: Operator) -> None:
        self._subject = subject
        self._path = ("spec", "targetRef") if operator.target else ("selector",)
        self.aim = "{} `{}`".format(*operator.target) if operator.target else "its selector"

    @reads(WORKLOAD)
    @fact
    def missed(self) -> list[MissedPod]:
        """The pods that its selector misses by a misspelling."""
        data = self._subject.object
        like_a_budget = self._subject.with_data(data | {"spec": {"selector": data.get("selector")}})
        return [each for each in missed_pods(like_a_budget) if each.misspelt]

    def origin(self, field: str | None) -> Origin:
        return Origin(self._path, on_key=True)


def _namespaces(scope: Scope) -> set[str]:
    return {each.namespace or scope.context.settings.namespace for each in scope.objects(WORKLOAD)}


@reads(WORKLOAD)
@fact_of(Subject)
def idle_boost(subject: Subject) -> IdleBoost | None:
    """This object, if it asks for a boost and is aimed at no workload of its scope."""
    operator, scope = read_operator(subject.object), subject.scope
    if operator is None or operator.flaw:
        return None
    # One that names no namespace is taken to apply in all.
    own = subject.manifest.namespace
    for namespace in [own] if own else scope.derived(_namespaces):
        near = workloads_in(scope, namespace)
        if operator.target is None:
            is_reached = bool(near.selected(operator.selector or ()))
        else:
            kind, name = operator.target
            is_reached = any(each.subject.kind == kind for each in near.named(name))
        if is_reached:
            return None
    return IdleBoost(subject, operator)
