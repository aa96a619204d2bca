"""The records that every rule starts from: the object being judged, its pod and its containers."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from policyengine.base.errors import MissingContext
from policyengine.base.json_paths import Json, Path, ShapeError, dig
from policyengine.base.memo import Memo
from policyengine.base.quantity import Quantity
from policyengine.facts.origins import Origin
from policyengine.facts.scope import CLUSTER, NODES, Scope, Server
from policyengine.language.declare import Keys, Schema, fact, needs, settable
from policyengine.language.runtime.operations import Root
from policyengine.manifests.manifest import Manifest
from policyengine.model import pod as model
from policyengine.model.apiserver.defaulting import effective_pod
from policyengine.model.pod import QoS
from policyengine.model.qos import qos_causes
from policyengine.model.workloads import Role, api_group, template_path

if TYPE_CHECKING:
    from policyengine.model.fleet import Fleet

Amounts = Annotated[
    dict[str, Quantity], Keys(("cpu", "memory"), r"cpu|memory|ephemeral-storage|hugepages-.+|.+/.+")
]

_SIDES = ("requests", "limits")


def _amounts_origin(resources: model.Resources, holder: Path | None, side: str) -> Origin:
    notes = {name: note for (where, name), note in resources.defaulted.items() if where == side}
    if holder is None:
        return Origin(None, "injected", notes)
    return Origin((*holder, "resources", side), notes=notes)


class Container:
    """A container. It also has the fields of Kubernetes' Container, as written."""

    SCHEMA = "io.k8s.api.core.v1.Container"

    name: Annotated[str, "Its name; empty if it has none."]
    is_init: Annotated[bool, "Whether it is among `initContainers`, as sidecars are."]
    is_sidecar: Annotated[bool, "Whether it is an init container that keeps running."]

    def __init__(self, container: model.Container, subject: Subject) -> None:
        self.model = container
        self.subject = subject
        self.data = container.data
        self.name = container.name
        self.is_init = container.is_init
        self.is_sidecar = container.is_sidecar

    @settable
    @fact
    def image(self) -> str:
        """Its image; empty if it has none."""
        return str(self.data.get("image") or "")

    @settable
    @fact
    def requests(self) -> Amounts:
        """Its requests after defaulting."""
        return self.model.resources.requests

    @settable
    @fact
    def limits(self) -> Amounts:
        """Its limits after defaulting."""
        return self.model.resources.limits

    @fact
    def is_injected(self) -> bool:
        """Whether a webhook adds it, as `injectedContainers` declares or a dry run shows."""
        return self.model.path is None

    @fact
    def title(self) -> str:
        """How a sentence refers to it, such as "init container `setup`"."""
        return self.model.title

    def origin(self, field: str | None) -> Origin | None:
        path = self.model.path
        if field in _SIDES:
            return _amounts_origin(self.model.resources, path, field)
        if path is None:
            return None
        if field is None:
            return Origin(path)
        computed = field in Container.__annotations__ or hasattr(Container, field)
        return None if computed and field not in ("name", "image") else Origin((*path, field))


class PodResources:
    """Pod-level resources: `spec.resources`."""

    requests: Annotated[Amounts, "Its requests after defaulting."]
    limits: Annotated[Amounts, "Its limits after defaulting."]

    def __init__(self, resources: model.Resources, spec: Path) -> None:
        self.model = resources
        self.requests = resources.requests
        self.limits = resources.limits
        self._spec = spec

    def origin(self, field: str | None) -> Origin | None:
        if field in _SIDES:
            return _amounts_origin(self.model, self._spec, field)
        return Origin((*self._spec, "resources")) if field is None else None


