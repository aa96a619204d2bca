"""The collections that are read from a cluster."""

from typing import NamedTuple
from urllib.parse import quote

from policyengine.model.workloads import api_group


class Resource(NamedTuple):
    api_version: str
    plural: str
    kind: str
    namespaced: bool = True
    provider: str | None = None
    """What adds this API to a cluster, if it is not in every one."""
    older: tuple[str, ...] = ()
    """The versions of its group that earlier releases serve it in."""

    @property
    def name(self) -> str:
        """As `kubectl auth can-i` takes it."""
        return f"{self.plural}.{api_group(self.api_version)}".rstrip(".")

    def path(self, namespace: str | None = None) -> str:
        within = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{api_path(self.api_version)}{within}/{self.plural}"


def api_path(api_version: str) -> str:
    group, _, version = api_version.rpartition("/")
    root = f"/apis/{quote(group, safe='')}" if group else "/api"
    return f"{root}/{quote(version, safe='')}"


PODS = Resource("v1", "pods", "Pod")
NODES = Resource("v1", "nodes", "Node", namespaced=False)
POD_METRICS = Resource("metrics.k8s.io/v1beta1", "pods", "PodMetrics", provider="metrics-server")
TOPOLOGIES = Resource(
    "topology.node.k8s.io/v1alpha2",
    "noderesourcetopologies",
    "NodeResourceTopology",
    namespaced=False,
    provider="the topology updater of Node Feature Discovery",
)
POLICIES = Resource(
    "admissionregistration.k8s.io/v1",
    "validatingadmissionpolicies",
    "ValidatingAdmissionPolicy",
    namespaced=False,
    provider="Kubernetes 1.30",
    older=("v1beta1",),
)
BINDINGS = POLICIES._replace(
    plural="validatingadmissionpolicybindings", kind="ValidatingAdmissionPolicyBinding"
)
_DEVICE_CLASSES = Resource(
    "resource.k8s.io/v1",
    "deviceclasses",
    "DeviceClass",
    namespaced=False,
    provider="Kubernetes 1.34",
    older=("v1beta2", "v1beta1"),
)
CONTEXT = (
    Resource("v1", "limitranges", "LimitRange"),
    Resource("v1", "resourcequotas", "ResourceQuota"),
    Resource("scheduling.k8s.io/v1", "priorityclasses", "PriorityClass", namespaced=False),
    Resource("node.k8s.io/v1", "runtimeclasses", "RuntimeClass", namespaced=False),
    Resource(
        "k8s.cni.cncf.io/v1",
        "network-attachment-definitions",
        "NetworkAttachmentDefinition",
        provider="Multus",
    ),
    Resource(
        "autoscaling.x-k8s.io/v1alpha1",
        "startupcpuboosts",
        "StartupCPUBoost",
        provider="kube-startup-cpu-boost",
    ),
    Resource(
        "autoscaling.k8s.io/v1",
        "verticalpodautoscalers",
        "VerticalPodAutoscaler",
        provider="the Vertical Pod Autoscaler",
    ),
    Resource("v1", "namespaces", "Namespace", namespaced=False),
    Resource(
        "apiextensions.k8s.io/v1",
        "customresourcedefinitions",
        "CustomResourceDefinition",
        namespaced=False,
    ),
    POLICIES,
    BINDINGS,
    Resource("storage.k8s.io/v1", "storageclasses", "StorageClass", namespaced=False),
    _DEVICE_CLASSES,
    _DEVICE_CLASSES._replace(plural="resourceslices", kind="ResourceSlice"),
    _DEVICE_CLASSES._replace(
        plural="resourceclaimtemplates", kind="ResourceClaimTemplate", namespaced=True
    ),
)
CLAIMS = _DEVICE_CLASSES._replace(plural="resourceclaims", kind="ResourceClaim", namespaced=True)
CONTROLLERS = (
    Resource("apps/v1", "deployments", "Deployment"),
    Resource("apps/v1", "statefulsets", "StatefulSet"),
    Resource("apps/v1", "daemonsets", "DaemonSet"),
    Resource("apps/v1", "replicasets", "ReplicaSet"),
    Resource("v1", "replicationcontrollers", "ReplicationController"),
    Resource("batch/v1", "cronjobs", "CronJob"),
    Resource("batch/v1", "jobs", "Job"),
    Resource("argoproj.io/v1alpha1", "rollouts", "Rollout", provider="Argo Rollouts"),
)
