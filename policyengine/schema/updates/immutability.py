"""What an update may not change in each built-in kind."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from policyengine.base.json_paths import Json, Path, dig
from policyengine.base.quantity import Quantity
from policyengine.model import selectors, versions
from policyengine.model.versions import Version
from policyengine.schema.updates.stored import ASSIGNED


class Update(NamedTuple):
    """The stored object and the merged one, as the server compares them."""

    old: Json
    new: Json
    version: Version
    written: Json
    """The manifest."""

    def at(self, field: str) -> tuple[Any, Any]:
        return dig(self.old, steps(field)), dig(self.new, steps(field))


def steps(field: str) -> Path:
    return tuple(int(step) if step.isdigit() else step for step in field.split("."))


Condition = Callable[[Update], object]


class Immutable(NamedTuple):
    """Fields, separated by spaces, that cannot change."""

    fields: str
    when: Condition | None = None
    but: Callable[[Update], str] | None = None
    """The fields under them that can. `*` is every item of a list."""
    once_set: bool = False
    circumstance: str = ""
    """Ends the sentence "it cannot change"."""


class Forbidden(NamedTuple):
    """A transition of a field that can change in other ways."""

    path: Path
    reason: str
    advice: str


def _always(fields: str) -> Callable[[Update], str]:
    return lambda _: fields


# --- Pods and their controllers

_ONE_WAY_IN_POD = """
    containers.*.image initContainers.*.image activeDeadlineSeconds tolerations schedulingGates
"""
_REQUIRED_TERMS = (
    "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"
)
_APPARMOR = "container.apparmor.security.beta.kubernetes.io/"


def _dropped(update: Update, spec: str = "") -> str:
    is_kept = update.version.has(versions.CONTAINER_RESTART_RULES)
    return "" if is_kept else f"{spec}containers.*.restartPolicy "


def _awaits_scheduling(update: Update) -> bool:
    is_gated = bool(update.at("spec.schedulingGates")[0])
    return is_gated and update.version.has(versions.GATED_POD_RESCHEDULING)


def _mutable_in_pod(update: Update) -> str:
    fields = _dropped(update) + _ONE_WAY_IN_POD
    if _awaits_scheduling(update):
        fields += " nodeSelector affinity.nodeAffinity"
    before, after = update.at("spec.terminationGracePeriodSeconds")
    if isinstance(before, int) and before < 0 and after == 1:
        fields += " terminationGracePeriodSeconds"
    # Until there was a subresource for it, a resize was an ordinary update.
    if update.version.has(versions.IN_PLACE_RESIZE) and update.version.minor < 32:
        fields += " containers.*.resources"
    return fields


def _pod_transitions(update: Update) -> Iterator[Forbidden]:
    before, after = update.at("spec.activeDeadlineSeconds")
    if before is not None and (after is None or after > before):
        reason = f"can only be lowered, and it was {before}"
        yield Forbidden(steps("spec.activeDeadlineSeconds"), reason, "keep it, or lower it")
    before, after = (
        [each | {"tolerationSeconds": None} for each in side or ()]
        for side in update.at("spec.tolerations")
    )
    if any(each not in after for each in before):
        reason = "of a pod can be added, but not changed or removed"
        yield Forbidden(steps("spec.tolerations"), reason, "keep those that it has")
    before, after = update.at("spec.schedulingGates")
    if any(gate not in (before or ()) for gate in after or ()):
        reason = "of a pod can be removed, but not added"
        yield Forbidden(steps("spec.schedulingGates"), reason, "create the pod with its gates")
    if _awaits_scheduling(update):
        yield from _widened_choice_of_nodes(update)
    before, after = (side or {} for side in update.at("metadata.annotations"))
    for key in before | after:
        is_fixed = key.startswith(_APPARMOR) or key == "kubernetes.io/config.mirror"
        if is_fixed and before.get(key) != after.get(key):
            reason = "of a pod cannot be added, changed or removed"
            yield Forbidden(("metadata", "annotations", key), reason, "create the pod anew")


def _widened_choice_of_nodes(update: Update) -> Iterator[Forbidden]:
    reason, advice = "of a gated pod can only be narrowed", "keep what it has, and add to that"
    before, after = (side or {} for side in update.at("spec.nodeSelector"))
    if not before.items() <= after.items():
        yield Forbidden(steps("spec.nodeSelector"), reason, advice)
    before, after = (side or [] for side in update.at(_REQUIRED_TERMS))
    if before and not (len(before) == len(after) and all(map(_narrows, before, after))):
        yield Forbidden(steps(_REQUIRED_TERMS), reason, advice)


def _narrows(old: Json, new: Json) -> bool:
    """An empty term matches no node, so adding to it would widen the choice."""
    return all(new.get(key, [])[: len(old[key])] == old[key] for key in old) if old else not new


def _mutable_in_job(update: Update) -> str:
    version, fields = update.version, _dropped(update, "spec.")
    if not update.at("spec.suspend")[0] or update.at("status.active")[0]:
        return fields
    if not update.at("status.startTime")[0] or version.has(versions.STARTED_JOB_RESCHEDULING):
        fields += """
            metadata.labels metadata.annotations spec.nodeSelector spec.tolerations
            spec.affinity.nodeAffinity spec.schedulingGates
        """
    if version.has(versions.SUSPENDED_JOB_RESOURCES):
        fields += " spec.containers.*.resources spec.initContainers.*.resources"
    return fields


def _has_fixed_completions(update: Update) -> bool:
    spec = update.new["spec"]
    is_elastic = spec.get("completionMode") == "Indexed" and update.version.has(
        versions.ELASTIC_INDEXED_JOBS
    )
    return not is_elastic or spec.get("completions") != spec.get("parallelism")


def _selector_left_behind(update: Update) -> Iterator[Forbidden]:
    """The selector that the server wrote, for a Job or from the first template's labels, stays."""
    selector, labels = update.at("spec.selector")[1], update.at("spec.template.metadata.labels")[1]
    is_job = update.new["kind"] == "Job"
    if is_job and not update.at("spec.suspend")[0]:
        return  # Its whole template is immutable.
    read = selectors.from_object if is_job else selectors.from_labels
    if not selectors.selects(read(selector or {}), labels or {}):
        reason = "would no longer match the selector that the server wrote"
        advice = "keep `labels`, even if it is empty" if is_job else "write `spec.selector` too"
        yield Forbidden(steps("spec.template.metadata.labels"), reason, advice)


