"""The releases in which the API server and the kubelet changed the behaviour that is modelled.

It holds features with their gates, and the release that added each kubelet setting. Which API
versions a release serves is in `schema/api_versions.py`, and the fields behind each gate are in
`schema/gated_fields.py`.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from policyengine.base.errors import Error

OLDEST = 18
OLDEST_SCHEMA = 25
DEFAULT = 34
"""The newest release that has been recorded. Later ones are modelled from their source."""
NEWEST = 37


class Feature(NamedTuple):
    """A behaviour, by the minor versions that have it."""

    since: int
    """On by default from here."""
    gate: str = ""
    gated_since: int | None = None
    """The gate can switch it on from here."""
    locked_since: int | None = None
    """The gate can no longer switch it off from here."""
    stable_since: int | None = None
    """For a policy option: it no longer needs its manager's `PolicyBetaOptions` gate from here."""

    @property
    def first_release(self) -> int:
        return self.gated_since or self.since


NEVER = 1000
"""The `since` of a feature that no known release has on by default."""

# API server
SIDECARS = Feature(29, "SidecarContainers", 28, 33)
IN_PLACE_RESIZE = Feature(33, "InPlacePodVerticalScaling", 27, 35)
RESIZE_SUBRESOURCE = Feature(32)
SIDECAR_RESIZE = Feature(33)
MEMORY_LIMIT_DECREASE = Feature(34)
INIT_CONTAINER_RESIZE = Feature(36)
POD_LEVEL_RESOURCES = Feature(34, "PodLevelResources", 32)
POD_LEVEL_RESIZE = Feature(36, "InPlacePodLevelResourcesVerticalScaling", 35)
EMPTY_POD_RESOURCES_IGNORED = Feature(37, "PodLevelResourcesFixKubeletQOSClass", 37)
POD_DEFAULTS_AFTER_ADMISSION = Feature(37, "PodLevelResourcesFixDefaulting", 37)
WHOLE_HUGEPAGES = Feature(21)
ZONE_IN_SCHEDULE_REFUSED = Feature(29)
CONTAINER_RESTART_RULES = Feature(35, "ContainerRestartRules", 34)
RESTART_ALL_CONTAINERS = Feature(36, "RestartAllContainersOnContainerExits", 35)
RESIZE_WITHIN_ALLOCATABLE = Feature(36)
STRICT_ADDRESSES = Feature(36, "StrictIPCIDRValidation", 33)
IMAGE_VOLUME_NEEDS_REFERENCE = Feature(37)
SUSPENDED_JOB_RESOURCES = Feature(36, "MutablePodResourcesForSuspendedJobs", 35)
STARTED_JOB_RESCHEDULING = Feature(36, "MutableSchedulingDirectivesForSuspendedJobs", 35)
MUTABLE_VOLUME_AFFINITY = Feature(NEVER, "MutablePVNodeAffinity", 35)
ELASTIC_INDEXED_JOBS = Feature(27)
GATED_POD_RESCHEDULING = Feature(27)
MUTABLE_CSI_DRIVER_POLICIES = Feature(30)
MUTABLE_VOLUME_COUNTS = Feature(35, "MutableCSINodeAllocatableCount", 33, 36)
MUTABLE_REVISION_HISTORY = Feature(33)

