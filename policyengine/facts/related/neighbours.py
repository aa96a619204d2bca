"""Finds a subject's neighbours by name and by label, at a cost that does not grow with the scope.

A neighbour may be malformed. That is reported on the neighbour, so here it goes unmatched, or
what depends on it is not evaluated.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, compress
from typing import Any

from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Json, Path, ShapeError, dig
from policyengine.base.misspellings import Misspellings
from policyengine.facts.apiserver.schema import faults
from policyengine.facts.scope import Scope
from policyengine.facts.subject import Pod, Subject
from policyengine.manifests.manifest import Manifest
from policyengine.manifests.outlines import Outline
from policyengine.model import selectors, workloads

_GROUPS = {
    "HorizontalPodAutoscaler": ("autoscaling",),
    "PodDisruptionBudget": ("policy",),
    "ScaledObject": ("keda.sh",),
}


def texts(mapping: Any) -> dict[str, str]:
    """Labels or annotations, in which a null is empty."""
    entries = mapping.items() if isinstance(mapping, dict) else ()
    return {key: value or "" for key, value in entries if isinstance(value, str | None)}


def written_at(manifest: Manifest, path: Path = ("metadata", "name")) -> str:
    """Such as " (app.yaml:4)", to follow a mention of the object."""
    position = manifest.position(path) if manifest.file else None
    return f" ({manifest.file}:{position.line})" if position else ""


def is_owned(manifest: Manifest) -> bool:
    """As an export's ReplicaSets and pods are. Their owner stands for them."""
    return bool(dig(manifest.data, ("metadata", "ownerReferences")))


def is_applied_with(subject: Subject, other: Manifest) -> bool:
    """A directory may hold alternatives, where one file, or a configured cluster, does not."""
    return subject.scope.is_cluster or other.file == subject.written.file


def namespace_of(subject: Subject) -> str:
    return subject.manifest.namespace or subject.context.settings.namespace


def _by_namespace(scope: Scope, kind: str) -> dict[str, dict[str, list[Manifest]]]:
    index: dict[str, dict[str, list[Manifest]]] = {}
    groups = _GROUPS.get(kind, ("",))
    for manifest in scope.objects(kind):
        if manifest.name and workloads.belongs(manifest.api_version, groups):
            namespace = manifest.namespace or scope.context.settings.namespace
            names = index.setdefault("" if kind == "Namespace" else namespace, {})
            names.setdefault(manifest.name, []).append(manifest)
    return index


def named(scope: Scope, kind: str, namespace: str) -> dict[str, list[Manifest]]:
    """The objects of one kind in one namespace. A name may have several definitions."""
    return scope.derived(_by_namespace, kind).get(namespace, {})


def definitions(subject: Subject, kind: str, name: str) -> list[Manifest]:
    """Those of one neighbour. If some are applied with the subject, the rest are alternatives."""
    namespace = "" if kind == "Namespace" else namespace_of(subject)
    found = named(subject.scope, kind, namespace).get(name, [])
    return [each for each in found if is_applied_with(subject, each)] or found


def valid_neighbours(subject: Subject, kind: str, names: Iterable[Any]) -> dict[str, Json]:
    """Those that fit their schema, so that rules can read them, and have no other version."""
    found = {}
    for name in {name for name in names if isinstance(name, str)}:
        if not (versions := definitions(subject, kind, name)):
            continue
        first = versions[0]
        if all(v.data == first.data for v in versions) and not faults(
            Subject(first, subject.scope)
        ):
            found[name] = first.data
    return found


def namespace_metadata(subject: Subject, field: str) -> dict[str, tuple[str, Manifest]]:
    """The `labels` or `annotations` of its Namespace, each with the manifest that sets it."""
    # Charts often repeat a Namespace, and only one of them labels it.
    return {
        key: (value, manifest)
        for manifest in definitions(subject, "Namespace", namespace_of(subject))
        for key, value in texts(dig(manifest.data, ("metadata", field))).items()
    }


