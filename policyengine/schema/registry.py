"""Looks a kind up: whether it is built in, which API versions serve it, and its schema."""

from collections.abc import Iterable
from functools import lru_cache

from policyengine.base.cache import cached
from policyengine.base.json_paths import Json, dig, items_at, text_at
from policyengine.model.versions import DEFAULT, with_schema
from policyengine.model.workloads import WORKLOADS, api_group, belongs
from policyengine.schema import api_versions
from policyengine.schema.api_versions import versions_of

_OTHERS = """
    APIService CSIDriver CertificateSigningRequest ClusterRole ClusterRoleBinding ConfigMap
    CustomResourceDefinition DeviceClass EndpointSlice Endpoints FlowSchema HorizontalPodAutoscaler
    Ingress IngressClass Lease LimitRange MutatingWebhookConfiguration Namespace NetworkPolicy Node
    PersistentVolume PersistentVolumeClaim PodDisruptionBudget PriorityClass
    PriorityLevelConfiguration ResourceClaim ResourceClaimTemplate ResourceQuota Role RoleBinding
    RuntimeClass Secret Service ServiceAccount StorageClass ValidatingAdmissionPolicy
    ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttributesClass
"""
KNOWN_KINDS = frozenset([*WORKLOADS, *_OTHERS.split()])
"""The built-in kinds that people write, for telling a faulty manifest from some other file."""

# The group of a custom resource always has a dot.
GROUPS_WITHOUT_DOT = ("", "apps", "autoscaling", "batch", "extensions", "policy", "policyengine")

HEADER: Json = {
    "properties": {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"$ref": "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"},
    }
}
"""The schema of what every object has."""

_CLUSTER_WIDE = """
    APIService CSIDriver CSINode CertificateSigningRequest ClusterCIDR ClusterRole
    ClusterRoleBinding ClusterTrustBundle ComponentStatus CustomResourceDefinition DeviceClass
    DeviceTaintRule FlowSchema IPAddress IngressClass MutatingAdmissionPolicy
    MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node PersistentVolume
    PodSecurityPolicy PriorityClass PriorityLevelConfiguration ResourceClass
    ResourcePoolStatusRequest ResourceSlice RuntimeClass SelfSubjectAccessReview SelfSubjectReview
    SelfSubjectRulesReview ServiceCIDR StorageClass StorageVersion StorageVersionMigration
    SubjectAccessReview TokenReview ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
    ValidatingWebhookConfiguration VolumeAttachment VolumeAttributesClass
"""
CLUSTER_WIDE_KINDS = frozenset(_CLUSTER_WIDE.split())


@lru_cache(maxsize=256)
def is_validated(api_version: str | None, kind: str) -> bool:
    """Whether some release has the kind, and it is no custom kind of the same name."""
    groups = tuple(map(api_group, versions_of(kind)))
    return bool(groups) and belongs(api_version, groups)


@lru_cache(maxsize=256)
def is_of(api_version: str | None, kind: str, groups: tuple[str, ...]) -> bool:
    """Whether an object is of the groups that a rule names for its kind. With none, any will do."""
    built_in = {*map(api_group, versions_of(kind))}
    if not groups or (built_in and built_in.isdisjoint(groups)):
        return not groups or api_group(api_version) in groups
    return belongs(api_version, groups)


def is_namespaced(kind: str) -> bool:
    """Of a built-in kind."""
    return kind not in CLUSTER_WIDE_KINDS


def plural(kind: str) -> str:
    """The resource name of a built-in kind, as in URLs, RBAC and quotas: `networkpolicies`."""
    word = kind.lower()
    if word.endswith("y"):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("ss", "us")) else f"{word.removesuffix('s')}s"


@lru_cache(maxsize=256)
def schema_for(api_version: str, kind: str, minor: int = DEFAULT) -> Json:
    """Under a version that the release lacks, only metadata and a workload's pod are described."""
    minor = with_schema(minor)
    served = versions_of(kind).get(api_version)
    name = served.definition if served and served.by(minor) else None

    def build() -> Json:
        from policyengine.schema import builtin

        return builtin.server_schema(kind, name, minor, is_namespaced(kind))

    return cached("schema", f"{kind} {name} {minor}".encode(), build)


def published(crds: Iterable[Json] = ()) -> tuple[Json, dict[str, list[tuple[str, str]]]]:
    """The OpenAPI definitions by name; and for each kind, its groups with their definitions."""
    from policyengine.schema import builtin, releases

    later = [
        (api_version, kind, served.definition)
        for kind in api_versions.kinds()
        for api_version, served in versions_of(kind).items()
        if served.definition and served.since > DEFAULT and api_versions.is_stable(api_version)
    ]
    definitions = releases.with_later_fields([*builtin.definitions(), *(it[2] for it in later)])
    kinds: dict[str, list[tuple[str, str]]] = {}
    for api_version, kind, name in (*builtin.published(), *later):
        kinds.setdefault(kind, []).append((api_group(api_version), name))
    for crd in crds:
        for group, kind, properties in _custom_schemas(crd):
            name = f"{group}.{len(definitions)}.{kind}"
            definitions[name] = {"properties": properties | HEADER["properties"]}
            kinds.setdefault(kind, []).append((group, name))
    return definitions, kinds


def defined_by(crd: Json) -> tuple[str, str]:
    """The API group and the kind that a CustomResourceDefinition adds."""
    return text_at(crd, "spec", "group"), text_at(crd, "spec", "names", "kind")


def _custom_schemas(crd: Json) -> Iterable[tuple[str, str, Json]]:
    group, kind = defined_by(crd)
    for version in items_at(crd, "spec", "versions"):
        properties = dig(version, ("schema", "openAPIV3Schema", "properties"))
        if group and kind and isinstance(properties, dict):
            yield group, kind, properties
