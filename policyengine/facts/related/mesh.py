"""The proxy that Istio or Linkerd injects, as far as labels and annotations tell."""

from __future__ import annotations

from typing import Annotated

from policyengine.facts.origins import WrittenAt
from policyengine.facts.related.neighbours import (
    namespace_metadata,
    namespace_of,
    texts,
    written_at,
)
from policyengine.facts.subject import Pod
from policyengine.language.declare import fact_of, reads

_ISTIO_POD, _ISTIO_NAMESPACE, _REVISION = (
    "sidecar.istio.io/inject",
    "istio-injection",
    "istio.io/rev",
)
_LINKERD = "linkerd.io/inject"
_PROXIES = {"Istio": "istio-proxy", "Linkerd": "linkerd-proxy"}
_SETTINGS = ("cpu request", "cpu limit", "memory request", "memory limit")
_ANNOTATIONS = {
    "Istio": [f"sidecar.istio.io/proxy{s}" for s in ("CPU", "CPULimit", "Memory", "MemoryLimit")],
    "Linkerd": [f"config.linkerd.io/proxy-{s.replace(' ', '-')}" for s in _SETTINGS],
}


class MeshProxy(WrittenAt):
    """A sidecar that a service mesh adds when the pod is created."""

    mesh: Annotated[str, "`Istio` or `Linkerd`."]
    name: Annotated[str, "The container's name."]
    source: Annotated[str, "The label or annotation that asks for it, as a sentence."]
    annotations: Annotated[list[str], "The annotations that set its CPU and memory."]
    settings: Annotated[
        dict[str, str], "What those set, under `cpu request`, `cpu limit` and so on."
    ]

    def __init__(self, pod: Pod, mesh: str, field: str, key: str) -> None:
        self.mesh = mesh
        self.name = _PROXIES[mesh]
        self.annotations = _ANNOTATIONS[mesh]
        values = texts(pod.annotations)
        if mesh == "Linkerd":
            inherited = namespace_metadata(pod.subject, "annotations")
            values = {name: value for name, (value, _) in inherited.items()} | values
        pairs = zip(_SETTINGS, self.annotations, strict=True)
        self.settings = {setting: values[name] for setting, name in pairs if name in values}
        own = getattr(pod, field)
        self._path = (*pod.model.path, "metadata", field, key) if key in own else None
        if self._path:
            self.source = f"the pod has `{key}: {own[key]}`"
        else:
            value, holder = namespace_metadata(pod.subject, field)[key]
            place = written_at(holder, ("metadata", field, key))
            self.source = f"Namespace `{holder.name}` has `{key}: {value}`{place}"


@reads("Namespace")
@fact_of(Pod)
def mesh_proxy(pod: Pod) -> MeshProxy | None:
    """The proxy that its own or its Namespace's labels and annotations have a mesh inject."""
    if pod.model.spec.get("hostNetwork") is True or namespace_of(pod.subject) == "kube-system":
        return None
    if key := _istio_label(pod):
        return MeshProxy(pod, "Istio", "labels", key)
    inherited, _ = namespace_metadata(pod.subject, "annotations").get(_LINKERD, (None, None))
    if pod.annotations.get(_LINKERD, inherited) in ("enabled", "ingress"):
        return MeshProxy(pod, "Linkerd", "annotations", _LINKERD)
    return None


def _istio_label(pod: Pod) -> str | None:
    """The annotation `sidecar.istio.io/inject` can only turn injection off."""
    around = {key: value for key, (value, _) in namespace_metadata(pod.subject, "labels").items()}
    own = pod.labels.get(_ISTIO_POD, pod.annotations.get(_ISTIO_POD))
    if own == "false" or around.get(_ISTIO_NAMESPACE, "enabled") != "enabled":
        return None
    if pod.labels.get(_ISTIO_POD) == "true":
        return _ISTIO_POD
    if _ISTIO_NAMESPACE in around:
        return _ISTIO_NAMESPACE
    return _REVISION if _REVISION in around or _REVISION in pod.labels else None
