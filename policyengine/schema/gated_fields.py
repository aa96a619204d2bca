"""The fields and values that depend on a feature gate, or on the release.

Each row names a published definition and a field in it. When a field first appeared is not
here: the schemas say that.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from policyengine.base.json_paths import Json, dig, items_at
from policyengine.model import addresses
from policyengine.model import versions as v
from policyengine.model.name_syntax import dns_label_fault, variable_fault
from policyengine.model.versions import Feature

Test = Callable[[Any, Json], object]
"""Of a value, or each item of a list, and the mapping that holds the field."""


class Gated(NamedTuple):
    """A field that the server drops without the feature."""

    field: str
    feature: Feature
    matters: Test | None = None
    is_essential: bool = False
    """The pod would run, but not as meant."""


class Allowed(NamedTuple):
    """Values that the server refuses without the feature, and takes with it."""

    field: str
    feature: Feature
    test: Test


class Barred(NamedTuple):
    """Values that the server takes without the feature. The test says why it then does not."""

    field: str
    feature: Feature
    test: Test


def _one_of(*choices: object) -> Test:
    return lambda value, _: value in choices


def _is_given(value: Any, _: Json) -> bool:
    """For a field that is dropped, where what holds it is then refused for being empty."""
    return value is not None


def _starts_with_digit(name: Any, _: Json) -> bool:
    return isinstance(name, str) and name[:1].isdigit() and not dns_label_fault(name)


def _is_unusual_variable(name: Any, _: Json) -> bool:
    if not (name and isinstance(name, str)) or variable_fault(name):
        return False
    letters = name.replace("_", "a").replace("-", "a").replace(".", "a")
    return not letters.isalnum() or name[0].isdigit() or name == "." or name.startswith("..")


def _scales_to_zero(least: Any, spec: Json) -> bool:
    kinds = [each.get("type") for each in items_at(spec, "metrics")]
    return least == 0 and ("Object" in kinds or "External" in kinds)


def _ambiguous_address(text: Any, _: Json) -> str | None:
    doubt = addresses.ambiguity(text.strip()) if isinstance(text, str) else None
    return doubt and f"it {doubt.state}: write `{doubt.meant}`"


def _restarts_on_resize(container: Any, _: Json) -> str | None:
    policies = [each.get("restartPolicy") for each in items_at(container, "resizePolicy")]
    if "RestartContainer" in policies and container.get("restartPolicy") != "Always":
        return "only a sidecar can have the resize policy `RestartContainer`"
    return None


def _lacks_reference(image: Any, _: Json) -> str | None:
    return None if dig(image, ("reference",)) else "an image volume needs a `reference`"


def _each(fields: str, row: Callable[..., "Row"], *rest: object) -> list["Row"]:
    return [row(field, *rest) for field in fields.split()]


Row = Gated | Allowed | Barred

_ADDRESSES = """
    HostAlias.ip PodDNSConfig.nameservers ServiceSpec.clusterIP ServiceSpec.clusterIPs
    ServiceSpec.externalIPs ServiceSpec.loadBalancerSourceRanges EndpointAddress.ip
    Endpoint.addresses IPBlock.cidr IPBlock.except NodeSpec.podCIDRs
"""
_FILE_OWNERS = """
    ConfigMapVolumeSource.defaultUser DownwardAPIVolumeSource.defaultUser KeyToPath.user
    ProjectedVolumeSource.defaultUser SecretVolumeSource.defaultUser DownwardAPIVolumeFile.user
    ClusterTrustBundleProjection.user PodCertificateProjection.user
    ServiceAccountTokenProjection.user