# Fields and values behind gates
USER_NAMESPACES = Feature(33, "UserNamespacesSupport", 25, 36)
HOSTNAME_OVERRIDE = Feature(35, "HostnameOverride", 34, 37)
EVICTION_REQUESTS = Feature(NEVER, "EvictionRequestAPI", 37)
SUPPLEMENTAL_GROUPS_POLICY = Feature(33, "SupplementalGroupsPolicy", 31, 35)
SELINUX_CHANGE_POLICY = Feature(33, "SELinuxChangePolicy", 32, 36)
RELAXED_DNS_SEARCHES = Feature(33, "RelaxedDNSSearchValidation", 32, 34)
RELAXED_VARIABLE_NAMES = Feature(32, "RelaxedEnvironmentVariableValidation", 30, 34)
ENV_FILES = Feature(35, "EnvFiles", 34)
STOP_SIGNALS = Feature(NEVER, "ContainerStopSignals", 33)
SLEEP_ACTION = Feature(30, "PodLifecycleSleepAction", 29, 34)
SLEEP_OF_ZERO = Feature(33, "PodLifecycleSleepActionAllowZero", 32, 34)
PROC_MOUNT = Feature(33, "ProcMountType", 12, 36)
GRPC_PROBE_TLS = Feature(NEVER, "GRPCContainerProbeTLS", 37)
H2C_PROBES = Feature(NEVER, "H2CContainerProbe", 37)
IMAGE_VOLUMES = Feature(35, "ImageVolume", 31, 36)
RECURSIVE_READ_ONLY = Feature(31, "RecursiveReadOnlyMounts", 30, 33)
BIND_MOUNT_OPTIONS = Feature(NEVER, "VolumeBindMountOptions", 37)
TRUST_BUNDLE_PROJECTION = Feature(37, "ClusterTrustBundleProjection", 29)
POD_CERTIFICATES = Feature(37, "PodCertificateRequest", 34)
EMPTY_DIR_MODE = Feature(NEVER, "EmptyDirVolumeMode", 37)
VOLUME_FILE_OWNERS = Feature(NEVER, "AtomicWriteVolumeUserFields", 37)
VOLUME_ATTRIBUTES_CLASSES = Feature(34, "VolumeAttributesClass", 29)
CROSS_NAMESPACE_DATA_SOURCES = Feature(NEVER, "CrossNamespaceVolumeDataSource", 26)
READ_WRITE_ONCE_POD = Feature(27, "ReadWriteOncePod", 22, 29)
START_ORDINALS = Feature(27, "StatefulSetStartOrdinal", 26, 31)
CLAIM_RETENTION = Feature(27, "StatefulSetAutoDeletePVC", 23, 32)
STATEFUL_MAX_UNAVAILABLE = Feature(37, "MaxUnavailableStatefulSet", 24)
STATEFUL_RECREATE = Feature(NEVER, "StatefulSetRecreateStrategy", 37)
JOB_FAILURE_POLICY = Feature(26, "JobPodFailurePolicy", 25, 31)
JOB_BACKOFF_PER_INDEX = Feature(29, "JobBackoffLimitPerIndex", 28, 33)
JOB_REPLACEMENT_POLICY = Feature(29, "JobPodReplacementPolicy", 28, 34)
JOB_SUCCESS_POLICY = Feature(31, "JobSuccessPolicy", 30, 33)
JOB_MANAGED_BY = Feature(32, "JobManagedBy", 30, 35)
JOB_GANGS = Feature(NEVER, "WorkloadWithJob", 36)
UNHEALTHY_POD_EVICTION = Feature(27, "PDBUnhealthyPodEvictionPolicy", 26, 31)
AUTOSCALER_TOLERANCE = Feature(35, "HPAConfigurableTolerance", 33, 37)
SCALE_TO_ZERO = Feature(37, "HPAScaleToZero", 16)
CONTAINER_METRICS = Feature(27, "HPAContainerMetrics", 20, 30)
RELAXED_SERVICE_NAMES = Feature(36, "RelaxedServiceNameValidation", 34, 37)
TRAFFIC_DISTRIBUTION = Feature(31, "ServiceTrafficDistribution", 30, 33)
PREFER_SAME_TRAFFIC = Feature(34, "PreferSameTrafficDistribution", 33, 35)
WEBHOOK_CONDITIONS = Feature(28, "AdmissionWebhookMatchConditions", 27, 30)
SELECTABLE_FIELDS = Feature(31, "CustomResourceFieldSelectors", 30, 32)

# Scheduler
SCHEDULING_GATES = Feature(27, "PodSchedulingReadiness", 26, 30)
AFFINITY_LABEL_KEYS = Feature(31, "MatchLabelKeysInPodAffinity", 29, 33)
SPREAD_LABEL_KEYS = Feature(27, "MatchLabelKeysInPodTopologySpread", 25)
SPREAD_MIN_DOMAINS = Feature(27, "MinDomainsInPodTopologySpread", 24, 30)
SPREAD_NODE_POLICIES = Feature(26, "NodeInclusionPolicyInPodTopologySpread", 25, 33)
DEVICE_TAINTS = Feature(36, "DRADeviceTaints", 33)
DEVICE_CAPACITY = Feature(36, "DRAConsumableCapacity", 34)
DYNAMIC_RESOURCES = Feature(34, "DynamicResourceAllocation", 26, 35)
DRA_EXTENDED_RESOURCES = Feature(36, "DRAExtendedResource", 34, 37)
WHOLE_DEVICE_POOLS = Feature(35)
CLASSES_AS_RESOURCES = Feature(35)
TOLERATION_COMPARISONS = Feature(NEVER, "TaintTolerationComparisonOperators", 35)
GANG_SCHEDULING = Feature(NEVER, "GenericWorkload", 35)