# --- Networks


def _both_have_addresses(update: Update) -> bool:
    return "ExternalName" not in update.at("spec.type")


def _has_fixed_family(update: Update) -> bool:
    return _both_have_addresses(update) and update.at("spec.clusterIP") != ("None", "None")


def _service_transitions(update: Update) -> Iterator[Forbidden]:
    kind = update.at("spec.type")[1]
    if update.at("spec.clusterIP") == ("None", "None") and kind in ("NodePort", "LoadBalancer"):
        reason = f"cannot become `{kind}`: the Service is headless, and stays so"
        yield Forbidden(steps("spec.type"), reason, "delete the Service and create it again")


def _ranges_transitions(update: Update) -> Iterator[Forbidden]:
    before, after = update.at("spec.cidrs")
    if before and (after or [])[: len(before)] != before:
        reason = "can gain a range of the other family, and cannot change otherwise"
        yield Forbidden(steps("spec.cidrs"), reason, "add another ServiceCIDR")


# --- Storage

_SIZE = "spec.resources.requests.storage"
_CLASS_ANNOTATION = "metadata", "annotations", "volume.beta.kubernetes.io/storage-class"
_MUTABLE_IN_VOLUME = """
    accessModes capacity claimRef mountOptions nodeAffinity persistentVolumeReclaimPolicy
    storageClassName volumeAttributesClassName csi.controllerExpandSecretRef
"""


def _mutable_in_claim(update: Update) -> str:
    spec = update.old["spec"]
    fields = [key for key in ("volumeName", "storageClassName") if key not in spec]
    if dig(update.old, ("status", "phase")) == "Bound":
        fields += "resources.requests.storage", "volumeAttributesClassName"
    return " ".join(fields)