class Workload:
    """One pod template of a neighbour."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.labels = texts(dig(subject.object, (*(subject.template or ()), "metadata", "labels")))

    @cached_property
    def pod(self) -> Pod | None:
        try:
            return self.subject.pod
        except ShapeError:
            return None


class _Entry:
    """A neighbour that is read when it is first looked up."""

    def __init__(self, outline: Outline, scope: Scope) -> None:
        self._outline = outline
        self._scope = scope

    @cached_property
    def roles(self) -> list[Workload]:
        subjects = (Subject(manifest, self._scope) for manifest in self._outline.read())
        with_pods = (each for each in subjects if each.roles and each.kind != "PodTemplate")
        return [Workload(role) for each in with_pods for role in each.each_role()]


class Workloads:
    """Those of one namespace that make pods."""

    def __init__(self) -> None:
        self._all: list[_Entry] = []
        self._by_name: dict[str, list[_Entry]] = {}
        self._by_label: dict[str, dict[str, list[_Entry]]] = {}
        """With every label that its pods have, and perhaps more."""
        self._misspellings: dict[str | None, Misspellings] = {}

    def add(self, outline: Outline, scope: Scope) -> None:
        entry, labels = _Entry(outline, scope), outline.labels
        if labels is None:
            labels = tuple({label: None for each in entry.roles for label in each.labels.items()})
        self._all.append(entry)
        if labels:
            self._by_name.setdefault(outline.name or "", []).append(entry)
        for key, value in labels:
            self._by_label.setdefault(key, {}).setdefault(value, []).append(entry)

    def named(self, name: str) -> list[Workload]:
        return [each for entry in self._by_name.get(name, ()) for each in entry.roles]

    def selected(self, selector: selectors.Selector) -> list[Workload]:
        fewest = [self._all]
        for term in selector:
            if term.operator == "In":
                values = self._by_label.get(term.key, {})
                having = [values.get(value, []) for value in dict.fromkeys(term.values)]
                fewest = min(fewest, having, key=lambda lists: sum(map(len, lists)))
        found = (each for entry in dict.fromkeys(chain(*fewest)) for each in entry.roles)
        return [each for each in found if selectors.selects(selector, each.labels)]

    def names_like(self, name: str) -> list[str]:
        return self._misspelt_names.meant_by(name)

    def labels_like(self, key: str, value: str) -> list[tuple[str, str]]:
        """Those with a key, or else a value, that is spelt much like this one's."""
        keys = self._misspelt(None).meant_by(key)
        values = self._misspelt(key).meant_by(value)
        return [*((other, value) for other in keys), *((key, other) for other in values)]

    @cached_property
    def _misspelt_names(self) -> Misspellings:
        return Misspellings(self._by_name)

    def _misspelt(self, key: str | None) -> Misspellings:
        """Among the values of a label, or for None among the labels' keys."""
        if key not in self._misspellings:
            words = self._by_label if key is None else self._by_label.get(key, {})
            self._misspellings[key] = Misspellings(words)
        return self._misspellings[key]


def _workloads_by_namespace(scope: Scope) -> dict[str, Workloads]:
    index: dict[str, Workloads] = defaultdict(Workloads)
    for outline in scope.outline_workloads():
        index[outline.namespace or scope.context.settings.namespace].add(outline, scope)
    return index


def workloads_in(scope: Scope, namespace: str) -> Workloads:
    return scope.derived(_workloads_by_namespace)[namespace]


def workloads_near(subject: Subject) -> Workloads:
    return workloads_in(subject.scope, namespace_of(subject))


def pods_of(subject: Subject, found: Iterable[Workload]) -> list[Pod]:
    """Less the alternatives to a workload that is applied with the subject."""
    pods = []
    for each in found:
        if each.pod is None:
            raise MissingContext("a workload that it refers to is malformed", help="mend that one")
        pods.append(each.pod)
    applied = [is_applied_with(subject, pod.subject.written) for pod in pods]
    settled = {(pod.kind, pod.name) for pod in compress(pods, applied)}
    return [
        p for p, own in zip(pods, applied, strict=True) if own or (p.kind, p.name) not in settled
    ]
