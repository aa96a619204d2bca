"""What a workload refers to: its own labels, containers and volumes, and its classes."""

from __future__ import annotations

from typing import Annotated

from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Json, Path, dig
from policyengine.facts.apiserver.schema import is_validated
from policyengine.facts.origins import WrittenAt
from policyengine.facts.subject import Amounts, Container, Pod, Subject
from policyengine.language.declare import Schema, fact_of
from policyengine.model import selectors
from policyengine.model.apiserver import classes
from policyengine.model.pod import amounts_at

_PRIORITY_FIELDS = ("priorityClassName", "priority", "preemptionPolicy")


class Selection(WrittenAt):
    """How a controller's selector bears on its own template."""

    is_empty: Annotated[bool, "Whether it has no terms."]
    unmet: Annotated[dict[str, str], "The terms that the template's labels fail, by key."]

    def __init__(self, is_empty: bool, unmet: dict[str, str], path: Path) -> None:
        self.is_empty = is_empty
        self.unmet = unmet
        self._path = path


@fact_of(Pod)
def selection(pod: Pod) -> Selection | None:
    """Absent unless it has a controller, and that has a selector and a template."""
    template, labels = pod.model.path, pod.model.labels
    path = (*template[:-1], "selector")
    written = dig(pod.subject.object, path)
    if not (template and pod.model.spec):
        return None
    if pod.kind == "ReplicationController":
        written = {"matchLabels": written or labels}
    if not isinstance(written, dict):
        return None
    wanted, expressions = written.get("matchLabels") or {}, written.get("matchExpressions")
    # A null label is an empty one.
    unmet = {
        key: f"{key}: {value or ''}"
        for key, value in wanted.items()
        if key not in labels or (labels[key] or "") != (value or "")
    }
    if expressions:
        labels = {key: value or "" for key, value in labels.items()}
        for term in selectors.from_expressions(expressions):
            if not term.holds(labels):
                unmet[term.key] = f"{term.key} {term.operator} {', '.join(term.values)}".strip()
    return Selection(not (wanted or expressions), unmet, path)


@fact_of(Pod)
def namesakes(pod: Pod) -> list[Container]:
    """The containers that have the name of an earlier one."""
    first = {container.name: container for container in reversed(pod.all_containers)}
    return [each for each in pod.all_containers if each.name and first[each.name] is not each]


@fact_of(Pod)
def volume_names(pod: Pod) -> list[str]:
    """The names of its volumes, with those that a StatefulSet makes from claim templates."""
    claims = dig(pod.subject.object, ("spec", "volumeClaimTemplates")) or ()
    names = [dig(volume, ("name",)) for volume in pod.model.spec.get("volumes") or ()]
    names += [dig(claim, ("metadata", "name")) for claim in claims]
    return [name for name in names if isinstance(name, str)]


@fact_of(Subject)
def job_spec(subject: Subject) -> Annotated[Json, Schema("io.k8s.api.batch.v1.JobSpec")] | None:
    """A Job's `spec`, or that of a CronJob's Jobs."""
    if subject.kind not in ("Job", "CronJob") or not is_validated(subject) or not subject.template:
        return None
    spec = dig(subject.object, subject.template[:-1])
    return spec if isinstance(spec, dict) else None


class PriorityClaim:
    """What a pod says about its priority, and what its PriorityClass says."""

    spec: Annotated[Annotated[Json, Schema("io.k8s.api.core.v1.PodSpec")], "The pod's `spec`."]
    source: Annotated[str, "How a sentence refers to the class."]
    value: Annotated[int | None, "The class's priority; absent if there is no such class."]
    preemption_policy: Annotated[str | None, "The class's `preemptionPolicy`."]

    def __init__(self, spec: Json, found: classes.PriorityClass | None) -> None:
        self.spec = spec
        self.source = f"PriorityClass `{found.name}`" if found and found.name else "no class"
        self.value = found and found.value
        self.preemption_policy = found and found.preemption_policy


class RuntimeClass:
    """A RuntimeClass."""

    name: Annotated[str, "Its name."]
    overhead: Annotated[Amounts, "What it adds to each pod."]
    node_selector: Annotated[dict[str, str], "The node labels that it requires."]

    def __init__(self, found: classes.RuntimeClass) -> None:
        self.name = found.name
        self.overhead = found.overhead
        self.node_selector = found.node_selector


@fact_of(Subject)
def priority_claim(subject: Subject) -> PriorityClaim | None:
    """Absent unless this is a workload that says something about its priority."""
    if subject.template is None:
        return None
    pod = subject.pod.model
    if all(pod.spec.get(field) in (None, "") for field in _PRIORITY_FIELDS):
        return None
    found = classes.priority_class_of(pod, subject.context)
    if found is None:
        _require_complete(subject, "PriorityClass")
    return PriorityClaim(pod.spec, found)


@fact_of(Subject)
def built_in_priority(subject: Subject) -> int | None:
    """The value of the built-in PriorityClass that has this object's name, if one has."""
    found = classes.BUILT_IN.get(subject.manifest.name or "")
    return found and found.value


@fact_of(Pod)
def runtime_class(pod: Pod) -> RuntimeClass | None:
    """Its RuntimeClass. Absent if it names none, or one that a complete context lacks."""
    found = classes.runtime_class_of(pod.model, pod.subject.context)
    if found is None and pod.model.spec.get("runtimeClassName"):
        _require_complete(pod.subject, "RuntimeClass")
    return found and RuntimeClass(found)


class Overhead(WrittenAt):
    """A pod's `overhead` as written."""

    amounts: Annotated[Amounts, "By resource."]

    def __init__(self, amounts: Amounts, pod: Pod) -> None:
        self.amounts = amounts
        self._path = (*pod.model.path, "spec", "overhead")


@fact_of(Pod)
def written_overhead(pod: Pod) -> Overhead | None:
    """Its `overhead` as written, if it has one."""
    if pod.model.spec.get("overhead") is None:
        return None
    return Overhead(amounts_at(pod.model.spec, "overhead", (*pod.model.path, "spec")), pod)


def _require_complete(subject: Subject, kind: str) -> None:
    if not subject.context.settings.has_all(kind):
        help = "supply it with --context, or say with --complete-context that there is none"
        raise MissingContext(f"a workload's {kind} was not given", help=help)