def _claim_transitions(update: Update) -> Iterator[Forbidden]:
    before, after = update.at(_SIZE)
    capacity = dig(update.old, steps("status.capacity.storage"))
    # An expansion that has not happened can be taken back in part.
    is_recovery = isinstance(capacity, Quantity) and after is not None and capacity < after
    if before is not None and after is not None and after < before and not is_recovery:
        reason = f"cannot shrink, from {before} to {after}"
        yield Forbidden(steps(_SIZE), reason, "make a new claim, and copy the data into it")
    before, after = dig(update.old, _CLASS_ANNOTATION), dig(update.new, _CLASS_ANNOTATION)
    named = update.at("spec.storageClassName")[1]
    if (before or "") != (after or "") and not (after is None and named == before):
        yield Forbidden(_CLASS_ANNOTATION, "cannot change", "make a new claim")
    elif before is not None and named not in (None, before, ASSIGNED):
        reason = f"must be `{before}`, as in the claim's annotation"
        yield Forbidden(steps("spec.storageClassName"), reason, "make a new claim")


def _volume_transitions(update: Update) -> Iterator[Forbidden]:
    field = "spec.volumeAttributesClassName"
    before, after = update.at(field)
    if before and not after:
        yield Forbidden(steps(field), "can change, but cannot be removed", "name another class")


def _empty_parameters(update: Update) -> Iterator[Forbidden]:
    """Here alone, the server tells an empty map from the absent one that it has stored."""
    if update.written.get("parameters") == {} and not any(update.at("parameters")):
        reason = "is empty, which the server takes for a change each time that it is applied"
        yield Forbidden(("parameters",), reason, "remove it")


def _node_driver_transitions(update: Update) -> Iterator[Forbidden]:
    before, after = (side or [] for side in update.at("spec.drivers"))
    counted = ("allocatable",) if update.version.has(versions.MUTABLE_VOLUME_COUNTS) else ()
    for index, new in enumerate(after):
        for old in before:
            keys = [key for key in old | new if key not in counted]
            if old["name"] == new["name"] and any(old.get(key) != new.get(key) for key in keys):
                advice = "remove the driver, and then add it again"
                yield Forbidden(("spec", "drivers", index), "cannot change", advice)


# --- Other kinds


def _is_marked_immutable(update: Update) -> bool:
    return update.old.get("immutable") is True


def _scopes_transitions(update: Update) -> Iterator[Forbidden]:
    before, after = (set(side or ()) for side in update.at("spec.scopes"))
    if before != after:
        yield Forbidden(steps("spec.scopes"), "cannot change", "add a quota under another name")


def _definition_transitions(update: Update) -> Iterator[Forbidden]:
    names = [version.get("name") for version in update.at("spec.versions")[1] or ()]
    in_use = update.at("status.storedVersions")[0]
    for name in in_use if isinstance(in_use, list) else ():
        if name not in names:
            advice = "keep it until they are migrated and it is out of `status.storedVersions`"
            reason = f"must still have `{name}`, in which objects are stored"
            yield Forbidden(steps("spec.versions"), reason, advice)


_WHILE_IMMUTABLE = "while it is marked `immutable`"
_SELECTOR = [Immutable("spec.selector")]
_ROLE = [Immutable("roleRef")]
_SPEC_AS_A_WHOLE = [Immutable("spec")]

