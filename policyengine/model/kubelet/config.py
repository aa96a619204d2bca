"""Reads the fields of a KubeletConfiguration."""

import re
import struct
from collections.abc import Collection

from policyengine.base import fields
from policyengine.base.durations import GO_LIMIT, SECOND, parse_duration
from policyengine.base.english import alternatives
from policyengine.base.fields import amount, field, table, text
from policyengine.base.json_paths import Json, ShapeError, mappings_at
from policyengine.base.quantity import ZERO, Quantity
from policyengine.model import versions
from policyengine.model.node import (
    CPU_POLICIES,
    DEFAULT_MAX_NUMA_NODES,
    MEMORY_POLICIES,
    TOPOLOGY_POLICIES,
    TOPOLOGY_SCOPES,
    Kubelet,
    Threshold,
)

_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"

FIELDS = (
    "cpuManagerPolicy",
    "cpuManagerPolicyOptions",
    "memoryManagerPolicy",
    "topologyManagerPolicy",
    "topologyManagerScope",
    "topologyManagerPolicyOptions",
    "reservedSystemCPUs",
    "reservedMemory",
    "kubeReserved",
    "kubeReservedCgroup",
    "systemReserved",
    "systemReservedCgroup",
    "evictionHard",
    "evictionSoft",
    "evictionSoftGracePeriod",
    "evictionMinimumReclaim",
    "evictionMaxPodGracePeriod",
    "mergeDefaultEvictionSettings",
    "maxPods",
    "podsPerCore",
    "cpuCFSQuota",
    "cpuCFSQuotaPeriod",
    "featureGates",
)
"""All that is read of a configuration."""
CPU_OPTIONS = {
    "full-pcpus-only": versions.FULL_PCPUS_ONLY,
    "distribute-cpus-across-numa": versions.DISTRIBUTE_CPUS_ACROSS_NUMA,
    "align-by-socket": versions.ALIGN_BY_SOCKET,
    "distribute-cpus-across-cores": versions.DISTRIBUTE_CPUS_ACROSS_CORES,
    "strict-cpu-reservation": versions.STRICT_CPU_RESERVATION,
    "prefer-align-cpus-by-uncorecache": versions.ALIGN_BY_UNCORE_CACHE,
}
TOPOLOGY_OPTIONS = {
    "prefer-closest-numa-nodes": versions.PREFER_CLOSEST_NUMA_NODES,
    "max-allowable-numa-nodes": versions.MAX_ALLOWABLE_NUMA_NODES,
}
DEFAULT_EVICTION_HARD = {
    "memory.available": "100Mi",
    "nodefs.available": "10%",
    "nodefs.inodesFree": "5%",
    "imagefs.available": "15%",
    "imagefs.inodesFree": "5%",
}
TRUE = ("1", "t", "T", "true", "True", "TRUE")
"""As Go reads a boolean from text."""
DISABLED = ("0%", "100%")
_MODELLED_CPU_OPTIONS = CPU_OPTIONS.keys() - {"prefer-align-cpus-by-uncorecache"}


def switch(value: object) -> bool:
    """Reads a boolean policy option, which is written as a string."""
    if text(value) in TRUE:
        return True
    if value in ("0", "f", "F", "false", "False", "FALSE"):
        return False
    raise ValueError('`"true"` or `"false"`')


def seconds(value: object) -> float:
    length = parse_duration(text(value))
    if length is None or length < 0:
        raise ValueError("a duration such as `1m30s`")
    if length >= GO_LIMIT:
        raise ValueError("a duration of less than 292 years")
    return length / SECOND


def share_or_amount(value: object) -> Threshold:
    written = text(value)
    if not written.endswith("%"):
        return Threshold(written, amount(written).value)
    if not re.fullmatch(f"{_NUMBER}%", written) or float(written[:-1]) > 100:
        raise ValueError("a percentage from `0%` to `100%`")
    return Threshold(written, share=_single(_single(float(written[:-1])) / 100))


def threshold(value: object) -> Threshold:
    parsed = share_or_amount(value)
    if parsed.quantity == 0:
        raise ValueError("more than 0; `0%` switches a signal off")
    return parsed


def minimum_reclaim(value: object) -> Threshold:
    parsed = share_or_amount(value)
    if parsed.quantity is None and not parsed.share:
        raise ValueError("more than `0%`")
    return parsed


def reservation(value: object) -> Quantity:
    return amount(text(value))


def numa_limit(value: object) -> int:
    written = text(value)
    if not re.fullmatch(r"\+?[0-9]{1,18}", written) or int(written) < DEFAULT_MAX_NUMA_NODES:
        raise ValueError(f"a whole number, {DEFAULT_MAX_NUMA_NODES} or more")
    return int(written)


def _single(number: float) -> float:
    rounded: float = struct.unpack("f", struct.pack("f", number))[0]
    return rounded


