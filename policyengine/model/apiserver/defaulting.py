"""Builds the effective pod of a workload, in the order that the API server does."""

from policyengine.base.json_paths import Json, Path, ShapeError, dig, mapping_at, mappings_at
from policyengine.model import selectors, versions
from policyengine.model.apiserver import limit_ranges
from policyengine.model.apiserver.classes import apply_classes
from policyengine.model.context import NETWORK_ANNOTATIONS, Context, Settings
from policyengine.model.pod import Container, Pod, QoS, Resources, amounts_at
from policyengine.model.qos import COUNTED, qos_class
from policyengine.model.resource_names import is_hugepages, is_pod_level
from policyengine.model.versions import Version
from policyengine.model.workloads import replicas

FROM_LIMIT = "copied from the limit"
FROM_CONTAINERS = "the sum over the containers"

FROM_CLUSTER = "set by the cluster"
_FROM_CLASSES = ("priority", "preemptionPolicy", "overhead")


def effective_pod(workload: Json, path: Path, context: Context, as_written: bool = False) -> Pod:
    """Raises ShapeError. `as_written` takes `priority` and `overhead` without their classes."""
    pod = _read(workload, path, context.version)
    is_late = pod.resources is not None and context.version.has(
        versions.POD_DEFAULTS_AFTER_ADMISSION
    )
    if not is_late:
        _default_pod_level(pod)
    limit_ranges.apply_defaults(pod, context)
    # The server defaults a pod afresh once a webhook has changed it.
    if context.settings.injections and _inject(pod, context):
        if not is_late:
            _default_pod_level(pod)
        limit_ranges.apply_defaults(pod, context)
    apply_classes(pod, context, as_written)
    names_networks = not pod.annotations.keys().isdisjoint(NETWORK_ANNOTATIONS)
    # A Pod with a uid has been through the injector already.
    if names_networks and (path or not dig(workload, ("metadata", "uid"))):
        from policyengine.model.apiserver.networks import attach_networks

        attach_networks(pod, context)
    if is_late:
        _default_pod_level(pod, in_full=True)
    pod.qos = qos_class(pod)
    # It does so again on reading the stored pod, when the class is already fixed.
    if not is_late:
        _default_pod_level(pod)
    return pod


def _read(workload: Json, path: Path, version: versions.Version) -> Pod:
    template = workload
    if any(isinstance(step, int) for step in path):
        template = dig(workload, path)  # A path through a list comes from finding a template there.
    else:
        for depth, step in enumerate(path):
            template = mapping_at(template, str(step), path[:depth])
    own = mapping_at(workload, "metadata", ())
    metadata, spec = mapping_at(template, "metadata", path), mapping_at(template, "spec", path)
    spec_path = (*path, "spec")
    pod = Pod(
        _text(own, "name") or _text(own, "generateName") or "",
        _text(own, "namespace"),
        path,
        mapping_at(metadata, "labels", (*path, "metadata")),
        mapping_at(metadata, "annotations", (*path, "metadata")),
        spec,
    )
    pod.replicas = replicas(workload, path)
    for key, containers in ("initContainers", pod.init_containers), ("containers", pod.containers):
        for index, data in enumerate(mappings_at(spec, key, spec_path)):
            where = (*spec_path, key, index)
            containers.append(_container(data, where, key == "initContainers", version))
    if spec.get("resources") is not None and version.has(versions.POD_LEVEL_RESOURCES):
        stanza = _resources(spec, spec_path)
        if not (stanza.is_empty and version.has(versions.EMPTY_POD_RESOURCES_IGNORED)):
            pod.resources = stanza
    return pod


def _text(metadata: Json, key: str) -> str | None:
    value = metadata.get(key)
    if value is not None and not isinstance(value, str):
        raise ShapeError(("metadata", key), "text")
    return value


def _container(data: Json, path: Path | None, init: bool, version: versions.Version) -> Container:
    resources = _resources(data, path or ())
    resources.fill("requests", resources.limits, FROM_LIMIT)
    container = Container(data, path, resources, init)
    if container.is_sidecar and not version.has(versions.SIDECARS):
        container.is_sidecar = False
    return container


def _resources(holder: Json, path: Path) -> Resources:
    stanza, path = mapping_at(holder, "resources", path), (*path, "resources")
    return Resources(amounts_at(stanza, "requests", path), amounts_at(stanza, "limits", path))


def _default_pod_level(pod: Pod, in_full: bool = False) -> None:
    """`in_full` is the way of 1.37, which fills requests without a limit, and limits too."""
    own = pod.resources
    if own is None or own.is_empty:
        return
    limits, requests = pod.aggregate("limits"), pod.aggregate("requests")
    pages = {n: q for n, q in limits.items() if is_hugepages(n) and n not in own.requests}
    own.fill("limits", pages, FROM_CONTAINERS)
    if own.limits or in_full:
        own.fill("requests", {n: q for n, q in requests.items() if n in COUNTED}, FROM_CONTAINERS)
        own.fill("requests", {n: q for n, q in own.limits.items() if is_pod_level(n)}, FROM_LIMIT)
    if in_full:
        for name in COUNTED:
            if name in limits and all(name in c.resources.limits for c in pod.all_containers):
                limit = max(limits[name], own.requests.get(name, limits[name]))
                own.fill("limits", {name: limit}, FROM_CONTAINERS)


def _inject(pod: Pod, context: Context) -> bool:
    """Adds the declared containers that the pod lacks, and says whether there were any."""
    before, namespace = len(pod.all_containers), pod.namespace or context.settings.namespace
    for injection in context.settings.injections:
        if (
            (not injection.namespaces or namespace in injection.namespaces)
            and selectors.selects(selectors.from_text(injection.selector), pod.labels)
            and all(each.name != injection.container.get("name") for each in pod.all_containers)
        ):
            container = _container(injection.container, None, injection.init, context.version)
            (pod.init_containers if injection.init else pod.containers).append(container)
    return len(pod.all_containers) > before


def stored_pod(stored: Json, predicted: Pod, version: Version) -> Pod:
    """`predicted` supplies the workload's name, and where each container is written."""
    pod = effective_pod(stored, (), Context(Settings(version)), as_written=True)
    pod.name, pod.namespace, pod.path = predicted.name, predicted.namespace, predicted.path
    pod.replicas = predicted.replicas
    # In `spec` these would look as if the author had written them, which the server forbids.
    pod.spec = {k: v for k, v in pod.spec.items() if k in predicted.spec or k not in _FROM_CLASSES}
    pod.qos = QoS(stored["status"]["qosClass"])
    # A webhook may put its containers anywhere in the list.
    by_name = {container.name: container for container in predicted.all_containers}
    for container in pod.all_containers:
        written = by_name.get(container.name)
        container.path = written.path if written else None
        _credit(container.resources, written.resources if written else None)
    if pod.resources:
        _credit(pod.resources, predicted.resources)
    return pod


def _credit(stored: Resources, predicted: Resources | None) -> None:
    for side in "requests", "limits":
        for name, amount in getattr(stored, side).items():
            if predicted is None or getattr(predicted, side).get(name) != amount:
                stored.defaulted[side, name] = FROM_CLUSTER
            elif (side, name) in predicted.defaulted:
                stored.defaulted[side, name] = predicted.defaulted[side, name]