class Pod:
    """The pod that a workload makes, as the API server would store it."""

    name: Annotated[str, "The workload's name, followed by the role's if it has several."]
    qos: Annotated[QoS, "Its QoS class. BestEffort < Burstable < Guaranteed."]
    containers: Annotated[list[Container], "Its app containers."]
    init_containers: Annotated[list[Container], "Its init containers, sidecars included."]
    all_containers: Annotated[list[Container], "Its init containers, then its app containers."]

    def __init__(self, pod: model.Pod, subject: Subject) -> None:
        self.model = pod
        self.subject = subject
        self.name = pod.name
        self.qos = pod.qos
        self.containers = [Container(each, subject) for each in pod.containers]
        self.init_containers = [Container(each, subject) for each in pod.init_containers]
        self.all_containers = self.init_containers + self.containers

    @fact
    def kind(self) -> str:
        """The workload's kind."""
        return self.subject.kind

    @fact
    def namespace(self) -> str | None:
        """The workload's namespace, if it names one."""
        return self.model.namespace

    @settable
    @fact
    def labels(self) -> dict[str, str]:
        """The pod's labels, not its controller's."""
        return self.model.labels

    @settable
    @fact
    def annotations(self) -> dict[str, str]:
        """The pod's annotations, not its controller's."""
        return self.model.annotations

    @fact
    def spec(self) -> Annotated[Json, Schema("io.k8s.api.core.v1.PodSpec")]:
        """The pod's `spec` as written."""
        return self.model.spec

    @fact
    def sidecars(self) -> list[Container]:
        """The init containers that keep running."""
        return [container for container in self.init_containers if container.is_sidecar]

    @fact
    def resources(self) -> PodResources | None:
        """Its pod-level resources, if it has any."""
        own = self.model.resources
        return None if own is None else PodResources(own, (*self.model.path, "spec"))

    @fact
    def requests(self) -> Amounts:
        """What the scheduler counts for it, overhead included."""
        return self.model.scheduled_requests()

    @fact
    def limits(self) -> Amounts:
        """Its total limit for each resource that the pod, or every container, limits."""
        return self.model.bounds()

    @fact
    def overhead(self) -> Amounts:
        """What its RuntimeClass adds."""
        return self.model.overhead

    @fact
    def priority(self) -> int:
        """Its priority. Reading it is an error if its PriorityClass was not supplied."""
        if self.model.priority is None:
            name = self.model.spec.get("priorityClassName")
            message = f"PriorityClass `{name}`, which {self.name} uses, was not given"
            raise MissingContext(message, help="supply it with --context")
        return self.model.priority

    @fact
    def qos_reasons(self) -> list[str]:
        """The containers and fields that decided its QoS class, as sentences."""
        return [cause.sentence for cause in qos_causes(self.model)]

    @cached_property
    def created(self) -> model.Pod:
        """With any operator's start-up boost, as quotas, the scheduler and kubelets see it."""
        from policyengine.model.startup.operators import boosted_pod

        return boosted_pod(self.model, self.subject.object, self.subject.context)

    def origin(self, field: str | None) -> Origin | None:
        path = self.model.path
        match field:
            case None | "spec":
                return Origin((*path, "spec"))
            case "labels" | "annotations":
                return Origin((*path, "metadata", field))
            case "name" | "namespace":
                return Origin(("metadata", field))
            case "priority" if "priorityClassName" in self.model.spec:
                name = self.model.spec["priorityClassName"]
                return Origin((*path, "spec", "priorityClassName"), f"PriorityClass `{name}`")
            case "qos":
                return self._qos_origin()
        return None

    def _qos_origin(self) -> Origin | None:
        causes = qos_causes(self.model)
        if not causes:
            return None
        first, more = causes[0], len(causes) - 1
        holder = (*self.model.path, "spec") if first.container is None else first.container.path
        path = holder and (*holder, "resources", first.side, first.resource)
        if self.qos == QoS.Guaranteed:
            return Origin(path, "every CPU and memory request equals its limit")
        if self.qos == QoS.BestEffort and self.model.resources is None:
            return Origin(path, "no container has a CPU or memory request or limit")
        return Origin(path, first.sentence + (f", and {more} more" if more else ""))


