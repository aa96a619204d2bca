"""The kinds that make pods, and where each keeps its pod template."""

from typing import NamedTuple

from policyengine.base.json_paths import Json, Path, dig

_TEMPLATE: Path = ("spec", "template")
_APPS = ("apps", "extensions")

# Besides a kind, a rule can be `on` these.
WORKLOAD, PATCH, ANY = "Workload", "Patch", "Any"

# Kind -> the API groups that have served it, and the path to its template.
WORKLOADS: dict[str, tuple[tuple[str, ...], Path]] = {
    "Pod": (("",), ()),
    "PodTemplate": (("",), ("template",)),
    "ReplicationController": (("",), _TEMPLATE),
    "Deployment": (_APPS, _TEMPLATE),
    "StatefulSet": (_APPS, _TEMPLATE),
    "DaemonSet": (_APPS, _TEMPLATE),
    "ReplicaSet": (_APPS, _TEMPLATE),
    "Job": (("batch", "extensions"), _TEMPLATE),
    "CronJob": (("batch",), ("spec", "jobTemplate", "spec", "template")),
    "Rollout": (("argoproj.io",), _TEMPLATE),
}

NAMED_AFTER = {
    "ReplicaSet": ("Deployment", "Rollout"),
    "ReplicationController": ("DeploymentConfig",),
    "Job": ("CronJob", "ScaledJob"),
}
"""An export may omit one of these. Its name is that of its own owner plus a suffix."""


class Role(NamedTuple):
    """One pod template of a workload."""

    path: Path
    name: str = ""
    replicas: int | None = None
    """None if `replicas` or `parallelism` beside the template says."""
    most: int = 0
    """How many its own operator may scale it to, if that is more."""


def api_group(api_version: str | None) -> str:
    return (api_version or "").rpartition("/")[0]


def template_path(api_version: str | None, kind: str) -> Path | None:
    """Where a built-in kind keeps its pod's `metadata` and `spec`; None if it makes no pods."""
    if kind not in WORKLOADS:
        return None
    groups, path = WORKLOADS[kind]
    return path if belongs(api_version, groups) else None


def belongs(api_version: str | None, groups: tuple[str, ...]) -> bool:
    """Whether an object is of these API groups, and not another group's kind of that name."""
    # A custom resource's group always has a dot. Any other group is a mistake in a built-in
    # object, which must still be judged.
    group = api_group(api_version)
    return group in groups or "." not in group


def replicas(workload: Json, template: Path) -> int:
    """How many pods it runs at once. A DaemonSet counts one, for each node."""
    spec = dig(workload, template[:-1]) if template else None
    written = spec.get("replicas", spec.get("parallelism")) if isinstance(spec, dict) else None
    if type(written) is not int:
        return 1
    completions = dig(spec, ("completions",))
    return max(0, min(written, completions) if type(completions) is int else written)