def understood(config: Json, version: versions.Version) -> Json:
    """The configuration without the settings of later releases, which a kubelet ignores."""
    return {key: value for key, value in config.items() if version.has_kubelet_setting(key)}


def read_kubelet(config: Json, version: versions.Version) -> Kubelet:
    """Raises ShapeError, with a path from `config`, for a value that the kubelet cannot parse."""
    config = understood(config, version)
    gates = table(config, "featureGates", fields.boolean)
    cpu_policy = _choice(config, "cpuManagerPolicy", CPU_POLICIES)
    topology_policy = _choice(config, "topologyManagerPolicy", TOPOLOGY_POLICIES)
    cpu_options = table(config, "cpuManagerPolicyOptions", switch)
    # Under policy `none` the kubelet never looks at these.
    key = "topologyManagerPolicyOptions"
    options = table(config, key, fields.text) if topology_policy != "none" else {}
    reserved_cpus = field(config, "reservedSystemCPUs", fields.cpus) or frozenset()
    period = field(config, "cpuCFSQuotaPeriod", seconds) or 0.1
    switched_on = frozenset(name for name, on in cpu_options.items() if on)
    unmodelled = switched_on - _MODELLED_CPU_OPTIONS | (options.keys() - TOPOLOGY_OPTIONS)
    return Kubelet(
        cpu_policy=cpu_policy,
        cpu_options=switched_on,
        memory_policy=_choice(config, "memoryManagerPolicy", MEMORY_POLICIES),
        topology_policy=topology_policy,
        topology_scope=_choice(config, "topologyManagerScope", TOPOLOGY_SCOPES),
        prefer_closest_numa_nodes=bool(field(options, "prefer-closest-numa-nodes", switch, (key,))),
        max_numa_nodes=field(options, "max-allowable-numa-nodes", numa_limit, (key,))
        or DEFAULT_MAX_NUMA_NODES,
        reserved_cpus=reserved_cpus,
        reserved=_reserved(config, reserved_cpus),
        reserved_memory=_reserved_memory(config),
        eviction_hard=_enabled(hard_thresholds(config, version)),
        eviction_soft=_enabled(table(config, "evictionSoft", threshold)),
        eviction_soft_grace=table(config, "evictionSoftGracePeriod", seconds),
        eviction_minimum_reclaim=table(config, "evictionMinimumReclaim", minimum_reclaim),
        eviction_max_pod_grace=field(config, "evictionMaxPodGracePeriod", fields.integer) or 0,
        max_pods=field(config, "maxPods", fields.count) or Kubelet().max_pods,
        pods_per_core=field(config, "podsPerCore", fields.count) or 0,
        cpu_cfs_quota=field(config, "cpuCFSQuota", fields.boolean) is not False,
        cpu_cfs_period=round(period * 1e6),
        gates=gates,
        unmodelled=tuple(sorted(unmodelled)),
    )


def hard_thresholds(config: Json, version: versions.Version) -> dict[str, Threshold]:
    """`evictionHard` with the defaults that still apply. Disabled signals are included."""
    merges = field(config, "mergeDefaultEvictionSettings", fields.boolean)
    written = table(config, "evictionHard", threshold)
    if config.get("evictionHard") is None or (
        merges and version.has(versions.MERGED_EVICTION_DEFAULTS)
    ):
        defaults = DEFAULT_EVICTION_HARD.items()
        return {signal: threshold(text) for signal, text in defaults} | written
    return written


def _enabled(thresholds: dict[str, Threshold]) -> dict[str, Threshold]:
    return {signal: value for signal, value in thresholds.items() if value.text not in DISABLED}


def _reserved(config: Json, reserved_cpus: frozenset[int]) -> dict[str, Quantity]:
    total: dict[str, Quantity] = {}
    for key in ("kubeReserved", "systemReserved"):
        for name, size in table(config, key, reservation).items():
            # The kubelet takes the nearest thousandth, where the API server rounds up.
            nearest = Quantity.of_milli((size.nano + 500_000) // 1_000_000)
            total[name] = total.get(name, ZERO) + (nearest if name == "cpu" else size)
    if reserved_cpus:
        total["cpu"] = Quantity.of(len(reserved_cpus))
    return total


def _reserved_memory(config: Json) -> dict[int, dict[str, int]]:
    reserved: dict[int, dict[str, int]] = {}
    for index, entry in enumerate(mappings_at(config, "reservedMemory", ())):
        path = ("reservedMemory", index)
        limits = reserved.setdefault(field(entry, "numaNode", fields.count, path) or 0, {})
        for name, size in table(entry, "limits", fields.amount, path).items():
            if name in limits:
                raise ShapeError((*path, "limits", name), "given once for each NUMA node")
            limits[name] = size.value
    return reserved


def _choice(config: Json, key: str, choices: Collection[str]) -> str:
    """The first choice is the default."""
    value = config.get(key)
    if value is None or value == "":
        return next(iter(choices))
    if value not in choices:
        raise ShapeError((key,), alternatives(choices))
    return str(value)
