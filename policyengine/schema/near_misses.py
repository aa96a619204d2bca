"""Tells a slip in a built-in group or kind from a custom resource."""

from difflib import SequenceMatcher
from functools import lru_cache

from policyengine.base.errors import nearest
from policyengine.model.versions import NEWEST
from policyengine.model.workloads import api_group
from policyengine.schema import api_versions, registry

# One wrong letter in `Service` passes, and `ServiceEntry` does not.
_KIND_LIKENESS = 0.85
_GROUP_LIKENESS = 0.9


@lru_cache(maxsize=256)
def slip(api_version: str, kind: str, minor: int) -> tuple[str | None, str | None] | None:
    """For what is no built-in kind as written, and no custom one: the version and kind meant.

    Each is None if it is right as it is, or if there is no telling.
    """
    if not api_versions.is_object(kind):
        return None
    group, meant = api_group(api_version), nearest(kind, api_versions.kinds(), _KIND_LIKENESS)
    current = meant and (api_versions.current(meant, minor) or api_versions.current(meant, NEWEST))
    siblings = _kinds_of(api_version) if api_versions.is_stable(api_version) else []
    if siblings:
        if meant is None or meant in siblings:
            return None, meant or nearest(kind, siblings)
    elif meant not in registry.KNOWN_KINDS or not _is_slip(api_version, group, meant):
        return None
    return (None if current == api_version else current), (None if meant == kind else meant)


def _kinds_of(api_version: str) -> list[str]:
    """Those that the newest release has under it."""
    listed = ((k, api_versions.versions_of(k).get(api_version)) for k in api_versions.kinds())
    return [kind for kind, served in listed if served and served.by(NEWEST)]


def _is_slip(api_version: str, group: str, kind: str) -> bool:
    # A custom resource's group has a dot, and only Kubernetes' own projects can use its domains.
    if "." not in group:
        return api_version != "builtin"
    group = group.lower()
    if group.endswith((".k8s.io", ".kubernetes.io")) or group == "k8s.io":
        return True
    if group.endswith("x-k8s.io"):
        return False
    for own in map(api_group, api_versions.versions_of(kind)):
        stem = own.removesuffix(".k8s.io") or "core"
        endings = ("", ".io", ".k8s", ".k8.io", ".k8s.com", ".k8s.org")
        if group in [stem + ending for ending in endings]:
            return True
        if SequenceMatcher(None, group, own).ratio() >= _GROUP_LIKENESS:
            return True
    return False