# Topology, CPU and memory managers
POD_SCOPE = Feature(20)
MEMORY_MANAGER = Feature(22, "MemoryManager", 21, 32)
EQUAL_MASKS_PREFERRED = Feature(24)
WIDTH_AWARE_MERGE = Feature(24)
PREFER_CLOSEST_NUMA_NODES = Feature(
    28, "TopologyManagerPolicyAlphaOptions", 26, 28, stable_since=32
)
MAX_ALLOWABLE_NUMA_NODES = Feature(31, stable_since=35)
FULL_PCPUS_ONLY = Feature(23, "CPUManagerPolicyOptions", 22, 33, stable_since=33)
DISTRIBUTE_CPUS_ACROSS_NUMA = Feature(33, "CPUManagerPolicyAlphaOptions", 23, 33)
ALIGN_BY_SOCKET = Feature(NEVER, "CPUManagerPolicyAlphaOptions", 25)
DISTRIBUTE_CPUS_ACROSS_CORES = Feature(NEVER, "CPUManagerPolicyAlphaOptions", 31)
STRICT_CPU_RESERVATION = Feature(33, "CPUManagerPolicyAlphaOptions", 32, 33, stable_since=35)
ALIGN_BY_UNCORE_CACHE = Feature(34, "CPUManagerPolicyAlphaOptions", 32, 34)
NO_QUOTA_ON_EXCLUSIVE_CPUS = Feature(33, "DisableCPUQuotaWithExclusiveCPUs", 33)
POD_LEVEL_RESOURCE_MANAGERS = Feature(NEVER, "PodLevelResourceManagers", 36)
EXCLUSIVE_CPU_RESIZE = Feature(NEVER, "InPlacePodVerticalScalingExclusiveCPUs", 32)
EXCLUSIVE_MEMORY_RESIZE = Feature(NEVER, "InPlacePodVerticalScalingExclusiveMemory", 34)
STATIC_POLICY_BARS_OWN_RESOURCE = Feature(34)
MANAGERS_SKIP_POD_RESOURCES = Feature(34)
CPU_HINTS_IGNORE_SOCKETS = Feature(19)
NUMA_AWARE_CPU_PACKING = Feature(23)
SHARED_DEVICES_ALIGNED = Feature(22)
ABSENT_INIT_RESOURCES_IGNORED = Feature(31)
MEMORY_GROUPS_ENFORCED = Feature(32)

# Eviction and OOM scores
MERGED_EVICTION_DEFAULTS = Feature(33)
SANDBOX_OUTLIVES_GUARANTEED = Feature(20)
ONLY_NODE_CRITICAL_PROTECTED = Feature(22)
SIDECAR_OOM_SCORE = Feature(32)
EVICTION_SUMS_SIDECARS = Feature(34)
SIDECAR_STORAGE_LIMIT = Feature(37)
HUGEPAGES_NOT_AVAILABLE = Feature(37, "HugepageAwareEviction", 37)

_KUBELET_SETTING_SINCE = {
    "topologyManagerScope": 20,
    "memoryManagerPolicy": 21,
    "reservedMemory": 21,
    "cpuManagerPolicyOptions": 22,
    "topologyManagerPolicyOptions": 26,
}


class Version(NamedTuple):
    """A minor release of Kubernetes 1, with the feature gates that were set explicitly."""

    minor: int = DEFAULT
    gates: Mapping[str, bool] = {}
    is_stated: bool = False
    """False if no version was given, so that the cluster may be any from the default on."""
    patch: int | None = None

    def stating(self, text: str) -> "Version":
        """The same gates, in the release that `parse_minor` reads from the text."""
        patch = re.match(r"v?1\.[0-9]+\.([0-9]{1,4})(?![0-9])", text.strip())
        return Version(parse_minor(text), self.gates, True, int(patch[1]) if patch else None)

    def has(self, feature: Feature) -> bool:
        if feature.gate in self.gates and (
            (feature.gated_since or 0) <= self.minor < (feature.locked_since or NEVER)
        ):
            return self.gates[feature.gate]
        return self.minor >= feature.since

    def has_by_default(self, feature: Feature) -> bool:
        return self.minor >= feature.since

    def has_as_stable(self, feature: Feature) -> bool:
        return self.minor >= (feature.stable_since or NEVER)

    def predates(self, feature: Feature) -> bool:
        """Whether the release lacks the feature, even behind a gate."""
        return self.minor < feature.first_release

    def has_kubelet_setting(self, key: str) -> bool:
        return self.minor >= _KUBELET_SETTING_SINCE.get(key, 0)

    @property
    def is_newer_than_default(self) -> bool:
        return self.minor > DEFAULT

    def __str__(self) -> str:
        return f"1.{self.minor}"


def with_schema(minor: int) -> int:
    """The nearest release whose schema is known."""
    return min(max(minor, OLDEST_SCHEMA), NEWEST)


def parse_minor(text: str) -> int:
    """Read `1.34`, `v1.34.3` or `v1.31.4-eks-2d5f260`."""
    match = re.fullmatch(r"v?1\.([0-9]{1,3})(?:[.+-].*)?", text.strip())
    if match is None:
        raise Error(f"`{text}` is not a Kubernetes version", help="write it like 1.34")
    if int(match[1]) < OLDEST:
        raise Error(f"Kubernetes {text} is older than 1.{OLDEST}, the oldest that is modelled")
    return int(match[1])