IMMUTABLE: dict[str, list[Immutable]] = {
    "CSIDriver": [
        Immutable("spec.attachRequired spec.volumeLifecycleModes"),
        Immutable(
            "spec.podInfoOnMount spec.fsGroupPolicy",
            lambda update: not update.version.has(versions.MUTABLE_CSI_DRIVER_POLICIES),
        ),
    ],
    "CSIStorageCapacity": [Immutable("nodeTopology storageClassName")],
    "ClusterRoleBinding": _ROLE,
    "ClusterTrustBundle": [Immutable("spec.signerName")],
    "ConfigMap": [
        Immutable("immutable data binaryData", _is_marked_immutable, circumstance=_WHILE_IMMUTABLE)
    ],
    "ControllerRevision": [Immutable("data")],
    "CustomResourceDefinition": [Immutable("spec.scope spec.names.kind")],
    "DaemonSet": _SELECTOR,
    "Deployment": _SELECTOR,
    "EndpointSlice": [Immutable("addressType")],
    "Event": [
        Immutable(
            """
            action deprecatedCount deprecatedFirstTimestamp deprecatedLastTimestamp deprecatedSource
            eventTime note reason regarding related reportingController reportingInstance type
            """,
            lambda update: update.new["apiVersion"] != "v1",
        )
    ],
    "IPAddress": [Immutable("spec.parentRef")],
    "IngressClass": [Immutable("spec.controller")],
    "Job": [
        Immutable("spec.template", but=_mutable_in_job),
        Immutable("spec.selector spec.completionMode spec.backoffLimitPerIndex spec.managedBy"),
        Immutable("spec.podFailurePolicy spec.successPolicy"),
        Immutable(
            "spec.completions",
            _has_fixed_completions,
            circumstance="except in an indexed Job, together with `parallelism`",
        ),
    ],
    "LeaseCandidate": [Immutable("spec.leaseName")],
    "Node": [
        Immutable("spec.podCIDRs spec.providerID", once_set=True),
        Immutable("spec.externalID"),
    ],
    "PersistentVolume": [
        Immutable("spec", but=_always(_MUTABLE_IN_VOLUME)),
        Immutable("spec.csi.controllerExpandSecretRef", once_set=True),
        Immutable(
            "spec.nodeAffinity",
            lambda update: not update.version.has(versions.MUTABLE_VOLUME_AFFINITY),
            once_set=True,
        ),
    ],
    "PersistentVolumeClaim": [Immutable("spec", but=_mutable_in_claim)],
    "Pod": [Immutable("spec", but=_mutable_in_pod)],
    "PodCertificateRequest": _SPEC_AS_A_WHOLE,
    "PriorityClass": [Immutable("value preemptionPolicy")],
    "ReplicaSet": _SELECTOR,
    "ResourceClaim": _SPEC_AS_A_WHOLE,
    "ResourceClaimTemplate": _SPEC_AS_A_WHOLE,
    "ResourceSlice": [Immutable("spec.driver spec.nodeName spec.pool.name")],
    "RoleBinding": _ROLE,
    "RuntimeClass": [Immutable("handler")],
    "Secret": [
        Immutable("type"),
        Immutable("immutable data", _is_marked_immutable, circumstance=_WHILE_IMMUTABLE),
    ],
    "Service": [
        Immutable("spec.clusterIPs.0", _both_have_addresses),
        Immutable("spec.ipFamilies.0", _has_fixed_family),
        Immutable(
            "spec.loadBalancerClass",
            lambda update: update.at("spec.type") == ("LoadBalancer", "LoadBalancer"),
            circumstance="while it is a LoadBalancer",
        ),
        Immutable(
            "spec.healthCheckNodePort", lambda update: all(update.at("spec.healthCheckNodePort"))
        ),
    ],
    "StatefulSet": [
        Immutable("spec.selector spec.serviceName spec.podManagementPolicy"),
        Immutable("spec.volumeClaimTemplates"),
        Immutable(
            "spec.revisionHistoryLimit",
            lambda update: not update.version.has(versions.MUTABLE_REVISION_HISTORY),
        ),
    ],
    "StorageClass": [Immutable("provisioner parameters reclaimPolicy volumeBindingMode")],
    "StorageVersionMigration": _SPEC_AS_A_WHOLE,
    "VolumeAttachment": _SPEC_AS_A_WHOLE,
    "VolumeAttributesClass": [Immutable("driverName parameters")],
}

TRANSITIONS: dict[str, Callable[[Update], Iterator[Forbidden]]] = {
    "CSINode": _node_driver_transitions,
    "CustomResourceDefinition": _definition_transitions,
    "Job": _selector_left_behind,
    "PersistentVolume": _volume_transitions,
    "PersistentVolumeClaim": _claim_transitions,
    "Pod": _pod_transitions,
    "ReplicationController": _selector_left_behind,
    "ResourceQuota": _scopes_transitions,
    "Service": _service_transitions,
    "ServiceCIDR": _ranges_transitions,
    "StorageClass": _empty_parameters,
}