"""

ROWS: list[Row] = [
    # Pods
    Gated("PodSpec.resources", v.POD_LEVEL_RESOURCES, is_essential=True),
    Gated("PodSpec.hostUsers", v.USER_NAMESPACES, lambda shared, _: shared is False),
    Gated("PodSpec.hostnameOverride", v.HOSTNAME_OVERRIDE),
    Gated("PodSpec.schedulingGates", v.SCHEDULING_GATES),
    Gated("PodSpec.evictionResponders", v.EVICTION_REQUESTS),
    *_each("PodSpec.resourceClaims ResourceRequirements.claims", Gated, v.DYNAMIC_RESOURCES),
    *_each("PodSpec.workloadRef PodSpec.schedulingGroup", Gated, v.GANG_SCHEDULING),
    Gated("PodSecurityContext.supplementalGroupsPolicy", v.SUPPLEMENTAL_GROUPS_POLICY),
    Gated("PodSecurityContext.seLinuxChangePolicy", v.SELINUX_CHANGE_POLICY),
    Gated("PodAffinityTerm.matchLabelKeys", v.AFFINITY_LABEL_KEYS),
    Gated("PodAffinityTerm.mismatchLabelKeys", v.AFFINITY_LABEL_KEYS),
    Gated("TopologySpreadConstraint.matchLabelKeys", v.SPREAD_LABEL_KEYS),
    Gated("TopologySpreadConstraint.minDomains", v.SPREAD_MIN_DOMAINS),
    Gated("TopologySpreadConstraint.nodeAffinityPolicy", v.SPREAD_NODE_POLICIES),
    Gated("TopologySpreadConstraint.nodeTaintsPolicy", v.SPREAD_NODE_POLICIES),
    Allowed("Toleration.operator", v.TOLERATION_COMPARISONS, _one_of("Gt", "Lt")),
    Allowed(
        "PodDNSConfig.searches", v.RELAXED_DNS_SEARCHES, lambda it, _: it == "." or "_" in str(it)
    ),
    # Containers
    Gated("Container.restartPolicy", v.SIDECARS, is_essential=True),
    Gated("Container.resizePolicy", v.IN_PLACE_RESIZE),
    Gated("Container.restartPolicyRules", v.CONTAINER_RESTART_RULES),
    Allowed(
        "ContainerRestartRule.action", v.RESTART_ALL_CONTAINERS, _one_of("RestartAllContainers")
    ),
    Barred("PodSpec.initContainers", v.INIT_CONTAINER_RESIZE, _restarts_on_resize),
    Allowed("EnvVar.name", v.RELAXED_VARIABLE_NAMES, _is_unusual_variable),
    Allowed("EnvVarSource.fileKeyRef", v.ENV_FILES, _is_given),
    Gated("Lifecycle.stopSignal", v.STOP_SIGNALS),
    Allowed("LifecycleHandler.sleep", v.SLEEP_ACTION, _is_given),
    Allowed("SleepAction.seconds", v.SLEEP_OF_ZERO, _one_of(0)),
    Gated("SecurityContext.procMount", v.PROC_MOUNT, _one_of("Unmasked")),
    Gated("GRPCAction.mode", v.GRPC_PROBE_TLS),
    Gated("HTTPGetAction.protocol", v.H2C_PROBES),
    # Volumes
    Gated("Volume.image", v.IMAGE_VOLUMES),
    Barred("Volume.image", v.IMAGE_VOLUME_NEEDS_REFERENCE, _lacks_reference),
    Gated("VolumeMount.recursiveReadOnly", v.RECURSIVE_READ_ONLY),
    Gated("VolumeMount.bindMountOptions", v.BIND_MOUNT_OPTIONS),
    Gated("VolumeProjection.clusterTrustBundle", v.TRUST_BUNDLE_PROJECTION),
    Gated("VolumeProjection.podCertificate", v.POD_CERTIFICATES),
    Gated("EmptyDirVolumeSource.mode", v.EMPTY_DIR_MODE),
    *_each(_FILE_OWNERS, Gated, v.VOLUME_FILE_OWNERS),
    Gated("PersistentVolumeClaimSpec.volumeAttributesClassName", v.VOLUME_ATTRIBUTES_CLASSES),
    Gated("PersistentVolumeSpec.volumeAttributesClassName", v.VOLUME_ATTRIBUTES_CLASSES),
    Gated("TypedObjectReference.namespace", v.CROSS_NAMESPACE_DATA_SOURCES),
    *_each(
        "PersistentVolumeClaimSpec.accessModes PersistentVolumeSpec.accessModes",
        Allowed,
        v.READ_WRITE_ONCE_POD,
        _one_of("ReadWriteOncePod"),
    ),
    # Controllers
    Gated("StatefulSetSpec.ordinals", v.START_ORDINALS),
    Gated("StatefulSetSpec.persistentVolumeClaimRetentionPolicy", v.CLAIM_RETENTION),
    Gated("RollingUpdateStatefulSetStrategy.maxUnavailable", v.STATEFUL_MAX_UNAVAILABLE),
    Allowed("StatefulSetUpdateStrategy.type", v.STATEFUL_RECREATE, _one_of("Recreate")),
    Gated("JobSpec.podFailurePolicy", v.JOB_FAILURE_POLICY),
    *_each("JobSpec.backoffLimitPerIndex JobSpec.maxFailedIndexes", Gated, v.JOB_BACKOFF_PER_INDEX),
    Gated("JobSpec.podReplacementPolicy", v.JOB_REPLACEMENT_POLICY),
    Gated("JobSpec.successPolicy", v.JOB_SUCCESS_POLICY),
    Gated("JobSpec.managedBy", v.JOB_MANAGED_BY),
    Gated("JobSpec.scheduling", v.JOB_GANGS),
    Gated("PodDisruptionBudgetSpec.unhealthyPodEvictionPolicy", v.UNHEALTHY_POD_EVICTION),
    Gated("HPAScalingRules.tolerance", v.AUTOSCALER_TOLERANCE),
    Allowed("HorizontalPodAutoscalerSpec.minReplicas", v.SCALE_TO_ZERO, _scales_to_zero),
    Allowed("MetricSpec.type", v.CONTAINER_METRICS, _one_of("ContainerResource")),
    # Networks
    *_each(
        "Service.metadata.name IngressServiceBackend.name",
        Allowed,
        v.RELAXED_SERVICE_NAMES,
        _starts_with_digit,
    ),
    Gated("ServiceSpec.trafficDistribution", v.TRAFFIC_DISTRIBUTION),
    Allowed(
        "ServiceSpec.trafficDistribution",
        v.PREFER_SAME_TRAFFIC,
        _one_of("PreferSameZone", "PreferSameNode"),
    ),
    *_each(_ADDRESSES, Barred, v.STRICT_ADDRESSES, _ambiguous_address),
    # Devices
    Gated("DeviceClassSpec.extendedResourceName", v.DRA_EXTENDED_RESOURCES),
    Gated("Device.taints", v.DEVICE_TAINTS),
    *_each(
        "ExactDeviceRequest.capacity DeviceSubRequest.capacity Device.allowMultipleAllocations",
        Gated,
        v.DEVICE_CAPACITY,
    ),
    # Extensions
    *_each(
        "MutatingWebhook.matchConditions ValidatingWebhook.matchConditions",
        Gated,
        v.WEBHOOK_CONDITIONS,
    ),
    Gated("CustomResourceDefinitionVersion.selectableFields", v.SELECTABLE_FIELDS),
]
