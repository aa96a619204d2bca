"""The pods that a Service or a PodDisruptionBudget selects, or just fails to."""

from __future__ import annotations

from typing import Annotated

from policyengine.base.json_paths import Json, Path, dig, items_at
from policyengine.facts.origins import WrittenAt
from policyengine.facts.related.neighbours import pods_of, texts, workloads_near, written_at
from policyengine.facts.subject import Pod, Subject
from policyengine.language.declare import fact_of, reads
from policyengine.model import selectors
from policyengine.model.workloads import WORKLOAD

# Controllers add these to the labels of the template.
_GENERATED = (
    "pod-template-hash",
    "rollouts-pod-template-hash",
    "controller-revision-hash",
    "pod-template-generation",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "job-name",
    "controller-uid",
    "batch.kubernetes.io/",
)


def selector_of(kind: str, data: Json) -> selectors.Selector | None:
    """None if it selects no pod."""
    written = dig(data, ("spec", "selector"))
    if not isinstance(written, dict):
        return None
    if kind == "Service":
        external = dig(data, ("spec", "type")) == "ExternalName"
        return None if external else selectors.from_labels(texts(written)) or None
    expressions = items_at(written, "matchExpressions")
    for term in expressions:
        values = term.get("values") or []
        if not isinstance(values, list) or any(
            type(v) is not str for v in (term.get("key"), *values)
        ):
            return None
    wanted = texts(written.get("matchLabels"))
    return selectors.from_labels(wanted) + selectors.from_expressions(expressions)


@reads(WORKLOAD)
@fact_of(Subject)
def selected_pods(subject: Subject) -> list[Pod]:
    """The pods of its scope that the `spec.selector` of this Service, or the like, matches."""
    selector = selector_of(subject.kind, subject.object)
    return [] if selector is None else pods_of(subject, workloads_near(subject).selected(selector))


@fact_of(Pod)
def described(pod: Pod) -> str:
    """How a finding on another object refers to it, such as "Deployment `web` (web.yaml:4)"."""
    return f"{pod.kind} `{pod.name}`{written_at(pod.subject.written)}"


class MissedPod(WrittenAt):
    """A pod whose labels meet all but one of a selector's."""

    pod: Annotated[Pod, "The pod."]
    key: Annotated[str, "The key of the selector's label that it lacks."]
    wanted: Annotated[str, "That label, like `app: web`."]
    instead: Annotated[str | None, "The pod's label of that key, or of a key spelt much like it."]
    misspelt: Annotated[bool, "Whether the two differ only by a slip of the hand."]
    on_workload: Annotated[bool, "Whether the workload's own `metadata` has the wanted label."]

    def __init__(self, pod: Pod, key: str, value: str, has: str, misspelt: bool, at: Path) -> None:
        self.pod = pod
        self.key = key
        self.wanted = f"{key}: {value}"
        self.instead = f"{has}: {pod.labels[has]}" if has in pod.labels else None
        self.misspelt = misspelt
        self.on_workload = dig(pod.subject.object, ("metadata", "labels", key)) == value
        self._path = (*at, key)


@reads(WORKLOAD)
@fact_of(Subject)
def missed_pods(subject: Subject) -> list[MissedPod]:
    """The pods that its selector misses by a misspelling, or that have this object's name."""
    selector = selector_of(subject.kind, subject.object) or ()
    path: Path = ("spec", "selector") + (() if subject.kind == "Service" else ("matchLabels",))
    wanted, near = texts(dig(subject.object, path)), workloads_near(subject)
    if any(key.startswith(_GENERATED) for key in wanted):
        return []
    missed = []
    namesakes = near.named(subject.manifest.name or "")
    for key, value in wanted.items():
        rest = tuple(term for term in selector if term.key != key)
        candidates = [
            (each, other, True)
            for other, its_value in near.labels_like(key, value)
            for each in near.selected(rest + selectors.from_labels({other: its_value}))
        ]
        candidates += [(w, key, False) for w in namesakes if selectors.selects(rest, w.labels)]
        missed += [
            MissedPod(each.pod, key, value, has, misspelt, path)
            for each, has, misspelt in candidates
            if each.labels.get(key) != value and each.pod
        ]
    return missed
