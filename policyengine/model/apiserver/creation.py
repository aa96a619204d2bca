"""What the API server has added to an object by the time that validating admission sees it.

Some of that is drawn at random. A `Draw` stands in for it, and there are two so that a caller can
see whether an answer depends on it.
"""

from collections.abc import Iterable
from typing import NamedTuple

from policyengine.base.json_paths import Json, dig
from policyengine.model.apiserver.classes import default_class, priority_class_of
from policyengine.model.apiserver.defaulting import effective_pod
from policyengine.model.context import Context
from policyengine.model.pod import Amounts, Resources


class Draw(NamedTuple):
    uid: str
    time: str
    address: str
    port: int
    priority: int
    """Of a PriorityClass that was not given."""


DRAWS = (
    Draw("0b9c1d5e-3f47-4a86-9d20-6c1e7f8a2b34", "2020-01-01T00:00:00Z", "10.96.0.10", 30000, 0),
    Draw(
        "f4e2a7c8-91d3-4b05-8e6f-d7a3c5b90e12", "2099-12-31T23:59:59Z", "172.20.9.99", 32767, 10**9
    ),
)
DRAWN_FIELDS = ("uid", "creationTimestamp", "clusterIP", "clusterIPs", "nodePort", "priority")

_TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"
_TOKEN_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {
        "downwardAPI": {
            "items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]
        }
    },
]
_WITHOUT_GENERATION = frozenset(
    [
        *("ConfigMap", "Secret", "Service", "ServiceAccount", "Endpoints", "Namespace", "Node"),
        *("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "LimitRange"),
        *("PersistentVolume", "PersistentVolumeClaim", "StorageClass", "ResourceQuota"),
        *("HorizontalPodAutoscaler", "RuntimeClass", "Lease"),
    ]
)


def generated_name(prefix: str) -> str:
    return f"{prefix[:58]}x7k2p"


def add_identity(data: Json, namespace: str | None, draw: Draw) -> None:
    """`namespace` is None for a cluster-wide object."""
    metadata = data["metadata"] = dict(data.get("metadata") or {})
    metadata.pop("namespace", None)
    metadata |= {"namespace": namespace} if namespace else {}
    metadata["name"] = metadata.get("name") or generated_name(metadata.get("generateName") or "")
    metadata |= {"uid": draw.uid, "creationTimestamp": draw.time}
    if data["kind"] not in _WITHOUT_GENERATION:
        metadata.setdefault("generation", 1)


def add_generated(data: Json, draw: Draw) -> None:
    """To an object of a built-in kind, which has its defaults and its identity."""
    metadata, spec = data["metadata"], data.get("spec", {})
    match data["kind"]:
        case "Job" if not spec.get("manualSelector"):
            own = {"controller-uid": draw.uid, "job-name": metadata["name"]}
            labels = own | {f"batch.kubernetes.io/{key}": value for key, value in own.items()}
            template = spec["template"]["metadata"]
            # A Job without labels has been given its template's, and in Go that is the same map.
            if metadata.get("labels", {}) == template.get("labels"):
                metadata["labels"] = labels | metadata.get("labels", {})
            template["labels"] = labels | template.get("labels", {})
            selector = {"batch.kubernetes.io/controller-uid": draw.uid}
            spec.setdefault("selector", {"matchLabels": selector})
        case "DaemonSet":
            annotations = metadata.setdefault("annotations", {})
            annotations.setdefault("deprecated.daemonset.template.generation", "1")
        case "Namespace":
            spec["finalizers"] = list(dict.fromkeys([*spec.get("finalizers", ()), "kubernetes"]))
        case "PersistentVolume" | "PersistentVolumeClaim":
            own_finalizer = f"kubernetes.io/{'pvc' if 'Claim' in data['kind'] else 'pv'}-protection"
            finalizers = [*metadata.get("finalizers", ()), own_finalizer]
            metadata["finalizers"] = list(dict.fromkeys(finalizers))
        case "Service" if spec["type"] != "ExternalName":
            _allocate(spec, draw)


def _allocate(service: Json, draw: Draw) -> None:
    """As a cluster with IPv4 alone does."""
    service.setdefault("clusterIPs", [service.setdefault("clusterIP", draw.address)])
    is_free = service["clusterIP"] == "None" and "selector" not in service
    service.setdefault("ipFamilies", ["IPv4", "IPv6"] if is_free else ["IPv4"])
    service.setdefault("ipFamilyPolicy", "RequireDualStack" if is_free else "SingleStack")
    if service["type"] == "NodePort" or service.get("allocateLoadBalancerNodePorts"):
        for port in service.get("ports", ()):
            port.setdefault("nodePort", draw.port)


def admitted_pod(data: Json, context: Context, account: Json, draw: Draw) -> Json:
    """After the mutating plugins that are on by default. `account` is its ServiceAccount."""
    pod = effective_pod(data, (), context, as_written=True)
    spec = dict(pod.spec)
    for key, containers in ("initContainers", pod.init_containers), ("containers", pod.containers):
        spec[key] = [c.data | {"resources": _stanza(c.data, c.resources)} for c in containers]
    if pod.resources:
        spec["resources"] = _stanza(spec, pod.resources)
    spec |= {"overhead": _spelt(pod.overhead), "nodeSelector": pod.node_selector}
    spec |= {"priority": draw.priority if pod.priority is None else pod.priority}
    spec |= {"tolerations": _tolerations(pod.tolerations)}
    priority_class = priority_class_of(pod, context)
    if priority_class:
        spec["priorityClassName"] = priority_class.name
    policy = priority_class.preemption_policy if priority_class else "PreemptLowerPriority"
    spec["preemptionPolicy"] = spec.get("preemptionPolicy") or policy
    _add_account(spec, account)
    return data | {"spec": spec, "status": {"phase": "Pending", "qosClass": pod.qos.value}}


DEFAULT_CLASSES = {
    "Ingress": ("IngressClass", "ingressClassName", "kubernetes.io/ingress.class"),
    "PersistentVolumeClaim": (
        "StorageClass",
        "storageClassName",
        "volume.beta.kubernetes.io/storage-class",
    ),
}
"""By kind: the kind of its class, the field that names one, and the annotation that used to."""


def add_default_class(data: Json, classes: Iterable[Json]) -> None:
    """To an object of one of DEFAULT_CLASSES."""
    kind, field, annotation = DEFAULT_CLASSES[data["kind"]]
    default = default_class(kind, classes)
    if default and annotation not in data["metadata"].get("annotations", ()):
        data["spec"].setdefault(field, str(dig(default, ("metadata", "name"))))


def account_name(spec: Json) -> str:
    return spec.get("serviceAccountName") or spec.get("serviceAccount") or "default"


def _stanza(holder: Json, resources: Resources) -> Json:
    sides = {"requests": _spelt(resources.requests), "limits": _spelt(resources.limits)}
    return (holder.get("resources") or {}) | sides


def _spelt(amounts: Amounts) -> dict[str, str]:
    return {name: str(amount) for name, amount in amounts.items()}


def _tolerations(own: list[Json]) -> list[Json]:
    tolerated = {t.get("key") or "" for t in own if (t.get("effect") or "NoExecute") == "NoExecute"}
    return own + [
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
        if tolerated.isdisjoint(("", key))
    ]


def _add_account(spec: Json, account: Json) -> None:
    spec["serviceAccountName"] = account_name(spec)
    spec["imagePullSecrets"] = spec.get("imagePullSecrets") or account.get("imagePullSecrets")
    wishes = (holder.get("automountServiceAccountToken") for holder in (spec, account))
    if not next((wish for wish in wishes if wish is not None), True):
        return
    name = generated_name("kube-api-access-")
    mount = {"name": name, "readOnly": True, "mountPath": _TOKEN_PATH}
    lacking = [
        container
        for container in (*spec["initContainers"], *spec["containers"])
        if all(each["mountPath"] != _TOKEN_PATH for each in container.get("volumeMounts") or ())
    ]
    for container in lacking:
        container["volumeMounts"] = [*(container.get("volumeMounts") or ()), mount]
    if lacking:
        volume = {"name": name, "projected": {"sources": _TOKEN_SOURCES}}
        spec["volumes"] = [*(spec.get("volumes") or ()), volume]