class Subject(Root):
    """The names in scope of a rule."""

    kind: Annotated[str, "The object's kind."]
    refused: Annotated[
        bool, "Whether the `apiserver` pack, which runs first, has rejected the object."
    ] = False
    peers: Peers
    """The workloads of its scope. Empty until the rules that compare workloads run."""
    cluster: Peers
    """Likewise, those of its cluster."""

    def __init__(
        self,
        written: Manifest,
        scope: Scope,
        mutated: Json | None = None,
        as_written: bool = False,
        role: int = 0,
    ) -> None:
        self.written = written
        """As it is in the file."""
        self.manifest = written if mutated is None else Manifest.of(mutated)
        """With the mutations so far, and then without positions."""
        self.scope = scope
        self.context = scope.context
        self.kind = self.manifest.kind
        self.roles, self.misplaced = _roles(self.manifest, scope.templates)
        """Its pod templates; and why it has none, if `podTemplates` says that it should."""
        self.role = role
        self.template = self.roles[role].path if role < len(self.roles) else None
        """Where the pod template that is being judged lies; None unless this is a workload."""
        self._as_written = as_written

    def each_role(self) -> list[Subject]:
        """Itself, and a subject for each further pod template of the workload."""
        mutated = None if self.manifest is self.written else self.object
        return [self, *(self.with_data(mutated, role) for role in range(1, len(self.roles)))]

    def with_data(self, data: Json | None, role: int | None = None) -> Subject:
        role = self.role if role is None else role
        return Subject(self.written, self.scope, data, self._as_written, role)

    def release(self) -> None:
        """Frees it now. Its facts refer back to it, so otherwise the collector would have to."""
        if (pod := vars(self).get("pod")) is not None:
            for container in pod.all_containers:
                vars(container).clear()
            vars(pod).clear()
        vars(self).clear()

    @fact
    def object(self) -> Json:
        """The document as written, with the fields of its kind's schema."""
        return self.manifest.data

    @fact
    def pod(self) -> Pod:
        """The effective pod of a workload: its template after the API server's defaulting."""
        assert self.template is not None
        as_written = self._as_written or self.exported
        pod = effective_pod(self.object, self.template, self.context, as_written)
        if server := self.server:
            pod = server.stored(self.object, self.template, pod, self.context.version)
        role = self.roles[self.role]
        pod.replicas = pod.replicas if role.replicas is None else role.replicas
        if len(self.roles) > 1:
            pod.name = f"{pod.name}-{role.name}"
        return Pod(pod, self)

    @property
    def server(self) -> Server | None:
        """The API server to try its pod on. A kustomize patch has no whole pod to try."""
        return None if self.written.partial else self.scope.server

    @property
    def previous(self) -> Manifest | None:
        """The object as it exists already, under `--was` or `--since`."""
        return self.scope.existing(self.written)

    @fact
    def pods(self) -> list[Pod]:
        """The pods of all workloads in the same scope, this one included."""
        return self.peers.pods

    @needs(CLUSTER)
    @fact
    def cluster_pods(self) -> list[Pod]:
        """The pods of all workloads in its cluster: a configured one, or else the whole run."""
        return self.cluster.pods

    @fact
    def is_workload(self) -> bool:
        """Whether the object makes pods."""
        return self.template is not None

    @fact
    def exported(self) -> bool:
        """Whether the object was read back from a cluster: it has a `uid` or a `status`."""
        metadata = self.object.get("metadata")
        return bool(
            self.object.get("status") or (isinstance(metadata, dict) and metadata.get("uid"))
        )

    @fact
    def kube_version(self) -> int:
        """The minor version of the target cluster: 34 for Kubernetes 1.34."""
        return self.context.version.minor

    def origin(self, field: str | None) -> Origin | None:
        return Origin(("kind",)) if field == "kind" else None

    def need(self, context: str) -> None:
        if reason := self.scope.lacks(context):
            raise MissingContext(reason)

    @property
    def fleet(self) -> Fleet:
        """Raises MissingContext if no nodes were given."""
        self.need(NODES)
        assert self.scope.fleet is not None
        return self.scope.fleet

    @property
    def confidential(self) -> bool:
        return self.written.secret


def _roles(manifest: Manifest, rows: Mapping[str, Any]) -> tuple[Sequence[Role], ShapeError | None]:
    api_version, kind = manifest.api_version, manifest.kind
    path = template_path(api_version, kind)
    if path is not None and kind == "Rollout" and dig(manifest.data, ("spec", "workloadRef")):
        return (), None  # Its pods are those of the Deployment that it names.
    # A row never concerns a built-in kind, whose group has no dot, that shares its name.
    if "." in api_group(api_version) and (path is None or rows):
        from policyengine.model.pod_templates import roles_of

        try:
            if (roles := roles_of(manifest.data, kind, rows)) is not None:
                return roles, None
        except ShapeError as error:
            return (), None if manifest.partial else error
    return (() if path is None else (Role(path),)), None


class Peers(Memo):
    """The workloads of one scope, or of one cluster, for the rules that compare them."""

    def __init__(self, pods: Iterable[Pod] = ()) -> None:
        super().__init__()
        self.pods = sorted(pods, key=_order)


def _order(pod: Pod) -> tuple[str, str, str, str]:
    return pod.namespace or "", pod.name, pod.kind, os.path.abspath(pod.subject.written.file or "")


Subject.peers = Subject.cluster = Peers()
